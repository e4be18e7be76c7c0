/* ScaLAPACK (Blackford et al. 1997) behind ock_solver. Every operation agrees on the ranks' status
 * after its last allocation and before its first message, so that a failure is never a hang. */
#include "cluster/mpi/scalapack.h"

#include <string.h>

#include "base/util.h"

/* ScaLAPACK installs no header. Its Fortran routines take each string's length last. */
int Csys2blacs_handle(MPI_Comm communicator);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int context);
void pdsytrd_(const char *uplo, const int *n, double *a, const int *ia, const int *ja,
              const int *desca, double *d, double *e, double *tau, double *work, const int *lwork,
              int *info, size_t uplo_length);
void pdormqr_(const char *side, const char *trans, const int *m, const int *n, const int *k,
              double *a, const int *ia, const int *ja, const int *desca, double *tau, double *c,
              const int *ic, const int *jc, const int *descc, double *work, const int *lwork,
              int *info, size_t side_length, size_t trans_length);
void pdpotrf_(const char *uplo, const int *n, double *a, const int *ia, const int *ja,
              const int *desca, int *info, size_t uplo_length);
void pdgeqrf_(const int *m, const int *n, double *a, const int *ia, const int *ja, const int *desca,
              double *tau, double *work, const int *lwork, int *info);
typedef void triangular_routine(const char *side, const char *uplo, const char *trans,
                                const char *diag, const int *m, const int *n, const double *alpha,
                                double *a, const int *ia, const int *ja, const int *desca,
                                double *b, const int *ib, const int *jb, const int *descb);
triangular_routine pdtrsm_, pdtrmm_;

enum { BLOCK = 64, DENSE = 1, DESCRIPTOR_LENGTH = 9 };

static const int one = 1;

typedef struct {
    int entries[DESCRIPTOR_LENGTH];
} descriptor;

static const ock_scalapack *grid_of(const ock_matrix *matrix)
{
    return (const ock_scalapack *)matrix->solver;
}

static descriptor describe(const ock_matrix *matrix)
{
    return (descriptor){{DENSE, grid_of(matrix)->context, (int)matrix->rows, (int)matrix->columns,
                         BLOCK, BLOCK, 0, 0, (int)matrix->stride}};
}

/* Also brings a request to stop to all ranks. */
static ock_status agree_on(const ock_scalapack *grid, size_t size, bool lacks_memory,
                           ock_error *error)
{
    ock_cluster *cluster = &grid->ranks->base;
    const ock_status own = lacks_memory ? OCK_NO_MEMORY(error) : ock_check_stop(error);
    OCK_TRY(cluster->agree(cluster, OCK_STEP_SOLVE, size, own, error));
    return own;
}

static ock_status agree(const ock_matrix *matrix, const ock_arena *arena, ock_error *error)
{
    return agree_on(grid_of(matrix), matrix->rows * matrix->columns, arena->failed, error);
}

static void sum_over_ranks(const ock_matrix *matrix, size_t count, double *values)
{
    const size_t piece = OCK_PIECE_BYTES / sizeof *values;
    for (size_t first = 0; first < count; first += piece)
        MPI_Allreduce(MPI_IN_PLACE, values + first, (int)ock_min(piece, count - first), MPI_DOUBLE,
                      MPI_SUM, grid_of(matrix)->ranks->all);
}

/* At least what pdsytrd, pdgeqrf and pdormqr each document, with `other` the columns they update.
 */
static size_t work_size(const ock_matrix *matrix, size_t other)
{
    return BLOCK * (matrix->held_rows + other + 4 * (size_t)BLOCK);
}

/* Copies this rank's entries of whole vectors into its part of them, or back. */
static void exchange(const ock_matrix *part, double *whole, bool back)
{
    for (size_t j = 0; j < part->held_columns; j++) {
        double *column = whole + ock_axis_index(part->solver->across, j) * part->rows;
        for (size_t i = 0; i < part->held_rows; i += BLOCK) {
            double *run = column + ock_axis_index(part->solver->down, i);
            double *own = part->values + j * part->stride + i;
            memcpy(back ? run : own, back ? own : run,
                   ock_min(BLOCK, part->held_rows - i) * sizeof *run);
        }
    }
}

static ock_status deal(const ock_matrix *matrix, size_t order, ock_right_sides vectors,
                       ock_arena *arena, ock_matrix *part, ock_error *error)
{
    OCK_TRY(ock_matrix_make(matrix->solver, order, vectors.count, arena, part, error));
    exchange(part, vectors.values, false);
    return OCK_OK;
}

static void collect(const ock_matrix *part, ock_right_sides vectors)
{
    memset(vectors.values, 0, part->rows * vectors.count * sizeof(double));
    exchange(part, vectors.values, true);
    sum_over_ranks(part, part->rows * vectors.count, vectors.values);
}

static void collect_band(const ock_matrix *matrix, size_t offset, double *band)
{
    for (size_t i = 0; i + offset < matrix->rows; i++) {
        const double *entry = ock_matrix_at(matrix, i + offset, i);
        band[i] = entry ? *entry : 0;
    }
    sum_over_ranks(matrix, matrix->rows - offset, band);
}

