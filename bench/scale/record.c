/* The program is linked with --wrap for the two functions in which a rank's threads share the work
 * of one task or of none, which sends the library's calls here. */
#include "record.h"

#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "columns/quantised.h"
#include "cpu_clock.h"
#include "engine/observed.h"
#include "work/loop.h"

/* A search is recorded in slices this long, which are the smallest subtrees of its replay. */
static const double slice_seconds = 2e-4;
/* To offer a loop to polling threads, and to learn that they are done. */
static const double offer_seconds = 3e-6;

static size_t rank_threads = 1;
static double spared; /* so far, by the threads that are simulated */

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names */
__typeof__(ock_loop_run) __real_ock_loop_run, __wrap_ock_loop_run;
__typeof__(ock_quantise) __real_ock_quantise, __wrap_ock_quantise;

/* The pieces of a loop go out in rounds, and the loops inside them find no idle thread. */
void __wrap_ock_loop_run(const ock_loop *loop)
{
    const size_t piece = ock_loop_piece(loop), pieces = ock_ceil_div(loop->count, piece);
    if (rank_threads == 1 || loop->count < 2 * piece) {
        __real_ock_loop_run(loop);
        return;
    }
    const double start = ock_now(), before = spared;
    __real_ock_loop_run(loop);
    const double longest = (double)(ock_ceil_div(pieces, rank_threads) * piece);
    spared = before + (ock_now() - start) * (1 - longest / (double)loop->count) - offer_seconds;
}

ock_status __wrap_ock_quantise(const ock_sample *sample, int threads, ock_arena *arena,
                               ock_quantised_columns *quantised, ock_error *error)
{
    const double start = ock_now();
    const ock_status status = __real_ock_quantise(sample, threads, arena, quantised, error);
    spared += (ock_now() - start) * (1 - 1 / (double)rank_threads);
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

typedef struct {
    job_recording *job;
    ock_buffer tasks; /* of the work that is running */
    size_t open;
    double last_at, last_spared, task_seconds;
    bool has_search;
} recorder;

/* What is spared before a work's first task cannot be told from what is spared in it, so the task
 * gets no more than its share by time. */
static void record_task(void *context, const ock_work *work, double seconds, size_t children)
{
    recorder *r = context;
    const double now = ock_now(), gap = fmax(now - r->last_at, seconds);
    const double own = (spared - r->last_spared) * (r->open || gap == 0 ? 1 : seconds / gap);
    const recorded_task task = {seconds, own, r->open ? gap - seconds : 0, children, 0};
    OCK_PUT(&r->tasks, task);
    r->open = (r->open ? r->open : work->count) + children - 1;
    r->task_seconds += seconds + task.coordinator_seconds;
    r->job->spared_seconds -= own;
    r->has_search |= work->brief != NULL;
    if (r->open == 0) {
        const recording whole = {(recorded_task *)r->tasks.data, r->tasks.size / sizeof task,
                                 work->count, work->brief, 0};
        r->job->works.failed |= r->tasks.failed;
        OCK_PUT(&r->job->works, whole);
        r->tasks = (ock_buffer){0};
    }
    r->last_at = ock_now();
    r->last_spared = spared;
}

static recording *works_of(const job_recording *job, size_t *count)
{
    *count = job->works.size / sizeof(recording);
    return (recording *)job->works.data;
}

static double total_seconds(const recording *work)
{
    double total = 0;
    for (size_t t = 0; t < work->task_count; t++)
        total += work->tasks[t].seconds + (work->search ? 0 : work->tasks[t].coordinator_seconds);
    return total;
}

static ock_status time_job(const ock_job *job, const ock_observer *observer, double *seconds,
                           ock_error *error)
{
    ock_result *result = NULL;
    OCK_TRY(ock_run_observed(job, observer, &result, error));
    *seconds = ock_result_number(result, "solve_seconds");
    ock_result_destroy(result);
    return OCK_OK;
}

/* A second run, in one piece, tells what the slices have added to a search. */
static ock_status prepare_searches(const ock_job *job, job_recording *recorded, ock_error *error)
{
    size_t count = 0;
    recording *works = works_of(recorded, &count);
    double unsliced = 0, sliced = 0;
    OCK_TRY(time_job(job, NULL, &unsliced, error));
    unsliced -= recorded->serial_seconds;
    for (size_t w = 0; w < count; w++) {
        sliced += works[w].search ? total_seconds(&works[w]) : 0;
        unsliced -= works[w].search ? 0 : total_seconds(&works[w]);
    }
    for (size_t w = 0; w < count; w++)
        if (works[w].search)
            prepare_search(&works[w], total_seconds(&works[w]) * unsliced / sliced);
    return OCK_OK;
}

ock_status record_job(const ock_job *job, size_t threads, job_recording *recorded, ock_error *error)
{
    use_cpu_clock();
    rank_threads = threads;
    recorder r = {.job = recorded, .last_at = ock_now()};
    const ock_observer observer = {
        .context = &r, .trace = record_task, .slice_seconds = slice_seconds};
    double seconds = 0;
    OCK_TRY(time_job(job, &observer, &seconds, error));
    OCK_CHECK_MEMORY(&recorded->works, error);
    recorded->serial_seconds = seconds - r.task_seconds;
    recorded->spared_seconds += spared;
    if (recorded->serial_seconds < 0)
        return OCK_MISUSE(error, "solve_seconds leaves out some tasks; add inference=none");
    return r.has_search ? prepare_searches(job, recorded, error) : OCK_OK;
}

void job_recording_free(job_recording *job)
{
    size_t count = 0;
    for (recording *works = works_of(job, &count); count > 0;)
        free(works[--count].tasks);
    ock_buffer_free(&job->works);
}

double one_core_seconds(const job_recording *job, double copies)
{
    size_t count = 0;
    double seconds = job->serial_seconds;
    for (const recording *works = works_of(job, &count); count > 0;)
        seconds += copies * total_seconds(&works[--count]);
    return seconds;
}

double replay_job(const job_recording *job, cluster_shape cluster, double copies)
{
    size_t count = 0;
    double seconds = job->serial_seconds - (cluster.threads > 1 ? job->spared_seconds : 0);
    for (const recording *works = works_of(job, &count); count > 0;)
        seconds += replay(&works[--count], cluster, (size_t)copies);
    return seconds;
}
