/* cluster.h for a build with -DOCKHAM_MPI=OFF, in place of the folder mpi: always one rank. */
#include "cluster/cluster.h"
#include "cluster/cores.h"
#include "cluster/launcher.h"

ock_status ock_cluster_launch(bool even_alone, ock_communicator *everyone, ock_error *error)
{
    (void)even_alone;
    *everyone = (ock_communicator){0};
    const int size = ock_launcher_of_process().size;
    if (size > 1)
        return OCK_MISUSE(error,
                          "this Ockham was built without MPI, so each of the %d processes would "
                          "run the whole job on its own; start one, and give it --threads",
                          size);
    return OCK_OK;
}

bool ock_cluster_speaks(void)
{
    return ock_launcher_of_process().rank == 0;
}

const char *ock_cluster_slurm_plugin(void)
{
    return "none";
}

ock_status ock_communicator_check(int handle, ock_error *error)
{
    (void)handle;
    return OCK_MISUSE(error, "this Ockham was built without MPI, so it takes no communicator");
}

int ock_cluster_default_threads(ock_communicator ranks, ock_buffer *note)
{
    (void)ranks;
    const int threads = ock_default_threads(1, 1);
    ock_note_idle_cores(threads, note);
    return threads;
}

ock_status ock_cluster_open(ock_communicator among, int threads, ock_executor *executor,
                            ock_error *error)
{
    (void)among, (void)error;
    *executor = ock_executor_threaded(threads);
    return OCK_OK;
}

void ock_cluster_close(ock_executor *executor)
{
    (void)executor;
}

int ock_cluster_host_ranks(const ock_executor *executor)
{
    (void)executor;
    return 1;
}

ock_status ock_cluster_share_frame(ock_executor *executor, ock_frame *frame, ock_shared *shared,
                                   ock_error *error)
{
    (void)executor, (void)frame, (void)shared, (void)error;
    return OCK_OK;
}

void ock_shared_free(ock_shared *shared)
{
    (void)shared;
}
