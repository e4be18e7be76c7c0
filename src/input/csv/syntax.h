/* Records and cells of delimited text: RFC 4180, widened to what people save. */
#ifndef OCK_INPUT_CSV_SYNTAX_H
#define OCK_INPUT_CSV_SYNTAX_H

#include <stdint.h>

#include "base/names.h"
#include "input/source.h"

/* A place in the text, with its line number. */
typedef struct {
    const char *at;
    size_t line;
} ock_place;

/* A text and how it is laid out. */
typedef struct {
    const ock_source *source;
    char separator; /* a space stands for any run of spaces and tabs */
    char decimal;
    bool decimal_is_given, decimal_is_known;
    ock_names na_values;
    ock_place header, body;
    bool header_is_short;     /* it has no cell above the row names */
    bool starts_with_numbers; /* the first column holds them, so "# 1" is no value of it */
    size_t width;             /* cells in a row; 0 until it is known */
} ock_csv;

/* Without its padding and outer quotes. Inner quotes are still doubled. */
typedef struct {
    const char *text;
    size_t length;
    bool quoted; /* may be false where that makes no difference */
} ock_cell;

/* Reads the cell at `at`. Returns the start of the next one, or NULL if the record ends. */
const char *ock_csv_cell(const ock_csv *csv, const char *at, ock_cell *cell);

/* Reads the usual cells among those at `count` cursors: short, with nothing to trim or undo, and
 * followed by a separator or, if `last`, a line end. Moves their cursors on, and returns a bit for
 * each of the others. */
uint32_t ock_csv_plain_cells(const ock_csv *csv, bool last, size_t count, const char **cursors,
                             const char **texts, size_t *lengths);

/* The cell's own text: in the source, or in `scratch` if quotes or line ends had to be undone. */
ock_cell ock_cell_unescape(ock_cell cell, ock_buffer *scratch);

typedef struct {
    size_t cells;
    size_t filled; /* up to the last cell that is not empty */
} ock_extent;

ock_extent ock_csv_extent(const ock_csv *csv, const char *at);

typedef enum {
    OCK_RECORD_ROW,
    OCK_RECORD_EMPTY,
    OCK_RECORD_COMMENT,
    OCK_RECORD_OPEN_QUOTE,
    OCK_RECORD_BINARY
} ock_record;

/* Says what kind of record starts at `place`, and moves past it unless it is broken. */
ock_record ock_csv_next_record(const ock_csv *csv, ock_place *place);
/* Moves past one line, whatever it holds. */
void ock_csv_next_line(const ock_csv *csv, ock_place *place);

static inline bool ock_record_is_broken(ock_record record)
{
    return record == OCK_RECORD_OPEN_QUOTE || record == OCK_RECORD_BINARY;
}

/* The messages for a broken record, a row with too few or too many cells, and invalid UTF-8. */
ock_status ock_csv_refuse_record(const ock_csv *csv, ock_record record, size_t line,
                                 ock_error *error);
ock_status ock_csv_refuse_ragged(const ock_csv *csv, ock_place row, ock_error *error);
ock_status ock_csv_refuse_encoding(const ock_csv *csv, size_t line, ock_error *error);

#endif
