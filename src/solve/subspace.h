/* An objective confined to a subspace of its coefficients. */
#ifndef OCK_SOLVE_SUBSPACE_H
#define OCK_SOLVE_SUBSPACE_H

#include "base/arena.h"
#include "solve/objective.h"

typedef struct {
    ock_objective base;
    ock_objective *whole;
    const double *basis; /* column-major, of the whole order by this one's */
    double *point, *product;
    ock_derivatives at; /* of the whole */
} ock_subspace;

/* The arena records a failure. */
ock_subspace ock_subspace_make(ock_objective *whole, size_t order, const double *basis,
                               ock_arena *arena);

/* Returns the whole objective's coefficients, which last until the next call or evaluation. */
const double *ock_subspace_lift(const ock_subspace *subspace, const double *coefficients);

#endif
