#include "engine/ridge.h"

#include "base/util.h"
#include "data/shared_grams.h"
#include "engine/penalised.h"
#include "select/ridge.h"
#include "select/ridge/loss.h"
#include "select/ridge/system.h"

static const double rss_factor = 1;

static ock_ridge_settings settings_of(const ock_job *job)
{
    return (ock_ridge_settings){.grid = ock_grid_spec_of(job, rss_factor),
                                .distribute = job->distribute,
                                .nonnegative = job->nonnegative,
                                .unstandardised = !job->standardize,
                                .exact_df = ock_chooses_by_df(job)};
}

static ock_status make(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error)
{
    const ock_ridge_settings settings = settings_of(job);
    if (choice->criterion == OCK_GCV &&
        (!shape->family->quadratic || choice->scale == OCK_SCALE_CP))
        return OCK_MISUSE(error, "--criterion gcv is for a linear model, without --scale cp; use "
                                 "cv or aic");
    *selector = ock_ridge_selector(&settings, arena);
    return *selector ? OCK_OK : OCK_NO_MEMORY(error);
}

/* Adds a field of missing values to a finished table; NULL when memory has run out. */
static double *add_values(ock_result *result, const char *table, const char *field)
{
    const ock_field *added =
        ock_table_add_field(ock_result_add(result, table), field, OCK_REAL, NULL);
    return added ? added->values : NULL;
}

/* The residual variance, on the degrees of freedom that the fit leaves; 1 in other families. */
static double dispersion_of(const ock_model *model, const ock_sample *sample)
{
    const double spare = (double)sample->count - 1 - model->df;
    if (!sample->data->family->quadratic)
        return 1;
    return spare > 1e-6 ? model->loss / spare : NAN;
}

static double prior_variance(const ock_model *model, const ock_sample *sample)
{
    return dispersion_of(model, sample) / (ock_sample_total_weight(sample) * model->lambda);
}

static ock_status extend_path(ock_run_context *run, const ock_path *path, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    const bool linear = sample->data->family->quadratic;
    double *gcv = add_values(run->result, "path", "gcv");
    double *sigma2 = add_values(run->result, "path", "sigma2");
    double *tau2 = add_values(run->result, "path", "tau2");
    if (!gcv || !sigma2 || !tau2)
        return OCK_NO_MEMORY(error);
    for (size_t m = 0; m < path->count; m++) {
        gcv[m] = linear ? ock_ridge_gcv(&path->models[m], sample) : NAN;
        sigma2[m] = linear ? dispersion_of(&path->models[m], sample) : NAN;
        tau2[m] = prior_variance(&path->models[m], sample);
    }
    return OCK_OK;
}

static ock_status add_posterior(ock_run_context *run, const ock_tuning *tuning, ock_error *error)
{
    const ock_sample *sample = &run->design->training;
    const ock_model *model = &tuning->path.models[tuning->chosen];
    const double dispersion = dispersion_of(model, sample), prior = prior_variance(model, sample);
    double *deviations = add_values(run->result, "coefficients", "posterior_sd");
    if (!deviations)
        return OCK_NO_MEMORY(error);
    const ock_ridge_settings settings = settings_of(run->job);
    bool known = !(model->flags & OCK_SEPARATED) &&
                 (tuning->path.system || ock_ridge_has_posterior(&settings, sample));
    OCK_TRY(ock_executor_share_value(run->executor, &known, sizeof known, error));
    if (known)
        OCK_TRY(ock_ridge_posterior(sample, model, tuning->path.system, run->job->distribute,
                                    run->executor, deviations, error));
    for (size_t i = 0; known && i <= model->size; i++)
        deviations[i] = sqrt(dispersion * deviations[i]);
    if (sample->data->family->quadratic) {
        ock_result_set_number(run->result, "sigma2", dispersion);
        ock_result_set_number(run->result, "gcv", ock_ridge_gcv(model, sample));
    }
    ock_result_set_number(run->result, "tau2", prior);
    return OCK_OK;
}

static ock_status tabulate(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error)
{
    /* First, so that its matrix is gone before the long table of coefficients is made. */
    OCK_TRY(add_posterior(run, tuning, error));
    const ock_ridge_system *system = tuning->path.system;
    OCK_TRY(ock_tabulate_path(run, choice, tuning, rss_factor,
                              system ? system->problem.moments : NULL, error));
    OCK_TRY(extend_path(run, &tuning->path, error));
    ock_print_path(run, choice, tuning);
    const double prior = ock_result_number(run->result, "tau2");
    if (isfinite(prior))
        ock_buffer_print(&run->result->text,
                         "As a prior on the standardised coefficients, the chosen lambda is a "
                         "variance tau2 of %.6g.\n",
                         prior);
    return OCK_OK;
}

