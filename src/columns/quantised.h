/* All columns in 16 bits, from which a product X'v is bounded at a quarter of its cost. Only the
 * close calls are then computed in full. One copy serves a sample and every part of it. */
#ifndef OCK_COLUMNS_QUANTISED_H
#define OCK_COLUMNS_QUANTISED_H

#include "data/sample.h"

/* A multiple of a centred column, rounded, with 0 for a missing value. */
typedef struct {
    const int16_t *values; /* NULL for genotypes, which are expanded when they are used */
    const uint8_t *codes;
    int16_t table[4];
    size_t missing;
} ock_quantised_column;

typedef struct {
    size_t length, width;
    size_t code_bytes;
    const size_t *place; /* of each of the sample's rows within a column */
    const ock_quantised_column *columns;
    const int16_t *values; /* of the columns that are stored, one after another */
} ock_quantised_columns;

/* O(n p). */
ock_status ock_quantise(const ock_sample *sample, int threads, ock_arena *arena,
                        ock_quantised_columns *quantised, ock_error *error);

/* Bounds on products with the columns, as one part of their sample standardises them. One thread
 * uses it at a time. */
typedef struct {
    const ock_quantised_columns *quantised;
    const ock_sample *part;
    const float *shares; /* the part's weights over their sum, by place */
    double largest_share;
    /* These two are filled in when a column is first used. */
    double *scales; /* at least the reciprocal of each column's standard deviation in the part */
    double *leaks;  /* bound the effect of imputing the part's mean rather than the sample's */
    struct ock_quantised_vector *probes;
    double *spread_out;
    int16_t *expanded;
} ock_dot_bounds;

enum { OCK_MOST_BOUNDED = 20 };

/* For up to `probe_count` residuals at a time, and no more than OCK_MOST_BOUNDED. */
ock_status ock_dot_bounds_open(const ock_quantised_columns *quantised, const ock_sample *part,
                               size_t probe_count, ock_arena *arena, ock_dot_bounds *self,
                               ock_error *error);

/* Sets a probe to these residuals, which go by position in the part, times `factor`. */
void ock_dot_bounds_set(ock_dot_bounds *self, size_t index, const double *residuals, double factor);

/* bounds[i] is no less than the size of any probe's product with the i-th listed column,
 * standardised on the part. It exceeds that by about 0.1% of the product of their norms. */
void ock_bound_dots(const ock_dot_bounds *self, const size_t *columns, size_t count,
                    size_t probe_count, double *bounds);

#endif
