/* Every method on the same splits. Each is tuned anew inside each split, so that its error counts
 * the cost of tuning (Varma and Simon 2006). */
#include "engine/compare.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/sort.h"
#include "base/util.h"
#include "engine/chosen.h"
#include "engine/coefficients.h"
#include "engine/other_models.h"
#include "engine/performance.h"
#include "engine/registry.h"
#include "engine/stored_model.h"
#include "engine/test_rows.h"
#include "model/inference.h"
#include "model/predict.h"
#include "report/text.h"

enum { MOST_METHODS = 24, COEFFICIENTS_SHOWN = 20 };

typedef struct {
    ock_method_job job;
    ock_setup setup;
    double difference_se; /* of its held-out error less the winner's */
    ock_tuning tuning;    /* its path is the one tuned model; empty if the method was skipped */
} entrant;

typedef struct {
    entrant *entrants; /* the last is the null model, which has no job or setup */
    size_t count;
    ock_choice judge;
} comparison;

static void comparison_free(comparison *all)
{
    for (size_t m = 0; m < all->count; m++)
        ock_tuning_free(&all->entrants[m].tuning);
}

static ock_names methods_of(const ock_job *job)
{
    static const char *const usual[] = {"fit", "subset", "step", "ridge", "lasso", "relaxed"};
    return job->methods.count > 0 ? job->methods : (ock_names){OCK_COUNT(usual), usual};
}

/* The labels become the fields of the table `coefficients`. */
static ock_status check_entrant(const comparison *all, const ock_method_job *method,
                                ock_error *error)
{
    static const char *const reserved[] = {"term", "estimate", OCK_NULL_METHOD};
    bool taken =
        ock_names_find((ock_names){OCK_COUNT(reserved), reserved}, method->label) != OCK_NONE;
    for (size_t m = 0; m < all->count; m++)
        taken |= strcmp(all->entrants[m].job.label, method->label) == 0;
    if (taken)
        return OCK_MISUSE(
            error, "the method name \"%s\" is taken; give each its own name:", method->label);
    if (method->job.command == OCK_SCREEN)
        return OCK_MISUSE(error, "screen fits no model to compare; pass --screen-top N instead");
    return OCK_OK;
}

static ock_status enrol(ock_run_context *run, comparison *all, ock_error *error)
{
    const ock_names methods = methods_of(run->job);
    if (methods.count > MOST_METHODS)
        return OCK_MISUSE(error, "compare takes at most %d methods", MOST_METHODS);
    all->entrants = OCK_NEW(run->arena, entrant, methods.count + 1);
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t m = 0; m < methods.count; m++) {
        if (strcasecmp(methods.items[m], OCK_NULL_METHOD) == 0)
            continue;
        ock_method_job *method = &all->entrants[all->count].job;
        OCK_TRY(ock_job_for_method(run->job, methods.items[m], run->arena, method, error));
        OCK_TRY(check_entrant(all, method, error));
        all->count++;
    }
    all->entrants[all->count++].job.label = OCK_NULL_METHOD;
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

static ock_status judge(ock_run_context *run, const comparison *all, const ock_splits *outer,
                        entrant *one, ock_error *error)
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
    return ock_tune(tuned, &run->design->training, &all->judge, run->executor, &one->tuning, error);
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

static entrant *null_of(const comparison *all)
{
    return &all->entrants[all->count - 1];
}

static ock_status judge_null(ock_run_context *run, const comparison *all, ock_error *error)
{
    static const ock_selector_ops ops = {.fit = fit_kept_terms};
    static const ock_selector kept_terms = {&ops};
    return ock_tune(&kept_terms, &run->design->training, &all->judge, run->executor,
                    &null_of(all)->tuning, error);
}

static const ock_model *model_of(const entrant *one)
{
    return one->tuning.path.count > 0 ? &one->tuning.path.models[0] : NULL;
}

static double test_error_of(const ock_run_context *run, const entrant *one)
{
    return run->design->test.count > 0 ? ock_mean_loss(model_of(one), &run->design->test) : NAN;
}

/* The least held-out error; of those that differ only by rounding, the null model or else the
 * first. */
static const entrant *winner_of(const comparison *all)
{
    const entrant *winner = null_of(all);
    for (const entrant *one = all->entrants; one < all->entrants + all->count; one++)
        if (model_of(one) && one->tuning.errors->mean < winner->tuning.errors->mean * (1 - 1e-9))
            winner = one;
    return winner;
}

