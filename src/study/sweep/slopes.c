#include "study/sweep/slopes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "study/sweep/saved.h"

typedef struct ock_slope_tallies {
    size_t selected, covered, rejected;
    ock_tally errors,
        squared_errors;           /* of the fits that hold the column, or whose drawn truth does */
    ock_tally variances, lengths; /* of those that give it a standard error, or an interval */
    bool unbounded;               /* an interval was, and went into `lengths` as 0 */
} slope_tallies;

static const ock_spool_field slope_fields[] = {{"cell", OCK_INTEGER},
                                               {"method", OCK_TEXT},
                                               {"term", OCK_TEXT},
                                               {"truth", OCK_REAL},
                                               {"selected", OCK_REAL},
                                               {"selected_se", OCK_REAL},
                                               {"bias", OCK_REAL},
                                               {"bias_se", OCK_REAL},
                                               {"empirical_se", OCK_REAL},
                                               {"empirical_se_se", OCK_REAL},
                                               {"mse", OCK_REAL},
                                               {"mse_se", OCK_REAL},
                                               {"model_se", OCK_REAL},
                                               {"model_se_se", OCK_REAL},
                                               {"coverage", OCK_REAL},
                                               {"coverage_se", OCK_REAL},
                                               {"interval_length", OCK_REAL},
                                               {"interval_length_se", OCK_REAL},
                                               {"rejected", OCK_REAL},
                                               {"rejected_se", OCK_REAL},
                                               {"intervals", OCK_INTEGER}};

static const ock_spool_field estimate_fields[] = {
    {"cell", OCK_INTEGER},  {"replicate", OCK_INTEGER}, {"method", OCK_TEXT}, {"term", OCK_TEXT},
    {"estimate", OCK_REAL}, {"lower", OCK_REAL},        {"upper", OCK_REAL},  {"se", OCK_REAL},
    {"target", OCK_REAL},   {"truth", OCK_REAL}};
enum { ESTIMATE_CELL, ESTIMATE_METHOD = 2, ESTIMATE_TERM };

double ock_slope_rows(const ock_sweep *sweep)
{
    double columns = 0;
    for (size_t c = 0; c < sweep->cell_count; c++)
        columns += (double)sweep->cells[c].p;
    return columns * (double)sweep->method_count;
}

static ock_status add_labels(ock_table *table, const ock_sweep *sweep, ock_error *error)
{
    const ock_fixed_columns *fixed = sweep->cells->fixed;
    ock_field *methods = ock_table_find(table, "method"), *terms = ock_table_find(table, "term");
    size_t widest = 0;
    for (size_t c = 0; c < sweep->cell_count; c++)
        widest = ock_max(widest, sweep->cells[c].p);
    for (size_t m = 0; m < sweep->method_count; m++)
        ock_field_add_label(table, methods, sweep->labels[m], strlen(sweep->labels[m]));
    for (size_t j = 0; j < widest; j++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "x%zu", j + 1);
        const char *name = fixed ? fixed->names[j] : numbered;
        ock_field_add_label(table, terms, name, strlen(name));
    }
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}

ock_status ock_slope_tables_open(ock_slope_tables *tables, const ock_sweep *sweep, size_t estimates,
                                 ock_result *result, ock_error *error)
{
    const double rows = ock_slope_rows(sweep);
    if (sweep->cells->curve.count > 0)
        return OCK_OK;
    if (sweep->keeps_slopes && rows <= OCK_MOST_SLOPE_ROWS) {
        ock_table *table = ock_result_add(result, "slopes");
        OCK_TRY(ock_spool_open(&tables->slopes, table, slope_fields, OCK_COUNT(slope_fields),
                               (size_t)rows, error));
        OCK_TRY(add_labels(table, sweep, error));
    }
    if (!sweep->keeps_estimates)
        return OCK_OK;
    ock_table *table = ock_result_add(result, "estimates");
    OCK_TRY(ock_spool_open(&tables->estimates, table, estimate_fields, OCK_COUNT(estimate_fields),
                           estimates, error));
    return add_labels(table, sweep, error);
}

void ock_slope_tables_start_cell(ock_slope_tables *tables, const ock_population *population,
                                 size_t cell, size_t methods, ock_arena *arena)
{
    tables->population = population;
    tables->cell = cell;
    tables->tallies =
        tables->slopes.table ? OCK_NEW(arena, slope_tallies, methods * population->cell.p) : NULL;
}

static bool is_known(const ock_slope_interval *interval)
{
    return !isnan(interval->upper - interval->lower) && !isnan(interval->target);
}

static bool covers(const ock_slope_interval *interval, double value)
{
    return interval->lower <= value && value <= interval->upper;
}

