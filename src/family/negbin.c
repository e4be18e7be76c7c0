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
    targets->theta = targets->held_theta > 0 ? targets->held_theta : 1;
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
    return (gamma_ratio){(1. / 12 - s * (1. / 360 - s * (1. / 1260 - s / 1680))) / x,
                         -s * (1. / 12 - s * (1. / 120 - s * (1. / 252 - s / 240))),
                         s * (1. / 6 - s * (1. / 30 - s * (1. / 42 - s / 30))) / x};
}

/* For a count of up to MOST_FACTORS. */
static gamma_ratio ratio_by_factors(int y, double theta, bool derivatives)
{
    gamma_ratio ratio = {0};
    double product = 1;
    for (int k = 1; k < y; k++) {
        const double share = derivatives ? k / (k + theta) : 0;
        product *= 1 + k / theta;
        ratio.first -= share;
        ratio.second += share * (1 - share);
    }
    ratio.value = log(product);
    return ratio;
}

/* For a θ of at least MOST_FACTORS. The gamma functions would cancel, so their series are
 * subtracted term by term. */
static gamma_ratio ratio_by_series(double y, double theta)
{
    const gamma_ratio high = stirling_tail(y + theta), low = stirling_tail(theta);
    const double growth = log1p(y / theta), share = y / (y + theta);
    return (gamma_ratio){(y + theta - 0.5) * growth - y + high.value - low.value,
                         theta * (growth + high.first - low.first) - y + share / 2,
                         theta * (growth - share + high.first - low.first) -
                             share * (1 - share) / 2 + theta * theta * (high.second - low.second)};
}

/* A larger count goes on from the ratio of MOST_FACTORS, with θ that much larger. */
static gamma_ratio ratio_beyond(gamma_ratio start, double y, double theta)
{
    const double rest = y - MOST_FACTORS, gap = MOST_FACTORS / (theta + MOST_FACTORS);
    const double share = theta / (theta + MOST_FACTORS);
    const gamma_ratio more = ratio_by_series(rest, theta + MOST_FACTORS);
    return (gamma_ratio){start.value + more.value + rest * log1p(MOST_FACTORS / theta),
                         start.first + share * more.first - rest * gap,
                         start.second + share * (share * more.second + gap * (more.first + rest))};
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

static gamma_ratio small_ratio(ratio_table *table, int y)
{
    if (!table->known[y])
        table->ratios[y] = ratio_by_factors(y, table->theta, table->derivatives);
    table->known[y] = true;
    return table->ratios[y];
}

static inline gamma_ratio look_up(ratio_table *table, double y)
{
    const int count = y > 0 && y < REMEMBERED ? (int)y : 0;
    if (count == y && table->known[count])
        return table->ratios[count];
    if (y <= MOST_FACTORS)
        return small_ratio(table, count);
    const gamma_ratio ratio = ratio_beyond(small_ratio(table, MOST_FACTORS), y, table->theta);
    if (count == y) {
        table->ratios[count] = ratio;
        table->known[count] = true;
    }
    return ratio;
}

static double mean_at(double linear)
{
    return ock_exp(fmax(fmin(linear, OCK_LARGEST_LOG_MEAN), -OCK_LARGEST_LOG_MEAN));
}

/* Of up to CHUNK rows: m = μ / θ, and log(1 + m) or log(1 + 1/m), whichever is less. */
static void relative_means(size_t count, const double *linear, double theta, double *means,
                           double *logs)
{
    const double unit = 1 / theta;
    OCK_ISA_PICK(ock_exponentials)(count, linear, OCK_LARGEST_LOG_MEAN, means);
    for (size_t i = 0; i < count; i++) {
        means[i] *= unit;
        logs[i] = means[i] > 1 ? 1 / means[i] : means[i];
    }
    OCK_ISA_PICK(ock_logs_of_one_plus)(count, logs, logs);
}

/* The predictor's part is y log(1 + θ/μ) + θ log(1 + μ/θ), in which large counts do not cancel. */
static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    const double theta = targets->theta, log_theta = log(theta), *factorials = targets->prepared;
    double loss = 0, means[CHUNK], logs[CHUNK];
    ratio_table table;
    clear_table(&table, theta, false);
    for (size_t i = 0; i < targets->rows; i++) {
        if (i % CHUNK == 0)
            relative_means(ock_min(CHUNK, targets->rows - i), linear + i, theta, means, logs);
        const double weight = ock_target_weight(targets, i), y = targets->response[i];
        const double damping = 1 / (1 + means[i % CHUNK]), share = means[i % CHUNK] * damping;
        const double above = linear[i] - log_theta;
        const double constant = look_up(&table, y).value + y * log_theta - factorials[i];
        loss +=
            weight * ((y + theta) * logs[i % CHUNK] + (above > 0 ? theta : -y) * above - constant);
        residuals[i] = weight * (y * damping - theta * share);
        curvatures[i] = weight * (y + theta) * damping * share;
    }
    return 2 * loss;
}

/* The log-likelihood's first two derivatives in log θ. */
static gamma_ratio theta_derivatives(const ock_targets *targets, const double *linear, double theta)
{
    const double log_theta = log(theta);
    gamma_ratio sum = {0};
    double means[CHUNK], logs[CHUNK];
    ratio_table table;
    clear_table(&table, theta, true);
    for (size_t i = 0; i < targets->rows; i++) {
        if (i % CHUNK == 0)
            relative_means(ock_min(CHUNK, targets->rows - i), linear + i, theta, means, logs);
        const double weight = ock_target_weight(targets, i), y = targets->response[i];
        const double share = means[i % CHUNK] / (1 + means[i % CHUNK]);
        const double above = linear[i] > log_theta ? linear[i] - log_theta : 0;
        const double excess = theta * (share - logs[i % CHUNK] - above);
        const gamma_ratio ratio = look_up(&table, y);
        sum.first += weight * (ratio.first + excess + y * share);
        sum.second += weight * (ratio.second + excess + share * (theta * share - y * (1 - share)));
    }
    return sum;
}

/* Newton's method on log θ, held within a bracket of the root. */
static double fit_theta(const ock_targets *targets, const double *linear)
{
    if (targets->held_theta > 0)
        return targets->held_theta;
    double low = -INFINITY, high = INFINITY, at = log(targets->theta);
    for (int step = 0; step < MOST_THETA_STEPS; step++) {
        const gamma_ratio slope = theta_derivatives(targets, linear, exp(at));
        *(slope.first > 0 ? &low : &high) = at;
        const double length = slope.second < 0 ? fmin(fabs(slope.first / slope.second), 2) : 2;
        double next = at + copysign(length, slope.first);
        const bool is_newton = next >= low && next <= high;
        next = is_newton ? next : (low + high) / 2;
        next = fmax(fmin(next, log(LARGEST_THETA)), log(LEAST_THETA));
        /* Newton's step leaves an error of about its square. */
        if (fabs(next - at) < (is_newton ? 1e-5 : 1e-9))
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
