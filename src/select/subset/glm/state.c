#include "select/subset/glm/state.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/glm/overlap.h"

/* Outside logistic rows, so many times the rows' total curvature stands in for the loss in judging
 * whether a gap is narrow. */
static const double NARROW_CURVATURES = 4;

/* Keeps the trial's point, with its last step taken, and makes room for the floors and merits. */
static bool keep_point(ock_tree *tree, ock_workspace *own, const ock_trial *trial,
                       ock_glm_node *state)
{
    const size_t width = tree->problem->width, order = trial->point.order;
    double *room =
        ock_tree_workspace(tree, own, (2 * width + order * (order + 2)) * sizeof(double));
    if (!room)
        return false;
    state->floors = memset(room, 0, width * sizeof(double));
    state->merits = room + width;
    room += 2 * width;
    state->point = (ock_trial_point){
        trial->point.rows, order, memcpy(room, trial->point.slots, order * sizeof(size_t)),
        room + order,
        memcpy(room + 2 * order, trial->point.covariance, order * order * sizeof(double))};
    for (size_t j = 0; j < order; j++)
        state->point.coefficients[j] = trial->point.coefficients[j] + trial->step[j];
    return true;
}

static bool is_loose(const ock_tree *tree, const ock_trial_point *point, size_t column)
{
    return tree->fates[column] == OCK_FREE && point->rows->slots[column] != OCK_MERGED;
}

/* The loose columns come last in a trial. Returns the index of the first. */
static size_t first_loose(const ock_tree *tree, const ock_trial_point *point)
{
    size_t first = point->order;
    for (size_t j = 0; j < tree->problem->width; j++)
        first -= is_loose(tree, point, j);
    return first;
}

/* Branches go by Wald's statistic, but merged columns go first, since they blunt the bounds. */
static void rate_columns(const ock_tree *tree, const ock_glm_node *state)
{
    const ock_trial_point *point = &state->point;
    for (size_t j = 0, index = first_loose(tree, point); j < tree->problem->width; j++) {
        state->merits[j] = INFINITY;
        if (!is_loose(tree, point, j))
            continue;
        state->merits[j] =
            pow(point->coefficients[index], 2) / point->covariance[index * (point->order + 1)];
        index++;
    }
}

/* A floor is of use only above a ceiling, which Wald's statistic foretells. */
static void find_floors(ock_tree *tree, const ock_node *node, ock_trial *trial)
{
    const ock_glm_node *state = node->state;
    size_t *listed = ock_tree_workspace(tree, &tree->workspace, 3 * tree->free * sizeof(size_t)),
           count = 0;
    if (!listed)
        return;
    size_t *columns = listed + tree->free, index = first_loose(tree, &trial->point);
    double *floors = (double *)(columns + tree->free), least_gap = INFINITY;
    for (size_t size = node->scope.low; size <= node->scope.high; size++)
        if (tree->acceptance->ceilings[size] >= trial->bound && size < tree->in + tree->free)
            least_gap = fmin(least_gap, tree->acceptance->ceilings[size] - trial->bound);
    for (size_t j = 0; j < tree->problem->width; j++) {
        if (!is_loose(tree, &trial->point, j))
            continue;
        listed[count] = index++;
        columns[count] = j;
        count += state->merits[j] > least_gap;
    }
    OCK_ISA_PICK(ock_trials)->bound_without(trial, listed, count, floors);
    for (size_t i = 0; i < count; i++)
        state->floors[columns[i]] = floors[i];
}

/* The columns that are in, and those without which no model is under the ceiling. */
static size_t count_needed(const ock_tree *tree, const ock_glm_node *state, double ceiling)
{
    size_t needed = tree->in;
    for (size_t j = 0; j < tree->problem->width; j++)
        needed += tree->fates[j] == OCK_FREE && state->floors[j] > ceiling;
    return needed;
}

static bool is_closed(const ock_tree *tree, const ock_node *node, size_t size)
{
    const double ceiling = tree->acceptance->ceilings[size];
    return node->scope.bound > ceiling || count_needed(tree, node->state, ceiling) > size;
}

bool ock_glm_node_close_sizes(const ock_tree *tree, ock_node *node)
{
    ock_scope *scope = &node->scope;
    const size_t span = scope->high - scope->low;
    while (scope->low <= scope->high && is_closed(tree, node, scope->low))
        scope->low++;
    while (scope->low < scope->high && is_closed(tree, node, scope->high))
        scope->high--;
    return scope->high - scope->low != span;
}

/* The free columns' block of the quadratic's root is a linear model's triangle. A merged column
 * stands in it as one that costs nothing to drop. */
