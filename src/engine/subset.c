/* The `subset` command. */
#include "engine/subset.h"

#include <math.h>

#include "base/util.h"
#include "engine/inclusion.h"
#include "job/shrinkage.h"
#include "report/text.h"

enum { MOST_SHOWN = 18 };

/* Predicted seconds on one core. A search within the budget is run to the end; a user who limits
 * the size is willing to wait longer. Of a longer search only the quickest sizes are proved. */
static const double BUDGET = 600, LIMITED_BUDGET = 3600, FALLBACK_BUDGET = 8;
/* The searches of a comparison or of all draws share this many, as long as each has the second. */
static const double STUDY_BUDGET = 22, LEAST_STUDY_SHARE = 0.2;

double ock_subset_fallback_budget(const ock_shape *shape)
{
    const double share = shape->repeats > 1 ? STUDY_BUDGET / (double)shape->repeats : INFINITY;
    return fmin(FALLBACK_BUDGET, fmax(share, LEAST_STUDY_SHARE));
}

bool ock_has_one_size(const ock_job *job)
{
    return ock_job_is_set(job, "max-size") && job->min_size == job->max_size && job->min_size > 0;
}

static ock_criterion default_criterion(const ock_job *job, const ock_shape *shape)
{
    return ock_is_wide(shape) && !job->nested && !ock_has_one_size(job) ? OCK_CV : OCK_BIC;
}

/* A criterion prunes across sizes only where every size is a candidate, and it scores the loss that
 * is minimised. */
ock_status ock_subset_options_of(const ock_job *job, const ock_choice *choice,
                                 const ock_shape *shape, ock_subset_options *options,
                                 ock_error *error)
{
    const bool limited = ock_job_is_set(job, "max-size");
    if (limited && job->min_size > job->max_size)
        return OCK_MISUSE(error, "--min-size %zu is more than --max-size %zu", job->min_size,
                          job->max_size);
    if ((job->min_size > 0 || ock_job_shrinks(job)) && (job->nested || job->inclusion))
        return OCK_MISUSE(error, "--%s and --%s exclude each other; give one",
                          job->min_size > 0 ? "min-size" : "shrink",
                          job->nested ? "nested" : "inclusion");
    if (job->min_size > shape->columns)
        return OCK_MISUSE(error, "--min-size %zu is more than the %zu candidate columns",
                          job->min_size, shape->columns);
    const ock_criterion criterion =
        job->min_size > 0 || ock_job_shrinks(job) ? OCK_CV : choice->criterion;
    *options = (ock_subset_options){.max_size = limited ? job->max_size : OCK_NONE,
                                    .min_size = job->min_size,
                                    .top = ock_max(job->top, 1),
                                    .hierarchy = job->hierarchy,
                                    .nested = job->nested,
                                    .only_best = job->only_best && criterion != OCK_CV,
                                    .criterion = criterion,
                                    .scale = choice->scale,
                                    .splits = shape->fits - 1,
                                    .time_limit = job->time_limit,
                                    .budget = shape->repeats > 1 ? ock_subset_fallback_budget(shape)
                                              : limited          ? LIMITED_BUDGET
                                                                 : BUDGET,
                                    .fallback_budget = ock_subset_fallback_budget(shape)};
    return OCK_OK;
}

static ock_status make(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error)
{
    ock_subset_options options;
    OCK_TRY(ock_subset_options_of(job, choice, shape, &options, error));
    *selector = ock_subset_selector(&options, arena);
    return *selector ? OCK_OK : OCK_NO_MEMORY(error);
}

/* Cross-validation and --nested score every size, of which --only-best shows the best few. */
static bool is_listed(const ock_job *job, const ock_tuning *tuning, size_t model)
{
    if (!job->only_best || tuning->path.count <= job->top || model == tuning->chosen)
        return true;
    size_t better = 1;
    for (size_t m = 0; m < tuning->path.count; m++)
        better += m != tuning->chosen && tuning->scores[m] < tuning->scores[model];
    return better < job->top && !isnan(tuning->scores[model]);
}

