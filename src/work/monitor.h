/* The monitor: a thread on rank 0 that reports progress and writes checkpoints on time, however
 * long the tasks are. It sleeps nearly always. */
#ifndef OCK_WORK_MONITOR_H
#define OCK_WORK_MONITOR_H

#include <pthread.h>

#include "work/journal.h"
#include "work/work.h"

/* Any function may be NULL. They are called on rank 0, one at a time. */
typedef struct ock_observer {
    void *context;
    /* About ten times a second while work runs, and with NULL when the run is over. */
    void (*progress)(void *context, const ock_progress *progress);
    /* A sentence about the running, such as that cores lie idle. */
    void (*note)(void *context, const char *text);
    /* For a replay: each report's time and children. Unless `slice_seconds` is 0, a report is of
     * one task, and a search yields after that long. */
    void (*trace)(void *context, const ock_work *work, double seconds, size_t children);
    double slice_seconds;
} ock_observer;

typedef struct ock_monitor {
    const ock_observer *observer;
    ock_journal *journal;
    struct ock_coordinator *current;
    const char *announced; /* shown while there is no current work; or NULL */
    size_t saved_works;
    size_t stage;              /* odd during a saved work, and even between two */
    size_t round;              /* how many works have had the current label */
    const char *progress_file; /* created once this run has saved new work; or NULL */
    bool has_new_work;         /* in `records`, or saved already */
    ock_buffer records;        /* not yet in the journal */
    ock_progress progress;
    ock_buffer labels; /* how many works have had each */
    double started, checkpoint_seconds, save_at, show_at;
    bool running, saved_for_stop;
    ock_status status; /* of the journal */
    ock_error error;
    ock_thread_state state; /* of the thread that started it */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
} ock_monitor;

/* Starts a zeroed monitor. The observer or the journal may be NULL. */
ock_status ock_monitor_start(ock_monitor *monitor, const ock_observer *observer,
                             ock_journal *journal, ock_error *error);
/* Writes all finished work to the journal now. */
ock_status ock_monitor_save(ock_monitor *monitor, ock_error *error);
/* Whether a result of this size, which took this long to compute, is worth a record of its own. */
bool ock_monitor_would_save(const ock_monitor *monitor, double bytes, double seconds);
/* Writes a record that belongs to no work. If it `completes` some, that counts as progress. */
ock_status ock_monitor_save_record(ock_monitor *monitor, ock_journal_record record, bool completes,
                                   ock_error *error);
/* Ends the thread, and leaves the monitor zeroed. */
void ock_monitor_free(ock_monitor *monitor);

/* Around each work. One that is `saved` first continues from the journal. */
void ock_monitor_attach(ock_monitor *monitor, struct ock_coordinator *coordinator, bool saved);
void ock_monitor_detach(ock_monitor *monitor);

#endif
