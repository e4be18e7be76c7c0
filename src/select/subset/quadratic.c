#include "select/subset/quadratic.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"

/* Caches the products of `count` adjacent columns with all. */
static bool cache_products(ock_quadratic *self, size_t first, size_t count)
{
    const ock_factor *factor = &self->problem->factor;
    const size_t order = factor->width + 1, depth = ock_min(first + count, factor->height);
    double *rows = OCK_NEW(self->arena, double, count *order);
    if (!rows)
        return false;
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)order, (int)count, (int)depth, 1,
                factor->r, (int)factor->height, factor->r + first * factor->height,
                (int)factor->height, 0, rows, (int)order);
    for (size_t j = 0; j < count; j++)
        self->cache[first + j] = rows + j * order;
    self->work += (double)(depth * order * (count + 8)) / 12;
    return true;
}

static bool fill_constant_parts(ock_quadratic *self)
{
    const ock_factor *factor = &self->problem->factor;
    const ock_dataset *data = self->problem->sample->data;
    if (!cache_products(self, factor->width, 1))
        return false;
    memcpy(self->responses, self->cache[factor->width], factor->width * sizeof(double));
    for (size_t t = 0; t < data->term_count; t++) {
        const int width = (int)data->terms[t].width, height = (int)factor->height;
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, width, height, 1,
                    factor->r + data->terms[t].first * factor->height, height, 0, self->blocks[t],
                    width);
    }
    return true;
}

ock_status ock_expand_linear(ock_quadratic *self, const ock_model *fit, ock_error *error)
{
    (void)fit;
    const size_t width = self->problem->width;
    if (!self->cache[width] && !fill_constant_parts(self))
        return OCK_NO_MEMORY(error);
    for (size_t i = 0; i < self->size; i++) {
        const ock_term *term = ock_subset_term(self->problem, self->columns[i]);
        if (!self->cache[term->first] && !cache_products(self, term->first, term->width))
            return OCK_NO_MEMORY(error);
        cblas_dcopy((int)width + 1, self->cache[self->columns[i]], 1, self->products + i,
                    (int)self->size);
    }
    self->work += (double)(self->size * width);
    return OCK_OK;
}
