/* Numbers distinct strings in order of first appearance. */
#ifndef OCK_BASE_DICTIONARY_H
#define OCK_BASE_DICTIONARY_H

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    _Atomic uint64_t *slots;
    size_t size;
} ock_word_index;

/* A zeroed dictionary is empty. */
typedef struct {
    size_t count;
    size_t indexed; /* the words that a search can find */
    ock_word_index index;
    ock_buffer words; /* an array of const char * */
    ock_arena arena;  /* their text */
    bool failed;
} ock_dictionary;

/* The number of this text, which holds no NUL; a new text is copied. 0 on failure. O(length). */
size_t ock_dictionary_add(ock_dictionary *dictionary, const char *text, size_t length);
enum { OCK_DICTIONARY_BATCH = 16 };

typedef struct {
    size_t count;
    const char *texts[OCK_DICTIONARY_BATCH];
    size_t lengths[OCK_DICTIONARY_BATCH];
} ock_text_batch;

/* As ock_dictionary_add for each text, but their waits for memory overlap. */
void ock_dictionary_add_batch(ock_dictionary *dictionary, const ock_text_batch *batch,
                              size_t *numbers);
/* Gives the text a new number without looking for it, and no later search finds it. */
size_t ock_dictionary_append(ock_dictionary *dictionary, const char *text, size_t length);
/* Appends all the words of `donor` in that way, and empties it. */
void ock_dictionary_adopt(ock_dictionary *dictionary, ock_dictionary *donor);
/* Fills `chosen`, by number, so that equal words get the number of the same one of them. False when
 * memory has run out. O(text / threads). */
bool ock_dictionary_unify(const ock_dictionary *dictionary, int threads, uint32_t *chosen);
void ock_dictionary_free(ock_dictionary *dictionary);

static inline const char *ock_dictionary_word(const ock_dictionary *dictionary, size_t number)
{
    return ((const char *const *)dictionary->words.data)[number];
}

#endif
