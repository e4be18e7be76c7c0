/* The proximal solver's state. Here the objective is half the loss plus the penalty, so λ is n
 * times the caller's. A "score" is the downhill gradient of the first part. */
#ifndef OCK_SOLVE_PROXIMAL_STATE_H
#define OCK_SOLVE_PROXIMAL_STATE_H

#include "solve/proximal.h"
#include "solve/proximal/blocks.h"

/* The most earlier solutions that the next one is extrapolated from. */
enum { OCK_EXTRAPOLATED = 5 };
/* The most vectors that are multiplied by the Hessian at once. */
enum { OCK_HESSIAN_BATCH = 12 };

/* A block's standing. A copy of an earlier column never enters a lasso. */
enum { OCK_NEVER_IN, OCK_WAS_IN, OCK_WORKING, OCK_COPY };

/* The latest points at which all blocks' scores were found, kept in turn. */
enum { OCK_ANCHORS = 4 };
typedef struct {
    size_t count;           /* so far */
    double *residuals;      /* over the roots of the weights */
    double *scores;         /* NULL if there are to be no anchors */
    size_t checks, checked; /* from the last anchor on, and the coefficients that they computed */
} ock_anchors;

/* A Cholesky factor of an earlier Newton system, which preconditions the later ones. */
typedef struct {
    size_t order, capacity;
    double *lower;
    size_t *coefficients; /* by row of the factor */
    size_t *row_of;       /* by coefficient: 1 more than its row, or 0 */
    double *side;
    double wasted; /* the cost of the products that a fresh factor would have saved */
} ock_stale_factor;

/* Newton's system in the blocks that are not zero, where the objective is smooth. */
typedef struct {
    ock_block_set support;
    ock_penalty_derivatives penalty; /* packed, as are the next four */
    double *diagonal;                /* about that of the whole system */
    double *residual, *step, *conjugate_scratch;
    double product_cost; /* in multiplications at the speed of a matrix product */
    ock_stale_factor factor;
} ock_newton_system;

struct ock_proximal {
    ock_proximal_settings settings;
    ock_family family;
    ock_targets targets;
    double origin; /* taken from the response of a quadratic family, as it may be huge */
    double spread; /* the root mean square of the residuals without columns */
    ock_column_view view;
    ock_blocks blocks;
    size_t predictors, coefficients; /* the rows, and the view's columns, times the classes */
    ock_arena *arena;

    /* The present point. */
    double lambda, value, violation;
    double *beta, *score;                    /* by coefficient */
    double *linear, *residuals, *curvatures; /* by predictor; see ock_family */

    /* A step, which minimises the penalty plus a quadratic model of the loss. */
    double *trial;    /* by coefficient: where it leads */
    double *change;   /* by predictor: what it adds to `linear` */
    double *diagonal; /* by coefficient: the loss's curvature, when it was last swept */
    double reach;     /* the most that it may change a linear predictor */
    /* How far recent steps moved the fitted values, for each unit of violation that they mended. */
    double amplification;
    ock_newton_system system;

    /* The path. */
    double top;
    double *random; /* by predictor */
    ock_block_set working, checked;
    unsigned char *standing; /* by block */
    double *entry_levels;    /* by block: about the l1 at which it would have entered */
    ock_dot_bounds bounds;   /* without `quantised` if there are none */
    ock_anchors anchors;
    size_t solutions; /* so far, of which the latest are kept in turn in the next two */
    double earlier_lambdas[OCK_EXTRAPOLATED], *earlier[OCK_EXTRAPOLATED];

    /* Scratch. Each of the first two has room for a batch of vectors by predictor. */
    double *moved, *pushed, *model_residuals;
    double *packed, *by_column; /* for every coefficient, or a batch of a factor's */
};

static inline const ock_coefficient_block *ock_block_at(const ock_block_set *set, size_t index)
{
    return &set->of->items[set->blocks[index]];
}

static inline ock_block_penalty ock_penalty_on(const ock_proximal *self,
                                               const ock_coefficient_block *block)
{
    const double strength = self->lambda * block->factor, alpha = self->settings.alpha;
    return (ock_block_penalty){block->size, strength * alpha, strength * (1 - alpha)};
}

static inline bool ock_is_zero(const ock_coefficient_block *block, const double *beta)
{
    for (size_t i = block->first; i < block->first + block->size; i++)
        if (beta[i] != 0)
            return false;
    return true;
}

/* ---- path.c ---- */

/* Fits the unpenalised blocks, and sets the spread and the first λ. */
ock_status ock_begin_path(ock_proximal *self, ock_error *error);

/* ---- anchors.c ---- */

/* At the present point, just after all blocks outside the working set were checked. */
void ock_set_anchor(ock_proximal *self);

/* Makes `checked` the blocks outside the working set that could enter, and estimates the others'
 * entry levels. Returns false if all should be checked instead. */
bool ock_clear_by_anchors(ock_proximal *self);

/* ---- step.c ---- */

/* Of the set's blocks, at these coefficients. */
double ock_penalty_of(const ock_proximal *self, const ock_block_set *set, const double *beta);

/* Sets the value, residuals and curvatures from the linear predictors. */
void ock_evaluate_point(ock_proximal *self);

/* Bounds on the violation that is allowed. Between them the fitted values' error decides. */
typedef struct {
    double least, most;
} ock_tolerance;

double ock_allowed_violation(const ock_proximal *self, ock_tolerance tolerance);

/* Takes Newton steps in the working set until its conditions hold within the tolerance, or the
 * steps stop gaining. Sets its scores and the violation. */
ock_status ock_solve_working_set(ock_proximal *self, ock_tolerance tolerance, ock_error *error);

/* ---- sweep.c ---- */

/* One cycle of block coordinate descent from the present point, over the blocks at zero that
 * should enter and, if it is `whole`, those that are not zero. Sets `trial` and `change`. */
void ock_sweep(ock_proximal *self, bool whole);

/* ---- system.c ---- */

/* The most coefficients that are factored. */
enum { OCK_LARGEST_FACTOR = 3000 };

/* Sets up the system in the working blocks that are not zero in `beta`. */
void ock_pose_system(ock_proximal *self, const double *beta);

/* Sets the step, and takes from the residual until no entry exceeds `goal` or little is gained. */
ock_status ock_solve_system(ock_proximal *self, double goal, ock_error *error);

/* ---- hat.c ---- */

/* Adds tr H (H + P)⁻¹ of the system, from a matrix whose order is the number of predictors. */
ock_status ock_add_hat_trace(ock_proximal *self, double *sum, ock_error *error);

#endif
