#include "work/worker.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

/* A task runs this long before it splits for an idle thread, which pays for the splitting. */
static const double seconds_before_sharing = 1e-4;
enum { MOST_REPORT_BYTES = 1 << 20 };

struct ock_task_state {
    double yield_at, share_at;
    ock_worker *worker;
};

bool ock_task_should_yield(const ock_task *task)
{
    const struct ock_task_state *state = task->state;
    if (ock_stop_requested())
        return true;
    if (isinf(state->yield_at))
        return false;
    return ock_now() >
           (state->worker->signals->has_idle_thread ? state->share_at : state->yield_at);
}

void ock_task_hand_back(ock_task *task, const void *input, size_t size, double share)
{
    OCK_PUT(&task->state->worker->children, share);
    ock_put_part(&task->state->worker->children, input, size);
}

void ock_put_part(ock_buffer *buffer, const void *bytes, size_t size)
{
    const size_t padding = -size % sizeof(double);
    char *room = ock_buffer_extend(buffer, sizeof size + size + padding);
    if (!room)
        return;
    memcpy(room, &size, sizeof size);
    if (size > 0)
        memcpy(room + sizeof size, bytes, size);
    memset(room + sizeof size + size, 0, padding);
}

ock_reader ock_get_part(ock_reader *reader)
{
    const ock_reader part = ock_reader_block(reader);
    char padding[sizeof(double)];
    ock_reader_get(reader, padding, -part.left % sizeof(double));
    return part;
}

static ock_status run_task(ock_worker *worker, ock_task *task, ock_buffer *report, ock_error *error)
{
    OCK_TRY(ock_check_stop(error));
    ock_buffer_clear(&worker->result);
    ock_buffer_clear(&worker->children);
    OCK_TRY(worker->work->run(worker->work->context, task, error));
    OCK_CHECK_MEMORY(&worker->result, error);
    OCK_CHECK_MEMORY(&worker->children, error);
    ock_put_part(report, worker->result.data, worker->result.size);
    if (worker->work->brief)
        ock_put_part(report, worker->children.data, worker->children.size);
    return OCK_OK;
}

static ock_report run_tasks(ock_worker *worker, ock_reader *tasks, ock_buffer *report,
                            ock_error *error)
{
    ock_order order;
    OCK_GET(tasks, order);
    const double start = ock_now();
    struct ock_task_state state = {start + order.seconds, start + seconds_before_sharing, worker};
    state.share_at = fmin(state.share_at, state.yield_at);
    ock_report head = {.first = order.first};
    while (head.done < order.count && head.seconds <= order.seconds &&
           report->size < MOST_REPORT_BYTES && !report->failed) {
        ock_task task = {.number = order.first + head.done,
                         .thread = worker->thread,
                         .result = &worker->result,
                         .state = &state};
        if (worker->work->brief) {
            OCK_GET(tasks, task.number);
            task.input = ock_get_part(tasks);
            task.news = ock_get_part(tasks);
        }
        head.status = run_task(worker, &task, report, error);
        if (head.status != OCK_OK)
            break;
        head.done++;
        head.seconds = ock_now() - start;
        if (worker->work->brief && worker->signals->has_idle_thread)
            break;
    }
    return head;
}

void ock_worker_run(ock_worker *worker, const ock_buffer *order, ock_buffer *report)
{
    ock_buffer_clear(report);
    report->failed |= order->failed;
    if (!ock_buffer_extend(report, sizeof(ock_report)))
        return;
    ock_thread_state state = ock_thread_state_get();
    state.failed = state.failed ? state.failed : &worker->signals->cancelled;
    const ock_thread_state outer = ock_thread_state_set(state);
    ock_reader tasks = ock_reader_of(order);
    ock_error error;
    const ock_report head = run_tasks(worker, &tasks, report, &error);
    ock_thread_state_set(outer);
    memcpy(report->data, &head, sizeof head);
    if (head.status != OCK_OK)
        ock_put_part(report, error.message, strlen(error.message));
}

void ock_worker_free(ock_worker *worker)
{
    ock_buffer_free(&worker->result);
    ock_buffer_free(&worker->children);
}
