#include "study/sweep/replicate.h"

#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/sort.h"
#include "base/util.h"
#include "model/glm.h"
#include "model/predict.h"
#include "select/lasso/losses.h"
#include "select/lasso/refit.h"
#include "select/screen.h"
#include "study/sweep/average.h"
#include "study/sweep/slopes.h"

/* Up to this width a path is scored sooner from the validation rows' cross-products. */
enum { MOST_VALIDATION_GRAM = 300 };
/* From this size on, a path's models are scored sooner as one matrix. */
enum { LEAST_SCORED_AT_ONCE = 16 };

typedef struct {
    const ock_population *population;
    ock_sample training, validation;
    ock_draw_workspace *workspace;
    ock_tuning tuning;    /* of the latest method */
    size_t lasso_path;    /* that `tuning` holds, or 0 */
    ock_average *average; /* NULL, or the method's, in a block of replicates */
    ock_buffer *report;
} trial;

static void trial_free(trial *t)
{
    ock_tuning_free(&t->tuning);
}

void ock_draw_workspace_free(ock_draw_workspace *workspace)
{
    ock_arena_free(&workspace->arena);
    ock_design_grams_free(&workspace->grams);
    *workspace = (ock_draw_workspace){0};
}

static ock_status make_population(const ock_sweep *sweep, size_t cell, size_t replicate,
                                  bool wants_probes, ock_arena *arena, ock_population *population,
                                  ock_error *error)
{
    OCK_TRY(ock_sweep_population(sweep, cell, replicate, arena, population, error));
    if (wants_probes || population->cell.classes > 0)
        OCK_TRY(ock_population_draw_probes(population, sweep->seed, arena, error));
    return OCK_OK;
}

static ock_status prepare(ock_draw_workspace *workspace, const ock_sweep *sweep, size_t cell,
                          bool wants_probes, ock_error *error)
{
    const ock_sweep_cell *own = &sweep->cells[cell];
    if (workspace->cell == own && (!wants_probes || workspace->population.probes.data.rows > 0))
        return OCK_OK;
    ock_arena_free(&workspace->arena);
    workspace->cell = NULL;
    workspace->validation = (ock_draw){0};
    if (!ock_draws_truth(own))
        OCK_TRY(make_population(sweep, cell, 0, wants_probes, &workspace->arena,
                                &workspace->population, error));
    OCK_TRY(ock_draw_make(own, &workspace->arena, &workspace->training, error));
    workspace->cell = own;
    return OCK_OK;
}

static ock_sample draw_sample(const ock_population *population, ock_random random, ock_draw *draw)
{
    ock_population_draw(population, &random, draw);
    return (ock_sample){.data = &draw->data, .count = draw->data.rows};
}

static bool has_design_grams(const ock_sweep_cell *cell)
{
    return cell->fixed && cell->family->quadratic && ock_fast_path("sweep.design_grams");
}

/* `of_design` is where the workspace keeps this kind of draw's. */
static ock_status attach_gram(ock_draw_workspace *workspace, ock_gram *of_design,
                              ock_sample *sample, ock_arena *arena, ock_error *error)
{
    if (has_design_grams(workspace->cell))
        return ock_design_gram(&workspace->grams, workspace->cell->fixed, of_design, sample, error);
    ock_gram *gram = OCK_NEW(arena, ock_gram, 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_gram_of(sample, 1, arena, gram, error));
    sample->gram = gram;
    return OCK_OK;
}

static bool resamples(const ock_sweep_method *method)
{
    return method->tuner == OCK_BY_CHOICE && method->choice.criterion == OCK_CV;
}

static bool uses_gram(const ock_sweep_method *method, const ock_sample *sample)
{
    const ock_selector *selector = method->selector;
    return selector && selector->ops->uses_gram && selector->ops->uses_gram(selector, sample);
}

/* The model is first put as rank 0 would read it, so that both get the same bits. */
static ock_status add_to_average(ock_average *average, const ock_model *model, double *probe_risk,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_model reported = *model;
    reported.centres = OCK_NEW(&arena, double, model->size);
    reported.levels = OCK_NEW(&arena, double, ock_predictors(model->classes));
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        const ock_model own = ock_model_of_class(model, k);
        reported.level = reported.levels[k] = ock_model_intercept(&own);
    }
    *probe_risk = ock_average_add(average, &reported);
    return OCK_OK;
}

