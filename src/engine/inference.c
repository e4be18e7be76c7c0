#include "engine/inference.h"

#include <math.h>

#include "base/util.h"
#include "engine/chosen.h"
#include "engine/diagnostics.h"
#include "engine/other_models.h"
#include "engine/performance.h"
#include "engine/rerun_cost.h"
#include "engine/selective.h"

/* Seconds for each row of each split, to take the split and fit its null model. */
static const double SPLIT_ROW_SECONDS = 5e-8;

/* A penalised path that beats its first model by fewer standard errors may be all noise. */
static const double WEAK_GAIN = 4;
/* A larger fit may have been spread over ranks, and is not repeated unasked by each worker. */
static const double MOST_REFIT_BYTES = 2e9;

static bool is_affordable(const ock_run_context *run, double seconds)
{
    const ock_shape shape = ock_shape_of(run);
    return run->job->inference == OCK_INFER_SELECTIVE ||
           seconds <= ock_inference_budget(run->job, &shape);
}

static ock_cost cost_of_one_fit(const ock_run_context *run)
{
    ock_shape shape = ock_shape_of(run);
    shape.path_only = true;
    shape.ranks = shape.threads = 1;
    return ock_method_cost(run->job, &shape);
}

static bool is_proved(const ock_tuning *tuning)
{
    for (size_t m = 0; m < tuning->path.count; m++)
        if (tuning->path.models[m].flags & OCK_UNPROVED)
            return false;
    return true;
}

/* Whether a fold's rows are too few for the variance of the cp scale. */
static bool lacks_variance(const ock_sample *sample, const ock_choice *choice)
{
    return choice->scale == OCK_SCALE_CP &&
           sample->count - ock_ceil_div(sample->count, OCK_DEFAULT_FOLDS) <=
               sample->data->column_count + 1;
}

/* Collective. Repeats the search and the choice inside every split of `outer`, and hands on the
 * predictions. */
