#include "select/step/normalised_columns.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"

enum { WORTH_THREADS = 400000, PANEL = 64 };
enum { BEYOND_CACHE = 1000000 }; /* values */

static ock_status measure_columns(ock_normalised *normalised, int threads, ock_arena *arena,
                                  ock_error *error)
{
    const ock_sample *sample = normalised->sample;
    const ock_block block = {.width = normalised->width + 1};
    ock_moments *moments = OCK_NEW(arena, ock_moments, block.width);
    normalised->centres = OCK_NEW(arena, double, block.width);
    normalised->lengths = OCK_NEW(arena, double, block.width);
    normalised->roots = ock_sample_root_weights(sample, arena);
    if (!sample->data->bank && sample->data->rows * normalised->width > BEYOND_CACHE &&
        ock_fast_path("step.product_cache"))
        normalised->several = OCK_NEW(arena, double, sample->count);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_sample_moments(sample, block, threads, moments, error));
    for (size_t j = 0; j < block.width; j++) {
        normalised->centres[j] = moments[j].mean;
        normalised->lengths[j] = sqrt(moments[j].squares);
    }
    return ock_pass_open(sample, moments, normalised->several ? OCK_PASS_VECTORS : 1, threads,
                         arena, &normalised->pass, error);
}

ock_status ock_normalised_of(const ock_sample *sample, bool compress, int threads, ock_arena *arena,
                             ock_normalised *normalised, ock_error *error)
{
    const size_t width = sample->data->column_count;
    *normalised = (ock_normalised){.sample = sample,
                                   .height = sample->count,
                                   .width = width,
                                   .weight = ock_sample_total_weight(sample),
                                   .team = width * width > WORTH_THREADS ? threads : 1};
    if (!compress)
        return measure_columns(normalised, threads, arena, error);
    OCK_TRY(ock_factor_of(sample, NULL, width, threads, arena, &normalised->factor, error));
    normalised->height = normalised->factor.height;
    normalised->centres = normalised->factor.centres;
    normalised->lengths = normalised->factor.lengths;
    return OCK_OK;
}

void ock_normalised_read(const ock_normalised *normalised, size_t column, double *vector)
{
    if (normalised->factor.r) {
        memcpy(vector, normalised->factor.r + column * normalised->height,
               normalised->height * sizeof(double));
        return;
    }
    const ock_block block = {.count = normalised->height, .width = 1, .first = column};
    const double scale = normalised->lengths[column] > 0 ? 1 / normalised->lengths[column] : 0;
    ock_sample_tile(normalised->sample, block, normalised->centres + column, &scale,
                    normalised->roots, vector, 0);
    ock_normalised_centre(normalised, vector);
}

void ock_normalised_centre(const ock_normalised *normalised, double *vector)
{
    if (normalised->factor.r)
        return;
    const double *roots = normalised->roots;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < normalised->height; i++)
        sum += roots ? roots[i] * vector[i] : vector[i];
    const double mean = sum / normalised->weight;
    for (size_t i = 0; i < normalised->height; i++)
        vector[i] -= roots ? roots[i] * mean : mean;
}

static void multiply_factor(const ock_normalised *normalised, const double *vector, size_t first,
                            double *products)
{
    const size_t end = ock_min(first + PANEL, normalised->width);
    cblas_dgemv(CblasColMajor, CblasTrans, (int)ock_min(end, normalised->height),
                (int)(end - first), 1, normalised->factor.r + first * normalised->height,
                (int)normalised->height, vector, 1, 0, products + first, 1);
}

static void multiply_data(const ock_normalised *normalised, size_t count, double *products)
{
    ock_pass_multiply(normalised->pass, count, products);
    for (size_t v = 0; v < count; v++, products += normalised->width)
        for (size_t j = 0; j < normalised->width; j++)
            products[j] = normalised->lengths[j] > 0 ? products[j] / normalised->lengths[j] : 0;
}

void ock_normalised_products(const ock_normalised *normalised, const double *vector,
                             double *products)
{
    if (!normalised->factor.r) {
        ock_pass_set(normalised->pass, 0, vector, normalised->roots);
        multiply_data(normalised, 1, products);
    } else if (normalised->team == 1) {
        for (size_t first = 0; first < normalised->width; first += PANEL)
            multiply_factor(normalised, vector, first, products);
    } else {
#pragma omp parallel for schedule(dynamic) num_threads(normalised->team)
        for (size_t first = 0; first < normalised->width; first += PANEL)
            multiply_factor(normalised, vector, first, products);
    }
}

void ock_normalised_cross(const ock_normalised *normalised, const size_t *columns, double *products)
{
    for (size_t v = 0; v < OCK_PASS_VECTORS; v++) {
        ock_normalised_read(normalised, columns[v], normalised->several);
        ock_pass_set(normalised->pass, v, normalised->several, normalised->roots);
    }
    multiply_data(normalised, OCK_PASS_VECTORS, products);
}
