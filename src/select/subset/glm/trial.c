/* A trial's memory, its start, and its products with the working columns. */
#include "select/subset/glm/trial.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/indices.h"
#include "base/util.h"
#include "kernel/panel_products.h"
#include "model/likelihood.h"

enum { BLOCK_ROWS = 504 };

/* Past this variance inflation the covariance is too rough to bound anything. */
static const double MOST_INFLATION = 1e8;

static double *take(double **room, size_t count)
{
    *room += count;
    return *room - count;
}

static void add_slot(ock_trial *trial, size_t slot)
{
    const ock_working_rows *rows = trial->point.rows;
    if (rows->sample && slot >= rows->fixed) {
        const size_t column = slot - rows->fixed;
        double *values = take(&trial->unread, rows->stride);
        ock_sample_tile(rows->sample,
                        (ock_block){.count = rows->count, .width = 1, .first = column},
                        rows->centres + column, rows->scales + column, NULL, values, 0);
        trial->columns[trial->point.order] = values;
    } else {
        trial->columns[trial->point.order] = ock_working_rows_column(rows, slot);
    }
    trial->point.slots[trial->point.order++] = slot;
}

bool ock_trial_open(ock_tree *tree, const ock_working_rows *rows, const ock_trial_point *from,
                    size_t count, ock_trial *trial)
{
    double **const by_row[] = {&trial->linear, &trial->changes,  &trial->residuals,
                               &trial->means,  &trial->spare[0], &trial->spare[1]};
    const size_t curvatures = 1 + rows->family->state_size;
    from = from && from->rows == rows ? from : NULL;
    const size_t order = ock_max(rows->fixed + count, from ? from->order : 0),
                 stride = rows->stride;
    const size_t unread = rows->sample ? count : 0;
    const size_t numbers = (OCK_COUNT(by_row) + curvatures + OCK_TRIAL_IMAGES + unread) * stride +
                           order * (3 * order + 7 + OCK_TRIAL_IMAGES);
    double *room = ock_tree_workspace(tree, &tree->scratch, numbers * sizeof(double));
    if (!room)
        return false;
    *trial = (ock_trial){.point.rows = rows, .from = from, .tree = tree};
    for (size_t i = 0; i < OCK_COUNT(by_row); i++)
        *by_row[i] = take(&room, stride);
    trial->unread = take(&room, unread * stride);
    trial->curvatures = take(&room, curvatures * stride);
    for (size_t i = 0; i < OCK_TRIAL_IMAGES; i++)
        trial->images[i] = take(&room, stride);
    trial->point.covariance = take(&room, order * order);
    trial->inverse_root = take(&room, order * order);
    trial->root = take(&room, order * order);
    trial->point.coefficients = take(&room, order);
    trial->gathered = take(&room, OCK_TRIAL_IMAGES * order);
    trial->score = take(&room, order);
    trial->step = take(&room, order);
    trial->point.slots = (size_t *)take(&room, order);
    trial->dropped = (size_t *)take(&room, order);
    trial->columns = (const double **)take(&room, order);
    trial->block = (const double **)take(&room, order);
    for (size_t slot = 0; slot < rows->fixed; slot++)
        add_slot(trial, slot);
    return true;
}

void ock_trial_add(ock_trial *trial, size_t column)
{
    if (trial->point.rows->slots[column] != OCK_MERGED)
        add_slot(trial, trial->point.rows->slots[column]);
}

void ock_trial_add_all(ock_trial *trial, const ock_tree *tree, ock_fate fate)
{
    for (size_t j = 0; j < tree->problem->width; j++)
        if (tree->fates[j] == fate)
            ock_trial_add(trial, j);
}

ock_trial_outcome ock_trial_fit_node(ock_tree *tree, const ock_working_rows *rows,
                                     const ock_trial_point *from, double ceiling, ock_trial *trial)
{
    if (!ock_trial_open(tree, rows, from, tree->in + tree->free, trial))
        return OCK_SINGULAR;
    ock_trial_add_all(trial, tree, OCK_IN);
    ock_trial_add_all(trial, tree, OCK_FREE);
    return OCK_ISA_PICK(ock_trials)->fit(trial, ceiling, false);
}

/* With V the covariance, dropping the set D moves the coefficients by -V[, D] V[D, D]⁻¹ β[D]. Lists
 * D, sets `pulls` to the last two factors, and returns how many there are. */