static ock_status
validate_procedure(ock_run_context *run, const ock_choice *choice, const ock_scheme *outer,
                   ock_status (*use)(ock_run_context *, const ock_rivals *, size_t, ock_error *),
                   ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = &run->design->training;
    ock_shape shape = ock_shape_of(run);
    shape.path_only = choice->criterion != OCK_CV;
    if (choice->scheme.folds < outer->folds) /* searches get a study's least time for proofs */
        shape.repeats = OCK_NONE;
    ock_rerun rerun;
    ock_setup again;
    OCK_TRY(ock_rerun_of(run->job, &shape, choice->criterion, &arena, &rerun, error));
    rerun.job.max_size = run->job->max_size; /* since the family is not approximated here */
    rerun.job.min_size = run->job->min_size;
    OCK_TRY(ock_set_up(&rerun.job, run->design, &shape, &arena, &again, error));
    const ock_selector *tuned = ock_tuned(again.selector, choice, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    const ock_choice judge = {.criterion = OCK_CV, .scheme = *outer, .keeps_parts = true};
    OCK_SCOPED(ock_tuning, validated);
    OCK_SCOPED(ock_tuned_rivals, found);
    OCK_TRY(ock_tune(tuned, sample, &judge, run->executor, &validated, error));
    OCK_TRY(ock_rivals_of(tuned, sample, &judge, &validated, run->executor, &found, error));
    return use(run, &found.rivals, found.honest, error);
}

static bool has_inner_folds(const ock_shape *shape, const ock_choice *choice)
{
    const ock_scheme *scheme = &choice->scheme;
    return scheme->kind == OCK_FOLDS && !scheme->fold_ids && !scheme->group_ids &&
           choice->scale != OCK_SCALE_CP && shape->classes == 0 &&
           (shape->rarer_rows ? shape->rarer_rows : shape->rows) >= OCK_DEFAULT_FOLDS;
}

/* Picking by the other folds leaves a little of a search's optimism, and is erratic on a path
 * through noise. So where it is quick the whole search is validated instead, and a search with a
 * weak signal at least with few inner folds. Returns their number, or 0 for no such validation. */
static size_t count_inner_folds(const ock_run_context *run, const ock_setup *setup,
                                const ock_choice *choice, const ock_tuning *tuning)
{
    ock_shape shape = ock_shape_of(run);
    const ock_estimate least = tuning->errors[tuning->least];
    const bool is_weak = tuning->errors[0].mean <= least.mean + WEAK_GAIN * least.se;
    const bool searches = setup->method->unpenalised;
    if ((!searches && !is_weak) || setup->method->single_model || !has_inner_folds(&shape, choice))
        return 0;
    shape.path_only = choice->criterion != OCK_CV;
    const double once = ock_method_cost(run->job, &shape).seconds;
    const double budget = ock_inference_budget(run->job, &shape);
    if (is_proved(tuning) && (double)tuning->splits * once <= budget / 2)
        return choice->scheme.folds;
    /* With two inner folds it all takes about twice as long as the search did. */
    const bool has_time = run->job->time_limit == 0 || 2 * once <= budget;
    return searches && is_weak && !shape.path_only && has_time ? 2 : 0;
}

/* Leaving out each row in turn may have had a closed form, which gives no models. */
static ock_status assess(ock_run_context *run, const ock_setup *setup, const ock_choice *choice,
                         const ock_tuning *tuning, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    /* Ridge keeps no models when it is spread, and the ranks must not decide what is reported. */
    const bool is_kept = tuning->parts && run->job->command != OCK_RIDGE;
    const ock_cost refit = is_kept ? (ock_cost){0} : cost_of_one_fit(run);
    const double each = SPLIT_ROW_SECONDS * (double)sample->count + refit.seconds;
    if ((choice->scheme.kind == OCK_LEAVE_ONE_OUT || refit.bytes > MOST_REFIT_BYTES) &&
        !is_affordable(run,
                       refit.bytes > MOST_REFIT_BYTES ? INFINITY : (double)tuning->splits * each)) {
        ock_result_note(run->result,
                        "The tables held_out and performance need every split fitted again, "
                        "which is costly here; --inference selective does so.");
        return OCK_OK;
    }
    OCK_SCOPED(ock_tuned_rivals, found);
    OCK_TRY(ock_rivals_of(setup->selector, sample, choice, tuning, run->executor, &found, error));
    ock_choice inner = *choice;
    inner.scheme.folds = count_inner_folds(run, setup, choice, tuning);
    OCK_TRY(ock_executor_share_value(run->executor, &inner.scheme.folds, sizeof(size_t), error));
    const bool nests = inner.scheme.folds > 0;
    if (!nests && found.honest == found.chosen)
        return ock_tabulate_both(run, &found.rivals, found.chosen, error);
    OCK_TRY(ock_tabulate_held_out(run, &found.rivals, found.chosen, NULL, error));
    if (nests)
        return validate_procedure(run, &inner, &choice->scheme, ock_tabulate_performance, error);
    return ock_tabulate_performance(run, &found.rivals, found.honest, error);
}

/* Where a criterion chose a linear model, the whole procedure is cross-validated for the sake of
 * its prediction intervals. */
static ock_status find_residuals(ock_run_context *run, const ock_setup *setup,
                                 const ock_tuning *tuning, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    const bool was_rerun = ock_result_fact_is(run->result, "inference", "selective");
    if (!was_rerun && (!is_proved(tuning) ||
                       !is_affordable(run, OCK_DEFAULT_FOLDS * cost_of_one_fit(run).seconds)))
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    ock_splits splits;
    ock_error cause;
    if (lacks_variance(sample, &setup->choice) ||
        ock_splits_plan(sample, &setup->choice.scheme, &arena, &splits, &cause) != OCK_OK)
        return OCK_OK;
    return validate_procedure(run, &setup->choice, &setup->choice.scheme,
                              ock_store_held_out_residuals, error);
}

ock_status ock_infer(ock_run_context *run, const ock_setup *setup, const ock_tuning *tuning,
                     ock_error *error)
{
    const double start = ock_now();
    const ock_job *job = run->job;
    const ock_model *model = &tuning->path.models[tuning->chosen];
    const ock_choice choice = ock_choice_used(&setup->choice, model);
    const bool assesses = job->inference != OCK_INFER_NONE && !run->executor->stopped;
    if (assesses && tuning->splits > 0)
        OCK_TRY(assess(run, setup, &choice, tuning, error));
    OCK_TRY(ock_tabulate_selective(run, setup, tuning,
                                   ock_result_number(run->result, "held_out_error"), error));
    if (assesses && tuning->splits == 0 && ock_job_selects(job) &&
        run->design->data.family->quadratic && job->inference != OCK_INFER_NAIVE)
        OCK_TRY(find_residuals(run, setup, tuning, error));
    if (!ock_job_selects(job))
        OCK_TRY(ock_tabulate_diagnostics(run, &tuning->path, error));
    ock_add_ratios(run);
    OCK_TRY(ock_describe_effects(run, error));
    if (!setup->method->single_model)
        ock_store_path(run->result, &run->design->data, tuning);
    ock_result_set_number(run->result, "inference_seconds", ock_now() - start);
    return ock_result_check_memory(run->result, error);
}
