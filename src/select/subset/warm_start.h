/* What the diagonal bound has learned on the way to a node, for a subtree that is handed back. It
 * never affects a result, but without it a task's first branches are poor ones, and its subtree is
 * larger. The node's state starts with an ock_inverse. */
#ifndef OCK_SELECT_SUBSET_WARM_START_H
#define OCK_SELECT_SUBSET_WARM_START_H

#include "select/subset/tree.h"

/* Writes nothing if there is nothing to tell. O(free columns). */
void ock_warm_start_put(const ock_tree *tree, const ock_node *node, ock_buffer *task);
/* For a node with the same free columns. */
void ock_warm_start_get(const ock_tree *tree, ock_node *node, ock_reader *task);

#endif
