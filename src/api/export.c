#include "api/export.h"

#include <fcntl.h>
#include <math.h>

#include "base/number.h"
#include "base/util.h"
#include "columns/sparse.h"
#include "input/csv/value.h"
#include "store/files.h"

enum { BYTES_PER_WRITE = 1 << 20 };

/* Appends part number `index` of a file. */
typedef void part_writer(const void *source, size_t index, ock_buffer *text);

static ock_status write_parts(part_writer *put, const void *source, size_t count, const char *path,
                              ock_error *error)
{
    OCK_SCOPED(ock_buffer, text);
    OCK_DESCRIPTOR file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0)
        return OCK_CANNOT_WRITE(error, path);
    for (size_t index = 0, written = 0; index < count; index++) {
        put(source, index, &text);
        OCK_CHECK_MEMORY(&text, error);
        if (text.size < BYTES_PER_WRITE && index + 1 < count)
            continue;
        if (!ock_write_at(file, text.data, text.size, written))
            return OCK_CANNOT_WRITE(error, path);
        written += text.size;
        ock_buffer_clear(&text);
    }
    return OCK_OK;
}

static bool reads_back(const char *text)
{
    const size_t length = strlen(text);
    return !ock_cell_is_missing((ock_cell){.text = text, .length = length}) && text[0] != ' ' &&
           text[length - 1] != ' ';
}

ock_status ock_export_check(const ock_frame *frame, ock_names na_values, ock_error *error)
{
    for (size_t f = 0; f < frame->table.field_count; f++) {
        const ock_field *field = &frame->table.fields[f];
        for (size_t row = 0; field->type == OCK_TEXT && row < frame->table.rows; row++) {
            const char *text = ock_field_text(field, row);
            if (text && !reads_back(text) && ock_names_find(na_values, text) == OCK_NONE)
                return OCK_FAIL(error,
                                "column \"%s\" holds \"%.200s\", which in a file would be missing "
                                "or lose its spaces; rename that value, or make it missing",
                                field->name, text);
        }
    }
    return OCK_OK;
}

static void put_quoted(const char *word, ock_buffer *text)
{
    ock_buffer_put(text, "\"", 1);
    for (; *word; word++)
        ock_buffer_put(text, *word == '"' ? "\"\"" : word, *word == '"' ? 2 : 1);
    ock_buffer_put(text, "\"", 1);
}

static void put_cell(const ock_field *field, size_t row, ock_buffer *text)
{
    const double value = field->values[row];
    if (field->type == OCK_REAL || isnan(value))
        ock_put_exact(text, value);
    else if (field->type == OCK_TEXT)
        put_quoted(ock_field_text(field, row), text);
    else
        ock_buffer_print(text, "%s", value != 0 ? "TRUE" : "FALSE");
}

/* Line 0 is the header. */
static void put_line(const void *source, size_t line, ock_buffer *text)
{
    const ock_table *table = source;
    for (size_t f = 0; f < table->field_count; f++) {
        if (line == 0)
            put_quoted(table->fields[f].name, text);
        else
            put_cell(&table->fields[f], line - 1, text);
        ock_buffer_put(text, f + 1 < table->field_count ? "," : "\n", 1);
    }
}

ock_status ock_export_table(const ock_frame *frame, const char *path, ock_error *error)
{
    return write_parts(put_line, &frame->table, frame->table.rows + 1, path, error);
}

static void put_entries(const void *source, size_t column, ock_buffer *text)
{
    const ock_sparse *sparse = source;
    if (column == 0)
        ock_buffer_print(text, "%%%%MatrixMarket matrix coordinate real general\n%zu %zu %zu\n",
                         sparse->bank.rows, sparse->bank.count, sparse->starts[sparse->bank.count]);
    for (size_t e = sparse->starts[column]; e < sparse->starts[column + 1]; e++) {
        ock_buffer_print(text, "%d %zu ", sparse->rows[e] + 1, column + 1);
        ock_put_exact(text, sparse->values[e]);
        ock_buffer_put(text, "\n", 1);
    }
}

ock_status ock_export_sparse(const ock_frame *frame, const char *path, ock_error *error)
{
    return write_parts(put_entries, frame->bank, frame->bank->count, path, error);
}

static void put_name(const void *source, size_t column, ock_buffer *text)
{
    ock_buffer_print(text, "%s\n", ((const ock_bank *)source)->names[column]);
}

ock_status ock_export_sparse_names(const ock_frame *frame, const char *path, ock_error *error)
{
    return write_parts(put_name, frame->bank, frame->bank->count, path, error);
}

static void put_all(const void *source, size_t index, ock_buffer *text)
{
    (void)index;
    ock_buffer_print(text, "%s", ock_buffer_text(source));
}

ock_status ock_export_text(const ock_buffer *text, const char *path, ock_error *error)
{
    OCK_CHECK_MEMORY(text, error);
    return write_parts(put_all, text, 1, path, error);
}
