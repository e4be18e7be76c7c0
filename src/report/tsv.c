#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/number.h"
#include "report/text.h"

/* A spreadsheet runs a cell that starts with one of these, even in quotes; an apostrophe stops it.
 */
static bool looks_like_formula(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return *text == '=' || *text == '+' || *text == '-' || *text == '@';
}

static void put_text(ock_buffer *line, const char *text)
{
    const size_t plain = strcspn(text, "\t\r\n\"");
    const bool quoted = text[plain] != '\0';
    if (quoted)
        ock_buffer_put(line, "\"", 1);
    if (looks_like_formula(text))
        ock_buffer_put(line, "'", 1);
    for (const char *quote; quoted && (quote = strchr(text, '"')); text = quote + 1) {
        ock_buffer_put(line, text, (size_t)(quote - text));
        ock_buffer_put(line, "\"\"", 2);
    }
    ock_buffer_put(line, text, quoted ? strlen(text) : plain);
    if (quoted)
        ock_buffer_put(line, "\"", 1);
}

/* Copies a short text of letters, digits and the like, which needs no quotes. NULL for any other.
 */
static char *write_simple_text(const char *text, char *at)
{
    for (size_t i = 0; i < OCK_EXACT_ROOM; i++) {
        const unsigned char c = (unsigned char)text[i];
        if (c <= '"' || (i == 0 && (c < '0' || c == '=' || c == '@')))
            return c == '\0' ? at + i : NULL;
        at[i] = text[i];
    }
    return NULL;
}

/* Appends the fields from `first`, each with a tab, and returns the first that is not simple. */
static size_t put_simple_fields(ock_buffer *line, const ock_table *table, size_t row, size_t first)
{
    char *at = ock_buffer_extend(line, (table->field_count - first) * (OCK_EXACT_ROOM + 1));
    if (!at)
        return table->field_count;
    for (; first < table->field_count; first++) {
        const ock_field *field = &table->fields[first];
        ock_field_pass(field, row);
        const char *text = field->type == OCK_TEXT ? ock_field_text(field, row) : NULL;
        char *end = text ? write_simple_text(text, at) : ock_write_exact(field->values[row], at);
        if (!end)
            break;
        *end = '\t';
        at = end + 1;
    }
    *at = '\0';
    line->size = (size_t)(at - line->data);
    return first;
}

static void put_row(ock_buffer *line, const ock_table *table, size_t row)
{
    for (size_t f = 0; (f = put_simple_fields(line, table, row, f)) < table->field_count; f++) {
        put_text(line, ock_field_text(&table->fields[f], row));
        ock_buffer_put(line, "\t", 1);
    }
    if (table->field_count > 0 && !line->failed)
        line->data[line->size - 1] = '\n';
}

static ock_status send(ock_buffer *lines, FILE *stream, ock_error *error)
{
    OCK_CHECK_MEMORY(lines, error);
    if (fwrite(ock_buffer_text(lines), 1, lines->size, stream) != lines->size)
        return OCK_FAIL(error, "cannot write the table: %s", strerror(errno));
    ock_buffer_clear(lines);
    return OCK_OK;
}

ock_status ock_write_tsv(const ock_table *table, FILE *stream, ock_error *error)
{
    OCK_SCOPED(ock_buffer, lines);
    for (size_t f = 0; f < table->field_count; f++) {
        put_text(&lines, table->fields[f].name);
        ock_buffer_put(&lines, f + 1 < table->field_count ? "\t" : "\n", 1);
    }
    for (size_t row = 0; row < table->rows; row++) {
        put_row(&lines, table, row);
        if (lines.size > 1 << 16)
            OCK_TRY(send(&lines, stream, error));
    }
    return send(&lines, stream, error);
}
