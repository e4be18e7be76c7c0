#include "input/csv/header.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "input/csv/value.h"

/* How many cells of `upper` are words that stand above numbers in `lower`. */
static size_t names_above_numbers(const ock_csv *csv, const ock_previewed_record *upper,
                                  const ock_previewed_record *lower)
{
    size_t count = 0;
    const char *above = upper->place.at, *below = lower->place.at;
    ock_cell name, value;
    if (upper->extent.cells + 1 == lower->extent.cells)
        below = ock_csv_cell(csv, below, &value);
    for (size_t c = 0; above && below && c < OCK_EXAMINED_CELLS; c++) {
        above = ock_csv_cell(csv, above, &name);
        below = ock_csv_cell(csv, below, &value);
        count += ock_cell_decimal_mark(name) == 'x' && !ock_csv_is_missing(csv, name) &&
                 ock_cell_decimal_mark(value) != 'x';
    }
    return count;
}

/* Whether the record at `index` names columns of numbers in the next one. */
static bool heads_numbers(const ock_preview *taken, size_t index)
{
    const ock_previewed_record *line = &taken->records[index];
    return index + 1 < taken->count && line->numbers == 0 &&
           names_above_numbers(&taken->csv, line, line + 1) >= ock_min(2, line->extent.filled);
}

static bool is_wide_enough(const ock_preview *taken, const ock_previewed_record *line)
{
    const size_t filled = line->extent.filled;
    return filled + 1 >= taken->usual.filled &&
           (filled > 1 || line->extent.cells < taken->usual.cells || taken->usual.filled == 1);
}

static bool is_full(const ock_preview *taken, const ock_previewed_record *line)
{
    return line->extent.filled == taken->usual.filled && *line->place.at != '#';
}

/* Whether an empty line or a comment follows the record. */
static bool stands_apart(const ock_preview *taken, size_t index)
{
    ock_place end = taken->records[index].place;
    ock_csv_next_record(&taken->csv, &end);
    return index + 1 < taken->count && end.at < taken->records[index + 1].place.at;
}

/* A title may by chance split into as many cells as the table has. */
static bool is_wide_title(const ock_preview *taken, size_t index)
{
    return heads_numbers(taken, index + 1) && is_full(taken, &taken->records[index + 1]) &&
           stands_apart(taken, index) && !stands_apart(taken, index + 1);
}

/* The first record that is about as wide as the table, unless a better header follows before
 * the numbers start. */
static size_t pass_titles(const ock_preview *taken)
{
    size_t first = 0;
    while (first + 1 < taken->count && !is_wide_enough(taken, &taken->records[first]))
        first++;
    const bool full = is_full(taken, &taken->records[first]);
    if (full && taken->csv.separator != ' ')
        return first + (first + 2 < taken->count && is_wide_title(taken, first));
    for (size_t r = first + 1; r < taken->count; r++) {
        const ock_previewed_record *line = &taken->records[r];
        if (is_wide_enough(taken, line) && heads_numbers(taken, r))
            return r;
        if (line->extent.cells == taken->usual.cells && line->numbers > line->words)
            break;
    }
    return first;
}

/* A data frame without names is saved with 0, 1, 2... in their place. */
static bool counts_columns(const ock_csv *csv, const char *at)
{
    for (size_t expected = 0; at;) {
        ock_cell cell;
        double value;
        at = ock_csv_cell(csv, at, &cell);
        if (cell.length > 0 && !(ock_cell_number(cell, '.', &value) && value == (double)expected++))
            return false;
    }
    return true;
}

/* As in PLINK, whatever names follow. */
static bool starts_with_ids(const char *at)
{
    at += strspn(at, "\"#");
    return (!strncmp(at, "FID", 3) || !strncmp(at, "IID", 3)) && strchr("\"\t ,;", at[3]);
}

/* NumPy writes the header as a comment. */
static bool find_commented_header(const ock_preview *taken, const ock_previewed_record *row,
                                  ock_previewed_record *header)
{
    if (!row->comment.at)
        return false;
    const char *names = row->comment.at + strspn(row->comment.at, "# \t");
    const ock_previewed_record line =
        ock_csv_examine(&taken->csv, (ock_place){names, row->comment.line});
    if (line.extent.filled != taken->usual.filled ||
        names_above_numbers(&taken->csv, &line, row) == 0)
        return false;
    *header = line;
    return true;
}

