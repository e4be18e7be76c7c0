/* The score S = Σ u (y - μ), for the column's residual u, is a sum of independent terms whose
 * cumulant generating function K is known. The saddlepoint approximation turns that into tails with
 * a small relative error, however skewed S is (Dey, Schmidt, Abecasis and Lee 2017). With a
 * canonical link, K(t) is t S plus half the rise in loss as the predictor moves by t u. */
#include "select/screen/score.h"

#include <cblas.h>
#include <math.h>

#include "model/glm.h"
#include "model/least_squares.h"
#include "model/predict.h"
#include "prob/tails.h"

enum { MOST_ITERATIONS = 100 };

/* Of the rise in t s - K(t) that a step promises. */
static const double TOLERANCE = 1e-9;
/* A second tail this far below the first, in logarithms, is left out. */
static const double NEGLIGIBLE = 15;
/* A score of whole steps is treated as discrete if its variance is below this many squared steps.
 * Above that, a correction for continuity would only cost power. */
static const double DISCRETE_VARIANCE = 4;

typedef struct {
    const ock_score_data *data;
    double *residuals, *curvatures;
    double loss, score, variance; /* at the null model */
    double reach;                 /* the largest |u| */
    double step;                  /* between the values that the score can take; 0 if continuous */
} distribution;

typedef struct {
    double value, slope, curvature;
} cumulants;

/* Half the loss, and its derivatives, as the predictor moves by t u. */
static cumulants loss_at(const distribution *self, double t)
{
    const ock_score_data *data = self->data;
    const double *u = data->adjusted;
    double *residuals = self->residuals, slope = 0, curvature = 0;
#pragma omp simd
    for (size_t i = 0; i < data->targets.rows; i++)
        residuals[i] = data->linear[i] + t * u[i];
    const double loss =
        data->family->evaluate(&data->targets, residuals, residuals, self->curvatures);
#pragma omp simd reduction(+ : slope, curvature)
    for (size_t i = 0; i < data->targets.rows; i++) {
        slope -= u[i] * residuals[i];
        curvature += u[i] * u[i] * self->curvatures[i];
    }
    return (cumulants){loss / 2, slope, curvature};
}

/* The formula of Barndorff-Nielsen (1986), with the second continuity correction of Daniels (1987).
 * At the edge of the score's range it fails, and there Chernoff's bound is exact. */
static double tail_at_saddlepoint(const distribution *self, double t, double exponent,
                                  double curvature)
{
    const double length = self->step > 0 ? 2 * sinh(t * self->step / 2) / self->step : t;
    const double w = sqrt(2 * exponent), deviate = w + log(length * sqrt(curvature) / w) / w;
    return deviate > 0 ? fmin(ock_normal_log_p(deviate) - M_LN2, -exponent) : -exponent;
}

/* log P(side S >= point), for a positive point. Newton's method finds the t with K'(t) = point
 * inside a bracket. It gives up once Chernoff's bound is under `floor`. */
static double log_tail(const distribution *self, double side, double point, double floor)
{
    double t = 0, low = 0, high = INFINITY, exponent = 0, change = point / self->variance;
    for (int iteration = 0; iteration < MOST_ITERATIONS && -exponent > floor; iteration++) {
        t += fmin(change, fmax(2 / self->reach, t));
        t = t > low && t < high ? t : (low + high) / 2;
        const cumulants at = loss_at(self, side * t);
        const double gap = point - side * (self->score + at.slope);
        exponent = t * (point - side * self->score) - (at.value - self->loss);
        change = gap / at.curvature;
        if (gap * change < TOLERANCE)
            return tail_at_saddlepoint(self, t, exponent, at.curvature);
        *(gap > 0 ? &low : &high) = t;
    }
    return -fmax(exponent, 0);
}

static bool is_whole(double value)
{
    return fabs(value - rint(value)) < 1e-6;
}

/* The gap between the column's two least values, if it makes the score discrete; else 0. */
static double find_step(const distribution *self)
{
    const ock_score_data *data = self->data;
    double least = INFINITY, next = INFINITY;
    for (size_t i = 0; i < data->targets.rows; i++) {
        const double value = data->values[i];
        if (value < next && value != least) {
            next = value < least ? least : value;
            least = value < least ? value : least;
        }
    }
    const double step = next - least;
    if (!(self->variance < DISCRETE_VARIANCE * step * step) || fabs(self->score) < 0.75 * step)
        return 0;
    for (size_t i = 0; i < data->targets.rows; i++)
        if (data->values[i] > least && !(is_whole((data->values[i] - least) / step) &&
                                         is_whole(ock_target_weight(&data->targets, i))))
            return 0;
    return step;
}

