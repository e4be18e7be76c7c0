/* Seeded problems whose columns are sparse. */
#ifndef TEST_SPARSE_H
#define TEST_SPARSE_H

#include "support/problem.h"

/* Sets all but this share of the values to 0 in the columns from `first` on. */
void thin_columns(problem *made, size_t first, double share);

/* Moves the columns from `first` on into a sparse bank. `made->x` stays their dense twin. */
void store_sparsely(problem *made, size_t first, ock_arena *arena);

#endif
