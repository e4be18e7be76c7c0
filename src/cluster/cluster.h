/* Ranks and cores: the executor for however the program was started. The folder mpi
 * implements this header, or else without_mpi.c. */
#ifndef OCK_CLUSTER_CLUSTER_H
#define OCK_CLUSTER_CLUSTER_H

#include "data/design.h"
#include "work/work.h"

/* An MPI communicator, by its Fortran handle. A zeroed one stands for this process alone. */
typedef struct {
    bool given;
    int handle;
} ock_communicator;

/* Starts MPI if a launcher started several processes, or with `even_alone` one, and the caller has
 * not. It then ends at exit. `everyone` is all ranks if MPI is running. Refuses a launch that would
 * run the whole job once in each process. */
ock_status ock_cluster_launch(bool even_alone, ock_communicator *everyone, ock_error *error);
/* Whether this is the process that prints: rank 0, or the launcher's first. */
bool ock_cluster_speaks(void);
/* The value of `srun --mpi=` that suits this build. */
const char *ock_cluster_slurm_plugin(void);
/* Refuses a caller's handle on which no job can run. */
ock_status ock_communicator_check(int handle, ock_error *error);

/* Collective. This rank's share of the cores at hand. `note` may get a sentence on idle ones. */
int ock_cluster_default_threads(ock_communicator ranks, ock_buffer *note);
/* Collective. An executor over those ranks, with that many threads on this one. */
ock_status ock_cluster_open(ock_communicator among, int threads, ock_executor *executor,
                            ock_error *error);
/* Collective, after ock_executor_leave. */
void ock_cluster_close(ock_executor *executor);
/* The number of ranks on this rank's host. */
int ock_cluster_host_ranks(const ock_executor *executor);

/* Read-only memory that the ranks of a host share. A zeroed one is empty. */
typedef struct {
    char *bytes;
    size_t size;
} ock_shared;

void ock_shared_free(ock_shared *shared);

/* Collective. Gives the other ranks, whose frames are zeroed, rank 0's frame, which has no bank.
 * Every frame's values then lie in `shared`, which must outlive it. */
ock_status ock_cluster_share_frame(ock_executor *executor, ock_frame *frame, ock_shared *shared,
                                   ock_error *error);

#endif
