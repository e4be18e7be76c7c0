/* The plain path is solve/newton.h at each λ, which forms a Hessian for every step.
 *
 * The fast path "ridge.lockstep" (6 times faster on 2,000 × 30) steps all the λ together, so that
 * one pass over the data serves them all. They share one factored Hessian, which each corrects by
 * its own secants. An old Hessian is scaled to the present curvature, and formed again once slow
 * convergence has cost as much as that does. A fit that does not end this way goes to the plain
 * path. */
#include "select/ridge/lockstep.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "kernel/curved.h"
#include "solve/newton.h"

/* A good guess takes up to QUICK_ROUNDS passes. */
enum { BATCH = OCK_LEAST_BATCH, QUICK_ROUNDS = 3, MOST_ROUNDS = 50 };

/* Under the faint penalty the loss is nearly flat, so the gradient has a smaller unit. */
static const double faint_penalty = 1e-8, faint_unit = 1e-5;

typedef struct {
    ock_ridge_goal goal;
    double value, total_curvature, miss; /* at the goal's point */
    double *score, *step;
    ock_secant secant;
} iterate;

struct ock_lockstep {
    ock_objective objective; /* at `lambda` */
    ock_newton newton;       /* its root is also the shared factor */
    ock_ridge_loss *loss;
    bool separated, only_predicts;
    double lambda;
    double *accepted, *linear; /* the objective's linear predictors */
    double *hessian;           /* without the penalty... */
    ock_ridge_sums sums;       /* ...where the sums were these */
    size_t slow_passes;        /* since it was formed, counted for each λ */
    double *trials, *scores;
    iterate iterates[BATCH];
};

double ock_ridge_unit(const ock_ridge_problem *problem, const double *point)
{
    return fmin(cblas_dnrm2((int)problem->penalised, point, 1), 1);
}

/* ---- The objective ---- */

/* What multiplies a squared coefficient. A level that the loss ignores is held at 0. */
static double penalty_of(const ock_lockstep *self, size_t j, double lambda)
{
    const ock_ridge_problem *problem = self->loss->problem;
    if (j == problem->size && problem->sample.data->family->shift_invariant)
        return problem->weight;
    return problem->weight * (j < problem->penalised ? lambda : self->separated * faint_penalty);
}

/* Returns the penalty, and takes its part from the score. */
static double penalise(const ock_lockstep *self, double lambda, const double *point, double *score)
{
    double value = 0;
    for (size_t j = 0; j < self->objective.order; j++) {
        const double pull = penalty_of(self, j, lambda) * point[j];
        value += pull * point[j];
        score[j] -= pull;
    }
    return value;
}

static void set_information(const ock_lockstep *self, double scale, double *information)
{
    const size_t order = self->objective.order;
    for (size_t j = 0; j < order; j++) {
        for (size_t at = j * order; at <= j * order + j; at++)
            information[at] = scale * self->hessian[at];
        information[j * order + j] += penalty_of(self, j, self->lambda);
    }
}

static void evaluate(ock_objective *objective, const double *point, ock_derivatives *at)
{
    ock_lockstep *self = (ock_lockstep *)objective;
    ock_ridge_loss *loss = self->loss;
    ock_ridge_predict(loss, 1, point);
    memcpy(self->linear, loss->by_row, loss->targets.rows * sizeof(double));
    ock_ridge_evaluate(loss, 1, point, &self->sums, at->score);
    at->value = self->sums.loss + penalise(self, self->lambda, point, at->score);
    at->moved = at->overshoot = 0;
    OCK_ISA_PICK(ock_curved)
        ->measure_moves(loss->targets.rows, self->accepted, self->linear, loss->by_row,
                        loss->curvatures, loss->targets.weights, &at->moved, &at->overshoot);
    ock_ridge_hessian(loss, self->scores, self->hessian);
    set_information(self, 1, at->information);
    self->slow_passes = 0;
}

static void accept(ock_objective *objective)
{
    const ock_lockstep *self = (ock_lockstep *)objective;
    memcpy(self->accepted, self->linear, self->loss->targets.rows * sizeof(double));
}

