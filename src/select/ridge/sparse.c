/* Let S hold the penalised columns as they are stored, without their centring, and with the
 * weights. The matrix is S'S or SS', less the parts along the constant and along Q. */
#include <cblas.h>
#include <math.h>

#include "data/cross.h"
#include "select/ridge/system.h"

typedef struct {
    size_t index;
    double value;
} entry;

/* Deals S into a list for each row, or if it is dual for each column. Without `entries` it only
 * advances the lists' `ends`. */
static void deal(const ock_ridge_problem *problem, const ock_column_view *view, size_t *ends,
                 entry *entries)
{
    const double scale = 1 / sqrt(problem->weight);
    for (size_t j = 0; j < problem->penalised; j++) {
        const ock_stored_column column = ock_view_stored(view, problem->columns[j]);
        for (size_t e = 0; e < column.count; e++) {
            const size_t i = column.positions ? (size_t)column.positions[e] : e;
            const size_t at = ends[problem->dual ? j : i]++;
            const double root = problem->roots ? problem->roots[i] : 1;
            if (entries)
                entries[at] = (entry){problem->dual ? i : j, column.values[e] * root * scale};
        }
    }
}

/* Multiplies the columns by P and by the projection that centres them, and transposes. */
static void project_and_transpose(const ock_ridge_problem *problem, double *matrix)
{
    const size_t rows = problem->sample.count;
    ock_ridge_project(problem, rows, matrix);
    for (size_t j = 0; j < rows; j++) {
        double *column = matrix + j * rows, mean = 0;
        for (size_t i = 0; i < rows; i++)
            mean += column[i] * (problem->roots ? problem->roots[i] : 1) / problem->weight;
        for (size_t i = 0; i < rows; i++)
            column[i] -= mean * (problem->roots ? problem->roots[i] : 1);
    }
    for (size_t j = 0; j < rows; j++)
        cblas_dswap((int)j, matrix + j * rows, 1, matrix + j, (int)rows);
}

ock_status ock_ridge_form_sparse(const ock_ridge_problem *problem, double *matrix, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t order = ock_ridge_order(problem);
    const size_t count = problem->dual ? problem->penalised : problem->sample.count;
    size_t *ends = OCK_NEW(&arena, size_t, count + 1);
    double *offsets = OCK_NEW(&arena, double, problem->penalised);
    ock_column_view view;
    OCK_TRY(ock_ridge_view(problem, &problem->sample, 0, &arena, &view, error));
    deal(problem, &view, ends + 1, NULL);
    for (size_t k = 0; k < count; k++)
        ends[k + 1] += ends[k];
    entry *entries = OCK_NEW(&arena, entry, ends[count]);
    OCK_CHECK_MEMORY(&arena, error);
    deal(problem, &view, ends, entries);
    for (size_t k = 0, a = 0; k < count; k++) {
        OCK_TRY(ock_check_stop(error));
        for (; a < ends[k]; a++)
            for (size_t b = a; b < ends[k]; b++)
                matrix[entries[a].index * order + entries[b].index] +=
                    entries[a].value * entries[b].value;
    }
    if (problem->dual) {
        ock_mirror_lower(order, matrix);
        project_and_transpose(problem, matrix);
        project_and_transpose(problem, matrix);
    } else if (order > 0) {
        const int kept = (int)problem->unpenalised;
        for (size_t j = 0; j < order; j++)
            offsets[j] = ock_view_stored(&view, problem->columns[j]).offset;
        cblas_dsyr(CblasColMajor, CblasLower, (int)order, -1, offsets, 1, matrix, (int)order);
        cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, (int)order, kept, -1, problem->overlaps,
                    kept > 0 ? kept : 1, 1, matrix, (int)order);
    }
    return OCK_OK;
}