/* How a record's cells compare with those below them. */
typedef struct {
    size_t words, recurring;  /* words, and those that occur again in their column */
    size_t numbers, outlying; /* numbers, and those beyond the range of their column */
    size_t rises, falls;      /* from one number of the record to the next */
} likeness;

static bool number_in(ock_cell cell, double *value)
{
    return ock_cell_number(cell, '.', value) || ock_cell_number(cell, ',', value);
}

/* Compares one cell with those at the cursors, which move on. */
static void compare_column(const ock_preview *taken, ock_cell top, size_t count,
                           const char **cursors, likeness *found)
{
    double number = NAN, value;
    const bool is_number = number_in(top, &number);
    bool recurs = false, has_less = false, has_more = false;
    for (size_t r = 0; r < count; r++) {
        if (!cursors[r])
            continue;
        ock_cell cell;
        cursors[r] = ock_csv_cell(&taken->csv, cursors[r], &cell);
        recurs |= cell.length == top.length && memcmp(cell.text, top.text, top.length) == 0;
        if (is_number && number_in(cell, &value)) {
            has_less |= value <= number;
            has_more |= value >= number;
        }
    }
    const bool is_word = !is_number && !ock_csv_is_missing(&taken->csv, top);
    found->words += is_word;
    found->recurring += is_word && recurs;
    found->numbers += is_number;
    found->outlying += is_number && !(has_less && has_more);
}

static likeness compare_with_rows_below(const ock_preview *taken, size_t index)
{
    const char *cursors[OCK_PREVIEW_RECORDS], *at = taken->records[index].place.at;
    const size_t count = taken->count - index - 1;
    for (size_t r = 0; r < count; r++)
        cursors[r] = taken->records[index + 1 + r].place.at;
    likeness found = {0};
    double last = NAN, number;
    for (size_t c = 0; at && c < OCK_EXAMINED_CELLS; c++) {
        ock_cell top;
        at = ock_csv_cell(&taken->csv, at, &top);
        compare_column(taken, top, count, cursors, &found);
        if (number_in(top, &number)) {
            found.rises += number > last;
            found.falls += number < last;
            last = number;
        }
    }
    return found;
}

/* Names may be numbers, as with "country,2019,2020" or wavelengths. Those run in order, or stand
 * out from the values below them. */
static bool has_numbers_for_names(const ock_preview *taken, size_t index)
{
    enum { LEAST_RUN = 5 }; /* one row of data in 60 has so many in order */
    const likeness line = compare_with_rows_below(taken, index);
    const bool in_order =
        line.numbers >= LEAST_RUN && ock_max(line.rises, line.falls) + 1 == line.numbers;
    return index == 0 && line.words > 0 && line.recurring == 0 &&
           (in_order || 2 * line.outlying > line.numbers);
}

/* The first row of a table of words alone. */
static bool has_only_recurring_words(const ock_preview *taken, size_t index)
{
    const ock_previewed_record *first = &taken->records[index];
    if (index + 1 == taken->count || first->numbers + first[1].numbers > 0 || first->words < 2)
        return false;
    const likeness line = compare_with_rows_below(taken, index);
    return line.recurring == line.words;
}

ock_status ock_csv_find_header(const ock_preview *taken, ock_previewed_record *header,
                               ock_error *error)
{
    const char *name = taken->csv.source->name;
    const size_t index = pass_titles(taken);
    const ock_previewed_record *line = &taken->records[index];
    *header = *line;
    if (index + 1 < taken->count && heads_numbers(taken, index + 1) && is_full(taken, line + 1))
        return OCK_FAIL(error,
                        "%s lines %zu and %zu both look like a header; remove one, or pass --skip "
                        "%zu to use the second",
                        name, line->place.line, line[1].place.line, line[1].place.line - 1);
    const bool like_data =
        line->numbers > 0 && !starts_with_ids(line->place.at) &&
        !counts_columns(&taken->csv, line->place.at) &&
        (index + 1 == taken->count || names_above_numbers(&taken->csv, line, line + 1) == 0);
    if (like_data
            ? find_commented_header(taken, line, header) || has_numbers_for_names(taken, index)
            : !has_only_recurring_words(taken, index))
        return OCK_OK;
    return OCK_FAIL(
        error,
        "%s seems to have no header: line %zu holds %s, and no line above it has a "
        "name for each of its %zu fields; add a header, or pass --skip %zu if these are the names",
        name, line->place.line, like_data ? "numbers" : "values that recur below it",
        line->extent.cells, line->place.line - 1);
}
