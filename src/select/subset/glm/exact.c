/* The plain bound of a node, for any family: the exact fit of all its columns. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "base/util.h"
#include "model/glm.h"
#include "select/subset/glm/state.h"

/* The shares by which a fit's loss may lie over the least, and over the limit under separation. */
static const double CONVERGED_MARGIN = 1e-9, SEPARATED_MARGIN = 1e-6;

/* Sets each column's Wald statistic, summed over the classes. A column that the fit left out as
 * aliased is branched on first. It overwrites the root of the information. */
static void rate_columns(const ock_model *fit, double *root, size_t width, double *merits)
{
    const size_t blocks = fit->classes > 0 ? fit->classes - 1 : 1, order = blocks * (fit->size + 1);
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)order, root, (int)order);
    for (size_t j = 0; j < width; j++)
        merits[j] = INFINITY;
    for (size_t i = 0; i < fit->size; i++) {
        double merit = 0;
        for (size_t block = 0; block < blocks; block++) {
            const size_t index = block * (fit->size + 1) + 1 + i;
            const double error =
                cblas_dnrm2((int)(order - index), root + index * (order + 1), (int)order);
            merit += pow(ock_model_of_class(fit, block + 1).slopes[i] / error, 2);
        }
        merits[fit->columns[i]] = merit >= 0 ? merit : 0;
    }
}

/* Copies the fit to the node, as the start of later ones, and returns room for the merits, or NULL.
 */
static double *keep_fit(ock_tree *tree, ock_node *node, const ock_model *fit)
{
    const size_t size = fit->size, predictors = ock_predictors(fit->classes);
    const size_t numbers = tree->problem->width + (size + 1) * (predictors + 2);
    ock_model *copy = ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_OWN],
                                         sizeof *copy + numbers * sizeof(double));
    if (!copy)
        return NULL;
    *copy = *fit;
    copy->columns = (size_t *)(copy + 1);
    copy->centres = (double *)(copy->columns + size);
    copy->slopes = copy->centres + size;
    copy->levels = copy->slopes + size * predictors;
    ock_model_assign(copy, fit);
    ock_glm_node *state = node->state;
    state->exact = copy;
    return copy->levels + predictors;
}

void ock_glm_node_refit_exactly(ock_tree *tree, ock_node *node)
{
    const ock_subset_problem *problem = tree->problem;
    ock_glm_node *state = node->state;
    size_t size = 0;
    for (size_t j = 0; j < problem->width; j++)
        if (tree->fates[j] != OCK_OUT)
            tree->model[size++] = j;
    const size_t order = (size + 1) * ock_predictors(problem->sample->data->classes);
    const ock_glm_options options = {
        .start = state->exact,
        .information = ock_tree_workspace(tree, &tree->scratch, order * order * sizeof(double))};
    node->applied = tree->decided;
    *state = (ock_glm_node){
        .rows = problem->rows, .current = true, .loss = node->scope.bound, .noted = tree->decided};
    if (!options.information)
        return;
    OCK_SCOPED(ock_path, path);
    const ock_status status =
        ock_glm_fit(problem->sample, tree->model, size, options, 0, &path, tree->acceptance->error);
    tree->work += ock_work_of(problem, size, &path);
    if (status != OCK_OK)
        ock_acceptance_fail(tree->acceptance, status);
    if (status != OCK_OK || ock_fit_has_failed(tree->acceptance, tree->model, size, path.models))
        return;
    const ock_model *fit = path.models;
    const double margin = fit->flags & OCK_SEPARATED ? SEPARATED_MARGIN : CONVERGED_MARGIN;
    const double least = ock_search_loss(problem, fit->loss) * (1 - margin) - problem->perfect;
    state->loss = node->scope.bound = fmax(node->scope.bound, least);
    state->merits = keep_fit(tree, node, fit);
    if (state->merits)
        rate_columns(fit, options.information, problem->width, state->merits);
}
