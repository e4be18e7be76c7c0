#include "input/csv/layout.h"

#include <string.h>

#include "base/util.h"
#include "input/csv/header.h"
#include "input/csv/value.h"

enum { MOST_COLUMNS = 5000000 };

/* What the numbers say about one decimal mark. */
typedef struct {
    size_t clear;   /* such as 0.25 */
    size_t unclear; /* such as 1.250, or 1,3 that may be a list */
} mark_votes;

static bool occurs_in(const ock_preview *taken, char separator)
{
    if (taken->count == 0 || taken->broken)
        return true;
    ock_place end = taken->records[taken->count - 1].place;
    ock_csv_next_line(&taken->csv, &end);
    const char *begin = taken->records[0].place.at;
    return memchr(begin, separator, (size_t)(end.at - begin));
}

/* Whether a header and every record below it split into equally many cells. */
static bool splits_evenly(const ock_preview *taken)
{
    size_t first = taken->count;
    while (first > 0 && taken->records[first - 1].extent.cells == taken->usual.cells)
        first--;
    if (taken->csv.separator == ' ' || taken->usual.cells < 2 || first + 2 > taken->count)
        return false;
    const ock_previewed_record *header = &taken->records[first];
    return first == 0 ||
           (first < taken->count / 2 && header->numbers == 0 && header[1].numbers > 0);
}

/* An even split beats any score: cells such as "Region 1" give numbers when cut at the space. */
static double merit(const ock_preview *taken)
{
    enum { ABOVE_ANY_SCORE = 2 };
    return taken->score + (splits_evenly(taken) ? ABOVE_ANY_SCORE : 0);
}

static ock_status choose_separator(const ock_csv *csv, ock_place start, ock_preview *best,
                                   ock_error *error)
{
    char rival = '\0';
    *best = ock_csv_preview(csv, ',', start);
    for (const char *separator = "\t;| "; *separator; separator++) {
        if (!occurs_in(best, *separator) && !(*separator == ' ' && occurs_in(best, '\t')))
            continue;
        const ock_preview other = ock_csv_preview(csv, *separator, start);
        if (merit(&other) > merit(best)) {
            *best = other;
            rival = '\0';
        } else if (merit(&other) == merit(best) && other.score > 0 && *separator != ' ') {
            rival = *separator;
        }
    }
    if (rival)
        return OCK_FAIL(error, "%s splits as well at '%c' as at '%c'; pass --separator",
                        csv->source->name, best->csv.separator, rival);
    return OCK_OK;
}

static ock_status set_header(const ock_preview *taken, const ock_previewed_record *header,
                             ock_csv *csv, ock_error *error)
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

static void count_votes(const ock_csv *csv, const ock_previewed_record *line, mark_votes *point,
                        mark_votes *comma)
{
    const char *at = line->place.at;
    for (size_t c = 0; at && c < OCK_EXAMINED_CELLS; c++) {
        ock_cell cell;
        at = ock_csv_cell(csv, at, &cell);
        const char mark = ock_cell_decimal_mark(cell);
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
static void choose_decimal(const ock_preview *taken, ock_csv *csv)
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

static bool starts_with_numbers(const ock_preview *taken, const ock_csv *csv)
{
    size_t numbers = 0, words = 0;
    for (const ock_previewed_record *line = taken->records; line < taken->records + taken->count;
         line++) {
        ock_cell cell;
        ock_csv_cell(csv, line->place.at, &cell);
        if (line->place.at >= csv->body.at && !ock_csv_is_missing(csv, cell))
            ++*(ock_cell_decimal_mark(cell) == 'x' ? &words : &numbers);
    }
    return numbers > words;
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

    ock_preview taken;
    if (csv->separator)
        taken = ock_csv_preview(csv, csv->separator, start);
    else
        OCK_TRY(choose_separator(csv, start, &taken, error));
    csv->separator = taken.csv.separator;
    if (taken.broken)
        return ock_csv_refuse_record(csv, taken.broken, taken.broken_line, error);
    if (taken.count == 0)
        return OCK_FAIL(error, "%s is empty%s; it needs a header line and rows of data",
                        source->name, start.line > 1 ? " after the lines that --skip drops" : "");

    ock_previewed_record header = taken.records[0];
    if (!options->has_skip)
        OCK_TRY(ock_csv_find_header(&taken, &header, error));
    OCK_TRY(set_header(&taken, &header, csv, error));
    csv->starts_with_numbers = starts_with_numbers(&taken, csv);
    if (!csv->decimal_is_given)
        choose_decimal(&taken, csv);
    return OCK_OK;
}
