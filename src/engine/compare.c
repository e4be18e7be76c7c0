/* Every method on the same splits. Each is tuned anew inside each split, so that its error counts
 * the cost of tuning (Varma and Simon 2006). */
#include "engine/compare.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"
#include "engine/compare_tables.h"
#include "engine/performance.h"
#include "engine/registry.h"
#include "engine/test_rows.h"
#include "model/inference.h"

enum { MOST_METHODS = 24 };

static void ock_comparison_free(ock_comparison *all)
{
    for (size_t m = 0; m < all->count; m++)
        ock_tuning_free(&all->methods[m].tuning);
}

static ock_names methods_of(const ock_job *job)
{
    static const char *const usual[] = {"fit", "subset", "step", "ridge", "lasso", "relaxed"};
    return job->methods.count > 0 ? job->methods : (ock_names){OCK_COUNT(usual), usual};
}

/* The labels become the fields of the table `coefficients`. */
static ock_status check_label(const ock_comparison *all, const ock_method_job *method,
                              ock_error *error)
{
    static const char *const reserved[] = {"term", "estimate", OCK_NULL_METHOD};
    bool taken =
        ock_names_find((ock_names){OCK_COUNT(reserved), reserved}, method->label) != OCK_NONE;
    for (size_t m = 0; m < all->count; m++)
        taken |= strcmp(all->methods[m].job.label, method->label) == 0;
    if (taken)
        return OCK_MISUSE(
            error, "the method name \"%s\" is taken; give each its own name:", method->label);
    if (method->job.command == OCK_SCREEN)
        return OCK_MISUSE(error, "screen fits no model to compare; pass --screen-top N instead");
    return OCK_OK;
}

static ock_status list_methods(ock_run_context *run, ock_comparison *all, ock_error *error)
{
    const ock_names methods = methods_of(run->job);
    if (methods.count > MOST_METHODS)
        return OCK_MISUSE(error, "compare takes at most %d methods", MOST_METHODS);
    all->methods = OCK_NEW(run->arena, ock_compared, methods.count + 1);
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t m = 0; m < methods.count; m++) {
        if (strcasecmp(methods.items[m], OCK_NULL_METHOD) == 0)
            continue;
        ock_method_job *method = &all->methods[all->count].job;
        OCK_TRY(ock_job_for_method(run->job, methods.items[m], run->arena, method, error));
        OCK_TRY(check_label(all, method, error));
        all->count++;
    }
    all->methods[all->count++].job.label = OCK_NULL_METHOD;
    return OCK_OK;
}

/* Tuning uses plain folds, so that its cost does not grow with the square of the splits. Given
 * folds serve for it too, as long as two are left once one is held out. */
static ock_scheme tuning_scheme(ock_scheme scheme, const ock_splits *outer)
{
    if (scheme.kind != OCK_FOLDS || (scheme.fold_ids && outer->folds < 3)) {
        scheme.kind = OCK_FOLDS;
        scheme.folds = OCK_DEFAULT_FOLDS;
        scheme.fold_ids = NULL;
    }
    scheme.repeats = 1;
    return scheme;
}

static void skip(ock_result *result, const char *method, const char *reason)
{
    ock_table *table = ock_result_add(result, "skipped");
    ock_table_add_rows(table, 1);
    ock_put_text(table, "method", method);
    ock_put_text(table, "reason", reason);
}

static bool lacks_rows(const ock_job *job, const ock_shape *shape)
{
    return ock_entry_of(job->command)->method->single_model && !job->screen_top &&
           shape->columns + 1 >= shape->rows;
}

static ock_status validate_method(ock_run_context *run, const ock_comparison *all,
                                  const ock_splits *outer, ock_compared *one, ock_error *error)
{
    ock_shape shape = ock_shape_of(run);
    shape.repeats = 1 + outer->count;
    ock_error reason;
    if (lacks_rows(&one->job.job, &shape)) {
        skip(run->result, one->job.label, "there are too few rows to fit every column");
        return OCK_OK;
    }
    if (ock_set_up(&one->job.job, run->design, &shape, run->arena, &one->setup, &reason) !=
        OCK_OK) {
        skip(run->result, one->job.label, reason.message);
        return OCK_OK;
    }
    one->setup.choice.scheme = tuning_scheme(one->setup.choice.scheme, outer);
    if (one->setup.method->single_model) /* so that no folds are fitted to choose it */
        one->setup.choice.criterion = OCK_AIC;
    const ock_selector *tuned = ock_tuned(one->setup.selector, &one->setup.choice, run->arena);
    OCK_CHECK_MEMORY(run->arena, error);
    return ock_tune(tuned, &run->design->training, &all->choice, run->executor, &one->tuning,
                    error);
}

static ock_status fit_kept_terms(const ock_selector *selector, const ock_sample *sample,
                                 const ock_path *guide, ock_executor *executor, ock_path *path,
                                 ock_error *error)
{
    (void)selector;
    (void)guide;
    const ock_dataset *data = sample->data;
    size_t *columns = OCK_NEW(&path->arena, size_t, data->column_count + 1), count = 0;
    OCK_CHECK_MEMORY(&path->arena, error);
    for (size_t j = 0; j < data->column_count; j++)
        if (data->terms[data->columns[j].term].keep)
            columns[count++] = j;
    return ock_estimate_model(sample, columns, count, executor->threads, path, error);
}

