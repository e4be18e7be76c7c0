/* The cells that a job's lists stand for. */
#ifndef OCK_ENGINE_SWEEP_GRID_H
#define OCK_ENGINE_SWEEP_GRID_H

#include "job/job.h"
#include "study/sweep/sweep.h"

/* Sets the sweep's sizes, seed and cells; cells of the same n and p are adjacent. `impossible`
 * counts the combinations left out. Refuses a sweep past the limits before listing it. */
ock_status ock_sweep_list_cells(const ock_job *job, ock_arena *arena, ock_sweep *sweep,
                                size_t *impossible, ock_error *error);

#endif
