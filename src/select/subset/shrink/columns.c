#include "select/subset/shrink/columns.h"

#include <math.h>

#include "base/fast_paths.h"
#include "base/sort.h"
#include "base/util.h"

/* Fewer columns than this are multiplied exactly. */
enum { FEWEST_QUANTISED = 200 };
/* In bytes, for each thread. Further dense columns are read from the sample at each use. */
enum { CACHE_BYTES = 128 << 20 };

/* Nanoseconds for one entry of a dense, a quantised and a sparse column, and for a column. */
static const double DENSE_WORK = 0.16, QUANTISED_WORK = 0.06, SPARSE_WORK = 1, COLUMN_WORK = 15;
/* A neighbour has at least this correlation, and this many standard errors of a chance one. */
static const double LEAST_CORRELATION = 0.2, CHANCE_ERRORS = 4.5;
/* A product of this share of a column's square may be a copy's, whose values then agree to this. */
static const double COPY_SHARE = 1 - 1e-9, COPY_TOLERANCE = 1e-13;
/* Of the null model's loss and the total weight: what rounding may do to a bound. */
static const double ROUNDING = 1e-11;

static ock_status standardise(ock_shrunken *self, int threads, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t width = self->sample->data->column_count;
    ock_moments *moments = OCK_NEW(&arena, ock_moments, width + 1);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(
        ock_sample_moments(self->sample, (ock_block){.width = width + 1}, threads, moments, error));
    for (size_t j = 0; j < width; j++) {
        self->centres[j] = moments[j].mean;
        self->scales[j] = moments[j].squares > 0 ? sqrt(self->weight / moments[j].squares) : 0;
    }
    self->scales[width] = 1;
    const bool is_quadratic = self->sample->data->family->quadratic;
    self->level = is_quadratic ? moments[width].mean : 0;
    self->squares = moments[width].squares;
    self->rounding = ROUNDING * (is_quadratic ? moments[width].squares : self->weight);
    return OCK_OK;
}

static void centre_response(ock_shrunken *self, ock_arena *arena)
{
    double *centred = OCK_NEW(arena, double, self->targets.rows);
    for (size_t i = 0; centred && i < self->targets.rows; i++)
        centred[i] = self->targets.response[i] - self->level;
    self->targets.response = centred;
}

static double product_work(const ock_sample *sample)
{
    const size_t width = sample->data->column_count;
    double total = 0;
    for (size_t j = 0; j < width; j++) {
        const ock_nonzeros entries = ock_sample_nonzeros(sample, j);
        total +=
            entries.rows ? SPARSE_WORK * (double)entries.count : DENSE_WORK * (double)sample->count;
    }
    return COLUMN_WORK + total / (double)ock_max(width, 1);
}

