/* Turns a job's options into a selector and a way to choose from its path. */
#include "base/util.h"
#include "columns/sparse.h"
#include "engine/registry.h"
#include "engine/screen.h"
#include "engine/subset_shrink.h"
#include "job/commands.h"
#include "job/shrinkage.h"
#include "select/screen.h"

/* Of a time limit, what a search gets even if reading, or an earlier search, used it all. */
static const double least_time_share = 0.1;

static const ock_method *method_of(const ock_job *job)
{
    return ock_job_shrinks(job) ? &ock_shrunken_subset_method : ock_entry_of(job->command)->method;
}

static ock_choice choice_of(const ock_job *job, const ock_design *design, const ock_shape *shape)
{
    ock_choice choice = {.criterion = job->criterion,
                         .scale = job->scale,
                         .rule = job->rule,
                         .scheme = ock_job_scheme(job, design),
                         .resample = ock_job_resamples(job)};
    const ock_method *method = method_of(job);
    const bool by_cv = job->rule == OCK_RULE_ONE_SE || !method->default_criterion;
    if (!ock_job_is_set(job, "criterion"))
        choice.criterion = by_cv ? OCK_CV : method->default_criterion(job, shape);
    return choice;
}

static ock_shape with_fits(const ock_shape *shape, const ock_choice *choice)
{
    ock_shape solved = *shape;
    if (!shape->path_only && (choice->resample || choice->criterion == OCK_CV))
        solved.fits = 1 + ock_scheme_splits(&choice->scheme, shape->rows);
    return solved;
}

/* What --screen-top leaves for the method, not counting the parents of its terms. */
static ock_shape screened_shape(const ock_job *job, const ock_design *design, ock_shape shape)
{
    if (job->screen_top == 0)
        return shape;
    const size_t terms = job->screen_top + job->roles.keep.count;
    shape.terms = ock_min(shape.terms, terms);
    shape.columns =
        ock_min(shape.columns, design ? ock_most_columns(&design->data, job->screen_top) : terms);
    return shape;
}

