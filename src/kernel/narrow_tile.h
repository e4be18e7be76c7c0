/* Work on a column-major tile of so few columns that BLAS would spend most of its time packing. */
#ifndef OCK_KERNEL_NARROW_TILE_H
#define OCK_KERNEL_NARROW_TILE_H

#include <stddef.h>

#include "kernel/isa.h"

enum { OCK_NARROW_TILE = 32 }; /* columns */

/* The squared length of each row of tile root⁻¹, for an upper triangular `root`. */
typedef void ock_solved_squares_kernel(size_t count, size_t order, const double *tile,
                                       const double *root, double *squares);

OCK_ISA_DECLARE(ock_solved_squares_kernel, ock_solved_squares);

#endif
