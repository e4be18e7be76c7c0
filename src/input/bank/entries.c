#include "input/bank/entries.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/sort.h"
#include "columns/sparse.h"

struct ock_entries {
    ock_sparse sparse;
    size_t *starts;
    size_t *next; /* by column, the place for its next entry; NULL while they are counted */
    int32_t *rows;
    double *values;
    ock_arena arena;
};

bool ock_entries_only_count(const ock_entries *entries)
{
    return !entries->next;
}

void ock_entries_put(ock_entries *entries, size_t row, size_t column, double value)
{
    if (!entries->next) {
        entries->starts[column + 1]++;
        return;
    }
    const size_t place = entries->next[column]++;
    if (place < entries->starts[column + 1]) {
        entries->rows[place] = (int32_t)row;
        entries->values[place] = value;
    }
}

static void close_entries(ock_bank *bank)
{
    ock_arena_free(&((ock_entries *)bank)->arena);
    free(bank);
}

static ock_status sort_by_row(size_t count, int32_t *rows, double *values, ock_error *error)
{
    size_t sorted = 1;
    while (sorted < count && rows[sorted - 1] <= rows[sorted])
        sorted++;
    if (sorted >= count)
        return OCK_OK;
    OCK_SCOPED(ock_arena, scratch);
    ock_keyed *order = OCK_NEW(&scratch, ock_keyed, count);
    const double *given = ock_arena_copy(&scratch, values, count, sizeof *values);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t i = 0; i < count; i++)
        order[i] = (ock_keyed){rows[i], i};
    ock_sort_keyed(count, order);
    for (size_t i = 0; i < count; i++) {
        rows[i] = (int32_t)order[i].key;
        values[i] = given[order[i].index];
    }
    return OCK_OK;
}

/* Sorts each column, adds up entries in the same row, and closes the gaps that this leaves. */
static ock_status compact(const ock_entry_source *source, ock_entries *self, ock_error *error)
{
    size_t kept = 0;
    for (size_t j = 0; j < source->columns; j++) {
        const size_t first = self->starts[j], end = self->starts[j + 1];
        if (self->next[j] != end)
            return OCK_FAIL(error, "%s changed while it was read; run the job again", source->name);
        OCK_TRY(sort_by_row(end - first, self->rows + first, self->values + first, error));
        self->starts[j] = kept;
        for (size_t e = first; e < end;) {
            const int32_t row = self->rows[e];
            double sum = 0;
            for (; e < end && self->rows[e] == row; e++)
                sum += self->values[e];
            if (isinf(sum))
                return OCK_FAIL(
                    error, "%s row %d, column %zu: the value is infinite; fix it, or write NaN",
                    source->name, row + 1, j + 1);
            self->rows[kept] = row;
            self->values[kept] = sum;
            kept += sum != 0;
        }
    }
    self->starts[source->columns] = kept;
    return OCK_OK;
}

ock_status ock_entries_gather(const ock_entry_source *source, ock_bank **bank, ock_error *error)
{
    const double bytes = (double)source->count * (sizeof(double) + sizeof(int32_t));
    const ock_memory_limit limit = ock_memory_limit_of(1);
    if (bytes > limit.bytes)
        return OCK_FAIL(error,
                        "%s has %zu entries, which need %.1f GB, but %s allows %.1f GB; write "
                        "fewer rows or columns",
                        source->name, source->count, bytes / 1e9, limit.source, limit.bytes / 1e9);
    ock_entries *self = calloc(1, sizeof *self);
    if (!self)
        return OCK_NO_MEMORY(error);
    *bank = &self->sparse.bank;
    **bank = (ock_bank){.rows = source->rows, .count = source->columns, .close = close_entries};
    self->starts = OCK_NEW(&self->arena, size_t, source->columns + 1);
    OCK_CHECK_MEMORY(&self->arena, error);
    OCK_TRY(source->scan(source->context, self));
    for (size_t j = 0; j < source->columns; j++)
        self->starts[j + 1] += self->starts[j];
    self->next = ock_arena_copy(&self->arena, self->starts, source->columns, sizeof(size_t));
    self->rows = OCK_NEW_DENSE(&self->arena, int32_t, self->starts[source->columns]);
    self->values = OCK_NEW_DENSE(&self->arena, double, self->starts[source->columns]);
    OCK_CHECK_MEMORY(&self->arena, error);
    OCK_TRY(source->scan(source->context, self));
    OCK_TRY(compact(source, self, error));
    self->sparse.starts = self->starts;
    self->sparse.rows = self->rows;
    self->sparse.values = self->values;
    (*bank)->cache_bytes = bytes;
    return ock_sparse_open(&self->sparse, error);
}
