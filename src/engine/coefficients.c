#include "engine/coefficients.h"

#include "base/util.h"
#include "engine/diagnostics.h"
#include "engine/performance.h"
#include "engine/rerun_cost.h"
#include "engine/selective.h"
#include "engine/separation.h"
#include "engine/stored_model.h"
#include "engine/test_rows.h"
#include "input/bank/variants.h"
#include "model/classify.h"
#include "model/concordance.h"
#include "model/glm.h"
#include "model/inference.h"
#include "model/predict.h"
#include "model/spread_fit.h"
#include "prob/corrections.h"
#include "prob/tails.h"
#include "report/text.h"

enum { MOST_PRINTED = 30, MOST_PRINTED_BY_FIT = 60 };
static const double POISSON_THETA = 1e7;

/* Arrays hold the intercept's value and then each slope's; with classes, for each but the first. */
typedef struct {
    ock_covariance covariance;
    double *errors, *inflations, *log_p, *log_adjusted;
    double quantile; /* a half-width in standard errors */
    double log_level;
    bool selected;
} tests;

static ock_correction correction_of(const ock_job *job)
{
    return ock_job_is_set(job, "correction") ? (ock_correction)job->correction : OCK_UNCORRECTED;
}

static double estimate_of(const ock_model *model, size_t index)
{
    return index == 0 ? ock_model_intercept(model) : model->slopes[index - 1];
}

/* Under --dispersion auto, counts that fail Pearson's test get a quasi-family's covariance. */
static ock_status allow_for_dispersion(const ock_run_context *run, const ock_model *model,
                                       ock_covariance *covariance, ock_error *error)
{
    ock_dispersion dispersion;
    OCK_TRY(ock_dispersion_of(model, &run->design->training, &dispersion, error));
    ock_result_set_number(run->result, "dispersion", dispersion.estimate);
    ock_result_set_number(run->result, "dispersion_p", dispersion.p);
    const bool widens =
        run->job->dispersion == OCK_DISPERSION_AUTO && ock_is_overdispersed(dispersion);
    ock_result_set_fact(run->result, "standard_errors", widens ? "quasi" : "likelihood");
    return widens ? ock_covariance_widen(covariance, dispersion, run->arena, error) : OCK_OK;
}

