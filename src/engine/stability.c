#include "engine/stability.h"

#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "engine/coefficients.h"
#include "engine/screen.h"
#include "job/commands.h"
#include "job/values.h"
#include "model/classify.h"
#include "model/inference.h"
#include "report/text.h"
#include "select/screen.h"
#include "study/stability.h"

enum { LEAST_TERMS_SHOWN = 15, MOST_TERMS_SHOWN = 40, MODELS_SHOWN = 5, LONGEST_SHOWN = 12 };

/* Otherwise --holdout and --repeats are left to the tuning within each draw. */
static bool draws_by_holdout(const ock_job *job)
{
    return !job->bootstrap && !job->halves;
}

static ock_scheme draws_of(const ock_job *job, const ock_design *design)
{
    const size_t count = job->bootstrap ? job->bootstrap : job->halves;
    return (ock_scheme){.kind = job->bootstrap ? OCK_BOOTSTRAP : OCK_HOLDOUT,
                        .repeats = draws_by_holdout(job) ? job->repeats : count,
                        .fraction = draws_by_holdout(job) ? job->holdout : 0.5,
                        .seed = job->seed,
                        .group_ids = design ? design->group_ids : NULL,
                        .cases = design ? design->cases : 0};
}

static bool draws_halves(const ock_job *job)
{
    return !job->bootstrap && draws_of(job, NULL).fraction == 0.5;
}

static ock_status fill_draws(ock_job *job, ock_arena *arena, ock_error *error)
{
    if (!draws_by_holdout(job))
        return OCK_OK;
    const bool counted = ock_job_is_set(job, "repeats");
    if (job->holdout > 0)
        return counted ? OCK_OK : ock_job_set_in(job, "repeats", "100", arena, error);
    if (counted && job->repeats > 1 && !ock_job_is_set(job, "cv"))
        return ock_job_set_in(job, "holdout", "0.5", arena, error);
    return ock_job_set_in(job, "halves", "100", arena, error);
}

/* The method's job, without the options that describe the draws. */
static ock_status method_of(const ock_job *job, ock_arena *arena, ock_method_job *method,
                            ock_error *error)
{
    static const char *const of_draws[] = {"bootstrap", "holdout", "repeats"};
    ock_job outer = *job;
    for (size_t i = 0; i < (draws_by_holdout(job) ? OCK_COUNT(of_draws) : 1); i++) {
        const ock_option *option = NULL;
        OCK_TRY(ock_option_find(of_draws[i], &option, error));
        ock_option_reset(&outer, option);
    }
    return ock_job_for_method(&outer, job->method, arena, method, error);
}

/* The least cross-validated error needs many small lasso coefficients, which would drown the
 * shortlist in chance selections. */
static ock_status fill_defaults(ock_job *job, ock_arena *arena, ock_error *error)
{
    OCK_TRY(fill_draws(job, arena, error));
    ock_method_job method;
    OCK_TRY(method_of(job, arena, &method, error));
    const ock_job *own = &method.job;
    if (own->command == OCK_LASSO && !own->per_draw && !ock_job_is_set(own, "rule") &&
        !ock_job_is_set(own, "criterion") && (job->holdout == 0 || job->repeats > 1))
        return ock_job_set_in(job, "rule", "1se", arena, error);
    return OCK_OK;
}

/* The job that each draw solves, on a sample of `shape`. */
static ock_status job_of_a_draw(const ock_job *job, ock_arena *arena, ock_method_job *method,
                                ock_shape *shape, ock_error *error)
{
    OCK_TRY(method_of(job, arena, method, error));
    const double share = job->bootstrap ? 1 : 1 - draws_of(job, NULL).fraction;
    shape->rows = ock_max((size_t)(share * (double)shape->rows), 1);
    shape->rarer_rows = (size_t)ceil(share * (double)shape->rarer_rows);
    shape->ranks = shape->threads = 1;
    shape->repeats = draws_of(job, NULL).repeats;
    ock_job *own = &method->job;
    if (!own->per_draw)
        return OCK_OK;
    if (own->command != OCK_SUBSET && own->command != OCK_STEP && own->command != OCK_LASSO)
        return OCK_MISUSE(error,
                          "--per-draw needs models of several sizes, which %s does not give; pass "
                          "--method fit --screen-top %zu instead",
                          ock_command_names[own->command], own->per_draw);
    own->past_stop = true;
    own->only_best = false;
    return ock_job_set_in(own, "criterion", "aic", arena, error); /* so that no folds are planned */
}

