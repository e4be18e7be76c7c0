#include "select/subset/columns.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/inverse.h"

/* In numbers. A dense copy of sparse or packed columns may be this large. */
enum { SMALL_COPY = 4000000, CALLS_PER_NUMBER = 32 };

/* Rows times columns squared: a factor that takes a few seconds, and so is worth its bounds. */
static const double QUICK_FACTOR = 2e11;

/* Nanoseconds of a product, for each row of a dense column and each entry of a sparse one. */
static const double ROW_WORK = 1.0 / 16, ENTRY_WORK = 1;

bool ock_subset_is_unfactored(ock_family family, size_t rows, size_t columns, size_t free_terms,
                              double stored)
{
    const double p = (double)columns, dense = (double)rows * p;
    /* Iterative fits would need a dense copy beside the factor, and bound little among so many. */
    if (!family->quadratic && free_terms > OCK_MOST_UNCAPPED && stored < dense &&
        dense > SMALL_COPY)
        return true;
    /* With many rows the least eigenvalue gives bounds, and only very sparse passes beat a factor.
     */
    if (family->quadratic && rows >= 2 * columns && dense * p <= QUICK_FACTOR &&
        CALLS_PER_NUMBER * stored >= dense)
        return false;
    return free_terms > OCK_MOST_INVERTED && p * p >= stored;
}

double ock_subset_stored_numbers(size_t rows, size_t columns, bool packed, size_t entries)
{
    const double dense = (double)rows * (double)columns;
    return packed ? dense / CALLS_PER_NUMBER : entries > 0 ? (double)entries : dense;
}

static bool goes_unfactored(const ock_subset_problem *problem)
{
    const ock_sample *sample = problem->sample;
    const ock_dataset *data = sample->data;
    size_t free_terms = 0, entries = 0;
    for (size_t t = 0; t < data->term_count; t++)
        free_terms += !data->terms[t].keep;
    for (size_t j = 0; ock_has_nonzeros(data) && j < problem->width; j++) {
        const ock_nonzeros own = ock_sample_nonzeros(sample, j);
        entries += own.rows ? own.count : sample->count;
    }
    const double stored =
        ock_subset_stored_numbers(sample->count, problem->width, ock_has_genotypes(data), entries);
    return problem->options->unfactored ||
           ock_subset_is_unfactored(data->family, sample->count, problem->width, free_terms,
                                    stored);
}

/* Fills in all of the factor but its triangle, and the response. */
static ock_status measure_columns(ock_subset_problem *problem, ock_unfactored *self,
                                  ock_arena *arena, ock_error *error)
{
    const ock_sample *sample = problem->sample;
    const size_t width = problem->width;
    const double root_weight = sqrt(self->view.weight);
    ock_factor *factor = &problem->factor, alone;
    *factor = (ock_factor){.width = width,
                           .height = ock_min(width + 1, ock_max(sample->count, 2) - 1),
                           .centres = self->view.centres,
                           .lengths = OCK_NEW(arena, double, width + 1),
                           .rows = sample->count,
                           .weight = self->view.weight};
    OCK_TRY(ock_factor_of(sample, NULL, 0, 1, arena, &alone, error));
    for (size_t j = 0; j < width; j++)
        factor->lengths[j] = self->view.scales[j] > 0 ? root_weight / self->view.scales[j] : 0;
    factor->lengths[width] = alone.lengths[0];
    const double scale = alone.lengths[0] > 0 ? root_weight / alone.lengths[0] : 0;
    const ock_block response = {.count = sample->count, .width = 1, .first = width};
    ock_sample_tile(sample, response, alone.centres, &scale, self->roots, self->response, 0);
    return OCK_OK;
}

static ock_status open_unfactored(ock_subset_problem *problem, ock_arena *arena, ock_error *error)
{
    const ock_sample *sample = problem->sample;
    ock_unfactored *self = OCK_NEW(arena, ock_unfactored, 1);
    OCK_CHECK_MEMORY(arena, error);
    self->dense = !ock_has_genotypes(sample->data) && !ock_has_nonzeros(sample->data);
    const size_t cache = self->dense ? SIZE_MAX : SMALL_COPY * sizeof(double);
    OCK_TRY(ock_view_open(sample, cache, arena, &self->view, error));
    self->all = OCK_NEW(arena, size_t, problem->width + 1);
    self->shares = OCK_NEW(arena, double, self->view.length);
    self->roots = OCK_NEW(arena, double, self->view.length);
    self->response = OCK_NEW(arena, double, sample->count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j <= problem->width; j++)
        self->all[j] = j;
    for (size_t i = 0; i < sample->count; i++) {
        self->shares[i] = ock_sample_weight(sample, i) / self->view.weight;
        self->roots[i] = sqrt(self->shares[i]);
    }
    const ock_column_list all = {problem->width, self->all};
    ock_view_load(&self->view, all);
    self->product_work =
        ock_view_cost(&self->view, all, ROW_WORK, ENTRY_WORK) / (double)ock_max(all.count, 1);
    problem->unfactored = self;
    return measure_columns(problem, self, arena, error);
}

