/* Columns of 32-bit integers, kept as their upper and their lower 16 bits apart. A product with the
 * upper halves alone reads a quarter of the memory of doubles, and has over four digits. */
#ifndef OCK_KERNEL_HALVES_H
#define OCK_KERNEL_HALVES_H

#include <stddef.h>
#include <stdint.h>

#include "kernel/isa.h"

/* A tile has ROWS rows, two to a word. Lists of columns are read in whole GROUPs, so the caller
 * pads them. */
enum {
    OCK_HALF_ROWS = 480,
    OCK_HALF_WORDS = OCK_HALF_ROWS / 2,
    OCK_HALF_GROUP = 4,
    OCK_HALF_SPAN = 2
};

/* Either half is read as this many times its value, so an integer is upper + lower / OCK_HALF_UNIT.
 */
#define OCK_HALF_UNIT 65536.0

typedef struct {
    /* The greatest |value - centre| of those present. */
    double (*reach)(size_t count, const double *values, double centre);
    /* Rounds (values - centre) * scale, which must be under 2e9, for `count` rows of a tile. The
     * other rows, and missing values, become 0. */
    void (*split)(size_t count, const double *values, double centre, double scale, uint32_t *upper,
                  uint32_t *lower);
    /* sums += Σ factors[i] tile[columns[i]]. */
    void (*combine)(const uint32_t *tile, const size_t *columns, size_t count, const float *factors,
                    double *sums);
    /* sums[i] += tile[columns[i]] · (values - origin). Those columns of the tile `next` are fetched
     * meanwhile. */
    void (*dots)(const uint32_t *tile, const uint32_t *next, const size_t *columns, size_t count,
                 const double *values, const double *origin, double *sums);
    /* Makes a coarse column (kernel/coarse.h) of SPAN tiles' rows, from one column in `count` tiles
     * that lie `stride` apart, times `factors`. Returns what its 1 stands for. */
    double (*coarsen)(const uint32_t *column, size_t stride, size_t count, const float *factors,
                      int16_t *out);
} ock_half_kernels;

OCK_ISA_DECLARE(const ock_half_kernels, ock_halves);

#endif
