#include "select/subset/glm/overlap.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "linalg/orthogonal.h"

enum { MOST_ROUNDS = 6 };

/* With this share of its length outside the basis, a column adds only rounding to it. */
static const double SPANNED = 1e-14;
/* With this share of its square outside the other free columns, it is too weak to stand alone. */
static const double WEAK = 1e-6;

typedef struct {
    ock_tree *tree;
    const ock_working_rows *plain;
    size_t count, *kept; /* rows of the plain ones */
    bool *merged;        /* by column */
    size_t *loose;       /* the free columns that are not merged, by slot after the fixed ones */
    double *products, *work;
    int *order;
    ock_working_rows *rows;
} reduction;

static void gather(const reduction *self, const double *from, double *to)
{
    for (size_t i = 0; i < self->count; i++)
        to[i] = from[self->kept[i]];
}

/* Puts the column's part outside the fixed slots at `slot`, with length 1, or 0 if it has none. */
static bool put_outside(const reduction *self, size_t column, size_t slot)
{
    ock_working_rows *rows = self->rows;
    const double *source = ock_working_rows_column(self->plain, self->plain->slots[column]);
    double *values = ock_working_rows_column(rows, slot);
    gather(self, source, values);
    const double whole = cblas_dnrm2((int)rows->count, values, 1);
    const double length =
        ock_project_out(rows->stride, rows->fixed, rows->values, values, self->work);
    const double share = whole > 0 ? length / whole : 0;
    cblas_dscal((int)rows->count, share > SPANNED ? 1 / length : 0, values, 1);
    if (share > SPANNED)
        rows->blur = fmax(rows->blur, 1e-15 / share);
    self->tree->work += (double)(rows->count * (8 + rows->fixed)) / 2;
    return share > SPANNED;
}

/* Returns the number of loose columns. */
static size_t put_columns(const reduction *self)
{
    const ock_tree *tree = self->tree;
    ock_working_rows *rows = self->rows;
    rows->fixed = 1;
    for (size_t j = 0; j < tree->problem->width; j++) {
        rows->slots[j] = OCK_MERGED;
        if (self->merged[j])
            rows->fixed += put_outside(self, j, rows->fixed);
    }
    size_t count = 0;
    for (size_t j = 0; j < tree->problem->width; j++)
        if (tree->fates[j] == OCK_FREE && !self->merged[j]) {
            rows->slots[j] = rows->fixed + count;
            put_outside(self, j, rows->slots[j]);
            self->loose[count++] = j;
        }
    return count;
}

/* Merges the loose columns that a pivoted Cholesky factorisation leaves weak, if there are any. */
static bool merge_weak(const reduction *self, size_t count)
{
    const ock_working_rows *rows = self->rows;
    const int order = (int)count;
    int rank = 0;
    if (count == 0)
        return false;
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, order, (int)rows->count, 1,
                ock_working_rows_column(rows, rows->fixed), (int)rows->stride, 0, self->products,
                order);
    LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', order, self->products, order, self->order, &rank,
                        WEAK, self->work);
    for (int j = rank; j < order; j++)
        self->merged[self->loose[self->order[j] - 1]] = true;
    self->tree->work += (double)(count * count * (rows->count + count)) / 20;
    return rank < order;
}

static bool reduce(reduction *self, ock_workspace *workspace, bool merge_all)
{
    const size_t width = self->tree->problem->width,
                 bytes = ock_working_rows_bytes(self->count, width);
    void *memory = ock_tree_workspace(self->tree, workspace, bytes);
    if (!memory)
        return false;
    ock_working_rows *rows = self->rows = ock_working_rows_lay_out(
        memset(memory, 0, bytes), self->count, width, self->plain->weights != NULL);
    gather(self, self->plain->response, rows->response);
    if (self->plain->weights)
        gather(self, self->plain->weights, rows->weights);
    for (size_t i = 0; i < self->count; i++)
        rows->values[i] = 1 / sqrt((double)self->count);
    for (size_t j = 0; j < width; j++)
        self->merged[j] =
            merge_all ? self->tree->fates[j] != OCK_OUT : self->tree->fates[j] == OCK_IN;
    while (merge_weak(self, put_columns(self)))
        continue;
    ock_working_rows_fit_null(rows);
    return true;
}

/* Leaves out the rows that are fitted well and still moving outwards. Returns whether any are. */
static bool drop_separated(reduction *self, const ock_trial *trial)
{
    const size_t before = self->count;
    self->count = 0;
    for (size_t i = 0; i < before; i++) {
        const double sign = 2 * trial->point.rows->response[i] - 1;
        if (!(sign * trial->linear[i] > 5 && sign * trial->changes[i] > 0.1))
            self->kept[self->count++] = self->kept[i];
    }
    return self->count < before;
}

static ock_trial_outcome fit_reduced(reduction *self, ock_workspace *workspace, double ceiling,
                                     ock_trial *trial)
{
    ock_trial_outcome outcome = ock_trial_fit_node(self->tree, self->plain, NULL, ceiling, trial);
    bool merge_all = false;
    for (int round = 0; round < MOST_ROUNDS && outcome >= OCK_SEPARATING; round++) {
        if (self->tree->acceptance->status != OCK_OK || ock_tree_is_spent(self->tree))
            break;
        const bool dropped = drop_separated(self, trial);
        if (self->count == 0 || (merge_all && !dropped))
            break;
        merge_all = round > 0 && !dropped;
        if (!reduce(self, workspace, merge_all) || self->rows->null_loss == 0)
            return OCK_SINGULAR;
        outcome = ock_trial_fit_node(self->tree, self->rows, NULL, ceiling, trial);
    }
    return outcome;
}

ock_trial_outcome ock_fit_overlap(ock_tree *tree, ock_workspace *workspace, double ceiling,
                                  ock_trial *trial)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_working_rows *plain = tree->problem->rows;
    const size_t count = tree->in + tree->free;
    reduction self = {.tree = tree,
                      .plain = plain,
                      .count = plain->count,
                      .kept = OCK_NEW(&arena, size_t, plain->count),
                      .merged = OCK_NEW(&arena, bool, tree->problem->width),
                      .loose = OCK_NEW(&arena, size_t, count),
                      .products = OCK_NEW(&arena, double, count *count),
                      .work = OCK_NEW(&arena, double, 2 * count + 1),
                      .order = OCK_NEW(&arena, int, count)};
    if (arena.failed) {
        ock_acceptance_fail(tree->acceptance, OCK_NO_MEMORY(tree->acceptance->error));
        return OCK_SINGULAR;
    }
    for (size_t i = 0; i < plain->count; i++)
        self.kept[i] = i;
    return fit_reduced(&self, workspace, ceiling, trial);
}
