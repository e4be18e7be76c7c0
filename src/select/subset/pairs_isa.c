/* Lists pairs among thousands of dense columns. This is the fast path "subset.pairs".
 *
 * A pair passes if |x'z - e e'| >= q q' (see tiles_isa.c), and for most columns q is near 1. The
 * rows that have not been multiplied yet can add at most the product of their lengths, so a few
 * dozen rows usually show that no pair of a tile passes. Columns are sorted by q, which gathers
 * those that need many rows in few tiles. */
#include <float.h>
#include <math.h>

#include "base/sort.h"
#include "select/subset/columns.h"
#include "select/subset/listing.h"

#if defined(__AVX512F__)
enum { LANES = 16, HEIGHT = 8 };
#elif defined(__AVX2__)
enum { LANES = 8, HEIGHT = 4 };
#else
enum { LANES = 4, HEIGHT = 4 };
#endif

/* A tile is HEIGHT columns against a panel, and is tested after each STAGE of rows. A BLOCK of
 * panels stays in the cache while the others pass by. */
enum { HALVES = 2, PANEL = HALVES * LANES, STAGE = 8, BLOCK = 8 };

#define UNROLLED _Pragma("GCC unroll 16")

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), may_alias));
typedef int32_t marks __attribute__((vector_size(LANES * sizeof(float))));

/* A panel is made of lines of PANEL numbers: q; e and the coordinates that are projected out; and
 * for each stage its rows and the length of the rest. */
typedef struct {
    ock_tree *tree;
    const ock_listing *listing;
    size_t height, taken, stages, lines;
    ock_keyed *order; /* of the slots, with OCK_NONE as padding */
    float *panels;
    size_t untested; /* stages with which a tile starts, as its neighbour needed more */
} lister;

static float *panel_of(const lister *self, size_t place)
{
    return self->panels + place / PANEL * self->lines * PANEL + place % PANEL;
}

/* Sets a column's rows and lengths, from the last stage to the first. */
static void put_rows(const lister *self, size_t slot, float *stages)
{
    const ock_listing *listing = self->listing;
    const ock_unfactored *source = self->tree->problem->unfactored;
    const double *values = source ? ock_view_stored(listing->view, listing->columns[slot]).values
                                  : listing->x + slot * listing->stride;
    double rest = 0;
    for (size_t stage = self->stages; stage-- > 0;) {
        float *own = stages + stage * (STAGE + 1) * PANEL;
        own[(size_t)STAGE * PANEL] = sqrtf((float)rest);
        double squares = 0;
        for (size_t i = 0, row = stage * STAGE; i < STAGE; i++, row++) {
            const double value =
                row >= self->height ? 0 : values[row] * (source ? source->roots[row] : 1);
            own[i * PANEL] = (float)value;
            squares += value * value;
        }
        rest += squares;
    }
}

/* Where one column passes already, q is 0. Padding has no rows, and fails with all but those. */
static void put_column(const lister *self, size_t place, double fall)
{
    const ock_listing *listing = self->listing;
    const size_t slot = self->order[place].index;
    float *own = panel_of(self, place);
    if (slot == OCK_NONE) {
        for (size_t line = 0; line < self->lines; line++)
            own[line * PANEL] = line == 0;
        return;
    }
    const double e = fall > 0 ? listing->responses[slot] / sqrt(fall) : INFINITY;
    const double whole = listing->view ? 1 : listing->squares[slot];
    const double error = OCK_FLOAT_MARGIN + 2 * FLT_EPSILON * (double)self->lines;
    const double left = listing->squares[slot] - error * whole - e * e;
    own[0] = left > 0 ? (float)sqrt(left) : 0;
    own[PANEL] = left > 0 ? (float)e : 0;
    for (size_t k = 1; k < self->taken; k++)
        own[(1 + k) * PANEL] = (float)listing->coordinates[(k - 1) * listing->stride + slot];
    put_rows(self, slot, own + (1 + self->taken) * PANEL);
}

/* Sorts the slots [first, end) into the places from `place`, and returns the end of their panels.
 */
static size_t put_columns(const lister *self, size_t first, size_t end, size_t place)
{
    const ock_listing *listing = self->listing;
    const size_t count = ock_round_up(end - first, PANEL);
    const double fall = ock_needed_fall(self->tree, listing, 2);
    for (size_t i = 0, slot = first; i < count; i++, slot++)
        self->order[place + i] =
            slot < end
                ? (ock_keyed){pow(listing->responses[slot], 2) / listing->squares[slot], slot}
                : (ock_keyed){INFINITY, OCK_NONE};
    ock_sort_keyed(count, self->order + place);
    for (size_t i = 0; i < count; i++)
        put_column(self, place + i, fall);
    return place + count;
}

