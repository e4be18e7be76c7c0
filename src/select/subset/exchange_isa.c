/* Stepwise selection with swaps (sequential replacement; Miller 2002), on the sweep operator's
 * tableau (Goodnight 1979). Only the rows of the model's k columns are kept, so a step and a scan
 * of all swaps each take O(k p), and p may be large. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/subset/seed.h"

enum { MOST_SWAPS = 40, MOST_FOR_BACKWARD = 300, LARGE_FACTOR = 2000000, BATCH = 24 };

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
    double *available; /* 1 for an eligible column outside the model, else 0 */
    double **products; /* rows of X'X, made when first needed */
    double *gathered;  /* the columns of a batch of those */
    double *best;      /* by size: the least loss offered */
    size_t *model;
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

/* The column, and where the factor is too large for the cache, the likeliest to be wanted next. */
static size_t choose_batch(const tableau *self, size_t column, size_t *batch)
{
    const bool large = self->problem->factor.height * self->order > LARGE_FACTOR;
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
    const ock_factor *factor = &self->problem->factor;
    const size_t height = factor->height;
    size_t batch[BATCH] = {0};
    const size_t count = choose_batch(self, column, batch);
    double *rows = OCK_NEW(self->arena, double, count * self->order);
    if (!rows)
        return NULL;
    for (size_t b = 0; b < count; b++) {
        memcpy(self->gathered + b * height, factor->r + batch[b] * height, height * sizeof(double));
        self->products[batch[b]] = rows + b * self->order;
    }
    if (count == 1)
        cblas_dgemv(CblasColMajor, CblasTrans, (int)ock_min(column + 1, height), (int)self->order,
                    1, factor->r, (int)height, self->gathered, 1, 0, rows, 1);
    else
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)self->order, (int)count,
                    (int)height, 1, factor->r, (int)height, self->gathered, (int)height, 0, rows,
                    (int)self->order);
    self->effort += (double)(height * self->order);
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
    double *gains = self->pivot_row, most = *gain;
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

static void improve_and_offer(tableau *self)
{
    ock_acceptance *acceptance = self->acceptance;
    for (int swap = 0; swap < MOST_SWAPS && self->effort < self->most_effort &&
                       !ock_is_late(self->limits->deadline);
         swap++)
        if (!swap_best(self))
            break;
    const double loss = self->response[self->order - 1];
    if (loss > self->best[self->size] * (1 - 1e-9) ||
        acceptance->ceilings[self->size] < (self->problem->iterative ? 0 : loss - 1e-9))
        return;
    self->best[self->size] = loss;
    for (size_t i = 0; i < self->size; i++) {
        size_t at = i;
        for (; at > 0 && self->model[at - 1] > self->members[i]; at--)
            self->model[at] = self->model[at - 1];
        self->model[at] = self->members[i];
    }
    ock_acceptance_offer(acceptance, self->model, self->size);
}

static void go_forward(tableau *self)
{
    while (self->size < self->problem->largest && ock_now() < self->limits->cutoff) {
        double gain = -0.5;
        const size_t column = best_entrant(self, OCK_NONE, &gain);
        if (column == OCK_NONE || !add(self, column))
            return;
        improve_and_offer(self);
    }
}

static void go_backward(tableau *self)
{
    const size_t kept = self->problem->kept;
    while (self->size > kept + 1 && !ock_is_late(self->limits->deadline)) {
        size_t cheapest = kept;
        for (size_t i = kept + 1; i < self->size; i++)
            if (drop_cost(self, i) < drop_cost(self, cheapest))
                cheapest = i;
        drop(self, cheapest);
        improve_and_offer(self);
    }
}

static bool stands_alone(const ock_subset_problem *problem, size_t column)
{
    const ock_term *term = ock_subset_term(problem, column);
    return term->width == 1 && ock_subset_parents(problem, term) == 0;
}

/* Returns false if it cannot take the kept columns in. */
static bool start(tableau *self, double *rows)
{
    const ock_subset_problem *problem = self->problem;
    const double *products = products_of(self, problem->width);
    if (!products)
        return false;
    memcpy(self->response, products, self->order * sizeof(double));
    for (size_t size = 0; size <= problem->largest; size++) {
        self->rows[size] = rows + size * self->order;
        self->best[size] = INFINITY;
    }
    for (size_t j = 0; j < problem->width; j++) {
        self->diagonal[j] = 1;
        self->available[j] = problem->fates[j] == OCK_FREE && stands_alone(problem, j);
    }
    for (size_t j = 0; j < problem->width; j++)
        if (problem->fates[j] == OCK_IN && !add(self, j))
            return false;
    return true;
}

ock_status OCK_ISA_NAME(ock_exchange)(ock_acceptance *acceptance, const ock_limits *limits,
                                      double allowance)
{
    ock_error *error = acceptance->error;
    OCK_SCOPED(ock_arena, arena);
    const ock_subset_problem *problem = acceptance->problem;
    const size_t order = problem->width + 1, sizes = problem->largest + 1;
    tableau self = {.acceptance = acceptance,
                    .limits = limits,
                    .most_effort = PACE * allowance,
                    .problem = problem,
                    .order = order,
                    .members = OCK_NEW(&arena, size_t, sizes),
                    .rows = OCK_NEW(&arena, double *, sizes),
                    .response = OCK_NEW(&arena, double, order),
                    .diagonal = OCK_NEW(&arena, double, order),
                    .pivot_row = OCK_NEW(&arena, double, order),
                    .available = OCK_NEW(&arena, double, order),
                    .products = OCK_NEW(&arena, double *, order),
                    .gathered = OCK_NEW(&arena, double, BATCH * problem->factor.height),
                    .best = OCK_NEW(&arena, double, sizes),
                    .model = OCK_NEW(&arena, size_t, sizes),
                    .arena = &arena};
    double *rows = OCK_NEW(&arena, double, sizes *order);
    OCK_CHECK_MEMORY(&arena, error);
    if (start(&self, rows)) {
        go_forward(&self);
        if (problem->free <= MOST_FOR_BACKWARD)
            go_backward(&self);
    }
    OCK_CHECK_MEMORY(&arena, error);
    return OCK_OK;
}
