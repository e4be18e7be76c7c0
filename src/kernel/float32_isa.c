#include "kernel/float32.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/coarse.h"

enum { ROWS = OCK_FLOAT32_ROWS, GROUP = OCK_FLOAT32_GROUP };

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

/* HELD registers of sums divide a tile, as do a third of them. So up to 3 vectors share a pass. */
enum { HELD = 15, AT_ONCE = 3 };

#define UNROLLED _Pragma("GCC unroll 16")

typedef float vector __attribute__((vector_size(LANES * 4), aligned(4), may_alias));
typedef float eight __attribute__((vector_size(32)));
typedef float four __attribute__((vector_size(16)));

/* Inlined with constant shapes, so that its sums stay in registers. */
OCK_INLINE void combine_some(size_t height, size_t width, ock_float32_panel panel,
                             const float *factors, double *sums)
{
    float own[AT_ONCE][ROWS];
    for (size_t start = 0; start < ROWS; start += height * LANES) {
        vector held[HELD] = {{0}};
        for (size_t i = 0; i < panel.count; i++) {
            const vector *column = (const vector *)(panel.tile + panel.columns[i] * ROWS + start);
            UNROLLED
            for (size_t h = 0; h < height * width; h++)
                held[h] += factors[h % width * panel.pitch + i] * column[h / width];
        }
        UNROLLED
        for (size_t h = 0; h < height * width; h++)
            ((vector *)(own[h % width] + start))[h / width] = held[h];
    }
    for (size_t v = 0; v < width; v++)
        for (size_t t = 0; t < ROWS; t++)
            sums[v * panel.stride + t] += own[v][t];
}

static void combine_float32(ock_float32_panel panel, const float *factors, double *sums)
{
    for (size_t v = 0; v < panel.vectors; v += AT_ONCE) {
        const float *by = factors + v * panel.pitch;
        if (panel.vectors - v == 1)
            combine_some(HELD, 1, panel, by, sums + v * panel.stride);
        else if (panel.vectors - v == 2)
            combine_some(HELD / AT_ONCE, 2, panel, by, sums + v * panel.stride);
        else
            combine_some(HELD / AT_ONCE, 3, panel, by, sums + v * panel.stride);
    }
}

OCK_INLINE float total(vector v)
{
#if LANES == 16
    const eight halves = (eight){v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]} +
                         (eight){v[8], v[9], v[10], v[11], v[12], v[13], v[14], v[15]};
#elif LANES == 8
    const eight halves = v;
#else
    const eight halves = {v[0], v[1], v[2], v[3]};
#endif
    const four quarters = (four){halves[0], halves[1], halves[2], halves[3]} +
                          (four){halves[4], halves[5], halves[6], halves[7]};
    const four pairs = quarters + (four){quarters[2], quarters[3], quarters[2], quarters[3]};
    return pairs[0] + pairs[1];
}

OCK_INLINE void dot_some(size_t height, size_t width, ock_float32_panel panel, const float *next,
                         const float *changes, double *sums)
{
    for (size_t first = 0; first < panel.count; first += height) {
        vector own[HELD] = {{0}};
        for (size_t t = 0; t < ROWS; t += LANES) {
            UNROLLED
            for (size_t i = 0; i < height; i++) {
                const size_t at = panel.columns[first + i] * ROWS + t;
                const vector value = *(const vector *)(panel.tile + at);
                if (t % 16 == 0)
                    __builtin_prefetch(next + at, 0, 2);
                UNROLLED
                for (size_t v = 0; v < width; v++)
                    own[i * width + v] += value * *(const vector *)(changes + v * ROWS + t);
            }
        }
        UNROLLED
        for (size_t h = 0; h < height * width; h++)
            sums[h % width * panel.pitch + first + h / width] += total(own[h]);
    }
}

/* With one vector it reads a column at a time, an order that the processor fetches ahead unaided.
 */
static void dot_one(ock_float32_panel panel, const float *changes, double *sums)
{
    for (size_t i = 0; i < panel.count; i++) {
        const float *column = panel.tile + panel.columns[i] * ROWS;
        vector own[3] = {{0}};
        UNROLLED
        for (size_t t = 0; t < ROWS; t += (size_t)3 * LANES)
            for (size_t third = 0, at = t; third < 3; third++, at += LANES)
                own[third] += *(const vector *)(column + at) * *(const vector *)(changes + at);
        sums[i] += total(own[0] + own[1] + own[2]);
    }
}

static void dot_float32(ock_float32_panel panel, const float *next, const double *values,
                        const double *origin, double *sums)
{
    _Alignas(64) float changes[AT_ONCE * ROWS];
    for (size_t first = 0; first < panel.vectors; first += AT_ONCE, sums += AT_ONCE * panel.pitch) {
        const size_t width = ock_min(AT_ONCE, panel.vectors - first);
        for (size_t v = 0; v < width; v++)
            for (size_t t = 0, at = (first + v) * panel.stride; t < ROWS; t++, at++)
                changes[v * ROWS + t] = (float)(values[at] - origin[at]);
        if (width == 1)
            dot_one(panel, changes, sums);
        else if (width == 2)
            dot_some(GROUP / 2, 2, panel, next, changes, sums);
        else
            dot_some(GROUP / 2, 3, panel, next, changes, sums);
    }
}

static double coarsen(const float *column, size_t stride, size_t count, const float *factors,
                      int16_t *out)
{
    float values[OCK_FLOAT32_SPAN * ROWS];
    vector squares[3] = {{0}};
    for (size_t tile = 0; tile < count; tile++)
        for (size_t t = 0; t < ROWS; t += (size_t)3 * LANES)
            for (size_t third = 0; third < 3; third++) {
                const size_t at = t + LANES * third;
                const vector value = *(const vector *)(column + tile * stride + at) *
                                     *(const vector *)(factors + tile * ROWS + at);
                *(vector *)(values + tile * ROWS + at) = value;
                squares[third] += value * value;
            }
    const float sum = total(squares[0] + squares[1] + squares[2]);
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
