#include "input/csv/csv.h"

#include <math.h>
#include <omp.h>
#include <string.h>
#include <strings.h>

#include "base/utf8.h"
#include "base/util.h"
#include "data/design/label_columns.h"
#include "data/design/lookup.h"
#include "data/design/row_index.h"
#include "input/csv/layout.h"
#include "input/csv/value.h"
#include "input/csv/words.h"

enum { BYTES_PER_THREAD = 1 << 20 };

static int thread_count(const ock_source *source, int asked)
{
    const size_t useful = 1 + (size_t)(source->end - source->begin) / BYTES_PER_THREAD;
    return (int)ock_min(useful, (size_t)(asked > 0 ? asked : omp_get_max_threads()));
}

/* PLINK starts a header with "#". */
static const char *first_name(const ock_csv *csv)
{
    const char *at = csv->header.at;
    return at + (strncmp(at, "#FID", 4) == 0 || strncmp(at, "#IID", 4) == 0);
}

static ock_status refuse_repeated_name(const ock_csv *csv, const char *const *names, size_t column,
                                       ock_error *error)
{
    const size_t first = ock_names_find((ock_names){column, names}, names[column]);
    return OCK_FAIL(error, "%s line %zu: columns %zu and %zu are both named \"%s\"; rename one",
                    csv->source->name, csv->header.line, first + 1, column + 1, names[column]);
}

/* A column without a name gets "". */
static ock_status read_names(const ock_csv *csv, ock_dictionary *seen, const char **names,
                             ock_error *error)
{
    OCK_SCOPED(ock_buffer, scratch);
    const char *at = first_name(csv);
    for (size_t column = 0; column < csv->width; column++) {
        ock_cell cell = {.text = ""};
        if (at && (column > 0 || !csv->header_is_short))
            at = ock_csv_cell(csv, at, &cell);
        cell = ock_cell_unescape(cell, &scratch);
        const size_t known = seen->count, word = ock_dictionary_add(seen, cell.text, cell.length);
        OCK_CHECK_MEMORY(&scratch, error);
        OCK_CHECK_MEMORY(seen, error);
        names[column] = ock_dictionary_word(seen, word);
        if (!ock_is_utf8(names[column]))
            return ock_csv_refuse_encoding(csv, csv->header.line, error);
        if (word < known && cell.length > 0)
            return refuse_repeated_name(csv, names, column, error);
    }
    return OCK_OK;
}

static size_t first_present(size_t count, const double *values)
{
    size_t row = 0;
    while (row < count && isnan(values[row]))
        row++;
    return row;
}

static bool is_fraction(const char *label, char decimal)
{
    double value;
    return strchr(label, decimal) && ock_grouped_number(label, decimal, &value);
}

/* A header may be short by mistake, or the rows long through an unquoted decimal comma. Only
 * distinct words or whole numbers are believed to be row names. */
static ock_status check_row_names(const ock_csv *csv, const ock_csv_rows *rows,
                                  const ock_field *field, ock_error *error)
{
    size_t row = 0, fractions = 0;
    for (; row < rows->count && field->values[row] == (double)row; row++)
        fractions += is_fraction(ock_field_text(field, row), csv->decimal);
    if (row == rows->count && 2 * fractions <= rows->count)
        return OCK_OK;
    const char *fault = row == rows->count          ? "a measurement"
                        : isnan(field->values[row]) ? "missing"
                                                    : "repeated";
    return OCK_FAIL(error,
                    "%s line %zu: the rows have one field more than the header on line %zu, but "
                    "their first is %s here, so it is no row name; add the missing column name, "
                    "or pass --separator or --skip",
                    csv->source->name, (size_t)rows->lines[row % rows->count], csv->header.line,
                    fault);
}

/* An unnamed column is left out if it is empty, and holds row names if it comes first. */
static ock_status add_field(ock_csv_words *words, const ock_csv_cells *cells, size_t column,
                            const char *name, ock_column_kind kind, ock_frame *frame,
                            ock_error *error)
{
    const ock_csv *csv = words->csv;
    const size_t rows = words->rows->count;
    double *values = cells->values + column * rows;
    if (!*name) {
        const size_t row = first_present(rows, values);
        if (row == rows)
            return OCK_OK;
        if (frame->table.field_count > 0)
            return OCK_FAIL(error,
                            "%s line %zu: column %zu has no name, but has a value on line %zu; "
                            "name it, or pass --skip if this line is not the header",
                            csv->source->name, csv->header.line, column + 1,
                            (size_t)words->rows->lines[row]);
    }
    frame->has_row_names |=
        frame->table.field_count == 0 && (!*name || ock_is_row_index_name(name));
    ock_field *field = ock_table_add_field(&frame->table, name, OCK_REAL, values);
    if (!field)
        return OCK_NO_MEMORY(error);
    if (!cells->is_text[column]) {
        ock_csv_blank_numbers(words, values);
        return OCK_OK;
    }
    OCK_TRY(ock_csv_settle_words(words, *name ? kind : OCK_COLUMN_TEXT, field, error));
    return column == 0 && csv->header_is_short ? check_row_names(csv, words->rows, field, error)
                                               : OCK_OK;
}

static bool ends_in_summary(const ock_field *field, size_t rows, bool is_mean)
{
    double sum = 0, size = 0, count = 0;
    for (size_t row = 0; row + 1 < rows; row++)
        if (!isnan(field->values[row])) {
            sum += field->values[row];
            size += fabs(field->values[row]);
            count++;
        }
    const double last = field->values[rows - 1] * (is_mean ? count : 1);
    return field->type == OCK_REAL && fabs(last - sum) < (is_mean ? 1e-2 : 1e-4) * size;
}

