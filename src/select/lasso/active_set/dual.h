/* The fast path "lasso.dual", which makes a wide elastic net about 1.6 times faster.
 *
 * An elastic net on a given active set, solved for its residuals: a system with one unknown for
 * each row, however many columns are active (as in Li, Sun and Toh 2018). Let z be the penalised
 * columns times the roots of the rows' shares, s their signs, K = Σ z z' / f, and U the unpenalised
 * columns. The residuals e and the linear predictor u, likewise scaled, satisfy
 *
 *     u = K e / l2 - (l1 / l2) Σ s z + U θ   and   U'e = 0.
 *
 * Newton's method solves that, in one step for a linear model, and conjugate gradients find each
 * step. Both sums are kept up to date, at O(n²) for each column that comes or goes and for each
 * pass of conjugate gradients. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_DUAL_H
#define OCK_SELECT_LASSO_ACTIVE_SET_DUAL_H

#include "select/lasso/active_set/solver.h"

/* Whether the rows and the unpenalised columns are few enough, and no penalty is nearly zero. */
bool ock_dual_applies(const ock_descent *solver);

/* Brings K up to date with the active set, and points at its lower triangle. */
ock_status ock_dual_kernel(ock_descent *solver, const double **kernel, ock_error *error);

/* After that, sets the residuals and the active coefficients, whatever their signs come out as.
 * It starts from the smooth part's point if it is `fresh`, and else from its own last result. It
 * stops once the error is `share` of what it was, or is within the tolerance: then it returns true.
 * It adds to the solver's `passes`. */
bool ock_dual_solve(ock_descent *solver, bool fresh, double share);

/* ---- dual_steps.c ---- */

/* Whether it applies, and the active columns are many enough for it to pay. */
bool ock_dual_suits(const ock_descent *solver);

/* About how many multiplications conjugate gradients would take at the present λ, here if that
 * suits and else in the plain solver; infinite where they cannot be used. */
double ock_conjugate_cost(const ock_descent *solver);

/* Starts by admitting the first `entrants`. Leaves the factor to be refreshed. */
ock_status ock_solve_by_dual(ock_descent *solver, size_t entrants, bool *solved, ock_error *error);

#endif
