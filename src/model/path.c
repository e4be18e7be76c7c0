#include "model/path.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void ock_path_free(ock_path *path)
{
    free(path->models);
    ock_table_free(&path->trail);
    ock_arena_free(&path->arena);
    *path = (ock_path){0};
}

static bool make_room(ock_path *path)
{
    if (path->count < path->capacity)
        return true;
    const size_t capacity = 2 * path->count + 16;
    ock_model *models = realloc(path->models, capacity * sizeof *models);
    if (!models)
        return false;
    path->models = models;
    path->capacity = capacity;
    return true;
}

static size_t slope_count(const ock_model *model)
{
    return model->size * ock_predictors(model->classes);
}

/* The place after the last model, holding these numbers; NULL on failure. */
static ock_model *start_next(ock_path *path, const ock_model *numbers)
{
    path->failed |= !make_room(path);
    return path->failed ? NULL : memcpy(&path->models[path->count], numbers, sizeof *numbers);
}

/* Appends that model, with new arrays for the caller to fill. */
static ock_model *append(ock_path *path, ock_model *model)
{
    if (!model)
        return NULL;
    model->columns = OCK_NEW(&path->arena, size_t, model->size);
    model->slopes = OCK_NEW(&path->arena, double, slope_count(model));
    model->levels = OCK_NEW(&path->arena, double, model->classes);
    model->centres = OCK_NEW(&path->arena, double, model->size);
    path->failed |= path->arena.failed;
    return path->failed ? NULL : &path->models[path->count++];
}

ock_model *ock_path_add(ock_path *path, size_t size, size_t position)
{
    return ock_path_add_classes(path, size, 0, position);
}

ock_model *ock_path_add_classes(ock_path *path, size_t size, size_t classes, size_t position)
{
    static const ock_model blank = {.rank = 1, .bound = NAN, .lambda = NAN, .kkt = NAN};
    ock_model *model = start_next(path, &blank);
    if (!model)
        return NULL;
    model->size = size;
    model->classes = classes;
    model->position = position;
    model->df = (double)size;
    return append(path, model);
}

void ock_model_assign(ock_model *target, const ock_model *source)
{
    for (size_t i = 0; i < source->size; i++) {
        target->columns[i] = source->columns[i];
        target->centres[i] = source->centres[i];
    }
    for (size_t i = 0; i < slope_count(source); i++)
        target->slopes[i] = source->slopes[i];
    for (size_t k = 0; k < source->classes; k++)
        target->levels[k] = source->levels[k];
    target->classes = source->classes;
    target->theta = source->theta;
    target->size = source->size;
    target->level = source->level;
    target->loss = source->loss;
    target->flags = source->flags;
}

ock_model *ock_path_add_copy(ock_path *path, const ock_model *model)
{
    const ock_model source = *model; /* it may lie in this path, which can move */
    ock_model *copy = append(path, start_next(path, &source));
    if (copy)
        ock_model_assign(copy, &source);
    return copy;
}

const ock_model *ock_path_at(const ock_path *path, size_t position)
{
    const ock_model *found = &path->models[0];
    for (size_t m = 1; m < path->count && path->models[m].position <= position; m++)
        if (path->models[m].rank == 1)
            found = &path->models[m];
    return found;
}

ock_model ock_model_of_class(const ock_model *model, size_t class)
{
    ock_model own = *model;
    if (model->classes > 0) {
        own.classes = 0;
        own.slopes = model->size > 0 ? model->slopes + class * model->size : model->slopes;
        own.level = model->levels[class];
    }
    return own;
}

double ock_model_intercept(const ock_model *model)
{
    long double intercept = model->level;
    for (size_t i = 0; i < model->size; i++)
        intercept -= (long double)model->slopes[i] * model->centres[i];
    return (double)intercept;
}

void ock_path_pack(const ock_path *path, ock_buffer *buffer)
{
    OCK_PUT(buffer, path->count);
    OCK_PUT(buffer, path->has_stop);
    OCK_PUT(buffer, path->stop);
    for (const ock_model *model = path->models; model != path->models + path->count; model++) {
        OCK_PUT(buffer, *model);
        ock_buffer_put(buffer, model->columns, model->size * sizeof(size_t));
        ock_buffer_put(buffer, model->slopes, slope_count(model) * sizeof(double));
        ock_buffer_put(buffer, model->levels, model->classes * sizeof(double));
        ock_buffer_put(buffer, model->centres, model->size * sizeof(double));
    }
}

ock_status ock_path_unpack(ock_reader *reader, ock_path *path, ock_error *error)
{
    size_t count = 0;
    OCK_GET(reader, count);
    OCK_GET(reader, path->has_stop);
    OCK_GET(reader, path->stop);
    for (size_t m = 0; m < count && !reader->failed; m++) {
        ock_model numbers;
        OCK_GET(reader, numbers);
        ock_model *model = append(path, start_next(path, &numbers));
        if (!model)
            return OCK_NO_MEMORY(error);
        ock_reader_get(reader, model->columns, model->size * sizeof(size_t));
        ock_reader_get(reader, model->slopes, slope_count(model) * sizeof(double));
        ock_reader_get(reader, model->levels, model->classes * sizeof(double));
        ock_reader_get(reader, model->centres, model->size * sizeof(double));
    }
    return reader->failed ? OCK_FAIL(error, "a saved path is cut short") : OCK_OK;
}
