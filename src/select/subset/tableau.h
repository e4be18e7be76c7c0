/* For exchange_isa.c alone: the sweep operator's tableau (Goodnight 1979). Only the rows of the
 * model's k columns are kept, so a step and a scan of all swaps each take O(k p), and p may be
 * large. */
#ifndef OCK_SELECT_SUBSET_TABLEAU_H
#define OCK_SELECT_SUBSET_TABLEAU_H

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/columns.h"
#include "select/subset/search.h"

/* Where the columns hold more numbers than the first, rows of X'X are made BATCH at a time. */
enum { LARGE_FACTOR = 2000000, BATCH = 24 };

/* A column with less of its square left than this would ruin the tableau. */
static const double LEAST_PIVOT = 1e-10;
/* Multiplications in a nanosecond. */
static const double PACE = 2;

typedef struct {
    ock_acceptance *acceptance;
    const ock_limits *limits;
    const ock_subset_problem *problem;
    size_t order; /* the columns and then the response */
    size_t size, *members;
    double **rows; /* of the members, then spare ones */
    double *response, *diagonal, *pivot_row;
    double *available;          /* 1 for an eligible column outside the model, else 0 */
    double **products;          /* rows of X'X, made when first needed */
    double *gathered;           /* the columns of a batch of those */
    double *best;               /* by size: the least loss offered */
    size_t *models;             /* by size, `largest` apart: the ascending columns of that model */
    bool *explored;             /* by size: its neighbours have been tried */
    double effort, most_effort; /* in multiplications */
    ock_arena *arena;
} tableau;

static void subtract(size_t count, double factor, const double *restrict from, double *restrict to)
{
#pragma omp simd
    for (size_t j = 0; j < count; j++)
        to[j] -= factor * from[j];
}

/* Sweeps on pivot_row, which is that of `column`. A negative pivot takes the column out. */
static void sweep(tableau *self, size_t column)
{
    const double *pivot_row = self->pivot_row, inverse = 1 / pivot_row[column];
    for (size_t i = 0; i <= self->size; i++) {
        double *row = i < self->size ? self->rows[i] : self->response;
        const double entry = row[column];
        subtract(self->order, entry * inverse, pivot_row, row);
        row[column] = entry * fabs(inverse);
    }
#pragma omp simd
    for (size_t j = 0; j < self->order; j++)
        self->diagonal[j] -= pivot_row[j] * pivot_row[j] * inverse;
    self->diagonal[column] = -inverse;
    self->effort += (double)(3 * self->size * self->order);
}

/* The column, and where the columns are too large for the cache, the likeliest to be wanted next.
 */
static size_t choose_batch(const tableau *self, size_t column, size_t *batch)
{
    const ock_subset_problem *problem = self->problem;
    const bool large = !ock_has_nonzeros(problem->sample->data) &&
                       ock_subset_height(problem) * self->order > LARGE_FACTOR;
    double gains[BATCH] = {INFINITY};
    batch[0] = column;
    size_t count = 1;
    for (size_t j = 0; large && j < self->order; j++) {
        if (j == column || self->products[j] ||
            self->available[j] * self->diagonal[j] <= LEAST_PIVOT)
            continue;
        const double gain = self->response[j] * self->response[j] / self->diagonal[j];
        if (count == BATCH && gain <= gains[BATCH - 1])
            continue;
        size_t at = count < BATCH ? count++ : BATCH - 1;
        for (; gains[at - 1] < gain; at--) {
            gains[at] = gains[at - 1];
            batch[at] = batch[at - 1];
        }
        gains[at] = gain;
        batch[at] = j;
    }
    return count;
}

static const double *products_of(tableau *self, size_t column)
{
    if (self->products[column])
        return self->products[column];
    size_t batch[BATCH] = {0};
    const size_t count = choose_batch(self, column, batch);
    double *rows = OCK_NEW(self->arena, double, count * self->order);
    if (!rows)
        return NULL;
    for (size_t b = 0; b < count; b++)
        self->products[batch[b]] = rows + b * self->order;
    self->effort += PACE * ock_subset_products(self->problem, (ock_column_list){count, batch},
                                               self->gathered, rows);
    return rows;
}

