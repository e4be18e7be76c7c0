#include "kernel/float32.h"

#include <math.h>
#include <string.h>

#include "kernel/coarse.h"

enum { ROWS = OCK_FLOAT32_ROWS, GROUP = OCK_FLOAT32_GROUP };

#define UNROLLED _Pragma("GCC unroll 8")

typedef float eight __attribute__((vector_size(32), aligned(4), may_alias));
typedef float four __attribute__((vector_size(16)));

static void combine_float32(const float *tile, const size_t *columns, size_t count,
                            const float *factors, double *sums)
{
    float own[ROWS] = {0};
    for (size_t first = 0; first < count; first += GROUP) {
        const float *group[GROUP];
        float by[GROUP];
        UNROLLED
        for (size_t i = 0; i < GROUP; i++) {
            group[i] = tile + columns[first + i] * ROWS;
            by[i] = factors[first + i];
        }
        for (size_t t = 0; t < ROWS; t += 8) {
            eight sum = *(eight *)(own + t);
            UNROLLED
            for (size_t i = 0; i < GROUP; i++)
                sum += by[i] * *(const eight *)(group[i] + t);
            *(eight *)(own + t) = sum;
        }
    }
    for (size_t t = 0; t < ROWS; t++)
        sums[t] += own[t];
}

static void dot_float32(const float *tile, const float *next, const size_t *columns, size_t count,
                        const double *values, const double *origin, double *sums)
{
    float change[ROWS];
    for (size_t t = 0; t < ROWS; t++)
        change[t] = (float)(values[t] - origin[t]);
    for (size_t first = 0; first < count; first += GROUP) {
        eight own[GROUP] = {{0}};
        for (size_t t = 0; t < ROWS; t += 16) {
            UNROLLED
            for (size_t i = 0; i < GROUP; i++) {
                const size_t at = columns[first + i] * ROWS + t;
                __builtin_prefetch(next + at, 0, 2);
                own[i] += *(const eight *)(tile + at) * *(const eight *)(change + t);
                own[i] += *(const eight *)(tile + at + 8) * *(const eight *)(change + t + 8);
            }
        }
        UNROLLED
        for (size_t i = 0; i < GROUP; i++) {
            const eight v = own[i];
            const four halves = (four){v[0], v[1], v[2], v[3]} + (four){v[4], v[5], v[6], v[7]};
            const four pairs = halves + (four){halves[2], halves[3], halves[2], halves[3]};
            sums[first + i] += pairs[0] + pairs[1];
        }
    }
}

static double coarsen(const float *column, size_t stride, size_t count, const float *factors,
                      int16_t *out)
{
    float values[OCK_FLOAT32_SPAN * ROWS];
    eight squares[2] = {{0}};
    for (size_t tile = 0; tile < count; tile++)
        for (size_t t = 0; t < ROWS; t += 16)
            for (size_t half = 0; half < 2; half++) {
                const size_t at = t + 8 * half;
                const eight value = *(const eight *)(column + tile * stride + at) *
                                    *(const eight *)(factors + tile * ROWS + at);
                *(eight *)(values + tile * ROWS + at) = value;
                squares[half] += value * value;
            }
    float sum = 0;
    for (size_t lane = 0; lane < 8; lane++)
        sum += squares[0][lane] + squares[1][lane];
    const float scale = sum > 1e-30F ? OCK_COARSE_NORM / sqrtf(sum) : 0;
#pragma omp simd
    for (size_t t = 0; t < count * ROWS; t++)
        out[t] = (int16_t)((int32_t)(values[t] * scale + 32768.5F) - 32768);
    memset(out + count * ROWS, 0, (OCK_FLOAT32_SPAN - count) * ROWS * sizeof *out);
    return scale > 0 ? 1.0 / scale : 0;
}

static void narrow(size_t count, const double *values, double centre, double scale, float *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const float value = (float)((values[i] - centre) * scale);
        out[i] = isnan(value) ? 0 : value;
    }
}

const ock_float32_kernels OCK_ISA_NAME(ock_float32) = {combine_float32, dot_float32, coarsen,
                                                       narrow};
