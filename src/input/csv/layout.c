#include "input/csv/layout.h"

#include <string.h>

#include "base/util.h"
#include "input/csv/value.h"

enum {
    MOST_COLUMNS = 5000000,
    SAMPLE_RECORDS = 200,
    SAMPLE_BYTES = 1 << 16,
    LATE_RECORDS = 3,     /* taken after SAMPLE_BYTES, so that a wide table shows some rows */
    EXAMINED_CELLS = 1000 /* of each record */
};

typedef struct {
    ock_place place;
    ock_extent extent;
    size_t numbers, words;
    ock_place comment; /* the one just above, if any */
} record;

/* What the numbers say about one decimal mark. */
typedef struct {
    size_t clear;   /* such as 0.25 */
    size_t unclear; /* such as 1.250, or 1,3 that may be a list */
} mark_votes;

/* The first records, as one separator splits them. */
typedef struct {
    ock_csv csv;
    record records[SAMPLE_RECORDS];
    size_t count;
    ock_record broken; /* what cut the sample short, if anything */
    size_t broken_line;
    ock_extent usual;
    double score;
} sample;

static bool is_missing(const ock_csv *csv, ock_cell cell)
{
    return ock_cell_is_missing(cell) || ock_cell_is_listed_missing(csv, cell) ||
           (cell.length == 2 && cell.text[0] == '.');
}

/* The decimal mark of a number: '\0' if it has none, and 'x' if the cell is no number. */
static char mark_of(ock_cell cell)
{
    double value;
    if (ock_cell_number(cell, '.', &value))
        return memchr(cell.text, '.', cell.length) ? '.' : '\0';
    return ock_cell_number(cell, ',', &value) && cell.text[cell.length - 1] != ',' ? ',' : 'x';
}

static record examine(const ock_csv *csv, ock_place place)
{
    record found = {.place = place, .extent = ock_csv_extent(csv, place.at)};
    const char *at = place.at;
    for (size_t c = 0; at && c < EXAMINED_CELLS; c++) {
        ock_cell cell;
        at = ock_csv_cell(csv, at, &cell);
        if (mark_of(cell) != 'x')
            found.numbers++;
        else if (!is_missing(csv, cell))
            found.words++;
    }
    return found;
}

static void take_records(sample *taken, ock_place start)
{
    ock_place place = start, comment = {0};
    for (size_t late = 0; place.at < taken->csv.source->end && late < LATE_RECORDS &&
                          taken->count < SAMPLE_RECORDS;) {
        const ock_place here = place;
        const ock_record kind = ock_csv_next_record(&taken->csv, &place);
        if (ock_record_is_broken(kind)) {
            taken->broken = kind;
            taken->broken_line = here.line;
            return;
        }
        if (kind == OCK_RECORD_COMMENT)
            comment = here;
        if (kind != OCK_RECORD_ROW)
            continue;
        taken->records[taken->count] = examine(&taken->csv, here);
        taken->records[taken->count++].comment = comment;
        comment = (ock_place){0};
        late += place.at - taken->records[0].place.at > SAMPLE_BYTES;
    }
}

/* The usual extent is the one that holds the most numbers and cells, since titles hold few. The
 * right separator gives most records that extent, and cuts out whole numbers. */
static void score(sample *taken)
{
    size_t most = 0;
    for (size_t r = 0; r < taken->count; r++) {
        const size_t cells = taken->records[r].extent.cells;
        if (cells == taken->usual.cells)
            continue;
        size_t alike = 0, filled = 0, numbers = 0, words = 0;
        for (const record *other = taken->records; other < taken->records + taken->count; other++)
            if (other->extent.cells == cells) {
                alike++;
                filled = ock_max(filled, other->extent.filled);
                numbers += other->numbers;
                words += other->words;
            }
        const size_t weight = alike * ock_min(cells, 8) + 4 * ock_min(numbers, 8 * alike);
        if (weight < most)
            continue;
        most = weight;
        taken->usual = (ock_extent){cells, filled};
        const double numeric = (double)numbers / (double)ock_max(numbers + words, 1);
        taken->score = cells < 2 ? 0 : (double)alike / (double)taken->count * (0.1 + numeric);
    }
}

static sample take_sample(const ock_csv *csv, char separator, ock_place start)
{
    sample taken = {.csv = *csv};
    taken.csv.separator = separator;
    take_records(&taken, start);
    score(&taken);
    return taken;
}

static bool occurs_in(const sample *taken, char separator)
{
    if (taken->count == 0 || taken->broken)
        return true;
    ock_place end = taken->records[taken->count - 1].place;
    ock_csv_next_line(&taken->csv, &end);
    const char *begin = taken->records[0].place.at;
    return memchr(begin, separator, (size_t)(end.at - begin));
}

