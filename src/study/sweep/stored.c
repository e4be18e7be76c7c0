#include "study/sweep/stored.h"

#include <string.h>

#include "base/dictionary.h"
#include "base/util.h"
#include "study/sweep/saved.h"

/* What tells a cell from the others that one job could list. */
static void write_key(const ock_sweep_cell *cell, ock_buffer *key)
{
    ock_buffer_clear(key);
    ock_buffer_print(key, "%zu %zu %zu %a %a %a %s %a %a %zu %d %a", cell->n, cell->p,
                     cell->nonzero, cell->rho, cell->snr, cell->sigma,
                     ock_pattern_names[cell->pattern], cell->mean, cell->censoring, cell->block,
                     (int)cell->noise_law.kind, cell->noise_law.df);
    ock_buffer_print(key, " %s %a %zu", cell->family->name, cell->theta, cell->classes);
    for (size_t j = 0; j < cell->coefficients.count; j++)
        ock_buffer_print(key, " %a", cell->coefficients.items[j]);
}

void ock_store_methods(const ock_sweep *sweep, ock_result *result)
{
    ock_table *table = ock_result_add(result, "_methods");
    for (size_t m = 0; m < sweep->method_count; m++) {
        ock_table_add_rows(table, 1);
        ock_put_text(table, "entry", sweep->entries[m]);
    }
}

void ock_store_cell(const ock_sweep_cell *cell, size_t replicates, ock_result *result)
{
    OCK_SCOPED(ock_buffer, key);
    ock_table *table = ock_result_add(result, "_cells");
    write_key(cell, &key);
    table->failed |= key.failed;
    ock_table_add_rows(table, 1);
    ock_put_text(table, "key", ock_buffer_text(&key));
    ock_put_integer(table, "replicates", replicates);
}

void ock_store_tally_range(size_t first, size_t count, ock_result *result)
{
    ock_table *table = ock_result_add(result, "_accounts");
    ock_table_add_rows(table, 1);
    ock_put_integer(table, "first", first);
    ock_put_integer(table, "count", count);
}

void ock_stored_sweep_free(ock_stored_sweep *stored)
{
    ock_arena_free(&stored->arena);
}

bool ock_can_be_extended(const ock_result *earlier)
{
    return ock_result_find(earlier, "_cells") && ock_result_find(earlier, "_methods");
}

/* 0 unless the table has a sound one there. */
static size_t count_at(const ock_table *table, const char *field, size_t row)
{
    const double value = ock_table_number(table, field, row);
    return value >= 0 && value < 0x1p53 ? (size_t)value : 0;
}

static ock_status match_methods(const ock_sweep *sweep, const ock_table *methods,
                                ock_stored_sweep *stored, ock_error *error)
{
    stored->method_count = methods->rows;
    for (size_t earlier = 0; earlier < methods->rows; earlier++) {
        const char *entry = ock_table_text(methods, "entry", earlier);
        if (!entry)
            return OCK_DAMAGED_SWEEP(error);
        const size_t m = ock_names_find((ock_names){sweep->method_count, sweep->entries}, entry);
        if (m == OCK_NONE)
            return OCK_MISUSE(error, "it has the method %s, which this job lacks", entry);
        stored->methods[m] = earlier;
    }
    return OCK_OK;
}

/* Numbers the sweep's distinct cells, as a list may hold a value twice. */
static ock_status number_cells(const ock_sweep *sweep, ock_dictionary *keys, size_t *numbers,
                               ock_error *error)
{
    OCK_SCOPED(ock_buffer, key);
    for (size_t c = 0; c < sweep->cell_count; c++) {
        write_key(&sweep->cells[c], &key);
        numbers[c] = ock_dictionary_add(keys, ock_buffer_text(&key), key.size);
    }
    OCK_CHECK_MEMORY(&key, error);
    OCK_CHECK_MEMORY(keys, error);
    return OCK_OK;
}

static ock_status match_cells(const ock_sweep *sweep, const ock_table *cells,
                              ock_stored_sweep *stored, ock_error *error)
{
    OCK_SCOPED(ock_dictionary, keys);
    size_t *numbers = OCK_NEW(&stored->arena, size_t, sweep->cell_count), estimates = 0;
    ock_stored_cell *found = OCK_NEW(&stored->arena, ock_stored_cell, sweep->cell_count);
    OCK_CHECK_MEMORY(&stored->arena, error);
    OCK_TRY(number_cells(sweep, &keys, numbers, error));
    for (size_t earlier = 0, distinct = keys.count; earlier < cells->rows; earlier++) {
        const char *key = ock_table_text(cells, "key", earlier);
        const size_t number = key ? ock_dictionary_add(&keys, key, strlen(key)) : distinct;
        OCK_CHECK_MEMORY(&keys, error);
        if (number >= distinct)
            return OCK_MISUSE(error, "it has a cell that this job lacks, its number %zu",
                              earlier + 1);
        const size_t replicates = count_at(cells, "replicates", earlier);
        const size_t fits = replicates * stored->method_count;
        found[number] = (ock_stored_cell){earlier, replicates, stored->fits, estimates};
        stored->most_replicates = ock_max(stored->most_replicates, replicates);
        stored->fits += fits;
        estimates += fits * count_at(stored->means, "p", earlier * stored->method_count);
    }
    for (size_t c = 0; c < sweep->cell_count; c++)
        stored->cells[c] = found[numbers[c]];
    return OCK_OK;
}

ock_status ock_stored_sweep_open(const ock_sweep *sweep, const ock_result *earlier,
                                 ock_stored_sweep *stored, ock_error *error)
{
    stored->cells = OCK_NEW(&stored->arena, ock_stored_cell, sweep->cell_count);
    stored->methods = OCK_NEW(&stored->arena, size_t, sweep->method_count);
    OCK_CHECK_MEMORY(&stored->arena, error);
    for (size_t m = 0; m < sweep->method_count; m++)
        stored->methods[m] = OCK_NONE;
    if (!earlier)
        return OCK_OK;
    stored->means = ock_result_find(earlier, "cells");
    stored->replicates = ock_result_find(earlier, "replicates");
    stored->estimates = ock_result_find(earlier, "estimates");
    stored->ranges = ock_result_find(earlier, "_accounts");
    stored->tallies = ock_result_find(earlier, "_tallies");
    if (!ock_can_be_extended(earlier) || !stored->tallies)
        return OCK_DAMAGED_SWEEP(error);
    OCK_TRY(match_methods(sweep, ock_result_find(earlier, "_methods"), stored, error));
    return match_cells(sweep, ock_result_find(earlier, "_cells"), stored, error);
}

static size_t summary_row(const ock_stored_sweep *stored, size_t cell, size_t method)
{
    return stored->cells[cell].index * stored->method_count + stored->methods[method];
}

ock_reader ock_stored_tallies(const ock_stored_sweep *stored, size_t cell, size_t method)
{
    const size_t row = summary_row(stored, cell, method);
    const size_t first = count_at(stored->ranges, "first", row);
    const size_t count = count_at(stored->ranges, "count", row);
    if (count == 0 || first + count > stored->tallies->rows)
        return (ock_reader){.failed = true};
    ock_field_release(stored->tallies->fields);
    return (ock_reader){(const char *)(stored->tallies->fields->values + first),
                        count * sizeof(double), false};
}

const char *ock_stored_failure(const ock_stored_sweep *stored, size_t cell, size_t method)
{
    return ock_table_text(stored->means, "failure", summary_row(stored, cell, method));
}
