/* `ockham sbatch`: a Slurm script for a job file. */
#include <string.h>
#include <unistd.h>

#include "engine/inputs.h"
#include "engine/registry.h"
#include "engine/sbatch/script.h"
#include "engine/tools.h"
#include "job/values.h"

bool ock_script_overrides(const ock_script *script, const char *option)
{
    for (size_t i = 0; i < ock_option_count; i++)
        if (script->asked->for_script[i] && strcmp(ock_options[i].name, option) == 0)
            return true;
    return false;
}

/* The job file may hold Slurm's settings too; the command line overrides them. */
static ock_status load(ock_job *job, const ock_job *asked, ock_error *error)
{
    OCK_TRY(ock_job_load(job, asked->job_file, error));
    bool overriding[OCK_MAX_OPTIONS] = {0};
    for (size_t i = 0; i < ock_option_count; i++) {
        const ock_option *option = &ock_options[i];
        overriding[i] = asked->for_script[i];
        if (overriding[i])
            OCK_TRY(ock_job_set(job, option->name, asked->for_script[i], error));
        else if (asked->is_set[i] && option->group == OCK_GROUP_SLURM)
            ock_option_copy(job, asked, option);
    }
    job->threads = asked->threads ? asked->threads : job->threads;
    job->output = asked->output ? asked->output : job->output;
    OCK_CHECK_MEMORY(&job->arena, error);
    if (ock_job_is_set(job, "max-requeues") && !job->requeue && !ock_job_is_set(asked, "requeue"))
        return OCK_MISUSE(error, "--max-requeues goes with --requeue");
    return ock_job_settle_rivals(job, overriding, error);
}

/* Finds now, rather than after a wait in the queue, all that shows without reading the data. */
static ock_status check(const ock_job *job, ock_result *result, bool *readable, ock_error *error)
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
    *readable = true;
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] && access(inputs.items[i], R_OK) != 0) {
            *readable = false;
            ock_result_note(result, "%s cannot be read now; the job fails unless its nodes can.",
                            inputs.items[i]);
        }
    return OCK_OK;
}

static ock_status write_script(ock_script *script, int threads, ock_error *error)
{
    bool readable = false;
    OCK_TRY(load(script->job, script->asked, error));
    OCK_TRY(ock_script_check_values(script->job, error));
    OCK_TRY(ock_script_list_tasks(script, error));
    OCK_TRY(check(script->job, script->result, &readable, error));
    OCK_TRY(ock_script_size(script, readable, threads, error));
    OCK_TRY(ock_script_print_directives(script, error));
    OCK_TRY(ock_script_print_commands(script, error));
    return ock_result_check_memory(script->result, error);
}

ock_status ock_sbatch(const ock_job *job, int threads, ock_result *result, ock_error *error)
{
    ock_script script = {.job = ock_job_create(), .asked = job, .result = result};
    /* --threads is meant for the nodes, and not for the machine that writes the script. */
    const ock_status status = script.job ? write_script(&script, job->threads ? 1 : threads, error)
                                         : OCK_NO_MEMORY(error);
    ock_job_destroy(script.job);
    return status;
}
