/* Newton's method with a safeguarded line search. An iteration takes one evaluation of the
 * objective, unless its step must be shortened, and O(order³) more. */
#ifndef OCK_SOLVE_NEWTON_H
#define OCK_SOLVE_NEWTON_H

#include "base/arena.h"
#include "linalg/secant.h"
#include "solve/objective.h"

typedef enum {
    OCK_NEWTON_CONVERGED,
    OCK_NEWTON_DIVERGING, /* the steps stay long while their gains vanish; it can be run on */
    OCK_NEWTON_FAILED,    /* no step descends, or the iterations are spent */
} ock_newton_outcome;

typedef struct {
    ock_objective *objective;
    double *coefficients, *step;
    ock_derivatives at; /* at the coefficients */
    double *root;       /* the Cholesky factor of at.information */
    bool damped;        /* it is singular, so its diagonal was raised a little */
    bool jeffreys;      /* the caller may set this: `merit` subtracts log det at.information */
    bool may_stop;      /* and this: a request to stop makes every step fail */
    double enough;      /* and this: a run reports divergence once the value is under it */
    double merit;       /* what the line search lowers: at.value, unless `jeffreys` is set */
    size_t iterations;
    double *origin, *pivots; /* where the line search began, and the root's diagonal there */
    double reach;            /* the overshoot that a step is allowed */
} ock_newton;

/* The coefficients start at 0. The arena records a failure. */
ock_newton ock_newton_make(ock_objective *objective, ock_arena *arena);

/* Call it before running, and after changing the coefficients or the objective. */
void ock_newton_evaluate(ock_newton *newton);

/* After convergence `at.value` is the minimum, and the rest of `at` is one tiny step behind. */
ock_newton_outcome ock_newton_run(ock_newton *newton);

/* The parts of an iteration, for a method that corrects the score or the information. */

/* Sets `root` from at.information. */
void ock_newton_factorise(ock_newton *newton);
/* Sets the step, and returns the fall in value that it promises. `secant` may be NULL. */
double ock_newton_propose(ock_newton *newton, ock_secant *secant);
/* Takes as much of the step as is safe and does not raise the merit. Returns that part, or 0. */
double ock_newton_descend(ock_newton *newton);

#endif
