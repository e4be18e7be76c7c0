/* A sample in the form in which ridge is solved.
 *
 * Z holds the penalised columns, weighted, centred and scaled to a squared length of 1 over their
 * penalty factor; U = QR holds the unpenalised ones; y is weighted, centred and divided by the root
 * of the total weight. The objective is |y - Zγ - Uθ|² + λ |γ|². With P = I - QQ', γ solves the
 * primal system (Z'PZ + λI) γ = Z'Py; or γ = Z'α, where α solves the dual one,
 * (PZZ'P + λI) α = Py. Constant columns, and unpenalised ones that are aliased, are left out.
 *
 * In other families y stands for the residuals of the model without columns. */
#ifndef OCK_SELECT_RIDGE_PROBLEM_H
#define OCK_SELECT_RIDGE_PROBLEM_H

#include "base/util.h"
#include "columns/view.h"
#include "data/gram.h"

typedef struct {
    ock_sample sample;
    const double *roots; /* of the weights, or NULL */
    double weight;
    size_t penalised, unpenalised, size; /* the size is their sum */
    size_t length;        /* of a vector of coefficients [γ; θ; level], which is size + 1 */
    size_t *columns;      /* penalised, unpenalised and the constant; each kind ascending */
    ock_moments *moments; /* of every column of the dataset, and last of the response */
    double *centres, *scales;
    double
        origin; /* what the level is measured from: the mean response, if the loss is quadratic */
    double spread;    /* the length of y; in other families, the root of the mean curvature */
    double *response; /* Py */
    double *basis;    /* Q, column-major */
    double *triangle; /* R, with a stride of `most_unpenalised` */
    size_t most_unpenalised;
    double *overlaps; /* Q'Z and then Q'y, column-major */
    bool dual;
} ock_ridge_problem;

/* Some adjacent positions, or columns of a problem. */
typedef struct {
    size_t first, count;
} ock_stretch;

/* One of the pieces of `size` into which `total` indices are cut. */
static inline ock_stretch ock_stretch_at(size_t number, size_t size, size_t total)
{
    return (ock_stretch){number * size, ock_min(size, total - number * size)};
}

/* It is dual, which is the fast path "ridge.kernel", if the penalised columns outnumber the rows
 * and the sample has no cross-products. */
ock_status ock_ridge_pose(const ock_sample *sample, int threads, ock_arena *arena,
                          ock_ridge_problem *problem, ock_error *error);

static inline size_t ock_ridge_order(const ock_ridge_problem *problem)
{
    return problem->dual ? problem->sample.count : problem->penalised;
}

static inline ock_column_list ock_ridge_columns(const ock_ridge_problem *problem)
{
    return (ock_column_list){problem->length, problem->columns};
}

/* The columns that turn coefficients into linear predictors, on any sample of the same dataset. */
ock_status ock_ridge_view(const ock_ridge_problem *problem, const ock_sample *sample,
                          size_t cache_bytes, ock_arena *arena, ock_column_view *view,
                          ock_error *error);

/* A block of PZ, column-major. */
void ock_ridge_tile(const ock_ridge_problem *problem, ock_stretch positions, ock_stretch columns,
                    double *tile, size_t stride);

/* Multiplies `count` vectors with an entry for each position by P. O(count n unpenalised). */
void ock_ridge_project(const ock_ridge_problem *problem, size_t count, double *vectors);

/* Z'v for each of `count` such vectors, at the start of a vector of problem->length. */
ock_status ock_ridge_dots(const ock_ridge_problem *problem, size_t count, const double *vectors,
                          double *out, ock_error *error);

/* Z'Py, in a new array. */
ock_status ock_ridge_correlate(const ock_ridge_problem *problem, ock_arena *arena,
                               double **products, ock_error *error);

/* Turns `count` columns of [γ; t], which stand for PZγ + Qt, into [γ; θ]. */
void ock_ridge_complete(const ock_ridge_problem *problem, size_t count, double *coefficients);

#endif
