/* Finds the columns that should enter, among those that the strong rule thinks likely. */
#include "select/lasso/active_set/from_rows.h"

/* Keeps the listed columns that the 16-bit bounds cannot clear at these residuals. */
static size_t keep_close(ock_rows_smooth *self, ock_class_residuals *own, size_t count,
                         const double *residuals, double l1, bool note)
{
    if (!self->bounds.quantised || count == 0)
        return count;
    ock_dot_bounds_set(&self->bounds, 0, residuals, 1);
    ock_bound_dots(&self->bounds, self->listed, count, 1, self->sums);
    ock_strong_rule_narrow(&own->rule, self->listed, count, self->sums);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t j = self->listed[i];
        if (self->sums[i] > l1 * self->base.penalties[j])
            self->listed[kept++] = j;
        else if (note)
            ock_strong_rule_note(&own->rule, j, self->sums[i]);
    }
    return kept;
}

/* Judges by the `foreseen` residuals, if they are given. */
static size_t list_entrants(ock_rows_smooth *self, ock_class_residuals *own, const double *foreseen,
                            double l1, double slack, ock_entrant *found)
{
    const ock_vectors vectors = {own->residuals, foreseen ? 2 : 1, self->view.length};
    const double *judged = foreseen ? foreseen : own->residuals;
    size_t count =
        ock_strong_rule_list(&own->rule, judged, self->base.is_active + own->first, self->listed);
    count = keep_close(self, own, count, judged, l1, foreseen);
    if (count == 0)
        return 0;
    ock_rows_products(self, self->listed, count, vectors);
    size_t entrants = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t j = self->listed[i];
        const double gradient = self->sums[foreseen ? count + i : i];
        const double excess = fabs(gradient) - l1 * self->base.penalties[j];
        self->base.gradient[own->first + j] = self->sums[i];
        if (foreseen || excess > slack)
            ock_strong_rule_note(&own->rule, j, gradient);
        if (excess > slack)
            found[entrants++] = (ock_entrant){own->first + j, gradient, excess};
    }
    return entrants;
}

size_t ock_rows_foresee(ock_smooth *base, double l1, double slack, double ahead, ock_entrant *found)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    size_t count = 0;
    for (ock_class_residuals *own = self->classes; own < self->classes + base->classes; own++) {
        for (size_t i = 0; i < self->view.length; i++) {
            own->foreseen[i] = own->residuals[i] + ahead * (own->residuals[i] - own->previous[i]);
            own->previous[i] = own->residuals[i];
        }
        ock_strong_rule_advance(&own->rule, own->foreseen, l1);
        count += list_entrants(self, own, own->foreseen, l1, slack, found + count);
    }
    return count;
}

size_t ock_rows_violators(ock_smooth *base, double l1, double slack, ock_entrant *found)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    size_t count = 0;
    for (size_t k = 0; k < base->classes; k++)
        count += list_entrants(self, &self->classes[k], NULL, l1, slack, found + count);
    return count;
}

/* The column with the greatest bound gives a level that the others must pass to be read at all. */
static double top_of_class(ock_rows_smooth *self, ock_class_residuals *own)
{
    const ock_smooth *base = &self->base;
    const double *residuals = own->residuals;
    double *sizes = self->factors, most = 0;
    size_t count = 0, best = 0;
    for (size_t j = 0; j < self->columns; j++)
        if (base->penalties[j] > 0)
            self->listed[count++] = j;
    if (self->bounds.quantised && count > 0) {
        ock_dot_bounds_set(&self->bounds, 0, residuals, 1);
        ock_bound_dots(&self->bounds, self->listed, count, 1, sizes);
    }
    for (size_t i = 0; i < count; i++) {
        sizes[i] = self->bounds.quantised ? sizes[i] / base->penalties[self->listed[i]] : INFINITY;
        best = sizes[i] < 1e50 && !(sizes[i] < sizes[best] && sizes[best] < 1e50) ? i : best;
    }
    for (size_t turn = 0; turn < count; turn++) {
        const size_t i = (best + turn) % count, j = self->listed[i];
        if (sizes[i] <= most)
            continue;
        ock_rows_products(self, &j, 1, ock_one_vector(own->residuals));
        sizes[i] = fabs(self->sums[0]) / base->penalties[j];
        most = fmax(most, sizes[i]);
    }
    ock_strong_rule_advance(&own->rule, residuals, most);
    for (size_t i = 0; i < count; i++)
        ock_strong_rule_note(&own->rule, self->listed[i],
                             sizes[i] * base->penalties[self->listed[i]]);
    return most;
}

double ock_rows_top(ock_smooth *base)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    double most = 0;
    for (size_t k = 0; k < base->classes; k++)
        most = fmax(most, top_of_class(self, &self->classes[k]));
    return most;
}
