#include "select/inclusion/space.h"

#include <cblas.h>
#include <math.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "data/gram.h"
#include "select/inclusion/tree.h"

/* The fast path "inclusion.gram" stores all correlations, which spares a pass over the data for
 * each change of the model. This is the cache of each thread where they are not stored. */
enum { CACHE_BYTES = 128 << 20 };

static ock_status store_correlations(ock_model_space *space, int threads, ock_arena *arena,
                                     ock_error *error)
{
    ock_sample sample = *space->sample;
    ock_gram gram;
    sample.gram = NULL;
    OCK_TRY(ock_gram_of(&sample, threads, arena, &gram, error));
    for (size_t j = 0; j < gram.order; j++) {
        const double squares = space->moments[j].squares;
        const double scale = squares > 0 ? 1 / sqrt(squares) : 0;
        cblas_dscal((int)gram.order, scale, gram.cross + j * gram.order, 1);
        cblas_dscal((int)gram.order, scale, gram.cross + j, (int)gram.order);
    }
    space->correlations = gram.cross;
    return OCK_OK;
}

ock_status ock_model_space_open(const ock_sample *sample, const ock_inclusion_settings *settings,
                                int threads, ock_arena *arena, ock_model_space *space,
                                ock_error *error)
{
    const size_t width = sample->data->column_count;
    const double weight = ock_sample_total_weight(sample);
    *space =
        (ock_model_space){.sample = sample,
                          .settings = *settings,
                          .fixed = ock_tree_fixed_terms(sample->data, settings->hierarchy, arena),
                          .moments = OCK_NEW(arena, ock_moments, width + 1),
                          .shares = OCK_NEW(arena, double, 2 * sample->count),
                          .columns = OCK_NEW(arena, size_t, width)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < sample->count; i++)
        space->shares[i] = ock_sample_weight(sample, i) / weight;
    for (size_t j = 0; j < width; j++)
        space->columns[j] = j;
    OCK_TRY(ock_sample_moments(sample, (ock_block){.width = width + 1}, threads, space->moments,
                               error));
    const bool stores = width <= OCK_MOST_STORED_COLUMNS && settings->most_terms > 1 &&
                        ock_fast_path("inclusion.gram");
    return stores ? store_correlations(space, threads, arena, error) : OCK_OK;
}

/* With every size equally likely, a model of k among p terms has a prior proportional to
 * 1 / C(p, k), which allows for the number of terms tried (Scott and Berger 2010). */
double ock_log_prior_odds(ock_model_prior prior, size_t terms)
{
    return log(prior.share > 0
                   ? prior.share / (1 - prior.share)
                   : (double)(terms + 1) / fmax((double)prior.candidates - (double)terms, 1));
}

bool ock_may_enter(const ock_model_space *space, const bool *in, size_t term)
{
    const ock_term *own = &space->sample->data->terms[term];
    for (size_t i = 0; space->settings.hierarchy && i < own->parent_count; i++)
        if (!in[own->parents[i]])
            return false;
    return !in[term];
}

bool ock_may_leave(const ock_model_space *space, const bool *in, size_t term)
{
    const ock_dataset *data = space->sample->data;
    for (size_t t = term + 1; space->settings.hierarchy && t < data->term_count; t++)
        for (size_t i = 0; in[t] && i < data->terms[t].parent_count; i++)
            if (data->terms[t].parents[i] == term)
                return false;
    return true;
}

ock_status ock_correlations_open(const ock_model_space *space, ock_arena *arena,
                                 ock_correlations *self, ock_error *error)
{
    const size_t width = ock_max(space->sample->data->column_count, 1);
    *self = (ock_correlations){.space = space};
    if (space->correlations)
        return OCK_OK;
    self->slots = ock_min(width, 1 + CACHE_BYTES / (width * sizeof(double)));
    self->held = OCK_NEW(arena, size_t, self->slots);
    self->rows = OCK_NEW(arena, double, self->slots *width);
    return ock_view_open(space->sample, CACHE_BYTES, arena, &self->view, error);
}

const double *ock_correlations_of(ock_correlations *self, size_t column)
{
    const ock_model_space *space = self->space;
    const size_t width = space->sample->data->column_count;
    if (space->correlations)
        return space->correlations + column * (width + 1);
    const size_t slot = column % self->slots;
    const ock_column_list all = {width, space->columns};
    double *row = self->rows + slot * width;
    if (self->held[slot] == column + 1)
        return row;
    self->held[slot] = column + 1;
    if (column < width) {
        ock_view_cross(&self->view, all, (ock_column_list){1, &column}, space->shares, row);
        return row;
    }
    const ock_moments response = space->moments[width];
    const double scale = response.squares > 0 ? sqrt(self->view.weight / response.squares) : 0;
    double *vector = OCK_NEW(self->view.arena, double, self->view.length);
    if (vector) {
        const ock_block block = {0, space->sample->count, 1, .first = width};
        ock_sample_tile(space->sample, block, &response.mean, &scale, space->shares, vector, 0);
        ock_view_dots(&self->view, all, ock_one_vector(vector), row);
    }
    return row;
}

void ock_model_sums_scale(const ock_dataset *data, double factor, ock_model_sums *sums)
{
    sums->weight *= factor;
    sums->level *= factor;
    sums->theta *= factor;
    for (size_t i = 0; i < data->term_count + data->column_count; i++)
        sums->values[i] *= factor;
}

size_t ock_draw_index(size_t count, const double *weights, double total, double uniform)
{
    size_t last = 0;
    double left = uniform * total;
    for (size_t i = 0; i < count && left > 0; i++) {
        left -= weights[i];
        last = weights[i] > 0 ? i : last;
    }
    return last;
}
