#include "table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

void ock_table_free(ock_table *table)
{
    for (size_t f = 0; f < table->field_count; f++) {
        ock_buffer_free(&table->fields[f].labels);
        if (table->fields[f].mapped_bytes > 0)
            munmap(table->fields[f].values, table->fields[f].mapped_bytes);
    }
    if (table->source)
        ock_buffer_free(&table->source->storage);
    free(table->fields);
    ock_arena_free(&table->arena);
    *table = (ock_table){0};
}

ock_field *ock_table_find(const ock_table *table, const char *name)
{
    for (size_t step = 0; step < table->field_count; step++) {
        ock_field *field = &table->fields[(table->cursor + step) % table->field_count];
        if (strcmp(field->name, name) == 0)
            return field;
    }
    return NULL;
}

/* Room for `capacity` values, the first `kept` copied from `old` and the rest missing. */
static double *new_values(ock_table *table, size_t capacity, const double *old, size_t kept)
{
    double *values = OCK_NEW(&table->arena, double, capacity);
    table->failed |= !values;
    for (size_t row = 0; values && row < capacity; row++)
        values[row] = row < kept ? old[row] : NAN;
    return values;
}

static bool make_room_for_field(ock_table *table)
{
    if (table->field_count < table->field_capacity)
        return true;
    const size_t capacity = 2 * table->field_count + 8;
    ock_field *fields = realloc(table->fields, capacity * sizeof *fields);
    if (!fields)
        return false;
    table->fields = fields;
    table->field_capacity = capacity;
    return true;
}

ock_field *ock_table_add_field(ock_table *table, const char *name, ock_type type, double *values)
{
    ock_field field = {.name = ock_arena_string(&table->arena, name, strlen(name)), .type = type};
    field.values = values ? values : new_values(table, table->capacity, NULL, 0);
    table->failed |= !field.name || !make_room_for_field(table);
    if (table->failed)
        return NULL;
    table->fields[table->field_count] = field;
    return &table->fields[table->field_count++];
}

void ock_table_add_rows(ock_table *table, size_t count)
{
    if (table->rows + count > table->capacity && !table->failed) {
        table->capacity = ock_max(table->rows + count, 2 * table->rows);
        for (size_t f = 0; f < table->field_count; f++)
            table->fields[f].values =
                new_values(table, table->capacity, table->fields[f].values, table->rows);
    }
    table->rows += count;
}

static ock_field *field_to_fill(ock_table *table, const char *name, ock_type type)
{
    ock_field *field = table->failed ? NULL : ock_table_find(table, name);
    if (!field)
        field = ock_table_add_field(table, name, type, NULL);
    if (field)
        table->cursor = (size_t)(field - table->fields) + 1;
    return field;
}

void ock_put_number(ock_table *table, const char *field, ock_type type, double value)
{
    ock_field *filled = field_to_fill(table, field, type);
    if (filled)
        filled->values[table->rows - 1] = value;
}

void ock_put_real(ock_table *table, const char *field, double value)
{
    ock_put_number(table, field, OCK_REAL, value);
}

void ock_put_integer(ock_table *table, const char *field, size_t value)
{
    ock_put_number(table, field, OCK_INTEGER, (double)value);
}

void ock_put_flag(ock_table *table, const char *field, bool value)
{
    ock_put_number(table, field, OCK_FLAG, value);
}

void ock_put_text(ock_table *table, const char *field, const char *value)
{
    ock_field *filled = field_to_fill(table, field, OCK_TEXT);
    if (filled && value)
        filled->values[table->rows - 1] = ock_field_add_label(table, filled, value, strlen(value));
}

double ock_field_add_label(ock_table *table, ock_field *field, const char *text, size_t length)
{
    const char *label = ock_arena_string(&table->arena, text, length);
    OCK_PUT(&field->labels, label);
    table->failed |= !label || field->labels.failed;
    return table->failed ? NAN : (double)(ock_field_label_count(field) - 1);
}

size_t ock_field_label_count(const ock_field *field)
{
    return field->labels.size / sizeof(const char *);
}

const char *ock_field_label(const ock_field *field, size_t index)
{
    return ((const char *const *)field->labels.data)[index];
}

const char *ock_field_text(const ock_field *field, size_t row)
{
    return isnan(field->values[row]) ? NULL : ock_field_label(field, (size_t)field->values[row]);
}

void ock_field_release(const ock_field *field)
{
    if (field->mapped_bytes > 0)
        madvise(field->values, field->mapped_bytes, MADV_DONTNEED);
}

static const ock_field *field_at(const ock_table *table, size_t field)
{
    return field < ock_table_fields(table) ? &table->fields[field] : NULL;
}

/* NULL unless the table has that field and that row. */
static const ock_field *field_with_row(const ock_table *table, const char *field, size_t row)
{
    return field && row < ock_table_rows(table) ? ock_table_find(table, field) : NULL;
}

const char *ock_table_name(const ock_table *table)
{
    return table ? table->name : NULL;
}

size_t ock_table_rows(const ock_table *table)
{
    return table ? table->rows : 0;
}

size_t ock_table_fields(const ock_table *table)
{
    return table ? table->field_count : 0;
}

const char *ock_table_field_name(const ock_table *table, size_t field)
{
    return field_at(table, field) ? table->fields[field].name : NULL;
}

ock_type ock_table_field_type(const ock_table *table, size_t field)
{
    return field_at(table, field) ? table->fields[field].type : OCK_REAL;
}

const double *ock_table_values(const ock_table *table, size_t field)
{
    return field_at(table, field) ? table->fields[field].values : NULL;
}

size_t ock_table_label_count(const ock_table *table, size_t field)
{
    return field_at(table, field) ? ock_field_label_count(&table->fields[field]) : 0;
}

const char *const *ock_table_labels(const ock_table *table, size_t field)
{
    return field_at(table, field) ? (const char *const *)table->fields[field].labels.data : NULL;
}

double ock_table_number(const ock_table *table, const char *field, size_t row)
{
    const ock_field *found = field_with_row(table, field, row);
    return found && found->type != OCK_TEXT ? found->values[row] : NAN;
}

const char *ock_table_text(const ock_table *table, const char *field, size_t row)
{
    const ock_field *found = field_with_row(table, field, row);
    return found && found->type == OCK_TEXT ? ock_field_text(found, row) : NULL;
}