static ock_status choose_separator(const ock_csv *csv, ock_place start, sample *best,
                                   ock_error *error)
{
    char rival = '\0';
    *best = take_sample(csv, ',', start);
    for (const char *separator = "\t;| "; *separator; separator++) {
        if (!occurs_in(best, *separator) && !(*separator == ' ' && occurs_in(best, '\t')))
            continue;
        const sample other = take_sample(csv, *separator, start);
        if (other.score > best->score) {
            *best = other;
            rival = '\0';
        } else if (other.score == best->score && other.score > 0 && *separator != ' ') {
            rival = *separator;
        }
    }
    if (rival)
        return OCK_FAIL(error, "%s splits as well at '%c' as at '%c'; pass --separator",
                        csv->source->name, best->csv.separator, rival);
    return OCK_OK;
}

/* How many cells of `upper` are words that stand above numbers in `lower`. */
static size_t names_above_numbers(const ock_csv *csv, const record *upper, const record *lower)
{
    size_t count = 0;
    const char *above = upper->place.at, *below = lower->place.at;
    ock_cell name, value;
    if (upper->extent.cells + 1 == lower->extent.cells)
        below = ock_csv_cell(csv, below, &value);
    for (size_t c = 0; above && below && c < EXAMINED_CELLS; c++) {
        above = ock_csv_cell(csv, above, &name);
        below = ock_csv_cell(csv, below, &value);
        count += mark_of(name) == 'x' && !is_missing(csv, name) && mark_of(value) != 'x';
    }
    return count;
}

/* Whether the record at `index` names columns of numbers in the next one. */
static bool heads_numbers(const sample *taken, size_t index)
{
    const record *line = &taken->records[index];
    return index + 1 < taken->count && line->numbers == 0 &&
           names_above_numbers(&taken->csv, line, line + 1) >= ock_min(2, line->extent.filled);
}

static bool is_wide_enough(const sample *taken, const record *line)
{
    const size_t filled = line->extent.filled;
    return filled + 1 >= taken->usual.filled &&
           (filled > 1 || line->extent.cells < taken->usual.cells || taken->usual.filled == 1);
}

static bool is_full(const sample *taken, const record *line)
{
    return line->extent.filled == taken->usual.filled && *line->place.at != '#';
}

/* Whether an empty line or a comment follows the record. */
static bool stands_apart(const sample *taken, size_t index)
{
    ock_place end = taken->records[index].place;
    ock_csv_next_record(&taken->csv, &end);
    return index + 1 < taken->count && end.at < taken->records[index + 1].place.at;
}

/* A title may by chance split into as many cells as the table has. */
static bool is_wide_title(const sample *taken, size_t index)
{
    return heads_numbers(taken, index + 1) && is_full(taken, &taken->records[index + 1]) &&
           stands_apart(taken, index) && !stands_apart(taken, index + 1);
}

/* The first record that is about as wide as the table, unless a better header follows before
 * the numbers start. */