static size_t find_pulls(const ock_trial *trial, double *pulls)
{
    const ock_trial_point *from = trial->from;
    size_t count = 0;
    for (size_t j = 0; j < from->order; j++)
        if (ock_place_of(trial->point.order, trial->point.slots, from->slots[j]) == OCK_NONE)
            trial->dropped[count++] = j;
    for (size_t j = 0; j < count; j++) {
        pulls[j] = from->coefficients[trial->dropped[j]];
        for (size_t i = 0; i <= j; i++)
            trial->root[j * count + i] =
                from->covariance[trial->dropped[j] * from->order + trial->dropped[i]];
    }
    const int order = (int)count;
    const bool solved = count > 0 && LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', order, 1,
                                                        trial->root, order, pulls, order) == 0;
    return solved ? count : 0;
}

void ock_trial_aim(ock_trial *trial)
{
    const ock_trial_point *from = trial->from, *point = &trial->point;
    memset(point->coefficients, 0, point->order * sizeof(double));
    memset(trial->step, 0, point->order * sizeof(double));
    point->coefficients[0] = point->rows->null_level;
    if (!from)
        return;
    double *pulls = trial->score;
    const size_t count = find_pulls(trial, pulls);
    for (size_t j = 0; j < point->order; j++) {
        const size_t old = ock_place_of(from->order, from->slots, point->slots[j]);
        if (old == OCK_NONE)
            continue;
        trial->step[j] = from->coefficients[old] - point->coefficients[j];
        for (size_t d = 0; d < count; d++)
            trial->step[j] -= from->covariance[old * from->order + trial->dropped[d]] * pulls[d];
    }
    trial->tree->work += 300 + (double)(from->order * (4 * point->order + count * count)) / 4;
}

static void sum_products(const ock_trial *trial, const double *factors)
{
    const size_t order = trial->point.order, count = trial->point.rows->count;
    memset(trial->root, 0, order * order * sizeof(double));
    for (size_t start = 0; start < count; start += BLOCK_ROWS) {
        for (size_t j = 0; j < order; j++)
            trial->block[j] = trial->columns[j] + start;
        ock_add_information(order, trial->block, ock_min(BLOCK_ROWS, count - start),
                            factors + start, trial->images[0], trial->root);
    }
}

/* For a Hessian that is not diagonal. A loss that ignores the constant is given some information
 * about it, which holds its coefficient still. */
static void sum_coupled_products(const ock_trial *trial, const double *curvatures)
{
    const ock_working_rows *rows = trial->point.rows;
    const size_t order = trial->point.order, start = rows->family->shift_invariant;
    memset(trial->root, 0, order * order * sizeof(double));
    for (size_t first = start; first < order; first += OCK_TRIAL_IMAGES) {
        const size_t group = ock_min(OCK_TRIAL_IMAGES, order - first);
        for (size_t j = 0; j < group; j++)
            ock_hessian_apply(rows->family, &rows->targets, curvatures, trial->columns[first + j],
                              trial->images[j]);
        OCK_ISA_PICK(ock_panel_products)
            ->dots((ock_panel){trial->columns + start, first + group - start, 0, rows->count},
                   (const double *const *)trial->images, group, trial->root + first * order + start,
                   order);
    }
    trial->root[0] += start ? rows->weight : 0;
    trial->tree->work += 12 * (double)(rows->count * order);
}

bool ock_trial_factor(ock_trial *trial, const double *factors)
{
    const size_t order = trial->point.order;
    const double k = (double)order;
    const int size = (int)order;
    trial->tree->work += 1000 + k * k * k / 3 + (double)trial->point.rows->count * k * (k + 8) / 36;
    if (ock_is_by_row(trial->point.rows->family))
        sum_products(trial, factors);
    else
        sum_coupled_products(trial, factors);
    for (size_t j = 0; j < order; j++)
        memset(trial->root + j * (order + 1) + 1, 0, (order - j - 1) * sizeof(double));
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', size, trial->root, size) != 0)
        return false;
    memcpy(trial->inverse_root, trial->root, order * order * sizeof(double));
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', size, trial->inverse_root, size);
    for (int j = 0; j < size; j++) {
        const double *column = trial->root + (size_t)j * order;
        const double *row = trial->inverse_root + (size_t)j * (order + 1);
        const double inflation =
            cblas_ddot(j + 1, column, 1, column, 1) * cblas_ddot(size - j, row, size, row, size);
        if (!(inflation < MOST_INFLATION))
            return false;
    }
    return true;
}

void ock_trial_multiply(const ock_trial *trial, const double *matrix, size_t depth, size_t count,
                        double *const *images)
{
    const size_t rows = trial->point.rows->count;
    for (size_t j = 0; j < count; j++)
        memset(images[j], 0, rows * sizeof(double));
    OCK_ISA_PICK(ock_panel_products)
        ->combine((ock_panel){trial->columns, depth, 0, rows}, matrix, trial->point.order, images,
                  count);
    trial->tree->work += (double)(rows * depth * (1 + count)) / 20;
}
