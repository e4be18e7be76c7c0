/* Nodes of every family but least squares. */
#ifndef OCK_SELECT_SUBSET_GLM_NODE_H
#define OCK_SELECT_SUBSET_GLM_NODE_H

#include "select/subset/tree.h"

extern const ock_node_ops ock_glm_node_ops;

#endif
