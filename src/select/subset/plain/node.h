/* The nodes of a plain search, for its *_isa.c files. */
#ifndef OCK_SELECT_SUBSET_PLAIN_NODE_H
#define OCK_SELECT_SUBSET_PLAIN_NODE_H

#include <string.h>

#include "base/util.h"
#include "select/subset/lanes.h"
#include "select/subset/plain.h"

enum { MOST_VECTORS = OCK_MOST_PLAIN / DOUBLES };

/* The vectors that go with A or V. Slots that are not free hold rubbish. */
typedef struct {
    doubles diagonal[MOST_VECTORS], response[MOST_VECTORS];
    double change; /* in the loss, since the subtree's root */
} side;

/* The slots that nodes share, until so few are free that they are gathered into fewer. */
typedef struct {
    size_t vectors, stride; /* in vectors */
    const size_t *columns;
    const doubles *v;
    doubles *pivots; /* rows, whose outer products are to be taken from V */
} layout;

typedef struct {
    side v;
    size_t pivots;
    doubles costs[MOST_VECTORS]; /* of dropping each slot, whose number is in the last bits */
} dropping;

typedef struct {
    const layout *slots;
    uint64_t free;
    const doubles *a; /* both triangles, with the columns that are in projected out */
    const side *in;
    const dropping *out;
    size_t depth, low, high; /* counts of the root's free columns: taken, and in a model */
    doubles *room;           /* for the nodes below */
} node;

/* What a node with a new layout points to. */
typedef struct {
    layout slots;
    size_t columns[OCK_MOST_PLAIN];
    side in;
    dropping out;
} gathering;

OCK_INLINE double entry(const doubles *vector, size_t slot)
{
    return ((const double *)vector)[slot];
}

/* The root and the division run side by side. */
OCK_INLINE double inverse_root(double value)
{
    return sqrt(value) * (1 / value);
}

OCK_INLINE doubles where_free(uint64_t free, size_t v, doubles values)
{
    return (doubles)(double_marks_of(free >> v * DOUBLES) & (double_marks)values);
}

/* Pivots on `row`, the slot's row of the matrix, and leaves it scaled in `scaled`. */
OCK_INLINE void pivot(const node *at, const side *from, size_t slot, const doubles *row,
                      doubles *scaled, side *to)
{
    const double scale = inverse_root(entry(from->diagonal, slot));
    const double along = entry(from->response, slot) * scale;
    for (size_t v = 0; v < at->slots->vectors; v++) {
        const doubles part = where_free(at->free, v, row[v]) * scale;
        scaled[v] = part;
        to->diagonal[v] = from->diagonal[v] - part * part;
        to->response[v] = from->response[v] - part * along;
    }
    to->change = from->change + along * along;
}

OCK_INLINE void row_of_v(const node *at, size_t slot, doubles *row)
{
    const layout *slots = at->slots;
    combine_doubles(slots->vectors, slots->v + slot * slots->stride, at->out->pivots,
                    (double *)slots->pivots + slot, slots->stride * DOUBLES, slots->pivots,
                    slots->stride, row);
}

/* None is zero, so any free slot beats the masked ones. */
OCK_INLINE void find_costs(size_t vectors, dropping *out)
{
    double_marks slots = double_lane_numbers();
    for (size_t v = 0; v < vectors; v++, slots += DOUBLES) {
        const doubles cost = out->v.response[v] * out->v.response[v] / out->v.diagonal[v] + 1e-200;
        out->costs[v] = (doubles)(((double_marks)cost & -OCK_MOST_PLAIN) | slots);
    }
}

OCK_INLINE void leave_out(node *at, size_t slot, dropping *out)
{
    doubles *row = at->slots->pivots + at->out->pivots * at->slots->stride;
    row_of_v(at, slot, row);
    pivot(at, &at->out->v, slot, row, row, &out->v);
    out->pivots = at->out->pivots + 1;
    find_costs(at->slots->vectors, out);
    at->out = out;
}

OCK_INLINE double highest_cost(const node *at)
{
    doubles most = {0};
    for (size_t v = 0; v < at->slots->vectors; v++)
        most = doubles_max(most, where_free(at->free, v, at->out->costs[v]));
    return doubles_highest(most);
}

OCK_INLINE size_t slot_of(double cost)
{
    uint64_t bits = 0;
    memcpy(&bits, &cost, sizeof bits);
    return bits % OCK_MOST_PLAIN;
}

OCK_INLINE size_t count_of(uint64_t slots)
{
    return (size_t)__builtin_popcountll(slots);
}

static inline double node_work(size_t width)
{
    return 90 + (double)(width * width) / 5;
}

static inline void load_side(const ock_inverse *inverse, size_t which, side *to)
{
    const size_t bytes = inverse->frame.stride * sizeof(double);
    memcpy(to->diagonal, ock_inverse_vector(inverse, 2 * which), bytes);
    memcpy(to->response, ock_inverse_vector(inverse, 2 * which + 1), bytes);
    to->change = 0;
}

/* The task's root, without its `in` side. */
static inline node start(const ock_plain_task *task, gathering *root)
{
    const ock_inverse *inverse = task->inverse;
    const ock_inverse_frame *frame = &inverse->frame;
    const size_t vectors = ock_ceil_div(frame->order, DOUBLES);
    root->slots =
        (layout){vectors, frame->stride / DOUBLES, frame->columns,
                 (doubles *)frame->matrices[OCK_SIDE_V], (doubles *)frame->pivots[OCK_SIDE_V]};
    load_side(inverse, OCK_SIDE_V, &root->out.v);
    root->out.pivots = inverse->pivots[OCK_SIDE_V];
    find_costs(vectors, &root->out);
    uint64_t free = 0;
    for (size_t v = 0; v < vectors; v++)
        free |= (uint64_t)double_bits(((doubles *)ock_inverse_vector(inverse, OCK_LIVE))[v] > 0)
                << v * DOUBLES;
    return (node){&root->slots, free,       (doubles *)frame->matrices[OCK_SIDE_A],
                  &root->in,    &root->out, 0,
                  task->low,    task->high, NULL};
}

#endif
