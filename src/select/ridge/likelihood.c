#include "select/ridge/likelihood.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/logit.h"
#include "kernel/skinny.h"

enum { TILE_ROWS = 144, MOST_KEPT = 4 << 20 };

static ock_stretch rows_from(const ock_likelihood *self, size_t first)
{
    return (ock_stretch){first, ock_min(TILE_ROWS, self->view.sample.count - first)};
}

static void fill_tile(const ock_likelihood *self, ock_stretch rows, double *tile)
{
    const size_t size = self->view.size, width = self->view.penalised;
    ock_ridge_tile(&self->view, rows, (ock_stretch){0, width}, tile, TILE_ROWS);
    for (size_t j = width; j < size; j++)
        memcpy(tile + j * TILE_ROWS,
               self->view.basis + (j - width) * self->view.sample.count + rows.first,
               rows.count * sizeof(double));
    for (size_t i = 0; i < rows.count; i++)
        tile[size * TILE_ROWS + i] = 1;
}

static ock_status keep_tiles(ock_likelihood *self, ock_arena *arena, ock_error *error)
{
    const size_t tiles = ock_min(ock_ceil_div(self->view.sample.count, TILE_ROWS),
                                 MOST_KEPT / (self->order * TILE_ROWS));
    self->kept_rows = tiles * TILE_ROWS;
    self->kept = OCK_NEW_DENSE(arena, double, self->kept_rows * self->order);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t first = 0; first < self->kept_rows; first += TILE_ROWS)
        fill_tile(self, rows_from(self, first), self->kept + first * self->order);
    return OCK_OK;
}

ock_status ock_likelihood_make(const ock_ridge_problem *problem, ock_arena *arena,
                               ock_likelihood *likelihood, ock_error *error)
{
    const size_t order = problem->size + 1, rows = problem->sample.count;
    *likelihood = (ock_likelihood){.view = *problem,
                                   .order = order,
                                   .response = OCK_NEW(arena, double, rows),
                                   .scratch = OCK_NEW(arena, double, order *TILE_ROWS),
                                   .columns = OCK_NEW(arena, const double *, order)};
    ock_ridge_problem *view = &likelihood->view;
    view->roots = NULL;
    view->basis = OCK_NEW(arena, double, rows * problem->unpenalised);
    view->scales = OCK_NEW(arena, double, order);
    for (size_t k = 0; k < OCK_MOST_POINTS; k++)
        likelihood->linear[k] = OCK_NEW(arena, double, TILE_ROWS);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < problem->penalised; j++)
        view->scales[j] = problem->scales[j] * sqrt(problem->weight);
    for (size_t at = 0; at < rows * problem->unpenalised; at++)
        view->basis[at] = problem->basis[at] *
                          sqrt(problem->weight / ock_sample_weight(&problem->sample, at % rows));
    for (size_t i = 0; i < rows; i++)
        likelihood->response[i] = view->sample.data->response[ock_sample_row(&view->sample, i)];
    return keep_tiles(likelihood, arena, error);
}

/* Takes a tile in hand, with the linear predictors of `count` points. */
static ock_panel load_tile(const ock_likelihood *self, ock_stretch rows, size_t count,
                           const double *points)
{
    const bool kept = rows.first < self->kept_rows;
    const double *tile = kept ? self->kept + rows.first * self->order : self->scratch;
    if (!kept)
        fill_tile(self, rows, self->scratch);
    for (size_t j = 0; j < self->order; j++)
        self->columns[j] = tile + j * TILE_ROWS;
    for (size_t k = 0; k < count; k++)
        memset(self->linear[k], 0, rows.count * sizeof(double));
    const ock_panel panel = {self->columns, self->order, 0, rows.count};
    OCK_ISA_PICK(ock_skinny)->combine(panel, points, self->order, self->linear, count);
    return panel;
}

static double find_derivatives(const ock_likelihood *self, ock_stretch rows, const double *linear,
                               double *residuals, double *curvatures)
{
    const double *weights = self->view.sample.weights;
    return OCK_ISA_PICK(ock_logit)(rows.count, linear, self->response + rows.first,
                                   weights ? weights + rows.first : NULL, residuals, curvatures);
}

/* Meanwhile it fetches the next tile, if that is kept: the processor would not foresee the order in
 * which it is read. */
static void add_gradients(const ock_likelihood *self, ock_panel tile, bool fetches, size_t count,
                          double *gradients)
{
    enum { GROUP = 4, LINE = 8 };
    const ock_skinny_kernels *kernels = OCK_ISA_PICK(ock_skinny);
    const double *const *residuals = (const double *const *)self->linear;
    for (size_t j = 0; j < tile.count; j += GROUP) {
        const ock_panel group = {tile.columns + j, ock_min(GROUP, tile.count - j), 0, tile.end};
        for (size_t at = 0; fetches && at < group.count * TILE_ROWS; at += LINE)
            __builtin_prefetch(tile.columns[j] + self->order * TILE_ROWS + at, 0, 2);
        kernels->dots(group, residuals, count, gradients + j, self->order);
    }
}

void ock_likelihood_evaluate(const ock_likelihood *likelihood, size_t count, const double *points,
                             ock_likelihood_sums *sums, double *gradients)
{
    const double share = 1 / likelihood->view.weight;
    memset(sums, 0, count * sizeof *sums);
    memset(gradients, 0, count * likelihood->order * sizeof *gradients);
    for (size_t first = 0; first < likelihood->view.sample.count; first += TILE_ROWS) {
        const ock_stretch rows = rows_from(likelihood, first);
        const ock_panel tile = load_tile(likelihood, rows, count, points);
        for (size_t k = 0; k < count; k++) {
            double curvatures[TILE_ROWS], *own = likelihood->linear[k];
            sums[k].value -= share / 2 * find_derivatives(likelihood, rows, own, own, curvatures);
            sums[k].curvature += share * cblas_dasum((int)rows.count, curvatures, 1);
        }
        add_gradients(likelihood, tile, first + TILE_ROWS < likelihood->kept_rows, count,
                      gradients);
    }
    cblas_dscal((int)(count * likelihood->order), share, gradients, 1);
}

void ock_likelihood_hessian(const ock_likelihood *likelihood, const double *point, double *hessian)
{
    const int order = (int)likelihood->order;
    for (size_t first = 0; first < likelihood->view.sample.count; first += TILE_ROWS) {
        const ock_stretch rows = rows_from(likelihood, first);
        const ock_panel tile = load_tile(likelihood, rows, 1, point);
        double roots[TILE_ROWS];
        find_derivatives(likelihood, rows, likelihood->linear[0], NULL, roots);
        for (size_t i = 0; i < rows.count; i++)
            roots[i] = sqrt(roots[i]);
        for (size_t j = 0; j < tile.count; j++) {
            const double *column = tile.columns[j];
            double *weighted = likelihood->scratch + j * TILE_ROWS;
#pragma omp simd
            for (size_t i = 0; i < rows.count; i++)
                weighted[i] = column[i] * roots[i];
        }
        cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, order, (int)rows.count,
                    1 / likelihood->view.weight, likelihood->scratch, TILE_ROWS, first > 0, hessian,
                    order);
    }
}

void ock_likelihood_residuals(const ock_likelihood *likelihood, const double *point,
                              double *residuals)
{
    for (size_t first = 0; first < likelihood->view.sample.count; first += TILE_ROWS) {
        const ock_stretch rows = rows_from(likelihood, first);
        load_tile(likelihood, rows, 1, point);
        find_derivatives(likelihood, rows, likelihood->linear[0], residuals + first, NULL);
    }
}
