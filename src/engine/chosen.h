/* A command that tunes one method and reports the chosen model. */
#ifndef OCK_ENGINE_CHOSEN_H
#define OCK_ENGINE_CHOSEN_H

#include "engine/run.h"

/* Collective. */
ock_status ock_solve_method(ock_run_context *run, const ock_setup *setup, ock_error *error);

/* The choice, with the criterion that in the end chose this model. */
ock_choice ock_choice_used(const ock_choice *choice, const ock_model *chosen);

/* Puts the chosen model's figures and flags into the summary. */
void ock_record_choice(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning);

/* Adds a warning for each of the model's flags. `method`, which may be NULL, says whose it is. */
void ock_warn_of_flags(const ock_run_context *run, const char *method, const ock_model *model);

/* Appends the model's terms, on a few lines at most. */
void ock_print_terms(ock_buffer *text, const ock_dataset *data, const ock_model *model);

#endif
