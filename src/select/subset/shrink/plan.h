/* The plan of a search whose nodes are bounded by the perspective relaxation. */
#ifndef OCK_SELECT_SUBSET_SHRINK_PLAN_H
#define OCK_SELECT_SUBSET_SHRINK_PLAN_H

#include "select/subset/search.h"

/* Queues the sizes under a time limit, and otherwise leaves them to attempts. */
ock_status ock_shrink_plan(ock_search *search, ock_error *error);

#endif
