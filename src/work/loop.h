/* Loops inside a task that the rank's idle threads join. With fewer tasks than threads, as with ten
 * folds on 64 cores or at the end of any work, one task can so use several threads.
 *
 * OpenMP's nested regions cannot do this: they start new threads each time, and keep them from the
 * other tasks. */
#ifndef OCK_WORK_LOOP_H
#define OCK_WORK_LOOP_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct {
    size_t count;     /* of items */
    size_t step;      /* a piece starts at a multiple of this */
    size_t item_cost; /* in multiplications, roughly */
    const void *context;
    /* Does the items `first` .. `end` - 1. The result must not depend on how they were cut. */
    void (*run)(const void *context, size_t first, size_t end, void *scratch);
    void *scratch;        /* the caller's; each other thread brings its own */
    size_t scratch_bytes; /* of each */
} ock_loop;

/* Returns when all items are done. Without idle threads it is one call of `run`. */
void ock_loop_run(const ock_loop *loop);
/* The items in each piece that a thread takes. */
size_t ock_loop_piece(const ock_loop *loop);

/* Calls `task` on this thread, while `threads` - 1 others wait to join its loops. */
ock_status ock_run_with_idle_threads(int threads, ock_status (*task)(void *, ock_error *),
                                     void *context, ock_error *error);

/* For the scheduler: the threads of a rank that wait for a task. */
typedef struct {
    struct ock_idle_slot *slots; /* by thread */
    int threads;
    atomic_int waiting;   /* threads inside ock_idle_wait */
    atomic_int available; /* those of them that are in no loop */
    atomic_uint wakes;
} ock_idle_threads;

ock_status ock_idle_threads_open(ock_idle_threads *idle, int threads, ock_error *error);
void ock_idle_threads_free(ock_idle_threads *idle);
/* Has this thread offer its loops to those threads, or with NULL to none. Returns the last ones. */
ock_idle_threads *ock_offer_loops_to(ock_idle_threads *idle);

/* These act as pthread_cond_wait, _signal and _broadcast do, all with `lock` held. A waiting thread
 * joins loops meanwhile. */
void ock_idle_wait(ock_idle_threads *idle, int thread, pthread_mutex_t *lock);
void ock_idle_wake_one(ock_idle_threads *idle);
void ock_idle_wake_all(ock_idle_threads *idle);

#endif
