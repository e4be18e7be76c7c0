/* Predicts the work of each size, and decides which sizes to prove and in what order. */
#include <math.h>

#include "base/util.h"
#include "select/subset/ends.h"
#include "select/subset/inverse.h"
#include "select/subset/search.h"

/* Searches of up to this many candidates need no plan. Bounds weaken as the rows run short. */
enum { EASY = 20, EASY_LINEAR = 44, EASY_WITH_ROWS = 80 };
/* Trees are too deep to sample where they have this many candidates and no bound. */
enum { MOST_SAMPLED_BLIND = 120 };
/* Up to this many candidates, a few samples may show that a search is far within its budget. */
enum { MOST_GLANCED = 100 };

/* Seconds at which there is no need to know more. */
static const double HOPELESS = 1e6;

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
    ock_tree tree;
} planner;

static void planner_free(planner *self)
{
    ock_tree_free(&self->tree);
}

static ock_status sample_size(planner *self, size_t index, size_t dives, ock_error *error)
{
    const size_t size = self->sizes[index];
    ock_probe probe = {.random = ock_random_stream(0, "tree size", size), .dives = dives};
    OCK_TRY(ock_search_probe(self->search, size, &self->tree, &probe, error));
    self->seconds[index] = 1e-9 * (probe.estimate + 1);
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
        if (ock_is_late(self->search->deadline))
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
        const double products = (double)problem->factor.height / (added == 2 ? 16 : 800);
        const double each = problem->sample->data->family == OCK_GAUSSIAN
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
    const size_t bounded = problem->sample->data->family == OCK_GAUSSIAN ? rows : rows / 2;
    return problem->free >
           (problem->kept + problem->free > bounded ? MOST_SAMPLED_BLIND : OCK_MOST_INVERTED);
}

static ock_status predict(planner *self, double allowed, ock_error *error)
{
    if (is_too_deep_to_sample(&self->search->problem))
        return count_models(self, error);
    if (self->search->problem.free <= MOST_GLANCED) {
        OCK_TRY(sample_sizes(self, glance, error));
        if (100 * total_seconds(self) < allowed)
            return OCK_OK;
    }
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

/* A count of models can be trusted, so the sizes that it allows are left to the tasks. */
static void keep_counted(const planner *self, double seconds)
{
    for (size_t i = 0; i < self->count; i++) {
        seconds -= self->seconds[i];
        if (i >= 2 && seconds < 0)
            ock_search_give_up(self->search, self->sizes[i]);
    }
}

static bool is_easy(const ock_subset_problem *problem)
{
    const size_t free = problem->free, rows = problem->sample->count - problem->kept;
    if (problem->sample->data->family != OCK_GAUSSIAN || !problem->regular)
        return free <= EASY;
    return free <= EASY_LINEAR || (free <= EASY_WITH_ROWS && rows >= 2 * free);
}

ock_status ock_search_plan(ock_search *search, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    if (problem->options->time_limit > 0 ? problem->free <= EASY
                                         : problem->options->budget == 0 || is_easy(problem))
        return OCK_OK;
    const size_t sizes = problem->largest + 1;
    OCK_SCOPED(planner, self);
    self = (planner){.search = search,
                     .sizes = OCK_NEW(&search->arena, size_t, sizes),
                     .seconds = OCK_NEW(&search->arena, double, sizes)};
    search->queue = OCK_NEW(&search->arena, size_t, sizes);
    OCK_CHECK_MEMORY(&search->arena, error);
    for (size_t size = 0; size < sizes; size++)
        if (search->open[size])
            self.sizes[self.count++] = size;
    const ock_subset_options *options = problem->options;
    const double allowed = options->time_limit > 0 ? options->time_limit / 2 : options->budget;
    const double fallback = options->fallback_budget / (double)(1 + options->splits);
    OCK_TRY(predict(&self, allowed, error));
    if (total_seconds(&self) <= allowed)
        return OCK_OK;
    if (options->time_limit > 0)
        queue_sizes(&self);
    else if (is_too_deep_to_sample(problem))
        keep_counted(&self, fallback);
    else
        return ock_ends_plan(search, fallback, error);
    return OCK_OK;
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
