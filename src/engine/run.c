/* A whole run: from a job to its result, in memory and on disk. */
#include <stdlib.h>

#include "base/util.h"
#include "engine/observed.h"
#include "engine/outdated.h"
#include "engine/plan.h"
#include "engine/problem.h"
#include "engine/registry.h"
#include "job/commands.h"
#include "linalg/blas.h"
#include "store/hash.h"
#include "store/output.h"

/* A job that was thought tiny gets its threads after this long, in case it is not. */
static const double seconds_alone = 0.005;

typedef struct {
    const ock_job *job;
    const ock_observer *observer; /* NULL but on rank 0 */
    bool writes;
    ock_blas_share blas;
    ock_executor executor;
    ock_buffer idle_cores; /* a note, which waits until the job is known to be sound */
    ock_inputs inputs;
    ock_problem problem;
    ock_output output;
    ock_monitor monitor;
    ock_result *result;
    ock_result earlier; /* that this run extends */
    ock_buffer kept;    /* a note on that */
} session;

static void session_free(session *s)
{
    ock_monitor_free(&s->monitor);
    ock_output_free(&s->output);
    ock_problem_free(&s->problem);
    ock_inputs_free(&s->inputs);
    ock_result_destroy(s->result);
    ock_result_free(&s->earlier);
    ock_buffer_free(&s->kept);
    ock_buffer_free(&s->idle_cores);
    ock_cluster_close(&s->executor);
    ock_blas_share_free(&s->blas);
}

static void tell(const session *s, const ock_buffer *note)
{
    if (note->size > 0 && s->observer && s->observer->note)
        s->observer->note(s->observer->context, note->data);
}

static ock_status name_output(session *s, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_TRY(ock_output_name(s->job->output, s->job->overwrite, &s->output, error));
    if (s->executor.rank > 0)
        return OCK_OK;
    const ock_names inputs = ock_input_paths(s->job, &scratch);
    OCK_CHECK_MEMORY(&scratch, error);
    return ock_output_check(&s->output, inputs, error);
}

static ock_status extend(void *context, const char *path, const ock_file_header *header,
                         ock_error *error)
{
    session *s = context;
    const ock_job *job = &s->problem.job;
    OCK_TRY(ock_store_read_for(path, OCK_NO_LONG_TABLE, &s->earlier, error));
    if (!ock_result_fact_is(&s->earlier, "command", ock_command_names[job->command]))
        return OCK_MISUSE(error, "it is no result of %s", ock_command_names[job->command]);
    ock_buffer_print(&s->kept, "extending %s: ", job->output);
    OCK_TRY(ock_entry_of(job->command)
                ->study->extends(job, &s->earlier, header->version, &s->kept, error));
    ock_result_free(&s->earlier);
    s->problem.run.earlier = &s->earlier;
    return ock_store_read(path, &s->earlier, error);
}

static ock_status begin_output(session *s, bool *stored, ock_error *error)
{
    const ock_buffer *job = &s->problem.identity;
    const ock_identity identity = {ock_hash_bytes(0, job->data, job->size),
                                   ock_inputs_hash(&s->inputs, s->executor.threads)};
    s->output.review = ock_review_result;
    s->output.review_context = &s->problem;
    const ock_study *study = ock_entry_of(s->job->command)->study;
    s->output.extend = study && study->extends ? extend : NULL;
    s->output.extend_context = s;
    OCK_TRY(ock_output_begin(&s->output, identity, &s->result->job, stored, error));
    tell(s, &s->kept);
    OCK_SCOPED(ock_buffer, note);
    if (*stored) {
        ock_result_free(s->result);
        OCK_TRY(ock_read_for_caller(s->job, s->job->output, s->result, error));
        ock_buffer_print(&note, "%s holds this result already; --overwrite would compute it again",
                         s->job->output);
    } else if (ock_journal_file_has_work(&s->output.file)) {
        ock_buffer_print(&note, "continuing from the work saved in %s", s->job->output);
    } else if (s->output.dropped_extension) {
        ock_buffer_print(&note, "an unfinished extension by another job is given up");
    }
    tell(s, &note);
    return OCK_OK;
}

/* Collective. */
static ock_status open_output(session *s, bool *stored, ock_error *error)
{
    if (s->executor.rank == 0)
        OCK_TRY(begin_output(s, stored, error));
    return ock_executor_share_value(&s->executor, stored, sizeof *stored, error);
}

static ock_status start_monitor(session *s, ock_error *error)
{
    const bool watched = s->observer && (s->observer->progress || s->observer->trace);
    if (s->executor.rank > 0 || !(watched || s->writes))
        return OCK_OK;
    ock_journal *journal = s->writes ? &s->output.file.journal : NULL;
    OCK_TRY(ock_monitor_start(&s->monitor, s->observer, journal, error));
    s->executor.monitor = &s->monitor;
    return OCK_OK;
}

