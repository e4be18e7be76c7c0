/* The coordinator of one work, on rank 0: it writes orders, merges reports and keeps the records
 * for the journal. Where several threads share it, each call needs `lock`. */
#ifndef OCK_WORK_COORDINATOR_H
#define OCK_WORK_COORDINATOR_H

#include <pthread.h>

#include "work/journal.h"
#include "work/policy.h"
#include "work/worker.h"

typedef struct ock_coordinator {
    const ock_work *work;
    ock_policy policy;
    ock_lease *leases; /* one for each worker */
    double started, earlier_seconds, resumed;
    ock_buffer news;

    size_t merged;      /* every task before this number is merged */
    ock_buffer held;    /* a heap of reports that came early */
    size_t held_bytes;  /* in those reports */
    ock_buffer *outbox; /* NULL, or gets each merged result; no orders go out while it is full */

    /* As on one thread, a failure counts once the tasks before it are merged. */
    size_t failed_at;
    ock_status failure, status;
    ock_error error;

    bool saving, has_new_work;
    uint64_t key;
    ock_buffer records;           /* not yet taken for the journal */
    pthread_cond_t *wake_monitor; /* NULL unless a monitor takes the records */
    size_t logged_bytes, bytes_since_snapshot, snapshot_bytes;

    const struct ock_observer *tracer; /* NULL, or is told each report's time */
    ock_signals signals;
    pthread_mutex_t lock;
    pthread_cond_t for_service, for_taking;
} ock_coordinator;

ock_status ock_coordinator_start(ock_coordinator *c, const ock_work *work, size_t workers,
                                 ock_error *error);
void ock_coordinator_free(ock_coordinator *c);

/* Replaces `order` with one for this worker, or returns false if there is none for now. */
bool ock_coordinator_give(ock_coordinator *c, size_t worker, bool remote, ock_buffer *order);
/* May take over the report's memory. */
void ock_coordinator_receive(ock_coordinator *c, size_t worker, ock_buffer *report);
/* Takes the result of an open task that ran without an order. */
void ock_coordinator_add(ock_coordinator *c, size_t number, const ock_buffer *result);
bool ock_coordinator_can_give(const ock_coordinator *c);
/* No order is out, and none can be given. */
bool ock_coordinator_is_idle(const ock_coordinator *c);
/* Ends the work with this status, unless it has failed already. */
void ock_coordinator_fail(ock_coordinator *c, ock_status status, const ock_error *error);
/* Merges a report on numbered tasks when its turn comes. May take over its memory. */
void ock_coordinator_accept(ock_coordinator *c, ock_buffer *report);
ock_progress ock_coordinator_progress(const ock_coordinator *c);

/* Checkpoints, in checkpoint.c. */

/* Continues from the records of earlier runs, and starts to keep new ones. */
void ock_checkpoint_restore(ock_coordinator *c, const ock_journal *journal, uint64_t key);
/* How many bytes of results are worth saving, if that many workers took this long to make them. */
double ock_checkpoint_allowance(size_t workers, double seconds);
void ock_checkpoint_log(ock_coordinator *c, const ock_buffer *report);
/* Whether so many records have gathered that they should be written before their time. */
bool ock_checkpoint_is_due(const ock_coordinator *c);
/* Wakes the monitor if so. While twice as many wait, so does the caller, without the lock. */
void ock_checkpoint_keep_pace(ock_coordinator *c);
/* Moves to `records` what brings the journal up to date. */
void ock_checkpoint_take(ock_coordinator *c, ock_buffer *records);

#endif
