#include "select/subset/shrink/node.h"

#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "select/subset/inverse.h"
#include "select/subset/linear.h"

/* Steps of descent: the most for a node, the most between passes over all its columns, and the
 * fewest before it branches. */
enum { MOST_STEPS = 400, MOST_BETWEEN_PASSES = 40, FEWEST_STEPS = 2 };
/* A node that is sure to stay open takes no more steps than this for the sake of deciding columns.
 */
enum { MOST_WHILE_OPEN = 20 };

/* The relaxation counts as solved when its duality gap is this share of its distance from the
 * ceiling. At the root, whose bound may be reported, the gap is also within the second share. */
static const double GAP_SHARE = 0.4, ROOT_GAP = 0.02;
/* A distance from the ceiling counts as at least this share of it. */
static const double LEAST_DISTANCE = 1e-5;
/* Columns can be decided only if the distance is under this share of the least gain taken. */
static const double DECIDING_SHARE = 0.6;

typedef struct {
    size_t column;
    double slope;
} saved_slope;

typedef struct {
    _Alignas(
        max_align_t) char linear[OCK_LINEAR_STATE_BYTES]; /* in use once the node is handed over */
    bool is_linear;
    const saved_slope *slopes; /* the parent's, until the node has its own */
    size_t count;
    double level;
    bool is_started;
} node_state;

static void fork_node(ock_tree *tree, const ock_node *parent, ock_node *child)
{
    const node_state *from = parent->state;
    node_state *to = child->state;
    to->is_linear = from->is_linear;
    to->slopes = from->slopes;
    to->count = from->count;
    to->level = from->level;
    to->is_started = from->is_started;
    if (from->is_linear)
        ock_linear_ops.fork(tree, parent, child);
}

static ock_verdict fail(ock_tree *tree)
{
    ock_acceptance_fail(tree->acceptance, OCK_NO_MEMORY(tree->acceptance->error));
    return OCK_SETTLED;
}

static ock_shrink_solver *solver_of(ock_tree *tree)
{
    if (tree->solver)
        return tree->solver;
    ock_arena *arena = &tree->solver_arena;
    ock_shrink_solver *solver = OCK_NEW(arena, ock_shrink_solver, 1);
    if (!solver || ock_relaxation_open(tree->problem->shrunken, arena, &solver->relaxation,
                                       tree->acceptance->error) != OCK_OK)
        return NULL;
    solver->has_sets = ock_fast_path("subset.sets");
    solver->dual = ock_dual_make(tree->problem->width, arena);
    return tree->solver = arena->failed ? NULL : solver;
}

/* ---- What the fates imply ---- */

/* Lists the free columns, and counts those of each required set that is still open. */
static void survey(const ock_tree *tree, ock_shrink_solver *solver, size_t *counts)
{
    ock_relaxation *relaxation = &solver->relaxation;
    ock_dual_state *dual = &solver->dual;
    for (size_t set = 0; set <= OCK_MOST_SETS; set++)
        relaxation->is_open[set] = set > 0 && set <= tree->set_count;
    size_t count = 0;
    for (size_t j = 0; j < tree->problem->width; j++) {
        dual->free[count] = j;
        count += tree->fates[j] == OCK_FREE;
        if (tree->sets[j] == 0)
            continue;
        counts[tree->sets[j]] += tree->fates[j] == OCK_FREE;
        relaxation->is_open[tree->sets[j]] &= tree->fates[j] != OCK_IN;
    }
    dual->free_count = count;
    relaxation->open_sets = 0;
    for (size_t set = 1; set <= tree->set_count; set++)
        relaxation->open_sets += relaxation->is_open[set];
    relaxation->places = tree->node->scope.high - tree->in;
    relaxation->columns.work += (double)tree->problem->width;
}

/* Returns OCK_BRANCH if nothing follows from the counts alone. */
static ock_verdict deduce(ock_tree *tree, ock_shrink_solver *solver)
{
    const ock_relaxation *relaxation = &solver->relaxation;
    size_t counts[OCK_MOST_SETS + 1] = {0};
    survey(tree, solver, counts);
    if (relaxation->open_sets > relaxation->places)
        return OCK_SETTLED;
    for (size_t set = 1; set <= tree->set_count; set++)
        if (relaxation->is_open[set] && counts[set] == 0)
            return OCK_SETTLED;
    if (relaxation->places == 0 || relaxation->places == tree->free) {
        ock_tree_offer_with(tree, solver->dual.free, relaxation->places);
        return OCK_SETTLED;
    }
    const size_t decided = tree->decided;
    for (size_t i = 0; relaxation->open_sets > 0 && i < solver->dual.free_count; i++) {
        const size_t column = solver->dual.free[i], set = tree->sets[column];
        if (tree->fates[column] != OCK_FREE)
            continue;
        if (relaxation->is_open[set] && counts[set] == 1)
            ock_tree_decide(tree, column, OCK_IN);
        else if (!relaxation->is_open[set] && relaxation->open_sets == relaxation->places)
            ock_tree_decide(tree, column, OCK_OUT);
    }
    return tree->decided > decided ? OCK_CHANGED : OCK_BRANCH;
}

