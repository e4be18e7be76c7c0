#include "select/lasso/active_set/freedom.h"

#include <cblas.h>
#include <lapacke.h>

#include "base/util.h"
#include "select/lasso/active_set/active.h"
#include "select/lasso/active_set/dual.h"

enum { PIECE = 128 };

/* An unpenalised column gets this ridge, and so counts for all but this much. */
static const double least_ridge = 1e-8;

/* Adds to `kernel` the outer products of some columns, each over its ridge. */
static void add_piece(const ock_descent *solver, const ock_sample *sample, const size_t *columns,
                      size_t count, const double *roots, double *tile, double *kernel)
{
    const ock_smooth *smooth = solver->smooth;
    const size_t rows = sample->count;
    for (size_t i = 0; i < count; i++) {
        const size_t j = columns[i];
        const double scale =
            smooth->scales[j] / sqrt(fmax(solver->l2 * smooth->penalties[j], least_ridge));
        const ock_block block = {.count = rows, .width = 1, .first = j};
        if (j < sample->data->column_count)
            ock_sample_tile(sample, block, &smooth->centres[j], &scale, roots, tile + i * rows,
                            rows);
        else
            for (size_t row = 0; row < rows; row++)
                tile[i * rows + row] = scale * roots[row];
    }
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, (int)rows, (int)count, 1, tile, (int)rows,
                1, kernel, (int)rows);
}

/* Adds the penalised columns at once, from the sum that the dual solver keeps. */
static ock_status add_penalised(ock_descent *solver, size_t rows, const double *roots,
                                double *scratch, double *kernel, ock_error *error)
{
    const double *sum = NULL;
    OCK_TRY(ock_dual_kernel(solver, &sum, error));
    for (size_t i = 0; i < rows; i++)
        scratch[i] = roots[i] / sqrt(solver->l2 * solver->smooth->by_row.shares[i]);
    for (size_t j = 0; j < rows; j++)
        for (size_t i = j; i < rows; i++)
            kernel[j * rows + i] += sum[j * rows + i] * scratch[i] * scratch[j];
    return OCK_OK;
}

/* With more columns than rows: n - tr (K + I)⁻¹, where K is the rows' kernel matrix. */
static ock_status count_by_rows(ock_descent *solver, const ock_sample *sample, double *count,
                                ock_error *error)
{
    ock_smooth *smooth = solver->smooth;
    const size_t rows = sample->count;
    OCK_SCOPED(ock_arena, arena);
    double *kernel = OCK_NEW_DENSE(&arena, double, rows *rows),
           *roots = OCK_NEW(&arena, double, rows);
    double *tile = OCK_NEW(&arena, double, rows *PIECE);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < rows; i++) {
        roots[i] = sqrt(smooth->curvatures[i] / smooth->weight);
        kernel[i * rows + i] = 1;
    }
    const bool has_sum = ock_dual_applies(solver);
    if (has_sum)
        OCK_TRY(add_penalised(solver, rows, roots, tile, kernel, error));
    size_t *others = solver->leaving, other_count = 0;
    for (size_t i = 0; i < smooth->active_count; i++)
        if (!has_sum || smooth->penalties[smooth->active[i]] == 0)
            others[other_count++] = smooth->active[i];
    for (size_t first = 0; first < other_count; first += PIECE)
        add_piece(solver, sample, others + first, ock_min(PIECE, other_count - first), roots, tile,
                  kernel);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)rows, kernel, (int)rows) != 0)
        return OCK_OK;
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)rows, kernel, (int)rows);
    *count = (double)rows;
    for (size_t j = 0; j < rows; j++)
        *count -= cblas_ddot((int)(rows - j), kernel + j * rows + j, 1, kernel + j * rows + j, 1);
    return OCK_OK;
}

ock_status ock_descent_df(ock_descent *solver, const ock_sample *sample, double *df,
                          ock_error *error)
{
    const ock_smooth *smooth = solver->smooth;
    double count = (double)smooth->active_count;
    if (solver->l2 > 0 && smooth->curvatures && smooth->active_count > sample->count) {
        count = (double)sample->count; /* its limit, where the ridge is lost in rounding */
        OCK_TRY(count_by_rows(solver, sample, &count, error));
    } else if (solver->l2 > 0) {
        if (!ock_is_exact(solver))
            OCK_TRY(ock_active_refresh(solver, error));
        for (size_t i = 0; i < smooth->active_count; i++)
            solver->values[i] = solver->l2 * smooth->penalties[smooth->active[i]];
        count -= ock_active_factor_trace(&solver->factor, solver->values);
    }
    *df = fmax(0, count - (double)ock_intercept_count(smooth));
    return OCK_OK;
}
