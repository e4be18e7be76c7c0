#include "study/selective.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "data/responses.h"
#include "model/approximation.h"
#include "model/inference.h"
#include "model/predict.h"
#include "study/truncation.h"

/* An approximation may just miss the likelihood's choice. Its signal is then stretched, or its
 * residuals shrunk, by the first of these shares that restores the choice. */
static const double NUDGES[] = {0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32};

typedef struct {
    const ock_selection *selection;
    ock_choice choice;
    ock_sample working; /* the linear problem that is searched again */
    ock_gram gram;
    size_t blocks;     /* its columns for each of the data's */
    ock_path fit;      /* of the chosen columns in it */
    double stretch;    /* what its slopes have been multiplied by since */
    size_t line_count; /* the coefficients, and then the terms of several */
    size_t *wide_terms;
    ock_selective *found;
    ock_arena arena;
} study;

static void study_free(study *self)
{
    ock_path_free(&self->fit);
    ock_arena_free(&self->arena);
}

static ock_status chooses_again(const study *self, const ock_sample *sample, bool *same,
                                ock_error *error)
{
    OCK_SCOPED(ock_tuning, tuning);
    ock_executor executor = ock_executor_nested();
    OCK_TRY(ock_tune(self->selection->selector, sample, &self->choice, &executor, &tuning, error));
    const ock_model *chosen = &tuning.path.models[tuning.chosen], *own = self->fit.models;
    *same = chosen->size == own->size &&
            memcmp(chosen->columns, own->columns, own->size * sizeof(size_t)) == 0;
    return ock_check_stop(error);
}

/* ---- The problem that is searched again ---- */

/* The approximation has no outcomes to stratify its folds by, so it is given the original ones. */
static ock_status fix_folds(study *self, ock_error *error)
{
    const ock_sample *sample = self->selection->sample;
    ock_scheme *scheme = &self->choice.scheme;
    if (self->choice.criterion != OCK_CV || scheme->kind != OCK_FOLDS || scheme->repeats > 1)
        return OCK_OK;
    ock_splits splits;
    const size_t *fold_of = NULL;
    OCK_TRY(ock_splits_plan(sample, scheme, &self->arena, &splits, error));
    OCK_TRY(ock_splits_folds(&splits, 0, &self->arena, &fold_of, error));
    double *ids = OCK_NEW(&self->arena, double, sample->data->rows);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t i = 0; i < sample->count; i++)
        ids[ock_sample_row(sample, i)] = (double)fold_of[i];
    scheme->fold_ids = ids;
    return OCK_OK;
}

static ock_status pose(study *self, const ock_model *model, int threads, ock_error *error)
{
    const ock_sample *sample = self->selection->sample;
    const ock_selector *selector = self->selection->selector;
    self->working = *sample;
    if (!sample->data->family->quadratic) {
        ock_scorer scorer;
        OCK_TRY(ock_scorer_of(sample, self->choice.scale, threads, &scorer, error));
        OCK_TRY((ock_reruns_on_rows(sample->data->family, self->choice.criterion)
                     ? ock_approximate_by_row
                     : ock_approximate_in_full)(sample, model, &scorer, &self->arena,
                                                &self->working, error));
        OCK_TRY(fix_folds(self, error));
    }
    size_t *columns = OCK_NEW(&self->arena, size_t, model->size * self->blocks);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t j = 0; j < model->size * self->blocks; j++)
        columns[j] = model->columns[j / self->blocks] * self->blocks + j % self->blocks;
    OCK_TRY(ock_estimate_model(&self->working, columns, model->size * self->blocks, threads,
                               &self->fit, error));
    if (self->choice.criterion != OCK_CV && selector->ops->uses_gram &&
        selector->ops->uses_gram(selector, &self->working)) {
        OCK_TRY(ock_gram_of(&self->working, threads, &self->arena, &self->gram, error));
        self->working.gram = &self->gram;
    }
    return OCK_OK;
}

