/* Nodes of the linear model.
 *
 * A node starts as its columns themselves, with those that are in reflected away. That is accurate
 * whatever their rank. Once the free columns are well enough conditioned, it and all below it work
 * with an inverse instead. Near dependencies put that off, and square roots of it serve meanwhile.
 */
#ifndef OCK_SELECT_SUBSET_LINEAR_H
#define OCK_SELECT_SUBSET_LINEAR_H

#include "select/subset/tree.h"

/* At least the size of a node's state, for a kind of node that embeds one. */
enum { OCK_LINEAR_STATE_BYTES = 512 };

extern const ock_node_ops ock_linear_ops;
/* Where the problem is unfactored. It has no state, and no bound. */
extern const ock_node_ops ock_unfactored_ops;

#endif
