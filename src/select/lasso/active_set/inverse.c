#include "select/lasso/active_set/inverse.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "base/util.h"
#include "data/cross.h"

/* Of a unit diagonal. Past this the inverse has too few digits to pass verification. */
static const double least_pivot = 1e-5;

static double squares_of(const ock_gram *gram, size_t column)
{
    return gram->cross[column * (gram->order + 1)];
}

static double *unit_scales(const ock_gram *gram, ock_arena *arena)
{
    double *scales = OCK_NEW(arena, double, gram->order);
    for (size_t j = 0; scales && j < gram->order; j++)
        scales[j] = squares_of(gram, j) > 0 ? 1 / sqrt(squares_of(gram, j)) : 0;
    return scales;
}

static void scale_lower(size_t order, const double *from, size_t stride, const double *scales,
                        double *to)
{
    for (size_t j = 0; j < order; j++)
        for (size_t i = j; i < order; i++)
            to[j * order + i] = from[j * stride + i] * scales[i] * scales[j];
}

static bool factor_soundly(size_t order, double *matrix)
{
    bool sound = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)order, matrix, (int)order) == 0;
    for (size_t j = 0; sound && j < order; j++)
        sound = matrix[j * (order + 1)] > sqrt(least_pivot);
    return sound;
}

static void invert_whole(ock_shared_inverse *shared)
{
    const size_t width = shared->whole->order - 1;
    const double *scales = unit_scales(shared->whole, &shared->arena);
    double *matrix = OCK_NEW_DENSE(&shared->arena, double, width *width);
    if (shared->arena.failed)
        return;
    scale_lower(width, shared->whole->cross, width + 1, scales, matrix);
    if (!factor_soundly(width, matrix))
        return;
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'L', (int)width, matrix, (int)width);
    ock_mirror_lower(width, matrix);
    shared->matrix = matrix;
}

/* V, such that the training rows' matrix is the whole's less V'V: a row for each held-out row, and
 * one for the shift of the means. */
static ock_status read_removed(const ock_gram *whole, const ock_sample *held_out, double *removed,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = held_out->count, width = whole->order - 1;
    const double *roots = ock_sample_root_weights(held_out, &arena);
    const double *scales = unit_scales(whole, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    ock_sample_tile(held_out, (ock_block){.count = rows, .width = width}, whole->means, scales,
                    roots, removed, rows + 1);
    const double unit = 1 / sqrt(whole->weight - ock_sample_total_weight(held_out));
    for (double *column = removed; column < removed + width * (rows + 1); column += rows + 1)
        for (size_t i = 0; i < rows; i++)
            column[rows] += column[i] * (roots ? roots[i] : 1) * unit;
    return OCK_OK;
}

/* With M the whole's inverse: M + M V' (I - V M V')⁻¹ V M, on the training rows' own scale. */
static ock_status downdate(const ock_shared_inverse *shared, const ock_gram *training,
                           const ock_sample *held_out, double *inverse, bool *sound,
                           ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t width = training->order - 1, rows = held_out->count + 1;
    const int m = (int)rows, p = (int)width;
    double *removed = OCK_NEW_DENSE(&arena, double, 2 * rows * width);
    double *core = OCK_NEW(&arena, double, rows *rows), *ratios = OCK_NEW(&arena, double, width);
    OCK_CHECK_MEMORY(&arena, error);
    double *solved = removed + rows * width;
    OCK_TRY(read_removed(shared->whole, held_out, removed, error));
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, p, p, 1, removed, m, shared->matrix,
                p, 1, solved, m);
    for (size_t i = 0; i < rows; i++)
        core[i * (rows + 1)] = 1;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, m, m, p, -1, solved, m, removed, m, 1,
                core, m);
    if (!(*sound = factor_soundly(rows, core)))
        return OCK_OK;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, m, p, 1, core, m,
                solved, m);
    for (size_t j = 0; j < width; j++) {
        ratios[j] = sqrt(squares_of(training, j) / squares_of(shared->whole, j));
        cblas_dscal(m, ratios[j], solved + j * rows, 1);
    }
    scale_lower(width, shared->matrix, width, ratios, inverse);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, p, m, 1, solved, m, 1, inverse, p);
    ock_mirror_lower(width, inverse);
    return OCK_OK;
}

ock_status ock_inverse_for(ock_shared_inverse *shared, const ock_sample *training,
                           const ock_sample *held_out, ock_arena *arena, const double **inverse,
                           ock_error *error)
{
    pthread_mutex_lock(&shared->lock);
    if (!shared->tried) {
        invert_whole(shared);
        shared->tried = true;
    }
    pthread_mutex_unlock(&shared->lock);
    OCK_CHECK_MEMORY(&shared->arena, error);
    *inverse = shared->matrix;
    if (!held_out || !shared->matrix)
        return OCK_OK;
    const size_t width = training->gram->order - 1;
    double *own = OCK_NEW_DENSE(arena, double, width *width);
    bool sound = false;
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(downdate(shared, training->gram, held_out, own, &sound, error));
    *inverse = sound ? own : NULL;
    return OCK_OK;
}
