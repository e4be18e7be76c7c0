/* Runs in a context: progress, cancelling, several at once, and what they leave of the process. */
#include <dlfcn.h>
#include <hdf5.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ockham/ockham.h"
#include "support/check.h"

static ock_job *sweep_of(const char *replicates)
{
    const char *const options[][2] = {
        {"command", "simulate"}, {"methods", "lasso,subset"}, {"n", "200"}, {"p", "12"},
        {"threads", "3"},        {"replicates", replicates}};
    ock_job *job = ock_job_create();
    for (size_t i = 0; i < OCK_COUNT(options); i++)
        assert_ok(ock_job_set(job, options[i][0], options[i][1], &test_error));
    return job;
}

typedef struct {
    ock_context *context;
    const ock_job *job;
    ock_result *result;
    ock_status status;
    ock_error error;
} call;

static void call_free(call *self)
{
    ock_result_destroy(self->result);
    ock_context_destroy(self->context);
}

static void *run(void *argument)
{
    call *self = argument;
    self->context = self->context ? self->context : ock_context_create();
    self->status = ock_run_in(self->context, self->job, &self->result, &self->error);
    return NULL;
}

static void *run_and_copy(void *argument)
{
    call *self = argument;
    run(self);
    for (int round = 0; round < 5 && self->status == OCK_OK; round++) {
        void *bytes = NULL;
        size_t size = 0;
        self->status = ock_result_to_bytes(self->result, &bytes, &size, &self->error);
        ock_result_destroy(self->result);
        self->result = NULL;
        if (self->status == OCK_OK)
            self->status = ock_result_from_bytes(bytes, size, &self->result, &self->error);
        ock_free(bytes);
    }
    return NULL;
}

typedef struct {
    pthread_t caller;
    bool elsewhere;
    double fraction;
} watcher;

static int cancel_once_begun(void *argument, const ock_progress_report *report)
{
    watcher *self = argument;
    self->elsewhere |= !pthread_equal(self->caller, pthread_self());
    self->fraction = report->fraction;
    return report->fraction > 0 && strstr(report->text, report->step);
}

static void the_progress_function_runs_on_the_callers_thread_and_cancels(void **state)
{
    (void)state;
    ock_job *endless = sweep_of("100000"), *brief = sweep_of("2");
    watcher seen = {.caller = pthread_self()};
    call self = {.context = ock_context_create(), .job = endless};
    assert_ok(ock_context_set_progress(self.context, cancel_once_begun, &seen, &test_error));
    run(&self);
    assert_int_equal(self.status, OCK_STOPPED);
    assert_non_null(strstr(self.error.message, "cancelled"));
    assert_true(!self.result && !seen.elsewhere && seen.fraction > 0 && seen.fraction < 1);
    assert_ok(ock_context_set_progress(self.context, NULL, NULL, &test_error));
    self.job = brief;
    run(&self);
    assert_int_equal(self.status, OCK_OK);
    call_free(&self);
    ock_job_destroy(endless);
    ock_job_destroy(brief);
}

static void runs_go_on_side_by_side_and_are_cancelled_singly(void **state)
{
    (void)state;
    enum { RUNS = 4 };
    ock_job *endless = sweep_of("100000"), *brief = sweep_of("6");
    call alone = {.job = brief}, calls[RUNS] = {{.context = ock_context_create(), .job = endless}};
    run(&alone);
    pthread_t threads[RUNS];
    for (size_t r = 0; r < RUNS; r++) {
        calls[r].job = r > 0 ? brief : endless;
        assert_int_equal(pthread_create(&threads[r], NULL, run_and_copy, &calls[r]), 0);
    }
    ock_context_cancel(calls[0].context);
    for (size_t r = 0; r < RUNS; r++)
        pthread_join(threads[r], NULL);
    assert_int_equal(calls[0].status, OCK_STOPPED);
    for (size_t r = 1; r < RUNS; r++) {
        require(calls[r].status == OCK_OK, "%s\n", calls[r].error.message);
        assert_string_equal(ock_result_text(calls[r].result), ock_result_text(alone.result));
    }
    for (size_t r = 0; r < RUNS; r++)
        call_free(&calls[r]);
    call_free(&alone);
    ock_job_destroy(endless);
    ock_job_destroy(brief);
}

static herr_t count_error(hid_t stack, void *count)
{
    (void)stack;
    ++*(int *)count;
    return 0;
}

static void a_run_leaves_the_process_as_it_was(void **state)
{
    (void)state;
    const union {
        void *address;
        int (*get)(void);
        void (*set)(int count);
    } get = {dlsym(RTLD_DEFAULT, "openblas_get_num_threads")},
      set = {dlsym(RTLD_DEFAULT, "openblas_set_num_threads")};
    if (set.set)
        set.set(2);
    const int blas_threads = get.get ? get.get() : 0;
    int errors = 0;
    omp_set_num_threads(5);
    H5Eset_auto2(H5E_DEFAULT, count_error, &errors);
    ock_job *job = sweep_of("2");
    call self = {.job = job};
    run_and_copy(&self);
    assert_int_equal(self.status, OCK_OK);
    assert_int_equal(omp_get_max_threads(), 5);
    assert_int_equal(get.get ? get.get() : 0, blas_threads);
    assert_int_equal(errors, 0);
    assert_true(H5Fclose(H5I_INVALID_HID) < 0 && errors == 1);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    call_free(&self);
    ock_job_destroy(job);
}

/* GCC's OpenMP hangs in a child whose parent thread has had a team. */
static void a_forked_child_can_run_with_threads(void **state)
{
    (void)state;
    enum { PATIENCE_SECONDS = 60 };
    const char *sanitizers = getenv("OCKHAM_SANITIZE");
    if (sanitizers && *sanitizers)
        skip(); /* the sanitizer's own locks do not survive a fork beside ending threads */
    ock_job *job = sweep_of("4");
    call parent = {.job = job}, child = {.job = job};
    run(&parent);
    const pid_t forked = fork();
    if (forked == 0) {
        alarm(PATIENCE_SECONDS);
        run(&child);
        _exit((int)child.status);
    }
    int status = -1;
    waitpid(forked, &status, 0);
    assert_int_equal(status, 0);
    call_free(&parent);
    ock_job_destroy(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_progress_function_runs_on_the_callers_thread_and_cancels),
        cmocka_unit_test(runs_go_on_side_by_side_and_are_cancelled_singly),
        cmocka_unit_test(a_run_leaves_the_process_as_it_was),
        cmocka_unit_test(a_forked_child_can_run_with_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
