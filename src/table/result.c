#include "table/result.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/caller.h"
#include "base/util.h"

void ock_result_free(ock_result *result)
{
    for (size_t t = 0; t < result->table_count; t++)
        ock_table_free(&result->tables[t]);
    result->table_count = 0;
    result->complete = false;
    ock_buffer_free(&result->text);
    ock_buffer_free(&result->job);
}

void ock_result_destroy(ock_result *result)
{
    if (result)
        ock_result_free(result);
    free(result);
}

const char *ock_result_text(const ock_result *result)
{
    return result ? ock_buffer_text(&result->text) : "";
}

const char *ock_result_job(const ock_result *result)
{
    return result ? ock_buffer_text(&result->job) : "";
}

const ock_table *ock_result_table_at(const ock_result *result, size_t index)
{
    for (size_t t = 0; result && t < result->table_count; t++)
        if (result->tables[t].name[0] != '_' && index-- == 0)
            return &result->tables[t];
    return NULL;
}

ock_status ock_result_table(const ock_result *result, const char *name, const ock_table **table,
                            ock_error *error)
{
    OCK_REQUIRE(result && name && table, error);
    *table = ock_result_find(result, name);
    if (*table)
        return OCK_OK;
    OCK_SCOPED(ock_buffer, known);
    for (size_t t = 0; ock_result_table_at(result, t); t++)
        ock_buffer_print(&known, "%s%s", t ? ", " : "", ock_result_table_at(result, t)->name);
    return OCK_MISUSE(error, "this result has no table \"%s\"; it has: %s", name,
                      known.size ? known.data : "none");
}

ock_status ock_result_check_memory(const ock_result *result, ock_error *error)
{
    for (size_t t = 0; t < result->table_count; t++)
        OCK_CHECK_MEMORY(&result->tables[t], error);
    OCK_CHECK_MEMORY(&result->text, error);
    OCK_CHECK_MEMORY(&result->job, error);
    return OCK_OK;
}

void ock_result_take(ock_result *result, ock_table *table)
{
    ock_table *place = ock_result_add(result, table->name);
    ock_table_free(place);
    *place = *table;
    *table = (ock_table){0};
}

const ock_table *ock_result_find(const ock_result *result, const char *name)
{
    for (size_t t = 0; t < result->table_count; t++)
        if (result->tables[t].name && strcmp(result->tables[t].name, name) == 0)
            return &result->tables[t];
    return NULL;
}

ock_table *ock_result_add(ock_result *result, const char *name)
{
    const ock_table *found = ock_result_find(result, name);
    if (found)
        return &result->tables[found - result->tables];
    ock_table *table = &result->tables[result->table_count++];
    table->name = ock_arena_string(&table->arena, name, strlen(name));
    table->failed = !table->name;
    return table;
}

static size_t find_key(const ock_table *table, const char *key)
{
    for (size_t row = 0; table && !table->failed && row < table->rows; row++) {
        const char *found = ock_table_text(table, "key", row);
        if (found && strcmp(found, key) == 0)
            return row;
    }
    return OCK_NONE;
}

/* The cell that holds the key's value, added if it is new. NULL when memory has run out. */
static double *value_of(ock_table *table, const char *key, ock_type type)
{
    if (table->field_count == 0) {
        ock_table_add_field(table, "key", OCK_TEXT, NULL);
        ock_table_add_field(table, "value", type, NULL);
    }
    size_t row = find_key(table, key);
    if (row == OCK_NONE) {
        row = table->rows;
        ock_table_add_rows(table, 1);
        ock_put_text(table, "key", key);
    }
    return table->failed ? NULL : &ock_table_find(table, "value")->values[row];
}

void ock_result_set_number(ock_result *result, const char *key, double value)
{
    double *cell = value_of(ock_result_add(result, "summary"), key, OCK_REAL);
    if (cell)
        *cell = value;
}

double ock_result_number(const ock_result *result, const char *key)
{
    const ock_table *table = result && key ? ock_result_find(result, "summary") : NULL;
    return table ? ock_table_number(table, "value", find_key(table, key)) : NAN;
}

void ock_result_set_fact(ock_result *result, const char *key, const char *value)
{
    ock_table *table = ock_result_add(result, "about");
    double *cell = value ? value_of(table, key, OCK_TEXT) : NULL;
    if (cell)
        *cell = ock_field_add_label(table, ock_table_find(table, "value"), value, strlen(value));
}

const char *ock_result_fact(const ock_result *result, const char *key)
{
    const ock_table *table = ock_result_find(result, "about");
    return table ? ock_table_text(table, "value", find_key(table, key)) : NULL;
}

bool ock_result_fact_is(const ock_result *result, const char *key, const char *value)
{
    const char *fact = ock_result_fact(result, key);
    return fact && strcmp(fact, value) == 0;
}

void ock_result_note(ock_result *result, const char *format, ...)
{
    char note[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    ock_table *table = ock_result_add(result, "notes");
    ock_table_add_rows(table, 1);
    ock_put_text(table, "note", note);
}

void ock_result_warn(ock_result *result, const char *warning)
{
    ock_table *table = ock_result_add(result, "warnings");
    ock_table_add_rows(table, 1);
    ock_put_text(table, "warning", warning);
    ock_buffer_print(&result->text, "Warning: %s\n", warning);
}
