#include "study/sweep/sweep.h"

#include "base/util.h"
#include "study/sweep/kept_draw.h"
#include "study/sweep/tabulator.h"
#include "study/sweep/target.h"

typedef struct {
    const ock_sweep *sweep;
    ock_executor *executor;
    ock_draw_workspace *workspaces; /* by thread */
    size_t *ends;                   /* by cell, on rank 0: its replicates after the coming round */
    ock_result latest;              /* the tables of the last round */
    ock_arena arena;
} sweep_run;

static void sweep_run_free(sweep_run *run)
{
    for (int thread = 0; run->workspaces && thread < run->executor->threads; thread++)
        ock_draw_workspace_free(&run->workspaces[thread]);
    ock_result_free(&run->latest);
    ock_arena_free(&run->arena);
}

typedef struct {
    const sweep_run *run;
    const ock_round *round;
    ock_tabulator *tabulator;
} round_work;

static ock_status run_task(void *context, ock_task *task, ock_error *error)
{
    const round_work *w = context;
    return ock_replicates_run(w->run->sweep, w->round,
                              ock_round_task(w->run->sweep, w->round, task->number),
                              &w->run->workspaces[task->thread], task->result, error);
}

static ock_status merge_task(void *context, size_t number, ock_reader *report, ock_error *error)
{
    const round_work *w = context;
    return ock_tabulator_add(w->tabulator, ock_round_task(w->run->sweep, w->round, number), report,
                             error);
}

/* The work has no `save`: every replicate is kept, so a snapshot would be as long as the reports
 * that it replaced, and would have to pass through memory. A resumed run merges them again. */
static ock_status run_round(const sweep_run *run, const ock_result *earlier, ock_result *tables,
                            ock_error *error)
{
    const ock_sweep *sweep = run->sweep;
    const bool leads = run->executor->rank == 0;
    OCK_SCOPED(ock_stored_sweep, stored);
    OCK_SCOPED(ock_round, round);
    OCK_SCOPED(ock_tabulator, tabulator);
    OCK_TRY(ock_stored_sweep_open(sweep, leads ? earlier : NULL, &stored, error));
    for (size_t c = 0; c < sweep->cell_count; c++)
        run->ends[c] = ock_next_stop(sweep, ock_max(run->ends[c], stored.cells[c].replicates));
    OCK_TRY(ock_round_plan(sweep, &stored, run->ends, run->executor, &round, error));
    tabulator =
        (ock_tabulator){.sweep = sweep, .stored = &stored, .round = &round, .result = tables};
    if (leads)
        OCK_TRY(ock_tabulator_open(&tabulator, error));
    const ock_work work = {.label = "replicates",
                           .count = round.task_count,
                           .context = &(round_work){run, &round, &tabulator},
                           .run = run_task,
                           .merge = merge_task};
    if (work.count > 0)
        OCK_TRY(ock_work_run(run->executor, &work, error));
    return leads ? ock_tabulator_close(&tabulator, error) : OCK_OK;
}

/* Asks more of each cell that is short of the target. False if none is. */
static bool raise_ends(sweep_run *run)
{
    const ock_sweep *sweep = run->sweep;
    const ock_table *cells = ock_result_find(&run->latest, "cells");
    bool raised = false;
    for (size_t c = 0; c < sweep->cell_count; c++)
        if (run->ends[c] < sweep->most_replicates && !ock_meets_target(sweep, cells, c)) {
            run->ends[c]++;
            raised = true;
        }
    return raised;
}

ock_status ock_sweep_run(const ock_sweep *sweep, const ock_result *earlier, ock_executor *executor,
                         ock_result *result, ock_error *error)
{
    OCK_SCOPED(sweep_run, run);
    run.sweep = sweep;
    run.executor = executor;
    run.workspaces = OCK_NEW(&run.arena, ock_draw_workspace, (size_t)executor->threads);
    run.ends = OCK_NEW(&run.arena, size_t, sweep->cell_count);
    OCK_CHECK_MEMORY(&run.arena, error);
    for (bool goes_on = true; goes_on; earlier = &run.latest) {
        OCK_SCOPED(ock_result, tables);
        OCK_TRY(run_round(&run, earlier, &tables, error));
        ock_result_free(&run.latest);
        run.latest = tables;
        tables = (ock_result){0};
        goes_on = executor->rank == 0 && raise_ends(&run);
        OCK_TRY(ock_executor_share_value(executor, &goes_on, sizeof goes_on, error));
    }
    for (size_t t = 0; t < run.latest.table_count; t++)
        ock_result_take(result, &run.latest.tables[t]);
    return executor->rank == 0 ? ock_keep_draws(sweep, result, error) : OCK_OK;
}
