/* Lists sets of columns from their products. A set's later columns are eliminated one by one, and
 * its first three are tested with a vector's worth of first columns at a time. */
#include "select/subset/listing.h"

#include "select/subset/lanes.h"

typedef struct {
    ock_tree *tree;
    const ock_listing *listing;
    size_t size, vectors;
    size_t slots[OCK_MOST_LISTED]; /* descending */
    floats *parts, *rests;         /* by slot: along the pivots in the lanes, and the square left */
} lister;

/* A lower triangle by rows, with its diagonal apart. Where a smaller set passes already the
 * diagonal is 0, and then every test passes, as does any that meets a NaN. */
typedef struct {
    floats *diagonal, *rows;
} matrix;

static float entry(const floats *vector, size_t slot)
{
    return ((const float *)vector)[slot];
}

static matrix next_level(const lister *self, matrix level)
{
    floats *room = level.rows + self->listing->count * self->vectors;
    return (matrix){room, room + self->vectors};
}

static void confirm_lanes(lister *self, float_marks failed, size_t first, size_t end)
{
    for (unsigned bits = float_bits(~failed); bits; bits &= bits - 1) {
        self->slots[self->size - 1] = first + (size_t)__builtin_ctz(bits);
        if (self->slots[self->size - 1] < end)
            ock_listing_confirm(self->tree, self->listing, self->slots, self->size);
    }
}

static void list_pairs(lister *self, matrix level, size_t count)
{
    for (size_t k = 1; k < count; k++)
        for (size_t v = 0; v * FLOATS < k; v++) {
            const floats product = level.rows[k * self->vectors + v];
            const float_marks failed =
                (product * product < level.diagonal[v] * entry(level.diagonal, k)) |
                (lane_numbers() >= (int32_t)(k - v * FLOATS));
            self->slots[0] = k;
            confirm_lanes(self, failed, v * FLOATS, k);
        }
}

OCK_INLINE float_marks fails(float product, floats part, floats rest, floats other_part,
                             floats other_rest)
{
    const floats left = product - part * other_part;
    return left * left < rest * other_rest;
}

/* Takes the columns of vector `v` out of each later one. */
OCK_INLINE void pivot_lanes(const lister *self, matrix level, size_t v, size_t count)
{
    const float_marks sound = level.diagonal[v] > 0;
    const floats scale = floats_where(sound, 1 / floats_sqrt(level.diagonal[v])), zero = {0};
    for (size_t j = v * FLOATS + 1; j < count; j++) {
        const float_marks before = lane_numbers() < (int32_t)(j - v * FLOATS);
        const floats part = floats_where(before, level.rows[j * self->vectors + v] * scale);
        self->parts[j] = part;
        self->rests[j] =
            floats_where(sound, floats_max(entry(level.diagonal, j) - part * part, zero)) +
            floats_where(~before, floats_all(1e30F));
    }
}

/* Two rows at a time, which halves the loads. */
OCK_INLINE bool any_triple(const lister *self, matrix level, size_t first, size_t count)
{
    const floats *parts = self->parts, *rests = self->rests;
    const size_t stride = self->vectors * FLOATS;
    float_marks failed = ~(float_marks){0};
    for (size_t k = first + (count - first) % 2; k < count; k += 2) {
        const float *row = (float *)level.rows + k * stride, *next = row + stride;
        const floats part = parts[k], rest = rests[k];
        const floats next_part = parts[k + 1], next_rest = rests[k + 1];
        failed &= fails(next[k], part, rest, next_part, next_rest);
        for (size_t j = first; j < k; j++)
            failed &= fails(row[j], parts[j], rests[j], part, rest) &
                      fails(next[j], parts[j], rests[j], next_part, next_rest);
    }
    return float_bits(~failed) != 0;
}

