/* The weighted least-squares problem of a Newton step from a fit, over all columns. */
#include <cblas.h>
#include <math.h>

#include "base/util.h"
#include "select/subset/columns.h"
#include "select/subset/quadratic.h"

enum { BATCH = 32 }; /* columns that are multiplied by the Hessian at a time */

/* A step that moves no linear predictor further than this does about what the quadratic promises.
 */
static const double SAFE_REACH = 2;

typedef struct {
    ock_quadratic *quadratic;
    const ock_working_rows *rows;
    const ock_unfactored *source; /* NULL if the rows hold the columns */
    ock_targets targets;
    double level, *linear; /* the fit's predictors are their sum, and any offset */
    double *residuals, *curvatures;
    double *shares;     /* by row: of the intercept's information; 0 where there is no intercept */
    double information; /* the intercept's */
    double *read, *centred, *images; /* scratch for one column each, and for a batch */
    double *products;                /* scratch for a batch, with a source */
} expansion;

/* It holds until the next call. */
static const double *column_of(const expansion *self, size_t column)
{
    if (!self->source)
        return ock_working_rows_column(self->rows, self->rows->slots[column]);
    ock_view_read(&self->source->view, column, self->read);
    return self->read;
}

/* Sets `out`, whose columns are `stride` apart, to the products of the first `batch` images with
 * the `width` columns from `first`. */
static void multiply_images(const expansion *self, size_t batch, size_t first, size_t width,
                            double *out, size_t stride)
{
    const size_t count = self->rows->count;
    if (self->source) {
        ock_view_dots(&self->source->view, (ock_column_list){width, self->source->all + first},
                      (ock_vectors){self->images, batch, count}, self->products);
        for (size_t b = 0; b < batch; b++)
            cblas_dcopy((int)width, self->products + b * width, 1, out + b, (int)stride);
        self->quadratic->work += (double)(width * (batch + 2)) * self->source->product_work;
        return;
    }
    if (batch == 1)
        cblas_dgemv(CblasColMajor, CblasTrans, (int)count, (int)width, 1, column_of(self, first),
                    (int)self->rows->stride, self->images, 1, 0, out, (int)stride);
    else
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)batch, (int)width, (int)count, 1,
                    self->images, (int)count, column_of(self, first), (int)self->rows->stride, 0,
                    out, (int)stride);
    self->quadratic->work += (double)(count * width * (batch + 8)) / 14;
}

/* The Hessian times the values, with the intercept projected out. */
static void apply(const expansion *self, const double *values, double *image)
{
    const size_t count = self->rows->count;
    const double mean = cblas_ddot((int)count, self->shares, 1, values, 1);
    for (size_t i = 0; i < count; i++)
        self->centred[i] = values[i] - mean;
    ock_hessian_apply(self->rows->family, &self->targets, self->curvatures, self->centred, image);
    self->quadratic->work += (double)count * (ock_is_by_row(self->rows->family) ? 2 : 14);
}

/* Sets the curvatures and shares at the fit, and the products with the working response. */
static void weigh_rows(expansion *self, const ock_model *fit)
{
    double *linear = self->linear, *residuals = self->residuals;
    const ock_working_rows *rows = self->rows;
    const ock_factor *factor = &self->quadratic->problem->factor;
    const int count = (int)rows->count;
    for (size_t j = 0; j < fit->size; j++)
        cblas_daxpy(count, fit->slopes[j] * factor->lengths[fit->columns[j]] / sqrt(factor->weight),
                    column_of(self, fit->columns[j]), 1, linear, 1);
    ock_working_rows_level(rows, fit->level, residuals);
    cblas_daxpy(count, 1, linear, 1, residuals, 1);
    rows->family->evaluate(&self->targets, residuals, residuals, self->curvatures);
    self->information = cblas_dasum(count, self->curvatures, 1);
    if (!rows->family->shift_invariant)
        cblas_daxpy(count, 1 / self->information, self->curvatures, 1, self->shares, 1);
    apply(self, linear, self->images);
    cblas_daxpy(count, 1, residuals, 1, self->images, 1);
    multiply_images(self, 1, 0, factor->width, self->quadratic->responses, 1);
    self->quadratic->work += (double)(rows->count * (fit->size + 20)) / 3;
}

/* Sets `out`, `height` by `width`, to the products of some columns (NULL for those from `first`)
 * with the `width` columns from `first`. */
static void multiply(const expansion *self, const size_t *columns, size_t height, size_t first,
                     size_t width, double *out)
{
    const size_t count = self->rows->count;
    for (size_t start = 0; start < height; start += BATCH) {
        const size_t batch = ock_min(BATCH, height - start);
        for (size_t j = start; j < start + batch; j++)
            apply(self, column_of(self, columns ? columns[j] : first + j),
                  self->images + (j - start) * count);
        multiply_images(self, batch, first, width, out + start, height);
    }
}

