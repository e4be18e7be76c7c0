#include "study/sweep/ledger.h"

#include <string.h>

#include "base/util.h"
#include "study/sweep/saved.h"

static ock_status damaged_report(ock_error *error)
{
    return OCK_FAIL(error, "a replicate's result is damaged");
}

static ock_reported_fit read_fit(ock_ledger *ledger, const ock_replicate_outcome *outcome,
                                 ock_reader *report)
{
    ock_model *model = &ledger->model;
    ock_reported_fit fit = {.model = model};
    model->size = outcome->length;
    ock_reader_get(report, model->columns, model->size * sizeof *model->columns);
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        ock_reader_get(report, model->classes ? &model->levels[k] : &model->level, sizeof(double));
        ock_reader_get(report, model->slopes + k * model->size, model->size * sizeof(double));
    }
    if (outcome->has_intervals) {
        ock_reader_get(report, ledger->intervals, model->size * sizeof *ledger->intervals);
        fit.intervals = ledger->intervals;
    }
    if (outcome->has_hits) {
        ock_reader_get(report, ledger->hits, outcome->size * sizeof *ledger->hits);
        fit.hits = ledger->hits;
        fit.hit_count = outcome->size;
    }
    return fit;
}

static ock_status read_truth(ock_ledger *ledger, ock_reader *report, ock_error *error)
{
    ock_population *population = &ledger->population;
    OCK_GET(report, population->noise);
    OCK_GET(report, population->null_risk);
    memset(ledger->drawn_beta, 0, population->cell.p * sizeof(double));
    for (size_t i = 0, column = 0; i < population->cell.nonzero; i++) {
        OCK_GET(report, column);
        if (column >= population->cell.p)
            return damaged_report(error);
        OCK_GET(report, ledger->drawn_beta[column]);
    }
    return OCK_OK;
}

static ock_status add_reported(ock_ledger *ledger, size_t replicate, size_t method,
                               ock_reader *report, ock_error *error)
{
    ock_account *account = &ledger->accounts[method];
    ock_replicate_outcome outcome;
    OCK_GET(report, outcome);
    const ock_sweep_cell *cell = &ledger->population.cell;
    const size_t most = outcome.failed          ? sizeof error->message - 1
                        : outcome.has_intervals ? ock_min(cell->p, cell->n)
                                                : cell->p;
    if (report->failed || outcome.length > most || outcome.size > cell->p)
        return damaged_report(error);
    ock_reported_fit fit = {0};
    if (outcome.failed) {
        ock_error cause = {0};
        ock_reader_get(report, cause.message, outcome.length);
        ock_account_add_failure(account, cause.message, &ledger->arena);
    } else {
        fit = read_fit(ledger, &outcome, report);
        ock_account_add_fit(account, &outcome, &fit);
        const bool is_summed = ledger->round->cells[ledger->cell].block > 1;
        account->average.probe_risk +=
            is_summed ? outcome.probe_risk : ock_average_add(&account->average, fit.model);
    }
    return ock_slope_tables_add(&ledger->slopes, replicate, method, &fit, error);
}

static ock_status add_stored(ock_ledger *ledger, size_t replicate, size_t method, ock_error *error)
{
    const ock_stored_sweep *stored = ledger->stored;
    const ock_stored_cell *cell = &stored->cells[ledger->cell];
    const size_t fit = replicate * stored->method_count + stored->methods[method];
    OCK_TRY(ock_account_add_stored(&ledger->accounts[method], stored->replicates,
                                   cell->first_row + fit, error));
    return ock_slope_tables_copy(&ledger->slopes, method, stored->estimates,
                                 cell->first_estimate + fit * ledger->population.cell.p, error);
}

