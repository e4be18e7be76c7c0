#include "work/monitor.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "work/coordinator.h"
#include "work/sleep.h"

static const double tick_seconds = 0.1, usual_checkpoint_seconds = 0.5;
/* At this interval every stage of a solve is saved, however short. */
static const double least_checkpoint_seconds = 1e-3;
/* A search's snapshots become rarer rather than take more than this part of a core. Other records
 * cost the same whenever they are written. */
static const double most_checkpoint_share = 0.015;

typedef struct {
    uint64_t key;
    size_t works;
} label_count;

/* A work that repeats, as over a longer grid, counts from zero again, and so says which it is. */
static void measure_progress(ock_monitor *monitor)
{
    ock_progress *progress = &monitor->progress;
    *progress = ock_coordinator_progress(monitor->current);
    progress->stage = monitor->stage;
    const size_t length = strlen(progress->label);
    if (monitor->round > 1)
        snprintf(progress->label + length, sizeof progress->label - length, ", round %zu",
                 monitor->round);
}

static void look_at_work(ock_monitor *monitor, bool take_records)
{
    ock_coordinator *c = monitor->current;
    if (c) {
        pthread_mutex_lock(&c->lock);
        measure_progress(monitor);
        ock_coordinator_fail(c, monitor->status, &monitor->error);
        if (ock_checkpoint_is_due(c))
            monitor->save_at = 0;
        const size_t before = monitor->records.size;
        if (take_records)
            ock_checkpoint_take(c, &monitor->records);
        monitor->has_new_work |= c->has_new_work && monitor->records.size > before;
        pthread_mutex_unlock(&c->lock);
    }
    monitor->progress.run_seconds = ock_now() - monitor->started;
}

