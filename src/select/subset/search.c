#include "select/subset/search.h"

#include <math.h>

#include "base/util.h"
#include "select/subset/seed.h"

/* Nanoseconds of work that may go into tightening the bounds. */
static const double TIGHTENING_WORK = 2e8;
/* Nanoseconds of refits that pay for one more thread. */
static const double WORK_FOR_A_THREAD = 5e5;

ock_status ock_search_open(ock_search *search, const ock_sample *sample,
                           const ock_subset_options *options, const ock_path *guide, int threads,
                           ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    OCK_TRY(ock_subset_prepare(sample, options, guide, threads, &search->arena, &search->problem,
                               error));
    search->choice = *problem;
    search->choice.only_best = true;
    search->choice.top = problem->only_best ? problem->top : 1;
    const size_t sizes = problem->largest + 1;
    search->open = ock_arena_copy(&search->arena, problem->wanted, sizes, sizeof(bool));
    search->bounds = OCK_NEW(&search->arena, double, sizes);
    search->proved = OCK_NEW(&search->arena, bool, sizes);
    OCK_CHECK_MEMORY(&search->arena, error);
    for (size_t size = 0; size < sizes; size++)
        search->bounds[size] = INFINITY;
    return ock_search_seed(search, threads, error);
}

void ock_search_free(ock_search *search)
{
    ock_local_search_free(&search->local);
    ock_incumbents_free(&search->incumbents);
    ock_buffer_free(&search->first_news);
    ock_buffer_free(&search->choice_news);
    ock_arena_free(&search->arena);
    *search = (ock_search){0};
}

static ock_status open_acceptance(const ock_search *search, ock_acceptance *acceptance,
                                  ock_error *error)
{
    OCK_SCOPED(ock_buffer, news);
    ock_acceptance_brief(&search->incumbents, OCK_PACK_LAST, &news);
    OCK_CHECK_MEMORY(&news, error);
    ock_reader reader = ock_reader_of(&news);
    return ock_acceptance_open(&search->problem, search->problem.wanted, &reader, acceptance,
                               error);
}

ock_status ock_search_probe(const ock_search *search, size_t size, ock_tree *tree, ock_probe *probe,
                            ock_error *error)
{
    OCK_SCOPED(ock_acceptance, acceptance);
    OCK_TRY(open_acceptance(search, &acceptance, error));
    OCK_TRY(ock_tree_probe(tree, &acceptance, size, probe));
    if (acceptance.found.unfitted[size])
        probe->bound = 0;
    probe->bound = fmin(probe->bound, fmax(acceptance.ceilings[size], 0));
    if (ock_incumbents_count(&acceptance.found, size) > 0)
        probe->bound = fmin(probe->bound, ock_incumbents_entry(&acceptance.found, size, 0)->key *
                                              (1 - OCK_KEY_SPREAD));
    return OCK_OK;
}

/* The incumbents as a search for the chosen model sees them, in the same memory. */
static ock_incumbents incumbents_for_choice(const ock_search *search)
{
    ock_incumbents incumbents = search->incumbents;
    incumbents.problem = &search->choice;
    incumbents.top = search->choice.top;
    return incumbents;
}

void ock_search_brief_choice(const ock_search *search, ock_buffer *news)
{
    const ock_incumbents incumbents = incumbents_for_choice(search);
    ock_acceptance_brief(&incumbents, OCK_PACK_BARS, news);
}

bool ock_search_is_complete(const ock_search *search)
{
    for (size_t size = 0; size <= search->problem.largest; size++)
        if (isfinite(search->bounds[size]) && !search->proved[size])
            return search->problem.only_best && search->proved_choice;
    return true;
}

/* No model does better than all columns together. */
static double least_loss(const ock_search *search)
{
    const ock_subset_problem *problem = &search->problem;
    const ock_factor *factor = &problem->factor;
    const size_t all = problem->kept + problem->free;
    if (all == problem->largest && ock_incumbents_count(&search->incumbents, all) > 0)
        return ock_incumbents_entry(&search->incumbents, all, 0)->key * (1 - 1e-6);
    if (problem->iterative || !factor->r || factor->height <= factor->width)
        return 0;
    return pow(factor->r[factor->height * factor->height - 1], 2) * (1 - 1e-6);
}

