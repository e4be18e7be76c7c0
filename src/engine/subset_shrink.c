#include "engine/subset_shrink.h"

#include <math.h>

#include "base/util.h"
#include "engine/subset.h"
#include "job/shrinkage.h"

/* Seconds of counted work for the proofs, where the user limits the sizes from above or from both
 * sides. Such a search cannot be predicted, so it is always given up after a fixed amount. */
static const double LIMITED_BUDGET = 30, RANGE_BUDGET = 120;

/* The job has been checked by now, or `make` will refuse it. */
static size_t count_lambdas(const ock_job *job)
{
    ock_shrinkages lambdas;
    ock_error later;
    return ock_job_shrinkages(job, &lambdas, &later) == OCK_OK ? lambdas.count : 1;
}

/* Shrinkage leaves signal in the residuals, which a criterion would add terms to pick up. */
static ock_criterion default_criterion(const ock_job *job, const ock_shape *shape)
{
    (void)shape;
    return count_lambdas(job) == 1 && ock_has_one_size(job) ? OCK_BIC : OCK_CV;
}

static bool works_on_columns(const ock_shape *shape)
{
    return ock_shrink_needs_columns(shape->family, shape->rows, shape->columns,
                                    !shape->packed && shape->entries == 0);
}

static double proof_seconds(const ock_job *job, const ock_shape *shape)
{
    if (shape->repeats > 1 || !ock_job_is_set(job, "max-size"))
        return ock_subset_fallback_budget(shape);
    return job->min_size > 0 ? RANGE_BUDGET : LIMITED_BUDGET;
}

static ock_status make(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error)
{
    if (shape->family->by_class || shape->family->fit_theta)
        return OCK_MISUSE(error,
                          "--shrink does not take a %s model; it takes linear, logistic, Poisson "
                          "and Cox models",
                          shape->family->model_name);
    ock_shrinkages lambdas;
    ock_subset_options options;
    OCK_TRY(ock_job_shrinkages(job, &lambdas, error));
    OCK_TRY(ock_subset_options_of(job, choice, shape, &options, error));
    options.budget = options.fallback_budget = proof_seconds(job, shape);
    *selector = ock_shrunken_selector(&options, lambdas.count, lambdas.values, arena);
    return *selector ? OCK_OK : OCK_NO_MEMORY(error);
}

/* `squares` is by column, and has those that were needed so far. A chosen column is not constant.
 */
static ock_status find_objective(const ock_sample *sample, const ock_model *model, double *squares,
                                 double *objective, ock_error *error)
{
    const ock_dataset *data = sample->data;
    *objective = model->loss;
    for (size_t i = 0; i < model->size; i++) {
        const size_t column = model->columns[i];
        if (data->terms[data->columns[column].term].keep)
            continue;
        if (squares[column] == 0) {
            ock_moments moments;
            const ock_block block = {.width = 1, .first = column};
            OCK_TRY(ock_sample_moments(sample, block, 1, &moments, error));
            squares[column] = moments.squares;
        }
        *objective += model->lambda * model->slopes[i] * model->slopes[i] * squares[column];
    }
    return OCK_OK;
}

static ock_status tabulate(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_path *path = &tuning->path;
    double *squares = OCK_NEW(&arena, double, run->design->data.column_count);
    double *objectives = OCK_NEW(&arena, double, path->count);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t m = 0; m < path->count; m++)
        OCK_TRY(find_objective(&run->design->training, &path->models[m], squares, &objectives[m],
                               error));
    ock_result_set_number(run->result, "lambda", path->models[tuning->chosen].lambda);
    ock_result_set_number(run->result, "objective", objectives[tuning->chosen]);
    ock_result_set_number(run->result, "df", path->models[tuning->chosen].df);
    if (run->job->inference != OCK_INFER_NONE)
        ock_result_note(run->result, "Shrunken estimates have no p-values or intervals.");
    return ock_tabulate_subsets(run, choice, tuning, objectives, error);
}

