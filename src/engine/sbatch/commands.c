/* The shell commands of a Slurm script. slurm/ holds the same ones for any job. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/paths.h"
#include "cluster/cluster.h"
#include "engine/sbatch/script.h"
#include "job/options.h"

/* Nodes may differ in size, so with whole nodes each rank finds its own share. */
static const char choose_cores[] =
    "cores=--cpu-bind=none\n"
    "[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || cores=--cpus-per-task=$SLURM_CPUS_PER_TASK\n";

static const char before_requeued_run[] =
    "# The run creates this file once it has saved new work.\n"
    "export OCKHAM_PROGRESS_FILE=$PWD/.ockham-progress-$SLURM_JOB_ID\n"
    "rm -f \"$OCKHAM_PROGRESS_FILE\"\n";

static const char after_requeued_run[] =
    "# 75 means stopped by a signal. A job that is being cancelled must stay so.\n"
    "progressed=false\n"
    "if rm \"$OCKHAM_PROGRESS_FILE\" 2>/dev/null; then progressed=true; fi\n"
    "((status == 75)) || exit \"$status\"\n"
    "job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}\n"
    "state=$(squeue --noheader --format=%T --jobs=\"$job\" || echo RUNNING)\n"
    "if ! $progressed; then\n"
    "    echo \"ockham: not requeued, as this run saved no new work; ask for more time\" >&2\n"
    "elif ((${SLURM_RESTART_COUNT:-0} >= max_requeues)); then\n"
    "    echo \"ockham: requeued $max_requeues times already; submit it again to continue\" >&2\n"
    "elif [[ $state == RUNNING || $state == SIGNALING ]]; then\n"
    "    scontrol requeue \"$job\"\n"
    "fi\n";

static ock_status print_path(ock_buffer *text, const char *path, ock_error *error)
{
    char whole[PATH_MAX];
    if (!realpath(path, whole))
        return OCK_FAIL(error, "cannot find %s: %s", path, strerror(errno));
    ock_put_shell_quoted(text, whole);
    return OCK_OK;
}

static void print_option(ock_buffer *text, const char *name, const char *value)
{
    if (!value)
        return;
    ock_buffer_print(text, " --%s=", name);
    ock_put_shell_quoted(text, value);
}

static void print_tasks(const ock_script *script, ock_buffer *text)
{
    ock_buffer_print(text, "case $SLURM_ARRAY_TASK_ID in\n");
    for (size_t t = 0; t < script->task_count; t++) {
        ock_buffer_print(text, "%zu) set --", t);
        print_option(text, "data", script->tasks[t].data);
        print_option(text, "seed", script->tasks[t].seed);
        print_option(text, "output", script->tasks[t].output);
        ock_buffer_print(text, " ;;\n");
    }
    ock_buffer_print(
        text, "*) echo \"ockham: the array has only the tasks 0 to %zu\" >&2 && exit 2 ;;\nesac\n",
        script->task_count - 1);
}

/* The command line's paths are relative to where the job is submitted. */
static ock_status print_run(const ock_script *script, ock_buffer *text, ock_error *error)
{
    const ock_job *job = script->job, *asked = script->asked;
    const bool has_ranks = job->nodes * job->ranks_per_node > 1;
    if (has_ranks && strcmp(ock_cluster_slurm_plugin(), "none") == 0)
        return OCK_MISUSE(error, "this Ockham was built without MPI, so it runs as one rank on one "
                                 "node; ask for cores with --threads");
    ock_buffer_print(text, "status=0\nsrun --mpi=%s --wait=60 \"$cores\" ",
                     has_ranks ? ock_cluster_slurm_plugin() : "none");
    OCK_TRY(print_path(text, "/proc/self/exe", error));
    ock_buffer_print(text, " run \\\n    ");
    OCK_TRY(print_path(text, job->job_file, error));
    if (asked->threads > 0)
        ock_buffer_print(text, " --threads=%zu", asked->threads);
    if (script->task_count > 0)
        ock_buffer_print(text, " \"$@\"");
    else
        print_option(text, "output", asked->output);
    for (size_t i = 0; i < ock_option_count; i++)
        print_option(text, ock_options[i].name, asked->for_script[i]);
    ock_buffer_print(text, "%s%s || status=$?\n", asked->overwrite ? " --overwrite" : "",
                     asked->dry_run ? " --dry-run" : "");
    return OCK_OK;
}

ock_status ock_script_print_commands(const ock_script *script, ock_error *error)
{
    const ock_job *job = script->job;
    ock_buffer *text = &script->result->text;
    /* Module systems and conda read variables that are not set. */
    if (job->setup)
        ock_buffer_print(text, "set -e\n%s\n", job->setup);
    ock_buffer_print(text, "set -eu\n\n%s", choose_cores);
    if (script->task_count > 0)
        print_tasks(script, text);
    if (job->requeue)
        ock_buffer_print(text, "max_requeues=%zu\n%s", job->max_requeues, before_requeued_run);
    OCK_TRY(print_run(script, text, error));
    ock_buffer_print(text, "%sexit \"$status\"\n", job->requeue ? after_requeued_run : "");
    return OCK_OK;
}
