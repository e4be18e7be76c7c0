/* Solves the lasso or elastic net at one λ after another, by Newton's method on an active set.
 *
 * Block steps admit all likely columns at once and drop all whose sign comes out wrong (block
 * pivoting; Júdice and Pires 1994). If they stop gaining, single moves take over, which change one
 * column at a time and always descend (Osborne, Presnell and Turlach 2000). For the linear lasso
 * the factor is the Hessian's own, and a step is exact. Otherwise it is that of a nearby point,
 * corrected by the last few steps, and is renewed once its age has cost as much as renewing it. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_SOLVER_H
#define OCK_SELECT_LASSO_ACTIVE_SET_SOLVER_H

#include "select/lasso/active_set/factor.h"
#include "select/lasso/active_set/history.h"
#include "select/lasso/active_set/smooth.h"

/* Vectors "by index" follow the order of the active list. */
typedef struct {
    ock_smooth *smooth;
    double alpha, precision; /* the tolerance as a share of λ */
    double lambda, l1, l2, tolerance;
    double last_lambda; /* of the solution before; 0 if the path did not come from there */
    double top;         /* the λ at which the path begins */
    double value;       /* of the smooth part */
    double error;       /* in the active columns' conditions */
    bool measured;      /* rather than known from an exact step */
    double reach;       /* the last step's decrement over the error that it mended */
    bool has_step;      /* `step` is the next one already */
    bool owes_step;     /* the solution, which only predicts, is the present point plus `step` */
    bool gave_up;       /* an exact smooth part must take over, or else the plain solver */
    size_t slow_moves;  /* single moves that each needed a fresh factor */
    double *signs;      /* by column */

    ock_active_factor factor;
    double factor_l2, factor_total_curvature;
    /* The Hessian along the next step is taken as this times the factor's and the history's. */
    double scale;
    double trend; /* the total curvature halfway along the next step, over the present one */
    double start_total_curvature; /* where this stretch of λ began */
    bool is_posed;                /* the next step's right-hand side is already in the factor */
    double wasted;                /* multiplications that a fresh factor would have saved */
    ock_secant history;
    ock_buffer products;

    double passes; /* that conjugate gradients took at their last λ */
    struct ock_dual *dual;

    ock_entrant *entrants;
    size_t *leaving;
    double *residual, *step, *values;   /* by index */
    size_t *saved_columns, saved_count; /* the point before the step */
    double *saved_beta;
    double *column_sums; /* scratch over the classes, which is left at 0 */
} ock_descent;

/* Fits the unpenalised columns, and finds `top`. */
ock_status ock_descent_start(ock_smooth *smooth, double alpha, double precision,
                             ock_descent *solver, ock_error *error);
void ock_descent_free(ock_descent *solver);

/* Moves to the solution at `lambda`, through others if it is far. It holds on the active columns
 * and the likely others; smooth->ops->verify settles the rest. After a solution has failed that,
 * pass `remeasure`, so that no gradient is taken as known from an exact step. */
ock_status ock_descent_go(ock_descent *solver, double lambda, bool remeasure, ock_error *error);

/* Goes back to an earlier solution. Call ock_descent_go next, with `remeasure`. */
void ock_descent_return(ock_descent *solver, const ock_point *point);

#endif
