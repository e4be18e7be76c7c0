#include "select/lasso/trace.h"

#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "select/lasso/refit.h"

void ock_trace_free(ock_trace *trace)
{
    ock_active_set_free(&trace->fast);
    ock_arena_free(&trace->arena);
    *trace = (ock_trace){0};
}

static ock_proximal_settings settings_of(const ock_lasso_problem *problem)
{
    const ock_lasso_settings *given = problem->settings;
    return (ock_proximal_settings){.penalty = given->grouped       ? &ock_group_penalty
                                              : given->nonnegative ? &ock_nonnegative_net
                                                                   : &ock_elastic_net,
                                   .alpha = given->alpha,
                                   .unstandardised = given->unstandardised,
                                   .only_predicts = problem->only_predicts,
                                   .cache_bytes = problem->cache_bytes,
                                   .quantised = given->alpha > 0 ? problem->quantised : NULL};
}

static ock_status open_plain(ock_trace *trace, ock_error *error)
{
    const ock_sample *sample = trace->problem.sample;
    const ock_proximal_settings settings = settings_of(&trace->problem);
    ock_active_set_free(&trace->fast);
    OCK_TRY(ock_proximal_open(sample, &settings, &trace->arena, &trace->plain, error));
    trace->plain_lambda = ock_proximal_start_of(trace->plain).top;
    const bool needs_factor =
        trace->problem.wants_df && trace->problem.settings->exact_df && settings.alpha < 1;
    trace->by_lanes = trace->plain_lambda > 0 && !needs_factor &&
                      ock_sparse_path_applies(sample, settings.penalty) &&
                      ock_fast_path("lasso.sparse");
    return OCK_OK;
}

/* A linear ridge's λ does not scale with the response. Wide data start higher, so as to leave at
 * most n / 100 degrees of freedom there. */
static double ridge_top(const ock_sample *sample, ock_proximal_start start)
{
    const bool linear = sample->data->family->quadratic;
    const double curvature = linear ? 1 : start.spread * start.spread;
    return start.spread == 0 ? 0
                             : fmax(start.top / (linear ? start.spread : 1),
                                    100 * curvature * start.variance / (double)sample->count);
}

ock_status ock_trace_open(const ock_lasso_problem *problem, ock_trace *trace, ock_error *error)
{
    trace->problem = *problem;
    if (problem->by_active_set) {
        OCK_TRY(ock_active_set_open(problem, &trace->fast, error));
        trace->top = trace->fast.solver.top;
        trace->null_loss = trace->fast.null_loss;
        if (!trace->fast.solver.gave_up)
            return OCK_OK;
    }
    OCK_TRY(open_plain(trace, error));
    const ock_proximal_start start = ock_proximal_start_of(trace->plain);
    trace->top = problem->settings->ridge_grid ? ridge_top(problem->sample, start) : start.top;
    trace->null_loss = ock_proximal_read(trace->plain).loss;
    return OCK_OK;
}

static ock_status add_model(const ock_trace *trace, ock_proximal_solution found, double lambda,
                            size_t position, ock_path *path, ock_error *error)
{
    const size_t classes = trace->problem.sample->data->classes;
    ock_model *model = ock_path_add_classes(path, found.size, classes, position);
    if (!model)
        return OCK_NO_MEMORY(error);
    memcpy(model->columns, found.columns, found.size * sizeof(size_t));
    memcpy(model->centres, found.centres, found.size * sizeof(double));
    memcpy(model->slopes, found.slopes, found.size * ock_predictors(classes) * sizeof(double));
    memcpy(classes ? model->levels : &model->level, found.levels,
           ock_predictors(classes) * sizeof(double));
    model->loss = found.loss;
    model->theta = found.theta;
    model->lambda = lambda;
    const double unit = lambda > 0 ? lambda : ock_proximal_start_of(trace->plain).spread;
    model->kkt = unit > 0 ? found.violation / unit : 0;
    model->flags = model->kkt <= OCK_PROMISED_KKT ? 0 : OCK_UNCONVERGED;
    return OCK_OK;
}

