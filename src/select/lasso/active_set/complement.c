#include "select/lasso/active_set/complement.h"

#include <cblas.h>
#include <string.h>

#include "base/sort.h"
#include "base/util.h"
#include "kernel/skinny.h"

enum { MOST_PIVOTS = 30 };

/* A gradient may pass its bound by this share. */
static const double slack = 1e-10;

void ock_complement_free(ock_complement *complement)
{
    ock_active_factor_free(&complement->factor);
    *complement = (ock_complement){0};
}

/* sum += Σ factors[i] times the inverse's columns[i]. */
static void add_columns(const ock_complement *self, const size_t *columns, size_t count,
                        const double *factors, double *sum)
{
    const size_t width = self->smooth->width;
    for (size_t i = 0; i < count; i++)
        self->pointers[i] = self->inverse + columns[i] * width;
    OCK_ISA_PICK(ock_skinny)
        ->combine((ock_panel){self->pointers, count, 0, width}, factors, 0, &sum, 1);
}

static void set_sign(ock_complement *self, size_t column, double sign)
{
    const double change = (sign - self->signs[column]) * self->smooth->penalties[column];
    add_columns(self, &column, 1, &change, self->pull);
    self->signs[column] = sign;
}

/* Factors the `count` columns that follow the factor's own in the inactive list. */
static ock_status extend_factor(ock_complement *self, size_t count, ock_error *error)
{
    for (const size_t end = self->factor.size + count; self->factor.size < end;) {
        const size_t size = self->factor.size, block = ock_min(OCK_APPEND_BLOCK, end - size);
        bool kept[OCK_APPEND_BLOCK];
        memset(kept, true, sizeof kept);
        for (size_t c = 0; c < block; c++) {
            const double *column = self->inverse + self->inactive[size + c] * self->smooth->width;
            for (size_t i = 0; i < size + block; i++)
                self->products[c * (size + block) + i] = column[self->inactive[i]];
        }
        OCK_TRY(ock_active_factor_reserve(&self->factor, block, error));
        ock_active_factor_append(&self->factor, block, self->products, NULL, kept);
    }
    return OCK_OK;
}

/* Activates the columns whose gradient is past its bound, and returns whether there were any. */
static bool activate(ock_complement *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->factor.size; i++) {
        const size_t j = self->inactive[i - count] = self->inactive[i];
        const double bound = self->lambda * self->smooth->penalties[j];
        if (!(fabs(self->gradients[i]) > bound * (1 + slack)))
            continue;
        set_sign(self, j, copysign(1, self->gradients[i]));
        self->values[count] = -self->signs[j] * bound;
        self->moving[count++] = i;
    }
    if (count > 0)
        ock_active_factor_remove(&self->factor, count, self->moving, self->values);
    return count > 0;
}

/* Solves for the inactive gradients until all are within bounds, and then for the coefficients. */
static void solve(ock_complement *self)
{
    for (size_t i = 0; i < self->factor.size; i++)
        self->values[i] =
            self->unpenalised[self->inactive[i]] - self->lambda * self->pull[self->inactive[i]];
    ock_active_factor_pose(&self->factor, self->values);
    do
        ock_active_factor_solve(&self->factor, self->gradients);
    while (activate(self));
    for (size_t j = 0; j < self->smooth->width; j++)
        self->beta[j] = self->lambda * self->pull[j];
    add_columns(self, self->inactive, self->factor.size, self->gradients, self->beta);
    for (size_t j = 0; j < self->smooth->width; j++)
        self->beta[j] = self->unpenalised[j] - self->beta[j];
}

static ock_status settle(ock_complement *self, double lambda, bool *settled, ock_error *error)
{
    self->lambda = lambda;
    *settled = false;
    for (size_t pivots = 0; pivots < MOST_PIVOTS && !*settled; pivots++) {
        solve(self);
        size_t count = 0;
        for (size_t j = 0; j < self->smooth->width; j++)
            if (self->beta[j] * self->signs[j] * self->smooth->penalties[j] < 0) {
                set_sign(self, j, 0);
                self->inactive[self->factor.size + count++] = j;
            }
        OCK_TRY(extend_factor(self, count, error));
        *settled = count == 0;
    }
    return ock_check_stop(error);
}

