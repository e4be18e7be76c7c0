/* The value, gradient and Hessian from the rows, for the active columns. */
#include "select/lasso/from_rows.h"

#include <string.h>

#include "base/util.h"
#include "kernel/logit.h"

/* Each turns a chunk's linear predictors into residuals, and returns its part of the value. */
static double linear_chunk(ock_rows_smooth *self, size_t start)
{
    double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
    for (size_t i = start; i < ock_min(start + self->view.chunk, self->view.length); i++) {
        const double miss = self->response[i] - self->residuals[i];
        self->residuals[i] = self->shares[i] * miss;
        squares += self->residuals[i] * miss;
    }
    return squares / 2;
}

static double logistic_chunk(ock_rows_smooth *self, size_t start)
{
    const size_t count = ock_min(self->view.chunk, self->sample->count - start);
    const double *weights = self->sample->weights, unit = 1 / self->base.weight;
    double *residuals = self->residuals + start;
    const double deviance = (*OCK_ISA_PICK(ock_logit))(count, residuals, self->response + start,
                                                       weights ? weights + start : NULL, residuals,
                                                       self->curvatures + start);
    double stiffness = 0;
#pragma omp simd reduction(+ : stiffness) simdlen(8)
    for (size_t i = 0; i < count; i++) {
        residuals[i] *= unit;
        stiffness += self->curvatures[start + i];
    }
    self->base.stiffness = stiffness + (start ? self->base.stiffness : 0);
    return deviance * unit / 2;
}

static double move(ock_smooth *base, bool measure)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    const ock_column_view *view = &self->view;
    const ock_column_list active = {base->active_count, base->active};
    const ock_vectors residuals = ock_one_vector(self->residuals);
    double value = 0;
    for (size_t i = 0; i < active.count; i++) {
        self->factors[i] = base->beta[base->active[i]];
        self->sums[i] = 0;
    }
    memset(self->residuals, 0, view->length * sizeof(double));
    for (size_t c = 0; c < view->chunks; c++) {
        const size_t start = c * view->chunk;
        ock_view_chunk_combine(view, c, active, self->factors, residuals);
        value += base->quadratic ? linear_chunk(self, start) : logistic_chunk(self, start);
        if (measure)
            ock_view_chunk_dots(view, c, active, residuals, self->sums);
    }
    for (size_t i = 0; measure && i < active.count; i++)
        base->gradient[base->active[i]] = self->sums[i];
    return value;
}

void ock_rows_products(ock_rows_smooth *self, const size_t *columns, size_t count,
                       ock_vectors vectors)
{
    ock_view_dots(&self->view, (ock_column_list){count, columns}, vectors, self->sums);
}

static void fix_hessian(ock_smooth *base)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;

    /* The floor keeps the matrix regular when the classes are all but separated. */
    for (size_t i = 0; !base->quadratic && i < self->sample->count; i++)
        self->fixed[i] = self->curvatures[i] / base->weight + 1e-14 * self->shares[i];
}

static void hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                    double *products)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    ock_view_cross(&self->view, (ock_column_list){listed, columns},
                   (ock_column_list){count, columns + listed - count},
                   base->quadratic ? self->shares : self->fixed, products);
}

static void curve(ock_smooth *base, const double *direction, double *product)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    const ock_column_view *view = &self->view;
    const ock_column_list active = {base->active_count, base->active};
    const double *weights = base->quadratic ? self->shares : self->fixed;
    memset(product, 0, active.count * sizeof(double));
    memset(self->foreseen, 0, view->length * sizeof(double));
    for (size_t c = 0; c < view->chunks; c++) {
        ock_view_chunk_combine(view, c, active, direction, ock_one_vector(self->foreseen));
        for (size_t i = c * view->chunk; i < ock_min((c + 1) * view->chunk, view->length); i++)
            self->foreseen[i] *= weights[i];
        ock_view_chunk_dots(view, c, active, ock_one_vector(self->foreseen), product);
    }
}

static const ock_smooth_ops ops = {.move = move,
                                   .top = ock_rows_top,
                                   .foresee = ock_rows_foresee,
                                   .violators = ock_rows_violators,
                                   .fix_hessian = fix_hessian,
                                   .hessian = hessian,
                                   .remember = ock_rows_remember,
                                   .verify = ock_rows_verify,
                                   .curve = curve};

static void read_response(ock_rows_smooth *self)
{
    const ock_sample *sample = self->sample;
    ock_smooth *base = &self->base;
    const double *response =
        ock_sample_read(sample, self->columns, 0, sample->count, self->response);
    const ock_moments moments =
        OCK_ISA_PICK(ock_columns)->moments(sample->count, response, sample->weights);
    base->weight = self->view.weight;
    base->level = moments.mean;
    base->spread = sqrt(moments.squares / base->weight);
    base->row_cost = (double)sample->count;
    for (size_t i = 0; i < sample->count; i++) {
        self->response[i] = response[i] - (base->quadratic ? moments.mean : 0);
        self->curvatures[i] = ock_sample_weight(sample, i);
        self->shares[i] = self->curvatures[i] / base->weight;
    }
    base->curvatures = self->curvatures;
    base->by_row.view = &self->view;
    base->by_row.response = self->response;
    base->by_row.shares = self->shares;
    base->by_row.residuals = self->residuals;
}

ock_status ock_smooth_of_rows(const ock_sample *sample, const ock_quantised_columns *quantised,
                              size_t cache_bytes, ock_arena *arena, ock_smooth **smooth,
                              ock_error *error)
{
    ock_rows_smooth *self = OCK_NEW(arena, ock_rows_smooth, 1);
    OCK_CHECK_MEMORY(arena, error);
    ock_smooth *base = *smooth = &self->base;
    self->sample = sample;
    self->columns = sample->data->column_count;
    OCK_TRY(ock_smooth_init(sample, &ops, arena, base, error));
    OCK_TRY(ock_view_open(sample, cache_bytes, arena, &self->view, error));
    base->centres = self->view.centres;
    base->scales = self->view.scales;
    const size_t length = self->view.length;
    OCK_TRY(ock_watch_init(self->columns, length, base->penalties, base->is_suspect, arena,
                           &self->watch, error));
    if (quantised)
        OCK_TRY(ock_dot_bounds_open(quantised, sample, OCK_BATCH, arena, &self->bounds, error));
    double **vectors[] = {&self->response, &self->shares, &self->previous, &self->curvatures,
                          &self->fixed};
    for (size_t v = 0; v < OCK_COUNT(vectors); v++)
        *vectors[v] = OCK_NEW(arena, double, length);
    self->residuals = OCK_NEW(arena, double, 2 * length);
    self->remembered = OCK_NEW(arena, double, OCK_BATCH *length);
    self->listed = OCK_NEW(arena, size_t, base->width + 1);
    self->uses = OCK_NEW(arena, unsigned char, base->width);
    self->factors = OCK_NEW(arena, double, base->width);
    self->sums =
        OCK_NEW(arena, double, ock_max(2 * base->width, (size_t)OCK_BATCH * OCK_VERIFIED_AT_ONCE));
    OCK_CHECK_MEMORY(arena, error);
    self->foreseen = self->residuals + length;
    read_response(self);
    return OCK_OK;
}
