/* The scheduler at scale. bench/scale.R runs every mode:
 *   mpirun -n 2 scale coordinator    measures how fast rank 0 can serve other ranks
 *   scale merge KEY=VALUE...         measures its seconds for each task of a job, in batches
 *   scale replay ORDERS_PER_SECOND MERGE_SECONDS SECONDS COPIES KEY=VALUE...
 *       records a job on one thread, and replays it. A search takes SECONDS when not recorded.
 *       Each numbered task is replayed COPIES times, and a search's for COPIES times as long. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cluster/cluster.h"
#include "engine/observed.h"
#include "replay.h"
#include "work/cluster.h"
#include "work/coordinator.h"

enum { ORDERS = 300000, EMPTY_TASKS = 10000000, WAITING_RANKS = 64, RESULT_BYTES = 256 };

static ock_status run_empty(void *context, ock_task *task, ock_error *error)
{
    (void)error;
    static const char result[RESULT_BYTES];
    ock_buffer_put(task->result, result, *(const size_t *)context);
    return OCK_OK;
}

static ock_status merge_empty(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)context, (void)number, (void)result, (void)error;
    return OCK_OK;
}

static void ignore_task(void *context, const ock_work *work, double seconds, size_t children)
{
    (void)context, (void)work, (void)seconds, (void)children;
}

static ock_message next_message(ock_cluster *cluster)
{
    ock_message message;
    while (!cluster->receive(cluster, &message))
        continue;
    cluster->is_sending(cluster);
    return message;
}

/* Rank 1 stands in for many ranks, whose every order is for one task. */
static void answer_orders(ock_cluster *cluster, const ock_work *work)
{
    const ock_signals signals = {0};
    OCK_SCOPED(ock_worker, worker);
    worker = (ock_worker){.work = work, .signals = &signals};
    for (size_t answered = 0; answered < work->count; answered++) {
        ock_message order = next_message(cluster), report = {.value = order.value};
        ock_worker_run(&worker, &order.bytes, &report.bytes);
        ock_buffer_free(&order.bytes);
        cluster->send(cluster, &report);
    }
    while (cluster->is_sending(cluster))
        continue;
}

static ock_status give_orders(ock_cluster *cluster, const ock_work *work, ock_error *error)
{
    OCK_SCOPED(ock_coordinator, c);
    OCK_TRY(ock_coordinator_start(&c, work, WAITING_RANKS, error));
    const ock_observer one_at_a_time = {.trace = ignore_task, .slice_seconds = 1};
    c.tracer = &one_at_a_time;
    for (size_t turn = 0; !ock_coordinator_is_idle(&c); turn++) {
        ock_message order = {.rank = 1, .value = turn};
        if (turn >= WAITING_RANKS) {
            ock_message report = next_message(cluster);
            ock_coordinator_receive(&c, report.value, &report.bytes);
            ock_buffer_free(&report.bytes);
            order.value = report.value;
        }
        if (ock_coordinator_give(&c, order.value, true, &order.bytes))
            cluster->send(cluster, &order);
    }
    return OCK_OK;
}

static ock_status measure_coordinator(ock_executor *executor, ock_error *error)
{
    if (executor->ranks != 2)
        return OCK_MISUSE(error, "run this under mpirun -n 2");
    size_t bytes = RESULT_BYTES;
    ock_work work = {.count = ORDERS, .context = &bytes, .run = run_empty, .merge = merge_empty};
    const double start = ock_now();
    if (executor->rank == 0)
        OCK_TRY(give_orders(executor->cluster, &work, error));
    else
        answer_orders(executor->cluster, &work);
    const double middle = ock_now();
    work.count = EMPTY_TASKS;
    bytes = sizeof(double);
    OCK_TRY(ock_work_run(executor, &work, error));
    if (executor->rank == 0)
        printf("orders_per_second\ttasks_per_second\n%.0f\t%.0f\n", ORDERS / (middle - start),
               EMPTY_TASKS / (ock_now() - middle));
    return OCK_OK;
}

/* Rank 0 only coordinates in a replay, so three ranks stand for a real run on two. */
static const size_t rank_counts[] = {3, 64, 256, 1024};

/* Each work of the run is replayed as soon as its last task has been recorded. */
typedef struct {
    ock_buffer tasks;
    size_t open;
    double last_at, order_seconds, merge_seconds, one_core_seconds;
    double recorded, replaying, replayed[OCK_COUNT(rank_counts)];
    size_t task_count, copies;
} recorder;

