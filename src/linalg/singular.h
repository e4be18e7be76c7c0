/* The extreme singular values of a triangle, without the cost of a decomposition. */
#ifndef OCK_LINALG_SINGULAR_H
#define OCK_LINALG_SINGULAR_H

#include "linalg/solver.h"

/* The ratio of the greatest singular value of an invertible, column-major upper triangle to its
 * least. Exact to rounding up to order 100; beyond that it is approached from below. O(order²). */
ock_status ock_condition_number(size_t order, const double *triangle, double *condition,
                                ock_error *error);

/* A triangle T that is known only by its products. */
typedef struct {
    size_t order;
    /* Multiplies a vector by T'T, or by its inverse. */
    ock_status (*apply)(const void *context, bool inverse, double *vector, ock_error *error);
    const void *context;
    const ock_solver *solver; /* whose ranks all call `apply` together; NULL if it is one rank's */
} ock_square;

ock_status ock_condition_of(ock_square square, double *condition, ock_error *error);

#endif