static ock_status make_selector(const ock_job *job, const ock_design *design,
                                const ock_shape *shape, const ock_choice *choice, ock_arena *arena,
                                const ock_selector **selector, ock_error *error)
{
    const ock_shape screened = screened_shape(job, design, with_fits(shape, choice));
    OCK_TRY(method_of(job)->make(job, choice, &screened, arena, selector, error));
    if (job->screen_top > 0)
        *selector = ock_screened(*selector, ock_job_shortlisting(job), arena);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

typedef struct {
    ock_fallback base;
    ock_job job;
    const ock_design *design;
    ock_shape shape;
    ock_choice choice;
} cv_fallback;

const ock_job *ock_job_after(const ock_job *job, double spent, ock_arena *arena)
{
    ock_job *rest = ock_arena_copy(arena, job, 1, sizeof *job);
    if (rest)
        rest->time_limit = fmax(job->time_limit - spent, least_time_share * job->time_limit);
    return rest;
}

/* The two searches share one time limit. */
static ock_status make_fallback(const ock_fallback *fallback, double spent, ock_arena *arena,
                                const ock_selector **selector, ock_error *error)
{
    const cv_fallback *self = (const cv_fallback *)fallback;
    const ock_job *job = ock_job_after(&self->job, spent, arena);
    OCK_CHECK_MEMORY(arena, error);
    return make_selector(job, self->design, &self->shape, &self->choice, arena, selector, error);
}

static ock_status add_fallback(const ock_job *job, const ock_design *design, const ock_shape *shape,
                               ock_arena *arena, ock_setup *setup, ock_error *error)
{
    if (shape->rarer_rows == 0 || setup->method->single_model || ock_job_is_set(job, "criterion") ||
        setup->choice.criterion == OCK_CV)
        return OCK_OK;
    cv_fallback *fallback = OCK_NEW(arena, cv_fallback, 1);
    OCK_CHECK_MEMORY(arena, error);
    *fallback = (cv_fallback){{make_fallback}, *job, design, *shape, setup->choice};
    fallback->choice.criterion = OCK_CV;
    setup->choice.fallback = &fallback->base;
    return OCK_OK;
}

ock_status ock_set_up(const ock_job *job, const ock_design *design, const ock_shape *shape,
                      ock_arena *arena, ock_setup *setup, ock_error *error)
{
    *setup = (ock_setup){.method = method_of(job)};
    if (!setup->method)
        return OCK_MISUSE(error, "%s does not fit a path of models, so it cannot be used here",
                          ock_command_names[job->command]);
    setup->choice = choice_of(job, design, shape);
    if (setup->choice.criterion == OCK_GCV && !setup->method->has_gcv)
        return OCK_MISUSE(error,
                          "--criterion gcv is for ridge; %s takes cv or a criterion such as bic",
                          ock_command_names[job->command]);
    OCK_TRY(make_selector(job, design, shape, &setup->choice, arena, &setup->selector, error));
    return add_fallback(job, design, shape, arena, setup, error);
}

/* The events of survival data, or the mean size of the classes other than the commonest. */
static size_t count_rarer_rows(const ock_design *design)
{
    const ock_sample *sample = &design->training;
    const ock_dataset *data = sample->data;
    const size_t outcomes = ock_outcome_count(data);
    double commonest = 0, all = 0;
    for (size_t outcome = 0; outcomes > 1 && outcome < outcomes; outcome++) {
        double rows = 0;
        for (size_t i = 0; i < sample->count; i++)
            if (ock_row_outcome(data, ock_sample_row(sample, i)) == outcome)
                rows += design->cases > 0 ? sample->weights[i] : 1;
        if (data->family->survival && outcome == 1)
            return (size_t)rows;
        commonest = fmax(commonest, rows);
        all += rows;
    }
    return outcomes > 1 ? ock_ceil_div((size_t)fmin(all - commonest, 1e15), outcomes - 1) : 0;
}

/* From a table's first rows. */
static size_t guess_nonzeros(const ock_dataset *data)
{
    enum { MOST_ROWS = 256 };
    ock_dataset head = *data;
    head.rows = ock_min(data->rows, MOST_ROWS);
    return ock_sparse_entries(&head, OCK_SPARSE_GAIN) * data->rows / ock_max(head.rows, 1);
}

ock_shape ock_shape_of(const ock_run_context *run)
{
    ock_shape shape = {.family = &ock_gaussian,
                       .fits = 1,
                       .ranks = run->executor->ranks,
                       .threads = run->executor->threads};
    if (run->design) {
        const ock_dataset *data = &run->design->data;
        shape.rows = run->design->training.count;
        shape.columns = data->column_count;
        shape.terms = data->term_count;
        shape.family = data->family;
        shape.classes = data->classes;
        shape.rarer_rows = count_rarer_rows(run->design);
        for (size_t t = 0; t < data->term_count; t++)
            shape.kept_columns += data->terms[t].keep ? data->terms[t].width : 0;
        shape.responses = run->responses;
        shape.packed = ock_has_genotypes(data);
        for (size_t j = 0; ock_has_nonzeros(data) && j < data->column_count; j++) {
            const ock_nonzeros column = ock_sample_nonzeros(&run->design->training, j);
            shape.entries += column.rows ? column.count : data->rows;
        }
        shape.nonzeros = data->bank ? shape.entries : guess_nonzeros(data);
    }
    return shape;
}

ock_cost ock_method_cost(const ock_job *job, const ock_shape *shape)
{
    const ock_choice choice = choice_of(job, NULL, shape);
    const ock_shape solved = screened_shape(job, NULL, with_fits(shape, &choice));
    ock_cost cost = method_of(job)->cost(job, &solved);
    if (job->screen_top > 0) {
        const ock_cost screen = ock_screen_cost(job, shape);
        cost.bytes += screen.bytes;
        cost.seconds += (double)solved.fits * screen.seconds;
    }
    return cost;
}