OCK_INLINE void add_lines(vector sums[HEIGHT][HALVES], float sign, const float *few,
                          const float *panel, size_t count)
{
    for (; count > 0; count--, few += PANEL, panel += PANEL) {
        UNROLLED
        for (size_t i = 0; i < HEIGHT; i++) {
            UNROLLED
            for (size_t h = 0; h < HALVES; h++)
                sums[i][h] += sign * few[i] * ((const vector *)panel)[h];
        }
    }
}

/* Negative where a pair is sure to fail. The lengths of the rest are at `line`. */
OCK_INLINE vector excess(vector sum, const float *few, const float *panel, size_t h, size_t line)
{
    const vector size = (vector)((marks)sum & INT32_MAX);
    return size + few[line] * ((const vector *)(panel + line))[h] -
           few[0] * ((const vector *)panel)[h];
}

OCK_INLINE bool all_fail(vector sums[HEIGHT][HALVES], const float *few, const float *panel,
                         size_t line)
{
    marks signs = ~(marks){0};
    UNROLLED
    for (size_t i = 0; i < HEIGHT; i++) {
        UNROLLED
        for (size_t h = 0; h < HALVES; h++)
            signs &= (marks)excess(sums[i][h], few + i, panel, h, line);
    }
    int32_t sign = -1;
    for (size_t lane = 0; lane < LANES; lane++)
        sign &= signs[lane];
    return sign < 0;
}

static void confirm(const lister *self, const float *excesses, size_t later, size_t earlier)
{
    for (size_t i = 0; i < HEIGHT; i++)
        for (size_t j = 0; j < PANEL && earlier + j < later + i; j++) {
            const size_t a = self->order[later + i].index, b = self->order[earlier + j].index;
            const size_t slots[] = {ock_max(a, b), ock_min(a, b)};
            if (!(excesses[i * PANEL + j] < 0) && slots[0] != OCK_NONE)
                ock_listing_confirm(self->tree, self->listing, slots, 2);
        }
}

/* Tests the HEIGHT columns from place `later` against the panel at `earlier`. */
static void scan_tile(lister *self, size_t later, size_t earlier)
{
    const float *few = panel_of(self, later), *panel = panel_of(self, earlier);
    vector sums[HEIGHT][HALVES], excesses[HEIGHT][HALVES];
    UNROLLED
    for (size_t i = 0; i < HEIGHT; i++)
        sums[i][0] = sums[i][1] = (vector){0};
    add_lines(sums, -1, few + PANEL, panel + PANEL, self->taken);
    size_t line = self->taken * PANEL;
    for (size_t stage = 0; stage < self->stages; stage++) {
        add_lines(sums, 1, few + line + PANEL, panel + line + PANEL, STAGE);
        line += (size_t)(STAGE + 1) * PANEL;
        if (stage >= self->untested && all_fail(sums, few, panel, line)) {
            self->untested = ock_min(stage - (stage > 0), self->untested + 1);
            return;
        }
    }
    UNROLLED
    for (size_t i = 0; i < HEIGHT; i++) {
        UNROLLED
        for (size_t h = 0; h < HALVES; h++)
            excesses[i][h] = excess(sums[i][h], few + i, panel, h, line);
    }
    confirm(self, (const float *)excesses, later, earlier);
}

bool OCK_ISA_NAME(ock_list_pairs)(ock_tree *tree, const ock_listing *listing, size_t first)
{
    const size_t places = ock_round_up(first, PANEL) + ock_round_up(listing->count - first, PANEL);
    lister self = {tree, listing,
                   .height = listing->view ? listing->view->sample->count : listing->rows,
                   .taken = 1 + (listing->view ? listing->rows : 0)};
    self.stages = ock_ceil_div(self.height, STAGE);
    self.lines = 1 + self.taken + self.stages * (STAGE + 1);
    self.panels = ock_tree_workspace(tree, &tree->scratch,
                                     places * (self.lines * sizeof(float) + sizeof(ock_keyed)));
    if (!self.panels)
        return false;
    self.order = (ock_keyed *)(self.panels + places * self.lines);
    const size_t start = put_columns(&self, 0, first, 0), step = (size_t)BLOCK * PANEL;
    put_columns(&self, first, listing->count, start);
    for (size_t block = start; block < places; block += step) {
        const size_t end = ock_min(places, block + step);
        for (size_t earlier = 0; earlier < end; earlier += PANEL)
            for (size_t later = ock_max(block, earlier); later < end; later += HEIGHT)
                scan_tile(&self, later, earlier);
        if (ock_tree_must_stop(tree))
            return false;
    }
    return true;
}
