/* Penalised paths in any family: the lasso and the elastic net (Tibshirani 1996; Zou and Hastie
 * 2005), the group lasso (Yuan and Lin 2006), and ridge where select/ridge.h has nothing quicker.
 *
 * The folder lasso/ is private to this, but for losses.h and refit.h, which sweeps use too. Start
 * at lasso/trace.c, which follows one sample's path with the plain solver, solve/proximal.h. Then
 * lasso/folds.c runs the splits beside the whole sample. lasso/active_set/ is a fast path for the
 * elastic net; its follow.h says when it applies.
 */
#ifndef OCK_SELECT_LASSO_H
#define OCK_SELECT_LASSO_H

#include "select/grid.h"
#include "select/selector.h"

typedef struct {
    ock_grid_spec grid;
    double alpha;
    bool relax; /* each active set is refitted without the penalty (Meinshausen 2007) */
    bool grouped, nonnegative; /* not both */
    bool unstandardised;       /* the penalty is on coefficients in the data's own units */
    bool ridge_grid;           /* with an alpha of 0: the grid starts and ends as ridge's does */
    bool exact_df;             /* never estimated, since a criterion will choose by it */
} ock_lasso_settings;

/* Each model's `kkt` is its worst violation of the optimality conditions, over λ. NULL when memory
 * has run out. */
const ock_selector *ock_lasso_selector(const ock_lasso_settings *settings, ock_arena *arena);

/* Whether the fast path serves this penalty and family, on columns that are not sparse. */
static inline bool ock_lasso_has_active_set(const ock_lasso_settings *settings, ock_family family)
{
    return !settings->grouped && !settings->nonnegative && !settings->unstandardised &&
           !settings->ridge_grid && !family->fit_theta;
}

/* A linear model with no more columns than this uses its cross-products, even if they are sparse.
 */
enum { OCK_ALWAYS_GRAM = 128 };

/* The most columns of mostly zeros for which it does. */
size_t ock_largest_sparse_gram(bool is_table);

/* Whether a dense elastic net is solved from its cross-products rather than its rows. */
bool ock_lasso_uses_gram(ock_family family, size_t rows, size_t columns);

#endif