ock_lockstep *ock_lockstep_make(ock_ridge_loss *loss, bool separated, bool only_predicts,
                                ock_arena *arena)
{
    static const ock_objective_ops ops = {.evaluate = evaluate, .accept = accept};
    const size_t order = loss->problem->length, rows = loss->targets.rows;
    ock_lockstep *self = OCK_NEW(arena, ock_lockstep, 1);
    if (!self)
        return NULL;
    *self = (ock_lockstep){.objective = {&ops, order, loss->problem->weight, 0},
                           .loss = loss,
                           .separated = separated,
                           .only_predicts = only_predicts,
                           .accepted = OCK_NEW(arena, double, rows),
                           .linear = OCK_NEW(arena, double, rows),
                           .hessian = OCK_NEW(arena, double, order *order),
                           .slow_passes = SIZE_MAX / 2,
                           .trials = OCK_NEW(arena, double, order *BATCH),
                           .scores = OCK_NEW(arena, double, order * loss->batch)};
    self->newton = ock_newton_make(&self->objective, arena);
    for (size_t k = 0; k < BATCH; k++)
        self->iterates[k] =
            (iterate){.score = OCK_NEW(arena, double, order),
                      .step = OCK_NEW(arena, double, order),
                      .secant = {.order = order,
                                 .room = OCK_NEW(arena, double, order * 2 * OCK_SECANT_DEPTH)}};
    return arena->failed ? NULL : self;
}

static void form_hessian(ock_lockstep *self, double lambda, const double *point)
{
    self->lambda = lambda;
    memcpy(self->newton.coefficients, point, self->objective.order * sizeof *point);
    ock_newton_evaluate(&self->newton);
}

double ock_lockstep_df(ock_lockstep *self, const ock_ridge_goal *solved)
{
    const ock_ridge_problem *problem = self->loss->problem;
    const int order = (int)problem->length;
    form_hessian(self, solved->lambda, solved->point);
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', order, self->newton.root, order);
    double trace = 0;
    for (size_t j = 0; j < problem->length; j++) {
        const double *column = self->newton.root + j * problem->length;
        trace += cblas_ddot((int)ock_min(j + 1, problem->penalised), column, 1, column, 1);
    }
    return fmax((double)problem->size - problem->weight * solved->lambda * trace, 0);
}

static void run_newton(ock_lockstep *self, const ock_ridge_goal *goal)
{
    /* The tolerance is relative to λ, so a smaller gain than usual counts. */
    self->objective.mean_weight = goal->tolerance * fmin(goal->lambda, 1) * self->objective.weight;
    self->newton.iterations = 0;
    form_hessian(self, goal->lambda, goal->safe_start);
    if (ock_newton_run(&self->newton) != OCK_NEWTON_CONVERGED)
        goal->fit->flags |= OCK_UNCONVERGED;
    memcpy(goal->point, self->newton.coefficients, self->objective.order * sizeof(double));
    goal->fit->theta = self->sums.theta;
}

/* ---- Quasi-Newton steps ---- */

static void refresh_factor(ock_lockstep *self, const iterate *middle, bool new_lambda)
{
    if (self->slow_passes > BATCH + self->objective.order / 4) {
        form_hessian(self, middle->goal.lambda, middle->goal.point);
    } else if (new_lambda) {
        const double scale = middle->total_curvature / self->sums.total_curvature;
        self->lambda = middle->goal.lambda;
        set_information(self, isnormal(scale) ? scale : 1, self->newton.at.information);
        ock_newton_factorise(&self->newton);
    }
}

typedef enum { ACCEPTED, SHORTENED, SOLVED } trial_outcome;

/* Takes the k-th trial as the new point, unless it fails Armijo's test by more than rounding. */
static trial_outcome take_trial(ock_lockstep *self, size_t k, ock_ridge_sums sums, iterate *at)
{
    const int order = (int)self->objective.order;
    const double *trial = self->trials + k * self->objective.order;
    const double lambda = at->goal.lambda, weight = self->objective.weight;
    double *score = self->scores + k * self->objective.order;
    const double value = sums.loss + penalise(self, lambda, trial, score);
    const double promised = 2 * cblas_ddot(order, at->score, 1, at->step, 1);
    const double rounding = 1e-15 * fmax(weight, sums.total_curvature);
    if (!(value <= at->value - 1e-4 * promised + 1e-13 * fabs(at->value) + 10 * rounding)) {
        cblas_dscal(order, 0.25, at->step, 1);
        return SHORTENED;
    }
    const double before = isinf(at->value) ? INFINITY : cblas_dnrm2(order, at->score, 1);
    ock_secant_record(&at->secant, at->step, at->score, score);
    cblas_dcopy(order, trial, 1, at->goal.point, 1);
    cblas_dcopy(order, score, 1, at->score, 1);
    at->value = value;
    at->total_curvature = sums.total_curvature;
    at->goal.fit->theta = sums.theta;
    const double miss = cblas_dnrm2(order, score, 1);
    const double unit = lambda * ock_ridge_unit(self->loss->problem, trial);
    at->miss = miss / (weight * (self->separated ? fmin(unit, faint_unit) : unit));
    const bool stalls = miss <= 10 * rounding * sqrt(order) && miss >= before / 2;
    return at->miss <= at->goal.tolerance || stalls ? SOLVED : ACCEPTED;
}

