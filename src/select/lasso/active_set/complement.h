/* The linear lasso once most columns are active, solved for the gradients of the few that are not.
 *
 * With M the inverse of the correlation matrix and b the least-squares fit, the solution is
 * β = b - M g, where g minimises g'M g / 2 - b'g within |gⱼ| ≤ λ fⱼ (Osborne, Presnell and Turlach
 * 2000). An active column's g is at its bound, so only the inactive part of M is factored, and that
 * shrinks as λ falls. Block pivoting takes O(p · inactive) for each step. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_COMPLEMENT_H
#define OCK_SELECT_LASSO_ACTIVE_SET_COMPLEMENT_H

#include "select/lasso/active_set/solver.h"

typedef struct {
    const ock_smooth *smooth;
    const double *inverse; /* NULL while it is not in use */
    double lambda;
    double *correlations, *unpenalised; /* the gradient at zero, and b */
    double *signs;                      /* 0 for an inactive column */
    double *pull;                       /* M times the signs times the penalties */
    double *beta;
    size_t *inactive; /* in the factor's order, as is the next */
    double *gradients;
    ock_active_factor factor;
    size_t *moving; /* scratch, as are the rest */
    double *values, *products;
    const double **pointers;
} ock_complement;

/* Takes over at the solver's present solution, and leaves the solver as it is. */
ock_status ock_complement_start(const ock_descent *solver, const ock_gram *gram,
                                const double *inverse, ock_complement *complement,
                                ock_error *error);
void ock_complement_free(ock_complement *complement);

/* Moves on to `lambda`, and fills in the point's columns, coefficients and value. If the pivoting
 * does not settle, it frees itself instead. */
ock_status ock_complement_go(ock_complement *complement, double lambda, ock_point *point,
                             ock_error *error);

#endif