/* No model left unsearched has a better criterion than the chosen one. */
static void apply_proof_of_choice(ock_search *search)
{
    const ock_incumbents incumbents = incumbents_for_choice(search);
    const double score = ock_incumbents_score_bar(&incumbents);
    for (size_t size = 0; size <= search->problem.largest; size++)
        search->bounds[size] =
            search->problem.only_best
                ? INFINITY
                : fmax(search->bounds[size], ock_subset_loss_at(&search->problem, score, size));
}

ock_status ock_search_tighten(ock_search *search, ock_error *error)
{
    OCK_SCOPED(ock_tree, tree);
    const bool has_bounds =
        search->problem.shrunken ||
        (!search->problem.unfactored &&
         search->problem.kept + search->problem.free <= search->problem.factor.height);
    const double most = fmin(TIGHTENING_WORK, search->limits.allowance / 4);
    double left = has_bounds ? most : 0;
    if (search->proved_choice)
        apply_proof_of_choice(search);
    for (size_t size = 0; size <= search->problem.largest; size++) {
        search->bounds[size] =
            search->proved[size] ? INFINITY : fmax(search->bounds[size], least_loss(search));
        if (isinf(search->bounds[size]) || left <= 0 || ock_now() > search->limits.cutoff)
            continue;
        ock_probe probe = {.most_work = most, .deadline = search->limits.cutoff};
        OCK_TRY(ock_search_probe(search, size, &tree, &probe, error));
        search->bounds[size] = fmax(search->bounds[size], probe.bound);
        left -= tree.work;
    }
    return OCK_OK;
}

/* Nothing is known of a model whose fit failed. */
static double bound_of(const ock_search *search, size_t size)
{
    return search->incumbents.unfitted[size] ? fmin(search->bounds[size], least_loss(search))
                                             : search->bounds[size];
}

/* The least score that a model left unsearched might have. */
static double score_bound(const ock_search *search)
{
    const ock_subset_problem *problem = &search->problem;
    double least = INFINITY;
    for (size_t size = 0; problem->only_best && size <= problem->largest; size++)
        if (isfinite(bound_of(search, size)))
            least = fmin(least, ock_subset_score(problem, bound_of(search, size), size));
    return least;
}

static ock_status report_model(const ock_search *search, size_t size, size_t index,
                               double least_score, ock_path *path, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    const ock_incumbent *finding = ock_incumbents_entry(&search->incumbents, size, index);
    const ock_model *known = ock_local_fit(&search->local, finding->columns, size);
    if (!known)
        OCK_TRY(ock_subset_refit(problem, finding->columns, size, path, error));
    else if (!ock_path_add_copy(path, known))
        return OCK_NO_MEMORY(error);
    ock_model *model = &path->models[path->count - 1];
    const bool best_of_size = bound_of(search, size) >= finding->key * (1 - 2 * OCK_KEY_SPREAD);
    model->rank = index + 1;
    const double objective =
        problem->options->shrink > 0 ? ock_true_loss(problem, finding->key) : model->loss;
    model->bound = best_of_size ? objective : ock_true_loss(problem, bound_of(search, size));
    if (!best_of_size || (problem->only_best &&
                          least_score < ock_incumbents_score(&search->incumbents, size, index)))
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
        counts[size] = problem->wanted[size] ? ock_incumbents_count(&search->incumbents, size) : 0;
    if (problem->only_best)
        ock_incumbents_winners(&search->incumbents, counts);
    OCK_TRY(report_all(search, counts, threads, path, error));
    while (!problem->wanted[last])
        last--;
    for (size_t m = 0; problem->capped && m < path->count; m++)
        if (path->models[m].position == last)
            path->models[m].flags |= OCK_AT_LIMIT;
    return OCK_OK;
}
