/* Dense symmetric algebra on a matrix that may be spread over ranks. The matrix is dealt out in
 * square blocks over a grid of ranks, as ScaLAPACK has it; one rank is the grid of 1 by 1. */
#ifndef OCK_LINALG_SOLVER_H
#define OCK_LINALG_SOLVER_H

#include "base/arena.h"
#include "work/work.h"

/* In the order of the words of --distribute. */
typedef enum { OCK_DISTRIBUTE_AUTO, OCK_DISTRIBUTE_NEVER, OCK_DISTRIBUTE_ALWAYS } ock_distribute;

/* How the rows, or the columns, are dealt: this rank has every `parts`-th block from `part` on. */
typedef struct {
    size_t block, parts, part;
} ock_cyclic_axis;

/* How many of the indices below `count` this rank holds. */
size_t ock_axis_count(ock_cyclic_axis axis, size_t count);
/* The index that this rank's `local`-th stands for. */
size_t ock_axis_index(ock_cyclic_axis axis, size_t local);
/* How many indices from this rank's `local`-th on are adjacent, given that it holds `held`. */
size_t ock_axis_run(ock_cyclic_axis axis, size_t local, size_t held);

typedef struct ock_solver ock_solver;

/* This rank's part of a matrix, column-major. Of a symmetric one only the lower triangle counts. */
typedef struct {
    const ock_solver *solver;
    size_t rows, columns; /* of the whole matrix */
    size_t held_rows, held_columns, stride;
    double *values;
    double *reflections; /* their scalar factors, one for each held column */
} ock_matrix;

/* Column-major vectors of the matrix's order, the same on all ranks. */
typedef struct {
    size_t count;
    double *values;
    size_t zeros; /* 0, or how many they all start with, where the product will too */
} ock_right_sides;

/* The operations are collective. A failure on one rank is returned on all. */
struct ock_solver {
    ock_cyclic_axis down, across;
    ock_executor *executor; /* whose ranks it spreads over; else NULL */
    /* A = Q T Q', leaving Q in the matrix. `below` has room for the order. */
    ock_status (*tridiagonalise)(ock_matrix *matrix, double *diagonal, double *below,
                                 ock_error *error);
    /* Multiplies by that Q, or by its transpose. */
    ock_status (*rotate)(const ock_matrix *matrix, bool transposed, ock_right_sides vectors,
                         ock_error *error);
    /* A = L L', leaving L in the matrix if A is positive definite. */
    ock_status (*cholesky)(ock_matrix *matrix, bool *definite, ock_error *error);
    /* Multiplies by the inverse of that L. */
    ock_status (*solve_lower)(const ock_matrix *matrix, ock_right_sides vectors, ock_error *error);

    /* The rest serve least squares, and only a solver that spreads its matrices has them. */

    /* The QR decomposition of the first `rows`, at least as many as the columns, leaving R on top.
     */
    ock_status (*reflect)(ock_matrix *matrix, size_t rows, ock_error *error);
    /* Multiplies by that R, its inverse, or the transpose of either. */
    ock_status (*apply_upper)(const ock_matrix *matrix, bool inverse, bool transposed,
                              ock_right_sides vectors, ock_error *error);
    /* Replaces each value by its sum over the ranks that hold the matrix. */
    ock_status (*sum)(const ock_matrix *matrix, size_t count, double *values, ock_error *error);
    /* Replaces the bytes by rank 0's. Unlike processors round differently, so whatever a rank has
     * computed by itself goes through this before it decides on a collective call. */
    ock_status (*share)(const ock_solver *solver, void *bytes, size_t size, ock_error *error);
};

/* LAPACK, on the calling thread. */
extern const ock_solver ock_local_solver;

static inline bool ock_is_spread(const ock_solver *solver)
{
    return solver != &ock_local_solver;
}

/* Whether a matrix of this order is spread over that many ranks. */
bool ock_should_spread(ock_distribute choice, size_t order, int ranks);
const ock_solver *ock_solver_for(const ock_executor *executor, ock_distribute choice, size_t order);

/* ock_work_map for tasks that use the solver. If it spreads, all ranks run each task together. */
ock_status ock_solver_map(const ock_solver *solver, ock_executor *executor, const ock_work *work,
                          ock_status (*take)(void *context, size_t number, ock_reader *result,
                                             ock_error *error),
                          ock_error *error);

/* A matrix of zeros. Refuses one that is too large for the solver's integers. */
ock_status ock_matrix_make(const ock_solver *solver, size_t rows, size_t columns, ock_arena *arena,
                           ock_matrix *matrix, ock_error *error);
/* A copy of the lower triangle of a matrix that is not spread. */
ock_status ock_matrix_copy(const ock_matrix *matrix, ock_arena *arena, ock_matrix *copy,
                           ock_error *error);
/* The entry, or NULL if another rank holds it. */
double *ock_matrix_at(const ock_matrix *matrix, size_t row, size_t column);

#endif
