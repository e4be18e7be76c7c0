/* Evaluates a likelihood: a tile of rows at a time where the loss is a sum over rows, and otherwise
 * on whole columns through the family's Hessian. */
#include "model/likelihood.h"

#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"
#include "kernel/curved.h"
#include "kernel/narrow_tile.h"
#include "kernel/panel_products.h"
#include "model/sparse_rows.h"

enum { TILE_ROWS = 504, SLAB_TILES = 8, MOST_KEPT = 1 << 19 };
enum { PANEL = 16 }; /* whole columns that the Hessian is applied to between matrix products */

/* One thread's part of the scratch space. */
typedef struct {
    double *tile, *weighted, *residuals, *curvatures, *slopes;
    ock_derivatives sums;
} workspace;

static size_t workspace_size(const ock_likelihood *self)
{
    return (2 * self->width + 3) * self->tile_rows + self->width * (self->width + 1);
}

static workspace workspace_of(const ock_likelihood *self, size_t thread)
{
    workspace own = {.tile = self->scratch + thread * workspace_size(self)};
    own.weighted = own.tile + self->width * self->tile_rows;
    own.residuals = own.weighted + self->width * self->tile_rows;
    own.curvatures = own.residuals + self->tile_rows;
    own.slopes = own.curvatures + self->tile_rows;
    own.sums.score = own.slopes + self->tile_rows;
    own.sums.information = own.sums.score + self->width;
    return own;
}

static const double *fill_tile(const ock_likelihood *self, size_t start, size_t count, double *tile)
{
    const ock_block block = {start, count, self->width - 1, self->columns, 0};
    for (size_t i = 0; i < count; i++)
        tile[i] = 1;
    ock_sample_tile(self->sample, block, self->centres, self->scales, NULL, tile + count, count);
    if (self->basis)
        cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)count,
                    (int)block.width, 1, self->basis, (int)self->width, tile + count, (int)count);
    for (size_t j = 1; j < self->width; j++)
        for (size_t i = 0; self->shifts[j] != 0 && i < count; i++)
            tile[j * count + i] -= self->shifts[j];
    return tile;
}

static size_t rows_from(const ock_likelihood *self, size_t start)
{
    return ock_min(self->tile_rows, self->sample->count - start);
}

static void keep_tiles(const ock_likelihood *self)
{
    for (size_t start = 0; self->tiles && start < self->sample->count; start += self->tile_rows)
        fill_tile(self, start, rows_from(self, start), self->tiles + start * self->width);
}

static const double *tile_at(const ock_likelihood *self, size_t start, double *room)
{
    return self->tiles ? self->tiles + start * self->width
                       : fill_tile(self, start, rows_from(self, start), room);
}

/* The first class's predictors are left alone. */
static void multiply_tile(const ock_likelihood *self, const double *tile, size_t start,
                          const double *coefficients, double *linear)
{
    const size_t rows = self->sample->count, first = self->targets.classes > 0 ? 1 : 0;
    const int count = (int)rows_from(self, start);
    for (size_t block = 0; block < ock_likelihood_blocks(self); block++)
        cblas_dgemv(CblasColMajor, CblasNoTrans, count, (int)self->width, 1, tile, count,
                    coefficients + block * self->width, 1, 0,
                    linear + (first + block) * rows + start, 1);
}

void ock_likelihood_linear(const ock_likelihood *likelihood, const double *coefficients,
                           double *linear)
{
    if (likelihood->sparse) {
        ock_sparse_rows_multiply(likelihood, 0, likelihood->sample->count, coefficients, linear);
        return;
    }
    if (likelihood->targets.classes > 0)
        memset(linear, 0, likelihood->sample->count * sizeof *linear);
    for (size_t start = 0; start < likelihood->sample->count; start += likelihood->tile_rows)
        multiply_tile(likelihood, tile_at(likelihood, start, likelihood->scratch), start,
                      coefficients, linear);
}

/* Evaluates the family at the trial predictors of some rows, and measures how far they moved. */
static void evaluate_rows(const ock_likelihood *self, const ock_targets *rows, size_t start,
                          double *residuals, double *curvatures, ock_derivatives *sums)
{
    double *linear = self->trial + start;
    if (rows->offset)
        cblas_daxpy((int)rows->rows, 1, rows->offset, 1, linear, 1);
    sums->value += self->family->evaluate(rows, linear, residuals, curvatures);
    for (size_t k = 0, at = 0; k < ock_predictors(rows->classes); k++, at += rows->rows)
        OCK_ISA_PICK(ock_curved)
            ->measure_moves(rows->rows, self->linear + start + at, linear + at, residuals + at,
                            curvatures + at, rows->weights, &sums->moved, &sums->overshoot);
    if (self->expected && self->family->expected_curvatures)
        self->family->expected_curvatures(rows, linear, curvatures);
}

