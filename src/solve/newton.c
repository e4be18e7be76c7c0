#include "solve/newton.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "work/stop.h"

/* An outlier 10^k times the other values takes about 5k iterations. */
enum { MOST_ITERATIONS = 300, MOST_TRIALS = 60, MOST_DAMPINGS = 10 };
/* A run lasts this long before it reports divergence, so that each report has something new. */
enum { FEWEST_TO_DIVERGE = 4 };

/* Of the fall in value that a step promises, in units of the mean weight. */
static const double TOLERANCE = 1e-10;
/* An outlier's predictor can still be moving when the gain is negligible, which leaves its
 * curvature, and so the standard errors, a little off. After a longer move than this, one more step
 * is taken. */
static const double SETTLED_MOVE = 3e-3;
/* A step can lower the total while it throws the few rows of a rare column so far onto their wrong
 * side that their curvature vanishes, and the next step is then astronomical. So no row is thrown
 * further than this at first. The limit doubles whenever it binds. */
static const double FIRST_REACH = 10;
static const double LEAST_PIVOT_SHARE = 0.1; /* that one step of Firth's fit may leave */

ock_newton ock_newton_make(ock_objective *objective, ock_arena *arena)
{
    const size_t order = objective->order;
    return (ock_newton){.objective = objective,
                        .coefficients = OCK_NEW(arena, double, order),
                        .step = OCK_NEW(arena, double, order),
                        .at.score = OCK_NEW(arena, double, order),
                        .at.information = OCK_NEW(arena, double, order *order),
                        .root = OCK_NEW(arena, double, order *order),
                        .origin = OCK_NEW(arena, double, order),
                        .pivots = OCK_NEW(arena, double, order),
                        .enough = -INFINITY,
                        .reach = FIRST_REACH};
}

void ock_newton_factorise(ock_newton *newton)
{
    const size_t order = newton->objective->order;
    double damping = 0;
    for (int attempt = 0; attempt < MOST_DAMPINGS; attempt++) {
        memcpy(newton->root, newton->at.information, order * order * sizeof(double));
        for (size_t j = 0; j < order; j++)
            newton->root[j * order + j] += damping * fmax(newton->root[j * order + j], 1e-200);
        newton->damped = attempt > 0;
        if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)order, newton->root, (int)order) == 0)
            return;
        damping = fmax(100 * damping, 1e-14);
    }
}

static void try_point(ock_newton *self)
{
    const size_t order = self->objective->order;
    self->objective->ops->evaluate(self->objective, self->coefficients, &self->at);
    ock_newton_factorise(self);
    self->merit = self->at.value;
    for (size_t j = 0; self->jeffreys && j < order; j++)
        self->merit -= 2 * log(self->root[j * order + j]);
}

static void accept_point(const ock_newton *self)
{
    const int order = (int)self->objective->order;
    self->objective->ops->accept(self->objective);
    cblas_dcopy(order, self->root, order + 1, self->pivots, 1);
}

void ock_newton_evaluate(ock_newton *newton)
{
    try_point(newton);
    accept_point(newton);
}

double ock_newton_propose(ock_newton *newton, ock_secant *secant)
{
    const int order = (int)newton->objective->order;
    memcpy(newton->step, newton->at.score, (size_t)order * sizeof(double));
    if (secant)
        ock_secant_before(secant, newton->step);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, order, newton->root, order,
                newton->step, 1);
    cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, newton->root, order,
                newton->step, 1);
    if (secant)
        ock_secant_after(secant, newton->step);
    return cblas_ddot(order, newton->step, 1, newton->at.score, 1);
}

/* How far rounding may move the merit: through its own sum, and through the linear predictors. */
static double rounding(const ock_newton *self)
{
    const size_t order = self->objective->order;
    const double weight = self->objective->weight;
    double spread = 0;
    for (size_t j = 0; j < order; j++)
        spread += fabs(self->coefficients[j]) * sqrt(self->at.information[j * order + j]);
    return 1e-13 * (fabs(self->merit) + weight) +
           1e-14 * spread * sqrt(fmax(weight, fabs(self->merit)));
}

/* Rounding keeps a computed determinant from falling as far as the true one, so Jeffreys' penalty
 * cannot be trusted to reject a step that drains the information. */
static bool has_drained(const ock_newton *self)
{
    const size_t order = self->objective->order;
    for (size_t j = 0; self->jeffreys && j < order; j++)
        if (self->root[j * order + j] < LEAST_PIVOT_SHARE * self->pivots[j])
            return true;
    return false;
}

/* Each trial is formed from the origin, so a wild step leaves no trace in the coefficients. */
double ock_newton_descend(ock_newton *newton)
{
    const size_t order = newton->objective->order;
    const double ceiling = newton->merit + rounding(newton);
    const double reach = newton->reach;
    double length = 1;
    if (newton->may_stop && ock_stop_requested())
        return 0;
    memcpy(newton->origin, newton->coefficients, order * sizeof(double));
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        for (size_t j = 0; j < order; j++)
            newton->coefficients[j] = newton->origin[j] + length * newton->step[j];
        try_point(newton);
        const bool overshoots = newton->at.overshoot > reach;
        if (newton->merit <= ceiling && !overshoots && !has_drained(newton)) {
            accept_point(newton);
            return length;
        }
        newton->reach = overshoots ? 2 * reach : newton->reach;
        length *= overshoots ? fmax(0.5 * reach / newton->at.overshoot, 1e-30) : 0.5;
    }
    memcpy(newton->coefficients, newton->origin, order * sizeof(double));
    ock_newton_evaluate(newton);
    return 0;
}

/* A full step that moves every linear predictor by less than 1 proves that the minimum exists: its
 * linearised residuals keep their signs and are orthogonal to the columns, which by Stiemke's lemma
 * rules out separation (Albert and Anderson 1984). So where there is no minimum the steps stay long
 * while their gains shrink by a steady factor, whereas otherwise both collapse. */
ock_newton_outcome ock_newton_run(ock_newton *newton)
{
    ock_objective *objective = newton->objective;
    double last_promise = INFINITY;
    bool exists = false;
    for (size_t taken = 0; newton->iterations < MOST_ITERATIONS; taken++, newton->iterations++) {
        if (newton->at.value < newton->enough)
            return OCK_NEWTON_DIVERGING;
        if (objective->ops->recentre &&
            objective->ops->recentre(objective, newton->at.information, newton->coefficients))
            ock_newton_evaluate(newton);
        const double promise = ock_newton_propose(newton, NULL);
        const double negligible = objective->mean_weight * TOLERANCE + 1e-13 * fabs(newton->merit);
        const bool settled = newton->at.moved < SETTLED_MOVE || promise <= 1e-6 * negligible;
        if (exists && settled && promise <= negligible) {
            cblas_daxpy((int)objective->order, 1, newton->step, 1, newton->coefficients, 1);
            newton->at.value -= promise;
            return OCK_NEWTON_CONVERGED;
        }
        if (taken >= FEWEST_TO_DIVERGE && fmax(last_promise, promise) <= negligible &&
            promise >= 1e-3 * last_promise)
            return OCK_NEWTON_DIVERGING;
        const bool trusted = !newton->damped;
        const double length = ock_newton_descend(newton);
        if (length == 0)
            break;
        exists = trusted && length == 1 && newton->at.moved < 0.5;
        last_promise = promise;
    }
    return OCK_NEWTON_FAILED;
}
