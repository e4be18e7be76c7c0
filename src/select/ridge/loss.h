/* The loss of a ridge problem's coefficients on some rows, in any family with one linear predictor.
 * One pass over the columns serves several points, each a [γ; θ; level] of problem->length. */
#ifndef OCK_SELECT_RIDGE_LOSS_H
#define OCK_SELECT_RIDGE_LOSS_H

#include "select/ridge/problem.h"

enum { OCK_LEAST_BATCH = 8 };
/* Of standardised columns, for each fit that makes many passes. */
enum { OCK_RIDGE_CACHE_BYTES = 128 << 20 };

typedef struct {
    const ock_ridge_problem *problem;
    ock_column_view view;
    ock_targets targets;
    size_t batch;       /* the most points in one call */
    double *by_row;     /* a vector of view.length for each point */
    double *curvatures; /* of the last point evaluated */
} ock_ridge_loss;

typedef struct {
    double loss, total_curvature, theta;
} ock_ridge_sums;

/* `targets` go with `sample`, which is of the problem's dataset. */
ock_status ock_ridge_loss_open(const ock_ridge_problem *problem, const ock_sample *sample,
                               ock_targets targets, size_t cache_bytes, ock_arena *arena,
                               ock_ridge_loss *loss, ock_error *error);

/* Leaves the linear predictors, offset included, in `by_row`. */
void ock_ridge_predict(const ock_ridge_loss *loss, size_t count, const double *points);

/* Gives each point's gradient of -loss/2, and leaves its residuals in `by_row`. A family's θ is
 * fitted anew at each point. */
void ock_ridge_evaluate(ock_ridge_loss *loss, size_t count, const double *points,
                        ock_ridge_sums *sums, double *scores);

/* The upper triangle of the Hessian of loss/2 at the last point evaluated. It overwrites `by_row`.
 * `scratch` has room for a batch of points. O(n length²) on dense columns. */
void ock_ridge_hessian(const ock_ridge_loss *loss, double *scratch, double *hessian);

#endif
