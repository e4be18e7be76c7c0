/* The order in which the λ are solved, and their first guesses. The path is smooth in log λ, so
 * each guess is the value of a polynomial through solutions nearby.
 *
 * The fast path "ridge.knots" (1.9 times faster on 20,000 × 200) solves a few λ, the knots, first.
 * The rest lie between them, and mostly need just the pass that confirms their guess. Predictions
 * spare that pass, and the df their Hessian, where polynomials of two degrees agree. Without it
 * every λ is a knot. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "linalg/lagrange.h"
#include "select/ridge/glm.h"
#include "select/ridge/lockstep.h"

enum { KNOTS_BEHIND = 8 };

/* Knots are held tighter, since the rest inherit their errors. */
static const double knot_tolerance = 1e-8, tolerance = 1e-7;
/* In log λ: between knots, to the farthest that a polynomial uses, and within a lockstep. */
static const double knot_gap = 0.3, reach = 3.5, widest_batch = 1.1;

typedef struct {
    const ock_ridge_problem *problem;
    ock_ridge_fits *fits;
    size_t order;
    ock_ridge_need need;
    ock_lockstep *solver;
    size_t *queue; /* the fits in the order of solving, knots first */
    size_t done, knot_count;
    double *knots; /* their -log λ */
    double *null, *scratch;
} schedule;

/* The other fits follow the knots from the least λ up, which is where the last Hessian was. */
static void choose_knots(schedule *self)
{
    const ock_numbers lambdas = self->fits->lambdas;
    const bool skips = ock_fast_path("ridge.knots");
    for (size_t s = 0, end = lambdas.count; s < lambdas.count; s++) {
        if (skips && s > 0 && s + 1 < lambdas.count &&
            -log(lambdas.items[s + 1]) <= self->knots[self->knot_count - 1] + knot_gap) {
            self->queue[--end] = s;
            continue;
        }
        self->queue[self->knot_count] = s;
        self->knots[self->knot_count++] = -log(lambdas.items[s]);
    }
}

/* Of up to `most` of the knots that are solved. */
static ock_stencil stencil_of(const schedule *self, double lambda, size_t most)
{
    const ock_numbers known = {ock_min(self->done, self->knot_count), self->knots};
    return ock_stencil_at(known, -log(lambda), most, reach);
}

static double *point_of(const schedule *self, size_t place)
{
    return self->fits->coefficients + self->queue[place] * self->order;
}

/* Writes the polynomial's coefficients to `point`, and returns its df. */
static double interpolate(const schedule *self, ock_stencil stencil, double *point)
{
    double df = 0;
    memset(point, 0, self->order * sizeof *point);
    for (size_t a = 0; a < stencil.count; a++) {
        const size_t place = stencil.first + a;
        cblas_daxpy((int)self->order, stencil.weights[a], point_of(self, place), 1, point, 1);
        df += stencil.weights[a] * self->fits->each[self->queue[place]].df;
    }
    return df;
}

/* Sets the goal's point, and its fit's df or else NaN. Returns whether the point is settled. */
static bool guess(const schedule *self, size_t place, ock_ridge_goal *goal)
{
    const bool knot = place < self->knot_count;
    const double lambda = self->fits->lambdas.items[self->queue[place]];
    const ock_stencil fine = stencil_of(self, lambda, knot ? KNOTS_BEHIND : OCK_MOST_NODES);
    *goal = (ock_ridge_goal){&self->fits->each[self->queue[place]], lambda,
                             knot ? knot_tolerance : tolerance, point_of(self, place),
                             self->done ? point_of(self, stencil_of(self, lambda, 1).first)
                                        : self->null};
    const double df = interpolate(self, fine, goal->point);
    if (self->done == 0)
        memcpy(goal->point, self->null, self->order * sizeof(double));
    goal->fit->df = NAN;
    if (knot || fine.count < KNOTS_BEHIND)
        return false;
    const double rough = interpolate(self, stencil_of(self, lambda, fine.count - 2), self->scratch);
    if (fabs(df - rough) <= knot_tolerance * df)
        goal->fit->df = df;
    cblas_daxpy((int)self->order, -1, goal->point, 1, self->scratch, 1);
    return cblas_dnrm2((int)self->order, self->scratch, 1) <=
           OCK_SETTLED_STEP * ock_ridge_unit(self->problem, goal->point);
}

/* Solves the next fits of the queue that are close enough to share a factor. */
static ock_status solve_batch(schedule *self, bool trusts_guesses, ock_error *error)
{
    const ock_numbers lambdas = self->fits->lambdas;
    const size_t end = self->done < self->knot_count ? self->knot_count : lambdas.count;
    const double first = lambdas.items[self->queue[self->done]];
    ock_ridge_goal goals[OCK_LEAST_BATCH];
    size_t place = self->done, open = 0;
    for (; place < ock_min(self->done + OCK_LEAST_BATCH, end) &&
           fabs(log(lambdas.items[self->queue[place]] / first)) <= widest_batch;
         place++) {
        const bool settled = guess(self, place, &goals[open]);
        open += !settled || !trusts_guesses;
    }
    OCK_TRY(ock_lockstep_solve(self->solver, goals, open, error));
    for (size_t k = 0; self->need == OCK_NEEDS_DF && k < open; k++)
        if (isnan(goals[k].fit->df))
            goals[k].fit->df = ock_lockstep_df(self->solver, &goals[k]);
    self->done = place;
    return OCK_OK;
}

ock_status ock_ridge_through_knots(ock_ridge_loss *loss, ock_ridge_need need, ock_ridge_fits *fits,
                                   ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_family family = loss->problem->sample.data->family;
    const size_t order = loss->problem->length, count = fits->lambdas.count;
    const bool only_predicts = need == OCK_NEEDS_PREDICTIONS;
    schedule self = {
        .problem = loss->problem,
        .fits = fits,
        .order = order,
        .need = need,
        .solver = ock_lockstep_make(loss, fits->each->flags & OCK_SEPARATED, only_predicts, &arena),
        .queue = OCK_NEW(&arena, size_t, count),
        .knots = OCK_NEW(&arena, double, count),
        .null = OCK_NEW(&arena, double, order),
        .scratch = OCK_NEW(&arena, double, order)};
    OCK_CHECK_MEMORY(&arena, error);
    family->null_fit(&loss->targets, &self.null[order - 1]);
    choose_knots(&self);
    while (self.done < count)
        OCK_TRY(solve_batch(&self, only_predicts && !family->fit_theta, error));
    OCK_CHECK_MEMORY(loss->view.arena, error);
    for (size_t s = 0; need != OCK_NEEDS_DF && s < count; s++)
        fits->each[s].df = (double)loss->problem->size;
    return OCK_OK;
}
