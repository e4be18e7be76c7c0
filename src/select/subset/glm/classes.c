/* With a predictor for each class, no one quadratic stands for the loss. Additions can still be
 * ranked: by least squares, with each column's score summed in squares over the classes. */
#include <cblas.h>
#include <math.h>

#include "base/util.h"
#include "model/predict.h"
#include "select/subset/columns.h"
#include "select/subset/quadratic.h"

/* Sets the residuals of every class, and returns their mean square, which stands for a curvature.
 */
static double find_residuals(const ock_sample *sample, const ock_model *fit, double *residuals,
                             ock_arena *arena)
{
    ock_family family = sample->data->family;
    const ock_targets targets = ock_sample_targets(sample, arena);
    double *curvatures = OCK_NEW(arena, double, ock_curvature_size(family, &targets));
    if (arena->failed)
        return 0;
    ock_predict_linear(fit, sample, residuals);
    family->evaluate(&targets, residuals, residuals, curvatures);
    double squares = 0;
    for (size_t i = 0; i < sample->count * fit->classes; i++)
        squares += residuals[i] * residuals[i] / ock_sample_weight(sample, i % sample->count);
    return squares / ock_sample_total_weight(sample) / (double)(fit->classes - 1);
}

/* Sets the products of each standardised column with each class's residuals. */
static ock_status multiply(ock_quadratic *quadratic, ock_vectors residuals, ock_arena *arena,
                           double *products, ock_error *error)
{
    const ock_subset_problem *problem = quadratic->problem;
    const size_t rows = problem->sample->count, width = problem->width;
    ock_column_view view;
    if (problem->unfactored)
        view = problem->unfactored->view;
    else
        OCK_TRY(ock_view_open(problem->sample, 0, arena, &view, error));
    size_t *all = OCK_NEW(arena, size_t, width);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < width; j++)
        all[j] = j;
    ock_view_dots(&view, (ock_column_list){width, all}, residuals, products);
    const double each = problem->unfactored ? problem->unfactored->product_work : (double)rows / 2;
    quadratic->work += (double)width * (60 + each * (double)(2 + residuals.count));
    return OCK_OK;
}

ock_status ock_expand_classes(ock_quadratic *quadratic, const ock_model *fit, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = quadratic->problem->sample;
    const size_t rows = sample->count, width = quadratic->problem->width;
    double *residuals = OCK_NEW(&arena, double, rows *(fit->classes + 1)); /* and padding */
    double *products = OCK_NEW(&arena, double, width * fit->classes);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_expand_linear(quadratic, NULL, error));
    const double curvature = find_residuals(sample, fit, residuals, &arena);
    OCK_TRY(
        multiply(quadratic, (ock_vectors){residuals, fit->classes, rows}, &arena, products, error));
    const double scale = 1 / sqrt(curvature * quadratic->problem->factor.weight);
    for (size_t j = 0; j < width; j++) {
        const double score = cblas_dnrm2((int)fit->classes, products + j, (int)width);
        quadratic->responses[j] = score > 0 ? score * scale : 0;
    }
    for (size_t i = 0; i < quadratic->size; i++)
        quadratic->products[width * quadratic->size + i] = 0;
    return OCK_OK;
}
