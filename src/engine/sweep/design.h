/* The fixed columns of a sweep, from the file that --design names. */
#ifndef OCK_ENGINE_SWEEP_DESIGN_H
#define OCK_ENGINE_SWEEP_DESIGN_H

#include "job/job.h"

/* Sets the job's `fixed_columns`, in the arena. Notes on the file go to the result. */
ock_status ock_sweep_take_design(const ock_frame *frame, const ock_roles *roles, ock_arena *arena,
                                 ock_job *job, ock_result *result, ock_error *error);

#endif
