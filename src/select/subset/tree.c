#include "select/subset/tree.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/subtrees.h"
#include "select/subset/warm_start.h"

/* The depths of the whole problem's node and of a task's first node. */
enum { TRUNK, ROOT };
/* A task with no more places to fill than this has no use for the trunk. */
enum { SHALLOW = 3 };

/* Nanoseconds of work between looks at the clock. */
static const double POLL_INTERVAL = 2e4;
/* Nanoseconds of work after which a probe starts no new dive, and the estimate that ends one. */
static const double MOST_PROBING = 2e7, MOST_ESTIMATED = 1e16;

void *ock_tree_workspace(ock_tree *tree, ock_workspace *workspace, size_t bytes)
{
    if (bytes <= workspace->bytes && workspace->data)
        return workspace->data;
    if (!ock_workspace_grow(workspace, bytes, &tree->page_pool))
        ock_acceptance_fail(tree->acceptance, OCK_NO_MEMORY(tree->acceptance->error));
    return workspace->data;
}

void ock_tree_free(ock_tree *tree)
{
    for (ock_node **node = tree->nodes; node && *node; node++)
        for (size_t i = 0; i < OCK_NODE_WORKSPACES; i++)
            ock_workspace_free(&(*node)->workspaces[i]);
    ock_workspace_free(&tree->scratch);
    ock_workspace_free(&tree->workspace);
    ock_page_pool_free(&tree->page_pool);
    ock_buffer_free(&tree->left);
    ock_arena_free(&tree->solver_arena);
    ock_arena_free(&tree->arena);
    *tree = (ock_tree){0};
}

/* ---- Sizes and ties ---- */

/* Whether the node's first model of this size, in column order, comes before the bar. */
static bool can_win_tie(const ock_tree *tree, size_t size)
{
    const ock_incumbent *bar = ock_acceptance_bar(tree->acceptance, size);
    for (size_t j = 0, taken = 0, spare = size - tree->in; taken < size; j++) {
        if (tree->fates[j] == OCK_OUT || (tree->fates[j] == OCK_FREE && spare == 0))
            continue;
        if (j != bar->columns[taken])
            return j < bar->columns[taken];
        spare -= tree->fates[j] == OCK_FREE;
        taken++;
    }
    return false;
}

static bool is_open(const ock_tree *tree, const ock_node *node, size_t size)
{
    return node->scope.bound <= tree->acceptance->ceilings[size] &&
           (!ock_can_only_tie(tree, node, size) || can_win_tie(tree, size));
}

/* Closes sizes at both ends of the range, and returns whether any is left. */
static bool narrow(const ock_tree *tree, ock_node *node)
{
    ock_scope *scope = &node->scope;
    scope->low = ock_max(scope->low, tree->in);
    scope->high = ock_min(scope->high, tree->in + tree->free);
    while (scope->low <= scope->high && !is_open(tree, node, scope->low))
        scope->low++;
    while (scope->low < scope->high && !is_open(tree, node, scope->high))
        scope->high--;
    return scope->low <= scope->high && !tree->conflict;
}

/* Ties, as among perfect fits, are searched in column order, so that the first found ends it. */
static ock_verdict steer_ties(const ock_tree *tree, ock_node *node, ock_verdict verdict)
{
    if (!ock_can_only_tie(tree, node, node->scope.high))
        return verdict;
    if (node->scope.low < node->scope.high) {
        node->pick = node->scope.high - 1;
        return OCK_SPLIT;
    }
    node->pick =
        (size_t)((uint8_t *)memchr(tree->fates, OCK_FREE, tree->problem->width) - tree->fates);
    return OCK_BRANCH;
}

/* Under a hierarchy, leaving out a parent rules out far more than leaving out its child. */
static size_t free_ancestor(const ock_tree *tree, size_t column)
{
    const ock_term *term = ock_subset_term(tree->problem, column);
    for (size_t p = 0; p < ock_subset_parents(tree->problem, term); p++) {
        const ock_term *parent = &tree->problem->sample->data->terms[term->parents[p]];
        const uint8_t *free = memchr(tree->fates + parent->first, OCK_FREE, parent->width);
        if (free)
            return free_ancestor(tree, (size_t)(free - tree->fates));
    }
    return column;
}