void ock_measure_intervals(const ock_population *population, const ock_reported_fit *fit,
                           double *measures)
{
    double known = 0, covered = 0, length = 0, rejected[2] = {0};
    for (size_t i = 0; fit->intervals && i < fit->model->size; i++) {
        const ock_slope_interval *interval = &fit->intervals[i];
        if (!is_known(interval))
            continue;
        known++;
        covered += covers(interval, interval->target);
        length += interval->upper - interval->lower;
        rejected[population->beta[fit->model->columns[i]] != 0] += !covers(interval, 0);
    }
    const double effects = (double)population->nonzero_slopes,
                 nulls = (double)population->cell.p - effects;
    measures[OCK_COVERAGE] = known > 0 ? covered / known : NAN;
    measures[OCK_INTERVAL_LENGTH] = known > 0 ? length / known : NAN;
    measures[OCK_POWER] = effects > 0 ? rejected[1] / effects : NAN;
    measures[OCK_TYPE_1_ERROR] = nulls > 0 ? rejected[0] / nulls : NAN;
}

static void tally_interval(slope_tallies *own, const ock_slope_interval *interval)
{
    own->covered += covers(interval, interval->target);
    own->rejected += !covers(interval, 0);
    const double length = interval->upper - interval->lower;
    own->unbounded |= isinf(length) != 0;
    ock_tally_add(&own->lengths, isinf(length) ? 0 : length, 1);
    if (!isnan(interval->se))
        ock_tally_add(&own->variances, interval->se * interval->se, 1);
}

static void tally_error(slope_tallies *own, double miss)
{
    ock_tally_add(&own->errors, miss, 1);
    ock_tally_add(&own->squared_errors, miss * miss, 1);
}

static void tally_omitted(const ock_population *population, const ock_model *model,
                          slope_tallies *tallies)
{
    for (size_t j = 0, next = 0; j < population->cell.p; j++) {
        if (next < model->size && model->columns[next] == j)
            next++;
        else if (population->beta[j] != 0)
            tally_error(&tallies[j], -ock_true_slope(population, j));
    }
}

static void tally_fit(const ock_population *population, const ock_reported_fit *fit,
                      slope_tallies *tallies)
{
    const ock_model *model = fit->model;
    for (size_t i = 0; i < fit->hit_count; i++)
        tallies[fit->hits[i]].selected++;
    for (size_t i = 0; i < model->size; i++) {
        slope_tallies *own = &tallies[model->columns[i]];
        own->selected += !fit->hits && ock_has_slope(model, i);
        tally_error(own, model->slopes[i] - ock_true_slope(population, model->columns[i]));
        if (fit->intervals && is_known(&fit->intervals[i]))
            tally_interval(own, &fit->intervals[i]);
    }
    if (ock_draws_truth(&population->cell))
        tally_omitted(population, model, tallies);
}

ock_status ock_slope_tables_add(ock_slope_tables *tables, size_t replicate, size_t method,
                                const ock_reported_fit *fit, ock_error *error)
{
    const size_t p = tables->population->cell.p;
    const ock_model *model = fit->model;
    if (tables->tallies && model)
        tally_fit(tables->population, fit, tables->tallies + method * p);
    for (size_t j = 0, next = 0; tables->estimates.table && j < p; j++) {
        double estimate = model ? 0 : NAN;
        ock_slope_interval interval = {NAN, NAN, NAN, NAN};
        if (model && next < model->size && model->columns[next] == j) {
            interval = fit->intervals ? fit->intervals[next] : interval;
            estimate = model->slopes[next++];
        }
        const double row[OCK_COUNT(estimate_fields)] = {(double)(tables->cell + 1),
                                                        (double)(replicate + 1),
                                                        (double)method,
                                                        (double)j,
                                                        estimate,
                                                        interval.lower,
                                                        interval.upper,
                                                        interval.se,
                                                        interval.target,
                                                        ock_true_slope(tables->population, j)};
        OCK_TRY(ock_spool_add(&tables->estimates, row, error));
    }
    return OCK_OK;
}

ock_status ock_slope_tables_copy(ock_slope_tables *tables, size_t method, const ock_table *earlier,
                                 size_t first, ock_error *error)
{
    const size_t count = tables->estimates.table ? tables->population->cell.p : 0;
    for (size_t j = 0; j < count; j++) {
        double row[OCK_COUNT(estimate_fields)];
        OCK_TRY(ock_saved_row(earlier, first + j, OCK_COUNT(row), row, error));
        row[ESTIMATE_CELL] = (double)(tables->cell + 1);
        row[ESTIMATE_METHOD] = (double)method;
        row[ESTIMATE_TERM] = (double)j;
        OCK_TRY(ock_spool_add(&tables->estimates, row, error));
    }
    return OCK_OK;
}

