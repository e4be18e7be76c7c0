#include "engine/coefficients.h"

#include "base/util.h"
#include "engine/chosen.h"
#include "engine/separation.h"
#include "engine/test_rows.h"
#include "model/classify.h"
#include "model/glm.h"
#include "model/inference.h"
#include "model/predict.h"
#include "model/spread_fit.h"
#include "prob/corrections.h"
#include "prob/tails.h"
#include "report/text.h"

enum { MOST_PRINTED = 30, MOST_PRINTED_BY_FIT = 60 };

/* Arrays hold the intercept's value and then each slope's. */
typedef struct {
    ock_covariance covariance;
    double *errors, *inflations, *log_p, *log_adjusted;
    double quantile; /* a half-width in standard errors */
    double log_level;
    bool selected, firth;
} tests;

static bool is_selected(const ock_job *job)
{
    return job->command != OCK_FIT || ock_job_is_set(job, "screen-top");
}

static ock_correction correction_of(const ock_job *job)
{
    return ock_job_is_set(job, "correction") ? (ock_correction)job->correction : OCK_UNCORRECTED;
}

static double estimate_of(const ock_model *model, size_t index)
{
    return index == 0 ? ock_model_intercept(model) : model->slopes[index - 1];
}

/* A fit that was spread over the ranks has a covariance without a root. */
static ock_status find_errors(const ock_run_context *run, const ock_model *model,
                              const ock_path *path, tests *made, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    if (!path->precision) {
        OCK_TRY(ock_covariance_of(sample, model, path->information, run->arena, &made->covariance,
                                  made->inflations + 1, error));
        return ock_standard_errors(&made->covariance, model, made->errors, error);
    }
    const double df = (double)(sample->count - model->size - 1);
    made->covariance = (ock_covariance){.variance = df > 0 ? model->loss / df : NAN, .df = df};
    for (size_t i = 0; i <= model->size; i++) {
        made->errors[i] = sqrt(made->covariance.variance) * path->precision->errors[i];
        made->inflations[i] = i > 0 ? path->precision->inflations[i - 1] : NAN;
    }
    return OCK_OK;
}

/* The intercept is not one of the tests that are corrected for. */
static ock_status run_tests(const ock_run_context *run, const ock_model *model,
                            const ock_path *path, tests *made, ock_error *error)
{
    const size_t order = model->size + 1;
    *made = (tests){.errors = OCK_NEW(run->arena, double, order),
                    .inflations = OCK_NEW(run->arena, double, order),
                    .log_p = OCK_NEW(run->arena, double, order),
                    .log_adjusted = OCK_NEW(run->arena, double, order),
                    .log_level = log(run->job->level),
                    .selected = is_selected(run->job),
                    .firth = model->flags & OCK_SEPARATED};
    OCK_CHECK_MEMORY(run->arena, error);
    OCK_TRY(find_errors(run, model, path, made, error));
    made->quantile = ock_t_quantile(run->job->level / 2, made->covariance.df);
    for (size_t i = 0; i < order; i++)
        made->log_p[i] = ock_t_log_p(estimate_of(model, i) / made->errors[i], made->covariance.df);
    made->inflations[0] = made->log_adjusted[0] = NAN;
    return ock_correct(correction_of(run->job), model->size, made->log_p + 1,
                       made->log_adjusted + 1, error);
}

static void put_test(ock_table *table, const tests *made, double estimate, size_t index)
{
    const double se = made->errors[index];
    ock_put_real(table, "se", se);
    ock_put_real(table, "statistic", estimate / se);
    ock_put_real(table, "p", exp(made->log_p[index]));
    ock_put_real(table, "lower", estimate - made->quantile * se);
    ock_put_real(table, "upper", estimate + made->quantile * se);
    ock_put_real(table, "minus_log10_p", fabs(made->log_p[index]) / M_LN10);
    ock_put_real(table, "adjusted", exp(made->log_adjusted[index]));
    ock_put_flag(table, "significant",
                 (index ? made->log_adjusted[index] : made->log_p[0]) <= made->log_level);
    ock_put_real(table, "vif", made->inflations[index]);
    if (isinf(made->covariance.df))
        ock_put_flag(table, "firth", made->firth);
    if (made->selected)
        ock_put_flag(table, "p_ignores_selection", true);
}

