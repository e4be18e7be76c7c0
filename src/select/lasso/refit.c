#include "select/lasso/refit.h"

#include <string.h>

#include "model/glm.h"
#include "model/growing.h"
#include "select/lasso/pure_columns.h"
#include "select/lasso/violation.h"

static ock_status refit(const ock_sample *sample, const size_t *columns, size_t count,
                        size_t position, ock_path *path, ock_error *error)
{
    const ock_glm_options options = {.start = path->count ? &path->models[path->count - 1] : NULL};
    return ock_glm_fit(sample, columns, count, options, position, path, error);
}

ock_status ock_lasso_add_unpenalised(const ock_sample *sample, size_t position, ock_path *path,
                                     ock_error *error)
{
    OCK_TRY(refit(sample, NULL, sample->data->column_count, position, path, error));
    ock_model *model = &path->models[path->count - 1];
    model->lambda = 0;
    return ock_lasso_measure_kkt(sample, 1, model, error);
}

static bool has_same_columns(const ock_model *a, const ock_model *b)
{
    return a->size == b->size && memcmp(a->columns, b->columns, a->size * sizeof(size_t)) == 0;
}

static ock_status refit_nonlinear(const ock_sample *sample, ock_pure_columns *pure,
                                  const ock_model *shrunken, ock_path *path, ock_error *error)
{
    const size_t before = path->count;
    OCK_TRY(ock_pure_columns_fit(pure, shrunken, path, error));
    return path->count > before ? OCK_OK
                                : refit(sample, shrunken->columns, shrunken->size, 0, path, error);
}

ock_status ock_lasso_relax(const ock_sample *sample, ock_path *path, ock_error *error)
{
    OCK_SCOPED(ock_path, relaxed);
    OCK_SCOPED(ock_arena, arena);
    const bool linear = sample->data->family->quadratic;
    ock_growing growing;
    OCK_SCOPED(ock_pure_columns, pure);
    OCK_TRY(ock_pure_columns_open(sample, &pure, error));
    if (linear)
        OCK_TRY(ock_growing_start(sample, path, &arena, &growing, error));
    for (size_t m = 0; m < path->count; m++) {
        const ock_model *shrunken = &path->models[m];
        if (m > 0 && has_same_columns(shrunken, shrunken - 1))
            ock_path_add_copy(&relaxed, &relaxed.models[m - 1]);
        else if (linear)
            OCK_TRY(ock_growing_fit(&growing, shrunken, &relaxed, error));
        else
            OCK_TRY(refit_nonlinear(sample, &pure, shrunken, &relaxed, error));
        if (relaxed.count <= m)
            return OCK_NO_MEMORY(error);
        ock_model *model = &relaxed.models[m];
        model->position = shrunken->position;
        model->lambda = shrunken->lambda;
        model->kkt = shrunken->kkt;
        model->held_out = shrunken->held_out;
        model->flags |= shrunken->flags;
    }
    const ock_path old = *path;
    *path = relaxed;
    relaxed = old;
    return OCK_OK;
}

ock_status ock_lasso_kept_separate(const ock_sample *sample, bool *separate, ock_error *error)
{
    const ock_dataset *data = sample->data;
    *separate = false;
    bool keeps = false;
    for (size_t j = 0; !data->family->quadratic && j < data->column_count; j++)
        keeps |= data->columns[j].penalty == 0;
    if (!keeps)
        return OCK_OK;
    OCK_SCOPED(ock_path, kept);
    OCK_TRY(ock_fit_unpenalised(sample, &kept, error));
    *separate = kept.models[0].flags & OCK_SEPARATED;
    return OCK_OK;
}

ock_status ock_lasso_flag_separation(const ock_sample *sample, ock_path *path, ock_error *error)
{
    bool separate = false;
    OCK_TRY(ock_lasso_kept_separate(sample, &separate, error));
    for (size_t m = 0; separate && m < path->count; m++)
        path->models[m].flags |= OCK_SEPARATED;
    return OCK_OK;
}
