#include "select/ridge/fits.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/logit.h"

enum { SLAB_ROWS = 4096 };

static const double promised_kkt = 1e-6;
/* Rounding may excuse a larger kkt while it moves the coefficients by less than this share. */
static const double most_rounding_error = 1e-5;

ock_status ock_ridge_fits_make(const ock_ridge_problem *problem, ock_numbers lambdas,
                               ock_arena *arena, ock_ridge_fits *fits, ock_error *error)
{
    *fits = (ock_ridge_fits){.lambdas = lambdas,
                             .each = OCK_NEW(arena, ock_ridge_fit, lambdas.count),
                             .coefficients =
                                 OCK_NEW_DENSE(arena, double, problem->size *lambdas.count)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t s = 0; s < lambdas.count; s++)
        fits->each[s] = (ock_ridge_fit){.level = problem->level, .df = (double)problem->size};
    return OCK_OK;
}

/* Replaces one fit's [Z U] times its coefficients by the residuals that give the gradient, and
 * returns the loss. A logistic `view` has no weights in its columns. */
static double find_residuals(const ock_ridge_problem *view, const double *response, double level,
                             double *fitted)
{
    const size_t rows = view->sample.count;
    if (view->sample.data->family == OCK_GAUSSIAN) {
        for (size_t i = 0; i < rows; i++)
            fitted[i] = response[i] - fitted[i];
        return view->weight * cblas_ddot((int)rows, fitted, 1, fitted, 1);
    }
    const double root = sqrt(view->weight);
    for (size_t i = 0; i < rows; i++)
        fitted[i] = level + root * fitted[i];
    const double deviance =
        OCK_ISA_PICK(ock_logit)(rows, fitted, response, view->sample.weights, fitted, NULL);
    cblas_dscal((int)rows, 1 / root, fitted, 1);
    return deviance;
}

/* Adds some positions' share to the losses and, unless NULL, to the gradients. */
static ock_status assess_slab(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                              const ock_sample *sample, ock_stretch slab, double *losses,
                              double *gradients, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t count = fits->lambdas.count, size = problem->size;
    const bool linear = sample->data->family == OCK_GAUSSIAN;
    size_t *rows = OCK_NEW(&arena, size_t, slab.count);
    ock_ridge_problem view = *problem;
    view.sample = (ock_sample){.data = sample->data,
                               .count = slab.count,
                               .rows = sample->rows || slab.first > 0 ? rows : NULL,
                               .weights = sample->weights ? sample->weights + slab.first : NULL};
    view.roots = linear ? ock_sample_root_weights(&view.sample, &arena) : NULL;
    double *response = OCK_NEW(&arena, double, slab.count);
    double *fitted = OCK_NEW(&arena, double, slab.count *count);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < slab.count; i++) {
        rows[i] = ock_sample_row(sample, slab.first + i);
        response[i] = sample->data->response[rows[i]];
    }
    if (linear)
        ock_ridge_response(&view, response);
    OCK_TRY(ock_ridge_multiply(&view, size, false, count, fits->coefficients, fitted, error));
    for (size_t s = 0; s < count; s++)
        losses[s] += find_residuals(&view, response, fits->each[s].level, fitted + s * slab.count);
    return ock_ridge_multiply(&view, size, true, gradients ? count : 0, fitted, gradients, error);
}

/* With the slopes and then -1 in `slopes`, and the cross-products times that in `products`. NaN if
 * over five digits cancel. */
static double loss_from_gram(const ock_ridge_problem *problem, const ock_gram *gram,
                             const double *slopes, const double *products)
{
    const size_t order = gram->order;
    const double squares = cblas_ddot((int)order, slopes, 1, products, 1);
    double bias = gram->means[order - 1] - problem->level, scale = gram->cross[order * order - 1];
    for (size_t j = 0; j < problem->size; j++) {
        const size_t column = problem->columns[j];
        bias -= slopes[column] * (gram->means[column] - problem->centres[j]);
        scale += slopes[column] * slopes[column] * gram->cross[column * (order + 1)];
    }
    return squares > 1e-5 * scale ? squares + gram->weight * bias * bias : NAN;
}

