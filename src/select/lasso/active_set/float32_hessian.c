/* The Hessian from the single-precision copy, in 16 bits.
 *
 * With classes, a row's Hessian is the sum over pairs of c c' / w (e - e')(e - e')ᵀ, where c and c'
 * are the pair's curvatures and e and e' their unit vectors. So however the pairs' matrices are
 * rounded, a change to all classes alike has no curvature, as it should. */
#include <string.h>

#include "kernel/coarse.h"
#include "select/lasso/active_set/from_float32.h"

enum { ROWS = OCK_FLOAT32_ROWS, SPAN = OCK_FLOAT32_SPAN, BAND = 12 };

/* The share of its threshold from which a column's entries are formed in advance. */
static const double likely = 0.75;

ock_coarse_hessian ock_coarse_hessian_make(const ock_float32_smooth *self)
{
    ock_arena *arena = self->base.arena;
    const size_t classes = self->base.classes, stride = self->base.stride;
    const size_t pairs = ock_max(1, classes * (classes - 1) / 2);
    return (ock_coarse_hessian){.pairs = pairs,
                                .roots = OCK_NEW(arena, float, pairs * self->tiles * ROWS),
                                .products = OCK_NEW(arena, double, pairs *stride *stride),
                                .units = OCK_NEW(arena, double, stride),
                                .sums = OCK_NEW(arena, double, BAND *stride),
                                .coarse = OCK_NEW(arena, int16_t, stride * SPAN * ROWS),
                                .coarse_columns = OCK_NEW(arena, const int16_t *, stride),
                                .covered = OCK_NEW(arena, size_t, stride),
                                .index_of = OCK_NEW(arena, size_t, stride)};
}

static size_t pair_of(size_t k, size_t l)
{
    return ock_max(k, l) * (ock_max(k, l) - 1) / 2 + ock_min(k, l);
}

/* Of a pair of classes or, if the two are the same, of a family without any. */
static void set_roots(const ock_float32_smooth *self, size_t k, size_t l, float *roots)
{
    const double unit = 1 / self->base.weight;
    for (size_t tile = 0; tile < self->tiles; tile++, roots += ROWS) {
        const double *own = self->curvatures + ock_tile_start(self, tile, k);
        const double *other = self->curvatures + ock_tile_start(self, tile, l);
        const double *weights = self->targets.weights;
        for (size_t i = 0, count = ock_rows_in_tile(self, tile); i < count; i++) {
            const double share = k == l    ? 1
                                 : weights ? other[i] / weights[tile * ROWS + i]
                                           : other[i];
            /* The floor keeps products clear of the slow, subnormal numbers. */
            roots[i] = sqrtf((float)(own[i] * share * unit + 1e-18));
        }
    }
}

void ock_float32_fix_hessian(ock_smooth *base)
{
    ock_float32_smooth *self = (ock_float32_smooth *)base;
    ock_coarse_hessian *hessian = &self->hessian;
    if (base->classes == 1)
        set_roots(self, 0, 0, hessian->roots);
    for (size_t k = 1; k < base->classes; k++)
        for (size_t l = 0; l < k; l++)
            set_roots(self, k, l, hessian->roots + pair_of(k, l) * self->tiles * ROWS);
    for (size_t j = 0; j < base->stride; j++)
        hessian->index_of[j] = OCK_NONE;
    hessian->covered_count = 0;
}

/* Adds SPAN tiles' part of a pair's matrix, for the covered columns from `known` on. */
static void add_span(const ock_float32_smooth *self, size_t pair, size_t tile, size_t known)
{
    const ock_coarse_hessian *hessian = &self->hessian;
    const size_t count = hessian->covered_count, stride = self->base.stride;
    const size_t length = (size_t)SPAN * ROWS, tiles = ock_min(SPAN, self->tiles - tile);
    const float *roots = hessian->roots + (pair * self->tiles + tile) * ROWS;
    const int16_t **columns = hessian->coarse_columns;
    double *units = hessian->units;
    for (size_t i = 0; i < count; i++) {
        columns[i] = hessian->coarse + i * length;
        units[i] = OCK_ISA_PICK(ock_float32)
                       ->coarsen(ock_tile_at(self, tile) + hessian->covered[i] * ROWS,
                                 stride * ROWS, tiles, roots, hessian->coarse + i * length);
    }
    for (size_t first = known; first < count; first += BAND) {
        const size_t end = ock_min(first + BAND, count);
        OCK_ISA_PICK(ock_coarse)
            ->dots(ock_round_up(tiles * ROWS, OCK_COARSE_STEP), columns, end, columns + first,
                   end - first, hessian->sums, end);
        for (size_t j = first; j < end; j++)
            for (size_t i = 0; i <= j; i++)
                hessian->products[(j * stride + i) * hessian->pairs + pair] +=
                    hessian->sums[(j - first) * end + i] * units[i] * units[j];
    }
}

static void include(ock_coarse_hessian *hessian, size_t column)
{
    if (hessian->index_of[column] != OCK_NONE)
        return;
    hessian->index_of[column] = hessian->covered_count;
    hessian->covered[hessian->covered_count++] = column;
}

/* Extends the Hessian to the listed columns and to those likely to follow them. */
static void cover(ock_float32_smooth *self, const size_t *columns, size_t listed)
{
    const ock_smooth *base = &self->base;
    ock_coarse_hessian *hessian = &self->hessian;
    const size_t known = hessian->covered_count, row = base->stride * hessian->pairs;
    for (size_t i = 0; i < listed; i++)
        include(hessian, columns[i] % base->stride);
    for (size_t j = 0; j < base->width; j++)
        if (base->is_active[j] || 3 * base->active_count > base->stride ||
            (self->l1 > 0 && fabs(base->gradient[j]) > likely * self->l1 * base->penalties[j]))
            include(hessian, j % base->stride);
    memset(hessian->products + known * row, 0,
           (hessian->covered_count - known) * row * sizeof(double));
    for (size_t tile = 0; tile < self->tiles; tile += SPAN)
        for (size_t pair = 0; pair < hessian->pairs; pair++)
            add_span(self, pair, tile, known);
}

/* Given the pairs' entries for the same two columns. */
static double entry_of(size_t classes, const double *entries, size_t k, size_t l)
{
    double sum = classes > 1 ? 0 : *entries;
    if (k != l)
        return -entries[pair_of(k, l)];
    for (size_t other = 0; other < classes; other++)
        sum += other != k ? entries[pair_of(k, other)] : 0;
    return sum;
}

void ock_float32_hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                         double *products)
{
    ock_float32_smooth *self = (ock_float32_smooth *)base;
    const ock_coarse_hessian *hessian = &self->hessian;
    size_t *indices = self->listed, *classes = self->moved;
    for (size_t i = 0; i < listed; i++) {
        classes[i] = ock_class_of(base, columns[i]);
        const size_t column = columns[i] - classes[i] * base->stride;
        if (hessian->index_of[column] == OCK_NONE)
            cover(self, columns, listed);
        indices[i] = hessian->index_of[column];
    }
    for (size_t c = listed - count; c < listed; c++)
        for (size_t i = 0; i < listed; i++) {
            const size_t a = indices[c], b = indices[i];
            const size_t at = (ock_max(a, b) * base->stride + ock_min(a, b)) * hessian->pairs;
            *products++ = entry_of(base->classes, hessian->products + at, classes[c], classes[i]);
        }
}
