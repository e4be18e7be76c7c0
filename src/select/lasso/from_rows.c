/* The squared error or deviance from the rows. Where columns are many, three tiers keep most of
 * them from being read: the watch passes over the unlikely, the sketch rules out nearly all the
 * rest, and only close calls are computed in full. */
#include <string.h>

#include "base/util.h"
#include "kernel/logit.h"
#include "select/lasso/cache.h"
#include "select/lasso/smooth.h"
#include "select/lasso/watch.h"

/* Columns are checked this many at a time. */
enum { PIECE = 384 };

/* A few points of a batch, and the most by which a gradient over λ at the others can pass theirs.
 */
typedef struct {
    size_t knots;
    double margin;
} outline;

/* Below the first margin more knots do not pay; past the second, too few columns are cleared. */
static const double slight_bulge = 0.3, most_bulge = 0.55;

typedef struct {
    ock_smooth base;
    const ock_sample *sample;
    size_t columns;
    ock_column_cache cache;
    ock_watch watch;
    ock_sketch_view view; /* its sketch is NULL if there is none */
    double *response;     /* centred, in a linear model */
    double *shares;       /* the weights over their sum */
    double *residuals;    /* times the shares, as are the next three */
    double *previous, *foreseen, *remembered;
    double *curvatures, *fixed; /* the present ones by weight, and the Hessian's by share */
    size_t *listed;
    unsigned char *uses; /* in how many points of a batch a column is active */
    double *factors, *sums;
} rows_smooth;

/* Each turns a chunk's linear predictors into residuals, and returns its part of the value. */
static double linear_chunk(rows_smooth *self, size_t start)
{
    double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
    for (size_t i = start; i < start + self->cache.chunk; i++) {
        const double miss = self->response[i] - self->residuals[i];
        self->residuals[i] = self->shares[i] * miss;
        squares += self->residuals[i] * miss;
    }
    return squares / 2;
}

static double logistic_chunk(rows_smooth *self, size_t start)
{
    const size_t count = ock_min(self->cache.chunk, self->sample->count - start);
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
    rows_smooth *self = (rows_smooth *)base;
    const ock_column_cache *cache = &self->cache;
    const size_t count = base->active_count;
    double value = 0;
    for (size_t i = 0; i < count; i++) {
        self->factors[i] = base->beta[base->active[i]];
        self->sums[i] = 0;
    }
    for (size_t c = 0; c < cache->chunks; c++) {
        const size_t start = c * cache->chunk;
        const double *residuals = memset(self->residuals + start, 0, cache->chunk * sizeof(double));
        ock_cache_combine(cache, c, base->active, count, self->factors, self->residuals + start);
        value += base->quadratic ? linear_chunk(self, start) : logistic_chunk(self, start);
        if (measure)
            ock_cache_dots(cache, c, base->active, count, &residuals, 1, self->sums);
    }
    for (size_t i = 0; measure && i < count; i++)
        base->gradient[base->active[i]] = self->sums[i];
    return value;
}

static void exact_products(rows_smooth *self, const size_t *columns, size_t count,
                           const double *const *vectors, size_t vector_count)
{
    ock_cache_load(&self->cache, columns, count);
    ock_cache_products(&self->cache, columns, count, vectors, vector_count, self->sums);
}

/* Keeps the listed columns that the sketch cannot clear at these residuals. */
static size_t keep_close(rows_smooth *self, size_t count, const double *residuals, double l1,
                         bool note)
{
    if (!self->view.sketch || count == 0)
        return count;
    ock_sketch_aim(&self->view, 0, residuals, 1);
    ock_sketch_bound(&self->view, self->listed, count, 1, self->sums);
    ock_watch_narrow(&self->watch, self->listed, count, self->sums);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t j = self->listed[i];
        if (self->sums[i] > l1 * self->base.penalties[j])
            self->listed[kept++] = j;
        else if (note)
            ock_watch_note(&self->watch, j, self->sums[i]);
    }
    return kept;
}

