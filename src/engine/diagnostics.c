#include "engine/diagnostics.h"

#include <math.h>

#include "base/util.h"
#include "model/glm.h"
#include "model/sandwich.h"
#include "prob/tails.h"
#include "report/text.h"

/* Unasked, a table is made only if it is predicted to take under this many seconds. */
static const double QUICK = 0.5;
/* Of one pass that forms the information, for each row and pair of coefficients; and of a row of
 * the table `residuals`. */
static const double PRODUCT_SECONDS = 1e-10, VALUE_SECONDS = 4e-9, ROW_SECONDS = 2e-6;
enum { PASSES_OF_REFIT = 5, FEW_CLUSTERS = 30, MOST_PRINTED = 30 };

static bool is_sandwich(const ock_job *job)
{
    return job->robust || job->roles.cluster;
}

ock_status ock_apply_sandwich(const ock_run_context *run, const ock_model *model,
                              const double *information, ock_covariance *covariance,
                              ock_error *error)
{
    if (!is_sandwich(run->job))
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = &run->design->training;
    ock_clusters clusters = {0};
    if (run->design->cluster_ids) {
        size_t *cluster_of = OCK_NEW(&arena, size_t, sample->count);
        OCK_CHECK_MEMORY(&arena, error);
        OCK_TRY(ock_number_clusters(sample, run->design->cluster_ids, cluster_of, &clusters.count,
                                    error));
        clusters.of = cluster_of;
        if (clusters.count < 2)
            return OCK_FAIL(error, "--cluster: all training rows are in one cluster");
        ock_result_set_number(run->result, "clusters", (double)clusters.count);
    }
    ock_result_set_fact(run->result, "standard_errors", clusters.of ? "cluster" : "robust");
    return ock_sandwich_of(sample, model, information, clusters, run->arena, covariance, error);
}

static bool is_wanted(const ock_run_context *run, const char *table, double seconds)
{
    const ock_job *job = run->job;
    return job->diagnostics || (job->table && !job->output && strcmp(job->table, table) == 0) ||
           (job->inference != OCK_INFER_NONE && seconds <= QUICK);
}

static double pass_seconds(const ock_run_context *run, const ock_model *model)
{
    const double order = (double)ock_information_order(model);
    return (double)run->design->training.count * order * (VALUE_SECONDS + order * PRODUCT_SECONDS);
}

/* ---- Whole terms ---- */

typedef struct {
    ock_run_context *run;
    const ock_model *model;
    ock_covariance covariance;
    bool by_refits;
    size_t *terms;
} term_tests;

typedef struct {
    size_t df;
    double chi_squared;
} term_test;

static ock_status test_by_wald(const term_tests *self, const ock_term *term, term_test *test,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_model *model = self->model;
    const size_t order = self->covariance.order, width = model->size + 1;
    size_t *places = OCK_NEW(&arena, size_t, order);
    double *estimates = OCK_NEW(&arena, double, order);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t at = 0; at < order; at++)
        if (at % width > 0 && model->columns[at % width - 1] - term->first < term->width) {
            estimates[test->df] = ock_model_of_class(model, at / width + 1).slopes[at % width - 1];
            places[test->df++] = at;
        }
    return test->df ? ock_wald_statistic(&self->covariance, places, estimates, test->df,
                                         &test->chi_squared, error)
                    : OCK_OK;
}

/* An aliased column may come back when the term leaves. */
static ock_status test_by_refit(const term_tests *self, const ock_term *term, term_test *test,
                                ock_error *error)
{
    OCK_SCOPED(ock_path, without);
    const ock_sample *sample = &self->run->design->training;
    const ock_model *model = self->model;
    const size_t count = sample->data->column_count - term->width;
    size_t *columns = OCK_NEW(&without.arena, size_t, count + 1);
    OCK_CHECK_MEMORY(&without.arena, error);
    for (size_t j = 0; j < count; j++)
        columns[j] = j < term->first ? j : j + term->width;
    OCK_TRY(ock_glm_fit(sample, columns, count, (ock_glm_options){.theta = model->theta}, 0,
                        &without, error));
    test->df = (model->size - ock_min(without.models->size, model->size)) *
               (ock_max(model->classes, 2) - 1);
    test->chi_squared = fmax(without.models->loss - model->loss, 0) / self->covariance.variance;
    return OCK_OK;
}

