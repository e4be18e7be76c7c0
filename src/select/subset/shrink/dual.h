/* A node's bound from the residuals r at any linear predictor η.
 *
 * A convex loss lies above its tangent at η. If r is orthogonal to the unpenalised columns, then
 * minimising the tangent plus P‖β‖² over the slopes of a model S shows that
 *
 *     objective(S) ≥ loss(η) + 2 r'(η - offset) - Σ_S (x_j'r)² / P.
 *
 * So a node is bounded by its model of the greatest gains (x_j'r)²/P, which greedy choice finds.
 * This is the dual of the perspective relaxation. It needs no conjugate in closed form, and upper
 * bounds on the products will do. The columns of a term enter together, so each is given their mean
 * gain. */
#ifndef OCK_SELECT_SUBSET_SHRINK_DUAL_H
#define OCK_SELECT_SUBSET_SHRINK_DUAL_H

#include "select/subset/shrink/relaxation.h"

/* The greatest gains of a node's free columns. */
typedef struct {
    double total;
    double of_sets[OCK_MOST_SETS + 1]; /* the best of each required set */
    double last, next; /* of the others: the least that is taken, and the best that is not */
} ock_best_gains;

typedef struct {
    size_t *free, free_count; /* the node's free columns, ascending */
    double *sizes, *gains;    /* by place in that list */
    double *largest;          /* scratch */
    ock_best_gains best;
    double bound; /* on the objective */
    double scale; /* the gains count this many times in it */
} ock_dual_state;

/* The greatest objective at which a model of the node under examination is of use. */
static inline double ock_ceiling_of(const ock_tree *tree, const ock_shrunken *shrunken)
{
    return (tree->acceptance->ceilings[tree->node->scope.high] - shrunken->shift) * shrunken->unit;
}

/* The arena records a failure. */
ock_dual_state ock_dual_make(size_t width, ock_arena *arena);

/* What the bound would be if only the members counted, judging by their latest products. */
double ock_dual_estimate(ock_dual_state *dual, const ock_relaxation *relaxation);

/* Bounds the node at the relaxation's point, in one pass over the free columns. Returns false if
 * memory has run out. */
bool ock_dual_bound(ock_dual_state *dual, ock_relaxation *relaxation, const ock_tree *tree);

/* Then makes members of the columns that most clearly earn a slope, and returns how many. */
size_t ock_dual_admit(ock_dual_state *dual, ock_relaxation *relaxation, const ock_tree *tree);

/* Then decides each column whose other fate would raise the bound above `ceiling`. */
void ock_dual_decide(const ock_dual_state *dual, const ock_relaxation *relaxation, ock_tree *tree,
                     double ceiling);

#endif
