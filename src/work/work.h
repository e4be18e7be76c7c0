/* Work: numbered tasks that an executor spreads over ranks and threads.
 *
 * Every rank runs the same code on the same data and reaches the same collective calls in the
 * same order. A task's result depends on its number and input alone, never on who ran it.
 *
 * Unlike processors round differently. So a number that each rank has computed by itself must not
 * decide on a collective call: share rank 0's first, with ock_executor_share_value.
 *
 * A run may be resumed on other ranks and threads. So unless a work is transient, neither its
 * count, nor what each number means, nor whether it is run at all may depend on them. */
#ifndef OCK_WORK_WORK_H
#define OCK_WORK_WORK_H

#include "base/arena.h"
#include "base/buffer.h"
#include "work/stop.h"

typedef struct ock_executor {
    int rank, ranks;
    int threads; /* of this rank; every OpenMP region asks for this many, and BLAS uses one */
    struct ock_cluster *cluster;     /* NULL on one rank */
    struct ock_monitor *monitor;     /* on rank 0, for progress and checkpoints; or NULL */
    const struct ock_solver *solver; /* for matrices spread over the ranks; NULL on one rank */
    double alone_until;              /* by ock_now; no thread is started for a work before then */
    bool nested;                     /* it runs inside a task */
    bool stopped; /* a search was cut short by a request to stop, and can be resumed */
} ock_executor;

/* For code that runs inside a task: one thread, no journal, no progress. */
ock_executor ock_executor_nested(void);
/* One rank with this many threads. */
ock_executor ock_executor_threaded(int threads);

typedef struct ock_task {
    size_t number;      /* a task that was handed back keeps its parent's number */
    int thread;         /* below executor->threads; an index for scratch space */
    ock_reader input;   /* what was handed back; empty in the first task of a number */
    ock_reader news;    /* what `brief` wrote just before the task left the coordinator */
    ock_buffer *result; /* for `merge` */
    struct ock_task_state *state;
} ock_task;

typedef struct {
    const char *label; /* on the progress line, such as "folds" */
    size_t count;
    void *context;
    /* On any rank and thread, several at a time. */
    ock_status (*run)(void *context, ock_task *task, ock_error *error);
    /* On rank 0, one at a time: in order of number, or on arrival if the work is a search. */
    ock_status (*merge)(void *context, size_t number, ock_reader *result, ock_error *error);
    /* Optional, on rank 0: all that `merge` has built. They keep the checkpoint short. */
    void (*save)(void *context, ock_buffer *state);
    ock_status (*load)(void *context, ock_reader *state, ock_error *error);
    bool transient; /* cheaper to redo than to save */

    /* A search sets these, with `save` and `load`; its tasks may hand back smaller ones. Both run
     * on rank 0, never at the same time as `merge`. */
    void (*brief)(void *context, size_t number, ock_buffer *news);
    /* Given each task that is still open when the time limit or a request to stop ends it. */
    void (*abandon)(void *context, size_t number, ock_reader *input);
    double time_limit; /* seconds; 0 for none */
} ock_work;

/* Collective. A failure on any rank is returned on all. After a request to stop it returns
 * OCK_STOPPED, except that a search that is not nested abandons its open tasks, sets
 * executor->stopped and returns OCK_OK. */
ock_status ock_work_run(ock_executor *executor, const ock_work *work, ock_error *error);

/* In a search: whether the task should now hand back what it has left, and return. Costs about
 * 30 ns. */
bool ock_task_should_yield(const ock_task *task);
/* In a search: queues a smaller task. `share` is its guessed part of this task, for progress.
 * Of a number's tasks, the one handed back last is started first. Under a time limit the numbers
 * take turns. */
void ock_task_hand_back(ock_task *task, const void *input, size_t size, double share);

/* Collective. Returns on all ranks the failure of any. A rank that fails between collective calls
 * need not call it: it just returns, and the others fail in their next collective call. Code that
 * sends MPI messages of its own calls it first. */
ock_status ock_executor_agree(ock_executor *executor, ock_status status, ock_error *error);
/* Collective. The top level's last call, which a rank that failed reaches before the others. */
ock_status ock_executor_leave(ock_executor *executor, ock_status status, ock_error *error);

/* Collective. Gives every rank a copy of rank 0's buffer. */
ock_status ock_executor_share(ock_executor *executor, ock_buffer *buffer, ock_error *error);
/* Collective. The same for a value whose size every rank knows. */
ock_status ock_executor_share_value(ock_executor *executor, void *value, size_t size,
                                    ock_error *error);

/* Collective. Runs work that has no `merge`, and hands `take` each result in order of number on
 * every rank. */
ock_status ock_work_map(ock_executor *executor, const ock_work *work,
                        ock_status (*take)(void *context, size_t number, ock_reader *result,
                                           ock_error *error),
                        ock_error *error);

/* Collective. ock_work_map for tasks that are collective themselves: all ranks run each task
 * together, in order, and `take` gets rank 0's result. It is saved as ock_work_map's would be. */
ock_status ock_work_map_together(ock_executor *executor, const ock_work *work,
                                 ock_status (*take)(void *context, size_t number,
                                                    ock_reader *result, ock_error *error),
                                 ock_error *error);

/* Names, on the progress line, a long step that is not a work, until it is called with NULL. */
void ock_executor_announce(const ock_executor *executor, const char *label);

#endif
