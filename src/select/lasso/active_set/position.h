/* Where the solver stands: its objective and optimality conditions, and moves along a step. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_POSITION_H
#define OCK_SELECT_LASSO_ACTIVE_SET_POSITION_H

#include "select/lasso/active_set/solver.h"

/* The gradient that an active column has at the solution. */
static inline double ock_wanted_gradient(const ock_descent *solver, size_t j)
{
    const ock_smooth *smooth = solver->smooth;
    return smooth->penalties[j] * (solver->l1 * solver->signs[j] + solver->l2 * smooth->beta[j]);
}

/* Whether a coefficient would be zero or of the wrong sign after a step. */
static inline bool ock_crosses(const ock_descent *solver, size_t j, double step)
{
    return (solver->smooth->beta[j] + step) * solver->signs[j] <= 0 &&
           solver->smooth->penalties[j] * solver->l1 > 0;
}

double ock_objective(const ock_descent *solver);
/* What rounding can hide in the objective. */
double ock_noise(const ock_descent *solver);

/* For coefficients whose absolute values sum to `size`. */
double ock_tolerance_at(const ock_descent *solver, double lambda, double size);

/* Fills `residual` with what each active column's gradient lacks, and sets the error and tolerance.
 */
void ock_find_residual(ock_descent *solver, double *residual);

/* Fills in the entrants, and returns how many there are. */
size_t ock_find_violators(ock_descent *solver);

/* Evaluates the present coefficients. Unless it is to `measure`, an exact step led to them. */
void ock_descent_evaluate(ock_descent *solver, bool measure);

/* From the saved point, goes `length` times the step, or as many halvings less as make the
 * objective fall. A coefficient that would cross zero stops there. */
void ock_descend(ock_descent *solver, double length);

#endif