static ock_status add_plain_model(ock_trace *trace, double lambda, size_t position, ock_path *path,
                                  ock_error *error)
{
    OCK_TRY(ock_proximal_solve(trace->plain, lambda, error));
    trace->plain_lambda = fmin(trace->plain_lambda, lambda);
    OCK_TRY(add_model(trace, ock_proximal_read(trace->plain), lambda, position, path, error));
    if (!trace->problem.wants_df)
        return OCK_OK;
    ock_model *model = &path->models[path->count - 1];
    bool exact = trace->problem.settings->exact_df;
    OCK_TRY(ock_proximal_df(trace->plain, &exact, &model->df, error));
    model->flags |= exact ? 0 : OCK_ESTIMATED_DF;
    return OCK_OK;
}

/* Appends the model at this position, unless the plain solver is to find it. A df that is still to
 * be estimated is NaN. The values ahead of the position do not depend on where following ends,
 * which may depend on the clock. */
static ock_status add_sparse_model(ock_trace *trace, const ock_grid *grid, size_t position,
                                   size_t end, ock_path *path, ock_error *error)
{
    const ock_proximal_settings settings = settings_of(&trace->problem);
    const double lambda = grid->values[position];
    if (!trace->sparse && settings.alpha > 0 && lambda >= trace->plain_lambda)
        return OCK_OK;
    if (!trace->sparse)
        OCK_TRY(ock_sparse_path_open(trace->plain, &settings,
                                     fmax(trace->plain_lambda, 1.0001 * lambda), &trace->arena,
                                     &trace->sparse, error));
    ock_proximal_solution found;
    OCK_TRY(ock_sparse_path_solve(trace->sparse, ock_max(end, grid->count) - position,
                                  grid->values + position, &found, error));
    trace->by_lanes = found.columns != NULL;
    const bool needs_df = trace->problem.wants_df && settings.alpha < 1;
    if (!found.columns || (needs_df && found.size < OCK_FEWEST_ESTIMATED))
        return OCK_OK;
    OCK_TRY(add_model(trace, found, lambda, position, path, error));
    path->models[path->count - 1].df = needs_df ? NAN : (double)found.size;
    path->models[path->count - 1].flags |= needs_df ? OCK_ESTIMATED_DF : 0;
    return OCK_OK;
}

static ock_status estimate_df(const ock_trace *trace, ock_path *path, size_t first,
                              ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_sparse_model *wanted = OCK_NEW(&arena, ock_sparse_model, path->count - first);
    OCK_CHECK_MEMORY(&arena, error);
    size_t count = 0;
    for (size_t m = first; m < path->count; m++) {
        ock_model *model = &path->models[m];
        if (isnan(model->df))
            wanted[count++] = (ock_sparse_model){model->lambda,  model->level,  model->size,
                                                 model->columns, model->slopes, &model->df};
    }
    return ock_sparse_path_df(trace->sparse, count, wanted, error);
}

static ock_status add_next_model(ock_trace *trace, const ock_grid *grid, size_t position,
                                 size_t end, ock_path *path, ock_error *error)
{
    const size_t before = path->count;
    if (!trace->plain)
        OCK_TRY(open_plain(trace, error));
    if (trace->by_lanes)
        OCK_TRY(add_sparse_model(trace, grid, position, end, path, error));
    return path->count > before
               ? OCK_OK
               : add_plain_model(trace, grid->values[position], position, path, error);
}

ock_status ock_trace_follow(ock_trace *trace, const ock_grid *grid, size_t first, size_t end,
                            bool may_stop, ock_path *path, ock_error *error)
{
    const ock_sample *sample = trace->problem.sample;
    const ock_path_end early = {trace->size_limit, may_stop ? trace->null_loss : 0};
    const bool unpenalised = first < end && grid->values[end - 1] == 0 && trace->top > 0 &&
                             !trace->problem.settings->nonnegative;
    const size_t before = path->count;
    end -= unpenalised;
    if (!trace->plain)
        OCK_TRY(ock_active_set_follow(&trace->fast, grid, first, end, early, path, error));
    size_t next = first + path->count - before;
    bool has_ended = next > first && ock_path_has_ended(early, sample->data->family, path);
    for (; next < end && !has_ended; next++) {
        OCK_TRY(add_next_model(trace, grid, next, end, path, error));
        has_ended = ock_path_has_ended(early, sample->data->family, path);
    }
    if (trace->sparse)
        OCK_TRY(estimate_df(trace, path, before, error));
    return unpenalised && !has_ended ? ock_lasso_add_unpenalised(sample, end, path, error) : OCK_OK;
}