/* `report` is NULL if every fit is stored. */
static ock_status add_replicate(ock_ledger *ledger, size_t replicate, ock_reader *report,
                                ock_error *error)
{
    if (report && ledger->drawn_beta)
        OCK_TRY(read_truth(ledger, report, error));
    for (size_t m = 0; m < ledger->sweep->method_count; m++) {
        OCK_TRY(report && ock_round_fits(ledger->round, ledger->cell, replicate, m)
                    ? add_reported(ledger, replicate, m, report, error)
                    : add_stored(ledger, replicate, m, error));
        ock_account_tally_row(&ledger->accounts[m], replicate, ledger->accounts);
        if (ledger->sweep->keeps_replicates)
            OCK_TRY(ock_spool_add(&ledger->replicates, ledger->accounts[m].row, error));
    }
    return OCK_OK;
}

static ock_status load_tallies(ock_ledger *ledger, size_t method, ock_error *error)
{
    ock_account *account = &ledger->accounts[method];
    ock_reader saved = ock_stored_tallies(ledger->stored, ledger->cell, method);
    ock_account_load(account, &saved);
    ock_slope_tables_load(&ledger->slopes, method, &saved);
    account->first_failure = ock_stored_failure(ledger->stored, ledger->cell, method);
    return saved.failed ? OCK_DAMAGED_SWEEP(error) : OCK_OK;
}

static ock_status save_tallies(ock_ledger *ledger, size_t method, ock_error *error)
{
    OCK_SCOPED(ock_buffer, saved);
    ock_account_save(&ledger->accounts[method], &saved);
    ock_slope_tables_save(&ledger->slopes, method, &saved);
    OCK_CHECK_MEMORY(&saved, error);
    const size_t count = saved.size / sizeof(double);
    ock_store_account(ledger->tallies.first + ledger->tallies.held, count, ledger->result);
    for (size_t i = 0; i < count; i++)
        OCK_TRY(ock_spool_add(&ledger->tallies, (const double *)saved.data + i, error));
    return OCK_OK;
}