static bool add(tableau *self, size_t column)
{
    const double *products = products_of(self, column);
    if (!products)
        return false;
    memcpy(self->pivot_row, products, self->order * sizeof(double));
    for (size_t i = 0; i < self->size; i++)
        subtract(self->order, products[self->members[i]], self->rows[i], self->pivot_row);
    for (size_t i = 0; i < self->size; i++)
        self->pivot_row[self->members[i]] = self->rows[i][column];
    if (!(self->pivot_row[column] > LEAST_PIVOT / 2))
        return false;
    sweep(self, column);
    double *row = memset(self->rows[self->size], 0, self->order * sizeof(double));
    subtract(self->order, self->diagonal[column], self->pivot_row, row);
    row[column] = self->diagonal[column];
    self->members[self->size++] = column;
    self->available[column] = 0;
    return true;
}

static void drop(tableau *self, size_t member)
{
    const size_t column = self->members[member];
    double *row = self->rows[member];
    self->members[member] = self->members[--self->size];
    self->rows[member] = self->rows[self->size];
    self->rows[self->size] = self->pivot_row;
    self->pivot_row = row;
    sweep(self, column);
    self->available[column] = 1;
}

static double drop_cost(const tableau *self, size_t member)
{
    const size_t column = self->members[member];
    return -self->response[column] * self->response[column] / self->diagonal[column];
}

/* The column that lowers the loss most, and by more than `*gain`, once `member` (unless that is
 * OCK_NONE) has been dropped. OCK_NONE if there is none. */
static size_t best_entrant(const tableau *self, size_t member, double *gain)
{
    const size_t leaver = member == OCK_NONE ? 0 : self->members[member];
    const double *row = member == OCK_NONE ? self->response : self->rows[member];
    const double inverse = member == OCK_NONE ? 0 : 1 / self->diagonal[leaver];
    const double *response = self->response, *diagonal = self->diagonal;
    const double slope = response[leaver] * inverse;
    double *gains = self->pivot_row, most = *gain, excess = 0;
    /* Most members have no useful swap, which shows without a division. */
#pragma omp simd reduction(max : excess)
    for (size_t j = 0; j < self->order - 1; j++) {
        const double along = response[j] - slope * row[j];
        const double square = diagonal[j] - inverse * row[j] * row[j];
        const double own = (along * along - most * square) * self->available[j];
        excess = own > excess ? own : excess;
    }
    if (!(excess > 0))
        return OCK_NONE;
#pragma omp simd reduction(max : most)
    for (size_t j = 0; j < self->order - 1; j++) {
        const double along = response[j] - slope * row[j];
        const double square = diagonal[j] - inverse * row[j] * row[j];
        const double own = along * along / square;
        gains[j] = square * self->available[j] > LEAST_PIVOT ? own : -1;
        most = gains[j] > most ? gains[j] : most;
    }
    if (!(most > *gain))
        return OCK_NONE;
    *gain = most;
    size_t column = 0;
    while (gains[column] != most)
        column++;
    return column;
}

static bool swap_best(tableau *self)
{
    size_t leaver = OCK_NONE, entrant = OCK_NONE;
    self->effort += (double)(self->size * self->order);
    double best = 1e-14 + 1e-9 * fabs(self->response[self->order - 1]);
    for (size_t i = self->problem->kept; i < self->size; i++) {
        double gain = best + drop_cost(self, i);
        const size_t column = best_entrant(self, i, &gain);
        if (column != OCK_NONE) {
            best = gain - drop_cost(self, i);
            leaver = i;
            entrant = column;
        }
    }
    if (leaver == OCK_NONE)
        return false;
    const size_t column = self->members[leaver];
    drop(self, leaver);
    if (add(self, entrant))
        return true;
    add(self, column);
    return false;
}

#endif
