/* The plan of a search whose nodes are bounded by the perspective relaxation. */
#ifndef OCK_SELECT_SUBSET_SHRINK_PLAN_H
#define OCK_SELECT_SUBSET_SHRINK_PLAN_H

#include "select/subset/search.h"

/* Whether no node of its tree can be handed over to one that keeps an inverse. */
bool ock_is_unpredictable(const ock_subset_problem *problem);

/* Queues the sizes under a time limit, and otherwise leaves them to attempts. */
ock_status ock_shrink_plan(ock_search *search, ock_error *error);

#endif
