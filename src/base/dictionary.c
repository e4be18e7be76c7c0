#include "base/dictionary.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"
#include "base/util.h"

enum { MOST_WORDS = INT32_MAX, UNIFIED_AT_ONCE = 64 };

/* The index is open addressing, at most half full. A slot holds a word's hash in its high half and
 * its number plus one in its low half, or 0 if it is free. */
static uint64_t slot_for(uint32_t hash, size_t number)
{
    return (uint64_t)hash << 32 | (number + 1);
}

static size_t number_in(uint64_t slot)
{
    return (uint32_t)slot - 1;
}

static uint64_t slot_at(ock_word_index index, size_t at)
{
    return atomic_load_explicit(&index.slots[at], memory_order_relaxed);
}

static size_t home_of(ock_word_index index, uint32_t hash)
{
    return (uint64_t)hash * index.size >> 32;
}

static size_t after(ock_word_index index, size_t at)
{
    return at + 1 < index.size ? at + 1 : 0;
}

static bool grow(ock_word_index *index)
{
    ock_word_index larger = {.size = index->size ? 2 * index->size : 64};
    larger.slots = larger.size <= UINT32_MAX ? calloc(larger.size, sizeof *larger.slots) : NULL;
    if (!larger.slots)
        return false;
    ock_prefer_huge_pages(larger.slots, larger.size * sizeof *larger.slots);
    for (size_t old = 0; old < index->size; old++) {
        const uint64_t slot = slot_at(*index, old);
        if (!slot)
            continue;
        size_t at = home_of(larger, (uint32_t)(slot >> 32));
        while (slot_at(larger, at))
            at = after(larger, at);
        atomic_init(&larger.slots[at], slot);
    }
    free(index->slots);
    *index = larger;
    return true;
}

static bool is_word(const ock_dictionary *dictionary, size_t number, const char *text,
                    size_t length)
{
    const char *word = ock_dictionary_word(dictionary, number);
    return strncmp(word, text, length) == 0 && word[length] == '\0';
}

/* Moves `at` on to the text's slot and returns what that holds, or to a free one and returns 0. */
static inline uint64_t probe(const ock_dictionary *dictionary, ock_word_index index,
                             const char *text, size_t length, uint32_t hash, size_t *at)
{
    for (;; *at = after(index, *at)) {
        const uint64_t slot = slot_at(index, *at);
        if (!slot || (slot >> 32 == hash && is_word(dictionary, number_in(slot), text, length)))
            return slot;
    }
}

size_t ock_dictionary_append(ock_dictionary *dictionary, const char *text, size_t length)
{
    const char *word = ock_arena_string(&dictionary->arena, text, length);
    OCK_PUT(&dictionary->words, word);
    dictionary->failed |= !word || dictionary->words.failed || dictionary->count >= MOST_WORDS;
    return dictionary->failed ? 0 : dictionary->count++;
}

static inline size_t add_hashed(ock_dictionary *dictionary, const char *text, size_t length,
                                uint32_t hash)
{
    if (dictionary->failed ||
        (2 * dictionary->indexed >= dictionary->index.size && !grow(&dictionary->index))) {
        dictionary->failed = true;
        return 0;
    }
    size_t at = home_of(dictionary->index, hash);
    const uint64_t slot = probe(dictionary, dictionary->index, text, length, hash, &at);
    if (slot)
        return number_in(slot);
    const size_t number = ock_dictionary_append(dictionary, text, length);
    if (dictionary->failed)
        return 0;
    atomic_init(&dictionary->index.slots[at], slot_for(hash, number));
    dictionary->indexed++;
    return number;
}

size_t ock_dictionary_add(ock_dictionary *dictionary, const char *text, size_t length)
{
    return add_hashed(dictionary, text, length, (uint32_t)XXH3_64bits(text, length));
}

void ock_dictionary_add_batch(ock_dictionary *dictionary, const ock_text_batch *batch,
                              size_t *numbers)
{
    uint32_t hashes[OCK_DICTIONARY_BATCH];
    for (size_t i = 0; i < batch->count; i++) {
        hashes[i] = (uint32_t)XXH3_64bits(batch->texts[i], batch->lengths[i]);
        if (dictionary->index.slots)
            __builtin_prefetch(&dictionary->index.slots[home_of(dictionary->index, hashes[i])]);
    }
    for (size_t i = 0; i < batch->count; i++)
        numbers[i] = add_hashed(dictionary, batch->texts[i], batch->lengths[i], hashes[i]);
}

void ock_dictionary_adopt(ock_dictionary *dictionary, ock_dictionary *donor)
{
    ock_buffer_put(&dictionary->words, donor->words.data, donor->words.size);
    ock_arena_adopt(&dictionary->arena, &donor->arena);
    dictionary->count += donor->count;
    dictionary->failed |=
        donor->failed || dictionary->words.failed || dictionary->count > MOST_WORDS;
    ock_dictionary_free(donor);
}

/* Enters a word in an index that threads fill together. Returns the number of the first of its
 * equals to be entered. */
static uint32_t claim(const ock_dictionary *dictionary, ock_word_index index, size_t number,
                      size_t length, uint32_t hash)
{
    const char *word = ock_dictionary_word(dictionary, number);
    size_t at = home_of(index, hash);
    for (uint64_t slot = 0;
         !atomic_compare_exchange_strong(&index.slots[at], &slot, slot_for(hash, number));) {
        slot = probe(dictionary, index, word, length, hash, &at);
        if (slot)
            return (uint32_t)number_in(slot);
    }
    return (uint32_t)number;
}

bool ock_dictionary_unify(const ock_dictionary *dictionary, int threads, uint32_t *chosen)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t count = dictionary->count;
    const ock_word_index index = {OCK_NEW_DENSE(&scratch, _Atomic uint64_t, 2 * count), 2 * count};
    if (!index.slots)
        return false;
#pragma omp parallel for schedule(dynamic, 256) num_threads(threads)
    for (size_t first = 0; first < count; first += UNIFIED_AT_ONCE) {
        const size_t end = ock_min(first + UNIFIED_AT_ONCE, count);
        size_t lengths[UNIFIED_AT_ONCE];
        for (size_t number = first; number < end; number++) {
            const char *word = ock_dictionary_word(dictionary, number);
            lengths[number - first] = strlen(word);
            chosen[number] = (uint32_t)XXH3_64bits(word, lengths[number - first]);
            __builtin_prefetch(&index.slots[home_of(index, chosen[number])], 1);
        }
        for (size_t number = first; number < end; number++)
            chosen[number] =
                claim(dictionary, index, number, lengths[number - first], chosen[number]);
    }
    return true;
}

void ock_dictionary_free(ock_dictionary *dictionary)
{
    free(dictionary->index.slots);
    ock_buffer_free(&dictionary->words);
    ock_arena_free(&dictionary->arena);
    *dictionary = (ock_dictionary){0};
}
