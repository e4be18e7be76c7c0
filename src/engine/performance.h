/* The tables `held_out` and `performance`, and the held-out residuals that `predict` uses. */
#ifndef OCK_ENGINE_PERFORMANCE_H
#define OCK_ENGINE_PERFORMANCE_H

#include "engine/run.h"
#include "study/cross_fit.h"

/* Adds one rival's predictions to `held_out`. `method` may be NULL. */
ock_status ock_tabulate_held_out(ock_run_context *run, const ock_rivals *rivals, size_t rival,
                                 const char *method, ock_error *error);

/* Adds the held-out performance of a rival or, with OCK_NONE, of picking the best of them. */
ock_status ock_tabulate_performance(ock_run_context *run, const ock_rivals *rivals, size_t rival,
                                    ock_error *error);

/* Both tables from one rival's predictions. */
ock_status ock_tabulate_both(ock_run_context *run, const ock_rivals *rivals, size_t rival,
                             ock_error *error);

/* Stores the residuals of such predictions alone, and sets the summary's `held_out_error`. */
ock_status ock_store_held_out_residuals(ock_run_context *run, const ock_rivals *rivals,
                                        size_t rival, ock_error *error);

/* Adds the performance on the test rows, if there are any. */
ock_status ock_tabulate_test_performance(ock_run_context *run, const ock_model *model,
                                         ock_error *error);

void ock_print_performance(ock_result *result);

/* How far a new row of typical weight may lie from its prediction, with chance 1 - level. NaN if
 * the result has no held-out residuals. */
double ock_prediction_reach(const ock_result *saved, double level);

#endif
