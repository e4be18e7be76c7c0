/* Multinomial logistic regression: a class's probability is in proportion to exp of its predictor.
 * A row's Hessian is w (diag(p) - p p'). Its `curvatures` are w p, which is all the state. */
#include <math.h>

#include "family/family.h"
#include "kernel/softmax.h"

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

/* BIC counts the weights as cases, as R's does for multinom. */
static ock_likelihood_terms likelihood_terms(const ock_targets *targets)
{
    ock_likelihood_terms terms = {0};
    for (size_t i = 0; i < targets->rows; i++)
        terms.observations += ock_target_weight(targets, i);
    return terms;
}

static ock_class_rows rows_of(const ock_targets *targets)
{
    return (ock_class_rows){targets->rows, targets->classes, targets->response, targets->weights};
}

static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    return OCK_ISA_PICK(ock_softmax)->evaluate(rows_of(targets), linear, residuals, curvatures);
}

static void hessian_apply(const ock_targets *targets, const double *curvatures, const double *in,
                          double *out)
{
    OCK_ISA_PICK(ock_softmax)->hessian_apply(rows_of(targets), curvatures, in, out);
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
