/* Finds where each row starts. */
#ifndef OCK_INPUT_CSV_ROWS_H
#define OCK_INPUT_CSV_ROWS_H

#include "base/arena.h"
#include "input/csv/syntax.h"

typedef struct {
    size_t count, first_line;
} ock_line_tally;

typedef struct {
    size_t count;
    const char **starts; /* and last the end of the text */
    double *lines;
    ock_line_tally comments, hash_rows; /* the latter are data, though they start with "# " */
} ock_csv_rows;

/* `starts` is put in `scratch` and `lines` in `kept`. O(bytes / threads). */
ock_status ock_csv_find_rows(const ock_csv *csv, int threads, ock_arena *scratch, ock_arena *kept,
                             ock_csv_rows *rows, ock_error *error);

static inline ock_place ock_csv_row(const ock_csv_rows *rows, size_t row)
{
    return (ock_place){rows->starts[row], (size_t)rows->lines[row]};
}

#endif
