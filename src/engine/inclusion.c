#include "engine/inclusion.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/sort.h"
#include "base/util.h"
#include "engine/screen.h"
#include "model/predict.h"
#include "report/text.h"
#include "select/inclusion/inclusion.h"

enum { MOST_SHOWN = 15 };

static void put_probabilities(ock_table *table, const ock_dataset *data, const ock_inclusion *sum)
{
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        ock_table_add_rows(table, 1);
        ock_put_text(table, "term", term->name);
        ock_put_real(table, "probability", sum->probabilities[t]);
        ock_put_real(table, "estimate", term->width == 1 ? sum->average.slopes[term->first] : NAN);
        ock_put_real(table, "error", sum->errors ? sum->errors[t] : 0);
    }
}

static void put_coefficient(ock_table *table, const char *name, double estimate, double probability)
{
    ock_table_add_rows(table, 1);
    ock_put_text(table, "term", name);
    ock_put_real(table, "estimate", estimate);
    ock_put_real(table, "probability", probability);
}

static void put_average(ock_table *table, const ock_dataset *data, const ock_inclusion *sum)
{
    put_coefficient(table, OCK_INTERCEPT_NAME, ock_model_intercept(&sum->average), 1);
    for (size_t j = 0; j < data->column_count; j++)
        put_coefficient(table, data->columns[j].name, sum->average.slopes[j],
                        sum->probabilities[data->columns[j].term]);
}

/* A shortlist holds the best of many terms, and a size limit or a sampler is for many terms. A
 * uniform prior would take either at face value. */
static ock_status find_prior(const ock_run_context *run, bool sums_all, const char **name,
                             ock_model_prior *prior, ock_error *error)
{
    const ock_job *job = run->job;
    const bool screens = job->screen_top > 0 && job->screen_top < prior->candidates;
    *name = job->prior ? job->prior : screens || !sums_all ? "sparse" : "uniform";
    if (strcasecmp(*name, "sparse") == 0)
        return OCK_OK;
    char *end = NULL;
    prior->share = strcasecmp(*name, "uniform") == 0 ? 0.5 : strtod(*name, &end);
    if ((end && *end) || !(prior->share > 0 && prior->share < 1))
        return OCK_MISUSE(
            error, "--prior takes uniform, sparse or a number above 0 and below 1, not \"%s\"",
            *name);
    return OCK_OK;
}

typedef struct {
    ock_inclusion_settings settings;
    const char *prior;
    double seconds;
} plan;

/* `sample` has the terms that are summed over. */
static ock_status make_plan(const ock_run_context *run, const ock_sample *sample, plan *made,
                            ock_error *error)
{
    const ock_job *job = run->job;
    const ock_dataset *all = &run->design->data;
    const size_t candidates = ock_count_free_terms(all, job->hierarchy, run->arena);
    const size_t allowed = job->max_size - ock_min(job->max_size, all->term_count - candidates);
    OCK_CHECK_MEMORY(run->arena, error);
    made->settings =
        (ock_inclusion_settings){.hierarchy = job->hierarchy,
                                 .prior.candidates = candidates,
                                 .most_terms = ock_job_is_set(job, "max-size") ? allowed : OCK_NONE,
                                 .seed = job->seed};
    ock_inclusion_route route;
    OCK_TRY(ock_inclusion_plan(sample, &made->settings, &route, &made->seconds, error));
    return find_prior(run, route == OCK_ALL_MODELS, &made->prior, &made->settings.prior, error);
}

static ock_status add_credible_sets(ock_run_context *run, const ock_sample *sample,
                                    const ock_inclusion *sum, ock_error *error)
{
    const ock_dataset *data = sample->data;
    size_t *sets = OCK_NEW(run->arena, size_t, data->term_count), count = 0;
    ock_keyed *members = OCK_NEW(run->arena, ock_keyed, data->term_count);
    OCK_CHECK_MEMORY(run->arena, error);
    OCK_TRY(ock_find_credible_sets(sample, run->job->hierarchy, sum->probabilities, sets, error));
    for (size_t t = 0; t < data->term_count; t++)
        if (sets[t])
            members[count++] = (ock_keyed){2 * (double)sets[t] - sum->probabilities[t], t};
    ock_sort_keyed(count, members);
    ock_table *table = ock_result_add(run->result, "credible_sets");
    ock_table_add_field(table, "set", OCK_INTEGER, NULL);
    ock_table_add_field(table, "term", OCK_TEXT, NULL);
    ock_table_add_field(table, "probability", OCK_REAL, NULL);
    for (const ock_keyed *member = members; member < members + count; member++) {
        ock_table_add_rows(table, 1);
        ock_put_integer(table, "set", (int64_t)sets[member->index]);
        ock_put_text(table, "term", data->terms[member->index].name);
        ock_put_real(table, "probability", sum->probabilities[member->index]);
    }
    return OCK_OK;
}

