/* A sweep's methods, set up for the shape of each cell. */
#ifndef OCK_ENGINE_SWEEP_METHODS_H
#define OCK_ENGINE_SWEEP_METHODS_H

#include "engine/run.h"
#include "study/sweep/stored.h"

/* Sets the labels and methods of a sweep that has its cells. Refuses a method that can run in no
 * cell. `cost` gets the seconds of all replicates, and the bytes of one. */
ock_status ock_sweep_enrol(const ock_job *job, ock_arena *arena, ock_sweep *sweep, ock_cost *cost,
                           ock_error *error);

/* The estimate for the fits that `stored`, which may be NULL, lacks. */
double ock_sweep_seconds(const ock_sweep *sweep, const ock_stored_sweep *stored);

#endif