static void add_method(ock_run_context *run, const entrant *one, const entrant *winner)
{
    const bool chosen = one == winner;
    const ock_model *model = model_of(one);
    const bool tuned = one->setup.method && !one->setup.method->single_model;
    const ock_criterion criterion = ock_choice_used(&one->setup.choice, model).criterion;
    ock_table *table = ock_result_add(run->result, "methods");
    ock_table_add_rows(table, 1);
    ock_put_text(table, "method", one->job.label);
    ock_put_text(table, "tuned_by", tuned ? ock_criterion_names[criterion] : NULL);
    ock_put_integer(table, "size", model->size);
    ock_put_real(table, "lambda", model->lambda);
    ock_put_real(table, "loss", model->loss);
    ock_put_real(table, "cv", one->tuning.errors->mean);
    ock_put_real(table, "cv_se", one->tuning.errors->se);
    ock_put_real(table, "test_error", test_error_of(run, one));
    ock_put_flag(table, "chosen", chosen);
    ock_put_terms(table, &run->design->data, model);
    ock_put_real(table, "difference", one->tuning.errors->mean - winner->tuning.errors->mean);
    ock_put_real(table, "difference_se", one->difference_se);
    ock_store_named_model(run->result, &run->design->data, one->job.label, model, chosen);
}

/* `row_of` gives each column's row within a class. A separated fit has no estimates, so its field
 * stays missing. */
static void add_estimates(ock_table *table, const char *name, ock_family family,
                          const ock_model *model, const size_t *row_of)
{
    ock_field *field = ock_table_add_field(table, name, OCK_REAL, NULL);
    if (!field || model->flags & OCK_SEPARATED)
        return;
    memset(field->values, 0, table->rows * sizeof(double));
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        const ock_model own = ock_model_of_class(model, k);
        double *values = field->values + k * (table->rows / ock_predictors(model->classes));
        if (!family->shift_invariant)
            values[0] = ock_model_intercept(&own);
        for (size_t i = 0; i < own.size; i++)
            values[row_of[own.columns[i]]] = own.slopes[i];
    }
}

/* A row for each column that some method uses, and a field for each method. */
static void add_coefficients(ock_run_context *run, const comparison *all, const entrant *winner)
{
    const ock_dataset *data = &run->design->data;
    ock_table *table = ock_result_add(run->result, "coefficients");
    size_t *row_of = OCK_NEW(&table->arena, size_t, data->column_count);
    bool *used = OCK_NEW(&table->arena, bool, data->column_count);
    table->failed |= !row_of || !used;
    if (table->failed)
        return;
    for (const entrant *one = all->entrants; one < all->entrants + all->count; one++)
        for (size_t i = 0; model_of(one) && i < model_of(one)->size; i++)
            used[model_of(one)->columns[i]] = true;
    for (size_t k = 0; k < ock_predictors(data->classes); k++) {
        if (!data->family->shift_invariant)
            ock_add_coefficient(table, data, k, OCK_INTERCEPT_NAME);
        for (size_t j = 0; j < data->column_count; j++) {
            row_of[j] = k == 0 ? table->rows : row_of[j];
            if (used[j])
                ock_add_coefficient(table, data, k, data->columns[j].name);
        }
    }
    add_estimates(table, "estimate", data->family, model_of(winner), row_of);
    for (const entrant *one = all->entrants; one < all->entrants + all->count; one++)
        if (model_of(one))
            add_estimates(table, one->job.label, data->family, model_of(one), row_of);
}

static void print_winner(ock_run_context *run, const comparison *all, const entrant *winner)
{
    ock_result *result = run->result;
    const ock_estimate *least = winner->tuning.errors, *of_null = null_of(all)->tuning.errors;
    const char *baseline =
        run->job->roles.keep.count ? "the intercept and kept terms alone" : "the intercept alone";
    ock_buffer_print(&result->text, "\nChosen: ");
    ock_print_safely(&result->text, winner->job.label);
    ock_buffer_print(&result->text, ", size %zu, held-out error %.6g\n", model_of(winner)->size,
                     least->mean);
    ock_print_terms(&result->text, &run->design->data, model_of(winner));
    OCK_SCOPED(ock_buffer, warning);
    if (winner == null_of(all))
        ock_buffer_print(&warning, "No method beats %s (the row null).", baseline);
    else if (of_null->mean <= least->mean + least->se)
        ock_buffer_print(
            &warning, "No method beats %s (the row null) by more than a standard error.", baseline);
    if (warning.size > 0)
        ock_result_warn(result, warning.data);
    ock_warn_of_flags(run, winner->job.label, model_of(winner));
}

/* Of a long table, the rows that the most methods use. */
static void print_coefficients(ock_buffer *text, const ock_table *table)
{
    OCK_SCOPED(ock_arena, arena);
    ock_keyed *ranked = OCK_NEW(&arena, ock_keyed, table->rows);
    size_t *rows = OCK_NEW(&arena, size_t, table->rows);
    text->failed |= arena.failed;
    if (arena.failed || table->failed)
        return;
    for (size_t row = 0; row < table->rows; row++) {
        ranked[row].index = row;
        for (size_t f = 1; table->rows > COEFFICIENTS_SHOWN && f < table->field_count; f++)
            ranked[row].key -= row == 0 || (table->fields[f].type == OCK_REAL &&
                                            fabs(table->fields[f].values[row]) > 0);
    }
    ock_sort_keyed(table->rows, ranked);
    for (size_t row = 0; row < table->rows; row++)
        rows[row] = ranked[row].index;
    ock_print_table(text, table,
                    (ock_view){.except = "estimate",
                               .most_rows = COEFFICIENTS_SHOWN,
                               .rows = rows,
                               .row_count = table->rows});
}

