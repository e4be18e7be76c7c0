#include "select/lasso/trace.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "model/predict.h"
#include "select/lasso/freedom.h"
#include "select/lasso/position.h"
#include "select/lasso/refit.h"
#include "select/lasso/violation.h"

/* A solution that fails its verification this often is kept, and flagged if its error says so. */
enum { MOST_ATTEMPTS = 12, MOST_ROUGH_ATTEMPTS = 4 };
enum { FEWEST_SINGLES = 20000 };

/* As shares of λ. A solution's error is at most twice its precision. */
static const double promised = 1e-6, iterative_precision = 2e-7, exact_precision = 1e-9;

void ock_trace_free(ock_trace *trace)
{
    ock_descent_free(&trace->solver);
    ock_complement_free(&trace->complement);
    ock_arena_free(&trace->arena);
    *trace = (ock_trace){0};
}

static bool suits_singles(const ock_lasso_problem *problem)
{
    const ock_sample *sample = problem->sample;
    const size_t cells = sample->count * sample->data->column_count;
    return sample->data->family == OCK_BINOMIAL && !(problem->quantised && sample->data->bank) &&
           cells >= FEWEST_SINGLES && sample->count >= 2 * sample->data->column_count &&
           cells * sizeof(float) <= 2 * problem->cache_bytes;
}

static ock_status open_as(const ock_lasso_problem *problem, bool rough, ock_trace *trace,
                          ock_error *error)
{
    const ock_sample *sample = problem->sample;
    ock_arena *arena = &trace->arena;
    ock_smooth *smooth = NULL;
    trace->problem = *problem;
    if (sample->gram)
        OCK_TRY(ock_smooth_of_gram(sample, sample->gram, arena, &smooth, error));
    else if (rough)
        OCK_TRY(ock_smooth_of_singles(sample, arena, &smooth, error));
    else
        OCK_TRY(ock_smooth_of_rows(sample, problem->quantised, problem->cache_bytes, arena, &smooth,
                                   error));
    size_t *columns = OCK_NEW(arena, size_t, OCK_BATCH * smooth->width + 1);
    double *beta = OCK_NEW(arena, double, OCK_BATCH * smooth->width);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t b = 0; b < OCK_BATCH; b++)
        trace->points[b] =
            (ock_point){.columns = columns + b * smooth->width, .beta = beta + b * smooth->width};
    smooth->only_predicts = problem->only_predicts;
    const bool exact = smooth->quadratic && problem->alpha == 1;
    OCK_TRY(ock_descent_start(smooth, problem->alpha, exact ? exact_precision : iterative_precision,
                              &trace->solver, error));

    trace->null_loss = 2 * smooth->weight * trace->solver.value;
    return OCK_OK;
}

static ock_status reopen_exactly(ock_trace *trace, ock_error *error)
{
    const ock_lasso_problem problem = trace->problem;
    ock_trace_free(trace);
    return open_as(&problem, false, trace, error);
}

ock_status ock_trace_open(const ock_lasso_problem *problem, ock_trace *trace, ock_error *error)
{
    OCK_TRY(open_as(problem, suits_singles(problem), trace, error));
    return trace->solver.gave_up ? reopen_exactly(trace, error) : OCK_OK;
}

static void copy_solution(ock_descent *solver, ock_point *point)
{
    const ock_smooth *smooth = solver->smooth;
    const bool *is_active = smooth->is_active, sparse = 16 * point->count < smooth->width;
    size_t *columns = point->columns;
    for (size_t j = 0, next = 0, count = point->count; next < count; j++) {
        if (sparse)
            j = (size_t)((const bool *)memchr(is_active + j, true, smooth->width - j) - is_active);
        columns[next] = j;
        next += is_active[j];
    }
    for (size_t i = 0; i < point->count; i++)
        point->beta[i] = smooth->beta[columns[i]];
    if (!solver->owes_step)
        return;
    for (size_t i = 0; i < point->count; i++)
        solver->values[smooth->active[i]] = solver->step[i];
    for (size_t i = 0; i < point->count; i++)
        point->beta[i] += solver->values[columns[i]];
}

