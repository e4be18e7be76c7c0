/* Correlations of many columns with many responses, of which only the largest are wanted exactly.
 * Vectors of length 1 are rounded to 16 bits, whose products take a quarter of the time of doubles.
 * Cauchy's inequality keeps every partial sum in 32 bits, and bounds the error. */
#ifndef OCK_KERNEL_SIEVE_H
#define OCK_KERNEL_SIEVE_H

#include <math.h>
#include <stdint.h>

#include "base/util.h"
#include "kernel/isa.h"

enum {
    OCK_SIEVE_ONE = 32767,
    OCK_SIEVE_PANEL = 64,  /* room for responses comes in multiples of this... */
    OCK_SIEVE_COLUMNS = 6, /* ...and for columns, of this */
};

#define OCK_SIEVE_PASSED UINT32_MAX

/* The room for a quantised vector. */
static inline size_t ock_sieve_rows(size_t rows)
{
    return ock_round_up(rows, 2);
}

/* The most by which a product of two quantised vectors can be off. */
static inline double ock_sieve_error(size_t rows)
{
    const double each = sqrt((double)rows) / 2 / OCK_SIEVE_ONE;
    return each * (2 + each);
}

/* Puts a quantised response among the others: by panel, pair of rows, response and row. */
static inline void ock_sieve_place(size_t rows, const int16_t *response, size_t index,
                                   int16_t *responses)
{
    const size_t lane = index % OCK_SIEVE_PANEL;
    int16_t *first = responses + (index - lane) * ock_sieve_rows(rows) + 2 * lane;
    for (size_t i = 0; i < rows; i++)
        first[(i - i % 2) * OCK_SIEVE_PANEL + i % 2] = response[i];
}

/* One column against each response. Its score is unit × product + correction, to within `error`,
 * and its correlation is that over √(squares × rss). */
typedef struct {
    const double *products, *corrections, *rss;
    double unit, error, squares;
    double least_rss, least_correlation;
    double df, bins_per_unit, last_bin;
} ock_sifting;

typedef struct {
    /* Of values × factors × scale, which must have a length of at most 1. `factors` may be NULL. */
    void (*quantise)(size_t rows, const double *values, const double *factors, double scale,
                     int16_t *out);
    /* products[c][m], for responses rounded up to whole panels. */
    void (*multiply)(size_t rows, const int16_t *columns, size_t column_count,
                     const int16_t *responses, size_t response_count, double *products);
    /* OCK_SIEVE_PASSED where the correlation may reach its limit, or the RSS is under its own. Else
     * the bin of the normal deviate with the same p-value. */
    void (*sift)(size_t count, const ock_sifting *sifting, uint32_t *bins);
} ock_sieve_kernels;

OCK_ISA_DECLARE(const ock_sieve_kernels, ock_sieve);

#endif