/* Attempt 0 changes nothing. Then each nudge is tried on the signal, the residuals, and both. */
static ock_status nudge(const study *self, size_t attempt, ock_arena *arena, ock_sample *nudged,
                        double *stretch, ock_error *error)
{
    const ock_sample *working = &self->working;
    const ock_model *model = self->fit.models;
    *nudged = *working;
    *stretch = 1;
    if (attempt-- == 0)
        return OCK_OK;
    double *fitted = OCK_NEW(arena, double, working->count);
    double *response = OCK_NEW(arena, double, working->data->rows);
    OCK_CHECK_MEMORY(arena, error);
    *stretch += attempt % 3 == 1 ? 0 : NUDGES[attempt / 3];
    const double shrink = 1 - (attempt % 3 == 0 ? 0 : NUDGES[attempt / 3]);
    ock_predict_columns(model, working, fitted);
    for (size_t i = 0; i < working->count; i++) {
        const size_t row = ock_sample_row(working, i);
        response[row] = model->level + *stretch * (fitted[i] - model->level) +
                        shrink * (working->data->response[row] - fitted[i]);
    }
    return ock_with_response(working, response, arena, nudged, error);
}

/* Collective. Makes sure that the search chooses the model where the lines begin. */
static ock_status reproduce(study *self, ock_executor *executor, bool *same, ock_error *error)
{
    const bool is_exact = self->selection->sample->data->family->quadratic;
    const size_t attempts = is_exact ? 1 : 1 + 3 * OCK_COUNT(NUDGES);
    size_t attempt = 0;
    ock_sample nudged;
    for (; executor->rank == 0 && attempt < attempts; attempt++) {
        OCK_SCOPED(ock_arena, scratch);
        OCK_TRY(nudge(self, attempt, &scratch, &nudged, &self->stretch, error));
        OCK_TRY(chooses_again(self, &nudged, same, error));
        if (*same)
            break;
    }
    OCK_TRY(ock_executor_share_value(executor, &attempt, sizeof attempt, error));
    *same = attempt < attempts;
    OCK_TRY(nudge(self, *same ? attempt : 0, &self->arena, &nudged, &self->stretch, error));
    self->working = nudged;
    return OCK_OK;
}

/* ---- One line ---- */

/* Multiplies by the inverse of the fit's information, and returns the quadratic form. */
static double apply_covariance(const study *self, double *vector)
{
    const int order = (int)self->fit.models->size + 1;
    const double *root = self->fit.information;
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, order, root, order, vector, 1);
    const double form = cblas_ddot(order, vector, 1, vector, 1);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, root, order, vector,
                1);
    return form;
}

/* The place in the fit, counting its level as 0, of a coefficient that is not an intercept. */
static size_t place_of(const study *self, size_t coefficient)
{
    const size_t width = self->selection->model->size + 1;
    return (coefficient % width - 1) * self->blocks + coefficient / width + 1;
}

/* Sets `change` to what the fit's level and slopes gain when a coefficient gains its standard error
 * and all that is independent of it stays. */
static void aim_at_coefficient(const study *self, size_t coefficient, double *change)
{
    const ock_model *model = self->fit.models;
    change[coefficient ? place_of(self, coefficient) : 0] = 1;
    for (size_t j = 0; coefficient == 0 && j < model->size; j++)
        change[j + 1] = -model->centres[j];
    const double variance = apply_covariance(self, change);
    cblas_dscal((int)model->size + 1, self->found->coefficients[coefficient].se / variance, change,
                1);
}

/* The same when a term's slopes grow in proportion, until their statistic's root has gained 1. The
 * model without the term is what stays. */
static ock_status aim_at_term(const study *self, size_t term, double *change, double *length,
                              ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, without);
    const ock_model *model = self->fit.models;
    const size_t order = model->size + 1, width = self->selection->model->size + 1;
    size_t *others = OCK_NEW(&arena, size_t, order), count = 0;
    double *scratch = OCK_NEW(&arena, double, order), inflation = 0;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < model->size; j++) {
        if (self->working.data->columns[model->columns[j]].term != term) {
            others[count++] = model->columns[j];
            continue;
        }
        memset(scratch, 0, order * sizeof *scratch);
        scratch[j + 1] = 1;
        const size_t coefficient = j % self->blocks * width + j / self->blocks + 1;
        inflation +=
            pow(self->found->coefficients[coefficient].se, 2) / apply_covariance(self, scratch);
    }
    OCK_TRY(ock_estimate_model(&self->working, others, count, 1, &without, error));
    const ock_model *rest = without.models;
    for (size_t j = 0, next = 0; j < model->size; j++) {
        const bool is_shared = next < rest->size && rest->columns[next] == model->columns[j];
        change[j + 1] = model->slopes[j] - (is_shared ? rest->slopes[next++] / self->stretch : 0);
    }
    memcpy(scratch, change, order * sizeof *scratch);
    cblas_dtrmv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, (int)order,
                self->fit.information, (int)order, scratch, 1);
    *length = cblas_dnrm2((int)order, scratch, 1) / sqrt(inflation / (double)(model->size - count));
    cblas_dscal((int)order, *length > 0 ? 1 / *length : 0, change, 1);
    return OCK_OK;
}