/* No model beyond the size that a draw may take need be fitted. */
static ock_status limit_size(ock_job *job, const ock_dataset *data, ock_arena *arena,
                             ock_error *error)
{
    if (!job->per_draw || ock_job_is_set(job, "max-size") || job->command == OCK_LASSO)
        return OCK_OK;
    const char *size = ock_arena_format(arena, "%zu", ock_most_columns(data, job->per_draw));
    OCK_CHECK_MEMORY(arena, error);
    return ock_job_set_in(job, "max-size", size, arena, error);
}

typedef struct {
    ock_selector base;
    const ock_job *job;
} by_tests;

/* Its one model names the significant columns, and has no slopes. */
static ock_status select_significant(const ock_selector *selector, const ock_sample *sample,
                                     const ock_path *guide, ock_executor *executor, ock_path *path,
                                     ock_error *error)
{
    (void)guide;
    const ock_job *job = ((const by_tests *)selector)->job;
    OCK_SCOPED(ock_arena, arena);
    ock_screening found;
    OCK_TRY(ock_screen(sample, ock_job_testing(job), executor, &arena, &found, error));
    ock_model *model = ock_path_add(path, found.hits, 0);
    if (!model)
        return OCK_NO_MEMORY(error);
    for (size_t j = 0, listed = 0; listed < found.hits; j++)
        if (found.significant[j])
            model->columns[listed++] = j;
    return OCK_OK;
}

static ock_status run_draws(ock_run_context *run, ock_stability *found, ock_error *error)
{
    static const ock_selector_ops testing = {.fit = select_significant};
    ock_shape shape = ock_shape_of(run);
    ock_method_job method;
    OCK_TRY(job_of_a_draw(run->job, run->arena, &method, &shape, error));
    OCK_TRY(limit_size(&method.job, &run->design->data, run->arena, error));
    const by_tests tests = {{&testing}, &method.job};
    const ock_selector *selector = &tests.base;
    ock_setup setup;
    if (method.job.command != OCK_SCREEN) {
        OCK_TRY(ock_set_up(&method.job, run->design, &shape, run->arena, &setup, error));
        const bool tunes = !run->job->per_draw && !setup.method->single_model;
        selector = tunes ? ock_tuned(setup.selector, &setup.choice, run->arena) : setup.selector;
        OCK_CHECK_MEMORY(run->arena, error);
        if (tunes)
            ock_result_set_fact(run->result, "criterion",
                                ock_criterion_names[setup.choice.criterion]);
    }
    ock_result_set_fact(run->result, "method", method.label);
    const ock_scheme scheme = draws_of(run->job, run->design);
    ock_splits splits;
    OCK_TRY(ock_splits_plan(&run->design->training, &scheme, run->arena, &splits, error));
    return ock_stability_run(selector, &splits, run->job->per_draw ? run->job->per_draw : OCK_NONE,
                             run->executor, run->arena, found, error);
}

static double share_of(const ock_stability *found, size_t draws)
{
    return (double)draws / (double)found->draws;
}

static bool is_stable(const ock_run_context *run, const ock_stability *found, size_t term)
{
    return found->counts[term] > 0 && share_of(found, found->counts[term]) >= run->job->threshold;
}

static void put_inclusion(ock_run_context *run, const ock_stability *found)
{
    const ock_dataset *data = &run->design->data;
    ock_table *table = ock_result_add(run->result, "inclusion");
    for (size_t t = 0; t < data->term_count; t++) {
        const double share = share_of(found, found->counts[t]);
        ock_table_add_rows(table, 1);
        ock_put_text(table, "term", data->terms[t].name);
        ock_put_real(table, "probability", share);
        ock_put_real(table, "se", sqrt(share * (1 - share) / (double)found->draws));
        ock_put_flag(table, "stable", is_stable(run, found, t));
        ock_put_flag(table, "kept", data->terms[t].keep);
    }
}

