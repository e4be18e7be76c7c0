/* A text's first records, from which its layout is found. */
#ifndef OCK_INPUT_CSV_PREVIEW_H
#define OCK_INPUT_CSV_PREVIEW_H

#include "input/csv/syntax.h"

enum {
    OCK_PREVIEW_RECORDS = 200,
    OCK_EXAMINED_CELLS = 1000 /* of each record */
};

typedef struct {
    ock_place place;
    ock_extent extent;
    size_t numbers, words;
    ock_place comment; /* the one just above, if any */
} ock_previewed_record;

/* The first records, as one separator splits them. */
typedef struct {
    ock_csv csv;
    ock_previewed_record records[OCK_PREVIEW_RECORDS];
    size_t count;
    ock_record broken; /* what cut the sample short, if anything */
    size_t broken_line;
    ock_extent usual;
    double score;
} ock_preview;

ock_preview ock_csv_preview(const ock_csv *csv, char separator, ock_place start);
ock_previewed_record ock_csv_examine(const ock_csv *csv, ock_place place);

/* Whether the cell is missing in any spelling that a column of numbers may have. */
bool ock_csv_is_missing(const ock_csv *csv, ock_cell cell);
/* The decimal mark of a number: '\0' if it has none, and 'x' if the cell is no number. */
char ock_cell_decimal_mark(ock_cell cell);

#endif
