/* The threads of one rank, at work. With several ranks each has one more thread, which mostly
 * sleeps: it carries orders and reports, so that no rank waits for another's task to end. */
#ifndef OCK_WORK_TEAM_H
#define OCK_WORK_TEAM_H

#include "work/coordinator.h"
#include "work/loop.h"

/* How one round of orders ended; rank 0 tells the others. */
typedef enum { OCK_ROUND_LAST, OCK_ROUND_PAUSED, OCK_ROUND_STOPPED } ock_round_end;

/* The number of threads on all ranks. */
size_t ock_team_workers(const ock_executor *executor);

/* On rank 0: runs tasks, here and on the other ranks, until the coordinator is idle. */
void ock_team_lead(const ock_executor *executor, ock_coordinator *coordinator,
                   ock_idle_threads *threads);
/* On rank 0: ends the other ranks' ock_team_follow. */
void ock_team_end_round(const ock_executor *executor, ock_round_end end);
/* On the other ranks: runs what rank 0 orders. */
ock_round_end ock_team_follow(const ock_executor *executor, const ock_work *work,
                              ock_idle_threads *threads);

#endif
