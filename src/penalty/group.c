/* The group lasso, with an optional ridge: a term's coefficients are all zero or none is. */
#include <math.h>

#include "penalty/penalty.h"

static double dot(size_t size, const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

static double norm(size_t size, const double *x)
{
    return sqrt(dot(size, x, x));
}

static double value(ock_block_penalty block, const double *beta)
{
    const double length = norm(block.size, beta);
    return length * (block.l1 + block.l2 * length / 2);
}

static void prox(ock_block_penalty block, double curvature, double *x)
{
    const double length = norm(block.size, x), left = curvature * length - block.l1;
    const double shrink = left > 0 ? left / (length * (curvature + block.l2)) : 0;
    for (size_t i = 0; i < block.size; i++)
        x[i] *= shrink;
}

static double violation(ock_block_penalty block, const double *beta, const double *score)
{
    const double length = norm(block.size, beta);
    if (length == 0)
        return fmax(norm(block.size, score) - block.l1, 0);
    const double pull = block.l1 / length + block.l2;
    double squares = 0;
    for (size_t i = 0; i < block.size; i++)
        squares += (score[i] - pull * beta[i]) * (score[i] - pull * beta[i]);
    return sqrt(squares);
}

/* The norm bends across β, but not along it. */
static void derivatives(ock_block_penalty block, const double *beta, ock_penalty_derivatives at)
{
    const double length = norm(block.size, beta), bend = block.l1 / length;
    const double across = block.size > 1 ? bend : 0, root = sqrt(across) / length;
    for (size_t i = 0; i < block.size; i++) {
        at.gradient[i] = (bend + block.l2) * beta[i];
        at.diagonal[i] = across + block.l2;
        at.rank_one[i] = root * beta[i];
    }
}

/* A step seldom passes through zero itself, so the block stops where it would turn its back on β.
 */
static double step_to_zero(ock_block_penalty block, const double *beta, const double *step)
{
    const double along = dot(block.size, beta, step);
    return block.l1 > 0 && along < 0 ? -dot(block.size, beta, beta) / along : INFINITY;
}

const struct ock_penalty ock_group_penalty = {.by_term = true,
                                              .symmetric = true,
                                              .value = value,
                                              .prox = prox,
                                              .violation = violation,
                                              .lambda_max = norm,
                                              .derivatives = derivatives,
                                              .step_to_zero = step_to_zero};
