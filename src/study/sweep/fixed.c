#include "study/sweep/fixed.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { HALVINGS = 60 };
/* Log-odds beyond this give a probability of 0 or 1, to rounding. */
static const double certain = 40;

double ock_fixed_variance(const ock_fixed_columns *fixed, const double *beta, double *signal)
{
    const size_t n = fixed->n;
    memset(signal, 0, n * sizeof *signal);
    for (size_t j = 0; j < fixed->p; j++)
        if (beta[j] != 0)
            cblas_daxpy((int)n, beta[j], fixed->x + j * n, 1, signal, 1);
    return cblas_ddot((int)n, signal, 1, signal, 1) / (double)n;
}

ock_status ock_fixed_lay_out(ock_population *population, double **truth, ock_arena *arena,
                             ock_error *error)
{
    const ock_sweep_cell *cell = &population->cell;
    const size_t n = cell->n, predictors = ock_predictors(cell->classes);
    const double *x = cell->fixed->x;
    double *signal = OCK_NEW(arena, double, n *predictors), *weights = OCK_NEW(arena, double, n);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0, used = 0; j < cell->p; j++)
        if (population->beta[j] != 0)
            cblas_daxpy((int)n, population->beta[j], x + j * n, 1, signal + used++ % predictors * n,
                        1);
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (size_t k = 0; k < predictors; k++)
            sum += signal[k * n + i];
        weights[i] = 1 / (double)n;
        population->signal += weights[i] * sum * sum;
    }
    population->fixed_signal = signal;
    population->first_spread = cell->fixed->spreads[0];
    if (cell->noise_law.kind == OCK_NOISE_HETEROSCEDASTIC && population->first_spread == 0)
        return OCK_FAIL(error,
                        "--noise heteroscedastic follows the design's first column, \"%s\", which "
                        "is constant; pass --drop to leave it out",
                        cell->fixed->names[0]);
    population->probes.weights = weights;
    *truth = ock_arena_copy(arena, signal, n * predictors, sizeof *signal);
    OCK_CHECK_MEMORY(arena, error);
    return ock_dataset_of_matrix(n, cell->p, x, *truth, cell->family, arena,
                                 &population->probes.data, error);
}

static double largest_linear(const ock_population *population)
{
    const double *signal = population->fixed_signal;
    return fabs(signal[cblas_idamax((int)population->cell.n, signal, 1)]) / population->cell.sigma;
}

/* The level at which log-odds of level + sign signal / sigma give a mean probability of `share`. */
static double logistic_level(const ock_population *population, double sign, double share)
{
    const ock_sweep_cell *cell = &population->cell;
    const double reach = certain + largest_linear(population);
    double level = 0;
    for (int halving = 1; halving <= HALVINGS; halving++) {
        double sum = 0;
        for (size_t i = 0; i < cell->n; i++)
            sum += 1 / (1 + exp(-level - sign * population->fixed_signal[i] / cell->sigma));
        level += ldexp(sum < share * (double)cell->n ? reach : -reach, -halving);
    }
    return level;
}

static double count_level(const ock_population *population)
{
    const ock_sweep_cell *cell = &population->cell;
    double largest = -INFINITY, sum = 0;
    for (size_t i = 0; i < cell->n; i++)
        largest = fmax(largest, population->fixed_signal[i]);
    for (size_t i = 0; i < cell->n; i++)
        sum += exp((population->fixed_signal[i] - largest) / cell->sigma);
    return log(cell->mean * (double)cell->n / sum) - largest / cell->sigma;
}

/* The log-odds that a row is censored are the difference of the two log hazards. */
void ock_fixed_settle_level(ock_population *population)
{
    const ock_sweep_cell *cell = &population->cell;
    if (cell->family->binary)
        population->level = logistic_level(population, 1, cell->mean);
    else if (cell->family->survival)
        population->censoring_level =
            cell->censoring > 0 ? logistic_level(population, -1, cell->censoring) : -INFINITY;
    else if (!cell->family->by_class)
        population->level = count_level(population);
}
