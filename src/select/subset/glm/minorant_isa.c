/* A quadratic under the deviance, about a point with probabilities μ.
 *
 * While a step changes a row's linear predictor by at most its reach ρ, the row's loss lies over
 * its tangent plus a known parabola. The parabolas add up to a quadratic Q. So over the tangent the
 * deviance rises by at least u'Qu in the largest ellipsoid u'Qu ≤ g that keeps every row within its
 * reach, and outside it, by convexity, by at least √(g u'Qu). No more can be said there: an
 * outlier's loss is nearly straight, and so meets its parabola at half of that one's slope. */
#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "kernel/vector_math.h"
#include "select/subset/glm/trial.h"

/* Each row's x'M⁻¹x, for the matrix M that was last factored. */
static void find_leverages(const ock_trial *trial, double *leverages)
{
    const size_t order = trial->point.order, count = trial->point.rows->count;
    memset(leverages, 0, count * sizeof *leverages);
    for (size_t first = 0; first < order; first += OCK_TRIAL_IMAGES) {
        const size_t group = ock_min(OCK_TRIAL_IMAGES, order - first);
        ock_trial_multiply(trial, trial->inverse_root + first * order, first + group, group,
                           trial->images);
        for (size_t j = 0; j < group; j++)
#pragma omp simd
            for (size_t i = 0; i < count; i++)
                leverages[i] += trial->images[j][i] * trial->images[j][i];
    }
}

/* The information's ellipsoid would need ρ² = a; the rest allows for Q being flatter. */
static inline double reach_for(double a)
{
    return 0.2 * a + sqrt(0.04 * a * a + a);
}

/* Turns the leverages into reaches, and sets the curvatures of the rows' weighted parabolas. */
static void find_parabolas(const ock_trial *trial, double gap, double *reaches, double *parabolas)
{
    const ock_working_rows *rows = trial->point.rows;
#pragma omp simd
    for (size_t i = 0; i < rows->count; i++) {
        const double mean = trial->means[i], rarer = mean < 0.5 ? mean : 1 - mean;
        const double a = gap * reaches[i] + 1e-4, reach = reach_for(a);
        const double lost = rarer * (1 - exp(reach > 700 ? -700 : -reach));
        const double bend = rarer * reach - lost / sqrt(1 - lost);
        parabolas[i] = 2 * bend / (reach * reach);
        reaches[i] = reach;
    }
    for (size_t i = 0; rows->weights && i < rows->count; i++)
        parabolas[i] *= rows->weights[i];
    trial->tree->work += 8 * (double)rows->count;
}

/* With a canonical link, a step that spreads the predictors by ρ leaves at least exp(-ρ) of the
 * curvature (Bach 2010). Over the whole step, this share of it is left. */
static inline double share_left(double spread)
{
    return 2 * (exp(spread > 700 ? -700 : -spread) + spread - 1) / (spread * spread) * (1 - 1e-6);
}

/* As find_parabolas, for any loss that is a sum over rows. */
static void find_general_parabolas(const ock_trial *trial, double gap, double *reaches,
                                   double *parabolas)
{
#pragma omp simd
    for (size_t i = 0; i < trial->point.rows->count; i++) {
        reaches[i] = reach_for(gap * reaches[i] + 1e-4);
        parabolas[i] = trial->curvatures[i] * share_left(reaches[i]);
    }
    trial->tree->work += 8 * (double)trial->point.rows->count;
}

/* Where rows are compared with each other, all have one reach, and Q is a share of the information.
 * Scales the trial's factors to Q's, and returns √g. */
static double flatten_evenly(const ock_trial *trial, double gap, const double *leverages)
{
    const int area = (int)(trial->point.order * trial->point.order);
    const double most = leverages[cblas_idamax((int)trial->point.rows->count, leverages, 1)];
    const double spread = reach_for(4 * gap * most + 1e-4), root = sqrt(share_left(spread));
    cblas_dscal(area, root, trial->root, 1);
    cblas_dscal(area, 1 / root, trial->inverse_root, 1);
    return spread / 2 * root / sqrt(most);
}

/* √g. */
static double safe_radius(const ock_trial *trial, const double *reaches, double *leverages)
{
    find_leverages(trial, leverages);
    double most = 0;
#pragma omp simd reduction(max : most)
    for (size_t i = 0; i < trial->point.rows->count; i++) {
        const double own = leverages[i] / (reaches[i] * reaches[i]);
        most = own > most ? own : most;
    }
    return 1 / sqrt(most);
}

/* The factor on Q's root that keeps it under every rise up to the gap, where the tangent falls by
 * at most 2 · tilt · √(u'Qu). */
static double flattening(double gap, double radius, double tilt)
{
    const double rise = radius * (radius - 2 * tilt); /* at the ellipsoid's edge, at least */
    if (!(rise > 0))
        return 0;
    return rise < gap ? sqrt(rise / gap) : 1;
}

/* Sets the trial's factors to Q's, and returns √g, or NaN. */
static double find_quadratic(ock_trial *trial, double gap)
{
    const ock_working_rows *rows = trial->point.rows;
    double *reaches = trial->spare[0], *parabolas = trial->spare[1];
    find_leverages(trial, reaches);
    if (!ock_is_by_row(rows->family))
        return flatten_evenly(trial, gap, reaches);
    (rows->logistic ? find_parabolas : find_general_parabolas)(trial, gap, reaches, parabolas);
    return ock_trial_factor(trial, parabolas) ? safe_radius(trial, reaches, parabolas) : NAN;
}

double OCK_ISA_NAME(ock_find_minorant)(ock_trial *trial, double ceiling)
{
    const int order = (int)trial->point.order;
    const double gap = fmax(0, ceiling - ock_trial_safe(trial, trial->loss));
    const double radius = find_quadratic(trial, fmax(gap, ceiling - trial->bound));
    double *response = trial->score;
    if (isnan(radius))
        return NAN;
    cblas_dtrmv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, order, trial->inverse_root,
                order, response, 1);
    const double tilt = cblas_dnrm2(order, response, 1);
    const double scale = (1 - 1e-6) * flattening(gap, radius, tilt);
    if (!(scale > 0))
        return NAN;
    cblas_dscal(order * order, scale, trial->root, 1);
    cblas_dgemv(CblasColMajor, CblasNoTrans, order, order, 1, trial->root, order,
                trial->point.coefficients, 1, 1 / scale, response, 1);
    return ock_trial_safe(trial, trial->loss - pow(tilt / scale, 2) * (1 + 1e-6));
}
