#include "select/subset/search.h"

#include <math.h>

#include "base/util.h"

/* Nanoseconds of work that may go into tightening the bounds. */
static const double TIGHTENING_WORK = 2e8;
/* Nanoseconds of refits that pay for one more thread. */
static const double WORK_FOR_A_THREAD = 5e5;

void ock_search_free(ock_search *search)
{
    ock_board_free(&search->board);
    ock_buffer_free(&search->first_news);
    ock_arena_free(&search->arena);
    *search = (ock_search){0};
}

static ock_status open_judge(const ock_search *search, ock_judge *judge, ock_error *error)
{
    OCK_SCOPED(ock_buffer, news);
    ock_judge_brief(&search->board, OCK_PACK_LAST, &news);
    OCK_CHECK_MEMORY(&news, error);
    ock_reader reader = ock_reader_of(&news);
    return ock_judge_open(&search->problem, search->problem.wanted, &reader, judge, error);
}

ock_status ock_search_probe(const ock_search *search, size_t size, ock_tree *tree, ock_probe *probe,
                            ock_error *error)
{
    OCK_SCOPED(ock_judge, judge);
    OCK_TRY(open_judge(search, &judge, error));
    OCK_TRY(ock_tree_probe(tree, &judge, size, probe));
    probe->bound = fmin(probe->bound, fmax(judge.ceilings[size], 0));
    if (ock_board_count(&judge.found, size) > 0)
        probe->bound =
            fmin(probe->bound, ock_board_entry(&judge.found, size, 0)->key * (1 - OCK_KEY_SPREAD));
    return OCK_OK;
}

/* No model does better than all columns together. */
static double least_loss(const ock_search *search)
{
    const ock_subset_problem *problem = &search->problem;
    const ock_factor *factor = &problem->factor;
    const size_t all = problem->kept + problem->free;
    if (all == problem->largest && ock_board_count(&search->board, all) > 0)
        return ock_board_entry(&search->board, all, 0)->key * (1 - 1e-6);
    if (problem->sample->data->family != OCK_GAUSSIAN || factor->height <= factor->width)
        return 0;
    return pow(factor->r[factor->height * factor->height - 1], 2) * (1 - 1e-6);
}

ock_status ock_search_tighten(ock_search *search, ock_error *error)
{
    OCK_SCOPED(ock_tree, tree);
    const bool has_bounds =
        search->problem.kept + search->problem.free <= search->problem.factor.height;
    double work = has_bounds ? 0 : INFINITY;
    for (size_t size = 0; size <= search->problem.largest; size++) {
        search->bounds[size] =
            search->proved[size] ? INFINITY : fmax(search->bounds[size], least_loss(search));
        if (isinf(search->bounds[size]) || work > TIGHTENING_WORK)
            continue;
        ock_probe probe = {0};
        OCK_TRY(ock_search_probe(search, size, &tree, &probe, error));
        search->bounds[size] = fmax(search->bounds[size], probe.bound);
        work += tree.work;
    }
    return OCK_OK;
}

/* The least score that a model left unsearched might have. */
static double score_bound(const ock_search *search)
{
    const ock_subset_problem *problem = &search->problem;
    double least = INFINITY;
    for (size_t size = 0; problem->only_best && size <= problem->largest; size++)
        if (isfinite(search->bounds[size]))
            least = fmin(least, ock_subset_score(problem, search->bounds[size], size));
    return least;
}

static ock_status report_model(const ock_search *search, size_t size, size_t index,
                               double least_score, ock_path *path, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    const ock_finding *finding = ock_board_entry(&search->board, size, index);
    OCK_TRY(ock_subset_refit(problem, finding->columns, size, path, error));
    ock_model *model = &path->models[path->count - 1];
    const bool best_of_size = search->bounds[size] >= finding->key * (1 - 2 * OCK_KEY_SPREAD);
    model->rank = index + 1;
    model->bound = best_of_size ? model->loss : search->bounds[size] * problem->unit;
    if (!best_of_size ||
        (problem->only_best && least_score < ock_board_score(&search->board, size, index)))
        model->flags |= OCK_UNPROVED;
    return OCK_OK;
}

/* Every `step`-th size from `first`. */
static ock_status report_sizes(const ock_search *search, const size_t *counts, size_t first,
                               size_t step, ock_path *path, ock_error *error)
{
    const double least_score = score_bound(search);
    for (size_t size = first; size <= search->problem.largest; size += step)
        for (size_t index = 0; index < counts[size]; index++)
            OCK_TRY(report_model(search, size, index, least_score, path, error));
    return OCK_OK;
}

typedef struct {
    ock_path path;
    size_t taken;
    ock_status status;
    ock_error error;
} share;

static ock_status gather(const size_t *counts, size_t largest, share *shares, size_t team,
                         ock_path *path, ock_error *error)
{
    for (size_t size = 0; size <= largest; size++) {
        share *own = &shares[size % team];
        if (own->status != OCK_OK) {
            *error = own->error;
            return own->status;
        }
        for (size_t index = 0; index < counts[size]; index++)
            if (!ock_path_add_copy(path, &own->path.models[own->taken++]))
                return OCK_NO_MEMORY(error);
    }
    return OCK_OK;
}

static ock_status report_all(const ock_search *search, const size_t *counts, int threads,
                             ock_path *path, ock_error *error)
{
    const size_t largest = search->problem.largest;
    double work = 0;
    for (size_t size = 0; size <= largest; size++)
        work += (double)counts[size] * ock_subset_fit_work(&search->problem, size);
    const size_t team = (size_t)fmin(threads, work / WORK_FOR_A_THREAD);
    if (team <= 1)
        return report_sizes(search, counts, 0, 1, path, error);
    OCK_SCOPED(ock_arena, arena);
    share *shares = OCK_NEW(&arena, share, team);
    OCK_CHECK_MEMORY(&arena, error);
#pragma omp parallel for num_threads(threads)
    for (size_t t = 0; t < team; t++)
        shares[t].status = report_sizes(search, counts, t, team, &shares[t].path, &shares[t].error);
    const ock_status status = gather(counts, largest, shares, team, path, error);
    for (size_t t = 0; t < team; t++)
        ock_path_free(&shares[t].path);
    return status;
}

ock_status ock_search_report(const ock_search *search, int threads, ock_path *path,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_subset_problem *problem = &search->problem;
    size_t *counts = OCK_NEW(&arena, size_t, problem->largest + 1), last = problem->largest;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t size = 0; size <= problem->largest; size++)
        counts[size] = ock_board_count(&search->board, size);
    if (problem->only_best)
        ock_board_winners(&search->board, counts);
    OCK_TRY(report_all(search, counts, threads, path, error));
    while (!problem->wanted[last])
        last--;
    for (size_t m = 0; problem->capped && m < path->count; m++)
        if (path->models[m].position == last)
            path->models[m].flags |= OCK_AT_LIMIT;
    return OCK_OK;
}
