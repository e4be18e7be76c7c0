/* The table `data`: one replicate's training rows, for a look at a surprising fit. */
#ifndef OCK_STUDY_SWEEP_KEPT_DRAW_H
#define OCK_STUDY_SWEEP_KEPT_DRAW_H

#include "study/sweep/sweep.h"

/* Adds each cell's draw, if the sweep keeps one. */
ock_status ock_keep_draws(const ock_sweep *sweep, ock_result *result, ock_error *error);

#endif
