/* The solver that spreads matrices over all ranks. */
#ifndef OCK_CLUSTER_MPI_SCALAPACK_H
#define OCK_CLUSTER_MPI_SCALAPACK_H

#include "cluster/mpi/ranks.h"
#include "linalg/solver.h"

typedef struct {
    ock_solver base;
    ock_ranks *ranks;
    int handle, context; /* of BLACS */
} ock_scalapack;

/* Both are collective. The ranks form the most nearly square grid that their number allows. */
void ock_scalapack_open(ock_ranks *ranks, ock_scalapack *solver);
void ock_scalapack_close(const ock_scalapack *solver);

#endif
