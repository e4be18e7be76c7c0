/* Newton's method without a factor, for an elastic net with many active columns. Its ridge term
 * keeps the Hessian well conditioned, so conjugate gradients find each step in a few passes, and a
 * coefficient that the step would take across zero stops there (Byrd, Chin, Nocedal and Oztoprak
 * 2016). O(n size) for each pass, and no memory in size². */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_CONJUGATE_H
#define OCK_SELECT_LASSO_ACTIVE_SET_CONJUGATE_H

#include "select/lasso/active_set/solver.h"

/* About how many multiplications the present λ would take; infinite where it cannot be done. */
double ock_conjugate_cost(const ock_descent *solver);

/* Starts by admitting the first `entrants`. Leaves the factor to be refreshed. */
ock_status ock_solve_conjugately(ock_descent *solver, size_t entrants, ock_error *error);

#endif
