/* A sample of a relaxation's tree says little of its size, so such a search is not predicted. It
 * starts where the proof is both most wanted and quickest: at the size past which the objective
 * falls no faster than noise would make it. */
#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "select/subset/attempts.h"
#include "select/subset/inverse.h"
#include "select/subset/shrink/plan.h"
#include "select/subset/shrink/shrink.h"

bool ock_is_unpredictable(const ock_subset_problem *problem)
{
    return ock_shrinks_on_columns(problem) ||
           (problem->shrunken && problem->free > OCK_MOST_INVERTED);
}

/* By the risk inflation criterion (Foster and George 1994), applied to the objective. */
static size_t likely_size(const ock_search *search)
{
    const ock_subset_problem *problem = &search->problem;
    const double price = 2 * log((double)problem->width);
    size_t likely = problem->largest;
    double least = INFINITY;
    for (size_t size = problem->kept + 1; size <= problem->largest; size++) {
        if (!search->open[size] || ock_incumbents_count(&search->incumbents, size) == 0)
            continue;
        const double key = ock_incumbents_entry(&search->incumbents, size, 0)->key;
        const double misfit = problem->iterative ? key : (double)problem->sample->count * log(key);
        if (misfit + price * (double)size < least) {
            least = misfit + price * (double)size;
            likely = size;
        }
    }
    return likely;
}

/* Work rises from the smallest size and from the likely one, and fastest where places are left to
 * noise. One place needs no search. */
static double hardness_of(const ock_search *search, size_t size)
{
    const double places = (double)size - (double)search->problem.kept;
    const double beyond = (double)size - (double)search->likely;
    return places <= 1 ? -1 : beyond > 0 ? 1.5 * beyond * beyond : fmin(places, -beyond);
}

static ock_status queue_sizes(ock_search *search, ock_error *error)
{
    const size_t sizes = search->problem.largest + 1;
    ock_keyed *ranked = OCK_NEW(&search->arena, ock_keyed, sizes);
    search->queue = OCK_NEW(&search->arena, size_t, sizes);
    OCK_CHECK_MEMORY(&search->arena, error);
    for (size_t size = 0; size < sizes; size++)
        if (search->open[size])
            ranked[search->queued++] = (ock_keyed){hardness_of(search, size), size};
    ock_sort_keyed(search->queued, ranked);
    for (size_t i = 0; i < search->queued; i++)
        search->queue[i] = ranked[i].index;
    return OCK_OK;
}

ock_status ock_shrink_plan(ock_search *search, ock_error *error)
{
    search->likely = likely_size(search);
    if (search->problem.options->time_limit > 0)
        return queue_sizes(search, error);
    return ock_attempts_plan(search, false, error);
}
