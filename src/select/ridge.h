/* Ridge regression (Hoerl and Kennard 1970) along a grid of λ. The plain path is the elastic net of
 * select/lasso.h with no l1. The folder ridge/ is the fast path "ridge.matrix", which factors a
 * matrix of order min(n, p); on logistic data it is 7 to 11 times faster.
 *
 * That folder is private, but for what engine/ridge.c reads of system.h and loss.h. Start at
 * problem.h for the notation, ridge.c for the grid and tasks.c for the folds. A quadratic loss goes
 * on to linear.h, and any other to glm.h. */
#ifndef OCK_SELECT_RIDGE_H
#define OCK_SELECT_RIDGE_H

#include "linalg/solver.h"
#include "select/grid.h"
#include "select/selector.h"

typedef struct {
    ock_grid_spec grid;
    ock_distribute distribute;
    bool nonnegative;
    bool unstandardised; /* the penalty is on coefficients in the data's own units */
    bool exact_df;       /* never estimated, since a criterion will choose by it */
} ock_ridge_settings;

/* Whether the fast path serves. `sparse_order` is min(n, p) of mostly zero columns, and else 0. */
bool ock_ridge_suits_matrix(const ock_ridge_settings *settings, ock_family family,
                            size_t sparse_order);

/* Whether the matrix that ock_ridge_posterior needs is worth its time. */
bool ock_ridge_has_posterior(const ock_ridge_settings *settings, const ock_sample *sample);

/* NULL when memory has run out. */
const ock_selector *ock_ridge_selector(const ock_ridge_settings *settings, ock_arena *arena);

/* Generalised cross-validation (Golub, Heath and Wahba 1979): the mean loss over the square of
 * 1 - (df + 1) / n. NaN for a saturated model. */
double ock_ridge_gcv(const ock_model *model, const ock_sample *sample);

/* Collective. The posterior variances of a model's intercept and then its slopes, in units of σ² if
 * it is linear, else by Laplace's approximation; NaN unless the loss is a sum over rows. `system`
 * is NULL, or what the model's path kept of this very sample. */
ock_status ock_ridge_posterior(const ock_sample *sample, const ock_model *model,
                               const struct ock_ridge_system *system, ock_distribute distribute,
                               ock_executor *executor, double *variances, ock_error *error);

#endif
