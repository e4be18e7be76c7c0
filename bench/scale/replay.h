/* Replays recorded task times through the scheduler's own policy, on simulated ranks. */
#ifndef BENCH_REPLAY_H
#define BENCH_REPLAY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double seconds;
    double coordinator_seconds; /* to brief and merge it */
    size_t children;
    size_t end; /* in a search, the first task after its subtree; set by prepare_search */
} recorded_task;

/* One work as one thread ran it, so a search's tasks are in depth-first order. */
typedef struct {
    recorded_task *tasks;
    size_t task_count, count;
    bool search;
    size_t copies;          /* of each numbered task, which makes a long sweep of a short one */
    double merge_seconds;   /* of each further copy, which opens no cell and comes in a batch */
    double restart_seconds; /* what a search loses each time it takes up a subtree */
} recording;

/* Links the subtrees. A search is recorded in short slices, and so takes longer than it does in one
 * piece; the excess is charged only where the replay cuts it. Each subtree then takes
 * `stretch` times as long, which makes a long search of a short one. */
void prepare_search(recording *work, double unsliced_seconds, double stretch);

/* The seconds from the first order to the last report. Rank 0 only coordinates, and spends
 * `order_seconds` on each order and its report. */
double replay(const recording *work, size_t ranks, double order_seconds);

#endif
