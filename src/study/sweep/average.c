#include "study/sweep/average.h"

#include <math.h>
#include <string.h>

#include "prob/tails.h"
#include "study/sweep/saved.h"

/* Adding this and taking it off again rounds to a multiple of 2^-26. Up to 2^27 such errors of
 * probabilities, more than a sweep has replicates, add up without rounding and so in any order. */
static const double rounder = 0x1.8p26;

ock_average_kind ock_average_kind_of(const ock_sweep_cell *cell)
{
    if (ock_draws_truth(cell))
        return OCK_AVERAGE_NOTHING;
    if (cell->curve.count > 0)
        return OCK_AVERAGE_CURVE;
    return ock_has_classes(cell->family) ? OCK_AVERAGE_PROBABILITIES : OCK_AVERAGE_COEFFICIENTS;
}

ock_average ock_average_start(const ock_population *population, ock_arena *arena)
{
    const ock_average_kind kind = ock_average_kind_of(&population->cell);
    const size_t probes = population->probes.data.rows * ock_predictors(population->cell.classes);
    const size_t lengths[] = {[OCK_AVERAGE_COEFFICIENTS] = population->cell.p + 1,
                              [OCK_AVERAGE_CURVE] = 2 * probes,
                              [OCK_AVERAGE_PROBABILITIES] = probes};
    return (ock_average){.population = population,
                         .kind = kind,
                         .length = lengths[kind],
                         .values = OCK_NEW(arena, double, lengths[kind]),
                         .scratch = OCK_NEW(arena, double, kind >= OCK_AVERAGE_CURVE ? probes : 0)};
}

static void add_coefficients(ock_average *average, const ock_model *model)
{
    average->values[average->length - 1] += model->level;
    for (size_t i = 0; i < model->size; i++)
        average->values[model->columns[i]] += model->slopes[i];
}

static void add_curve(ock_average *average, const ock_model *model)
{
    const size_t probes = average->population->probes.data.rows;
    const double share = 1 / (double)average->count;
    double *means = average->values, *squares = means + probes;
    ock_population_probe(average->population, model, probes, average->scratch);
#pragma omp simd
    for (size_t i = 0; i < probes; i++) {
        const double shift = average->scratch[i] - means[i];
        means[i] += shift * share;
        squares[i] += shift * shift * (1 - share);
    }
}

/* These probes all have the same weight. */
static double add_probabilities(ock_average *average, const ock_model *model)
{
    const ock_dataset *probes = &average->population->probes.data;
    const double *fitted = average->scratch, *truth = probes->response;
    double *sums = average->values, squares = 0;
    ock_population_probe(average->population, model, probes->rows, average->scratch);
#pragma omp simd reduction(+ : squares)
    for (size_t i = 0; i < average->length; i++) {
        const double gap = fitted[i] - truth[i] + rounder - rounder;
        sums[i] += gap;
        squares += gap * gap;
    }
    return squares / (double)probes->rows;
}

double ock_average_add(ock_average *average, const ock_model *model)
{
    average->count++;
    if (average->kind == OCK_AVERAGE_COEFFICIENTS)
        add_coefficients(average, model);
    else if (average->kind == OCK_AVERAGE_CURVE)
        add_curve(average, model);
    return average->kind == OCK_AVERAGE_PROBABILITIES ? add_probabilities(average, model) : 0;
}

void ock_average_hand_over(ock_average *average, ock_buffer *report)
{
    OCK_PUT(report, average->count);
    if (average->count > 0)
        ock_buffer_put(report, average->values, average->length * sizeof(double));
    average->count = 0;
    memset(average->values, 0, average->length * sizeof(double));
}

void ock_average_take_over(ock_average *average, ock_reader *report)
{
    size_t count = 0;
    OCK_GET(report, count);
    if (count == 0)
        return;
    ock_reader_get(report, average->scratch, average->length * sizeof(double));
    average->count += count;
#pragma omp simd
    for (size_t i = 0; i < average->length; i++)
        average->values[i] += average->scratch[i];
}

