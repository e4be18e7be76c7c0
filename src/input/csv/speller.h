/* Numbers the words that one thread meets. Equal words usually get one number, but not always. */
#ifndef OCK_INPUT_CSV_SPELLER_H
#define OCK_INPUT_CSV_SPELLER_H

#include "base/dictionary.h"
#include "input/csv/syntax.h"

enum { OCK_RECENT_BITS = 10 };

/* A word of up to sixteen bytes, padded with zeros, and its number. */
typedef struct {
    uint64_t text[2];
    double number;
} ock_recent_word;

/* A zeroed speller lacks only `new_in_a_row`. */
typedef struct {
    ock_dictionary words;
    ock_buffer scratch;
    uint16_t *new_in_a_row; /* by column */
    ock_recent_word recent[1 << OCK_RECENT_BITS];
} ock_speller;

/* The number of the cell's word, or NaN if it is missing. */
double ock_spell(ock_speller *self, size_t column, ock_cell cell);
/* The same for the plain cells that have a bit in `lanes`. It uses up `cells`. */
void ock_spell_plain(ock_speller *self, size_t column, uint32_t lanes, ock_text_batch *cells,
                     double *numbers);
void ock_speller_free(ock_speller *self);

#endif
