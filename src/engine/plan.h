/* What a prepared problem will cost. */
#ifndef OCK_ENGINE_PLAN_H
#define OCK_ENGINE_PLAN_H

#include "engine/run.h"

/* The cost, refined by a look at the data where the method can. */
ock_status ock_planned_cost(ock_run_context *run, ock_cost *cost, ock_error *error);
/* The memory that a host needs for this many ranks. */
double ock_planned_host_bytes(const ock_run_context *run, int ranks);

/* Whether the job should be over before threads would have started. */
bool ock_is_tiny_job(const ock_run_context *run);

/* For --dry-run: adds the shape, plan, memory and time to the result. */
ock_status ock_describe_plan(ock_run_context *run, ock_error *error);

/* Refuses a job that cannot fit in this host's memory or its cgroup, with what would make it fit.
 */
ock_status ock_check_fits(const ock_run_context *run, ock_error *error);

#endif
