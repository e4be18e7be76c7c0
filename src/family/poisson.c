/* Poisson regression with a log link. */
#include "family/counts.h"
#include "kernel/exponential.h"
#include "prob/gamma.h"

#include <math.h>

/* Keeps each count's log. */
static void prepare(ock_targets *targets, ock_arena *arena)
{
    double *logs = OCK_NEW(arena, double, targets->rows);
    for (size_t i = 0; logs && i < targets->rows; i++)
        logs[i] = targets->response[i] > 0 ? log(targets->response[i]) : 0;
    targets->prepared = logs;
}

static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    const double *logs = targets->prepared, *counts = targets->response;
    OCK_ISA_PICK(ock_exponentials)(targets->rows, linear, OCK_LARGEST_LOG_MEAN, curvatures);
    double loss = 0;
#pragma omp simd reduction(+ : loss)
    for (size_t i = 0; i < targets->rows; i++) {
        const double weight = ock_target_weight(targets, i), miss = counts[i] - curvatures[i];
        loss += weight * (counts[i] * (logs[i] - linear[i]) - miss);
        residuals[i] = weight * miss;
        curvatures[i] *= weight;
    }
    return 2 * loss;
}

static ock_likelihood_terms likelihood_terms(const ock_targets *targets)
{
    const double *logs = targets->prepared, *counts = targets->response;
    ock_likelihood_terms terms = {.observations = (double)targets->rows};
    for (size_t i = 0; i < targets->rows; i++)
        terms.constant -= 2 * ock_target_weight(targets, i) *
                          (counts[i] * (logs[i] - 1) - ock_log_gamma(counts[i] + 1));
    return terms;
}

static void curvature_slopes(const ock_targets *targets, double *linear)
{
    for (size_t i = 0; i < targets->rows; i++)
        linear[i] = 1;
}

static double draw(const ock_targets *law, const double *linear, double uniform)
{
    (void)law;
    return ock_draw_count(*linear, INFINITY, uniform);
}

const struct ock_family ock_poisson = {.name = "poisson",
                                       .model_name = "Poisson",
                                       .loss_name = "deviance",
                                       .link_name = "log_mean",
                                       .canonical = true,
                                       .can_overdisperse = true,
                                       .check_response = ock_check_count,
                                       .prepare = prepare,
                                       .null_fit = ock_log_rate,
                                       .evaluate = evaluate,
                                       .mean = exp,
                                       .draw = draw,
                                       .likelihood_terms = likelihood_terms,
                                       .curvature_slopes = curvature_slopes};