static void put_common_models(ock_run_context *run, const ock_stability *found)
{
    ock_table *table = ock_result_add(run->result, "common_models");
    for (size_t s = 0; s < found->set_count; s++) {
        const ock_term_set *set = &found->sets[s];
        OCK_SCOPED(ock_buffer, names);
        for (size_t i = 0; i < set->size; i++)
            ock_buffer_print(&names, "%s%s", i ? " + " : "",
                             run->design->data.terms[set->terms[i]].name);
        table->failed |= names.failed;
        ock_table_add_rows(table, 1);
        ock_put_integer(table, "rank", s + 1);
        ock_put_integer(table, "draws", set->draws);
        ock_put_real(table, "probability", share_of(found, set->draws));
        ock_put_integer(table, "selected", set->size);
        ock_put_text(table, "terms", ock_buffer_text(&names));
    }
}

/* The stable terms, refitted on all training rows, are the model that `predict` uses. */
static ock_status refit_stable(ock_run_context *run, const ock_stability *found, ock_error *error)
{
    const ock_dataset *data = &run->design->data;
    size_t *columns = OCK_NEW(run->arena, size_t, data->column_count), count = 0;
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t j = 0; j < data->column_count; j++)
        if (is_stable(run, found, data->columns[j].term))
            columns[count++] = j;
    if (count + 1 >= run->design->training.count) {
        ock_result_note(run->result, "The stable terms are too many to refit without a penalty.");
        return OCK_OK;
    }
    OCK_SCOPED(ock_tuning, refit);
    OCK_TRY(ock_estimate_model(&run->design->training, columns, count, run->executor->threads,
                               &refit.path, error));
    ock_result_set_number(run->result, "size", (double)refit.path.models[0].size);
    ock_result_set_number(run->result, "loss", refit.path.models[0].loss);
    if (refit.path.models[0].flags & OCK_SEPARATED)
        ock_result_note(
            run->result, "The stable terms %s, so their coefficients are those of Firth's fit.",
            ock_has_classes(data->family) ? "separate the classes" : "have infinite estimates");
    const ock_method without_tests = {0};
    return ock_tabulate_coefficients(run, &(ock_setup){.method = &without_tests}, &refit, error);
}

static size_t record(ock_run_context *run, const ock_stability *found)
{
    ock_result *result = run->result;
    const ock_job *job = run->job;
    size_t stable = 0;
    for (size_t t = 0; t < run->design->data.term_count; t++)
        stable += is_stable(run, found, t) && !run->design->data.terms[t].keep;
    ock_result_set_fact(result, "resampling",
                        job->bootstrap      ? "bootstrap draws"
                        : draws_halves(job) ? "half-samples"
                                            : "subsamples");
    ock_result_set_number(result, "draws", (double)found->draws);
    ock_result_set_number(result, "threshold", job->threshold);
    ock_result_set_number(result, "stable", (double)stable);
    ock_result_set_number(result, "selected_mean", found->size.mean);
    ock_result_set_number(result, "selected_sd",
                          ock_tally_se(&found->size, found->draws) * sqrt((double)found->draws));
    ock_result_set_number(result, "distinct_models", (double)found->set_count);
    ock_result_set_number(result, "distance", ock_stability_distance(found));
    ock_result_set_number(result, "agreement", ock_stability_agreement(found));
    ock_result_set_number(result, "false_selection_bound",
                          draws_halves(job) ? ock_stability_bound(found, job->threshold) : NAN);
    if (found->flagged > 0)
        ock_result_note(result,
                        "In %zu draws the model was unproved, perfect, separated or unconverged; "
                        "its terms count all the same.",
                        found->flagged);
    return stable;
}

static void print_variation(ock_run_context *run, const ock_stability *found)
{
    ock_buffer *text = &run->result->text;
    ock_buffer_print(text, "\n");
    ock_print_safely(text, ock_result_fact(run->result, "method"));
    ock_buffer_print(text, " on %zu %s chose %.1f terms on average, in %zu distinct models.\n",
                     found->draws, ock_result_fact(run->result, "resampling"), found->size.mean,
                     found->set_count);
    if (!isnan(ock_stability_agreement(found)))
        ock_buffer_print(text,
                         "Two draws differ in %.1f terms on average; their agreement is %.2f (1 "
                         "identical, 0 random).\n",
                         ock_stability_distance(found), ock_stability_agreement(found));
}

