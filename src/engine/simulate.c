#include "engine/simulate.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "engine/sweep/defaults.h"
#include "engine/sweep/extension.h"
#include "engine/sweep/grid.h"
#include "engine/sweep/methods.h"
#include "engine/sweep/precision.h"
#include "engine/sweep/summary.h"
#include "store/result_file.h"
#include "study/sweep/slopes.h"

typedef struct {
    ock_sweep sweep;
    ock_cost cost;
    size_t impossible;
    ock_arena arena;
} plan;

static void plan_free(plan *made)
{
    ock_arena_free(&made->arena);
}

static ock_status make_plan(const ock_job *job, plan *made, ock_error *error)
{
    OCK_TRY(ock_sweep_list_cells(job, &made->arena, &made->sweep, &made->impossible, error));
    OCK_TRY(ock_sweep_enrol(job, &made->arena, &made->sweep, &made->cost, error));
    return ock_sweep_set_target(job, &made->sweep, error);
}

static ock_status settle(ock_job *job, ock_arena *arena, ock_error *error)
{
    OCK_SCOPED(plan, trial);
    if (job->design && !job->fixed_columns) /* sbatch checks a job before it reads any file */
        return OCK_OK;
    OCK_TRY(ock_sweep_fill_defaults(job, arena, error));
    return make_plan(job, &trial, error);
}

static ock_status solve(ock_run_context *run, ock_error *error)
{
    OCK_SCOPED(plan, made);
    OCK_TRY(make_plan(run->job, &made, error));
    if (made.impossible > 0)
        ock_result_note(run->result, "%zu of the combinations %s, and are left out.",
                        made.impossible,
                        run->job->curve.count > 0 ? "have a degree that is not below n"
                                                  : "have more true terms than columns");
    if (run->job->curve.count == 0 && ock_slope_rows(&made.sweep) > OCK_MOST_SLOPE_ROWS)
        ock_result_note(
            run->result,
            "The table slopes is left out: it would have %.0f rows, and the limit is %d.",
            ock_slope_rows(&made.sweep), OCK_MOST_SLOPE_ROWS);
    OCK_TRY(ock_sweep_run(&made.sweep, run->earlier, run->executor, run->result, error));
    if (run->executor->rank == 0)
        ock_summarise_sweep(&made.sweep, run->result);
    return OCK_OK;
}

static ock_status extends(const ock_job *job, const ock_result *earlier, const char *version,
                          ock_buffer *note, ock_error *error)
{
    OCK_SCOPED(plan, made);
    OCK_TRY(make_plan(job, &made, error));
    return ock_sweep_check_extension(job, &made.sweep, earlier, version, note, error);
}

/* Each thread has a replicate under way, and rank 0 has probes; so has each thread of a multinomial
 * sweep. */
static ock_cost cost(const ock_job *job, const ock_shape *shape)
{
    OCK_SCOPED(plan, made);
    ock_error unused; /* `settle` has refused a job that cannot be planned */
    make_plan(job, &made, &unused);
    double probes = 0;
    for (const ock_sweep_cell *cell = made.sweep.cells;
         cell < made.sweep.cells + made.sweep.cell_count; cell++)
        if (ock_has_classes(cell->family) && !cell->fixed && cell->curve.count == 0)
            probes = fmax(probes, OCK_BINARY_PROBES * (double)cell->p * sizeof(double));
    const ock_fixed_columns *fixed = job->fixed_columns;
    const double design = fixed ? (double)fixed->n * (double)fixed->p * sizeof(double) : 0;
    return (ock_cost){.bytes = design + made.cost.bytes * shape->threads +
                               probes * (1 + (job->classes > 0) * shape->threads),
                      .seconds = made.cost.seconds,
                      .plan = "one task for each replicate of each cell, with every method in it",
                      .caveat =
                          job->target_se > 0
                              ? "this is for --replicates alone, and --target-se may take many more"
                              : "the methods' times depend on the draws",
                      .remedy = "lower --n, --p or --threads"};
}

/* Whatever keeps the output file from being extended is for the run itself to report. */
static void spare_stored_fits(const ock_job *job, ock_cost *cost)
{
    OCK_SCOPED(plan, made);
    OCK_SCOPED(ock_result, earlier);
    OCK_SCOPED(ock_stored_sweep, stored);
    OCK_SCOPED(ock_buffer, note);
    ock_file_header header;
    ock_error cause;
    if (!job->output || job->overwrite ||
        ock_store_read_header(job->output, &header, &cause) != OCK_OK ||
        ock_store_read_for(job->output, OCK_NO_LONG_TABLE, &earlier, &cause) != OCK_OK ||
        make_plan(job, &made, &cause) != OCK_OK ||
        ock_sweep_check_extension(job, &made.sweep, &earlier, header.version, &note, &cause) !=
            OCK_OK ||
        ock_stored_sweep_open(&made.sweep, &earlier, &stored, &cause) != OCK_OK)
        return;
    cost->seconds = ock_sweep_seconds(&made.sweep, &stored);
    cost->plan =
        "one task for each replicate of each cell, with the fits that the output file lacks";
}

const ock_study ock_simulate_study = {.solve = solve,
                                      .cost = cost,
                                      .fill_defaults = settle,
                                      .extends = extends,
                                      .refine_cost = spare_stored_fits};
