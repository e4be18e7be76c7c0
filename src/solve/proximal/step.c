/* Proximal Newton steps in the working set. A step lowers the penalty plus a quadratic model of the
 * loss in two ways: a sweep of coordinate descent decides which blocks are not zero, and Newton's
 * system then moves those together, however they are correlated. A line search on the objective
 * itself makes sure of descent. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "kernel/curved.h"
#include "solve/conjugate.h"
#include "solve/proximal/state.h"
#include "work/stop.h"

/* Steps end after so many in all, or so many that lower neither the objective nor the violation. */
enum { MOST_STEPS = 1000, PATIENCE = 8 };
/* All blocks are swept at every so many λ, which renews the diagonal, and when a step gains little.
 */
enum { SWEEP_PERIOD = 4 };
enum { MOST_HALVINGS = 60, MOST_SYSTEMS = 50, MOST_PROJECTIONS = 4 };

/* A system is solved until its residual is this share of the violation: loosely while blocks come
 * and go, since it will then change. */
static const double loose_forcing = 0.03, tight_forcing = 1e-3;

/* The error allowed in fitted values, as a share of the residuals' size, over the root of their
 * number. Such errors average out, and move a held-out loss by 1e-4 of itself or less. With a θ,
 * which follows the fitted values and scales the held-out loss, it takes the second. */
static const double fitted_precision = 5e-6, precision_with_theta = 5e-7;

double ock_allowed_violation(const ock_proximal *self, ock_tolerance tolerance)
{
    const double loss = 2 * fabs(self->value);
    const double squares = self->family->quadratic ? loss : fmin(loss, self->view.weight);
    const double precision = self->family->fit_theta ? precision_with_theta : fitted_precision;
    const double error = precision * sqrt(squares * (double)self->predictors);
    const double allowed = self->amplification > 0 ? error / self->amplification : 0;
    return fmax(tolerance.least, fmin(allowed, tolerance.most));
}

double ock_penalty_of(const ock_proximal *self, const ock_block_set *set, const double *beta)
{
    double sum = 0;
    for (size_t b = 0; b < set->count; b++) {
        const ock_coefficient_block *block = ock_block_at(set, b);
        sum += block->penalty->value(ock_penalty_on(self, block), beta + block->first);
    }
    return sum;
}

void ock_evaluate_point(ock_proximal *self)
{
    self->value =
        self->family->evaluate(&self->targets, self->linear, self->residuals, self->curvatures) / 2;
}

/* ---- Moving the blocks that are not zero ---- */

/* Sets `packed` to a share of the system's step, cut short in each block that it takes to zero. */
static void project_step(ock_proximal *self, double share, double *packed)
{
    const ock_block_set *support = &self->system.support;
    const double *step = self->system.step;
    for (size_t b = 0; b < support->count; b++) {
        const ock_coefficient_block *block = ock_block_at(support, b);
        const double *from = self->trial + block->first;
        const bool stops =
            block->penalty->step_to_zero(ock_penalty_on(self, block), from, step) <= share;
        for (size_t i = 0; i < block->size; i++)
            *packed++ = stops ? -from[i] : share * step[i];
        step += block->size;
    }
}

static double first_stop(const ock_proximal *self)
{
    const ock_block_set *support = &self->system.support;
    double least = INFINITY;
    for (size_t b = 0, at = 0; b < support->count; at += ock_block_at(support, b++)->size) {
        const ock_coefficient_block *block = ock_block_at(support, b);
        const double share = block->penalty->step_to_zero(
            ock_penalty_on(self, block), self->trial + block->first, self->system.step + at);
        least = share < least ? share : least;
    }
    return least;
}

/* Adds a share of the projected step to `trial` if that lowers the model, whose penalty is now
 * `penalty`. Returns whether it did. */
