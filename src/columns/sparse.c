#include "columns/sparse.h"

#include <string.h>
#include <xxhash.h>

#include "base/util.h"
#include "data/sample.h"

static ock_nonzeros nonzeros(const ock_bank *bank, size_t slot)
{
    const ock_sparse *self = (const ock_sparse *)bank;
    const size_t start = self->starts[slot];
    return (ock_nonzeros){self->starts[slot + 1] - start, self->rows + start, self->values + start};
}

/* The first entry whose row is at least `row`. */
static size_t first_from(ock_nonzeros column, size_t row)
{
    size_t low = 0, high = column.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((size_t)column.rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void read_column(const ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                        size_t count, double *out)
{
    if (count == 0)
        return;
    const ock_nonzeros column = nonzeros(bank, slot);
    size_t entry = first_from(column, rows ? rows[0] : start);
    memset(out, 0, count * sizeof *out);
    for (; !rows && entry < column.count && (size_t)column.rows[entry] < start + count; entry++)
        out[(size_t)column.rows[entry] - start] = column.values[entry];
    for (size_t i = 0; rows && i < count && entry < column.count; i++) {
        while (entry < column.count && (size_t)column.rows[entry] < rows[i])
            entry++;
        if (entry < column.count && (size_t)column.rows[entry] == rows[i])
            out[i] = column.values[entry];
    }
}

static ock_status check(const ock_bank *bank, ock_error *error)
{
    (void)bank;
    (void)error;
    return OCK_OK;
}

static uint64_t fingerprint(const ock_bank *bank, int threads)
{
    (void)threads;
    const ock_sparse *self = (const ock_sparse *)bank;
    const size_t entries = self->starts[bank->count];
    uint64_t hash =
        XXH3_64bits_withSeed(self->starts, (bank->count + 1) * sizeof(size_t), bank->rows);
    hash = XXH3_64bits_withSeed(self->rows, entries * sizeof *self->rows, hash);
    return XXH3_64bits_withSeed(self->values, entries * sizeof *self->values, hash);
}

static void keep_arrays(ock_bank *bank)
{
    (void)bank;
}

static void set_operations(ock_bank *bank)
{
    bank->read = read_column;
    bank->nonzeros = nonzeros;
    bank->check = check;
    bank->fingerprint = fingerprint;
    bank->close = bank->close ? bank->close : keep_arrays;
}

ock_status ock_sparse_open(ock_sparse *sparse, ock_error *error)
{
    ock_bank *bank = &sparse->bank;
    for (size_t j = 0; j < bank->count; j++)
        if (sparse->starts[0] != 0 || sparse->starts[j + 1] < sparse->starts[j])
            return OCK_FAIL(error, "the starts of the sparse columns do not rise from 0");
    for (size_t j = 0; j < bank->count; j++) {
        const ock_nonzeros column = nonzeros(bank, j);
        for (size_t e = 0; e < column.count; e++)
            if (column.rows[e] <= (e > 0 ? column.rows[e - 1] : -1) ||
                (size_t)column.rows[e] >= bank->rows)
                return OCK_FAIL(error,
                                "sparse column %zu lists a row twice, out of order, or beyond the "
                                "matrix's %zu rows",
                                j + 1, bank->rows);
    }
    set_operations(bank);
    return OCK_OK;
}

/* ---- Mostly zero columns of a dense dataset ---- */

/* An entry of a sparse column costs a product about as much as this many rows of a dense one. */
enum { ENTRY_COST = 4 };
/* A column is taken as dense if none of its first rows is zero. */
enum { FIRST_ROWS = 256 };

/* A column's entries if it is worth storing sparsely, and else SIZE_MAX. */
static size_t entries_of(const ock_dataset *data, size_t column)
{
    const double *values = data->columns[column].values;
    const size_t first = ock_min(FIRST_ROWS, data->rows);
    const size_t count = ock_count_nonzeros(first, values) == first
                             ? data->rows
                             : ock_count_nonzeros(data->rows, values);
    return count * ENTRY_COST <= data->rows ? count : SIZE_MAX;
}

size_t ock_sparse_entries(const ock_dataset *data, size_t least_gain)
{
    const size_t dense = data->rows > INT32_MAX ? 0 : data->rows * data->column_count;
    size_t entries = 0, cost = 0; /* of a product with all columns, in rows */
    for (size_t j = 0; j < data->column_count && least_gain * cost < dense; j++) {
        const size_t count = entries_of(data, j);
        entries += count == SIZE_MAX ? data->rows : count;
        cost += count == SIZE_MAX ? data->rows : (count + 1) * ENTRY_COST;
    }
    return least_gain * cost < dense ? entries : 0;
}

bool ock_is_mostly_zero(const ock_dataset *data, size_t least_gain)
{
    return data->bank ? ock_has_nonzeros(data) : ock_sparse_entries(data, least_gain) > 0;
}

static void move_entries(const ock_dataset *data, const bool *is_sparse, ock_column *columns,
                         int32_t *rows, double *values)
{
    for (size_t j = 0, next = 0; j < data->column_count; j++) {
        for (size_t i = 0; is_sparse[j] && i < data->rows; i++)
            if (columns[j].values[i] != 0) {
                rows[next] = (int32_t)i;
                values[next++] = columns[j].values[i];
            }
        columns[j].values = is_sparse[j] ? NULL : columns[j].values;
        columns[j].slot = j;
    }
}

const ock_dataset *ock_with_sparse_columns(const ock_dataset *data, size_t least_gain,
                                           ock_arena *arena)
{
    const size_t count = data->column_count;
    if (data->bank || !ock_is_mostly_zero(data, least_gain))
        return data;
    size_t *starts = OCK_NEW(arena, size_t, count + 1);
    bool *is_sparse = OCK_NEW(arena, bool, count);
    if (arena->failed)
        return data;
    for (size_t j = 0; j < count; j++) {
        const size_t entries = entries_of(data, j);
        is_sparse[j] = entries != SIZE_MAX;
        starts[j + 1] = starts[j] + (is_sparse[j] ? entries : 0);
    }
    ock_dataset *compressed = ock_arena_copy(arena, data, 1, sizeof *data);
    ock_column *columns = ock_arena_copy(arena, data->columns, count, sizeof *columns);
    ock_sparse *sparse = OCK_NEW(arena, ock_sparse, 1);
    int32_t *rows = OCK_NEW(arena, int32_t, starts[count]);
    double *values = OCK_NEW(arena, double, starts[count]);
    if (arena->failed)
        return data;
    move_entries(data, is_sparse, columns, rows, values);
    *sparse = (ock_sparse){{.rows = data->rows, .count = count}, starts, rows, values};
    set_operations(&sparse->bank);
    compressed->columns = columns;
    compressed->bank = &sparse->bank;
    return compressed;
}
