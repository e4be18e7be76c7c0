#include "study/sweep/method_summary.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "study/sweep/saved.h"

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
    [OCK_NOISE_AXIS] = {"noise_law", OCK_TEXT},
    [OCK_FAMILY_AXIS] = {"family", OCK_TEXT}};

static_assert((int)FIGURES == OCK_FIGURES && (int)FIELDS == OCK_REPLICATE_FIELDS,
              "method_summary.h has these counts");

static void add_labels(ock_table *table, size_t field, size_t count, const char *const *labels)
{
    for (size_t i = 0; i < count; i++)
        ock_field_add_label(table, &table->fields[field], labels[i], strlen(labels[i]));
}

ock_status ock_replicates_open(ock_spool *spool, const ock_sweep *sweep, size_t rows,
                               ock_result *result, ock_error *error)
{
    ock_spool_field fields[FIELDS] = {[REPLICATE] = {"replicate", OCK_INTEGER},
                                      [FAILED] = {"failed", OCK_FLAG},
                                      [PREVALENCE] = {"prevalence", OCK_REAL},
                                      [CENSORING] = {"censoring", OCK_REAL}};
    memcpy(fields, keys, sizeof keys);
    memcpy(fields + FIRST_FIGURE, figures, sizeof figures);
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        fields[FIRST_MEASURE + k] = (ock_spool_field){measures[k].name, OCK_REAL};
    memcpy(fields + FIRST_AXIS, axes, sizeof axes);
    ock_table *table = ock_result_add(result, "replicates");
    OCK_TRY(ock_spool_open(spool, table, fields, FIELDS, rows, error));
    add_labels(table, BETA, OCK_PATTERNS, ock_pattern_names);
    add_labels(table, METHOD, sweep->method_count, sweep->labels);
    for (size_t k = 0; k < OCK_LABELLED_AXES; k++)
        add_labels(table, FIRST_AXIS + k, sweep->axis_labels[k].count, sweep->axis_labels[k].items);
    return OCK_OK;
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
    if (!cell->family->quadratic)
        row[FIRST_AXIS + OCK_NOISE_AXIS] = NAN;
}

