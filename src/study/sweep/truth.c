#include "study/sweep/truth.h"

#include <math.h>
#include <string.h>

#include "study/sweep/fixed.h"

const char *const ock_pattern_names[] = {"spaced",   "first",  "decreasing",
                                         "decaying", "random", "normal"};
const char *const ock_pattern_numbers[] = {"1", "2", "3", "5"};

/* A smaller value adds nothing to any sum, and products of it could be slow denormals. */
static const double negligible = 1e-100;
/* Slopes of about one standard deviation have cancelled if their signal has less variance. */
static const double cancelled_signal = 1e-8;

static void set_pattern(const ock_sweep_cell *cell, double *beta, bool *is_true)
{
    for (size_t j = 0; j < cell->coefficients.count; j++) {
        beta[j] = cell->coefficients.items[j];
        is_true[j] = beta[j] != 0;
    }
    const size_t count = cell->coefficients.count > 0 ? 0 : cell->nonzero;
    for (size_t i = 0; i < count; i++) {
        const double gaps = count > 1 ? (double)(count - 1) : 1;
        const double spaced = nearbyint(1 + (double)i * (double)(cell->p - 1) / gaps);
        const size_t j = cell->pattern == OCK_SPACED ? (size_t)spaced - 1 : i;
        beta[j] = cell->pattern == OCK_DECREASING ? 10 - 9.5 * (double)i / gaps : 1;
        is_true[j] = true;
    }
    if (cell->pattern == OCK_DECAYING && count > 0)
        for (size_t j = count; j < cell->p && beta[j - 1] > negligible; j++)
            beta[j] = beta[j - 1] / 2;
}

ock_joint_moments ock_moments_of_gap(const ock_population *population, const ock_model *model,
                                     double scale)
{
    const double rho = population->cell.rho;
    const size_t block = population->cell.block;
    ock_joint_moments sums = {0};
    double earlier_gaps = 0, earlier_betas = 0;
    for (size_t j = 0, next = 0; j < population->cell.p; j++) {
        const bool present = next < model->size && model->columns[next] == j;
        const double beta = population->beta[j];
        const double gap = (present ? model->slopes[next++] : 0) - scale * beta;
        sums.variance += gap * (gap + 2 * earlier_gaps);
        sums.covariance += gap * (beta + earlier_betas) + beta * earlier_gaps;
        if (block == 0) {
            earlier_gaps = rho * (earlier_gaps + gap);
            earlier_betas = rho * (earlier_betas + beta);
        } else {
            const bool ends_block = (j + 1) % block == 0;
            earlier_gaps = ends_block ? 0 : earlier_gaps + rho * gap;
            earlier_betas = ends_block ? 0 : earlier_betas + rho * beta;
        }
    }
    return sums;
}

static double signal_of(const ock_population *population, double *scratch)
{
    const ock_fixed_columns *fixed = population->cell.fixed;
    return fixed ? ock_fixed_variance(fixed, population->beta, scratch)
                 : ock_moments_of_gap(population, &(ock_model){0}, 1).variance;
}

/* The true terms are a uniform choice among the `count` columns listed. */
static void draw_slopes(const ock_sweep_cell *cell, ock_random *random, size_t *columns,
                        size_t count, double *beta)
{
    memset(beta, 0, cell->p * sizeof *beta);
    for (size_t i = 0; i < cell->nonzero; i++) {
        const size_t pick = i + ock_random_below(random, count - i), column = columns[pick];
        columns[pick] = columns[i];
        columns[i] = column;
        double effect = 0;
        ock_random_normals(random, 1, &effect);
        beta[column] = (cell->pattern == OCK_RANDOM_SIGNS ? copysign(1, effect) : effect) /
                       (cell->fixed ? cell->fixed->spreads[column] : 1);
    }
}

/* Each draw is scaled to a signal of variance `nonzero`, so that all have the cell's snr and sigma.
 * One whose terms cancel, as equal columns with opposite signs do, is drawn again. */
static ock_status draw_truth(const ock_population *population, double *beta, bool *is_true,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sweep_cell *cell = &population->cell;
    size_t *columns = OCK_NEW(&arena, size_t, cell->p), count = 0;
    double *scratch = OCK_NEW(&arena, double, cell->fixed ? cell->n : 0), signal = 0;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < cell->p; j++)
        if (!cell->fixed || cell->fixed->spreads[j] > 0)
            columns[count++] = j;
    for (ock_random random = cell->truth_stream; signal < cancelled_signal;) {
        draw_slopes(cell, &random, columns, count, beta);
        signal = signal_of(population, scratch);
    }
    for (size_t i = 0; i < cell->nonzero; i++) {
        beta[columns[i]] *= sqrt((double)cell->nonzero / signal);
        is_true[columns[i]] = true;
    }
    return OCK_OK;
}

ock_status ock_truth_set(const ock_population *population, double *beta, bool *is_true,
                         ock_error *error)
{
    if (ock_draws_truth(&population->cell))
        return draw_truth(population, beta, is_true, error);
    set_pattern(&population->cell, beta, is_true);
    return OCK_OK;
}
