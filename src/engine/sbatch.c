/* `ockham sbatch`: a Slurm script for a job file. slurm/ holds the same scripts for any job. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "engine/inputs.h"
#include "engine/registry.h"
#include "engine/tools.h"
#include "job/options.h"

static bool is_plain(char c, const char *marks)
{
    return (isascii(c) && isalnum(c)) || strchr(marks, c);
}

/* Slurm reads #SBATCH lines by rules of its own, so only plain words go there. */
static ock_status print_directive(ock_buffer *script, const char *directive, const char *option,
                                  const char *value, ock_error *error)
{
    if (!value)
        return OCK_OK;
    bool plain = *value;
    for (const char *c = value; *c; c++)
        plain &= is_plain(*c, "_-.,:+@/");
    if (!plain)
        return OCK_MISUSE(error,
                          "--%s \"%s\" cannot go into a Slurm script; use only letters, "
                          "digits and _-.,:+@/",
                          option, value);
    ock_buffer_print(script, "#SBATCH --%s=%s\n", directive, value);
    return OCK_OK;
}

static void print_job_name(ock_buffer *script, const char *path)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    ock_buffer_print(script, "#SBATCH --job-name=");
    for (const char *c = name; *c && (c != dot || c == name); c++)
        ock_buffer_put(script, is_plain(*c, "_-.") ? c : "_", 1);
    ock_buffer_print(script, "\n");
}

static ock_status print_directives(const ock_job *job, ock_buffer *script, ock_error *error)
{
    ock_buffer_print(script, "#!/bin/bash\n");
    print_job_name(script, job->job_file);
    ock_buffer_print(script, "#SBATCH --nodes=%zu\n#SBATCH --ntasks-per-node=%zu\n", job->nodes,
                     job->ranks_per_node);
    if (job->threads > 0)
        ock_buffer_print(script, "#SBATCH --cpus-per-task=%zu\n", job->threads);
    else
        ock_buffer_print(script, "#SBATCH --exclusive\n");
    OCK_TRY(print_directive(script, "time", "wall-time", job->wall_time, error));
    OCK_TRY(print_directive(script, "partition", "partition", job->partition, error));
    OCK_TRY(print_directive(script, "account", "account", job->account, error));
    OCK_TRY(print_directive(script, "mem", "memory", job->memory, error));
    if (job->requeue)
        ock_buffer_print(script, "#SBATCH --requeue\n#SBATCH --signal=USR1@60\n"
                                 "#SBATCH --open-mode=append\n");
    return OCK_OK;
}

static ock_status print_path(ock_buffer *script, const char *path, ock_error *error)
{
    char whole[PATH_MAX];
    if (!realpath(path, whole))
        return OCK_FAIL(error, "cannot find %s: %s", path, strerror(errno));
    ock_put_shell_quoted(script, whole);
    return OCK_OK;
}

static void print_option(ock_buffer *script, const char *name, const char *value)
{
    if (!value)
        return;
    ock_buffer_print(script, " --%s=", name);
    ock_put_shell_quoted(script, value);
}

