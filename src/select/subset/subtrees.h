/* Subtrees as tasks. A task's input is a scope, the fate of each column, and perhaps a warm start.
 */
#ifndef OCK_SELECT_SUBSET_SUBTREES_H
#define OCK_SELECT_SUBSET_SUBTREES_H

#include "select/subset/tree.h"

/* Keeps the subtree of the tree's present fates for later, and returns its copy of them, or NULL.
 * `warm` is NULL, or the node whose warm start goes with it. */
uint8_t *ock_tree_set_aside(ock_tree *tree, ock_scope scope, double share, const ock_node *warm);

/* Gives all that were set aside to the scheduler. */
void ock_tree_hand_back(ock_tree *tree);

#endif
