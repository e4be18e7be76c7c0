#include "work/coordinator.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "work/monitor.h"

/* Past this many bytes of results that wait to be merged, only the awaited tasks go out. */
enum { MOST_HELD_BYTES = 64 << 20, MOST_OUTBOX_BYTES = 32 << 20 };

ock_status ock_coordinator_start(ock_coordinator *c, const ock_work *work, size_t workers,
                                 ock_error *error)
{
    c->work = work;
    c->started = ock_now();
    c->failed_at = OCK_NONE;
    c->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    c->for_service = c->for_taking = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    c->policy = (ock_policy){.count = work->count,
                             .workers = workers,
                             .search = work->brief,
                             .fair = work->time_limit > 0};
    ock_policy_start(&c->policy);
    for (size_t number = work->count; work->brief && number-- > 0;)
        ock_policy_push(&c->policy, number, 1, NULL, 0);
    c->leases = calloc(workers, sizeof *c->leases);
    return c->leases && !c->policy.failed ? OCK_OK : OCK_NO_MEMORY(error);
}

static ock_buffer *held_reports(const ock_coordinator *c, size_t *count)
{
    *count = c->held.size / sizeof(ock_buffer);
    return (ock_buffer *)c->held.data;
}

void ock_coordinator_free(ock_coordinator *c)
{
    size_t count = 0;
    ock_buffer *held = held_reports(c, &count);
    while (count > 0)
        ock_buffer_free(&held[--count]);
    ock_buffer_free(&c->held);
    ock_buffer_free(&c->news);
    ock_buffer_free(&c->records);
    ock_policy_free(&c->policy);
    free(c->leases);
}

void ock_coordinator_fail(ock_coordinator *c, ock_status status, const ock_error *error)
{
    if (status == OCK_OK || c->status != OCK_OK)
        return;
    c->status = status;
    c->error = *error;
    c->signals.cancelled = true;
}

static void check_memory(ock_coordinator *c, bool failed)
{
    ock_error error;
    if (failed)
        ock_coordinator_fail(c, OCK_NO_MEMORY(&error), &error);
}

static double seconds_left(const ock_coordinator *c)
{
    if (!c->policy.search || c->work->time_limit <= 0)
        return INFINITY;
    return c->work->time_limit - c->earlier_seconds - (ock_now() - c->started);
}

bool ock_coordinator_can_give(const ock_coordinator *c)
{
    if (c->policy.open == 0 || c->status != OCK_OK || ock_stop_requested())
        return false;
    if (c->policy.search)
        return seconds_left(c) > 0;
    const size_t next = ock_policy_next_number(&c->policy);
    return next < c->failed_at && (c->held_bytes < MOST_HELD_BYTES || next == c->merged) &&
           !(c->outbox && c->outbox->size >= MOST_OUTBOX_BYTES);
}

bool ock_coordinator_is_idle(const ock_coordinator *c)
{
    return c->policy.busy == 0 && !ock_coordinator_can_give(c);
}

bool ock_coordinator_give(ock_coordinator *c, size_t worker, bool remote, ock_buffer *order)
{
    ock_lease *lease = &c->leases[worker];
    if (!ock_coordinator_can_give(c) ||
        !ock_policy_lease(&c->policy, lease, remote, ock_now() - c->started))
        return false;
    ock_order head = {lease->first, lease->count, fmax(0, fmin(lease->seconds, seconds_left(c)))};
    if (c->tracer && c->tracer->slice_seconds > 0) {
        head.count = 1;
        head.seconds = c->tracer->slice_seconds;
    }
    ock_buffer_clear(order);
    OCK_PUT(order, head);
    size_t briefed = OCK_NONE;
    for (const ock_open_task *task = lease->tasks; task; task = task->next) {
        if (task->number != briefed) {
            briefed = task->number;
            ock_buffer_clear(&c->news);
            c->work->brief(c->work->context, task->number, &c->news);
        }
        OCK_PUT(order, task->number);
        ock_put_part(order, task->input, task->size);
        ock_put_part(order, c->news.data, c->news.size);
    }
    order->failed |= c->news.failed;
    return true;
}

static void merge(ock_coordinator *c, size_t number, ock_reader result)
{
    if (c->status != OCK_OK)
        return;
    if (c->outbox) {
        ock_put_part(c->outbox, result.next, result.left);
        check_memory(c, c->outbox->failed);
    }
    ock_error error;
    ock_coordinator_fail(c, c->work->merge(c->work->context, number, &result, &error), &error);
}

static size_t first_of(const ock_buffer *report)
{
    return ((const ock_report *)report->data)->first;
}

