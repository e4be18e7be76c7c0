#include "select/lasso/active_set/from_float32.h"

#include <string.h>

#include "kernel/panel_products.h"

enum { ROWS = OCK_FLOAT32_ROWS, GROUP = OCK_FLOAT32_GROUP };

/* The share of its threshold from which a column's gradient is followed at every move. */
static const double near = 0.9;

/* Of the stretch that starts at this tile. */
static ock_targets stretch_targets(const ock_float32_smooth *self, size_t tile)
{
    return self->stretch == self->tiles
               ? self->targets
               : ock_targets_slice(&self->targets, tile * ROWS, ock_rows_in_tile(self, tile));
}

static size_t free_classes(const ock_float32_smooth *self)
{
    return ock_max(1, self->base.classes - 1);
}

static ock_float32_panel panel_of(const ock_float32_smooth *self, size_t tile,
                                  const size_t *columns, size_t count)
{
    return (ock_float32_panel){
        ock_tile_at(self, tile),     columns, count, self->pitch, free_classes(self),
        ock_rows_in_tile(self, tile)};
}

static void add_gradients(ock_float32_smooth *self, size_t tile, size_t count)
{
    const size_t start = ock_tile_start(self, tile, 0);
    if (tile == 0) {
        memset(self->listed + count, 0, GROUP * sizeof(size_t));
        memset(self->sums, 0, self->base.classes * self->pitch * sizeof(double));
    }
    OCK_ISA_PICK(ock_float32)
        ->dots(panel_of(self, tile, self->listed, count),
               ock_tile_at(self, ock_min(tile + 1, self->tiles - 1)), self->residuals + start,
               self->anchor_residuals + start, self->sums);
}

static void take_gradients(ock_float32_smooth *self, size_t count)
{
    const ock_smooth *base = &self->base;
    double *last = self->sums + (base->classes - 1) * self->pitch;
    for (size_t k = 0; k < base->classes; k++)
        for (size_t i = 0; i < count; i++) {
            const size_t j = k * base->stride + self->listed[i];
            const double change = self->sums[k * self->pitch + i];
            base->gradient[j] = self->anchor_gradient[j] + change / base->weight;
            self->drifts[j] = 0;
            last[i] -= change;
        }
}

/* Replaces a stretch's residuals, and adds to each class's `squares` those of their change. */
static double move_stretch(ock_float32_smooth *self, size_t tile)
{
    const ock_targets part = stretch_targets(self, tile);
    const size_t start = ock_tile_start(self, tile, 0), count = part.rows;
    double *before = self->before, *residuals = self->residuals + start;
    memcpy(before, residuals, self->base.classes * count * sizeof *before);
    const double deviance =
        self->family->evaluate(&part, self->linear + start, residuals, self->curvatures + start);
    self->base.total_curvature += ock_total_curvature(&part, self->curvatures + start);
    for (size_t k = 0; k < self->base.classes; k++, before += count, residuals += count) {
        double sum = 0;
        for (size_t i = 0; part.weights && i < count; i++)
            before[i] = residuals[i] + (before[i] - residuals[i]) / sqrt(part.weights[i]);
#pragma omp simd reduction(+ : sum) simdlen(8)
        for (size_t i = 0; i < count; i++)
            sum += (residuals[i] - before[i]) * (residuals[i] - before[i]);
        self->squares[k] += sum;
    }
    return deviance;
}

/* Lists the columns whose coefficients have changed, with their steps. */
static size_t list_moved(ock_float32_smooth *self)
{
    const ock_smooth *base = &self->base;
    const double *last = base->classes > 1 ? base->beta + base->width - base->stride : NULL;
    size_t count = 0;
    for (size_t column = 0; column < base->stride; column++) {
        bool moves = false;
        for (size_t k = 0, j = column; k < free_classes(self); k++, j += base->stride) {
            const float step =
                (float)(base->beta[j] - (last ? last[column] : 0) - self->applied[j]);
            self->applied[j] += self->steps[k * self->pitch + count] = step;
            moves |= step != 0;
        }
        self->moved[count] = column;
        count += moves;
    }
    return count;
}

/* Lists the columns whose gradients are followed. */
static size_t list_near(ock_float32_smooth *self)
{
    const ock_smooth *base = &self->base;
    size_t count = 0;
    for (size_t column = 0; column < base->stride; column++) {
        bool is_near = false;
        for (size_t j = column; j < base->width; j += base->stride)
            is_near |= base->is_active[j] ||
                       fabs(base->gradient[j]) > near * self->l1 * base->penalties[j];
        self->listed[count] = column;
        count += is_near;
    }
    return count;
}

