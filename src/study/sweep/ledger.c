#include "study/sweep/ledger.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "study/sweep/kept_draw.h"
#include "study/sweep/replicate.h"

/* What places a row in the grid. */
enum { CELL, N, P, DEGREE, RHO, SNR, SIGMA, NONZERO, BETA, METHOD, KEYS };

static const ock_spool_field keys[KEYS] = {
    {"cell", OCK_INTEGER}, {"n", OCK_INTEGER},  {"p", OCK_INTEGER},  {"degree", OCK_INTEGER},
    {"rho", OCK_REAL},     {"snr", OCK_REAL},   {"sigma", OCK_REAL}, {"nonzero", OCK_INTEGER},
    {"beta", OCK_TEXT},    {"method", OCK_TEXT}};

/* What is measured in each replicate. `cells` has their means, under the same names. */
enum {
    MSPE,
    RELATIVE_RISK,
    TRAINING_ERROR,
    SIZE,
    TRUE_POSITIVES,
    FALSE_POSITIVES,
    F1,
    TRUE_MODEL,
    OVERFIT,
    SEPARATED,
    AT_LIMIT,
    PROVED,
    CHOSEN_PROVED,
    FIGURES
};

static const ock_spool_field figures[FIGURES] = {
    {"mspe", OCK_REAL},         {"relative_risk", OCK_REAL},     {"training_error", OCK_REAL},
    {"size", OCK_INTEGER},      {"true_positives", OCK_INTEGER}, {"false_positives", OCK_INTEGER},
    {"f1", OCK_REAL},           {"true_model", OCK_FLAG},        {"overfit", OCK_FLAG},
    {"separated", OCK_FLAG},    {"at_limit", OCK_FLAG},          {"proved", OCK_FLAG},
    {"chosen_proved", OCK_FLAG}};

/* A row of `replicates`: the keys, these two, the figures, the measures of intervals, and the other
 * axes. */
enum {
    REPLICATE = KEYS,
    FAILED,
    FIRST_FIGURE,
    FIRST_MEASURE = FIRST_FIGURE + FIGURES,
    FIRST_AXIS = FIRST_MEASURE + OCK_INTERVAL_MEASURES,
    PREVALENCE = FIRST_AXIS + OCK_LABELLED_AXES,
    CENSORING,
    FIELDS
};

static const struct {
    const char *name, *error_name;
} measures[OCK_INTERVAL_MEASURES] = {
    [OCK_COVERAGE] = {"coverage", "coverage_se"},
    [OCK_INTERVAL_LENGTH] = {"interval_length", "interval_length_se"},
    [OCK_POWER] = {"power", "power_se"},
    [OCK_TYPE_1_ERROR] = {"type_1_error", "type_1_error_se"}};

static const ock_spool_field axes[OCK_LABELLED_AXES] = {
    [OCK_COEFFICIENTS_AXIS] = {"coefficients", OCK_TEXT},
    [OCK_CORRELATION_AXIS] = {"correlation", OCK_TEXT},
    [OCK_NOISE_AXIS] = {"noise_law", OCK_TEXT}};

typedef struct ock_account {
    double row[FIELDS];
    double sums[FIGURES], any_false, false_share;
    size_t failures, sizes, sizes_proved;
    const char *first_failure;
    ock_tally risk, difference; /* the latter from the first method's risk */
    ock_tally measures[OCK_INTERVAL_MEASURES];
    bool unbounded; /* an interval was */
    ock_average average;
} account;

static void add_labels(ock_table *table, size_t field, size_t count, const char *const *labels)
{
    for (size_t i = 0; i < count; i++)
        ock_field_add_label(table, &table->fields[field], labels[i], strlen(labels[i]));
}

ock_status ock_ledger_open(ock_ledger *ledger, ock_error *error)
{
    const ock_sweep *sweep = ledger->sweep;
    ock_spool_field fields[FIELDS] = {[REPLICATE] = {"replicate", OCK_INTEGER},
                                      [FAILED] = {"failed", OCK_FLAG},
                                      [PREVALENCE] = {"prevalence", OCK_REAL},
                                      [CENSORING] = {"censoring", OCK_REAL}};
    memcpy(fields, keys, sizeof keys);
    memcpy(fields + FIRST_FIGURE, figures, sizeof figures);
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        fields[FIRST_MEASURE + k] = (ock_spool_field){measures[k].name, OCK_REAL};
    memcpy(fields + FIRST_AXIS, axes, sizeof axes);
    ock_result_add(ledger->result, "cells");
    ock_table *table = ock_result_add(ledger->result, "replicates");
    const size_t rows = sweep->cell_count * sweep->replicates * sweep->method_count;
    OCK_TRY(ock_spool_open(&ledger->replicates, table, fields, FIELDS, rows, error));
    add_labels(table, BETA, OCK_PATTERNS, ock_pattern_names);
    add_labels(table, METHOD, sweep->method_count, sweep->labels);
    for (size_t k = 0; k < OCK_LABELLED_AXES; k++)
        add_labels(table, FIRST_AXIS + k, sweep->axis_labels[k].count, sweep->axis_labels[k].items);
    return ock_slope_tables_open(&ledger->slopes, sweep, ledger->result, error);
}

