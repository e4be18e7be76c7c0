/* The elastic net of one coefficient, which is the lasso where l2 is 0 and ridge where l1 is. */
#include <math.h>

#include "penalty/penalty.h"

static double positive_part(double x)
{
    return x > 0 ? x : 0;
}

static double value(ock_block_penalty block, const double *beta)
{
    return fabs(*beta) * (block.l1 + block.l2 * fabs(*beta) / 2);
}

static void prox(ock_block_penalty block, double curvature, double *x)
{
    *x = copysign(positive_part(curvature * fabs(*x) - block.l1), *x) / (curvature + block.l2);
}

static double slope_at(ock_block_penalty block, double beta)
{
    return copysign(block.l1, beta) + block.l2 * beta;
}

static double violation(ock_block_penalty block, const double *beta, const double *score)
{
    return *beta == 0 ? positive_part(fabs(*score) - block.l1)
                      : fabs(*score - slope_at(block, *beta));
}

static double lambda_max(size_t size, const double *score)
{
    (void)size;
    return fabs(*score);
}

static void derivatives(ock_block_penalty block, const double *beta, ock_penalty_derivatives at)
{
    *at.gradient = slope_at(block, *beta);
    *at.diagonal = block.l2;
    *at.rank_one = 0;
}

static double step_to_zero(ock_block_penalty block, const double *beta, const double *step)
{
    return block.l1 > 0 && *beta * *step < 0 ? -*beta / *step : INFINITY;
}

const struct ock_penalty ock_elastic_net = {.symmetric = true,
                                            .value = value,
                                            .prox = prox,
                                            .violation = violation,
                                            .lambda_max = lambda_max,
                                            .derivatives = derivatives,
                                            .step_to_zero = step_to_zero};

/* ---- With β ≥ 0 ---- */

static void nonnegative_prox(ock_block_penalty block, double curvature, double *x)
{
    *x = positive_part(curvature * *x - block.l1) / (curvature + block.l2);
}

static double nonnegative_violation(ock_block_penalty block, const double *beta,
                                    const double *score)
{
    return *beta == 0 && *score < 0 ? 0 : violation(block, beta, score);
}

static double nonnegative_lambda_max(size_t size, const double *score)
{
    (void)size;
    return positive_part(*score);
}

static double nonnegative_step_to_zero(ock_block_penalty block, const double *beta,
                                       const double *step)
{
    (void)block;
    return *step < 0 ? -*beta / *step : INFINITY;
}

const struct ock_penalty ock_nonnegative_net = {.value = value,
                                                .prox = nonnegative_prox,
                                                .violation = nonnegative_violation,
                                                .lambda_max = nonnegative_lambda_max,
                                                .derivatives = derivatives,
                                                .step_to_zero = nonnegative_step_to_zero};
