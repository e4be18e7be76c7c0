#include "base/dictionary.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"
#include "base/util.h"

enum { MOST_WORDS = INT32_MAX, UNIFIED_AT_ONCE = 64 };

/* Open addressing, at most half full. */
struct ock_dictionary_slot {
    uint32_t hash;
    uint32_t entry; /* the word's number plus one; 0 in a free slot */
};

static bool grow(ock_dictionary *dictionary)
{
    const size_t capacity = dictionary->capacity ? 2 * dictionary->capacity : 64;
    struct ock_dictionary_slot *slots =
        capacity <= UINT32_MAX ? calloc(capacity, sizeof *slots) : NULL;
    if (!slots)
        return false;
    ock_prefer_huge_pages(slots, capacity * sizeof *slots);
    for (size_t old = 0; old < dictionary->capacity; old++) {
        if (!dictionary->slots[old].entry)
            continue;
        size_t at = dictionary->slots[old].hash & (capacity - 1);
        while (slots[at].entry)
            at = (at + 1) & (capacity - 1);
        slots[at] = dictionary->slots[old];
    }
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->capacity = capacity;
    return true;
}

static bool is_word(const ock_dictionary *dictionary, size_t number, const char *text,
                    size_t length)
{
    const char *word = ock_dictionary_word(dictionary, number);
    return strncmp(word, text, length) == 0 && word[length] == '\0';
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
        (2 * dictionary->indexed >= dictionary->capacity && !grow(dictionary))) {
        dictionary->failed = true;
        return 0;
    }
    struct ock_dictionary_slot *slots = dictionary->slots;

    size_t at = hash & (dictionary->capacity - 1);
    for (; slots[at].entry; at = (at + 1) & (dictionary->capacity - 1))
        if (slots[at].hash == hash && is_word(dictionary, slots[at].entry - 1, text, length))
            return slots[at].entry - 1;
    const size_t number = ock_dictionary_append(dictionary, text, length);
    slots[at] = (struct ock_dictionary_slot){hash, (uint32_t)dictionary->count};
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
        if (dictionary->slots)
            __builtin_prefetch(&dictionary->slots[hashes[i] & (dictionary->capacity - 1)]);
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

/* Slots that threads fill together: a hash in the high half, and a number plus one in the low. */
typedef struct {
    _Atomic uint64_t *slots;
    uint64_t size;
} shared_index;

static uint32_t claim(const ock_dictionary *dictionary, shared_index index, size_t number,
                      uint64_t hash)
{
    for (size_t at = hash * index.size >> 32;; at = at + 1 < index.size ? at + 1 : 0) {
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(&index.slots[at], &held, hash << 32 | (number + 1)))
            return (uint32_t)number;
        const uint32_t other = (uint32_t)held - 1;
        if (held >> 32 == hash && strcmp(ock_dictionary_word(dictionary, other),
                                         ock_dictionary_word(dictionary, number)) == 0)
            return other;
    }
}

bool ock_dictionary_unify(const ock_dictionary *dictionary, int threads, uint32_t *chosen)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t count = dictionary->count;
    const shared_index index = {OCK_NEW_DENSE(&scratch, _Atomic uint64_t, 2 * count), 2 * count};
    if (!index.slots)
        return false;
#pragma omp parallel for schedule(dynamic, 256) num_threads(threads)
    for (size_t first = 0; first < count; first += UNIFIED_AT_ONCE) {
        const size_t end = ock_min(first + UNIFIED_AT_ONCE, count);
        for (size_t number = first; number < end; number++) {
            const char *word = ock_dictionary_word(dictionary, number);
            chosen[number] = (uint32_t)XXH3_64bits(word, strlen(word));
            __builtin_prefetch(&index.slots[chosen[number] * index.size >> 32], 1);
        }
        for (size_t number = first; number < end; number++)
            chosen[number] = claim(dictionary, index, number, chosen[number]);
    }
    return true;
}

void ock_dictionary_free(ock_dictionary *dictionary)
{
    free(dictionary->slots);
    ock_buffer_free(&dictionary->words);
    ock_arena_free(&dictionary->arena);
    *dictionary = (ock_dictionary){0};
}
