/* Contingency tables: a row for each combination of predictors and class, weighted by its count.
 * Holding out one such row would take a class away from its combination altogether, so a table is
 * resampled by the cases that it counts. */
#ifndef OCK_DATA_COUNT_TABLE_H
#define OCK_DATA_COUNT_TABLE_H

#include "data/sample.h"

/* The total count if the sample is such a table, else 0. The arena records a failure.
 * O(np + n log n) for classes with whole weights. */
double ock_count_table_cases(const ock_sample *sample, ock_arena *arena);

#endif
