/* The value, gradient and Hessian from the rows, for the active columns. */
#include "select/lasso/active_set/from_rows.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "select/lasso/active_set/factor.h"

/* Some rows' parts of the value, of the total curvature and of the active columns' gradient. */
typedef struct {
    double value, curvature, gradient[];
} row_sums;

static size_t row_sums_size(const ock_smooth *base)
{
    return sizeof(row_sums) / sizeof(double) + base->active_count;
}

static size_t sums_capacity(const ock_smooth *base)
{
    const size_t of_hessian = base->classes > 1 ? OCK_APPEND_BLOCK * base->stride : 0;
    return ock_max(ock_max(2 * base->width, of_hessian), (size_t)OCK_BATCH * OCK_VERIFIED_AT_ONCE);
}

/* Turns some rows' linear predictors into residuals. */
static void evaluate_rows(const ock_rows_smooth *self, size_t start, size_t count, row_sums *sums)
{
    const ock_targets part = ock_is_by_row(self->family)
                                 ? ock_targets_slice(&self->targets, start, count)
                                 : self->targets;
    const double unit = 1 / self->base.weight;
    double *residuals = self->classes->residuals + start, *curvatures = self->curvatures + start,
           sum = 0;
    const double loss = self->family->evaluate(&part, residuals, residuals, curvatures);
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t i = 0; i < count; i++) {
        residuals[i] *= unit;
        sum += curvatures[i];
    }
    *sums = (row_sums){loss * unit / 2, sum};
}

/* Chunks from `first`, each of which leaves its row_sums in `self->sums`. */
typedef struct {
    const ock_rows_smooth *self;
    size_t first;
    bool measure;
} chunk_group;

static row_sums *sums_at(const ock_rows_smooth *self, size_t index)
{
    return (row_sums *)(self->sums + index * row_sums_size(&self->base));
}

/* Where the loss is a sum over rows, a chunk of them is finished while it is in the cache. */
static void move_chunk(const void *context, const ock_column_view *view, size_t chunk)
{
    const chunk_group *group = context;
    const ock_rows_smooth *self = group->self;
    const ock_column_list active = {self->base.active_count, self->base.active};
    const ock_vectors residuals = ock_one_vector(self->classes->residuals);
    const size_t start = chunk * view->chunk;
    row_sums *sums = sums_at(self, chunk - group->first);
    ock_view_chunk_combine(view, chunk, active, self->factors, residuals);
    evaluate_rows(self, start, ock_min(view->chunk, self->base.rows - start), sums);
    memset(sums->gradient, 0, active.count * sizeof(double));
    if (group->measure)
        ock_view_chunk_dots(view, chunk, active, residuals, sums->gradient);
}

static void move_all_rows(const ock_rows_smooth *self, bool measure)
{
    const ock_column_list active = {self->base.active_count, self->base.active};
    const ock_vectors residuals = ock_one_vector(self->classes->residuals);
    ock_view_combine(&self->view, active, self->factors, residuals);
    evaluate_rows(self, 0, self->base.rows, sums_at(self, 0));
    if (measure)
        ock_view_dots(&self->view, active, residuals, sums_at(self, 0)->gradient);
}

/* The chunks' sums are added in order, whichever threads found them. */
static double move(ock_smooth *base, bool measure)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    const ock_column_list active = {base->active_count, base->active};
    const size_t parts = ock_is_by_row(self->family) ? self->view.chunks : 1;
    const size_t at_once = sums_capacity(base) / row_sums_size(base);
    double value = 0, curvature = 0;
    for (size_t i = 0; i < active.count; i++) {
        self->factors[i] = base->beta[base->active[i]];
        if (measure)
            base->gradient[base->active[i]] = 0;
    }
    if (self->targets.offset)
        memcpy(self->classes->residuals, self->targets.offset, base->rows * sizeof(double));
    else
        memset(self->classes->residuals, 0, base->rows * sizeof(double));
    for (size_t first = 0; first < parts; first += at_once) {
        const size_t count = ock_min(at_once, parts - first);
        if (parts == 1)
            move_all_rows(self, measure);
        else
            ock_view_visit_chunks(&self->view, active, first, count, move_chunk,
                                  &(chunk_group){self, first, measure});
        for (size_t part = 0; part < count; part++) {
            const row_sums *sums = sums_at(self, part);
            value += sums->value;
            curvature += sums->curvature;
            for (size_t i = 0; measure && i < active.count; i++)
                base->gradient[base->active[i]] += sums->gradient[i];
        }
    }
    if (!base->quadratic)
        base->total_curvature = curvature;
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
    if (!ock_is_by_row(self->family)) {
        memcpy(self->fixed, self->curvatures,
               ock_curvature_size(self->family, &self->targets) * sizeof(double));
        return;
    }
    /* The floor keeps the matrix regular when the classes are all but separated. */
    for (size_t i = 0; i < base->rows; i++)
        self->fixed[i] = base->quadratic
                             ? self->shares[i]
                             : self->curvatures[i] / base->weight + 1e-14 * self->shares[i];
}

/* Multiplies by a Hessian that is not diagonal. Such a loss may ignore the intercept, which is then
 * given a curvature of 1; that leaves the centred columns alone. */