/* ---- Yielding ---- */

bool ock_tree_must_stop(ock_tree *tree)
{
    tree->yielding |= tree->work > tree->most_work || ock_is_late(tree->deadline);
    return tree->yielding;
}

bool ock_tree_is_spent(ock_tree *tree)
{
    const bool spent = tree->work > tree->most_work || ock_now() > tree->deadline;
    tree->yielding |= spent;
    return spent;
}

/* A task first does a few times the work of setting itself up, so that each one gets somewhere. */
static void poll(ock_tree *tree)
{
    if (tree->next_poll == 0)
        tree->next_poll = 3 * tree->work;
    if (tree->work < tree->next_poll)
        return;
    tree->next_poll = tree->work + POLL_INTERVAL;
    tree->yielding |= tree->task ? ock_task_should_yield(tree->task) : ock_tree_must_stop(tree);
}

/* ---- The search ---- */

static ock_node *node_at(ock_tree *tree, size_t depth)
{
    if (tree->nodes[depth])
        return tree->nodes[depth];
    ock_node *node = OCK_NEW(&tree->arena, ock_node, 1);
    void *state = ock_arena_alloc(&tree->arena, 1, tree->ops->state_bytes);
    if (tree->arena.failed) {
        ock_acceptance_fail(tree->acceptance, OCK_NO_MEMORY(tree->acceptance->error));
        return NULL;
    }
    node->state = state;
    return tree->nodes[depth] = node;
}

static void number_set(ock_tree *tree, const ock_node *node, size_t number)
{
    for (size_t i = 0; i < node->set_size; i++)
        tree->sets[node->set[i]] = (uint8_t)number;
}

static void leave_set_out(ock_tree *tree, const ock_node *node)
{
    for (size_t i = 0; i < node->set_size; i++)
        if (tree->fates[node->set[i]] == OCK_FREE)
            ock_tree_decide(tree, node->set[i], OCK_OUT);
}

/* The first part holds the picked column, a column of the set, or the smaller sizes. */
static void take_part(ock_tree *tree, ock_node *node, ock_verdict verdict, bool first)
{
    if (verdict == OCK_BRANCH)
        ock_tree_decide(tree, node->pick, first ? OCK_IN : OCK_OUT);
    else if (verdict == OCK_BRANCH_ON_SET && first)
        number_set(tree, node, ++tree->set_count);
    else if (verdict == OCK_BRANCH_ON_SET)
        leave_set_out(tree, node);
    else if (first)
        node->scope.high = ock_min(node->scope.high, node->pick);
    else
        node->scope.low = ock_max(node->scope.low, node->pick + 1);
    node->scope.dealt = false;
    node->scope.reach = 0;
    node->share /= 2;
}

static void explore(ock_tree *tree, size_t depth);

static void explore_part(ock_tree *tree, size_t depth, ock_verdict verdict, bool first)
{
    const ock_node *parent = tree->nodes[depth];
    const size_t decided = tree->decided;
    ock_node *child = node_at(tree, depth + 1);
    if (!child)
        return;
    child->scope = parent->scope;
    child->applied = parent->applied;
    child->pick = parent->pick;
    child->set = parent->set;
    child->set_size = parent->set_size;
    child->share = parent->share;
    if (parent->applied != OCK_NONE)
        tree->ops->fork(tree, parent, child);
    take_part(tree, child, verdict, first);
    explore(tree, depth + 1);
    ock_tree_undo(tree, decided);
    if (verdict == OCK_BRANCH_ON_SET && first) {
        number_set(tree, parent, 0);
        tree->set_count--;
    }
}

/* Follows parts at random, with weights that keep the estimate unbiased. It is steadiest if a
 * part's chance is its share of the work. With s places to fill, and typically six more columns to
 * leave out before a bound closes the node, that is s / (s + 6) for the part with the column in. */
