#include "select/lasso/active_set/point_model.h"

#include <string.h>

#include "penalty/classes.h"

size_t ock_point_columns(const ock_smooth *smooth, const ock_point *point, size_t *columns)
{
    size_t size = 0;
    if (smooth->classes == 1) {
        size = point->count - !smooth->quadratic;
        memcpy(columns, point->columns, size * sizeof *columns);
        return size;
    }
    bool *is_used = memset(smooth->marks, 0, smooth->stride);
    for (size_t i = 0; i < point->count; i++)
        is_used[ock_column_of(smooth, point->columns[i])] = true;
    for (size_t j = 0; j + 1 < smooth->stride; j++)
        if (is_used[j])
            columns[size++] = j;
    return size;
}

static void centre_classes(ock_descent *solver, ock_model *model)
{
    const ock_class_slopes slopes = {model->classes, model->size, model->slopes, model->centres,
                                     model->levels};
    for (size_t i = 0; i < model->size; i++)
        if (solver->smooth->penalties[model->columns[i]] == 0)
            ock_centre_at_mean(slopes, i);
        else if (solver->alpha == 1)
            ock_centre_at_median(slopes, i, solver->values);
    ock_centre_intercepts(slopes);
}

ock_model *ock_add_point(ock_descent *solver, const ock_point *point, size_t position,
                         ock_path *path)
{
    const ock_smooth *smooth = solver->smooth;
    const size_t size = ock_point_columns(smooth, point, solver->leaving);
    ock_model *model =
        ock_path_add_classes(path, size, smooth->classes > 1 ? smooth->classes : 0, position);
    if (!model)
        return NULL;
    double *levels = model->classes ? model->levels : &model->level;
    for (size_t i = 0; i < size; i++)
        model->centres[i] = smooth->centres[model->columns[i] = solver->leaving[i]];
    for (size_t k = 0, next = 0; k < smooth->classes; k++) {
        const size_t first = k * smooth->stride;
        for (size_t i = 0; i < size; i++) {
            const size_t j = model->columns[i];
            const bool is_in = next < point->count && point->columns[next] == first + j;
            model->slopes[k * size + i] = is_in ? point->beta[next++] * smooth->scales[j] : 0;
        }
        const bool has_level = next < point->count && point->columns[next] < first + smooth->stride;
        levels[k] = has_level ? point->beta[next++] : smooth->quadratic ? *smooth->levels : 0;
    }
    if (model->classes)
        centre_classes(solver, model);
    return model;
}
