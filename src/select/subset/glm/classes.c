/* With a predictor for each class, no one quadratic stands for the loss. Additions can still be
 * ranked: by least squares, with each column's score summed in squares over the classes. */
#include <cblas.h>
#include <math.h>

#include "base/util.h"
#include "model/predict.h"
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

ock_status ock_expand_classes(ock_quadratic *quadratic, const ock_model *fit, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = quadratic->problem->sample;
    const ock_factor *factor = &quadratic->problem->factor;
    const size_t rows = sample->count, width = factor->width;
    double *residuals = OCK_NEW(&arena, double, rows * fit->classes);
    double *column = OCK_NEW(&arena, double, rows);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_expand_linear(quadratic, NULL, error));
    const double curvature = find_residuals(sample, fit, residuals, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < width; j++) {
        ock_sample_tile(sample, (ock_block){.count = rows, .width = 1, .first = j},
                        factor->centres + j, NULL, NULL, column, rows);
        double score = 0;
        for (size_t k = 0; k < fit->classes; k++)
            score += pow(cblas_ddot((int)rows, column, 1, residuals + k * rows, 1), 2);
        quadratic->responses[j] = score > 0 ? sqrt(score / curvature) / factor->lengths[j] : 0;
    }
    for (size_t i = 0; i < quadratic->size; i++)
        quadratic->products[width * quadratic->size + i] = 0;
    quadratic->work += (double)(width * (120 + rows * (2 + fit->classes))) / 2;
    return OCK_OK;
}
