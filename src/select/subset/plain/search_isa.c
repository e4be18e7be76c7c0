#include "select/subset/plain/node.h"

/* A node gathers its free slots if that saves so many, and it has so many columns to take. */
enum { FEWEST_SAVED = 4, FEWEST_FOR_GATHERING = 6 };

typedef struct {
    ock_plain_task task;
    const double *ceilings; /* by the number of free columns taken */
    size_t taken[OCK_MOST_PLAIN];
    double work_left;
} searcher;

OCK_INLINE bool is_closed(const searcher *self, const node *at, size_t size)
{
    const double gap = self->task.gaps[size] - at->out->v.change;
    if (gap < 0)
        return true;
    uint64_t costlier = 0;
    for (size_t v = 0; v < at->slots->vectors; v++)
        costlier |= (uint64_t)double_bits(at->out->costs[v] > gap) << v * DOUBLES;
    return at->depth + count_of(costlier & at->free) > size;
}

/* Closes the largest sizes, and returns whether any size is left. */
OCK_INLINE bool narrow(const searcher *self, node *at)
{
    while (at->high >= at->low && is_closed(self, at, at->high))
        at->high--;
    return at->high >= at->low;
}

/* The products of a node's free columns, less those of the last pivot and of the response: a pair
 * may be useful if its block of that is not positive definite (see listing.h). */
typedef struct {
    const doubles *pivot;
    doubles along[MOST_VECTORS], diagonal[MOST_VECTORS];
} pair_test;

/* Negative where the slot's pair with one of vector `v` passes. */
OCK_INLINE doubles determinants(const node *at, const pair_test *test, size_t slot, size_t v)
{
    const doubles product = at->a[slot * at->slots->stride + v] -
                            entry(test->pivot, slot) * test->pivot[v] -
                            entry(test->along, slot) * test->along[v];
    return entry(test->diagonal, slot) * test->diagonal[v] - product * product;
}

static void offer_pairs(searcher *self, const node *at, const pair_test *test)
{
    for (uint64_t later = at->free; later; later &= later - 1)
        for (uint64_t earlier = at->free & ~later; earlier; earlier &= earlier - 1) {
            const size_t k = (size_t)__builtin_ctzll(later), j = (size_t)__builtin_ctzll(earlier);
            if (entry(test->diagonal, j) > 0 &&
                determinants(at, test, k, j / DOUBLES)[j % DOUBLES] > 0)
                continue;
            self->taken[at->depth + 1] = at->slots->columns[j];
            self->taken[at->depth + 2] = at->slots->columns[k];
            ock_tree_offer_with(self->task.tree, self->taken, at->depth + 3);
        }
}

/* Tries each pair of free slots after the one that `in` has just taken. */
OCK_INLINE void complete(searcher *self, const node *at, const side *in, const doubles *row)
{
    const size_t vectors = at->slots->vectors;
    const double fall = self->task.loss - in->change - self->ceilings[at->depth + 3];
    const double stretch = inverse_root(fall > 1e-100 ? fall : 1e-100);
    pair_test test;
    test.pivot = row;
    double_marks signs = {0};
    for (size_t v = 0; v < vectors; v++) {
        const doubles along = where_free(at->free, v, in->response[v]) * stretch;
        test.along[v] = along;
        test.diagonal[v] = where_free(at->free, v, in->diagonal[v] - along * along) +
                           where_free(~at->free, v, 1e100 - (doubles){0});
        signs |= (double_marks)test.diagonal[v];
    }
    for (size_t own = 0; own < vectors; own++) {
        for (size_t lane = 1; lane < DOUBLES; lane++)
            signs |= (double_marks)determinants(at, &test, own * DOUBLES + lane, own) &
                     (double_lane_numbers() < (int64_t)lane);
        for (size_t v = 0; v < own; v++)
            for (size_t lane = 0; lane < DOUBLES; lane++)
                signs |= (double_marks)determinants(at, &test, own * DOUBLES + lane, v);
    }
    if (double_bits(signs) || fall <= 0)
        offer_pairs(self, at, &test);
}

static void gather(const uint8_t *sources, size_t width, const doubles *from, doubles *to)
{
    for (size_t j = 0; j < width; j++)
        ((double *)to)[j] = entry(from, sources[j]);
}

static void gather_side(const uint8_t *sources, size_t width, const side *from, side *to)
{
    gather(sources, width, from->diagonal, to->diagonal);
    gather(sources, width, from->response, to->response);
    to->change = from->change;
}