/* Judges by the `foreseen` residuals, if they are given. */
static size_t list_entrants(rows_smooth *self, const double *foreseen, double l1, double slack,
                            ock_entrant *found)
{
    const double *vectors[2] = {self->residuals, foreseen};
    const double *judged = foreseen ? foreseen : self->residuals;
    size_t count = ock_watch_list(&self->watch, judged, self->base.is_active, self->listed);
    count = keep_close(self, count, judged, l1, foreseen);
    if (count == 0)
        return 0;
    exact_products(self, self->listed, count, vectors, foreseen ? 2 : 1);
    size_t entrants = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t j = self->listed[i];
        const double gradient = self->sums[foreseen ? count + i : i];
        const double excess = fabs(gradient) - l1 * self->base.penalties[j];
        self->base.gradient[j] = self->sums[i];
        if (foreseen || excess > slack)
            ock_watch_note(&self->watch, j, gradient);
        if (excess > slack)
            found[entrants++] = (ock_entrant){j, gradient, excess};
    }
    return entrants;
}

static size_t foresee(ock_smooth *base, double l1, double slack, double ahead, ock_entrant *found)
{
    rows_smooth *self = (rows_smooth *)base;
    for (size_t i = 0; i < self->cache.length; i++) {
        self->foreseen[i] = self->residuals[i] + ahead * (self->residuals[i] - self->previous[i]);
        self->previous[i] = self->residuals[i];
    }
    ock_watch_advance(&self->watch, self->foreseen, l1);
    return list_entrants(self, self->foreseen, l1, slack, found);
}

static size_t violators(ock_smooth *base, double l1, double slack, ock_entrant *found)
{
    return list_entrants((rows_smooth *)base, NULL, l1, slack, found);
}

/* The column with the greatest bound gives a level that the others must pass to be read at all. */
static double top(ock_smooth *base)
{
    rows_smooth *self = (rows_smooth *)base;
    const double *residuals = self->residuals;
    double *sizes = self->factors, most = 0;
    size_t count = 0, best = 0;
    for (size_t j = 0; j < self->columns; j++)
        if (base->penalties[j] > 0)
            self->listed[count++] = j;
    if (self->view.sketch && count > 0) {
        ock_sketch_aim(&self->view, 0, residuals, 1);
        ock_sketch_bound(&self->view, self->listed, count, 1, sizes);
    }
    for (size_t i = 0; i < count; i++) {
        sizes[i] = self->view.sketch ? sizes[i] / base->penalties[self->listed[i]] : INFINITY;
        best = sizes[i] < 1e50 && !(sizes[i] < sizes[best] && sizes[best] < 1e50) ? i : best;
    }
    for (size_t turn = 0; turn < count; turn++) {
        const size_t i = (best + turn) % count, j = self->listed[i];
        if (sizes[i] <= most)
            continue;
        exact_products(self, &j, 1, &residuals, 1);
        sizes[i] = fabs(self->sums[0]) / base->penalties[j];
        most = fmax(most, sizes[i]);
    }
    ock_watch_advance(&self->watch, residuals, most);
    for (size_t i = 0; i < count; i++)
        ock_watch_note(&self->watch, self->listed[i], sizes[i] * base->penalties[self->listed[i]]);
    return most;
}

static void fix_hessian(ock_smooth *base)
{
    rows_smooth *self = (rows_smooth *)base;

    /* The floor keeps the matrix regular when the classes are all but separated. */
    for (size_t i = 0; !base->quadratic && i < self->sample->count; i++)
        self->fixed[i] = self->curvatures[i] / base->weight + 1e-14 * self->shares[i];
}

static void hessian(ock_smooth *base, const size_t *columns, size_t listed, size_t count,
                    double *products)
{
    rows_smooth *self = (rows_smooth *)base;
    ock_cache_load(&self->cache, columns + listed - count, count);
    ock_cache_cross(&self->cache, columns, listed, count,
                    base->quadratic ? self->shares : self->fixed, products);
}

