/* The tests and intervals of a model that was chosen. */
#ifndef OCK_ENGINE_SELECTIVE_H
#define OCK_ENGINE_SELECTIVE_H

#include "engine/run.h"

/* Collective. Moves the ordinary values of the table `coefficients` to its naive_ fields, and puts
 * in their place ones that allow for the search, or NA. `held_out_error` is the mean squared error
 * of the whole procedure, or NaN if that is not known. */
ock_status ock_tabulate_selective(ock_run_context *run, const ock_setup *setup,
                                  const ock_tuning *tuning, double held_out_error,
                                  ock_error *error);

/* Appends the line that says what the p-values are, or why there are none. */
void ock_print_inference(ock_run_context *run);

#endif
