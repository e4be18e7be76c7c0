#include "select/subset/board.h"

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

int ock_finding_compare(double key, const size_t *columns, size_t size, const ock_finding *entry)
{
    if (key != entry->key)
        return key < entry->key ? -1 : 1;
    for (size_t i = 0; i < size; i++)
        if (columns[i] != entry->columns[i])
            return columns[i] < entry->columns[i] ? -1 : 1;
    return 0;
}

ock_status ock_board_open(const ock_subset_problem *problem, size_t top, ock_board *board,
                          ock_error *error)
{
    const size_t sizes = problem->largest + 1;
    *board = (ock_board){problem, top, .lists = calloc(sizes, sizeof(ock_buffer) + sizeof(bool))};
    if (!board->lists)
        return OCK_NO_MEMORY(error);
    board->unfitted = (bool *)(board->lists + sizes);
    return OCK_OK;
}

void ock_board_free(ock_board *board)
{
    for (size_t size = 0; board->lists && size <= board->problem->largest; size++)
        ock_buffer_free(&board->lists[size]);
    free(board->lists);
    *board = (ock_board){0};
}

static size_t entry_bytes(size_t size)
{
    return sizeof(ock_finding) + size * sizeof(size_t);
}

size_t ock_board_count(const ock_board *board, size_t size)
{
    return board->lists[size].size / entry_bytes(size);
}

const ock_finding *ock_board_entry(const ock_board *board, size_t size, size_t index)
{
    return (const ock_finding *)(board->lists[size].data + index * entry_bytes(size));
}

const ock_finding *ock_board_bar(const ock_board *board, size_t size)
{
    return ock_board_count(board, size) < board->top ? NULL
                                                     : ock_board_entry(board, size, board->top - 1);
}

bool ock_board_add(ock_board *board, double key, const size_t *columns, size_t size)
{
    size_t count = ock_board_count(board, size), low = 0, high = count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const int order =
            ock_finding_compare(key, columns, size, ock_board_entry(board, size, middle));
        if (order == 0)
            return false;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == board->top)
        return false;
    const size_t bytes = entry_bytes(size);
    if (count < board->top) {
        board->failed |= !ock_buffer_extend(&board->lists[size], bytes);
        count++;
    }
    if (board->failed)
        return false;
    ock_finding *entry = (ock_finding *)(board->lists[size].data + low * bytes);
    memmove((char *)entry + bytes, entry, (count - 1 - low) * bytes);
    entry->key = key;
    memcpy(entry->columns, columns, size * sizeof *columns);
    return true;
}

double ock_board_score(const ock_board *board, size_t size, size_t index)
{
    return ock_subset_score(board->problem, ock_board_entry(board, size, index)->key, size);
}

/* Merges the sizes' lists, and returns the score of the last winner. */
static double pick_winners(const ock_board *board, size_t *counts)
{
    double least = INFINITY;
    for (size_t taken = 0; taken < board->top; taken++) {
        size_t winner = OCK_NONE;
        for (size_t size = 0; size <= board->problem->largest; size++) {
            if (counts[size] == ock_board_count(board, size))
                continue;
            const double score = ock_board_score(board, size, counts[size]);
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

void ock_board_winners(const ock_board *board, size_t *counts)
{
    memset(counts, 0, (board->problem->largest + 1) * sizeof *counts);
    pick_winners(board, counts);
}

double ock_board_score_bar(const ock_board *board)
{
    if (!board->problem->only_best)
        return INFINITY;
    size_t *counts = calloc(board->problem->largest + 1, sizeof *counts);
    const double bar = counts ? pick_winners(board, counts) : INFINITY;
    free(counts);
    return bar;
}

void ock_board_pack(const ock_board *board, ock_packing packing, ock_buffer *buffer)
{
    for (size_t size = 0; size <= board->problem->largest; size++) {
        const size_t count = ock_board_count(board, size);
        const size_t packed = packing == OCK_PACK_ALL    ? count
                              : packing == OCK_PACK_BARS ? count == board->top
                                                         : count > 0;
        ock_buffer_put_block(buffer, packed ? ock_board_entry(board, size, count - packed) : NULL,
                             packed * entry_bytes(size));
    }
    ock_buffer_put(buffer, board->unfitted, (board->problem->largest + 1) * sizeof(bool));
}

ock_status ock_board_unpack(ock_board *board, ock_reader *reader, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_finding *entry = ock_arena_alloc(&arena, 1, entry_bytes(board->problem->largest));
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t size = 0; size <= board->problem->largest && reader->left > 0; size++)
        for (ock_reader list = ock_reader_block(reader); list.left >= entry_bytes(size);) {
            ock_reader_get(&list, entry, entry_bytes(size));
            ock_board_add(board, entry->key, entry->columns, size);
        }
    for (size_t size = 0; size <= board->problem->largest && reader->left > 0; size++) {
        bool unfitted = false;
        OCK_GET(reader, unfitted);
        board->unfitted[size] |= unfitted;
    }
    OCK_CHECK_MEMORY(board, error);
    return reader->failed ? OCK_FAIL(error, "the saved models are cut short") : OCK_OK;
}
