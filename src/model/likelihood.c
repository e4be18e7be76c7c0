#include "model/likelihood.h"

#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"
#include "kernel/curved.h"
#include "kernel/logit.h"
#include "kernel/skinny.h"
#include "kernel/slim.h"

enum { TILE_ROWS = 504, SLAB_TILES = 8, MOST_KEPT = 1 << 19 };

/* One thread's part of the scratch space. */
typedef struct {
    double *tile, *weighted, *linear, *residuals, *curvatures;
    ock_derivatives sums;
} workspace;

static size_t workspace_size(const ock_likelihood *self)
{
    return (2 * self->order + 3) * self->tile_rows + self->order * (self->order + 1);
}

static workspace workspace_of(const ock_likelihood *self, size_t thread)
{
    workspace own = {.tile = self->scratch + thread * workspace_size(self)};
    own.weighted = own.tile + self->order * self->tile_rows;
    own.linear = own.weighted + self->order * self->tile_rows;
    own.residuals = own.linear + self->tile_rows;
    own.curvatures = own.residuals + self->tile_rows;
    own.sums.score = own.curvatures + self->tile_rows;
    own.sums.information = own.sums.score + self->order;
    return own;
}

static const double *fill_tile(const ock_likelihood *self, size_t start, size_t count, double *tile)
{
    const ock_block block = {start, count, self->order - 1, self->columns, 0};
    for (size_t i = 0; i < count; i++)
        tile[i] = 1;
    ock_sample_tile(self->sample, block, self->centres, self->scales, NULL, tile + count, count);
    if (self->basis)
        cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)count,
                    (int)block.width, 1, self->basis, (int)self->order, tile + count, (int)count);
    for (size_t j = 1; j < self->order; j++)
        for (size_t i = 0; self->shifts[j] != 0 && i < count; i++)
            tile[j * count + i] -= self->shifts[j];
    return tile;
}

static void keep_tiles(const ock_likelihood *self)
{
    const size_t rows = self->sample->count;
    for (size_t start = 0; self->tiles && start < rows; start += TILE_ROWS)
        fill_tile(self, start, ock_min(TILE_ROWS, rows - start), self->tiles + start * self->order);
}

ock_status ock_likelihood_prepare(ock_likelihood *likelihood, int threads, ock_arena *arena,
                                  ock_error *error)
{
    const ock_sample *sample = likelihood->sample;
    const size_t rows = sample->count, order = likelihood->order;
    const size_t slabs = ock_ceil_div(rows, (size_t)TILE_ROWS * SLAB_TILES);
    likelihood->team = threads > 1 && slabs > 1 ? ock_min((size_t)threads, slabs) : 1;
    likelihood->tile_rows = ock_min(rows, TILE_ROWS);
    likelihood->shifts = OCK_NEW(arena, double, order);
    likelihood->linear = OCK_NEW(arena, double, rows);
    likelihood->tiles = rows * order <= MOST_KEPT ? OCK_NEW(arena, double, rows *order) : NULL;
    likelihood->scratch = OCK_NEW(arena, double, workspace_size(likelihood) * likelihood->team);
    double *response = OCK_NEW(arena, double, sample->rows ? rows : 0);
    OCK_CHECK_MEMORY(arena, error);
    likelihood->response = ock_sample_read(sample, ock_response_column(sample), 0, rows, response);
    keep_tiles(likelihood);
    return OCK_OK;
}

bool ock_likelihood_recentre(ock_likelihood *likelihood, const double *information,
                             double *coefficients)
{
    const size_t order = likelihood->order;
    bool needed = false;
    for (size_t j = 1; j < order; j++)
        needed |=
            pow(information[j * order], 2) > 0.999 * information[0] * information[j * order + j];
    if (!needed)
        return false;
    for (size_t j = 1; j < order; j++) {
        const double shift = information[j * order] / information[0];
        likelihood->shifts[j] += shift;
        coefficients[0] += shift * coefficients[j];
    }
    keep_tiles(likelihood);
    return true;
}

/* The squared length of each row of tile root⁻¹. `solved` has room for a tile. */
static void solve_rows(const ock_likelihood *self, const double *tile, size_t count,
                       const double *root, double *solved)
{
    if (self->order <= OCK_MOST_SLIM) {
        (*OCK_ISA_PICK(ock_solved_squares))(count, self->order, tile, root, solved);
        return;
    }
    memcpy(solved, tile, count * self->order * sizeof(double));
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)count,
                (int)self->order, 1, root, (int)self->order, solved, (int)count);
    for (size_t i = 0; i < count; i++)
        solved[i] *= solved[i];
    for (size_t j = 1; j < self->order; j++)
        for (size_t i = 0; i < count; i++)
            solved[i] += solved[j * count + i] * solved[j * count + i];
}

