/* For steps_isa.c alone: the lanes' precision, and their products with one column. */
#ifndef OCK_SOLVE_SPARSE_PATH_PRODUCTS_H
#define OCK_SOLVE_SPARSE_PATH_PRODUCTS_H

#include "kernel/exponential.h"
#include "solve/sparse_path/lanes.h"

#ifdef OCK_SINGLE_LANES
typedef float real;
#define OF(line) ((line).floats)
#define STEPS ock_float_lanes
#define EXP ock_expf
#define ROUNDING 1e-6F
#else
typedef double real;
#define OF(line) ((line).doubles)
#define STEPS ock_double_lanes
#define EXP ock_exp
#define ROUNDING 2e-15
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
enum { LANES = OCK_LINE_BYTES / sizeof(real), PARTS = OCK_LINE_BYTES / VECTOR_BYTES };

#define EACH_LANE(l) _Pragma("omp simd") for (size_t l = 0; l < LANES; l++) /* NOLINT */
#define EACH_PART(part) for (size_t part = 0; part < PARTS; part++)         /* NOLINT */
#define PART(line) (((vector *)&(line))[part])

OCK_INLINE ock_line line_of(const double *by_lane)
{
    ock_line line;
    EACH_LANE (l)
        OF(line)[l] = (real)by_lane[l];
    return line;
}

OCK_INLINE real larger(real a, real b)
{
    return a > b ? a : b;
}

/* ---- Products with one column, without its offset ---- */

OCK_INLINE void dot(const ock_lane_column *x, const ock_line *by_row, ock_line *out)
{
    const uint32_t *rows = x->rows;
    const real *values = x->values;
    vector even[PARTS] = {0}, odd[PARTS] = {0};
    for (size_t e = 0; values && e < x->count; e += 2)
        EACH_PART (part) {
            even[part] += values[e] * PART(by_row[rows[e]]);
            odd[part] += values[e + 1] * PART(by_row[rows[e + 1]]);
        }
    for (size_t e = 0; !values && e < x->count; e += 2)
        EACH_PART (part) {
            even[part] += PART(by_row[rows[e]]);
            odd[part] += PART(by_row[rows[e + 1]]);
        }
    EACH_PART (part)
        PART(*out) = (even[part] + odd[part]) * (real)(values ? 1 : x->largest);
}

OCK_INLINE void add(const ock_lane_column *x, const ock_line *factor, ock_line *by_row)
{
    const uint32_t *rows = x->rows;
    const real *values = x->values;
    const size_t count = x->count;
    vector times[PARTS];
    EACH_PART (part)
        times[part] = PART(*factor) * (real)(values ? 1 : x->largest);
    for (size_t e = 0; values && e < count; e += 2) {
        ock_line *even = &by_row[rows[e]], *odd = &by_row[rows[e + 1]];
        const real first = values[e], second = values[e + 1];
        EACH_PART (part)
            PART(*even) += first * times[part];
        EACH_PART (part)
            PART(*odd) += second * times[part];
    }
    for (size_t e = 0; !values && e < count; e += 2) {
        ock_line *even = &by_row[rows[e]], *odd = &by_row[rows[e + 1]];
        EACH_PART (part)
            PART(*even) += times[part];
        EACH_PART (part)
            PART(*odd) += times[part];
    }
}

/* The column's products with the curvatures, and its square's. Both must start at 0. */
OCK_INLINE void weigh(const ock_lane_column *x, const ock_line *curvatures, ock_line *sum,
                      ock_line *squares)
{
    const real *values = x->values;
    if (!values) {
        dot(x, curvatures, sum);
        EACH_PART (part)
            PART(*squares) = PART(*sum) * (real)x->largest;
    }
    for (size_t e = 0; values && e < x->count; e++)
        EACH_PART (part) {
            const vector weighted = values[e] * PART(curvatures[x->rows[e]]);
            PART(*sum) += weighted;
            PART(*squares) += weighted * values[e];
        }
}

OCK_INLINE bool is_zero(const ock_line *line)
{
    typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES), may_alias));
    words bits = {0};
    EACH_PART (part)
        bits |= ((const words *)line)[part];
    uint64_t all = 0;
    for (size_t w = 0; w < VECTOR_BYTES / sizeof all; w++)
        all |= bits[w];
    return all == 0;
}

#endif