ock_status ock_saddlepoint_test(const ock_score_data *data, ock_test *test, ock_error *error)
{
    const size_t n = data->targets.rows;
    OCK_SCOPED(ock_arena, arena);
    distribution self = {data, OCK_NEW(&arena, double, n), OCK_NEW(&arena, double, n), .step = 0};
    OCK_CHECK_MEMORY(&arena, error);
    const cumulants null = loss_at(&self, 0);
    self.loss = null.value;
    self.score = -null.slope;
    self.variance = null.curvature;
    test->statistic = self.score / sqrt(self.variance);
    test->log_p = ock_normal_log_p(test->statistic);
    if (!(fabs(test->statistic) >= OCK_NORMAL_SCORES))
        return OCK_OK;
    self.reach = fabs(data->adjusted[cblas_idamax((int)n, data->adjusted, 1)]);
    const double step = self.step = find_step(&self);
    const double size = fabs(self.score), side = copysign(1, self.score);
    const double opposite = step > 0 ? ceil(2 * size / step - 1e-6) * step - size : size;
    const double near = log_tail(&self, side, size - step / 2, -INFINITY);
    const double far = log_tail(&self, -side, opposite - step / 2, near - NEGLIGIBLE);
    const double both = fmax(near, far) + log1p(exp(-fabs(near - far)));
    test->log_p = fmin(far < near - NEGLIGIBLE ? near : both, 0);
    test->statistic = side * ock_normal_deviate(test->log_p);
    return OCK_OK;
}

/* ---- The plain way to u ---- */

/* Replaces `values`, by position, by their residuals on the kept columns under `weights`. Sets
 * `explained` to the weighted mean square of the fit. */
static ock_status adjust(const ock_sample *sample, const double *weights, double *values,
                         double *explained, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    double *by_row = OCK_NEW(&arena, double, sample->data->rows);
    double *fitted = OCK_NEW(&arena, double, sample->count);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < sample->count; i++)
        by_row[ock_sample_row(sample, i)] = values[i];
    ock_dataset data = *sample->data;
    data.response = by_row;
    const ock_sample weighted = {&data, sample->count, sample->rows, weights, .gram = NULL};
    OCK_TRY(ock_least_squares(&weighted, NULL, data.column_count - 1, 1, 0, &path, error));
    ock_predict_columns(path.models, &weighted, fitted);
    const double total = ock_sample_total_weight(&weighted);
    *explained = 0;
    for (size_t i = 0; i < sample->count; i++) {
        values[i] = path.models->flags & OCK_PERFECT ? 0 : values[i] - fitted[i];
        *explained += weights[i] * fitted[i] * fitted[i] / total;
    }
    return OCK_OK;
}

/* Sets the working weights, and turns `residuals` into the working ones. */
static void linearise(const ock_score_data *data, double *residuals, double *weights)
{
    data->family->evaluate(&data->targets, data->linear, residuals, weights);
    for (size_t i = 0; i < data->targets.rows; i++) {
        weights[i] = fmax(weights[i], 1e-200);
        residuals[i] /= weights[i];
    }
}

ock_status ock_score_test(const ock_null *null, const ock_sample *sample, ock_test *test,
                          ock_error *error)
{
    const size_t n = sample->count, kept = null->kept.column_count;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, refit);
    double *linear = OCK_NEW(&arena, double, n), *weights = OCK_NEW(&arena, double, n);
    double *adjusted = OCK_NEW(&arena, double, n), *scratch = OCK_NEW(&arena, double, n);
    ock_score_data data = {null->kept.family, ock_sample_targets(sample, &arena), linear,
                           .adjusted = adjusted};
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < n; i++)
        linear[i] = null->linear[ock_sample_row(sample, i)];
    linearise(&data, scratch, weights);
    double drift = 0, unused = 0;
    if (n < null->sample.count)
        OCK_TRY(adjust(sample, weights, scratch, &drift, error));
    if (drift > OCK_MOST_DRIFT) {
        OCK_TRY(ock_glm_fit(sample, NULL, kept, (ock_glm_options){0}, 0, &refit, error));
        ock_predict_linear(refit.models, sample, linear);
        linearise(&data, scratch, weights);
    }
    if ((refit.count > 0 ? refit : null->fit).models->loss == 0)
        return OCK_OK;
    data.values = ock_sample_read(sample, kept, 0, n, scratch);
    const ock_moments moments = OCK_ISA_PICK(ock_columns)->moments(n, data.values, weights);
    OCK_ISA_PICK(ock_columns)
        ->standardise(n, data.values, moments.mean, moments.squares > 0, NULL, adjusted);
    OCK_TRY(adjust(sample, weights, adjusted, &unused, error));
    return ock_saddlepoint_test(&data, test, error);
}
