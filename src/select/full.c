#include "select/full.h"

#include "base/util.h"
#include "model/held_out.h"
#include "model/inference.h"
#include "model/predict.h"
#include "model/spread_fit.h"

/* A row with less room than this below a leverage of 1 is left out in fact, not by formula. */
static const double LEAST_ROOM = 1e-6;

typedef struct {
    ock_selector base;
    ock_distribute distribute;
} full;

/* Who does a fit: this rank's threads, or all ranks together. */
typedef struct {
    const ock_solver *solver;
    int threads;
} crew;

static crew crew_for(const ock_selector *selector, const ock_sample *sample,
                     const ock_executor *executor)
{
    const bool linear = sample->data->family->quadratic;
    const ock_distribute choice =
        linear ? ((const full *)selector)->distribute : OCK_DISTRIBUTE_NEVER;
    return (crew){
        ock_solver_for(executor, choice, ock_min(sample->count, sample->data->column_count)),
        executor->threads};
}

static ock_status fit_all(const ock_sample *sample, crew by, ock_fit_detail detail, ock_path *path,
                          ock_error *error)
{
    if (ock_is_spread(by.solver))
        return ock_spread_least_squares(sample, by.solver, detail, path, error);
    return ock_estimate_full_model(sample, by.threads, path, error);
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    (void)guide;
    return fit_all(sample, crew_for(selector, sample, executor), OCK_WITH_PRECISION, path, error);
}

static bool uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    (void)selector;
    return sample->data->family->quadratic && sample->count > sample->data->column_count + 1;
}

typedef struct {
    double loss, weight;
} held_out_error;

static ock_status fit_split(const ock_splits *splits, size_t split, crew by, ock_path *part,
                            held_out_error *held, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_sample training, held_out;
    OCK_TRY(ock_splits_get(splits, split, &arena, &training, &held_out, error));
    OCK_TRY(fit_all(&training, by, OCK_FIT_ALONE, part, error));
    ock_held_out scoring;
    OCK_TRY(ock_held_out_prepare(&training, &held_out, &arena, &scoring, error));
    *held = (held_out_error){ock_held_out_loss(&scoring, part->models), scoring.weight};
    return OCK_OK;
}

/* A row's residual without it is its residual with it, divided by 1 less its leverage (Allen 1974).
 */
static ock_status leave_one_out(const ock_splits *splits, crew by, ock_path *path, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = splits->sample;
    double *fitted = OCK_NEW(&arena, double, sample->count);
    double *leverages =
        path->precision ? path->precision->leverages : OCK_NEW(&arena, double, sample->count);
    const size_t *split_of = NULL;
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_splits_folds(splits, 0, &arena, &split_of, error));
    if (!path->precision)
        OCK_TRY(
            ock_leverages(sample, path->models, path->information, by.threads, leverages, error));
    ock_predict_linear(path->models, sample, fitted);
    for (size_t i = 0; i < sample->count; i++) {
        const double residual = sample->data->response[ock_sample_row(sample, i)] - fitted[i];
        held_out_error held = {pow(residual / (1 - leverages[i]), 2), ock_sample_weight(sample, i)};
        OCK_SCOPED(ock_path, part);
        if (1 - leverages[i] < LEAST_ROOM)
            OCK_TRY(fit_split(splits, split_of[i], by, &part, &held, error));
        ock_tally_add(&path->models->held_out, held.loss, held.weight);
    }
    return OCK_OK;
}

typedef struct {
    const ock_splits *splits;
    ock_path *path;
    const ock_solver *solver;
} resampling;

/* The drawn model's intercept, and its slope for each column of the whole sample's model. */
static void put_draw(const ock_model *whole, ock_model drawn, bool has_intercept,
                     ock_buffer *result)
{
    const double intercept = ock_model_intercept(&drawn);
    if (has_intercept)
        OCK_PUT(result, intercept);
    for (size_t j = 0, d = 0; j < whole->size; j++) {
        while (d < drawn.size && drawn.columns[d] < whole->columns[j])
            d++;
        const bool kept = d < drawn.size && drawn.columns[d] == whole->columns[j];
        const double slope = kept ? drawn.slopes[d] : NAN;
        OCK_PUT(result, slope);
    }
}

