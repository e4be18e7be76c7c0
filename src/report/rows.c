#include "report/rows.h"

#include <math.h>
#include <string.h>

#include "base/dictionary.h"
#include "base/sort.h"
#include "base/util.h"
#include "model/path.h"

ock_rows ock_rows_of(const ock_result *result, const char *table, ock_arena *arena)
{
    ock_rows all = {.table = ock_result_find(result, table)};
    all.rows = all.table ? OCK_NEW(arena, size_t, all.table->rows) : NULL;
    for (; all.rows && all.count < all.table->rows; all.count++)
        all.rows[all.count] = all.count;
    return all;
}

static const ock_field *field_of(ock_rows rows, const char *name)
{
    return rows.count > 0 ? ock_table_find(rows.table, name) : NULL;
}

ock_rows ock_rows_where(ock_rows rows, const char *field, double value, ock_arena *arena)
{
    const ock_field *found = field_of(rows, field);
    if (!found)
        return rows;
    ock_rows kept = {rows.table, 0, OCK_NEW(arena, size_t, rows.count)};
    for (size_t i = 0; kept.rows && i < rows.count; i++)
        if (found->values[rows.rows[i]] == value)
            kept.rows[kept.count++] = rows.rows[i];
    return kept;
}

ock_rows ock_rows_largest(ock_rows rows, const double *keys, size_t most, ock_arena *arena)
{
    ock_keyed *sorted = OCK_NEW(arena, ock_keyed, rows.count);
    ock_rows kept = {rows.table, 0, OCK_NEW(arena, size_t, ock_min(most, rows.count))};
    if (!keys || !sorted || !kept.rows)
        return kept;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (!isnan(keys[i]))
            sorted[count++] = (ock_keyed){-fabs(keys[i]), rows.rows[i]};
    ock_sort_keyed(count, sorted);
    for (; kept.count < ock_min(most, count); kept.count++)
        kept.rows[kept.count] = sorted[kept.count].index;
    return kept;
}

double *ock_rows_numbers(ock_rows rows, const char *field, ock_arena *arena)
{
    const ock_field *found = field_of(rows, field);
    double *values = found && found->type != OCK_TEXT ? OCK_NEW(arena, double, rows.count) : NULL;
    bool any = false;
    for (size_t i = 0; values && i < rows.count; i++) {
        values[i] = found->values[rows.rows[i]];
        any |= !isnan(values[i]);
    }
    return any ? values : NULL;
}

double ock_rows_number(ock_rows rows, const char *field, size_t index)
{
    return index < rows.count ? ock_table_number(rows.table, field, rows.rows[index]) : NAN;
}

const char *ock_rows_text(ock_rows rows, const char *field, size_t index)
{
    const char *text =
        index < rows.count ? ock_table_text(rows.table, field, rows.rows[index]) : NULL;
    return text ? text : "";
}

size_t ock_rows_flagged(ock_rows rows, const char *flag)
{
    const ock_field *found = field_of(rows, flag);
    for (size_t i = 0; found && i < rows.count; i++)
        if (found->values[rows.rows[i]] == 1)
            return i;
    return OCK_NONE;
}

static void add_to_key(ock_buffer *key, const ock_field *field, size_t row)
{
    if (field && field->type == OCK_TEXT && ock_field_text(field, row))
        ock_buffer_put(key, ock_field_text(field, row), strlen(ock_field_text(field, row)));
    else if (field)
        ock_buffer_print(key, "%a", field->values[row]);
    ock_buffer_put(key, "\x1F", 1);
}

size_t ock_rows_group(ock_rows rows, const char *const *fields, size_t field_count, size_t *groups,
                      ock_arena *arena)
{
    OCK_SCOPED(ock_dictionary, seen);
    OCK_SCOPED(ock_buffer, key);
    for (size_t i = 0; i < rows.count; i++) {
        ock_buffer_clear(&key);
        for (size_t f = 0; f < field_count; f++)
            add_to_key(&key, field_of(rows, fields[f]), rows.rows[i]);
        groups[i] = ock_dictionary_add(&seen, ock_buffer_text(&key), key.size);
    }
    arena->failed |= seen.failed || key.failed;
    return arena->failed ? 0 : seen.count;
}

ock_rows ock_rows_of_slopes(const ock_result *result, const char *table, ock_arena *arena)
{
    const ock_rows all = ock_rows_of(result, table, arena);
    ock_rows slopes = {all.table, 0, all.rows};
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(ock_rows_text(all, "term", i), OCK_INTERCEPT_NAME) != 0)
            slopes.rows[slopes.count++] = all.rows[i];
    return slopes;
}

const char *ock_rows_term(ock_rows rows, size_t index, ock_arena *arena)
{
    const char *term = ock_rows_text(rows, "term", index),
               *class = ock_rows_text(rows, "class", index);
    const char *both = *class ? ock_arena_format(arena, "%s (%s)", term, class) : NULL;
    return both ? both : term;
}

ock_rows ock_rows_of_best_models(const ock_result *result, ock_arena *arena)
{
    const ock_rows best = ock_rows_where(ock_rows_of(result, "models", arena), "rank", 1, arena);
    return ock_rows_where(best, "lambda", ock_result_number(result, "lambda"), arena);
}