/* Assesses the first *done fits, stopping at one that would lose digits. O(p²) each. */
static ock_status assess_by_gram(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                                 const ock_gram *gram, double *losses, double *gradients,
                                 size_t *done, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = gram->order, size = problem->size, count = fits->lambdas.count;
    const double root = sqrt(problem->weight);
    double *slopes = OCK_NEW(&arena, double, order *count);
    double *products = OCK_NEW(&arena, double, order *count);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t s = 0; s < count; s++) {
        for (size_t j = 0; j < size; j++)
            slopes[s * order + problem->columns[j]] =
                fits->coefficients[s * size + j] * problem->scales[j] * root;
        slopes[s * order + order - 1] = -1;
    }
    cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, (int)order, (int)count, 1, gram->cross,
                (int)order, slopes, (int)order, 0, products, (int)order);
    for (size_t s = 0; s < count; *done = ++s) {
        const double loss = loss_from_gram(problem, gram, slopes + s * order, products + s * order);
        if (isnan(loss))
            break;
        losses[s] = loss;
        for (size_t j = 0; gradients && j < size; j++)
            gradients[s * size + j] =
                -products[s * order + problem->columns[j]] * problem->scales[j] / root;
    }
    return OCK_OK;
}

/* The outputs start as zeros. */
static ock_status assess(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                         const ock_sample *sample, double *losses, double *gradients,
                         ock_error *error)
{
    const ock_gram *gram = sample->gram;
    size_t done = 0;
    if (gram && fits->lambdas.count > 0 && sample->data->family == OCK_GAUSSIAN &&
        sample->count >= gram->order)
        OCK_TRY(assess_by_gram(problem, fits, gram, losses, gradients, &done, error));
    const ock_ridge_fits rest = {{fits->lambdas.count - done, fits->lambdas.items + done},
                                 fits->each + done,
                                 fits->coefficients + done * problem->size};
    for (size_t first = 0; rest.lambdas.count > 0 && first < sample->count; first += SLAB_ROWS) {
        const ock_stretch slab = {first, ock_min(SLAB_ROWS, sample->count - first)};
        OCK_TRY(assess_slab(problem, &rest, sample, slab, losses + done,
                            gradients ? gradients + done * problem->size : NULL, error));
    }
    return OCK_OK;
}

ock_status ock_ridge_losses(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                            const ock_sample *sample, double *losses, ock_error *error)
{
    memset(losses, 0, fits->lambdas.count * sizeof *losses);
    return assess(problem, fits, sample, losses, NULL, error);
}

/* The worst miss of a standardised coefficient's optimality condition. */
static double worst_miss(const ock_ridge_problem *problem, double lambda,
                         const double *coefficients, const double *gradient)
{
    const ock_column *columns = problem->sample.data->columns;
    double worst = 0;
    for (size_t j = 0; j < problem->size; j++) {
        const double penalty = columns[problem->columns[j]].penalty;
        const double miss = gradient[j] - (penalty > 0 ? lambda * coefficients[j] : 0);
        const double squared = miss * miss * (penalty > 0 ? penalty : 1);
        worst = squared > worst ? squared : worst;
    }
    return sqrt(worst);
}

/* The miss that rounding alone leaves in a linear fit, which a tiny λ magnifies into a large kkt.
 * 0 if the system is so ill-conditioned that such a miss would spoil the coefficients: its largest
 * eigenvalue is at most `size`, and its least at least λ / (size - df). */
static double excusable_miss(size_t size, double df, double lambda, const double *coefficients)
{
    enum { ROUNDINGS = 8 };
    const double condition = (double)size * fmin(1, (double)size - df) / lambda;
    return DBL_EPSILON * condition <= most_rounding_error
               ? ROUNDINGS * DBL_EPSILON * cblas_dasum((int)size, coefficients, 1)
               : 0;
}

