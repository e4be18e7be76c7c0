#include "work/work.h"

#include "base/util.h"
#include "work/cluster.h"
#include "work/monitor.h"
#include "work/team.h"

ock_executor ock_executor_threaded(int threads)
{
    return (ock_executor){.ranks = 1, .threads = threads};
}

ock_executor ock_executor_nested(void)
{
    return (ock_executor){.ranks = 1, .threads = 1, .nested = true};
}

static ock_status agree(ock_executor *executor, ock_cluster_step step, size_t size,
                        ock_status status, ock_error *error)
{
    ock_cluster *cluster = executor->cluster;
    return cluster ? cluster->agree(cluster, step, size, status, error) : status;
}

ock_status ock_executor_agree(ock_executor *executor, ock_status status, ock_error *error)
{
    return agree(executor, OCK_STEP_AGREE, 0, status, error);
}

ock_status ock_executor_leave(ock_executor *executor, ock_status status, ock_error *error)
{
    return agree(executor, OCK_STEP_LEAVE, 0, status, error);
}

ock_status ock_executor_share(ock_executor *executor, ock_buffer *buffer, ock_error *error)
{
    OCK_TRY(
        agree(executor, OCK_STEP_SHARE, 0, buffer->failed ? OCK_NO_MEMORY(error) : OCK_OK, error));
    ock_cluster *cluster = executor->cluster;
    return cluster ? cluster->broadcast(cluster, buffer, error) : OCK_OK;
}

ock_status ock_executor_share_value(ock_executor *executor, void *value, size_t size,
                                    ock_error *error)
{
    if (!executor->cluster)
        return OCK_OK;
    OCK_SCOPED(ock_buffer, buffer);
    ock_buffer_put(&buffer, value, size);
    OCK_TRY(ock_executor_share(executor, &buffer, error));
    ock_reader reader = ock_reader_of(&buffer);
    ock_reader_get(&reader, value, size);
    return OCK_OK;
}

static ock_status run_plainly(const ock_work *work, ock_error *error)
{
    OCK_SCOPED(ock_buffer, result);
    for (size_t number = 0; number < work->count; number++) {
        OCK_TRY(ock_check_stop(error));
        ock_buffer_clear(&result);
        OCK_TRY(work->run(work->context, &(ock_task){.number = number, .result = &result}, error));
        OCK_CHECK_MEMORY(&result, error);
        ock_reader reader = ock_reader_of(&result);
        OCK_TRY(work->merge(work->context, number, &reader, error));
    }
    return OCK_OK;
}

/* One rank's part in a work. A work that every rank merges runs in rounds: when enough results
 * have gathered in the outbox, rank 0 shares them, so that they need little memory. */
typedef struct {
    ock_executor *executor;
    const ock_work *work;
    bool mapped;
    ock_coordinator coordinator; /* on rank 0 */
    ock_idle_threads idle;
    ock_buffer outbox;
    size_t taken;
    ock_round_end end;
} share_of_work;

static ock_status begin_leading(share_of_work *s, ock_error *error)
{
    ock_coordinator *c = &s->coordinator;
    OCK_TRY(ock_coordinator_start(c, s->work, ock_team_workers(s->executor), error));
    c->outbox = s->mapped && s->executor->cluster ? &s->outbox : NULL;
    /* What follows a search that was cut short is provisional, and must not be saved. */
    if (s->executor->monitor)
        ock_monitor_attach(s->executor->monitor, c, !s->work->transient && !s->executor->stopped);
    return OCK_OK;
}

static ock_status lead_round(share_of_work *s, ock_error *error)
{
    ock_coordinator *c = &s->coordinator;
    ock_team_lead(s->executor, c, &s->idle);
    pthread_mutex_lock(&c->lock);
    ock_status status = c->status;
    if (status != OCK_OK)
        *error = c->error;
    const bool unfinished = status == OCK_OK && c->policy.open > 0;
    pthread_mutex_unlock(&c->lock);
    s->end = OCK_ROUND_LAST;
    if (unfinished && ock_check_stop(error) != OCK_OK) {
        s->end = OCK_ROUND_STOPPED;
        status = c->policy.search && !s->executor->nested ? OCK_OK : OCK_STOPPED;
    } else if (unfinished && c->outbox) {
        s->end = OCK_ROUND_PAUSED;
    }
    if (s->executor->cluster)
        ock_team_end_round(s->executor, s->end);
    return status;
}

static ock_status merge_from_outbox(share_of_work *s, ock_error *error)
{
    ock_reader results = ock_reader_of(&s->outbox);
    while (s->executor->rank > 0 && results.left > 0) {
        ock_reader result = ock_get_part(&results);
        OCK_TRY(s->work->merge(s->work->context, s->taken++, &result, error));
    }
    ock_buffer_clear(&s->outbox);
    return OCK_OK;
}

