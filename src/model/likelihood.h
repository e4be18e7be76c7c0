/* The logistic likelihood of some columns of a sample, with its derivatives, a tile at a time. */
#ifndef OCK_MODEL_LIKELIHOOD_H
#define OCK_MODEL_LIKELIHOOD_H

#include "data/sample.h"

/* Coefficients refer to working columns: a constant 1, then each column centred and scaled to a
 * mean square of 1. With a `basis` B those are multiplied by B⁻¹, which makes them orthogonal.
 * Last, `shifts` are taken from them. */
typedef struct {
    const ock_sample *sample;
    size_t order; /* the columns and the constant */
    const size_t *columns;
    const double *centres, *scales;
    const double *basis; /* NULL, or upper triangular of order - 1, with a stride of `order` */

    size_t team, tile_rows;
    const double *response;
    double *shifts;  /* by working column; at first 0 */
    double *linear;  /* at the last evaluation */
    double *tiles;   /* all the working columns, where they are few enough to keep; else NULL */
    double *scratch; /* by thread */
} ock_likelihood;

typedef struct {
    double deviance;
    double moved;        /* the most that a linear predictor changed since the last evaluation */
    double *score;       /* the gradient of the log-likelihood */
    double *information; /* its negated Hessian; the upper triangle */
} ock_derivatives;

/* Sets the members from `team` on, given those before it. */
ock_status ock_likelihood_prepare(ock_likelihood *likelihood, int threads, ock_arena *arena,
                                  ock_error *error);

/* Where the curvature has drained from a column's outliers, what is left of it looks constant.
 * Then this centres the working columns by the curvature, changes the coefficients to match, and
 * returns true. */
bool ock_likelihood_recentre(ock_likelihood *likelihood, const double *information,
                             double *coefficients);

/* With `leverage_root`, the Cholesky factor of the information at these coefficients, the
 * derivatives are those of Firth's pseudo-data, in which a row of leverage h gains h/2 events and
 * h/2 non-events (Heinze and Schemper 2002). O(n order²). */
void ock_likelihood_at(const ock_likelihood *likelihood, const double *coefficients,
                       const double *leverage_root, ock_derivatives *derivatives);

/* Adds X' diag(curvatures) X to the upper triangle of `information`, and to a few entries below it.
 * `scratch` has room for three columns of `count` rows. It beats BLAS on few columns. */
void ock_add_information(size_t order, const double *const *columns, size_t count,
                         const double *curvatures, double *scratch, double *information);

#endif