static ock_status tridiagonalise(ock_matrix *matrix, double *diagonal, double *below,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const int order = (int)matrix->rows, room = (int)work_size(matrix, 0);
    double *work = OCK_NEW(&arena, double, (size_t)room);
    OCK_TRY(agree(matrix, &arena, error));
    int info = 0;
    pdsytrd_("L", &order, matrix->values, &one, &one, describe(matrix).entries, diagonal, below,
             matrix->reflections, work, &room, &info, 1);
    collect_band(matrix, 0, diagonal);
    collect_band(matrix, 1, below);
    return info == 0 ? OCK_OK : OCK_FAIL(error, "ScaLAPACK's pdsytrd failed with code %d", info);
}

/* The reflections lie below the subdiagonal, and leave each vector's first entry alone. */
static ock_status rotate(const ock_matrix *matrix, bool transposed, ock_right_sides vectors,
                         ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_matrix part;
    OCK_TRY(deal(matrix, matrix->rows, vectors, &arena, &part, error));
    const int steps = (int)matrix->rows - 1, count = (int)vectors.count, two = 2;
    const int room = (int)work_size(matrix, part.held_columns);
    double *work = OCK_NEW(&arena, double, (size_t)room);
    OCK_TRY(agree(matrix, &arena, error));
    int info = 0;
    if (steps > 0)
        pdormqr_("L", transposed ? "T" : "N", &steps, &count, &steps, matrix->values, &two, &one,
                 describe(matrix).entries, matrix->reflections, part.values, &two, &one,
                 describe(&part).entries, work, &room, &info, 1, 1);
    collect(&part, vectors);
    return info == 0 ? OCK_OK : OCK_FAIL(error, "ScaLAPACK's pdormqr failed with code %d", info);
}

static ock_status cholesky(ock_matrix *matrix, bool *definite, ock_error *error)
{
    const int order = (int)matrix->rows;
    int info = 0;
    OCK_TRY(agree(matrix, &(ock_arena){0}, error));
    pdpotrf_("L", &order, matrix->values, &one, &one, describe(matrix).entries, &info, 1);
    *definite = info == 0;
    return OCK_OK;
}

static ock_status apply_triangle(const ock_matrix *matrix, triangular_routine *routine, bool upper,
                                 bool transposed, ock_right_sides vectors, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_matrix part;
    OCK_TRY(deal(matrix, matrix->columns, vectors, &arena, &part, error));
    OCK_TRY(agree(matrix, &arena, error));
    const int first = 1 + (int)(vectors.zeros - vectors.zeros % BLOCK);
    const int order = (int)matrix->columns + 1 - first, count = (int)vectors.count;
    routine("L", upper ? "U" : "L", transposed ? "T" : "N", "N", &order, &count, &(double){1},
            matrix->values, &first, &first, describe(matrix).entries, part.values, &first, &one,
            describe(&part).entries);
    collect(&part, vectors);
    return OCK_OK;
}

static ock_status solve_lower(const ock_matrix *matrix, ock_right_sides vectors, ock_error *error)
{
    return apply_triangle(matrix, pdtrsm_, false, false, vectors, error);
}

static ock_status reflect(ock_matrix *matrix, size_t rows, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const int height = (int)rows, width = (int)matrix->columns;
    const int room = (int)work_size(matrix, matrix->held_columns);
    double *work = OCK_NEW(&arena, double, (size_t)room);
    OCK_TRY(agree(matrix, &arena, error));
    int info = 0;
    pdgeqrf_(&height, &width, matrix->values, &one, &one, describe(matrix).entries,
             matrix->reflections, work, &room, &info);
    return info == 0 ? OCK_OK : OCK_FAIL(error, "ScaLAPACK's pdgeqrf failed with code %d", info);
}

static ock_status apply_upper(const ock_matrix *matrix, bool inverse, bool transposed,
                              ock_right_sides vectors, ock_error *error)
{
    return apply_triangle(matrix, inverse ? pdtrsm_ : pdtrmm_, true, transposed, vectors, error);
}

static ock_status sum(const ock_matrix *matrix, size_t count, double *values, ock_error *error)
{
    OCK_TRY(agree(matrix, &(ock_arena){0}, error));
    sum_over_ranks(matrix, count, values);
    return OCK_OK;
}

static ock_status share(const ock_solver *solver, void *bytes, size_t size, ock_error *error)
{
    const ock_scalapack *grid = (const ock_scalapack *)solver;
    OCK_TRY(agree_on(grid, size, false, error));
    ock_broadcast_bytes(grid->ranks->all, bytes, size);
    return OCK_OK;
}

void ock_scalapack_open(ock_ranks *ranks, ock_scalapack *solver)
{
    int sides[2] = {0, 0}, row = 0, column = 0;
    MPI_Dims_create(ranks->ranks, 2, sides);
    const int handle = Csys2blacs_handle(ranks->all);
    int context = handle, rows = sides[1], columns = sides[0];
    Cblacs_gridinit(&context, "R", rows, columns);
    Cblacs_gridinfo(context, &rows, &columns, &row, &column);
    *solver = (ock_scalapack){.base = {.down = {BLOCK, (size_t)rows, (size_t)row},
                                       .across = {BLOCK, (size_t)columns, (size_t)column},
                                       .tridiagonalise = tridiagonalise,
                                       .rotate = rotate,
                                       .cholesky = cholesky,
                                       .solve_lower = solve_lower,
                                       .reflect = reflect,
                                       .apply_upper = apply_upper,
                                       .sum = sum,
                                       .share = share},
                              .ranks = ranks,
                              .handle = handle,
                              .context = context};
}

void ock_scalapack_close(const ock_scalapack *solver)
{
    Cblacs_gridexit(solver->context);
    Cfree_blacs_system_handle(solver->handle);
}
