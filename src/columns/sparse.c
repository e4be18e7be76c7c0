#include "columns/sparse.h"

#include <string.h>
#include <xxhash.h>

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
    bank->read = read_column;
    bank->nonzeros = nonzeros;
    bank->check = check;
    bank->fingerprint = fingerprint;
    bank->close = bank->close ? bank->close : keep_arrays;
    return OCK_OK;
}
