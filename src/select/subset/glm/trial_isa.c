/* Newton's method, with a lower bound at every step.
 *
 * Take any coefficients β, with probabilities μ, and any other probabilities q for which X'(q - y)
 * is zero. By duality no fit of X has a deviance under that of β less 2 KL(q, μ). If X'(q - y) is t
 * at one column instead, the same holds for fits without it, less 2t times its coefficient.
 *
 * A Newton step that changes the linear predictors by z gives such points: q = μ + μ(1 - μ) z. They
 * are probabilities only if the step is short, which under separation it never is.
 *
 * The same holds for any canonical link, where q is the mean plus the Hessian times z. If that
 * takes away at most a share m < 1 of any mean or probability, 2 KL is at most (3 - m) / (3 - 2m)
 * times the fall in loss that the step promises. That share, the overshoot, is at most the largest
 * |z| or, where rows are compared with each other, the range of z. Logistic rows get a sharper
 * account. */
#include "select/subset/glm/trial.h"

#include <cblas.h>
#include <math.h>

#include "base/util.h"
#include "kernel/panel_products.h"

enum { MOST_STEPS = 50, MOST_HALVINGS = 40 };

/* The fall in deviance that a step promises is small at this share of the gap to the ceiling, and
 * spent at this share of the mean weight. */
static const double SMALL_PROMISE = 0.1, SPENT_PROMISE = 1e-5;
/* A step leaves room for dropping a column at the first, and gives a safe bound at the second. */
static const double SMALL_OVERSHOOT = 0.8, MOST_OVERSHOOT = 0.95;
/* A step may move a row's linear predictor towards the other class by its own size plus this. */
static const double MOST_CROSSING = 4;

/* At least the overshoot of these changes, in any family. */
static double spread_of(const ock_trial *trial, const double *changes)
{
    double least = 0, most = 0;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (size_t i = 0; i < trial->point.rows->count; i++) {
        least = changes[i] < least ? changes[i] : least;
        most = changes[i] > most ? changes[i] : most;
    }
    return ock_is_by_row(trial->point.rows->family) ? fmax(most, -least) : most - least;
}

/* At least 2 KL(q, μ), from z'Hz and the overshoot. */
static double general_divergence(double square, double overshoot)
{
    return square * (3 - overshoot) / (3 - 2 * overshoot) * (1 + 1e-6);
}

/* The share of the step that takes no row too far onto the wrong side. Newton's method overshoots
 * where curvature is low, as on a rare indicator, and the loss may still fall as a whole. */
static double safe_length(const ock_trial *trial)
{
    const ock_working_rows *rows = trial->point.rows;
    if (!rows->logistic)
        return fmin(1, MOST_CROSSING / trial->reach);
    double excess = 1;
#pragma omp simd reduction(max : excess)
    for (size_t i = 0; i < rows->count; i++) {
        const double sign = 2 * rows->response[i] - 1;
        const double own = -sign * trial->changes[i] / (fabs(trial->linear[i]) + MOST_CROSSING);
        excess = own > excess ? own : excess;
    }
    return 1 / excess;
}

/* Takes this share of the step, halved until the loss does not rise. Returns false if it always
 * does. The point moves only once, so that a huge step that is refused costs it no digits. */
static bool descend(ock_trial *trial, double length)
{
    const ock_working_rows *rows = trial->point.rows;
    double *moved = trial->spare[0];
    for (int halving = 0; halving < MOST_HALVINGS; halving++) {
#pragma omp simd
        for (size_t i = 0; i < rows->count; i++)
            moved[i] = trial->linear[i] + length * trial->changes[i];
        const double loss =
            ock_working_rows_evaluate(rows, moved, trial->residuals, trial->curvatures);
        trial->tree->work += 200 + (ock_is_by_row(rows->family) ? 5 : 50) * (double)rows->count;
        if (loss <= trial->loss * (1 + rows->blur)) {
            cblas_daxpy((int)trial->point.order, length, trial->step, 1, trial->point.coefficients,
                        1);
            trial->spare[0] = trial->linear;
            trial->linear = moved;
            trial->loss = loss;
            return true;
        }
        length /= 2;
    }
    return false;
}

