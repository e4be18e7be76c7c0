/* Negative binomial regression with a log link: the variance is μ + μ²/θ. The loss is -2 times the
 * log-likelihood, since deviances at different θ cannot be compared. */
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "family/counts.h"
#include "kernel/exponential.h"
#include "prob/gamma.h"

enum { MOST_THETA_STEPS = 200, MOST_FACTORS = 16 };
/* Rows are taken CHUNK at a time, and counts below REMEMBERED share their gamma functions. */
enum { CHUNK = 256, REMEMBERED = 1024 };

/* Counts that vary no more than Poisson's end at the largest θ, where the two agree. */
static const double LEAST_THETA = 1e-8, LARGEST_THETA = 1e8;

/* Keeps the log factorial of each count. */
static void prepare(ock_targets *targets, ock_arena *arena)
{
    double *factorials = OCK_NEW(arena, double, targets->rows);
    for (size_t i = 0; factorials && i < targets->rows; i++)
        factorials[i] = ock_log_gamma(targets->response[i] + 1);
    targets->prepared = factorials;
    targets->theta = 1;
}

/* G = log Γ(y + θ) - log Γ(θ) - y log θ = Σ log(1 + k/θ) over k < y, and its derivatives in log θ.
 */
typedef struct {
    double value, first, second;
} gamma_ratio;

/* What Stirling's series adds to (x - ½) log x - x, with its derivatives. */
static gamma_ratio stirling_tail(double x)
{
    const double s = 1 / (x * x);
    return (gamma_ratio){(1. / 12 - s * (1. / 360 - s / 1260)) / x,
                         -s * (1. / 12 - s * (1. / 120 - s / 252)),
                         s * (1. / 6 - s * (1. / 30 - s / 42)) / x};
}

/* At a large θ the gamma functions would cancel, so their series are subtracted term by term. */
static gamma_ratio ratio_at(double y, double theta, bool derivatives)
{
    gamma_ratio ratio = {0};
    if (y <= MOST_FACTORS) {
        double product = 1;
        for (int k = 1; k < (int)y; k++) {
            const double share = derivatives ? k / (k + theta) : 0;
            product *= 1 + k / theta;
            ratio.first -= share;
            ratio.second += share * (1 - share);
        }
        ratio.value = log(product);
    } else if (theta > 50) {
        const gamma_ratio high = stirling_tail(y + theta), low = stirling_tail(theta);
        const double growth = log1p(y / theta), share = y / (y + theta);
        ratio.value = (y + theta - 0.5) * growth - y + high.value - low.value;
        ratio.first = theta * (growth + high.first - low.first) - y + share / 2;
        ratio.second = theta * (growth - share + high.first - low.first) - share * (1 - share) / 2 +
                       theta * theta * (high.second - low.second);
    } else {
        ratio.value = ock_log_gamma(y + theta) - ock_log_gamma(theta) - y * log(theta);
        if (derivatives) {
            const double slope = theta * (ock_digamma(y + theta) - ock_digamma(theta));
            ratio.first = slope - y;
            ratio.second = slope + theta * theta * (ock_trigamma(y + theta) - ock_trigamma(theta));
        }
    }
    return ratio;
}

/* The ratios at one θ. Only `known` need be cleared. */
typedef struct {
    double theta;
    bool derivatives;
    bool known[REMEMBERED];
    gamma_ratio ratios[REMEMBERED];
} ratio_table;

static void clear_table(ratio_table *table, double theta, bool derivatives)
{
    table->theta = theta;
    table->derivatives = derivatives;
    memset(table->known, 0, sizeof table->known);
}

static inline gamma_ratio look_up(ratio_table *table, double y)
{
    const int count = y >= 0 && y < REMEMBERED ? (int)y : 0;
    if (count != y)
        return ratio_at(y, table->theta, table->derivatives);
    if (!table->known[count])
        table->ratios[count] = ratio_at(y, table->theta, table->derivatives);
    table->known[count] = true;
    return table->ratios[count];
}

static double mean_at(double linear)
{
    return ock_exp(fmax(fmin(linear, OCK_LARGEST_LOG_MEAN), -OCK_LARGEST_LOG_MEAN));
}

