#include "study/sweep/population.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/exponential.h"
#include "kernel/normals.h"
#include "model/predict.h"
#include "study/sweep/binary.h"
#include "study/sweep/curve.h"
#include "study/sweep/fixed.h"
#include "study/sweep/truth.h"

/* Past this a probability is 0 or 1 for every purpose. */
static const double largest_log_odds = 200;

/* The linear predictor is the signal over sigma; in a quadratic family sigma scales the noise. */
static void settle_sigma(ock_population *population)
{
    ock_sweep_cell *cell = &population->cell;
    const double unit = cell->family->latent_variance > 0 ? cell->family->latent_variance : 1;
    if (ock_draws_truth(cell))
        population->signal = (double)cell->nonzero; /* without each draw's rounding */
    if (isnan(cell->sigma))
        cell->sigma = population->signal > 0 ? sqrt(population->signal / cell->snr / unit) : 1;
    else
        cell->snr = population->signal / (unit * cell->sigma * cell->sigma);
    population->noise = cell->sigma * cell->sigma;
    population->null_risk = population->signal;
}

static double true_variance(const ock_population *population)
{
    return population->signal / population->cell.sigma / population->cell.sigma;
}

/* Sets the intercept, or the rate of censoring, that gives the cell's mean or censored share. */
static void settle_level(ock_population *population)
{
    const ock_sweep_cell *cell = &population->cell;
    const double variance = true_variance(population);
    population->noise = 0;
    population->null_risk = variance;
    if (cell->family->binary) {
        population->level = ock_binary_level(cell->mean, variance);
        population->noise = ock_binary_noise(population->level, variance);
        population->null_risk = cell->mean * (1 - cell->mean) - population->noise;
    } else if (cell->family->survival) {
        population->censoring_level =
            cell->censoring > 0 ? ock_binary_level(cell->censoring, variance) : -INFINITY;
    } else if (!cell->family->by_class) {
        population->level = log(cell->mean) - variance / 2;
    }
}

static ock_status make_linear(ock_population *population, bool *is_true, ock_arena *arena,
                              ock_error *error)
{
    double *beta = OCK_NEW(arena, double, population->cell.p);
    OCK_CHECK_MEMORY(arena, error);
    population->beta = beta;
    OCK_TRY(ock_truth_set(population, beta, is_true, error));
    for (size_t j = 0; j < population->cell.p; j++)
        population->nonzero_slopes += beta[j] != 0;
    if (population->cell.fixed)
        return OCK_OK;
    population->signal = ock_moments_of_gap(population, &(ock_model){0}, 1).variance;
    settle_sigma(population);
    if (!population->cell.family->quadratic)
        settle_level(population);
    return OCK_OK;
}

double ock_true_slope(const ock_population *population, size_t column)
{
    const ock_sweep_cell *cell = &population->cell;
    return cell->classes > 0
               ? NAN
               : population->beta[column] / (cell->family->quadratic ? 1 : cell->sigma);
}

ock_status ock_draw_make(const ock_sweep_cell *cell, ock_arena *arena, ock_draw *draw,
                         ock_error *error)
{
    *draw = (ock_draw){.x = cell->fixed ? NULL : OCK_NEW(arena, double, cell->n * cell->p),
                       .y = OCK_NEW(arena, double, cell->n),
                       .status = cell->family->survival ? OCK_NEW(arena, double, cell->n) : NULL,
                       .linear = OCK_NEW(arena, double, cell->n *ock_predictors(cell->classes))};
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_dataset_of_matrix(cell->n, cell->p, cell->fixed ? cell->fixed->x : draw->x, draw->y,
                                  cell->family, arena, &draw->data, error));
    draw->data.status = draw->status;
    draw->data.classes = cell->classes;
    return OCK_OK;
}

/* Multiplies independent columns by the symmetric root of the matrix of equal correlations. */
static void correlate_block(double rho, size_t rows, size_t width, double *x)
{
    const double own = sqrt(1 - rho);
    const double shared = (sqrt(1 + (double)(width - 1) * rho) - own) / (double)width;
    for (size_t i = 0; i < rows; i++) {
        double sum = 0;
        for (size_t j = 0; j < width; j++)
            sum += x[j * rows + i];
        for (size_t j = 0; j < width; j++)
            x[j * rows + i] = own * x[j * rows + i] + shared * sum;
    }
}

/* Adds the rows' signals to `linear`. With classes, the true terms serve each in turn. */
static void draw_columns(const ock_population *population, size_t rows, ock_random *random,
                         double *x, double *linear)
{
    const double rho = population->cell.rho, fresh = sqrt(1 - rho * rho);
    const size_t predictors = ock_predictors(population->cell.classes),
                 block = population->cell.block;
    OCK_ISA_PICK(ock_normals)(random, rows * population->cell.p, x);
    for (size_t j = 0, used = 0; j < population->cell.p; j++) {
        double *column = x + j * rows;
        if (block > 0 && j % block == 0 && rho != 0)
            correlate_block(rho, rows, ock_min(block, population->cell.p - j), column);
        if (block == 0 && j > 0 && rho != 0)
            for (size_t i = 0; i < rows; i++)
                column[i] = rho * x[(j - 1) * rows + i] + fresh * column[i];
        if (population->beta[j] != 0)
            cblas_daxpy((int)rows, population->beta[j], column, 1,
                        linear + used++ % predictors * rows, 1);
    }
}

