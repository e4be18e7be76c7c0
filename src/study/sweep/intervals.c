#include "study/sweep/intervals.h"

#include <cblas.h>
#include <math.h>

#include "data/responses.h"
#include "model/least_squares.h"
#include "model/sandwich.h"
#include "prob/tails.h"
#include "study/selective.h"

static const unsigned without_intervals = OCK_SEPARATED | OCK_PERFECT | OCK_BY_FALLBACK;

static double t_quantile(ock_quantile_cache *cache, double level, double df)
{
    if (cache->level != level || cache->df != df)
        *cache = (ock_quantile_cache){level, df, ock_t_quantile(level / 2, df)};
    return cache->value;
}

static ock_status find_covariance(const ock_interval_rule *rule, const ock_sweep_fit *fit,
                                  ock_arena *arena, ock_covariance *covariance, ock_error *error)
{
    double *inflations = OCK_NEW(arena, double, fit->model->size);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_covariance_of(fit->sample, fit->model, fit->information, arena, covariance,
                              inflations, error));
    if (rule->allows_overdispersion && fit->sample->data->family->can_overdisperse) {
        ock_dispersion dispersion;
        OCK_TRY(ock_dispersion_of(fit->model, fit->sample, &dispersion, error));
        if (ock_is_overdispersed(dispersion))
            OCK_TRY(ock_covariance_widen(covariance, dispersion, arena, error));
    }
    if (!rule->robust)
        return OCK_OK;
    return ock_sandwich_of(fit->sample, fit->model, fit->information, (ock_clusters){0}, arena,
                           covariance, error);
}

static ock_status find_wald(const ock_interval_rule *rule, ock_sweep_fit fit, ock_arena *arena,
                            ock_slope_interval *intervals, bool *found, ock_error *error)
{
    OCK_SCOPED(ock_path, refit);
    const size_t size = fit.model->size;
    if (!fit.information) {
        OCK_TRY(ock_estimate_model(fit.sample, fit.model->columns, size, 1, &refit, error));
        fit.model = refit.models;
        fit.information = refit.information;
    }
    *found = fit.model->size == size && !(fit.model->flags & without_intervals);
    if (!*found)
        return OCK_OK;
    ock_covariance covariance;
    double *errors = OCK_NEW(arena, double, size + 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(find_covariance(rule, &fit, arena, &covariance, error));
    OCK_TRY(ock_standard_errors(&covariance, fit.model, errors, error));
    const double quantile = t_quantile(fit.quantile, rule->level, covariance.df);
    for (size_t i = 0; i < size; i++) {
        const double se = errors[i + 1], slope = fit.model->slopes[i];
        intervals[i] = (ock_slope_interval){se, slope - quantile * se, slope + quantile * se, NAN};
    }
    return OCK_OK;
}

/* The error variance is that of the model of all columns. */
static ock_status find_selective(const ock_interval_rule *rule, const ock_sweep_fit *fit,
                                 ock_arena *arena, ock_slope_interval *intervals, bool *found,
                                 ock_error *error)
{
    const ock_sample *sample = fit->sample;
    ock_selection selection = {.selector = rule->rerun,
                               .choice = rule->choice,
                               .sample = sample,
                               .model = fit->model,
                               .variance = 1,
                               .df = INFINITY,
                               .level = rule->level};
    if (fit->model->flags & OCK_UNPROVED)
        return OCK_OK;
    if (sample->data->family->quadratic) {
        OCK_SCOPED(ock_path, full);
        OCK_TRY(ock_least_squares(sample, NULL, sample->data->column_count, 1, 0, &full, error));
        selection.df = (double)(sample->count - full.models->size - 1);
        selection.variance =
            full.models->flags & OCK_PERFECT ? 0 : full.models->loss / selection.df;
    }
    ock_executor executor = ock_executor_nested();
    ock_selective selective = {0};
    OCK_TRY(ock_infer_selectively(&selection, &executor, arena, &selective, error));
    *found = selective.coefficients != NULL;
    for (size_t i = 0; *found && i < fit->model->size; i++) {
        const ock_selective_coefficient own = selective.coefficients[i + 1];
        intervals[i] = (ock_slope_interval){NAN, own.lower, own.upper, NAN};
    }
    return OCK_OK;
}

/* Adds to the targets the regression of the omitted signal on the model's columns. */
static ock_status add_omitted_signal(const ock_sweep_fit *fit, const double *omitted,
                                     ock_arena *arena, ock_slope_interval *intervals,
                                     ock_error *error)
{
    OCK_SCOPED(ock_path, path);
    const ock_model *model = fit->model;
    ock_sample noiseless;
    OCK_TRY(ock_with_response(fit->sample, omitted, arena, &noiseless, error));
    OCK_TRY(ock_least_squares(&noiseless, model->columns, model->size, 1, 0, &path, error));
    for (size_t i = 0; i < model->size; i++)
        intervals[i].target += path.models->size == model->size ? path.models->slopes[i] : NAN;
    return OCK_OK;
}

static ock_status set_targets(const ock_sweep_fit *fit, ock_arena *arena,
                              ock_slope_interval *intervals, ock_error *error)
{
    const ock_population *population = fit->population;
    const size_t n = population->cell.n;
    double *omitted = NULL;
    for (size_t j = 0, next = 0; j < population->cell.p; j++) {
        const double slope = ock_true_slope(population, j);
        if (next < fit->model->size && fit->model->columns[next] == j) {
            intervals[next++].target = slope;
        } else if (slope != 0 && population->cell.family->quadratic) {
            omitted = omitted ? omitted : OCK_NEW(arena, double, n);
            OCK_CHECK_MEMORY(arena, error);
            cblas_daxpy((int)n, slope, fit->sample->data->columns[j].values, 1, omitted, 1);
        }
    }
    return omitted ? add_omitted_signal(fit, omitted, arena, intervals, error) : OCK_OK;
}

ock_status ock_sweep_intervals(const ock_interval_rule *rule, const ock_sweep_fit *fit,
                               ock_arena *arena, ock_slope_interval **intervals, ock_error *error)
{
    const ock_model *model = fit->model;
    *intervals = NULL;
    if (rule->kind == OCK_NO_INTERVALS || model->size == 0 || model->flags & without_intervals ||
        model->size + 2 > fit->sample->count)
        return OCK_OK;
    ock_slope_interval *made = OCK_NEW(arena, ock_slope_interval, model->size);
    OCK_CHECK_MEMORY(arena, error);
    bool found = false;
    if (rule->kind == OCK_WALD_INTERVALS)
        OCK_TRY(find_wald(rule, *fit, arena, made, &found, error));
    else
        OCK_TRY(find_selective(rule, fit, arena, made, &found, error));
    if (!found)
        return OCK_OK;
    *intervals = made;
    return set_targets(fit, arena, made, error);
}
