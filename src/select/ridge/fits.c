#include "select/ridge/fits.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/held_out.h"
#include "select/ridge/loss.h"

static const double promised_kkt = 1e-6;
/* Rounding may excuse a larger kkt while it moves the coefficients by less than this share. */
static const double most_rounding_error = 1e-5;

ock_status ock_ridge_fits_make(const ock_ridge_problem *problem, ock_numbers lambdas,
                               ock_arena *arena, ock_ridge_fits *fits, ock_error *error)
{
    *fits = (ock_ridge_fits){.lambdas = lambdas,
                             .each = OCK_NEW(arena, ock_ridge_fit, lambdas.count),
                             .coefficients =
                                 OCK_NEW_DENSE(arena, double, problem->length *lambdas.count)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t s = 0; s < lambdas.count; s++)
        fits->each[s] = (ock_ridge_fit){.df = (double)problem->size};
    return OCK_OK;
}

/* With the slopes and then -1 in `slopes`, and the cross-products times that in `products`. NaN if
 * over five digits cancel. */
static double loss_from_gram(const ock_ridge_problem *problem, const ock_gram *gram,
                             const double *slopes, const double *products)
{
    const size_t order = gram->order;
    const double squares = cblas_ddot((int)order, slopes, 1, products, 1);
    double bias = gram->means[order - 1] - problem->origin, scale = gram->cross[order * order - 1];
    for (size_t j = 0; j < problem->size; j++) {
        const size_t column = problem->columns[j];
        bias -= slopes[column] * (gram->means[column] - problem->centres[j]);
        scale += slopes[column] * slopes[column] * gram->cross[column * (order + 1)];
    }
    return squares > 1e-5 * scale ? squares + gram->weight * bias * bias : NAN;
}

/* Where the sample has cross-products, assesses the first *done fits from them, in O(p²) each. It
 * stops at one that would lose digits. `scores` may be NULL. */
static ock_status assess_by_gram(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                                 const ock_sample *sample, double *losses, double *scores,
                                 size_t *done, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_gram *gram = sample->gram;
    if (!gram || fits->lambdas.count == 0 || sample->count < gram->order)
        return OCK_OK;
    const size_t order = gram->order, size = problem->size, count = fits->lambdas.count;
    const double root = sqrt(problem->weight);
    double *slopes = OCK_NEW(&arena, double, order *count);
    double *products = OCK_NEW(&arena, double, order *count);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t s = 0; s < count; s++) {
        for (size_t j = 0; j < size; j++)
            slopes[s * order + problem->columns[j]] =
                fits->coefficients[s * problem->length + j] * problem->scales[j] * root;
        slopes[s * order + order - 1] = -1;
    }
    cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, (int)order, (int)count, 1, gram->cross,
                (int)order, slopes, (int)order, 0, products, (int)order);
    for (size_t s = 0; s < count; *done = ++s) {
        const double loss = loss_from_gram(problem, gram, slopes + s * order, products + s * order);
        if (isnan(loss))
            break;
        losses[s] = loss;
        for (size_t j = 0; scores && j < size; j++)
            scores[s * problem->length + j] =
                -products[s * order + problem->columns[j]] * problem->scales[j] * root;
    }
    return OCK_OK;
}

ock_status ock_ridge_losses(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                            const ock_sample *sample, double *losses, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t count = fits->lambdas.count;
    size_t done = 0;
    OCK_TRY(assess_by_gram(problem, fits, sample, losses, NULL, &done, error));
    if (done == count)
        return OCK_OK;
    ock_held_out scoring;
    ock_ridge_loss loss;
    OCK_TRY(ock_held_out_prepare(&problem->sample, sample, &arena, &scoring, error));
    OCK_TRY(ock_ridge_loss_open(problem, &scoring.rows, scoring.targets, 0, &arena, &loss, error));
    scoring.targets = loss.targets;
    for (size_t s = done; s < count; s++) {
        const size_t k = (s - done) % loss.batch;
        if (k == 0)
            ock_ridge_predict(&loss, ock_min(loss.batch, count - s),
                              fits->coefficients + s * problem->length);
        scoring.is_bounded = fits->each[s].flags & OCK_SEPARATED;
        losses[s] =
            scoring.weight *
            ock_held_out_loss_at(&scoring, loss.by_row + k * loss.view.length, fits->each[s].theta);
    }
    OCK_CHECK_MEMORY(&arena, error);
    return OCK_OK;
}