static ock_status run_round(share_of_work *s, ock_error *error)
{
    ock_executor *executor = s->executor;
    ock_status status = OCK_OK;
    if (executor->rank == 0)
        status = lead_round(s, error);
    else
        s->end = ock_team_follow(executor, s->work, &s->idle);
    if (s->end == OCK_ROUND_STOPPED && executor->rank > 0)
        ock_request_stop();
    OCK_TRY(agree(executor, OCK_STEP_WORK, 0, status, error));
    if (!s->mapped || !executor->cluster)
        return OCK_OK;
    OCK_TRY(executor->cluster->broadcast(executor->cluster, &s->outbox, error));
    return agree(executor, OCK_STEP_WORK, 0, merge_from_outbox(s, error), error);
}

static void abandon_open_tasks(const ock_coordinator *c)
{
    for (size_t number = 0; c->policy.search && c->policy.open > 0 && number < c->work->count;
         number++)
        for (const ock_open_task *task = c->policy.stacks[number]; task; task = task->next)
            c->work->abandon(c->work->context, number,
                             &(ock_reader){.next = task->input, .left = task->size});
}

static ock_status run(ock_executor *executor, const ock_work *work, bool mapped, ock_error *error)
{
    if (!work->brief && executor->threads == 1 && !executor->cluster && !executor->monitor)
        return run_plainly(work, error);
    share_of_work s = {.executor = executor, .work = work, .mapped = mapped};
    ock_status status = ock_idle_threads_open(&s.idle, executor->threads, error);
    if (status == OCK_OK && executor->rank == 0)
        status = begin_leading(&s, error);
    status = agree(executor, OCK_STEP_WORK, work->count, status, error);
    for (s.end = OCK_ROUND_PAUSED; status == OCK_OK && s.end == OCK_ROUND_PAUSED;)
        status = run_round(&s, error);
    if (executor->monitor)
        ock_monitor_detach(executor->monitor);
    if (status == OCK_OK) {
        abandon_open_tasks(&s.coordinator);
        executor->stopped |= s.end == OCK_ROUND_STOPPED;
    }
    ock_idle_threads_free(&s.idle);
    ock_coordinator_free(&s.coordinator);
    ock_buffer_free(&s.outbox);
    return status;
}

ock_status ock_work_run(ock_executor *executor, const ock_work *work, ock_error *error)
{
    return run(executor, work, false, error);
}

typedef ock_status take_function(void *context, size_t number, ock_reader *result,
                                 ock_error *error);

/* A snapshot would restore rank 0 alone, so the results themselves are saved. */
static ock_work as_mapped(const ock_work *work, take_function *take)
{
    ock_work mapped = *work;
    mapped.merge = take;
    mapped.save = NULL;
    mapped.load = NULL;
    return mapped;
}

ock_status ock_work_map(ock_executor *executor, const ock_work *work, take_function *take,
                        ock_error *error)
{
    const ock_work mapped = as_mapped(work, take);
    return run(executor, &mapped, true, error);
}

/* Collective. Gives the other ranks what rank 0 has merged, and all the next number to run. */
static ock_status catch_up(share_of_work *s, size_t *next, ock_error *error)
{
    ock_coordinator *c = &s->coordinator;
    ock_status status = ock_check_stop(error);
    if (s->executor->rank == 0) {
        pthread_mutex_lock(&c->lock);
        *next = c->merged;
        if (c->status != OCK_OK) {
            status = c->status;
            *error = c->error;
        }
        pthread_mutex_unlock(&c->lock);
    }
    OCK_TRY(status);
    OCK_TRY(ock_executor_share(s->executor, &s->outbox, error));
    OCK_TRY(merge_from_outbox(s, error));
    return ock_executor_share_value(s->executor, next, sizeof *next, error);
}

/* A rank that fails just returns, as the others meet its failure in their next collective call. */
static ock_status run_together(share_of_work *s, ock_error *error)
{
    OCK_SCOPED(ock_buffer, result);
    if (s->executor->rank == 0)
        OCK_TRY(begin_leading(s, error));
    for (size_t number = 0;;) {
        OCK_TRY(catch_up(s, &number, error));
        if (number == s->work->count)
            return OCK_OK;
        ock_buffer_clear(&result);
        ock_task task = {.number = number, .result = &result};
        OCK_TRY(s->work->run(s->work->context, &task, error));
        OCK_CHECK_MEMORY(&result, error);
        if (s->executor->rank == 0) {
            pthread_mutex_lock(&s->coordinator.lock);
            ock_coordinator_add(&s->coordinator, number, &result);
            pthread_mutex_unlock(&s->coordinator.lock);
        }
    }
}

ock_status ock_work_map_together(ock_executor *executor, const ock_work *work, take_function *take,
                                 ock_error *error)
{
    const ock_work mapped = as_mapped(work, take);
    share_of_work s = {.executor = executor, .work = &mapped, .mapped = true};
    const ock_status status = run_together(&s, error);
    if (executor->monitor)
        ock_monitor_detach(executor->monitor);
    ock_coordinator_free(&s.coordinator);
    ock_buffer_free(&s.outbox);
    return status;
}
