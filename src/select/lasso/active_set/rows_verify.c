/* Checks a batch of solutions against every column. */
#include <string.h>

#include "base/util.h"
#include "select/lasso/active_set/from_rows.h"

/* A few points of a batch, and the most by which a gradient over λ at the others can pass theirs.
 */
typedef struct {
    size_t knots;
    double margin;
} outline;

/* Below the first margin more knots do not pay; past the second, too few columns are cleared. */
static const double slight_bulge = 0.3, most_bulge = 0.55;

void ock_rows_remember(ock_smooth *base, size_t index)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    const size_t length = self->view.length;
    for (size_t k = 0; k < base->classes; k++)
        memcpy(self->classes[k].remembered + index * length, self->classes[k].residuals,
               length * sizeof(double));
}

/* Of the `size` listed columns, keeps the active ones and those whose bound over the first `probes`
 * of the batch comes within `margin` of their threshold. */
static size_t keep_unclear(ock_rows_smooth *self, size_t size, size_t probes, double margin,
                           double l1)
{
    size_t kept = 0;
    ock_bound_dots(&self->bounds, self->listed, size, probes, self->sums);
    for (size_t i = 0; i < size; i++) {
        const size_t j = self->listed[i];
        if (self->uses[self->checked->first + j] == 0 &&
            self->sums[i] + margin <= self->base.penalties[j])
            ock_strong_rule_note(&self->checked->rule, j, self->sums[i] * l1);
        else
            self->listed[kept++] = j;
    }
    return kept;
}

/* Over λ, the residuals of a stretch lie near the line between its two ends. This is the most by
 * which a gradient can exceed those at both ends, by the Cauchy-Schwarz inequality. */
static double bulge(const ock_rows_smooth *self, const ock_point *points, size_t start, size_t end)
{
    const size_t length = self->view.length;
    const double *first = self->checked->remembered + start * length,
                 *last = self->checked->remembered + end * length;
    const double from = 1 / points[start].l1, to = 1 / points[end].l1;
    double most = 0;
    for (size_t b = start + 1; b < end; b++) {
        const double *own = self->checked->remembered + b * length, unit = 1 / points[b].l1;
        double along = 0, span = 0, squares = 0;
#pragma omp simd reduction(+ : along, span)
        for (size_t i = 0; i < length; i++) {
            const double line = last[i] * to - first[i] * from;
            along += line * (own[i] * unit - first[i] * from);
            span += line * line;
        }
        const double share = fmax(0, fmin(1, along / span));
#pragma omp simd reduction(+ : squares)
        for (size_t i = 0; i < self->sample->count; i++) {
            const double off = own[i] * unit - (1 - share) * from * first[i] - share * to * last[i];
            squares += off * off / self->shares[i];
        }
        most = squares <= most ? most : squares;
    }
    return sqrt(most);
}

/* Lists the columns of a piece that need their exact gradients at the points. */
static size_t list_unsettled(ock_rows_smooth *self, size_t first, outline shape,
                             const ock_point *points, size_t count)
{
    const double l1 = points[count - 1].l1;
    size_t size = ock_min(OCK_VERIFIED_AT_ONCE, self->columns - first), kept = 0;
    bool measured = true;
    for (size_t b = 0; b < count; b++)
        measured &= points[b].measured;
    for (size_t i = 0; i < size; i++)
        self->listed[i] = first + i;
    if (shape.knots > 0)
        size = keep_unclear(self, size, shape.knots, shape.margin, l1);
    if (self->bounds.quantised)
        size = keep_unclear(self, size, count, 0, l1);
    for (size_t i = 0; i < size; i++)
        if (!measured || self->uses[self->checked->first + self->listed[i]] < count)
            self->listed[kept++] = self->listed[i];
    return kept;
}

static void check_listed(ock_rows_smooth *self, size_t listed, ock_point *points, size_t count)
{
    ock_rows_products(self, self->listed, listed,
                      (ock_vectors){self->checked->remembered, count, self->view.length});
    for (size_t b = 0; b < count; b++)
        ock_point_check(&self->base, self->checked->first, (ock_column_list){listed, self->listed},
                        self->sums + b * listed, &points[b]);
    for (size_t i = 0; i < listed; i++)
        ock_strong_rule_note(&self->checked->rule, self->listed[i],
                             self->sums[(count - 1) * listed + i]);
}

static size_t knot_at(size_t knot, size_t knots, size_t count)
{
    return knot * (count - 1) / (knots - 1);
}

/* The fewest evenly spaced points of a batch that bound the others closely, or none. */
static outline outline_of(const ock_rows_smooth *self, const ock_point *points, size_t count)
{
    static const size_t choices[] = {2, 3, 6};
    outline best = {0};
    for (size_t c = 0; c < OCK_COUNT(choices) && count > 2 * choices[c]; c++) {
        outline tried = {choices[c], 0};
        for (size_t k = 1; k < tried.knots; k++) {
            const double own = bulge(self, points, knot_at(k - 1, tried.knots, count),
                                     knot_at(k, tried.knots, count));
            tried.margin = own <= tried.margin ? tried.margin : own;
        }
        if (tried.margin < slight_bulge)
            return tried;
        best = tried.margin < most_bulge ? tried : best;
    }
    return best;
}

/* The knots become the first probes. */
static void aim_at_batch(ock_rows_smooth *self, const ock_point *points, size_t count, size_t knots)
{
    for (size_t b = 0, knot = 0, other = knots; b < count; b++) {
        const bool is_knot = knot < knots && b == knot_at(knot, knots, count);
        ock_dot_bounds_set(&self->bounds, is_knot ? knot++ : other++,
                           self->checked->remembered + b * self->view.length,
                           1 / fmax(points[b].l1, 1e-100));
    }
}

static void verify_class(ock_rows_smooth *self, ock_point *points, size_t count)
{
    const outline shape = self->bounds.quantised && points[count - 1].l1 > 0
                              ? outline_of(self, points, count)
                              : (outline){0};
    if (self->bounds.quantised)
        aim_at_batch(self, points, count, shape.knots);
    for (size_t first = 0; first < self->columns; first += OCK_VERIFIED_AT_ONCE) {
        const size_t listed = list_unsettled(self, first, shape, points, count);
        if (listed > 0)
            check_listed(self, listed, points, count);
    }
}

void ock_rows_verify(ock_smooth *base, ock_point *points, size_t count)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    memset(self->uses, 0, base->width);
    for (size_t b = 0; b < count; b++)
        for (size_t i = 0; i < points[b].count; i++)
            self->uses[points[b].columns[i]]++;
    for (size_t k = 0; k < base->classes; k++) {
        self->checked = &self->classes[k];
        verify_class(self, points, count);
    }
}
