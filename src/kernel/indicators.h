/* Products with columns of zeros and ones that are kept as a bit for each row. Under AVX-512 one
 * masked addition then does eight rows, which for the dummies of a factor with few levels is about
 * three times quicker than a list of rows. Other instruction sets gain nothing, and have none. */
#ifndef OCK_KERNEL_INDICATORS_H
#define OCK_KERNEL_INDICATORS_H

#include <stddef.h>
#include <stdint.h>

#include "kernel/isa.h"

enum { OCK_INDICATORS_AT_ONCE = 16 };

/* Row i of a column is bit i % 8 of its byte i / 8. */
typedef struct {
    size_t count, rows; /* the rows are a multiple of 8 */
    const uint8_t *columns[OCK_INDICATORS_AT_ONCE];
} ock_indicator_panel;

typedef struct {
    /* They pay for a column with a 1 in every so many rows. If this is 0, the others are NULL. */
    size_t rows_per_entry;
    /* out[i] = column i · vector. `out` has room for a full panel. */
    void (*dots)(const ock_indicator_panel *panel, const double *vector, double *out);
    /* sum += Σ factors[i] column i. */
    void (*combine)(const ock_indicator_panel *panel, const double *factors, double *sum);
} ock_indicator_kernels;

OCK_ISA_DECLARE(const ock_indicator_kernels, ock_indicators);

#endif