static void apply_hessian(const ock_rows_smooth *self, const double *in, double *out)
{
    const size_t rows = self->base.rows;
    const double unit = 1 / self->base.weight;
    const double mean =
        self->family->shift_invariant ? cblas_ddot((int)rows, in, 1, self->shares, 1) : 0;
    self->family->hessian_apply(&self->targets, self->fixed, in, out);
    for (size_t i = 0; i < rows; i++)
        out[i] = out[i] * unit + mean * self->shares[i];
}

static void hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                    double *products)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
    const ock_column_list all = {listed, columns}, last = {count, columns + listed - count};
    const ock_vectors pushed = {self->pushed, count, self->view.length};
    if (ock_is_by_row(self->family)) {
        ock_view_cross(&self->view, all, last, self->fixed, products);
        return;
    }
    for (size_t c = 0; c < count; c++) {
        ock_view_read(&self->view, last.columns[c], self->linear);
        apply_hessian(self, self->linear, pushed.values + c * pushed.stride);
    }
    ock_view_dots(&self->view, all, pushed, products);
}

static const ock_smooth_ops one_predictor = {
    move,        ock_rows_top, ock_rows_foresee,  ock_rows_violators,
    fix_hessian, hessian,      ock_rows_remember, ock_rows_verify};
static const ock_smooth_ops by_class = {ock_rows_move_classes, ock_rows_top,
                                        ock_rows_foresee,      ock_rows_violators,
                                        fix_hessian,           ock_rows_hessian_of_classes,
                                        ock_rows_remember,     ock_rows_verify};

/* A linear model's response is centred in `response`, since its mean may be huge. */
static void read_targets(ock_rows_smooth *self, double *response)
{
    const ock_sample *sample = self->sample;
    ock_smooth *base = &self->base;
    const double *given = self->targets.response;
    const double mean =
        base->quadratic
            ? OCK_ISA_PICK(ock_columns)->moments(sample->count, given, sample->weights).mean
            : 0;
    for (size_t i = 0; i < sample->count; i++) {
        response[i] = given[i] - mean;
        self->shares[i] = ock_sample_weight(sample, i) / base->weight;
    }
    self->targets.response = response;
    ock_smooth_fit_null(self->family, &self->targets, self->linear, self->curvatures, base);
    *base->levels = base->quadratic ? mean : *base->levels;
    base->row_cost = (double)sample->count;
    base->curvatures = base->classes > 1 ? NULL : self->curvatures;
    base->by_row.view = &self->view;
    base->by_row.response = response;
    base->by_row.shares = self->shares;
    base->by_row.residuals = self->classes->residuals;
}

static ock_status open_classes(ock_rows_smooth *self, ock_error *error)
{
    const ock_smooth *base = &self->base;
    const size_t length = self->view.length;
    self->classes = OCK_NEW(base->arena, ock_class_residuals, base->classes);
    OCK_CHECK_MEMORY(base->arena, error);
    for (size_t k = 0; k < base->classes; k++) {
        ock_class_residuals *own = &self->classes[k];
        own->first = k * base->stride;
        own->residuals = OCK_NEW(base->arena, double, 2 * length);
        own->previous = OCK_NEW(base->arena, double, length);
        own->remembered = OCK_NEW(base->arena, double, OCK_BATCH *length);
        OCK_TRY(ock_strong_rule_init(self->columns, length, base->penalties + own->first,
                                     base->is_suspect + own->first, base->arena, &own->rule,
                                     error));
        own->foreseen = own->residuals + length;
    }
    return OCK_OK;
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
    OCK_TRY(ock_smooth_init(sample, sample->data->classes ? &by_class : &one_predictor, arena, base,
                            error));
    OCK_TRY(ock_view_open(sample, cache_bytes, arena, &self->view, error));
    base->centres = self->view.centres;
    base->scales = self->view.scales;
    const size_t length = self->view.length;
    OCK_TRY(open_classes(self, error));
    if (quantised)
        OCK_TRY(ock_dot_bounds_open(quantised, sample, OCK_BATCH, arena, &self->bounds, error));
    self->family = sample->data->family;
    self->targets = ock_sample_targets(sample, arena);
    const size_t state = ock_max(length, ock_curvature_size(self->family, &self->targets));
    double *response = OCK_NEW(arena, double, length);
    self->shares = OCK_NEW(arena, double, length);
    self->linear = OCK_NEW(arena, double, length * base->classes);
    self->curvatures = OCK_NEW(arena, double, state);
    self->fixed = OCK_NEW(arena, double, state);
    const size_t blocks = ock_is_by_row(self->family) ? 0 : base->classes > 1 ? 2 : 1;
    self->pushed = OCK_NEW(arena, double, blocks *OCK_APPEND_BLOCK *length);
    self->places = OCK_NEW(arena, size_t, base->classes > 1 ? base->width : 0);
    self->starts = OCK_NEW(arena, size_t, base->classes + 2);
    self->listed = OCK_NEW(arena, size_t, base->width + 1);
    self->uses = OCK_NEW(arena, unsigned char, base->width);
    self->factors = OCK_NEW(arena, double, base->width);
    self->sums = OCK_NEW(arena, double, sums_capacity(base));
    OCK_CHECK_MEMORY(arena, error);
    read_targets(self, response);
    return OCK_OK;
}
