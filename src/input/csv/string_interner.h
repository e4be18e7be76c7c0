/* Numbers the words that one thread meets. Equal words usually get one number, but not always. */
#ifndef OCK_INPUT_CSV_STRING_INTERNER_H
#define OCK_INPUT_CSV_STRING_INTERNER_H

#include "base/dictionary.h"
#include "input/csv/syntax.h"

enum { OCK_RECENT_BITS = 10 };

/* A word of up to sixteen bytes, padded with zeros, and its number. */
typedef struct {
    uint64_t text[2];
    double number;
} ock_recent_word;

/* A zeroed interner lacks only `new_in_a_row`. */
typedef struct {
    ock_dictionary words;
    ock_buffer scratch;
    uint16_t *new_in_a_row; /* by column */
    ock_recent_word recent[1 << OCK_RECENT_BITS];
} ock_string_interner;

/* The number of the cell's word, or NaN if it is missing. */
double ock_intern_cell(ock_string_interner *self, size_t column, ock_cell cell);
/* The same for the plain cells that have a bit in `lanes`. It uses up `cells`. */
void ock_intern_plain_cells(ock_string_interner *self, size_t column, uint32_t lanes,
                            ock_text_batch *cells, double *numbers);
void ock_string_interner_free(ock_string_interner *self);

#endif
