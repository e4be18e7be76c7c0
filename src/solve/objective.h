/* What Newton's method minimises: a convex loss of some coefficients, through linear predictors. */
#ifndef OCK_SOLVE_OBJECTIVE_H
#define OCK_SOLVE_OBJECTIVE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double value;
    double *score;       /* the gradient of -value/2 */
    double *information; /* the Hessian of value/2: column-major, the upper triangle */
    /* The largest change in a linear predictor since the accepted point, among the rows that still
     * have curvature, and among those that the change has left badly fitted. */
    double moved, overshoot;
} ock_derivatives;

typedef struct ock_objective ock_objective;

typedef struct {
    void (*evaluate)(ock_objective *objective, const double *coefficients, ock_derivatives *at);
    /* The point last evaluated becomes the one that changes are measured from. */
    void (*accept)(ock_objective *objective);
    /* Optional. May change to coordinates in which this information is better conditioned. Then it
     * changes the coefficients to match, and returns true. */
    bool (*recentre)(ock_objective *objective, const double *information, double *coefficients);
} ock_objective_ops;

struct ock_objective {
    const ock_objective_ops *ops;
    size_t order;               /* the number of coefficients */
    double weight, mean_weight; /* of the rows, which set the scale of what is negligible */
};

#endif
