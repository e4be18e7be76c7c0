/* The deviance on many rows and few columns, where reading the rows is the whole cost. A copy in
 * halves carries only changes: of the linear predictor since the last point, and of the residuals
 * since an anchor. Its rounding is thus a small share of a small change, and the lower halves are
 * read only when that has added up. Verification is in double precision from the data itself, and
 * sets a new anchor. */
#include <string.h>

#include "base/util.h"
#include "kernel/logit.h"
#include "kernel/skinny.h"
#include "select/lasso/halves.h"
#include "select/lasso/smooth.h"

enum { ROWS = OCK_HALF_ROWS, GROUP = OCK_HALF_GROUP };

/* As shares of its threshold: from where a column's gradient is followed at every move, and from
 * where its Hessian entries are formed in advance. */
static const double near = 0.9, likely = 0.75;

/* What the upper or the lower halves have contributed. */
typedef struct {
    const uint32_t *tiles;
    double unit;                  /* of a value as it is read, in grains */
    double *applied;              /* the coefficients at which `linear` has their part */
    double *gradient;             /* their part of its change since the anchor */
    size_t *listed, moved, count; /* the columns of a pass: first those whose coefficients moved */
    float *steps;
    double *sums;
} half_part;

typedef struct {
    ock_smooth base;
    const ock_sample *sample;
    ock_halved copy;
    half_part upper, lower;
    double unread; /* how far the residuals have moved since the lower halves were read */
    double *response, *linear, *residuals, *curvatures; /* the last two by weight, not by share */
    double *anchor_residuals, *anchor_gradient;
    double *drifts;   /* how far each inactive gradient can have moved since it was computed */
    double *previous; /* the gradient at the last call of `foresee` */
    double l1;
    double *exact, *slopes, *sums; /* a tile, and a batch's coefficients and gradients */
    const double **pointers;
} halves_smooth;

static size_t rows_in(const halves_smooth *self, size_t tile)
{
    return ock_min(ROWS, self->sample->count - tile * ROWS);
}

static double tile_deviance(const halves_smooth *self, size_t tile, const double *linear,
                            double *residuals, double *curvatures)
{
    const double *weights = self->sample->weights;
    return (*OCK_ISA_PICK(ock_logit))(rows_in(self, tile), linear, self->response + tile * ROWS,
                                      weights ? weights + tile * ROWS : NULL, residuals,
                                      curvatures);
}

/* Lists the columns whose coefficients have moved, and then the others that are active or whose
 * gradient is at least `share` of its threshold. */
static void plan_pass(halves_smooth *self, half_part *part, double share)
{
    const ock_smooth *base = &self->base;
    const double least_step = 1e-18;
    part->moved = 0;
    for (size_t j = 0; j < base->width; j++) {
        part->listed[part->moved] = j;
        part->moved += fabs(base->beta[j] - part->applied[j]) > least_step;
    }
    part->count = part->moved;
    for (size_t j = 0, next = 0; j < base->width; j++) {
        const double unit = part->unit * self->copy.grains[j];
        if (next < part->moved && part->listed[next] == j) {
            part->steps[next] = (float)((base->beta[j] - part->applied[j]) * unit);
            part->applied[j] += part->steps[next++] / unit;
        } else if (base->is_active[j] ||
                   fabs(base->gradient[j]) >= share * self->l1 * base->penalties[j]) {
            part->listed[part->count++] = j;
        }
    }
    memset(part->steps + part->moved, 0, GROUP * sizeof(float));
}

static void add_steps(halves_smooth *self, const half_part *part, size_t tile)
{
    OCK_ISA_PICK(ock_halves)
        ->combine(ock_halves_tile(&self->copy, part->tiles, tile), part->listed, part->moved,
                  part->steps, self->linear + tile * ROWS);
}

static void add_gradients(halves_smooth *self, const half_part *part, size_t tile)
{
    if (tile == 0)
        memset(part->sums, 0, (part->count + GROUP) * sizeof(double));
    OCK_ISA_PICK(ock_halves)
        ->dots(ock_halves_tile(&self->copy, part->tiles, tile),
               ock_halves_tile(&self->copy, part->tiles, tile + 1), part->listed, part->count,
               self->residuals + tile * ROWS, self->anchor_residuals + tile * ROWS, part->sums);
}

static void take_gradients(halves_smooth *self, const half_part *part)
{
    for (size_t i = 0; i < part->count; i++) {
        const size_t j = part->listed[i];
        part->gradient[j] = part->sums[i] * part->unit * self->copy.grains[j] / self->base.weight;
        self->base.gradient[j] =
            self->anchor_gradient[j] + self->upper.gradient[j] + self->lower.gradient[j];
        self->drifts[j] = part == &self->upper ? 0 : self->drifts[j];
    }
}

