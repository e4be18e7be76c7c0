/* The `subset` command. */
#include "engine/subset.h"

#include <math.h>

#include "base/util.h"
#include "engine/inclusion.h"
#include "report/text.h"
#include "select/subset/subset.h"

enum { MOST_SHOWN = 18 };

/* Predicted seconds on one core. A search within the budget is run to the end; a user who limits
 * the size is willing to wait longer. Of a longer search only the quickest sizes are proved. */
static const double BUDGET = 600, LIMITED_BUDGET = 3600, FALLBACK_BUDGET = 8;

static ock_criterion default_criterion(const ock_job *job, const ock_shape *shape)
{
    return ock_is_wide(shape) && !job->nested ? OCK_CV : OCK_BIC;
}

static ock_status make(const ock_job *job, const ock_choice *choice, const ock_shape *shape,
                       ock_arena *arena, const ock_selector **selector, ock_error *error)
{
    const bool limited = ock_job_is_set(job, "max-size");
    const ock_subset_options options = {.max_size = limited ? job->max_size : OCK_NONE,
                                        .top = ock_max(job->top, 1),
                                        .hierarchy = job->hierarchy,
                                        .nested = job->nested,
                                        .only_best = job->only_best && choice->criterion != OCK_CV,
                                        .criterion = choice->criterion,
                                        .scale = choice->scale,
                                        .splits = shape->fits - 1,
                                        .time_limit = job->time_limit,
                                        .budget = limited ? LIMITED_BUDGET : BUDGET,
                                        .fallback_budget = FALLBACK_BUDGET};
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
                    const ock_tuning *tuning, size_t index)
{
    const ock_model *model = &tuning->path.models[index];
    ock_table_add_rows(table, 1);
    ock_put_integer(table, "size", model->size);
    ock_put_integer(table, "rank", model->rank);
    ock_put_real(table, "loss", model->loss);
    ock_put_real(table, "bound", model->bound);
    ock_put_flag(table, "proved", !(model->flags & OCK_UNPROVED));
    ock_put_model(table, choice, tuning, index);
    if (run->design->data.family == OCK_BINOMIAL)
        ock_put_flag(table, "separated", model->flags & OCK_SEPARATED);
    else
        ock_put_flag(table, "perfect", model->flags & OCK_PERFECT);
    ock_put_terms(table, &run->design->data, model);
}

/* Writes the runs of sizes whose best models are proved, or are not, as in "0-3, 70". */
static void print_sizes(const ock_path *path, unsigned unproved, ock_buffer *text)
{
    const ock_model *first = NULL, *last = NULL;
    for (size_t m = 0; m <= path->count; m++) {
        const ock_model *model = m < path->count ? &path->models[m] : NULL;
        if (model && model->rank > 1)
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

static void explain_proofs(ock_run_context *run, const ock_path *path)
{
    OCK_SCOPED(ock_buffer, proved);
    OCK_SCOPED(ock_buffer, unproved);
    print_sizes(path, 0, &proved);
    print_sizes(path, OCK_UNPROVED, &unproved);
    if (unproved.size == 0)
        return;
    const char *cause = run->executor->stopped ? "The search was stopped."
                        : run->job->time_limit > 0
                            ? "The time limit ended the search."
                            : "Proving every size would take very long; --time-limit SECONDS "
                              "searches on for that long.";
    ock_result_note(run->result,
                    "Sizes proved: %s. Not proved: %s; these are the best models found, and none "
                    "has a loss below `bound`. %s",
                    proved.size ? proved.data : "none", unproved.data, cause);
}

static ock_status tabulate(ock_run_context *run, const ock_choice *choice, const ock_tuning *tuning,
                           ock_error *error)
{
    const ock_path *path = &tuning->path;
    if (ock_job_is_set(run->job, "max-size") && path->models[0].size > run->job->max_size)
        return OCK_MISUSE(error, "the kept terms have %zu coefficients, more than --max-size %zu",
                          path->models[0].size, run->job->max_size);
    ock_table *table = ock_result_add(run->result, "models");
    size_t unproved = 0;
    for (size_t m = 0; m < path->count; m++) {
        unproved += (path->models[m].flags & OCK_UNPROVED) != 0;
        if (is_listed(run->job, tuning, m))
            put_row(table, run, choice, tuning, m);
    }
    ock_result_set_number(run->result, "unproved_models", (double)unproved);
    const char *fields =
        ock_arena_format(run->arena, "size%s loss%s %s cv cv_se terms",
                         run->job->top > 1 ? " rank" : "", unproved ? " bound proved" : "",
                         choice->criterion == OCK_CV ? "" : ock_criterion_names[choice->criterion]);
    OCK_CHECK_MEMORY(run->arena, error);
    ock_print_table(
        &run->result->text, table,
        (ock_view){.fields = fields, .mark = "chosen", .most_rows = MOST_SHOWN, .near_mark = true});
    explain_proofs(run, path);
    const ock_model *last = &path->models[path->count - 1];
    if ((last->flags & OCK_AT_LIMIT) && !ock_job_is_set(run->job, "max-size"))
        ock_result_note(run->result,
                        "With so many columns the sizes stop at %zu; --max-size sets another "
                        "limit.",
                        last->size);
    return run->job->inclusion ? ock_tabulate_inclusion(run, error) : OCK_OK;
}

/* A tree's size depends on the data far more than on their shape. Typically it doubles with every
 * three columns of a linear model, and every two of a logistic one. */
static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    const double n = (double)shape->rows, p = (double)shape->columns, height = fmin(n, p + 1);
    const double fits = (double)shape->fits, inverted = fmin(p, 1024);
    const double tree =
        shape->family == OCK_BINOMIAL ? 1e-8 * n * pow(2, p / 2) : 1e-7 * pow(2, p / 3);
    const double allowed = job->time_limit > 0 ? job->time_limit
                           : tree > BUDGET     ? FALLBACK_BUDGET
                                               : INFINITY;
    const double factors = 8 * height * p * (3 + fmin(fits, fmax(1, 32e6 / (height * p))));
    const double nodes = p < n ? 64 * inverted * inverted * fmin(p / 4, 16) : 32 * height * p;
    const double copies = shape->family == OCK_BINOMIAL
                              ? 8 * n * p * fmin(fits, fmax(shape->threads, 16e6 / (n * p)))
                              : 0;
    return (ock_cost){.bytes = factors + (job->nested ? 0 : copies + shape->threads * nodes),
                      .seconds = fits * 2e-10 * n * p * height +
                                 (job->nested ? 0 : fmin(fits * tree, allowed)),
                      .plan = job->nested ? "one fit for each number of terms" : "branch and bound",
                      .caveat = job->nested ? NULL : "a search's time depends greatly on the data",
                      .remedy = "--screen-top N leaves fewer columns"};
}

const ock_method ock_subset_method = {default_criterion, make, tabulate, cost, .unpenalised = true};
