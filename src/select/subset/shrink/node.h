/* Nodes that the perspective relaxation bounds. Each has one size, and starts from its parent's
 * solution. */
#ifndef OCK_SELECT_SUBSET_SHRINK_NODE_H
#define OCK_SELECT_SUBSET_SHRINK_NODE_H

#include "select/subset/shrink/dual.h"
#include "select/subset/shrink/shrink.h"

/* Those of eigenvalue.c, which hand some subtrees over to the ordinary linear node. */
extern const ock_node_ops ock_eigenvalue_ops;

/* What a tree keeps for all its nodes. */
typedef struct {
    ock_relaxation relaxation;
    ock_dual_state dual;
    bool has_sets; /* the fast path of branch.c is on */
} ock_shrink_solver;

/* For a quadratic loss and a node with one place left: offers each of its models that is of use. */
ock_verdict ock_list_last_column(ock_tree *tree, ock_shrink_solver *solver);

/* Chooses the column or the set to branch on, from the relaxation's solution. `is_weak` tells that
 * this is spread so thinly that no branch will do much. */
ock_verdict ock_choose_branch(ock_tree *tree, ock_node *node, ock_shrink_solver *solver,
                              bool *is_weak);

/* Local search's moves among the terms that look best, for ock_node_ops. */
ock_status ock_shrink_moves(ock_quadratic *quadratic, bool may_drop,
                            ock_term_move (*best)[OCK_MOVE_KINDS], ock_error *error);

/* The workspaces of a node. */
enum { OCK_WORKSPACE_SLOPES, OCK_WORKSPACE_SET };

#endif
