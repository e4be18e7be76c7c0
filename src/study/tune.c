#include "study/tune.h"

#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "model/inference.h"
#include "study/validate.h"

/* A path may end after this many models that are clearly worse than the best. */
enum { FEWEST_WORSE = 4 };

void ock_tuning_free(ock_tuning *tuning)
{
    for (size_t s = 0; tuning->parts && s < tuning->splits; s++)
        ock_path_free(&tuning->parts[s]);
    free(tuning->parts);
    ock_path_free(&tuning->path);
    *tuning = (ock_tuning){0};
}

/* The simplest model that scores at most `limit`, give or take rounding, which must not decide
 * between equal models. */
static size_t first_within(const double *scores, size_t count, double limit)
{
    for (size_t m = 0; m < count; m++)
        if (scores[m] <= limit + 1e-11 * fabs(limit))
            return m;
    return 0;
}

static size_t first_least(const double *scores, size_t count)
{
    double least = INFINITY;
    for (size_t m = 0; m < count; m++)
        least = fmin(least, scores[m]);
    return first_within(scores, count, least);
}

static ock_estimate estimate_of(const ock_model *model, const ock_splits *splits, double weight)
{
    const ock_tally *tally = &model->held_out;
    if (tally->count == 0)
        return (ock_estimate){NAN, NAN, NAN};
    const bool bootstrap = splits->scheme.kind == OCK_BOOTSTRAP;
    return (ock_estimate){tally->mean, ock_sampling_error(tally, splits),
                          bootstrap ? 0.632 * tally->mean + 0.368 * model->loss / weight : NAN};
}

/* The one-standard-error rule is that of Breiman et al. (1984). */
static void choose_by_error(ock_tuning *tuning, ock_rule rule, double weight)
{
    const size_t count = tuning->path.count;
    const double rounding = tuning->scorer.least_loss / weight;
    for (size_t m = 0; m < count; m++)
        tuning->scores[m] = tuning->errors[m].mean < rounding ? rounding : tuning->errors[m].mean;
    tuning->least = first_least(tuning->scores, count);
    const double limit = tuning->scores[tuning->least] + fmax(tuning->errors[tuning->least].se, 0);
    tuning->one_se = first_within(tuning->scores, count, limit);
    tuning->chosen = rule == OCK_RULE_ONE_SE ? tuning->one_se : tuning->least;
}

static void choose_by_criterion(ock_tuning *tuning, ock_criterion criterion)
{
    const ock_path *path = &tuning->path;
    for (size_t m = 0; m < path->count; m++)
        tuning->scores[m] =
            ock_score(&tuning->scorer, criterion, path->models[m].loss, path->models[m].df);
    tuning->chosen = path->has_stop ? path->stop : first_least(tuning->scores, path->count);
}

static ock_status choose(const ock_splits *splits, const ock_choice *choice, double weight,
                         ock_tuning *tuning, ock_error *error)
{
    ock_path *path = &tuning->path;
    tuning->errors = OCK_NEW(&path->arena, ock_estimate, path->count);
    tuning->scores = OCK_NEW(&path->arena, double, path->count);
    OCK_CHECK_MEMORY(path, error);
    OCK_CHECK_MEMORY(&path->arena, error);
    for (size_t m = 0; m < path->count; m++)
        tuning->errors[m] = estimate_of(&path->models[m], splits, weight);
    tuning->least = tuning->one_se = OCK_NONE;
    if (splits->count > 0)
        choose_by_error(tuning, choice->rule, weight);
    if (choice->criterion != OCK_CV)
        choose_by_criterion(tuning, choice->criterion);
    tuning->best = first_least(tuning->scores, path->count);
    return OCK_OK;
}

static ock_status resample(const ock_selector *selector, const ock_splits *splits,
                           const ock_choice *choice, ock_executor *executor, ock_tuning *tuning,
                           ock_error *error)
{
    tuning->splits = splits->count;
    /* A selector's own validation gives its splits' models no df for a criterion to use. */
    const bool keeps =
        choice->keeps_parts && (choice->criterion == OCK_CV || !selector->ops->validate);
    if (keeps && !(tuning->parts = calloc(splits->count, sizeof(ock_path))))
        return OCK_NO_MEMORY(error);
    OCK_TRY(ock_validate(selector, splits, executor, &tuning->path, tuning->parts, error));
    if (tuning->parts && tuning->parts->count == 0) {
        free(tuning->parts);
        tuning->parts = NULL;
    }
    return OCK_OK;
}

static ock_status tune_path(const ock_selector *selector, const ock_sample *sample,
                            const ock_choice *choice, ock_executor *executor, ock_tuning *tuning,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_splits splits = {0};
    OCK_TRY(ock_scorer_of(sample, choice->scale, executor->threads, &tuning->scorer, error));
    if (choice->resample || choice->criterion == OCK_CV) {
        OCK_TRY(ock_splits_plan(sample, &choice->scheme, &arena, &splits, error));
        OCK_TRY(resample(selector, &splits, choice, executor, tuning, error));
    } else {
        OCK_TRY(selector->ops->fit(selector, sample, NULL, executor, &tuning->path, error));
    }
    OCK_TRY(choose(&splits, choice, ock_sample_total_weight(sample), tuning, error));
    /* Rank 0's choice decides the collective calls that follow. */
    size_t chosen = tuning->chosen;
    OCK_TRY(ock_executor_share_value(executor, &chosen, sizeof chosen, error));
    tuning->chosen = ock_min(chosen, tuning->path.count - 1);
    return OCK_OK;
}