static void confirm_triples(lister *self, matrix level, size_t v, size_t count)
{
    for (size_t k = v * FLOATS + 2; k < count; k++)
        for (size_t j = v * FLOATS + 1; j < k; j++) {
            self->slots[self->size - 3] = k;
            self->slots[self->size - 2] = j;
            confirm_lanes(self,
                          fails(entry(level.rows + k * self->vectors, j), self->parts[j],
                                self->rests[j], self->parts[k], self->rests[k]),
                          v * FLOATS, j);
        }
}

static void list_triples(lister *self, matrix level, size_t count)
{
    for (size_t v = 0; v * FLOATS + 2 < count; v++) {
        pivot_lanes(self, level, v, count);
        if (any_triple(self, level, v * FLOATS + 1, count))
            confirm_triples(self, level, v, count);
    }
}

/* Sets `to` to the columns before `slot`, with that one taken out of them. */
static void eliminate(const lister *self, matrix from, size_t slot, matrix to)
{
    const size_t vectors = self->vectors;
    const floats *row = from.rows + slot * vectors, zero = {0};
    const float pivot = entry(from.diagonal, slot), inverse = pivot > 0 ? 1 / pivot : 0;
    for (size_t v = 0; v * FLOATS < slot; v++) {
        const floats slopes = row[v] * inverse;
        to.diagonal[v] = pivot > 0 ? floats_max(from.diagonal[v] - slopes * row[v], zero) : zero;
        for (size_t j = v * FLOATS + 1; j < slot; j++)
            to.rows[j * vectors + v] = from.rows[j * vectors + v] - slopes * entry(row, j);
    }
}

static void list_sets(lister *self, matrix level, size_t count, size_t size)
{
    if (size == 3) {
        list_triples(self, level, count);
        return;
    }
    const matrix next = next_level(self, level);
    for (size_t slot = size - 1; slot < count && !ock_listing_gave_up(self->listing); slot++) {
        self->slots[self->size - size] = slot;
        eliminate(self, level, slot, next);
        list_sets(self, next, slot, size - 1);
    }
}

/* X'X - e e', where e = X'y / √g. */
static void take_out_response(const lister *self, matrix level)
{
    const ock_listing *listing = self->listing;
    const double fall = ock_needed_fall(self->tree, listing, self->size);
    const double stretch = fall > 0 ? 1 / sqrt(fall) : 0;
    const float kept = fall > 0 ? (float)(1 - OCK_FLOAT_MARGIN) : 0;
    floats *along = self->parts;
    for (size_t v = 0; v < self->vectors; v++) {
        const doubles *responses = (const doubles *)listing->responses + 2 * v;
        const floats e = floats_of(responses[0] * stretch, responses[1] * stretch);
        const floats left =
            kept * load_floats(listing->squares + v * FLOATS) - (float)listing->blur - e * e;
        along[v] = floats_where(left > 0, e);
        level.diagonal[v] = floats_where(left > 0, left);
    }
    for (size_t v = 0; v < self->vectors; v++)
        for (size_t j = v * FLOATS + 1; j < listing->count; j++)
            level.rows[j * self->vectors + v] =
                load_floats(listing->products + j * listing->stride + v * FLOATS) -
                along[v] * entry(along, j);
}

void OCK_ISA_NAME(ock_list_products)(ock_tree *tree, const ock_listing *listing, size_t size)
{
    const size_t count = listing->count, vectors = ock_padded(count) / FLOATS;
    if (size < 2) {
        for (size_t slot = 0; slot < (size == 1 ? count : 1); slot++)
            ock_listing_confirm(tree, listing, &slot, size);
        return;
    }
    floats *room = ock_tree_workspace(tree, &tree->scratch,
                                      (2 * count + size * (count + 1) * vectors) * sizeof(floats));
    if (!room)
        return;
    lister self = {tree, listing, size, vectors, .parts = room, .rests = room + count};
    const matrix top = {room + 2 * count, room + 2 * count + vectors};
    take_out_response(&self, top);
    if (size == 2)
        list_pairs(&self, top, count);
    else
        list_sets(&self, top, count, size);
}