static double move(ock_smooth *base, bool measure)
{
    (void)measure;
    ock_float32_smooth *self = (ock_float32_smooth *)base;
    double deviance = base->total_curvature = 0;
    const size_t moved = list_moved(self), listed = list_near(self);
    memset(self->squares, 0, base->classes * sizeof(double));
    for (size_t first = 0; first < self->tiles; first += self->stretch) {
        for (size_t tile = first; tile < first + self->stretch; tile++)
            OCK_ISA_PICK(ock_float32)
                ->combine(panel_of(self, tile, self->moved, moved), self->steps,
                          self->linear + ock_tile_start(self, tile, 0));
        deviance += move_stretch(self, first);
        for (size_t tile = first; tile < first + self->stretch; tile++)
            add_gradients(self, tile, listed);
    }
    for (size_t k = 0; k < base->classes; k++) {
        const double drift = sqrt(self->squares[k] / base->weight);
        for (size_t j = k * base->stride; j < (k + 1) * base->stride; j++)
            self->drifts[j] += drift;
    }
    take_gradients(self, listed);
    return deviance / base->weight / 2;
}

/* Computes every gradient that could be past its threshold, by the Cauchy-Schwarz inequality. */
static void update_drifted(ock_float32_smooth *self, double l1)
{
    const ock_smooth *base = &self->base;
    size_t count = 0;
    for (size_t column = 0; column < base->stride; column++) {
        bool is_due = false;
        for (size_t j = column; j < base->width; j += base->stride)
            is_due |= self->drifts[j] > 0 &&
                      fabs(base->gradient[j]) + self->drifts[j] > l1 * base->penalties[j];
        self->listed[count] = column;
        count += is_due;
    }
    for (size_t tile = 0; count > 0 && tile < self->tiles; tile++)
        add_gradients(self, tile, count);
    take_gradients(self, count);
}

/* To the present point, where every gradient must be up to date. Rounding grows with the distance
 * from the anchor, and after a few values of λ it would exceed a reported solution's tolerance. */
static void move_anchor(ock_float32_smooth *self)
{
    const ock_smooth *base = &self->base;
    memcpy(self->anchor_residuals, self->residuals, base->rows * base->classes * sizeof(double));
    memcpy(self->anchor_gradient, base->gradient, base->width * sizeof(double));
}

static size_t foresee(ock_smooth *base, double l1, double slack, double ahead, ock_entrant *found)
{
    ock_float32_smooth *self = (ock_float32_smooth *)base;
    if (!base->only_predicts) {
        update_drifted(self, 0);
        move_anchor(self);
    }
    const size_t count = ock_list_entrants(base, self->previous, l1, slack, ahead, found);
    memcpy(self->previous, base->gradient, base->width * sizeof(double));
    self->l1 = l1;
    return count;
}

static size_t violators(ock_smooth *base, double l1, double slack, ock_entrant *found)
{
    update_drifted((ock_float32_smooth *)base, l1);
    return ock_list_entrants(base, base->gradient, l1, slack, 0, found);
}

/* Standardises one tile in double precision. */
static void load_exact(ock_float32_smooth *self, size_t tile)
{
    const size_t columns = self->base.stride - 1, count = ock_rows_in_tile(self, tile);
    const ock_block block = {.start = tile * ROWS, .count = count, .width = columns};
    ock_sample_tile(self->sample, block, self->base.centres, self->base.scales, NULL, self->exact,
                    ROWS);
    for (size_t i = 0; i < count; i++)
        self->exact[columns * ROWS + i] = 1;
}

/* Loads a tile unless it is loaded, and points at its rows in each of a batch's vectors. */
static ock_panel exact_tile(ock_float32_smooth *self, size_t first, size_t tile, bool is_loaded,
                            size_t count, double **vectors)
{
    const size_t classes = self->base.classes, length = self->stretch * classes * ROWS;
    if (!is_loaded)
        load_exact(self, tile);
    for (size_t v = 0; v < count * classes; v++)
        vectors[v] = self->batch + v / classes * length + ock_tile_start(self, tile, v % classes) -
                     ock_tile_start(self, first, 0);
    return (ock_panel){self->pointers, self->base.stride, 0, ock_rows_in_tile(self, tile)};
}

static void evaluate_stretch_exactly(ock_float32_smooth *self, size_t first, size_t count,
                                     double *deviances)
{
    const ock_panel_kernels *kernels = OCK_ISA_PICK(ock_panel_products);
    const ock_targets part = stretch_targets(self, first);
    const size_t classes = self->base.classes, stride = self->base.stride;
    const size_t length = self->stretch * classes * ROWS, start = ock_tile_start(self, first, 0);
    const size_t bytes = part.rows * classes * sizeof(double);
    const double *last = self->batch + (count - 1) * length;
    double *vectors[OCK_BATCH * OCK_MOST_FLOAT32_CLASSES];
    memset(self->batch, 0, count * length * sizeof(double));
    for (size_t b = 0; part.offset && b < count; b++)
        memcpy(self->batch + b * length, part.offset, bytes);
    for (size_t tile = first; tile < first + self->stretch; tile++)
        kernels->combine(exact_tile(self, first, tile, false, count, vectors), self->slopes, stride,
                         vectors, count * classes);
    memcpy(self->linear + start, last, bytes);
    for (size_t b = 0; b < count; b++)
        deviances[b] += self->family->evaluate(&part, self->batch + b * length,
                                               self->batch + b * length, self->curvatures + start);
    memcpy(self->residuals + start, last, bytes);
    for (size_t tile = first; tile < first + self->stretch; tile++)
        kernels->dots(exact_tile(self, first, tile, self->stretch == 1, count, vectors),
                      (const double *const *)vectors, count * classes, self->sums, stride);
}

