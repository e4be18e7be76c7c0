/* The exact sum over the models of at most so many terms, depth first. Each model sums those that
 * add one later term to it, at O(size) for each. */
#include <cblas.h>
#include <math.h>

#include "select/inclusion/term_factor.h"

/* The sums take a new unit when a weight would exceed this power of e. */
static const double LARGEST_LOG_WEIGHT = 200;

/* Adds the models that have one more of the terms from `first` on. */
static void add_larger(ock_term_factor *model, size_t first, ock_model_sums *sums)
{
    const ock_dataset *data = model->space->sample->data;
    const int count = (int)(data->term_count - first);
    double models = 0, *weights = model->weights + first;
    const double log_unit =
        ock_weigh_additions(model, first, &models) + ock_term_factor_log_weight(model);
    if (models == 0)
        return;
    if (log_unit > sums->log_unit + LARGEST_LOG_WEIGHT) {
        ock_model_sums_scale(data, exp(sums->log_unit - log_unit), sums);
        sums->log_unit = log_unit;
    }
    sums->models += models;
    if (log_unit < sums->log_unit - LARGEST_LOG_WEIGHT)
        return;
    const double unit = exp(log_unit - sums->log_unit),
                 total = unit * cblas_dasum(count, weights, 1);
    sums->weight += total;
    cblas_daxpy(count, unit, weights, 1, sums->values + first, 1);
    for (size_t place = 0; place < model->count; place++)
        sums->values[model->terms[place]] += total;
    const size_t column = data->terms[first].first;
    if (model->simple) {
#pragma omp simd
        for (size_t j = column; j < data->column_count; j++)
            model->slopes[j] *= unit * model->weights[j];
    } else {
        for (size_t j = column; j < data->column_count; j++)
            model->slopes[j] *= unit * model->weights[data->columns[j].term];
    }
    ock_add_slopes(model, total, model->slopes, column, sums->values + data->term_count);
}

ock_status ock_sum_bounded(const ock_model_space *space, const void *shared, size_t number,
                           ock_model_sums *sums, ock_error *error)
{
    (void)shared;
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = space->sample->data;
    ock_term_factor model;
    OCK_TRY(ock_term_factor_open(space, &arena, &model, error));
    if (number == 0) {
        sums->weight = sums->models = 1;
        ock_add_slopes(&model, 1, NULL, 0, sums->values + data->term_count);
        add_larger(&model, 0, sums);
    }
    for (size_t next = number;; next += model.count == 0 ? OCK_BOUNDED_TASKS : 1) {
        if (next + 1 >= data->term_count || model.count + 1 >= space->settings.most_terms) {
            if (model.count == 0)
                break;
            next = model.terms[model.count - 1];
            ock_term_factor_remove(&model, model.count - 1);
        } else if (ock_may_enter(space, model.in, next) &&
                   ock_term_factor_add(&model, next, data->terms[next].first)) {
            OCK_TRY(ock_check_stop(error));
            add_larger(&model, next + 1, sums);
        }
    }
    OCK_CHECK_MEMORY(&arena, error);
    return OCK_OK;
}