static ock_status make_room(ock_ledger *ledger, ock_error *error)
{
    const ock_sweep_cell *cell = &ledger->population.cell;
    ock_arena *arena = &ledger->arena;
    ledger->drawn_beta = ock_draws_truth(cell) ? OCK_NEW(arena, double, cell->p) : NULL;
    if (ledger->drawn_beta)
        ledger->population.beta = ledger->drawn_beta;
    ledger->accounts = OCK_NEW(arena, ock_account, ledger->sweep->method_count);
    ledger->model =
        (ock_model){.columns = OCK_NEW(arena, size_t, cell->p),
                    .slopes = OCK_NEW(arena, double, cell->p *ock_predictors(cell->classes)),
                    .classes = cell->classes,
                    .levels = OCK_NEW(arena, double, cell->classes),
                    .centres = OCK_NEW(arena, double, cell->p)};
    ledger->intervals = OCK_NEW(arena, ock_slope_interval, ock_min(cell->p, cell->n));
    ledger->hits = OCK_NEW(arena, size_t, cell->p);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* Goes as far as the first replicate that has a fit to wait for. */
static ock_status start_cell(ock_ledger *ledger, ock_error *error)
{
    const ock_sweep *sweep = ledger->sweep;
    const size_t cell = ledger->cell;
    ock_population *population = &ledger->population;
    ock_arena *arena = &ledger->arena;
    ock_arena_free(arena);
    OCK_TRY(ock_sweep_population(sweep, cell, 0, arena, population, error));
    if (ock_average_kind_of(&population->cell) == OCK_AVERAGE_PROBABILITIES)
        OCK_TRY(ock_population_draw_probes(population, sweep->seed, arena, error));
    OCK_TRY(make_room(ledger, error));
    ock_slope_tables_start_cell(&ledger->slopes, population, cell, sweep->method_count, arena);
    for (size_t m = 0; m < sweep->method_count; m++) {
        ock_account_start(&ledger->accounts[m], sweep, cell, m, population, arena);
        OCK_CHECK_MEMORY(arena, error);
        if (!ock_round_fits(ledger->round, cell, 0, m))
            OCK_TRY(load_tallies(ledger, m, error));
    }
    for (size_t replicate = 0; replicate < ledger->round->cells[cell].first; replicate++)
        OCK_TRY(add_replicate(ledger, replicate, NULL, error));
    return OCK_OK;
}

static ock_status finish_cell(ock_ledger *ledger, ock_error *error)
{
    const ock_sweep *sweep = ledger->sweep;
    OCK_CHECK_MEMORY(&ledger->arena, error);
    for (size_t m = 0; m < sweep->method_count; m++) {
        ock_account *account = &ledger->accounts[m];
        if (sweep->keeps_replicates)
            OCK_TRY(save_tallies(ledger, m, error));
        ock_account_put(account, sweep, ledger->result);
        const bool tests = account->method->intervals.kind != OCK_NO_INTERVALS;
        OCK_TRY(
            ock_slope_tables_finish_method(&ledger->slopes, m, account->risk.count, tests, error));
    }
    ock_store_cell(&sweep->cells[ledger->cell], ledger->round->cells[ledger->cell].end,
                   ledger->result);
    return ock_result_check_memory(ledger->result, error);
}

static ock_status advance(ock_ledger *ledger, size_t cell, ock_error *error)
{
    while (ledger->cell < cell) {
        OCK_TRY(finish_cell(ledger, error));
        if (++ledger->cell < ledger->sweep->cell_count)
            OCK_TRY(start_cell(ledger, error));
    }
    return OCK_OK;
}

ock_status ock_ledger_open(ock_ledger *ledger, ock_error *error)
{
    static const ock_spool_field value = {"value", OCK_REAL};
    const ock_sweep *sweep = ledger->sweep;
    ock_result *result = ledger->result;
    size_t fits = 0, estimates = 0;
    for (size_t c = 0; c < sweep->cell_count; c++) {
        fits += ledger->round->cells[c].end * sweep->method_count;
        estimates += ledger->round->cells[c].end * sweep->method_count * sweep->cells[c].p;
    }
    ock_result_add(result, "cells");
    if (sweep->keeps_replicates)
        OCK_TRY(ock_replicates_open(&ledger->replicates, sweep, fits, result, error));
    OCK_TRY(ock_slope_tables_open(&ledger->slopes, sweep, estimates, result, error));
    OCK_TRY(ock_spool_open(&ledger->tallies, ock_result_add(result, "_tallies"), &value, 1,
                           OCK_NONE, error));
    ock_store_methods(sweep, result);
    return start_cell(ledger, error);
}

ock_status ock_ledger_add(ock_ledger *ledger, ock_replicate_range range, ock_reader *report,
                          ock_error *error)
{
    OCK_TRY(advance(ledger, range.cell, error));
    for (size_t replicate = range.first; replicate < range.end; replicate++)
        OCK_TRY(add_replicate(ledger, replicate, report, error));
    const bool is_summed = ledger->round->cells[range.cell].block > 1;
    for (size_t m = 0; is_summed && m < ledger->sweep->method_count; m++)
        ock_average_take_over(&ledger->accounts[m].average, report);
    return report->failed || report->left > 0 ? damaged_report(error) : OCK_OK;
}

ock_status ock_ledger_close(ock_ledger *ledger, ock_error *error)
{
    OCK_TRY(advance(ledger, ledger->sweep->cell_count, error));
    OCK_TRY(ock_slope_tables_close(&ledger->slopes, error));
    OCK_TRY(ock_spool_close(&ledger->tallies, error));
    return ledger->sweep->keeps_replicates ? ock_spool_close(&ledger->replicates, error) : OCK_OK;
}

void ock_ledger_free(ock_ledger *ledger)
{
    ock_spool_free(&ledger->replicates);
    ock_spool_free(&ledger->tallies);
    ock_slope_tables_free(&ledger->slopes);
    ock_arena_free(&ledger->arena);
}
