/* What `fit` says of its model beyond the coefficients. */
#ifndef OCK_ENGINE_DIAGNOSTICS_H
#define OCK_ENGINE_DIAGNOSTICS_H

#include "engine/run.h"
#include "model/covariance.h"

/* Under --robust or --cluster, replaces the covariance by a sandwich. */
ock_status ock_apply_sandwich(const ock_run_context *run, const ock_model *model,
                              const double *information, ock_covariance *covariance,
                              ock_error *error);

/* Collective. Adds the tables `terms` and `residuals`, if they are quick or were asked for. */
ock_status ock_tabulate_diagnostics(ock_run_context *run, const ock_path *path, ock_error *error);

/* Adds odds, rate or hazard ratios to the table `coefficients`. */
void ock_add_ratios(ock_run_context *run);

/* Adds the private table `_effects`, by which the report groups and scales the rows of
 * `coefficients`: the number of each one's `term`, and its column's `unit`. */
ock_status ock_describe_effects(ock_run_context *run, ock_error *error);

/* Appends the tests of those terms that have several coefficients. */
void ock_print_terms_tests(ock_result *result);

#endif
