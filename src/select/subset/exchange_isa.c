/* Stepwise selection with swaps (sequential replacement; Miller 2002), on the sweep operator's
 * tableau (Goodnight 1979). Only the rows of the model's k columns are kept, so a step and a scan
 * of all swaps each take O(k p), and p may be large. */
#include <math.h>
#include <string.h>

#include "base/indices.h"
#include "base/util.h"
#include "select/subset/columns.h"
#include "select/subset/seed.h"

enum {
    MOST_SWAPS = 40,
    VISITS_A_SIZE = 20,
    MOST_FOR_BACKWARD = 300,
    LARGE_FACTOR = 2000000,
    BATCH = 24
};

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

/* Offers the model without one member and with one more column, either of which may be OCK_NONE,
 * if this loss is the least yet of its size. */
static void offer(tableau *self, size_t leaver, size_t entrant, double loss)
{
    const size_t size = self->size - (leaver != OCK_NONE) + (entrant != OCK_NONE);
    if (loss > self->best[size] * (1 - 1e-9) - 1e-15 ||
        self->acceptance->ceilings[size] < (self->problem->iterative ? 0 : loss - 1e-9))
        return;
    self->best[size] = loss;
    self->explored[size] = false;
    size_t *model = self->models + size * self->problem->largest;
    for (size_t i = 0, count = 0; count < size; i++) {
        if (i == leaver)
            continue;
        const size_t column = i < self->size ? self->members[i] : entrant;
        size_t at = count++;
        for (; at > 0 && model[at - 1] > column; at--)
            model[at] = model[at - 1];
        model[at] = column;
    }
    ock_acceptance_offer(self->acceptance, model, size);
}

static double loss_of(const tableau *self)
{
    return self->response[self->order - 1];
}

static bool may_go_on(const tableau *self)
{
    return self->effort < self->most_effort && !ock_is_late(self->limits->deadline);
}

static void improve_and_offer(tableau *self)
{
    for (int swap = 0; swap < MOST_SWAPS && may_go_on(self); swap++)
        if (!swap_best(self))
            break;
    offer(self, OCK_NONE, OCK_NONE, loss_of(self));
}

/* OCK_NONE if all members are kept. */
static size_t cheapest_member(const tableau *self)
{
    size_t cheapest = OCK_NONE;
    for (size_t i = self->problem->kept; i < self->size; i++)
        if (cheapest == OCK_NONE || drop_cost(self, i) < drop_cost(self, cheapest))
            cheapest = i;
    return cheapest;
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
        drop(self, cheapest_member(self));
        improve_and_offer(self);
    }
}

/* ---- A thorough search ---- */

/* On ill-conditioned columns the losses drift, and a search could go round for ever. */
static size_t most_visits(const tableau *self)
{
    return VISITS_A_SIZE * (self->problem->largest + 1);
}

static double score_of(const tableau *self, const ock_scorer *scorer, ock_criterion criterion,
                       double loss, size_t size)
{
    return ock_score(scorer, criterion, ock_true_loss(self->problem, fmax(loss, 0)), (double)size);
}

/* Offers the models of `step --direction both`, which would take passes of its own over the
 * columns. `least` has room for each size. */
static void step_both_ways(tableau *self, const ock_scorer *scorer, ock_criterion criterion,
                           bool past_stop, double *least)
{
    for (size_t size = 0; size <= self->problem->largest; size++)
        least[size] = INFINITY;
    for (size_t left = most_visits(self); left > 0 && may_go_on(self); left--) {
        const size_t size = self->size, leaver = cheapest_member(self);
        const double loss = loss_of(self), score = score_of(self, scorer, criterion, loss, size);
        offer(self, OCK_NONE, OCK_NONE, loss);
        least[size] = fmin(least[size], loss);
        double gain = -0.5;
        const size_t entrant =
            size < self->problem->largest ? best_entrant(self, OCK_NONE, &gain) : OCK_NONE;
        const double added = entrant == OCK_NONE
                                 ? INFINITY
                                 : score_of(self, scorer, criterion, loss - gain, size + 1);
        const double raised = leaver == OCK_NONE ? INFINITY : loss + drop_cost(self, leaver);
        if (leaver != OCK_NONE && raised < least[size - 1] * (1 - 1e-9) &&
            score_of(self, scorer, criterion, raised, size - 1) < fmin(score, added))
            drop(self, leaver);
        else if (entrant == OCK_NONE || !(past_stop || added < score) || !add(self, entrant))
            return;
    }
}