static void put_coefficient(ock_table *table, const char *name, const ock_model *model,
                            const tests *made, size_t index)
{
    const double estimate = index == OCK_NONE ? NAN : estimate_of(model, index);
    ock_table_add_rows(table, 1);
    ock_put_text(table, "term", name);
    ock_put_real(table, "estimate", estimate);
    if (made && index != OCK_NONE)
        put_test(table, made, estimate, index);
    if (made && !made->selected)
        ock_put_flag(table, "aliased", index == OCK_NONE);
}

/* Where nothing was selected, a column is out of the model only because it is aliased. */
static void put_coefficients(ock_run_context *run, const ock_model *model, const tests *made)
{
    ock_table *table = ock_result_add(run->result, "coefficients");
    const ock_dataset *data = &run->design->data;
    put_coefficient(table, OCK_INTERCEPT_NAME, model, made, 0);
    for (size_t j = 0, next = 0; j < data->column_count; j++) {
        if (next < model->size && model->columns[next] == j)
            put_coefficient(table, data->columns[j].name, model, made, ++next);
        else if (made && !made->selected)
            put_coefficient(table, data->columns[j].name, model, made, OCK_NONE);
        else
            continue;
        if (ock_has_genotypes(data))
            ock_put_text(table, "allele", ock_counted_allele(data->bank, &data->columns[j]));
    }
}

static ock_status record_model(ock_run_context *run, const ock_model *model, const tests *made,
                               ock_error *error)
{
    const ock_sample *test = &run->design->test;
    /* The average of --inclusion, which is scored too, uses every column. */
    OCK_TRY(ock_narrow_test_rows(run, run->job->inclusion ? NULL : model, error));
    put_coefficients(run, model, made);
    ock_store_model(run->result, &run->design->data, model);
    if (test->count > 0)
        ock_result_set_number(run->result, "test_error", ock_mean_loss(model, test));
    if (test->count > 0 && test->data->family == OCK_BINOMIAL) {
        ock_classification quality;
        OCK_TRY(ock_classify(model, test, &quality, error));
        ock_result_set_number(run->result, "test_misclassification", quality.misclassified);
        ock_result_set_number(run->result, "test_auc", quality.auc);
    }
    return ock_result_check_memory(run->result, error);
}

/* For a logistic model R² is the share of the deviance that is explained (McFadden 1974). */
static ock_status record_fit(ock_run_context *run, const ock_scorer *scorer, const ock_model *model,
                             const tests *made, ock_error *error)
{
    ock_result *result = run->result;
    const double spare = scorer->n - (double)model->size - 1, variance = made->covariance.variance;
    double null_loss = NAN;
    OCK_TRY(ock_null_loss(&run->design->training, &null_loss, error));
    ock_result_set_number(result, "null_loss", null_loss);
    ock_result_set_number(result, "residual_df", spare);
    ock_result_set_number(result, "log_likelihood",
                          -ock_negative_log_likelihood(scorer, model->loss));
    ock_result_set_number(result, "r_squared", model->size ? 1 - model->loss / null_loss : 0);
    if (scorer->family == OCK_GAUSSIAN) {
        ock_result_set_number(result, "adjusted_r_squared",
                              1 - variance * (scorer->n - 1) / null_loss);
        ock_result_set_number(result, "sigma2", variance);
    }
    if (made->covariance.root && !made->firth && !isnan(variance))
        ock_covariance_store(&made->covariance, result);
    return OCK_OK;
}

/* A path's model is separated only where no penalty holds it: it is relaxed, its λ is 0, or its
 * kept columns separate the classes. Its own slopes are as large as the solver left them. */
