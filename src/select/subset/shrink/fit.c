#include "select/subset/shrink/fit.h"

#include <math.h>
#include <string.h>

/* Nanoseconds for a row of a loss that is not quadratic, and for setting up a fit. */
static const double ROW_WORK = 8, FIT_WORK = 2000;
/* Products with several vectors share their reads of a column, and cost this share of one each. */
static const double SHARED_PRODUCT = 0.4;

void ock_shrunken_cross(ock_shrunken_fit *fit, ock_column_list list, ock_column_list others,
                        double *out)
{
    const ock_column_view *view = fit->view;
    ock_family family = view->sample->data->family;
    fit->work +=
        (double)others.count * (SHARED_PRODUCT * (double)list.count * fit->shrunken->product_work +
                                (double)view->length * (ock_is_by_row(family) ? 0.5 : ROW_WORK));
    if (ock_is_by_row(family)) {
        ock_view_cross(view, list, others, fit->curvatures, out);
        return;
    }
    double *column = fit->scratch, *image = column + view->length;
    for (size_t b = 0; b < others.count; b++) {
        ock_view_read(view, others.columns[b], column);
        ock_hessian_apply(family, &fit->shrunken->targets, fit->curvatures, column, image);
        ock_view_dots(view, list, ock_one_vector(image), out + b * list.count);
    }
}

static void evaluate_rows(ock_shrunken_fit *fit, const double *coefficients)
{
    const ock_targets *targets = &fit->shrunken->targets;
    ock_family family = fit->view->sample->data->family;
    for (size_t i = 0; i < targets->rows; i++)
        fit->linear[i] = fit->origin ? fit->origin[i] : 0;
    ock_view_combine(fit->view, fit->list, coefficients, ock_one_vector(fit->linear));
    fit->loss = family->evaluate(targets, fit->linear, fit->residuals, fit->curvatures);
    fit->work += 2 * (double)fit->list.count * fit->shrunken->product_work +
                 (double)targets->rows * (family->quadratic ? 1 : ROW_WORK);
}

/* The penalty makes a minimum sure, so no move of a predictor needs watching. */
static void evaluate(ock_objective *objective, const double *coefficients, ock_derivatives *at)
{
    ock_shrunken_fit *fit = (ock_shrunken_fit *)objective;
    const size_t order = objective->order;
    const bool has_information = fit->view->sample->data->family->quadratic && !isnan(fit->loss);
    evaluate_rows(fit, coefficients);
    ock_view_dots(fit->view, fit->list, ock_one_vector(fit->residuals), at->score);
    if (!has_information)
        ock_shrunken_cross(fit, fit->list, fit->list, at->information);
    at->value = fit->loss;
    for (size_t j = 0; j < order; j++) {
        at->value += fit->penalties[j] * coefficients[j] * coefficients[j];
        at->score[j] -= fit->penalties[j] * coefficients[j];
        at->information[j * (order + 1)] += has_information ? 0 : fit->penalties[j];
    }
}

static void accept(ock_objective *objective)
{
    (void)objective;
}

/* A loss that ignores the intercept leaves it at 0, once it has a penalty. */
static void list_columns(ock_shrunken_fit *fit, ock_column_list list, size_t *columns)
{
    const ock_dataset *data = fit->view->sample->data;
    for (size_t i = 0; i < list.count; i++) {
        columns[i] = list.columns[i];
        fit->penalties[i] = ock_penalty_of(fit->shrunken, data, columns[i]);
    }
    columns[list.count] = data->column_count;
    fit->penalties[list.count] = data->family->shift_invariant ? fit->shrunken->weight : 0;
    fit->list = (ock_column_list){list.count + 1, columns};
}

bool ock_fit_shrunken(const ock_shrunken *shrunken, const ock_column_view *view,
                      ock_column_list list, const double *origin, ock_arena *arena,
                      ock_shrunken_fit *fit)
{
    static const ock_objective_ops ops = {.evaluate = evaluate, .accept = accept};
    const ock_targets *targets = &shrunken->targets;
    ock_family family = view->sample->data->family;
    const size_t order = list.count + 1, length = view->length;
    *fit = (ock_shrunken_fit){
        .base = {&ops, order, shrunken->weight, shrunken->weight / (double)targets->rows},
        .shrunken = shrunken,
        .view = view,
        .penalties = OCK_NEW(arena, double, order),
        .origin = origin ? origin : targets->offset,
        .loss = NAN,
        .linear = OCK_NEW(arena, double, length),
        .residuals = OCK_NEW(arena, double, length),
        .curvatures = OCK_NEW(arena, double, length + ock_curvature_size(family, targets)),
        .scratch = OCK_NEW(arena, double, ock_is_by_row(family) ? 0 : 2 * length),
        .work = FIT_WORK};
    size_t *columns = OCK_NEW(arena, size_t, order);
    fit->newton = ock_newton_make(&fit->base, arena);
    if (arena->failed)
        return false;
    list_columns(fit, list, columns);
    if (!origin && !family->shift_invariant)
        family->null_fit(targets, &fit->newton.coefficients[list.count]);
    ock_newton_evaluate(&fit->newton);
    fit->converged = ock_newton_run(&fit->newton) != OCK_NEWTON_FAILED;
    evaluate_rows(fit, fit->newton.coefficients);
    return !view->arena->failed;
}
