/* The selector: its grid, and the matrices that all of the grid shares. */
#include "select/ridge.h"

#include <math.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "columns/sparse.h"
#include "select/lasso.h"
#include "select/ridge/tasks.h"

static const double default_ratio = 1e-4;
static const double least_share_left = 1e-3;    /* of the deviance */
static const double least_sound_lambda = 1e-10; /* below it, exactly aliased columns fit rounding */

typedef struct {
    ock_selector base;
    ock_ridge_settings settings;
    const ock_selector *plain;
} ridge;

double ock_ridge_gcv(const ock_model *model, const ock_sample *sample)
{
    const double slack = 1 - (model->df + 1) / (double)sample->count;
    return slack > 1e-9 ? model->loss / ock_sample_total_weight(sample) / (slack * slack) : NAN;
}

/* ---- The grid ---- */

/* glmnet's start, on our scale, or higher if wide data would leave over n / 100 df there. */
static ock_status find_top(const ock_ridge_problem *problem, double *top, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_column *columns = problem->sample.data->columns;
    const bool linear = ock_is_linear(&problem->sample);
    double *products = NULL, largest = 0, trace = 0;
    OCK_TRY(ock_ridge_correlate(problem, &arena, &products, error));
    for (size_t j = 0; j < problem->penalised && problem->spread > 0; j++) {
        const double penalty = columns[problem->columns[j]].penalty;
        largest = fmax(largest, fabs(products[j]) / sqrt(penalty) / (linear ? problem->spread : 1));
        trace += (linear ? 1 : problem->spread * problem->spread) / penalty;
    }
    *top = fmax(1000 * largest, 100 * trace / (double)problem->sample.count);
    return OCK_OK;
}

/* Whether the path has reached the unpenalised fit, so that no smaller λ could do better. */
static bool has_settled(const ock_path *path)
{
    const ock_model *last = &path->models[path->count - 1];
    return path->count > 1 && last->df > (double)last->size - 0.01;
}

/* These numbers decide whether the grid goes on, which all ranks must do together. */
static ock_status share_scores(ock_path *path, ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(ock_buffer, scores);
    const ock_model *end = path->models + path->count;
    for (const ock_model *model = path->models; model != end; model++) {
        OCK_PUT(&scores, model->loss);
        OCK_PUT(&scores, model->df);
        OCK_PUT(&scores, model->held_out);
    }
    OCK_TRY(ock_executor_share(executor, &scores, error));
    ock_reader reader = ock_reader_of(&scores);
    for (ock_model *model = path->models; model != end; model++) {
        OCK_GET(&reader, model->loss);
        OCK_GET(&reader, model->df);
        OCK_GET(&reader, model->held_out);
    }
    return OCK_OK;
}

/* Without resampling, GCV stands in for the held-out error that extends the grid. */
static ock_status follow(ock_ridge_tasks *run, ock_numbers lambdas, ock_executor *executor,
                         ock_error *error)
{
    OCK_TRY(ock_ridge_follow(run, lambdas, executor, error));
    ock_model *models = run->path->models;
    for (size_t m = 0; !run->splits && m < run->path->count; m++)
        models[m].held_out.mean = ock_ridge_gcv(&models[m], &run->whole->problem.sample);
    return share_scores(run->path, executor, error);
}

/* Classes that are all but separated would lead the grid on to its very end, for no gain. */
static size_t extension(const ock_grid *grid, const ock_path *path, bool linear)
{
    const bool separated =
        !linear && path->count >= 2 * grid->count &&
        path->models[path->count - 1].loss < least_share_left * path->models->loss;
    return separated ? 0 : ock_grid_extension(grid, path);
}

static const ock_model *least_error(const ock_model *models, size_t count)
{
    const ock_model *best = models;
    for (size_t m = 1; m < count; m++)
        best = models[m].held_out.mean < best->held_out.mean ? &models[m] : best;
    return best;
}

/* Columns that are nearly copies of each other, as in spectra, can leave the error level for
 * decades before it falls again. So a path that has used few of its degrees of freedom looks
 * further, and keeps the new values only if they gain. It has `fitted` models in all. */
static ock_status look_past_plateau(ock_ridge_tasks *run, const ock_grid *grid, size_t fitted,
                                    ock_executor *executor, ock_error *error)
{
    ock_path *path = run->path;
    const size_t shown = path->count, size = path->models[shown - 1].size;
    if (grid->reserve == 0 || size >= run->whole->problem.sample.count ||
        2 * path->models[shown - 1].df >= (double)size)
        return OCK_OK;
    size_t end = fitted;
    while (end < grid->count + grid->reserve && grid->values[end] > least_sound_lambda)
        end++;
    path->count = fitted;
    if (end > fitted)
        OCK_TRY(follow(run, (ock_numbers){end - fitted, grid->values + fitted}, executor, error));
    const double before = least_error(path->models, shown)->held_out.mean;
    if (least_error(path->models, end)->held_out.mean > before * (1 - OCK_LEAST_GRID_GAIN))
        path->count = shown;
    return OCK_OK;
}