static ock_status record_separated(ock_run_context *run, const ock_model *model, ock_error *error)
{
    if (!run->job->relax && (model->lambda > 0 || run->job->lambda.count == 0)) {
        OCK_SCOPED(ock_buffer, witness);
        ock_print_witness(&witness, &run->design->training, model);
        return OCK_FAIL(error,
                        "the unpenalised columns %s (%s), so no penalty gives "
                        "finite estimates; take them out of --keep or --penalty-factors",
                        run->design->data.family->binary ? "separate the classes"
                                                         : "have infinite estimates",
                        ock_buffer_text(&witness));
    }
    OCK_SCOPED(ock_path, refit);
    OCK_TRY(ock_estimate_model(&run->design->training, model->columns, model->size,
                               run->executor->threads, &refit, error));
    ock_record_witness(run->result, &run->design->training, &refit.separation);
    OCK_TRY(record_model(run, refit.models, NULL, error));
    ock_table *table = ock_result_add(run->result, "coefficients");
    ock_field *firth = ock_table_add_field(table, "firth", OCK_FLAG, NULL);
    for (size_t row = 0; firth && row < table->rows; row++)
        firth->values[row] = 1;
    return OCK_OK;
}

ock_status ock_tabulate_coefficients(ock_run_context *run, const ock_setup *setup,
                                     const ock_tuning *tuning, ock_error *error)
{
    const ock_model *model = &tuning->path.models[tuning->chosen];
    if (!setup->method->unpenalised && model->flags & OCK_SEPARATED && !isnan(model->lambda))
        return record_separated(run, model, error);
    if (!setup->method->unpenalised) {
        ock_record_witness(run->result, &run->design->training, &tuning->path.separation);
        return record_model(run, model, NULL, error);
    }
    const ock_path *described = &tuning->path;
    OCK_SCOPED(ock_path, refit);
    if (!described->information && !described->precision) {
        OCK_TRY(ock_estimate_model(&run->design->training, model->columns, model->size,
                                   run->executor->threads, &refit, error));
        model = refit.models;
        described = &refit;
    }
    ock_record_witness(run->result, &run->design->training, &described->separation);
    tests made;
    OCK_TRY(run_tests(run, model, described, &made, error));
    OCK_TRY(record_fit(run, &tuning->scorer, model, &made, error));
    return record_model(run, model, &made, error);
}

static void print_caveats(ock_run_context *run, const ock_table *table)
{
    if (ock_result_number(run->result, "aliased") > 0)
        ock_result_warn(run->result, "A term whose estimate is NA is aliased: it is constant, or "
                                     "earlier columns determine it.");
    if (ock_table_number(table, "firth", 0) == 1)
        ock_result_warn(run->result, "The estimates, and any tests, are those of Firth's penalised "
                                     "fit, which stays finite under separation.");
    if (ock_table_find(table, "p_ignores_selection"))
        ock_buffer_print(&run->result->text, "These p-values ignore the selection: the same data "
                                             "chose the terms, so they are too small.\n");
}

void ock_print_coefficients(ock_run_context *run)
{
    const ock_table *table = ock_result_find(run->result, "coefficients");
    const bool selected = is_selected(run->job);
    const char *fields =
        ock_arena_format(run->arena, "term estimate se statistic p %s %s",
                         correction_of(run->job) == OCK_UNCORRECTED ? "" : "adjusted",
                         selected                           ? ""
                         : ock_table_find(table, "boot_se") ? "boot_se boot_lower boot_upper vif"
                                                            : "lower upper vif");
    ock_print_table(&run->result->text, table,
                    (ock_view){.fields = fields ? fields : "term estimate",
                               .most_rows = selected ? MOST_PRINTED : MOST_PRINTED_BY_FIT});
    print_caveats(run, table);
    if (!isnan(ock_result_number(run->result, "test_misclassification")))
        ock_buffer_print(&run->result->text, "\nOn the test rows: misclassified %.4g, AUC %.4g\n",
                         ock_result_number(run->result, "test_misclassification"),
                         ock_result_number(run->result, "test_auc"));
}