static void curve(ock_smooth *base, const double *direction, double *product)
{
    rows_smooth *self = (rows_smooth *)base;
    const ock_column_cache *cache = &self->cache;
    const double *weights = base->quadratic ? self->shares : self->fixed,
                 *weighted = self->foreseen;
    memset(product, 0, base->active_count * sizeof(double));
    for (size_t c = 0; c < cache->chunks; c++) {
        memset(self->foreseen, 0, cache->chunk * sizeof(double));
        ock_cache_combine(cache, c, base->active, base->active_count, direction, self->foreseen);
        for (size_t i = 0; i < cache->chunk; i++)
            self->foreseen[i] *= weights[c * cache->chunk + i];
        ock_cache_dots(cache, c, base->active, base->active_count, &weighted, 1, product);
    }
}

static void remember(ock_smooth *base, size_t index)
{
    rows_smooth *self = (rows_smooth *)base;
    const size_t length = self->cache.length;
    memcpy(self->remembered + index * length, self->residuals, length * sizeof(double));
}

/* Of the `size` listed columns, keeps the active ones and those whose bound over the first `probes`
 * of the batch comes within `margin` of their threshold. */
static size_t keep_unclear(rows_smooth *self, size_t size, size_t probes, double margin, double l1)
{
    size_t kept = 0;
    ock_sketch_bound(&self->view, self->listed, size, probes, self->sums);
    for (size_t i = 0; i < size; i++) {
        const size_t j = self->listed[i];
        if (self->uses[j] == 0 && self->sums[i] + margin <= self->base.penalties[j])
            ock_watch_note(&self->watch, j, self->sums[i] * l1);
        else
            self->listed[kept++] = j;
    }
    return kept;
}

/* Over λ, the residuals of a stretch lie near the line between its two ends. This is the most by
 * which a gradient can exceed those at both ends, by the Cauchy-Schwarz inequality. */