static void print_bound(ock_run_context *run, const ock_stability *found, size_t stable)
{
    ock_buffer *text = &run->result->text;
    const double threshold = run->job->threshold;
    const double bound = ock_result_number(run->result, "false_selection_bound");
    ock_buffer_print(text, "\nStable terms (*), chosen in at least %g%% of the draws: %zu\n",
                     100 * threshold, stable);
    if (isnan(bound)) {
        ock_buffer_print(text, "A bound on false selections needs half-samples and a --threshold "
                               "over 0.5.\n");
        return;
    }
    ock_buffer_print(text,
                     "Expected false selections among them: at most %.3g (Meinshausen-Bühlmann "
                     "bound).\n",
                     bound);
    const double safe = floor(sqrt((2 * threshold - 1) * (double)found->candidates));
    if (bound > 1 && safe >= 1)
        ock_buffer_print(
            text, "For a bound of 1, pass --per-draw %.0f; a higher --threshold allows more.\n",
            safe);
}

static int by_count(const void *a, const void *b, void *counts)
{
    const size_t left = *(const size_t *)a, right = *(const size_t *)b, *of = counts;
    return of[left] != of[right] ? (of[left] > of[right] ? -1 : 1) : left < right ? -1 : 1;
}

static ock_status print_terms(ock_run_context *run, const ock_stability *found, size_t stable,
                              ock_error *error)
{
    const ock_dataset *data = &run->design->data;
    ock_buffer *text = &run->result->text;
    size_t *rows = OCK_NEW(run->arena, size_t, data->term_count), count = 0;
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t t = 0; t < data->term_count; t++)
        if (found->counts[t] > 0 && !data->terms[t].keep)
            rows[count++] = t;
    qsort_r(rows, count, sizeof *rows, by_count, found->counts);
    const size_t most = ock_min(MOST_TERMS_SHOWN, ock_max(LEAST_TERMS_SHOWN, stable + 5));
    if (count > 0)
        ock_print_table(text, ock_result_find(run->result, "inclusion"),
                        (ock_view){.fields = "term probability",
                                   .mark = "stable",
                                   .rows = rows,
                                   .row_count = ock_min(count, most)});
    if (count > most)
        ock_buffer_print(text, "... and %zu rarer terms; --table inclusion gives all.\n",
                         count - most);
    return OCK_OK;
}

/* Only those that recur, and are short enough to read. */
static void print_models(ock_run_context *run, const ock_stability *found)
{
    size_t rows[MODELS_SHOWN], count = 0;
    for (; count < ock_min(MODELS_SHOWN, found->set_count); count++) {
        if (found->sets[count].draws < 2 || found->sets[count].size > LONGEST_SHOWN)
            break;
        rows[count] = count;
    }
    if (count == 0)
        return;
    ock_buffer_print(&run->result->text,
                     "\nThe commonest models (--table common_models gives all):");
    ock_print_table(
        &run->result->text, ock_result_find(run->result, "common_models"),
        (ock_view){.fields = "probability selected terms", .rows = rows, .row_count = count});
}

static ock_status solve(ock_run_context *run, ock_error *error)
{
    ock_stability found;
    OCK_TRY(run_draws(run, &found, error));
    put_inclusion(run, &found);
    put_common_models(run, &found);
    const size_t stable = record(run, &found);
    OCK_TRY(refit_stable(run, &found, error));
    OCK_TRY(ock_result_check_memory(run->result, error));
    print_bound(run, &found, stable);
    if (!isnan(ock_result_number(run->result, "test_error")))
        ock_buffer_print(&run->result->text, "Test error of the stable terms, refitted: %.6g\n",
                         ock_result_number(run->result, "test_error"));
    OCK_TRY(print_terms(run, &found, stable, error));
    print_variation(run, &found);
    print_models(run, &found);
    return OCK_OK;
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    OCK_SCOPED(ock_arena, arena);
    ock_method_job method;
    ock_shape of_draw = *shape;
    ock_error unused; /* solving reports it */
    ock_cost total = {0};
    if (job_of_a_draw(job, &arena, &method, &of_draw, &unused) == OCK_OK)
        total = method.job.command == OCK_SCREEN ? ock_screen_cost(&method.job, &of_draw)
                                                 : ock_method_cost(&method.job, &of_draw);
    const size_t draws = draws_of(job, NULL).repeats;
    total.bytes = total.bytes * (double)ock_min(draws, (size_t)shape->threads) +
                  200 * (double)(shape->terms + draws);
    total.seconds *= (double)draws;
    total.plan = "draws as tasks, each solved and tuned by one thread";
    return total;
}

const ock_study ock_stability_study = {
    .solve = solve, .cost = cost, .fill_defaults = fill_defaults};
