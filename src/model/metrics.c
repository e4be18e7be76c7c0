#include "model/metrics.h"

#include <math.h>
#include <string.h>

#include "model/classify.h"
#include "model/ranked_pairs.h"
#include "prob/tails.h"

typedef struct {
    const ock_predictions *given;
    ock_family family;
    ock_targets targets;
    double quantile, weight;
    double *influences;    /* by row, on the metric in hand */
    double *probabilities; /* of one row's classes */
    double *totals;        /* by unit */
    ock_metrics *metrics;
} judging;

size_t ock_row_probabilities(const ock_sample *rows, const double *linear, size_t row,
                             double *probabilities)
{
    for (size_t k = 0; k < rows->data->classes; k++)
        probabilities[k] = linear[k * rows->count + row];
    return ock_class_probabilities(rows->data->classes, 1, probabilities);
}

/* The half-width of the interval, from the influences. */
static double reach_of(const judging *self)
{
    const ock_clusters units = self->given->units;
    double squares = 0;
    memset(self->totals, 0, units.count * sizeof(double));
    for (size_t i = 0; i < self->targets.rows; i++)
        self->totals[units.of[i]] += self->influences[i];
    for (size_t u = 0; u < units.count; u++)
        squares += self->totals[u] * self->totals[u];
    return units.count > 1 ? self->quantile * sqrt(squares) : NAN;
}

static void add(const judging *self, ock_metric metric)
{
    self->metrics->items[self->metrics->count++] = metric;
}

/* ---- Means over the rows ---- */

typedef double row_measure(const judging *self, const double *linear, size_t row);

static double squared_error(const judging *self, const double *linear, size_t row)
{
    const size_t classes = self->targets.classes;
    const double observed = self->targets.response[row];
    if (classes == 0)
        return pow(observed - self->family->mean(linear[row]), 2);
    double sum = 0;
    ock_row_probabilities(&self->given->rows, linear, row, self->probabilities);
    for (size_t k = 0; k < classes; k++)
        sum += pow(self->probabilities[k] - ((double)k == observed), 2);
    return sum;
}

static double is_right(const judging *self, const double *linear, size_t row)
{
    const size_t classes = self->targets.classes;
    const size_t likeliest =
        classes ? ock_row_probabilities(&self->given->rows, linear, row, self->probabilities)
                : linear[row] > 0;
    return (double)likeliest == self->targets.response[row];
}

/* Sets the influences too. */
static double mean_of(const judging *self, row_measure *measure, const double *linear)
{
    for (size_t i = 0; i < self->targets.rows; i++)
        self->influences[i] = measure(self, linear, i);
    const double mean = ock_targets_mean(&self->targets, self->influences);
    for (size_t i = 0; i < self->targets.rows; i++)
        self->influences[i] =
            ock_target_weight(&self->targets, i) * (self->influences[i] - mean) / self->weight;
    return mean;
}

/* A mean of squares is skewed, so its interval is found for its logarithm. */
static ock_metric mean_square(const judging *self, const char *name)
{
    const double baseline = mean_of(self, squared_error, self->given->null);
    const double mean = mean_of(self, squared_error, self->given->linear);
    const double factor = mean > 0 ? exp(reach_of(self) / mean) : 1;
    return (ock_metric){name, mean, mean / factor, mean * factor, baseline};
}

static void add_errors(const judging *self)
{
    const ock_metric error = mean_square(self, "rmse");
    add(self, (ock_metric){error.name, sqrt(error.estimate), sqrt(error.lower), sqrt(error.upper),
                           sqrt(error.baseline)});
    const ock_targets *targets = &self->targets;
    const double centre = ock_targets_mean(targets, targets->response);
    double variance = 0;
    for (size_t i = 0; i < targets->rows; i++)
        variance += ock_target_weight(targets, i) * pow(targets->response[i] - centre, 2);
    variance = variance > 0 ? variance / self->weight : NAN;
    for (size_t i = 0; i < targets->rows; i++)
        self->influences[i] = self->influences[i] / error.estimate -
                              ock_target_weight(targets, i) / self->weight *
                                  (pow(targets->response[i] - centre, 2) / variance - 1);
    const double left = error.estimate / variance, factor = left > 0 ? exp(reach_of(self)) : 1;
    add(self, (ock_metric){"r_squared", 1 - left, 1 - left * factor, 1 - left / factor,
                           1 - error.baseline / variance});
}

/* Wilson's (1927) interval, for as many rows as would give the same variance. */
static void add_accuracy(const judging *self)
{
    const double baseline = mean_of(self, is_right, self->given->null);
    const double share = mean_of(self, is_right, self->given->linear), spread = share * (1 - share);
    const double pull = spread > 1e-12 ? pow(reach_of(self), 2) / spread
                                       : pow(self->quantile, 2) / (double)self->given->units.count;
    const double centre = share + pull / 2, reach = sqrt(pull * (spread + pull / 4));
    add(self, (ock_metric){"accuracy", share, (centre - reach) / (1 + pull),
                           (centre + reach) / (1 + pull), baseline});
}

/* ---- Discrimination and calibration ---- */

