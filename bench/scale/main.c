/* The scheduler at scale. bench/scale.R runs every mode:
 *   mpirun -n 2 scale coordinator    measures how fast rank 0 can serve other ranks
 *   scale merge KEY=VALUE...         measures its seconds for each task of a job, in batches
 *   scale replay ORDERS_PER_SECOND MERGE_SECONDS SECONDS RANKS[xTHREADS],... KEY=VALUE...
 *       records a job in CPU time on one thread, and replays it on two ranks and on those. For the
 *       latter it is made to last about SECONDS, unless that is 0: each numbered task is repeated,
 *       and a search's is stretched. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "cluster/cluster.h"
#include "cpu_clock.h"
#include "engine/observed.h"
#include "record.h"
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

typedef struct {
    double last_at, seconds;
    size_t tasks;
} merge_times;

static void time_batch(void *context, const ock_work *work, double seconds, size_t children)
{
    (void)children;
    merge_times *times = context;
    const double now = ock_now();
    times->seconds += times->tasks ? now - times->last_at - seconds : 0;
    times->tasks = work->count;
    times->last_at = now;
}

static ock_status measure_merging(int count, char **words, ock_job *job, ock_error *error)
{
    merge_times times = {0};
    const ock_observer observer = {.context = &times, .trace = time_batch};
    ock_result *result = NULL;
    OCK_TRY(set_job(count, words, job, error));
    use_cpu_clock();
    OCK_TRY(ock_run_observed(job, &observer, &result, error));
    ock_result_destroy(result);
    printf("merge_seconds\n%g\n", times.seconds / (double)times.tasks);
    return OCK_OK;
}

static void print_replay(const job_recording *job, cluster_shape cluster, double copies)
{
    printf("%zu\t%zu\t%g\t%g\t%g\n", cluster.ranks, cluster.threads, job->serial_seconds,
           one_core_seconds(job, copies), replay_job(job, cluster, copies));
}

static ock_status record_and_replay(int count, char **words, ock_job *job, ock_error *error)
{
    OCK_SCOPED(job_recording, recorded);
    OCK_SCOPED(ock_buffer, shapes);
    cluster_shape shape = {2, 1, 1 / strtod(words[0], NULL), strtod(words[1], NULL)};
    const cluster_shape two = shape;
    size_t threads = 1;
    for (char *next = words[3]; next; next = *next == ',' ? next + 1 : NULL) {
        shape.ranks = strtoul(next, &next, 10);
        shape.threads = *next == 'x' ? strtoul(next + 1, &next, 10) : 1;
        if (shape.ranks == 0 || shape.threads == 0 || (threads > 1 && shape.threads > 1))
            return OCK_MISUSE(error, "give ranks such as 64,11x6, with threads for at most one");
        threads = ock_max(threads, shape.threads);
        OCK_PUT(&shapes, shape);
    }
    OCK_CHECK_MEMORY(&shapes, error);
    OCK_TRY(set_job(count - 4, words + 4, job, error));
    OCK_TRY(record_job(job, threads, &recorded, error));
    const double copies = fmax(1, round(strtod(words[2], NULL) / one_core_seconds(&recorded, 1)));
    printf("ranks\tthreads\tserial_seconds\tone_core_seconds\treplayed_seconds\n");
    print_replay(&recorded, two, 1);
    for (size_t i = 0; i < shapes.size / sizeof shape; i++)
        print_replay(&recorded, ((const cluster_shape *)shapes.data)[i], copies);
    return OCK_OK;
}

static ock_status run_mode(int count, char **words, ock_error *error)
{
    const bool replays = count > 6 && strcmp(words[1], "replay") == 0;
    if (replays || (count > 2 && strcmp(words[1], "merge") == 0)) {
        ock_job *job = ock_job_create();
        const ock_status status =
            job ? (replays ? record_and_replay : measure_merging)(count - 2, words + 2, job, error)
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
