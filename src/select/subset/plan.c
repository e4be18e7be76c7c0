/* Predicts the work of each size, and decides which sizes to prove and in what order. */
#include <math.h>

#include "base/util.h"
#include "select/subset/attempts.h"
#include "select/subset/columns.h"
#include "select/subset/inverse.h"
#include "select/subset/seed.h"
#include "select/subset/shrink/plan.h"
#include "select/subset/shrink/shrink.h"

/* Linear searches of up to this many candidates need no plan. Bounds weaken as the rows run short.
 */
enum { EASY_LINEAR = 44, EASY_WITH_ROWS = 80 };
/* Trees are too deep to sample where they have this many candidates and no bound. */
enum { MOST_SAMPLED_BLIND = 120 };
/* Up to this many candidates, a few samples may show that a search is far within its budget. */
enum { MOST_GLANCED = 100 };

/* That is, by this factor, or by the second where an error costs no more than an attempt. */
static const double GLANCE_MARGIN = 100, CAPPED_MARGIN = 4;

/* Seconds at which there is no need to know more. */
static const double HOPELESS = 1e6;
/* Sampling may take this share of the seconds that the search may, within these limits. */
static const double SAMPLING_SHARE = 0.25, LEAST_SAMPLING = 0.002, MOST_SAMPLING = 2;

typedef struct {
    size_t sizes; /* that are sampled, evenly spaced... */
    size_t small; /* ...besides this many of the smallest */
    size_t dives;
} effort;

static const effort glance = {6, 0, 4}, study = {16, 6, 32};

typedef struct {
    ock_search *search;
    size_t count, *sizes; /* the open ones */
    double *seconds;      /* for each; 0 until known */
    double enough;        /* once one size takes this many, the others need no samples */
    double work_left;     /* for sampling */
    ock_tree tree;
} planner;

static void planner_free(planner *self)
{
    ock_tree_free(&self->tree);
}

static ock_status sample_size(planner *self, size_t index, size_t dives, ock_error *error)
{
    const size_t size = self->sizes[index];
    ock_probe probe = {.random = ock_random_stream(0, "tree size", size),
                       .dives = dives,
                       .most_work = self->work_left,
                       .deadline = self->search->limits.deadline};
    OCK_TRY(ock_search_probe(self->search, size, &self->tree, &probe, error));
    self->seconds[index] = fmin(1e-9 * (probe.estimate + 1), HOPELESS * HOPELESS);
    self->search->spent += self->tree.work;
    self->work_left = self->seconds[index] > self->enough ? 0 : self->work_left - self->tree.work;
    return OCK_OK;
}

/* Samples inwards from one end, until the sizes become hopeless or have been sampled. */
static ock_status sample_from_end(planner *self, effort how, bool upwards, ock_error *error)
{
    const size_t step = ock_ceil_div(self->count, how.sizes);
    for (size_t i = 0; i < self->count; i++) {
        const size_t index = upwards ? i : self->count - 1 - i;
        if (index > how.small && index + 1 < self->count && index % step != 0)
            continue;
        if (self->seconds[index] > 0)
            break;
        if (self->work_left <= 0 || ock_is_late(self->search->limits.deadline))
            self->seconds[index] = HOPELESS;
        else
            OCK_TRY(sample_size(self, index, how.dives, error));
        if (self->seconds[index] >= HOPELESS)
            break;
    }
    return OCK_OK;
}

/* Between the sampled sizes, the work is taken to change geometrically. */
static ock_status sample_sizes(planner *self, effort how, ock_error *error)
{
    double *seconds = self->seconds;
    for (size_t i = 0; i < self->count; i++)
        seconds[i] = 0;
    OCK_TRY(sample_from_end(self, how, true, error));
    OCK_TRY(sample_from_end(self, how, false, error));
    for (size_t before = 0, after = 1; after < self->count; after++) {
        if (seconds[after] == 0)
            continue;
        const double ratio = pow(seconds[after] / seconds[before], 1 / (double)(after - before));
        for (before++; before < after; before++)
            seconds[before] = seconds[before - 1] * ratio;
    }
    return OCK_OK;
}

/* Without a bound every model is visited, so counting them is enough. A listing is quickest for
 * few columns out of many, and needs the columns' products. */
