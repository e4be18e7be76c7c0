/* Text without quoting, whose words are separated by spaces or tabs. */
#ifndef OCK_INPUT_BANK_LINES_H
#define OCK_INPUT_BANK_LINES_H

#include <strings.h>

#include "input/csv/value.h"

enum { OCK_STORED_WORDS = 6 };

typedef struct {
    ock_source source;
    const char *next;
    char ending;   /* of a line */
    size_t number; /* of the current line, from 1 */
    size_t count;  /* of its words, of which the first few are stored */
    ock_cell words[OCK_STORED_WORDS];
} ock_lines;

ock_status ock_lines_open(const char *path, ock_lines *lines, ock_error *error);
void ock_lines_free(ock_lines *lines);
/* Moves to the next line that has a word. False at the end. */
bool ock_lines_next(ock_lines *lines);

/* Ignores letter case. */
static inline bool ock_word_is(ock_cell word, const char *text)
{
    return word.length == strlen(text) && strncasecmp(word.text, text, word.length) == 0;
}

static inline ock_cell ock_word_of(const char *text)
{
    return (ock_cell){.text = text, .length = strlen(text)};
}

#endif