static void clear(size_t order, ock_derivatives *sums)
{
    sums->value = sums->moved = sums->overshoot = 0;
    memset(sums->score, 0, order * sizeof(double));
    memset(sums->information, 0, order * order * sizeof(double));
}

/* ---- A sum over rows ---- */

/* The squared length of each row of tile root⁻¹. `solved` has room for a tile. */
static void solve_rows(const ock_likelihood *self, const double *tile, size_t count, double *solved)
{
    const double *root = self->leverage_root;
    if (self->width <= OCK_NARROW_TILE) {
        (*OCK_ISA_PICK(ock_solved_squares))(count, self->width, tile, root, solved);
        return;
    }
    memcpy(solved, tile, count * self->width * sizeof(double));
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)count,
                (int)self->width, 1, root, (int)self->width, solved, (int)count);
    for (size_t i = 0; i < count; i++)
        solved[i] *= solved[i];
    for (size_t j = 1; j < self->width; j++)
        for (size_t i = 0; i < count; i++)
            solved[i] += solved[j * count + i] * solved[j * count + i];
}

/* A row of leverage h gains a weight of h: in a logistic model, h/2 events and h/2 non-events. */
static void add_pseudo_data(const ock_likelihood *self, const double *tile, const ock_targets *rows,
                            size_t start, const workspace *own)
{
    double *solved = own->weighted;
    solve_rows(self, tile, rows->rows, solved);
    memcpy(own->slopes, self->trial + start, rows->rows * sizeof(double));
    self->family->curvature_slopes(rows, own->slopes);
    for (size_t i = 0; i < rows->rows; i++) {
        const double leverage = own->curvatures[i] * solved[i];
        own->residuals[i] += leverage / 2 * own->slopes[i];
        own->curvatures[i] *= 1 + leverage / ock_target_weight(rows, i);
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
        OCK_ISA_PICK(ock_panel_products)
            ->dots((ock_panel){columns, first + width, 0, count}, weighted, width,
                   information + first * order, order);
    }
}

static void add_tile_information(size_t width, const double *tile, size_t count, workspace *own)
{
    if (width <= OCK_NARROW_TILE) {
        const double *columns[OCK_NARROW_TILE];
        for (size_t j = 0; j < width; j++)
            columns[j] = tile + j * count;
        ock_add_information(width, columns, count, own->curvatures, own->weighted,
                            own->sums.information);
        return;
    }
    for (size_t i = 0; i < count; i++)
        own->curvatures[i] = sqrt(own->curvatures[i]);
    for (size_t j = 0; j < width; j++)
        OCK_ISA_PICK(ock_curved)
            ->multiply(count, own->curvatures, tile + j * count, own->weighted + j * count);
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)width, (int)count, 1, own->weighted,
                (int)count, 1, own->sums.information, (int)width);
}

/* Firth's pseudo-data need whole rows. */
static bool skips_zeros(const ock_likelihood *self)
{
    return self->sparse && !self->leverage_root;
}

static void add_tile(const ock_likelihood *self, const double *coefficients, size_t start,
                     workspace *own)
{
    const ock_targets rows = ock_targets_slice(&self->targets, start, rows_from(self, start));
    if (skips_zeros(self)) {
        ock_sparse_rows_multiply(self, start, rows.rows, coefficients, self->trial + start);
        evaluate_rows(self, &rows, start, own->residuals, own->curvatures, &own->sums);
        ock_sparse_rows_add(self, start, rows.rows, own->residuals, own->curvatures, &own->sums);
        return;
    }
    const double *tile = tile_at(self, start, own->tile);
    multiply_tile(self, tile, start, coefficients, self->trial);
    evaluate_rows(self, &rows, start, own->residuals, own->curvatures, &own->sums);
    if (self->leverage_root)
        add_pseudo_data(self, tile, &rows, start, own);
    cblas_dgemv(CblasColMajor, CblasTrans, (int)rows.rows, (int)self->width, 1, tile,
                (int)rows.rows, own->residuals, 1, 1, own->sums.score, 1);
    add_tile_information(self->width, tile, rows.rows, own);
}