typedef struct {
    double n, p, order, lambdas, splits;
    double busy;         /* threads that each hold a fit */
    double form, reduce; /* seconds for one matrix */
    bool wide;
} sizes;

static ock_cost glm_cost(sizes of)
{
    enum { KNOTS = 40 };
    const double square = of.order * of.order;
    const double fit = of.wide * of.form +
                       of.lambdas * of.n * of.order * (6e-10 + of.order / 2e12) +
                       of.wide * of.lambdas * of.reduce / 30;
    return (ock_cost){.bytes = 8 * square * (of.wide + (3 + 3 * of.wide) * of.busy) +
                               of.busy * fmin(8 * of.n * of.order, OCK_RIDGE_CACHE_BYTES),
                      .seconds = (1 + of.splits) * fit +
                                 fmin(of.lambdas, KNOTS) * (of.n * square / 3e10 + of.reduce / 3),
                      .plan = of.wide ? "Newton's method on a factor of the kernel matrix"
                                      : "Newton's method, several values of lambda at a time"};
}

static ock_cost kernel_cost(sizes of)
{
    const double split = fmin(of.form + of.reduce, 15e-9 * of.n * of.p);
    return (ock_cost){.bytes = 8 * of.order * of.order * 1.5,
                      .seconds = 2 * of.form + 1.5 * of.reduce + of.lambdas * of.n * of.p / 5e9 +
                                 of.splits * split,
                      .plan = "a tridiagonal reduction of each sample's kernel matrix",
                      .caveat = "strongly correlated columns take a few times longer"};
}

static ock_cost gram_cost(sizes of)
{
    const double square = of.order * of.order;
    const bool pooled = ock_keeps_fold_grams((size_t)of.n, (size_t)of.p, (size_t)of.splits);
    return (ock_cost){.bytes = 8 * square * (2 + pooled * of.splits + 2 * of.busy),
                      .seconds = of.form * (pooled ? 1 : 2) + of.reduce * (1.5 + of.splits / 2),
                      .plan = "a tridiagonal reduction of each sample's Gram matrix"};
}

static ock_cost matrix_cost(const ock_job *job, const ock_shape *shape)
{
    const double n = (double)shape->rows, p = (double)shape->columns, order = fmin(n, p);
    const bool linear = shape->family->quadratic;
    const double splits = linear && job->cv == 0 ? 0 : (double)shape->fits - 1;
    const sizes of = {.n = n,
                      .p = p,
                      .order = order,
                      .lambdas =
                          (double)(job->lambda.count ? job->lambda.count : job->lambda_count),
                      .splits = splits,
                      .busy = fmin(1 + splits, shape->threads),
                      .form = n * p * order / 3e10,
                      .reduce = order * order * order / 1.4e10,
                      .wide = p > n};
    ock_cost total = !linear ? glm_cost(of) : of.wide ? kernel_cost(of) : gram_cost(of);
    if (linear && ock_should_spread(job->distribute, (size_t)order, shape->ranks)) {
        total.bytes = 8 * order * order / shape->ranks;
        total.plan = "a tridiagonal reduction, spread over the ranks by ScaLAPACK";
    }
    const double of_path = 8 * (5 + 2 * of.busy) * of.lambdas * p;
    total.remedy = linear && total.bytes > of_path
                       ? "spread the matrix over the ranks of more hosts"
                       : "lower --lambda-count, or pass --screen-top";
    total.bytes += of_path + 8 * of.busy * 512 * order;
    return total;
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    ock_ridge_settings settings = settings_of(job);
    const size_t sparse_order = shape->nonzeros > 0 ? ock_min(shape->rows, shape->columns) : 0;
    if (!ock_ridge_suits_matrix(&settings, shape->family, sparse_order))
        return ock_proximal_cost(job, shape, 0);
    ock_cost total = matrix_cost(job, shape);
    settings.exact_df = false;
    if (!ock_ridge_suits_matrix(&settings, shape->family, sparse_order))
        total.remedy = OCK_EXACT_DF_REMEDY;
    return total;
}

const ock_method ock_ridge_method = {
    .make = make, .tabulate = tabulate, .cost = cost, .has_gcv = true};
