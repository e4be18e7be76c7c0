/* Minimises loss + n λ |γ|² at a few neighbouring λ, in any family with one linear predictor. */
#ifndef OCK_SELECT_RIDGE_LOCKSTEP_H
#define OCK_SELECT_RIDGE_LOCKSTEP_H

#include "select/ridge/fits.h"
#include "select/ridge/loss.h"

/* What tolerances are relative to: |γ|, or 1 if that is less. */
double ock_ridge_unit(const ock_ridge_problem *problem, const double *point);

/* The length of a step that no prediction would show, in that unit. */
#define OCK_SETTLED_STEP 1e-7

typedef struct {
    ock_ridge_fit *fit; /* gets the θ and the flags */
    double lambda;
    double tolerance;         /* of the gradient, over λ */
    double *point;            /* a guess, and then the solution */
    const double *safe_start; /* should the guess lead nowhere */
} ock_ridge_goal;

typedef struct ock_lockstep ock_lockstep;

/* Where the unpenalised columns have `separated` the rows, a faint penalty keeps them finite. If it
 * `only_predicts`, a fit also ends once its next step is settled. NULL when memory has run out. */
ock_lockstep *ock_lockstep_make(ock_ridge_loss *loss, bool separated, bool only_predicts,
                                ock_arena *arena);

/* Takes up to OCK_LEAST_BATCH goals. One that is not met is flagged OCK_UNCONVERGED. */
ock_status ock_lockstep_solve(ock_lockstep *self, const ock_ridge_goal *goals, size_t count,
                              ock_error *error);

/* The trace of the Hessian over the penalised Hessian, less 1 for the intercept. */
double ock_lockstep_df(ock_lockstep *self, const ock_ridge_goal *solved);

#endif