static ock_status report_model(const trial *t, const ock_model *model,
                               ock_replicate_outcome outcome, ock_error *error)
{
    outcome.risk = ock_population_risk(t->population, model);
    if (!isfinite(outcome.risk))
        return OCK_FAIL(error, "the fitted model's error is not finite");
    if (t->average)
        OCK_TRY(add_to_average(t->average, model, &outcome.probe_risk, error));
    outcome.loss = model->loss;
    outcome.length = (uint32_t)model->size;
    outcome.flags = (uint16_t)model->flags;
    OCK_PUT(t->report, outcome);
    ock_buffer_put(t->report, model->columns, model->size * sizeof *model->columns);
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        const ock_model own = ock_model_of_class(model, k);
        const double intercept = ock_model_intercept(&own);
        OCK_PUT(t->report, intercept);
        ock_buffer_put(t->report, own.slopes, own.size * sizeof *own.slopes);
    }
    return OCK_OK;
}

/* Where the errors are squared distances from some rows' response, those rows; else no rows. */
static ock_sample rows_to_score(const trial *t, ock_tuner tuner)
{
    const ock_sweep_cell *cell = &t->population->cell;
    if (!cell->family->quadratic || (tuner == OCK_BY_ORACLE && !cell->fixed))
        return (ock_sample){0};
    const ock_sample noiseless = {.data = &t->population->probes.data, .count = cell->n};
    return tuner == OCK_BY_ORACLE ? noiseless : t->validation;
}

static ock_status choose_least_error(trial *t, ock_tuner tuner, ock_error *error)
{
    const ock_path *path = &t->tuning.path;
    t->tuning.chosen = 0;
    if (path->count == 1)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    double *errors = OCK_NEW(&arena, double, path->count);
    OCK_CHECK_MEMORY(&arena, error);
    const ock_sample rows = rows_to_score(t, tuner);
    const bool at_once = rows.data && path->models[path->count - 1].size >= LEAST_SCORED_AT_ONCE;
    if (at_once)
        OCK_TRY(ock_path_losses(path, &t->training, &rows, errors, error));
    for (size_t m = 0; !at_once && m < path->count; m++)
        errors[m] = tuner == OCK_BY_ORACLE ? ock_population_risk(t->population, &path->models[m])
                                           : ock_mean_loss(&path->models[m], &t->validation);
    double least = INFINITY;
    for (size_t m = 0; m < path->count; m++)
        if (errors[m] < least * (1 - 1e-11)) { /* rounding must not decide between equal models */
            least = errors[m];
            t->tuning.chosen = m;
        }
    return OCK_OK;
}

static ock_status tune_by_choice(trial *t, const ock_sweep_method *method, ock_error *error)
{
    ock_executor executor = ock_executor_nested();
    const ock_sweep_cell *cell = t->workspace->cell;
    ock_choice choice = method->choice;
    if (resamples(method) && uses_gram(method, &t->training) && has_design_grams(cell))
        OCK_TRY(ock_design_fold_grams(&t->workspace->grams, cell->fixed, &t->training,
                                      &choice.scheme, error));
    return ock_tune(method->selector, &t->training, &choice, &executor, &t->tuning, error);
}

static ock_status tune(trial *t, const ock_sweep_method *method, ock_error *error)
{
    ock_executor executor = ock_executor_nested();
    const ock_selector *selector = method->selector;
    const bool has_path = t->lasso_path > 0 && t->lasso_path == method->lasso_path;
    t->lasso_path = 0;
    if (!has_path)
        ock_tuning_free(&t->tuning);
    if (method->tuner == OCK_BY_CHOICE)
        return tune_by_choice(t, method, error);
    if (!has_path)
        OCK_TRY(
            selector->ops->fit(selector, &t->training, NULL, &executor, &t->tuning.path, error));
    if (method->relaxes)
        OCK_TRY(ock_lasso_relax(&t->training, &t->tuning.path, error));
    else
        t->lasso_path = method->lasso_path;
    return choose_least_error(t, method->tuner, error);
}

