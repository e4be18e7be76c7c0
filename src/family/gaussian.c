/* Least squares: the loss is the weighted residual sum of squares. */
#include "family/family.h"

static void null_fit(const ock_targets *targets, double *levels)
{
    *levels =
        ock_targets_mean(targets, targets->response) - ock_targets_mean(targets, targets->offset);
}

static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    double loss = 0;
#pragma omp simd reduction(+ : loss)
    for (size_t i = 0; i < targets->rows; i++) {
        const double weight = ock_target_weight(targets, i),
                     miss = targets->response[i] - linear[i];
        loss += weight * miss * miss;
        residuals[i] = weight * miss;
        curvatures[i] = weight;
    }
    return loss;
}

static double mean(double linear)
{
    return linear;
}

const struct ock_family ock_gaussian = {.name = "gaussian",
                                        .model_name = "linear",
                                        .loss_name = "RSS",
                                        .link_name = "linear",
                                        .quadratic = true,
                                        .null_fit = null_fit,
                                        .evaluate = evaluate,
                                        .mean = mean};