/* Leaves the gradients at `count` rows of `slopes` in `sums`, and anchors at the last of them,
 * which is the present point. */
static void evaluate_exactly(ock_float32_smooth *self, size_t count, double *deviances)
{
    const size_t width = self->base.width, stride = self->base.stride;
    const double *present = self->slopes + (count - 1) * width;
    memset(self->sums, 0, count * width * sizeof(double));
    for (size_t first = 0; first < self->tiles; first += self->stretch)
        evaluate_stretch_exactly(self, first, count, deviances);
    for (size_t i = 0; i < count * width; i++)
        self->sums[i] /= self->base.weight;
    for (size_t j = 0; j < width; j++) {
        self->base.gradient[j] = self->sums[(count - 1) * width + j];
        self->applied[j] = present[j] - (stride < width ? present[width - stride + j % stride] : 0);
        self->drifts[j] = 0;
    }
    move_anchor(self);
}

static double top(ock_smooth *base)
{
    ock_float32_smooth *self = (ock_float32_smooth *)base;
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
    ock_float32_smooth *self = (ock_float32_smooth *)base;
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
        ock_point_check(base, 0, (ock_column_list){base->width, NULL}, self->sums + b * base->width,
                        &points[b]);
    }
}

static const ock_smooth_ops ops = {
    move, top, foresee, violators, ock_float32_fix_hessian, ock_float32_hessian, NULL, verify};

/* `linear` serves as scratch. */
static void copy_columns(ock_float32_smooth *self)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const ock_sample *sample = self->sample;
    ock_smooth *base = &self->base;
    const size_t columns = base->stride - 1;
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
                ->narrow(ock_rows_in_tile(self, tile), values + tile * ROWS, base->centres[j],
                         j < columns ? base->scales[j] : 1,
                         self->copy + (tile * base->stride + j) * ROWS);
        self->pointers[j] = self->exact + j * ROWS;
    }
    ock_smooth_fit_null(self->family, &self->targets, self->linear, self->curvatures, base);
    for (size_t i = 0; i < sample->count * base->classes; i++)
        self->linear[i] = self->targets.offset ? self->targets.offset[i] : 0;
}

static void allocate(ock_float32_smooth *self)
{
    ock_arena *arena = self->base.arena;
    const size_t classes = self->base.classes, stride = self->base.stride, width = self->base.width;
    const size_t stretch = self->stretch * classes * ROWS, listed = classes * self->pitch;
    double **by_predictor[] = {&self->linear, &self->residuals, &self->anchor_residuals};
    double **by_column[] = {&self->applied, &self->anchor_gradient, &self->drifts, &self->previous};
    for (size_t v = 0; v < OCK_COUNT(by_predictor); v++)
        *by_predictor[v] = OCK_NEW(arena, double, self->tiles *classes *ROWS);
    for (size_t v = 0; v < OCK_COUNT(by_column); v++)
        *by_column[v] = OCK_NEW(arena, double, width);
    self->copy = OCK_NEW_DENSE(arena, float, self->tiles *stride *ROWS);
    self->curvatures = OCK_NEW(arena, double, ock_curvature_size(self->family, &self->targets));
    self->before = OCK_NEW(arena, double, stretch);
    self->batch = OCK_NEW(arena, double, OCK_BATCH *stretch);
    self->squares = OCK_NEW(arena, double, classes);
    self->hessian = ock_coarse_hessian_make(self);
    self->moved = OCK_NEW(arena, size_t, listed);
    self->listed = OCK_NEW(arena, size_t, listed);
    self->steps = OCK_NEW(arena, float, listed);
    self->sums = OCK_NEW(arena, double, OCK_BATCH *listed);
    self->exact = OCK_NEW(arena, double, stride *ROWS);
    self->slopes = OCK_NEW(arena, double, OCK_BATCH *width);
    self->pointers = OCK_NEW(arena, const double *, stride);
}

ock_status ock_smooth_of_float32(const ock_sample *sample, ock_arena *arena, ock_smooth **smooth,
                                 ock_error *error)
{
    ock_family family = sample->data->family;
    const size_t tiles = ock_ceil_div(sample->count, ROWS);
    ock_float32_smooth *self = OCK_NEW(arena, ock_float32_smooth, 1);
    OCK_CHECK_MEMORY(arena, error);
    *self = (ock_float32_smooth){.sample = sample,
                                 .family = family,
                                 .targets = ock_sample_targets(sample, arena),
                                 .tiles = tiles,
                                 .stretch = ock_is_by_row(family) || family->by_class ? 1 : tiles};
    ock_smooth *base = *smooth = &self->base;
    OCK_TRY(ock_smooth_init(sample, &ops, arena, base, error));
    self->pitch = base->stride + GROUP;
    allocate(self);
    OCK_CHECK_MEMORY(arena, error);
    base->is_approximate = true;
    base->row_cost = (double)sample->count;
    copy_columns(self);
    return OCK_OK;
}