/* `asked` holds the command line alone. Its paths are relative to where the job is submitted. */
static ock_status print_commands(const ock_job *job, const ock_job *asked, ock_buffer *script,
                                 ock_error *error)
{
    ock_buffer_print(script,
                     "set -eu\n\ncores=${SLURM_CPUS_PER_TASK:-$((SLURM_CPUS_ON_NODE / %zu))}\n",
                     job->ranks_per_node);
    ock_buffer_print(script, "status=0\nsrun --mpi=%s --wait=60 --cpus-per-task=\"$cores\" ",
                     job->nodes * job->ranks_per_node > 1 ? "pmix" : "none");
    OCK_TRY(print_path(script, "/proc/self/exe", error));
    ock_buffer_print(script, " run \\\n    ");
    OCK_TRY(print_path(script, job->job_file, error));
    if (asked->threads > 0)
        ock_buffer_print(script, " --threads=%zu", asked->threads);
    print_option(script, "output", asked->output);
    for (size_t i = 0; i < ock_option_count; i++)
        print_option(script, ock_options[i].name, asked->for_script[i]);
    ock_buffer_print(script, "%s%s || status=$?\n", asked->overwrite ? " --overwrite" : "",
                     asked->dry_run ? " --dry-run" : "");
    if (job->requeue)
        ock_buffer_print(
            script,
            "# 75 means stopped with the work saved. A job being cancelled must stay so.\n"
            "state=$(squeue --noheader --format=%%T --jobs=\"$SLURM_JOB_ID\" || echo RUNNING)\n"
            "if ((status == 75)) && [[ $state == RUNNING || $state == SIGNALING ]]; then\n"
            "    scontrol requeue \"$SLURM_JOB_ID\"\nfi\n");
    ock_buffer_print(script, "exit \"$status\"\n");
    return OCK_OK;
}

/* The job file may hold Slurm's settings too; the command line overrides them. */
static void override(ock_job *job, const ock_job *asked)
{
    job->nodes = ock_job_is_set(asked, "nodes") ? asked->nodes : job->nodes;
    if (ock_job_is_set(asked, "ranks-per-node"))
        job->ranks_per_node = asked->ranks_per_node;
    job->requeue = ock_job_is_set(asked, "requeue") ? asked->requeue : job->requeue;
    job->threads = asked->threads ? asked->threads : job->threads;
    job->wall_time = asked->wall_time ? asked->wall_time : job->wall_time;
    job->partition = asked->partition ? asked->partition : job->partition;
    job->account = asked->account ? asked->account : job->account;
    job->memory = asked->memory ? asked->memory : job->memory;
}

static ock_status load(ock_job *job, const ock_job *asked, ock_error *error)
{
    OCK_TRY(ock_job_load(job, asked->job_file, error));
    bool overriding[OCK_MAX_OPTIONS] = {0};
    for (size_t i = 0; i < ock_option_count; i++) {
        overriding[i] = asked->for_script[i];
        if (overriding[i])
            OCK_TRY(ock_job_set(job, ock_options[i].name, asked->for_script[i], error));
    }
    OCK_CHECK_MEMORY(&job->arena, error);
    return ock_job_settle_rivals(job, overriding, error);
}

/* Finds now, rather than after a wait in the queue, all that shows without reading the data. */
static ock_status check(const ock_job *job, ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_TRY(ock_job_check(job, error));
    ock_job settled = *job;
    const ock_study *study = ock_entry_of(job->command)->study;
    if (study && study->fill_defaults)
        OCK_TRY(study->fill_defaults(&settled, &arena, error));
    ock_method_job method;
    for (size_t m = 0; m < job->methods.count; m++)
        OCK_TRY(ock_job_for_method(job, job->methods.items[m], &arena, &method, error));
    const ock_names inputs = ock_input_paths(job, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] && access(inputs.items[i], R_OK) != 0)
            ock_result_note(result, "%s cannot be read now; the job fails unless its nodes can.",
                            inputs.items[i]);
    return OCK_OK;
}

static ock_status write_script(ock_job *job, const ock_job *asked, ock_result *result,
                               ock_error *error)
{
    OCK_TRY(load(job, asked, error));
    OCK_TRY(check(job, result, error));
    override(job, asked);
    OCK_TRY(print_directives(job, &result->text, error));
    OCK_TRY(print_commands(job, asked, &result->text, error));
    return ock_result_check_memory(result, error);
}

ock_status ock_sbatch(const ock_job *job, int threads, ock_result *result, ock_error *error)
{
    (void)threads;
    ock_job *loaded = ock_job_create();
    const ock_status status =
        loaded ? write_script(loaded, job, result, error) : OCK_NO_MEMORY(error);
    ock_job_destroy(loaded);
    return status;
}
