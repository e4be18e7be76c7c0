/* Makes ock_now count a thread's own CPU time, so that a recording holds on a busy machine. */
#ifndef BENCH_CPU_CLOCK_H
#define BENCH_CPU_CLOCK_H

/* For the calling thread, from now on. */
void use_cpu_clock(void);

#endif
