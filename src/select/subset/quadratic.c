#include "select/subset/quadratic.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/columns.h"

/* Caches the products of a term's columns with all. */
static bool cache_products(ock_quadratic *self, const ock_term *term)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_subset_problem *problem = self->problem;
    const size_t order = problem->width + 1;
    double *rows = OCK_NEW(self->arena, double, term->width *order);
    size_t *columns = OCK_NEW(&scratch, size_t, term->width);
    double *gathered = OCK_NEW(&scratch, double, term->width * problem->factor.height);
    if (!rows || scratch.failed)
        return false;
    for (size_t j = 0; j < term->width; j++) {
        columns[j] = term->first + j;
        self->cache[columns[j]] = rows + j * order;
    }
    self->work +=
        ock_subset_products(problem, (ock_column_list){term->width, columns}, gathered, rows);
    return true;
}

static void fill_constant_parts(ock_quadratic *self)
{
    const ock_subset_problem *problem = self->problem;
    const ock_unfactored *source = problem->unfactored;
    const ock_dataset *data = problem->sample->data;
    const int height = (int)problem->factor.height;
    self->cache[problem->width] = problem->correlations;
    memcpy(self->responses, problem->correlations, problem->width * sizeof(double));
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++) {
        double *block = self->blocks[term - data->terms];
        const ock_column_list list = {term->width, source ? source->all + term->first : NULL};
        if (term->width == 1)
            *block = problem->factor.lengths[term->first] > 0;
        else if (source)
            ock_view_cross(&source->view, list, list, source->shares, block);
        else
            cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)term->width, height, 1,
                        problem->factor.r + term->first * (size_t)height, height, 0, block,
                        (int)term->width);
    }
}

ock_status ock_expand_linear(ock_quadratic *self, const ock_model *fit, ock_error *error)
{
    (void)fit;
    const size_t width = self->problem->width;
    if (!self->cache[width])
        fill_constant_parts(self);
    for (size_t i = 0; i < self->size; i++) {
        const ock_term *term = ock_subset_term(self->problem, self->columns[i]);
        if (!self->cache[term->first] && !cache_products(self, term))
            return OCK_NO_MEMORY(error);
        cblas_dcopy((int)width + 1, self->cache[self->columns[i]], 1, self->products + i,
                    (int)self->size);
    }
    self->work += (double)(self->size * width);
    return OCK_OK;
}
