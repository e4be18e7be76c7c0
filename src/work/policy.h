/* The scheduler's policy: which tasks a free worker gets, and for how long. It has no clock, thread
 * or message of its own, so the executors and the replay in bench/ all run this same code.
 *
 * Numbered tasks go out by guided self-scheduling (Polychronopoulos and Kuck 1987), in batches cut
 * to a length of time. A search keeps a stack of open tasks for each number, and runs them in time
 * slices, which are cut short while workers are idle. Every call is O(tasks moved), but for the few
 * gaps that unfinished batches leave. */
#ifndef OCK_WORK_POLICY_H
#define OCK_WORK_POLICY_H

#include "base/buffer.h"

typedef struct ock_open_task {
    struct ock_open_task *next;
    size_t number;
    double weight; /* its guessed part of its number's work */
    size_t size;
    char input[];
} ock_open_task;

/* What one worker holds: `count` tasks, numbered from `first` or, in a search, listed. */
typedef struct {
    size_t first, count;
    ock_open_task *tasks;
    double seconds; /* after this long it reports, and gives back what is left */
    double given_at;
    bool can_recall, recalled;
} ock_lease;

typedef struct {
    /* Set before ock_policy_start. */
    size_t count, workers;
    bool search;
    bool fair;    /* a search's numbers take turns, so that a time limit starves none */
    bool watched; /* even a lone worker reports now and then */

    size_t open;     /* tasks */
    size_t busy;     /* workers */
    double done;     /* tasks, or in a search their guessed weight */
    size_t recalled; /* leases */
    bool failed;

    ock_buffer gaps; /* the open ranges of numbers, in descending order */
    double task_seconds;

    ock_open_task **stacks;
    size_t *turns, front, turn_count; /* a ring of the numbers whose stacks are not empty */
} ock_policy;

/* Numbered tasks all start open; a search starts with none, until they are pushed. */
void ock_policy_start(ock_policy *policy);
void ock_policy_free(ock_policy *policy);

/* Fills an empty lease, or returns false if no task is open. `elapsed` is the work's age in
 * seconds. A `remote` worker is reached by messages, so it gets more at a time. */
bool ock_policy_lease(ock_policy *policy, ock_lease *lease, bool remote, double elapsed);
/* Ends a lease whose first `done` tasks took `seconds`, and reopens the rest. In a search, returns
 * the finished tasks, which the caller frees after pushing what they handed back. */
ock_open_task *ock_policy_settle(ock_policy *policy, ock_lease *lease, size_t done, double seconds);

/* In a search whose workers are idle: which of all the workers' leases, a remote one, should end
 * now. NULL if none should. O(workers). */
ock_lease *ock_policy_recall(ock_policy *policy, ock_lease *leases);

/* The lowest open number, or `count`. */
size_t ock_policy_next_number(const ock_policy *policy);
/* Closes numbers that an earlier run finished. False unless all of them are open. */
bool ock_policy_skip(ock_policy *policy, size_t first, size_t count);

/* Opens a task of a search. Within its number, the task pushed last is leased first. */
void ock_policy_push(ock_policy *policy, size_t number, double weight, const void *input,
                     size_t size);
/* Drops all of a search's open tasks. */
void ock_policy_clear(ock_policy *policy);
void ock_open_tasks_free(ock_open_task *list);

#endif
