/* Nodes of every family but least squares.
 *
 * Start with node.c and exact.c, the plain bound. trial.h tightens it on the working copy of
 * rows.h, and expansion.c serves local search. The folder is private to the subset search. */
#ifndef OCK_SELECT_SUBSET_GLM_NODE_H
#define OCK_SELECT_SUBSET_GLM_NODE_H

#include "select/subset/tree.h"

extern const ock_node_ops ock_glm_node_ops;

#endif
