#include "study/sweep/tabulator.h"

#include <string.h>

#include "base/util.h"
#include "study/sweep/saved.h"

static ock_status damaged_report(ock_error *error)
{
    return OCK_FAIL(error, "a replicate's result is damaged");
}

static ock_reported_fit read_fit(ock_tabulator *tabulator, const ock_replicate_outcome *outcome,
                                 ock_reader *report)
{
    ock_model *model = &tabulator->model;
    ock_reported_fit fit = {.model = model};
    model->size = outcome->length;
    ock_reader_get(report, model->columns, model->size * sizeof *model->columns);
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        ock_reader_get(report, model->classes ? &model->levels[k] : &model->level, sizeof(double));
        ock_reader_get(report, model->slopes + k * model->size, model->size * sizeof(double));
    }
    if (outcome->has_intervals) {
        ock_reader_get(report, tabulator->intervals, model->size * sizeof *tabulator->intervals);
        fit.intervals = tabulator->intervals;
    }
    if (outcome->has_hits) {
        ock_reader_get(report, tabulator->hits, outcome->size * sizeof *tabulator->hits);
        fit.hits = tabulator->hits;
        fit.hit_count = outcome->size;
    }
    return fit;
}

static ock_status read_truth(ock_tabulator *tabulator, ock_reader *report, ock_error *error)
{
    ock_population *population = &tabulator->population;
    OCK_GET(report, population->noise);
    OCK_GET(report, population->null_risk);
    memset(tabulator->drawn_beta, 0, population->cell.p * sizeof(double));
    for (size_t i = 0, column = 0; i < population->cell.nonzero; i++) {
        OCK_GET(report, column);
        if (column >= population->cell.p)
            return damaged_report(error);
        OCK_GET(report, tabulator->drawn_beta[column]);
    }
    return OCK_OK;
}

static ock_status add_reported(ock_tabulator *tabulator, size_t replicate, size_t method,
                               ock_reader *report, ock_error *error)
{
    ock_method_summary *summary = &tabulator->summaries[method];
    ock_replicate_outcome outcome;
    OCK_GET(report, outcome);
    const ock_sweep_cell *cell = &tabulator->population.cell;
    const size_t most = outcome.failed          ? sizeof error->message - 1
                        : outcome.has_intervals ? ock_min(cell->p, cell->n)
                                                : cell->p;
    if (report->failed || outcome.length > most || outcome.size > cell->p)
        return damaged_report(error);
    ock_reported_fit fit = {0};
    if (outcome.failed) {
        ock_error cause = {0};
        ock_reader_get(report, cause.message, outcome.length);
        ock_method_summary_add_failure(summary, cause.message, &tabulator->arena);
    } else {
        fit = read_fit(tabulator, &outcome, report);
        ock_method_summary_add_fit(summary, &outcome, &fit);
        const bool is_summed = tabulator->round->cells[tabulator->cell].block > 1;
        summary->average.probe_risk +=
            is_summed ? outcome.probe_risk : ock_average_add(&summary->average, fit.model);
    }
    return ock_slope_tables_add(&tabulator->slopes, replicate, method, &fit, error);
}

static ock_status add_stored(ock_tabulator *tabulator, size_t replicate, size_t method,
                             ock_error *error)
{
    const ock_stored_sweep *stored = tabulator->stored;
    const ock_stored_cell *cell = &stored->cells[tabulator->cell];
    const size_t fit = replicate * stored->method_count + stored->methods[method];
    OCK_TRY(ock_method_summary_add_stored(&tabulator->summaries[method], stored->replicates,
                                          cell->first_row + fit, error));
    return ock_slope_tables_copy(&tabulator->slopes, method, stored->estimates,
                                 cell->first_estimate + fit * tabulator->population.cell.p, error);
}