/* Sets the covariance and the step, and returns the fall in deviance that it promises. */
static double propose(ock_trial *trial)
{
    const size_t order = trial->point.order, count = trial->point.rows->count;
    const int size = (int)order;
    double *covariance = trial->point.covariance;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, size, size, size, 1, trial->inverse_root,
                size, trial->inverse_root, size, 0, covariance, size);
    for (size_t j = 0; j < order; j++)
        trial->score[j] = 0;
    const double *residuals = trial->residuals;
    OCK_ISA_NAME(ock_panel_products)
        .dots((ock_panel){trial->columns, order, 0, count}, &residuals, 1, trial->score, order);
    cblas_dgemv(CblasColMajor, CblasNoTrans, size, size, 1, covariance, size, trial->score, 1, 0,
                trial->step, 1);
    ock_trial_multiply(trial, trial->step, order, 1, &trial->changes);
    trial->tree->work += (double)(count * (order + 20)) / 10;
    return cblas_ddot(size, trial->step, 1, trial->score, 1);
}

/* Sets μ, and returns the most by which it misses a row's response. */
static double find_means(const ock_trial *trial)
{
    const ock_working_rows *rows = trial->point.rows;
    const double *restrict weights = rows->weights;
    double worst = 0;
    if (weights)
#pragma omp simd
        for (size_t i = 0; i < rows->count; i++)
            trial->means[i] = trial->residuals[i] / weights[i];
    const double *misses = weights ? trial->means : trial->residuals;
#pragma omp simd reduction(max : worst)
    for (size_t i = 0; i < rows->count; i++) {
        worst = fabs(misses[i]) > worst ? fabs(misses[i]) : worst;
        trial->means[i] = rows->response[i] - misses[i];
    }
    return worst;
}

/* The largest share of a probability, or of its complement, that the step takes away. */
static double overshoot_of(const ock_trial *trial)
{
    double most = 0;
#pragma omp simd reduction(max : most)
    for (size_t i = 0; i < trial->point.rows->count; i++) {
        const double up = trial->means[i] * trial->changes[i], down = up - trial->changes[i];
        const double worse = up > down ? up : down;
        most = worse > most ? worse : most;
    }
    return most;
}

/* At least 2 KL(q, μ) for the changes z + length · other, as log(1 + r) ≤ r (6 + r) / (6 + 4r)
 * (Topsøe 2007). */
static double divergence(const ock_trial *trial, double length, const double *other)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < trial->point.rows->count; i++) {
        const double z = trial->changes[i] + length * other[i], mean = trial->means[i];
        const double fall = mean * z, rise = z - fall;
        const double event = 3 + 2 * rise, other_class = 3 - 2 * fall;
        sum += trial->curvatures[i] * z * z *
               ((1 - mean) * (3 + rise) * other_class + mean * (3 - fall) * event) /
               (event * other_class);
    }
    return sum * (1 + 1e-6);
}

static void start(ock_trial *trial)
{
    const ock_working_rows *rows = trial->point.rows;
    ock_trial_aim(trial);
    ock_working_rows_level(rows, rows->null_level, trial->linear);
    ock_trial_multiply(trial, trial->step, trial->from ? trial->point.order : 0, 1,
                       &trial->changes);
    trial->loss = rows->null_loss;
    trial->bound = 0;
}

/* Proposes the next step, and raises the bound by it. Returns whether that ends the fit. */
static bool concludes(ock_trial *trial, double ceiling, ock_trial_outcome *outcome)
{
    const ock_working_rows *rows = trial->point.rows;
    const double promise = trial->promise = propose(trial);
    *outcome = OCK_SEPARATE;
    if (rows->logistic && find_means(trial) < 0.5)
        return true;
    const double overshoot = trial->reach =
        rows->logistic ? overshoot_of(trial) : spread_of(trial, trial->changes);
    if (overshoot < MOST_OVERSHOOT) {
        const double slack = rows->logistic ? divergence(trial, 0, trial->changes)
                                            : general_divergence(promise, overshoot);
        trial->bound = fmax(trial->bound, ock_trial_safe(trial, trial->loss - slack));
    }
    const double gap = fmin(ceiling, rows->null_loss) - trial->bound;
    *outcome = trial->bound > ceiling || overshoot < MOST_OVERSHOOT ? OCK_BOUNDED : OCK_SEPARATING;
    return trial->bound > ceiling ||
           (overshoot < SMALL_OVERSHOOT && promise < SMALL_PROMISE * gap) ||
           promise < SPENT_PROMISE * rows->weight / (double)rows->count;
}

