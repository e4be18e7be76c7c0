#include "engine/screen.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/util.h"
#include "engine/screen/request.h"
#include "engine/screen/tables.h"
#include "prob/tails.h"
#include "report/text.h"

enum { LEAST_SHOWN = 10, MOST_SHOWN = 25 };

typedef struct {
    ock_screen_request request;
    ock_tests tests;
    ock_test_list list;
    size_t hits, nominal; /* among the reported tests */
    double lambda_gc;
    ock_arena arena;
} screening;

static void screening_free(screening *self)
{
    ock_tests_free(&self->tests);
    ock_arena_free(&self->arena);
}

/* The median normal deviate, taking the tests of a bin to be spread evenly. */
static double binned_median(const ock_test_counts *counts)
{
    double left = (double)counts->tested / 2;
    for (size_t bin = 0; bin + 1 < OCK_DEVIATE_BINS && left > 0; bin++) {
        const double held = (double)counts->by_deviate[bin];
        if (held >= left)
            return ((double)bin + left / held) / OCK_BINS_PER_UNIT;
        left -= held;
    }
    return NAN;
}

/* The median χ² of the p-values over its expectation (Devlin and Roeder 1999). It reorders `log_p`.
 */
static double genomic_inflation(const screening *self, size_t count, double *log_p)
{
    const double expected = pow(ock_normal_quantile(0.25), 2);
    if (self->request.plan.report_below > 0 && count < self->tests.counts.tested)
        return pow(binned_median(&self->tests.counts), 2) / expected;
    if (count == 0)
        return NAN;
    const double lower = ock_normal_deviate(ock_select(count, log_p, (count - 1) / 2));
    const double upper = ock_normal_deviate(ock_select(count, log_p, count / 2));
    return (lower * lower + upper * upper) / 2 / expected;
}

static ock_status correct(const ock_job *job, screening *self, ock_error *error)
{
    const ock_test_list list = self->list;
    const double log_level = log(job->level);
    double *adjusted = list.log_adjusted;
    OCK_SCOPED(ock_arena, scratch);
    double *tested = OCK_NEW_DENSE(&scratch, double, list.count);
    OCK_CHECK_MEMORY(&scratch, error);
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++) {
        const ock_test *test = ock_listed_test(&list, i);
        adjusted[i] = test->flags & OCK_TEST_PART ? NAN : test->log_p;
        tested[count] = adjusted[i];
        count += !isnan(adjusted[i]);
        self->nominal += adjusted[i] <= log_level;
    }
    self->lambda_gc = genomic_inflation(self, count, tested);
    OCK_TRY(ock_correct_smallest((ock_correction)job->correction, self->tests.counts.tested,
                                 list.count, adjusted, adjusted, error));
    for (size_t i = 0; i < list.count; i++)
        self->hits += adjusted[i] <= log_level;
    return OCK_OK;
}

static bool counts_nominal(const ock_job *job)
{
    return job->report_below == 0 || job->report_below >= job->level;
}

static void record(ock_run_context *run, const screening *found, const ock_table *table)
{
    ock_result *result = run->result;
    const ock_job *job = run->job;
    const double tested = (double)found->tests.counts.tested;
    ock_result_set_fact(result, "correction", ock_correction_names[job->correction]);
    ock_result_set_number(result, "level", job->level);
    ock_result_set_number(result, "tests", tested);
    ock_result_set_number(result, "untested", (double)found->tests.counts.untested);
    ock_result_set_number(result, "significant", (double)found->hits);
    ock_result_set_number(result, "uncorrected",
                          counts_nominal(job) ? (double)found->nominal : NAN);
    ock_result_set_number(result, "expected_by_chance", job->level * tested);
    if (ock_table_find(table, "firth"))
        ock_result_set_number(result, "firth", (double)found->list.by_firth);
    ock_result_set_number(result, "lambda_gc", found->lambda_gc);
    if (job->report_below > 0)
        ock_result_set_number(result, "report_below", job->report_below);
}

/* Whether a test that was not reported could have been significant. */
static bool may_hide_hits(const ock_job *job, const screening *found, size_t reported)
{
    const double tests = (double)found->tests.counts.tested;
    const double needed = job->correction == OCK_UNCORRECTED  ? 1
                          : job->correction == OCK_BONFERRONI ? 1 / tests
                          : job->correction == OCK_HOLM       ? 1 / (tests - (double)found->hits)
                                                              : ((double)found->hits + 1) / tests;
    return job->report_below > 0 && (double)reported < tests &&
           job->report_below < needed * job->level;
}