static ock_status test_term(void *context, ock_task *task, ock_error *error)
{
    const term_tests *self = context;
    const ock_term *term = &self->run->design->data.terms[self->terms[task->number]];
    term_test test = {0};
    OCK_TRY((self->by_refits ? test_by_refit : test_by_wald)(self, term, &test, error));
    OCK_PUT(task->result, test);
    return OCK_OK;
}

static ock_status put_term(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    const term_tests *self = context;
    term_test test;
    OCK_GET(result, test);
    const double df = (double)test.df, spare = self->covariance.df;
    const double statistic = test.df == 0 ? NAN : test.chi_squared / (isinf(spare) ? 1 : df);
    ock_table *table = ock_result_add(self->run->result, "terms");
    ock_table_add_rows(table, 1);
    ock_put_text(table, "term", self->run->design->data.terms[self->terms[number]].name);
    ock_put_integer(table, "df", test.df);
    ock_put_real(table, "statistic", statistic);
    ock_put_real(table, "p",
                 exp(isinf(spare) ? ock_chi_squared_log_p(statistic, df)
                                  : ock_f_log_p(statistic, df, spare)));
    return OCK_OK;
}

/* Lists the terms that no other contains, as R's drop1 does. */
static size_t list_droppable(const ock_dataset *data, size_t *terms)
{
    size_t count = 0;
    for (size_t t = 0; t < data->term_count; t++)
        for (size_t i = 0; i < data->terms[t].parent_count; i++)
            terms[data->terms[t].parents[i]] = OCK_NONE;
    for (size_t t = 0; t < data->term_count; t++)
        if (terms[t] != OCK_NONE)
            terms[count++] = t;
    return count;
}

/* In a linear model without aliased columns, Wald's test is the F test. */
static ock_status test_terms(ock_run_context *run, const ock_path *path, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = &run->design->data;
    const ock_model *model = path->models;
    term_tests self = {run, model, .terms = OCK_NEW(&arena, size_t, data->term_count)};
    double *inflations = OCK_NEW(&arena, double, model->size);
    OCK_CHECK_MEMORY(&arena, error);
    self.by_refits =
        !is_sandwich(run->job) && (!data->family->quadratic || model->size < data->column_count);
    const size_t count = list_droppable(data, self.terms);
    const double passes = self.by_refits ? PASSES_OF_REFIT * (double)count : 1;
    const double cube = pow((double)ock_information_order(model), 3) * PRODUCT_SECONDS;
    if (!is_wanted(run, "terms", passes * pass_seconds(run, model) + cube))
        return OCK_OK;
    OCK_TRY(ock_covariance_of(&run->design->training, model, path->information, &arena,
                              &self.covariance, inflations, error));
    if (ock_result_fact_is(run->result, "standard_errors", "quasi")) {
        self.covariance.variance = ock_result_number(run->result, "dispersion");
        self.covariance.df = ock_result_number(run->result, "residual_df");
    }
    OCK_TRY(ock_apply_sandwich(run, model, path->information, &self.covariance, error));
    const ock_work work = {
        .label = "tests of terms", .count = count, .context = &self, .run = test_term};
    return ock_work_map(run->executor, &work, put_term, error);
}

void ock_print_terms_tests(ock_result *result)
{
    const ock_table *table = ock_result_find(result, "terms");
    size_t rows[MOST_PRINTED], count = 0;
    for (size_t row = 0; table && row < table->rows && count < MOST_PRINTED; row++)
        if (ock_table_number(table, "df", row) > 1)
            rows[count++] = row;
    if (count > 0)
        ock_print_table(
            &result->text, table,
            (ock_view){.fields = "term df statistic p", .rows = rows, .row_count = count});
}

/* ---- Rows ---- */

