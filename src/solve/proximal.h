/* The plain solver of penalised fits, for any family, any columns and any penalty. It minimises
 * loss / 2n + penalty at one λ after another, by proximal Newton steps (Lee, Sun and Saunders 2014)
 * on a working set of blocks, and checks the result on all blocks. A step takes a few passes over
 * the working columns' non-zeros.
 *
 * The folder proximal/ is private to it. Read path.c for the working set, then step.c for one step.
 */
#ifndef OCK_SOLVE_PROXIMAL_H
#define OCK_SOLVE_PROXIMAL_H

#include "columns/quantised.h"
#include "columns/view.h"
#include "penalty/penalty.h"

typedef struct {
    ock_penalty penalty;
    double alpha;        /* the share of λ that is l1; the rest is l2 */
    bool unstandardised; /* the penalty is on coefficients in the data's own units */
    /* The solutions serve only to predict. They then stop once the fitted values are close enough
     * for a held-out loss; otherwise the optimality conditions hold to 5e-7 of λ. */
    bool only_predicts;
    size_t cache_bytes;
    const ock_quantised_columns *quantised; /* NULL, or those of a sample that holds this one */
} ock_proximal_settings;

typedef struct ock_proximal ock_proximal;

/* Fits the unpenalised columns. The solver lives in the arena. */
ock_status ock_proximal_open(const ock_sample *sample, const ock_proximal_settings *settings,
                             ock_arena *arena, ock_proximal **solver, ock_error *error);

/* What a grid of λ is made from. */
typedef struct {
    double top;      /* the least λ that keeps every penalised block at zero */
    double spread;   /* the root mean square of the residuals without columns */
    double variance; /* for ridge: the penalised columns', each over its penalty factor, in all */
} ock_proximal_start;

ock_proximal_start ock_proximal_start_of(const ock_proximal *solver);

/* The sample's columns, which another solver on the same thread may share. */
const ock_column_view *ock_proximal_view(const ock_proximal *solver);

/* Moves to the solution at `lambda`, which is quickest from that of a slightly larger one. */
ock_status ock_proximal_solve(ock_proximal *solver, double lambda, ock_error *error);

/* The arrays hold until the solver moves. */
typedef struct {
    size_t size;
    const size_t *columns;          /* ascending */
    const double *slopes, *centres; /* in the data's units; `size` slopes for each class */
    const double *levels;           /* by class */
    double loss, theta;
    double violation; /* the worst of the optimality conditions over all blocks */
} ock_proximal_solution;

ock_proximal_solution ock_proximal_read(ock_proximal *solver);

/* The effective number of slopes: tr H (H + P)⁻¹ less the intercepts, where H and P are the
 * Hessians of the loss and the penalty in the coefficients that are not zero (Vaiter et al. 2017).
 * Where those are hundreds it is estimated from two fixed random vectors (Hutchinson 1989), unless
 * *exact is true. That then says whether it is exact. */
ock_status ock_proximal_df(ock_proximal *solver, bool *exact, double *df, ock_error *error);

#endif
