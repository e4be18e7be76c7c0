#include "select/subset/attempts.h"

#include <math.h>

#include "base/util.h"

/* The share of the allowance that is kept for the ends, where every size is wanted. */
static const double LEAST_FOR_ENDS = 0.2;

static uint8_t goal_after_every_size(const ock_search *search)
{
    if (search->likely > 0 && !search->problem.scored)
        return OCK_LIKELY_SIZE;
    return search->problem.scored ? OCK_CHOSEN_MODEL : OCK_LOWEST_SIZE;
}

ock_status ock_attempts_plan(ock_search *search, bool looks_quick, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    search->attempted =
        ock_arena_copy(&search->arena, search->open, problem->largest + 1, sizeof(bool));
    OCK_CHECK_MEMORY(&search->arena, error);
    for (size_t size = problem->kept + 1; size <= problem->largest; size++)
        if (search->open[size])
            ock_search_give_up(search, size);
    search->first_goal =
        looks_quick && !problem->only_best ? OCK_EVERY_SIZE : goal_after_every_size(search);
    ock_acceptance_brief(&search->incumbents, OCK_PACK_BARS, &search->first_news);
    if (problem->scored)
        ock_search_brief_choice(search, &search->choice_news);
    OCK_CHECK_MEMORY(&search->first_news, error);
    OCK_CHECK_MEMORY(&search->choice_news, error);
    return OCK_OK;
}

/* The sizes from `low` to before `end`, less those at either end that are not attempted. */
static ock_scope attempted_sizes(const ock_search *search, size_t low, size_t end)
{
    while (low < end && !search->attempted[low])
        low++;
    while (low < end && !search->attempted[end - 1])
        end--;
    return low < end ? (ock_scope){.low = low, .high = end - 1} : (ock_scope){.low = 1};
}

/* Hands back a chain from each end of the sizes. */
static void start_ends(ock_scope sizes, double allowance, ock_task *task)
{
    const bool is_single = sizes.low == sizes.high;
    sizes.allowance = is_single ? allowance : allowance / 2;
    sizes.goal = OCK_HIGHEST_SIZE;
    if (sizes.low < sizes.high && allowance > 0)
        ock_task_hand_back(task, &sizes, sizeof sizes, 0.25);
    sizes.goal = OCK_LOWEST_SIZE;
    if (sizes.low <= sizes.high && allowance > 0)
        ock_task_hand_back(task, &sizes, sizeof sizes, 0.25);
}

/* Hands back the tasks of a goal. */
static void start(const ock_search *search, uint8_t goal, double allowance, ock_task *task)
{
    const ock_subset_problem *problem = &search->problem;
    const ock_scope all = attempted_sizes(search, problem->kept, problem->largest + 1);
    if (goal == OCK_LOWEST_SIZE) {
        start_ends(all, allowance, task);
        return;
    }
    ock_scope scope = ock_tree_whole(problem);
    scope.goal = goal;
    scope.allowance = allowance;
    if (goal == OCK_LIKELY_SIZE)
        scope.low = scope.high = search->likely;
    if (goal == OCK_CHOSEN_MODEL ? !problem->only_best
                                 : goal == OCK_LIKELY_SIZE && all.low < all.high)
        scope.allowance *= 1 - LEAST_FOR_ENDS;
    ock_task_hand_back(task, &scope, sizeof scope, 0.5);
}

/* The sizes on each side of the likely one share the allowance. Unless they reach nearly all the
 * columns, the largest are the hardest. */
static void start_sides(const ock_search *search, size_t likely, double allowance, ock_task *task)
{
    const ock_subset_problem *problem = &search->problem;
    ock_scope above = attempted_sizes(search, likely + 1, search->problem.largest + 1);
    const ock_scope below = attempted_sizes(search, search->problem.kept, likely);
    const bool has_both = above.low <= above.high && below.low <= below.high;
    above.goal = OCK_LOWEST_SIZE;
    above.allowance = has_both ? allowance / 3 : allowance;
    if (4 * (problem->largest - problem->kept) > 3 * problem->free)
        start_ends(above, above.allowance, task);
    else if (above.low <= above.high && allowance > 0)
        ock_task_hand_back(task, &above, sizeof above, 0.25);
    start_ends(below, has_both ? allowance * 2 / 3 : allowance, task);
}

void ock_attempts_start(const ock_search *search, ock_task *task)
{
    start(search, search->first_goal, search->limits.allowance, task);
}

static void continue_chain(ock_scope scope, double spent, ock_task *task)
{
    if (scope.low == scope.high || spent >= scope.allowance)
        return;
    const double share = 1 - spent / scope.allowance;
    scope.allowance -= spent;
    if (scope.goal == OCK_HIGHEST_SIZE)
        scope.high--;
    else
        scope.low++;
    ock_task_hand_back(task, &scope, sizeof scope, share);
}

/* Hands back what follows an attempt, and returns what that proved. */
static size_t go_on(const ock_search *search, ock_scope scope, const ock_tree *tree, ock_task *task)
{
    const double allowance = search->limits.allowance;
    if (tree->yielding && ock_is_late(search->limits.deadline)) {
        ock_task_hand_back(task, &scope, sizeof scope, 1);
        return OCK_NONE;
    }
    if (scope.goal == OCK_EVERY_SIZE) {
        if (tree->yielding)
            start(search, goal_after_every_size(search), allowance / 2, task);
        return tree->yielding ? OCK_NONE : OCK_PROVED_ALL;
    }
    if (scope.goal == OCK_CHOSEN_MODEL) {
        const double whole = scope.allowance / (1 - LEAST_FOR_ENDS);
        if (!search->problem.only_best)
            start(search, OCK_LOWEST_SIZE, whole - fmin(tree->work, scope.allowance), task);
        return tree->yielding ? OCK_NONE : OCK_PROVED_CHOICE;
    }
    if (scope.goal == OCK_LIKELY_SIZE) {
        start_sides(search, scope.low, allowance - fmin(tree->work, scope.allowance), task);
        return tree->yielding ? OCK_NONE : scope.low;
    }
    if (tree->yielding)
        return OCK_NONE;
    continue_chain(scope, tree->work, task);
    return scope.goal == OCK_HIGHEST_SIZE ? scope.high : scope.low;
}

ock_status ock_attempt(const ock_search *search, ock_scope scope, ock_task *task, ock_error *error)
{
    OCK_SCOPED(ock_acceptance, acceptance);
    OCK_SCOPED(ock_tree, tree); /* a used one would count less work, having its trunk */
    const bool is_choice = scope.goal == OCK_CHOSEN_MODEL;
    ock_scope sizes = scope;
    if (scope.goal == OCK_LOWEST_SIZE || scope.goal == OCK_HIGHEST_SIZE)
        sizes.low = sizes.high = scope.goal == OCK_HIGHEST_SIZE ? scope.high : scope.low;
    const ock_subset_problem *problem = is_choice ? &search->choice : &search->problem;
    ock_reader news = ock_reader_of(is_choice ? &search->choice_news : &search->first_news);
    OCK_TRY(ock_acceptance_open(problem, search->attempted, &news, &acceptance, error));
    OCK_TRY(ock_tree_attempt(&tree, &acceptance, sizes));
    const size_t proved = go_on(search, scope, &tree, task);
    OCK_PUT(task->result, proved);
    ock_incumbents_pack(&acceptance.found, OCK_PACK_ALL, task->result);
    return OCK_OK;
}