static void add_sums(size_t order, const ock_derivatives *part, ock_derivatives *total)
{
    total->value += part->value;
    total->moved = fmax(total->moved, part->moved);
    total->overshoot = fmax(total->overshoot, part->overshoot);
    for (size_t j = 0; j < order; j++) {
        total->score[j] += part->score[j];
        for (size_t i = 0; i <= j; i++)
            total->information[j * order + i] += part->information[j * order + i];
    }
}

/* The slabs, and the order in which they are summed, do not depend on the threads. */
static void evaluate_by_tiles(ock_objective *objective, const double *coefficients,
                              ock_derivatives *at)
{
    const ock_likelihood *self = (ock_likelihood *)objective;
    const size_t rows = self->sample->count, slab_rows = (size_t)TILE_ROWS * SLAB_TILES;
    clear(self->width, at);
#pragma omp parallel for ordered schedule(static, 1) num_threads((int)self->team)
    for (size_t first = 0; first < rows; first += slab_rows) {
        workspace own = workspace_of(self, (size_t)omp_get_thread_num());
        clear(self->width, &own.sums);
        for (size_t start = first; start < ock_min(rows, first + slab_rows); start += TILE_ROWS)
            add_tile(self, coefficients, start, &own);
#pragma omp ordered
        add_sums(self->width, &own.sums, at);
    }
    if (skips_zeros(self))
        ock_sparse_rows_centre(self, at);
}

/* Where the curvature has drained from a column's outliers, what is left of it looks constant. Then
 * the working columns are centred by the curvature. */
static bool recentre(ock_objective *objective, const double *information, double *coefficients)
{
    ock_likelihood *self = (ock_likelihood *)objective;
    const size_t order = self->width;
    bool needed = false;
    for (size_t j = 1; j < order; j++)
        needed |=
            pow(information[j * order], 2) > 0.999 * information[0] * information[j * order + j];
    if (!needed)
        return false;
    for (size_t j = 1; j < order; j++) {
        const double shift = information[j * order] / information[0];
        self->shifts[j] += shift;
        coefficients[0] += shift * coefficients[j];
    }
    if (self->sparse && !ock_sparse_rows_are_accurate(self, information))
        self->sparse = NULL;
    keep_tiles(self);
    return true;
}

/* ---- Whole columns ---- */

/* Adds to a block of the information the products of the first `height` working columns with
 * `count` vectors, each a whole vector by predictor after the last. BLAS would copy the columns for
 * every panel, which takes up to twice as long. */
static void add_panel_products(const ock_likelihood *self, size_t height, size_t count,
                               const double *vectors, double *block)
{
    const size_t rows = self->sample->count, length = rows * ock_predictors(self->targets.classes);
    const double *left[PANEL], *right[PANEL];
    for (size_t j = 0; j < count; j++)
        right[j] = vectors + j * length;
    for (size_t start = 0; start < rows; start += TILE_ROWS)
        for (size_t first = 0; first < height; first += PANEL) {
            const ock_panel some = {left, ock_min(PANEL, height - first), start,
                                    ock_min(rows, start + TILE_ROWS)};
            for (size_t j = 0; j < some.count; j++)
                left[j] = self->tiles + (first + j) * rows;
            OCK_ISA_PICK(ock_panel_products)
                ->dots(some, right, count, block + first, self->base.order);
        }
}

/* Fills the information's columns for a panel of working columns of one block. `in` is zero, and
 * `out` has room for a panel of vectors by predictor. */
static void fill_panel(const ock_likelihood *self, const double *curvatures, size_t block,
                       size_t first, double *in, double *out, double *information)
{
    const size_t rows = self->sample->count, width = self->width, order = self->base.order;
    const size_t length = rows * ock_predictors(self->targets.classes);
    const size_t skipped = self->targets.classes > 0 ? rows : 0;
    const size_t count = ock_min(PANEL, width - first);
    for (size_t j = 0; j < count; j++) {
        memcpy(in + skipped + block * rows, self->tiles + (first + j) * rows, rows * sizeof *in);
        self->family->hessian_apply(&self->targets, curvatures, in, out + j * length);
    }
    memset(in + skipped + block * rows, 0, rows * sizeof *in);
    for (size_t other = 0; other <= block; other++)
        add_panel_products(self, other < block ? width : first + count, count,
                           out + skipped + other * rows,
                           information + (block * width + first) * order + other * width);
}

/* Adds the gradient of half the log determinant of the information to `residuals`, which the rest
 * of a panel follows. With v each column of X root⁻¹, that is half the sum of the derivatives of
 * H v along v, which central differences give to about nine digits. `unit` is scratch. */