static void set_keys(const ock_sweep *sweep, const ock_sweep_cell *cell, size_t index,
                     size_t method, double *row)
{
    const bool curve = cell->curve.count > 0;
    row[CELL] = (double)(index + 1);
    row[N] = (double)cell->n;
    row[P] = (double)cell->p;
    row[DEGREE] = curve ? row[P] : NAN;
    row[RHO] = curve ? NAN : cell->rho;
    row[SNR] = cell->snr;
    row[SIGMA] = cell->sigma;
    row[NONZERO] = (double)cell->nonzero;
    row[BETA] = curve || cell->coefficients.count > 0 ? NAN : (double)cell->pattern;
    row[METHOD] = (double)method;
    row[PREVALENCE] = cell->family->binary && !curve ? cell->mean : NAN;
    row[CENSORING] = cell->family->survival ? cell->censoring : NAN;
    for (size_t k = 0; k < OCK_LABELLED_AXES; k++)
        row[FIRST_AXIS + k] = sweep->axis_labels[k].count > 0 ? (double)cell->places[k] : NAN;
}

static ock_status start_cell(ock_ledger *ledger, size_t index, ock_error *error)
{
    const ock_sweep *sweep = ledger->sweep;
    const ock_sweep_cell *cell = &sweep->cells[index];
    ock_arena *arena = &ledger->arena;
    ock_arena_free(arena);
    OCK_TRY(ock_population_make(cell, arena, &ledger->population, error));
    if (ock_has_classes(cell->family))
        OCK_TRY(ock_population_draw_probes(&ledger->population, sweep->seed, arena, error));
    if (sweep->kept_replicate > 0)
        OCK_TRY(ock_keep_draw(sweep, index, &ledger->population, ledger->result, error));
    ledger->accounts = OCK_NEW(arena, account, sweep->method_count);
    ledger->model =
        (ock_model){.columns = OCK_NEW(arena, size_t, cell->p),
                    .slopes = OCK_NEW(arena, double, cell->p *ock_predictors(cell->classes)),
                    .classes = cell->classes,
                    .levels = OCK_NEW(arena, double, cell->classes),
                    .centres = OCK_NEW(arena, double, cell->p)};
    ledger->intervals = OCK_NEW(arena, ock_slope_interval, ock_min(cell->p, cell->n));
    ledger->hits = OCK_NEW(arena, size_t, cell->p);
    ock_slope_tables_start_cell(&ledger->slopes, &ledger->population, index, sweep->method_count,
                                arena);
    for (size_t m = 0; m < sweep->method_count && !arena->failed; m++) {
        ledger->accounts[m].average = ock_average_start(&ledger->population, arena);
        set_keys(sweep, &ledger->population.cell, index, m, ledger->accounts[m].row);
    }
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static void measure(const ock_population *population, const ock_replicate_outcome *outcome,
                    bool proves, double *figure)
{
    const double size = outcome->size, found = outcome->true_positives;
    const double nonzero = (double)population->cell.nonzero;
    figure[MSPE] = outcome->risk + population->noise;
    figure[RELATIVE_RISK] = population->signal > 0 ? outcome->risk / population->null_risk : NAN;
    figure[TRAINING_ERROR] = outcome->loss / (double)population->cell.n;
    figure[SIZE] = size;
    figure[TRUE_POSITIVES] = found;
    figure[FALSE_POSITIVES] = size - found;
    figure[F1] = size + nonzero > 0 ? 2 * found / (size + nonzero) : 1;
    figure[TRUE_MODEL] = found == nonzero && size == nonzero;
    figure[OVERFIT] = found == nonzero && size > nonzero;
    figure[SEPARATED] = (outcome->flags & OCK_SEPARATED) != 0;
    figure[AT_LIMIT] = (outcome->flags & OCK_AT_LIMIT) != 0;
    figure[PROVED] = proves ? (double)(outcome->sizes_proved == outcome->sizes) : NAN;
    figure[CHOSEN_PROVED] = proves ? (double)!(outcome->flags & OCK_UNPROVED) : NAN;
}

static void add_success(ock_ledger *ledger, account *a, const ock_replicate_outcome *outcome,
                        bool proves)
{
    double *figure = a->row + FIRST_FIGURE;
    measure(&ledger->population, outcome, proves, figure);
    for (size_t f = 0; f < FIGURES; f++)
        a->sums[f] += figure[f];
    a->any_false += figure[FALSE_POSITIVES] > 0;
    a->false_share += figure[FALSE_POSITIVES] / fmax(1, figure[SIZE]);
    a->sizes += outcome->sizes;
    a->sizes_proved += outcome->sizes_proved;
    ock_tally_add(&a->risk, outcome->risk, 1);
    ock_average_add(&a->average, &ledger->model);
}

static void add_intervals(const ock_ledger *ledger, account *a, const ock_contender *method,
                          const ock_reported_fit *fit)
{
    double *values = a->row + FIRST_MEASURE;
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        values[k] = NAN;
    if (method->intervals.kind != OCK_NO_INTERVALS)
        ock_measure_intervals(&ledger->population, fit, values);
    a->unbounded |= isinf(values[OCK_INTERVAL_LENGTH]) != 0;
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        if (isfinite(values[k]))
            ock_tally_add(&a->measures[k], values[k], 1);
}

static void add_failure(ock_ledger *ledger, account *a, const ock_error *cause)
{
    for (size_t f = FIRST_FIGURE; f < FIRST_AXIS; f++)
        a->row[f] = NAN;
    if (a->failures++ == 0)
        a->first_failure = ock_arena_format(&ledger->arena, "%s", cause->message);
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

static ock_status add_outcome(ock_ledger *ledger, account *a, const ock_contender *method,
                              ock_reader *report, ock_reported_fit *fit, ock_error *error)
{
    ock_replicate_outcome outcome;
    OCK_GET(report, outcome);
    const ock_sweep_cell *cell = &ledger->population.cell;
    const size_t most = outcome.failed          ? sizeof error->message - 1
                        : outcome.has_intervals ? ock_min(cell->p, cell->n)
                                                : cell->p;
    if (report->failed || outcome.length > most || outcome.size > cell->p)
        return OCK_FAIL(error, "a replicate's result is damaged");
    a->row[FAILED] = outcome.failed;
    if (outcome.failed) {
        ock_error cause = {0};
        ock_reader_get(report, cause.message, outcome.length);
        add_failure(ledger, a, &cause);
    } else {
        *fit = read_fit(ledger, &outcome, report);
        add_success(ledger, a, &outcome, method->proves);
        add_intervals(ledger, a, method, fit);
    }
    return ock_spool_add(&ledger->replicates, a->row, error);
}

static void put_keys(ock_table *table, const ock_sweep *sweep, const double *row)
{
    ock_table_add_rows(table, 1);
    for (size_t k = 0; k < BETA; k++)
        ock_put_number(table, keys[k].name, keys[k].type, row[k]);
    ock_put_text(table, "beta", isnan(row[BETA]) ? NULL : ock_pattern_names[(size_t)row[BETA]]);
    ock_put_text(table, "method", sweep->labels[(size_t)row[METHOD]]);
}

static void put_axes(ock_table *table, const ock_sweep *sweep, const double *row)
{
    for (size_t k = 0; k < OCK_LABELLED_AXES; k++) {
        const double place = row[FIRST_AXIS + k];
        ock_put_text(table, axes[k].name,
                     isnan(place) ? NULL : sweep->axis_labels[k].items[(size_t)place]);
    }
    ock_put_real(table, "prevalence", row[PREVALENCE]);
    ock_put_real(table, "censoring", row[CENSORING]);
}

static void put_cell(ock_table *table, account *a, const ock_contender *method, double noise)
{
    const double count = a->risk.count > 0 ? (double)a->risk.count : NAN;
    const double risk = a->risk.count > 0 ? a->risk.mean : NAN;
    const double bias2 = ock_average_bias2(&a->average, risk);
    ock_put_text(table, "tune", method->tune);
    ock_put_real(table, "mspe", risk + noise);
    ock_put_real(table, "mspe_se", ock_tally_se(&a->risk, a->risk.count));
    ock_put_real(table, "bias2", bias2);
    ock_put_real(table, "variance", risk - bias2);
    ock_put_real(table, "noise", noise);
    for (size_t f = MSPE + 1; f < FIGURES; f++)
        ock_put_real(table, figures[f].name, a->sums[f] / count);
    ock_put_number(table, "sizes", OCK_INTEGER, method->proves ? (double)a->sizes : NAN);
    ock_put_number(table, "sizes_proved", OCK_INTEGER,
                   method->proves ? (double)a->sizes_proved : NAN);
    ock_put_real(table, "fwer", a->any_false / count);
    ock_put_real(table, "fdr", a->false_share / count);
    ock_put_integer(table, "replicates", a->risk.count);
    ock_put_integer(table, "failed", a->failures);
    ock_put_text(table, "failure", a->first_failure);
}

static void put_mean(ock_table *table, const char *name, const char *error_name,
                     const ock_tally *tally)
{
    ock_put_real(table, name, tally->count > 0 ? tally->mean : NAN);
    ock_put_real(table, error_name, ock_tally_se(tally, tally->count));
}

static void put_measures(ock_table *table, const account *a)
{
    static const ock_tally unbounded = {.count = 1, .weight = 1, .mean = INFINITY};
    put_mean(table, "difference", "difference_se", &a->difference);
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        put_mean(table, measures[k].name, measures[k].error_name,
                 k == OCK_INTERVAL_LENGTH && a->unbounded ? &unbounded : &a->measures[k]);
}

static void put_band(ock_table *table, const ock_sweep *sweep, const account *a)
{
    for (size_t point = 0; point < OCK_BAND_POINTS; point++) {
        const ock_band band = ock_average_band(&a->average, point);
        put_keys(table, sweep, a->row);
        ock_put_real(table, "x", band.x);
        ock_put_real(table, "truth", band.truth);
        ock_put_real(table, "mean", band.mean);
        ock_put_real(table, "lower", band.lower);
        ock_put_real(table, "upper", band.upper);
        put_axes(table, sweep, a->row);
    }
}

static ock_status finish_cell(ock_ledger *ledger, size_t cell, ock_error *error)
{
    const ock_sweep *sweep = ledger->sweep;
    ock_table *cells = ock_result_add(ledger->result, "cells");
    OCK_CHECK_MEMORY(&ledger->arena, error);
    for (size_t m = 0; m < sweep->method_count; m++) {
        account *a = &ledger->accounts[m];
        put_keys(cells, sweep, a->row);
        put_cell(cells, a, &sweep->contenders[cell][m], ledger->population.noise);
        put_measures(cells, a);
        put_axes(cells, sweep, a->row);
        const bool tests = sweep->contenders[cell][m].intervals.kind != OCK_NO_INTERVALS;
        OCK_TRY(ock_slope_tables_finish_method(&ledger->slopes, m, a->risk.count, tests, error));
        if (sweep->cells[cell].curve.count > 0)
            put_band(ock_result_add(ledger->result, "bands"), sweep, a);
    }
    return ock_result_check_memory(ledger->result, error);
}

ock_status ock_ledger_add(ock_ledger *ledger, size_t cell, size_t replicate, ock_reader *report,
                          ock_error *error)
{
    const ock_sweep *sweep = ledger->sweep;
    if (replicate == 0)
        OCK_TRY(start_cell(ledger, cell, error));
    for (size_t m = 0; m < sweep->method_count; m++) {
        account *a = &ledger->accounts[m];
        a->row[REPLICATE] = (double)(replicate + 1);
        ock_reported_fit fit = {0};
        OCK_TRY(add_outcome(ledger, a, &sweep->contenders[cell][m], report, &fit, error));
        OCK_TRY(ock_slope_tables_add(&ledger->slopes, replicate, m, &fit, error));
        const double difference =
            a->row[FIRST_FIGURE + MSPE] - ledger->accounts->row[FIRST_FIGURE + MSPE];
        if (!isnan(difference))
            ock_tally_add(&a->difference, difference, 1);
    }
    return replicate + 1 == sweep->replicates ? finish_cell(ledger, cell, error) : OCK_OK;
}

ock_status ock_ledger_close(ock_ledger *ledger, ock_error *error)
{
    OCK_TRY(ock_slope_tables_close(&ledger->slopes, error));
    return ock_spool_close(&ledger->replicates, error);
}

void ock_ledger_free(ock_ledger *ledger)
{
    ock_spool_free(&ledger->replicates);
    ock_slope_tables_free(&ledger->slopes);
    ock_arena_free(&ledger->arena);
}
