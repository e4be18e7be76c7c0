#include "select/lasso/active_set/follow.h"

#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "model/predict.h"
#include "select/lasso/active_set/freedom.h"
#include "select/lasso/active_set/point_model.h"
#include "select/lasso/active_set/position.h"
#include "select/lasso/violation.h"

/* A solution that fails its verification this often is kept, and flagged if its error says so. */
enum { MOST_ATTEMPTS = 12, MOST_APPROXIMATE_ATTEMPTS = 4 };
enum { FEWEST_FLOAT32_CELLS = 20000 };

/* As shares of λ. A solution's error is at most twice its precision, or four times in
 * single precision, which drifts between verifications. */
static const double iterative_precision = 2e-7, exact_precision = 1e-9;

void ock_active_set_free(ock_active_set *self)
{
    ock_descent_free(&self->solver);
    ock_arena_free(&self->arena);
    *self = (ock_active_set){0};
}

static bool suits_float32(const ock_lasso_problem *problem)
{
    const ock_sample *sample = problem->sample;
    const size_t cells = sample->count * sample->data->column_count;
    const size_t classes = sample->data->classes, columns = sample->data->column_count;
    const size_t pairs = classes * classes / 2; /* each has a matrix, and weights for the rows */
    const size_t numbers = cells + pairs * (2 * columns * columns + sample->count);
    return !sample->data->family->quadratic && !(problem->quantised && sample->data->bank) &&
           cells >= FEWEST_FLOAT32_CELLS && sample->data->classes <= OCK_MOST_FLOAT32_CLASSES &&
           sample->count >= 2 * sample->data->column_count &&
           numbers * sizeof(float) <= 2 * problem->cache_bytes && ock_fast_path("lasso.float32");
}

static ock_status open_as(const ock_lasso_problem *problem, bool approximate, ock_active_set *self,
                          ock_error *error)
{
    const ock_sample *sample = problem->sample;
    ock_arena *arena = &self->arena;
    ock_smooth *smooth = NULL;
    self->problem = *problem;
    if (sample->gram)
        OCK_TRY(ock_smooth_of_gram(sample, sample->gram, arena, &smooth, error));
    else if (approximate)
        OCK_TRY(ock_smooth_of_float32(sample, arena, &smooth, error));
    else
        OCK_TRY(ock_smooth_of_rows(sample, problem->quantised, problem->cache_bytes, arena, &smooth,
                                   error));
    size_t *columns = OCK_NEW(arena, size_t, OCK_BATCH * smooth->width + 1);
    double *beta = OCK_NEW(arena, double, OCK_BATCH * smooth->width);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t b = 0; b < OCK_BATCH; b++)
        self->points[b] =
            (ock_point){.columns = columns + b * smooth->width, .beta = beta + b * smooth->width};
    smooth->only_predicts = problem->only_predicts;
    const bool exact = smooth->quadratic && problem->settings->alpha == 1;
    OCK_TRY(ock_descent_start(smooth, problem->settings->alpha,
                              exact ? exact_precision : iterative_precision, &self->solver, error));

    self->null_loss = 2 * smooth->weight * self->solver.value;
    return OCK_OK;
}

static ock_status reopen_exactly(ock_active_set *self, ock_error *error)
{
    const ock_lasso_problem problem = self->problem;
    ock_active_set_free(self);
    return open_as(&problem, false, self, error);
}

