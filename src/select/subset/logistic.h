/* Nodes of the logistic model. */
#ifndef OCK_SELECT_SUBSET_LOGISTIC_H
#define OCK_SELECT_SUBSET_LOGISTIC_H

#include "select/subset/tree.h"

extern const ock_node_ops ock_logistic_ops;

#endif