/* It pays once half of the columns are active, if the grid goes on until nearly all are. */
static ock_status start_complement_if_due(ock_trace *trace, ock_error *error)
{
    const ock_descent *solver = &trace->solver;
    ock_lasso_problem *problem = &trace->problem;
    if (!problem->inverse || 2 * solver->smooth->active_count < solver->smooth->width ||
        trace->last_lambda > solver->lambda / 20)
        return OCK_OK;
    const double *inverse = NULL;
    OCK_TRY(ock_inverse_for(problem->inverse, problem->sample, problem->held_out, &trace->arena,
                            &inverse, error));
    problem->inverse = NULL;
    return inverse ? ock_complement_start(solver, problem->sample->gram, inverse,
                                          &trace->complement, error)
                   : OCK_OK;
}

static ock_status solve_by_complement(ock_trace *trace, double lambda, ock_point *point,
                                      ock_error *error)
{
    *point = (ock_point){
        .lambda = lambda, .l1 = lambda, .df = NAN, .columns = point->columns, .beta = point->beta};
    OCK_TRY(ock_complement_go(&trace->complement, lambda, point, error));
    const double size = cblas_dasum((int)point->count, point->beta, 1);
    point->tolerance = 2.1 * ock_tolerance_at(&trace->solver, lambda, size);
    return OCK_OK;
}

/* Where the complement fails, the solver goes on from where it left off. */
static ock_status solve_point(ock_trace *trace, size_t index, double lambda, bool remeasure,
                              ock_error *error)
{
    ock_descent *solver = &trace->solver;
    ock_smooth *smooth = solver->smooth;
    ock_point *point = &trace->points[index];
    if (remeasure)
        ock_complement_free(&trace->complement);
    if (trace->complement.inverse)
        OCK_TRY(solve_by_complement(trace, lambda, point, error));
    if (trace->complement.inverse)
        return OCK_OK;
    OCK_TRY(ock_descent_go(solver, lambda, remeasure, error));
    *point = (ock_point){.lambda = lambda,
                         .l1 = solver->l1,
                         .l2 = solver->l2,
                         .value = solver->value,
                         .df = NAN,
                         .count = smooth->active_count,
                         .columns = point->columns,
                         .beta = point->beta,
                         .measured = solver->measured,
                         .tolerance =
                             2.1 * fmax(solver->tolerance, solver->owes_step ? solver->error : 0),
                         .error = solver->error};
    copy_solution(solver, point);
    if (smooth->ops->remember)
        smooth->ops->remember(smooth, index);
    return trace->problem.wants_df
               ? ock_descent_df(solver, trace->problem.sample, &point->df, error)
               : OCK_OK;
}

/* Rounding in the cross-products and the coefficients hides a violation of up to about 2e-15 of the
 * coefficients' length from the solver. */
static bool rounding_may_matter(const ock_trace *trace, const ock_point *point)
{
    double squares = 0;
    for (size_t i = 0; i < point->count; i++)
        squares += point->beta[i] * point->beta[i];
    const double hidden = 2e-15 * (sqrt(squares) + trace->solver.smooth->spread);
    return !trace->problem.only_predicts && point->lambda > 0 &&
           hidden > promised / 50 * point->lambda;
}