typedef struct {
    const study *owner;
    ock_response_line responses;
    double observed;
} line;

static ock_status holds_at(void *context, double value, bool *answer, ock_error *error)
{
    line *along = context;
    ock_line_move(&along->responses, along->owner->stretch * (value - along->observed));
    return chooses_again(along->owner, &along->responses.sample, answer, error);
}

static size_t coefficient_count(const study *self)
{
    return (self->selection->model->size + 1) * self->blocks;
}

static bool has_line(const study *self, size_t coefficient)
{
    return coefficient % (self->selection->model->size + 1) > 0 ||
           ock_is_by_row(self->selection->sample->data->family);
}

static ock_status follow_line(void *context, ock_task *task, ock_error *error)
{
    const study *self = context;
    OCK_SCOPED(ock_arena, arena);
    ock_model change = *self->fit.models;
    double *gains = OCK_NEW(&arena, double, change.size + 1);
    double *direction = OCK_NEW(&arena, double, self->working.count);
    OCK_CHECK_MEMORY(&arena, error);
    line along = {.owner = self};
    ock_truncated statistic = {.df = self->selection->df,
                               .level = self->selection->level,
                               .holds = holds_at,
                               .context = &along};
    if (task->number >= coefficient_count(self)) {
        const size_t index = self->wide_terms[task->number - coefficient_count(self)];
        statistic.width = self->found->terms[index].df;
        OCK_TRY(aim_at_term(self, self->found->terms[index].term, gains, &statistic.value, error));
    } else if (has_line(self, task->number)) {
        const ock_selective_coefficient *own = &self->found->coefficients[task->number];
        statistic.value = own->estimate / own->se;
        aim_at_coefficient(self, task->number, gains);
    } else {
        return OCK_OK;
    }
    along.observed = statistic.value;
    change.level = gains[0];
    change.slopes = gains + 1;
    ock_predict_columns(&change, &self->working, direction);
    OCK_TRY(ock_line_open(&self->working, direction, &arena, &along.responses, error));
    ock_conditional found;
    OCK_TRY(ock_condition(&statistic, &found, error));
    OCK_PUT(task->result, statistic.value);
    OCK_PUT(task->result, found);
    return OCK_OK;
}

static ock_status take_line(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    const study *self = context;
    if (result->left == 0)
        return OCK_OK;
    double value = 0;
    ock_conditional found;
    OCK_GET(result, value);
    OCK_GET(result, found);
    self->found->reruns += found.probes;
    const size_t coefficients = coefficient_count(self);
    if (number < coefficients) {
        ock_selective_coefficient *own = &self->found->coefficients[number];
        own->log_p = found.log_p;
        own->lower = found.lower * own->se;
        own->upper = found.upper * own->se;
    }
    for (size_t t = 0; t < self->found->term_count; t++) {
        ock_selective_term *term = &self->found->terms[t];
        const bool is_own =
            number >= coefficients
                ? t == self->wide_terms[number - coefficients]
                : term->df == 1 && number > 0 && self->blocks == 1 &&
                      term->term ==
                          self->working.data->columns[self->fit.models->columns[number - 1]].term;
        if (is_own)
            *term = (ock_selective_term){term->term, term->df, value * value, found.log_p};
    }
    return OCK_OK;
}

/* ---- All lines ---- */