/* Of up to CHUNK rows: μ / θ, and the logarithm of 1 more than that. */
static void relative_means(size_t count, const double *linear, double theta, double *means,
                           double *logs)
{
    const double unit = 1 / theta;
    OCK_ISA_PICK(ock_exponentials)(count, linear, OCK_LARGEST_LOG_MEAN, means);
    for (size_t i = 0; i < count; i++)
        means[i] *= unit;
    OCK_ISA_PICK(ock_logs_of_one_plus)(count, means, logs);
}

static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    const double theta = targets->theta, *factorials = targets->prepared;
    double loss = 0, means[CHUNK], logs[CHUNK];
    ratio_table table;
    clear_table(&table, theta, false);
    for (size_t i = 0; i < targets->rows; i++) {
        if (i % CHUNK == 0)
            relative_means(ock_min(CHUNK, targets->rows - i), linear + i, theta, means, logs);
        const double weight = ock_target_weight(targets, i), y = targets->response[i];
        const double damping = 1 / (1 + means[i % CHUNK]), share = means[i % CHUNK] * damping;
        const double beyond =
            linear[i] > OCK_LARGEST_LOG_MEAN ? linear[i] - OCK_LARGEST_LOG_MEAN : 0;
        loss -= weight * (look_up(&table, y).value - factorials[i] + y * linear[i] -
                          (y + theta) * (logs[i % CHUNK] + beyond));
        residuals[i] = weight * (y * damping - theta * share);
        curvatures[i] = weight * (y + theta) * damping * share;
    }
    return 2 * loss;
}

/* The log-likelihood's first two derivatives in log θ. */
static gamma_ratio theta_derivatives(const ock_targets *targets, const double *linear, double theta)
{
    gamma_ratio sum = {0};
    double means[CHUNK], logs[CHUNK];
    ratio_table table;
    clear_table(&table, theta, true);
    for (size_t i = 0; i < targets->rows; i++) {
        if (i % CHUNK == 0)
            relative_means(ock_min(CHUNK, targets->rows - i), linear + i, theta, means, logs);
        const double weight = ock_target_weight(targets, i), y = targets->response[i];
        const double share = means[i % CHUNK] / (1 + means[i % CHUNK]);
        const double excess = theta * (share - logs[i % CHUNK]);
        const gamma_ratio ratio = look_up(&table, y);
        sum.first += weight * (ratio.first + excess + y * share);
        sum.second += weight * (ratio.second + excess + share * (theta * share - y * (1 - share)));
    }
    return sum;
}

/* Newton's method on log θ, held within a bracket of the root. */
static double fit_theta(const ock_targets *targets, const double *linear)
{
    double low = -INFINITY, high = INFINITY, at = log(targets->theta);
    for (int step = 0; step < MOST_THETA_STEPS; step++) {
        const gamma_ratio slope = theta_derivatives(targets, linear, exp(at));
        *(slope.first > 0 ? &low : &high) = at;
        const double length = slope.second < 0 ? fmin(fabs(slope.first / slope.second), 2) : 2;
        double next = at + copysign(length, slope.first);
        next = next >= low && next <= high ? next : (low + high) / 2;
        next = fmax(fmin(next, log(LARGEST_THETA)), log(LEAST_THETA));
        if (fabs(next - at) < 1e-9)
            return exp(next);
        at = next;
    }
    return exp(at);
}

static void curvature_slopes(const ock_targets *targets, double *linear)
{
    for (size_t i = 0; i < targets->rows; i++)
        linear[i] = 2 * targets->theta / (targets->theta + mean_at(linear[i])) - 1;
}

/* Fisher's information, as R's glm.nb uses. */
static void expected_curvatures(const ock_targets *targets, const double *linear,
                                double *curvatures)
{
    for (size_t i = 0; i < targets->rows; i++)
        curvatures[i] =
            ock_target_weight(targets, i) / (1 / mean_at(linear[i]) + 1 / targets->theta);
}

static double draw(const ock_targets *law, const double *linear, double uniform)
{
    return ock_draw_count(*linear, law->theta, uniform);
}

const struct ock_family ock_negbin = {.name = "negbin",
                                      .model_name = "negative binomial",
                                      .loss_name = "-2 log-likelihood",
                                      .link_name = "log_mean",
                                      .check_response = ock_check_count,
                                      .prepare = prepare,
                                      .null_fit = ock_log_rate,
                                      .evaluate = evaluate,
                                      .mean = exp,
                                      .draw = draw,
                                      .curvature_slopes = curvature_slopes,
                                      .expected_curvatures = expected_curvatures,
                                      .fit_theta = fit_theta};
