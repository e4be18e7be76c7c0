/* A whole run, for the program, the C API and the benchmarks. */
#ifndef OCK_ENGINE_OBSERVED_H
#define OCK_ENGINE_OBSERVED_H

#include "cluster/cluster.h"
#include "job/job.h"
#include "work/monitor.h"

typedef struct {
    size_t threads; /* unless the job names its own; 0 for the cores at hand */
    ock_communicator ranks;
    const ock_observer *observer; /* or NULL */
} ock_resources;

/* Collective over those ranks. It leaves `*result` alone unless it has one. */
ock_status ock_run_with(const ock_job *job, ock_resources resources, ock_result **result,
                        ock_error *error);

/* As ock_run, on all the ranks that a launcher started. The observer may be NULL. */
ock_status ock_run_observed(const ock_job *job, const ock_observer *observer, ock_result **result,
                            ock_error *error);

#endif