/* For a linear model a second grid's length of values costs little more than a few would. Tall data
 * mostly need some, so they fit them, or in other families their start, with the grid itself. */
static ock_status follow_and_extend(ock_ridge_tasks *run, const ock_grid *grid,
                                    ock_executor *executor, ock_error *error)
{
    enum { TALL = 10, GLM_PARTS = 5 };
    const ock_ridge_problem *problem = &run->whole->problem;
    const bool linear = ock_is_linear(&problem->sample);
    const bool tall = problem->sample.count >= TALL * problem->penalised;
    ock_path *path = run->path;
    const size_t batch = ock_min(grid->count, grid->reserve);
    const size_t ahead = linear ? batch : batch / GLM_PARTS;
    size_t fitted = grid->count + (tall ? ahead : 0);
    OCK_TRY(follow(run, (ock_numbers){fitted, grid->values}, executor, error));
    path->count = grid->count;
    for (size_t more; (more = extension(grid, path, linear)) > 0;) {
        const size_t wanted = path->count + more;
        if (wanted > fitted) {
            const size_t count =
                linear ? ock_min(batch, grid->count + grid->reserve - fitted) : wanted - fitted;
            OCK_TRY(follow(run, (ock_numbers){count, grid->values + fitted}, executor, error));
            fitted += count;
        }
        path->count = wanted;
    }
    return linear ? look_past_plateau(run, grid, fitted, executor, error) : OCK_OK;
}

static ock_status follow_grid(ock_ridge_tasks *run, ock_grid_spec spec, const ock_path *guide,
                              ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &run->whole->problem;
    ock_path *path = run->path;
    ock_grid grid;
    double top = 0;
    spec.default_ratio = default_ratio;
    if (ock_grid_is_automatic(&spec, guide))
        OCK_TRY(find_top(problem, &top, error));
    OCK_TRY(ock_executor_share_value(executor, &top, sizeof top, error));
    OCK_TRY(ock_grid_make(&spec, &problem->sample, guide, top, &arena, &grid, error));
    OCK_TRY(follow_and_extend(run, &grid, executor, error));
    for (size_t m = 0; !run->splits && m < path->count; m++)
        path->models[m].held_out.mean = 0;
    if (!guide && !has_settled(path))
        ock_grid_mark_end(path, problem->sample.count);
    /* Unlike the lasso's, the first model is not the null one, which may be better still. */
    if (grid.automatic && path->count > 1)
        path->models->flags |= OCK_AT_LIMIT | OCK_AT_TOP;
    return OCK_OK;
}

/* ---- The selector ---- */

/* Matrices of sparse columns pay up to these orders: one that is reduced once, and the many
 * Hessians of a family that is not quadratic. A table's zeros are sought only past the smaller. */
enum { LARGEST_SPARSE_ORDER = 2048, LARGEST_SPARSE_HESSIAN = 400 };

static bool has_matrix(const ock_ridge_settings *settings, ock_family family, size_t sparse_order,
                       size_t largest)
{
    return !family->by_class && !settings->nonnegative && !settings->unstandardised &&
           (sparse_order <= largest || settings->exact_df ||
            settings->distribute == OCK_DISTRIBUTE_ALWAYS);
}

bool ock_ridge_suits_matrix(const ock_ridge_settings *settings, ock_family family,
                            size_t sparse_order)
{
    return has_matrix(settings, family, sparse_order,
                      family->quadratic ? LARGEST_SPARSE_ORDER : LARGEST_SPARSE_HESSIAN);
}

static size_t sparse_order_of(const ock_dataset *data)
{
    const size_t order = ock_min(data->rows, data->column_count);
    const bool sparse = order > LARGEST_SPARSE_HESSIAN ? ock_is_mostly_zero(data, OCK_SPARSE_GAIN)
                                                       : ock_has_nonzeros(data);
    return sparse ? order : 0;
}

bool ock_ridge_has_posterior(const ock_ridge_settings *settings, const ock_sample *sample)
{
    return has_matrix(settings, sample->data->family, sparse_order_of(sample->data),
                      LARGEST_SPARSE_ORDER);
}

/* Leaving out each row of a table is far quicker in closed form, however sparse it is. */
static bool uses_matrix(const ridge *self, const ock_sample *sample, const ock_splits *splits)
{
    const ock_dataset *data = sample->data;
    const size_t order =
        !data->bank && ock_ridge_has_closed_form(splits) ? 0 : sparse_order_of(data);
    return ock_ridge_suits_matrix(&self->settings, data->family, order);
}

static bool uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    return ock_is_linear(sample) && sample->data->column_count <= sample->count &&
           sparse_order_of(sample->data) == 0 &&
           ock_ridge_suits_matrix(&((const ridge *)selector)->settings, sample->data->family, 0) &&
           ock_fast_path("ridge.gram");
}

