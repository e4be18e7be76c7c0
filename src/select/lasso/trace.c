#include "select/lasso/trace.h"

#include <string.h>

#include "select/lasso/refit.h"

void ock_trace_free(ock_trace *trace)
{
    ock_active_set_free(&trace->fast);
    ock_arena_free(&trace->arena);
    *trace = (ock_trace){0};
}

static ock_status open_plain(ock_trace *trace, ock_error *error)
{
    const ock_lasso_problem *problem = &trace->problem;
    const ock_lasso_settings *given = problem->settings;
    const ock_proximal_settings settings = {.penalty = given->grouped       ? &ock_group_penalty
                                                       : given->nonnegative ? &ock_nonnegative_net
                                                                            : &ock_elastic_net,
                                            .alpha = given->alpha,
                                            .unstandardised = given->unstandardised,
                                            .only_predicts = problem->only_predicts,
                                            .cache_bytes = problem->cache_bytes,
                                            .quantised =
                                                given->alpha > 0 ? problem->quantised : NULL};
    ock_active_set_free(&trace->fast);
    return ock_proximal_open(problem->sample, &settings, &trace->arena, &trace->plain, error);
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

static ock_status add_plain_model(ock_trace *trace, double lambda, size_t position, ock_path *path,
                                  ock_error *error)
{
    const size_t classes = trace->problem.sample->data->classes;
    OCK_TRY(ock_proximal_solve(trace->plain, lambda, error));
    const ock_proximal_solution found = ock_proximal_read(trace->plain);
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
    return trace->problem.wants_df ? ock_proximal_df(trace->plain, &model->df, error) : OCK_OK;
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
    for (size_t next = first + path->count - before;; next++) {
        if (next > first && ock_path_has_ended(early, sample->data->family, path))
            return OCK_OK;
        if (next >= end)
            return unpenalised ? ock_lasso_add_unpenalised(sample, end, path, error) : OCK_OK;
        if (!trace->plain)
            OCK_TRY(open_plain(trace, error));
        OCK_TRY(add_plain_model(trace, grid->values[next], next, path, error));
    }
}
