#include "engine/plan.h"

#include <limits.h>
#include <math.h>

#include "base/memory.h"
#include "base/util.h"
#include "cluster/cluster.h"
#include "engine/inclusion.h"
#include "engine/registry.h"
#include "engine/rerun_cost.h"
#include "job/commands.h"

static const double megabyte = 1 << 20;
static const double program_bytes = 20 << 20;
static const double tiny_seconds = 0.01;

static ock_cost cost_of(const ock_run_context *run)
{
    const ock_shape shape = ock_shape_of(run);
    const ock_study *study = ock_entry_of(run->job->command)->study;
    ock_cost cost = study ? study->cost(run->job, &shape) : ock_method_cost(run->job, &shape);
    const ock_bank *bank = run->design ? run->design->data.bank : NULL;
    if (bank && !bank->packed) {
        cost.bytes += bank->cache_bytes;
        cost.seconds += 1e-8 * (double)bank->rows * (double)bank->count; /* to read it once */
    }
    return cost;
}

/* The dense columns; a bank's pages belong to its file, and can be given back. */
static double data_bytes(const ock_run_context *run)
{
    if (!run->design)
        return 0;
    const ock_dataset *data = &run->design->data;
    size_t dense = 1;
    for (size_t j = 0; j < data->column_count; j++)
        dense += data->columns[j].values != NULL;
    return (double)ock_max(dense, run->frame->table.field_count) * (double)data->rows *
               sizeof(double) +
           (double)data->column_count * (sizeof(ock_column) + sizeof(ock_term));
}

bool ock_is_tiny_job(const ock_run_context *run)
{
    return cost_of(run).seconds < tiny_seconds;
}

double ock_planned_host_bytes(const ock_run_context *run, int ranks)
{
    return data_bytes(run) + ranks * (cost_of(run).bytes + program_bytes);
}

ock_status ock_check_fits(const ock_run_context *run, ock_error *error)
{
    if (run->design && ock_max(run->design->data.rows, run->design->data.column_count) > INT_MAX)
        return OCK_FAIL(error, "the data has more than the %d rows or columns that BLAS can count",
                        INT_MAX);
    const ock_cost cost = cost_of(run);
    const int ranks = ock_cluster_host_ranks(run->executor);
    const double needed = ock_planned_host_bytes(run, ranks);
    const ock_memory_limit limit = ock_memory_limit_of(ranks);
    if (needed <= limit.bytes)
        return OCK_OK;
    const char *remedy =
        cost.remedy ? cost.remedy : "use fewer columns, with --use or --screen-top N";
    return OCK_FAIL(error,
                    "this job needs about %.0f MB of memory on this host, but %s allows %.0f MB; "
                    "ask for more memory%s, or %s",
                    needed / megabyte, limit.source, limit.bytes / megabyte,
                    ranks > 1 ? ", run fewer ranks on each host" : "", remedy);
}

static void print_duration(ock_buffer *text, double seconds)
{
    static const struct {
        double seconds;
        const char *name;
    } units[] = {{31557600, "years"}, {86400, "days"}, {3600, "hours"}, {60, "minutes"}, {1, "s"}};
    size_t u = 0;
    while (u + 1 < OCK_COUNT(units) && seconds < 2 * units[u].seconds)
        u++;
    if (seconds < 1)
        ock_buffer_print(text, "under a second");
    else
        ock_buffer_print(text, "about %.3g %s", round(seconds / units[u].seconds), units[u].name);
}

ock_status ock_planned_cost(ock_run_context *run, ock_cost *cost, ock_error *error)
{
    *cost = cost_of(run);
    const ock_method *method = ock_entry_of(run->job->command)->method;
    if (method && method->refine_cost && ock_check_fits(run, error) == OCK_OK)
        OCK_TRY(method->refine_cost(run, cost, error));
    const ock_study *study = ock_entry_of(run->job->command)->study;
    if (study && study->refine_cost)
        study->refine_cost(run->job, cost);
    double summing = 0;
    OCK_TRY(ock_plan_inclusion(run, &summing, error));
    cost->seconds += summing + ock_inference_seconds(run);
    return OCK_OK;
}

ock_status ock_describe_plan(ock_run_context *run, ock_error *error)
{
    ock_cost cost;
    OCK_TRY(ock_planned_cost(run, &cost, error));
    const ock_shape shape = ock_shape_of(run);
    const double seconds = fmax(cost.seconds / (shape.ranks * shape.threads), cost.least_seconds);
    ock_buffer *text = &run->result->text;
    ock_buffer_print(text, "Dry run of %s: nothing was solved or written.\n",
                     ock_command_names[run->job->command]);
    if (run->design)
        ock_buffer_print(text, "Shape:   %zu rows, %zu columns in %zu terms, %s\n", shape.rows,
                         shape.columns, shape.terms, ock_result_fact(run->result, "family"));
    ock_buffer_print(text, "Plan:    %s\n", cost.plan);
    ock_buffer_print(text, "Workers: %d rank%s of %d thread%s\n", shape.ranks,
                     ock_plural(shape.ranks), shape.threads, ock_plural(shape.threads));
    ock_buffer_print(text, "Memory:  %.0f MB per rank, and %.0f MB of data on each host\n",
                     ceil((cost.bytes + program_bytes) / megabyte),
                     ceil(data_bytes(run) / megabyte));
    ock_buffer_print(text, "Time:    ");
    print_duration(text, seconds);
    ock_buffer_print(text, "%s%s\n", cost.caveat ? "; " : "", cost.caveat ? cost.caveat : "");
    ock_result_set_fact(run->result, "plan", cost.plan);
    ock_result_set_number(run->result, "planned_bytes_per_rank", cost.bytes + program_bytes);
    ock_result_set_number(run->result, "planned_seconds", seconds);
    return ock_check_fits(run, error);
}
