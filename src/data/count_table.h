/* Contingency tables: a row for each combination of predictors and class, weighted by its count.
 * Holding out one such row takes a class away from its combination altogether, so that every model
 * predicts it worse than the intercept alone does. A combination's rows must move together. */
#ifndef OCK_DATA_COUNT_TABLE_H
#define OCK_DATA_COUNT_TABLE_H

#include "data/sample.h"

/* If the sample is such a table, numbers its combinations, by dataset row; else NULL. The arena
 * records a failure. O(np + n log n) for classes with whole weights. */
const double *ock_count_table_groups(const ock_sample *sample, ock_arena *arena);

#endif
