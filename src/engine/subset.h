/* The `subset` command. */
#ifndef OCK_ENGINE_SUBSET_H
#define OCK_ENGINE_SUBSET_H

#include "engine/run.h"
#include "select/subset/subset.h"

extern const ock_method ock_subset_method;

/* ---- The parts that a search with --shrink shares ---- */

/* Then there is nothing for cross-validation to choose. */
bool ock_has_one_size(const ock_job *job);

/* The seconds of counted work that all the fits get, where not every size can be proved. */
double ock_subset_fallback_budget(const ock_shape *shape);

/* Refuses sizes and options that contradict each other. */
ock_status ock_subset_options_of(const ock_job *job, const ock_choice *choice,
                                 const ock_shape *shape, ock_subset_options *options,
                                 ock_error *error);

/* Adds the table `models`. `objectives` is NULL, or has one for each model of the path. */
ock_status ock_tabulate_subsets(ock_run_context *run, const ock_choice *choice,
                                const ock_tuning *tuning, const double *objectives,
                                ock_error *error);

#endif