static void draw_signal(const ock_population *population, ock_random *random, double *x,
                        double *linear)
{
    const ock_sweep_cell *cell = &population->cell;
    if (population->basis)
        memcpy(x, population->basis, cell->n * cell->p * sizeof *x);
    if (population->fixed_signal)
        cblas_daxpy((int)(cell->n * ock_predictors(cell->classes)), 1, population->fixed_signal, 1,
                    linear, 1);
    else
        draw_columns(population, cell->n, random, x, linear);
}

static void signal_to_linear(const ock_population *population, size_t rows, double *linear)
{
    for (size_t i = 0; i < rows * ock_predictors(population->cell.classes); i++)
        linear[i] = population->level + linear[i] / population->cell.sigma;
}

/* Each row is censored at a time that has one hazard for all. */
static void censor(const ock_population *population, const ock_targets *law, ock_random *random,
                   ock_draw *draw)
{
    for (size_t i = 0; i < law->rows; i++) {
        const double limit = population->cell.family->draw(law, &population->censoring_level,
                                                           ock_random_uniform(random));
        draw->status[i] = draw->y[i] <= limit;
        draw->y[i] = fmin(draw->y[i], limit);
    }
}

/* The columns are those that normal noise would have had. */
static void draw_with_other_noise(const ock_population *population, ock_random *random,
                                  ock_draw *draw)
{
    const ock_sweep_cell *cell = &population->cell;
    OCK_ISA_PICK(ock_normals)(random, cell->n, draw->linear);
    memset(draw->y, 0, cell->n * sizeof(double));
    draw_signal(population, random, draw->x, draw->y);
    ock_shape_noise(cell->noise_law, cell->fixed ? cell->fixed->x : draw->x,
                    population->first_spread, random, cell->n, draw->linear);
    cblas_daxpy((int)cell->n, cell->sigma, draw->linear, 1, draw->y, 1);
}

/* The noise is drawn first, so that it does not depend on the number of columns. */
void ock_population_draw(const ock_population *population, ock_random *random, ock_draw *draw)
{
    const ock_sweep_cell *cell = &population->cell;
    if (cell->noise_law.kind != OCK_NOISE_NORMAL) {
        draw_with_other_noise(population, random, draw);
        return;
    }
    if (cell->family->quadratic) {
        OCK_ISA_PICK(ock_normals)(random, cell->n, draw->y);
        cblas_dscal((int)cell->n, cell->sigma, draw->y, 1);
        draw_signal(population, random, draw->x, draw->y);
        return;
    }
    for (size_t i = 0; i < cell->n; i++)
        draw->y[i] = ock_random_uniform(random);
    memset(draw->linear, 0, cell->n * ock_predictors(cell->classes) * sizeof(double));
    draw_signal(population, random, draw->x, draw->linear);
    signal_to_linear(population, cell->n, draw->linear);
    const ock_targets law = {.rows = cell->n, .classes = cell->classes, .theta = cell->theta};
    for (size_t i = 0; i < cell->n; i++)
        draw->y[i] = cell->family->draw(&law, draw->linear + i, draw->y[i]);
    if (cell->family->survival)
        censor(population, &law, random, draw);
}

static void to_means(const ock_sweep_cell *cell, size_t rows, double *values)
{
    for (size_t i = 0; cell->classes > 0 && i < rows; i++)
        ock_class_probabilities(cell->classes, rows, values + i);
    if (!cell->family->binary)
        return;
    OCK_ISA_PICK(ock_exponentials)(rows, values, largest_log_odds, values);
#pragma omp simd
    for (size_t i = 0; i < rows; i++)
        values[i] /= 1 + values[i];
}

/* From the true probabilities of one outcome at the first `count` probes. */
static void add_noise(ock_population *population, const double *truth, size_t count)
{
    ock_tally spread = {0};
    for (size_t i = 0; i < count; i++)
        ock_tally_add(&spread, truth[i], population->probes.weights[i]);
    population->null_risk += spread.squares;
    population->noise += spread.mean * (1 - spread.mean) - spread.squares;
}

