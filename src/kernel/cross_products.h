/* The products of every column of one tile with every column of another. */
#ifndef OCK_KERNEL_CROSS_PRODUCTS_H
#define OCK_KERNEL_CROSS_PRODUCTS_H

#include <stddef.h>

#include "kernel/isa.h"

enum { OCK_MOST_TILE_ROWS = 256 };

/* Column-major. */
typedef struct {
    const double *values;
    size_t rows, columns, stride;
} ock_tile;

/* out[j * stride + i] += left's column i · right's column j. If the two are the same tile, the
 * entries above the diagonal are left meaningless. */
typedef void ock_cross_kernel(ock_tile left, ock_tile right, double *out, size_t stride);

OCK_ISA_DECLARE(ock_cross_kernel, ock_cross_products);

#endif
