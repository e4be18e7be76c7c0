/* The matrix holds a constant, the columns and the response, each weighted and of length 1. Its top
 * rows are the triangle so far, and slabs of the sample's rows are folded in beneath them.
 *
 * The triangle starts as a tiny multiple of the identity. An aliased column then reflects mostly
 * into those rows rather than into a direction that a later column needs, so one pass without
 * pivoting finds all aliased columns. */
#include "model/spread_fit.h"

#include <cblas.h>

#include "base/util.h"
#include "linalg/singular.h"
#include "linalg/stages.h"
#include "model/least_squares.h"

enum { CHUNK = 256, LEAST_SLAB = 1024 };

static const double tiny = 1e-14;

/* Arrays hold the columns and then the response. */
typedef struct {
    const ock_sample *sample;
    const double *roots;
    double weight;
    size_t width;
    size_t *columns;
    double *centres, *lengths, *scales;
    double *diagonal; /* of the triangle, the constant first */
    ock_matrix matrix;
} factor;

static void fill_run(const factor *made, size_t column, size_t start, size_t count, double *out)
{
    const double *roots = made->roots ? made->roots + start : NULL;
    if (column > 0) {
        const ock_block block = {start, count, 1, made->columns + column - 1, 0};
        ock_sample_tile(made->sample, block, made->centres + column - 1, made->scales + column - 1,
                        roots, out, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        out[i] = (roots ? roots[i] : 1) / sqrt(made->weight);
}

/* Clears the last slab's reflections from under the triangle, and puts these positions below it. */
static void fill_slab(const factor *made, size_t start, size_t count)
{
    const ock_matrix *matrix = &made->matrix;
    const ock_cyclic_axis down = matrix->solver->down;
    const size_t top = ock_axis_count(down, matrix->columns);
    const size_t end = ock_axis_count(down, matrix->columns + count);
    for (size_t j = 0; j < matrix->held_columns; j++) {
        const size_t column = ock_axis_index(matrix->solver->across, j);
        double *values = matrix->values + j * matrix->stride;
        for (size_t i = ock_axis_count(down, column + 1); i < top; i++)
            values[i] = 0;
        for (size_t i = top; i < end; i += ock_axis_run(down, i, end))
            fill_run(made, column, start + ock_axis_index(down, i) - matrix->columns,
                     ock_axis_run(down, i, end), values + i);
    }
}

static void set_entry(const ock_matrix *matrix, size_t row, size_t column, double value)
{
    double *entry = ock_matrix_at(matrix, row, column);
    if (entry)
        *entry = value;
}

/* Each slab is a stage that may be saved. */
static ock_status fold_in_slabs(factor *made, size_t slab, ock_error *error)
{
    const ock_sample *sample = made->sample;
    ock_matrix *matrix = &made->matrix;
    const size_t slabs = ock_ceil_div(sample->count, slab), listed = made->width + 1;
    ock_stages stages = ock_stages_begin("least squares", true);
    ock_stages_identify(&stages, sample->rows, sample->count * sizeof *sample->rows);
    ock_stages_identify(&stages, sample->weights, sample->count * sizeof *sample->weights);
    ock_stages_identify(&stages, made->columns, listed * sizeof *made->columns);
    ock_stages_identify(&stages, made->centres, listed * sizeof *made->centres);
    ock_stages_identify(&stages, made->lengths, listed * sizeof *made->lengths);
    size_t done = slabs + 1;
    for (bool found = false; !found && --done > 0;)
        OCK_TRY(ock_stage_restore(&stages, done, matrix, &found, error));
    while (done < slabs) {
        const size_t start = done * slab, count = ock_min(slab, sample->count - start);
        fill_slab(made, start, count);
        OCK_TRY(matrix->solver->reflect(matrix, matrix->columns + count, error));
        OCK_TRY(ock_stage_save(&stages, ++done, matrix, error));
    }
    return OCK_OK;
}

static ock_status decompose(factor *made, const ock_solver *solver, const ock_moments *moments,
                            ock_arena *arena, ock_error *error)
{
    const size_t order = made->width + 2, rows = made->sample->count;
    const size_t slab = ock_min(rows, ock_max(2 * order, LEAST_SLAB));
    ock_matrix *matrix = &made->matrix;
    made->columns[made->width] = ock_response_column(made->sample);
    OCK_TRY(ock_matrix_make(solver, order + slab, order, arena, matrix, error));
    for (size_t j = 0; j <= made->width; j++) {
        made->centres[j] = moments[made->columns[j]].mean;
        made->lengths[j] = sqrt(moments[made->columns[j]].squares);
        made->scales[j] = made->lengths[j] > 0 ? 1 / made->lengths[j] : 0;
        set_entry(matrix, j + 1, j + 1, j < made->width ? tiny : 0);
    }
    OCK_TRY(fold_in_slabs(made, slab, error));
    for (size_t j = 0; j < order; j++) {
        const double *entry = ock_matrix_at(matrix, j, j);
        made->diagonal[j] = entry ? fabs(*entry) : 0;
    }
    return solver->sum(matrix, order, made->diagonal, error);
}

/* Factors again until no column is aliased. Wide data are taken 2n columns at a time. */
static ock_status factor_independent(factor *made, const ock_solver *solver,
                                     const ock_moments *moments, ock_arena *arena, ock_error *error)
{
    const size_t rows = made->sample->count, total = made->sample->data->column_count;
    for (size_t next = 0;;) {
        next = made->width + 1 < rows ? next : total;
        for (; next < total && made->width < 2 * rows; next++)
            if (moments[next].squares > 0)
                made->columns[made->width++] = next;
        ock_arena_free(arena);
        OCK_TRY(decompose(made, solver, moments, arena, error));
        const size_t tried = made->width;
        made->width = 0;
        for (size_t j = 0; j < tried && made->width + 1 < rows; j++)
            if (made->diagonal[j + 1] > OCK_ALIASED)
                made->columns[made->width++] = made->columns[j];
        if (made->width == tried)
            return OCK_OK;
    }
}

/* With a 1 in its corner, R x = (0, ..., 0, 1) is solved by the negated coefficients. Afterwards
 * the response's column is that of the identity, and no longer matters. */
static ock_status solve(const factor *made, ock_path *path, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_matrix *matrix = &made->matrix;
    const size_t size = made->width, last = size + 1;
    const double length = made->lengths[size];
    double *solution = OCK_NEW(&arena, double, size + 2);
    ock_model *model = ock_path_add(path, size, 0);
    if (!solution || !model)
        return OCK_NO_MEMORY(error);
    set_entry(matrix, last, last, 1);
    solution[last] = 1;
    OCK_TRY(
        matrix->solver->apply_upper(matrix, true, false, (ock_right_sides){1, solution, 0}, error));
    for (size_t i = 0; i < last; i++)
        set_entry(matrix, i, last, 0);
    for (size_t j = 0; j < size; j++) {
        model->columns[j] = made->columns[j];
        model->centres[j] = made->centres[j];
        model->slopes[j] = -solution[j + 1] * length * made->scales[j];
    }
    model->level = made->centres[size] - solution[0] * length / sqrt(made->weight);
    model->loss = pow(made->diagonal[last] * length, 2);
    if (ock_is_perfect(model, made->lengths, made->sample->count, made->weight))
        model->flags |= OCK_PERFECT;
    return OCK_OK;
}

/* Fills a zeroed vector of the triangle's order. */
typedef void vector_maker(const factor *made, size_t index, double *vector);

static void make_coefficient(const factor *made, size_t index, double *vector)
{
    vector[index] = index > 0 ? made->scales[index - 1] : 1 / sqrt(made->weight);
    for (size_t j = 0; index == 0 && j < made->width; j++)
        vector[j + 1] = -made->centres[j] * made->scales[j];
}

static void make_row(const factor *made, size_t position, double *vector)
{
    for (size_t j = 0; j <= made->width; j++)
        fill_run(made, j, position, 1, vector + j);
}

/* forms[i] = v'(R'R)⁻¹v for the i-th vector. */
static ock_status find_forms(const factor *made, vector_maker *make, size_t count, double *forms,
                             ock_error *error)
{
    const size_t order = made->matrix.columns;
    for (size_t first = 0; first < count; first += CHUNK) {
        OCK_SCOPED(ock_arena, arena);
        const size_t width = ock_min(CHUNK, count - first);
        const ock_right_sides vectors = {width, OCK_NEW(&arena, double, order *width),
                                         make == make_coefficient ? first : 0};
        OCK_CHECK_MEMORY(&arena, error);
        for (size_t i = 0; i < width; i++)
            make(made, first + i, vectors.values + i * order);
        OCK_TRY(made->matrix.solver->apply_upper(&made->matrix, true, true, vectors, error));
        for (size_t i = 0; i < width; i++)
            forms[first + i] = pow(cblas_dnrm2((int)order, vectors.values + i * order, 1), 2);
    }
    return made->matrix.solver->share(made->matrix.solver, forms, count * sizeof *forms, error);
}

typedef struct {
    const ock_matrix *matrix;
    double *padded; /* the constant, the columns and the response */
} product;

static ock_status apply_square(const void *context, bool inverse, double *vector, ock_error *error)
{
    const product *at = context;
    const ock_matrix *matrix = at->matrix;
    const ock_right_sides padded = {1, at->padded, 0};
    at->padded[0] = 0;
    cblas_dcopy((int)matrix->columns - 2, vector, 1, at->padded + 1, 1);
    OCK_TRY(matrix->solver->apply_upper(matrix, inverse, inverse, padded, error));
    at->padded[0] = 0;
    OCK_TRY(matrix->solver->apply_upper(matrix, inverse, !inverse, padded, error));
    cblas_dcopy((int)matrix->columns - 2, at->padded + 1, 1, vector, 1);
    return OCK_OK;
}

static ock_status find_precision(const factor *made, ock_fit_detail detail, ock_path *path,
                                 ock_error *error)
{
    const size_t size = made->width, rows = made->sample->count;
    const product square = {&made->matrix, OCK_NEW(&path->arena, double, size + 2)};
    ock_precision *precision = OCK_NEW(&path->arena, ock_precision, 1);
    const ock_precision arrays = {
        .errors = OCK_NEW(&path->arena, double, size + 1),
        .inflations = OCK_NEW(&path->arena, double, size),
        .leverages = detail == OCK_WITH_LEVERAGES ? OCK_NEW(&path->arena, double, rows) : NULL};
    OCK_CHECK_MEMORY(&path->arena, error);
    *precision = arrays;
    path->precision = precision;
    OCK_TRY(find_forms(made, make_coefficient, size + 1, precision->errors, error));
    for (size_t j = 0; j <= size; j++)
        precision->errors[j] = sqrt(precision->errors[j]);
    for (size_t j = 0; j < size; j++)
        precision->inflations[j] = pow(precision->errors[j + 1] * made->lengths[j], 2);
    if (precision->leverages)
        OCK_TRY(find_forms(made, make_row, rows, precision->leverages, error));
    return ock_condition_of((ock_square){size, apply_square, &square, made->matrix.solver},
                            &precision->condition, error);
}

ock_status ock_spread_least_squares(const ock_sample *sample, const ock_solver *solver,
                                    ock_fit_detail detail, ock_path *path, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_arena, of_matrix);
    const size_t count = sample->data->column_count + 1;
    ock_moments *moments = OCK_NEW(&arena, ock_moments, count);
    factor made = {.sample = sample,
                   .roots = ock_sample_root_weights(sample, &arena),
                   .weight = ock_sample_total_weight(sample),
                   .columns = OCK_NEW(&arena, size_t, count),
                   .centres = OCK_NEW(&arena, double, count),
                   .lengths = OCK_NEW(&arena, double, count),
                   .scales = OCK_NEW(&arena, double, count),
                   .diagonal = OCK_NEW(&arena, double, count + 1)};
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_sample_moments(sample, (ock_block){.width = count}, 1, moments, error));
    OCK_TRY(solver->share(solver, moments, count * sizeof *moments, error));
    OCK_TRY(factor_independent(&made, solver, moments, &of_matrix, error));
    OCK_TRY(solve(&made, path, error));
    return detail == OCK_FIT_ALONE ? OCK_OK : find_precision(&made, detail, path, error);
}
