/* The fast path "lasso.float32", which makes a tall path about 2.5 times faster.
 *
 * The loss on many rows and few columns, where reading the rows is the whole cost. A copy in
 * single precision carries only changes: of the linear predictor since the last point, and of the
 * residuals since an anchor. Its rounding is thus a small share of a small change. Verification is
 * in double precision from the data itself, and sets a new anchor. */

#include <string.h>

#include "base/util.h"
#include "kernel/coarse.h"
#include "kernel/float32.h"
#include "kernel/panel_products.h"
#include "select/lasso/active_set/smooth.h"

enum { ROWS = OCK_FLOAT32_ROWS, GROUP = OCK_FLOAT32_GROUP, SPAN = OCK_FLOAT32_SPAN, BAND = 12 };

/* As shares of its threshold: from where a column's gradient is followed at every move, and from
 * where its Hessian entries are formed in advance. */
static const double near = 0.9, likely = 0.75;

typedef struct {
    ock_smooth base;
    const ock_sample *sample;

    ock_family family;
    ock_targets targets;
    size_t tiles;
    size_t stretch; /* the tiles that are evaluated together: one if the loss is a sum over rows */
    float *copy;    /* tile by tile, with the intercept's column last */
    double *linear, *residuals, *curvatures; /* the last two by weight, not by share */
    double *before, *batch;                  /* scratch for a stretch: one vector, and a batch's */
    double *applied;                         /* the coefficients that `linear` has */
    double *anchor_residuals, *anchor_gradient;
    double *drifts;   /* how far each inactive gradient can have moved since it was computed */
    double *previous; /* the gradient at the last call of `foresee` */
    double l1;

    float *roots; /* of the Hessian's row weights */
    double *products, *units;
    int16_t *coarse;
    const int16_t **coarse_columns;
    size_t *covered, covered_count; /* the columns that `products` has so far */
    size_t *index_of;               /* among those; else OCK_NONE */

    size_t *moved, *listed;
    float *steps;
    double *sums;
    double *exact, *slopes; /* a tile, and a batch's coefficients */
    const double **pointers;
} float32_smooth;

static const float *tile_at(const float32_smooth *self, size_t tile)
{
    return self->copy + tile * self->base.width * ROWS;
}

static size_t rows_in(const float32_smooth *self, size_t tile)
{
    return ock_min(ROWS, self->sample->count - tile * ROWS);
}

static size_t rows_in_stretch(const float32_smooth *self, size_t tile)
{
    return ock_min(self->stretch * ROWS, self->sample->count - tile * ROWS);
}

/* Of the stretch that starts at this tile, where the vectors start too. */
static double stretch_loss(const float32_smooth *self, size_t tile, const double *linear,
                           double *residuals)
{
    const ock_targets part =
        ock_is_by_row(self->family)
            ? ock_targets_slice(&self->targets, tile * ROWS, rows_in(self, tile))
            : self->targets;
    return self->family->evaluate(&part, linear, residuals, self->curvatures + tile * ROWS);
}

static void add_gradients(float32_smooth *self, size_t tile, size_t count)
{
    if (tile == 0)
        memset(self->sums, 0, (count + GROUP) * sizeof(double));
    OCK_ISA_PICK(ock_float32)
        ->dots(tile_at(self, tile), tile_at(self, ock_min(tile + 1, self->tiles - 1)), self->listed,
               count, self->residuals + tile * ROWS, self->anchor_residuals + tile * ROWS,
               self->sums);
}

static void take_gradients(float32_smooth *self, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t j = self->listed[i];
        self->base.gradient[j] = self->anchor_gradient[j] + self->sums[i] / self->base.weight;
        self->drifts[j] = 0;
    }
}

/* Replaces a stretch's residuals, and adds to *squares those of their change. */
static double move_stretch(float32_smooth *self, size_t tile, double *squares)
{
    const size_t start = tile * ROWS, count = rows_in_stretch(self, tile);
    const double *weights = self->sample->weights;
    double *before = self->before, sum = 0, total_curvature = 0,
           *residuals = self->residuals + start;
    memcpy(before, residuals, count * sizeof *before);
    const double deviance = stretch_loss(self, tile, self->linear + start, residuals);
    for (size_t i = 0; weights && i < count; i++)
        before[i] = residuals[i] + (before[i] - residuals[i]) / sqrt(weights[start + i]);
#pragma omp simd reduction(+ : sum, total_curvature) simdlen(8)
    for (size_t i = 0; i < count; i++) {
        sum += (residuals[i] - before[i]) * (residuals[i] - before[i]);
        total_curvature += self->curvatures[start + i];
    }
    self->base.total_curvature = total_curvature + (tile ? self->base.total_curvature : 0);
    *squares += sum;
    return deviance;
}