static void sample_parts(ock_tree *tree, size_t depth, ock_verdict verdict)
{
    ock_probe *probe = tree->probe;
    const ock_scope *scope = &tree->nodes[depth]->scope;
    const size_t places = scope->high - tree->in, spare = tree->free + 1 - places;
    const size_t leavers = scope->bound > 0 ? ock_min(spare, 6) : spare;
    const double most = tree->ops->most_share_in;
    const double chance =
        verdict == OCK_SPLIT ? 0.5 : fmin(most, (double)places / (double)(places + leavers));
    const double weight = probe->weight, before = probe->estimate;
    probe->bound = fmin(probe->bound, scope->bound);
    size_t dives = 0;
    while (dives < probe->dives && probe->estimate < MOST_ESTIMATED &&
           (dives == 0 || (depth == ROOT && tree->work < MOST_PROBING))) {
        const bool first = ock_random_uniform(&probe->random) < chance;
        probe->weight = weight / (first ? chance : 1 - chance);
        explore_part(tree, depth, verdict, first);
        dives++;
    }
    if (dives > 1)
        probe->estimate = before + (probe->estimate - before) / (double)dives;
}

static ock_verdict examine(ock_tree *tree, ock_node *node)
{
    const size_t decided = tree->decided;
    const size_t dominant =
        tree->problem->linked ? ock_tree_settle_wide_terms(tree, &node->scope) : OCK_NONE;
    if (tree->decided > decided)
        return OCK_CHANGED;
    if (dominant != OCK_NONE) {
        node->pick = dominant;
        return OCK_BRANCH;
    }
    const double before = tree->work;
    tree->node = node;
    const ock_verdict verdict = tree->ops->examine(tree, node);
    if (tree->probe)
        tree->probe->estimate += tree->probe->weight * (tree->work - before);
    return verdict;
}

static void explore(ock_tree *tree, size_t depth)
{
    ock_node *node = tree->nodes[depth];
    while (narrow(tree, node)) {
        if (tree->probe && (tree->yielding || tree->work > tree->most_work)) {
            tree->probe->bound = fmin(tree->probe->bound, node->scope.bound);
            tree->probe->estimate = INFINITY;
            return;
        }
        if (tree->yielding) {
            ock_tree_set_aside(tree, node->scope, node->share, node);
            return;
        }
        ock_verdict verdict = examine(tree, node);
        if (verdict == OCK_SETTLED || (verdict != OCK_CHANGED && !narrow(tree, node)))
            return;
        if (verdict == OCK_CHANGED || node->scope.high == tree->in)
            continue;
        if (verdict == OCK_BRANCH)
            node->pick = free_ancestor(tree, node->pick);
        verdict = steer_ties(tree, node, verdict);
        if (tree->probe) {
            sample_parts(tree, depth, verdict);
            return;
        }
        poll(tree);
        explore_part(tree, depth, verdict, true);
        take_part(tree, node, verdict, false);
    }
}

static void record_all(ock_tree *tree, const uint8_t *fates)
{
    tree->set_count = 0;
    for (size_t j = 0; j < tree->problem->width; j++) {
        const ock_fate fate = fates[j] % (1 << OCK_FATE_BITS);
        if (tree->fates[j] == OCK_FREE && fate != OCK_FREE)
            ock_tree_record(tree, j, fate);
        tree->sets[j] = fates[j] >> OCK_FATE_BITS;
        tree->set_count = ock_max(tree->set_count, tree->sets[j]);
    }
}