/* ---- The solution, from node to node ---- */

/* The columns that are in come last, so that each sweep leaves their slopes nearly exact. */
static void restore(const ock_tree *tree, const node_state *state, ock_relaxation *relaxation)
{
    const ock_shrunken *shrunken = relaxation->columns.shrunken;
    ock_relaxation_clear(relaxation);
    for (ock_fate fate = OCK_FREE; fate <= OCK_IN; fate++)
        for (const saved_slope *own = state->slopes; own != state->slopes + state->count; own++)
            if (tree->fates[own->column] == fate)
                ock_relaxation_add(relaxation, tree, own->column, own->slope);
    for (size_t d = 0; d < tree->decided; d++)
        if (tree->fates[tree->trail[d]] == OCK_IN)
            ock_relaxation_add(relaxation, tree, tree->trail[d], 0);
    double level = state->level;
    if (!state->is_started && !shrunken->sample->data->family->shift_invariant)
        shrunken->sample->data->family->null_fit(&shrunken->targets, &level);
    ock_relaxation_start(relaxation, level);
}

static bool save(ock_tree *tree, ock_node *node, ock_relaxation *relaxation)
{
    node_state *state = node->state;
    ock_relaxation_thin(relaxation);
    saved_slope *slopes = ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_SLOPES],
                                             (relaxation->count + 1) * sizeof *slopes);
    if (!slopes)
        return false;
    for (size_t m = 0; m < relaxation->count; m++)
        slopes[m] = (saved_slope){relaxation->members[m].column, relaxation->members[m].slope};
    state->slopes = slopes;
    state->count = isfinite(relaxation->value) ? relaxation->count : 0;
    state->level = ock_relaxation_level(relaxation);
    state->is_started = isfinite(relaxation->value);
    return true;
}

/* ---- Bounding ---- */

static void count_work(ock_tree *tree, ock_shrink_solver *solver)
{
    tree->work += solver->relaxation.columns.work;
    solver->relaxation.columns.work = 0;
}

static bool is_solved(double value, double bound, double ceiling, bool is_root)
{
    const double distance = fmax(fabs(value - ceiling), LEAST_DISTANCE * fabs(value));
    return value - bound <= fmin(GAP_SHARE * distance, is_root ? ROOT_GAP * fabs(value) : INFINITY);
}

/* Whether a node that is sure to stay open should be bounded all the same: to find a column to
 * branch on, or to decide some. */
static bool is_worth_bounding(const ock_relaxation *relaxation, double ceiling, size_t steps)
{
    double threshold = 0;
    for (size_t set = 0; set <= OCK_MOST_SETS; set++)
        if (set == 0 || relaxation->is_open[set])
            threshold = fmax(threshold, ock_entry_threshold(relaxation, (uint8_t)set));
    const double gain = threshold * threshold / relaxation->columns.shrunken->penalty;
    return steps <= MOST_WHILE_OPEN && (relaxation->count < relaxation->places + FEWEST_STEPS ||
                                        ceiling - relaxation->value < DECIDING_SHARE * gain);
}

/* Descends until the members alone would close the node, or are solved. Returns whether a pass over
 * all columns should follow. The value never rises, so one under the ceiling stays there. */
static bool descend(ock_shrink_solver *solver, double ceiling, bool is_root, size_t fewest,
                    size_t *steps)
{
    ock_relaxation *relaxation = &solver->relaxation;
    for (size_t taken = 1; taken <= MOST_BETWEEN_PASSES; taken++) {
        ock_relaxation_step(relaxation);
        ++*steps;
        if (!is_root && relaxation->value <= ceiling && *steps >= FEWEST_STEPS &&
            !is_worth_bounding(relaxation, ceiling, *steps))
            return false;
        if (taken < fewest)
            continue;
        const double estimate = ock_dual_estimate(&solver->dual, relaxation);
        if (estimate > (ceiling + relaxation->value) / 2 && estimate > ceiling)
            break;
        if (is_solved(relaxation->value, estimate, ceiling, is_root))
            break;
    }
    return true;
}

