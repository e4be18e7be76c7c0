/* Settles what a column of words is: numbers spelled another way, logicals, or text. */
#ifndef OCK_INPUT_CSV_WORDS_H
#define OCK_INPUT_CSV_WORDS_H

#include "data/design.h"
#include "input/csv/cells.h"

typedef enum {
    OCK_COLUMN_ANY,
    OCK_COLUMN_LABELS, /* numbers only if that keeps its distinct values apart */
    OCK_COLUMN_TEXT
} ock_column_kind;

typedef struct {
    const ock_csv *csv;
    const ock_csv_rows *rows;
    const ock_dictionary *words;
    ock_frame *frame; /* takes notes, and labels that were spelled anew */
    size_t unit_notes;
    size_t label_count; /* in all the fields so far */
    size_t *labels;     /* for each word: what that count became when it was last made a label */
} ock_csv_words;

/* The field holds numbers of words, and gets its type and values. Its labels point into the
 * dictionary. O(rows). */
ock_status ock_csv_settle_words(ock_csv_words *words, ock_column_kind kind, ock_field *field,
                                ock_error *error);
/* Makes the numbers that --na-values lists missing, in a column of numbers. */
void ock_csv_blank_numbers(const ock_csv_words *words, double *values);

#endif
