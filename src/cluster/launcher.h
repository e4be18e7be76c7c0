/* How this process was started, as its environment tells. */
#ifndef OCK_CLUSTER_LAUNCHER_H
#define OCK_CLUSTER_LAUNCHER_H

#include <stdbool.h>

typedef enum { OCK_NO_LAUNCHER, OCK_MPIRUN, OCK_SRUN, OCK_OTHER_LAUNCHER } ock_launcher_kind;

typedef struct {
    ock_launcher_kind kind; /* OCK_MPIRUN is Open MPI's */
    int rank, size;         /* the size is 0 where the launcher does not tell */
    bool connects;          /* it offers MPI a way to reach the other processes */
} ock_launcher;

ock_launcher ock_launcher_of_process(void);

/* The number at the start of an environment variable; 0 unless there is a positive one. */
int ock_count_in(const char *variable);

#endif
