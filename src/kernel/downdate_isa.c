#include "kernel/downdate.h"

#include <math.h>

#include "base/util.h"
#include "kernel/quad.h"

enum { MOST_QUADS = 3, BATCH = 128 };

/* Four rows of the matrix from `top`, and `quads` fours of its columns from `left`. */
OCK_INLINE void remove_from_tile(size_t width, const double *vectors, const size_t *rows,
                                 size_t count, size_t top, size_t left, size_t quads,
                                 double *matrix)
{
    ock_quad sums[4][MOST_QUADS] = {0};
    for (size_t i = 0; i < count; i++) {
        const double *vector = vectors + rows[i] * width;
        for (size_t a = 0; a < 4; a++)
            for (size_t q = 0; q < quads; q++)
                sums[a][q] += vector[top + a] * ((const ock_quad *)(vector + left))[q];
    }
    for (size_t a = 0; a < 4; a++)
        for (size_t q = 0; q < quads; q++)
            ((ock_quad *)(matrix + (top + a) * width + left))[q] -= sums[a][q];
}

static void remove_batch(size_t width, const double *vectors, const size_t *rows, size_t count,
                         double *matrix)
{
    for (size_t top = 0; top < width; top += 4)
        for (size_t left = top; left < width; left += 4 * (size_t)MOST_QUADS) {
            if (width - left == 4)
                remove_from_tile(width, vectors, rows, count, top, left, 1, matrix);
            else if (width - left == 8)
                remove_from_tile(width, vectors, rows, count, top, left, 2, matrix);
            else
                remove_from_tile(width, vectors, rows, count, top, left, MOST_QUADS, matrix);
        }
}

static void remove_rows(size_t width, const double *vectors, const size_t *rows, size_t count,
                        double *matrix)
{
    for (size_t first = 0; first < count; first += BATCH)
        remove_batch(width, vectors, rows + first, ock_min(BATCH, count - first), matrix);
}

/* Whole fours are updated, so entries just below the diagonal are left meaningless. */
static bool factor(size_t width, size_t order, double least, double *matrix)
{
    for (size_t i = 0; i < order; i++) {
        double *pivot = matrix + i * width;
        if (!(pivot[i] >= least))
            return false;
        const double inverse = 1 / sqrt(pivot[i]);
        for (size_t q = i / 4; q < width / 4; q++)
            ((ock_quad *)pivot)[q] *= inverse;
        for (size_t j = i + 1; j < width; j++)
            for (size_t q = j / 4; q < width / 4; q++)
                ((ock_quad *)(matrix + j * width))[q] -= pivot[j] * ((const ock_quad *)pivot)[q];
        pivot[i] = inverse;
    }
    return true;
}

static void forward(size_t width, size_t order, const double *factor, double *values)
{
    for (size_t left = 0; left <= order; left += 4) {
        ock_quad known = {0};
        for (size_t i = 0; i < left; i++)
            known += values[i] * *(const ock_quad *)(factor + i * width + left);
#pragma GCC unroll 4
        for (size_t j = left; j < left + 4; j++) {
            if (j > order)
                return;
            const double rest = values[j] - known[j - left];
            values[j] = j < order ? rest * factor[j * width + j] : rest;
            known += values[j] * *(const ock_quad *)(factor + j * width + left);
        }
    }
}

static void backward(size_t width, size_t order, const double *factor, double *values)
{
    for (size_t i = order; i-- > 0;) {
        double rest = values[i];
        for (size_t j = order; --j > i;)
            rest -= factor[i * width + j] * values[j];
        values[i] = rest * factor[i * width + i];
    }
}

/* As many responses as one register holds. */
#ifdef __AVX512F__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

typedef double lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

/* The products of `count` columns of the basis with the residuals, on the rows that stay. */
OCK_INLINE void find_cross_products(const ock_removal *removal, const double *residuals, size_t top,
                                    size_t count, lanes *cross, lanes *lost)
{
    lanes sums[4 * MOST_QUADS] = {0}, squares = {0};
    for (size_t i = 0; i < removal->row_count; i++) {
        const double *z = removal->basis + removal->rows[i] * removal->width + top;
        const double *row = residuals + removal->rows[i] * removal->residuals.width;
        const lanes r = *(const lanes *)row;
        __builtin_prefetch(row + OCK_RESPONSE_LANES); /* for the next call */
#pragma GCC unroll 12
        for (size_t a = 0; a < count; a++)
            sums[a] -= z[a] * r;
        squares -= r * r;
    }
#pragma GCC unroll 12
    for (size_t a = 0; a < count; a++)
        cross[top + a] = sums[a];
    *lost = squares;
}

static void remove_from_lanes(const ock_removal *removal, size_t first, lanes *cross,
                              double *corrections, double *rss)
{
    const double *residuals = removal->residuals.values + first, *factor = removal->factor;
    lanes lost = {0};
    for (size_t top = 0; top < removal->order; top += 4 * (size_t)MOST_QUADS) {
        if (removal->order - top <= 4)
            find_cross_products(removal, residuals, top, 4, cross, &lost);
        else if (removal->order - top <= 8)
            find_cross_products(removal, residuals, top, 8, cross, &lost);
        else
            find_cross_products(removal, residuals, top, 12, cross, &lost);
    }
    lanes correction = -removal->mean * cross[0];
    for (size_t j = 0; j < removal->order; j++) {
        lanes rest = cross[j];
        for (size_t i = 0; i < j; i++)
            rest -= factor[i * removal->width + j] * cross[i];
        const lanes solved = cross[j] = rest * factor[j * removal->width + j];
        correction -= removal->along[j] * solved;
        lost -= solved * solved;
    }
    *(lanes *)corrections = correction;
    *(lanes *)rss = 1 + lost;
}

static void remove_from_responses(const ock_removal *removal, size_t first, double *scratch,
                                  double *corrections, double *rss)
{
    for (size_t m = 0; m < OCK_RESPONSE_LANES; m += LANES)
        remove_from_lanes(removal, first + m, (lanes *)scratch, corrections + m, rss + m);
}

const ock_downdate_kernels OCK_ISA_NAME(ock_downdate) = {remove_rows, factor, forward, backward,
                                                         remove_from_responses};