/* Replaces a tile's residuals, and adds to *squares those of their change. */
static double move_tile(halves_smooth *self, size_t tile, double *squares)
{
    const size_t start = tile * ROWS, count = rows_in(self, tile);
    const double *weights = self->sample->weights;
    double before[ROWS], sum = 0, stiffness = 0, *residuals = self->residuals + start;
    memcpy(before, residuals, sizeof before);
    const double deviance =
        tile_deviance(self, tile, self->linear + start, residuals, self->curvatures + start);
    for (size_t i = 0; weights && i < count; i++)
        before[i] = residuals[i] + (before[i] - residuals[i]) / sqrt(weights[start + i]);
#pragma omp simd reduction(+ : sum, stiffness) simdlen(8)
    for (size_t i = 0; i < ROWS; i++) {
        sum += (residuals[i] - before[i]) * (residuals[i] - before[i]);
        stiffness += self->curvatures[start + i];
    }
    self->base.stiffness = stiffness + (tile ? self->base.stiffness : 0);
    *squares += sum;
    return deviance;
}

/* The upper halves' errors are independent, so they average out over the rows. A prediction can
 * bear 1e-6 in its linear predictor, from all active columns together. */
static bool needs_lower_halves(const halves_smooth *self)
{
    const ock_smooth *base = &self->base;
    const double allowed =
        base->only_predicts ? 3e-7 / sqrt((double)base->active_count + 1) : 2e-8 * self->l1;
    return self->copy.rounding * self->unread > allowed * sqrt(base->row_cost);
}

static double move(ock_smooth *base, bool measure)
{
    (void)measure;
    halves_smooth *self = (halves_smooth *)base;
    const bool both = needs_lower_halves(self);
    double deviance = 0, squares = 0;
    plan_pass(self, &self->upper, near);
    if (both)
        plan_pass(self, &self->lower, base->only_predicts ? 0 : near);
    for (size_t tile = 0; tile < self->copy.tiles; tile++) {
        add_steps(self, &self->upper, tile);
        if (both)
            add_steps(self, &self->lower, tile);
        deviance += move_tile(self, tile, &squares);
        add_gradients(self, &self->upper, tile);
        if (both)
            add_gradients(self, &self->lower, tile);
    }
    const double change = sqrt(squares / base->weight);
    for (size_t j = 0; j < base->width; j++)
        self->drifts[j] += change;
    self->unread = both ? 0 : self->unread + change;
    take_gradients(self, &self->upper);
    if (both)
        take_gradients(self, &self->lower);
    return deviance / base->weight / 2;
}

/* Computes every gradient that could be past its threshold, by the Cauchy-Schwarz inequality. */
static void update_drifted(halves_smooth *self, double l1)
{
    const ock_smooth *base = &self->base;
    half_part *upper = &self->upper;
    upper->count = 0;
    for (size_t j = 0; j < base->width; j++) {
        upper->listed[upper->count] = j;
        upper->count += self->drifts[j] > 0 &&
                        fabs(base->gradient[j]) + self->drifts[j] > l1 * base->penalties[j];
    }
    for (size_t tile = 0; upper->count > 0 && tile < self->copy.tiles; tile++)
        add_gradients(self, upper, tile);
    take_gradients(self, upper);
}

static size_t foresee(ock_smooth *base, double l1, double slack, double ahead, ock_entrant *found)
{
    halves_smooth *self = (halves_smooth *)base;
    const size_t count = ock_list_entrants(base, self->previous, l1, slack, ahead, found);
    memcpy(self->previous, base->gradient, base->width * sizeof(double));
    self->l1 = l1;
    return count;
}

static size_t violators(ock_smooth *base, double l1, double slack, ock_entrant *found)
{
    update_drifted((halves_smooth *)base, l1);
    return ock_list_entrants(base, base->gradient, l1, slack, 0, found);
}

static void fix_hessian(ock_smooth *base)
{
    halves_smooth *self = (halves_smooth *)base;
    ock_halves_weigh(&self->copy, self->sample->count, self->curvatures, 1 / base->weight);
}

/* Extends the Hessian to the listed columns and to those likely to follow them. */
static void cover(halves_smooth *self, const size_t *columns, size_t listed)
{
    const ock_smooth *base = &self->base;
    size_t *wanted = memcpy(self->upper.listed, columns, listed * sizeof *columns);
    for (size_t j = 0; j < base->width; j++)
        if (base->is_active[j] || 3 * base->active_count > base->width ||
            (self->l1 > 0 && fabs(base->gradient[j]) > likely * self->l1 * base->penalties[j]))
            wanted[listed++] = j;
    ock_halves_cover(&self->copy, wanted, listed);
}

static void hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                    double *products)
{
    halves_smooth *self = (halves_smooth *)base;
    for (size_t i = 0; i < listed; i++)
        if (self->copy.index_of[columns[i]] == OCK_NONE)
            cover(self, columns, listed);
    for (size_t c = 0; c < count; c++)
        for (size_t i = 0; i < listed; i++)
            products[c * listed + i] =
                ock_halves_product(&self->copy, columns[listed - count + c], columns[i]);
}

/* Standardises one tile in double precision. */
static void load_exact(halves_smooth *self, size_t tile)
{
    const size_t columns = self->base.width - 1, count = rows_in(self, tile);
    const ock_block block = {.start = tile * ROWS, .count = count, .width = columns};
    ock_sample_tile(self->sample, block, self->base.centres, self->base.scales, NULL, self->exact,
                    ROWS);
    for (size_t i = 0; i < count; i++)
        self->exact[columns * ROWS + i] = 1;
}

