#include "select/step/product_cache.h"

#include "base/indices.h"
#include "base/util.h"

enum { SLOTS = 3 * OCK_PASS_VECTORS };

struct ock_product_cache {
    size_t columns[SLOTS]; /* OCK_NONE in an empty slot */
    size_t oldest;         /* the slots that the next pass fills start here */
    double *products;      /* by slot */
};

ock_status ock_product_cache_prepare(ock_span *span, ock_error *error)
{
    if (!span->normalised.several)
        return OCK_OK;
    span->cache = OCK_NEW(span->arena, struct ock_product_cache, 1);
    double *products = OCK_NEW(span->arena, double, span->normalised.width *SLOTS);
    OCK_CHECK_MEMORY(span->arena, error);
    span->cache->products = products;
    for (size_t slot = 0; slot < SLOTS; slot++)
        span->cache->columns[slot] = OCK_NONE;
    return OCK_OK;
}

/* Of the columns that have no slot and could use one, that which would lower the loss most; or
 * `otherwise`. */
static size_t most_promising(const ock_span *span, size_t otherwise)
{
    const ock_dataset *data = span->normalised.sample->data;
    size_t best = otherwise;
    double greatest = 0;
    for (size_t t = 0; t < data->term_count; t++) {
        const size_t column = data->terms[t].first;
        const double outside = *span->remainders[t], along = span->alignments[column];
        if (outside > OCK_MOSTLY_OUTSIDE && along * along > greatest * outside &&
            ock_place_of(SLOTS, span->cache->columns, column) == OCK_NONE) {
            greatest = along * along / outside;
            best = column;
        }
    }
    return best;
}

const double *ock_cached_products(const ock_span *span, size_t column)
{
    struct ock_product_cache *cache = span->cache;
    const size_t width = span->normalised.width, held = ock_place_of(SLOTS, cache->columns, column),
                 first = cache->oldest;
    if (held != OCK_NONE)
        return cache->products + held * width;
    size_t *columns = cache->columns + first;
    for (size_t i = 0; i < OCK_PASS_VECTORS; i++)
        columns[i] = column;
    for (size_t i = 1; i < OCK_PASS_VECTORS; i++)
        columns[i] = most_promising(span, column);
    ock_normalised_cross(&span->normalised, columns, cache->products + first * width);
    cache->oldest = (first + OCK_PASS_VECTORS) % SLOTS;
    return cache->products + first * width;
}
