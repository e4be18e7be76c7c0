#include "support/sparse.h"

#include "columns/sparse.h"
#include "support/check.h"

/* The largest values stay, so that the columns keep some of their effect. */
void thin_columns(problem *made, size_t first, double share)
{
    const size_t rows = made->data.rows;
    for (size_t i = first * rows; i < made->data.column_count * rows; i++)
        made->x[i] = erfc(made->x[i] / M_SQRT2) / 2 < share ? made->x[i] : 0;
}

void store_sparsely(problem *made, size_t first, ock_arena *arena)
{
    const size_t rows = made->data.rows, count = made->data.column_count - first;
    ock_sparse *sparse = OCK_NEW(arena, ock_sparse, 1);
    size_t *starts = OCK_NEW(arena, size_t, count + 1), next = 0;
    int32_t *places = OCK_NEW(arena, int32_t, rows * count);
    double *values = OCK_NEW(arena, double, rows *count);
    for (size_t j = 0; j < count; starts[++j] = next) {
        ock_column *column = &made->columns[first + j];
        for (size_t i = 0; i < rows; i++)
            if (column->values[i] != 0) {
                places[next] = (int32_t)i;
                values[next++] = column->values[i];
            }
        column->values = NULL;
        column->slot = j;
    }
    *sparse = (ock_sparse){{.rows = rows, .count = count}, starts, places, values};
    assert_ok(ock_sparse_open(sparse, &test_error));
    made->data.bank = &sparse->bank;
}