static void add_jeffreys_gradient(const ock_likelihood *self, double *unit, double *residuals,
                                  double *curvatures)
{
    const double longest_move = 1e-4;
    const int order = (int)self->base.order;
    const size_t length = self->sample->count * ock_predictors(self->targets.classes);
    double *v = residuals + length, *moved = v + length;
    for (int m = self->family->shift_invariant; m < order; m++) {
        memset(unit, 0, (size_t)order * sizeof *unit);
        unit[m] = 1;
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, m + 1,
                    self->leverage_root, order, unit, 1);
        ock_likelihood_linear(self, unit, v);
        const double distance = longest_move / fabs(v[cblas_idamax((int)length, v, 1)]);
        for (int side = -1; side <= 1; side += 2) {
            for (size_t i = 0; i < length; i++)
                moved[i] = self->trial[i] + side * distance * v[i];
            self->family->evaluate(&self->targets, moved, moved, curvatures);
            self->family->hessian_apply(&self->targets, curvatures, v, moved);
            cblas_daxpy((int)length, side / (4 * distance), moved, 1, residuals, 1);
        }
    }
    self->family->evaluate(&self->targets, self->trial, moved, curvatures);
}

static void evaluate_whole(ock_objective *objective, const double *coefficients,
                           ock_derivatives *at)
{
    const ock_likelihood *self = (ock_likelihood *)objective;
    const size_t rows = self->sample->count, order = objective->order;
    const size_t length = rows * ock_predictors(self->targets.classes);
    const size_t blocks = ock_likelihood_blocks(self);
    double *in = self->scratch, *out = in + length, *curvatures = out + PANEL * length;
    clear(order, at);
    ock_likelihood_linear(self, coefficients, self->trial);
    evaluate_rows(self, &self->targets, 0, out, curvatures, at);
    if (self->leverage_root)
        add_jeffreys_gradient(self, at->score, out, curvatures);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)self->width, (int)blocks, (int)rows,
                1, self->tiles, (int)rows, out + length - blocks * rows, (int)rows, 0, at->score,
                (int)self->width);
    for (size_t block = 0; block < blocks; block++)
        for (size_t first = 0; first < self->width; first += PANEL)
            fill_panel(self, curvatures, block, first, in, out, at->information);
    if (!self->family->shift_invariant)
        return;
    /* This holds the level at 0. */
    at->score[0] = 0;
    for (size_t j = 0; j < order; j++)
        at->information[j * order] = j == 0 ? objective->weight : 0;
}

/* ---- Either ---- */

static void accept(ock_objective *objective)
{
    ock_likelihood *self = (ock_likelihood *)objective;
    double *accepted = self->trial;
    self->trial = self->linear;
    self->linear = accepted;
}

ock_status ock_likelihood_prepare(ock_likelihood *likelihood, int threads, ock_arena *arena,
                                  ock_error *error)
{
    static const ock_objective_ops by_tiles = {evaluate_by_tiles, accept, recentre};
    static const ock_objective_ops whole = {evaluate_whole, accept, NULL};
    const bool by_row = ock_is_by_row(likelihood->family);
    const size_t rows = likelihood->sample->count, width = likelihood->width;
    const size_t length = rows * ock_predictors(likelihood->targets.classes);
    const size_t slabs = ock_ceil_div(rows, (size_t)TILE_ROWS * SLAB_TILES);
    likelihood->base.ops = by_row ? &by_tiles : &whole;
    likelihood->base.order = width * ock_likelihood_blocks(likelihood);
    likelihood->team = threads > 1 && slabs > 1 ? ock_min((size_t)threads, slabs) : 1;
    likelihood->tile_rows = by_row ? ock_min(rows, TILE_ROWS) : rows;
    likelihood->shifts = OCK_NEW(arena, double, width);
    likelihood->linear = OCK_NEW(arena, double, length);
    likelihood->trial = OCK_NEW(arena, double, length);
    likelihood->sparse = ock_sparse_rows_of(likelihood, arena);
    const bool keeps = !by_row || (rows * width <= MOST_KEPT && !likelihood->sparse);
    likelihood->tiles = keeps ? OCK_NEW(arena, double, rows *width) : NULL;
    const size_t scratch = by_row ? workspace_size(likelihood) * likelihood->team
                                  : (PANEL + 1) * length + ock_curvature_size(likelihood->family,
                                                                              &likelihood->targets);
    likelihood->scratch = OCK_NEW(arena, double, scratch);
    OCK_CHECK_MEMORY(arena, error);
    keep_tiles(likelihood);
    return OCK_OK;
}
