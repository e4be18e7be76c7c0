#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "report/cells.h"
#include "report/text.h"

enum {
    NOT_SIMPLE = UINT8_MAX,  /* the length of a cell whose text is left to put_text */
    BYTES_AT_ONCE = 1 << 18, /* few system calls, from the second-level cache */
};

/* A spreadsheet runs a cell that starts with one of these, even in quotes; an apostrophe stops it.
 * A sign alone, such as the allele of a deletion, is no formula. */
static bool looks_like_formula(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return *text == '=' || *text == '@' || ((*text == '+' || *text == '-') && text[1] != '\0');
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

/* Copies a short text of letters, digits and the like, which needs no quotes. */
static uint8_t copy_simple_text(const char *text, ock_text_cell *cell)
{
    for (size_t i = 0; i < sizeof cell->text; i++) {
        const unsigned char c = (unsigned char)text[i];
        if (c <= '"' || (i == 0 && (c < '0' || c == '=' || c == '@')))
            return c == '\0' ? (uint8_t)i : NOT_SIMPLE;
        cell->text[i] = text[i];
    }
    return NOT_SIMPLE;
}

static void make_cells(const ock_field *field, size_t first, size_t count, ock_text_cell *cells)
{
    const double *values = field->values + first;
    ock_field_pass(field, first);
    if (field->type != OCK_TEXT) {
        (*OCK_ISA_PICK(ock_number_cells))(count, values, cells);
        return;
    }
    const char *const *labels = (const char *const *)field->labels.data;
    for (size_t i = 0; i < count; i++)
        cells[i].length =
            copy_simple_text(isnan(values[i]) ? "NA" : labels[(int64_t)values[i]], &cells[i]);
}

/* Appends up to `count` cells that lie `stride` apart, each with a tab. Returns how many came
 * before one that is not simple. */
static size_t put_cells(ock_buffer *line, const ock_text_cell *cell, size_t stride, size_t count)
{
    char *at = ock_buffer_extend(line, count * sizeof *cell);
    if (!at)
        return count;
    size_t done = 0;
    for (; done < count && cell[done * stride].length != NOT_SIMPLE; done++) {
        const size_t length = cell[done * stride].length;
        memcpy(at, &cell[done * stride], sizeof *cell);
        at[length] = '\t';
        at += length + 1;
    }
    *at = '\0';
    line->size = (size_t)(at - line->data);
    return done;
}

static void put_row(ock_buffer *line, const ock_table *table, size_t row,
                    const ock_text_cell *cells, size_t stride)
{
    const size_t count = table->field_count;
    for (size_t f = 0; f < count; f++) {
        f += put_cells(line, cells + f * stride, stride, count - f);
        if (f == count)
            break;
        put_text(line, ock_field_text(&table->fields[f], row));
        ock_buffer_put(line, "\t", 1);
    }
    if (count > 0 && !line->failed)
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

/* `cells` has room for `stride` of each field. */
static ock_status put_rows(ock_buffer *lines, const ock_table *table, size_t rows,
                           ock_text_cell *cells, size_t stride, FILE *stream, ock_error *error)
{
    for (size_t first = 0; first < rows; first += OCK_MOST_CELLS) {
        const size_t count = ock_min(OCK_MOST_CELLS, rows - first);
        for (size_t f = 0; f < table->field_count; f++)
            make_cells(&table->fields[f], first, count, cells + f * stride);
        for (size_t i = 0; i < count; i++)
            put_row(lines, table, first + i, cells + i, stride);
        if (lines->size > BYTES_AT_ONCE)
            OCK_TRY(send(lines, stream, error));
    }
    return OCK_OK;
}

ock_status ock_write_tsv(const ock_table *table, FILE *stream, ock_error *error)
{
    OCK_SCOPED(ock_buffer, lines);
    for (size_t f = 0; f < table->field_count; f++) {
        put_text(&lines, table->fields[f].name);
        ock_buffer_put(&lines, f + 1 < table->field_count ? "\t" : "\n", 1);
    }
    /* A spare cell keeps the columns from crowding one set of the cache. */
    ock_row_source *source = table->source;
    const size_t stride = ock_min(OCK_MOST_CELLS, source ? SIZE_MAX : table->rows) + 1;
    OCK_SCOPED(ock_arena, scratch);
    ock_text_cell *cells = OCK_NEW(&scratch, ock_text_cell, stride * table->field_count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(put_rows(&lines, table, table->rows, cells, stride, stream, error));
    for (size_t first = 0, rows; source && (rows = source->fill(source, table, first)) > 0;
         first += rows)
        OCK_TRY(put_rows(&lines, table, rows, cells, stride, stream, error));
    return send(&lines, stream, error);
}
