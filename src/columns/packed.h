/* What a method can have of a column of genotypes without expanding it. Its values are 0, 1, 2 or
 * missing; how they are coded stays here and in kernel/packed.h. Each operation is O(n), with
 * dozens of rows to an instruction, and takes only columns for which ock_is_packed holds. */
#ifndef OCK_COLUMNS_PACKED_H
#define OCK_COLUMNS_PACKED_H

#include "data/sample.h"

static inline bool ock_is_packed(const ock_sample *sample, size_t column)
{
    return ock_sample_calls(sample, column) != NULL;
}

/* The packed columns on the rows of one sample, with its weights. Zeroed, it is not open. */
typedef struct {
    ock_sample sample;
    ock_packed_rows rows;
} ock_packed_columns;

/* The sample's dataset must last, but not its rows or weights. */
ock_status ock_packed_open(const ock_sample *sample, ock_arena *arena, ock_packed_columns *packed,
                           ock_error *error);

static inline bool ock_packed_is_open(const ock_packed_columns *packed)
{
    return packed->rows.mask != NULL;
}

/* The weight of the rows that have each of the three values. */
void ock_packed_tally(const ock_packed_columns *packed, size_t column, double totals[3]);

/* Unless `missing` is NULL, it gets the dataset rows that lack a value, and the next their number.
 */
ock_moments ock_packed_moments(const ock_packed_columns *packed, size_t column, size_t *missing,
                               size_t *missing_count);

/* sums[c * width + v] = columns[c] · vector v, with 0 for a missing value. It is fastest on about a
 * thousand columns at a time. NULL when memory has run out. */
const double *ock_packed_multiply(const ock_sample *sample, const size_t *columns, size_t count,
                                  ock_row_vectors vectors, ock_arena *arena);

/* (x - centre) * scale by position, and NaN where x is missing. */
void ock_packed_read_floats(const ock_sample *sample, size_t column, double centre, double scale,
                            float *out);

#endif
