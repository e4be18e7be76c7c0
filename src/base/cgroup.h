/* The limits of this process's control group, in version 1 or 2; see cgroups(7). A group is bound
 * by its ancestors too: Slurm sets its limits on the job, above the task. */
#ifndef OCK_BASE_CGROUP_H
#define OCK_BASE_CGROUP_H

/* Each is infinity where there is no limit. `root` goes in front of /proc and /sys, and is empty
 * outside tests. */
double ock_cgroup_bytes(const char *root);
/* The CPU quota (docker --cpus), which no affinity mask shows. */
double ock_cgroup_cores(const char *root);

#endif