static ock_status run_draw(void *context, ock_task *task, ock_error *error)
{
    const resampling *self = context;
    OCK_SCOPED(ock_path, part);
    held_out_error held;
    OCK_TRY(fit_split(self->splits, task->number, (crew){self->solver, 1}, &part, &held, error));
    const ock_model *whole = self->path->models, *drawn = part.models;
    const bool has_intercept = !self->splits->sample->data->family->shift_invariant;
    const double separated = (drawn->flags & OCK_SEPARATED) != 0;
    OCK_PUT(task->result, held);
    for (size_t k = whole->classes > 0; k < ock_predictors(whole->classes); k++)
        put_draw(whole, ock_model_of_class(drawn, k), has_intercept, task->result);
    OCK_PUT(task->result, separated);
    return OCK_OK;
}

static ock_status take_draw(void *context, size_t draw, ock_reader *result, ock_error *error)
{
    (void)error;
    ock_path *path = ((resampling *)context)->path;
    held_out_error held;
    OCK_GET(result, held);
    if (held.weight > 0)
        ock_tally_add(&path->models->held_out, held.loss, held.weight);
    for (size_t f = 0; f < path->trail.field_count; f++)
        OCK_GET(result, path->trail.fields[f].values[draw]);
    return OCK_OK;
}

/* One fit of each draw serves both the out-of-bag error and the spread of the coefficients. */
static ock_status run_bootstrap(const ock_splits *splits, const ock_solver *solver,
                                ock_executor *executor, ock_path *path, ock_error *error)
{
    const ock_dataset *data = splits->sample->data;
    ock_table_add_rows(&path->trail, splits->count);
    for (size_t k = data->classes > 0; k < ock_predictors(data->classes); k++) {
        if (!data->family->shift_invariant)
            ock_table_add_field(&path->trail, OCK_INTERCEPT_NAME, OCK_REAL, NULL);
        for (size_t j = 0; j < path->models->size; j++)
            ock_table_add_field(&path->trail, data->columns[path->models->columns[j]].name,
                                OCK_REAL, NULL);
    }
    ock_table_add_field(&path->trail, "separated", OCK_FLAG, NULL);
    OCK_CHECK_MEMORY(&path->trail, error);
    resampling self = {splits, path, solver};
    const ock_work work = {
        .label = "bootstrap", .count = splits->count, .context = &self, .run = run_draw};
    return ock_solver_map(solver, executor, &work, take_draw, error);
}

static ock_status run_fold(void *context, ock_task *task, ock_error *error)
{
    const resampling *self = context;
    OCK_SCOPED(ock_path, part);
    held_out_error held;
    OCK_TRY(fit_split(self->splits, task->number, (crew){self->solver, 1}, &part, &held, error));
    OCK_PUT(task->result, held);
    return OCK_OK;
}

static ock_status take_fold(void *context, size_t fold, ock_reader *result, ock_error *error)
{
    (void)fold, (void)error;
    held_out_error held;
    OCK_GET(result, held);
    ock_tally_add(&((resampling *)context)->path->models->held_out, held.loss, held.weight);
    return OCK_OK;
}

static ock_status fit_in_turn(resampling *self, ock_executor *executor, ock_error *error)
{
    const ock_work work = {
        .label = "spread fits", .count = self->splits->count, .context = self, .run = run_fold};
    return ock_work_map_together(executor, &work, take_fold, error);
}

static ock_status validate(const ock_selector *selector, const ock_splits *splits,
                           ock_executor *executor, ock_path *path, ock_path *parts,
                           ock_error *error)
{
    (void)parts;
    const ock_sample *sample = splits->sample;
    const bool closed_form = splits->scheme.kind == OCK_LEAVE_ONE_OUT &&
                             splits->count == sample->count && uses_gram(selector, sample) &&
                             !sample->data->imputes;
    const bool draws = splits->scheme.kind == OCK_BOOTSTRAP;
    const crew by = crew_for(selector, sample, executor);
    if (!closed_form && !draws && !ock_is_spread(by.solver))
        return OCK_OK;
    OCK_TRY(
        fit_all(sample, by, closed_form ? OCK_WITH_LEVERAGES : OCK_WITH_PRECISION, path, error));
    if (closed_form)
        return leave_one_out(splits, by, path, error);
    return draws ? run_bootstrap(splits, by.solver, executor, path, error)
                 : fit_in_turn(&(resampling){splits, path, by.solver}, executor, error);
}

const ock_selector *ock_full_selector(ock_distribute distribute)
{
    static const ock_selector_ops ops = {.fit = fit, .uses_gram = uses_gram, .validate = validate};
    static const full selectors[] = {{{&ops}, OCK_DISTRIBUTE_AUTO},
                                     {{&ops}, OCK_DISTRIBUTE_NEVER},
                                     {{&ops}, OCK_DISTRIBUTE_ALWAYS}};
    return &selectors[distribute].base;
}