/* Most slopes of a wide problem are never chosen, so each run of zeros is saved as its length. */
void ock_average_save(const ock_average *average, ock_buffer *saved)
{
    ock_save_number(saved, (double)average->count);
    ock_save_number(saved, average->probe_risk);
    for (size_t i = 0; i < average->length;) {
        const size_t start = i;
        ock_save_number(saved, average->values[i]);
        if (average->values[i++] != 0)
            continue;
        while (i < average->length && average->values[i] == 0)
            i++;
        ock_save_number(saved, (double)(i - start - 1));
    }
}

void ock_average_load(ock_average *average, ock_reader *saved)
{
    average->count = ock_load_count(saved);
    average->probe_risk = ock_load_number(saved);
    for (size_t i = 0; i < average->length && !saved->failed; i++) {
        average->values[i] = ock_load_number(saved);
        if (average->values[i] == 0)
            i += ock_load_index(saved, average->length - i);
    }
}

static double risk_of_mean_coefficients(ock_average *average)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t p = average->length - 1;
    for (size_t j = 0; j <= p; j++)
        average->values[j] /= (double)average->count;
    const ock_model mean = {p, OCK_NEW(&arena, size_t, p), average->values,
                            OCK_NEW(&arena, double, p), .level = average->values[p]};
    for (size_t j = 0; j < p && !arena.failed; j++)
        mean.columns[j] = j;
    return arena.failed ? NAN : ock_population_risk(average->population, &mean);
}

static double bias_share_of_curve(const ock_average *average)
{
    const ock_probes *probes = &average->population->probes;
    const double *squares = average->values + probes->data.rows;
    double bias2 = 0, variance = 0;
    for (size_t i = 0; i < probes->data.rows; i++) {
        const double gap = average->values[i] - probes->data.response[i];
        bias2 += probes->weights[i] * gap * gap;
        variance += probes->weights[i] * squares[i] / (double)average->count;
    }
    return variance > 0 ? bias2 / (bias2 + variance) : 1;
}

/* The probes give only the proportion, as random ones know the risk itself less well. */
static double bias_share_of_probabilities(const ock_average *average)
{
    double squares = 0;
    for (size_t i = 0; i < average->length; i++)
        squares += average->values[i] * average->values[i];
    const double bias2 = squares / (double)(average->population->probes.data.rows * average->count);
    return bias2 < average->probe_risk ? bias2 / average->probe_risk : 1;
}

double ock_average_bias2(ock_average *average, double mean_risk)
{
    if (average->kind == OCK_AVERAGE_NOTHING)
        return NAN;
    if (average->count < 2)
        return mean_risk;
    if (average->kind == OCK_AVERAGE_CURVE)
        return bias_share_of_curve(average) * mean_risk;
    if (average->kind == OCK_AVERAGE_PROBABILITIES)
        return bias_share_of_probabilities(average) * mean_risk;
    const double bias2 = risk_of_mean_coefficients(average);
    return bias2 > mean_risk ? mean_risk : bias2;
}

ock_band ock_average_band(const ock_average *average, size_t point)
{
    const ock_population *population = average->population;
    const size_t i = OCK_CURVE_NODES + point;
    const double mean = average->count > 0 ? average->values[i] : NAN;
    ock_band band = {population->probes.x[i], population->probes.data.response[i], mean, NAN, NAN};
    if (average->count < 2)
        return band;
    const double squares = average->values[population->probes.data.rows + i];
    const double reach = ock_normal_quantile(0.025) * sqrt(squares / (double)(average->count - 1));
    const bool binary = population->cell.family->binary;
    band.lower = binary ? fmax(0, mean - reach) : mean - reach;
    band.upper = binary ? fmin(1, mean + reach) : mean + reach;
    return band;
}
