#include "model/held_out.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "model/predict.h"

static const double GREATEST_LOGIT = 11.512915464920228; /* of the probability 1 - 1e-5 */

static ock_status join_samples(const ock_sample *training, const ock_sample *held_out,
                               ock_arena *arena, ock_held_out *scoring, ock_error *error)
{
    const size_t count = training->count + held_out->count;
    size_t *rows = OCK_NEW(arena, size_t, count);
    size_t *positions = OCK_NEW(arena, size_t, training->count);
    double *weights = training->weights ? OCK_NEW(arena, double, count) : NULL;
    OCK_CHECK_MEMORY(arena, error);
    bool is_whole = count == training->data->rows; /* and so can be read in place */
    for (size_t at = 0, t = 0, h = 0; at < count; at++) {
        const bool trains =
            h == held_out->count ||
            (t < training->count && ock_sample_row(training, t) <= ock_sample_row(held_out, h));
        const ock_sample *from = trains ? training : held_out;
        const size_t position = trains ? t++ : h++;
        if (trains)
            positions[position] = at;
        rows[at] = ock_sample_row(from, position);
        is_whole &= rows[at] == at;
        if (weights)
            weights[at] = ock_sample_weight(from, position);
    }
    scoring->rows = (ock_sample){
        .data = training->data, .count = count, .rows = is_whole ? NULL : rows, .weights = weights};
    scoring->training_positions = positions;
    scoring->training = ock_sample_targets(training, arena);
    return OCK_OK;
}

ock_status ock_held_out_prepare(const ock_sample *training, const ock_sample *held_out,
                                ock_arena *arena, ock_held_out *scoring, ock_error *error)
{
    ock_family family = held_out->data->family;
    *scoring = (ock_held_out){.rows = *held_out, .weight = ock_sample_total_weight(held_out)};
    if (family->survival)
        OCK_TRY(join_samples(training, held_out, arena, scoring, error));
    scoring->targets = ock_sample_targets(&scoring->rows, arena);
    const size_t size = scoring->rows.count * ock_predictors(held_out->data->classes);
    scoring->linear = OCK_NEW(arena, double, size);
    scoring->residuals = OCK_NEW(arena, double, size);
    scoring->curvatures = OCK_NEW(arena, double, ock_curvature_size(family, &scoring->targets));
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* By bisection, which needs no room. */
static double median_of(size_t count, const double *values)
{
    enum { HALVINGS = 60 };
    double median = 0, reach = fabs(values[cblas_idamax((int)count, values, 1)]);
    for (int i = 0; i < HALVINGS; i++) {
        size_t below = 0;
        for (size_t row = 0; row < count; row++)
            below += values[row] < median;
        reach /= 2;
        median += 2 * below > count ? -reach : reach;
    }
    return median;
}

/* Keeps probabilities about 1e-5 from 0 and 1, expected counts above that, and hazards within that
 * factor of their median. */
static void bound_predictors(const ock_sample *rows, const double *linear, double *bounded)
{
    ock_family family = rows->data->family;
    const size_t count = rows->count, classes = rows->data->classes;
    const bool is_count = !family->survival && strcmp(family->link_name, "logit") != 0;
    double centre = family->survival && count > 0 ? median_of(count, linear) : 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < classes; k++)
            centre = k == 0 ? linear[i] : fmax(centre, linear[k * count + i]);
        const double most = is_count ? INFINITY : centre + GREATEST_LOGIT;
        for (size_t at = i; at < count * ock_predictors(classes); at += count)
            bounded[at] = fmax(centre - GREATEST_LOGIT, fmin(linear[at], most));
    }
}

bool ock_is_held_out_bounded(const ock_model *model)
{
    return model->lambda > 0 && model->flags & OCK_SEPARATED;
}

void ock_predict_held_out(const ock_model *model, const ock_sample *rows, double *linear)
{
    ock_predict_linear(model, rows, linear);
    if (ock_is_held_out_bounded(model))
        bound_predictors(rows, linear, linear);
}

double ock_held_out_loss_at(ock_held_out *scoring, const double *linear, double theta)
{
    ock_family family = scoring->rows.data->family;
    double *residuals = scoring->residuals;
    scoring->targets.theta = theta;
    if (scoring->is_bounded) {
        bound_predictors(&scoring->rows, linear, scoring->linear);
        linear = scoring->linear;
    }
    double loss = family->evaluate(&scoring->targets, linear, residuals, scoring->curvatures);
    if (scoring->training_positions) {
        for (size_t i = 0; i < scoring->training.rows; i++)
            residuals[i] = linear[scoring->training_positions[i]];
        loss -= family->evaluate(&scoring->training, residuals, residuals, scoring->curvatures);
    }
    return scoring->weight > 0 ? loss / scoring->weight : NAN;
}

double ock_held_out_loss(ock_held_out *scoring, const ock_model *model)
{
    if (scoring->rows.gram && !scoring->training_positions)
        return ock_mean_loss(model, &scoring->rows);
    ock_predict_held_out(model, &scoring->rows, scoring->linear);
    return ock_held_out_loss_at(scoring, scoring->linear, model->theta);
}