static void put_row(ock_table *table, const ock_run_context *run, const ock_choice *choice,
                    const ock_tuning *tuning, const double *objectives, size_t index)
{
    const ock_model *model = &tuning->path.models[index];
    ock_table_add_rows(table, 1);
    ock_put_integer(table, "size", model->size);
    ock_put_integer(table, "rank", model->rank);
    if (objectives)
        ock_put_real(table, "lambda", model->lambda);
    ock_put_real(table, "loss", model->loss);
    if (objectives) {
        ock_put_real(table, "objective", objectives[index]);
        ock_put_real(table, "df", model->df);
    }
    ock_put_real(table, "bound",
                 objectives && !(model->flags & OCK_UNPROVED) ? objectives[index] : model->bound);
    ock_put_flag(table, "proved", !(model->flags & OCK_UNPROVED));
    ock_put_model(table, choice, tuning, index);
    if (!run->design->data.family->quadratic)
        ock_put_flag(table, "separated", model->flags & OCK_SEPARATED);
    else
        ock_put_flag(table, "perfect", model->flags & OCK_PERFECT);
    ock_put_terms(table, &run->design->data, model);
}

/* Writes the runs of sizes whose best models are proved, or are not, as in "0-3, 70". Models at
 * another λ are passed over. */
static void print_sizes(const ock_path *path, double lambda, unsigned unproved, ock_buffer *text)
{
    const ock_model *first = NULL, *last = NULL;
    for (size_t m = 0; m <= path->count; m++) {
        const ock_model *model = m < path->count ? &path->models[m] : NULL;
        if (model && (model->rank > 1 || islessgreater(model->lambda, lambda)))
            continue;
        if (model && (model->flags & OCK_UNPROVED) == unproved) {
            first = first ? first : model;
            last = model;
        } else if (first) {
            ock_buffer_print(text, "%s%zu", text->size ? ", " : "", first->size);
            if (last != first)
                ock_buffer_print(text, "-%zu", last->size);
            first = NULL;
        }
    }
}

/* Whether the bounds leave no room for a better score than the chosen model's. */
static bool is_choice_proved(const ock_run_context *run, const ock_choice *choice,
                             const ock_tuning *tuning)
{
    const double best = tuning->scores[tuning->chosen];
    bool proved = choice->criterion != OCK_CV && !run->job->only_best &&
                  run->job->time_limit == 0 && !ock_job_shrinks(run->job);
    for (size_t m = 0; proved && m < tuning->path.count; m++) {
        const ock_model *model = &tuning->path.models[m];
        proved = ock_score(&tuning->scorer, choice->criterion, model->bound, model->df) >=
                 best - 1e-9 * fabs(best);
    }
    return proved;
}

static void explain_proofs(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning)
{
    const ock_path *path = &tuning->path;
    OCK_SCOPED(ock_buffer, proved);
    OCK_SCOPED(ock_buffer, unproved);
    const double lambda = path->models[tuning->chosen].lambda;
    print_sizes(path, lambda, 0, &proved);
    print_sizes(path, lambda, OCK_UNPROVED, &unproved);
    if (unproved.size == 0)
        return;
    const char *cause = run->executor->stopped ? "The search was stopped."
                        : run->job->time_limit > 0
                            ? "The time limit ended the search."
                            : "Proving every size would take very long; --time-limit SECONDS "
                              "searches on for that long.";
    ock_result_note(
        run->result,
        "%sSizes proved%s: %s. Not proved: %s; these are the best models found, and none "
        "has %s below `bound`. %s",
        is_choice_proved(run, choice, tuning)
            ? "No model of any size beats the chosen one by the criterion. "
            : "",
        isnan(lambda) ? "" : " at the chosen lambda", proved.size ? proved.data : "none",
        unproved.data, isnan(lambda) ? "a loss" : "an objective", cause);
}

ock_status ock_tabulate_subsets(ock_run_context *run, const ock_choice *choice,
                                const ock_tuning *tuning, const double *objectives,
                                ock_error *error)
{
    const ock_path *path = &tuning->path;
    if (ock_job_is_set(run->job, "max-size") && path->models[0].size > run->job->max_size)
        return OCK_MISUSE(error, "the kept terms have %zu coefficients, more than --max-size %zu",
                          path->models[0].size, run->job->max_size);
    if (path->models[0].size < run->job->min_size && !run->executor->stopped &&
        run->job->time_limit == 0)
        return OCK_MISUSE(error,
                          "no model has a size that --min-size %zu allows; the nearest has %zu "
                          "coefficients",
                          run->job->min_size, path->models[0].size);
    ock_table *table = ock_result_add(run->result, "models");
    size_t unproved = 0;
    for (size_t m = 0; m < path->count; m++) {
        unproved += (path->models[m].flags & OCK_UNPROVED) != 0;
        if (is_listed(run->job, tuning, m))
            put_row(table, run, choice, tuning, objectives, m);
    }
    ock_result_set_number(run->result, "unproved_models", (double)unproved);
    const char *fields =
        ock_arena_format(run->arena, "size%s lambda loss objective%s %s cv cv_se terms",
                         run->job->top > 1 ? " rank" : "", unproved ? " bound proved" : "",
                         choice->criterion == OCK_CV ? "" : ock_criterion_names[choice->criterion]);
    OCK_CHECK_MEMORY(run->arena, error);
    ock_print_table(
        &run->result->text, table,
        (ock_view){.fields = fields, .mark = "chosen", .most_rows = MOST_SHOWN, .near_mark = true});
    explain_proofs(run, choice, tuning);
    const ock_model *last = &path->models[path->count - 1];
    if ((last->flags & OCK_AT_LIMIT) && !ock_job_is_set(run->job, "max-size"))
        ock_result_note(run->result, "The sizes stop at %zu; --max-size sets another limit.",
                        last->size);
    return OCK_OK;
}

