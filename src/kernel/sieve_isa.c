#include "kernel/sieve.h"

#include <stdbool.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
enum { LANES = 16, VECTORS = 4 };
#elif defined(__AVX2__)
enum { LANES = 8, VECTORS = 2 };
#else
enum { LANES = 4, VECTORS = 2 };
#endif

/* Each lane holds a sum, or the values of two rows. */
typedef int32_t lanes __attribute__((vector_size(4 * LANES), aligned(2), may_alias));

OCK_INLINE lanes multiply_pairs(lanes a, lanes b)
{
#if defined(__AVX512F__)
    return (lanes)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (lanes)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
    return (lanes)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    lanes sums;
    for (size_t i = 0; i < LANES; i++)
        sums[i] = (int16_t)a[i] * (int16_t)b[i] + (a[i] >> 16) * (b[i] >> 16);
    return sums;
#endif
}

static void quantise(size_t rows, const double *values, const double *factors, double scale,
                     int16_t *out)
{
    scale *= OCK_SIEVE_ONE;
    for (size_t i = 0; i < rows; i++) {
        const double value = values[i] * scale * (factors ? factors[i] : 1);
        out[i] = (int16_t)(int32_t)(value + copysign(0.5, value));
    }
}

/* OCK_SIEVE_COLUMNS columns by VECTORS × LANES responses of one panel. */
static void multiply_tile(size_t rows, const int16_t *columns, const int16_t *responses,
                          size_t stride, double *products)
{
    lanes sums[OCK_SIEVE_COLUMNS][VECTORS] = {0};
    for (size_t i = 0; i < rows; i += 2) {
        const lanes *across = (const lanes *)(responses + i * OCK_SIEVE_PANEL);
#pragma GCC unroll 6
        for (size_t c = 0; c < OCK_SIEVE_COLUMNS; c++) {
            int32_t pair;
            memcpy(&pair, columns + c * rows + i, sizeof pair);
#pragma GCC unroll 4
            for (size_t v = 0; v < VECTORS; v++)
                sums[c][v] += multiply_pairs(across[v], (lanes){0} + pair);
        }
    }
    int32_t totals[OCK_SIEVE_COLUMNS][VECTORS * LANES];
#pragma GCC unroll 6
    for (size_t c = 0; c < OCK_SIEVE_COLUMNS; c++)
#pragma GCC unroll 4
        for (size_t v = 0; v < VECTORS; v++)
            ((lanes *)totals[c])[v] = sums[c][v];
    for (size_t c = 0; c < OCK_SIEVE_COLUMNS; c++)
        for (size_t m = 0; m < (size_t)VECTORS * LANES; m++)
            products[c * stride + m] = totals[c][m] * (1.0 / OCK_SIEVE_ONE / OCK_SIEVE_ONE);
}

static void multiply(size_t rows, const int16_t *columns, size_t column_count,
                     const int16_t *responses, size_t response_count, double *products)
{
    const size_t stride = ock_round_up(response_count, OCK_SIEVE_PANEL);
    rows = ock_sieve_rows(rows);
    for (size_t m = 0; m < response_count; m += (size_t)VECTORS * LANES) {
        const size_t lane = m % OCK_SIEVE_PANEL;
        for (size_t c = 0; c < column_count; c += OCK_SIEVE_COLUMNS)
            multiply_tile(rows, columns + c * rows, responses + (m - lane) * rows + 2 * lane,
                          stride, products + c * stride + m);
    }
}

/* The deviate's square is nearly -(df - 1/2) log(1 - correlation²) (Hill 1970). Single precision
 * serves, with a margin on the limit. */
static void sift(size_t count, const ock_sifting *sifting, uint32_t *bins)
{
    const ock_sifting s = *sifting;
    const double inverse = 1 / sqrt(s.squares);
    const float error = (float)(s.error * inverse), last = (float)s.last_bin;
    const float limit = (float)(s.least_correlation * s.least_correlation * (1 - 1e-5));
    const float least_rss = (float)s.least_rss;
    const float spread = (float)((s.df - 0.5) * s.bins_per_unit * s.bins_per_unit);
#pragma omp simd
    for (size_t m = 0; m < count; m++) {
        const float score = fabsf((float)((s.unit * s.products[m] + s.corrections[m]) * inverse));
        const float rss = (float)s.rss[m], square = score * score / rss;
        const float bin = sqrtf(spread * square * (1 + square * (0.5F + square * (1.0F / 3))));
        const bool is_small = ((score + error) * (score + error) < limit * rss) & (rss > least_rss);
        bins[m] = (uint32_t)(int32_t)(bin < last ? bin : last) | (is_small ? 0 : OCK_SIEVE_PASSED);
    }
}

const ock_sieve_kernels OCK_ISA_NAME(ock_sieve) = {quantise, multiply, sift};
