#include "select/subset/glm/rows.h"

#include <math.h>

#include "base/util.h"

/* An odd number of cache lines, so that columns do not crowd the same sets of the cache. */
static size_t stride_for(size_t count)
{
    return 8 * (ock_ceil_div(count, 8) | 1);
}

size_t ock_working_rows_bytes(size_t count, size_t width)
{
    return (width + 3) * stride_for(count) * sizeof(double) + width * sizeof(size_t) +
           sizeof(ock_working_rows);
}

ock_working_rows *ock_working_rows_lay_out(void *memory, size_t count, size_t width, bool weighted)
{
    const size_t stride = stride_for(count);
    double *values = memory, *response = values + (width + 1) * stride;
    size_t *slots = (size_t *)(response + 2 * stride);
    ock_working_rows *rows = (ock_working_rows *)(slots + width);
    *rows = (ock_working_rows){.count = count,
                               .stride = stride,
                               .family = &ock_binomial,
                               .logistic = true,
                               .values = values,
                               .response = response,
                               .weights = weighted ? response + stride : NULL,
                               .slots = slots,
                               .fixed = 1,
                               .blur = 1e-11};
    rows->targets = (ock_targets){.rows = count, .response = response, .weights = rows->weights};
    return rows;
}

void ock_working_rows_fit_null(ock_working_rows *rows)
{
    double classes[2] = {0, 0};
    for (size_t i = 0; i < rows->count; i++) {
        classes[rows->response[i] != 0] += rows->weights ? rows->weights[i] : 1;
        rows->values[i] = 1;
    }
    rows->weight = classes[0] + classes[1];
    const bool mixed = classes[0] > 0 && classes[1] > 0;
    rows->null_level = mixed ? log(classes[1] / classes[0]) : 0;
    rows->null_loss = 0;
    for (size_t k = 0; mixed && k < 2; k++)
        rows->null_loss -= 2 * classes[k] * log(classes[k] / rows->weight);
}

void ock_working_rows_level(const ock_working_rows *rows, double level, double *linear)
{
    for (size_t i = 0; i < rows->count; i++)
        linear[i] = level + (rows->targets.offset ? rows->targets.offset[i] : 0);
}

/* For any other family. The arena records a failure. */
static void set_targets(const ock_sample *sample, double shift, ock_arena *arena,
                        ock_working_rows *rows)
{
    rows->logistic = false;
    rows->family = sample->data->family;
    rows->targets = ock_sample_targets(sample, arena);
    rows->weight = ock_sample_total_weight(sample);
    rows->shift = shift;
    double *linear = OCK_NEW(arena, double, rows->count);
    double *curvatures = OCK_NEW(arena, double, ock_curvature_size(rows->family, &rows->targets));
    if (arena->failed)
        return;
    rows->family->null_fit(&rows->targets, &rows->null_level);
    ock_working_rows_level(rows, rows->null_level, linear);
    rows->null_loss = ock_working_rows_evaluate(rows, linear, linear, curvatures);
    for (size_t i = 0; i < rows->count; i++) {
        rows->values[i] = 1;
        rows->null_curvature += curvatures[i];
    }
}

const ock_working_rows *ock_working_rows_of(const ock_sample *sample, const ock_factor *factor,
                                            double shift, ock_arena *arena)
{
    const size_t count = sample->count, width = factor->width;
    const size_t held = factor->r ? width : 0;
    void *memory = ock_arena_alloc_dense(arena, 1, ock_working_rows_bytes(count, held));
    size_t *slots = OCK_NEW(arena, size_t, width);
    double *scales = OCK_NEW(arena, double, width);
    if (arena->failed)
        return NULL;
    ock_working_rows *rows = ock_working_rows_lay_out(memory, count, held, sample->weights != NULL);
    rows->sample = factor->r ? NULL : sample;
    rows->centres = factor->centres;
    rows->scales = scales;
    rows->slots = slots;
    for (size_t j = 0; j < width; j++) {
        scales[j] = factor->lengths[j] > 0 ? sqrt(factor->weight) / factor->lengths[j] : 0;
        rows->slots[j] = j + 1;
    }
    ock_sample_tile(sample, (ock_block){.count = count, .width = held}, factor->centres, scales,
                    NULL, ock_working_rows_column(rows, 1), rows->stride);
    if (!sample->data->family->binary || sample->data->offset) {
        set_targets(sample, shift, arena, rows);
        return rows;
    }
    const double *response =
        ock_sample_read(sample, ock_response_column(sample), 0, count, rows->response);
    for (size_t i = 0; i < count; i++) {
        rows->response[i] = response[i];
        if (sample->weights)
            rows->weights[i] = sample->weights[i];
    }
    ock_working_rows_fit_null(rows);
    return rows;
}