static ock_status validate_null(ock_run_context *run, const ock_comparison *all, ock_error *error)
{
    static const ock_selector_ops ops = {.fit = fit_kept_terms};
    static const ock_selector kept_terms = {&ops};
    return ock_tune(&kept_terms, &run->design->training, &all->choice, run->executor,
                    &ock_null_method(all)->tuning, error);
}

/* The least held-out error; of those that differ only by rounding, the null model or else the
 * first. */
static const ock_compared *winner_of(const ock_comparison *all)
{
    const ock_compared *winner = ock_null_method(all);
    for (const ock_compared *one = all->methods; one < all->methods + all->count; one++)
        if (ock_compared_model(one) &&
            one->tuning.errors->mean < winner->tuning.errors->mean * (1 - 1e-9))
            winner = one;
    return winner;
}

/* The null model is the first rival, so that it wins ties here too. The performance is that of
 * choosing among the methods, which the winner's own error flatters. */
static ock_status assess(ock_run_context *run, const ock_comparison *all, const ock_splits *outer,
                         ock_error *error)
{
    const double start = ock_now();
    ock_compared *validated[MOST_METHODS + 1] = {ock_null_method(all)};
    size_t count = 1, best = 0;
    for (ock_compared *one = all->methods; one < ock_null_method(all); one++) {
        best = one == winner_of(all) ? count : best;
        if (ock_compared_model(one))
            validated[count++] = one;
    }
    const ock_rivals rivals = {outer, count,
                               OCK_NEW(run->arena, const ock_model *, count * outer->count), NULL};
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t at = 0; at < count * outer->count; at++)
        rivals.models[at] = validated[at % count]->tuning.parts[at / count].models;
    for (size_t r = 0; r < count; r++)
        OCK_TRY(ock_paired_se(&rivals, r, best, &validated[r]->difference_se, error));
    if (run->job->inference == OCK_INFER_NONE)
        return OCK_OK;
    for (size_t r = 1; r <= count; r++)
        OCK_TRY(
            ock_tabulate_held_out(run, &rivals, r % count, validated[r % count]->job.label, error));
    OCK_TRY(ock_tabulate_performance(run, &rivals, OCK_NONE, error));
    OCK_TRY(ock_tabulate_test_performance(run, ock_compared_model(validated[best]), error));
    ock_result_set_number(run->result, "inference_seconds", ock_now() - start);
    return OCK_OK;
}

static ock_status solve(ock_run_context *run, ock_error *error)
{
    OCK_SCOPED(ock_comparison, all);
    all.choice = (ock_choice){
        .criterion = OCK_CV, .scheme = ock_job_scheme(run->job, run->design), .keeps_parts = true};
    ock_splits outer;
    OCK_TRY(list_methods(run, &all, error));
    OCK_TRY(ock_splits_plan(&run->design->training, &all.choice.scheme, run->arena, &outer, error));
    for (size_t m = 0; m + 1 < all.count; m++)
        OCK_TRY(validate_method(run, &all, &outer, &all.methods[m], error));
    const ock_table *skipped = ock_result_find(run->result, "skipped");
    if (skipped && skipped->rows + 1 == all.count)
        return OCK_FAIL(error, "none of the methods applies to this data: %s",
                        ock_table_text(skipped, "reason", 0));
    OCK_TRY(validate_null(run, &all, error));
    for (size_t m = 0; m < all.count; m++)
        if (ock_compared_model(&all.methods[m]))
            OCK_TRY(ock_narrow_test_rows(run, ock_compared_model(&all.methods[m]), error));
    OCK_TRY(assess(run, &all, &outer, error));
    ock_tabulate_comparison(run, &all, winner_of(&all));
    return OCK_OK;
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    const ock_names methods = methods_of(job);
    const ock_scheme scheme = ock_job_scheme(job, NULL);
    ock_shape repeated = *shape;
    repeated.repeats = 1 + ock_scheme_splits(&scheme, shape->rows);
    ock_cost total = {.plan = "each method in turn, tuned inside every split; splits are tasks",
                      .remedy = "leave out a method with --methods"};
    for (size_t m = 0; m < ock_min(methods.count, MOST_METHODS); m++) {
        OCK_SCOPED(ock_arena, arena);
        ock_method_job method;
        ock_error unused; /* solving reports it */
        if (ock_job_for_method(job, methods.items[m], &arena, &method, &unused) != OCK_OK ||
            method.job.command == OCK_SCREEN || lacks_rows(&method.job, shape))
            continue;
        const ock_cost one = ock_method_cost(&method.job, &repeated);
        total.bytes = fmax(total.bytes, one.bytes);
        total.seconds += (double)repeated.repeats * one.seconds;
        total.caveat = total.caveat ? total.caveat : one.caveat;
    }
    return total;
}

const ock_study ock_compare_study = {.solve = solve, .cost = cost};
