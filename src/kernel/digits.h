/* Products of packed genotypes with a single vector, which would leave most of each entry of the
 * look-up tables idle. The vector is written in fixed point, so that 32 calls at a time can be
 * multiplied by one of its digits, and the sums are exact. */
#ifndef OCK_KERNEL_DIGITS_H
#define OCK_KERNEL_DIGITS_H

#include "kernel/packed.h"

enum { OCK_DIGITS = 7, OCK_DIGIT_BYTES = 32 };

/* The digits, in base 256, of the rows of 32 bytes: by place in the byte, digit and byte. */
typedef struct {
    int8_t of[4][OCK_DIGITS][OCK_DIGIT_BYTES];
} ock_digit_chunk;

typedef struct {
    size_t rows;
    double unit; /* of the lowest digit: about 2^-55 of the largest value */
    ock_digit_chunk *chunks;
} ock_digits;

typedef struct {
    /* Writes the first of the vectors into zeroed chunks, one for each 128 rows or part of them. */
    ock_digits (*write)(ock_row_vectors vectors, ock_digit_chunk *chunks);
    /* Adds each column's product to sums[c * stride], a missing call counting as 0. NULL where the
     * instruction set has no use for digits. */
    void (*multiply)(const uint8_t *const *columns, size_t count, const ock_digits *digits,
                     size_t stride, double *sums);
} ock_digit_kernels;

OCK_ISA_DECLARE(const ock_digit_kernels, ock_by_digits);

#endif