/* Returns the strata of the pairs. */
static const double *strata_of_pairs(const judging *self, ock_arena *arena)
{
    enum { FEWEST_IN_SPLIT = 4 };
    const size_t rows = self->targets.rows, *splits = self->given->splits;
    if (!splits || self->targets.strata || rows < FEWEST_IN_SPLIT * (splits[rows - 1] + 1))
        return self->targets.strata;
    double *strata = OCK_NEW(arena, double, rows);
    for (size_t i = 0; strata && i < rows; i++)
        strata[i] = (double)splits[i];
    return strata;
}

/* An event is a failure at time 0, and any other row is censored then. */
static ock_status add_concordance(const judging *self, ock_arena *arena, ock_error *error)
{
    const ock_predictions *given = self->given;
    const bool binary = self->family->binary;
    ock_targets times = self->targets;
    if (binary) {
        times.status = times.response;
        times.response = OCK_NEW(arena, double, times.rows);
    }
    times.strata = strata_of_pairs(self, arena);
    OCK_CHECK_MEMORY(arena, error);
    double share = NAN, baseline = 0.5, counts[2] = {0, 0};
    if (times.offset)
        OCK_TRY(ock_concordant_share(&times, times.offset, &baseline, self->influences, error));
    OCK_TRY(ock_concordant_share(&times, given->risks ? given->risks : given->linear, &share,
                                 self->influences, error));
    if (isnan(share) && times.strata != self->targets.strata) { /* such as folds of one class */
        times.strata = NULL;
        OCK_TRY(ock_concordant_share(&times, given->risks, &share, self->influences, error));
    }
    for (size_t i = 0; binary && i < times.rows; i++)
        counts[times.status[i] != 0]++;
    for (size_t i = 0; binary && i < times.rows; i++)
        self->influences[i] /= sqrt(1 - 1 / counts[times.status[i] != 0]);
    /* Splits that chose no column tie their rows, which hides how much the share could vary. */
    const double untied =
        sqrt(share * (1 - share) / 3 * (1 / counts[0] + 1 / counts[1]) * (1 - fabs(2 * share - 1)));
    const double reach =
        fmax(reach_of(self), binary && given->is_tuned ? self->quantile * untied : 0);
    add(self, (ock_metric){binary ? "auc" : "c_index", share, share < reach ? 0 : share - reach,
                           share + reach > 1 ? 1 : share + reach, baseline});
    return OCK_OK;
}

/* The slope of a fit of the response on the linear predictor (Cox 1958), which is 1 if the
 * predictions are neither too extreme nor too timid. It is NaN if they do not vary. */
static ock_status add_calibration(const judging *self, ock_arena *arena, ock_error *error)
{
    const ock_targets *targets = &self->targets;
    const double *linear = self->given->risks ? self->given->risks : self->given->linear;
    double *values = OCK_NEW(arena, double, targets->rows), errors[2];
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < targets->rows; i++)
        values[i] = linear[i] - (targets->offset ? targets->offset[i] : 0);
    ock_dataset data;
    OCK_TRY(ock_dataset_of_matrix(targets->rows, 1, values, targets->response, self->family, arena,
                                  &data, error));
    data.offset = targets->offset;
    data.trials = targets->trials;
    data.status = targets->status;
    data.strata = targets->strata;
    data.breslow = targets->breslow;
    const ock_sample sample = {.data = &data, .count = data.rows, .weights = targets->weights};
    OCK_SCOPED(ock_path, fit);
    ock_metric slope = {"calibration_slope", NAN, NAN, NAN, NAN};
    ock_error cause; /* such as rows of one class alone */
    if (ock_estimate_model(&sample, NULL, 1, 1, &fit, &cause) == OCK_OK && fit.models->size == 1 &&
        !(fit.models->flags & (OCK_SEPARATED | OCK_UNCONVERGED))) {
        ock_covariance covariance;
        OCK_TRY(ock_sandwich_of(&sample, fit.models, fit.information, self->given->units, arena,
                                &covariance, error));
        OCK_TRY(ock_standard_errors(&covariance, fit.models, errors, error));
        slope.estimate = fit.models->slopes[0];
        slope.lower = slope.estimate - self->quantile * errors[1];
        slope.upper = slope.estimate + self->quantile * errors[1];
    }
    add(self, slope);
    return OCK_OK;
}

ock_status ock_metrics_of(const ock_predictions *predictions, double level, ock_metrics *metrics,
                          ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *rows = &predictions->rows;
    ock_family family = rows->data->family;
    const judging self = {predictions,
                          family,
                          ock_sample_targets(rows, &arena),
                          ock_normal_quantile(level / 2) * (predictions->is_tuned ? M_SQRT2 : 1),
                          ock_sample_total_weight(rows),
                          OCK_NEW(&arena, double, rows->count),
                          OCK_NEW(&arena, double, rows->data->classes),
                          OCK_NEW(&arena, double, predictions->units.count),
                          metrics};
    OCK_CHECK_MEMORY(&arena, error);
    metrics->count = 0;
    if (family->binary || family->survival)
        OCK_TRY(add_concordance(&self, &arena, error));
    if (ock_has_classes(family)) {
        add(&self, mean_square(&self, "brier"));
        add_accuracy(&self);
    } else if (!family->survival) {
        add_errors(&self);
    }
    return family->by_class ? OCK_OK : add_calibration(&self, &arena, error);
}