/* Tells a batch script that requeueing is worth while. */
static void create_progress_file(ock_monitor *monitor)
{
    const int file = open(monitor->progress_file, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return;
    close(file);
    monitor->progress_file = NULL;
}

static void save(ock_monitor *monitor)
{
    const double before = ock_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    look_at_work(monitor, true);
    if (monitor->records.failed)
        monitor->status = OCK_NO_MEMORY(&monitor->error);
    if (monitor->status == OCK_OK)
        monitor->status = monitor->journal->append(monitor->journal, &monitor->records,
                                                   &monitor->progress, &monitor->error);
    ock_buffer_clear(&monitor->records);
    if (monitor->status == OCK_OK && monitor->has_new_work && monitor->progress_file)
        create_progress_file(monitor);
    const double cost =
        monitor->progress.search ? ock_clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before : 0;
    monitor->save_at = ock_now() + fmax(monitor->checkpoint_seconds, cost / most_checkpoint_share);
}

static void show(const ock_monitor *monitor)
{
    const ock_observer *observer = monitor->observer;
    if (!observer || !observer->progress)
        return;
    if (monitor->current) {
        observer->progress(observer->context, &monitor->progress);
    } else if (monitor->announced) {
        ock_progress step = {.run_seconds = monitor->progress.run_seconds};
        snprintf(step.label, sizeof step.label, "%s", monitor->announced);
        observer->progress(observer->context, &step);
    }
}

/* A launcher kills soon after it signals, so a stop is saved without waiting for the tasks. */
static void tick(ock_monitor *monitor)
{
    const bool stopping = ock_stop_requested() && !monitor->saved_for_stop;
    monitor->saved_for_stop |= stopping;
    look_at_work(monitor, false);
    if (monitor->journal && (stopping || ock_now() >= monitor->save_at))
        save(monitor);
    if (ock_now() >= monitor->show_at) {
        monitor->show_at = ock_now() + tick_seconds / 2;
        show(monitor);
    }
}

static void *watch(void *context)
{
    ock_monitor *monitor = context;
    ock_thread_state_set(monitor->state);
    pthread_mutex_lock(&monitor->lock);
    while (monitor->running) {
        ock_wait_at_most(&monitor->wake, &monitor->lock,
                         fmin(tick_seconds, monitor->checkpoint_seconds));
        if (monitor->running)
            tick(monitor);
    }
    pthread_mutex_unlock(&monitor->lock);
    return NULL;
}

static double checkpoint_seconds(void)
{
    const char *text = getenv("OCKHAM_CHECKPOINT_SECONDS");
    const double seconds = text ? strtod(text, NULL) : 0;
    return seconds > 0 ? fmax(seconds, least_checkpoint_seconds) : usual_checkpoint_seconds;
}

ock_status ock_monitor_start(ock_monitor *monitor, const ock_observer *observer,
                             ock_journal *journal, ock_error *error)
{
    *monitor = (ock_monitor){.observer = observer,
                             .journal = journal,
                             .progress_file = getenv("OCKHAM_PROGRESS_FILE"),
                             .started = ock_now(),
                             .checkpoint_seconds = checkpoint_seconds(),
                             .save_at = ock_now() + checkpoint_seconds(),
                             .running = true,
                             .state = ock_thread_state_get(),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .wake = PTHREAD_COND_INITIALIZER};
    const int cause = pthread_create(&monitor->thread, NULL, watch, monitor);
    if (cause == 0)
        return OCK_OK;
    monitor->running = false;
    return OCK_FAIL(error, "cannot start a thread: %s", strerror(cause));
}

ock_status ock_monitor_save(ock_monitor *monitor, ock_error *error)
{
    pthread_mutex_lock(&monitor->lock);
    save(monitor);
    const ock_status status = monitor->status;
    if (status != OCK_OK)
        *error = monitor->error;
    pthread_mutex_unlock(&monitor->lock);
    return status;
}

bool ock_monitor_would_save(const ock_monitor *monitor, double bytes, double seconds)
{
    return seconds >= monitor->checkpoint_seconds - least_checkpoint_seconds &&
           bytes <= ock_checkpoint_allowance(1, seconds);
}

ock_status ock_monitor_save_record(ock_monitor *monitor, ock_journal_record record, bool completes,
                                   ock_error *error)
{
    pthread_mutex_lock(&monitor->lock);
    ock_record_put(&monitor->records, record);
    monitor->has_new_work |= completes;
    pthread_mutex_unlock(&monitor->lock);
    return ock_monitor_save(monitor, error);
}

void ock_monitor_free(ock_monitor *monitor)
{
    if (!monitor->running)
        return;
    pthread_mutex_lock(&monitor->lock);
    monitor->running = false;
    pthread_cond_signal(&monitor->wake);
    pthread_mutex_unlock(&monitor->lock);
    pthread_join(monitor->thread, NULL);
    if (monitor->observer && monitor->observer->progress)
        monitor->observer->progress(monitor->observer->context, NULL);
    ock_buffer_free(&monitor->records);
    ock_buffer_free(&monitor->labels);
    *monitor = (ock_monitor){0};
}

/* One more than the earlier works of this label. */
static size_t count_round(ock_monitor *monitor, const char *label)
{
    const uint64_t key = ock_record_key(0, label, 0);
    label_count *counts = (label_count *)monitor->labels.data;
    for (size_t i = 0; i < monitor->labels.size / sizeof *counts; i++)
        if (counts[i].key == key)
            return ++counts[i].works;
    const label_count first = {key, 1};
    OCK_PUT(&monitor->labels, first);
    return 1;
}

void ock_monitor_attach(ock_monitor *monitor, ock_coordinator *coordinator, bool saved)
{
    const ock_work *work = coordinator->work;
    coordinator->policy.watched = true;
    coordinator->wake_monitor = &monitor->wake;
    if (monitor->observer && monitor->observer->trace)
        coordinator->tracer = monitor->observer;
    const char *label = work->label ? work->label : "";
    const size_t sequence = monitor->saved_works;
    monitor->saved_works += saved;
    if (saved && monitor->journal)
        ock_checkpoint_restore(coordinator, monitor->journal,
                               ock_record_key(sequence, label, work->count));
    pthread_mutex_lock(&monitor->lock);
    monitor->stage = 2 * sequence + saved;
    if (work->count > 0) {
        monitor->round = count_round(monitor, label);
        monitor->current = coordinator;
    }
    pthread_mutex_unlock(&monitor->lock);
}

void ock_executor_announce(const ock_executor *executor, const char *label)
{
    ock_monitor *monitor = executor->monitor;
    if (!monitor)
        return;
    pthread_mutex_lock(&monitor->lock);
    monitor->announced = label;
    pthread_mutex_unlock(&monitor->lock);
}

void ock_monitor_detach(ock_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    look_at_work(monitor, true);
    monitor->current = NULL;
    pthread_mutex_unlock(&monitor->lock);
}