/* Leaves the gradients at `count` rows of `slopes` in `sums`, and anchors at the last of them,
 * which is the present point. */
static void evaluate_exactly(halves_smooth *self, size_t count, double *deviances)
{
    const ock_skinny_kernels *kernels = OCK_ISA_PICK(ock_skinny);
    const size_t width = self->base.width;
    double room[OCK_BATCH][ROWS], *vectors[OCK_BATCH];
    memset(self->sums, 0, count * width * sizeof(double));
    for (size_t tile = 0; tile < self->copy.tiles; tile++) {
        const ock_panel all = {self->pointers, width, 0, rows_in(self, tile)};
        load_exact(self, tile);
        for (size_t b = 0; b < count; b++)
            vectors[b] = memset(room[b], 0, sizeof room[b]);
        kernels->combine(all, self->slopes, width, vectors, count);
        memcpy(self->linear + tile * ROWS, room[count - 1], sizeof *room);
        for (size_t b = 0; b < count; b++)
            deviances[b] += tile_deviance(self, tile, room[b], room[b], NULL);
        kernels->dots(all, (const double *const *)vectors, count, self->sums, width);
        memcpy(self->residuals + tile * ROWS, room[count - 1], sizeof *room);
    }
    for (size_t i = 0; i < count * width; i++)
        self->sums[i] /= self->base.weight;
    memcpy(self->anchor_residuals, self->residuals, self->copy.tiles * sizeof *room);
    for (size_t j = 0; j < width; j++) {
        self->base.gradient[j] = self->anchor_gradient[j] = self->sums[(count - 1) * width + j];
        self->upper.applied[j] = self->lower.applied[j] = self->slopes[(count - 1) * width + j];
        self->upper.gradient[j] = self->lower.gradient[j] = self->drifts[j] = 0;
    }
    self->unread = 0;
}

static double top(ock_smooth *base)
{
    halves_smooth *self = (halves_smooth *)base;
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
    halves_smooth *self = (halves_smooth *)base;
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

static const ock_smooth_ops ops = {move,    top,  foresee, violators, fix_hessian,
                                   hessian, NULL, verify,  NULL};

static void read_response(halves_smooth *self)
{
    const ock_sample *sample = self->sample;
    ock_smooth *base = &self->base;
    for (size_t i = 0; i < sample->count; i++)
        self->response[i] = sample->data->response[ock_sample_row(sample, i)];
    const ock_moments moments =
        OCK_ISA_PICK(ock_columns)->moments(sample->count, self->response, sample->weights);
    base->weight = ock_sample_total_weight(sample);
    base->level = moments.mean;
    base->spread = sqrt(moments.squares / base->weight);
    base->row_cost = (double)sample->count;
}

static half_part make_part(const uint32_t *tiles, double unit, size_t width, ock_arena *arena)
{
    return (half_part){.tiles = tiles,
                       .unit = unit,
                       .applied = OCK_NEW(arena, double, width),
                       .gradient = OCK_NEW(arena, double, width),
                       .listed = OCK_NEW(arena, size_t, 2 * width + GROUP),
                       .steps = OCK_NEW(arena, float, width + GROUP),
                       .sums = OCK_NEW(arena, double, width + GROUP)};
}

ock_status ock_smooth_of_halves(const ock_sample *sample, ock_arena *arena, ock_smooth **smooth,
                                ock_error *error)
{
    halves_smooth *self = OCK_NEW(arena, halves_smooth, 1);
    OCK_CHECK_MEMORY(arena, error);
    ock_smooth *base = *smooth = &self->base;
    self->sample = sample;
    OCK_TRY(ock_smooth_init(sample, &ops, arena, base, error));
    OCK_TRY(ock_halves_of(sample, base->centres, base->scales, arena, &self->copy, error));
    const size_t width = base->width;
    self->upper = make_part(self->copy.upper, 1, width, arena);
    self->lower = make_part(self->copy.lower, 1 / OCK_HALF_UNIT, width, arena);
    self->exact = OCK_NEW(arena, double, width *ROWS);
    self->slopes = OCK_NEW(arena, double, OCK_BATCH *width);
    self->sums = OCK_NEW(arena, double, OCK_BATCH *width);
    self->pointers = OCK_NEW(arena, const double *, width);
    double **by_row[] = {&self->response, &self->linear, &self->residuals, &self->curvatures,
                         &self->anchor_residuals};
    double **by_column[] = {&self->anchor_gradient, &self->drifts, &self->previous};
    for (size_t v = 0; v < OCK_COUNT(by_row); v++)
        *by_row[v] = OCK_NEW(arena, double, self->copy.tiles *ROWS);
    for (size_t v = 0; v < OCK_COUNT(by_column); v++)
        *by_column[v] = OCK_NEW(arena, double, width);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < width; j++)
        self->pointers[j] = self->exact + j * ROWS;
    base->is_rough = true;
    read_response(self);
    return OCK_OK;
}