/* The fall in deviance from giving a sparse column of logistic rows a slope, with all else fixed.
 * It tries a few multiples of `slope`. */
static double find_fall(const expansion *self, ock_stored_column stored, double slope)
{
    static const double multiples[] = {0, 1, 1.6, 3};
    const size_t count = stored.count;
    double *linear = self->images, *response = linear + count, *weights = response + count;
    double start = 0, least = INFINITY;
    for (size_t m = 0; m < OCK_COUNT(multiples); m++) {
        for (size_t e = 0; e < count; e++) {
            const size_t i = (size_t)stored.positions[e];
            linear[e] = self->level + self->linear[i] + multiples[m] * slope * stored.values[e];
            response[e] = self->rows->response[i];
            weights[e] = self->rows->weights ? self->rows->weights[i] : 1;
        }
        const double loss =
            OCK_ISA_PICK(ock_logit)(count, linear, response, weights, self->read, self->centred);
        start = m == 0 ? loss : start;
        least = fmin(least, loss);
    }
    self->quadratic->work += (double)(200 + 30 * count);
    return start - least;
}

/* A quadratic promises far too much of a rare column whose rows are all badly fitted, and would
 * nominate nothing else. Returns the factor on its square that makes up for that. */
static double overrating_of(const expansion *self, ock_stored_column stored, double square)
{
    if (!self->rows->logistic || stored.count == 0 || !(square > 0))
        return 1;
    const double score = ock_stored_dot(stored, self->residuals), promise = score * score / square;
    const double largest = fabs(stored.values[cblas_idamax((int)stored.count, stored.values, 1)]);
    const double reach = fabs(score) / square * largest;
    if (reach < SAFE_REACH)
        return 1;
    const double fall = find_fall(self, stored, copysign(log1p(reach) / largest, score));
    return fall > 0 ? fmax(1, promise / fall) : 1;
}

/* A term's products with itself. A sparse column's takes only its entries, and only the diagonal of
 * the Hessian, which overstates it a little where rows are compared with each other. */
static void square_term(const expansion *self, const ock_term *term, double *block)
{
    const ock_stored_column stored = self->source && term->width == 1
                                         ? ock_view_stored(&self->source->view, term->first)
                                         : (ock_stored_column){0};
    if (!stored.positions) {
        multiply(self, NULL, term->width, term->first, term->width, block);
        return;
    }
    double sum = 0, squares = 0;
    for (size_t e = 0; e < stored.count; e++) {
        const double weighted = self->curvatures[stored.positions[e]] * stored.values[e];
        sum += weighted;
        squares += weighted * stored.values[e];
    }
    *block = squares - sum * sum / self->information;
    *block *= overrating_of(self, stored, *block);
    self->quadratic->work += (double)(20 + 2 * stored.count);
}

ock_status ock_expand_glm(ock_quadratic *quadratic, const ock_model *fit, ock_error *error)
{
    if (fit->classes > 0)
        return ock_expand_classes(quadratic, fit, error);
    OCK_SCOPED(ock_arena, arena);
    const ock_working_rows *rows = quadratic->problem->rows;
    const ock_dataset *data = quadratic->problem->sample->data;
    const ock_unfactored *source = quadratic->problem->unfactored;
    const size_t length = source ? source->view.length : rows->count;
    const size_t width = data->column_count, size = quadratic->size;
    expansion self = {.quadratic = quadratic,
                      .rows = rows,
                      .source = source,
                      .targets = rows->targets,
                      .level = fit->level,
                      .linear = OCK_NEW(&arena, double, rows->count),
                      .residuals = OCK_NEW(&arena, double, rows->count),
                      .curvatures =
                          OCK_NEW(&arena, double, ock_curvature_size(rows->family, &rows->targets)),
                      .shares = OCK_NEW(&arena, double, rows->count),
                      .centred = OCK_NEW(&arena, double, rows->count),
                      .read = OCK_NEW(&arena, double, rows->count),
                      .images = OCK_NEW(&arena, double, BATCH *length),
                      .products = OCK_NEW(&arena, double, source ? BATCH *width : 0)};
    OCK_CHECK_MEMORY(&arena, error);
    self.targets.theta = fit->theta;
    weigh_rows(&self, fit);
    multiply(&self, quadratic->columns, size, 0, width, quadratic->products);
    for (size_t i = 0; i < size; i++)
        quadratic->products[width * size + i] = quadratic->responses[quadratic->columns[i]];
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++)
        square_term(&self, term, quadratic->blocks[term - data->terms]);
    return OCK_OK;
}
