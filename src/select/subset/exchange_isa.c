/* Stepwise selection with swaps (sequential replacement; Miller 2002), on the tableau of tableau.h.
 */
#include <math.h>
#include <string.h>

#include "base/indices.h"
#include "base/util.h"
#include "select/subset/seed.h"
#include "select/subset/tableau.h"

/* The most swaps that improve one model, and the models that a thorough search visits for each
 * size. */
enum { MOST_SWAPS = 40, VISITS_A_SIZE = 20 };
/* With more free columns than this, there is no backward pass. */
enum { MOST_FOR_BACKWARD = 300 };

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
