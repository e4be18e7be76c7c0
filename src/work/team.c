#include "work/team.h"

#include <omp.h>
#include <sched.h>

#include "base/util.h"
#include "work/cluster.h"
#include "work/sleep.h"

/* ORDER and REPORT carry the worker's number, HALT whether a signal is the cause, and END an
 * ock_round_end. RECALL asks a search's tasks to hand back what they have left. */
enum { ORDER, REPORT, RECALL, HALT, END };

/* Seconds between looks for a HALT, on a rank that expects nothing else. */
static const double pause_while_busy = 0.02;

static double pause_after(double last_message)
{
    return ock_polling_pause(ock_now() - last_message);
}

size_t ock_team_workers(const ock_executor *executor)
{
    size_t workers = (size_t)executor->threads;
    for (int rank = 1; executor->cluster && rank < executor->ranks; rank++)
        workers += (size_t)executor->cluster->threads[rank];
    return workers;
}

typedef struct {
    int rank;
    size_t worker;
} remote_worker;

typedef struct {
    const ock_executor *executor;
    ock_coordinator *c;
    ock_idle_threads *threads;
    ock_buffer remote; /* every remote worker, by number */
    ock_buffer idle;   /* a stack of remote workers */
    size_t waiting;    /* local threads */
    bool halted;
} leader;

static void wake_the_idle(leader *l)
{
    ock_coordinator *c = l->c;
    const bool over = ock_coordinator_is_idle(c), offers = ock_coordinator_can_give(c);
    if (l->waiting > 0 && (over || offers))
        ock_idle_wake_all(l->threads);
    if (over || (offers && l->idle.size > 0))
        pthread_cond_signal(&c->for_service);
}

/* Called, like the next two, with the lock held. */
static bool run_one_order(leader *l, ock_worker *worker, ock_buffer *order, ock_buffer *report)
{
    ock_coordinator *c = l->c;
    if (!ock_coordinator_give(c, (size_t)worker->thread, false, order))
        return false;
    c->signals.has_idle_thread = c->policy.open == 0 && (l->waiting > 0 || l->idle.size > 0);
    wake_the_idle(l);
    pthread_mutex_unlock(&c->lock);
    ock_worker_run(worker, order, report);
    pthread_mutex_lock(&c->lock);
    ock_coordinator_receive(c, (size_t)worker->thread, report);
    return true;
}

/* Without `stays` it runs at most one order. */
static void work_as_leader(leader *l, int thread, bool stays)
{
    ock_coordinator *c = l->c;
    OCK_SCOPED(ock_buffer, order);
    OCK_SCOPED(ock_buffer, report);
    OCK_SCOPED(ock_worker, worker);
    worker = (ock_worker){.work = c->work, .thread = thread, .signals = &c->signals};
    while (!ock_coordinator_is_idle(c)) {
        const bool ran = run_one_order(l, &worker, &order, &report);
        if (!stays)
            break;
        if (ran || c->policy.busy == 0)
            continue;
        c->signals.has_idle_thread = c->policy.open == 0;
        pthread_cond_signal(&c->for_service);
        l->waiting++;
        ock_idle_wait(l->threads, thread, &c->lock);
        l->waiting--;
    }
    wake_the_idle(l);
}

static void send_to_all(const ock_executor *executor, int kind, size_t value)
{
    for (int rank = 1; rank < executor->ranks; rank++)
        executor->cluster->send(executor->cluster,
                                &(ock_message){.rank = rank, .kind = kind, .value = value});
}

static bool send_orders(leader *l)
{
    ock_cluster *cluster = l->executor->cluster;
    const size_t before = l->idle.size;
    while (l->idle.size > 0) {
        const remote_worker *next = (remote_worker *)(l->idle.data + l->idle.size) - 1;
        ock_message order = {.rank = next->rank, .kind = ORDER, .value = next->worker};
        if (!ock_coordinator_give(l->c, next->worker, true, &order.bytes))
            break;
        l->idle.size -= sizeof *next;
        cluster->send(cluster, &order);
    }
    l->c->signals.has_idle_thread = l->c->policy.open == 0 && (l->waiting > 0 || l->idle.size > 0);
    bool recalled = false;
    for (const ock_lease *lease; (lease = ock_policy_recall(&l->c->policy, l->c->leases));) {
        const size_t at = (size_t)(lease - l->c->leases) - (size_t)l->executor->threads;
        const int rank = ((const remote_worker *)l->remote.data)[at].rank;
        cluster->send(cluster, &(ock_message){.rank = rank, .kind = RECALL});
        recalled = true;
    }
    if (!l->halted && (l->c->status != OCK_OK || ock_stop_requested())) {
        l->halted = true;
        send_to_all(l->executor, HALT, ock_stop_requested());
    }
    return recalled || l->idle.size < before;
}