static void add_pseudo_data(const ock_likelihood *self, const double *tile, size_t start,
                            size_t count, const double *root, const workspace *own)
{
    double *solved = own->weighted;
    solve_rows(self, tile, count, root, solved);
    for (size_t i = 0; i < count; i++) {
        const double weight = ock_sample_weight(self->sample, start + i);
        const double share = own->curvatures[i] * solved[i] / weight;
        own->residuals[i] +=
            share * (own->residuals[i] + weight * (0.5 - self->response[start + i]));
        own->curvatures[i] *= 1 + share;
    }
}

void ock_add_information(size_t order, const double *const *columns, size_t count,
                         const double *curvatures, double *scratch, double *information)
{
    enum { GROUP = 3 };
    const double *weighted[GROUP] = {scratch, scratch + count, scratch + 2 * count};
    for (size_t first = 0; first < order; first += GROUP) {
        const size_t width = ock_min(GROUP, order - first);
        for (size_t j = 0; j < width; j++)
            OCK_ISA_PICK(ock_curved)
                ->multiply(count, curvatures, columns[first + j], scratch + j * count);
        OCK_ISA_PICK(ock_skinny)
            ->dots((ock_panel){columns, first + width, 0, count}, weighted, width,
                   information + first * order, order);
    }
}

static void add_tile(const ock_likelihood *self, const double *coefficients, const double *root,
                     size_t start, const workspace *own, ock_derivatives *sums)
{
    const size_t count = ock_min(TILE_ROWS, self->sample->count - start);
    const int rows = (int)count, order = (int)self->order;
    const double *weights = self->sample->weights ? self->sample->weights + start : NULL;
    const double *tile =
        self->tiles ? self->tiles + start * self->order : fill_tile(self, start, count, own->tile);
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows, order, 1, tile, rows, coefficients, 1, 0,
                own->linear, 1);
    double *last = self->linear + start;
    cblas_daxpy(rows, -1, own->linear, 1, last, 1);
    sums->moved = fmax(sums->moved, fabs(last[cblas_idamax(rows, last, 1)]));
    memcpy(last, own->linear, count * sizeof *last);
    sums->deviance += OCK_ISA_PICK(ock_logit)(count, own->linear, self->response + start, weights,
                                              own->residuals, own->curvatures);
    if (root)
        add_pseudo_data(self, tile, start, count, root, own);
    cblas_dgemv(CblasColMajor, CblasTrans, rows, order, 1, tile, rows, own->residuals, 1, 1,
                sums->score, 1);
    if (self->order <= OCK_MOST_SLIM) {
        const double *columns[OCK_MOST_SLIM];
        for (size_t j = 0; j < self->order; j++)
            columns[j] = tile + j * count;
        ock_add_information(self->order, columns, count, own->curvatures, own->weighted,
                            sums->information);
        return;
    }
    for (size_t i = 0; i < count; i++)
        own->curvatures[i] = sqrt(own->curvatures[i]);
    for (size_t j = 0; j < self->order; j++)
        OCK_ISA_PICK(ock_curved)
            ->multiply(count, own->curvatures, tile + j * count, own->weighted + j * count);
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, order, rows, 1, own->weighted, rows, 1,
                sums->information, order);
}

static void clear(size_t order, ock_derivatives *sums)
{
    sums->deviance = sums->moved = 0;
    memset(sums->score, 0, order * sizeof(double));
    memset(sums->information, 0, order * order * sizeof(double));
}

static void add_sums(size_t order, const ock_derivatives *part, ock_derivatives *total)
{
    total->deviance += part->deviance;
    total->moved = fmax(total->moved, part->moved);
    for (size_t j = 0; j < order; j++) {
        total->score[j] += part->score[j];
        for (size_t i = 0; i <= j; i++)
            total->information[j * order + i] += part->information[j * order + i];
    }
}

/* The slabs, and the order in which they are summed, do not depend on the threads. */
void ock_likelihood_at(const ock_likelihood *likelihood, const double *coefficients,
                       const double *leverage_root, ock_derivatives *derivatives)
{
    const size_t rows = likelihood->sample->count, slab_rows = (size_t)TILE_ROWS * SLAB_TILES;
    clear(likelihood->order, derivatives);
#pragma omp parallel for ordered schedule(static, 1) num_threads((int)likelihood->team)
    for (size_t first = 0; first < rows; first += slab_rows) {
        workspace own = workspace_of(likelihood, (size_t)omp_get_thread_num());
        clear(likelihood->order, &own.sums);
        for (size_t start = first; start < ock_min(rows, first + slab_rows); start += TILE_ROWS)
            add_tile(likelihood, coefficients, leverage_root, start, &own, &own.sums);
#pragma omp ordered
        add_sums(likelihood->order, &own.sums, derivatives);
    }
}
