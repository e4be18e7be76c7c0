/* Numbered tasks are saved as the workers' own reports, and now and then as a snapshot of what has
 * been merged. A search is saved by snapshots alone: its state and its open tasks. */
#include "work/coordinator.h"

#include "base/util.h"
#include "work/sleep.h"

/* Results that a worker makes faster than this are about as quickly redone as saved. One disk keeps
 * up with only so many such workers. */
static const double most_bytes_per_second = 25e6, free_bytes = 8e6;
enum { BYTES_WORTH_A_SNAPSHOT = 1 << 16, MOST_FAST_WORKERS = 16 };
/* For each worker. Without it, the records' memory would grow with the machine's speed. */
enum { BYTES_WORTH_WRITING = 1 << 19 };
static const double seconds_between_wakings = 1e-3;

static void log_record(ock_coordinator *c, bool snapshot, const ock_buffer *contents)
{
    ock_record_put(&c->records, (ock_journal_record){c->key, snapshot, ock_reader_of(contents)});
    c->records.failed |= contents->failed;
}

double ock_checkpoint_allowance(size_t workers, double seconds)
{
    return free_bytes +
           most_bytes_per_second * (double)ock_min(workers, MOST_FAST_WORKERS) * seconds;
}

void ock_checkpoint_log(ock_coordinator *c, const ock_buffer *report)
{
    if (!c->saving)
        return;
    c->bytes_since_snapshot += report->size;
    const double allowed = ock_checkpoint_allowance(c->policy.workers, ock_now() - c->started);
    if ((double)(c->logged_bytes + report->size) > allowed)
        return;
    c->logged_bytes += report->size;
    log_record(c, false, report);
}

static size_t bytes_worth_writing(const ock_coordinator *c)
{
    return BYTES_WORTH_WRITING * ock_min(c->policy.workers, 4 * (size_t)MOST_FAST_WORKERS);
}

bool ock_checkpoint_is_due(const ock_coordinator *c)
{
    return c->records.size >= bytes_worth_writing(c);
}

/* The monitor's lock cannot be taken here, so a waking may be missed, and is repeated. */
void ock_checkpoint_keep_pace(ock_coordinator *c)
{
    while (c->wake_monitor && ock_checkpoint_is_due(c)) {
        pthread_cond_signal(c->wake_monitor);
        if (c->records.size < 2 * bytes_worth_writing(c))
            return;
        ock_wait_at_most(&c->for_taking, &c->lock, seconds_between_wakings);
    }
}

static void put_tasks(ock_buffer *snapshot, const ock_open_task *task)
{
    for (; task; task = task->next) {
        OCK_PUT(snapshot, task->number);
        OCK_PUT(snapshot, task->weight);
        ock_put_part(snapshot, task->input, task->size);
    }
}

static void put_search(const ock_coordinator *c, ock_buffer *snapshot)
{
    const double seconds = c->earlier_seconds + ock_now() - c->started;
    OCK_PUT(snapshot, seconds);
    for (size_t worker = 0; worker < c->policy.workers; worker++)
        put_tasks(snapshot, c->leases[worker].tasks);
    for (size_t number = 0; number < c->work->count; number++)
        put_tasks(snapshot, c->policy.stacks[number]);
}

static void put_held(const ock_coordinator *c, ock_buffer *snapshot)
{
    OCK_PUT(snapshot, c->merged);
    const ock_buffer *held = (const ock_buffer *)c->held.data;
    for (size_t r = 0; r < c->held.size / sizeof *held; r++)
        ock_put_part(snapshot, held[r].data, held[r].size);
}

static void log_snapshot(ock_coordinator *c)
{
    OCK_SCOPED(ock_buffer, state);
    OCK_SCOPED(ock_buffer, snapshot);
    c->work->save(c->work->context, &state);
    ock_put_part(&snapshot, state.data, state.size);
    snapshot.failed |= state.failed;
    (c->policy.search ? put_search : put_held)(c, &snapshot);
    ock_buffer_clear(&c->records);
    log_record(c, true, &snapshot);
    c->snapshot_bytes = snapshot.size;
    c->bytes_since_snapshot = 0;
}

