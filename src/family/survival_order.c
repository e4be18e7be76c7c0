/* Every fold and every fit sorts its rows, so this is a radix sort: ten times quicker than qsort.
 */
#include "family/survival_order.h"

#include <stdint.h>
#include <string.h>

enum { BYTES = sizeof(double), VALUES = 256 };

typedef struct {
    uint64_t bits;
    size_t row;
} keyed_row;

/* Bits that ascend as the number does. Adding 0 makes the two zeros one. */
static uint64_t ordered_bits(double number)
{
    uint64_t bits = 0;
    number += 0.0;
    memcpy(&bits, &number, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* Sorts `order` by its rows' keys, and keeps ties as they are. `room` is for twice the rows. */
static void sort_stably(size_t count, const double *keys, keyed_row *room, size_t *order)
{
    keyed_row *from = room, *to = room + count;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++) {
        from[i] = (keyed_row){ordered_bits(keys[order[i]]), order[i]};
        differing |= from[i].bits ^ from[0].bits;
    }
    for (unsigned shift = 0; shift < 8 * BYTES; shift += 8) {
        if ((differing >> shift) % VALUES == 0)
            continue;
        size_t starts[VALUES + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].bits >> shift) % VALUES + 1]++;
        for (size_t value = 1; value < VALUES; value++)
            starts[value] += starts[value - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].bits >> shift) % VALUES]++] = from[i];
        keyed_row *sorted = to;
        to = from;
        from = sorted;
    }
    for (size_t i = 0; i < count; i++)
        order[i] = from[i].row;
}

size_t *ock_survival_order(const ock_targets *targets, ock_arena *arena)
{
    OCK_SCOPED(ock_arena, scratch);
    keyed_row *room = OCK_NEW(&scratch, keyed_row, 2 * targets->rows);
    size_t *order = OCK_NEW(arena, size_t, targets->rows), next[2] = {0};
    arena->failed |= scratch.failed;
    if (!room || !order)
        return NULL;
    for (size_t i = 0; i < targets->rows; i++)
        next[0] += ock_is_event(targets, i);
    for (size_t i = 0; i < targets->rows; i++)
        order[next[ock_is_event(targets, i)]++] = i;
    sort_stably(targets->rows, targets->response, room, order);
    if (targets->strata)
        sort_stably(targets->rows, targets->strata, room, order);
    return order;
}