ock_status ock_complement_go(ock_complement *complement, double lambda, ock_point *point,
                             ock_error *error)
{
    const ock_smooth *smooth = complement->smooth;
    bool settled = true;
    do
        OCK_TRY(settle(complement, fmax(lambda, complement->lambda / 2), &settled, error));
    while (settled && complement->lambda > lambda);
    if (!settled) {
        ock_complement_free(complement);
        return OCK_OK;
    }
    double explained = 0;
    point->count = 0;
    for (size_t j = 0; j < smooth->width; j++) {
        if (complement->signs[j] == 0)
            continue;
        const double gradient = lambda * smooth->penalties[j] * complement->signs[j];
        explained += complement->beta[j] * (complement->correlations[j] + gradient);
        point->columns[point->count] = j;
        point->beta[point->count++] = complement->beta[j];
    }
    point->value = (smooth->spread * smooth->spread - explained) / 2;
    return OCK_OK;
}

/* The inverse is not exact enough for b, which does not shrink with λ; so b is refined once. */
static void fit_unpenalised(ock_complement *self, const ock_gram *gram)
{
    const size_t width = self->smooth->width;
    const double *scales = self->smooth->scales;
    double *slopes = self->beta, *gradient = self->values;
    for (int round = 0; round < 2; round++) {
        for (size_t j = 0; j < width; j++) {
            slopes[j] = self->unpenalised[j] * scales[j];
            gradient[j] = gram->cross[width * gram->order + j];
        }
        if (round > 0)
            cblas_dsymv(CblasColMajor, CblasLower, (int)width, -1, gram->cross, (int)gram->order,
                        slopes, 1, 1, gradient, 1);
        for (size_t j = 0; j < width; j++)
            gradient[j] *= scales[j] / gram->weight;
        if (round == 0)
            memcpy(self->correlations, gradient, width * sizeof *gradient);
        cblas_dsymv(CblasColMajor, CblasLower, (int)width, 1, self->inverse, (int)width, gradient,
                    1, 1, self->unpenalised, 1);
    }
}

/* Those nearest their bounds come last, where they are cheapest to take out of the factor. */
static size_t list_inactive(ock_complement *self, const ock_descent *solver, ock_keyed *order)
{
    const ock_smooth *smooth = self->smooth;
    size_t count = 0;
    for (size_t j = 0; j < smooth->width; j++)
        if (smooth->is_active[j] || smooth->penalties[j] == 0)
            set_sign(self, j, copysign(1, solver->signs[j]));
        else
            order[count++] =
                (ock_keyed){.key = fabs(smooth->gradient[j]) / smooth->penalties[j], .index = j};
    ock_sort_keyed(count, order);
    for (size_t i = 0; i < count; i++)
        self->inactive[i] = order[i].index;
    return count;
}

ock_status ock_complement_start(const ock_descent *solver, const ock_gram *gram,
                                const double *inverse, ock_complement *complement, ock_error *error)
{
    ock_arena *arena = solver->smooth->arena;
    const size_t width = solver->smooth->width;
    *complement = (ock_complement){.smooth = solver->smooth,
                                   .inverse = inverse,
                                   .lambda = solver->lambda,
                                   .inactive = OCK_NEW(arena, size_t, width),
                                   .moving = OCK_NEW(arena, size_t, width),
                                   .products = OCK_NEW(arena, double, OCK_APPEND_BLOCK *width),
                                   .pointers = OCK_NEW(arena, const double *, width)};
    double **vectors[] = {
        &complement->correlations, &complement->unpenalised, &complement->signs, &complement->pull,
        &complement->beta,         &complement->gradients,   &complement->values};
    for (size_t v = 0; v < OCK_COUNT(vectors); v++)
        *vectors[v] = OCK_NEW(arena, double, width);
    ock_keyed *order = OCK_NEW(arena, ock_keyed, width);
    OCK_CHECK_MEMORY(arena, error);
    fit_unpenalised(complement, gram);
    const size_t count = list_inactive(complement, solver, order);
    complement->factor.limit = count;
    OCK_TRY(ock_active_factor_reserve(&complement->factor, count + 1, error));
    return extend_factor(complement, count, error);
}