/* Raises the node's bound, and decides the columns that this allows. */
static bool relax(ock_tree *tree, ock_node *node, ock_shrink_solver *solver, bool is_root)
{
    ock_relaxation *relaxation = &solver->relaxation;
    const ock_shrunken *shrunken = relaxation->columns.shrunken;
    const double ceiling = ock_ceiling_of(tree, shrunken);
    size_t steps = 0, fewest = 1;
    while (descend(solver, ceiling, is_root, fewest, &steps)) {
        if (!ock_dual_bound(&solver->dual, relaxation, tree))
            return false;
        const double bound = solver->dual.bound;
        node->scope.bound = fmax(node->scope.bound, bound / shrunken->unit + shrunken->shift);
        count_work(tree, solver);
        if (bound > ceiling)
            break;
        const bool is_open = relaxation->value <= ceiling + 2 * LEAST_DISTANCE * fabs(ceiling);
        if ((is_open && is_solved(relaxation->value, bound, ceiling, is_root)) ||
            steps >= MOST_STEPS || ock_tree_is_spent(tree)) {
            ock_dual_decide(&solver->dual, relaxation, tree, ceiling);
            break;
        }
        ock_relaxation_thin(relaxation);
        /* A pass that finds no new column was early, so the next one waits longer. */
        fewest = ock_dual_admit(&solver->dual, relaxation, tree) > 0 ? fewest : 2 * fewest;
    }
    return true;
}

/* Whether the solution still stands, after the decisions that its bound allowed. */
static bool is_still_solution(const ock_tree *tree, const ock_relaxation *relaxation)
{
    for (size_t m = 0; m < relaxation->count; m++) {
        const ock_member *member = &relaxation->members[m];
        if (member->slope != 0 && tree->fates[member->column] == OCK_OUT)
            return false;
    }
    return tree->in + relaxation->places == tree->node->scope.high &&
           tree->free > relaxation->places;
}

/* With one place left, the columns that the relaxation takes are fitted, and it is solved anew. */
static ock_verdict try_last_columns(ock_tree *tree, const ock_relaxation *relaxation)
{
    const size_t decided = tree->decided;
    for (size_t m = 0; m < relaxation->count; m++) {
        const size_t column = relaxation->members[m].column;
        if (tree->fates[column] != OCK_FREE || relaxation->members[m].slope == 0)
            continue;
        ock_tree_offer_with(tree, &column, 1);
        ock_tree_decide(tree, column, OCK_OUT);
        if (ock_tree_must_stop(tree))
            break;
    }
    return tree->decided > decided ? OCK_CHANGED : OCK_BRANCH;
}

/* ---- Examination ---- */

/* Listing is quicker for a few places, and an inverse bounds better where there can be one. */
static bool suits_linear_node(const ock_tree *tree, const ock_relaxation *relaxation)
{
    return tree->ops == &ock_eigenvalue_ops && relaxation->open_sets == 0 &&
           (relaxation->places <= OCK_MOST_TILED || tree->free <= OCK_MOST_INVERTED);
}

static ock_verdict examine_size(ock_tree *tree, ock_node *node, ock_shrink_solver *solver)
{
    node_state *state = node->state;
    ock_relaxation *relaxation = &solver->relaxation;
    const ock_verdict deduced = deduce(tree, solver);
    if (deduced != OCK_BRANCH)
        return deduced;
    if (relaxation->places == 1 && !tree->problem->iterative)
        return ock_list_last_column(tree, solver);
    const bool is_root = !state->is_started;
    restore(tree, state, relaxation);
    if (!relax(tree, node, solver, is_root) || !save(tree, node, relaxation))
        return fail(tree);
    if (node->scope.bound > tree->acceptance->ceilings[node->scope.high])
        return OCK_SETTLED;
    if (tree->yielding || !is_still_solution(tree, relaxation))
        return OCK_CHANGED;
    if (relaxation->places == 1 && try_last_columns(tree, relaxation) == OCK_CHANGED)
        return OCK_CHANGED;
    bool is_weak = false;
    const ock_verdict verdict = ock_choose_branch(tree, node, solver, &is_weak);
    if (!is_weak || !suits_linear_node(tree, relaxation))
        return verdict;
    state->is_linear = true;
    node->applied = OCK_NONE;
    return ock_linear_ops.examine(tree, node);
}

static ock_verdict examine_node(ock_tree *tree, ock_node *node)
{
    node_state *state = node->state;
    if (node->applied == OCK_NONE)
        *state = (node_state){.is_linear = node->scope.dealt};
    if (state->is_linear)
        return ock_linear_ops.examine(tree, node);
    node->applied = tree->decided;
    if (node->scope.low < node->scope.high) {
        node->pick = node->scope.low;
        return OCK_SPLIT;
    }
    ock_shrink_solver *solver = solver_of(tree);
    if (!solver)
        return fail(tree);
    const ock_verdict verdict = examine_size(tree, node, solver);
    count_work(tree, solver);
    return tree->solver_arena.failed ? fail(tree) : verdict;
}

const ock_node_ops ock_shrink_ops = {sizeof(node_state), fork_node, examine_node,
                                     .find_moves = ock_shrink_moves, .most_share_in = 0.65};

const ock_node_ops ock_eigenvalue_ops = {sizeof(node_state), fork_node, examine_node,
                                         .expand = ock_expand_linear, .most_share_in = 0.65};