static bool try_share(ock_proximal *self, double share, double penalty)
{
    const ock_block_set *support = &self->system.support;
    const int count = (int)self->predictors;
    double *saved = self->system.residual;
    project_step(self, share, self->packed);
    for (size_t i = 0; i < support->size; i++) {
        saved[i] = self->trial[support->coefficients[i]];
        self->trial[support->coefficients[i]] += self->packed[i];
    }
    memset(self->moved, 0, self->predictors * sizeof(double));
    ock_block_set_combine(support, 1, self->packed, self->moved, self->by_column);
    ock_hessian_apply(self->family, &self->targets, self->curvatures, self->moved, self->pushed);
    const double rise = cblas_ddot(count, self->moved, 1, self->pushed, 1) / 2 -
                        cblas_ddot(count, self->moved, 1, self->model_residuals, 1) +
                        (ock_penalty_of(self, support, self->trial) - penalty);
    if (rise <= 1e-14 * penalty) {
        cblas_daxpy(count, 1, self->moved, 1, self->change, 1);
        cblas_daxpy(count, -1, self->pushed, 1, self->model_residuals, 1);
        return true;
    }
    for (size_t i = 0; i < support->size; i++)
        self->trial[support->coefficients[i]] = saved[i];
    return false;
}

/* Takes as much of the projected step as lowers the model, at worst up to the first block that
 * stops at zero. Returns whether that left the rest of the step to be found again. */
static bool follow_step(ock_proximal *self)
{
    const double penalty = ock_penalty_of(self, &self->system.support, self->trial);
    const double first = first_stop(self);
    double share = 1;
    for (int tries = 1; tries <= 2 * MOST_PROJECTIONS; tries++) {
        if (try_share(self, share, penalty))
            return share < 1 && first <= share;
        const bool to_first = first < share && (tries >= MOST_PROJECTIONS || first > share / 4);
        share = to_first ? first : share / 4;
    }
    return false;
}

/* `has_moved` says whether `trial` differs from the present point. */
static ock_status move_support(ock_proximal *self, bool has_moved, double goal, ock_error *error)
{
    ock_newton_system *system = &self->system;
    const ock_block_set *support = &system->support;
    memcpy(self->model_residuals, self->residuals, self->predictors * sizeof(double));
    if (has_moved) {
        ock_hessian_apply(self->family, &self->targets, self->curvatures, self->change,
                          self->pushed);
        cblas_daxpy((int)self->predictors, -1, self->pushed, 1, self->model_residuals, 1);
    }
    for (int systems = 0; systems < MOST_SYSTEMS; systems++, has_moved = true) {
        ock_pose_system(self, self->trial);
        if (has_moved)
            ock_block_set_dots(support, 1, self->model_residuals, system->residual,
                               self->by_column);
        for (size_t i = 0; i < support->size; i++)
            system->residual[i] =
                (has_moved ? system->residual[i] : self->score[support->coefficients[i]]) -
                system->penalty.gradient[i];
        if (ock_largest_size(support->size, system->residual) <= goal)
            break;
        OCK_TRY(ock_solve_system(self, goal, error));
        if (!follow_step(self))
            break;
    }
    return OCK_OK;
}

/* ---- The step as a whole ---- */

/* Moves towards `trial` as far as the objective does not rise, and returns the objective there.
 *
 * A step can lower it while it throws the few rows of a rare column so far that their curvature
 * vanishes. So it changes no linear predictor by more than the reach, which doubles as it binds. */
static double search_line(ock_proximal *self, double objective)
{
    const ock_block_set *working = &self->working;
    const double largest = ock_largest_size(self->predictors, self->change);
    /* Rounding in the loss grows with the curvatures, as it does with large counts. */
    const double curvature = cblas_dasum((int)self->predictors, self->curvatures, 1);
    const double ceiling =
        objective + 1e-13 * (fabs(objective) + self->view.weight * pow(self->spread, 2) +
                             (self->family->quadratic ? 0 : curvature));
    double *origin = memcpy(self->moved, self->linear, self->predictors * sizeof(double));
    double *start = self->packed, length = 1;
    if (!self->family->quadratic && largest > self->reach) {
        length = self->reach / largest;
        self->reach *= 2;
    }
    for (size_t i = 0; i < working->size; i++)
        start[i] = self->beta[working->coefficients[i]];
    for (int halvings = 0;; halvings++) {
        for (size_t i = 0; i < working->size; i++) {
            const size_t at = working->coefficients[i];
            self->beta[at] =
                length == 0 ? start[i] : start[i] + length * (self->trial[at] - start[i]);
        }
        memcpy(self->linear, origin, self->predictors * sizeof(double));
        cblas_daxpy((int)self->predictors, length, self->change, 1, self->linear, 1);
        ock_evaluate_point(self);
        const double reached = self->value + ock_penalty_of(self, working, self->beta);
        if (reached <= ceiling || length == 0)
            return reached;
        length = halvings < MOST_HALVINGS ? length / 2 : 0;
    }
}