static size_t pass_titles(const sample *taken)
{
    size_t first = 0;
    while (first + 1 < taken->count && !is_wide_enough(taken, &taken->records[first]))
        first++;
    const bool full = is_full(taken, &taken->records[first]);
    if (full && taken->csv.separator != ' ')
        return first + (first + 2 < taken->count && is_wide_title(taken, first));
    for (size_t r = first + 1; r < taken->count; r++) {
        const record *line = &taken->records[r];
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

/* NumPy writes the header as a comment. */
static bool find_commented_header(const sample *taken, const record *row, record *header)
{
    if (!row->comment.at)
        return false;
    const char *names = row->comment.at + strspn(row->comment.at, "# \t");
    const record line = examine(&taken->csv, (ock_place){names, row->comment.line});
    if (line.extent.filled != taken->usual.filled ||
        names_above_numbers(&taken->csv, &line, row) == 0)
        return false;
    *header = line;
    return true;
}

static ock_status find_header(const sample *taken, record *header, ock_error *error)
{
    const char *name = taken->csv.source->name;
    const size_t index = pass_titles(taken);
    const record *line = &taken->records[index];
    *header = *line;
    if (index + 1 < taken->count && heads_numbers(taken, index + 1) && is_full(taken, line + 1))
        return OCK_FAIL(error,
                        "%s lines %zu and %zu both look like a header; remove one, or pass --skip "
                        "%zu to use the second",
                        name, line->place.line, line[1].place.line, line[1].place.line - 1);
    const bool like_data =
        line->numbers > 0 && !counts_columns(&taken->csv, line->place.at) &&
        (index + 1 == taken->count || names_above_numbers(&taken->csv, line, line + 1) == 0);
    if (!like_data || find_commented_header(taken, line, header) || (index == 0 && line->words > 0))
        return OCK_OK;
    return OCK_FAIL(error,
                    "%s line %zu holds numbers, and no line above it has a name for each of its "
                    "%zu fields; add a header, or pass --skip %zu if these are the names",
                    name, line->place.line, line->extent.cells, line->place.line - 1);
}

static ock_status set_header(const sample *taken, const record *header, ock_csv *csv,
                             ock_error *error)
{
    const ock_extent names = header->extent, usual = taken->usual;
    csv->header = csv->body = header->place;
    const ock_record kind = ock_csv_next_record(csv, &csv->body);
    if (ock_record_is_broken(kind))
        return ock_csv_refuse_record(csv, kind, header->place.line, error);
    csv->header_is_short = names.filled + 1 == usual.filled && names.cells < usual.cells;
    csv->width = csv->header_is_short ? usual.filled
                                      : ock_max(names.filled, ock_min(names.cells, usual.filled));
    if (csv->width > MOST_COLUMNS)
        return OCK_FAIL(error, "%s has %zu columns; the limit is %d", csv->source->name, csv->width,
                        MOST_COLUMNS);
    return OCK_OK;
}

static void count_votes(const ock_csv *csv, const record *line, mark_votes *point,
                        mark_votes *comma)
{
    const char *at = line->place.at;
    for (size_t c = 0; at && c < EXAMINED_CELLS; c++) {
        ock_cell cell;
        at = ock_csv_cell(csv, at, &cell);
        const char mark = mark_of(cell);
        if (mark != '.' && mark != ',')
            continue;
        mark_votes *votes = mark == '.' ? point : comma;
        if (ock_cell_could_be_thousands(cell) ||
            (csv->separator != ';' && ock_cell_could_be_list(cell)))
            votes->unclear++;
        else
            votes->clear++;
    }
}

/* Semicolons come with decimal commas, and other separators with points, unless the numbers show
 * otherwise. What stays unclear here is settled when whole columns have been read. */
static void choose_decimal(const sample *taken, ock_csv *csv)
{
    mark_votes point = {0}, comma = {0};
    for (size_t r = 0; r < taken->count; r++)
        if (taken->records[r].place.at >= csv->body.at)
            count_votes(csv, &taken->records[r], &point, &comma);
    const bool semicolons = csv->separator == ';';
    if (csv->separator == ',' && point.clear + point.unclear > 0) {
        csv->decimal = '.';
        csv->decimal_is_known = true;
    } else if (point.clear + comma.clear > 0) {
        csv->decimal = comma.clear > point.clear ? ',' : '.';
        csv->decimal_is_known = true;
    } else {
        csv->decimal = semicolons ? ',' : '.';
    }
}

/* An option names its character, or gives it. */
static char character_of(const char *option)
{
    static const struct {
        const char *word;
        char character;
    } words[] = {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'},  {"\\t", '\t'},
                 {"space", ' '}, {"pipe", '|'},      {"point", '.'}, {"dot", '.'}};
    for (size_t w = 0; w < OCK_COUNT(words); w++)
        if (strcmp(option, words[w].word) == 0)
            return words[w].character;
    return strlen(option) == 1 ? option[0] : '\0';
}

static ock_status apply_options(const ock_read_options *options, ock_csv *csv, ock_error *error)
{
    if (options->separator) {
        csv->separator = character_of(options->separator);
        if (!csv->separator || !strchr(",;\t |:~^!@$%&*/=", csv->separator))
            return OCK_MISUSE(
                error,
                "--separator %s: pass comma, semicolon, tab, space, pipe or one of :~^!@$%%&*/=",
                options->separator);
    }
    if (options->decimal) {
        csv->decimal = character_of(options->decimal);
        csv->decimal_is_given = csv->decimal_is_known = true;
        if (csv->decimal != '.' && csv->decimal != ',')
            return OCK_MISUSE(error, "--decimal %s: pass point or comma", options->decimal);
    }
    return OCK_OK;
}

ock_status ock_csv_find_layout(const ock_source *source, const ock_read_options *options,
                               ock_csv *csv, ock_error *error)
{
    *csv = (ock_csv){.source = source, .na_values = options->na_values};
    OCK_TRY(apply_options(options, csv, error));
    ock_place start = {source->begin, 1};
    while (options->has_skip && start.line <= options->skip && start.at < source->end)
        ock_csv_next_line(csv, &start);

    sample taken;
    if (csv->separator)
        taken = take_sample(csv, csv->separator, start);
    else
        OCK_TRY(choose_separator(csv, start, &taken, error));
    csv->separator = taken.csv.separator;
    if (taken.broken)
        return ock_csv_refuse_record(csv, taken.broken, taken.broken_line, error);
    if (taken.count == 0)
        return OCK_FAIL(error, "%s is empty%s; it needs a header line and rows of data",
                        source->name, start.line > 1 ? " after the lines that --skip drops" : "");

    record header = taken.records[0];
    if (!options->has_skip)
        OCK_TRY(find_header(&taken, &header, error));
    OCK_TRY(set_header(&taken, &header, csv, error));
    if (!csv->decimal_is_given)
        choose_decimal(&taken, csv);
    return OCK_OK;
}
