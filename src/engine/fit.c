#include "engine/fit.h"

#include <ctype.h>

#include "base/sort.h"
#include "base/util.h"
#include "model/classify.h"
#include "model/inference.h"
#include "model/spread_fit.h"
#include "prob/tails.h"
#include "select/full.h"

/* Belsley, Kuh and Welsch (1980) call the dependence strong from here. */
static const double COLLINEAR = 30;

static ock_criterion default_criterion(const ock_job *job, const ock_shape *shape)
{
    (void)job;
    (void)shape;
    return OCK_AIC;
}

static ock_status make(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error)
{
    (void)choice;
    (void)shape;
    (void)arena;
    (void)error;
    const bool needs_root = job->robust || job->roles.cluster; /* which a spread fit lacks */
    *selector = ock_full_selector(needs_root ? OCK_DISTRIBUTE_NEVER : job->distribute);
    return OCK_OK;
}

/* ---- The bootstrap ---- */

/* Interpolated as by R's default, type 7. */
static double quantile(const double *sorted, size_t count, double share)
{
    if (count < 2)
        return NAN;
    const double place = share * (double)(count - 1);
    const size_t below = ock_min((size_t)place, count - 2);
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

enum { BOOT_SE, BOOT_LOWER, BOOT_UPPER, BOOT_DRAWS, BOOT_FIELDS };

/* The standard error and percentile interval (Efron and Tibshirani 1993) from the draws that have
 * the coefficient. */
static void summarise_draws(const double *draws, size_t count, double level, double *sorted,
                            ock_field *fields, size_t row)
{
    ock_tally tally = {0};
    for (size_t d = 0; d < count; d++)
        if (!isnan(draws[d])) {
            sorted[tally.count] = draws[d];
            ock_tally_add(&tally, draws[d], 1);
        }
    ock_sort_ascending(tally.count, sorted);
    fields[BOOT_SE].values[row] = ock_tally_se(&tally, tally.count) * sqrt(tally.weight);
    fields[BOOT_LOWER].values[row] = quantile(sorted, tally.count, level / 2);
    fields[BOOT_UPPER].values[row] = quantile(sorted, tally.count, 1 - level / 2);
    fields[BOOT_DRAWS].values[row] = tally.weight;
}

static ock_status add_bootstrap(ock_run_context *run, const ock_table *draws, ock_error *error)
{
    static const char *const names[BOOT_FIELDS] = {"boot_se", "boot_lower", "boot_upper",
                                                   "boot_draws"};
    ock_table *table = ock_result_add(run->result, "coefficients");
    double *sorted = OCK_NEW(run->arena, double, draws->rows), separated = 0;
    for (size_t f = 0; f < BOOT_FIELDS; f++)
        ock_table_add_field(table, names[f], f == BOOT_DRAWS ? OCK_INTEGER : OCK_REAL, NULL);
    OCK_CHECK_MEMORY(run->arena, error);
    OCK_CHECK_MEMORY(table, error);
    ock_field *fields = table->fields + table->field_count - BOOT_FIELDS;
    for (size_t row = 0, next = 0; row < table->rows; row++)
        if (ock_table_number(table, "aliased", row) != 1)
            summarise_draws(draws->fields[next++].values, draws->rows, run->job->level, sorted,
                            fields, row);
    for (size_t d = 0; d < draws->rows; d++)
        separated += draws->fields[draws->field_count - 1].values[d];
    if (separated > 0)
        ock_result_note(run->result,
                        "%.0f of the %zu bootstrap draws are separated and use Firth's fit.",
                        separated, draws->rows);
    return OCK_OK;
}

/* ---- The model as a whole ---- */

/* Against the intercept alone: by F where a variance was estimated, else by the likelihood ratio.
 */
static void test_all_slopes(ock_result *result, ock_family family, const ock_model *model)
{
    const double size = (double)model->size * fmax((double)model->classes - 1, 1),
                 spare = ock_result_number(result, "residual_df");
    const double gain =
        size > 0 ? fmax(ock_result_number(result, "null_loss") - model->loss, 0) : NAN;
    const bool linear = family->quadratic || ock_result_fact_is(result, "standard_errors", "quasi");
    const double variance = ock_result_number(result, family->quadratic ? "sigma2" : "dispersion");
    const double statistic = linear ? gain / size / variance : gain;
    const double p =
        exp(linear ? ock_f_log_p(statistic, size, spare) : ock_chi_squared_log_p(statistic, size));
    ock_result_set_number(result, "model_statistic", statistic);
    ock_result_set_number(result, "model_p", p);
    if (!isnan(p))
        ock_buffer_print(&result->text, "Against %s: %s %.6g, p %.4g\n",
                         family->shift_invariant ? "no terms" : "the intercept alone",
                         linear ? "F" : "chi-squared", statistic, p);
}

static void print_keys(ock_result *result, size_t count, const char *const *keys)
{
    for (size_t i = 0, printed = 0; i < count; i++)
        if (!isnan(ock_result_number(result, keys[i])))
            ock_buffer_print(&result->text, "%s%s %.7g", printed++ ? ", " : "", keys[i],
                             ock_result_number(result, keys[i]));
    ock_buffer_print(&result->text, "\n");
}

static void print_measures(ock_result *result, ock_family family, const ock_model *model)
{
    static const char *const quality[] = {"sigma2",
                                          "dispersion",
                                          "theta",
                                          "r_squared",
                                          "adjusted_r_squared",
                                          "misclassification",
                                          "concordance",
                                          "auc",
                                          "condition_number"};
    static const char *const criteria[] = {"log_likelihood", "aic", "bic"};
    const char *loss = family->loss_name;
    ock_buffer_print(&result->text, "\n%c%s %.8g", toupper(*loss), loss + 1, model->loss);
    if (ock_is_by_row(family))
        ock_buffer_print(&result->text, " on %.0f degrees of freedom",
                         ock_result_number(result, "residual_df"));
    ock_buffer_print(&result->text, "\n");
    print_keys(result, OCK_COUNT(quality), quality);
    print_keys(result, OCK_COUNT(criteria), criteria);
}

static ock_status describe_columns(ock_run_context *run, const ock_path *path, ock_error *error)
{
    const size_t aliased = run->design->data.column_count - path->models->size;
    double condition = path->precision ? path->precision->condition : NAN;
    if (!path->precision)
        OCK_TRY(ock_collinearity(path->models, path->information, &condition, error));
    ock_result_set_number(run->result, "condition_number", condition);
    if (!ock_job_is_set(run->job, "screen-top"))
        ock_result_set_number(run->result, "aliased", (double)aliased);
    if (condition > COLLINEAR)
        ock_result_note(run->result, "The columns are collinear (condition number %.3g)%s.",
                        condition,
                        path->models->classes ? "" : "; vif shows which estimates that widens");
    return OCK_OK;
}

static ock_status tabulate(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error)
{
    (void)choice;
    const ock_path *path = &tuning->path;
    const ock_family family = run->design->data.family;
    OCK_TRY(describe_columns(run, path, error));
    if (path->trail.rows > 0)
        OCK_TRY(add_bootstrap(run, &path->trail, error));
    if (ock_has_classes(family)) {
        ock_classification quality;
        OCK_TRY(ock_classify(path->models, &run->design->training, &quality, error));
        ock_result_set_number(run->result, "misclassification", quality.misclassified);
        if (family->binary)
            ock_result_set_number(run->result, "auc", quality.auc);
    }
    print_measures(run->result, family, path->models);
    if (!ock_job_is_set(run->job, "screen-top") && !run->job->robust && !run->job->roles.cluster)
        test_all_slopes(run->result, family, path->models);
    return OCK_OK;
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    const double blocks = fmax((double)shape->classes - 1, 1), n = (double)shape->rows;
    const double p = blocks * ((double)shape->columns + 1), rank = fmin(blocks * n, p);
    const bool linear = shape->family->quadratic, draws = ock_job_is_set(job, "bootstrap");
    /* With more than half as many columns as rows, separation is all but certain. */
    const double iterations = (shape->family->fit_theta ? 30 : 8) * (2 * p > n ? 10 : 1);
    const double fits = (double)shape->fits, passes = !linear ? iterations * fits
                                                      : draws ? fits
                                                              : fmin(fits, 2);
    if (linear && ock_should_spread(job->distribute, (size_t)rank, shape->ranks)) {
        const double width = fmin(p, 2 * n);
        return (ock_cost){.bytes = 8 * width * ((width + fmin(n, 2 * width)) / shape->ranks + 1024),
                          .seconds =
                              (job->cv == 0 ? 2 : fits) * n * width * width / 8e9 * shape->threads,
                          .plan = "a QR factor, spread over the ranks by ScaLAPACK",
                          .caveat = "aliased columns double that",
                          .remedy = "use more hosts"};
    }
    const double busy = fmin(fits, shape->threads), triangle = (linear ? 4 : 6) * rank * p;
    return (ock_cost){.bytes =
                          8 * (busy * (triangle + 8 * n) + shape->threads * rank * (rank + 1024) +
                               (draws ? 2 * fits * rank : 0)),
                      .seconds = passes * n * p * (rank / 3e10 + 2e-9) + rank * rank * rank / 2e10,
                      .plan = linear ? "a QR factor, a tile of rows at a time"
                                     : "Newton's method, a tile of rows at a time",
                      .caveat = linear ? "collinear columns take about four times as long"
                                       : "separated classes take about ten times as long"};
}

const ock_method ock_fit_method = {default_criterion,   make, tabulate, cost, .unpenalised = true,
                                   .single_model = true};