static void record_task(void *context, const ock_work *work, double seconds, size_t children)
{
    recorder *r = context;
    const double now = ock_now();
    const recorded_task task = {seconds, r->open ? now - r->last_at - seconds : 0, children, 0};
    OCK_PUT(&r->tasks, task);
    r->open = (r->open ? r->open : work->count) + children - 1;
    r->recorded += seconds + task.coordinator_seconds;
    r->task_count++;
    if (r->open == 0) {
        recording whole = {.tasks = (recorded_task *)r->tasks.data,
                           .task_count = r->tasks.size / sizeof task,
                           .count = work->count,
                           .search = work->brief,
                           .merge_seconds = r->merge_seconds,
                           .copies = work->brief ? 1 : r->copies};
        if (whole.search)
            prepare_search(&whole, r->one_core_seconds, (double)r->copies);
        for (size_t i = 0; i < OCK_COUNT(rank_counts); i++)
            r->replayed[i] += replay(&whole, rank_counts[i], r->order_seconds);
        ock_buffer_free(&r->tasks);
    }
    r->last_at = ock_now();
    r->replaying += r->last_at - now;
}

static ock_status set_job(int count, char **words, ock_job *job, ock_error *error)
{
    job->prints_only = true; /* as in the program */
    OCK_TRY(ock_job_set(job, "threads", "1", error));
    for (int i = 0; i < count; i++) {
        char *value = words[i], *key = strsep(&value, "=");
        OCK_TRY(ock_job_set(job, key, value ? value : "true", error));
    }
    return OCK_OK;
}

static void record_batch(void *context, const ock_work *work, double seconds, size_t children)
{
    (void)children;
    recorder *r = context;
    const double now = ock_now();
    r->recorded += r->task_count ? now - r->last_at - seconds : 0;
    r->task_count = work->count;
    r->last_at = now;
}

static ock_status measure_merging(int count, char **words, ock_job *job, ock_error *error)
{
    recorder r = {0};
    const ock_observer observer = {.context = &r, .trace = record_batch};
    ock_result *result = NULL;
    OCK_TRY(set_job(count, words, job, error));
    OCK_TRY(ock_run_observed(job, &observer, &result, error));
    ock_result_destroy(result);
    printf("merge_seconds\n%g\n", r.recorded / (double)r.task_count);
    return OCK_OK;
}

static ock_status replay_job(int count, char **words, ock_job *job, ock_error *error)
{
    OCK_TRY(set_job(count - 4, words + 4, job, error));
    recorder r = {.order_seconds = 1 / strtod(words[0], NULL),
                  .merge_seconds = strtod(words[1], NULL),
                  .one_core_seconds = strtod(words[2], NULL),
                  .copies = ock_max(1, strtoul(words[3], NULL, 10))};
    const ock_observer observer = {.context = &r, .trace = record_task, .slice_seconds = 2e-4};
    ock_result *result = NULL;
    OCK_TRY(ock_run_observed(job, &observer, &result, error));
    const double serial = ock_result_number(result, "solve_seconds") - r.recorded - r.replaying;
    ock_result_destroy(result);
    printf("ranks\ttasks\ttask_seconds\tserial_seconds\treplayed_seconds\n");
    for (size_t i = 0; i < OCK_COUNT(rank_counts); i++)
        printf("%zu\t%zu\t%g\t%g\t%g\n", rank_counts[i], r.task_count * r.copies,
               r.recorded * (double)r.copies, serial, r.replayed[i]);
    return OCK_OK;
}

static ock_status run_mode(int count, char **words, ock_error *error)
{
    const bool replays = count > 6 && strcmp(words[1], "replay") == 0;
    if (replays || (count > 2 && strcmp(words[1], "merge") == 0)) {
        ock_job *job = ock_job_create();
        const ock_status status =
            job ? (replays ? replay_job : measure_merging)(count - 2, words + 2, job, error)
                : OCK_NO_MEMORY(error);
        ock_job_destroy(job);
        return status;
    }
    if (count != 2 || strcmp(words[1], "coordinator") != 0)
        return OCK_MISUSE(error,
                          "usage: scale coordinator|merge|replay, as bench/scale/main.c says");
    ock_executor executor;
    ock_communicator everyone;
    OCK_TRY(ock_cluster_launch(false, &everyone, error));
    OCK_TRY(ock_cluster_open(everyone, 1, &executor, error));
    const ock_status status = measure_coordinator(&executor, error);
    ock_cluster_close(&executor);
    return status;
}

int main(int count, char **words)
{
    ock_error error;
    const ock_status status = run_mode(count, words, &error);
    if (status != OCK_OK)
        fprintf(stderr, "scale: %s\n", error.message);
    return (int)status;
}
