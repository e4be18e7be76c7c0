/* The cores, time and memory to ask for, from a dry run. */
#include <math.h>

#include "base/util.h"
#include "engine/plan.h"
#include "engine/problem.h"
#include "engine/registry.h"
#include "engine/sbatch/script.h"

/* A core is asked for only if it gets this much work. More cores mean a longer wait in the queue.
 */
static const double least_seconds_per_core = 60;
/* A whole node's size is unknown, so time is sized for a small one and memory for a large one. */
enum { SMALL_NODE_CORES = 16, USUAL_NODE_CORES = 64, LARGE_NODE_CORES = 128 };
static const double usual_node_bytes = 128e9;
enum { CORES_WITHOUT_DRY_RUN = 4, CORES_OF_ONE_FIT = 8 };
/* The dry run's figures are rough, and a job that outgrows its allocation is killed. */
static const double time_margin = 3, spare_seconds = 600, bytes_read_per_second = 2e7;
static const double memory_margin = 2, spare_bytes_per_rank = 3e8;

/* Searches, screens and studies have tasks for any number of cores; the rest, one for each fit. */
static double usable_cores(const ock_problem *problem, const ock_cost *cost)
{
    const ock_job *job = &problem->job;
    const double paid =
        fmin(cost->seconds / least_seconds_per_core, cost->seconds / fmax(cost->least_seconds, 1));
    if (job->command == OCK_SUBSET && job->time_limit > 0)
        return job->time_limit < least_seconds_per_core ? 1 : SMALL_NODE_CORES;
    if (job->command == OCK_SUBSET || !ock_entry_of(job->command)->method)
        return paid;
    const ock_choice *choice = &problem->setup.choice;
    const bool resamples = choice->resample || choice->criterion == OCK_CV;
    const size_t splits =
        resamples ? ock_scheme_splits(&choice->scheme, problem->design.training.count) : 0;
    return fmin(paid, (double)ock_max(splits + 1, CORES_OF_ONE_FIT));
}

static double node_bytes(const ock_problem *problem, size_t cores_per_rank)
{
    const ock_job *job = &problem->job;
    ock_executor planned = {.ranks = (int)(job->nodes * job->ranks_per_node),
                            .threads = (int)ock_max(cores_per_rank, 1)};
    ock_run_context run = problem->run;
    run.executor = &planned;
    return ock_planned_host_bytes(&run, (int)job->ranks_per_node);
}

static double with_margin(double bytes, size_t ranks)
{
    return memory_margin * bytes + spare_bytes_per_rank * (double)ranks;
}

static ock_allocation allocate(const ock_problem *problem, const ock_cost *cost, double usable)
{
    const ock_job *job = &problem->job;
    const size_t ranks = job->ranks_per_node;
    const double per_node = usable / (double)job->nodes;
    const double whole_bytes = with_margin(node_bytes(problem, LARGE_NODE_CORES / ranks), ranks);
    const bool whole =
        !job->threads && per_node >= USUAL_NODE_CORES && whole_bytes <= usual_node_bytes;
    size_t cores = ock_max(job->threads, 1);
    while (!job->threads && (double)(2 * cores * ranks) <= fmin(per_node, SMALL_NODE_CORES))
        cores *= 2;
    const double workers = fmin((double)(job->nodes * ranks * cores), fmax(usable, 1));
    const double reading = ock_planned_host_bytes(&problem->run, 0) / bytes_read_per_second;
    const double solving = fmax(cost->seconds / workers, cost->least_seconds);
    const double bytes = node_bytes(problem, cores);
    return (ock_allocation){.cores = whole ? 0 : cores,
                            .seconds = time_margin * solving + reading + spare_seconds,
                            .node_bytes = whole ? whole_bytes : with_margin(bytes, ranks),
                            .expected_seconds = solving,
                            .expected_bytes = bytes};
}

static ock_status dry_run(ock_script *script, int threads, ock_error *error)
{
    ock_job *job = script->job;
    /* A sweep's cost depends on what its file holds, and an array's runs each have their own. */
    OCK_TRY(ock_job_default_output(job, job->job_file, error));
    job->output = script->task_count > 0 ? NULL : job->output;
    OCK_SCOPED(ock_result, unused);
    OCK_SCOPED(ock_inputs, inputs);
    OCK_SCOPED(ock_problem, problem);
    ock_executor executor = ock_executor_threaded(threads);
    OCK_TRY(ock_inputs_read(job, &executor, &inputs, error));
    /* A job that would take too long is refused, which must go by the cores that it may get. */
    const size_t most_cores =
        job->nodes * (job->threads ? job->threads * job->ranks_per_node : LARGE_NODE_CORES);
    executor.ranks = (int)ock_min(ock_ceil_div(most_cores, (size_t)threads), 1 << 20);
    OCK_TRY(ock_problem_prepare(job, &inputs, &executor, &unused, &problem, error));
    ock_cost cost;
    OCK_TRY(ock_planned_cost(&problem.run, &cost, error));
    const double usable = fmax(1, floor(usable_cores(&problem, &cost)));
    script->allocation = allocate(&problem, &cost, usable);
    if (job->nodes > 1 && usable < (double)job->nodes)
        ock_result_note(
            script->result,
            "by the dry run, this job has work for about %.0f core%s; one node would do.", usable,
            ock_plural(usable));
    return OCK_OK;
}

ock_status ock_script_size(ock_script *script, bool readable, int threads, ock_error *error)
{
    const ock_job *job = script->job;
    const bool solves = job->command <= OCK_SIMULATE;
    if (solves && readable)
        return dry_run(script, threads, error);
    const size_t cores = solves ? ock_max(CORES_WITHOUT_DRY_RUN / job->ranks_per_node, 1) : 1;
    script->allocation = (ock_allocation){.cores = job->threads ? job->threads : cores};
    if (solves && !(job->wall_time && job->memory))
        ock_result_note(script->result, "without its data the job cannot be sized; pass "
                                        "--wall-time, --memory and --threads.");
    return OCK_OK;
}
