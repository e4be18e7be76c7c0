/* Running a job for a calling program.
 *
 * Without a communicator the job runs on a thread of its own. The caller's thread is then free to
 * report progress, which R and Python allow on no other, and OpenMP's threads end with the run, so
 * the caller can fork afterwards. With one the job stays on the caller's thread, as MPI requires.
 */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/caller.h"
#include "base/util.h"
#include "engine/observed.h"
#include "report/progress.h"
#include "work/sleep.h"

enum { MOST_THREADS = 1024 };
static const double seconds_between_reports = 0.1;

struct ock_context {
    size_t threads;
    ock_communicator ranks;
    ock_progress_function *report;
    void *argument;
    atomic_bool cancelled, busy;
};

ock_context *ock_context_create(void)
{
    return calloc(1, sizeof(ock_context));
}

void ock_context_destroy(ock_context *context)
{
    free(context);
}

ock_status ock_context_set_threads(ock_context *context, size_t threads, ock_error *error)
{
    OCK_REQUIRE(context && !context->busy && threads <= MOST_THREADS, error);
    context->threads = threads;
    return OCK_OK;
}

ock_status ock_context_set_communicator(ock_context *context, int handle, ock_error *error)
{
    OCK_REQUIRE(context && !context->busy, error);
    OCK_TRY(ock_communicator_check(handle, error));
    context->ranks = (ock_communicator){true, handle};
    return OCK_OK;
}

ock_status ock_context_set_progress(ock_context *context, ock_progress_function *function,
                                    void *argument, ock_error *error)
{
    OCK_REQUIRE(context && !context->busy, error);
    context->report = function;
    context->argument = argument;
    return OCK_OK;
}

void ock_context_cancel(ock_context *context)
{
    if (context)
        context->cancelled = true;
}

/* One call of ock_run_in. */
typedef struct {
    ock_context *context;
    const ock_job *job;
    ock_result **result;
    ock_error *error;
    ock_status status;
    ock_buffer notes; /* about the running, each ending in a NUL */
    double started;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t ended;
    ock_progress latest;
    bool done;
} call;

static void report(const call *self, ock_progress progress)
{
    OCK_SCOPED(ock_buffer, text);
    progress.run_seconds = ock_now() - self->started;
    ock_print_progress(&text, &progress);
    const char *line = ock_buffer_text(&text);
    const ock_progress_report made = {
        .step = progress.label,
        .text = line + strspn(line, " "),
        .fraction = progress.count > 0 ? fmin(1, progress.done / progress.count) : NAN,
        .seconds = progress.run_seconds};
    if (self->context->report(self->context->argument, &made))
        ock_context_cancel(self->context);
}

static void take_progress(void *argument, const ock_progress *progress)
{
    call *self = argument;
    if (progress && self->context->ranks.given) {
        report(self, *progress);
    } else if (progress) {
        pthread_mutex_lock(&self->lock);
        self->latest = *progress;
        pthread_mutex_unlock(&self->lock);
    }
}

static void take_note(void *argument, const char *text)
{
    ock_buffer_put(&((call *)argument)->notes, text, strlen(text) + 1);
}

static void *run(void *argument)
{
    call *self = argument;
    ock_context *context = self->context;
    const ock_thread_state before =
        ock_thread_state_set((ock_thread_state){&context->cancelled, NULL, ock_c_locale()});
    const ock_observer observer = {
        .context = self, .progress = context->report ? take_progress : NULL, .note = take_note};
    const ock_resources resources = {context->threads, context->ranks, &observer};
    self->status = ock_run_with(self->job, resources, self->result, self->error);
    ock_thread_state_set(before);
    pthread_mutex_lock(&self->lock);
    self->done = true;
    pthread_cond_signal(&self->ended);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void report_until_done(call *self)
{
    pthread_mutex_lock(&self->lock);
    while (!self->done) {
        ock_wait_at_most(&self->ended, &self->lock, seconds_between_reports);
        if (self->done)
            break;
        const ock_progress latest = self->latest;
        pthread_mutex_unlock(&self->lock);
        report(self, latest);
        pthread_mutex_lock(&self->lock);
    }
    pthread_mutex_unlock(&self->lock);
}

static void run_on_new_thread(call *self)
{
    pthread_t thread;
    const int cause = pthread_create(&thread, NULL, run, self);
    if (cause != 0) {
        self->status = OCK_FAIL(self->error, "cannot start a thread: %s", strerror(cause));
        return;
    }
    if (self->context->report)
        report_until_done(self);
    pthread_join(thread, NULL);
}

ock_status ock_run_in(ock_context *context, const ock_job *job, ock_result **result,
                      ock_error *error)
{
    if (result)
        *result = NULL;
    OCK_REQUIRE(context && job && result, error);
    if (atomic_exchange(&context->busy, true))
        return OCK_MISUSE(error, "this context is running a job already; give each run its own");
    call self = {.context = context,
                 .job = job,
                 .result = result,
                 .error = error,
                 .started = ock_now(),
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .ended = PTHREAD_COND_INITIALIZER};
    if (context->ranks.given)
        run(&self);
    else
        run_on_new_thread(&self);
    for (size_t at = 0; *result && at < self.notes.size; at += strlen(self.notes.data + at) + 1)
        ock_result_note(*result, "%s", self.notes.data + at);
    ock_buffer_free(&self.notes);
    context->cancelled = false;
    context->busy = false;
    return self.status;
}

ock_status ock_run(const ock_job *job, ock_result **result, ock_error *error)
{
    if (result)
        *result = NULL;
    OCK_REQUIRE(job && result, error);
    OCK_USE_C_LOCALE();
    return ock_run_observed(job, NULL, result, error);
}