static ock_status suspend(session *s, ock_error *error)
{
    if (s->writes && s->executor.monitor)
        OCK_TRY(ock_monitor_save(&s->monitor, error));
    ock_monitor_free(&s->monitor);
    if (s->writes && s->executor.rank == 0)
        OCK_TRY(ock_output_suspend(&s->output, error));
    if (s->writes)
        ock_error_set(error, "%s; the same command continues from %s", ock_stop_cause(),
                      s->job->output);
    else
        ock_error_set(error, "%s; with -o FILE.h5 a run can be continued", ock_stop_cause());
    return OCK_STOPPED;
}

/* The monitor shares a temporary file with the last step, so it ends first. */
static ock_status finish(session *s, ock_error *error)
{
    ock_monitor_free(&s->monitor);
    s->executor.monitor = NULL;
    if (!s->writes)
        return OCK_OK;
    const ock_status status = ock_output_finish(&s->output, s->result, &s->executor, error);
    return status == OCK_STOPPED ? suspend(s, error) : status;
}

static ock_status solve(session *s, ock_error *error)
{
    if (s->writes)
        OCK_TRY(name_output(s, error));
    OCK_TRY(ock_inputs_read(s->job, &s->executor, &s->inputs, error));
    OCK_TRY(ock_problem_prepare(s->job, &s->inputs, &s->executor, s->result, &s->problem, error));
    if (s->job->dry_run) {
        tell(s, &s->idle_cores);
        return ock_describe_plan(&s->problem.run, error);
    }
    bool stored = false;
    if (s->writes)
        OCK_TRY(open_output(s, &stored, error));
    if (stored)
        return OCK_OK;
    OCK_TRY(ock_check_fits(&s->problem.run, error));
    tell(s, &s->idle_cores);
    OCK_TRY(start_monitor(s, error));
    if (!s->job->threads && ock_is_tiny_job(&s->problem.run))
        s->executor.alone_until = ock_now() + seconds_alone;
    const ock_status solved = ock_problem_solve(&s->problem, error);
    if (solved == OCK_STOPPED)
        ock_result_free(s->result); /* it is half made; that of a search cut short is whole */
    if (solved == OCK_STOPPED || (solved == OCK_OK && s->executor.stopped))
        return suspend(s, error);
    return solved == OCK_OK ? finish(s, error) : solved;
}

static ock_status perform(session *s, ock_error *error)
{
    OCK_TRY(ock_job_check(s->job, error));
    s->result = calloc(1, sizeof *s->result);
    if (!s->result)
        return OCK_NO_MEMORY(error);
    if (s->job->level > 0.5 && s->observer && s->observer->note)
        s->observer->note(s->observer->context,
                          "--level is the error rate, not the coverage: 0.05 gives 95% intervals.");
    const ock_entry *entry = ock_entry_of(s->job->command);
    if (!entry->tool)
        return solve(s, error);
    if (s->executor.rank == 0)
        OCK_TRY(entry->tool(s->job, s->executor.threads, s->result, error));
    s->result->complete |= s->job->command != OCK_SHOW; /* which may show an unfinished one */
    return OCK_OK;
}

/* Collective, as ranks may differ in whether they were given a number. */
static int wanted_threads(session *s, ock_resources resources)
{
    const size_t given = s->job->threads ? s->job->threads : resources.threads;
    if (given > 0 && !resources.ranks.given)
        return (int)given;
    const int usual = ock_cluster_default_threads(resources.ranks, &s->idle_cores);
    if (given > 0)
        ock_buffer_clear(&s->idle_cores);
    return given > 0 ? (int)given : usual;
}

ock_status ock_run_with(const ock_job *job, ock_resources resources, ock_result **result,
                        ock_error *error)
{
    OCK_SCOPED(session, s);
    s.job = job;
    s.writes = job->output && !job->dry_run;
    ock_status own =
        ock_blas_share_take(wanted_threads(&s, resources), &s.blas, &s.idle_cores, error);
    /* A rank without a share still joins the others, to tell them. */
    OCK_TRY(
        ock_cluster_open(resources.ranks, own == OCK_OK ? s.blas.threads : 1, &s.executor, error));
    s.observer = s.executor.rank == 0 ? resources.observer : NULL;
    if (own == OCK_OK)
        own = perform(&s, error);
    ock_error agreed = own == OCK_OK ? (ock_error){""} : *error;
    const ock_status status = ock_executor_leave(&s.executor, own, &agreed);
    if (status != own)
        *error = agreed;
    if (status == OCK_OK ||
        (status == OCK_STOPPED && s.executor.stopped && s.result->table_count)) {
        *result = s.result;
        s.result = NULL;
    }
    return status;
}

ock_status ock_run_observed(const ock_job *job, const ock_observer *observer, ock_result **result,
                            ock_error *error)
{
    *result = NULL;
    ock_resources resources = {.observer = observer};
    OCK_TRY(ock_cluster_launch(true, &resources.ranks, error));
    return ock_run_with(job, resources, result, error);
}
