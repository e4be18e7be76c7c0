#include "select/ridge/system.h"

#include <cblas.h>

#include "base/util.h"

/* The matrix is a sum of products M M', where M is PZ for the dual system and its transpose for the
 * primal one. A panel of its columns is formed from slices of M that are DEPTH wide. */
enum { DEPTH = 256, PANEL = 256 };

static void scale_gram(const ock_ridge_problem *problem, ock_matrix *matrix)
{
    const ock_gram *gram = problem->sample.gram;
    const size_t order = matrix->rows, kept = problem->unpenalised;
    for (size_t j = 0; j < order; j++) {
        const double *products = gram->cross + problem->columns[j] * gram->order;
        for (size_t i = j; i < order; i++)
            matrix->values[j * order + i] =
                products[problem->columns[i]] * problem->scales[i] * problem->scales[j];
    }
    if (kept > 0 && order > 0)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, (int)order, (int)kept, -1,
                    problem->overlaps, (int)kept, 1, matrix->values, (int)order);
}

/* The rows of M that this rank's `held` indices stand for, as they lie in PZ. */
static void fill_slice(const ock_ridge_problem *problem, ock_cyclic_axis axis, ock_stretch held,
                       ock_stretch depth, double *slice)
{
    for (size_t done = 0; done < held.count;) {
        const size_t local = held.first + done;
        const ock_stretch run = {ock_axis_index(axis, local),
                                 ock_axis_run(axis, local, held.first + held.count)};
        if (problem->dual)
            ock_ridge_tile(problem, run, depth, slice + done, held.count);
        else
            ock_ridge_tile(problem, depth, run, slice + done * depth.count, depth.count);
        done += run.count;
    }
}

/* This rank's rows from the diagonal of its given column down. */
static ock_stretch rows_below(const ock_matrix *matrix, size_t column)
{
    const size_t first =
        ock_axis_count(matrix->solver->down, ock_axis_index(matrix->solver->across, column));
    return (ock_stretch){first, matrix->held_rows - first};
}

/* Adds the panel's part of the lower triangle to `out`, which starts at the first of its rows. */
static ock_status form_panel(const ock_ridge_problem *problem, const ock_matrix *matrix,
                             ock_stretch panel, double *out, size_t stride, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_stretch rows = rows_below(matrix, panel.first);
    const bool dual = problem->dual, spread = ock_is_spread(matrix->solver);
    const size_t length = dual ? problem->penalised : problem->sample.count;
    const size_t square = spread ? 0 : panel.count; /* the rows that are also the panel's columns */
    const CBLAS_TRANSPOSE form = dual ? CblasNoTrans : CblasTrans;
    double *left = OCK_NEW(&arena, double, rows.count *ock_min(DEPTH, length));
    double *right = spread ? OCK_NEW(&arena, double, panel.count *DEPTH) : left;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t first = 0; first < length && rows.count > 0; first += DEPTH) {
        OCK_TRY(ock_check_stop(error));
        const ock_stretch depth = {first, ock_min(DEPTH, length - first)};
        const int lead = (int)(dual ? rows.count : depth.count);
        fill_slice(problem, matrix->solver->down, rows, depth, left);
        if (spread)
            fill_slice(problem, matrix->solver->across, panel, depth, right);
        cblas_dsyrk(CblasColMajor, CblasLower, form, (int)square, (int)depth.count, 1, left, lead,
                    1, out, (int)stride);
        cblas_dgemm(CblasColMajor, form, dual ? CblasTrans : CblasNoTrans,
                    (int)(rows.count - square), (int)panel.count, (int)depth.count, 1,
                    left + (dual ? square : square * depth.count), lead, right,
                    spread && dual ? (int)panel.count : lead, 1, out + square, (int)stride);
    }
    return OCK_OK;
}

typedef struct {
    const ock_ridge_problem *problem;
    ock_matrix *matrix;
} forming;

static ock_stretch panel_at(const ock_matrix *matrix, size_t number)
{
    return ock_stretch_at(number, PANEL, matrix->held_columns);
}

static ock_status run_panel(void *context, ock_task *task, ock_error *error)
{
    const forming *job = context;
    OCK_SCOPED(ock_arena, arena);
    const ock_stretch panel = panel_at(job->matrix, task->number);
    const size_t rows = rows_below(job->matrix, panel.first).count;
    double *values = OCK_NEW(&arena, double, rows *panel.count);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(form_panel(job->problem, job->matrix, panel, values, ock_max(rows, 1), error));
    ock_buffer_put(task->result, values, rows * panel.count * sizeof *values);
    return OCK_OK;
}

static ock_status take_panel(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    const ock_matrix *matrix = ((forming *)context)->matrix;
    const ock_stretch panel = panel_at(matrix, number), rows = rows_below(matrix, panel.first);
    for (size_t j = panel.first; j < panel.first + panel.count; j++)
        ock_reader_get(result, matrix->values + j * matrix->stride + rows.first,
                       rows.count * sizeof(double));
    return OCK_OK;
}

ock_stages ock_ridge_stages(const ock_ridge_problem *problem)
{
    const ock_sample *sample = &problem->sample;
    ock_stages stages = ock_stages_begin("ridge", false);
    ock_stages_identify(&stages, sample->rows, sample->count * sizeof *sample->rows);
    ock_stages_identify(&stages, sample->weights, sample->count * sizeof *sample->weights);
    ock_stages_identify(&stages, problem->columns, problem->size * sizeof *problem->columns);
    ock_stages_identify(&stages, problem->centres, problem->size * sizeof *problem->centres);
    ock_stages_identify(&stages, problem->scales, problem->size * sizeof *problem->scales);
    return stages;
}

ock_status ock_ridge_form(const ock_ridge_problem *problem, const ock_solver *solver,
                          ock_executor *executor, ock_arena *arena, ock_matrix *matrix,
                          ock_error *error)
{
    const size_t order = ock_ridge_order(problem);
    const bool spread = ock_is_spread(solver);
    OCK_TRY(ock_matrix_make(solver, order, order, arena, matrix, error));
    if (!spread && problem->sample.gram) {
        scale_gram(problem, matrix);
        return OCK_OK;
    }
    if (!spread && ock_has_nonzeros(problem->sample.data))
        return ock_ridge_form_sparse(problem, matrix->values, error);
    if (!spread && executor->ranks == 1 && executor->threads == 1)
        return form_panel(problem, matrix, (ock_stretch){0, order}, matrix->values, matrix->stride,
                          error);
    forming job = {problem, matrix};
    const ock_work work = {.label = "cross-products",
                           .count = ock_ceil_div(matrix->held_columns, PANEL),
                           .context = &job,
                           .run = run_panel,
                           .transient = true};
    if (!spread)
        return ock_work_map(executor, &work, take_panel, error);
    ock_executor own = ock_executor_threaded(executor->threads);
    ock_stages stages = ock_ridge_stages(problem);
    bool found = false;
    OCK_TRY(ock_stage_restore(&stages, OCK_RIDGE_FORMED, matrix, &found, error));
    if (found)
        return OCK_OK;
    OCK_TRY(ock_work_map(&own, &work, take_panel, error));
    return ock_stage_save(&stages, OCK_RIDGE_FORMED, matrix, error);
}

ock_status ock_ridge_working_matrix(const ock_ridge_system *system, ock_executor *executor,
                                    ock_arena *arena, ock_matrix *matrix, ock_error *error)
{
    if (system->matrix.values)
        return ock_matrix_copy(&system->matrix, arena, matrix, error);
    return ock_ridge_form(&system->problem, system->matrix.solver, executor, arena, matrix, error);
}
