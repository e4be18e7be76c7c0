/* Forms the factor that least_squares.h describes. */
#include <cblas.h>
#include <lapacke.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"
#include "data/gram.h"
#include "kernel/householder.h"
#include "model/least_squares.h"

enum { TILE_ROWS = 512, SLAB_TILES = 16, PANEL = 16, MOST_UNBLOCKED = 96 };

/* Rounding in unit cross-products is magnified by the norm of their inverse. */
static const double MOST_MAGNIFICATION = 1e5;

/* ---- From the cross-products ---- */

/* `places` gives each of the factor's columns in the matrix; NULL where they are all in order. */
static void scale_gram(const ock_gram *gram, const size_t *places, ock_factor *factor)
{
    const size_t order = factor->width + 1;
    for (size_t j = 0; j < order; j++) {
        const size_t place = places ? places[j] : j;
        const double *products = gram->cross + place * gram->order;
        factor->centres[j] = gram->means[place];
        factor->lengths[j] = sqrt(products[place]);
        for (size_t i = 0; i < j; i++) {
            const double scale = factor->lengths[i] * factor->lengths[j];
            factor->r[j * order + i] = scale > 0 ? products[places ? places[i] : i] / scale : 0;
        }
        factor->r[j * order + j] = 1;
    }
}

/* The cross-products of the factor's columns alone. */
static ock_status form_gram(const ock_sample *sample, const ock_factor *factor, int threads,
                            ock_arena *arena, ock_gram *gram, ock_error *error)
{
    ock_column *columns = OCK_NEW(arena, ock_column, factor->width);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < factor->width; j++)
        columns[j] = sample->data->columns[factor->columns[j]];
    ock_dataset data = *sample->data;
    data.columns = columns;
    data.column_count = factor->width;
    data.term_count = 0;
    ock_sample narrowed = *sample;
    narrowed.data = &data;
    return ock_gram_of(&narrowed, threads, arena, gram, error);
}

/* A matrix with a unit diagonal has no eigenvalue below its determinant over e, since the product
 * of the others is less than e. For a few columns that spares the estimate of the inverse's norm.
 */
static bool is_well_conditioned(const double *r, size_t order)
{
    double determinant = 1;
    for (size_t j = 0; j < order; j++)
        determinant *= r[j * order + j] * r[j * order + j];
    return determinant * MOST_MAGNIFICATION > M_E * sqrt((double)order);
}

static ock_status try_cholesky(const ock_sample *sample, int threads, ock_factor *factor,
                               bool *accurate, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = factor->width + 1;
    double *work = OCK_NEW(&arena, double, 3 * order), reciprocal = 0;
    lapack_int *indices = OCK_NEW(&arena, lapack_int, order), n = (lapack_int)order;
    OCK_CHECK_MEMORY(&arena, error);
    ock_gram gram;
    if (!sample->gram)
        OCK_TRY(form_gram(sample, factor, threads, &arena, &gram, error));
    scale_gram(sample->gram ? sample->gram : &gram, sample->gram ? factor->columns : NULL, factor);
    const bool is_definite = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, factor->r, n) == 0;
    *accurate = is_definite && is_well_conditioned(factor->r, order);
    if (is_definite && !*accurate)
        LAPACKE_dpocon_work(LAPACK_COL_MAJOR, 'U', n, factor->r, n, 1, &reciprocal, work, indices);
    *accurate |= reciprocal * MOST_MAGNIFICATION > 1;
    for (size_t j = 0; j < order; j++)
        if (factor->lengths[j] == 0)
            factor->r[j * order + j] = 0;
    return OCK_OK;
}

/* Forming cross-products takes about a quarter of the time of reflections. */
static bool cholesky_may_pay(const ock_sample *sample, size_t width)
{
    if (sample->count <= width + 1)
        return false;
    return sample->gram || (sample->count >= 2 * width && sample->count * width > 20000);
}

/* ---- From the rows ---- */

/* A constant column goes first. It takes up what rounding leaves of the means, which would
 * otherwise hide an exact dependence among columns whose means are huge. */
typedef struct {
    const ock_sample *sample;
    const ock_factor *factor;
    const double *roots;
    double *varies; /* by column: 1, or 0 if it is constant */
    size_t order;   /* the constant, the columns and the response */
} source;

static void fill_tile(const source *from, size_t start, size_t count, double *tile)
{
    const double *roots = from->roots ? from->roots + start : NULL;
    const ock_block block = {start, count, from->order - 1, from->factor->columns, 0};
    for (size_t i = 0; i < count; i++)
        tile[i] = roots ? roots[i] : 1;
    ock_sample_tile(from->sample, block, from->factor->centres, from->varies, roots, tile + count,
                    count);
}

/* Keeps the triangle below the constant's row, with its columns scaled to length 1. */
static void take_triangle(const double *triangle, size_t rows, size_t stride, ock_factor *factor)
{
    for (size_t j = 0; j <= factor->width; j++) {
        const double *column = triangle + (j + 1) * stride;
        const size_t filled = ock_min(j + 1, rows - 1);
        const double length = cblas_dnrm2((int)filled, column + 1, 1);
        factor->offsets[j] = column[0] / triangle[0];
        factor->lengths[j] = length;
        for (size_t i = 0; i < factor->height; i++)
            factor->r[j * factor->height + i] =
                i < filled && length > 0 ? column[i + 1] / length : 0;
    }
}

