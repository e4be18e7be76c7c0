/* The command `screen`. */
#ifndef OCK_ENGINE_SCREEN_H
#define OCK_ENGINE_SCREEN_H

#include <string.h>

#include "engine/run.h"
#include "select/screen.h"

extern const ock_study ock_screen_study;

/* Of one screen of a sample of this shape. */
ock_cost ock_screen_cost(const ock_job *job, const ock_shape *shape);

static inline bool ock_screen_only_prints_tests(const ock_job *job)
{
    return job->prints_only && !job->output && job->table && strcmp(job->table, "tests") == 0;
}

static inline ock_testing ock_job_testing(const ock_job *job)
{
    return (ock_testing){(ock_statistic)job->statistic, (ock_correction)job->correction, job->level,
                         job->dispersion == OCK_DISPERSION_FIXED};
}

static inline ock_shortlisting ock_job_shortlisting(const ock_job *job)
{
    return (ock_shortlisting){job->screen_top, (ock_statistic)job->statistic,
                              job->dispersion == OCK_DISPERSION_FIXED};
}

#endif
