/* A sample in the form in which ridge is solved.
 *
 * Z holds the penalised columns, weighted, centred and scaled to a squared length of 1 over their
 * penalty factor; U = QR holds the unpenalised ones; y is weighted, centred and divided by the root
 * of the total weight. The objective is |y - Zγ - Uθ|² + λ |γ|². With P = I - QQ', γ solves the
 * primal system (Z'PZ + λI) γ = Z'Py; or γ = Z'α, where α solves the dual one,
 * (PZZ'P + λI) α = Py. Constant columns, and unpenalised ones that are aliased, are left out. */
#ifndef OCK_SELECT_RIDGE_PROBLEM_H
#define OCK_SELECT_RIDGE_PROBLEM_H

#include "data/gram.h"

typedef struct {
    ock_sample sample;
    const double *roots; /* of the weights, or NULL */
    double weight;
    size_t penalised, unpenalised, size; /* the size is their sum */
    size_t *columns;                     /* the penalised ones first, each kind ascending */
    ock_moments *moments; /* of every column of the dataset, and last of the response */
    double *centres, *scales;
    double level;     /* the mean response */
    double spread;    /* its standard deviation, which is the length of y */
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

/* It is dual if the penalised columns outnumber the rows and the sample has no cross-products. */
ock_status ock_ridge_pose(const ock_sample *sample, int threads, ock_arena *arena,
                          ock_ridge_problem *problem, ock_error *error);

static inline size_t ock_ridge_order(const ock_ridge_problem *problem)
{
    return problem->dual ? problem->sample.count : problem->penalised;
}

/* Reads y. */
void ock_ridge_response(const ock_ridge_problem *problem, double *response);
/* A block of PZ, column-major. */
void ock_ridge_tile(const ock_ridge_problem *problem, ock_stretch positions, ock_stretch columns,
                    double *tile, size_t stride);

/* Multiplies `count` vectors with an entry for each position by P. O(count n unpenalised). */
void ock_ridge_project(const ock_ridge_problem *problem, size_t count, double *vectors);

/* Adds to `out` the product of the first `width` columns of [Z U], or of their transpose, with
 * `count` vectors. Vectors that have an entry for each column have a stride of problem->size. */
ock_status ock_ridge_multiply(const ock_ridge_problem *problem, size_t width, bool transposed,
                              size_t count, const double *vectors, double *out, ock_error *error);

/* Z'Py, in a new array. */
ock_status ock_ridge_correlate(const ock_ridge_problem *problem, ock_arena *arena,
                               double **products, ock_error *error);

/* Turns `count` columns of [γ; t], which stand for PZγ + Qt, into [γ; θ]. */
void ock_ridge_complete(const ock_ridge_problem *problem, size_t count, double *coefficients);

#endif