void ock_slope_tables_save(const ock_slope_tables *tables, size_t method, ock_buffer *saved)
{
    const size_t p = tables->population->cell.p;
    for (size_t j = 0; tables->tallies && j < p; j++) {
        const slope_tallies *own = &tables->tallies[method * p + j];
        if (own->selected + own->errors.count == 0)
            continue;
        const double counts[] = {(double)j, (double)own->selected, (double)own->covered,
                                 (double)own->rejected, own->unbounded};
        OCK_PUT(saved, counts);
        ock_save_tally(saved, own->errors);
        ock_save_tally(saved, own->squared_errors);
        ock_save_tally(saved, own->variances);
        ock_save_tally(saved, own->lengths);
    }
}

void ock_slope_tables_load(ock_slope_tables *tables, size_t method, ock_reader *saved)
{
    const size_t p = tables->population->cell.p;
    while (tables->tallies && saved->left > 0 && !saved->failed) {
        slope_tallies *own = &tables->tallies[method * p + ock_load_index(saved, p)];
        own->selected = ock_load_count(saved);
        own->covered = ock_load_count(saved);
        own->rejected = ock_load_count(saved);
        own->unbounded = ock_load_count(saved) > 0;
        own->errors = ock_load_tally(saved);
        own->squared_errors = ock_load_tally(saved);
        own->variances = ock_load_tally(saved);
        own->lengths = ock_load_tally(saved);
    }
}

/* A measure and its Monte Carlo standard error. */
typedef struct {
    double value, se;
} measure;

static measure share_of(size_t part, size_t whole)
{
    const double share = whole > 0 ? (double)part / (double)whole : NAN;
    return (measure){share, sqrt(share * (1 - share) / (double)whole)};
}

static measure mean_of(ock_tally tally)
{
    return (measure){tally.count > 0 ? tally.mean : NAN, ock_tally_se(&tally, tally.count)};
}

/* The tally with `value` repeated until it has `count` values. */
static ock_tally padded(ock_tally tally, double value, size_t count)
{
    if (count > tally.count)
        ock_tally_add(&tally, value, (double)(count - tally.count));
    tally.count = count;
    return tally;
}

static ock_status put_slope(ock_slope_tables *tables, size_t method, size_t column, size_t fits,
                            bool tests, ock_error *error)
{
    const slope_tallies *own = &tables->tallies[method * tables->population->cell.p + column];
    const bool is_drawn = ock_draws_truth(&tables->population->cell);
    /* Of the fits that are not in the tallies. */
    const double truth = ock_true_slope(tables->population, column) * !is_drawn;
    const measure selected = share_of(own->selected, fits);
    const measure bias = mean_of(padded(own->errors, -truth, fits));
    const measure mse = mean_of(padded(own->squared_errors, truth * truth, fits));
    const double spread = bias.se * sqrt((double)fits);
    const measure variance = mean_of(own->variances);
    const measure length = own->unbounded ? (measure){INFINITY, NAN} : mean_of(own->lengths);
    const measure coverage = share_of(own->covered, own->lengths.count);
    const measure rejected = share_of(own->rejected, tests ? fits : 0);
    const double row[OCK_COUNT(slope_fields)] = {(double)(tables->cell + 1),
                                                 (double)method,
                                                 (double)column,
                                                 is_drawn ? NAN : truth,
                                                 selected.value,
                                                 selected.se,
                                                 bias.value,
                                                 bias.se,
                                                 spread,
                                                 spread / sqrt(2 * ((double)fits - 1)),
                                                 mse.value,
                                                 mse.se,
                                                 sqrt(variance.value),
                                                 variance.se / (2 * sqrt(variance.value)),
                                                 coverage.value,
                                                 coverage.se,
                                                 length.value,
                                                 length.se,
                                                 rejected.value,
                                                 rejected.se,
                                                 (double)own->lengths.count};
    return ock_spool_add(&tables->slopes, row, error);
}

ock_status ock_slope_tables_finish_method(ock_slope_tables *tables, size_t method, size_t fits,
                                          bool tests, ock_error *error)
{
    for (size_t j = 0; tables->tallies && j < tables->population->cell.p; j++)
        OCK_TRY(put_slope(tables, method, j, fits, tests, error));
    return OCK_OK;
}

ock_status ock_slope_tables_close(ock_slope_tables *tables, ock_error *error)
{
    if (tables->slopes.table)
        OCK_TRY(ock_spool_close(&tables->slopes, error));
    return tables->estimates.table ? ock_spool_close(&tables->estimates, error) : OCK_OK;
}

void ock_slope_tables_free(ock_slope_tables *tables)
{
    ock_spool_free(&tables->slopes);
    ock_spool_free(&tables->estimates);
}