/* The trials are spent, so they make room for one solve with all the scores. */
static void find_steps(ock_lockstep *self, iterate **iterates, size_t count)
{
    const size_t order = self->objective.order;
    for (size_t k = 0; k < count; k++) {
        memcpy(self->trials + k * order, iterates[k]->score, order * sizeof(double));
        ock_secant_before(&iterates[k]->secant, self->trials + k * order);
    }
    LAPACKE_dpotrs_work(LAPACK_COL_MAJOR, 'U', (int)order, (int)count, self->newton.root,
                        (int)order, self->trials, (int)order);
    for (size_t k = 0; k < count; k++) {
        memcpy(iterates[k]->step, self->trials + k * order, order * sizeof(double));
        ock_secant_after(&iterates[k]->secant, iterates[k]->step);
    }
}

/* On tall data the step is tiny long before the gradient is tiny beside λ. Takes such a step. */
static bool settle(const ock_lockstep *self, iterate *at)
{
    const int order = (int)self->objective.order;
    if (!self->only_predicts || !(at->miss <= 1e-2) ||
        !(cblas_dnrm2(order, at->step, 1) <=
          OCK_SETTLED_STEP * ock_ridge_unit(self->loss->problem, at->goal.point)))
        return false;
    cblas_daxpy(order, 1, at->step, 1, at->goal.point, 1);
    return true;
}

/* One pass. Returns how many fits are still open, and moves them to the front. */
static size_t advance(ock_lockstep *self, iterate **open, size_t count, size_t round)
{
    const size_t order = self->objective.order;
    for (size_t k = 0; k < count; k++)
        for (size_t j = 0; j < order; j++)
            self->trials[k * order + j] = open[k]->goal.point[j] + open[k]->step[j];
    ock_ridge_sums sums[BATCH];
    ock_ridge_evaluate(self->loss, count, self->trials, sums, self->scores);
    self->slow_passes += round < QUICK_ROUNDS ? 0 : count;
    iterate *moved[BATCH];
    size_t left = 0, moving = 0;
    for (size_t k = 0; k < count; k++) {
        const trial_outcome outcome = take_trial(self, k, sums[k], open[k]);
        if (outcome == ACCEPTED)
            moved[moving++] = open[k];
        else if (outcome == SHORTENED)
            open[left++] = open[k];
    }
    if (moving == 0)
        return left;
    refresh_factor(self, moved[moving / 2], round == 0);
    find_steps(self, moved, moving);
    for (size_t k = 0; k < moving; k++)
        if (!settle(self, moved[k]))
            open[left++] = moved[k];
    return left;
}

ock_status ock_lockstep_solve(ock_lockstep *self, const ock_ridge_goal *goals, size_t count,
                              ock_error *error)
{
    iterate *open[BATCH];
    for (size_t k = 0; k < count; k++) {
        open[k] = &self->iterates[k];
        open[k]->goal = goals[k];
        open[k]->value = INFINITY;
        open[k]->secant.count = 0;
        memset(open[k]->step, 0, self->objective.order * sizeof(double));
    }
    const size_t rounds = ock_fast_path("ridge.lockstep") ? MOST_ROUNDS : 0;
    for (size_t round = 0; count > 0 && round < rounds; round++) {
        OCK_TRY(ock_check_stop(error));
        count = advance(self, open, count, round);
    }
    for (size_t k = 0; k < count; k++) {
        OCK_TRY(ock_check_stop(error));
        run_newton(self, &open[k]->goal);
    }
    return OCK_OK;
}