/* With `alone`, OpenMP has refused the other threads, and this one computes too. */
static void serve_as_leader(leader *l, bool alone)
{
    ock_coordinator *c = l->c;
    ock_cluster *cluster = l->executor->cluster;
    OCK_SCOPED(ock_wake_settings, wake_settings);
    ock_wake_promptly(&wake_settings);
    double last_message = ock_now();
    while (!ock_coordinator_is_idle(c)) {
        const bool sent = send_orders(l);
        wake_the_idle(l);
        pthread_mutex_unlock(&c->lock);
        ock_message report;
        const bool came = cluster->receive(cluster, &report);
        if (cluster->is_sending(cluster) || sent || came)
            last_message = ock_now();
        pthread_mutex_lock(&c->lock);
        if (came) {
            ock_coordinator_receive(c, report.value, &report.bytes);
            ock_buffer_free(&report.bytes);
            const remote_worker freed = {report.rank, report.value};
            OCK_PUT(&l->idle, freed);
        } else if (alone && ock_coordinator_can_give(c)) {
            work_as_leader(l, 0, false);
        } else if (!ock_coordinator_is_idle(c) &&
                   !(l->idle.size > 0 && ock_coordinator_can_give(c))) {
            ock_wait_at_most(&c->for_service, &c->lock, pause_after(last_message));
        }
    }
    wake_the_idle(l);
}

/* Every rank's first thread comes before any rank's second, which spreads a few tasks widely. */
static void list_remote_workers(leader *l)
{
    const int *threads = l->executor->cluster->threads;
    size_t worker = (size_t)l->executor->threads;
    int most = 0;
    for (int rank = 1; rank < l->executor->ranks; rank++)
        most = threads[rank] > most ? threads[rank] : most;
    for (int thread = most - 1; thread >= 0; thread--)
        for (int rank = l->executor->ranks - 1; rank > 0; rank--)
            if (thread < threads[rank]) {
                const remote_worker listed = {rank, worker++};
                OCK_PUT(&l->remote, listed);
            }
    ock_buffer_put(&l->idle, l->remote.data, l->remote.size);
}

static void take_part(leader *l, int thread, int team)
{
    const bool has_service = l->executor->cluster;
    pthread_mutex_lock(&l->c->lock);
    if (has_service && thread == 0)
        serve_as_leader(l, team == 1);
    else
        work_as_leader(l, thread - has_service, true);
    pthread_mutex_unlock(&l->c->lock);
}

/* Starting and joining threads can take far longer than a tiny job does. */
static void begin_alone(leader *l)
{
    pthread_mutex_lock(&l->c->lock);
    while (ock_now() < l->executor->alone_until && !ock_coordinator_is_idle(l->c))
        work_as_leader(l, 0, false);
    pthread_mutex_unlock(&l->c->lock);
}

/* Even one task gets the whole team, which joins its loops. */
static int team_size(const ock_executor *executor, const ock_policy *policy)
{
    if (executor->cluster)
        return executor->threads + 1;
    return policy->open > 0 ? executor->threads : 1;
}

void ock_team_lead(const ock_executor *executor, ock_coordinator *coordinator,
                   ock_idle_threads *threads)
{
    leader l = {.executor = executor, .c = coordinator, .threads = threads};
    if (executor->cluster)
        list_remote_workers(&l);
    else
        begin_alone(&l);
    const int team = team_size(executor, &coordinator->policy);
    if (team > 1) {
        const ock_thread_state shared = ock_thread_state_get();
#pragma omp parallel num_threads(team)
        {
            const ock_thread_state own = ock_thread_state_set(shared);
            ock_idle_threads *outer = ock_offer_loops_to(threads);
            take_part(&l, omp_get_thread_num(), omp_get_num_threads());
            ock_offer_loops_to(outer);
            ock_thread_state_set(own);
        }
    } else {
        take_part(&l, 0, 1);
    }
    ock_buffer_free(&l.idle);
    ock_buffer_free(&l.remote);
}

