/* What a node knows from the last fit of all its columns. */
#ifndef OCK_SELECT_SUBSET_GLM_STATE_H
#define OCK_SELECT_SUBSET_GLM_STATE_H

#include "select/subset/glm/trial.h"
#include "select/subset/inverse.h"

/* The arrays belong to the nearest node, this or one above, that has fitted. */
typedef struct {
    ock_inverse inverse; /* of the quadratic under the deviance */
    const ock_working_rows *rows;
    ock_trial_point point; /* its rows are NULL if there is none */
    bool current;          /* no column has left since the fit */
    bool slack;            /* a merged column has left, so the rows should be made anew */
    double loss, gap; /* the node's bound after the fit, and from there to the highest ceiling */
    double *floors;   /* NULL, or by column: no model without it has a smaller deviance */
    double *merits;   /* NULL, or by column: how good a branch it is */
    const ock_model *exact; /* NULL, or the last fit if that was an exact one */
    size_t noted;           /* decisions that the flags reflect */
} ock_glm_node;

static inline double ock_highest_ceiling(const ock_tree *tree, const ock_node *node)
{
    double ceiling = 0;
    for (size_t size = node->scope.low; size <= node->scope.high; size++)
        ceiling =
            tree->acceptance->ceilings[size] > ceiling ? tree->acceptance->ceilings[size] : ceiling;
    return ceiling;
}

/* Fits all the columns that are not out, and renews the node's bound and state. */
void ock_glm_node_refit(ock_tree *tree, ock_node *node);

/* The same by an exact fit, in any family. It gives no floors and no quadratic. */
void ock_glm_node_refit_exactly(ock_tree *tree, ock_node *node);

/* Closes sizes at both ends of the range, by the floors. Returns whether there were any. */
bool ock_glm_node_close_sizes(const ock_tree *tree, ock_node *node);

/* Fits the columns that are in, as a start for models of few more. */
void ock_glm_node_restart(ock_tree *tree, ock_node *node);

/* Whether the last fit's columns would have a useful quadratic across a gap this wide. */
bool ock_glm_node_is_narrow(const ock_glm_node *state, double gap);

#endif
