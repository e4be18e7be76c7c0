/* Fast path "step.product_cache". A pass over data that exceed the caches costs about as much for
 * six vectors as for one. So the pass for a column that enters also serves the columns most likely
 * to enter next. That is three times as fast on 1,000 rows of 10,000 columns. */
#ifndef OCK_SELECT_STEP_PRODUCT_CACHE_H
#define OCK_SELECT_STEP_PRODUCT_CACHE_H

#include "select/step/span.h"

/* Sets the span's `cache` where it pays, and otherwise leaves it NULL. */
ock_status ock_product_cache_prepare(ock_span *span, ock_error *error);

/* The products of a normalised column with all the others. They hold until the next call. */
const double *ock_cached_products(const ock_span *span, size_t column);

#endif
