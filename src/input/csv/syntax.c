#include "input/csv/syntax.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/util.h"
#include "input/csv/value.h"

static bool ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

static bool is_padding(const ock_csv *csv, char c)
{
    return c == ' ' || (c == '\t' && csv->separator != '\t');
}

static bool separates(const ock_csv *csv, char c)
{
    return c == csv->separator || (c == '\t' && csv->separator == ' ');
}

static const char *skip_padding(const ock_csv *csv, const char *at)
{
    while (is_padding(csv, *at))
        at++;
    return at;
}

static const char *skip_line_end(const char *at)
{
    return at + (at[0] == '\r' && at[1] == '\n') + (at[0] != '\0');
}

/* The quote that closes the one at `at`, or the NUL where the text gives out. */
static const char *closing_quote(const char *at)
{
    for (at = strchrnul(at + 1, '"'); at[0] && at[1] == '"';)
        at = strchrnul(at + 2, '"');
    return at;
}

/* Spreadsheets and web pages also pad with no-break spaces. */
static size_t blank_at(const char *text, size_t length)
{
    if (length >= 2 && memcmp(text, "\xC2\xA0", 2) == 0)
        return 2;
    return length >= 1 && (*text == ' ' || *text == '\t');
}

static ock_cell trimmed(const char *text, const char *end, bool quoted)
{
    for (size_t blank; (blank = blank_at(text, (size_t)(end - text))) > 0;)
        text += blank;
    while (end > text) {
        if (blank_at(end - 1, 1))
            end--;
        else if (end - text >= 2 && blank_at(end - 2, 2) == 2)
            end -= 2;
        else
            break;
    }
    return (ock_cell){text, (size_t)(end - text), quoted};
}

/* The count of bytes before the first quote, control character or `stop`; 0 if it is over 31. */
static inline size_t plain_length(const char *text, char stop)
{
#ifdef __SSE2__
    unsigned found = 0;
    for (size_t half = 0; half < 2 && !found; half++) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)text + half);
        const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
        const __m128i stops =
            _mm_cmpeq_epi8(bytes, _mm_set1_epi8(stop)) | _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"'));
        found |= (unsigned)_mm_movemask_epi8(controls | stops) << 16 * half;
    }
    return found ? (size_t)__builtin_ctz(found) : 0;
#else
    size_t length = 0;
    while (length < 32 && (unsigned char)text[length] >= ' ' && text[length] != '"' &&
           text[length] != stop)
        length++;
    return length % 32;
#endif
}

/* The usual cell: short, with nothing to trim or undo. Returns its end, or NULL for any other. */
static inline const char *plain_cell(const ock_csv *csv, const char *at, ock_cell *cell)
{
    const bool quoted = *at == '"';
    const char *text = at + quoted;
    const size_t length = plain_length(text, quoted ? '"' : csv->separator);
    if (length == 0 || (text[length] == '"') != quoted || text[0] == ' ' || text[0] == '\xC2' ||
        text[length - 1] == ' ' || text[length - 1] == '\xA0')
        return NULL;
    const char *end = text + length + quoted;
    *cell = (ock_cell){.text = text, .length = length};
    return *end == csv->separator || ends_line(*end) ? end : NULL;
}

static const char *any_cell(const ock_csv *csv, const char *at, ock_cell *cell)
{
    at = skip_padding(csv, at);
    const char *end = *at == '"' ? closing_quote(at) : at, *quote = end;
    while (!separates(csv, *end) && !ends_line(*end))
        end++;
    if (quote > at && *quote && skip_padding(csv, quote + 1) >= end)
        *cell = trimmed(at + 1, quote, true);
    else
        *cell = trimmed(at, end, false);
    return end;
}

const char *ock_csv_cell(const ock_csv *csv, const char *at, ock_cell *cell)
{
    const char *end = plain_cell(csv, at, cell);
    if (!end)
        end = any_cell(csv, at, cell);
    if (csv->separator != ' ')
        return ends_line(*end) ? NULL : end + 1;
    end = skip_padding(csv, end);
    return ends_line(*end) ? NULL : end;
}