static void print_comparison(ock_result *result)
{
    ock_buffer *text = &result->text;
    ock_buffer_print(text, "\nErrors by %s, with the tuning repeated inside each split.\n",
                     ock_result_fact(result, "resampling"));
    ock_print_table(
        text, ock_result_find(result, "methods"),
        (ock_view){.fields = "method tuned_by size cv cv_se difference difference_se test_error",
                   .mark = "chosen"});
    ock_print_performance(result);
    print_coefficients(text, ock_result_find(result, "coefficients"));
    const ock_table *skipped = ock_result_find(result, "skipped");
    for (size_t row = 0; skipped && !skipped->failed && row < skipped->rows; row++) {
        ock_buffer_print(text, "%sSkipped ", row ? "" : "\n");
        ock_print_safely(text, ock_table_text(skipped, "method", row));
        ock_buffer_print(text, ": ");
        ock_print_safely(text, ock_table_text(skipped, "reason", row));
        ock_buffer_print(text, "\n");
    }
}

static void tabulate(ock_run_context *run, const comparison *all, const entrant *winner)
{
    const entrant *end = all->entrants + all->count;
    for (const entrant *one = all->entrants; one < end; one++)
        if (model_of(one))
            add_method(run, one, winner);
    add_coefficients(run, all, winner);
    ock_record_choice(run, &all->judge, &winner->tuning);
    ock_store_model(run->result, &run->design->training, model_of(winner));
    ock_result_set_fact(run->result, "method", winner->job.label);
    ock_result_set_number(run->result, "test_error", test_error_of(run, winner));
    print_winner(run, all, winner);
    print_comparison(run->result);
    for (const entrant *one = all->entrants; one < end; one++)
        if (model_of(one) && one != winner)
            ock_warn_of_flags(run, one->job.label, model_of(one));
}

/* The null model is the first rival, so that it wins ties here too. The performance is that of
 * choosing among the methods, which the winner's own error flatters. */
static ock_status assess(ock_run_context *run, const comparison *all, const ock_splits *outer,
                         ock_error *error)
{
    const double start = ock_now();
    entrant *judged[MOST_METHODS + 1] = {null_of(all)};
    size_t count = 1, best = 0;
    for (entrant *one = all->entrants; one < null_of(all); one++) {
        best = one == winner_of(all) ? count : best;
        if (model_of(one))
            judged[count++] = one;
    }
    const ock_rivals rivals = {outer, count,
                               OCK_NEW(run->arena, const ock_model *, count * outer->count), NULL};
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t at = 0; at < count * outer->count; at++)
        rivals.models[at] = judged[at % count]->tuning.parts[at / count].models;
    for (size_t r = 0; r < count; r++)
        OCK_TRY(ock_paired_se(&rivals, r, best, &judged[r]->difference_se, error));
    if (run->job->inference == OCK_INFER_NONE)
        return OCK_OK;
    for (size_t r = 1; r <= count; r++)
        OCK_TRY(
            ock_tabulate_held_out(run, &rivals, r % count, judged[r % count]->job.label, error));
    OCK_TRY(ock_tabulate_performance(run, &rivals, OCK_NONE, error));
    OCK_TRY(ock_tabulate_test_performance(run, model_of(judged[best]), error));
    ock_result_set_number(run->result, "inference_seconds", ock_now() - start);
    return OCK_OK;
}

static ock_status solve(ock_run_context *run, ock_error *error)
{
    OCK_SCOPED(comparison, all);
    all.judge = (ock_choice){
        .criterion = OCK_CV, .scheme = ock_job_scheme(run->job, run->design), .keeps_parts = true};
    ock_splits outer;
    OCK_TRY(enrol(run, &all, error));
    OCK_TRY(ock_splits_plan(&run->design->training, &all.judge.scheme, run->arena, &outer, error));
    for (size_t m = 0; m + 1 < all.count; m++)
        OCK_TRY(judge(run, &all, &outer, &all.entrants[m], error));
    const ock_table *skipped = ock_result_find(run->result, "skipped");
    if (skipped && skipped->rows + 1 == all.count)
        return OCK_FAIL(error, "none of the methods applies to this data: %s",
                        ock_table_text(skipped, "reason", 0));
    OCK_TRY(judge_null(run, &all, error));
    for (size_t m = 0; m < all.count; m++)
        if (model_of(&all.entrants[m]))
            OCK_TRY(ock_narrow_test_rows(run, model_of(&all.entrants[m]), error));
    OCK_TRY(assess(run, &all, &outer, error));
    tabulate(run, &all, winner_of(&all));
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
