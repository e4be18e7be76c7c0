/* The table `data`: one replicate's training rows, for a look at a surprising fit. */
#ifndef OCK_STUDY_SWEEP_KEPT_DRAW_H
#define OCK_STUDY_SWEEP_KEPT_DRAW_H

#include "study/sweep/sweep.h"

/* Draws the sweep's `kept_replicate` again from this cell's population, and appends its rows. */
ock_status ock_keep_draw(const ock_sweep *sweep, size_t cell, const ock_population *population,
                         ock_result *result, ock_error *error);

#endif
