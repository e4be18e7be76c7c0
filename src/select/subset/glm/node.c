/* A node of any family but least squares fits the model of all its columns, whose loss bounds that
 * of every subset. With exact.c that is all. A trial also bounds the loss without each column and,
 * where the gap to the ceilings is narrow, gives a quadratic under the loss, on which the linear
 * model's bounds work. */
#include "select/subset/glm/node.h"

#include <math.h>

#include "base/util.h"
#include "select/subset/glm/state.h"

enum { FEWEST_PARTED = 2 }; /* sizes */

static void fork_glm(ock_tree *tree, const ock_node *parent, ock_node *child)
{
    *(ock_glm_node *)child->state = *(const ock_glm_node *)parent->state;
    ock_inverse_fork(tree, parent, child);
}

static void catch_up(const ock_tree *tree, ock_node *node)
{
    ock_glm_node *state = node->state;
    if (node->applied == OCK_NONE)
        *state = (ock_glm_node){.rows = tree->problem->rows};
    for (; state->noted < tree->decided; state->noted++) {
        const size_t column = tree->trail[state->noted];
        if (tree->fates[column] != OCK_OUT)
            continue;
        state->current = false;
        state->slack |= state->rows && state->rows->slots[column] == OCK_MERGED;
        if (state->floors)
            node->scope.bound = fmax(node->scope.bound, state->floors[column]);
    }
    if (!state->inverse.formed)
        node->applied = tree->decided;
}

/* Closes sizes and takes indispensable columns in. Returns whether it did either. */
static bool apply_floors(ock_tree *tree, ock_node *node)
{
    const ock_glm_node *state = node->state;
    if (ock_glm_node_close_sizes(tree, node))
        return true;
    const double ceiling = ock_highest_ceiling(tree, node);
    for (size_t j = 0; j < tree->problem->width; j++)
        if (tree->fates[j] == OCK_FREE && state->floors[j] > ceiling)
            ock_tree_decide(tree, j, OCK_IN);
    return tree->decided > state->noted;
}

/* The free column of most merit or, before any fit, of most correlation with the response. */
static size_t best_column(const ock_tree *tree, const ock_glm_node *state)
{
    size_t best = OCK_NONE;
    double most = 0;
    for (size_t j = 0; j < tree->problem->width; j++) {
        if (tree->fates[j] != OCK_FREE)
            continue;
        const double merit =
            state->merits ? state->merits[j] : fabs(tree->problem->correlations[j]);
        if (best == OCK_NONE || merit > most) {
            most = merit;
            best = j;
        }
    }
    return best;
}

/* Fits each model of one more column. */
static ock_verdict list_singles(ock_tree *tree, ock_node *node)
{
    ock_glm_node_restart(tree, node);
    for (size_t j = 0; j < tree->problem->width; j++) {
        if (tree->fates[j] != OCK_FREE)
            continue;
        if (tree->probe) {
            tree->probe->bound = fmin(tree->probe->bound, node->scope.bound);
            tree->work += ock_subset_fit_work(tree->problem, tree->in + 1) / 4;
            continue;
        }
        ock_tree_offer_with(tree, &j, 1);
        ock_tree_decide(tree, j, OCK_OUT);
        if (ock_tree_must_stop(tree))
            return OCK_CHANGED;
    }
    return OCK_SETTLED;
}

/* A quadratic is flatter the wider its gap, so it is also renewed once half of that has gone. */
static bool needs_fit(const ock_tree *tree, const ock_node *node)
{
    const ock_glm_node *state = node->state;
    const double gap = ock_highest_ceiling(tree, node) - state->loss;
    return !state->current || (gap < state->gap / 2 && ock_glm_node_is_narrow(state, gap));
}

/* Sizes whose gaps are narrow are parted from the others, if there are enough of them to pay for
 * their own fits. Returns the last of the others, or OCK_NONE. */
static size_t last_wide_size(const ock_tree *tree, const ock_node *node)
{
    const ock_glm_node *state = node->state;
    size_t last = node->scope.high;
    if (state->inverse.formed || !state->point.rows || node->scope.bound <= 0)
        return OCK_NONE;
    while (last > node->scope.low &&
           ock_glm_node_is_narrow(state, tree->acceptance->ceilings[last] - node->scope.bound))
        last--;
    return node->scope.high - last >= FEWEST_PARTED ? last : OCK_NONE;
}

/* With so many columns the classes are nearly sure to be separable (Cover 1965), so a fit of them
 * all would bound nothing. An unfactored problem could not afford that fit. */
static ock_verdict examine_blindly(ock_tree *tree, ock_node *node)
{
    if (node->scope.low < node->scope.high) {
        node->pick = node->scope.low;
        return OCK_SPLIT;
    }
    if (node->scope.high == tree->in + 1)
        return list_singles(tree, node);
    node->pick = best_column(tree, node->state);
    return OCK_BRANCH;
}

static ock_verdict fit_or_branch(ock_tree *tree, ock_node *node)
{
    const ock_glm_node *state = node->state;
    const ock_scope *scope = &node->scope;
    const bool unbounded = state->current && state->loss == 0;
    if (unbounded && scope->low == tree->in + 1 && scope->low == scope->high)
        return list_singles(tree, node);
    if (needs_fit(tree, node)) {
        ock_glm_node_refit(tree, node);
        return OCK_CHANGED;
    }
    node->pick = last_wide_size(tree, node);
    if (node->pick != OCK_NONE)
        return OCK_SPLIT;
    node->pick = best_column(tree, state);
    return OCK_BRANCH;
}

static ock_verdict examine_glm(ock_tree *tree, ock_node *node)
{
    const ock_glm_node *state = node->state;
    ock_scope *scope = &node->scope;
    catch_up(tree, node);
    tree->work += 4 * (double)tree->problem->width;
    if (state->floors && apply_floors(tree, node))
        return OCK_CHANGED;
    const bool blind =
        tree->problem->unfactored || 2 * (tree->in + tree->free) > tree->problem->sample->count;
    if (scope->high == tree->in + tree->free && (blind || state->current)) {
        ock_tree_offer_without(tree, OCK_NONE);
        return scope->high-- == scope->low ? OCK_SETTLED : OCK_CHANGED;
    }
    if (scope->high == tree->in && !state->inverse.formed) {
        ock_tree_offer_with(tree, NULL, 0);
        return OCK_SETTLED;
    }
    if (blind)
        return examine_blindly(tree, node);
    const ock_verdict verdict =
        state->inverse.formed ? OCK_ISA_PICK(ock_inverse_examine)(tree, node) : OCK_BRANCH;
    return verdict == OCK_BRANCH ? fit_or_branch(tree, node) : verdict;
}

static bool rules_out(ock_tree *tree, const ock_node *node, const size_t *columns, size_t size)
{
    const ock_glm_node *state = node->state;
    const double ceiling = tree->acceptance->ceilings[size];
    ock_trial trial;
    if (isinf(ceiling) || !tree->problem->has_duals ||
        !ock_trial_open(tree, state->rows, &state->point, size, &trial))
        return false;
    for (size_t i = 0; i < size; i++)
        ock_trial_add(&trial, columns[i]);
    OCK_ISA_PICK(ock_trials)->fit(&trial, ceiling, true);
    return trial.bound > ceiling;
}

/* These bounds are weaker than a linear model's, which leaves more of the work where a column is
 * out. */
const ock_node_ops ock_glm_node_ops = {
    sizeof(ock_glm_node), fork_glm, examine_glm, .rules_out = rules_out, .expand = ock_expand_glm,
    .most_share_in = 0.65};
