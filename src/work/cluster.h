/* What the scheduler needs of the ranks. src/cluster supplies it with MPI. Only the thread that
 * opened the cluster calls these. */
#ifndef OCK_WORK_CLUSTER_H
#define OCK_WORK_CLUSTER_H

#include "base/buffer.h"

typedef struct {
    int rank;     /* where it goes, or whence it came */
    int kind;     /* the scheduler's own */
    size_t value; /* likewise */
    ock_buffer bytes;
} ock_message;

/* What a rank is about to do. Ranks that disagree on it have gone different ways. */
typedef enum {
    OCK_STEP_WORK,
    OCK_STEP_SHARE,
    OCK_STEP_AGREE,
    OCK_STEP_SOLVE,
    OCK_STEP_LEAVE
} ock_cluster_step;

typedef struct ock_cluster ock_cluster;

struct ock_cluster {
    const int *threads; /* of each rank */
    ock_message
        *message_slots; /* for the scheduler: room for two messages for each thread of this rank */
    /* Collective. Returns, on all, the status and message of the lowest rank that has failed. Once
     * a rank has left with a failure, every later call returns that without any messages. `size` is
     * of the step, such as its number of tasks, and must agree too. */
    ock_status (*agree)(ock_cluster *cluster, ock_cluster_step step, size_t size, ock_status status,
                        ock_error *error);
    /* Collective, after an agreement. Copies rank 0's buffer, of any size, to all. */
    ock_status (*broadcast)(ock_cluster *cluster, ock_buffer *buffer, ock_error *error);
    /* Never waits, and takes over the bytes. Bytes marked as failed arrive so marked. */
    void (*send)(ock_cluster *cluster, ock_message *message);
    /* Whether a message has come. The caller then owns its bytes. */
    bool (*receive)(ock_cluster *cluster, ock_message *message);
    /* Moves on the messages that have been sent, and tells whether some are still leaving. */
    bool (*is_sending)(ock_cluster *cluster);
};

#endif