static ock_status tabulate(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error)
{
    OCK_TRY(ock_tabulate_subsets(run, choice, tuning, NULL, error));
    return run->job->inclusion ? ock_tabulate_inclusion(run, error) : OCK_OK;
}

/* ---- Cost ---- */

/* In seconds: a guess at a linear search that is believed, and the set-up that a dry run may do. */
static const double PLAINLY_QUICK = 0.005, LONGEST_DRY_RUN = 20;
/* Samples of a tree more often miss its large parts than overrate them. */
static const double TREE_MARGIN = 2;
/* Local search and planning add about half to a budget that is used up. */
static const double WITH_LOCAL_SEARCH = 1.5;

static bool is_tiny(const ock_shape *shape)
{
    return shape->columns <= OCK_TINY_COLUMNS || shape->terms <= OCK_TINY_TERMS;
}

static double fit_seconds(const ock_shape *shape, size_t height, size_t size)
{
    const size_t coefficients = size * (shape->classes > 0 ? shape->classes - 1 : 1);
    return 1e-9 * ock_subset_work_of_fit(shape->family, shape->rows, height, coefficients);
}

static double stored_numbers(const ock_shape *shape)
{
    return ock_subset_stored_numbers(shape->rows, shape->columns, shape->packed, shape->entries);
}

static bool is_unfactored(const ock_job *job, const ock_shape *shape)
{
    return !ock_job_shrinks(job) &&
           ock_subset_is_unfactored(shape->family, shape->rows, shape->columns, shape->terms,
                                    stored_numbers(shape));
}

static size_t largest_size(const ock_job *job, const ock_shape *shape)
{
    const size_t height = ock_min(shape->rows, shape->columns + 1);
    const size_t limit = ock_job_is_set(job, "max-size") ? job->max_size
                         : shape->columns > OCK_MOST_UNCAPPED && !is_tiny(shape)
                             ? OCK_DEFAULT_LARGEST
                             : height;
    return ock_min(height, limit);
}

/* Seconds for one sample's factor or, without one, for the products that local search needs. An
 * iterative fit needs them anew at each size. */
static double product_seconds(const ock_job *job, const ock_shape *shape)
{
    const double n = (double)shape->rows, p = (double)shape->columns;
    if (!is_unfactored(job, shape))
        return 2e-10 * n * p * fmin(n, p + 1);
    const double k = (double)largest_size(job, shape);
    const double pass = shape->entries > 0 ? 1e-9 * (double)shape->entries : 5e-11 * n * p;
    return pass * (20 + (shape->family->quadratic ? 3 * k : k * k / 2)) + 1e-8 * p * k * k;
}

/* Seconds for that and about two exact fits of each size, in all samples. */
static double set_up_seconds(const ock_job *job, const ock_shape *shape)
{
    const size_t height =
        is_unfactored(job, shape) ? shape->rows : ock_min(shape->rows, shape->columns + 1);
    const size_t largest = largest_size(job, shape);
    const double sizes = fmin((double)largest, pow(2, (double)shape->terms));
    const double fit = fit_seconds(shape, height, largest);
    const bool every_size = !job->only_best || shape->fits > 1;
    return (double)shape->fits *
           (product_seconds(job, shape) + (every_size ? sizes * fit * 2 / 3 : fit));
}

/* A tree's size depends on the data far more than on their shape. Typically it doubles with every
 * three terms of a linear model, and every two of another. */
