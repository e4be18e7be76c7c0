/* What a piece of text stands for, and how R would sort it. */
#ifndef OCK_DATA_DESIGN_WORDS_H
#define OCK_DATA_DESIGN_WORDS_H

#include "base/arena.h"

enum { OCK_NUMBER_TEXT = 32, OCK_LONGEST_AMOUNT = 64 };

/* NaN unless all of the text is one decimal number. */
double ock_word_number(const char *text);
/* 1 for true, t or yes and 0 for false, f or no, in any letter case; else NaN. */
double ock_word_truth(const char *text);
/* Writes 15 digits at most if they read back exactly, else 17. */
const char *ock_number_word(double number, char text[OCK_NUMBER_TEXT]);

/* Whether a whole number has so many digits that another could give the same double. */
bool ock_word_has_excess_digits(const char *text);

/* A percentage or a sum of money, taken apart. */
typedef struct {
    char number[OCK_LONGEST_AMOUNT]; /* its sign, digits and marks */
    char unit[OCK_LONGEST_AMOUNT];
} ock_amount;

/* Whether the text is like 20%, -$1,200.50, ($5), 3,50 € or USD 12. If not, the unit is "". */
bool ock_word_amount(const char *text, ock_amount *amount);

/* The composed form (NFC), which canonically equal Unicode has in common: the text itself, or a
 * copy. The arena records a failure. */
const char *ock_word_composed(const char *text, ock_arena *arena);
/* What look-alikes have in common. It lacks letter case, full-width forms, invisible characters,
 * repeated spaces, full stops that are final or abbreviate, and a leading "# ". The arena records a
 * failure. */
const char *ock_word_folded(const char *text, ock_arena *arena);

/* The order of English locales, whatever the machine's own: punctuation, digits, then letters;
 * accents and then letter case (lower first) only break ties. Like strcmp. */
int ock_collate(const char *a, const char *b);

#endif
