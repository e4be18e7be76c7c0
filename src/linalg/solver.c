#include "linalg/solver.h"

#include <cblas.h>
#include <lapacke.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/util.h"

/* From this order on, the reduction on one core takes longer than all that the other ranks could
 * do meanwhile, and each copy of the matrix takes over 128 MB. */
enum { LEAST_SPREAD_ORDER = 4096 };

/* The number of reflections that are applied at once. */
enum { PANEL = 64 };

size_t ock_axis_count(ock_cyclic_axis axis, size_t count)
{
    const size_t round = axis.block * axis.parts, rest = count % round;
    const size_t start = axis.block * axis.part;
    return count / round * axis.block + (rest > start ? ock_min(rest - start, axis.block) : 0);
}

size_t ock_axis_index(ock_cyclic_axis axis, size_t local)
{
    return (local / axis.block * axis.parts + axis.part) * axis.block + local % axis.block;
}

size_t ock_axis_run(ock_cyclic_axis axis, size_t local, size_t held)
{
    return axis.parts == 1 ? held - local : ock_min(held - local, axis.block - local % axis.block);
}

static ock_status tridiagonalise(ock_matrix *matrix, double *diagonal, double *below,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t room = PANEL * matrix->stride;
    double *work = OCK_NEW(&arena, double, room);
    OCK_CHECK_MEMORY(&arena, error);
    LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'L', (int)matrix->rows, matrix->values,
                        (int)matrix->stride, diagonal, below, matrix->reflections, work, (int)room);
    return OCK_OK;
}

/* dormtr writes to the reflections' diagonal as it works, so threads could not share them. */
static ock_status rotate(const ock_matrix *matrix, bool transposed, ock_right_sides vectors,
                         ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t steps = ock_max(matrix->rows, 1) - 1, panels = ock_ceil_div(steps, PANEL);
    const int stride = (int)matrix->stride, count = (int)vectors.count;
    double *triangle = OCK_NEW(&arena, double, PANEL *(PANEL + vectors.count));
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < panels && count > 0; i++) {
        const size_t first = PANEL * (transposed ? i : panels - 1 - i);
        const int height = (int)(steps - first), width = (int)ock_min(PANEL, steps - first);
        const double *panel = matrix->values + first * matrix->stride + first + 1;
        LAPACKE_dlarft_work(LAPACK_COL_MAJOR, 'F', 'C', height, width, panel, stride,
                            matrix->reflections + first, triangle, PANEL);
        LAPACKE_dlarfb_work(LAPACK_COL_MAJOR, 'L', transposed ? 'T' : 'N', 'F', 'C', height, count,
                            width, panel, stride, triangle, PANEL, vectors.values + first + 1,
                            stride, triangle + (size_t)PANEL * PANEL, count);
    }
    return OCK_OK;
}

static ock_status cholesky(ock_matrix *matrix, bool *definite, ock_error *error)
{
    (void)error;
    *definite = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)matrix->rows, matrix->values,
                                    (int)matrix->stride) == 0;
    return OCK_OK;
}

static ock_status solve_lower(const ock_matrix *matrix, ock_right_sides vectors, ock_error *error)
{
    (void)error;
    const size_t skip = vectors.zeros, stride = matrix->stride;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit,
                (int)(matrix->rows - skip), (int)vectors.count, 1,
                matrix->values + skip * (stride + 1), (int)stride, vectors.values + skip,
                (int)stride);
    return OCK_OK;
}

const ock_solver ock_local_solver = {.down = {.block = 1, .parts = 1},
                                     .across = {.block = 1, .parts = 1},
                                     .tridiagonalise = tridiagonalise,
                                     .rotate = rotate,
                                     .cholesky = cholesky,
                                     .solve_lower = solve_lower};

bool ock_should_spread(ock_distribute choice, size_t order, int ranks)
{
    if (ranks < 2 || order == 0 || choice == OCK_DISTRIBUTE_NEVER)
        return false;
    return choice == OCK_DISTRIBUTE_ALWAYS || order >= LEAST_SPREAD_ORDER;
}

const ock_solver *ock_solver_for(const ock_executor *executor, ock_distribute choice, size_t order)
{
    const bool spread = executor->solver && ock_should_spread(choice, order, executor->ranks);
    return spread ? executor->solver : &ock_local_solver;
}

ock_status ock_solver_map(const ock_solver *solver, ock_executor *executor, const ock_work *work,
                          ock_status (*take)(void *context, size_t number, ock_reader *result,
                                             ock_error *error),
                          ock_error *error)
{
    return (ock_is_spread(solver) ? ock_work_map_together : ock_work_map)(executor, work, take,
                                                                          error);
}

/* LAPACK counts rows and columns in an int, and ScaLAPACK also the entries that a rank holds. The
 * first rank holds the most, so all ranks decide alike. */
static ock_status check_size(const ock_solver *solver, size_t rows, size_t columns,
                             ock_error *error)
{
    if (ock_max(rows, columns) > INT_MAX)
        return OCK_FAIL(error, "a matrix of %zu by %zu is past LAPACK's limit of %d each way", rows,
                        columns, INT_MAX);
    const ock_cyclic_axis down = {solver->down.block, solver->down.parts, 0};
    const ock_cyclic_axis across = {solver->across.block, solver->across.parts, 0};
    if (!ock_is_spread(solver) ||
        ock_axis_count(down, rows) * ock_axis_count(across, columns) <= INT_MAX)
        return OCK_OK;
    const size_t ranks = down.parts * across.parts;
    return OCK_FAIL(error,
                    "a matrix of %zu by %zu is too large for ScaLAPACK on %zu ranks, each of which "
                    "can hold %d entries; start at least %.0f ranks, or pass --distribute never",
                    rows, columns, ranks, INT_MAX,
                    fmax((double)ranks + 1, ceil((double)rows * (double)columns / INT_MAX)));
}

ock_status ock_matrix_make(const ock_solver *solver, size_t rows, size_t columns, ock_arena *arena,
                           ock_matrix *matrix, ock_error *error)
{
    OCK_TRY(check_size(solver, rows, columns, error));
    *matrix = (ock_matrix){.solver = solver,
                           .rows = rows,
                           .columns = columns,
                           .held_rows = ock_axis_count(solver->down, rows),
                           .held_columns = ock_axis_count(solver->across, columns)};
    matrix->stride = ock_max(matrix->held_rows, 1);
    matrix->values = OCK_NEW_DENSE(arena, double, matrix->stride * matrix->held_columns);
    matrix->reflections = OCK_NEW(arena, double, matrix->held_columns + 1);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

ock_status ock_matrix_copy(const ock_matrix *matrix, ock_arena *arena, ock_matrix *copy,
                           ock_error *error)
{
    const size_t order = matrix->rows;
    OCK_TRY(ock_matrix_make(matrix->solver, order, order, arena, copy, error));
    for (size_t j = 0; j < order; j++)
        memcpy(copy->values + j * (order + 1), matrix->values + j * (order + 1),
               (order - j) * sizeof(double));
    return OCK_OK;
}

double *ock_matrix_at(const ock_matrix *matrix, size_t row, size_t column)
{
    const ock_cyclic_axis down = matrix->solver->down, across = matrix->solver->across;
    if (row / down.block % down.parts != down.part ||
        column / across.block % across.parts != across.part)
        return NULL;
    return matrix->values + ock_axis_count(across, column) * matrix->stride +
           ock_axis_count(down, row);
}
