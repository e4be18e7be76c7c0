/* The chosen model's coefficients. */
#ifndef OCK_ENGINE_COEFFICIENTS_H
#define OCK_ENGINE_COEFFICIENTS_H

#include "engine/run.h"

/* Collective. Adds the table `coefficients`, with tests and intervals for an unpenalised method;
 * the summary's measures of fit and of error on the test rows; and what `predict` needs. */
ock_status ock_tabulate_coefficients(ock_run_context *run, const ock_setup *setup,
                                     const ock_tuning *tuning, ock_error *error);

/* Adds a row with its `term` and, if the data has classes, its `class`. */
void ock_add_coefficient(ock_table *table, const ock_dataset *data, size_t class, const char *term);

/* Appends them to the readable summary. */
void ock_print_coefficients(ock_run_context *run);

#endif
