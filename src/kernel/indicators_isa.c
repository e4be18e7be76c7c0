#include "kernel/indicators.h"

#ifdef __AVX512F__
#include <immintrin.h>

#include "base/util.h"

#define UNROLLED _Pragma("GCC unroll 8")

/* TILE sums are held in registers. */
enum { LANES = 8, TILE = 8, ROWS_PER_ENTRY = 16 };

/* The last tile repeats the last column. */
static void dots(const ock_indicator_panel *panel, const double *vector, double *out)
{
    for (size_t first = 0; first < panel->count; first += TILE) {
        const uint8_t *bits[TILE];
        __m512d sums[TILE];
        UNROLLED
        for (size_t i = 0; i < TILE; i++) {
            bits[i] = panel->columns[ock_min(first + i, panel->count - 1)];
            sums[i] = _mm512_setzero_pd();
        }
        for (size_t byte = 0; byte < panel->rows / LANES; byte++) {
            const __m512d values = _mm512_loadu_pd(vector + byte * LANES);
            UNROLLED
            for (size_t i = 0; i < TILE; i++)
                sums[i] = _mm512_mask_add_pd(sums[i], bits[i][byte], sums[i], values);
        }
        UNROLLED
        for (size_t i = 0; i < TILE; i++)
            out[first + i] = _mm512_reduce_add_pd(sums[i]);
    }
}

OCK_INLINE void combine_tile(size_t height, const ock_indicator_panel *panel, size_t byte,
                             const double *factors, double *sum)
{
    __m512d held[TILE];
    UNROLLED
    for (size_t h = 0; h < height; h++)
        held[h] = _mm512_loadu_pd(sum + (byte + h) * LANES);
    for (size_t i = 0; i < panel->count; i++) {
        const __m512d factor = _mm512_set1_pd(factors[i]);
        UNROLLED
        for (size_t h = 0; h < height; h++)
            held[h] = _mm512_mask_add_pd(held[h], panel->columns[i][byte + h], held[h], factor);
    }
    UNROLLED
    for (size_t h = 0; h < height; h++)
        _mm512_storeu_pd(sum + (byte + h) * LANES, held[h]);
}

static void combine(const ock_indicator_panel *panel, const double *factors, double *sum)
{
    size_t byte = 0;
    for (; byte + TILE <= panel->rows / LANES; byte += TILE)
        combine_tile(TILE, panel, byte, factors, sum);
    for (; byte < panel->rows / LANES; byte++)
        combine_tile(1, panel, byte, factors, sum);
}

const ock_indicator_kernels OCK_ISA_NAME(ock_indicators) = {ROWS_PER_ENTRY, dots, combine};
#else
const ock_indicator_kernels OCK_ISA_NAME(ock_indicators) = {0};
#endif