ock_status ock_subset_load_columns(ock_subset_problem *problem, int threads, ock_arena *arena,
                                   ock_error *error)
{
    if (problem->options->shrink == 0 && goes_unfactored(problem))
        return open_unfactored(problem, arena, error);
    return ock_factor_of(problem->sample, NULL, problem->width, threads, arena, &problem->factor,
                         error);
}

ock_status ock_subset_correlate(ock_subset_problem *problem, ock_arena *arena, ock_error *error)
{
    const size_t width = problem->width;
    double *response = ock_subset_new_vectors(problem, 1, arena);
    problem->correlations = OCK_NEW(arena, double, width + 1);
    OCK_CHECK_MEMORY(arena, error);
    ock_subset_read(problem, width, response);
    ock_subset_dots(problem, response, problem->correlations);
    problem->correlations[width] = problem->factor.lengths[width] > 0;
    return OCK_OK;
}

double *ock_subset_new_vectors(const ock_subset_problem *problem, size_t count, ock_arena *arena)
{
    const size_t padding =
        problem->unfactored ? problem->unfactored->view.length - problem->sample->count : 0;
    return OCK_NEW(arena, double, count *ock_subset_height(problem) + padding);
}

void ock_subset_read(const ock_subset_problem *problem, size_t column, double *vector)
{
    const ock_unfactored *self = problem->unfactored;
    const size_t height = ock_subset_height(problem);
    if (!self || column == problem->width)
        memcpy(vector, self ? self->response : problem->factor.r + column * height,
               height * sizeof(double));
    else
        ock_sample_tile(problem->sample, (ock_block){.count = height, .width = 1, .first = column},
                        self->view.centres + column, self->view.scales + column, self->roots,
                        vector, 0);
}

void ock_subset_dots(const ock_subset_problem *problem, double *vector, double *products)
{
    const ock_unfactored *self = problem->unfactored;
    const size_t height = ock_subset_height(problem);
    if (!self) {
        cblas_dgemv(CblasColMajor, CblasTrans, (int)height, (int)problem->width, 1,
                    problem->factor.r, (int)height, vector, 1, 0, products, 1);
        return;
    }
    for (size_t i = 0; i < height; i++)
        vector[i] *= self->roots[i];
    ock_view_dots(&self->view, (ock_column_list){problem->width, self->all}, ock_one_vector(vector),
                  products);
}

/* A column of a triangle ends at its own row. */
static double multiply_factor(const ock_factor *factor, ock_column_list list, double *scratch,
                              double *rows)
{
    const size_t height = factor->height, order = factor->width + 1;
    size_t depth = 0;
    for (size_t b = 0; b < list.count; b++) {
        memcpy(scratch + b * height, factor->r + list.columns[b] * height, height * sizeof(double));
        depth = ock_max(depth, ock_min(list.columns[b] + 1, height));
    }
    if (list.count == 1)
        cblas_dgemv(CblasColMajor, CblasTrans, (int)depth, (int)order, 1, factor->r, (int)height,
                    scratch, 1, 0, rows, 1);
    else
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)order, (int)list.count,
                    (int)depth, 1, factor->r, (int)height, scratch, (int)height, 0, rows,
                    (int)order);
    return (double)(depth * order * (list.count + 8)) / 12;
}

double ock_subset_products(const ock_subset_problem *problem, ock_column_list list, double *scratch,
                           double *rows)
{
    const ock_unfactored *self = problem->unfactored;
    const size_t order = problem->width + 1;
    if (!self)
        return multiply_factor(&problem->factor, list, scratch, rows);
    ock_view_cross(&self->view, (ock_column_list){order, self->all}, list, self->shares, rows);
    for (size_t b = 0; b < list.count; b++)
        rows[b * order + problem->width] = problem->correlations[list.columns[b]];
    return (double)order * self->product_work * (double)(list.count + (self->dense ? 8 : 1));
}

ock_status ock_subset_restrict(const ock_subset_problem *problem, const size_t *columns,
                               size_t count, ock_arena *arena, ock_factor *part, ock_error *error)
{
    if (problem->unfactored)
        return ock_factor_unaliased(problem->sample, columns, count, 1, arena, part, error);
    return ock_factor_restrict(&problem->factor, columns, count, arena, part, error);
}