ock_status ock_ridge_check(const ock_ridge_problem *problem, ock_ridge_fits *fits, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t count = fits->lambdas.count, size = problem->size;
    double *losses = OCK_NEW(&arena, double, count);
    double *gradients = OCK_NEW_DENSE(&arena, double, size *count);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(assess(problem, fits, &problem->sample, losses, gradients, error));
    /* A linear gradient is in the units of the response, and ridge's λ has none. */
    const bool linear = problem->sample.data->family == OCK_GAUSSIAN;
    const double unit = linear && problem->spread > 0 ? problem->spread : 1;
    for (size_t s = 0; s < count; s++) {
        const double lambda = fits->lambdas.items[s];
        ock_ridge_fit *fit = &fits->each[s];
        fit->loss = losses[s];
        const double *coefficients = fits->coefficients + s * size;
        const double miss = worst_miss(problem, lambda, coefficients, gradients + s * size);
        fit->kkt = miss / (lambda > 0 ? lambda * unit : unit);
        const bool converged =
            fit->kkt <= promised_kkt ||
            (linear && lambda > 0 && miss <= excusable_miss(size, fit->df, lambda, coefficients));
        fit->flags |= converged ? 0 : OCK_UNCONVERGED;
    }
    return OCK_OK;
}

ock_status ock_ridge_check_unpenalised(const ock_ridge_problem *problem, ock_model *model,
                                       ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    double *slopes = OCK_NEW(&arena, double, problem->sample.data->column_count);
    ock_ridge_fits fits;
    OCK_TRY(ock_ridge_fits_make(problem, (ock_numbers){1, &model->lambda}, &arena, &fits, error));
    for (size_t i = 0; i < model->size; i++)
        slopes[model->columns[i]] = model->slopes[i];
    for (size_t j = 0; j < problem->size; j++)
        fits.coefficients[j] =
            slopes[problem->columns[j]] / (problem->scales[j] * sqrt(problem->weight));
    fits.each->level = model->level;
    OCK_TRY(ock_ridge_check(problem, &fits, error));
    model->kkt = fits.each->kkt;
    return OCK_OK;
}

void ock_ridge_fits_pack(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                         ock_buffer *buffer)
{
    for (size_t s = 0; s < fits->lambdas.count; s++) {
        OCK_PUT(buffer, fits->each[s]);
        ock_buffer_put(buffer, fits->coefficients + s * problem->size,
                       problem->size * sizeof(double));
    }
}

/* Merges the penalised and the unpenalised columns into ascending order. */
static void sort_columns(const ock_ridge_problem *problem, size_t *order)
{
    size_t penalised = 0, unpenalised = problem->penalised;
    for (size_t i = 0; i < problem->size; i++) {
        const bool first = unpenalised == problem->size ||
                           (penalised < problem->penalised &&
                            problem->columns[penalised] < problem->columns[unpenalised]);
        order[i] = first ? penalised++ : unpenalised++;
    }
}

ock_status ock_ridge_fits_append(const ock_ridge_problem *problem, ock_numbers lambdas,
                                 ock_reader *packed, ock_path *path, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t size = problem->size;
    const double root = sqrt(problem->weight);
    size_t *order = OCK_NEW(&arena, size_t, size);
    double *coefficients = OCK_NEW(&arena, double, size);
    double *centres = OCK_NEW(&path->arena, double, size); /* the same for every λ */
    OCK_CHECK_MEMORY(&arena, error);
    OCK_CHECK_MEMORY(&path->arena, error);
    sort_columns(problem, order);
    for (size_t i = 0; i < size; i++)
        centres[i] = problem->centres[order[i]];
    for (size_t s = 0; s < lambdas.count; s++) {
        ock_ridge_fit fit;
        OCK_GET(packed, fit);
        ock_reader_get(packed, coefficients, size * sizeof(double));
        ock_model *model = ock_path_add(path, 0, path->count);
        if (!model)
            return OCK_NO_MEMORY(error);
        model->size = size;
        model->centres = centres;
        model->columns = OCK_NEW(&path->arena, size_t, size);
        model->slopes = OCK_NEW(&path->arena, double, size);
        OCK_CHECK_MEMORY(&path->arena, error);
        for (size_t i = 0; i < size; i++) {
            model->columns[i] = problem->columns[order[i]];
            model->slopes[i] = coefficients[order[i]] * problem->scales[order[i]] * root;
        }
        model->lambda = lambdas.items[s];
        model->level = fit.level;
        model->df = fit.df;
        model->loss = fit.loss;
        model->kkt = fit.kkt;
        model->flags = fit.flags;
    }
    return OCK_OK;
}
