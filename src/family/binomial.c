/* Logistic regression, of one trial in each row or of the share of events in several. */
#include <math.h>

#include "family/family.h"
#include "kernel/logit.h"
#include "prob/gamma.h"

static void null_fit(const ock_targets *targets, double *levels)
{
    const double share = ock_targets_mean(targets, targets->response);
    *levels = (share > 0 && share < 1 ? log(share / (1 - share)) : 0) -
              ock_targets_mean(targets, targets->offset);
}

static double mean(double linear)
{
    return 1 / (1 + exp(-linear));
}

static void curvature_slopes(const ock_targets *targets, double *linear)
{
    OCK_ISA_PICK(ock_logit_skews)(targets->rows, linear);
}

static double evaluate_binary(const ock_targets *targets, const double *linear, double *residuals,
                              double *curvatures)
{
    return OCK_ISA_PICK(ock_logit)(targets->rows, linear, targets->response, targets->weights,
                                   residuals, curvatures);
}

static double draw(const ock_targets *law, const double *linear, double uniform)
{
    (void)law;
    return uniform < mean(*linear);
}

const struct ock_family ock_binomial = {.name = "binomial",
                                        .model_name = "logistic",
                                        .loss_name = "deviance",
                                        .link_name = "logit",
                                        .canonical = true,
                                        .binary = true,
                                        .with_trials = &ock_binomial_counts,
                                        .null_fit = null_fit,
                                        .evaluate = evaluate_binary,
                                        .draw = draw,
                                        .latent_variance = M_PI * M_PI / 3,
                                        .mean = mean,
                                        .curvature_slopes = curvature_slopes};

/* ---- Events out of trials ---- */

static const char *check_share(double share)
{
    return share >= 0 && share <= 1 ? NULL : "a count between 0 and its trials";
}

/* The log-likelihood of one trial at its own share, which the deviance is measured from. */
static double saturated(double share)
{
    return share > 0 && share < 1 ? share * log(share) + (1 - share) * log1p(-share) : 0;
}

static void prepare_shares(ock_targets *targets, ock_arena *arena)
{
    double *prepared = OCK_NEW(arena, double, targets->rows);
    for (size_t i = 0; prepared && i < targets->rows; i++)
        prepared[i] = saturated(targets->response[i]);
    targets->prepared = prepared;
}

static double evaluate_shares(const ock_targets *targets, const double *linear, double *residuals,
                              double *curvatures)
{
    const double *best = targets->prepared;
    double loss = 0;
    for (size_t i = 0; i < targets->rows; i++) {
        const double weight = ock_target_weight(targets, i), distance = fabs(linear[i]);
        const double side = linear[i] > 0 ? 1 : -1, odds = exp(-fmin(distance, 700));
        const double against = linear[i] > 0 ? 1 - targets->response[i] : targets->response[i];
        const double rarer = odds / (1 + odds);
        loss += 2 * weight * (against * distance + log1p(odds) + best[i]);
        residuals[i] = weight * side * (rarer - against);
        curvatures[i] = weight * rarer * (1 - rarer);
    }
    return loss;
}

static ock_likelihood_terms terms_of_shares(const ock_targets *targets)
{
    ock_likelihood_terms terms = {.observations = (double)targets->rows};
    for (size_t i = 0; i < targets->rows; i++) {
        const double trials = targets->trials[i], events = trials * targets->response[i];
        const double ways = ock_log_choose(trials, events);
        terms.constant -=
            2 * ock_target_weight(targets, i) * (ways / trials + saturated(targets->response[i]));
    }
    return terms;
}

const struct ock_family ock_binomial_counts = {.name = "binomial",
                                               .model_name = "logistic",
                                               .loss_name = "deviance",
                                               .link_name = "logit",
                                               .canonical = true,
                                               .can_overdisperse = true,
                                               .check_response = check_share,
                                               .prepare = prepare_shares,
                                               .null_fit = null_fit,
                                               .evaluate = evaluate_shares,
                                               .mean = mean,
                                               .likelihood_terms = terms_of_shares,
                                               .curvature_slopes = curvature_slopes};