static ock_status make_curve(ock_population *population, bool *is_true, ock_arena *arena,
                             ock_error *error)
{
    double *truth = NULL;
    for (size_t j = 0; j < population->cell.p; j++)
        is_true[j] = j < population->cell.nonzero;
    OCK_TRY(ock_curve_lay_out(population, &truth, arena, error));
    settle_sigma(population);
    if (population->cell.family->quadratic)
        return OCK_OK;
    signal_to_linear(population, population->probes.data.rows, truth);
    to_means(&population->cell, population->probes.data.rows, truth);
    population->null_risk = population->noise = 0;
    add_noise(population, truth, OCK_CURVE_NODES);
    return OCK_OK;
}

/* A design's rows are its probes. */
static ock_status make_fixed(ock_population *population, bool *is_true, ock_arena *arena,
                             ock_error *error)
{
    const ock_sweep_cell *cell = &population->cell;
    double *truth = NULL;
    OCK_TRY(make_linear(population, is_true, arena, error));
    OCK_TRY(ock_fixed_lay_out(population, &truth, arena, error));
    settle_sigma(population);
    if (cell->family->quadratic)
        return OCK_OK;
    ock_fixed_settle_level(population);
    signal_to_linear(population, cell->n, truth);
    to_means(cell, cell->n, truth);
    const bool has_classes = ock_has_classes(cell->family);
    population->noise = 0;
    population->null_risk = has_classes ? 0 : true_variance(population);
    for (size_t k = 0; has_classes && k < ock_predictors(cell->classes); k++)
        add_noise(population, truth + k * cell->n, cell->n);
    return OCK_OK;
}

ock_status ock_population_make(const ock_sweep_cell *cell, ock_arena *arena,
                               ock_population *population, ock_error *error)
{
    bool *is_true = OCK_NEW(arena, bool, cell->p);
    OCK_CHECK_MEMORY(arena, error);
    *population = (ock_population){.cell = *cell, .is_true = is_true, .first_spread = 1};
    if (cell->fixed)
        return make_fixed(population, is_true, arena, error);
    return (cell->curve.count ? make_curve : make_linear)(population, is_true, arena, error);
}

ock_status ock_population_draw_probes(ock_population *population, uint64_t seed, ock_arena *arena,
                                      ock_error *error)
{
    const ock_sweep_cell *cell = &population->cell;
    const size_t rows = OCK_BINARY_PROBES;
    if (population->probes.data.rows > 0)
        return OCK_OK;
    double *x = OCK_NEW(arena, double, rows * cell->p), *weights = OCK_NEW(arena, double, rows);
    double *truth = OCK_NEW(arena, double, rows *ock_predictors(cell->classes));
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_dataset_of_matrix(rows, cell->p, x, truth, cell->family, arena,
                                  &population->probes.data, error));
    ock_random random = ock_random_stream(seed, "sweep probes", 0);
    draw_columns(population, rows, &random, x, truth);
    signal_to_linear(population, rows, truth);
    to_means(cell, rows, truth);
    for (size_t i = 0; i < rows; i++)
        weights[i] = 1 / (double)rows;
    population->probes.weights = weights;
    population->null_risk = cell->classes > 0 ? 0 : population->null_risk;
    for (size_t k = 0; k < cell->classes; k++)
        add_noise(population, truth + k * rows, rows);
    return OCK_OK;
}

void ock_population_probe(const ock_population *population, const ock_model *model, size_t count,
                          double *means)
{
    const ock_sample rows = {.data = &population->probes.data, .count = count};
    ock_predict_linear(model, &rows, means);
    if (population->cell.family->shift_invariant) {
        const double intercept = ock_model_intercept(model);
        for (size_t i = 0; i < count; i++)
            means[i] -= intercept;
    }
    to_means(&population->cell, count, means);
}

static double risk_at_probes(const ock_population *population, const ock_model *model, size_t count)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t values = count * ock_predictors(model->classes);
    double *means = OCK_NEW(&arena, double, values), risk = 0;
    if (!means)
        return NAN;
    ock_population_probe(population, model, count, means);
    for (size_t i = 0; i < values; i++) {
        const double gap = means[i] - population->probes.data.response[i];
        risk += population->probes.weights[i % count] * gap * gap;
    }
    return risk;
}

double ock_population_risk(const ock_population *population, const ock_model *model)
{
    const ock_sweep_cell *cell = &population->cell;
    if (cell->fixed)
        return risk_at_probes(population, model, cell->n);
    if (!population->beta || cell->classes > 0)
        return risk_at_probes(population, model,
                              population->beta ? OCK_BINARY_PROBES : OCK_CURVE_NODES);
    const double intercept = ock_model_intercept(model);
    if (cell->family->binary) {
        const ock_joint_moments fitted = ock_moments_of_gap(population, model, 0);
        return ock_binary_risk((ock_log_odds){true_variance(population), intercept, fitted.variance,
                                              fitted.covariance / cell->sigma, population->level});
    }
    const double shift = cell->family->shift_invariant ? 0 : intercept - population->level;
    const double scale = cell->family->quadratic ? 1 : 1 / cell->sigma;
    return shift * shift + ock_moments_of_gap(population, model, scale).variance;
}