static ock_status run_selector(trial *t, const ock_sweep_method *method, ock_error *error)
{
    OCK_TRY(tune(t, method, error));
    const ock_path *path = &t->tuning.path;
    const ock_model *chosen = &path->models[t->tuning.chosen];
    ock_replicate_outcome outcome = {.sizes = (uint32_t)path->count};
    for (size_t m = 0; m < path->count; m++)
        outcome.sizes_proved += !(path->models[m].flags & OCK_UNPROVED);
    for (size_t i = 0; i < chosen->size; i++) {
        const bool is_used = ock_has_slope(chosen, i);
        outcome.size += is_used;
        outcome.true_positives += is_used && t->population->is_true[chosen->columns[i]];
    }
    OCK_SCOPED(ock_arena, arena);
    const ock_sweep_fit fit = {t->population, &t->training, chosen,
                               path->count == 1 ? path->information : NULL,
                               &t->workspace->quantile};
    ock_slope_interval *intervals = NULL;
    OCK_TRY(ock_sweep_intervals(&method->intervals, &fit, &arena, &intervals, error));
    outcome.has_intervals = intervals != NULL;
    OCK_TRY(report_model(t, chosen, outcome, error));
    if (intervals)
        ock_buffer_put(t->report, intervals, chosen->size * sizeof *intervals);
    return OCK_OK;
}

/* Moves the `most` hits of least p-value to the front, in the order of their columns. The arena
 * records a failure. */
static void put_strongest_first(const double *log_p, size_t count, size_t most, size_t *hits,
                                ock_arena *arena)
{
    ock_keyed *ranked = OCK_NEW(arena, ock_keyed, count);
    if (!ranked)
        return;
    for (size_t i = 0; i < count; i++)
        ranked[i] = (ock_keyed){log_p[hits[i]], hits[i]};
    ock_sort_keyed(count, ranked);
    for (size_t i = 0; i < most; i++)
        ranked[i].key = 0;
    ock_sort_keyed(most, ranked);
    for (size_t i = 0; i < count; i++)
        hits[i] = ranked[i].index;
}

/* Every significant column counts as chosen. The strongest n/2 at most are refitted to predict. */
static ock_status run_screen(trial *t, const ock_sweep_method *method, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    ock_executor executor = ock_executor_nested();
    ock_screening screening;
    OCK_TRY(ock_screen(&t->training, method->testing, &executor, &arena, &screening, error));
    size_t *hits = OCK_NEW(&arena, size_t, screening.hits + 1), count = 0;
    OCK_CHECK_MEMORY(&arena, error);
    ock_replicate_outcome outcome = {.size = (uint32_t)screening.hits, .has_hits = true};
    for (size_t j = 0; j < t->population->cell.p; j++)
        if (screening.significant[j]) {
            hits[count++] = j;
            outcome.true_positives += t->population->is_true[j];
        }
    const size_t refitted = ock_min(count, t->training.count / 2);
    if (refitted < count)
        put_strongest_first(screening.log_p, count, refitted, hits, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_glm_fit(&t->training, hits, refitted, (ock_glm_options){0}, 0, &path, error));
    OCK_TRY(report_model(t, &path.models[0], outcome, error));
    ock_buffer_put(t->report, hits, screening.hits * sizeof *hits);
    return OCK_OK;
}

/* NULL, or why the draw cannot be fitted. */
static const char *flaw_in_draw(const ock_dataset *data)
{
    size_t differing = 0;
    for (size_t i = 1; i < data->rows; i++)
        differing += data->response[i] != data->response[0];
    if (differing == 0)
        return "all the responses drawn are the same";
    const size_t outcomes = ock_outcome_count(data);
    for (size_t outcome = data->family->survival; outcome < outcomes; outcome++) {
        size_t row = 0;
        while (row < data->rows && ock_row_outcome(data, row) != outcome)
            row++;
        if (row == data->rows)
            return data->family->survival ? "no event was drawn" : "a class was not drawn";
    }
    return NULL;
}

static ock_status run_method(trial *t, const ock_sweep_method *method, ock_error *error)
{
    if (method->refusal)
        return OCK_FAIL(error, "%s", method->refusal);
    const char *flaw = flaw_in_draw(t->training.data);
    if (flaw)
        return OCK_FAIL(error, "%s", flaw);
    return (method->tuner == OCK_BY_TESTS ? run_screen : run_selector)(t, method, error);
}

/* A stop or a lack of memory says nothing of the method, and would not recur in another run. */
static ock_status record_method(trial *t, const ock_sweep_method *method, ock_error *error)
{
    const ock_status status = run_method(t, method, error);
    if (status == OCK_OK || status == OCK_STOPPED)
        return status;
    ock_error exhausted;
    if (OCK_NO_MEMORY(&exhausted) == status && strstr(error->message, exhausted.message))
        return status;
    const ock_replicate_outcome outcome = {.failed = true,
                                           .length = (uint32_t)strlen(error->message)};
    OCK_PUT(t->report, outcome);
    ock_buffer_put(t->report, error->message, outcome.length);
    return OCK_OK;
}