ock_status ock_active_set_open(const ock_lasso_problem *problem, ock_active_set *self,
                               ock_error *error)
{
    OCK_TRY(open_as(problem, suits_float32(problem), self, error));
    return self->solver.gave_up && self->solver.smooth->is_approximate ? reopen_exactly(self, error)
                                                                       : OCK_OK;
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

static ock_status solve_point(ock_active_set *self, size_t index, double lambda, bool remeasure,
                              ock_error *error)
{
    ock_descent *solver = &self->solver;
    ock_smooth *smooth = solver->smooth;
    ock_point *point = &self->points[index];
    OCK_TRY(ock_descent_go(solver, lambda, remeasure, error));
    if (solver->gave_up)
        return OCK_OK;
    *point =
        (ock_point){.lambda = lambda,
                    .l1 = solver->l1,
                    .l2 = solver->l2,
                    .value = solver->value,
                    .df = NAN,
                    .count = smooth->active_count,
                    .columns = point->columns,
                    .beta = point->beta,
                    .measured = solver->measured,
                    .tolerance = (smooth->is_approximate ? 4.2 : 2.1) *
                                 fmax(solver->tolerance, solver->owes_step ? solver->error : 0),
                    .error = solver->error};
    copy_solution(solver, point);
    if (smooth->ops->remember)
        smooth->ops->remember(smooth, index);
    return self->problem.wants_df ? ock_descent_df(solver, self->problem.sample, &point->df, error)
                                  : OCK_OK;
}

/* Rounding in the cross-products and the coefficients hides a violation of up to about 2e-15 of the
 * coefficients' length from the solver. */
static bool rounding_may_matter(const ock_active_set *self, const ock_point *point)
{
    double squares = 0;
    for (size_t i = 0; i < point->count; i++)
        squares += point->beta[i] * point->beta[i];
    const double hidden = 2e-15 * (sqrt(squares) + self->solver.smooth->spread);
    return !self->problem.only_predicts && point->lambda > 0 &&
           hidden > OCK_PROMISED_KKT / 50 * point->lambda;
}

static ock_status add_model(ock_active_set *self, const ock_point *point, size_t position,
                            ock_path *path, ock_error *error)
{
    const ock_smooth *smooth = self->solver.smooth;
    ock_model *model = ock_add_point(&self->solver, point, position, path);
    if (!model)
        return OCK_NO_MEMORY(error);
    model->level = self->problem.sample->data->family->shift_invariant ? 0 : model->level;
    model->loss = 2 * smooth->weight * point->value;
    /* Taken from cross-products, a small loss is a difference of large numbers. */
    if (self->problem.sample->gram && point->value < 1e-6 * smooth->spread * smooth->spread)
        model->loss = smooth->weight * ock_mean_loss(model, self->problem.sample);
    model->df = isnan(point->df) ? model->df : point->df;
    model->lambda = point->lambda;
    const double unit = point->lambda > 0 ? point->lambda : smooth->spread;
    model->kkt = unit > 0 ? point->error / unit : 0;
    if (rounding_may_matter(self, point))
        OCK_TRY(ock_lasso_measure_kkt(self->problem.sample, self->problem.settings->alpha, model,
                                      error));
    model->flags = model->kkt <= OCK_PROMISED_KKT ? 0 : OCK_UNCONVERGED;
    return OCK_OK;
}

/* Solves and verifies up to *count points, and adds to *sound how many of the first are so. */
static ock_status solve_batch(ock_active_set *self, const double *lambdas, size_t *count,
                              size_t size_limit, bool remeasure, size_t *sound, ock_error *error)
{
    ock_smooth *smooth = self->solver.smooth;
    for (size_t b = 0; b < *count && !self->solver.gave_up; b++) {
        OCK_TRY(solve_point(self, b, lambdas[b], remeasure && b == 0, error));
        if (size_limit > 0 && !self->solver.gave_up &&
            ock_point_columns(smooth, &self->points[b], self->solver.leaving) > size_limit)
            *count = b + 1;
    }
    if (self->solver.gave_up && smooth->is_approximate)
        return reopen_exactly(self, error);
    if (self->solver.gave_up)
        return OCK_OK;
    smooth->ops->verify(smooth, self->points, *count);
    OCK_CHECK_MEMORY(&self->arena, error);
    while (*sound < *count && self->points[*sound].error <= self->points[*sound].tolerance)
        ++*sound;
    /* From far down the path, finding the way back would check all columns many times over. */
    if (smooth->by_row.view && *sound + 2 < *count)
        ock_descent_return(&self->solver, &self->points[*sound]);
    return OCK_OK;
}

/* The plain solver would do no better where rounding is to blame, nor on a linear lasso. */
static bool plain_may_do_better(const ock_active_set *self, const ock_point *point)
{
    const bool exact = self->solver.smooth->quadratic && point->l2 == 0;
    return !exact && point->lambda > 1e-7 * self->solver.top &&
           !(point->error <= fmax(OCK_PROMISED_KKT * point->lambda,
                                  self->problem.only_predicts ? point->tolerance : 0));
}

/* Verifying more often holds down the drift of single precision. */
static size_t batch_size(const ock_active_set *self)
{
    const bool drifts = self->solver.smooth->is_approximate && !self->problem.only_predicts;
    return drifts ? OCK_BATCH / 2 : OCK_BATCH;
}

ock_status ock_active_set_follow(ock_active_set *self, const ock_grid *grid, size_t first,
                                 size_t end, ock_path_end early, ock_path *path, ock_error *error)
{
    for (size_t next = first, failures = 0; next < end && !self->solver.gave_up;) {
        size_t count = failures > 1 ? 1 : ock_min(batch_size(self), end - next);
        size_t sound = 0;
        self->solver.gave_up =
            self->solver.smooth->is_approximate && failures > MOST_APPROXIMATE_ATTEMPTS;
        OCK_TRY(solve_batch(self, grid->values + next, &count, early.size_limit, failures > 0,
                            &sound, error));
        sound += sound == 0 && failures >= MOST_ATTEMPTS && !self->solver.gave_up;
        failures = sound == count ? 0 : sound > 0 ? 1 : failures + 1;
        for (size_t b = 0; b < sound; b++) {
            if (plain_may_do_better(self, &self->points[b]))
                return OCK_OK;
            OCK_TRY(add_model(self, &self->points[b], next++, path, error));
            if (ock_path_has_ended(early, self->problem.sample->data->family, path))
                return OCK_OK;
        }
    }
    return OCK_OK;
}
