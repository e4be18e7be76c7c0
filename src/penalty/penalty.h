/* A penalty: a convex function of one block of coefficients, which is smooth wherever the block is
 * not zero. Each is one table of operations, and solve/proximal.h takes any. */
#ifndef OCK_PENALTY_PENALTY_H
#define OCK_PENALTY_PENALTY_H

#include <stdbool.h>
#include <stddef.h>

/* Ridge keeps no coefficient at zero, so a path starts where it would with this share of l1. */
#define OCK_LEAST_ALPHA 1e-3

/* A block's length, and what multiplies its norm and half its squared norm. */
typedef struct {
    size_t size;
    double l1, l2;
} ock_block_penalty;

/* At a block that is not zero. The Hessian is diag(diagonal) - rank_one rank_one'. */
typedef struct {
    double *gradient, *diagonal, *rank_one;
} ock_penalty_derivatives;

/* `score` is the downhill gradient of the loss. */
typedef const struct ock_penalty {
    bool by_term;   /* a block is a term's coefficients for all classes; otherwise it is just one */
    bool symmetric; /* a change of sign leaves it as it is */
    double (*value)(ock_block_penalty block, const double *beta);
    /* Replaces x with the β that minimises curvature ‖β - x‖² / 2 plus the penalty. */
    void (*prox)(ock_block_penalty block, double curvature, double *x);
    /* How far the score lies from the penalty's subgradients: 0 at a solution. */
    double (*violation)(ock_block_penalty block, const double *beta, const double *score);
    /* The least l1 at which a block with this score stays at zero. */
    double (*lambda_max)(size_t size, const double *score);
    /* These give Newton's steps, and the degrees of freedom. */
    void (*derivatives)(ock_block_penalty block, const double *beta, ock_penalty_derivatives at);
    /* The share of a step from β after which the block must stop at zero; infinite if none. */
    double (*step_to_zero)(ock_block_penalty block, const double *beta, const double *step);
} * ock_penalty;

/* l1 |β| + l2 β² / 2 (Zou and Hastie 2005); the same for β ≥ 0; and l1 ‖β‖ + l2 ‖β‖² / 2 of a whole
 * term (Yuan and Lin 2006). */
extern const struct ock_penalty ock_elastic_net, ock_nonnegative_net, ock_group_penalty;

#endif