static void form_inverse(ock_tree *tree, ock_node *node, const ock_trial *trial, double loss)
{
    const size_t count = tree->free, order = trial->point.order;
    const size_t first = first_loose(tree, &trial->point),
                 bytes = count * (count + 2) * sizeof(double);
    double *r = ock_tree_workspace(tree, &tree->workspace, bytes);
    if (!r)
        return;
    memset(r, 0, bytes);
    size_t *columns = (size_t *)(r + count * (count + 1));
    for (size_t j = 0, loose = 0, merged = order - first; j < tree->problem->width; j++)
        if (tree->fates[j] == OCK_FREE)
            columns[trial->point.rows->slots[j] == OCK_MERGED ? merged++ : loose++] = j;
    for (size_t j = 0; j < order - first; j++) {
        const double *column = trial->root + (first + j) * order + first;
        cblas_daxpy((int)j + 1, 1 / cblas_dnrm2((int)j + 1, column, 1), column, 1, r + j * count,
                    1);
        r[count * count + j] = trial->score[first + j];
    }
    for (size_t j = order - first; j < count; j++)
        r[j * count + j] = 1;
    ock_inverse_form(tree, node, &(ock_triangle){r, count, count, columns, loss, 0});
    ((ock_inverse *)node->state)->minorant = true;
}

/* The quadratic flattens with the gap times a typical row's leverage, which is about the order over
 * a sixth of the loss. Where that product passes six, it is too flat to pay. */
bool ock_glm_node_is_narrow(const ock_glm_node *state, double gap)
{
    const ock_working_rows *rows = state->point.rows;
    if (!rows)
        return false;
    return gap * (double)state->point.order <
           (rows->logistic ? state->loss : NARROW_CURVATURES * rows->null_curvature);
}

static void bound_subsets(ock_tree *tree, ock_node *node, ock_trial *trial)
{
    ock_glm_node *state = node->state;
    find_floors(tree, node, trial);
    ock_glm_node_close_sizes(tree, node);
    if (node->scope.low > node->scope.high || node->scope.low == tree->in + tree->free)
        return;
    const double ceiling = ock_highest_ceiling(tree, node);
    state->gap = ceiling - state->loss;
    if (!ock_glm_node_is_narrow(state, state->gap) || tree->free > OCK_MOST_INVERTED ||
        count_needed(tree, state, ceiling) >= node->scope.high)
        return;
    const double loss = OCK_ISA_PICK(ock_find_minorant)(trial, ceiling);
    if (loss > 0)
        form_inverse(tree, node, trial, loss);
}

/* Without a point to start from, the overlap's first fit is the plain one. */
static ock_trial_outcome fit_all(ock_tree *tree, ock_node *node, double ceiling, ock_trial *trial)
{
    const ock_glm_node *state = node->state;
    if (!state->rows->logistic)
        return ock_trial_fit_node(tree, state->rows, &state->point, ceiling, trial);
    if (state->point.rows && !state->slack) {
        const ock_trial_outcome outcome =
            ock_trial_fit_node(tree, state->rows, &state->point, ceiling, trial);
        if (outcome < OCK_SEPARATING)
            return outcome;
    }
    return ock_fit_overlap(tree, &node->workspaces[OCK_WORKSPACE_ROWS], ceiling, trial);
}

void ock_glm_node_refit(ock_tree *tree, ock_node *node)
{
    ock_glm_node *state = node->state;
    const double ceiling = ock_highest_ceiling(tree, node);
    /* A trial cannot bound a separated fit, unless it has the overlap of logistic rows. */
    if (!tree->problem->has_duals || (state->exact && (state->exact->flags & OCK_SEPARATED))) {
        ock_glm_node_refit_exactly(tree, node);
        return;
    }
    ock_trial trial = {0};
    const ock_trial_outcome outcome = fit_all(tree, node, ceiling, &trial);
    node->scope.bound = fmax(node->scope.bound, trial.bound);
    if (outcome != OCK_BOUNDED && !state->rows->logistic && !tree->yielding) {
        ock_glm_node_refit_exactly(tree, node);
        return;
    }
    node->applied = tree->decided;
    *state = (ock_glm_node){.rows = tree->problem->rows,
                            .current = true,
                            .loss = node->scope.bound,
                            .gap = ceiling - node->scope.bound,
                            .noted = tree->decided};
    const bool has_point =
        outcome == OCK_BOUNDED || (outcome == OCK_SEPARATE && trial.point.rows == state->rows);
    if (state->gap < 0 || !has_point ||
        !keep_point(tree, &node->workspaces[OCK_WORKSPACE_OWN], &trial, state))
        return;
    state->rows = trial.point.rows;
    rate_columns(tree, state);
    if (outcome == OCK_BOUNDED)
        bound_subsets(tree, node, &trial);
}

void ock_glm_node_restart(ock_tree *tree, ock_node *node)
{
    ock_glm_node *state = node->state;
    ock_trial trial;
    if (!tree->problem->has_duals || !ock_trial_open(tree, state->rows, NULL, tree->in, &trial))
        return;
    ock_trial_add_all(&trial, tree, OCK_IN);
    if (OCK_ISA_PICK(ock_trials)->fit(&trial, INFINITY, false) == OCK_BOUNDED &&
        keep_point(tree, &node->workspaces[OCK_WORKSPACE_OWN], &trial, state)) {
        state->merits = NULL;
        state->exact = NULL;
    }
}