static double move(ock_smooth *base, bool measure)
{
    (void)measure;
    float32_smooth *self = (float32_smooth *)base;
    size_t moved = 0, listed = 0;
    for (size_t j = 0; j < base->width; j++) {
        self->moved[moved] = self->listed[listed] = j;
        self->applied[j] += self->steps[moved] = (float)(base->beta[j] - self->applied[j]);
        moved += self->steps[moved] != 0;
        listed +=
            base->is_active[j] || fabs(base->gradient[j]) > near * self->l1 * base->penalties[j];
    }
    memset(self->steps + moved, 0, GROUP * sizeof(float));
    double deviance = 0, squares = 0;
    for (size_t first = 0; first < self->tiles; first += self->stretch) {
        for (size_t tile = first; tile < first + self->stretch; tile++)
            OCK_ISA_PICK(ock_float32)
                ->combine(tile_at(self, tile), self->moved, moved, self->steps,
                          self->linear + tile * ROWS);
        deviance += move_stretch(self, first, &squares);
        for (size_t tile = first; tile < first + self->stretch; tile++)
            add_gradients(self, tile, listed);
    }
    for (size_t j = 0; j < base->width; j++)
        self->drifts[j] += sqrt(squares / base->weight);
    take_gradients(self, listed);
    return deviance / base->weight / 2;
}

/* Computes every gradient that could be past its threshold, by the Cauchy-Schwarz inequality. */
static void update_drifted(float32_smooth *self, double l1)
{
    const ock_smooth *base = &self->base;
    size_t count = 0;
    for (size_t j = 0; j < base->width; j++) {
        self->listed[count] = j;
        count += self->drifts[j] > 0 &&
                 fabs(base->gradient[j]) + self->drifts[j] > l1 * base->penalties[j];
    }
    for (size_t tile = 0; count > 0 && tile < self->tiles; tile++)
        add_gradients(self, tile, count);
    take_gradients(self, count);
}

static size_t foresee(ock_smooth *base, double l1, double slack, double ahead, ock_entrant *found)
{
    float32_smooth *self = (float32_smooth *)base;
    const size_t count = ock_list_entrants(base, self->previous, l1, slack, ahead, found);
    memcpy(self->previous, base->gradient, base->width * sizeof(double));
    self->l1 = l1;
    return count;
}

static size_t violators(ock_smooth *base, double l1, double slack, ock_entrant *found)
{
    update_drifted((float32_smooth *)base, l1);
    return ock_list_entrants(base, base->gradient, l1, slack, 0, found);
}

static void fix_hessian(ock_smooth *base)
{
    float32_smooth *self = (float32_smooth *)base;
    /* The floor keeps products clear of the slow, subnormal numbers. */
    for (size_t i = 0; i < self->sample->count; i++)
        self->roots[i] = sqrtf((float)(self->curvatures[i] / base->weight + 1e-18));
    for (size_t j = 0; j < base->width; j++)
        self->index_of[j] = OCK_NONE;
    self->covered_count = 0;
}

/* Adds SPAN tiles' part of the Hessian of the covered columns from `known` on, in 16 bits. */
static void add_span(float32_smooth *self, size_t tile, size_t known)
{
    const size_t count = self->covered_count, width = self->base.width;
    const size_t length = (size_t)SPAN * ROWS, tiles = ock_min(SPAN, self->tiles - tile);
    const int16_t **columns = self->coarse_columns;
    for (size_t i = 0; i < count; i++) {
        columns[i] = self->coarse + i * length;
        self->units[i] = OCK_ISA_PICK(ock_float32)
                             ->coarsen(tile_at(self, tile) + self->covered[i] * ROWS, width * ROWS,
                                       tiles, self->roots + tile * ROWS, self->coarse + i * length);
    }
    for (size_t first = known; first < count; first += BAND) {
        const size_t end = ock_min(first + BAND, count);
        OCK_ISA_PICK(ock_coarse)
            ->dots(length, columns, end, columns + first, end - first, self->sums, end);
        for (size_t j = first; j < end; j++)
            for (size_t i = 0; i <= j; i++)
                self->products[j * width + i] +=
                    self->sums[(j - first) * end + i] * self->units[i] * self->units[j];
    }
}

static void include(float32_smooth *self, size_t column)
{
    if (self->index_of[column] != OCK_NONE)
        return;
    self->index_of[column] = self->covered_count;
    self->covered[self->covered_count++] = column;
}