static ock_status add_model(const ock_trace *trace, const ock_point *point, size_t position,
                            ock_path *path, ock_error *error)
{
    const ock_smooth *smooth = trace->solver.smooth;
    const size_t size = point->count - !smooth->quadratic;
    ock_model *model = ock_path_add(path, size, position);
    if (!model)
        return OCK_NO_MEMORY(error);
    for (size_t i = 0; i < size; i++) {
        const size_t j = model->columns[i] = point->columns[i];
        model->slopes[i] = point->beta[i] * smooth->scales[j];
        model->centres[i] = smooth->centres[j];
    }
    model->level = smooth->quadratic ? smooth->level : point->beta[size];
    model->loss = 2 * smooth->weight * point->value;
    /* Taken from cross-products, a small loss is a difference of large numbers. */
    if (trace->problem.sample->gram && point->value < 1e-6 * smooth->spread * smooth->spread)
        model->loss = smooth->weight * ock_mean_loss(model, trace->problem.sample);
    model->df = isnan(point->df) ? model->df : point->df;
    model->lambda = point->lambda;
    const double unit = point->lambda > 0 ? point->lambda : smooth->spread;
    model->kkt = unit > 0 ? point->error / unit : 0;
    if (rounding_may_matter(trace, point))
        OCK_TRY(ock_lasso_measure_kkt(trace->problem.sample, trace->problem.alpha, model, error));
    model->flags = model->kkt <= promised ? 0 : OCK_UNCONVERGED;
    return OCK_OK;
}

static bool is_too_large(const ock_trace *trace, const ock_point *point)
{
    return trace->size_limit > 0 && point->count > trace->size_limit;
}

/* Solves and verifies up to *count points, and adds to *sound how many of the first are so. */
static ock_status solve_batch(ock_trace *trace, const double *lambdas, size_t *count,
                              bool remeasure, size_t *sound, ock_error *error)
{
    ock_smooth *smooth = trace->solver.smooth;
    for (size_t b = 0; b < *count && !trace->solver.gave_up; b++) {
        if (!remeasure)
            OCK_TRY(start_complement_if_due(trace, error));
        OCK_TRY(solve_point(trace, b, lambdas[b], remeasure && b == 0, error));
        if (is_too_large(trace, &trace->points[b]))
            *count = b + 1;
    }
    if (trace->solver.gave_up)
        return reopen_exactly(trace, error);
    smooth->ops->verify(smooth, trace->points, *count);
    OCK_CHECK_MEMORY(&trace->arena, error);
    while (*sound < *count && trace->points[*sound].error <= trace->points[*sound].tolerance)
        ++*sound;
    /* From far down the path, finding the way back would check all columns many times over. */
    if (smooth->by_row.view && *sound + 2 < *count)
        ock_descent_return(&trace->solver, &trace->points[*sound]);
    return OCK_OK;
}

static bool ends_at(const ock_trace *trace, const ock_point *point, bool may_stop,
                    const ock_path *path)
{
    const ock_family family = trace->problem.sample->data->family;
    return is_too_large(trace, point) ||
           (may_stop && ock_grid_is_saturated(path, family, trace->null_loss));
}

ock_status ock_trace_follow(ock_trace *trace, const ock_grid *grid, size_t first, size_t end,
                            bool may_stop, ock_path *path, ock_error *error)
{
    const bool unpenalised = first < end && grid->values[end - 1] == 0 && trace->solver.top > 0;
    end -= unpenalised;
    trace->last_lambda = first < end ? grid->values[end - 1] : 0;
    for (size_t next = first, failures = 0; next < end;) {
        size_t count = failures > 1 ? 1 : ock_min(OCK_BATCH, end - next);
        size_t sound = 0;
        trace->solver.gave_up = trace->solver.smooth->is_rough && failures > MOST_ROUGH_ATTEMPTS;
        OCK_TRY(solve_batch(trace, grid->values + next, &count, failures > 0, &sound, error));
        if (sound == 0 && failures >= MOST_ATTEMPTS)
            sound = 1;
        failures = sound == count ? 0 : sound > 0 ? 1 : failures + 1;
        for (size_t b = 0; b < sound; b++) {
            OCK_TRY(add_model(trace, &trace->points[b], next++, path, error));
            if (ends_at(trace, &trace->points[b], may_stop, path))
                return OCK_OK;
        }
    }
    return unpenalised ? ock_lasso_add_unpenalised(trace->problem.sample, end, path, error)
                       : OCK_OK;
}
