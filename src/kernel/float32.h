/* Products with a tile of single-precision columns, which is half the memory to read. */
#ifndef OCK_KERNEL_FLOAT32_H
#define OCK_KERNEL_FLOAT32_H

#include <stddef.h>
#include <stdint.h>

#include "kernel/isa.h"

/* A tile has ROWS rows. `dots` reads its list in whole GROUPs, so the caller pads it. */
enum { OCK_FLOAT32_ROWS = 240, OCK_FLOAT32_GROUP = 8, OCK_FLOAT32_SPAN = 4 };

/* Some columns of a tile, and some vectors, each `stride` numbers after the last. The
 * v-th vector's factors, or its products, are `pitch` after those of the one before. */
typedef struct {
    const float *tile;
    const size_t *columns;
    size_t count, pitch;
    size_t vectors, stride;
} ock_float32_panel;

typedef struct {
    /* Adds Σ factors[i] tile[columns[i]] to each of the sums. */
    void (*combine)(ock_float32_panel panel, const float *factors, double *sums);
    /* sums[i] += tile[columns[i]] · (values - origin), for each vector. With several, those columns
     * of the tile `next` are fetched meanwhile. */
    void (*dots)(ock_float32_panel panel, const float *next, const double *values,
                 const double *origin, double *sums);
    /* Makes a coarse column (kernel/coarse.h) of SPAN tiles' rows, from one column in `count` tiles
     * that lie `stride` apart, times `factors`. Returns what its 1 stands for. */
    double (*coarsen)(const float *column, size_t stride, size_t count, const float *factors,
                      int16_t *out);
    /* out = (values - centre) * scale for `count` rows of a tile, and 0 where a value is missing.
     */
    void (*narrow)(size_t count, const double *values, double centre, double scale, float *out);
} ock_float32_kernels;

OCK_ISA_DECLARE(const ock_float32_kernels, ock_float32);

#endif