static bool separates_completely(const ock_model *model)
{
    return model->flags & OCK_SEPARATED && model->loss == 0;
}

static bool ends_perfectly(const ock_path *path)
{
    const ock_model *last = &path->models[path->count - 1];
    return last->flags & OCK_PERFECT || separates_completely(last);
}

/* Whether each of the path's last models has a held-out error over the least by a standard error.
 */
static bool is_past_least(const ock_tuning *tuning)
{
    const double limit = tuning->scores[tuning->least] + tuning->errors[tuning->least].se;
    size_t worse = 0;
    for (size_t m = tuning->path.count; m-- > tuning->least && !(tuning->scores[m] <= limit);)
        worse += tuning->scores[m] > limit;
    return worse >= FEWEST_WORSE;
}

/* Cross-validation tries the selector's shorter paths first. */
static ock_status tune_once(const ock_selector *selector, const ock_sample *sample,
                            const ock_choice *choice, ock_executor *executor, ock_tuning *tuning,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    for (size_t round = 0; choice->criterion == OCK_CV && selector->ops->shortened; round++) {
        const ock_selector *shorter = selector->ops->shortened(selector, sample, round, &arena);
        OCK_CHECK_MEMORY(&arena, error);
        if (!shorter)
            break;
        OCK_TRY(tune_path(shorter, sample, choice, executor, tuning, error));
        bool is_enough =
            executor->stopped || is_past_least(tuning) || ends_perfectly(&tuning->path);
        OCK_TRY(ock_executor_share_value(executor, &is_enough, sizeof is_enough, error));
        if (is_enough)
            return OCK_OK;
        ock_tuning_free(tuning);
    }
    return tune_path(selector, sample, choice, executor, tuning, error);
}

static bool can_resample(const ock_sample *sample, const ock_scheme *scheme)
{
    OCK_SCOPED(ock_arena, arena);
    ock_splits splits;
    ock_error cause;
    return ock_splits_plan(sample, scheme, &arena, &splits, &cause) == OCK_OK;
}

/* A completely separated model has a deviance of 0 whether or not its terms predict anything, so a
 * criterion cannot judge it. */
ock_status ock_tune(const ock_selector *selector, const ock_sample *sample,
                    const ock_choice *choice, ock_executor *executor, ock_tuning *tuning,
                    ock_error *error)
{
    const double start = ock_now();
    OCK_TRY(tune_once(selector, sample, choice, executor, tuning, error));
    if (!choice->fallback || executor->stopped)
        return OCK_OK;
    bool separates = separates_completely(&tuning->path.models[tuning->chosen]);
    OCK_TRY(ock_executor_share_value(executor, &separates, sizeof separates, error));
    if (!separates || !can_resample(sample, &choice->scheme))
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    ock_choice by_error = *choice;
    by_error.criterion = OCK_CV;
    OCK_TRY(choice->fallback->make(choice->fallback, ock_now() - start, &arena, &selector, error));
    ock_tuning_free(tuning);
    OCK_TRY(tune_once(selector, sample, &by_error, executor, tuning, error));
    tuning->path.models[tuning->chosen].flags |= OCK_BY_FALLBACK;
    return OCK_OK;
}

bool ock_is_near_best(const ock_tuning *tuning, const ock_choice *choice, size_t model)
{
    const double margin = choice->criterion == OCK_CV ? fmax(tuning->errors[tuning->best].se, 0)
                                                      : ock_near_margin(&tuning->scorer);
    return tuning->scores[model] <= tuning->scores[tuning->best] + margin;
}

typedef struct {
    ock_selector base;
    const ock_selector *inner;
    ock_choice choice;
} tuned_selector;

static ock_status fit_tuned(const ock_selector *selector, const ock_sample *sample,
                            const ock_path *guide, ock_executor *executor, ock_path *path,
                            ock_error *error)
{
    (void)guide; /* the held-out rows must not shape the path, not even its λ grid */
    const tuned_selector *tuned = (const tuned_selector *)selector;
    OCK_SCOPED(ock_tuning, tuning);
    OCK_TRY(ock_tune(tuned->inner, sample, &tuned->choice, executor, &tuning, error));
    ock_model *model = ock_path_add_copy(path, &tuning.path.models[tuning.chosen]);
    if (!model)
        return OCK_NO_MEMORY(error);
    model->position = 0;
    model->rank = 1;
    model->held_out = (ock_tally){0};
    return ock_firth_if_separated(sample, model, error);
}

static bool tuned_uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    const tuned_selector *tuned = (const tuned_selector *)selector;
    const ock_selector *inner = tuned->inner;
    return tuned->choice.criterion != OCK_CV && inner->ops->uses_gram &&
           inner->ops->uses_gram(inner, sample);
}

const ock_selector *ock_tuned(const ock_selector *inner, const ock_choice *choice, ock_arena *arena)
{
    static const ock_selector_ops ops = {.fit = fit_tuned, .uses_gram = tuned_uses_gram};
    tuned_selector *tuned = OCK_NEW(arena, tuned_selector, 1);
    if (!tuned)
        return NULL;
    *tuned = (tuned_selector){{&ops}, inner, *choice};
    tuned->choice.resample = tuned->choice.keeps_parts = false;
    tuned->choice.scheme.exact_folds = false; /* it is given only part of the rows */
    return &tuned->base;
}
