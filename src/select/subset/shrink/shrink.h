/* Best subsets with a ridge term, whose objective is loss + nλ‖β‖² on standardised columns.
 *
 * This header is what the rest of the search sees. A problem takes one of two forms:
 *
 * - A linear problem with few columns, or with more rows than columns, is least squares on a factor
 *   with one more row for each column (factor.c). The ordinary search then serves.
 * - Any other works on the columns where they lie. Its nodes (node.c) are bounded by the
 *   perspective relaxation (relaxation.h, dual.h), which needs no inverse and so holds at p ≫ n.
 *
 * Where n > p, a share of the least eigenvalue of X'X acts as shrinkage that costs nothing, so
 * those nodes also bound a linear model that has no ridge term (eigenvalue.c). */
#ifndef OCK_SELECT_SUBSET_SHRINK_SHRINK_H
#define OCK_SELECT_SUBSET_SHRINK_SHRINK_H

#include "select/subset/tree.h"

/* The nodes of a problem that works on the columns. */
extern const ock_node_ops ock_shrink_ops;

static inline bool ock_shrinks_on_columns(const ock_subset_problem *problem)
{
    return problem->ops == &ock_shrink_ops;
}

/* Whether a problem that is being prepared is to work on the columns. */
bool ock_shrink_takes_columns(const ock_subset_problem *problem);

/* Takes the place of the factor, in a problem whose kept columns are marked. It rules out constant
 * columns, and kept ones that are aliased. */
ock_status ock_shrink_prepare(ock_subset_problem *problem, int threads, ock_arena *arena,
                              ock_error *error);

/* Adds the penalty's rows to the problem's factor. */
ock_status ock_shrink_factor(ock_subset_problem *problem, ock_arena *arena, ock_error *error);

/* Gives a prepared linear problem the nodes that shrink by its least eigenvalue, where they pay. */
ock_status ock_shrink_by_eigenvalue(ock_subset_problem *problem, int threads, ock_arena *arena,
                                    ock_error *error);

/* For a problem that works on the columns: a model's objective in the search's units, which is
 * NaN if its fit fails, and the nanoseconds that this takes. */
ock_status ock_shrink_loss(const ock_subset_problem *problem, const size_t *columns, size_t size,
                           double *loss, ock_error *error);
double ock_shrink_fit_work(const ock_subset_problem *problem, size_t size);

/* The nanoseconds that local search may take whatever the budget; 0 if the problem has a factor. */
double ock_shrink_local_work(const ock_subset_problem *problem);

/* Appends the fitted model, with its effective degrees of freedom and a loss that leaves the
 * penalty out. The second does so for a problem that has a factor. */
ock_status ock_shrink_refit(const ock_subset_problem *problem, const size_t *columns, size_t size,
                            ock_path *path, ock_error *error);
ock_status ock_shrink_factor_fit(const ock_subset_problem *problem, const size_t *columns,
                                 size_t size, ock_path *path, ock_error *error);

#endif