/* `report` is NULL if every fit is stored. */
static ock_status add_replicate(ock_tabulator *tabulator, size_t replicate, ock_reader *report,
                                ock_error *error)
{
    if (report && tabulator->drawn_beta)
        OCK_TRY(read_truth(tabulator, report, error));
    for (size_t m = 0; m < tabulator->sweep->method_count; m++) {
        OCK_TRY(report && ock_round_fits(tabulator->round, tabulator->cell, replicate, m)
                    ? add_reported(tabulator, replicate, m, report, error)
                    : add_stored(tabulator, replicate, m, error));
        ock_method_summary_tally_row(&tabulator->summaries[m], replicate, tabulator->summaries);
        if (tabulator->sweep->keeps_replicates)
            OCK_TRY(ock_spool_add(&tabulator->replicates, tabulator->summaries[m].row, error));
    }
    return OCK_OK;
}

static ock_status load_tallies(ock_tabulator *tabulator, size_t method, ock_error *error)
{
    ock_method_summary *summary = &tabulator->summaries[method];
    ock_reader saved = ock_stored_tallies(tabulator->stored, tabulator->cell, method);
    ock_method_summary_load(summary, &saved);
    ock_slope_tables_load(&tabulator->slopes, method, &saved);
    summary->first_failure = ock_stored_failure(tabulator->stored, tabulator->cell, method);
    return saved.failed ? OCK_DAMAGED_SWEEP(error) : OCK_OK;
}

static ock_status save_tallies(ock_tabulator *tabulator, size_t method, ock_error *error)
{
    OCK_SCOPED(ock_buffer, saved);
    ock_method_summary_save(&tabulator->summaries[method], &saved);
    ock_slope_tables_save(&tabulator->slopes, method, &saved);
    OCK_CHECK_MEMORY(&saved, error);
    const size_t count = saved.size / sizeof(double);
    ock_store_tally_range(tabulator->tallies.first + tabulator->tallies.held, count,
                          tabulator->result);
    for (size_t i = 0; i < count; i++)
        OCK_TRY(ock_spool_add(&tabulator->tallies, (const double *)saved.data + i, error));
    return OCK_OK;
}

