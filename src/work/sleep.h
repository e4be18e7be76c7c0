/* Sleeping, for the threads that watch over work while others compute. */
#ifndef OCK_WORK_SLEEP_H
#define OCK_WORK_SLEEP_H

#include <pthread.h>
#include <stdint.h>

/* Waits for a signal, or for that many seconds. */
void ock_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);

/* MPI cannot wake a sleeping thread, so it polls: often just after a message, and less and less as
 * time passes without one. The seconds to sleep, after this many without a message. */
double ock_polling_pause(double quiet_seconds);

/* The kernel's struct sched_attr, which older C libraries lack; see sched_setattr(2). */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
} ock_scheduling;

/* A thread's settings before ock_wake_promptly. */
typedef struct {
    ock_scheduling scheduling;
    int timer_slack;
} ock_wake_settings;

/* Lets this thread wake on time, even on a core where another computes, until
 * ock_wake_settings_free.
 */
void ock_wake_promptly(ock_wake_settings *before);
void ock_wake_settings_free(ock_wake_settings *before);

#endif
