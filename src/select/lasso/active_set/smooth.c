#include "select/lasso/active_set/smooth.h"

#include "base/util.h"

ock_status ock_smooth_init(const ock_sample *sample, const ock_smooth_ops *ops, ock_arena *arena,
                           ock_smooth *smooth, ock_error *error)
{
    const ock_dataset *data = sample->data;
    const bool quadratic = data->family->quadratic;
    const size_t classes = ock_predictors(data->classes), stride = data->column_count + !quadratic;
    const size_t width = classes * stride;
    *smooth =
        (ock_smooth){.ops = ops,
                     .width = width,
                     .rows = sample->count,
                     .classes = classes,
                     .stride = stride,
                     .rank = ock_max(classes - 1, 1) * ock_min(stride, sample->count - quadratic),
                     .quadratic = quadratic,
                     .is_logistic = data->family->binary && !data->offset,
                     .weight = ock_sample_total_weight(sample),
                     .total_curvature = 1,
                     .penalties = OCK_NEW(arena, double, width),
                     .levels = OCK_NEW(arena, double, classes),
                     .marks = OCK_NEW(arena, bool, stride),
                     .centres = OCK_NEW(arena, double, stride),
                     .scales = OCK_NEW(arena, double, stride),
                     .beta = OCK_NEW(arena, double, width),
                     .gradient = OCK_NEW(arena, double, width),
                     .is_active = OCK_NEW(arena, bool, width),
                     .is_suspect = OCK_NEW(arena, bool, width),
                     .active = OCK_NEW(arena, size_t, width),
                     .arena = arena};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t k = 0; k < classes; k++)
        for (size_t j = 0; j < data->column_count; j++)
            smooth->penalties[k * stride + j] = data->columns[j].penalty;
    return OCK_OK;
}

void ock_smooth_fit_null(ock_family family, const ock_targets *targets, double *linear,
                         double *curvatures, ock_smooth *smooth)
{
    const size_t rows = targets->rows;
    double squares = 0;
    family->null_fit(targets, smooth->levels);
    for (size_t k = 0; k < smooth->classes; k++)
        for (size_t i = 0; i < rows; i++)
            linear[k * rows + i] = smooth->levels[k] + (targets->offset ? targets->offset[i] : 0);
    family->evaluate(targets, linear, linear, curvatures);
    for (size_t k = 0; k < smooth->classes; k++)
        for (size_t i = 0; i < rows; i++)
            squares += pow(linear[k * rows + i], 2) / ock_target_weight(targets, i);
    smooth->spread = sqrt(squares / smooth->weight);
}

double ock_total_curvature(const ock_targets *targets, const double *curvatures)
{
    const size_t rows = targets->rows, length = rows * ock_predictors(targets->classes);
    const double *weights = targets->weights, *own = curvatures;
    double sum = 0;
    if (!targets->classes) {
#pragma omp simd reduction(+ : sum) simdlen(8)
        for (size_t i = 0; i < rows; i++)
            sum += own[i];
    } else if (!weights) {
#pragma omp simd reduction(+ : sum) simdlen(8)
        for (size_t i = 0; i < length; i++)
            sum += own[i] * (1 - own[i]);
    } else {
        for (; own < curvatures + length; own += rows)
#pragma omp simd reduction(+ : sum) simdlen(8)
            for (size_t i = 0; i < rows; i++)
                sum += own[i] * (1 - own[i] / weights[i]);
    }
    return sum;
}

void ock_point_check(const ock_smooth *smooth, size_t first, ock_column_list list,
                     const double *gradients, ock_point *point)
{
    double worst = point->error;
    for (size_t i = 0, next = 0; i < list.count; i++) {
        const size_t j = first + (list.columns ? list.columns[i] : i);
        while (next < point->count && point->columns[next] < j)
            next++;
        const double beta =
            next < point->count && point->columns[next] == j ? point->beta[next] : 0;
        const double penalty = smooth->penalties[j];
        const double miss =
            beta == 0
                ? fabs(gradients[i]) - penalty * point->l1
                : fabs(gradients[i] - penalty * (point->l2 * beta + copysign(point->l1, beta)));
        if (miss > point->tolerance && beta == 0)
            smooth->is_suspect[j] = true;
        worst = miss <= worst ? worst : isnan(miss) ? INFINITY : miss;
    }
    point->error = worst;
}

double ock_steepest(const ock_smooth *smooth)
{
    double most = 0;
    for (size_t j = 0; j < smooth->width; j++)
        if (smooth->penalties[j] > 0)
            most = fmax(most, fabs(smooth->gradient[j]) / smooth->penalties[j]);
    return most;
}

size_t ock_list_entrants(const ock_smooth *smooth, const double *previous, double l1, double slack,
                         double ahead, ock_entrant *found)
{
    const double *gradients = smooth->gradient, *penalties = smooth->penalties;
    const bool *is_active = smooth->is_active;
    size_t count = 0;
    for (size_t j = 0, width = smooth->width; j < width; j++) {
        if (is_active[j])
            continue;
        const double gradient = gradients[j] + ahead * (gradients[j] - previous[j]);
        const double excess = fabs(gradient) - l1 * penalties[j];
        if (excess > slack)
            found[count++] = (ock_entrant){j, gradient, excess};
    }
    return count;
}