uint32_t ock_csv_plain_cells(const ock_csv *csv, bool last, size_t count, const char **cursors,
                             const char **texts, size_t *lengths)
{
    uint32_t left = 0;
    for (size_t i = 0; i < count; i++) {
        ock_cell cell;
        const char *end = plain_cell(csv, cursors[i], &cell);
        if (!end || ends_line(*end) != last ||
            (!last && csv->separator == ' ' && (is_padding(csv, end[1]) || ends_line(end[1])))) {
            left |= 1U << i;
            continue;
        }
        texts[i] = cell.text;
        lengths[i] = cell.length;
        cursors[i] = end + 1;
    }
    return left;
}

ock_cell ock_cell_unescape(ock_cell cell, ock_buffer *scratch)
{
    if (!cell.quoted ||
        (!memchr(cell.text, '"', cell.length) && !memchr(cell.text, '\r', cell.length)))
        return cell;
    ock_buffer_clear(scratch);
    for (const char *at = cell.text; at < cell.text + cell.length; at++) {
        ock_buffer_put(scratch, *at == '\r' ? "\n" : at, 1);
        at += *at == '"' || (at[0] == '\r' && at[1] == '\n');
    }
    return (ock_cell){.text = ock_buffer_text(scratch), .length = scratch->size};
}

ock_extent ock_csv_extent(const ock_csv *csv, const char *at)
{
    ock_extent extent = {0};
    while (at) {
        ock_cell cell;
        at = ock_csv_cell(csv, at, &cell);
        extent.cells++;
        if (cell.length > 0)
            extent.filled = extent.cells;
    }
    return extent;
}

void ock_csv_next_line(const ock_csv *csv, ock_place *place)
{
    const char *end = place->at + strcspn(place->at, "\r\n");
    while (*end == '\0' && end < csv->source->end)
        end += 1 + strcspn(end + 1, "\r\n");
    *place = (ock_place){skip_line_end(end), place->line + 1};
}

static bool is_empty(const ock_csv *csv, const char *at)
{
    const char old_end_of_file = 0x1A;
    while (is_padding(csv, *at) || *at == csv->separator || *at == old_end_of_file ||
           (at[0] == '"' && at[1] == '"' && (separates(csv, at[2]) || ends_line(at[2]))))
        at += 1 + (*at == '"');
    return ends_line(*at);
}

/* A row may start with "#N/A", "#12" or "# 1 grade", so "#" alone does not make a comment. */
static bool is_comment(const ock_csv *csv, const char *at)
{
    at = skip_padding(csv, at);
    if (at[0] != '#')
        return false;
    const bool is_spaced = at[1] == ' ' || at[1] == '#' || ends_line(at[1]);
    if (is_spaced && (csv->width == 0 || csv->starts_with_numbers || csv->separator == ' '))
        return true;
    if (csv->width == 0)
        return false;
    ock_cell first;
    ock_csv_cell(csv, at, &first);
    if (ock_cell_is_missing(first))
        return false;
    const ock_extent extent = ock_csv_extent(csv, at);
    return extent.cells < csv->width || extent.filled > csv->width || extent.filled == 1;
}

/* A quote inside a cell, as in 5'11", is an ordinary character. */
static bool opens_cell(const ock_csv *csv, const char *record, const char *quote)
{
    while (quote > record && !separates(csv, quote[-1]) && is_padding(csv, quote[-1]))
        quote--;
    return quote == record || separates(csv, quote[-1]);
}

/* Moves from an opening quote to just past its partner. A quote that runs over lines must end its
 * cell: otherwise a stray one would swallow rows. */
static bool skip_quoted(const ock_csv *csv, ock_place *place)
{
    const char *close = closing_quote(place->at);
    size_t breaks = 0;
    for (const char *at = place->at; at < close; at++)
        breaks += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
    if (!*close)
        return false;
    *place = (ock_place){close + 1, place->line + breaks};
    const char next = *skip_padding(csv, close + 1);
    return breaks == 0 || separates(csv, close[1]) || separates(csv, next) || ends_line(next);
}

