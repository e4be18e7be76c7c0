/* Lists pairs and triples among thousands of columns, forming X'X a tile at a time. With a triple's
 * last column and the response taken out, the other two pass if |a - l l' - e e'| >= q q'. */
#include "base/util.h"
#include "select/subset/lanes.h"
#include "select/subset/listing.h"

/* Products are formed for a band of tiles at once, as a sparse column is expanded for each. */
enum { TILE = 96, BAND = 16 * TILE };

/* The terms of the test for all columns, once the pivot (if any) is in. */
typedef struct {
    float *l, *e, *q;
    size_t pivot; /* the last column of a triple; for pairs, the count of columns */
} lens;

typedef struct {
    ock_tree *tree;
    const ock_listing *listing;
    size_t size;
    ock_slots rows, columns; /* of the tile */
    ock_slots band;
    double *products;
    floats *strips; /* the tile in single precision, a vector of columns at a time; NaN if unused */
} lister;

/* `row` holds the pivot's products. Where a smaller set passes already, q is 0. */
static void focus(const lister *self, const lens *view, const double *restrict row)
{
    const ock_listing *listing = self->listing;
    const double *restrict squares = listing->squares, *restrict responses = listing->responses;
    double fall = ock_needed_fall(self->tree, listing, self->size), scale = 0, along = 0;
    if (view->pivot < listing->count) {
        scale = 1 / sqrt(squares[view->pivot] * (1 - 1e-13));
        along = responses[view->pivot] * scale;
        fall -= along * along;
    }
    const double stretch = fall > 0 ? 1 / sqrt(fall) : 0;
    const double kept = fall > 0 ? 1 - OCK_FLOAT_MARGIN : 0;
    float *restrict l = view->l, *restrict e = view->e, *restrict q = view->q;
    const size_t end = ock_padded(view->pivot);
#pragma omp simd simdlen(8)
    for (size_t k = 0; k < end; k++) {
        const double lk = row[k] * scale, ek = (responses[k] - lk * along) * stretch;
        const float left = (float)(kept * squares[k] - lk * lk - ek * ek);
        l[k] = left > 0 ? (float)lk : 0;
        e[k] = left > 0 ? (float)ek : 0;
        q[k] = sqrtf(left > 0 ? left : 0);
    }
}

static void fill_strips(const lister *self)
{
    const size_t stride = ock_padded(self->band.end - self->band.first);
    floats *strip = self->strips;
    for (size_t k = self->columns.first; k < self->columns.end; k += FLOATS, strip += TILE)
        for (size_t j = ock_max(self->rows.first, k + 1); j < self->rows.end; j++) {
            const size_t row = j - self->rows.first;
            const floats values = load_floats(self->products + row * stride + k - self->band.first);
            strip[row] = (floats)((float_marks)values | (lane_numbers() >= (int32_t)(j - k)));
        }
}

OCK_INLINE float_marks passes(const lens *view, floats products, size_t j, size_t k)
{
    const floats l = *(floats *)(view->l + k), e = *(floats *)(view->e + k);
    return floats_abs(products - view->l[j] * l - view->e[j] * e) >=
           view->q[j] * *(floats *)(view->q + k);
}

static void confirm_strip(const lister *self, const lens *view, const floats *strip, ock_slots rows,
                          size_t k)
{
    for (size_t j = rows.first; j < rows.end; j++)
        for (unsigned bits = float_bits(passes(view, strip[j - self->rows.first], j, k)); bits;
             bits &= bits - 1) {
            const size_t slots[] = {view->pivot, j, k + (size_t)__builtin_ctz(bits)};
            ock_listing_confirm(self->tree, self->listing, slots + 3 - self->size, self->size);
        }
}

static void scan_tile(const lister *self, const lens *view)
{
    const floats *strip = self->strips;
    for (size_t k = self->columns.first; k < self->columns.end; k += FLOATS, strip += TILE) {
        const ock_slots rows = {ock_max(self->rows.first, k + 1),
                                ock_min(self->rows.end, view->pivot)};
        float_marks any = {0};
#pragma GCC unroll 4
        for (size_t j = rows.first; j < rows.end; j++)
            any |= passes(view, strip[j - self->rows.first], j, k);
        if (float_bits(any))
            confirm_strip(self, view, strip, rows, k);
    }
}

/* Tests through each lens the pairs whose later column is one of `later`. */
static bool scan(lister *self, const lens *views, size_t count, ock_slots later)
{
    for (size_t row = later.first; row < later.end; row += TILE) {
        self->rows = (ock_slots){row, ock_min(later.end, row + TILE)};
        for (size_t column = 0; column + 1 < self->rows.end; column += TILE) {
            self->columns = (ock_slots){column, ock_min(self->rows.end, column + TILE)};
            if (column % BAND == 0) {
                self->band = (ock_slots){column, ock_min(self->rows.end, column + BAND)};
                ock_listing_multiply(self->listing, self->rows, self->band, self->products);
            }
            fill_strips(self);
            for (size_t v = 0; v < count; v++)
                scan_tile(self, &views[v]);
            if (ock_tree_must_stop(self->tree))
                return false;
        }
    }
    return true;
}

bool OCK_ISA_NAME(ock_list_by_tiles)(ock_tree *tree, const ock_listing *listing, size_t size,
                                     size_t first)
{
    const size_t count = listing->count, padded = ock_padded(count), area = (size_t)TILE * TILE;
    const size_t most = size == 2 ? 1 : ock_pivots_at_once(listing),
                 products = ock_max(TILE * ock_min(BAND, padded), most * padded);
    float *room = ock_tree_workspace(tree, &tree->scratch,
                                     (area + 3 * most * padded + 2 * products) * sizeof(float));
    if (!room)
        return false;
    lister self = {tree, listing, size, .strips = (floats *)room,
                   .products = (double *)(room + area + 3 * most * padded)};
    lens views[OCK_MOST_PIVOTS];
    for (size_t v = 0; v < most; v++) {
        float *own = room + area + 3 * v * padded;
        views[v] = (lens){own, own + padded, own + 2 * padded, count};
    }
    if (size == 2) {
        focus(&self, views, listing->squares);
        return scan(&self, views, 1, (ock_slots){first, count});
    }
    for (; first < count; first += most) {
        const size_t end = ock_min(count, first + most);
        ock_listing_multiply(listing, (ock_slots){first, end}, (ock_slots){0, end}, self.products);
        for (size_t v = 0; v < end - first; v++) {
            views[v].pivot = first + v;
            focus(&self, &views[v], self.products + v * ock_padded(end));
        }
        if (!scan(&self, views, end - first, (ock_slots){0, end - 1}))
            return false;
    }
    return true;
}