static ock_status make_room(ock_tabulator *tabulator, ock_error *error)
{
    const ock_sweep_cell *cell = &tabulator->population.cell;
    ock_arena *arena = &tabulator->arena;
    tabulator->drawn_beta = ock_draws_truth(cell) ? OCK_NEW(arena, double, cell->p) : NULL;
    if (tabulator->drawn_beta)
        tabulator->population.beta = tabulator->drawn_beta;
    tabulator->summaries = OCK_NEW(arena, ock_method_summary, tabulator->sweep->method_count);
    tabulator->model =
        (ock_model){.columns = OCK_NEW(arena, size_t, cell->p),
                    .slopes = OCK_NEW(arena, double, cell->p *ock_predictors(cell->classes)),
                    .classes = cell->classes,
                    .levels = OCK_NEW(arena, double, cell->classes),
                    .centres = OCK_NEW(arena, double, cell->p)};
    tabulator->intervals = OCK_NEW(arena, ock_slope_interval, ock_min(cell->p, cell->n));
    tabulator->hits = OCK_NEW(arena, size_t, cell->p);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* Goes as far as the first replicate that has a fit to wait for. */
static ock_status start_cell(ock_tabulator *tabulator, ock_error *error)
{
    const ock_sweep *sweep = tabulator->sweep;
    const size_t cell = tabulator->cell;
    ock_population *population = &tabulator->population;
    ock_arena *arena = &tabulator->arena;
    ock_arena_free(arena);
    OCK_TRY(ock_sweep_population(sweep, cell, 0, arena, population, error));
    if (ock_average_kind_of(&population->cell) == OCK_AVERAGE_PROBABILITIES)
        OCK_TRY(ock_population_draw_probes(population, sweep->seed, arena, error));
    OCK_TRY(make_room(tabulator, error));
    ock_slope_tables_start_cell(&tabulator->slopes, population, cell, sweep->method_count, arena);
    for (size_t m = 0; m < sweep->method_count; m++) {
        ock_method_summary_start(&tabulator->summaries[m], sweep, cell, m, population, arena);
        OCK_CHECK_MEMORY(arena, error);
        if (!ock_round_fits(tabulator->round, cell, 0, m))
            OCK_TRY(load_tallies(tabulator, m, error));
    }
    for (size_t replicate = 0; replicate < tabulator->round->cells[cell].first; replicate++)
        OCK_TRY(add_replicate(tabulator, replicate, NULL, error));
    return OCK_OK;
}

static ock_status finish_cell(ock_tabulator *tabulator, ock_error *error)
{
    const ock_sweep *sweep = tabulator->sweep;
    OCK_CHECK_MEMORY(&tabulator->arena, error);
    for (size_t m = 0; m < sweep->method_count; m++) {
        ock_method_summary *summary = &tabulator->summaries[m];
        if (sweep->keeps_replicates)
            OCK_TRY(save_tallies(tabulator, m, error));
        ock_method_summary_put(summary, sweep, tabulator->result);
        const bool tests = summary->method->intervals.kind != OCK_NO_INTERVALS;
        OCK_TRY(ock_slope_tables_finish_method(&tabulator->slopes, m, summary->risk.count, tests,
                                               error));
    }
    ock_store_cell(&sweep->cells[tabulator->cell], tabulator->round->cells[tabulator->cell].end,
                   tabulator->result);
    return ock_result_check_memory(tabulator->result, error);
}

static ock_status advance(ock_tabulator *tabulator, size_t cell, ock_error *error)
{
    while (tabulator->cell < cell) {
        OCK_TRY(finish_cell(tabulator, error));
        if (++tabulator->cell < tabulator->sweep->cell_count)
            OCK_TRY(start_cell(tabulator, error));
    }
    return OCK_OK;
}

ock_status ock_tabulator_open(ock_tabulator *tabulator, ock_error *error)
{
    static const ock_spool_field value = {"value", OCK_REAL};
    const ock_sweep *sweep = tabulator->sweep;
    ock_result *result = tabulator->result;
    size_t fits = 0, estimates = 0;
    for (size_t c = 0; c < sweep->cell_count; c++) {
        fits += tabulator->round->cells[c].end * sweep->method_count;
        estimates += tabulator->round->cells[c].end * sweep->method_count * sweep->cells[c].p;
    }
    ock_result_add(result, "cells");
    if (sweep->keeps_replicates)
        OCK_TRY(ock_replicates_open(&tabulator->replicates, sweep, fits, result, error));
    OCK_TRY(ock_slope_tables_open(&tabulator->slopes, sweep, estimates, result, error));
    OCK_TRY(ock_spool_open(&tabulator->tallies, ock_result_add(result, "_tallies"), &value, 1,
                           OCK_NONE, error));
    ock_store_methods(sweep, result);
    return start_cell(tabulator, error);
}

ock_status ock_tabulator_add(ock_tabulator *tabulator, ock_replicate_range range,
                             ock_reader *report, ock_error *error)
{
    OCK_TRY(advance(tabulator, range.cell, error));
    for (size_t replicate = range.first; replicate < range.end; replicate++)
        OCK_TRY(add_replicate(tabulator, replicate, report, error));
    const bool is_summed = tabulator->round->cells[range.cell].block > 1;
    for (size_t m = 0; is_summed && m < tabulator->sweep->method_count; m++)
        ock_average_take_over(&tabulator->summaries[m].average, report);
    return report->failed || report->left > 0 ? damaged_report(error) : OCK_OK;
}

ock_status ock_tabulator_close(ock_tabulator *tabulator, ock_error *error)
{
    OCK_TRY(advance(tabulator, tabulator->sweep->cell_count, error));
    OCK_TRY(ock_slope_tables_close(&tabulator->slopes, error));
    OCK_TRY(ock_spool_close(&tabulator->tallies, error));
    return tabulator->sweep->keeps_replicates ? ock_spool_close(&tabulator->replicates, error)
                                              : OCK_OK;
}

void ock_tabulator_free(ock_tabulator *tabulator)
{
    ock_spool_free(&tabulator->replicates);
    ock_spool_free(&tabulator->tallies);
    ock_slope_tables_free(&tabulator->slopes);
    ock_arena_free(&tabulator->arena);
}