/* The losses and scores on the problem's own rows. */
static ock_status assess(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                         double *losses, double *scores, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = &problem->sample;
    const size_t count = fits->lambdas.count;
    size_t done = 0;
    OCK_TRY(assess_by_gram(problem, fits, sample, losses, scores, &done, error));
    if (done == count)
        return OCK_OK;
    const ock_targets targets = ock_sample_targets(sample, &arena);
    ock_ridge_sums *sums = OCK_NEW(&arena, ock_ridge_sums, count);
    ock_ridge_loss loss;
    OCK_TRY(ock_ridge_loss_open(problem, sample, targets, 0, &arena, &loss, error));
    for (size_t s = done; s < count; s += loss.batch)
        ock_ridge_evaluate(&loss, ock_min(loss.batch, count - s),
                           fits->coefficients + s * problem->length, sums + s,
                           scores + s * problem->length);
    for (size_t s = done; s < count; s++)
        losses[s] = sums[s].loss;
    OCK_CHECK_MEMORY(&arena, error);
    return OCK_OK;
}

/* The worst miss of a standardised coefficient's optimality condition. */
static double worst_miss(const ock_ridge_problem *problem, double lambda,
                         const double *coefficients, const double *score)
{
    const ock_column *columns = problem->sample.data->columns;
    double worst = 0, share = 1 / problem->weight;
    for (size_t j = 0; j < problem->size; j++) {
        const double penalty = columns[problem->columns[j]].penalty;
        const double miss = share * score[j] - (penalty > 0 ? lambda * coefficients[j] : 0);
        const double squared = miss * miss * (penalty > 0 ? penalty : 1);
        worst = squared > worst || isnan(squared) ? squared : worst;
    }
    return sqrt(worst);
}

/* The miss that rounding alone leaves at a curvature of 1, which a tiny λ magnifies into a large
 * kkt. 0 if the system is so ill-conditioned that such a miss would spoil the coefficients: its
 * largest eigenvalue is at most `size`, and its least at least λ / (size - df). */
static double excusable_miss(size_t size, double df, double lambda, const double *coefficients)
{
    enum { ROUNDINGS = 8 };
    const double condition = (double)size * fmin(1, (double)size - df) / lambda;
    return DBL_EPSILON * condition <= most_rounding_error
               ? ROUNDINGS * DBL_EPSILON * (double)size *
                     cblas_dnrm2((int)size + 1, coefficients, 1)
               : 0;
}

