#include "study/sweep/average.h"

#include <math.h>

#include "prob/tails.h"

static size_t probe_values(const ock_population *population)
{
    return population->probes.data.rows * ock_predictors(population->cell.classes);
}

ock_average ock_average_start(const ock_population *population, ock_arena *arena)
{
    const size_t probes = probe_values(population), width = probes ? 0 : population->cell.p;
    const ock_average average = {.population = population,
                                 .means = OCK_NEW(arena, double, probes),
                                 .squares = OCK_NEW(arena, double, probes),
                                 .scratch = OCK_NEW(arena, double, probes),
                                 .sum = {.size = width,
                                         .columns = OCK_NEW(arena, size_t, width),
                                         .slopes = OCK_NEW(arena, double, width),
                                         .centres = OCK_NEW(arena, double, width)}};
    for (size_t j = 0; j < width && !arena->failed; j++)
        average.sum.columns[j] = j;
    return average;
}

void ock_average_add(ock_average *average, const ock_model *model)
{
    const size_t probes = average->population->probes.data.rows;
    const size_t values = probe_values(average->population);
    const double share = 1 / (double)++average->count;
    if (probes == 0) {
        average->sum.level += model->level;
        for (size_t i = 0; i < model->size; i++)
            average->sum.slopes[model->columns[i]] += model->slopes[i];
        return;
    }
    ock_population_probe(average->population, model, probes, average->scratch);
#pragma omp simd
    for (size_t i = 0; i < values; i++) {
        const double shift = average->scratch[i] - average->means[i];
        average->means[i] += shift * share;
        average->squares[i] += shift * shift * (1 - share);
    }
}

/* The probes give only the proportion, as random ones know the risk itself less well. */
static double bias_share(const ock_average *average)
{
    const ock_probes *probes = &average->population->probes;
    double bias2 = 0, variance = 0;
    for (size_t i = 0; i < probe_values(average->population); i++) {
        const double weight = probes->weights[i % probes->data.rows];
        const double gap = average->means[i] - probes->data.response[i];
        bias2 += weight * gap * gap;
        variance += weight * average->squares[i] / (double)average->count;
    }
    return variance > 0 ? bias2 / (bias2 + variance) : 1;
}

double ock_average_bias2(ock_average *average, double mean_risk)
{
    if (average->count < 2)
        return mean_risk;
    if (average->population->probes.data.rows > 0)
        return bias_share(average) * mean_risk;
    average->sum.level /= (double)average->count;
    for (size_t j = 0; j < average->sum.size; j++)
        average->sum.slopes[j] /= (double)average->count;
    return fmin(mean_risk, ock_population_risk(average->population, &average->sum));
}

ock_band ock_average_band(const ock_average *average, size_t point)
{
    const ock_population *population = average->population;
    const size_t i = OCK_CURVE_NODES + point;
    const double mean = average->count > 0 ? average->means[i] : NAN;
    ock_band band = {population->probes.x[i], population->probes.data.response[i], mean, NAN, NAN};
    if (average->count < 2)
        return band;
    const double reach =
        ock_normal_quantile(0.025) * sqrt(average->squares[i] / (double)(average->count - 1));
    const bool binary = population->cell.family->binary;
    band.lower = binary ? fmax(0, mean - reach) : mean - reach;
    band.upper = binary ? fmin(1, mean + reach) : mean + reach;
    return band;
}
