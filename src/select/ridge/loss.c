#include "select/ridge/loss.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"

/* A larger batch reads the columns less often, while its vectors hold up to this many numbers. */
enum { LARGEST_BATCH = 48, BATCH_NUMBERS = 1 << 20 };
/* A wider block of the Hessian would repeat more of its other triangle. */
enum { HESSIAN_BLOCK = 24 };

ock_status ock_ridge_loss_open(const ock_ridge_problem *problem, const ock_sample *sample,
                               ock_targets targets, size_t cache_bytes, ock_arena *arena,
                               ock_ridge_loss *loss, ock_error *error)
{
    *loss = (ock_ridge_loss){.problem = problem, .targets = targets};
    OCK_TRY(ock_ridge_view(problem, sample, cache_bytes, arena, &loss->view, error));
    const size_t length = ock_max(loss->view.length, 1);
    loss->batch = ock_max(OCK_LEAST_BATCH, ock_min(LARGEST_BATCH, BATCH_NUMBERS / length));
    loss->by_row = OCK_NEW(arena, double, (loss->batch + 1) * length);
    loss->curvatures = OCK_NEW(arena, double, ock_curvature_size(sample->data->family, &targets));
    double *centred = OCK_NEW(arena, double, targets.rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < targets.rows; i++)
        centred[i] = targets.response[i] - problem->origin;
    loss->targets.response = centred;
    return OCK_OK;
}

static ock_vectors vectors_of(const ock_ridge_loss *loss, size_t count)
{
    return (ock_vectors){loss->by_row, count, loss->view.length};
}

static ock_stretch predict_chunk(const ock_ridge_loss *loss, size_t chunk, size_t count,
                                 const double *points)
{
    const ock_stretch rows = ock_stretch_at(chunk, loss->view.chunk, loss->targets.rows);
    for (size_t k = 0; k < count; k++) {
        double *linear = loss->by_row + k * loss->view.length + rows.first;
        if (loss->targets.offset)
            memcpy(linear, loss->targets.offset + rows.first, rows.count * sizeof *linear);
        else
            memset(linear, 0, rows.count * sizeof *linear);
    }
    ock_view_chunk_combine(&loss->view, chunk, ock_ridge_columns(loss->problem), points,
                           vectors_of(loss, count));
    return rows;
}

void ock_ridge_predict(const ock_ridge_loss *loss, size_t count, const double *points)
{
    for (size_t chunk = 0; chunk < loss->view.chunks; chunk++)
        predict_chunk(loss, chunk, count, points);
}

/* Turns the linear predictors of the rows from `first`, which have these targets, into residuals.
 */
static void add_rows(const ock_ridge_loss *loss, ock_targets *targets, size_t first, size_t count,
                     ock_ridge_sums *sums)
{
    ock_family family = loss->view.sample->data->family;
    for (size_t k = 0; k < count; k++) {
        double *linear = loss->by_row + k * loss->view.length + first;
        if (family->fit_theta)
            sums[k].theta = targets->theta = family->fit_theta(targets, linear);
        sums[k].loss += family->evaluate(targets, linear, linear, loss->curvatures + first);
        sums[k].total_curvature += cblas_dasum((int)targets->rows, loss->curvatures + first, 1);
    }
}

/* A sum over rows is done a chunk at a time, so that each is fetched from memory only once. */
void ock_ridge_evaluate(ock_ridge_loss *loss, size_t count, const double *points,
                        ock_ridge_sums *sums, double *scores)
{
    ock_family family = loss->view.sample->data->family;
    const ock_column_list list = ock_ridge_columns(loss->problem);
    memset(sums, 0, count * sizeof *sums);
    if (!ock_is_by_row(family) || family->fit_theta) {
        ock_ridge_predict(loss, count, points);
        add_rows(loss, &loss->targets, 0, count, sums);
        ock_view_dots(&loss->view, list, vectors_of(loss, count), scores);
        return;
    }
    memset(scores, 0, count * list.count * sizeof *scores);
    for (size_t chunk = 0; chunk < loss->view.chunks; chunk++) {
        const ock_stretch rows = predict_chunk(loss, chunk, count, points);
        ock_targets slice = ock_targets_slice(&loss->targets, rows.first, rows.count);
        add_rows(loss, &slice, rows.first, count, sums);
        ock_view_chunk_dots(&loss->view, chunk, list, vectors_of(loss, count), scores);
    }
}

void ock_ridge_hessian(const ock_ridge_loss *loss, double *scratch, double *hessian)
{
    const size_t order = loss->problem->length, *columns = loss->problem->columns;
    double *column = loss->by_row + loss->batch * loss->view.length;
    const size_t block = ock_min(loss->batch, HESSIAN_BLOCK);
    for (size_t first = 0; first < order; first += block) {
        const size_t count = ock_min(block, order - first), end = first + count;
        for (size_t k = 0; k < count; k++) {
            const ock_stored_column stored = ock_view_stored(&loss->view, columns[first + k]);
            if (stored.positions)
                ock_view_read(&loss->view, columns[first + k], column);
            ock_hessian_apply(loss->view.sample->data->family, &loss->targets, loss->curvatures,
                              stored.positions ? column : stored.values,
                              loss->by_row + k * loss->view.length);
        }
        ock_view_dots(&loss->view, (ock_column_list){end, columns}, vectors_of(loss, count),
                      scratch);
        for (size_t k = 0; k < count; k++)
            memcpy(hessian + (first + k) * order, scratch + k * end, end * sizeof *hessian);
    }
}
