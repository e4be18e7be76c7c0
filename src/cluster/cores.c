#include "cluster/cores.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "cluster/launcher.h"

static int at_most(int count, int limit)
{
    return limit > 0 && limit < count ? limit : count;
}

/* What Slurm and the control group allow all ranks of this host together. */
static int allowed_cores(void)
{
    const int quota = (int)fmin(ceil(ock_cgroup_cores("")), CPU_SETSIZE);
    return at_most(quota, ock_count_in("SLURM_CPUS_ON_NODE"));
}

/* OpenMP's count is of the mask at start-up, before OMP_PROC_BIND narrowed this thread's. */
int ock_default_threads(int sharers, int host_ranks)
{
    if (ock_count_in("OMP_NUM_THREADS"))
        return at_most(ock_count_in("OMP_NUM_THREADS"), CPU_SETSIZE);
    const int own = at_most(omp_get_num_procs() / sharers, ock_count_in("SLURM_CPUS_PER_TASK"));
    const int share = allowed_cores() / host_ranks;
    return own > 0 && share > 0 ? at_most(own, share) : 1;
}

/* The launcher, which is this process's parent, is not bound to a rank's cores. */
void ock_note_idle_cores(int used, ock_buffer *note)
{
    const ock_launcher launcher = ock_launcher_of_process();
    cpu_set_t mask;
    if (!launcher.connects || ock_count_in("OMP_NUM_THREADS") ||
        sched_getaffinity(getppid(), sizeof mask, &mask) != 0)
        return;
    const int cores = at_most(CPU_COUNT(&mask), allowed_cores());
    if (used < cores)
        ock_buffer_print(
            note, "only %d of this host's %d cores are in use; start more ranks, or %s", used,
            cores,
            launcher.kind == OCK_MPIRUN ? "let each rank have more with mpirun --bind-to none"
                                        : "give each rank more with srun --cpus-per-task");
}
