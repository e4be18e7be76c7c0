/* The lasso path of a sample together with those of its splits. */
#ifndef OCK_SELECT_LASSO_FOLDS_H
#define OCK_SELECT_LASSO_FOLDS_H

#include "select/lasso/shared.h"

/* Collective. The unrelaxed path with its held-out errors, extended while they still fall.
 * `parts` is NULL, or gets the splits' paths unless they may be too large. */
ock_status ock_lasso_validate(const ock_lasso_shared *shared, const ock_splits *splits,
                              ock_executor *executor, ock_path *path, ock_path *parts,
                              ock_error *error);

#endif
