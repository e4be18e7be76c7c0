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
    for (size_t i = start; i < start + self->cache.chunk; i++) {
        const double miss = self->response[i] - self->residuals[i];
        self->residuals[i] = self->shares[i] * miss;
        squares += self->residuals[i] * miss;
    }
    return squares / 2;
}

static double logistic_chunk(ock_rows_smooth *self, size_t start)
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
    ock_rows_smooth *self = (ock_rows_smooth *)base;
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

void ock_rows_products(ock_rows_smooth *self, const size_t *columns, size_t count,
                       const double *const *vectors, size_t vector_count)
{
    ock_cache_load(&self->cache, columns, count);
    ock_cache_products(&self->cache, columns, count, vectors, vector_count, self->sums);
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
    ock_cache_load(&self->cache, columns + listed - count, count);
    ock_cache_cross(&self->cache, columns, listed, count,
                    base->quadratic ? self->shares : self->fixed, products);
}

static void curve(ock_smooth *base, const double *direction, double *product)
{
    ock_rows_smooth *self = (ock_rows_smooth *)base;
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
    ock_rows_smooth *self = OCK_NEW(arena, ock_rows_smooth, 1);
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
    self->sums =
        OCK_NEW(arena, double, ock_max(2 * base->width, (size_t)OCK_BATCH * OCK_VERIFIED_AT_ONCE));
    OCK_CHECK_MEMORY(arena, error);
    read_response(self);
    return OCK_OK;
}
