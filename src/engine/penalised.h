/* What the lasso and ridge commands share: their grid options and their tables. */
#ifndef OCK_ENGINE_PENALISED_H
#define OCK_ENGINE_PENALISED_H

#include "engine/run.h"
#include "select/grid.h"

/* `rss_factor` is lambda_rss over nλ: 2 for the lasso, 1 for ridge. */
ock_grid_spec ock_grid_spec_of(const ock_job *job, double rss_factor);

/* Adds the tables `path` and `path_coefficients`, and the summary's lambda, lambda_rss, df, kkt,
 * lambda_min and lambda_1se. A caller may add fields to `path` before printing it. `moments` are
 * those of each column on the training rows, or NULL if they are not known. */
ock_status ock_tabulate_path(ock_run_context *run, const ock_choice *choice,
                             const ock_tuning *tuning, double rss_factor,
                             const ock_moments *moments, ock_error *error);

/* Adds some rows of `path`, and the choice among them, to the readable summary. */
void ock_print_path(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning);

/* Of a path that solve/proximal.h follows. */
ock_cost ock_proximal_cost(const ock_job *job, const ock_shape *shape, double alpha);

/* Whether a criterion chooses, so that the df must be exact. */
bool ock_chooses_by_df(const ock_job *job);
#define OCK_EXACT_DF_REMEDY "use --criterion cv, which needs no matrix for exact degrees of freedom"

#endif
