/* Multinomial logistic regression: a class's probability is in proportion to exp of its predictor.
 * A row's Hessian is w (diag(p) - p p'). Its `curvatures` are w p, which is all the state. */
#include <math.h>

#include "base/util.h"
#include "family/family.h"
#include "kernel/exponential.h"

enum { CHUNK = 256 };

static void null_fit(const ock_targets *targets, double *levels)
{
    double total = 0;
    for (size_t k = 0; k < targets->classes; k++)
        levels[k] = 0;
    for (size_t i = 0; i < targets->rows; i++) {
        levels[(size_t)targets->response[i]] += ock_target_weight(targets, i);
        total += ock_target_weight(targets, i);
    }
    for (size_t k = 0; k < targets->classes; k++)
        levels[k] = log(fmax(levels[k] / total, 1e-10));
}

/* Sets `odds` to exp of each predictor less its row's largest, and returns the weighted sum of how
 * far each row's own class lies below that. */
static double shifted_odds(const ock_targets *targets, size_t start, size_t count,
                           const double *linear, double *odds)
{
    const size_t rows = targets->rows;
    double largest[CHUNK], shortfall = 0;
    for (size_t i = 0; i < count; i++)
        largest[i] = linear[start + i];
    for (size_t k = 1; k < targets->classes; k++)
        for (size_t i = 0, at = k * rows + start; i < count; i++, at++)
            largest[i] = linear[at] > largest[i] ? linear[at] : largest[i];
    for (size_t k = 0; k < targets->classes; k++) {
        double *own = odds + k * rows + start;
        for (size_t i = 0; i < count; i++)
            own[i] = linear[k * rows + start + i] - largest[i];
        OCK_ISA_PICK(ock_exponentials)(count, own, 700, own);
    }
    for (size_t i = 0, row = start; i < count; i++, row++)
        shortfall += ock_target_weight(targets, row) *
                     (largest[i] - linear[(size_t)targets->response[row] * rows + row]);
    return shortfall;
}

/* BIC counts the weights as cases, as R's does for multinom. */
static ock_likelihood_terms likelihood_terms(const ock_targets *targets)
{
    ock_likelihood_terms terms = {0};
    for (size_t i = 0; i < targets->rows; i++)
        terms.observations += ock_target_weight(targets, i);
    return terms;
}

static double evaluate_chunk(const ock_targets *targets, size_t start, size_t count,
                             const double *linear, double *residuals, double *curvatures)
{
    const size_t rows = targets->rows;
    const double *response = targets->response + start;
    double loss = shifted_odds(targets, start, count, linear, curvatures);
    double others[CHUNK] = {0}, unit[CHUNK]; /* the odds of the wrong classes; weight / all odds */
    for (size_t k = 0; k < targets->classes; k++)
        for (size_t i = 0; i < count; i++)
            others[i] += response[i] == (double)k ? 0 : curvatures[k * rows + start + i];
    for (size_t i = 0; i < count; i++) {
        const double total = others[i] + curvatures[(size_t)response[i] * rows + start + i];
        loss += ock_target_weight(targets, start + i) * log(total);
        unit[i] = ock_target_weight(targets, start + i) / total;
    }
    for (size_t k = 0; k < targets->classes; k++)
        for (size_t i = 0, at = k * rows + start; i < count; i++, at++) {
            curvatures[at] *= unit[i];
            residuals[at] = response[i] == (double)k ? others[i] * unit[i] : -curvatures[at];
        }
    return 2 * loss;
}

static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    double loss = 0;
    for (size_t start = 0; start < targets->rows; start += CHUNK)
        loss += evaluate_chunk(targets, start, ock_min(CHUNK, targets->rows - start), linear,
                               residuals, curvatures);
    return loss;
}

static void hessian_apply(const ock_targets *targets, const double *curvatures, const double *in,
                          double *out)
{
    const size_t rows = targets->rows;
    for (size_t start = 0; start < rows; start += CHUNK) {
        const size_t count = ock_min(CHUNK, rows - start);
        double means[CHUNK] = {0};
        for (size_t k = 0; k < targets->classes; k++)
            for (size_t i = 0, at = k * rows + start; i < count; i++, at++)
                means[i] += curvatures[at] * in[at];
        for (size_t i = 0; targets->weights && i < count; i++)
            means[i] /= targets->weights[start + i];
        for (size_t k = 0; k < targets->classes; k++)
            for (size_t i = 0, at = k * rows + start; i < count; i++, at++)
                out[at] = curvatures[at] * (in[at] - means[i]);
    }
}

/* A row gains if no class moves up more than its own, and some class moves up less. */
static size_t count_separated(const ock_targets *targets, const double *direction, double tolerance)
{
    size_t gaining = 0;
    for (size_t i = 0; i < targets->rows; i++) {
        const double own = direction[(size_t)targets->response[i] * targets->rows + i];
        bool gains = false;
        for (size_t k = 0; k < targets->classes; k++) {
            const double lead = own - direction[k * targets->rows + i];
            if (lead < -tolerance)
                return 0;
            gains |= lead > tolerance;
        }
        gaining += gains;
    }
    return gaining;
}

static double draw(const ock_targets *law, const double *linear, double uniform)
{
    double largest = linear[0], total = 0;
    for (size_t k = 1; k < law->classes; k++)
        largest = fmax(largest, linear[k * law->rows]);
    for (size_t k = 0; k < law->classes; k++)
        total += exp(linear[k * law->rows] - largest);
    size_t drawn = 0;
    double left = uniform * total;
    while (drawn + 1 < law->classes && (left -= exp(linear[drawn * law->rows] - largest)) > 0)
        drawn++;
    return (double)drawn;
}

const struct ock_family ock_multinomial = {.name = "multinomial",
                                           .model_name = "multinomial",
                                           .loss_name = "deviance",
                                           .link_name = "logit",
                                           .by_class = true,
                                           .null_fit = null_fit,
                                           .evaluate = evaluate,
                                           .draw = draw,
                                           .latent_variance = M_PI * M_PI / 3,
                                           .likelihood_terms = likelihood_terms,
                                           .hessian_apply = hessian_apply,
                                           .count_separated = count_separated};