static void finish_sending(ock_cluster *cluster)
{
    while (cluster->is_sending(cluster))
        sched_yield();
}

void ock_team_end_round(const ock_executor *executor, ock_round_end end)
{
    send_to_all(executor, END, end);
    finish_sending(executor->cluster);
}

typedef struct {
    const ock_work *work;
    ock_cluster *cluster;
    ock_message *orders, *reports; /* stacks, with room for one for each thread */
    size_t order_count, report_count;
    int free_threads;
    bool round_over;
    ock_round_end end;
    ock_signals signals;
    pthread_mutex_t lock;
    pthread_cond_t for_service;
    ock_idle_threads *threads;
} follower;

/* Called, like the next two, with the lock held. */
static void work_as_follower(follower *f, int thread, bool stays)
{
    OCK_SCOPED(ock_worker, worker);
    worker = (ock_worker){.work = f->work, .thread = thread, .signals = &f->signals};
    while (!f->round_over && (stays || f->order_count > 0)) {
        if (f->order_count == 0) {
            ock_idle_wait(f->threads, thread, &f->lock);
            continue;
        }
        ock_message order = f->orders[--f->order_count];
        ock_message report = {.kind = REPORT, .value = order.value};
        pthread_mutex_unlock(&f->lock);
        ock_worker_run(&worker, &order.bytes, &report.bytes);
        ock_buffer_free(&order.bytes);
        pthread_mutex_lock(&f->lock);
        f->reports[f->report_count++] = report;
        pthread_cond_signal(&f->for_service);
    }
}

static void handle_message(follower *f, const ock_message *message)
{
    if (message->kind == ORDER) {
        f->orders[f->order_count++] = *message;
        f->free_threads--;
        f->signals.has_idle_thread = false;
        ock_idle_wake_one(f->threads);
    } else if (message->kind == RECALL) {
        f->signals.has_idle_thread = true;
    } else if (message->kind == HALT) {
        f->signals.cancelled = true;
        if (message->value)
            ock_request_stop();
    } else {
        f->end = (ock_round_end)message->value;
        f->round_over = true;
        ock_idle_wake_all(f->threads);
    }
}

static void serve_as_follower(follower *f, bool alone)
{
    OCK_SCOPED(ock_wake_settings, wake_settings);
    ock_wake_promptly(&wake_settings);
    double last_message = ock_now();
    while (!f->round_over) {
        for (; f->report_count > 0; f->free_threads++, last_message = ock_now())
            f->cluster->send(f->cluster, &f->reports[--f->report_count]);
        ock_message message;
        const bool came = f->cluster->receive(f->cluster, &message);
        if (f->cluster->is_sending(f->cluster))
            last_message = ock_now();
        if (came)
            handle_message(f, &message);
        else if (alone && f->order_count > 0)
            work_as_follower(f, 0, false);
        else
            ock_wait_at_most(&f->for_service, &f->lock,
                             f->free_threads > 0 || f->work->brief ? pause_after(last_message)
                                                                   : pause_while_busy);
    }
    finish_sending(f->cluster);
}

ock_round_end ock_team_follow(const ock_executor *executor, const ock_work *work,
                              ock_idle_threads *threads)
{
    const int slots = executor->cluster->threads[executor->rank];
    follower f = {.work = work,
                  .cluster = executor->cluster,
                  .orders = executor->cluster->message_slots,
                  .reports = executor->cluster->message_slots + slots,
                  .free_threads = slots,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .threads = threads,
                  .for_service = PTHREAD_COND_INITIALIZER};
    const ock_thread_state shared = ock_thread_state_get();
#pragma omp parallel num_threads(executor->threads + 1)
    {
        const ock_thread_state own = ock_thread_state_set(shared);
        ock_idle_threads *outer = ock_offer_loops_to(threads);
        pthread_mutex_lock(&f.lock);
        if (omp_get_thread_num() == 0)
            serve_as_follower(&f, omp_get_num_threads() == 1);
        else
            work_as_follower(&f, omp_get_thread_num() - 1, true);
        pthread_mutex_unlock(&f.lock);
        ock_offer_loops_to(outer);
        ock_thread_state_set(own);
    }
    return f.end;
}