static ock_status put_residuals(ock_run_context *run, const ock_path *path, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    const ock_model *model = path->models;
    ock_family family = sample->data->family;
    if (!ock_is_by_row(family) ||
        !is_wanted(run, "residuals",
                   pass_seconds(run, model) + ROW_SECONDS * (double)sample->count))
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    ock_influence rows;
    OCK_TRY(ock_influence_of(sample, model, path->information, run->executor->threads, &arena,
                             &rows, error));
    const double variance = family->quadratic ? ock_result_number(run->result, "sigma2")
                            : ock_result_fact_is(run->result, "standard_errors", "quasi")
                                ? ock_result_number(run->result, "dispersion")
                                : 1;
    ock_table *table = ock_result_add(run->result, "residuals");
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        const double observed = sample->data->response[row], fitted = family->mean(rows.linear[i]);
        const double leverage = rows.leverages[i], rest = leverage < 1 - 1e-10 ? 1 - leverage : NAN;
        ock_table_add_rows(table, 1);
        ock_put_integer(table, "row", row + 1);
        ock_put_real(table, "observed", observed);
        ock_put_real(table, "fitted", fitted);
        ock_put_real(table, "residual", family->quadratic ? observed - fitted : rows.deviance[i]);
        ock_put_real(table, "standardized", rows.deviance[i] / sqrt(variance * rest));
        ock_put_real(table, "leverage", leverage);
        ock_put_real(table, "cooks_distance",
                     pow(rows.pearson[i] / rest, 2) * leverage /
                         (variance * (double)(model->size + 1)));
        ock_put_row_name(table, run->design->row_names, row);
    }
    return OCK_OK;
}

ock_status ock_tabulate_diagnostics(ock_run_context *run, const ock_path *path, ock_error *error)
{
    const double clusters = ock_result_number(run->result, "clusters");
    if (clusters < FEW_CLUSTERS)
        ock_result_note(run->result, "With only %.0f clusters, their standard errors are rough.",
                        clusters);
    OCK_SCOPED(ock_path, local);
    if (path->precision) { /* a fit that was spread over the ranks has no information */
        const double seconds = pass_seconds(run, path->models);
        if (!is_wanted(run, "terms", seconds) && !is_wanted(run, "residuals", seconds))
            return OCK_OK;
        OCK_TRY(ock_estimate_model(&run->design->training, path->models->columns,
                                   path->models->size, run->executor->threads, &local, error));
        path = &local;
    }
    OCK_TRY(test_terms(run, path, error));
    return put_residuals(run, path, error);
}

/* ---- Ratios ---- */

void ock_add_ratios(ock_run_context *run)
{
    static const char *const fields[][2] = {
        {"estimate", "ratio"}, {"lower", "ratio_lower"}, {"upper", "ratio_upper"}};
    ock_table *table = ock_result_add(run->result, "coefficients");
    if (run->design->data.family->quadratic || !ock_table_find(table, "se"))
        return;
    for (size_t f = 0; f < OCK_COUNT(fields); f++) {
        ock_field *ratios = ock_table_add_field(table, fields[f][1], OCK_REAL, NULL);
        for (size_t row = 0; ratios && row < table->rows; row++)
            ratios->values[row] = exp(ock_table_number(table, fields[f][0], row));
    }
}

/* A standard deviation, but 1 for a column that is only ever 0 or 1. */
static ock_status unit_of(const ock_sample *sample, size_t column, double *unit, ock_error *error)
{
    ock_moments moments;
    OCK_TRY(
        ock_sample_moments(sample, (ock_block){.width = 1, .first = column}, 1, &moments, error));
    const double variance = moments.squares / moments.weight;
    *unit =
        fabs(variance - moments.mean * (1 - moments.mean)) < 1e-9 * variance ? 1 : sqrt(variance);
    return OCK_OK;
}

/* Each class's rows follow the order of the columns. */
ock_status ock_describe_effects(ock_run_context *run, ock_error *error)
{
    const ock_table *coefficients = ock_result_find(run->result, "coefficients");
    const ock_dataset *data = &run->design->data;
    if (!ock_table_find(coefficients, "p") ||
        (double)coefficients->rows * (double)data->rows * VALUE_SECONDS > QUICK)
        return OCK_OK;
    ock_table *table = ock_result_add(run->result, "_effects");
    for (size_t row = 0, j = 0; row < coefficients->rows; row++) {
        const char *name = ock_table_text(coefficients, "term", row);
        const bool is_intercept = !name || strcmp(name, OCK_INTERCEPT_NAME) == 0;
        for (j = is_intercept ? 0 : j;
             !is_intercept && j < data->column_count && strcmp(data->columns[j].name, name) != 0;)
            j++;
        ock_table_add_rows(table, 1);
        if (is_intercept || j == data->column_count)
            continue;
        double unit = 1;
        OCK_TRY(unit_of(&run->design->training, j, &unit, error));
        ock_put_integer(table, "term", data->columns[j].term);
        ock_put_real(table, "unit", unit);
    }
    return OCK_OK;
}