/* ---- Cost ---- */

/* Seconds for an entry of a pass over all columns, and of a product among a few. */
static const double PASS_SECONDS = 1e-10, SPARSE_SECONDS = 1.5e-9, PRODUCT_SECONDS = 1e-10;
/* Local search makes about this many passes and fits for each size, and setting up this many. */
static const double PASSES_FOR_A_SIZE = 6, SET_UP_PASSES = 40;
/* The columns that a step of local search multiplies by the model's. */
static const double SHORTLISTED = 150;
/* Bytes that each thread may copy of dense columns, and that it needs for each column besides. */
static const double CACHE_BYTES = 128 << 20, COLUMN_BYTES = 300;

static size_t largest_size(const ock_job *job, const ock_shape *shape)
{
    const bool is_capped = shape->columns > shape->kept_columns + 2 * (size_t)OCK_SHRUNKEN_LARGEST;
    const size_t usual = is_capped
                             ? ock_max(job->min_size, shape->kept_columns + OCK_SHRUNKEN_LARGEST)
                             : shape->columns;
    return ock_min(shape->columns, ock_job_is_set(job, "max-size") ? job->max_size : usual);
}

static ock_cost cost_on_columns(const ock_job *job, const ock_shape *shape)
{
    const double n = (double)shape->rows, p = (double)shape->columns, fits = (double)shape->fits;
    const double k = (double)largest_size(job, shape), entries = (double)shape->entries;
    const double pass = entries > 0 ? SPARSE_SECONDS * entries : PASS_SECONDS * n * p;
    const double steps = shape->family->quadratic ? 1 : shape->family->survival ? 14 : 6;
    const double fit = PRODUCT_SECONDS * n * (k / 2 + 10) * (steps * k + fmin(p, SHORTLISTED));
    const double first = SET_UP_PASSES * pass + PASSES_FOR_A_SIZE * k * (pass + 1e-7 * p + fit);
    const bool is_tiny = shape->columns <= OCK_TINY_COLUMNS || shape->terms <= OCK_TINY_TERMS;
    const double proofs =
        is_tiny ? fits * fit * pow(2, (double)shape->terms / 2) / 4 : proof_seconds(job, shape);
    const double together = fmin(fits, fmax(shape->threads, OCK_MOST_SHARED_NUMBERS / (n * p)));
    const double own =
        COLUMN_BYTES * p + (entries > 0 ? 12 * entries : fmin(CACHE_BYTES, 8 * n * p));
    const double shared = entries > 0 || shape->packed ? 0 : 2 * n * p;
    return (ock_cost){.bytes = together * (shared + own + 8 * k * p) + shape->threads * own,
                      .seconds = fits * first * (double)count_lambdas(job) + proofs,
                      .least_seconds = first * (double)count_lambdas(job),
                      .plan = "local search, then branch and bound on the perspective relaxation",
                      .caveat = "less if the proofs come early",
                      .remedy = "use fewer --threads, or pass --screen-top"};
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    ock_cost total = cost_on_columns(job, shape);
    if (!works_on_columns(shape)) {
        ock_job untimed = *job;
        untimed.time_limit = 0;
        const ock_cost plain = ock_subset_method.cost(&untimed, shape);
        const double lambdas = (double)count_lambdas(job);
        total.bytes = plain.bytes + 16 * pow((double)shape->columns, 2);
        total.least_seconds = lambdas * plain.least_seconds;
        const double set_up = (double)shape->fits * total.least_seconds;
        total.seconds =
            plain.seconds < 1 ? lambdas * plain.seconds : set_up + 1.5 * proof_seconds(job, shape);
        total.plan = plain.plan;
    }
    if (job->time_limit > 0 && total.seconds > 1)
        total.seconds = total.least_seconds = job->time_limit;
    return total;
}

const ock_method ock_shrunken_subset_method = {default_criterion, make, tabulate, .cost = cost};