/* Returns the line's end, and sets *last_quote to its last quote or NULL. */
static const char *scan_line(const char *at, const char **last_quote)
{
#ifdef __SSE2__
    const char *quoted = NULL; /* the last sixteen bytes that had any */
    for (unsigned places = 1;; at += sizeof(__m128i)) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        const unsigned ends =
            (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')) |
                                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\r')) |
                                        _mm_cmpeq_epi8(bytes, _mm_setzero_si128()));
        const unsigned quotes =
            (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"'))) &
            ((ends - 1) & ~ends);
        quoted = quotes ? at : quoted;
        places = quotes ? quotes : places;
        if (ends) {
            *last_quote = quoted ? quoted + (31 - __builtin_clz(places)) : NULL;
            return at + __builtin_ctz(ends);
        }
    }
#else
    const size_t length = strcspn(at, "\r\n");
    *last_quote = memrchr(at, '"', length);
    return at + length;
#endif
}

/* A line's last quote that follows ordinary text leaves no cell open, whatever the others do. */
static bool follows_text(const ock_csv *csv, const char *line, const char *quote)
{
    return quote > line && quote[-1] != '"' && !separates(csv, quote[-1]) &&
           !is_padding(csv, quote[-1]);
}

static bool ends_in_zero_byte(const ock_csv *csv, const char *at)
{
    at += strcspn(at, "\r\n");
    return *at == '\0' && at < csv->source->end;
}

ock_record ock_csv_next_record(const ock_csv *csv, ock_place *place)
{
    const ock_record kind = is_empty(csv, place->at)     ? OCK_RECORD_EMPTY
                            : is_comment(csv, place->at) ? OCK_RECORD_COMMENT
                                                         : OCK_RECORD_ROW;
    const char *const stops = "\"\r\n", *quote = NULL;
    ock_place end = {scan_line(place->at, &quote), place->line};
    if (quote && kind == OCK_RECORD_ROW && !follows_text(csv, place->at, quote))
        end.at = place->at + strcspn(place->at, stops);
    for (; *end.at == '"'; end.at += strcspn(end.at, stops)) {
        if (!opens_cell(csv, place->at, end.at))
            end.at++;
        else if (!skip_quoted(csv, &end))
            return ends_in_zero_byte(csv, end.at) ? OCK_RECORD_BINARY : OCK_RECORD_OPEN_QUOTE;
    }
    if (*end.at == '\0' && end.at < csv->source->end)
        return OCK_RECORD_BINARY;
    *place = (ock_place){skip_line_end(end.at), end.line + 1};
    return kind;
}

ock_status ock_csv_refuse_record(const ock_csv *csv, ock_record record, size_t line,
                                 ock_error *error)
{
    if (record == OCK_RECORD_OPEN_QUOTE)
        return OCK_FAIL(error, "%s line %zu: a quote is opened and not closed; close or remove it",
                        csv->source->name, line);
    return OCK_FAIL(error,
                    "%s line %zu holds a zero byte, so it is not UTF-8 text; save the table as "
                    "CSV, or pass --encoding (such as UTF-16LE)",
                    csv->source->name, line);
}

ock_status ock_csv_refuse_ragged(const ock_csv *csv, ock_place row, ock_error *error)
{
    const size_t cells = ock_csv_extent(csv, row.at).cells;
    return OCK_FAIL(error,
                    "%s line %zu has %zu field%s, but the header on line %zu calls for %zu; %s, or "
                    "pass --separator or --skip if the header was misread",
                    csv->source->name, row.line, cells, ock_plural((double)cells), csv->header.line,
                    csv->width,
                    cells < csv->width ? "complete or remove the line"
                                       : "quote any value that holds the separator");
}

ock_status ock_csv_refuse_encoding(const ock_csv *csv, size_t line, ock_error *error)
{
    return OCK_FAIL(error,
                    "%s line %zu is not valid UTF-8; pass the file's --encoding, such as "
                    "windows-1252 or shift_jis",
                    csv->source->name, line);
}
