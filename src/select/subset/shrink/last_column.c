/* The last place of a linear model. Adding a column x to the ridge fit of those that are in lowers
 * the objective by (x'r)² / (d + P), where d is the part of its square that they do not explain.
 * Most columns fall short even with d = 0, and need only their bounded product. */
#include <cblas.h>
#include <math.h>

#include "base/util.h"
#include "select/subset/shrink/fit.h"
#include "select/subset/shrink/node.h"

enum { BATCH = 64 };
/* What rounding may take from a column's square, as a share of it. */
static const double SQUARE_ROUNDING = 1e-9;

/* How far the objective has to fall. */
static double needed_gain(const ock_tree *tree, const ock_shrunken_fit *fit)
{
    return fit->newton.at.value - fit->shrunken->rounding - ock_ceiling_of(tree, fit->shrunken);
}

static void offer_useful(ock_tree *tree, ock_shrunken_fit *fit, ock_column_list list,
                         double *crosses)
{
    const ock_shrunken *shrunken = fit->shrunken;
    const int order = (int)fit->list.count, count = (int)list.count;
    double products[BATCH];
    ock_view_dots(fit->view, list, ock_one_vector(fit->residuals), products);
    ock_shrunken_cross(fit, list, fit->list, crosses);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, count, order, 1,
                fit->newton.root, order, crosses, count);
    fit->work += (double)count * shrunken->product_work;
    for (int i = 0; i < count; i++) {
        const double left = shrunken->weight * (1 - SQUARE_ROUNDING) -
                            cblas_ddot(order, crosses + i, count, crosses + i, count);
        const double square = fit->newton.damped ? 0 : fmax(left, 0);
        if (products[i] * products[i] >= needed_gain(tree, fit) * (square + shrunken->penalty))
            ock_tree_offer_with(tree, &list.columns[i], 1);
    }
}

ock_verdict ock_list_last_column(ock_tree *tree, ock_shrink_solver *solver)
{
    OCK_SCOPED(ock_arena, arena);
    ock_shrink_columns *columns = &solver->relaxation.columns;
    ock_dual_state *dual = &solver->dual;
    size_t *held = OCK_NEW(&arena, size_t, tree->in), count = 0;
    double *crosses = OCK_NEW(&arena, double, BATCH *(tree->in + 1));
    for (size_t d = 0; held && count < tree->in; d++)
        if (tree->fates[tree->trail[d]] == OCK_IN)
            held[count++] = tree->trail[d];
    ock_shrunken_fit fit;
    if (arena.failed || !ock_fit_shrunken(columns->shrunken, &columns->view,
                                          (ock_column_list){count, held}, NULL, &arena, &fit)) {
        ock_acceptance_fail(tree->acceptance, OCK_NO_MEMORY(tree->acceptance->error));
        return OCK_SETTLED;
    }
    ock_bound_products(columns, (ock_column_list){dual->free_count, dual->free}, fit.residuals,
                       dual->sizes);
    size_t batch[BATCH], batched = 0;
    for (size_t i = 0; i < dual->free_count; i++) {
        batch[batched] = dual->free[i];
        batched +=
            dual->sizes[i] * dual->sizes[i] >= needed_gain(tree, &fit) * columns->shrunken->penalty;
        if (batched == BATCH || (batched > 0 && i + 1 == dual->free_count)) {
            offer_useful(tree, &fit, (ock_column_list){batched, batch}, crosses);
            batched = 0;
        }
    }
    columns->work += fit.work;
    return OCK_SETTLED;
}
