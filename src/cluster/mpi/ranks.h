/* The MPI side of an executor, for the files of this folder. Before sending messages of its own,
 * code calls ock_executor_agree, since another rank may have failed and gone. */
#ifndef OCK_CLUSTER_MPI_RANKS_H
#define OCK_CLUSTER_MPI_RANKS_H

#include <mpi.h>

#include "work/cluster.h"
#include "work/work.h"

/* Bytes travel in pieces of this size, far below the limit of MPI's int counts. */
enum { OCK_PIECE_BYTES = 4 << 20 };

typedef struct {
    ock_cluster base;
    MPI_Comm all, host; /* our own: a copy of the run's communicator, and this host's ranks */
    int rank, ranks;
    ock_status left; /* the failure with which a rank has left */
    ock_error error;
    struct ock_pending_send *leaving;
    char *spare_piece; /* where a message goes that there is no memory for */
    ock_arena arena;
} ock_ranks;

/* For an executor that has a cluster. */
static inline ock_ranks *ock_ranks_of(const ock_executor *executor)
{
    return (ock_ranks *)executor->cluster;
}

/* Fills in the operations of `base`. */
void ock_ranks_connect(ock_ranks *ranks);
/* Collective over `among`. Copies its first rank's bytes to the others. */
void ock_broadcast_bytes(MPI_Comm among, char *bytes, size_t size);

#endif
