/* A job's target Monte Carlo error. */
#ifndef OCK_ENGINE_SWEEP_PRECISION_H
#define OCK_ENGINE_SWEEP_PRECISION_H

#include "job/job.h"
#include "study/sweep/sweep.h"

/* Sets the defaults that go with --target-se, or refuses its other options without it. */
ock_status ock_sweep_fill_target(ock_job *job, ock_arena *arena, ock_error *error);

/* After the methods are set up, as one of them must give the measure. */
ock_status ock_sweep_set_target(const ock_job *job, ock_sweep *sweep, ock_error *error);

#endif