/* Takes the tree back to the problem's own decisions. */
static ock_status reset(ock_tree *tree, ock_acceptance *acceptance)
{
    const ock_subset_problem *problem = acceptance->problem;
    const size_t width = problem->width;
    if (problem != tree->problem) {
        tree->tried_trunk = tree->has_trunk = false;
        tree->solver = NULL;
        ock_arena_free(&tree->solver_arena);
    }
    tree->acceptance = acceptance;
    tree->problem = problem;
    tree->ops = problem->ops;
    if (!tree->nodes) {
        tree->fates = OCK_NEW(&tree->arena, uint8_t, width);
        tree->sets = OCK_NEW(&tree->arena, uint8_t, width);
        tree->trail = OCK_NEW(&tree->arena, size_t, width);
        tree->model = OCK_NEW(&tree->arena, size_t, width);
        tree->nodes = OCK_NEW(&tree->arena, ock_node *, 2 * width + 4 + OCK_MOST_SETS);
    }
    OCK_CHECK_MEMORY(&tree->arena, acceptance->error);
    if (!node_at(tree, TRUNK) || !node_at(tree, ROOT))
        return acceptance->status;
    memset(tree->fates, OCK_FREE, width);
    tree->decided = tree->in = 0;
    tree->free = width;
    tree->conflict = tree->yielding = false;
    tree->work = tree->next_poll = 0;
    tree->deadline = tree->most_work = INFINITY;
    tree->task = NULL;
    tree->probe = NULL;
    ock_buffer_clear(&tree->left);
    record_all(tree, problem->fates);
    return OCK_OK;
}

/* Where the kind of node allows it, a task's root is forked from the whole problem's node, which
 * the tree keeps. That is much quicker than building it anew. */
static ock_status plant(ock_tree *tree, ock_acceptance *acceptance, ock_scope scope,
                        const uint8_t *fates)
{
    OCK_TRY(reset(tree, acceptance));
    ock_node *trunk = tree->nodes[TRUNK], *root = tree->nodes[ROOT];
    const bool is_deep = scope.high > tree->in + SHALLOW && tree->ops->build_trunk;
    if (is_deep && !tree->tried_trunk) {
        tree->tried_trunk = true;
        tree->has_trunk = tree->ops->build_trunk(tree, trunk);
        ock_tree_undo(tree, tree->problem->width - tree->problem->free);
    }
    root->scope = scope;
    root->applied = OCK_NONE;
    root->share = 1;
    if (tree->has_trunk && !scope.dealt) {
        root->applied = tree->decided;
        tree->ops->fork(tree, trunk, root);
    }
    record_all(tree, fates);
    return acceptance->status;
}

ock_status ock_tree_search(ock_tree *tree, ock_acceptance *acceptance, ock_task *task,
                           double deadline)
{
    const ock_scope scope = ock_tree_scope(acceptance->problem, &task->input);
    const void *fates = task->input.left > 0 ? (const void *)task->input.next
                                             : (const void *)acceptance->problem->fates;
    OCK_TRY(plant(tree, acceptance, scope, fates));
    const size_t width = tree->problem->width;
    if (tree->nodes[ROOT]->applied != OCK_NONE && task->input.left > width) {
        ock_reader rest = {task->input.next + width, task->input.left - width, false};
        ock_warm_start_get(tree, tree->nodes[ROOT], &rest);
    }
    tree->work = 0; /* the trunk is built once, and is no reason to keep others waiting */
    tree->task = task;
    tree->deadline = deadline;
    explore(tree, ROOT);
    OCK_CHECK_MEMORY(&tree->left, acceptance->error);
    ock_tree_hand_back(tree);
    return acceptance->status;
}

ock_status ock_tree_attempt(ock_tree *tree, ock_acceptance *acceptance, ock_scope scope)
{
    const ock_scope sizes = {.low = scope.low, .high = scope.high};
    OCK_TRY(plant(tree, acceptance, sizes, acceptance->problem->fates));
    tree->most_work = scope.allowance;
    explore(tree, ROOT);
    return acceptance->status;
}

ock_status ock_tree_probe(ock_tree *tree, ock_acceptance *acceptance, size_t size, ock_probe *probe)
{
    OCK_TRY(plant(tree, acceptance, (ock_scope){.low = size, .high = size},
                  acceptance->problem->fates));
    tree->probe = probe;
    tree->most_work = probe->most_work;
    tree->deadline = probe->deadline;
    probe->weight = 1;
    probe->bound = INFINITY;
    explore(tree, ROOT);
    return acceptance->status;
}
