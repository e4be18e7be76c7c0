/* Ridge regression as least squares: each penalised column has one more row, where it is √λ times
 * its length and the response is 0. */
#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/shrink/shrink.h"

enum { PANEL = 32 }; /* columns that LAPACK reflects at a time */

static double lambda_of(const ock_subset_problem *problem, size_t column)
{
    return ock_subset_term(problem, column)->keep ? 0 : problem->options->shrink;
}

ock_status ock_shrink_factor(ock_subset_problem *problem, ock_arena *arena, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_factor *factor = &problem->factor;
    const size_t order = factor->width + 1, panel = ock_min(PANEL, order);
    double *triangle = OCK_NEW(arena, double, order *order);
    double *rows = OCK_NEW(&scratch, double, order *order);
    double *room = OCK_NEW(&scratch, double, 2 * panel * order);
    OCK_CHECK_MEMORY(arena, error);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t j = 0; j < order; j++) {
        const double lambda =
            j < factor->width && factor->lengths[j] > 0 ? lambda_of(problem, j) : 0;
        const double stretch = sqrt(1 + lambda);
        for (size_t i = 0; i < factor->height; i++)
            triangle[j * order + i] = factor->r[j * factor->height + i] / stretch;
        rows[j * (order + 1)] = sqrt(lambda) / stretch;
        factor->lengths[j] *= stretch;
    }
    LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, (int)order, (int)order, (int)order, (int)panel, triangle,
                        (int)order, rows, (int)order, room, (int)panel, room + panel * order);
    factor->r = triangle;
    factor->height = order;
    factor->rows += order;
    return OCK_OK;
}

ock_status ock_shrink_factor_fit(const ock_subset_problem *problem, const size_t *columns,
                                 size_t size, ock_path *path, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_factor part;
    OCK_TRY(ock_factor_restrict(&problem->factor, columns, size, &arena, &part, error));
    OCK_TRY(ock_factor_solve(&part, size, path, error));
    ock_model *model = &path->models[path->count - 1];
    const int order = (int)part.width, stride = (int)part.height;
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', order, part.r, stride);
    for (int j = 0; j < order; j++) {
        const double lambda = lambda_of(problem, part.columns[j]), share = lambda / (1 + lambda);
        const double *row = part.r + (size_t)j * (part.height + 1);
        model->loss -= share * pow(model->slopes[j] * part.lengths[j], 2);
        model->df -= share * cblas_ddot(order - j, row, stride, row, stride);
    }
    model->loss = fmax(model->loss, 0);
    model->lambda = problem->options->shrink;
    return OCK_OK;
}