static ock_status list_targets(study *self, const ock_path *refit, ock_arena *arena,
                               ock_error *error)
{
    const ock_sample *sample = self->selection->sample;
    const ock_model *model = refit->models;
    const size_t count = coefficient_count(self), width = model->size + 1;
    ock_selective *found = self->found;
    found->coefficients = OCK_NEW(arena, ock_selective_coefficient, count);
    found->terms = OCK_NEW(arena, ock_selective_term, model->size);
    self->wide_terms = OCK_NEW(arena, size_t, model->size);
    double *errors = OCK_NEW(arena, double, count);
    OCK_CHECK_MEMORY(arena, error);
    ock_covariance covariance;
    OCK_TRY(ock_covariance_of(sample, model, refit->information, &self->arena, &covariance, errors,
                              error));
    OCK_TRY(ock_standard_errors(&covariance, model, errors, error));
    for (size_t c = 0; c < count; c++) {
        const ock_model own = ock_model_of_class(model, c / width + 1);
        found->coefficients[c] = (ock_selective_coefficient){
            c % width ? own.slopes[c % width - 1] : ock_model_intercept(&own),
            errors[c] * sqrt(self->selection->variance / covariance.variance), NAN, NAN, NAN};
    }
    for (size_t j = 0; j < model->size; j++) {
        const size_t term = sample->data->columns[model->columns[j]].term;
        if (j == 0 || found->terms[found->term_count - 1].term != term)
            found->terms[found->term_count++].term = term;
        found->terms[found->term_count - 1].df += self->blocks;
    }
    self->line_count = count;
    for (size_t t = 0; t < found->term_count; t++)
        if (found->terms[t].df > 1)
            self->wide_terms[self->line_count++ - count] = t;
    return OCK_OK;
}

static const char *const ALIASED = "the chosen columns are aliased";
static const char *const NOT_REPEATED = "a rerun of the search does not choose the same model; "
                                        "test its terms on new rows with `ockham fit`";

static const char *obstacle_in(const ock_selection *selection, const ock_model *refit)
{
    const ock_dataset *data = selection->sample->data;
    if (selection->choice.criterion == OCK_CV && (data->classes > 0 || data->strata))
        return "cross-validation cannot be rerun with several classes or strata";
    if (refit->flags & (OCK_SEPARATED | OCK_UNCONVERGED))
        return "the chosen model has no maximum-likelihood estimates";
    if (refit->flags & OCK_PERFECT || !(selection->variance > 0))
        return "a perfect fit leaves no error to measure";
    return refit->size < selection->model->size ? ALIASED : NULL;
}

/* Collective. Rank 0's finding holds for all. */
static ock_status agree(ock_executor *executor, const char **obstacle, ock_error *error)
{
    bool stops = *obstacle != NULL;
    OCK_TRY(ock_executor_share_value(executor, &stops, sizeof stops, error));
    if (!stops && *obstacle)
        return OCK_FAIL(error, "the ranks disagree on whether %s", *obstacle);
    *obstacle = stops && !*obstacle ? NOT_REPEATED : *obstacle;
    return OCK_OK;
}

ock_status ock_infer_selectively(const ock_selection *selection, ock_executor *executor,
                                 ock_arena *arena, ock_selective *found, ock_error *error)
{
    OCK_SCOPED(study, self);
    OCK_SCOPED(ock_path, refit);
    const ock_model *model = selection->model;
    self = (study){selection, selection->choice, .found = found,
                   .blocks = ock_max(selection->sample->data->classes, 2) - 1};
    self.choice.resample = self.choice.keeps_parts = false;
    self.choice.fallback = NULL;
    OCK_TRY(ock_estimate_model(selection->sample, model->columns, model->size, executor->threads,
                               &refit, error));
    *found = (ock_selective){.obstacle = obstacle_in(selection, refit.models)};
    OCK_TRY(agree(executor, &found->obstacle, error));
    if (found->obstacle)
        return OCK_OK;
    OCK_TRY(pose(&self, refit.models, executor->threads, error));
    found->obstacle = self.fit.models->size < model->size * self.blocks ? ALIASED : NULL;
    OCK_TRY(agree(executor, &found->obstacle, error));
    if (!found->obstacle && selection->review)
        OCK_TRY(selection->review(selection->context, &self.working, &found->obstacle, error));
    if (found->obstacle)
        return OCK_OK;
    bool same = false;
    OCK_TRY(reproduce(&self, executor, &same, error));
    if (!same) {
        found->obstacle = NOT_REPEATED;
        return OCK_OK;
    }
    OCK_TRY(list_targets(&self, &refit, arena, error));
    const ock_work work = {.label = "reruns for the p-values",
                           .count = self.line_count,
                           .context = &self,
                           .run = follow_line};
    return ock_work_map(executor, &work, take_line, error);
}