static ock_status count_models(planner *self, ock_error *error)
{
    const ock_subset_problem *problem = &self->search->problem;
    double *models = OCK_NEW(&self->search->arena, double, problem->largest + 1);
    OCK_CHECK_MEMORY(&self->search->arena, error);
    ock_subset_count_models(problem, models);
    for (size_t i = 0; i < self->count; i++) {
        const size_t size = self->sizes[i], added = size - problem->kept;
        const double products = ock_subset_product_work(problem) / (added == 2 ? 1 : 50);
        const double each = !problem->iterative
                                ? products + fmin(10, 0.02 * (double)(added * added))
                                : ock_subset_fit_work(problem, size);
        self->seconds[i] = 1e-9 * each * models[size];
    }
    return OCK_OK;
}

static double total_seconds(const planner *self)
{
    double total = 0;
    for (size_t i = 0; i < self->count; i++)
        total += self->seconds[i];
    return total * (double)(1 + self->search->problem.options->splits);
}

static bool is_too_deep_to_sample(const ock_subset_problem *problem)
{
    const size_t rows = problem->sample->count;
    const size_t bounded = problem->iterative ? rows / 2 : rows;
    return problem->unfactored ||
           problem->free >
               (problem->kept + problem->free > bounded ? MOST_SAMPLED_BLIND : OCK_MOST_INVERTED);
}

static ock_status predict(planner *self, double allowed, ock_error *error)
{
    if (is_too_deep_to_sample(&self->search->problem))
        return count_models(self, error);
    if (self->search->problem.free <= MOST_GLANCED) {
        OCK_TRY(sample_sizes(self, glance, error));
        const double margin = ock_search_is_capped(self->search) ? CAPPED_MARGIN : GLANCE_MARGIN;
        if (margin * total_seconds(self) < allowed)
            return OCK_OK;
    }
    if (self->search->problem.options->time_limit == 0)
        self->enough = allowed;
    return sample_sizes(self, study, error);
}

/* Work rises from both ends of the sizes to a peak, so taking the cheaper end each time puts them
 * in order without trusting a dip in the samples. */
static void queue_sizes(const planner *self)
{
    for (size_t low = 0, end = self->count; low < end;) {
        const bool upwards = low < 2 || self->seconds[low] <= self->seconds[end - 1];
        self->search->queue[self->search->queued++] = self->sizes[upwards ? low++ : --end];
    }
}

/* A count of models can be trusted, so the sizes that it allows are left to the tasks. The first
 * two are always searched, unless their fits are iterative. */
static void keep_counted(const planner *self)
{
    ock_search *search = self->search;
    double work = 0;
    search->predicted = 0;
    for (size_t i = 0; i < self->count; i++) {
        work += 1e9 * self->seconds[i];
        if (i >= (search->problem.iterative ? 1 : 2) && work > search->limits.allowance)
            ock_search_give_up(search, self->sizes[i]);
        else
            search->predicted = work;
    }
}

static bool is_tiny(const ock_subset_problem *problem)
{
    return problem->free <= OCK_TINY_COLUMNS || problem->free_terms <= OCK_TINY_TERMS;
}

static bool is_easy(const ock_subset_problem *problem)
{
    const size_t free = problem->free, rows = problem->sample->count - problem->kept;
    if (is_tiny(problem) || problem->iterative || !problem->regular)
        return is_tiny(problem);
    return free <= EASY_LINEAR || (free <= EASY_WITH_ROWS && rows >= 2 * free);
}

/* With factors, hierarchies or iterative fits, a sample can miss a tree's size a hundredfold. A
 * user who limits the size takes that risk, unless there is no larger budget to qualify for. */
bool ock_search_is_capped(const ock_search *search)
{
    const ock_subset_problem *problem = &search->problem;
    const ock_subset_options *options = problem->options;
    return options->budget <= options->fallback_budget || ock_is_unpredictable(problem) ||
           ((problem->linked || problem->iterative) && options->max_size == OCK_NONE);
}