void ock_method_summary_start(ock_method_summary *self, const ock_sweep *sweep, size_t cell,
                              size_t method, const ock_population *population, ock_arena *arena)
{
    *self = (ock_method_summary){.population = population,
                                 .method = &sweep->methods[cell][method],
                                 .average = ock_average_start(population, arena)};
    set_keys(sweep, &population->cell, cell, method, self->row);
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

void ock_method_summary_add_fit(ock_method_summary *self, const ock_replicate_outcome *outcome,
                                const ock_reported_fit *fit)
{
    self->row[FAILED] = false;
    measure(self->population, outcome, self->method->proves, self->row + FIRST_FIGURE);
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        self->row[FIRST_MEASURE + k] = NAN;
    if (self->method->intervals.kind != OCK_NO_INTERVALS)
        ock_measure_intervals(self->population, fit, self->row + FIRST_MEASURE);
    self->sizes += outcome->sizes;
    self->sizes_proved += outcome->sizes_proved;
    ock_tally_add(&self->risk, outcome->risk, 1);
    ock_tally_add(&self->noise, self->population->noise, 1);
}

void ock_method_summary_add_failure(ock_method_summary *self, const char *cause, ock_arena *arena)
{
    self->row[FAILED] = true;
    for (size_t f = FIRST_FIGURE; f < FIRST_AXIS; f++)
        self->row[f] = NAN;
    if (!self->first_failure)
        self->first_failure = ock_arena_format(arena, "%s", cause);
}

ock_status ock_method_summary_add_stored(ock_method_summary *self, const ock_table *replicates,
                                         size_t row, ock_error *error)
{
    double stored[FIELDS];
    OCK_TRY(ock_saved_row(replicates, row, FIELDS, stored, error));
    memcpy(self->row + FAILED, stored + FAILED, (FIRST_AXIS - FAILED) * sizeof *stored);
    return OCK_OK;
}

void ock_method_summary_tally_row(ock_method_summary *self, size_t replicate,
                                  const ock_method_summary *first)
{
    const double *figure = self->row + FIRST_FIGURE, *values = self->row + FIRST_MEASURE;
    self->row[REPLICATE] = (double)(replicate + 1);
    if (self->row[FAILED] != 0) {
        self->failures++;
        return;
    }
    for (size_t f = 0; f < FIGURES; f++)
        self->sums[f] += figure[f];
    if (ock_draws_truth(&self->population->cell))
        ock_tally_add(&self->mspe, figure[MSPE], 1);
    self->any_false += figure[FALSE_POSITIVES] > 0;
    self->false_share += figure[SIZE] > 0 ? figure[FALSE_POSITIVES] / figure[SIZE] : 0;
    self->unbounded |= isinf(values[OCK_INTERVAL_LENGTH]) != 0;
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        if (isfinite(values[k]))
            ock_tally_add(&self->measures[k], values[k], 1);
    if (first->row[FAILED] == 0)
        ock_tally_add(&self->difference, figure[MSPE] - first->row[FIRST_FIGURE + MSPE], 1);
}

void ock_method_summary_save(const ock_method_summary *self, ock_buffer *saved)
{
    ock_save_tally(saved, self->risk);
    ock_save_tally(saved, self->noise);
    ock_save_number(saved, (double)self->sizes);
    ock_save_number(saved, (double)self->sizes_proved);
    ock_average_save(&self->average, saved);
}

void ock_method_summary_load(ock_method_summary *self, ock_reader *saved)
{
    self->risk = ock_load_tally(saved);
    self->noise = ock_load_tally(saved);
    self->sizes = ock_load_count(saved);
    self->sizes_proved = ock_load_count(saved);
    ock_average_load(&self->average, saved);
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

static void put_cell(ock_table *table, ock_method_summary *self)
{
    const ock_sweep_method *method = self->method;
    const bool is_drawn = ock_draws_truth(&self->population->cell);
    const double noise = self->noise.count > 0 ? self->noise.mean
                         : is_drawn            ? NAN
                                               : self->population->noise;
    const double count = self->risk.count > 0 ? (double)self->risk.count : NAN;
    const double risk = self->risk.count > 0 ? self->risk.mean : NAN;
    const double bias2 = ock_average_bias2(&self->average, risk);
    ock_put_text(table, "tune", method->tune);
    ock_put_real(table, "mspe", risk + noise);
    ock_put_real(table, "mspe_se",
                 ock_tally_se(is_drawn ? &self->mspe : &self->risk, self->risk.count));
    ock_put_real(table, "bias2", bias2);
    ock_put_real(table, "variance", risk - bias2);
    ock_put_real(table, "noise", noise);
    for (size_t f = MSPE + 1; f < FIGURES; f++)
        ock_put_real(table, figures[f].name, self->sums[f] / count);
    ock_put_number(table, "sizes", OCK_INTEGER, method->proves ? (double)self->sizes : NAN);
    ock_put_number(table, "sizes_proved", OCK_INTEGER,
                   method->proves ? (double)self->sizes_proved : NAN);
    ock_put_real(table, "fwer", self->any_false / count);
    ock_put_real(table, "fdr", self->false_share / count);
    ock_put_integer(table, "replicates", self->risk.count);
    ock_put_integer(table, "failed", self->failures);
    ock_put_text(table, "failure", self->first_failure);
}

static void put_mean(ock_table *table, const char *name, const char *error_name,
                     const ock_tally *tally)
{
    ock_put_real(table, name, tally->count > 0 ? tally->mean : NAN);
    ock_put_real(table, error_name, ock_tally_se(tally, tally->count));
}

static void put_measures(ock_table *table, const ock_method_summary *self)
{
    static const ock_tally unbounded = {.count = 1, .weight = 1, .mean = INFINITY};
    put_mean(table, "difference", "difference_se", &self->difference);
    for (size_t k = 0; k < OCK_INTERVAL_MEASURES; k++)
        put_mean(table, measures[k].name, measures[k].error_name,
                 k == OCK_INTERVAL_LENGTH && self->unbounded ? &unbounded : &self->measures[k]);
    const ock_interval_rule *rule = &self->method->intervals;
    ock_put_real(table, "nominal_coverage", rule->kind == OCK_NO_INTERVALS ? NAN : 1 - rule->level);
}

static void put_band(ock_table *table, const ock_sweep *sweep, const ock_method_summary *self)
{
    for (size_t point = 0; point < OCK_BAND_POINTS; point++) {
        const ock_band band = ock_average_band(&self->average, point);
        put_keys(table, sweep, self->row);
        ock_put_real(table, "x", band.x);
        ock_put_real(table, "truth", band.truth);
        ock_put_real(table, "mean", band.mean);
        ock_put_real(table, "lower", band.lower);
        ock_put_real(table, "upper", band.upper);
        put_axes(table, sweep, self->row);
    }
}

void ock_method_summary_put(ock_method_summary *self, const ock_sweep *sweep, ock_result *result)
{
    ock_table *cells = ock_result_add(result, "cells");
    put_keys(cells, sweep, self->row);
    put_cell(cells, self);
    put_measures(cells, self);
    put_axes(cells, sweep, self->row);
    if (self->population->cell.curve.count > 0)
        put_band(ock_result_add(result, "bands"), sweep, self);
}
