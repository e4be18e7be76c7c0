/* Where to branch. Leaving out one of several correlated columns hardly raises the relaxation, as
 * the others stand in for it. So the first branches ask whether a model has any of such a set: with
 * none the loss rises, and with one a place is taken that noise could have used. */
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/shrink/node.h"

/* A column, with its neighbours, is strong if its slopes earn this share of a place. */
static const double STRONG_SHARE = 0.15;
/* It goes before the columns of required sets if it has this share of their largest slope. */
static const double EARLY_SHARE = 0.3;

/* The free member of the largest slope, inside the open sets or outside them; or NULL. */
static const ock_member *largest_member(const ock_tree *tree, const ock_relaxation *relaxation,
                                        bool in_sets)
{
    const ock_member *largest = NULL;
    for (size_t m = 0; m < relaxation->count; m++) {
        const ock_member *member = &relaxation->members[m];
        if (tree->fates[member->column] == OCK_FREE && (member->set > 0) == in_sets &&
            (!largest || fabs(member->slope) > fabs(largest->slope)))
            largest = member;
    }
    return largest;
}

static bool can_join_set(const ock_tree *tree, size_t column)
{
    return tree->fates[column] == OCK_FREE && tree->sets[column] == 0 &&
           ock_subset_term(tree->problem, column)->width == 1;
}

/* Lists the column and its neighbours in the node, and returns the sum of their slopes' sizes. */
static double gather_set(ock_tree *tree, ock_node *node, ock_shrink_solver *solver,
                         const ock_member *pivot)
{
    ock_relaxation *relaxation = &solver->relaxation;
    size_t *set = ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_SET],
                                     (OCK_MOST_NEIGHBOURS + 1) * sizeof *set);
    node->set = set;
    node->set_size = 0;
    if (!set || !can_join_set(tree, pivot->column) || tree->set_count == OCK_MOST_SETS ||
        relaxation->places == 1 || !solver->has_sets)
        return fabs(pivot->slope);
    set[node->set_size++] = pivot->column;
    const ock_correlated *neighbours = ock_correlated_with(&relaxation->columns, pivot->column);
    for (size_t i = 0; i < neighbours->count; i++)
        if (can_join_set(tree, neighbours->columns[i]))
            set[node->set_size++] = neighbours->columns[i];
    double mass = 0;
    for (size_t m = 0; m < relaxation->count; m++)
        for (size_t i = 0; i < node->set_size; i++)
            mass +=
                relaxation->members[m].column == set[i] ? fabs(relaxation->members[m].slope) : 0;
    return mass;
}

static bool is_lone(const ock_subset_problem *problem, size_t column)
{
    return problem->fates[column] == OCK_FREE && ock_subset_term(problem, column)->width == 1;
}

/* A model that has a column but not its earlier copy loses a tie, so copies enter in order. */
static ock_verdict branch_on_column(ock_tree *tree, ock_node *node, ock_shrink_columns *columns,
                                    size_t column)
{
    const ock_subset_problem *problem = tree->problem;
    node->pick = column;
    if (problem->top > 1 || problem->options->hierarchy || !is_lone(problem, column) ||
        !ock_shrinks_on_columns(problem))
        return OCK_BRANCH;
    const ock_correlated *close = ock_correlated_with(columns, column);
    size_t free[OCK_MOST_NEIGHBOURS + 1] = {column}, count = 1, first_out = OCK_NONE;
    for (size_t i = 0; i < close->count; i++) {
        const size_t copy = close->columns[i];
        if (!close->is_copy[i] || !is_lone(problem, copy))
            continue;
        if (tree->fates[copy] == OCK_FREE)
            free[count++] = copy;
        else if (tree->fates[copy] == OCK_OUT)
            first_out = ock_min(first_out, copy);
    }
    const size_t decided = tree->decided;
    for (size_t i = 0; i < count; i++) {
        node->pick = ock_min(node->pick, free[i]);
        if (free[i] > first_out)
            ock_tree_decide(tree, free[i], OCK_OUT);
    }
    return tree->decided > decided ? OCK_CHANGED : OCK_BRANCH;
}

ock_verdict ock_choose_branch(ock_tree *tree, ock_node *node, ock_shrink_solver *solver,
                              bool *is_weak)
{
    ock_relaxation *relaxation = &solver->relaxation;
    const ock_member *outside = largest_member(tree, relaxation, false);
    const ock_member *inside = largest_member(tree, relaxation, true);
    const double whole = ock_entry_threshold(relaxation, 0) / relaxation->columns.shrunken->penalty;
    const double mass = outside ? gather_set(tree, node, solver, outside) : 0;
    const bool is_strong = outside && mass >= STRONG_SHARE * whole;
    *is_weak = !inside && !is_strong;
    if (inside && (!outside || mass < EARLY_SHARE * fabs(inside->slope)))
        return branch_on_column(tree, node, &relaxation->columns, inside->column);
    if (outside && node->set_size > 1 && (inside || is_strong))
        return OCK_BRANCH_ON_SET;
    const uint8_t *first_free = memchr(tree->fates, OCK_FREE, tree->problem->width);
    return branch_on_column(tree, node, &relaxation->columns,
                            outside ? outside->column : (size_t)(first_free - tree->fates));
}