ock_status ock_ridge_check(const ock_ridge_problem *problem, ock_ridge_fits *fits, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t count = fits->lambdas.count, size = problem->size;
    double *losses = OCK_NEW(&arena, double, count);
    double *scores = OCK_NEW_DENSE(&arena, double, problem->length *count);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(assess(problem, fits, losses, scores, error));
    /* A linear gradient is in the units of the response, and ridge's λ has none. */
    const bool linear = problem->sample.data->family->quadratic;
    const double unit = linear && problem->spread > 0 ? problem->spread : 1;
    const double curvature = linear ? 1 : problem->spread * problem->spread;
    for (size_t s = 0; s < count; s++) {
        const double lambda = fits->lambdas.items[s];
        ock_ridge_fit *fit = &fits->each[s];
        fit->loss = losses[s];
        const double *coefficients = fits->coefficients + s * problem->length;
        const double miss = worst_miss(problem, lambda, coefficients, scores + s * problem->length);
        fit->kkt = miss / (lambda > 0 ? lambda * unit : unit);
        const bool converged =
            fit->kkt <= promised_kkt ||
            (lambda > 0 &&
             miss <= curvature * excusable_miss(size, fit->df, lambda / curvature, coefficients));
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
    fits.coefficients[problem->size] = model->level - problem->origin;
    OCK_TRY(ock_ridge_check(problem, &fits, error));
    model->kkt = fits.each->kkt;
    return OCK_OK;
}

void ock_ridge_fits_pack(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                         ock_buffer *buffer)
{
    for (size_t s = 0; s < fits->lambdas.count; s++) {
        OCK_PUT(buffer, fits->each[s]);
        ock_buffer_put(buffer, fits->coefficients + s * problem->length,
                       problem->length * sizeof(double));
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
    double *coefficients = OCK_NEW(&arena, double, problem->length);
    size_t *columns = OCK_NEW(&path->arena, size_t, size); /* the same for every λ */
    double *centres = OCK_NEW(&path->arena, double, size);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_CHECK_MEMORY(&path->arena, error);
    sort_columns(problem, order);
    for (size_t i = 0; i < size; i++) {
        columns[i] = problem->columns[order[i]];
        centres[i] = problem->centres[order[i]];
    }
    for (size_t s = 0; s < lambdas.count; s++) {
        ock_ridge_fit fit;
        OCK_GET(packed, fit);
        ock_reader_get(packed, coefficients, problem->length * sizeof(double));
        ock_model *model = ock_path_add(path, 0, path->count);
        if (!model)
            return OCK_NO_MEMORY(error);
        model->size = size;
        model->centres = centres;
        model->columns = columns;
        model->slopes = OCK_NEW(&path->arena, double, size);
        OCK_CHECK_MEMORY(&path->arena, error);
        for (size_t i = 0; i < size; i++)
            model->slopes[i] = coefficients[order[i]] * problem->scales[order[i]] * root;
        model->lambda = lambdas.items[s];
        model->level = problem->origin + coefficients[size];
        model->theta = fit.theta;
        model->df = fit.df;
        model->loss = fit.loss;
        model->kkt = fit.kkt;
        model->flags = fit.flags;
    }
    return OCK_OK;
}

void ock_ridge_fits_export(const ock_ridge_problem *problem, const ock_ridge_fits *fits,
                           ock_buffer *buffer)
{
    OCK_PUT(buffer, problem->size);
    OCK_PUT(buffer, problem->penalised);
    OCK_PUT(buffer, problem->weight);
    OCK_PUT(buffer, problem->origin);
    ock_buffer_put(buffer, problem->columns, problem->size * sizeof(size_t));
    ock_buffer_put(buffer, problem->centres, problem->size * sizeof(double));
    ock_buffer_put(buffer, problem->scales, problem->size * sizeof(double));
    ock_ridge_fits_pack(problem, fits, buffer);
}

ock_status ock_ridge_fits_import(ock_numbers lambdas, ock_reader *packed, ock_path *path,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_ridge_problem problem = {0};
    OCK_GET(packed, problem.size);
    OCK_GET(packed, problem.penalised);
    OCK_GET(packed, problem.weight);
    OCK_GET(packed, problem.origin);
    problem.length = problem.size + 1;
    problem.columns = OCK_NEW(&arena, size_t, problem.size);
    problem.centres = OCK_NEW(&arena, double, problem.size);
    problem.scales = OCK_NEW(&arena, double, problem.size);
    OCK_CHECK_MEMORY(&arena, error);
    ock_reader_get(packed, problem.columns, problem.size * sizeof(size_t));
    ock_reader_get(packed, problem.centres, problem.size * sizeof(double));
    ock_reader_get(packed, problem.scales, problem.size * sizeof(double));
    return ock_ridge_fits_append(&problem, lambdas, packed, path, error);
}
