#include "engine/inclusion.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/sort.h"
#include "base/util.h"
#include "model/predict.h"
#include "report/text.h"
#include "select/inclusion/inclusion.h"
#include "select/screen.h"

enum { MOST_SHOWN = 15 };

static void put_probabilities(ock_table *table, const ock_dataset *data, const ock_inclusion *sum)
{
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        ock_table_add_rows(table, 1);
        ock_put_text(table, "term", term->name);
        ock_put_real(table, "probability", sum->probabilities[t]);
        ock_put_real(table, "estimate", term->width == 1 ? sum->average.slopes[term->first] : NAN);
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

/* A shortlist holds the best of many terms, which a uniform prior would take at face value. */
static ock_status find_prior(const ock_run_context *run, const char **name, ock_model_prior *prior,
                             ock_error *error)
{
    const ock_job *job = run->job;
    *prior = (ock_model_prior){
        .candidates = ock_count_free_terms(&run->design->data, job->hierarchy, run->arena)};
    OCK_CHECK_MEMORY(run->arena, error);
    const bool screens = job->screen_top > 0 && job->screen_top < prior->candidates;
    *name = job->prior ? job->prior : screens ? "sparse" : "uniform";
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
                     "\nAveraged over all %.0f models, with weights exp(-bic/2) and the prior ",
                     sum->models);
    ock_print_safely(text, ock_result_fact(run->result, "prior"));
    ock_buffer_print(text, ":\n");
    ock_print_table(text, table,
                    (ock_view){.fields = "term probability estimate",
                               .most_rows = MOST_SHOWN,
                               .rows = rows,
                               .row_count = table->rows});
    return OCK_OK;
}

/* The shortlist is not known yet, so the first terms stand in for it. */
ock_status ock_plan_inclusion(const ock_run_context *run, double *seconds, ock_error *error)
{
    *seconds = 0;
    if (!run->job->inclusion)
        return OCK_OK;
    const char *name = NULL;
    ock_model_prior prior;
    OCK_TRY(find_prior(run, &name, &prior, error));
    ock_dataset data = run->design->data;
    if (run->job->screen_top > 0)
        data.term_count = ock_min(data.term_count, run->job->screen_top);
    return ock_inclusion_check(&data, run->job->hierarchy, run->executor, seconds, error);
}

ock_status ock_tabulate_inclusion(ock_run_context *run, ock_error *error)
{
    const ock_sample *training = &run->design->training, *test = &run->design->test;
    ock_sample shortlist;
    const size_t *origin = NULL;
    if (run->job->screen_top > 0) {
        OCK_TRY(ock_shortlist(training, run->job->screen_top, run->executor, run->arena, &shortlist,
                              &origin, error));
        training = &shortlist;
    }
    ock_result *result = run->result;
    const char *name = NULL;
    ock_model_prior prior;
    OCK_TRY(find_prior(run, &name, &prior, error));
    ock_result_set_fact(result, "prior", name);
    ock_inclusion sum;
    OCK_TRY(ock_inclusion_sum(training, run->job->hierarchy, prior, run->executor, run->arena, &sum,
                              error));
    if (run->executor->rank != 0)
        return OCK_OK;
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