/* Makes the best model of a size the current one, if it can. */
static bool move_to(tableau *self, size_t size)
{
    const size_t *model = self->models + size * self->problem->largest;
    for (size_t i = self->size; i-- > self->problem->kept;)
        if (ock_place_of(size, model, self->members[i]) == OCK_NONE)
            drop(self, i);
    for (size_t i = 0; i < size; i++)
        if (self->available[model[i]] > 0 && !add(self, model[i]))
            return false;
    return true;
}

/* The unexplored size that is nearest to the current one, or OCK_NONE. */
static size_t next_size(const tableau *self)
{
    size_t next = OCK_NONE, least = SIZE_MAX;
    for (size_t size = self->problem->kept + 1; size <= self->problem->largest; size++) {
        const size_t distance = ock_max(size, self->size) - ock_min(size, self->size);
        if (!self->explored[size] && isfinite(self->best[size]) && distance < least) {
            least = distance;
            next = size;
        }
    }
    return next;
}

/* Goes on until no size's best model is improved by a swap, or improves the next size's by an
 * addition or the last one's by a drop. */
static void explore_neighbours(tableau *self)
{
    for (size_t left = most_visits(self), size;
         left > 0 && may_go_on(self) && (size = next_size(self)) != OCK_NONE; left--) {
        const bool is_reached = move_to(self, size);
        if (is_reached)
            improve_and_offer(self);
        self->explored[size] = true;
        if (!is_reached)
            continue;
        const size_t leaver = cheapest_member(self);
        offer(self, leaver, OCK_NONE, loss_of(self) + drop_cost(self, leaver));
        double gain = 0;
        const size_t entrant =
            size < self->problem->largest ? best_entrant(self, OCK_NONE, &gain) : OCK_NONE;
        if (entrant != OCK_NONE)
            offer(self, OCK_NONE, entrant, loss_of(self) - gain);
    }
}

/* ---- Setting up ---- */

static bool stands_alone(const ock_subset_problem *problem, size_t column)
{
    const ock_term *term = ock_subset_term(problem, column);
    return term->width == 1 && ock_subset_parents(problem, term) == 0;
}

/* Starts from the kept columns, and returns false if it cannot take them in. */
static bool start(tableau *self)
{
    const ock_subset_problem *problem = self->problem;
    memcpy(self->response, problem->correlations, self->order * sizeof(double));
    self->size = 0;
    for (size_t j = 0; j < problem->width; j++) {
        self->diagonal[j] = 1;
        self->available[j] = problem->fates[j] == OCK_FREE && stands_alone(problem, j);
    }
    for (size_t j = 0; j < problem->width; j++)
        if (problem->fates[j] == OCK_IN && !add(self, j))
            return false;
    return true;
}

static ock_status search_thoroughly(tableau *self, ock_error *error)
{
    const ock_subset_problem *problem = self->problem;
    ock_scorer scorer;
    double *least = OCK_NEW(self->arena, double, problem->largest + 1);
    OCK_CHECK_MEMORY(self->arena, error);
    OCK_TRY(ock_scorer_of(problem->sample, (ock_scale){0}, 1, &scorer, error));
    self->most_effort += self->effort;
    if (problem->scored && start(self))
        step_both_ways(self, &problem->scorer, problem->options->criterion, false, least);
    if (!problem->only_best && start(self))
        step_both_ways(self, &scorer, OCK_AIC, true, least);
    explore_neighbours(self);
    return OCK_OK;
}

ock_status OCK_ISA_NAME(ock_exchange)(ock_acceptance *acceptance, const ock_limits *limits,
                                      double allowance, bool thorough)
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
                    .models = OCK_NEW(&arena, size_t, sizes * problem->largest),
                    .explored = OCK_NEW(&arena, bool, sizes),
                    .arena = &arena};
    double *rows = OCK_NEW(&arena, double, sizes *order);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t size = 0; size < sizes; size++) {
        self.rows[size] = rows + size * order;
        self.best[size] = INFINITY;
    }
    if (start(&self)) {
        go_forward(&self);
        if (problem->free <= MOST_FOR_BACKWARD)
            go_backward(&self);
        if (thorough)
            OCK_TRY(search_thoroughly(&self, error));
    }
    OCK_CHECK_MEMORY(&arena, error);
    return OCK_OK;
}