/* A fit that was spread over the ranks has a covariance without a root. */
static ock_status find_errors(const ock_run_context *run, const ock_model *model,
                              const ock_path *path, tests *made, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    if (!path->precision) {
        OCK_TRY(ock_covariance_of(sample, model, path->information, run->arena, &made->covariance,
                                  made->inflations + 1, error));
        if (sample->data->family->can_overdisperse)
            OCK_TRY(allow_for_dispersion(run, model, &made->covariance, error));
        OCK_TRY(ock_apply_sandwich(run, model, path->information, &made->covariance, error));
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
    const size_t width = model->size + 1, order = ock_information_order(model);
    *made = (tests){.errors = OCK_NEW(run->arena, double, order),
                    .inflations = OCK_NEW(run->arena, double, order),
                    .log_p = OCK_NEW(run->arena, double, order),
                    .log_adjusted = OCK_NEW(run->arena, double, order),
                    .log_level = log(run->job->level),
                    .selected = ock_job_selects(run->job)};
    OCK_CHECK_MEMORY(run->arena, error);
    OCK_TRY(find_errors(run, model, path, made, error));
    made->quantile = ock_t_quantile(run->job->level / 2, made->covariance.df);
    for (size_t at = 0; at < order; at++) {
        const size_t i = at % width;
        const ock_model own = ock_model_of_class(model, at / width + 1);
        if (i == 0 || model->classes > 0)
            made->inflations[at] = NAN;
        made->log_p[at] = ock_t_log_p(estimate_of(&own, i) / made->errors[at], made->covariance.df);
        made->log_adjusted[at] = i > 0 ? made->log_p[at] : NAN;
    }
    return ock_correct(correction_of(run->job), order, made->log_adjusted, made->log_adjusted,
                       error);
}

static void put_test(ock_table *table, const tests *made, double estimate, size_t at,
                     bool is_intercept)
{
    const double se = made->errors[at];
    ock_put_real(table, "se", se);
    ock_put_real(table, "statistic", estimate / se);
    ock_put_real(table, "p", exp(made->log_p[at]));
    ock_put_real(table, "lower", estimate - made->quantile * se);
    ock_put_real(table, "upper", estimate + made->quantile * se);
    ock_put_real(table, "minus_log10_p", fabs(made->log_p[at]) / M_LN10);
    ock_put_real(table, "adjusted", exp(made->log_adjusted[at]));
    ock_put_flag(table, "significant",
                 (is_intercept ? made->log_p : made->log_adjusted)[at] <= made->log_level);
    ock_put_real(table, "vif", made->inflations[at]);
}

void ock_add_coefficient(ock_table *table, const ock_dataset *data, size_t class, const char *term)
{
    ock_table_add_rows(table, 1);
    if (data->classes > 0)
        ock_put_text(table, "class", data->class_names[class]);
    ock_put_text(table, "term", term);
}

/* `index` is 0 for the intercept, counts the model's columns from 1, and is OCK_NONE for others. */
static void put_estimate(ock_table *table, ock_family family, const ock_model *model, size_t class,
                         const tests *made, size_t index)
{
    const ock_model own = ock_model_of_class(model, class);
    const double estimate = index == OCK_NONE ? NAN : estimate_of(&own, index);
    const size_t first = class > 0 ? (class - 1) * (model->size + 1) : 0;
    ock_put_real(table, "estimate", estimate);
    if (made && index != OCK_NONE)
        put_test(table, made, estimate, first + index, index == 0);
    if (index != OCK_NONE && (made ? ock_has_firth(family) : model->flags & OCK_FIRTH))
        ock_put_flag(table, "firth", model->flags & OCK_FIRTH);
    if (made && index != OCK_NONE && made->selected)
        ock_put_flag(table, "p_ignores_selection", true);
    if (made && !made->selected)
        ock_put_flag(table, "aliased", index == OCK_NONE);
}

static void put_variant(ock_table *table, const ock_bank *bank, const ock_column *column)
{
    const ock_variant variant = column->values ? (ock_variant){.position = NAN}
                                               : ock_variant_at(bank->details, column->slot);
    ock_put_text(table, "allele", variant.allele);
    ock_put_text(table, "other_allele", variant.other_allele);
    ock_put_text(table, "chromosome", variant.chromosome);
    ock_put_number(table, "position", OCK_INTEGER, variant.position);
}

/* Where nothing was selected, a column is out of the model only because it is aliased. */
static void put_class(ock_table *table, const ock_dataset *data, const ock_model *model,
                      size_t class, const tests *made)
{
    if (!data->family->shift_invariant) {
        ock_add_coefficient(table, data, class, OCK_INTERCEPT_NAME);
        put_estimate(table, data->family, model, class, made, 0);
    }
    for (size_t j = 0, next = 0; j < data->column_count; j++) {
        const bool is_in = next < model->size && model->columns[next] == j;
        if (!is_in && (!made || made->selected))
            continue;
        ock_add_coefficient(table, data, class, data->columns[j].name);
        put_estimate(table, data->family, model, class, made, is_in ? ++next : OCK_NONE);
        if (ock_has_genotypes(data))
            put_variant(table, data->bank, &data->columns[j]);
    }
}

/* An unpenalised model measures the other classes against the first. */
static void put_coefficients(ock_run_context *run, const ock_model *model, const tests *made)
{
    ock_table *table = ock_result_add(run->result, "coefficients");
    const bool skips_first =
        model->classes > 0 && (made || isnan(model->lambda) || run->job->relax);
    for (size_t k = skips_first; k < ock_predictors(model->classes); k++)
        put_class(table, &run->design->data, model, k, made);
    if (table->rows == 0) {
        ock_table_add_field(table, "term", OCK_TEXT, NULL);
        ock_table_add_field(table, "estimate", OCK_REAL, NULL);
    }
}

static ock_status record_concordance(ock_result *result, const char *key, const ock_model *model,
                                     const ock_sample *sample, ock_error *error)
{
    double concordance = NAN;
    if (sample->count == 0 || !sample->data->family->survival)
        return OCK_OK;
    OCK_TRY(ock_concordance(model, sample, &concordance, error));
    ock_result_set_number(result, key, concordance);
    return OCK_OK;
}

static ock_status record_model(ock_run_context *run, const ock_model *model, const tests *made,
                               ock_error *error)
{
    const ock_sample *test = &run->design->test;
    /* The average of --inclusion, which is scored too, uses every column. */
    OCK_TRY(ock_narrow_test_rows(run, run->job->inclusion ? NULL : model, error));
    put_coefficients(run, model, made);
    ock_store_model(run->result, &run->design->training, model);
    if (run->design->data.family->fit_theta)
        ock_result_set_number(run->result, "theta", model->theta);
    OCK_TRY(record_concordance(run->result, "concordance", model, &run->design->training, error));
    OCK_TRY(record_concordance(run->result, "test_concordance", model, test, error));
    if (test->count > 0)
        ock_result_set_number(run->result, "test_error", ock_mean_loss(model, test));
    if (test->count > 0 && ock_has_classes(test->data->family)) {
        ock_classification quality;
        OCK_TRY(ock_classify(model, test, &quality, error));
        ock_result_set_number(run->result, "test_misclassification", quality.misclassified);
        ock_result_set_number(run->result, "test_auc", quality.auc);
    }
    if (run->job->inference != OCK_INFER_NONE)
        OCK_TRY(ock_tabulate_test_performance(run, model, error));
    return ock_result_check_memory(run->result, error);
}

/* Outside least squares R² is the share of the loss that is explained (McFadden 1974). */
static ock_status record_fit(ock_run_context *run, const ock_scorer *scorer, const ock_model *model,
                             const tests *made, ock_error *error)
{
    ock_result *result = run->result;
    const double rows = (double)run->design->training.count, variance = made->covariance.variance;
    const double spare =
        scorer->blocks * (rows - (double)model->size - !scorer->family->shift_invariant);
    double null_loss = NAN;
    OCK_TRY(ock_null_loss(&run->design->training, &null_loss, error));
    ock_result_set_number(result, "null_loss", null_loss);
    ock_result_set_number(result, "residual_df", spare);
    ock_result_set_number(result, "log_likelihood",
                          -ock_negative_log_likelihood(scorer, model->loss));
    ock_result_set_number(result, "r_squared", model->size ? 1 - model->loss / null_loss : 0);
    if (scorer->family->quadratic) {
        ock_result_set_number(result, "adjusted_r_squared",
                              1 - variance * (scorer->n - 1) / null_loss);
        ock_result_set_number(result, "sigma2", variance);
    }
    if (made->covariance.root && !(model->flags & OCK_SEPARATED) && model->classes == 0 &&
        !isnan(variance) && (model->size > 0 || !scorer->family->shift_invariant) &&
        (!made->selected || run->job->inference == OCK_INFER_NAIVE))
        ock_covariance_store(&made->covariance, result);
    return OCK_OK;
}

/* A path's model is separated only where no penalty holds it: it is relaxed, its λ is 0, or its
 * kept columns separate the classes. Its own slopes are as large as the solver left them. */
static ock_status record_separated(ock_run_context *run, const ock_model *model, ock_error *error)
{
    const bool has_own_lambdas = run->job->lambda.count > 0 || run->job->command == OCK_SUBSET;
    if (!run->job->relax && (model->lambda > 0 || !has_own_lambdas)) {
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
    return record_model(run, refit.models, NULL, error);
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

static void warn_of_dispersion(ock_run_context *run)
{
    const double estimate = ock_result_number(run->result, "dispersion");
    if (!ock_is_overdispersed(
            (ock_dispersion){.p = ock_result_number(run->result, "dispersion_p")}))
        return;
    OCK_SCOPED(ock_buffer, warning);
    ock_buffer_print(&warning, "The counts are overdispersed (dispersion %.4g), so ", estimate);
    if (ock_result_fact_is(run->result, "standard_errors", "quasi"))
        ock_buffer_print(&warning, "the standard errors and tests are those of the quasi%s family.",
                         run->design->data.family->name);
    else if (run->job->robust || run->job->roles.cluster)
        ock_buffer_print(&warning, "the likelihood and the criteria mean little.");
    else
        ock_buffer_print(&warning, "with --dispersion fixed the p-values are too small.");
    if (ock_job_selects(run->job))
        ock_buffer_print(&warning, " Criteria such as AIC then choose too many terms; use %s.",
                         run->design->data.trials ? "--criterion cv" : "--family negbin");
    ock_result_warn(run->result, ock_buffer_text(&warning));
}

static void print_caveats(ock_run_context *run, const ock_table *table)
{
    warn_of_dispersion(run);
    if (ock_result_number(run->result, "theta") > POISSON_THETA)
        ock_result_warn(run->result, "Theta is in effect infinite: the counts vary no more than "
                                     "--family poisson allows.");
    if (ock_result_number(run->result, "aliased") > 0)
        ock_result_warn(run->result, "A term whose estimate is NA is aliased: it is constant, or "
                                     "earlier columns determine it.");
    if (ock_table_number(table, "firth", 0) == 1)
        ock_result_warn(run->result, "The estimates, and any tests, are those of Firth's penalised "
                                     "fit, which stays finite under separation.");
    ock_print_inference(run);
}

/* After a search, a standard error would invite the ordinary test. */
static const char *printed_fields(const ock_run_context *run, const ock_table *table)
{
    const bool selected = ock_job_selects(run->job);
    const char *last =
        ock_table_find(table, "ratio") ? "ratio ratio_lower ratio_upper vif" : "lower upper vif";
    if (ock_table_find(table, "boot_se"))
        last = "boot_se boot_lower boot_upper vif";
    return ock_arena_format(run->arena, "class term estimate %s p %s %s",
                            !selected || run->job->inference == OCK_INFER_NAIVE ? "se statistic"
                                                                                : "refit",
                            correction_of(run->job) == OCK_UNCORRECTED ? "" : "adjusted",
                            selected ? "lower upper ratio" : last);
}

void ock_print_coefficients(ock_run_context *run)
{
    const ock_table *table = ock_result_find(run->result, "coefficients");
    const bool selected = ock_job_selects(run->job);
    const char *fields = printed_fields(run, table);
    /* A penalised term of a multinomial model is 0 in most classes. */
    const bool hides_zeros = run->design->data.classes > 0 && !ock_table_find(table, "se");
    size_t *rows = OCK_NEW(run->arena, size_t, table->rows), count = 0;
    for (size_t row = 0; rows && row < table->rows; row++)
        if (!hides_zeros || ock_table_number(table, "estimate", row) != 0)
            rows[count++] = row;
    if (count > 0)
        ock_print_table(&run->result->text, table,
                        (ock_view){.fields = fields ? fields : "term estimate",
                                   .most_rows = selected ? MOST_PRINTED : MOST_PRINTED_BY_FIT,
                                   .rows = rows,
                                   .row_count = count});
    ock_print_terms_tests(run->result);
    print_caveats(run, table);
    const double misclassified = ock_result_number(run->result, "test_misclassification");
    const double auc = ock_result_number(run->result, "test_auc");
    if (!isnan(misclassified))
        ock_buffer_print(&run->result->text, "\nOn the test rows: misclassified %.4g",
                         misclassified);
    if (!isnan(auc))
        ock_buffer_print(&run->result->text, ", AUC %.4g", auc);
    ock_buffer_print(&run->result->text, "%s", isnan(misclassified) ? "" : "\n");
    const double concordance = ock_result_number(run->result, "test_concordance");
    if (!isnan(concordance))
        ock_buffer_print(&run->result->text, "\nOn the test rows: concordance %.4g\n", concordance);
}
