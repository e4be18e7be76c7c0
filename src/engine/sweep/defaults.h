/* The defaults of a sweep, which depend on its other options and on its design. */
#ifndef OCK_ENGINE_SWEEP_DEFAULTS_H
#define OCK_ENGINE_SWEEP_DEFAULTS_H

#include "job/job.h"

/* Sets the lists and methods that the job leaves out, and refuses those that do not go together. */
ock_status ock_sweep_fill_defaults(ock_job *job, ock_arena *arena, ock_error *error);

#endif