/* A spreadsheet's row of totals or means would pass for one more case. */
static ock_status check_last_row(const ock_frame *frame, ock_error *error)
{
    const ock_table *table = &frame->table;
    if (table->rows < 3 || table->field_count == 0 || table->fields[0].type != OCK_TEXT)
        return OCK_OK;
    const char *label = ock_field_text(&table->fields[0], table->rows - 1);
    if (!label)
        return OCK_OK;
    const bool is_mean = strcasecmp(label, "mean") == 0 || strcasecmp(label, "average") == 0;
    if (!is_mean && !strcasestr(label, "total") && strncasecmp(label, "sum", 3) != 0)
        return OCK_OK;
    for (size_t f = 1; f < table->field_count; f++)
        if (ends_in_summary(&table->fields[f], table->rows, is_mean))
            return OCK_FAIL(error, "%s line %zu: \"%s\" holds the %s of the rows above; remove it",
                            frame->source, (size_t)frame->lines[table->rows - 1], label,
                            is_mean ? "mean" : "sum");
    return OCK_OK;
}

/* Either kind of line could have been meant as the other. */
static void note_hash_lines(const ock_csv_rows *rows, ock_frame *frame)
{
    const ock_line_tally comments = rows->comments, data = rows->hash_rows;
    if (comments.count > 0)
        OCK_FRAME_NOTE(frame, "Passed over %zu comment line%s below the header, from line %zu.",
                       comments.count, ock_plural((double)comments.count), comments.first_line);
    if (data.count > 0)
        OCK_FRAME_NOTE(
            frame,
            "Read %zu full row%s starting with \"# \" as data, from line %zu; delete any "
            "that is a comment.",
            data.count, ock_plural((double)data.count), data.first_line);
}

static void mark_text_columns(ock_names as_text, ock_names header, ock_arena *scratch,
                              ock_column_kind *kinds)
{
    ock_lookup columns = ock_lookup_of(header, scratch);
    for (size_t i = 0; columns.entries && i < as_text.count; i++) {
        const size_t column = ock_lookup_find(&columns, as_text.items[i]).loose;
        if (column != OCK_NONE)
            kinds[column] = OCK_COLUMN_TEXT;
    }
}

static ock_status plan_columns(const ock_csv *csv, const ock_read_options *options,
                               const char *const *names, ock_arena *scratch, ock_column_kind *kinds,
                               ock_error *error)
{
    const ock_names header = {csv->width, names};
    bool *holds_labels = OCK_NEW(scratch, bool, csv->width);
    OCK_CHECK_MEMORY(scratch, error);
    if (options->roles)
        ock_mark_label_columns(options->roles, header, scratch, holds_labels);
    for (size_t column = 0; column < csv->width; column++)
        kinds[column] = holds_labels[column] ? OCK_COLUMN_LABELS : OCK_COLUMN_ANY;
    if (options->as_text.count > 0)
        mark_text_columns(options->as_text, header, scratch, kinds);
    if (csv->header_is_short)
        kinds[0] = OCK_COLUMN_TEXT;
    OCK_CHECK_MEMORY(scratch, error);
    return OCK_OK;
}

static ock_status read_table(const ock_csv *csv, const ock_read_options *options, ock_frame *frame,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_dictionary, seen);
    OCK_SCOPED(ock_csv_cells, cells);
    const char **names = OCK_NEW(&scratch, const char *, csv->width);
    ock_column_kind *kinds = OCK_NEW(&scratch, ock_column_kind, csv->width);
    cells.is_text = OCK_NEW(&scratch, atomic_bool, csv->width);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(read_names(csv, &seen, names, error));
    OCK_TRY(plan_columns(csv, options, names, &scratch, kinds, error));
    for (size_t column = 0; column < csv->width; column++)
        atomic_init(&cells.is_text[column], kinds[column] != OCK_COLUMN_ANY);

    ock_table *table = &frame->table;
    const int threads = thread_count(csv->source, options->threads);
    ock_csv_rows rows = {0};
    OCK_TRY(ock_csv_find_rows(csv, threads, &scratch, &table->arena, &rows, error));
    if (rows.count == 0 && !options->may_be_empty)
        return OCK_FAIL(error, "%s has no rows of data below its header on line %zu",
                        csv->source->name, csv->header.line);
    if (rows.count == 0) {
        for (size_t column = 0; column < csv->width; column++)
            ock_table_add_field(table, names[column], OCK_REAL, NULL);
        return table->failed ? OCK_NO_MEMORY(error) : OCK_OK;
    }
    OCK_TRY(ock_csv_read_cells(csv, &rows, threads, &table->arena, &cells, error));
    ock_arena_adopt(&table->arena, &cells.words.arena);
    table->rows = table->capacity = rows.count;
    frame->lines = rows.lines;
    note_hash_lines(&rows, frame);

    ock_csv_words words = {.csv = csv,
                           .rows = &rows,
                           .words = &cells.words,
                           .frame = frame,
                           .labels = OCK_NEW_DENSE(&scratch, size_t, cells.words.count)};
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t column = 0; column < csv->width; column++)
        OCK_TRY(add_field(&words, &cells, column, names[column], kinds[column], frame, error));
    return OCK_OK;
}

ock_status ock_csv_read(const char *path, const ock_read_options *options, ock_frame *frame,
                        ock_error *error)
{
    OCK_SCOPED(ock_source, source);
    OCK_TRY(ock_source_open(path, options->encoding, &source, error));
    frame->source = ock_arena_string(&frame->table.arena, source.name, strlen(source.name));
    OCK_CHECK_MEMORY(&frame->table.arena, error);
    ock_csv csv;
    OCK_TRY(ock_csv_find_layout(&source, options, &csv, error));
    OCK_TRY(read_table(&csv, options, frame, error));
    return check_last_row(frame, error);
}
