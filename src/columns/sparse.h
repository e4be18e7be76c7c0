/* Sparse columns: a bank over a matrix in compressed-column form. */
#ifndef OCK_COLUMNS_SPARSE_H
#define OCK_COLUMNS_SPARSE_H

#include "data/dataset.h"

/* It borrows its arrays. Column j has the entries starts[j] .. starts[j + 1] - 1. A reader that
 * owns them embeds this as its first member, and sets the bank's `close`. */
typedef struct {
    ock_bank bank;
    const size_t *starts;
    const int32_t *rows; /* ascending within a column */
    const double *values;
} ock_sparse;

/* Given the arrays and the bank's `rows`, `count` and `names`, checks the structure and sets the
 * bank's operations. O(non-zeros). */
ock_status ock_sparse_open(ock_sparse *sparse, ock_error *error);

static inline size_t ock_count_nonzeros(size_t count, const double *values)
{
    size_t nonzeros = 0;
    for (size_t i = 0; i < count; i++)
        nonzeros += values[i] != 0;
    return nonzeros;
}

/* Methods with a dense fast path make a table sparse if its products get this many times quicker.
 */
enum { OCK_SPARSE_GAIN = 3 };

/* The entries that a table would then have, with every row of a dense column; 0 if it stays dense.
 */
size_t ock_sparse_entries(const ock_dataset *data, size_t least_gain);

/* Whether the columns are sparse, or ock_with_sparse_columns would make them so. */
bool ock_is_mostly_zero(const ock_dataset *data, size_t least_gain);

/* The same dataset, with its mostly zero columns, such as dummies and word counts, moved into a
 * sparse bank. That is `data` itself if it has a bank already, or unless products with all columns
 * would be `least_gain` times quicker. The arena records a failure. O(n p), or O(p) on dense data.
 */
const ock_dataset *ock_with_sparse_columns(const ock_dataset *data, size_t least_gain,
                                           ock_arena *arena);

#endif
