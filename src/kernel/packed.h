/* Passes over genotypes that stay packed: four calls to a byte from the low bits, where the codes
 * 0, 1, 2 and 3 stand for the values 2, missing, 1 and 0. */
#ifndef OCK_KERNEL_PACKED_H
#define OCK_KERNEL_PACKED_H

#include <stdint.h>

#include "kernel/columns.h"

enum { OCK_CALLS_PER_WORD = 32 };

/* values[code] = (call - centre) * scale, and 0 for a missing call. */
static inline void ock_standardise_codes(double centre, double scale, double values[4])
{
    values[0] = (2 - centre) * scale;
    values[1] = 0;
    values[2] = (1 - centre) * scale;
    values[3] = (0 - centre) * scale;
}

/* The rows of a packed column that are in use. */
typedef struct {
    size_t count;         /* all rows, in use or not */
    const uint64_t *mask; /* bit 2 (row % 32) of word row / 32 is set for a row in use */
    const double
        *weights; /* by row, in whole words, 0 where not in use; NULL if all in use are 1 */
} ock_packed_rows;

/* Row-major vectors with a row for each call, and zeros up to a whole word. The width is a multiple
 * of 4. */
typedef struct {
    size_t rows, width;
    const double *values;
} ock_row_vectors;

typedef struct {
    /* out = values[code] for the given rows or, with NULL, for the rows from `start`. */
    void (*expand)(const uint8_t *calls, const size_t *rows, size_t start, size_t count,
                   const double values[4], double *out);
    /* The same in single precision, from row 0. */
    void (*expand_floats)(const uint8_t *calls, const size_t *rows, size_t count,
                          const float values[4], float *out);
    /* The weight of the rows in use that have the values 0, 1 and 2. */
    void (*tally)(const uint8_t *calls, const ock_packed_rows *rows, double totals[3]);
    ock_moments (*moments)(const uint8_t *calls, const ock_packed_rows *rows);
    /* Lists the rows in use whose call is missing, and returns how many there are. */
    size_t (*find_missing)(const uint8_t *calls, const ock_packed_rows *rows, size_t *found);
} ock_packed_kernels;

OCK_ISA_DECLARE(const ock_packed_kernels, ock_packed);

/* The doubles of scratch that products with this many columns and vectors need. */
static inline size_t ock_product_scratch(size_t count, size_t width)
{
    return (count + 8) * (width + 8);
}

/* sums[c * width + v] = Σ value(columns[c], row) vectors[row][v], a missing call counting as 0. It
 * is fastest on about a thousand columns at a time. */
typedef void ock_product_kernel(const uint8_t *const *columns, size_t count,
                                ock_row_vectors vectors, double *scratch, double *sums);

OCK_ISA_DECLARE(ock_product_kernel, ock_packed_products);

#endif
