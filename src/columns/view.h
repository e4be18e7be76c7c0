/* The standardised columns of a sample: centred, with a mean square of 1, and with 0 for a missing
 * value. A method that multiplies by them here need not know how they are stored. Dense columns
 * are cached while there is room, genotypes stay packed, and a sparse column costs only its
 * non-zeros. For bounds on products at a quarter of their cost, see columns/quantised.h. */
#ifndef OCK_COLUMNS_VIEW_H
#define OCK_COLUMNS_VIEW_H

#include "data/sample.h"

/* One thread uses a view at a time, and idle ones join its products (work/loop.h). Column p, after
 * the dataset's last, is the constant 1. A column that does not vary is 0, as is its scale.
 *
 * A vector over the rows needs room for `length` finite numbers. Those past the sample's rows count
 * for nothing and keep their values, so several vectors may lie end to end. */
typedef struct {
    const ock_sample *sample;
    size_t length;
    size_t chunk, chunks;     /* the rows in pieces that stay in the processor's cache */
    double weight;            /* of the sample */
    double *centres, *scales; /* by column, once it is loaded: it is (x - centre) * scale */
    bool preset; /* the caller has filled in those two, such as with a training sample's */
    struct ock_view_store *store;
    ock_arena *arena; /* it fails if a column cannot be kept; that column is then 0 */
} ock_column_view;

/* O(n + p). It reads no column yet, and caches dense ones in up to about `cache_bytes`. */
ock_status ock_view_open(const ock_sample *sample, size_t cache_bytes, ock_arena *arena,
                         ock_column_view *view, ock_error *error);

/* Some columns, none of them twice. The operations below load any that they have not met. */
typedef struct {
    size_t count;
    const size_t *columns;
} ock_column_list;

/* Finds the columns' centres and scales. */
void ock_view_load(const ock_column_view *view, ock_column_list list);

/* A view for another thread, of one whose columns are all loaded. NULL if memory has run out. */
const ock_column_view *ock_view_share(const ock_column_view *view, ock_arena *arena);

/* A column as it is kept: `values` at `positions` and 0 elsewhere, all less `offset`. */
typedef struct {
    size_t count;
    const int32_t *positions; /* NULL if there is a value for every row; the offset is then 0 */
    const double *values;
    double offset;
    bool uniform; /* a sparse column's values are all the same, as an indicator's are */
} ock_stored_column;

/* These two take a sparse column, and leave out its offset. */
static inline double ock_stored_dot(ock_stored_column column, const double *vector)
{
    const int32_t *at = column.positions, *end = at + column.count;
    const double *values = column.values;
    double a = 0, b = 0, c = 0, d = 0;
    if (column.uniform) {
        for (; end - at >= 4; at += 4) {
            a += vector[at[0]];
            b += vector[at[1]];
            c += vector[at[2]];
            d += vector[at[3]];
        }
        for (; at < end; at++)
            a += vector[*at];
        return *values * ((a + b) + (c + d));
    }
    for (; end - at >= 2; at += 2, values += 2) {
        a += values[0] * vector[at[0]];
        b += values[1] * vector[at[1]];
    }
    return a + b + (at < end ? *values * vector[*at] : 0);
}

static inline void ock_stored_add(ock_stored_column column, double factor, double *sum)
{
    if (column.uniform) {
        factor *= *column.values;
#pragma GCC unroll 4
        for (size_t e = 0; e < column.count; e++)
            sum[column.positions[e]] += factor;
        return;
    }
    for (size_t e = 0; e < column.count; e++)
        sum[column.positions[e]] += factor * column.values[e];
}

/* It holds until the next call. */
ock_stored_column ock_view_stored(const ock_column_view *view, size_t column);

/* What a pass over the columns costs, at these prices for a row of a dense column and an entry of a
 * sparse one. */
double ock_view_cost(const ock_column_view *view, ock_column_list list, double row, double entry);

/* Writes a column's value in each row. */
void ock_view_read(const ock_column_view *view, size_t column, double *out);

/* `count` vectors over the rows, each `stride` numbers after the last. */
typedef struct {
    double *values;
    size_t count, stride;
} ock_vectors;

static inline ock_vectors ock_one_vector(double *values)
{
    return (ock_vectors){values, 1, 0};
}

/* X'V: out[b * list.count + i] = column i · vector b. */
void ock_view_dots(const ock_column_view *view, ock_column_list list, ock_vectors vectors,
                   double *out);

/* XB: vector b += Σ factors[b * list.count + i] column i. */
void ock_view_combine(const ock_column_view *view, ock_column_list list, const double *factors,
                      ock_vectors sums);

/* The same two within one chunk of the rows, so that both can be done while it is in the cache.
 * The vectors are whole ones, and the products are added to `out`. */
void ock_view_chunk_dots(const ock_column_view *view, size_t chunk, ock_column_list list,
                         ock_vectors vectors, double *out);
void ock_view_chunk_combine(const ock_column_view *view, size_t chunk, ock_column_list list,
                            const double *factors, ock_vectors sums);

/* Calls `visit` for `count` chunks from `first`, in any order and several at a time. It gets a view
 * of its own, in which it may use the listed columns. */
typedef void ock_chunk_visitor(const void *context, const ock_column_view *view, size_t chunk);
void ock_view_visit_chunks(const ock_column_view *view, ock_column_list list, size_t first,
                           size_t count, ock_chunk_visitor *visit, const void *context);

/* X'WX: out[b * list.count + i] = Σ weights · column i · column b of `others`. */
void ock_view_cross(const ock_column_view *view, ock_column_list list, ock_column_list others,
                    const double *weights, double *out);

#endif