static void hold(ock_coordinator *c, ock_buffer *report)
{
    check_memory(c, !ock_buffer_extend(&c->held, sizeof *report));
    if (c->held.failed)
        return;
    size_t at = 0;
    ock_buffer *heap = held_reports(c, &at);
    for (at--; at > 0 && first_of(&heap[(at - 1) / 2]) > first_of(report); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *report;
    c->held_bytes += report->capacity;
    *report = (ock_buffer){0};
}

static bool take_next_held(ock_coordinator *c, ock_buffer *report)
{
    size_t count = 0, at = 0;
    ock_buffer *heap = held_reports(c, &count);
    if (count == 0 || first_of(&heap[0]) != c->merged)
        return false;
    *report = heap[0];
    c->held_bytes -= report->capacity;
    c->held.size -= sizeof *report;
    const ock_buffer last = heap[--count];
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && first_of(&heap[child + 1]) < first_of(&heap[child]);
        if (first_of(&last) <= first_of(&heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return true;
}

static void merge_batch(ock_coordinator *c, const ock_buffer *report)
{
    ock_reader results = ock_reader_of(report);
    ock_report head;
    OCK_GET(&results, head);
    for (size_t task = 0; task < head.done; task++)
        merge(c, c->merged++, ock_get_part(&results));
}

void ock_coordinator_accept(ock_coordinator *c, ock_buffer *report)
{
    if (first_of(report) != c->merged) {
        hold(c, report);
        return;
    }
    merge_batch(c, report);
    for (ock_buffer next; take_next_held(c, &next); ock_buffer_free(&next))
        merge_batch(c, &next);
}

/* Shares that add up to more than the whole are scaled down. Returns the number of children. */
static size_t push_children(ock_coordinator *c, const ock_open_task *parent, ock_reader children)
{
    double total = 0, share = 0;
    size_t count = 0;
    for (ock_reader ahead = children; ahead.left > 0; ock_get_part(&ahead), count++) {
        OCK_GET(&ahead, share);
        total += fmax(share, 0);
    }
    while (children.left > 0) {
        OCK_GET(&children, share);
        const ock_reader input = ock_get_part(&children);
        ock_policy_push(&c->policy, parent->number,
                        parent->weight * fmax(share, 0) / fmax(total, 1), input.next, input.left);
    }
    return count;
}

static size_t merge_slice(ock_coordinator *c, const ock_open_task *finished, ock_reader results)
{
    size_t children = 0;
    for (const ock_open_task *task = finished; task; task = task->next) {
        merge(c, task->number, ock_get_part(&results));
        children += push_children(c, task, ock_get_part(&results));
    }
    return children;
}

static void note_failure(ock_coordinator *c, const ock_report *head, ock_reader parts)
{
    const size_t number = c->policy.search ? 0 : head->first + head->done;
    if (c->status != OCK_OK || number >= c->failed_at)
        return;
    if (head->status == OCK_STOPPED) {
        if (!ock_stop_requested()) /* the signal reached another rank only */
            ock_request_stop();
        return;
    }
    ock_reader message = parts;
    while (parts.left > 0)
        message = ock_get_part(&parts);
    ock_error_set(&c->error, "%.*s", (int)message.left, message.next);
    c->failure = (ock_status)head->status;
    c->failed_at = number;
}

void ock_coordinator_receive(ock_coordinator *c, size_t worker, ock_buffer *report)
{
    check_memory(c, report->failed);
    ock_reader parts = ock_reader_of(report);
    ock_report head = {0};
    if (!report->failed)
        OCK_GET(&parts, head);
    if (head.status != OCK_OK)
        note_failure(c, &head, parts);
    ock_open_task *finished =
        ock_policy_settle(&c->policy, &c->leases[worker], head.done, head.seconds);
    const size_t children = merge_slice(c, finished, parts);
    ock_open_tasks_free(finished);
    c->has_new_work |= head.done > 0;
    if (!c->policy.search && head.done > 0) {
        ock_checkpoint_log(c, report);
        ock_coordinator_accept(c, report);
    }
    if (c->tracer && head.done > 0)
        c->tracer->trace(c->tracer->context, c->work, head.seconds, children);
    check_memory(c, c->policy.failed);
    if (c->merged >= c->failed_at)
        ock_coordinator_fail(c, c->failure, &c->error);
    ock_checkpoint_keep_pace(c);
}

void ock_coordinator_add(ock_coordinator *c, size_t number, const ock_buffer *result)
{
    OCK_SCOPED(ock_buffer, report);
    const ock_report head = {.first = number, .done = 1};
    OCK_PUT(&report, head);
    ock_put_part(&report, result->data, result->size);
    ock_policy_skip(&c->policy, number, 1);
    check_memory(c, report.failed || c->policy.failed);
    if (c->status != OCK_OK)
        return;
    c->has_new_work = true;
    ock_checkpoint_log(c, &report);
    ock_coordinator_accept(c, &report);
}

ock_progress ock_coordinator_progress(const ock_coordinator *c)
{
    ock_progress progress = {.search = c->policy.search,
                             .done = fmax(0, c->policy.done),
                             .count = (double)c->work->count,
                             .resumed = c->resumed,
                             .open = (double)(c->policy.open + c->policy.busy),
                             .work_seconds = ock_now() - c->started};
    snprintf(progress.label, sizeof progress.label, "%s", c->work->label ? c->work->label : "");
    return progress;
}
