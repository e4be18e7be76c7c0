#include "select/lasso/pure_columns.h"

#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "columns/sparse.h"
#include "model/glm.h"
#include "model/predict.h"

/* How far a pure column's rows are put on their own side: about where Newton's method stops. */
static const double far_logit = 25;

ock_status ock_pure_columns_open(const ock_sample *sample, ock_pure_columns *self, ock_error *error)
{
    ock_arena *arena = &self->finite.arena;
    const ock_dataset *data = sample->data;
    if (!data->family->binary || data->imputes)
        return OCK_OK;
    self->sample = sample;
    self->sparse = *sample;
    self->sparse.data = ock_with_sparse_columns(data, 1, arena);
    OCK_CHECK_MEMORY(arena, error);
    self->applies = ock_has_nonzeros(self->sparse.data) && ock_fast_path("lasso.pure_columns");
    return self->applies ? ock_view_open(&self->sparse, 0, arena, &self->view, error) : OCK_OK;
}

void ock_pure_columns_free(ock_pure_columns *self)
{
    ock_path_free(&self->finite);
}

/* A model's columns and rows, divided. Taking out a pure column's rows can make another pure. */
typedef struct {
    size_t count, *pure; /* indices in the model, in the order in which they were found */
    double *signs;       /* by index in the model: that of a pure column's estimate, else 0 */
    uint32_t *stays;     /* by position */
    size_t *taken_by;    /* by position that does not stay: an index in the model */
} division;

static double class_sign(const ock_sample *sample, size_t position)
{
    return sample->data->response[ock_sample_row(sample, position)] != 0 ? 1 : -1;
}

/* The sign of a slope that is good for all of the column's rows that stay, or else 0. */
static double pure_sign(const ock_sample *sample, ock_stored_column column, const uint32_t *stays)
{
    double sign = 0;
    for (size_t e = 0; e < column.count; e++) {
        const size_t i = (size_t)column.positions[e];
        if (!stays[i] || column.values[e] == 0)
            continue;
        const double own = copysign(1, column.values[e]) * class_sign(sample, i);
        if (own == -sign)
            return 0;
        sign = own;
    }
    return sign;
}

static void divide(const ock_pure_columns *self, const ock_model *model, division *parts)
{
    for (size_t i = 0; i < self->sample->count; i++)
        parts->stays[i] = 1;
    for (size_t before = SIZE_MAX; parts->count != before;) {
        before = parts->count;
        for (size_t j = 0; j < model->size; j++) {
            if (parts->signs[j] != 0 || !ock_sample_nonzeros(&self->sparse, model->columns[j]).rows)
                continue;
            const ock_stored_column column = ock_view_stored(&self->view, model->columns[j]);
            parts->signs[j] = pure_sign(self->sample, column, parts->stays);
            if (parts->signs[j] == 0)
                continue;
            parts->pure[parts->count++] = j;
            for (size_t e = 0; e < column.count; e++)
                if (parts->stays[column.positions[e]] && column.values[e] != 0) {
                    parts->stays[column.positions[e]] = 0;
                    parts->taken_by[column.positions[e]] = j;
                }
        }
    }
}

/* Gives the pure columns slopes that put their rows far out. Those found later come first, as they
 * also move the rows of earlier ones. */
static void set_pure_slopes(const ock_pure_columns *self, const division *parts, double *linear,
                            ock_model *model)
{
    ock_predict_linear(model, &self->sparse, linear);
    for (size_t k = parts->count; k-- > 0;) {
        const size_t j = parts->pure[k];
        const ock_stored_column column = ock_view_stored(&self->view, model->columns[j]);
        double size = 0;
        for (size_t e = 0; e < column.count; e++) {
            const size_t i = (size_t)column.positions[e];
            if (!parts->stays[i] && parts->taken_by[i] == j)
                size = fmax(size, fmax(far_logit - class_sign(self->sample, i) * linear[i], 1) /
                                      fabs(column.values[e]));
        }
        ock_stored_add(column, parts->signs[j] * size, linear);
        model->slopes[j] = parts->signs[j] * size * self->view.scales[model->columns[j]];
        model->level += model->slopes[j] * model->centres[j];
    }
}

/* Sets a model that has all the columns from the fit of those that are not pure. */
static void take_finite(const ock_model *finite, const division *parts, ock_model *model)
{
    model->level = finite->level;
    for (size_t j = 0, f = 0; j < model->size; j++) {
        model->slopes[j] = parts->signs[j] == 0 ? finite->slopes[f] : 0;
        if (parts->signs[j] == 0)
            model->level += model->slopes[j] * (model->centres[j] - finite->centres[f++]);
    }
    model->loss = finite->loss;
    model->flags = OCK_SEPARATED;
}

static bool has_both_classes(const ock_sample *sample)
{
    for (size_t i = 1; i < sample->count; i++)
        if (class_sign(sample, i) != class_sign(sample, 0))
            return true;
    return false;
}

ock_status ock_pure_columns_fit(ock_pure_columns *self, const ock_model *shrunken, ock_path *path,
                                ock_error *error)
{
    if (!self->applies)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    const size_t rows = self->sample->count, size = shrunken->size;
    division parts = {0, OCK_NEW(&arena, size_t, size), OCK_NEW(&arena, double, size),
                      OCK_NEW(&arena, uint32_t, rows), OCK_NEW(&arena, size_t, rows)};
    size_t count = 0, *others = OCK_NEW(&arena, size_t, size);
    double *linear = OCK_NEW(&arena, double, rows);
    OCK_CHECK_MEMORY(&arena, error);
    divide(self, shrunken, &parts);
    OCK_CHECK_MEMORY(self->view.arena, error);
    if (parts.count == 0)
        return OCK_OK;
    for (size_t j = 0; j < size; j++)
        if (parts.signs[j] == 0)
            others[count++] = shrunken->columns[j];
    ock_sample rest;
    OCK_TRY(ock_sample_take(self->sample, parts.stays, &arena, &rest, error));
    if (!has_both_classes(&rest))
        return OCK_OK;
    ock_path *finite = &self->finite;
    const ock_model *start = finite->count > 0 ? &finite->models[finite->count - 1] : shrunken;
    OCK_TRY(ock_glm_fit(&rest, others, count, (ock_glm_options){.start = start}, 0, finite, error));
    const ock_model *fit = &finite->models[finite->count - 1];
    if (fit->size < count)
        return OCK_OK;
    ock_model *model = ock_path_add(path, size, 0);
    if (!model)
        return OCK_NO_MEMORY(error);
    memcpy(model->columns, shrunken->columns, size * sizeof(size_t));
    memcpy(model->centres, shrunken->centres, size * sizeof(double));
    take_finite(fit, &parts, model);
    set_pure_slopes(self, &parts, linear, model);
    return OCK_OK;
}
