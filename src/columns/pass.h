/* Products of all of a sample's columns with a few vectors, in one pass over the data where they
 * lie. Unlike a view it copies nothing, which suits a method that reads every column at each step.
 */
#ifndef OCK_COLUMNS_PASS_H
#define OCK_COLUMNS_PASS_H

#include "data/sample.h"

enum { OCK_PASS_VECTORS = 6 }; /* the most at once */

typedef struct ock_column_pass ock_column_pass;

/* `moments` are those of every column, and must last. Only a dataset without a bank may have more
 * than one vector at once. */
ock_status ock_pass_open(const ock_sample *sample, const ock_moments *moments, size_t vectors,
                         int threads, ock_arena *arena, ock_column_pass **pass, ock_error *error);

/* Sets a vector to values times factors, by position; `factors` may be NULL. It must sum to 0. */
void ock_pass_set(ock_column_pass *pass, size_t index, const double *values, const double *factors);

/* products[v * p + j] = column j · vector v, for the first `count` vectors. A missing value counts
 * as the column's mean. */
void ock_pass_multiply(const ock_column_pass *pass, size_t count, double *products);

#endif
