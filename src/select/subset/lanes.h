/* Short vectors for the *_isa.c files of the search, whose matrices are too small for BLAS and
 * whose loops are too short for remainders. Rows are padded to whole vectors. */
#ifndef OCK_SELECT_SUBSET_LANES_H
#define OCK_SELECT_SUBSET_LANES_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/isa.h"

#ifdef __AVX2__
#include <immintrin.h>
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

enum { FLOATS = VECTOR_BYTES / sizeof(float), DOUBLES = VECTOR_BYTES / sizeof(double) };

typedef float floats __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES), may_alias));
/* What comparisons give: -1 in each lane where they hold. */
typedef int32_t float_marks __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef int64_t double_marks __attribute__((vector_size(VECTOR_BYTES), may_alias));

OCK_INLINE float clamp(float value, float least, float most)
{
    const float raised = value > least ? value : least;
    return raised < most ? raised : most;
}

OCK_INLINE floats floats_all(float value)
{
    return value - (floats){0};
}

OCK_INLINE floats floats_where(float_marks marks, floats values)
{
    return (floats)(marks & (float_marks)values);
}

OCK_INLINE floats floats_abs(floats values)
{
    return (floats)((float_marks)values & INT32_MAX);
}

OCK_INLINE floats floats_with_sign(floats sizes, floats signs)
{
    return (floats)((float_marks)sizes | ((float_marks)signs & INT32_MIN));
}

#ifdef __AVX2__

OCK_INLINE floats floats_min(floats a, floats b)
{
    return _mm256_min_ps(a, b);
}

OCK_INLINE floats floats_max(floats a, floats b)
{
    return _mm256_max_ps(a, b);
}

OCK_INLINE float floats_sum(floats values)
{
    __m128 half = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

OCK_INLINE floats floats_sqrt(floats values)
{
    return _mm256_sqrt_ps(values);
}

OCK_INLINE floats floats_of(doubles low, doubles high)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

/* One bit for each lane. */
OCK_INLINE unsigned float_bits(float_marks marks)
{
    return (unsigned)_mm256_movemask_ps((__m256)marks);
}

OCK_INLINE unsigned double_bits(double_marks marks)
{
    return (unsigned)_mm256_movemask_pd((__m256d)marks);
}

OCK_INLINE doubles doubles_max(doubles a, doubles b)
{
    return _mm256_max_pd(a, b);
}

OCK_INLINE double doubles_highest(doubles values)
{
    const __m128d half =
        _mm_max_pd(_mm256_castpd256_pd128(values), _mm256_extractf128_pd(values, 1));
    return _mm_max_sd(half, _mm_unpackhi_pd(half, half))[0];
}

#else

OCK_INLINE floats floats_min(floats a, floats b)
{
    return floats_where(a < b, a) + floats_where(~(a < b), b);
}

OCK_INLINE floats floats_max(floats a, floats b)
{
    return floats_where(a > b, a) + floats_where(~(a > b), b);
}

OCK_INLINE float floats_sum(floats values)
{
    return (values[0] + values[2]) + (values[1] + values[3]);
}

OCK_INLINE floats floats_sqrt(floats values)
{
    return (floats){sqrtf(values[0]), sqrtf(values[1]), sqrtf(values[2]), sqrtf(values[3])};
}

OCK_INLINE floats floats_of(doubles low, doubles high)
{
    return (floats){(float)low[0], (float)low[1], (float)high[0], (float)high[1]};
}

OCK_INLINE unsigned float_bits(float_marks marks)
{
    return (unsigned)((marks[0] & 1) | (marks[1] & 2) | (marks[2] & 4) | (marks[3] & 8));
}

OCK_INLINE unsigned double_bits(double_marks marks)
{
    return (unsigned)((marks[0] & 1) | (marks[1] & 2));
}

OCK_INLINE doubles doubles_max(doubles a, doubles b)
{
    return (doubles){a[0] > b[0] ? a[0] : b[0], a[1] > b[1] ? a[1] : b[1]};
}

OCK_INLINE double doubles_highest(doubles values)
{
    return values[0] > values[1] ? values[0] : values[1];
}

#endif

OCK_INLINE floats load_floats(const double *values)
{
    return floats_of(((const doubles *)values)[0], ((const doubles *)values)[1]);
}

OCK_INLINE void store_floats(floats narrow, double *values)
{
#pragma omp simd
    for (size_t lane = 0; lane < FLOATS; lane++)
        values[lane] = narrow[lane];
}

OCK_INLINE float_marks lane_numbers(void)
{
    float_marks lanes = {0};
    for (size_t lane = 0; lane < FLOATS; lane++)
        lanes[lane] = (int32_t)lane;
    return lanes;
}

OCK_INLINE double_marks double_lane_numbers(void)
{
    double_marks lanes = {0};
    for (size_t lane = 0; lane < DOUBLES; lane++)
        lanes[lane] = (int64_t)lane;
    return lanes;
}

/* The reverse of double_bits, for the lowest bits. */
OCK_INLINE double_marks double_marks_of(uint64_t bits)
{
    const double_marks own = 1 << double_lane_numbers();
    return ((int64_t)bits & own) == own;
}

/* Defines name(vectors, start, count, weights, step, rows, stride, out), which sets
 * out = start - Σ weights[k · step] · rows[k · stride ...] over k < count. Up to four vectors at a
 * time are summed in registers, in two chains each to hide the latency of an addition. */
#define OCK_DEFINE_COMBINE(name, vector, scalar)                                                   \
    OCK_INLINE void name##_few(size_t few, const vector *start, size_t count,                      \
                               const scalar *weights, size_t step, const vector *rows,             \
                               size_t stride, vector *out) /* NOLINT(bugprone-macro-*) */          \
    {                                                                                              \
        vector even[4], odd[4];                                                                    \
        for (size_t v = 0; v < few; v++) {                                                         \
            even[v] = start[v];                                                                    \
            odd[v] = (vector){0};                                                                  \
        }                                                                                          \
        for (; count >= 2; count -= 2, weights += 2 * step, rows += 2 * stride)                    \
            for (size_t v = 0; v < few; v++) {                                                     \
                even[v] -= weights[0] * rows[v];                                                   \
                odd[v] -= weights[step] * rows[stride + v];                                        \
            }                                                                                      \
        for (size_t v = 0; count > 0 && v < few; v++)                                              \
            even[v] -= weights[0] * rows[v];                                                       \
        for (size_t v = 0; v < few; v++)                                                           \
            out[v] = even[v] + odd[v];                                                             \
    }                                                                                              \
    OCK_INLINE void name(size_t vectors, const vector *start, size_t count, const scalar *weights, \
                         size_t step, const vector *rows, size_t stride,                           \
                         vector *out) /* NOLINT(bugprone-macro-*) */                               \
    {                                                                                              \
        for (; vectors >= 4; vectors -= 4, start += 4, rows += 4, out += 4)                        \
            name##_few(4, start, count, weights, step, rows, stride, out);                         \
        if (vectors == 3)                                                                          \
            name##_few(3, start, count, weights, step, rows, stride, out);                         \
        else if (vectors == 2)                                                                     \
            name##_few(2, start, count, weights, step, rows, stride, out);                         \
        else if (vectors == 1)                                                                     \
            name##_few(1, start, count, weights, step, rows, stride, out);                         \
    }

OCK_DEFINE_COMBINE(combine_floats, floats, float)
OCK_DEFINE_COMBINE(combine_doubles, doubles, double)

#endif