/* Extends the Hessian to the listed columns and to those likely to follow them. */
static void cover(float32_smooth *self, const size_t *columns, size_t listed)
{
    const ock_smooth *base = &self->base;
    const size_t known = self->covered_count;
    for (size_t i = 0; i < listed; i++)
        include(self, columns[i]);
    for (size_t j = 0; j < base->width; j++)
        if (base->is_active[j] || 3 * base->active_count > base->width ||
            (self->l1 > 0 && fabs(base->gradient[j]) > likely * self->l1 * base->penalties[j]))
            include(self, j);
    memset(self->products + known * base->width, 0,
           (self->covered_count - known) * base->width * sizeof(double));
    for (size_t tile = 0; tile < self->tiles; tile += SPAN)
        add_span(self, tile, known);
}

static void hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                    double *products)
{
    float32_smooth *self = (float32_smooth *)base;
    for (size_t i = 0; i < listed; i++)
        if (self->index_of[columns[i]] == OCK_NONE)
            cover(self, columns, listed);
    for (size_t c = 0; c < count; c++)
        for (size_t i = 0; i < listed; i++) {
            const size_t a = self->index_of[columns[listed - count + c]],
                         b = self->index_of[columns[i]];
            products[c * listed + i] = self->products[ock_max(a, b) * base->width + ock_min(a, b)];
        }
}

/* Standardises one tile in double precision. */
static void load_exact(float32_smooth *self, size_t tile)
{
    const size_t columns = self->base.width - 1, count = rows_in(self, tile);
    const ock_block block = {.start = tile * ROWS, .count = count, .width = columns};
    ock_sample_tile(self->sample, block, self->base.centres, self->base.scales, NULL, self->exact,
                    ROWS);
    for (size_t i = 0; i < count; i++)
        self->exact[columns * ROWS + i] = 1;
}

/* Loads a tile unless it is loaded, and points at its rows in each of a batch's vectors. */
static ock_panel exact_tile(float32_smooth *self, size_t first, size_t tile, bool is_loaded,
                            size_t count, double **vectors)
{
    if (!is_loaded)
        load_exact(self, tile);
    for (size_t b = 0; b < count; b++)
        vectors[b] = self->batch + (b * self->stretch + tile - first) * ROWS;
    return (ock_panel){self->pointers, self->base.width, 0, rows_in(self, tile)};
}

static void evaluate_stretch_exactly(float32_smooth *self, size_t first, size_t count,
                                     double *deviances)
{
    const ock_panel_kernels *kernels = OCK_ISA_PICK(ock_panel_products);
    const size_t width = self->base.width, length = self->stretch * ROWS;
    const size_t bytes = rows_in_stretch(self, first) * sizeof(double);
    const double *offset = self->targets.offset, *last = self->batch + (count - 1) * length;
    double *vectors[OCK_BATCH];
    memset(self->batch, 0, count * length * sizeof(double));
    for (size_t b = 0; offset && b < count; b++)
        memcpy(self->batch + b * length, offset + first * ROWS, bytes);
    for (size_t tile = first; tile < first + self->stretch; tile++)
        kernels->combine(exact_tile(self, first, tile, false, count, vectors), self->slopes, width,
                         vectors, count);
    memcpy(self->linear + first * ROWS, last, bytes);
    for (size_t b = 0; b < count; b++)
        deviances[b] +=
            stretch_loss(self, first, self->batch + b * length, self->batch + b * length);
    memcpy(self->residuals + first * ROWS, last, bytes);
    for (size_t tile = first; tile < first + self->stretch; tile++)
        kernels->dots(exact_tile(self, first, tile, self->stretch == 1, count, vectors),
                      (const double *const *)vectors, count, self->sums, width);
}

/* Leaves the gradients at `count` rows of `slopes` in `sums`, and anchors at the last of them,
 * which is the present point. */
static void evaluate_exactly(float32_smooth *self, size_t count, double *deviances)
{
    const size_t width = self->base.width;
    memset(self->sums, 0, count * width * sizeof(double));
    for (size_t first = 0; first < self->tiles; first += self->stretch)
        evaluate_stretch_exactly(self, first, count, deviances);
    for (size_t i = 0; i < count * width; i++)
        self->sums[i] /= self->base.weight;
    memcpy(self->anchor_residuals, self->residuals, self->tiles * ROWS * sizeof(double));
    for (size_t j = 0; j < width; j++) {
        self->base.gradient[j] = self->anchor_gradient[j] = self->sums[(count - 1) * width + j];
        self->applied[j] = self->slopes[(count - 1) * width + j];
        self->drifts[j] = 0;
    }
}

static double top(ock_smooth *base)
{
    float32_smooth *self = (float32_smooth *)base;
    double deviance = 0;
    memcpy(self->slopes, base->beta, base->width * sizeof(double));
    if (!base->only_predicts)
        evaluate_exactly(self, 1, &deviance);
    else
        update_drifted(self, 0);
    return ock_steepest(base);
}