static void report_truth(const ock_population *population, ock_buffer *report)
{
    OCK_PUT(report, population->noise);
    OCK_PUT(report, population->null_risk);
    for (size_t j = 0; j < population->cell.p; j++)
        if (population->is_true[j]) {
            OCK_PUT(report, j);
            OCK_PUT(report, population->beta[j]);
        }
}

static ock_status draw_validation(trial *t, ock_random random, ock_draw_workspace *workspace,
                                  ock_arena *arena, ock_error *error)
{
    const ock_sweep_cell *cell = workspace->cell;
    if (!workspace->validation.y)
        OCK_TRY(ock_draw_make(cell, &workspace->arena, &workspace->validation, error));
    t->validation = draw_sample(t->population, random, &workspace->validation);
    if (cell->family->quadratic && cell->p <= cell->n && cell->p <= MOST_VALIDATION_GRAM)
        OCK_TRY(attach_gram(workspace, &workspace->grams.validation, &t->validation, arena, error));
    return OCK_OK;
}

typedef struct {
    const ock_sweep *sweep;
    const ock_round *round;
    size_t cell;
    ock_draw_workspace *workspace;
    ock_average *averages; /* by method; NULL unless this is a block */
    ock_buffer *report;
} task;

/* The streams depend on the replicate alone. So a cell's result does not depend on the rest of the
 * grid, and neighbouring cells differ by less noise. Nor does a method's depend on the others, even
 * by rounding: it gets the cross-products only if it asks for them. */
static ock_status run_replicate(const task *own, size_t replicate, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sweep *sweep = own->sweep;
    ock_draw_workspace *workspace = own->workspace;
    ock_population drawn;
    OCK_SCOPED(trial, t);
    t = (trial){
        .population = &workspace->population, .workspace = workspace, .report = own->report};
    if (ock_draws_truth(workspace->cell)) {
        OCK_TRY(make_population(sweep, own->cell, replicate, false, &arena, &drawn, error));
        report_truth(&drawn, own->report);
        t.population = &drawn;
    }
    const ock_sample rows =
        draw_sample(t.population, ock_training_stream(sweep, replicate), &workspace->training);
    ock_sample with_gram = rows;
    for (size_t m = 0; m < sweep->method_count; m++) {
        const ock_sweep_method *method = &sweep->methods[own->cell][m];
        if (!ock_round_fits(own->round, own->cell, replicate, m))
            continue;
        if (method->tuner == OCK_BY_VALIDATION && !t.validation.data)
            OCK_TRY(draw_validation(&t,
                                    ock_random_stream(sweep->seed, "sweep validation", replicate),
                                    workspace, &arena, error));
        const bool wants_gram = !resamples(method) && uses_gram(method, &rows);
        if (wants_gram && !with_gram.gram)
            OCK_TRY(attach_gram(workspace, &workspace->grams.training, &with_gram, &arena, error));
        t.training = wants_gram ? with_gram : rows;
        t.average = own->averages ? &own->averages[m] : NULL;
        OCK_TRY(record_method(&t, method, error));
    }
    return OCK_OK;
}

ock_status ock_replicates_run(const ock_sweep *sweep, const ock_round *round,
                              ock_replicate_range range, ock_draw_workspace *workspace,
                              ock_buffer *report, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t averages = round->cells[range.cell].block > 1 ? sweep->method_count : 0;
    OCK_TRY(prepare(workspace, sweep, range.cell, averages > 0, error));
    const task own = {sweep,
                      round,
                      range.cell,
                      workspace,
                      averages ? OCK_NEW(&arena, ock_average, averages) : NULL,
                      report};
    for (size_t m = 0; m < averages && !arena.failed; m++)
        own.averages[m] = ock_average_start(&workspace->population, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t replicate = range.first; replicate < range.end; replicate++) {
        OCK_TRY(ock_check_stop(error));
        OCK_TRY(run_replicate(&own, replicate, error));
    }
    for (size_t m = 0; m < averages; m++)
        ock_average_hand_over(&own.averages[m], report);
    return OCK_OK;
}
