/* The weighted least-squares problem of a Newton step from a logistic fit, over all columns. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/logit.h"
#include "select/subset/quadratic.h"

enum { BLOCK_ROWS = 512 };

typedef struct {
    ock_quadratic *quadratic;
    const ock_logit_rows *rows;
    double *curvatures, total_curvature;
    double *targets; /* by row: the centred working response, times the curvature */
    double *means;   /* by column, weighted by the curvatures */
    double *tile;    /* BLOCK_ROWS by the model's size, or by the widest term's width */
} expansion;

static const double *column_of(const expansion *self, size_t column)
{
    return ock_logit_rows_column(self->rows, self->rows->slots[column]);
}

static void weigh_rows(expansion *self, const ock_model *fit, double *linear)
{
    const ock_logit_rows *rows = self->rows;
    const ock_factor *factor = &self->quadratic->problem->factor;
    const int count = (int)rows->count;
    for (size_t i = 0; i < rows->count; i++)
        linear[i] = fit->level;
    for (size_t j = 0; j < fit->size; j++)
        cblas_daxpy(count, fit->slopes[j] * factor->lengths[fit->columns[j]] / sqrt(factor->weight),
                    column_of(self, fit->columns[j]), 1, linear, 1);
    OCK_ISA_PICK(ock_logit)
    (rows->count, linear, rows->response, rows->weights, self->targets, self->curvatures);
    self->total_curvature = cblas_dasum(count, self->curvatures, 1);
    const double mean = cblas_ddot(count, self->curvatures, 1, linear, 1) / self->total_curvature;
    for (size_t i = 0; i < rows->count; i++)
        self->targets[i] += self->curvatures[i] * (linear[i] - mean);
}

/* Puts `count` rows of a centred column, times the curvatures, at place `index` of the tile. */
static void put_in_tile(const expansion *self, size_t column, size_t start, size_t count,
                        size_t index)
{
    const double *values = column_of(self, column) + start, mean = self->means[column];
    double *restrict out = self->tile + index * BLOCK_ROWS;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = self->curvatures[start + i] * (values[i] - mean);
}

/* Adds the tile's products with `width` adjacent columns to `out`, which has `height` rows. */
static void add_products(const expansion *self, size_t height, size_t first, size_t width,
                         size_t start, size_t count, double *out)
{
    const double *columns = column_of(self, first) + start;
    if (height == 1 && width == 1)
        *out += cblas_ddot((int)count, self->tile, 1, columns, 1);
    else if (height > 0)
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)height, (int)width, (int)count, 1,
                    self->tile, BLOCK_ROWS, columns, (int)self->rows->stride, 1, out, (int)height);
    self->quadratic->work += (double)(count * (height * width + 8 * (height + width))) / 14;
}

static void add_rows(const expansion *self, size_t start, size_t count)
{
    ock_quadratic *quadratic = self->quadratic;
    const ock_dataset *data = quadratic->problem->sample->data;
    for (size_t i = 0; i < quadratic->size; i++)
        put_in_tile(self, quadratic->columns[i], start, count, i);
    add_products(self, quadratic->size, 0, data->column_count, start, count, quadratic->products);
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        if (start == 0)
            memset(quadratic->blocks[t], 0, term->width * term->width * sizeof(double));
        for (size_t j = 0; j < term->width; j++)
            put_in_tile(self, term->first + j, start, count, j);
        add_products(self, term->width, term->first, term->width, start, count,
                     quadratic->blocks[t]);
    }
}

ock_status ock_expand_logistic(ock_quadratic *quadratic, const ock_model *fit, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_logit_rows *rows = quadratic->problem->rows;
    const ock_dataset *data = quadratic->problem->sample->data;
    const size_t width = data->column_count, size = quadratic->size;
    size_t widest = size;
    for (size_t t = 0; t < data->term_count; t++)
        widest = ock_max(widest, data->terms[t].width);
    expansion self = {.quadratic = quadratic,
                      .rows = rows,
                      .curvatures = OCK_NEW(&arena, double, rows->count),
                      .targets = OCK_NEW(&arena, double, rows->count),
                      .means = OCK_NEW(&arena, double, width),
                      .tile = OCK_NEW(&arena, double, BLOCK_ROWS *widest)};
    double *linear = OCK_NEW(&arena, double, rows->count);
    OCK_CHECK_MEMORY(&arena, error);
    weigh_rows(&self, fit, linear);
    for (size_t j = 0; j < width; j++) {
        const double *values = column_of(&self, j);
        self.means[j] =
            cblas_ddot((int)rows->count, values, 1, self.curvatures, 1) / self.total_curvature;
        quadratic->responses[j] = cblas_ddot((int)rows->count, values, 1, self.targets, 1);
    }
    memset(quadratic->products, 0, size * width * sizeof(double));
    for (size_t start = 0; start < rows->count; start += BLOCK_ROWS)
        add_rows(&self, start, ock_min(BLOCK_ROWS, rows->count - start));
    for (size_t i = 0; i < size; i++)
        quadratic->products[width * size + i] = quadratic->responses[quadratic->columns[i]];
    quadratic->work += (double)(rows->count * (width + size + 10)) / 2;
    return OCK_OK;
}
