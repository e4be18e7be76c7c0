/* BLAS packs both tiles, and is slow on the diagonal. With so few rows, a band of the left tile
 * fits the first-level cache, and the right tile can be read where it lies. */
#include "kernel/cross_products.h"

#include "base/util.h"

#if defined(__AVX2__) && !defined(__AVX512F__)
#include <immintrin.h>

#define UNROLLED _Pragma("GCC unroll 12")

enum { QUADS = 3, BAND = 4 * QUADS, GROUP = 4 };

/* Past the end, the last. */
static const double *column_of(ock_tile tile, size_t column)
{
    return tile.values + ock_min(column, tile.columns - 1) * tile.stride;
}

/* Lays out BAND columns row by row. */
static void pack(ock_tile tile, size_t first, double *band)
{
    for (size_t q = 0; q < BAND; q += 4) {
        const double *a = column_of(tile, first + q), *b = column_of(tile, first + q + 1);
        const double *c = column_of(tile, first + q + 2), *d = column_of(tile, first + q + 3);
        size_t t = 0;
        for (; t + 2 <= tile.rows; t += 2) {
            const __m256d even = _mm256_loadu2_m128d(c + t, a + t);
            const __m256d odd = _mm256_loadu2_m128d(d + t, b + t);
            _mm256_store_pd(band + t * BAND + q, _mm256_unpacklo_pd(even, odd));
            _mm256_store_pd(band + (t + 1) * BAND + q, _mm256_unpackhi_pd(even, odd));
        }
        if (t < tile.rows)
            _mm256_store_pd(band + t * BAND + q, _mm256_setr_pd(a[t], b[t], c[t], d[t]));
    }
}

/* The band's products with GROUP columns from `first`, of which `height` rows are wanted. */
static void multiply(const double *band, size_t height, ock_tile right, size_t first, double *out,
                     size_t stride)
{
    const size_t width = ock_min(GROUP, right.columns - first);
    const double *columns[GROUP];
    __m256d sums[GROUP][QUADS];
    UNROLLED
    for (size_t j = 0; j < GROUP; j++) {
        columns[j] = column_of(right, first + j);
        sums[j][0] = sums[j][1] = sums[j][2] = _mm256_setzero_pd();
        __builtin_prefetch(out + ock_min(j, width - 1) * stride, 1);
        __builtin_prefetch(out + ock_min(j, width - 1) * stride + height / 2, 1);
        __builtin_prefetch(out + ock_min(j, width - 1) * stride + height - 1, 1);
    }
#pragma GCC unroll 4
    for (size_t t = 0; t < right.rows; t++, band += BAND) {
        const __m256d row[QUADS] = {_mm256_load_pd(band), _mm256_load_pd(band + 4),
                                    _mm256_load_pd(band + 8)};
        UNROLLED
        for (size_t j = 0; j < GROUP; j++) {
            const __m256d factor = _mm256_broadcast_sd(columns[j] + t);
            UNROLLED
            for (size_t q = 0; q < QUADS; q++)
                sums[j][q] = _mm256_fmadd_pd(row[q], factor, sums[j][q]);
        }
    }
    double found[GROUP][BAND];
    UNROLLED
    for (size_t h = 0; h < (size_t)GROUP * QUADS; h++)
        _mm256_storeu_pd(found[h / QUADS] + 4 * (h % QUADS), sums[h / QUADS][h % QUADS]);
    for (size_t j = 0; j < width; j++)
        if (height == BAND)
            for (size_t i = 0; i < BAND; i++)
                out[j * stride + i] += found[j][i];
        else
            for (size_t i = 0; i < height; i++)
                out[j * stride + i] += found[j][i];
}

void OCK_ISA_NAME(ock_cross_products)(ock_tile left, ock_tile right, double *out, size_t stride)
{
    double band[OCK_MOST_TILE_ROWS * BAND] __attribute__((aligned(64)));
    for (size_t i = 0; i < left.columns; i += BAND) {
        const size_t height = ock_min(BAND, left.columns - i);
        const size_t end = left.values == right.values ? i + height : right.columns;
        pack(left, i, band);
        for (size_t j = 0; j < end; j += GROUP)
            multiply(band, height, right, j, out + j * stride + i, stride);
    }
}
#else
#include <cblas.h>

void OCK_ISA_NAME(ock_cross_products)(ock_tile left, ock_tile right, double *out, size_t stride)
{
    if (left.values == right.values)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, (int)left.columns, (int)left.rows, 1,
                    left.values, (int)left.stride, 1, out, (int)stride);
    else
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)left.columns, (int)right.columns,
                    (int)left.rows, 1, left.values, (int)left.stride, right.values,
                    (int)right.stride, 1, out, (int)stride);
}
#endif