ock_status ock_shrunken_of(const ock_sample *sample, double lambda, size_t rows, int threads,
                           ock_arena *arena, ock_shrunken *shrunken, ock_error *error)
{
    const size_t width = sample->data->column_count;
    const double weight = ock_sample_total_weight(sample);
    *shrunken = (ock_shrunken){.sample = sample,
                               .targets = ock_sample_targets(sample, arena),
                               .weight = weight,
                               .penalty = weight * lambda,
                               .centres = OCK_NEW(arena, double, width + 1),
                               .scales = OCK_NEW(arena, double, width + 1),
                               .product_work = product_work(sample),
                               .least_correlation =
                                   fmax(LEAST_CORRELATION, CHANCE_ERRORS / sqrt((double)rows))};
    ock_quantised_columns *quantised = OCK_NEW(arena, ock_quantised_columns, 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(standardise(shrunken, threads, error));
    if (sample->data->family->quadratic)
        centre_response(shrunken, arena);
    OCK_CHECK_MEMORY(arena, error);
    if (width < FEWEST_QUANTISED || ock_has_nonzeros(sample->data) ||
        !ock_fast_path("subset.quantised"))
        return OCK_OK;
    shrunken->quantised = quantised;
    return ock_quantise(sample, threads, arena, quantised, error);
}

ock_status ock_shrink_columns_open(const ock_shrunken *shrunken, ock_arena *arena,
                                   ock_shrink_columns *self, ock_error *error)
{
    const size_t width = shrunken->sample->data->column_count;
    *self = (ock_shrink_columns){.shrunken = shrunken};
    OCK_TRY(ock_view_open(shrunken->sample, CACHE_BYTES, arena, &self->view, error));
    self->view.preset = true;
    self->view.centres = shrunken->centres;
    self->view.scales = shrunken->scales;
    if (shrunken->quantised)
        OCK_TRY(ock_dot_bounds_open(shrunken->quantised, shrunken->sample, 1, arena, &self->bounds,
                                    error));
    size_t *varying = OCK_NEW(arena, size_t, width);
    self->neighbours = OCK_NEW(arena, const ock_correlated *, width);
    self->vector = OCK_NEW(arena, double, self->view.length);
    self->other = OCK_NEW(arena, double, self->view.length);
    self->products = OCK_NEW(arena, double, width);
    OCK_CHECK_MEMORY(arena, error);
    self->varying.columns = varying;
    for (size_t j = 0; j < width; j++)
        if (shrunken->scales[j] > 0)
            varying[self->varying.count++] = j;
    self->work = (double)width * shrunken->product_work;
    return OCK_OK;
}

void ock_bound_products(ock_shrink_columns *self, ock_column_list list, double *residuals,
                        double *sizes)
{
    const ock_shrunken *shrunken = self->shrunken;
    if (shrunken->quantised && list.count >= FEWEST_QUANTISED) {
        ock_dot_bounds_set(&self->bounds, 0, residuals, 1);
        ock_bound_dots(&self->bounds, list.columns, list.count, 1, sizes);
        self->work += (double)list.count *
                      (COLUMN_WORK + QUANTISED_WORK * (double)shrunken->quantised->length);
        return;
    }
    ock_view_dots(&self->view, list, ock_one_vector(residuals), sizes);
    for (size_t i = 0; i < list.count; i++)
        sizes[i] = fabs(sizes[i]);
    self->work += (double)list.count * shrunken->product_work;
}

static bool are_copies(ock_shrink_columns *self, size_t first, size_t second)
{
    ock_view_read(&self->view, first, self->vector);
    ock_view_read(&self->view, second, self->other);
    bool same = true, opposite = true;
    for (size_t i = 0; (same || opposite) && i < self->view.sample->count; i++) {
        same &= fabs(self->vector[i] - self->other[i]) <= COPY_TOLERANCE;
        opposite &= fabs(self->vector[i] + self->other[i]) <= COPY_TOLERANCE;
    }
    return same || opposite;
}

const ock_correlated *ock_correlated_with(ock_shrink_columns *self, size_t column)
{
    static const ock_correlated none;
    if (self->neighbours[column])
        return self->neighbours[column];
    const ock_sample *sample = self->shrunken->sample;
    ock_view_read(&self->view, column, self->vector);
    for (size_t i = 0; sample->weights && i < sample->count; i++)
        self->vector[i] *= sample->weights[i];
    ock_bound_products(self, self->varying, self->vector, self->products);
    const double least = self->shrunken->least_correlation * self->shrunken->weight;
    ock_keyed close[2 * OCK_MOST_NEIGHBOURS];
    size_t count = 0;
    for (size_t i = 0; i < self->varying.count; i++) {
        if (self->products[i] >= least && self->varying.columns[i] != column)
            close[count++] = (ock_keyed){-self->products[i], self->varying.columns[i]};
        if (count == OCK_COUNT(close) || i + 1 == self->varying.count) {
            ock_sort_keyed(count, close);
            count = ock_min(count, OCK_MOST_NEIGHBOURS);
        }
    }
    ock_correlated *found = count > 0 ? OCK_NEW(self->view.arena, ock_correlated, 1) : NULL;
    for (size_t i = 0; found && i < count; i++) {
        found->columns[found->count++] = close[i].index;
        found->is_copy[i] = -close[i].key >= COPY_SHARE * self->shrunken->weight &&
                            are_copies(self, column, close[i].index);
    }
    return self->neighbours[column] = found ? found : &none;
}
