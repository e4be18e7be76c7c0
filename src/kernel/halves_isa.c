#include "kernel/halves.h"

#include <math.h>
#include <string.h>

#include "kernel/coarse.h"

enum { ROWS = OCK_HALF_ROWS, WORDS = OCK_HALF_WORDS, GROUP = OCK_HALF_GROUP };

#define UNROLLED _Pragma("GCC unroll 8")

typedef float eight __attribute__((vector_size(32), aligned(4), may_alias));
typedef float four __attribute__((vector_size(16)));
typedef uint32_t words __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(32)));

/* Word t holds row t at its front, and row WORDS + t at its back. */
#define FRONTS(eight_words) __builtin_convertvector((integers)((eight_words)&0xFFFF0000U), eight)
#define BACKS(eight_words) __builtin_convertvector((integers)((eight_words) << 16), eight)

static double reach(size_t count, const double *values, double centre)
{
    double most[16] = {0};
    size_t i = 0;
    for (; i + 16 <= count; i += 16)
#pragma omp simd
        for (size_t lane = 0; lane < 16; lane++) {
            const double size = fabs(values[i + lane] - centre);
            most[lane] = size > most[lane] ? size : most[lane];
        }
    for (; i < count; i++)
        most[0] = fmax(most[0], fabs(values[i] - centre));
    for (size_t lane = 1; lane < 16; lane++)
        most[0] = most[lane] > most[0] ? most[lane] : most[0];
    return most[0];
}

static void split(size_t count, const double *values, double centre, double scale, uint32_t *upper,
                  uint32_t *lower)
{
    uint32_t whole[ROWS];
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double value = (values[i] - centre) * scale;
        whole[i] = (uint32_t)(int32_t)(isnan(value) ? 0 : value + copysign(0.5, value));
    }
    memset(whole + count, 0, (ROWS - count) * sizeof *whole);
#pragma omp simd
    for (size_t t = 0; t < WORDS; t++) {
        const uint32_t front = whole[t], back = whole[WORDS + t];
        upper[t] = ((front + 0x8000) & 0xFFFF0000U) | (back + 0x8000) >> 16;
        lower[t] = front << 16 | (back & 0xFFFF);
    }
}

static void combine_halves(const uint32_t *tile, const size_t *columns, size_t count,
                           const float *factors, double *sums)
{
    float own[ROWS] = {0};
    for (size_t first = 0; first < count; first += GROUP) {
        const uint32_t *group[GROUP];
        float by[GROUP];
        UNROLLED
        for (size_t i = 0; i < GROUP; i++) {
            group[i] = tile + columns[first + i] * WORDS;
            by[i] = factors[first + i];
        }
        for (size_t t = 0; t < WORDS; t += 8) {
            eight front = *(eight *)(own + t), back = *(eight *)(own + WORDS + t);
            UNROLLED
            for (size_t i = 0; i < GROUP; i++) {
                const words both = *(const words *)(group[i] + t);
                front += by[i] * FRONTS(both);
                back += by[i] * BACKS(both);
            }
            *(eight *)(own + t) = front;
            *(eight *)(own + WORDS + t) = back;
        }
    }
    for (size_t t = 0; t < ROWS; t++)
        sums[t] += own[t];
}

static void dot_halves(const uint32_t *tile, const uint32_t *next, const size_t *columns,
                       size_t count, const double *values, const double *origin, double *sums)
{
    float change[ROWS];
    for (size_t t = 0; t < ROWS; t++)
        change[t] = (float)(values[t] - origin[t]);
    for (size_t first = 0; first < count; first += GROUP) {
        eight fronts[GROUP] = {{0}}, backs[GROUP] = {{0}};
#pragma GCC unroll 2
        for (size_t t = 0; t < WORDS; t += 8) {
            UNROLLED
            for (size_t i = 0; i < GROUP; i++) {
                const size_t at = columns[first + i] * WORDS + t;
                const words both = *(const words *)(tile + at);
                if (t % 16 == 0)
                    __builtin_prefetch(next + at, 0, 2);
                fronts[i] += FRONTS(both) * *(const eight *)(change + t);
                backs[i] += BACKS(both) * *(const eight *)(change + WORDS + t);
            }
        }
        UNROLLED
        for (size_t i = 0; i < GROUP; i++) {
            const eight v = fronts[i] + backs[i];
            const four halves = (four){v[0], v[1], v[2], v[3]} + (four){v[4], v[5], v[6], v[7]};
            const four pairs = halves + (four){halves[2], halves[3], halves[2], halves[3]};
            sums[first + i] += pairs[0] + pairs[1];
        }
    }
}

static double coarsen(const uint32_t *column, size_t stride, size_t count, const float *factors,
                      int16_t *out)
{
    float values[OCK_HALF_SPAN * ROWS];
    eight squares[2] = {{0}};
    for (size_t tile = 0; tile < count; tile++)
        for (size_t t = 0, at = tile * ROWS; t < WORDS; t += 8, at += 8) {
            const words both = *(const words *)(column + tile * stride + t);
            const eight front = FRONTS(both) * *(const eight *)(factors + at);
            const eight back = BACKS(both) * *(const eight *)(factors + at + WORDS);
            *(eight *)(values + at) = front;
            *(eight *)(values + at + WORDS) = back;
            squares[0] += front * front;
            squares[1] += back * back;
        }
    float sum = 0;
    for (size_t lane = 0; lane < 8; lane++)
        sum += squares[0][lane] + squares[1][lane];
    const float scale = sum > 1e-30F ? OCK_COARSE_NORM / sqrtf(sum) : 0;
#pragma omp simd
    for (size_t t = 0; t < count * ROWS; t++)
        out[t] = (int16_t)((int32_t)(values[t] * scale + 32768.5F) - 32768);
    memset(out + count * ROWS, 0, (OCK_HALF_SPAN - count) * ROWS * sizeof *out);
    return scale > 0 ? 1.0 / scale : 0;
}

const ock_half_kernels OCK_ISA_NAME(ock_halves) = {reach, split, combine_halves, dot_halves,
                                                   coarsen};
