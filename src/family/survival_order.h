/* The order in which rows leave their risk sets. */
#ifndef OCK_FAMILY_SURVIVAL_ORDER_H
#define OCK_FAMILY_SURVIVAL_ORDER_H

#include "family/family.h"

/* Without a status, every row is an event. */
static inline bool ock_is_event(const ock_targets *targets, size_t row)
{
    return !targets->status || targets->status[row] != 0;
}

static inline double ock_stratum_of(const ock_targets *targets, size_t row)
{
    return targets->strata ? targets->strata[row] : 0;
}

/* The positions by stratum and then ascending time, with events before the censorings of their
 * time. O(rows). The arena records a failure. */
size_t *ock_survival_order(const ock_targets *targets, ock_arena *arena);

#endif