static ock_status fit_path(const ridge *self, ock_sample sample, const ock_splits *splits,
                           const ock_path *guide, ock_executor *executor, ock_path *path,
                           ock_path *parts, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const bool linear = ock_is_linear(&sample), keeps = linear && !executor->nested;
    ock_arena *home = keeps ? &path->arena : &arena;
    const size_t order = ock_min(sample.count, sample.data->column_count);
    const ock_solver *solver =
        ock_solver_for(executor, linear ? self->settings.distribute : OCK_DISTRIBUTE_NEVER, order);
    ock_ridge_system *whole = OCK_NEW(home, ock_ridge_system, 1);
    if (sparse_order_of(sample.data) > 0)
        sample.data = ock_with_sparse_columns(sample.data, OCK_SPARSE_GAIN, home);
    OCK_CHECK_MEMORY(home, error);
    OCK_TRY(ock_grid_hold_theta(&self->settings.grid, &sample, home, error));
    ock_ridge_tasks run = {.splits = splits, .whole = whole, .needs_df = !guide, .path = path};
    if (uses_gram(&self->base, &sample) && !ock_is_spread(solver))
        OCK_TRY(ock_share_grams(&sample, ock_ridge_has_closed_form(splits) ? NULL : splits,
                                executor, &arena, &run.grams, error));
    else
        sample.gram = NULL;
    /* Passes over dense columns score a linear split with no coefficients. */
    run.parts = !linear || sample.gram || ock_has_nonzeros(sample.data) ? parts : NULL;
    OCK_TRY(ock_ridge_pose(&sample, executor->threads, home, &whole->problem, error));
    whole->matrix.solver = whole->problem.penalised > 0 ? solver : &ock_local_solver;
    if (!ock_is_spread(whole->matrix.solver) && (linear || whole->problem.dual))
        OCK_TRY(ock_ridge_form(&whole->problem, &ock_local_solver, executor, home, &whole->matrix,
                               error));
    OCK_TRY(follow_grid(&run, self->settings.grid, guide, executor, error));
    whole->problem.sample.gram = NULL;
    path->system = keeps ? whole : NULL;
    return OCK_OK;
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    const ridge *self = (const ridge *)selector;
    if (!uses_matrix(self, sample, NULL) || !ock_fast_path("ridge.matrix"))
        return self->plain->ops->fit(self->plain, sample, guide, executor, path, error);
    return fit_path(self, *sample, NULL, guide, executor, path, NULL, error);
}

static ock_status validate(const ock_selector *selector, const ock_splits *splits,
                           ock_executor *executor, ock_path *path, ock_path *parts,
                           ock_error *error)
{
    const ridge *self = (const ridge *)selector;
    if (!uses_matrix(self, splits->sample, splits) || !ock_fast_path("ridge.matrix"))
        return self->plain->ops->validate(self->plain, splits, executor, path, parts, error);
    return fit_path(self, *splits->sample, splits, NULL, executor, path, parts, error);
}

/* A wide linear split's `fit` would form and reduce its kernel matrix. */
static ock_status refit(const ock_selector *selector, const ock_splits *splits,
                        const ock_path *guide, ock_executor *executor, ock_path *parts,
                        ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ridge *self = (const ridge *)selector;
    ock_sample sample = *splits->sample;
    if (!ock_is_linear(&sample) || sample.data->column_count <= sample.count ||
        splits->folds == 0 || !(guide->models[guide->count - 1].lambda > 0) ||
        sparse_order_of(sample.data) > 0 || !uses_matrix(self, &sample, NULL) ||
        !ock_fast_path("ridge.matrix"))
        return OCK_OK;
    ock_grid grid;
    ock_ridge_system whole = {.matrix.solver = &ock_local_solver};
    ock_ridge_tasks run = {.splits = splits, .whole = &whole, .parts = parts};
    sample.gram = NULL;
    OCK_TRY(ock_grid_make(&self->settings.grid, &sample, guide, 0, &arena, &grid, error));
    OCK_TRY(ock_ridge_pose(&sample, executor->threads, &arena, &whole.problem, error));
    return ock_ridge_refit(&run, (ock_numbers){grid.count, grid.values}, executor, error);
}

const ock_selector *ock_ridge_selector(const ock_ridge_settings *settings, ock_arena *arena)
{
    static const ock_selector_ops ops = {
        .fit = fit, .uses_gram = uses_gram, .validate = validate, .refit = refit};
    ock_lasso_settings as_net = {.grid = settings->grid,
                                 .nonnegative = settings->nonnegative,
                                 .unstandardised = settings->unstandardised,
                                 .ridge_grid = true,
                                 .exact_df = settings->exact_df};
    as_net.grid.default_ratio = default_ratio;
    const ock_selector *plain = ock_lasso_selector(&as_net, arena);
    ridge *self = OCK_NEW(arena, ridge, 1);
    if (!self || !plain)
        return NULL;
    *self = (ridge){{&ops}, *settings, plain};
    return &self->base;
}
