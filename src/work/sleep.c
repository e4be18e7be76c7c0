#include "work/sleep.h"

#include <math.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

static const double shortest_pause = 2e-5, longest_pause = 1e-3;
enum { SHORT_SLACK_NANOSECONDS = 1000, SHORT_SLICE_NANOSECONDS = 100000 };

void ock_wait_at_most(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds)
{
    const double end = ock_now() + seconds;
    const struct timespec until = {(time_t)end, (long)(1e9 * (end - floor(end)))};
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}

double ock_polling_pause(double quiet_seconds)
{
    return fmin(longest_pause, shortest_pause + quiet_seconds / 16);
}

/* Linux's EEVDF scheduler lets a running thread finish its slice, of some milliseconds, unless the
 * waking one has asked for shorter slices. Kernels that take no such request ignore it. */
void ock_wake_promptly(ock_wake_settings *before)
{
    before->timer_slack = prctl(PR_GET_TIMERSLACK);
    prctl(PR_SET_TIMERSLACK, (unsigned long)SHORT_SLACK_NANOSECONDS);
    ock_scheduling *usual = &before->scheduling;
    if (syscall(SYS_sched_getattr, 0, usual, sizeof *usual, 0) != 0 ||
        usual->policy != SCHED_OTHER) {
        usual->size = 0;
        return;
    }
    ock_scheduling prompt = *usual;
    prompt.runtime = SHORT_SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &prompt, 0);
}

void ock_wake_settings_free(ock_wake_settings *before)
{
    if (before->timer_slack > 0)
        prctl(PR_SET_TIMERSLACK, (unsigned long)before->timer_slack);
    if (before->scheduling.size > 0)
        syscall(SYS_sched_setattr, 0, &before->scheduling, 0);
}