/* Sets of one term each would say nothing new. */
static void print_credible_sets(ock_result *result)
{
    const ock_table *table = ock_result_find(result, "credible_sets");
    if (table->rows == 0 || ock_table_number(table, "set", table->rows - 1) == (double)table->rows)
        return;
    ock_buffer_print(&result->text,
                     "\nCredible sets, each of which holds a signal with probability 0.95:\n");
    ock_print_table(
        &result->text, table,
        (ock_view){.fields = "set term probability", .most_rows = 2 * (size_t)MOST_SHOWN});
}

static ock_status print_likeliest(ock_run_context *run, const ock_inclusion *sum, ock_error *error)
{
    const ock_table *table = ock_result_find(run->result, "inclusion");
    ock_keyed *ranked = OCK_NEW(run->arena, ock_keyed, table->rows);
    size_t *rows = OCK_NEW(run->arena, size_t, table->rows);
    OCK_CHECK_MEMORY(run->arena, error);
    for (size_t t = 0; t < table->rows; t++)
        ranked[t] = (ock_keyed){-sum->probabilities[t], t};
    ock_sort_keyed(table->rows, ranked);
    for (size_t t = 0; t < table->rows; t++)
        rows[t] = ranked[t].index;
    ock_buffer *text = &run->result->text;
    ock_buffer_print(text,
                     sum->errors ? "\nAveraged over %.0f sampled models"
                                 : "\nAveraged over all %.0f models",
                     sum->models);
    if (ock_job_is_set(run->job, "max-size"))
        ock_buffer_print(text, " of size %zu or less", run->job->max_size);
    ock_buffer_print(text, ", with %s weights and the prior ",
                     ock_result_fact(run->result, "model_weights"));
    ock_print_safely(text, ock_result_fact(run->result, "prior"));
    ock_buffer_print(text, ":\n");
    ock_print_table(text, table,
                    (ock_view){.fields = sum->errors ? "term probability error estimate"
                                                     : "term probability estimate",
                               .most_rows = MOST_SHOWN,
                               .rows = rows,
                               .row_count = table->rows});
    print_credible_sets(run->result);
    return OCK_OK;
}

/* The shortlist is not known yet, so the first terms stand in for it. */
ock_status ock_plan_inclusion(const ock_run_context *run, double *seconds, ock_error *error)
{
    *seconds = 0;
    if (!run->job->inclusion)
        return OCK_OK;
    ock_dataset data = run->design->data;
    if (run->job->screen_top > 0)
        data.term_count = ock_min(data.term_count, run->job->screen_top);
    if (data.term_count < run->design->data.term_count)
        data.column_count = data.terms[data.term_count].first;
    ock_sample sample = run->design->training;
    sample.data = &data;
    plan made;
    OCK_TRY(make_plan(run, &sample, &made, error));
    *seconds = made.seconds;
    return OCK_OK;
}

ock_status ock_tabulate_inclusion(ock_run_context *run, ock_error *error)
{
    const ock_sample *training = &run->design->training, *test = &run->design->test;
    ock_sample shortlist;
    const size_t *origin = NULL;
    if (run->job->screen_top > 0) {
        OCK_TRY(ock_shortlist(training, ock_job_shortlisting(run->job), run->executor, run->arena,
                              &shortlist, &origin, error));
        training = &shortlist;
    }
    ock_result *result = run->result;
    plan made;
    OCK_TRY(make_plan(run, training, &made, error));
    ock_result_set_fact(result, "prior", made.prior);
    ock_inclusion sum;
    OCK_TRY(ock_inclusion_sum(training, &made.settings, run->executor, run->arena, &sum, error));
    if (run->executor->rank != 0)
        return OCK_OK;
    ock_result_set_fact(result, "model_weights", sum.g_prior ? "g-prior" : "exp(-bic/2)");
    OCK_TRY(add_credible_sets(run, training, &sum, error));
    ock_table *averaged = ock_result_add(result, "averaged");
    put_probabilities(ock_result_add(result, "inclusion"), training->data, &sum);
    put_average(averaged, training->data, &sum);
    ock_result_set_number(result, "inclusion_models", sum.models);
    ock_result_set_number(result, "inclusion_size", sum.expected_size);
    for (size_t j = 0; origin && j < sum.average.size; j++)
        sum.average.columns[j] = origin[sum.average.columns[j]];
    if (test->count > 0)
        ock_result_set_number(result, "averaged_test_error", ock_mean_loss(&sum.average, test));
    if (sum.perfect)
        ock_result_note(result, "All the terms together fit the response exactly, so models that "
                                "are nearly saturated or perfect may carry most of the weight in "
                                "the inclusion probabilities.");
    OCK_TRY(ock_result_check_memory(result, error));
    return print_likeliest(run, &sum, error);
}