/* Moves the node's free slots to the front of a new layout. */
static void compact(node *at, gathering *into)
{
    const size_t count = count_of(at->free), vectors = ock_ceil_div(count, DOUBLES);
    const size_t width = vectors * DOUBLES;
    uint8_t sources[OCK_MOST_PLAIN] = {0};
    uint64_t left = at->free;
    for (size_t j = 0; j < count; j++, left &= left - 1) {
        sources[j] = (uint8_t)__builtin_ctzll(left);
        into->columns[j] = at->slots->columns[sources[j]];
    }
    doubles *a = at->room, *v = a + width * vectors, row[MOST_VECTORS];
    for (size_t j = 0; j < width; j++) {
        gather(sources, width, at->a + sources[j] * at->slots->stride, a + j * vectors);
        row_of_v(at, sources[j], row);
        gather(sources, width, row, v + j * vectors);
    }
    gather_side(sources, width, at->in, &into->in);
    gather_side(sources, width, &at->out->v, &into->out.v);
    into->out.pivots = 0;
    find_costs(vectors, &into->out);
    into->slots = (layout){vectors, vectors, into->columns, v, v + width * vectors};
    *at = (node){
        &into->slots, ((uint64_t)1 << count) - 1, a, &into->in, &into->out, at->depth, at->low,
        at->high,     v + 2 * width * vectors};
}

/* Sets the room to A less the outer product of `row`. */
OCK_INLINE void update_products(const node *at, const doubles *row)
{
    const size_t vectors = at->slots->vectors, stride = at->slots->stride;
    const doubles *restrict from = at->a;
    doubles *restrict to = at->room;
    for (size_t own = 0; own < vectors; own++) {
        const doubles factors = row[own];
        for (size_t v = 0; v < vectors; v++) {
            const doubles part = row[v];
            for (size_t lane = 0, at_row = own * DOUBLES * stride + v; lane < DOUBLES;
                 lane++, at_row += stride)
                to[at_row] = from[at_row] - factors[lane] * part;
        }
    }
}

static void visit(searcher *self, node at);

/* Searches the models that hold the slot, which is no longer free. */
OCK_INLINE void take(searcher *self, const node *at, size_t slot)
{
    const size_t stride = at->slots->stride, width = at->slots->vectors * DOUBLES;
    side in;
    doubles row[MOST_VECTORS];
    self->taken[at->depth] = at->slots->columns[slot];
    self->work_left -= node_work(width);

    pivot(at, at->in, slot, at->a + slot * stride, row, &in);
    if (at->low == at->depth + 3)
        complete(self, at, &in, row);
    if (at->high == at->depth + 3)
        return;
    node child = {at->slots,
                  at->free,
                  at->room,
                  &in,
                  at->out,
                  at->depth + 1,
                  ock_max(at->low, at->depth + 4),
                  at->high,
                  at->room + width * stride};
    if (!narrow(self, &child))
        return;
    update_products(at, row);
    visit(self, child);
}

/* At least three columns are still to be taken. */
static void visit(searcher *self, node at)
{
    gathering gathered;
    dropping out;
    if (at.high >= at.depth + FEWEST_FOR_GATHERING &&
        count_of(at.free) + FEWEST_SAVED <= at.slots->vectors * DOUBLES)
        compact(&at, &gathered);
    while (at.high >= at.low && self->work_left > 0) {
        const double cost = highest_cost(&at), change = at.out->v.change + cost;
        const size_t slot = slot_of(cost);
        at.free &= ~((uint64_t)1 << slot);
        take(self, &at, slot);
        at.high = ock_min(at.high, at.depth + count_of(at.free));
        while (at.high >= at.low && self->task.gaps[at.high] < change)
            at.high--;
        if (at.high < at.low)
            return;
        leave_out(&at, slot, &out);
        narrow(self, &at);
    }
}

bool OCK_ISA_NAME(ock_plain_search)(const ock_plain_task *task, double most_work)
{
    ock_tree *tree = task->tree;
    gathering root;
    node at = start(task, &root);
    const size_t stride = task->inverse->frame.stride;
    const size_t matrices = task->high + 3 * stride / FEWEST_SAVED; /* taken, and gathered */
    at.room = ock_tree_workspace(tree, &tree->scratch, matrices * stride * stride * sizeof(double));
    if (!at.room)
        return true;
    load_side(task->inverse, OCK_SIDE_A, &root.in);
    for (size_t v = 0; v < root.slots.vectors; v++)
        root.in.diagonal[v] -= 2 * OCK_PRODUCT_BLUR;
    searcher self;
    self.task = *task;
    self.ceilings = tree->acceptance->ceilings + tree->in;
    self.work_left = most_work;
    visit(&self, at);
    tree->work += most_work - self.work_left;
    return self.work_left > 0;
}
