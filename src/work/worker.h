/* A worker turns an order into a report. Both are bytes, so they can cross to another rank. */
#ifndef OCK_WORK_WORKER_H
#define OCK_WORK_WORKER_H

#include <stdatomic.h>

#include "work/work.h"

/* In a search it is followed, for each task, by its number, its input and its news. */
typedef struct {
    size_t first, count;
    double seconds;
} ock_order;

/* Followed by each finished task's result and, in a search, by what it handed back: a share and an
 * input for each child. The message of a failure comes last. */
typedef struct {
    size_t first, done;
    double seconds;
    size_t status; /* of the task after the finished ones */
} ock_report;

/* Blocks that keep an alignment of eight bytes, so that tasks can read doubles in place. */
void ock_put_part(ock_buffer *buffer, const void *bytes, size_t size);
ock_reader ock_get_part(ock_reader *reader);

/* What the workers of a rank poll while they run. */
typedef struct {
    atomic_bool has_idle_thread; /* a thread has nothing to do */
    atomic_bool cancelled;       /* the work has failed */
} ock_signals;

typedef struct {
    const ock_work *work;
    int thread;
    const ock_signals *signals;
    ock_buffer result, children;
} ock_worker;

/* Replaces the contents of `report`, which is marked as failed if memory runs out. */
void ock_worker_run(ock_worker *worker, const ock_buffer *order, ock_buffer *report);
void ock_worker_free(ock_worker *worker);

#endif
