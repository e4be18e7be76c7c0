#include "select/subset/incumbents.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

double ock_key_of(const ock_subset_problem *problem, double loss)
{
    if (loss <= problem->perfect)
        return 0;
    int exponent = 0;
    const double fraction = frexp(loss, &exponent);
    return ldexp(rint(fraction / OCK_KEY_SPREAD) * OCK_KEY_SPREAD, exponent);
}

int ock_incumbent_compare(double key, const size_t *columns, size_t size,
                          const ock_incumbent *entry)
{
    if (key != entry->key)
        return key < entry->key ? -1 : 1;
    for (size_t i = 0; i < size; i++)
        if (columns[i] != entry->columns[i])
            return columns[i] < entry->columns[i] ? -1 : 1;
    return 0;
}

ock_status ock_incumbents_open(const ock_subset_problem *problem, size_t top,
                               ock_incumbents *incumbents, ock_error *error)
{
    const size_t sizes = problem->largest + 1;
    *incumbents =
        (ock_incumbents){problem, top, .lists = calloc(sizes, sizeof(ock_buffer) + sizeof(bool))};
    if (!incumbents->lists)
        return OCK_NO_MEMORY(error);
    incumbents->unfitted = (bool *)(incumbents->lists + sizes);
    return OCK_OK;
}

void ock_incumbents_free(ock_incumbents *incumbents)
{
    for (size_t size = 0; incumbents->lists && size <= incumbents->problem->largest; size++)
        ock_buffer_free(&incumbents->lists[size]);
    free(incumbents->lists);
    *incumbents = (ock_incumbents){0};
}

static size_t entry_bytes(size_t size)
{
    return sizeof(ock_incumbent) + size * sizeof(size_t);
}

size_t ock_incumbents_count(const ock_incumbents *incumbents, size_t size)
{
    return incumbents->lists[size].size / entry_bytes(size);
}

const ock_incumbent *ock_incumbents_entry(const ock_incumbents *incumbents, size_t size,
                                          size_t index)
{
    return (const ock_incumbent *)(incumbents->lists[size].data + index * entry_bytes(size));
}

const ock_incumbent *ock_incumbents_bar(const ock_incumbents *incumbents, size_t size)
{
    return ock_incumbents_count(incumbents, size) < incumbents->top
               ? NULL
               : ock_incumbents_entry(incumbents, size, incumbents->top - 1);
}

bool ock_incumbents_add(ock_incumbents *incumbents, double key, const size_t *columns, size_t size)
{
    size_t count = ock_incumbents_count(incumbents, size), low = 0, high = count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const int order = ock_incumbent_compare(key, columns, size,
                                                ock_incumbents_entry(incumbents, size, middle));
        if (order == 0)
            return false;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == incumbents->top)
        return false;
    const size_t bytes = entry_bytes(size);
    if (count < incumbents->top) {
        incumbents->failed |= !ock_buffer_extend(&incumbents->lists[size], bytes);
        count++;
    }
    if (incumbents->failed)
        return false;
    ock_incumbent *entry = (ock_incumbent *)(incumbents->lists[size].data + low * bytes);
    memmove((char *)entry + bytes, entry, (count - 1 - low) * bytes);
    entry->key = key;
    memcpy(entry->columns, columns, size * sizeof *columns);
    return true;
}

double ock_incumbents_score(const ock_incumbents *incumbents, size_t size, size_t index)
{
    return ock_subset_score(incumbents->problem, ock_incumbents_entry(incumbents, size, index)->key,
                            size);
}

/* Merges the sizes' lists, and returns the score of the last winner. */
static double pick_winners(const ock_incumbents *incumbents, size_t *counts)
{
    double least = INFINITY;
    for (size_t taken = 0; taken < incumbents->top; taken++) {
        size_t winner = OCK_NONE;
        for (size_t size = 0; size <= incumbents->problem->largest; size++) {
            if (counts[size] == ock_incumbents_count(incumbents, size))
                continue;
            const double score = ock_incumbents_score(incumbents, size, counts[size]);
            if (winner == OCK_NONE || score < least) {
                least = score;
                winner = size;
            }
        }
        if (winner == OCK_NONE)
            return INFINITY;
        counts[winner]++;
    }
    return least;
}

void ock_incumbents_winners(const ock_incumbents *incumbents, size_t *counts)
{
    memset(counts, 0, (incumbents->problem->largest + 1) * sizeof *counts);
    pick_winners(incumbents, counts);
}

double ock_incumbents_score_bar(const ock_incumbents *incumbents)
{
    if (!incumbents->problem->only_best)
        return INFINITY;
    size_t *counts = calloc(incumbents->problem->largest + 1, sizeof *counts);
    const double bar = counts ? pick_winners(incumbents, counts) : INFINITY;
    free(counts);
    return bar;
}

void ock_incumbents_pack(const ock_incumbents *incumbents, ock_packing packing, ock_buffer *buffer)
{
    for (size_t size = 0; size <= incumbents->problem->largest; size++) {
        const size_t count = ock_incumbents_count(incumbents, size);
        const size_t packed = packing == OCK_PACK_ALL    ? count
                              : packing == OCK_PACK_BARS ? count == incumbents->top
                                                         : count > 0;
        ock_buffer_put_block(buffer,
                             packed ? ock_incumbents_entry(incumbents, size, count - packed) : NULL,
                             packed * entry_bytes(size));
    }
    ock_buffer_put(buffer, incumbents->unfitted, (incumbents->problem->largest + 1) * sizeof(bool));
}

ock_status ock_incumbents_unpack(ock_incumbents *incumbents, ock_reader *reader, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_incumbent *entry = ock_arena_alloc(&arena, 1, entry_bytes(incumbents->problem->largest));
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t size = 0; size <= incumbents->problem->largest && reader->left > 0; size++)
        for (ock_reader list = ock_reader_block(reader); list.left >= entry_bytes(size);) {
            ock_reader_get(&list, entry, entry_bytes(size));
            ock_incumbents_add(incumbents, entry->key, entry->columns, size);
        }
    for (size_t size = 0; size <= incumbents->problem->largest && reader->left > 0; size++) {
        bool unfitted = false;
        OCK_GET(reader, unfitted);
        incumbents->unfitted[size] |= unfitted;
    }
    OCK_CHECK_MEMORY(incumbents, error);
    return reader->failed ? OCK_FAIL(error, "the saved models are cut short") : OCK_OK;
}