static double search_seconds(const ock_job *job, const ock_shape *shape)
{
    const double terms = (double)shape->terms;
    const double node = fit_seconds(shape, 0, shape->columns);
    const double trees =
        (double)shape->fits *
        (shape->family->quadratic ? 1e-7 * pow(2, terms / 3) : node / 8 * pow(2, terms / 2));
    if (job->time_limit > 0)
        return is_tiny(shape) ? fmin(trees, job->time_limit) : job->time_limit;
    const bool is_plain = shape->family->quadratic && shape->terms == shape->columns;
    return is_tiny(shape) || (is_plain && trees < PLAINLY_QUICK)
               ? trees
               : WITH_LOCAL_SEARCH * ock_subset_fallback_budget(shape);
}

/* Each sample that is searched at once has its standardised columns and some rows of products. */
static double unfactored_bytes(const ock_job *job, const ock_shape *shape)
{
    const double n = (double)shape->rows, p = (double)shape->columns, fits = (double)shape->fits;
    const double at_once =
        fits * n * p <= OCK_MOST_SHARED_NUMBERS ? fits : fmin(fits, shape->threads);
    const double k = (double)largest_size(job, shape);
    return at_once * (13 * stored_numbers(shape) + 8 * p * (100 + 6 * k) + 8 * n * (100 + 3 * k));
}

static double factored_bytes(const ock_job *job, const ock_shape *shape)
{
    const double n = (double)shape->rows, p = (double)shape->columns, height = fmin(n, p + 1);
    const double fits = (double)shape->fits, inverted = fmin(p, 1024);
    const double shared = OCK_MOST_SHARED_NUMBERS;
    const double factors = 8 * height * p * (3 + fmin(fits, fmax(1, 2 * shared / (height * p))));
    const double nodes = p < n ? 64 * inverted * inverted * fmin(p / 4, 16) : 32 * height * p;
    const double copies = shape->family->quadratic
                              ? 0
                              : 8 * n * p * fmin(fits, fmax(shape->threads, shared / (n * p)));
    return factors + (job->nested ? 0 : copies + shape->threads * nodes);
}

static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    const double search = job->nested ? 0 : search_seconds(job, shape);
    const double set_up = set_up_seconds(job, shape);
    const bool is_timed = job->time_limit > 0 && search == job->time_limit;
    return (ock_cost){
        .bytes =
            is_unfactored(job, shape) ? unfactored_bytes(job, shape) : factored_bytes(job, shape),
        .seconds = is_timed ? search : set_up + search,
        .least_seconds = is_timed ? search : set_up / (double)shape->fits,
        .plan = job->nested ? "one fit for each number of terms" : "branch and bound",
        .caveat = job->nested || is_timed ? NULL : "a search's time depends greatly on the data",
        .remedy = "--screen-top N leaves fewer columns"};
}

/* The shape says little of a tree, so the dry run plans the search as the real run will. */
static ock_status refine_cost(ock_run_context *run, ock_cost *cost, ock_error *error)
{
    const ock_job *job = run->job;
    ock_shape shape = ock_shape_of(run);
    if (job->nested || job->time_limit > 0 || job->screen_top > 0 || ock_job_shrinks(job) ||
        is_tiny(&shape) || cost->least_seconds > LONGEST_DRY_RUN)
        return OCK_OK;
    ock_setup setup;
    ock_forecast forecast;
    OCK_TRY(ock_set_up(job, run->design, &shape, run->arena, &setup, error));
    OCK_TRY(ock_subset_forecast(setup.selector, &run->design->training, shape.threads, &forecast,
                                error));
    if (setup.choice.resample || setup.choice.criterion == OCK_CV)
        shape.fits += ock_scheme_splits(&setup.choice.scheme, shape.rows);
    const double fits = (double)shape.fits;
    const double first = set_up_seconds(job, &shape) / fits + forecast.first_models;
    cost->seconds = fits * (first + forecast.attempts + TREE_MARGIN * forecast.trees);
    /* Each rank prepares every sample, on one thread for each. */
    cost->least_seconds = first * (1 + ceil((fits - 1) / shape.threads)) + forecast.attempts;
    if (forecast.attempts > 0) {
        cost->plan = "local search, then branch and bound as far as a fixed amount of work goes";
        cost->caveat = "less if the proofs come early";
    }
    return OCK_OK;
}

const ock_method ock_subset_method = {
    default_criterion, make, tabulate, cost, .refine_cost = refine_cost, .unpenalised = true};
