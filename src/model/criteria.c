#include "model/criteria.h"

#include <float.h>
#include <math.h>

#include "model/least_squares.h"
#include "prob/gamma.h"

const char *const ock_criterion_names[] = {"aic", "aicc", "kic", "bic", "mdl",
                                           "ric", "ebic", "cv",  "gcv", NULL};
const char *const ock_scale_names[] = {"deviance", "nll", "cp", NULL};

static ock_status full_model_variance(const ock_sample *sample, int threads, ock_scorer *scorer,
                                      ock_error *error)
{
    const size_t columns = sample->data->column_count;
    if (!scorer->family->quadratic)
        return OCK_MISUSE(error,
                          "--scale cp divides by an error variance, which a %s "
                          "response does not have; use --scale deviance",
                          scorer->family->name);
    if (sample->count <= columns + 1)
        return OCK_MISUSE(error,
                          "--scale cp takes its variance from the model with all %zu candidates, "
                          "which needs more than %zu rows, and there are %zu; use --scale deviance",
                          columns, columns + 1, sample->count);
    OCK_SCOPED(ock_path, full);
    OCK_TRY(ock_least_squares(sample, NULL, columns, threads, 0, &full, error));
    const double spare = (double)(sample->count - full.models->size - 1);
    scorer->variance = fmax(full.models->loss, scorer->least_loss) / spare;
    return OCK_OK;
}

/* Rounding leaves this much RSS, from the arithmetic or from storing a response with a huge mean.
 */
static double least_loss(ock_moments response)
{
    const double grain = DBL_EPSILON * response.mean;
    return fmax(fmax(1e-24 * response.squares, grain * grain * response.weight), 1e-300);
}

static ock_status add_likelihood_terms(const ock_sample *sample, ock_scorer *scorer,
                                       ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_targets targets = ock_sample_targets(sample, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    const ock_likelihood_terms terms = scorer->family->likelihood_terms(&targets);
    scorer->constant = terms.constant;
    scorer->n = terms.observations;
    return OCK_OK;
}

ock_status ock_scorer_of(const ock_sample *sample, ock_scale scale, int threads, ock_scorer *scorer,
                         ock_error *error)
{
    if (sample->data->scorer) {
        *scorer = *sample->data->scorer;
        return OCK_OK;
    }
    ock_moments response;
    const ock_block block = {.width = 1, .first = ock_response_column(sample)};
    OCK_TRY(ock_sample_moments(sample, block, threads, &response, error));
    *scorer = (ock_scorer){.family = sample->data->family,
                           .scale = scale,
                           .n = (double)sample->count,
                           .p = (double)sample->data->candidates,
                           .blocks = fmax((double)sample->data->classes - 1, 1),
                           .variance = NAN,
                           .least_loss = least_loss(response)};
    if (scorer->family->likelihood_terms)
        OCK_TRY(add_likelihood_terms(sample, scorer, error));
    for (size_t i = 0; sample->weights && i < sample->count; i++)
        scorer->log_weights += log(sample->weights[i]);
    return scale == OCK_SCALE_CP ? full_model_variance(sample, threads, scorer, error) : OCK_OK;
}

double ock_negative_log_likelihood(const ock_scorer *scorer, double loss)
{
    if (!scorer->family->quadratic)
        return (loss + scorer->constant) / 2;
    const double n = scorer->n, rss = fmax(loss, scorer->least_loss);
    return (n * (log(2 * M_PI * rss / n) + 1) - scorer->log_weights) / 2;
}

static double cost_per_coefficient(const ock_scorer *scorer, ock_criterion criterion)
{
    switch (criterion) {
    case OCK_AIC:
    case OCK_AICC:
        return 2;
    case OCK_KIC:
        return 3;
    case OCK_RIC:
        return 2 * log(fmax(scorer->p, 1));
    default:
        return log(scorer->n);
    }
}

/* The slopes and intercepts, and a variance or a shape. */
static double count_parameters(const ock_scorer *scorer, double k)
{
    ock_family family = scorer->family;
    return (k + !family->shift_invariant) * scorer->blocks +
           (family->quadratic || family->fit_theta);
}

static double penalty(const ock_scorer *scorer, ock_criterion criterion, double k)
{
    const double parameters = count_parameters(scorer, k), spare = scorer->n - parameters - 1;
    const bool saturated = scorer->family->quadratic && k > 0 && k + 1 >= scorer->n;
    if (saturated || (criterion == OCK_AICC && spare <= 0))
        return INFINITY;
    if (criterion == OCK_GCV)
        return k + 1 < scorer->n ? -2 * scorer->n * log1p(-(k + 1) / scorer->n) : INFINITY;
    double total = cost_per_coefficient(scorer, criterion) *
                   (scorer->scale == OCK_SCALE_DEVIANCE ? parameters : k * scorer->blocks);
    if (criterion == OCK_AICC)
        total += 2 * parameters * (parameters + 1) / spare;
    if (criterion == OCK_EBIC)
        total += 2 * ock_log_choose(scorer->p, fmin(k, scorer->p));
    return total;
}

static double unit(const ock_scorer *scorer)
{
    return scorer->scale == OCK_SCALE_NLL ? 0.5 : 1;
}

double ock_score(const ock_scorer *scorer, ock_criterion criterion, double loss, double k)
{
    const double misfit = scorer->scale == OCK_SCALE_CP
                              ? fmax(loss, scorer->least_loss) / scorer->variance
                              : 2 * ock_negative_log_likelihood(scorer, loss);
    return unit(scorer) * (misfit + penalty(scorer, criterion, k));
}

double ock_loss_at_score(const ock_scorer *scorer, ock_criterion criterion, double score, double k)
{
    const double misfit = score / unit(scorer) - penalty(scorer, criterion, k);
    if (scorer->scale == OCK_SCALE_CP)
        return misfit * scorer->variance;
    if (!scorer->family->quadratic)
        return misfit - scorer->constant;
    return scorer->n / (2 * M_PI) * exp((misfit + scorer->log_weights) / scorer->n - 1);
}

double ock_near_margin(const ock_scorer *scorer)
{
    return 6 * unit(scorer);
}
