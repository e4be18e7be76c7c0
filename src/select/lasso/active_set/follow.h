/* The fast path "lasso.active_set": the elastic net by Newton's method on an active set, whose
 * Cholesky factor is kept up to date. It takes standardised dense columns or genotypes, and any
 * family without a θ. It is 3 to 10 times faster than the plain solver.
 *
 * Read follow.c, then solver.h. The loss comes through smooth.h, from cross-products (from_gram.c),
 * the rows (from_rows.c) or a single-precision copy of them (from_float32.c). */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_FOLLOW_H
#define OCK_SELECT_LASSO_ACTIVE_SET_FOLLOW_H

#include "select/lasso/active_set/solver.h"
#include "select/lasso/problem.h"

/* Zeroed, it is closed. */
typedef struct {
    ock_lasso_problem problem;
    ock_descent solver;
    double null_loss;
    ock_point points[OCK_BATCH];
    ock_arena arena;
} ock_active_set;

/* Fits the unpenalised columns, or sets solver.gave_up. */
ock_status ock_active_set_open(const ock_lasso_problem *problem, ock_active_set *self,
                               ock_error *error);
void ock_active_set_free(ock_active_set *self);

/* Appends the models at positions `first` .. `end` - 1 of the grid, or up to the `early` end. It
 * also stops short of a model that it cannot solve, which it leaves to the plain solver. */
ock_status ock_active_set_follow(ock_active_set *self, const ock_grid *grid, size_t first,
                                 size_t end, ock_path_end early, ock_path *path, ock_error *error);

#endif
