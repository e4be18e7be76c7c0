/* Replays recorded task times through the scheduler's own policy, on simulated ranks. */
#ifndef BENCH_REPLAY_H
#define BENCH_REPLAY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    double seconds;
    double spared_seconds; /* of those, by the other threads of a rank that has no other task */
    double coordinator_seconds; /* to brief and merge it */
    size_t children;
    size_t end; /* in a search, the first task after its subtree; set by prepare_search */
} recorded_task;

/* One work as one thread ran it, so a search's tasks are in depth-first order. */
typedef struct {
    recorded_task *tasks;
    size_t task_count, count;
    bool search;
    double restart_seconds; /* what a search loses each time it takes up a subtree */
} recording;

/* Links the subtrees. A search is recorded in short slices, and so takes longer than it does in one
 * piece; the excess is charged only where the replay cuts it. */
void prepare_search(recording *work, double unsliced_seconds);

/* Each rank runs one task at a time, with all of its threads. */
typedef struct {
    size_t ranks, threads;
    double order_seconds; /* of rank 0's messenger, for each order and its report */
    double
        merge_seconds; /* of each further copy of a task, which opens no cell and is in a batch */
} cluster_shape;

/* The seconds from the first order to the last report. Each numbered task is repeated `copies`
 * times, which makes a long sweep of a short one, and each of a search takes that many times as
 * long. */
double replay(const recording *work, cluster_shape cluster, size_t copies);

#endif