/* Sets the working blocks' scores and the violation, and returns the worst among those at zero. */
static double measure(ock_proximal *self)
{
    const ock_block_set *working = &self->working;
    double at_zero = 0;
    ock_block_set_dots(working, 1, self->residuals, self->packed, self->by_column);
    for (size_t i = 0; i < working->size; i++)
        self->score[working->coefficients[i]] = self->packed[i];
    self->violation = isfinite(self->value) ? 0 : INFINITY;
    for (size_t b = 0; b < working->count; b++) {
        const ock_coefficient_block *block = ock_block_at(working, b);
        const double own = block->penalty->violation(
            ock_penalty_on(self, block), self->beta + block->first, self->score + block->first);
        self->violation = own > self->violation ? own : self->violation;
        at_zero = own > at_zero && ock_is_zero(block, self->beta) ? own : at_zero;
    }
    return at_zero;
}

static ock_status find_step(ock_proximal *self, bool sweeps, bool whole, double goal,
                            ock_error *error)
{
    for (size_t i = 0; i < self->working.size; i++)
        self->trial[self->working.coefficients[i]] = self->beta[self->working.coefficients[i]];
    if (sweeps)
        ock_sweep(self, whole);
    else
        memset(self->change, 0, self->predictors * sizeof(double));
    OCK_TRY(move_support(self, sweeps, goal, error));
    OCK_ISA_PICK(ock_curved)
        ->multiply(self->predictors, self->curvatures, self->change, self->pushed);
    const double squares = cblas_ddot((int)self->predictors, self->change, 1, self->pushed, 1);
    self->amplification = fmax(sqrt(squares) / self->violation, 0.8 * self->amplification);
    return OCK_OK;
}

/* Sets the family's θ to the best for the present coefficients, and returns the objective. */
static double fit_theta(ock_proximal *self)
{
    self->targets.theta = self->family->fit_theta(&self->targets, self->linear);
    ock_evaluate_point(self);
    return self->value + ock_penalty_of(self, &self->working, self->beta);
}

ock_status ock_solve_working_set(ock_proximal *self, ock_tolerance tolerance, ock_error *error)
{
    static const double first_reach = 5;
    double objective = self->value + ock_penalty_of(self, &self->working, self->beta);
    double least_objective = INFINITY, least_violation = INFINITY;
    self->reach = first_reach;
    for (int steps = 0, idle = 0;; steps++) {
        objective = self->family->fit_theta ? fit_theta(self) : objective;
        const double at_zero = measure(self), allowed = ock_allowed_violation(self, tolerance);
        const bool closer = self->violation < 0.7 * least_violation;
        idle = closer || objective < least_objective - 1e-13 * fabs(objective) ? 0 : idle + 1;
        least_objective = fmin(least_objective, objective);
        least_violation = closer ? self->violation : least_violation;
        if (self->violation <= allowed || idle == PATIENCE || steps == MOST_STEPS)
            return OCK_OK;
        const bool whole = !closer || (steps == 0 && self->solutions % SWEEP_PERIOD == 0);
        const bool sweeps = whole || at_zero > allowed / 2;
        const double forcing = sweeps ? loose_forcing : tight_forcing;
        OCK_TRY(
            find_step(self, sweeps, whole, fmax(allowed / 2, forcing * self->violation), error));
        objective = search_line(self, objective);
        OCK_TRY(ock_check_stop(error));
    }
}