/* Predicts the work of the open sizes, well enough to compare it with the seconds `allowed`. */
static ock_status open_planner(ock_search *search, double allowed, planner *self, ock_error *error)
{
    const size_t sizes = search->problem.largest + 1;
    *self =
        (planner){.search = search,
                  .sizes = OCK_NEW(&search->arena, size_t, sizes),
                  .seconds = OCK_NEW(&search->arena, double, sizes),
                  .enough = INFINITY,
                  .work_left = 1e9 * fmin(fmax(SAMPLING_SHARE * allowed /
                                                   (double)(1 + search->problem.options->splits),
                                               LEAST_SAMPLING),
                                          MOST_SAMPLING)};
    search->queue = OCK_NEW(&search->arena, size_t, sizes);
    OCK_CHECK_MEMORY(&search->arena, error);
    for (size_t size = 0; size < sizes; size++)
        if (search->open[size])
            self->sizes[self->count++] = size;
    OCK_TRY(predict(self, allowed, error));
    search->predicted = 1e9 * total_seconds(self) / (double)(1 + search->problem.options->splits);
    return OCK_OK;
}

ock_status ock_search_predict(ock_search *search, ock_error *error)
{
    OCK_SCOPED(planner, self);
    return open_planner(search, search->problem.options->budget, &self, error);
}

static ock_status plan_for_time_limit(ock_search *search, ock_error *error)
{
    OCK_SCOPED(planner, self);
    const double allowed = search->problem.options->time_limit / 2;
    OCK_TRY(open_planner(search, allowed, &self, error));
    if (total_seconds(&self) <= allowed)
        return OCK_OK;
    queue_sizes(&self);
    return search->has_stepped ? OCK_OK : ock_search_polish(search, 1, error);
}

/* With a factor, such a search is at least about as quick as listing every model. */
static ock_status plan_relaxed(ock_search *search, ock_error *error)
{
    const ock_subset_options *options = search->problem.options;
    if (options->time_limit == 0 && !ock_shrinks_on_columns(&search->problem)) {
        OCK_SCOPED(planner, self);
        OCK_TRY(open_planner(search, options->budget, &self, error));
        if (total_seconds(&self) <= options->budget)
            return OCK_OK;
    }
    return ock_shrink_plan(search, error);
}

ock_status ock_search_plan(ock_search *search, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    const ock_subset_options *options = problem->options;
    if (ock_is_unpredictable(problem) && !is_tiny(problem) &&
        (options->time_limit > 0 || options->budget > 0))
        return plan_relaxed(search, error);
    if (options->time_limit > 0)
        return is_tiny(problem) ? OCK_OK : plan_for_time_limit(search, error);
    if (options->budget == 0 || is_tiny(problem))
        return OCK_OK;
    const bool is_counted = is_too_deep_to_sample(problem),
               is_capped = ock_search_is_capped(search);
    if (problem->only_best && is_capped && !is_counted) /* trying costs less than predicting */
        return ock_attempts_plan(search, true, error);
    if (is_easy(problem) && !is_capped)
        return OCK_OK;
    OCK_SCOPED(planner, self);
    const double allowed = is_capped && !is_counted ? options->fallback_budget : options->budget;
    OCK_TRY(open_planner(search, allowed, &self, error));
    const bool is_within = total_seconds(&self) <= allowed;
    if (is_counted && !is_within)
        keep_counted(&self);
    if (is_counted || (is_within && !is_capped))
        return OCK_OK;
    return ock_attempts_plan(search, total_seconds(&self) <= allowed / 2, error);
}

/* The line between the ends may not depend on the queue, which a late rank lacks. Unless the sizes
 * reach nearly all the columns, the large ones are no quicker than the rest. */
void ock_search_start_end(const ock_search *search, bool large, ock_task *task)
{
    const ock_subset_problem *problem = &search->problem;
    const size_t quarter = problem->free / 4, last_small = problem->kept + quarter;
    ock_scope end = ock_tree_whole(problem);
    if (problem->largest > problem->kept + 3 * quarter)
        end = large ? (ock_scope){.low = last_small + 1, .high = end.high}
                    : (ock_scope){.low = end.low, .high = last_small};
    else if (large)
        return;
    if (search->queued == 0)
        ock_task_hand_back(task, &end, sizeof end, 1);
    for (size_t i = search->queued; i-- > 0;) {
        const ock_scope scope = {.low = search->queue[i], .high = search->queue[i]};
        if (scope.low >= end.low && scope.low <= end.high)
            ock_task_hand_back(task, &scope, sizeof scope, 1 / (double)(end.high + 1 - end.low));
    }
}
