/* The models of a lasso path that have no penalty: relaxed ones, and the one at λ = 0. */
#ifndef OCK_SELECT_LASSO_REFIT_H
#define OCK_SELECT_LASSO_REFIT_H

#include "data/sample.h"
#include "model/path.h"

/* Appends the fit of all columns, less any that is aliased with earlier ones. Its `kkt` is its
 * greatest standardised gradient over the response's standard deviation. */
ock_status ock_lasso_add_unpenalised(const ock_sample *sample, size_t position, ock_path *path,
                                     ock_error *error);

/* Refits each model on its own columns. It keeps its λ and `kkt`. */
ock_status ock_lasso_relax(const ock_sample *sample, ock_path *path, ock_error *error);

/* Whether the unpenalised columns separate the classes by themselves. */
ock_status ock_lasso_kept_separate(const ock_sample *sample, bool *separate, ock_error *error);
/* Flags every model OCK_SEPARATED if they do. */
ock_status ock_lasso_flag_separation(const ock_sample *sample, ock_path *path, ock_error *error);

#endif
