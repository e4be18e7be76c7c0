/* The ridge fit of a few columns, in any family with one linear predictor, by Newton's method. */
#ifndef OCK_SELECT_SUBSET_SHRINK_FIT_H
#define OCK_SELECT_SUBSET_SHRINK_FIT_H

#include "select/subset/shrink/columns.h"
#include "solve/newton.h"

/* It must not be moved. The coefficients are those of the columns, and then the intercept. */
typedef struct {
    ock_objective base;
    const ock_shrunken *shrunken;
    const ock_column_view *view;
    ock_column_list list; /* ends with the view's constant */
    double *penalties;
    const double *origin; /* NULL, or the linear predictor at coefficients of 0 */
    ock_newton newton;    /* its value is the objective */
    bool converged;
    double loss, *linear, *residuals, *curvatures; /* as the family evaluates them */
    double *scratch;
    double work; /* nanoseconds */
} ock_shrunken_fit;

/* Fits some of a view's columns, which is a view of the problem's rows. They add to `origin`, or
 * with NULL to the offset. Returns false if memory has run out. */
bool ock_fit_shrunken(const ock_shrunken *shrunken, const ock_column_view *view,
                      ock_column_list list, const double *origin, ock_arena *arena,
                      ock_shrunken_fit *fit);

/* out[b * list.count + i] = column i · H · column b of `others`, where H is the Hessian of loss/2
 * in the linear predictor. */
void ock_shrunken_cross(ock_shrunken_fit *fit, ock_column_list list, ock_column_list others,
                        double *out);

#endif
