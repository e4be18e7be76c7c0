/* The value, gradient and Hessian from the rows, where each class has a linear predictor. Most
 * columns are active in few classes, so each class has a pass over its own. */
#include <string.h>

#include "kernel/curved.h"
#include "select/lasso/active_set/from_rows.h"

/* Sorts coefficients by class: `listed` gets their columns, and `places` where each one was. */
static void group_by_class(ock_rows_smooth *self, const size_t *coefficients, size_t count)
{
    const size_t stride = self->base.stride;
    size_t *starts = memset(self->starts, 0, (self->base.classes + 2) * sizeof(size_t));
    for (size_t i = 0; i < count; i++)
        starts[ock_class_of(&self->base, coefficients[i]) + 2]++;
    for (size_t k = 1; k < self->base.classes; k++)
        starts[k + 1] += starts[k];
    for (size_t i = 0; i < count; i++) {
        const size_t k = ock_class_of(&self->base, coefficients[i]), at = starts[k + 1]++;
        self->listed[at] = coefficients[i] - k * stride;
        self->places[at] = i;
    }
}

static ock_column_list columns_of(const ock_rows_smooth *self, size_t k)
{
    return (ock_column_list){self->starts[k + 1] - self->starts[k], self->listed + self->starts[k]};
}

double ock_rows_move_classes(ock_smooth *base, bool measure)
{
    (void)measure;
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    const size_t rows = base->rows;
    const double unit = 1 / base->weight;
    group_by_class(self, base->active, base->active_count);
    for (size_t i = 0; i < base->active_count; i++)
        self->factors[i] = base->beta[base->active[self->places[i]]];
    for (size_t k = 0; k < base->classes; k++) {
        double *sums = memset(self->classes[k].residuals, 0, rows * sizeof(double));
        ock_view_combine(&self->view, columns_of(self, k), self->factors + self->starts[k],
                         ock_one_vector(sums));
        memcpy(self->linear + k * rows, sums, rows * sizeof(double));
    }
    const double loss =
        self->family->evaluate(&self->targets, self->linear, self->linear, self->curvatures);
    base->total_curvature = ock_total_curvature(&self->targets, self->curvatures);
    /* Backwards, as the last class's columns are still in the cache. */
    for (size_t k = base->classes; k-- > 0;) {
        double *residuals = self->classes[k].residuals;
        for (size_t i = 0; i < rows; i++)
            residuals[i] = self->linear[k * rows + i] * unit;
        ock_view_dots(&self->view, columns_of(self, k), ock_one_vector(residuals),
                      self->sums + self->starts[k]);
    }
    for (size_t i = 0; i < base->active_count; i++)
        base->gradient[base->active[self->places[i]]] = self->sums[i];
    return loss * unit / 2;
}

/* With c its curvatures and w its weight, a row's Hessian is diag(c) - c c' / w. */
void ock_rows_hessian_of_classes(ock_smooth *base, const size_t *columns, size_t listed,
                                 size_t count, double *products)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    const ock_curved_kernels *kernels = OCK_ISA_PICK(ock_curved);
    const size_t rows = base->rows, length = self->view.length, *last = columns + listed - count;
    double *weighted = self->pushed + count * length;
    double *apart = self->linear, *together = self->linear + rows; /* a factor for other classes */
    for (size_t c = 0; c < count; c++) {
        const size_t k = ock_class_of(base, last[c]);
        double *own = weighted + c * length;
        ock_view_read(&self->view, last[c] - k * base->stride, own);
        kernels->multiply(rows, self->fixed + k * rows, own, own);
    }
    group_by_class(self, columns, listed);
    for (size_t k = 0; k < base->classes; k++) {
        const ock_column_list own = columns_of(self, k);
        const double unit = 1 / base->weight;
        for (size_t i = 0; own.count > 0 && i < rows; i++) {
            apart[i] = -unit * self->fixed[k * rows + i] / ock_target_weight(&self->targets, i);
            together[i] = unit + apart[i];
        }
        for (size_t c = 0; own.count > 0 && c < count; c++)
            kernels->multiply(rows, ock_class_of(base, last[c]) == k ? together : apart,
                              weighted + c * length, self->pushed + c * length);
        ock_view_dots(&self->view, own, (ock_vectors){self->pushed, count, length}, self->sums);
        for (size_t c = 0; c < count; c++)
            for (size_t i = 0; i < own.count; i++)
                products[c * listed + self->places[self->starts[k] + i]] =
                    self->sums[c * own.count + i];
    }
}