static double bulge(const rows_smooth *self, const ock_point *points, size_t start, size_t end)
{
    const size_t length = self->cache.length;
    const double *first = self->remembered + start * length,
                 *last = self->remembered + end * length;
    const double from = 1 / points[start].l1, to = 1 / points[end].l1;
    double most = 0;
    for (size_t b = start + 1; b < end; b++) {
        const double *own = self->remembered + b * length, unit = 1 / points[b].l1;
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
static size_t list_unsettled(rows_smooth *self, size_t first, outline shape,
                             const ock_point *points, size_t count)
{
    const double l1 = points[count - 1].l1;
    size_t size = ock_min(PIECE, self->columns - first), kept = 0;
    bool measured = true;
    for (size_t b = 0; b < count; b++)
        measured &= points[b].measured;
    for (size_t i = 0; i < size; i++)
        self->listed[i] = first + i;
    if (shape.knots > 0)
        size = keep_unclear(self, size, shape.knots, shape.margin, l1);
    if (self->view.sketch)
        size = keep_unclear(self, size, count, 0, l1);
    for (size_t i = 0; i < size; i++)
        if (!measured || self->uses[self->listed[i]] < count)
            self->listed[kept++] = self->listed[i];
    return kept;
}

static void check_listed(rows_smooth *self, size_t listed, ock_point *points, size_t count)
{
    const double *vectors[OCK_BATCH];
    for (size_t b = 0; b < count; b++)
        vectors[b] = self->remembered + b * self->cache.length;
    exact_products(self, self->listed, listed, vectors, count);
    for (size_t b = 0; b < count; b++)
        ock_point_check(&self->base, self->listed, listed, self->sums + b * listed, &points[b]);
    for (size_t i = 0; i < listed; i++)
        ock_watch_note(&self->watch, self->listed[i], self->sums[(count - 1) * listed + i]);
}

static size_t knot_at(size_t knot, size_t knots, size_t count)
{
    return knot * (count - 1) / (knots - 1);
}

/* The fewest evenly spaced points of a batch that bound the others closely, or none. */
static outline outline_of(const rows_smooth *self, const ock_point *points, size_t count)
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
static void aim_at_batch(rows_smooth *self, const ock_point *points, size_t count, size_t knots)
{
    for (size_t b = 0, knot = 0, other = knots; b < count; b++) {
        const bool is_knot = knot < knots && b == knot_at(knot, knots, count);
        ock_sketch_aim(&self->view, is_knot ? knot++ : other++,
                       self->remembered + b * self->cache.length, 1 / fmax(points[b].l1, 1e-100));
    }
}

static void verify(ock_smooth *base, ock_point *points, size_t count)
{
    rows_smooth *self = (rows_smooth *)base;
    memset(self->uses, 0, base->width);
    for (size_t b = 0; b < count; b++)
        for (size_t i = 0; i < points[b].count; i++)
            self->uses[points[b].columns[i]]++;
    const outline shape = self->view.sketch && points[count - 1].l1 > 0
                              ? outline_of(self, points, count)
                              : (outline){0};
    if (self->view.sketch)
        aim_at_batch(self, points, count, shape.knots);
    for (size_t first = 0; first < self->columns; first += PIECE) {
        const size_t listed = list_unsettled(self, first, shape, points, count);
        if (listed > 0)
            check_listed(self, listed, points, count);
    }
}

static const ock_smooth_ops ops = {move,    top,      foresee, violators, fix_hessian,
                                   hessian, remember, verify,  curve};

static void read_response(rows_smooth *self)
{
    const ock_sample *sample = self->sample;
    ock_smooth *base = &self->base;
    const double *response =
        ock_sample_read(sample, self->columns, 0, sample->count, self->response);
    const ock_moments moments =
        OCK_ISA_PICK(ock_columns)->moments(sample->count, response, sample->weights);
    base->weight = self->cache.weight;
    base->level = moments.mean;
    base->spread = sqrt(moments.squares / base->weight);
    base->row_cost = (double)sample->count;
    for (size_t i = 0; i < sample->count; i++) {
        self->response[i] = response[i] - (base->quadratic ? moments.mean : 0);
        self->curvatures[i] = ock_sample_weight(sample, i);
        self->shares[i] = self->curvatures[i] / base->weight;
    }
    base->curvatures = self->curvatures;
    base->by_row.cache = &self->cache;
    base->by_row.response = self->response;
    base->by_row.shares = self->shares;
    base->by_row.residuals = self->residuals;
}

ock_status ock_smooth_of_rows(const ock_sample *sample, const ock_sketch *sketch,
                              size_t cache_bytes, ock_arena *arena, ock_smooth **smooth,
                              ock_error *error)
{
    rows_smooth *self = OCK_NEW(arena, rows_smooth, 1);
    OCK_CHECK_MEMORY(arena, error);
    ock_smooth *base = *smooth = &self->base;
    self->sample = sample;
    self->columns = sample->data->column_count;
    OCK_TRY(ock_smooth_init(sample, &ops, arena, base, error));
    OCK_TRY(ock_cache_init(sample, cache_bytes, base->centres, base->scales, arena, &self->cache,
                           error));
    const size_t length = self->cache.length;
    OCK_TRY(ock_watch_init(self->columns, length, base->penalties, base->is_suspect, arena,
                           &self->watch, error));
    if (sketch)
        OCK_TRY(ock_sketch_view_of(sketch, sample, OCK_BATCH, arena, &self->view, error));
    double **vectors[] = {&self->response, &self->shares,     &self->residuals, &self->previous,
                          &self->foreseen, &self->curvatures, &self->fixed};
    for (size_t v = 0; v < OCK_COUNT(vectors); v++)
        *vectors[v] = OCK_NEW(arena, double, length);
    self->remembered = OCK_NEW(arena, double, OCK_BATCH *length);
    self->listed = OCK_NEW(arena, size_t, base->width + 1);
    self->uses = OCK_NEW(arena, unsigned char, base->width);
    self->factors = OCK_NEW(arena, double, base->width);
    self->sums = OCK_NEW(arena, double, ock_max(2 * base->width, (size_t)OCK_BATCH * PIECE));
    OCK_CHECK_MEMORY(arena, error);
    read_response(self);
    return OCK_OK;
}
