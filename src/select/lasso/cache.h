/* The standardised columns that the solver has had to look at, ready for products. Each is read
 * when it is first needed, and kept while there is room. */
#ifndef OCK_SELECT_LASSO_CACHE_H
#define OCK_SELECT_LASSO_CACHE_H

#include "data/sample.h"

/* Rows are cut into chunks, so that two passes over a chunk read memory once. A vector over the
 * rows has `length` entries, and is zero past the sample's. Column p is the intercept's. */
typedef struct {
    const ock_sample *sample;
    size_t chunk, chunks, length;
    double weight;
    double *centres, *scales; /* the owner's, filled in as columns are read */
    struct ock_cached_column *columns;
    size_t room;      /* how many more slabs may be allocated */
    size_t lot, used; /* the latest allocation: its slabs, and the columns in them */
    double *slabs;
    double *whole, *expanded, *weighted; /* scratch */
    ock_arena *arena;                    /* fails if a column cannot be kept */
} ock_column_cache;

ock_status ock_cache_init(const ock_sample *sample, size_t bytes, double *centres, double *scales,
                          ock_arena *arena, ock_column_cache *cache, ock_error *error);

/* Makes the columns ready for the operations below. */
void ock_cache_load(ock_column_cache *cache, const size_t *columns, size_t count);

/* out[c * listed + i] = Σ weights · column i · the c-th of the last `count` columns, up to 48. */
void ock_cache_cross(const ock_column_cache *cache, const size_t *columns, size_t listed,
                     size_t count, const double *weights, double *out);

/* Within one chunk, at which `sum` and `vectors` point: sum += Σ factors[i] column i. */
void ock_cache_combine(const ock_column_cache *cache, size_t chunk, const size_t *columns,
                       size_t count, const double *factors, double *sum);
/* out[b * count + i] += column i · vectors[b]. */
void ock_cache_dots(const ock_column_cache *cache, size_t chunk, const size_t *columns,
                    size_t count, const double *const *vectors, size_t vector_count, double *out);

/* out[b * count + i] = column i · vectors[b], over all rows, for up to 48 vectors. */
void ock_cache_products(const ock_column_cache *cache, const size_t *columns, size_t count,
                        const double *const *vectors, size_t vector_count, double *out);

#endif
