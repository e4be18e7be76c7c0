/* Whether a sweep only adds to a stored one. */
#ifndef OCK_ENGINE_SWEEP_EXTENSION_H
#define OCK_ENGINE_SWEEP_EXTENSION_H

#include "job/job.h"
#include "study/sweep/sweep.h"

/* As ock_study's `extends`. It reads none of the earlier result's long tables. */
ock_status ock_sweep_check_extension(const ock_job *job, const ock_sweep *sweep,
                                     const ock_result *earlier, const char *version,
                                     ock_buffer *note, ock_error *error);

#endif