static ock_status reflect_at_once(const source *from, ock_factor *factor, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = from->sample->count, order = from->order, steps = ock_min(rows, order);
    const size_t work_size = steps > MOST_UNBLOCKED ? order * 2 * PANEL : 0;
    double *tile = OCK_NEW(&arena, double, (order + 1) * rows);
    double *work = OCK_NEW(&arena, double, work_size + steps);
    OCK_CHECK_MEMORY(&arena, error);
    fill_tile(from, 0, rows, tile);
    if (work_size > 0)
        LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, (int)rows, (int)order, tile, (int)rows,
                            work + work_size, work, (int)work_size);
    for (size_t j = 0; work_size == 0 && j < steps; j++) {
        double *pivot = tile + j * rows + j;
        OCK_ISA_PICK(ock_householder)(rows - j, pivot, 0, order - j - 1, pivot + rows, rows);
    }
    take_triangle(tile, rows, rows, factor);
    return OCK_OK;
}

/* Folds `count` more rows into a triangle; the last `triangular` of them are a triangle too. */
static void absorb(size_t order, double *triangle, size_t count, size_t triangular, double *rows,
                   double *work)
{
    const int panel = (int)ock_min(PANEL, order);
    LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, (int)count, (int)order, (int)triangular, panel, triangle,
                        (int)order, rows, (int)count, work, panel, work + PANEL * order);
}

/* Tall-skinny QR (Demmel, Grigori, Hoemmen and Langou 2012). The slabs, and the order in which they
 * are joined, do not depend on the threads. */
static ock_status reflect_by_tiles(const source *from, int threads, ock_factor *factor,
                                   ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = from->sample->count, order = from->order;
    const size_t slab_rows = (size_t)TILE_ROWS * ock_max(SLAB_TILES, 4 * order / TILE_ROWS);
    const size_t slabs = ock_ceil_div(rows, slab_rows), team = ock_min((size_t)threads, slabs);
    const size_t share = order * (order + TILE_ROWS + 2 * (size_t)PANEL);
    double *total = OCK_NEW(&arena, double, order *order);
    double *scratch = OCK_NEW(&arena, double, team *share);
    OCK_CHECK_MEMORY(&arena, error);
#pragma omp parallel for ordered schedule(static, 1) num_threads((int)team)
    for (size_t slab = 0; slab < slabs; slab++) {
        double *own = scratch + share * (size_t)omp_get_thread_num();
        double *tile = own + order * order, *work = tile + order * TILE_ROWS;
        const size_t end = ock_min(rows, (slab + 1) * slab_rows);
        memset(own, 0, order * order * sizeof(double));
        for (size_t start = slab * slab_rows; start < end; start += TILE_ROWS) {
            const size_t count = ock_min(TILE_ROWS, end - start);
            fill_tile(from, start, count, tile);
            absorb(order, slab == 0 ? total : own, count, 0, tile, work);
        }
#pragma omp ordered
        if (slab > 0)
            absorb(order, total, order, order, own, work);
    }
    take_triangle(total, order, order, factor);
    return OCK_OK;
}

static ock_status reflect_rows(const ock_sample *sample, int threads, ock_factor *factor,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const source from = {sample, factor, ock_sample_root_weights(sample, &arena),
                         OCK_NEW(&arena, double, factor->width + 1), factor->width + 2};
    const ock_block block = {.width = factor->width + 1, .columns = factor->columns};
    ock_moments *moments = OCK_NEW(&arena, ock_moments, block.width);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_sample_moments(sample, block, threads, moments, error));
    for (size_t j = 0; j < block.width; j++) {
        factor->centres[j] = moments[j].mean;
        from.varies[j] = moments[j].squares > 0;
    }
    if (sample->count <= ock_max(2 * (size_t)TILE_ROWS, 2 * from.order))
        return reflect_at_once(&from, factor, error);
    return reflect_by_tiles(&from, threads, factor, error);
}

ock_status ock_factor_of(const ock_sample *sample, const size_t *columns, size_t width, int threads,
                         ock_arena *arena, ock_factor *factor, ock_error *error)
{
    const size_t order = width + 1, height = ock_min(order, ock_max(sample->count, 2) - 1);
    *factor = (ock_factor){.width = width,
                           .height = height,
                           .r = OCK_NEW(arena, double, height *order),
                           .columns = OCK_NEW(arena, size_t, order),
                           .centres = OCK_NEW(arena, double, order),
                           .offsets = OCK_NEW(arena, double, order),
                           .lengths = OCK_NEW(arena, double, order),
                           .rows = sample->count,
                           .weight = ock_sample_total_weight(sample)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < width; j++)
        factor->columns[j] = columns ? columns[j] : j;
    factor->columns[width] = ock_response_column(sample);
    bool done = sample->count == 0;
    if (cholesky_may_pay(sample, width))
        OCK_TRY(try_cholesky(sample, threads, factor, &done, error));
    return done ? OCK_OK : reflect_rows(sample, threads, factor, error);
}