static void verify(ock_smooth *base, ock_point *points, size_t count)
{
    float32_smooth *self = (float32_smooth *)base;
    double deviances[OCK_BATCH] = {0};
    if (base->only_predicts)
        return;
    memset(self->slopes, 0, count * base->width * sizeof(double));
    for (size_t b = 0; b < count; b++)
        for (size_t i = 0; i < points[b].count; i++)
            self->slopes[b * base->width + points[b].columns[i]] = points[b].beta[i];
    evaluate_exactly(self, count, deviances);
    for (size_t b = 0; b < count; b++) {
        points[b].value = deviances[b] / base->weight / 2;
        points[b].error = 0;
        ock_point_check(base, NULL, base->width, self->sums + b * base->width, &points[b]);
    }
}

static const ock_smooth_ops ops = {move,        top,     foresee, violators,
                                   fix_hessian, hessian, NULL,    verify};

/* `linear` serves as scratch. */
static void copy_columns(float32_smooth *self)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const ock_sample *sample = self->sample;
    ock_smooth *base = &self->base;
    const size_t columns = base->width - 1;
    for (size_t j = 0; j <= columns; j++) {
        const double *values =
            j < columns ? ock_sample_read(sample, j, 0, sample->count, self->linear) : self->linear;
        if (j < columns) {
            const ock_moments moments = kernels->moments(sample->count, values, sample->weights);
            base->centres[j] = moments.mean;
            base->scales[j] = moments.squares > 0 ? 1 / sqrt(moments.squares / base->weight) : 0;
        }
        for (size_t i = 0; j == columns && i < sample->count; i++)
            self->linear[i] = 1;
        for (size_t tile = 0; tile < self->tiles; tile++)
            OCK_ISA_PICK(ock_float32)
                ->narrow(rows_in(self, tile), values + tile * ROWS, base->centres[j],
                         j < columns ? base->scales[j] : 1,
                         self->copy + (tile * base->width + j) * ROWS);
        self->pointers[j] = self->exact + j * ROWS;
    }
    ock_smooth_fit_null(self->family, &self->targets, self->linear, self->curvatures, base);
    for (size_t i = 0; i < sample->count; i++)
        self->linear[i] = self->targets.offset ? self->targets.offset[i] : 0;
}

ock_status ock_smooth_of_float32(const ock_sample *sample, ock_arena *arena, ock_smooth **smooth,
                                 ock_error *error)
{
    const size_t width = sample->data->column_count + 1, tiles = ock_ceil_div(sample->count, ROWS);
    const size_t stretch = ock_is_by_row(sample->data->family) ? 1 : tiles;
    float32_smooth *self = OCK_NEW(arena, float32_smooth, 1);
    OCK_CHECK_MEMORY(arena, error);
    *self = (float32_smooth){
        .sample = sample,
        .family = sample->data->family,
        .targets = ock_sample_targets(sample, arena),
        .tiles = tiles,
        .stretch = stretch,
        .before = OCK_NEW(arena, double, stretch *ROWS),
        .batch = OCK_NEW(arena, double, OCK_BATCH *stretch *ROWS),
        .curvatures = OCK_NEW(arena, double, sample->count *(1 + sample->data->family->state_size)),
        .copy = OCK_NEW_DENSE(arena, float, tiles *width *ROWS),
        .roots = OCK_NEW(arena, float, tiles *ROWS),
        .products = OCK_NEW(arena, double, width *width),
        .coarse = OCK_NEW(arena, int16_t, width * SPAN * ROWS),
        .coarse_columns = OCK_NEW(arena, const int16_t *, width),
        .covered = OCK_NEW(arena, size_t, width),
        .index_of = OCK_NEW(arena, size_t, width),
        .moved = OCK_NEW(arena, size_t, width + GROUP),
        .listed = OCK_NEW(arena, size_t, width + GROUP),
        .steps = OCK_NEW(arena, float, width + GROUP),
        .sums = OCK_NEW(arena, double, OCK_BATCH *width + GROUP),
        .exact = OCK_NEW(arena, double, width *ROWS),
        .slopes = OCK_NEW(arena, double, OCK_BATCH *width),
        .pointers = OCK_NEW(arena, const double *, width)};
    double **by_row[] = {&self->linear, &self->residuals, &self->anchor_residuals};
    double **by_column[] = {&self->applied, &self->anchor_gradient, &self->drifts, &self->previous,
                            &self->units};
    for (size_t v = 0; v < OCK_COUNT(by_row); v++)
        *by_row[v] = OCK_NEW(arena, double, tiles *ROWS);
    for (size_t v = 0; v < OCK_COUNT(by_column); v++)
        *by_column[v] = OCK_NEW(arena, double, width);
    ock_smooth *base = *smooth = &self->base;
    OCK_TRY(ock_smooth_init(sample, &ops, arena, base, error));
    base->is_approximate = true;
    base->row_cost = (double)sample->count;
    copy_columns(self);
    return OCK_OK;
}
