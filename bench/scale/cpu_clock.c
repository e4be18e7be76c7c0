/* The program is linked with --wrap=clock_gettime, which sends the library's calls here. */
#include "cpu_clock.h"

#include <math.h>
#include <stdbool.h>
#include <time.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names */
int __real_clock_gettime(clockid_t clock, struct timespec *now);
int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

/* Reading the CPU clock is a system call, which would slow a search down. So the wall clock serves
 * for gaps too short to hold another process's turn. */
static const double shortest_turn = 30e-6;

static _Thread_local bool counts_cpu;
static _Thread_local double last_wall, cpu;

static double read_clock(clockid_t clock)
{
    struct timespec now;
    __real_clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!counts_cpu || clock != CLOCK_MONOTONIC)
        return __real_clock_gettime(clock, now);
    const double wall = read_clock(CLOCK_MONOTONIC), gap = wall - last_wall;
    cpu = gap < shortest_turn ? cpu + gap : fmax(cpu, read_clock(CLOCK_THREAD_CPUTIME_ID));
    last_wall = wall;
    *now = (struct timespec){(time_t)cpu, (long)(1e9 * (cpu - floor(cpu)))};
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

void use_cpu_clock(void)
{
    counts_cpu = true;
}