static void print_counts(ock_run_context *run, const screening *found)
{
    const ock_job *job = run->job;
    ock_buffer *text = &run->result->text;
    const size_t tested = found->tests.counts.tested, untested = found->tests.counts.untested;
    const double limit = counts_nominal(job) ? job->level : job->report_below;
    const double by_chance = limit * (double)tested;
    ock_buffer_print(text,
                     "%zu of %zu tests have p <= %g, where chance alone would give about %.*f.\n",
                     found->nominal, tested, limit, by_chance < 100 ? 2 : 0, by_chance);
    if (job->correction != OCK_UNCORRECTED)
        ock_buffer_print(text, "Significant after the %s correction: %zu.\n",
                         ock_correction_names[job->correction], found->hits);
    if (found->request.plan.is_variant && !isnan(found->lambda_gc))
        ock_buffer_print(text, "Genomic inflation (lambda_gc): %.3f.\n", found->lambda_gc);
    if (untested > 0)
        ock_buffer_print(text, "Not tested, being constant, aliased or too sparse: %zu.\n",
                         untested);
    if (found->list.by_firth > 0)
        ock_buffer_print(text, "Estimated by Firth's fit, as the classes separate: %zu.\n",
                         found->list.by_firth);
    if (may_hide_hits(job, found, found->list.count))
        ock_result_note(
            run->result,
            "Tests above --report-below %g may be significant too; raise it to see them.",
            job->report_below);
}

static void print_strongest(ock_buffer *text, const ock_table *table, const screening *found)
{
    const size_t most = ock_min(MOST_SHOWN, ock_max(LEAST_SHOWN, found->hits));
    const double *strength = ock_table_find(table, "minus_log10_p")->values;
    const double *adjusted = found->list.log_adjusted;
    size_t rows[MOST_SHOWN + 1], count = 0;
    for (size_t row = 0; row < table->rows; row++) {
        if (isnan(adjusted[row]))
            continue;
        size_t place = count;
        for (; place > 0 && strength[row] > strength[rows[place - 1]]; place--)
            rows[place] = rows[place - 1];
        rows[place] = row;
        count += count < most;
    }
    if (count == 0)
        return;
    OCK_SCOPED(ock_buffer, fields);
    ock_buffer_print(&fields, "%sterm chromosome position allele n df estimate se statistic %s",
                     found->request.plan.response_count > 1 ? "response " : "",
                     strength[rows[0]] > 300 ? "minus_log10_p" : "p adjusted");
    ock_print_table(
        text, table,
        (ock_view){.fields = ock_buffer_text(&fields), .rows = rows, .row_count = count});
    if (count < table->rows)
        ock_buffer_print(text, "These are the strongest %zu; --table tests gives all.\n", count);
}

static bool has_candidate(const ock_dataset *data)
{
    for (size_t t = 0; t < data->term_count; t++)
        if (!data->terms[t].keep)
            return true;
    return false;
}

/* A run that prints only its text and stores nothing would throw it away. */
static bool wants_gwas_ssf(const ock_job *job, const ock_screen_plan *plan)
{
    return plan->is_variant && plan->response_count == 1 &&
           (job->output || !job->prints_only || job->table);
}

static ock_status tabulate(ock_run_context *run, screening *found, ock_error *error)
{
    const ock_screen_request *request = &found->request;
    ock_table *table = ock_result_add(run->result, "tests");
    const bool defers = ock_screen_only_prints_tests(run->job);
    OCK_TRY(defers ? ock_defer_tests(run, request, found->list, &found->tests, &found->arena, table,
                                     error)
                   : ock_tabulate_tests(run, request, found->list, table, error));
    record(run, found, table);
    print_counts(run, found);
    if (defers)
        return OCK_OK;
    print_strongest(&run->result->text, table, found);
    if (!wants_gwas_ssf(run->job, &request->plan))
        return OCK_OK;
    return ock_tabulate_gwas_ssf(table, request->autosomes, ock_result_add(run->result, "gwas_ssf"),
                                 error);
}

static ock_status solve(ock_run_context *run, ock_error *error)
{
    const ock_dataset *data = &run->design->data;
    if (!has_candidate(data))
        return OCK_MISUSE(error, "there is no column to test: all are in --keep or --drop");
    OCK_SCOPED(screening, found);
    OCK_TRY(ock_screen_request_of(run, &found.request, error));
    if (found.request.plan.response_count > 1 && run->job->table &&
        strcmp(run->job->table, "gwas_ssf") == 0)
        return OCK_MISUSE(error, "the table gwas_ssf holds one trait; choose it with -y");
    OCK_TRY(ock_test_terms(&run->design->training, found.request.plan, run->executor, &found.tests,
                           error));
    OCK_TRY(ock_list_tests(&found.tests, data->column_count, found.request.plan.response_count,
                           &found.arena, &found.list, error));
    OCK_TRY(correct(run->job, &found, error));
    return tabulate(run, &found, error);
}

const ock_study ock_screen_study = {.solve = solve, .cost = ock_screen_cost};
