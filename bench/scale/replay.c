#include "replay.h"

#include <math.h>

#include "base/arena.h"
#include "base/util.h"
#include "work/policy.h"
#include "work/sleep.h"

/* One way over a network, and from a rank's messenger to its computing thread or back. */
static const double latency = 5e-6, hand_over = 10e-6;

typedef struct {
    double starts_at, reports_at; /* the latter, when it is idle, is since when */
    size_t done;
    double seconds, coordinator_seconds;
    ock_buffer handed_back; /* pairs of a number and a task */
} rank_state;

typedef struct {
    const recording *work;
    cluster_shape cluster;
    size_t copies;
    ock_policy policy;
    ock_lease *leases;
    rank_state *ranks;
    double now;
} simulation;

void prepare_search(recording *work, double unsliced_seconds)
{
    double total = 0;
    for (size_t t = 0; t < work->task_count; t++)
        total += work->tasks[t].seconds;
    const double kept = fmin(1, unsliced_seconds / total);
    work->restart_seconds = (1 - kept) * total / (double)work->task_count;
    for (size_t t = work->task_count; t-- > 0;) {
        recorded_task *task = &work->tasks[t];
        task->seconds *= kept;
        task->end = t + 1;
        for (size_t child = 0; child < task->children && task->end < work->task_count; child++)
            task->end = work->tasks[task->end].end;
    }
}

/* When a thread that has polled since `since` sees what arrives at `arrival`. */
static double noticed(double since, double arrival)
{
    double at = since;
    while (at < arrival)
        at += ock_polling_pause(at - since) + hand_over;
    return at;
}

static void run_batch(const simulation *s, const ock_lease *lease, rank_state *rank)
{
    while (rank->done < lease->count && rank->seconds <= lease->seconds) {
        const size_t number = lease->first + rank->done++;
        const recorded_task *task = &s->work->tasks[number / s->copies];
        rank->seconds += task->seconds - (s->cluster.threads > 1 ? task->spared_seconds : 0);
        rank->coordinator_seconds +=
            number % s->copies ? s->cluster.merge_seconds : task->coordinator_seconds;
    }
}

/* Searches each subtree until the slice ends, and hands back the roots of what is left. */
static void run_slice(const simulation *s, const ock_lease *lease, rank_state *rank)
{
    const recording *work = s->work;
    for (const ock_open_task *task = lease->tasks; task && rank->seconds <= lease->seconds;
         task = task->next, rank->done++) {
        size_t next = 0;
        OCK_GET(&((ock_reader){task->input, task->size, false}), next);
        const size_t end = work->tasks[next].end;
        rank->coordinator_seconds += work->tasks[next].coordinator_seconds;
        rank->seconds += work->restart_seconds;
        do
            rank->seconds += (double)s->copies * work->tasks[next++].seconds;
        while (next < end && rank->seconds <= lease->seconds);
        for (; next < end; next = work->tasks[next].end) {
            const size_t pair[] = {task->number, next};
            OCK_PUT(&rank->handed_back, pair);
        }
    }
}

static void run_lease(simulation *s, size_t r, double start)
{
    rank_state *rank = &s->ranks[r];
    ock_buffer_free(&rank->handed_back);
    *rank = (rank_state){.starts_at = start};
    (s->work->search ? run_slice : run_batch)(s, &s->leases[r], rank);
    rank->reports_at = start + rank->seconds + hand_over + latency;
}

static void give_and_recall(simulation *s)
{
    for (size_t r = 1; r < s->policy.workers && s->policy.open > 0; r++)
        if (s->leases[r].count == 0 && ock_policy_lease(&s->policy, &s->leases[r], true, s->now)) {
            s->now += s->cluster.order_seconds / 2;
            run_lease(s, r,
                      noticed(s->ranks[r].reports_at - latency, s->now + latency) + hand_over);
        }
    for (ock_lease *lease; (lease = ock_policy_recall(&s->policy, s->leases));) {
        const size_t r = (size_t)(lease - s->leases);
        const double start = s->ranks[r].starts_at;
        s->now += s->cluster.order_seconds / 2;
        lease->seconds = fmin(lease->seconds, noticed(start, s->now + latency) - start);
        run_lease(s, r, start);
    }
}

static bool receive_next(simulation *s)
{
    size_t first = 0;
    for (size_t r = 1; r < s->policy.workers; r++)
        if (s->leases[r].count > 0 &&
            (first == 0 || s->ranks[r].reports_at < s->ranks[first].reports_at))
            first = r;
    if (first == 0)
        return false;
    rank_state *rank = &s->ranks[first];
    s->now = noticed(s->now, rank->reports_at) + s->cluster.order_seconds / 2 +
             rank->coordinator_seconds;
    ock_open_tasks_free(
        ock_policy_settle(&s->policy, &s->leases[first], rank->done, rank->seconds));
    const size_t *pairs = (const size_t *)rank->handed_back.data;
    for (size_t at = rank->handed_back.size / sizeof *pairs; at > 0; at -= 2)
        ock_policy_push(&s->policy, pairs[at - 2], 0, &pairs[at - 1], sizeof *pairs);
    ock_buffer_free(&rank->handed_back);
    return true;
}

static void open_roots(simulation *s)
{
    OCK_SCOPED(ock_buffer, roots);
    for (size_t root = 0; root < s->work->task_count; root = s->work->tasks[root].end)
        OCK_PUT(&roots, root);
    for (size_t number = roots.size / sizeof(size_t); number-- > 0;)
        ock_policy_push(&s->policy, number, 0, (size_t *)roots.data + number, sizeof(size_t));
}

/* Worker 0 stands for the messenger of rank 0, whose computing thread is a worker like any other.
 */
double replay(const recording *work, cluster_shape cluster, size_t copies)
{
    const size_t workers = cluster.ranks + 1;
    OCK_SCOPED(ock_arena, arena);
    simulation s = {.work = work,
                    .policy = {.count = work->count * (work->search ? 1 : copies),
                               .workers = workers,
                               .search = work->search},
                    .leases = OCK_NEW(&arena, ock_lease, workers),
                    .ranks = OCK_NEW(&arena, rank_state, workers),
                    .cluster = cluster,
                    .copies = copies};
    if (arena.failed)
        return NAN;
    ock_policy_start(&s.policy);
    s.policy.busy = 1;
    if (work->search)
        open_roots(&s);
    do
        give_and_recall(&s);
    while (receive_next(&s));
    ock_policy_free(&s.policy);
    return s.now;
}
