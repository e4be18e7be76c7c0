#include "cluster/launcher.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

int ock_count_in(const char *variable)
{
    const char *text = getenv(variable);
    const long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 && count <= INT_MAX ? (int)count : 0;
}

/* A command typed into the shell of `srun --pty bash` inherits that step's variables. The tasks of
 * a further srun inherit SLURM_PTY_PORT too, but have no controlling terminal. */
static bool is_typed_into_slurm_shell(void)
{
    if (!getenv("SLURM_PTY_PORT") || ock_count_in("SLURM_TASK_PID") == getpid())
        return false;
    const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* An mpirun or an mpiexec (which sets MPI_LOCALNRANKS) may run inside a Slurm step, so its own
 * variables come first. */
ock_launcher ock_launcher_of_process(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return (ock_launcher){OCK_MPIRUN, ock_count_in("OMPI_COMM_WORLD_RANK"),
                              ock_count_in("OMPI_COMM_WORLD_SIZE"), true};
    const bool connects = getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("PMI_PORT");
    if (getenv("SLURM_STEP_NUM_TASKS") && !(connects && getenv("MPI_LOCALNRANKS"))) {
        if (is_typed_into_slurm_shell())
            return (ock_launcher){.size = 1};
        return (ock_launcher){OCK_SRUN, ock_count_in("SLURM_PROCID"),
                              ock_count_in("SLURM_STEP_NUM_TASKS"), connects};
    }
    if (!connects)
        return (ock_launcher){.size = 1};
    const char *rank = getenv("PMI_RANK") ? "PMI_RANK" : getenv("PMI_ID") ? "PMI_ID" : "PMIX_RANK";
    return (ock_launcher){OCK_OTHER_LAUNCHER, ock_count_in(rank), ock_count_in("PMI_SIZE"), true};
}