static ock_trial_outcome fit(ock_trial *trial, double ceiling, bool may_pass)
{
    start(trial);
    for (int step = 0; step < MOST_STEPS; step++) {
        if (!descend(trial, step == 0 ? 1 : safe_length(trial)) ||
            (step > 0 && ock_tree_is_spent(trial->tree)))
            break;
        if (may_pass && trial->loss <= ceiling)
            return OCK_PASSED;
        if (!ock_trial_factor(trial, trial->curvatures))
            break;
        ock_trial_outcome outcome = OCK_SINGULAR;
        if (concludes(trial, ceiling, &outcome))
            return outcome;
    }
    return OCK_SINGULAR;
}

/* By row, the reciprocals of how much further its predictor may go up, and down. */
static void find_limits(const ock_trial *trial)
{
#pragma omp simd
    for (size_t i = 0; i < trial->point.rows->count; i++) {
        const double mean = trial->means[i], z = trial->changes[i];
        const double above = 1 - mean * z, below = above + z, shared = 1 / (above * below);
        trial->spare[0][i] = mean * below * shared;
        trial->spare[1][i] = (mean - 1) * above * shared;
    }
}

/* `image` is X times the coefficient's column of the covariance. */
static double bound_without_one(const ock_trial *trial, size_t index, const double *image)
{
    const ock_trial_point *point = &trial->point;
    const double whole = -(point->coefficients[index] + trial->step[index]) /
                         point->covariance[index * (point->order + 1)];
    double overshoot = 0;
#pragma omp simd reduction(max : overshoot)
    for (size_t i = 0; i < point->rows->count; i++) {
        const double z = whole * image[i], up = z * trial->spare[0][i];
        const double down = z * trial->spare[1][i], worse = up > down ? up : down;
        overshoot = worse > overshoot ? worse : overshoot;
    }
    const double length = whole / fmax(1, overshoot * (1 + 1e-6));
    const double rise = -2 * length * point->coefficients[index];
    trial->tree->work += (double)point->rows->count;
    return ock_trial_safe(trial, trial->loss + rise - 1e-6 * fabs(rise) -
                                     divergence(trial, length, image));
}

/* The same in any family. The overshoot grows with the length, so a few lengths are tried. */
static double general_bound_without(const ock_trial *trial, size_t index, const double *image)
{
    const ock_trial_point *point = &trial->point;
    const double variance = point->covariance[index * (point->order + 1)];
    const double whole = -(point->coefficients[index] + trial->step[index]) / variance;
    const double spread = spread_of(trial, image), room = 1 - 1e-6 - trial->reach;
    const double longest = copysign(fmin(fabs(whole), room / spread), whole);
    double best = 0;
    for (int tenths = 10; tenths >= 6 && room > 0; tenths--) {
        const double length = longest * tenths / 10,
                     rise = -2 * length * point->coefficients[index];
        const double square =
            trial->promise + length * (2 * trial->step[index] + length * variance);
        best = fmax(best, trial->loss + rise - 1e-6 * fabs(rise) -
                              general_divergence(square, trial->reach + fabs(length) * spread));
    }
    trial->tree->work += (double)point->rows->count / 2;
    return ock_trial_safe(trial, best);
}

static void bound_without(ock_trial *trial, const size_t *listed, size_t count, double *bounds)
{
    const size_t order = trial->point.order;
    const bool logistic = trial->point.rows->logistic;
    if (count > 0 && logistic)
        find_limits(trial);
    for (size_t first = 0; first < count; first += OCK_TRIAL_IMAGES) {
        const size_t group = ock_min(OCK_TRIAL_IMAGES, count - first);
        for (size_t j = 0; j < group; j++)
            cblas_dcopy((int)order, trial->point.covariance + listed[first + j] * order, 1,
                        trial->gathered + j * order, 1);
        ock_trial_multiply(trial, trial->gathered, order, group, trial->images);
        for (size_t j = 0; j < group; j++)
            bounds[first + j] = (logistic ? bound_without_one : general_bound_without)(
                trial, listed[first + j], trial->images[j]);
    }
}

const ock_trial_kernels OCK_ISA_NAME(ock_trials) = {fit, bound_without};
