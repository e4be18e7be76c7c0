/* Changes to the solver's active set, which keep its list, its factor and its memory in step. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_ACTIVE_H
#define OCK_SELECT_LASSO_ACTIVE_SET_ACTIVE_H

#include "select/lasso/active_set/position.h"

/* Whether the factor is the Hessian's own, wherever the point is. */
static inline bool ock_is_exact(const ock_descent *solver)
{
    return solver->smooth->quadratic && solver->factor_l2 == solver->l2;
}

/* Admits the first `count` entrants, at zero. Unless they are `forced`, those that depend on active
 * or earlier ones are left out. */
ock_status ock_active_admit(ock_descent *solver, size_t count, bool forced, ock_error *error);

/* Of `count` entrants in order of column, keeps about the `most` with the greatest excess. Ties
 * stay together, so that the first of identical columns is the one to enter. */
size_t ock_active_shortlist(ock_descent *solver, size_t count, size_t most);

/* Sets the first `count` of `leaving`, which ascend by index, to zero and drops them. The factor's
 * system becomes that for the others' step. */
void ock_active_drop(ock_descent *solver, size_t count);

/* Before that, where the factor is not exact: corrects the others' gradient and the history. */
void ock_active_foresee_drop(ock_descent *solver, size_t count);

/* Factors the Hessian at the present point. */
ock_status ock_active_refresh(ock_descent *solver, ock_error *error);

void ock_active_save(ock_descent *solver);
/* Goes back to the saved coefficients. The factor must then be refreshed. */
void ock_active_restore(ock_descent *solver);

#endif