void ock_checkpoint_take(ock_coordinator *c, ock_buffer *records)
{
    if (!c->saving)
        return;
    const bool due = c->policy.search ||
                     c->bytes_since_snapshot > 2 * c->snapshot_bytes + BYTES_WORTH_A_SNAPSHOT;
    if (due && c->work->save && c->status == OCK_OK)
        log_snapshot(c);
    ock_buffer_put(records, c->records.data, c->records.size);
    records->failed |= c->records.failed;
    ock_buffer_clear(&c->records);
    pthread_cond_broadcast(&c->for_taking);
}

static bool restore_report(ock_coordinator *c, ock_reader saved)
{
    OCK_SCOPED(ock_buffer, report);
    ock_buffer_put(&report, saved.next, saved.left);
    ock_report head;
    OCK_GET(&saved, head);
    if (report.failed || saved.failed || !ock_policy_skip(&c->policy, head.first, head.done))
        return false;
    c->bytes_since_snapshot += report.size;
    ock_coordinator_accept(c, &report);
    return true;
}

static bool restore_held(ock_coordinator *c, ock_reader *saved)
{
    OCK_GET(saved, c->merged);
    bool fits = ock_policy_skip(&c->policy, 0, c->merged);
    while (fits && saved->left > 0)
        fits = restore_report(c, ock_get_part(saved));
    return fits;
}

typedef struct {
    size_t number;
    double weight;
    ock_reader input;
} saved_task;

/* The tasks are pushed from the last to the first, which puts them back in their order. */
static bool restore_search(ock_coordinator *c, ock_reader *saved)
{
    OCK_GET(saved, c->earlier_seconds);
    OCK_SCOPED(ock_buffer, list);
    while (saved->left > 0 && !saved->failed) {
        saved_task task;
        OCK_GET(saved, task.number);
        OCK_GET(saved, task.weight);
        task.input = ock_get_part(saved);
        saved->failed |= task.number >= c->work->count;
        OCK_PUT(&list, task);
    }
    ock_policy_clear(&c->policy);
    const saved_task *tasks = (const saved_task *)list.data;
    for (size_t t = list.size / sizeof *tasks; !saved->failed && t-- > 0;)
        ock_policy_push(&c->policy, tasks[t].number, tasks[t].weight, tasks[t].input.next,
                        tasks[t].input.left);
    return !list.failed && !c->policy.failed;
}

static bool restore_snapshot(ock_coordinator *c, ock_reader saved)
{
    c->snapshot_bytes = saved.left;
    ock_reader state = ock_get_part(&saved);
    if (!c->work->load)
        return false;
    ock_error error;
    ock_coordinator_fail(c, c->work->load(c->work->context, &state, &error), &error);
    return (c->policy.search ? restore_search : restore_held)(c, &saved) && !saved.failed;
}

void ock_checkpoint_restore(ock_coordinator *c, const ock_journal *journal, uint64_t key)
{
    size_t count = 0;
    const ock_journal_record *records = ock_records_find(&journal->index, key, &count);
    bool fits = true;
    for (size_t r = 0, passed = 0; fits && r < count && c->status == OCK_OK; r++) {
        fits = records[r].snapshot ? restore_snapshot(c, records[r].contents)
                                   : !c->policy.search && restore_report(c, records[r].contents);
        ock_journal_pass(journal, &records[r], &passed);
    }
    ock_error error;
    if (!fits)
        ock_coordinator_fail(
            c,
            OCK_FAIL(&error,
                     "cannot continue from the saved work; delete the output file and run again"),
            &error);
    c->saving = true;
    c->key = key;
    c->resumed = c->policy.done;
}
