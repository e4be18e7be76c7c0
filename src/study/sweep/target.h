/* When a cell has enough replicates for a target Monte Carlo error. It is tested only at counts
 * that are fixed in advance, so the stop depends on the fits alone. A tighter target or a further
 * method can then only move it later, and that is what lets such a sweep be extended. */
#ifndef OCK_STUDY_SWEEP_TARGET_H
#define OCK_STUDY_SWEEP_TARGET_H

#include "study/sweep/sweep.h"

/* The first count from `least` on at which a cell may stop. */
size_t ock_next_stop(const ock_sweep *sweep, size_t least);

/* By the table `cells`. True also where there is no target. */
bool ock_meets_target(const ock_sweep *sweep, const ock_table *cells, size_t cell);

#endif
