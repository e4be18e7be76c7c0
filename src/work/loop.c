/* Each waiting thread has a slot, into which the owner of a loop puts an offer. The owner takes
 * back the offers that are still there when the loop ends, so it never waits for a thread to wake.
 */
#include "work/loop.h"

#include <omp.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/fast_paths.h"
#include "base/util.h"

/* In multiplications: some 20 microseconds, or ten times what handing over a piece costs. */
enum { PIECE_COST = 1 << 17, CACHE_LINE = 64 };

/* Loops come in quick succession, and waking takes longer than many of them. So after an offer a
 * thread polls for this many seconds before it sleeps. */
static const double polling_seconds = 1e-3;

typedef struct {
    const ock_loop *loop;
    size_t piece;
    atomic_size_t next;
    atomic_int helpers; /* with an offer, or at work */
} running_loop;

/* A slot holds NULL while its thread is awake, and this while it waits for an offer. */
static running_loop no_offer;

struct ock_idle_slot {
    _Alignas(CACHE_LINE) running_loop *_Atomic offer;
    sem_t changed;
    void *scratch;
    size_t scratch_bytes;
};

static _Thread_local ock_idle_threads *own_idle_threads;

ock_status ock_idle_threads_open(ock_idle_threads *idle, int threads, ock_error *error)
{
    const size_t bytes = (size_t)threads * sizeof *idle->slots;
    *idle = (ock_idle_threads){.slots = aligned_alloc(CACHE_LINE, bytes)};
    if (!idle->slots)
        return OCK_NO_MEMORY(error);
    memset(idle->slots, 0, bytes);
    for (; idle->threads < threads; idle->threads++)
        sem_init(&idle->slots[idle->threads].changed, 0, 0);
    return OCK_OK;
}

void ock_idle_threads_free(ock_idle_threads *idle)
{
    for (int thread = 0; thread < idle->threads; thread++) {
        sem_destroy(&idle->slots[thread].changed);
        free(idle->slots[thread].scratch);
    }
    free(idle->slots);
    *idle = (ock_idle_threads){0};
}

ock_idle_threads *ock_offer_loops_to(ock_idle_threads *idle)
{
    ock_idle_threads *last = own_idle_threads;
    own_idle_threads = idle;
    return last;
}

static bool replace(struct ock_idle_slot *slot, running_loop *expected, running_loop *offer)
{
    return slot->offer == expected &&
           atomic_compare_exchange_strong(&slot->offer, &expected, offer);
}

/* Wakes up to `most` available threads with an offer, or with NULL to look for a task. */
static void wake(ock_idle_threads *idle, running_loop *offer, int most)
{
    for (int thread = 0; thread < idle->threads && most > 0 && idle->available > 0; thread++) {
        if (!replace(&idle->slots[thread], &no_offer, offer))
            continue;
        idle->available--;
        most--;
        if (offer)
            offer->helpers++;
        sem_post(&idle->slots[thread].changed);
    }
}

void ock_idle_wake_one(ock_idle_threads *idle)
{
    idle->wakes++;
    wake(idle, NULL, 1);
}

void ock_idle_wake_all(ock_idle_threads *idle)
{
    idle->wakes++;
    wake(idle, NULL, idle->threads);
}

static bool run_piece(running_loop *running, void *scratch)
{
    const ock_loop *loop = running->loop;
    const size_t first = atomic_fetch_add(&running->next, running->piece);
    if (first < loop->count)
        loop->run(loop->context, first, ock_min(first + running->piece, loop->count), scratch);
    return first + running->piece < loop->count;
}

/* A thread that has no memory for its scratch leaves the loop to the others. */
static void help(struct ock_idle_slot *slot, running_loop *running)
{
    const size_t bytes = ock_round_up(running->loop->scratch_bytes, CACHE_LINE);
    if (bytes > slot->scratch_bytes) {
        free(slot->scratch);
        slot->scratch = aligned_alloc(CACHE_LINE, bytes);
        slot->scratch_bytes = slot->scratch ? bytes : 0;
    }
    while (bytes <= slot->scratch_bytes && run_piece(running, slot->scratch))
        continue;
    running->helpers--;
}

static void await_change(struct ock_idle_slot *slot, bool polls)
{
    for (const double until = ock_now() + polling_seconds; polls && ock_now() < until;
         sched_yield())
        if (sem_trywait(&slot->changed) == 0)
            return;
    sem_wait(&slot->changed);
}

void ock_idle_wait(ock_idle_threads *idle, int thread, pthread_mutex_t *lock)
{
    struct ock_idle_slot *slot = &idle->slots[thread];
    const unsigned wakes = idle->wakes;
    ock_idle_threads *own = ock_offer_loops_to(NULL);
    idle->waiting++;
    pthread_mutex_unlock(lock);
    for (bool polls = false; idle->wakes == wakes; polls = true) {
        idle->available++;
        slot->offer = &no_offer;
        if (idle->wakes == wakes)
            await_change(slot, polls);
        running_loop *offer = atomic_exchange(&slot->offer, NULL);
        if (offer == &no_offer)
            idle->available--;
        else if (offer)
            help(slot, offer);
    }
    idle->waiting--;
    ock_offer_loops_to(own);
    pthread_mutex_lock(lock);
}

size_t ock_loop_piece(const ock_loop *loop)
{
    return ock_round_up(ock_ceil_div(PIECE_COST, ock_max(loop->item_cost, 1)), loop->step);
}

/* Threads that another loop lets go are taken on between pieces. */
static void share(const ock_loop *loop, ock_idle_threads *idle)
{
    running_loop running = {.loop = loop, .piece = ock_loop_piece(loop)};
    do {
        const size_t left = loop->count - ock_min(running.next, loop->count);
        const size_t wanted = ock_min(left / running.piece, (size_t)idle->threads);
        wake(idle, &running, (int)wanted - 1 - running.helpers);
    } while (run_piece(&running, loop->scratch));
    for (int thread = 0; thread < idle->threads && running.helpers > 0; thread++)
        if (replace(&idle->slots[thread], &running, NULL))
            running.helpers--;
    while (running.helpers > 0)
        sched_yield();
}

void ock_loop_run(const ock_loop *loop)
{
    ock_idle_threads *idle = own_idle_threads;
    if (idle && idle->waiting > 0 && loop->count >= 2 * ock_loop_piece(loop) &&
        ock_fast_path("work.shared_loops"))
        share(loop, idle);
    else if (loop->count > 0)
        loop->run(loop->context, 0, loop->count, loop->scratch);
}

ock_status ock_run_with_idle_threads(int threads, ock_status (*task)(void *, ock_error *),
                                     void *context, ock_error *error)
{
    if (threads == 1)
        return task(context, error);
    OCK_SCOPED(ock_idle_threads, idle);
    OCK_TRY(ock_idle_threads_open(&idle, threads, error));
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    ock_status status = OCK_OK;
    atomic_bool done = false;
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() == 0) {
        ock_idle_threads *outer = ock_offer_loops_to(&idle);
        status = task(context, error);
        ock_offer_loops_to(outer);
        pthread_mutex_lock(&lock);
        done = true;
        ock_idle_wake_all(&idle);
        pthread_mutex_unlock(&lock);
    } else {
        pthread_mutex_lock(&lock);
        while (!atomic_load(&done))
            ock_idle_wait(&idle, omp_get_thread_num(), &lock);
        pthread_mutex_unlock(&lock);
    }
    return status;
}
