/* A sample of a relaxation's tree says little of its size, so such a search is not predicted. It
 * starts where the proof is both most wanted and quickest: at the size past which the objective
 * falls no faster than noise would make it. */
#include <math.h>

#include "base/util.h"
#include "select/subset/attempts.h"
#include "select/subset/shrink/plan.h"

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

/* The sizes that need no search go first, then the likely one, and then the rest in order. */
static ock_status queue_sizes(ock_search *search, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    search->queue = OCK_NEW(&search->arena, size_t, problem->largest + 1);
    OCK_CHECK_MEMORY(&search->arena, error);
    for (int turn = 0; turn < 3; turn++)
        for (size_t size = 0; size <= problem->largest; size++) {
            const int own = size <= problem->kept + 1 ? 0 : size == search->likely ? 1 : 2;
            if (search->open[size] && own == turn)
                search->queue[search->queued++] = size;
        }
    return OCK_OK;
}

ock_status ock_shrink_plan(ock_search *search, ock_error *error)
{
    search->likely = likely_size(search);
    if (search->problem.options->time_limit > 0)
        return queue_sizes(search, error);
    return ock_attempts_plan(search, false, error);
}
