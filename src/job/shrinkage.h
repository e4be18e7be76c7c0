/* The values of --shrink: one λ, several, or `auto` for a grid. */
#ifndef OCK_JOB_SHRINKAGE_H
#define OCK_JOB_SHRINKAGE_H

#include "job/job.h"

enum { OCK_MOST_SHRINKAGES = 100 };

typedef struct {
    size_t count;                       /* at least 1 */
    double values[OCK_MOST_SHRINKAGES]; /* descending and distinct; 0 is no shrinkage */
} ock_shrinkages;

ock_status ock_job_shrinkages(const ock_job *job, ock_shrinkages *lambdas, ock_error *error);

/* Whether the job is a subset search with some λ above 0. */
bool ock_job_shrinks(const ock_job *job);

#endif
