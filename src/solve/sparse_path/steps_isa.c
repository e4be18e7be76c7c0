/* Nonlinear conjugate gradients (Polak and Ribière 1969) within an orthant (Andrew and Gao 2007),
 * preconditioned by the diagonal. A coefficient leaves 0 in the direction of its score, and one
 * that would change sign stops at 0. The intercept takes its own best step each time, which amounts
 * to centring the columns by the curvatures. */
#include <tgmath.h>

#include "solve/sparse_path/products.h"

/* A step moves no logit by more than the first, as the curvature would then have changed too much.
 * A single column's own step is held to the second. */
static const double reach = 2, own_reach = 1;
/* Any length under twice the best descends. Up to this, the coefficients may still stop at 0. */
static const double longest_overshoot = 1.5;
/* A logit counts as no larger than this, so that its curvature does not underflow. */
static const real largest_logit = 40;
/* A column's centred curvature counts as at least this share of its uncentred one. */
static const real least_curvature = 100 * ROUNDING;

/* ---- The rows ---- */

/* Moves the linear predictors by length * change + shift, and clears the change. */
static void move_logistic_rows(ock_lanes *lanes, ock_line length, ock_line shift)
{
    ock_line residuals = {0}, squares = {0}, curvatures = {0};
    for (size_t i = 0; i < lanes->rows; i++) {
        real *linear = OF(lanes->linear[i]), *change = OF(lanes->change[i]);
        real *residual = OF(lanes->residuals[i]), *curvature = OF(lanes->curvatures[i]);
        const real share = (real)lanes->shares[i], sign = (real)(2 * lanes->response[i] - 1);
        EACH_LANE (l) {
            const real logit = linear[l] + OF(length)[l] * change[l] + OF(shift)[l];
            const real odds = EXP(larger(-fabs(logit), -largest_logit));
            const real likelier = 1 / (1 + odds), rarer = odds * likelier;
            linear[l] = logit;
            change[l] = 0;
            OF(residuals)[l] += residual[l] = share * sign * (sign * logit > 0 ? rarer : likelier);
            OF(squares)[l] += residual[l] * residual[l];
            OF(curvatures)[l] += curvature[l] = share * rarer * likelier;
        }
    }
    EACH_LANE (l)
        lanes->residual_sum[l] = OF(residuals)[l];
    EACH_LANE (l)
        lanes->residual_squares[l] = OF(squares)[l];
    EACH_LANE (l)
        lanes->curvature_sum[l] = OF(curvatures)[l];
}

OCK_INLINE void move_quadratic_rows(ock_lanes *lanes, ock_line length, ock_line shift,
                                    const ock_line *curvatures)
{
    ock_line residuals = {0}, squares = {0};
    for (size_t i = 0; i < lanes->rows; i++) {
        real *change = OF(lanes->change[i]), *residual = OF(lanes->residuals[i]);
        const real share = (real)lanes->shares[i];
        EACH_LANE (l) {
            const real weight = curvatures ? OF(curvatures[i])[l] : share;
            OF(residuals)[l] += residual[l] -= weight * (OF(length)[l] * change[l] + OF(shift)[l]);
            OF(squares)[l] += residual[l] * residual[l];
            change[l] = 0;
        }
    }
    EACH_LANE (l)
        lanes->residual_sum[l] = OF(residuals)[l];
    EACH_LANE (l)
        lanes->residual_squares[l] = OF(squares)[l];
}

static void move_rows(ock_lanes *lanes, const double *length, const double *shift)
{
    if (lanes->is_logistic)
        move_logistic_rows(lanes, line_of(length), line_of(shift));
    else if (lanes->curvatures)
        move_quadratic_rows(lanes, line_of(length), line_of(shift), lanes->curvatures);
    else
        move_quadratic_rows(lanes, line_of(length), line_of(shift), NULL);
}

/* Of the change, with the curvatures as weights. */
typedef struct {
    ock_line sum, squares, largest;
} moments;

static moments moments_of_change(const ock_lanes *lanes)
{
    moments all = {0};
    for (size_t i = 0; lanes->curvatures && i < lanes->rows; i++)
        EACH_LANE (l) {
            const real change = OF(lanes->change[i])[l];
            const real weighted = OF(lanes->curvatures[i])[l] * change;
            OF(all.sum)[l] += weighted;
            OF(all.squares)[l] += weighted * change;
            OF(all.largest)[l] = larger(fabs(change), OF(all.largest)[l]);
        }
    for (size_t i = 0; !lanes->curvatures && i < lanes->rows; i++) {
        const real share = (real)lanes->shares[i];
        EACH_LANE (l) {
            const real change = OF(lanes->change[i])[l];
            OF(all.sum)[l] += share * change;
            OF(all.squares)[l] += share * change * change;
        }
    }
    return all;
}

/* ---- The point ---- */

static void set_inverses(ock_lanes *lanes)
{
    const ock_line l2 = line_of(lanes->l2), total = line_of(lanes->curvature_sum);
    for (size_t w = 0; w < lanes->working_count; w++) {
        const ock_lane_column *column = &lanes->columns.items[lanes->working[w]];
        const real factor = (real)column->l2;
        ock_line sum = {0}, squares = {0};
        if (lanes->curvatures)
            weigh(column, lanes->curvatures, &sum, &squares);
        const real least = lanes->curvatures ? 0 : 1;
        real *inverse = OF(lanes->coefficients[lanes->working[w]].inverse);
        EACH_LANE (l) {
            const real centred = OF(squares)[l] - OF(sum)[l] * OF(sum)[l] / OF(total)[l];
            const real own = larger(centred, least + least_curvature * OF(squares)[l]);
            inverse[l] = 1 / (own + factor * OF(l2)[l]);
        }
    }
}

static void evaluate(ock_lanes *lanes)
{
    double ones[LANES];
    EACH_LANE (l)
        ones[l] = lanes->curvature_sum[l] = 1;
    for (size_t w = 0; w < lanes->working_count; w++) {
        const size_t c = lanes->working[w];
        add(&lanes->columns.items[c], &lanes->coefficients[c].beta, lanes->change);
    }
    ock_line *start = lanes->is_logistic ? lanes->linear : lanes->residuals;
    for (size_t i = 0; i < lanes->rows; i++) {
        const real value = (real)(!lanes->is_logistic ? lanes->shares[i] * lanes->response[i]
                                  : lanes->offset     ? lanes->offset[i]
                                                      : 0);
        EACH_LANE (l)
            OF(start[i])[l] = value;
    }
    move_rows(lanes, ones, lanes->level);
    set_inverses(lanes);
}

/* The part of the downhill gradient that exceeds the threshold, at a coefficient of 0. */
OCK_INLINE real excess(real gradient, real threshold, real below)
{
    return larger(gradient - threshold, 0) - below * larger(-gradient - threshold, 0);
}

OCK_INLINE real within(real value, real most)
{
    return larger(value < most ? value : most, -most);
}

/* A rare column whose rows have almost no curvature would otherwise take up the whole reach. */
OCK_INLINE real longest_own_step(const ock_lanes *lanes, const ock_lane_column *column)
{
    return lanes->is_logistic ? (real)(own_reach / fabs(column->largest)) : INFINITY;
}

/* Moves the coefficients along the direction, to where the rows are already, and measures.
 * `products` gets those of the new preconditioned scores with the old scores. */
static void move_and_measure(ock_lanes *lanes, ock_line length, double *products)
{
    const ock_line l1 = line_of(lanes->l1), l2 = line_of(lanes->l2);
    const ock_line total = line_of(lanes->residual_sum);
    const real below = lanes->nonnegative ? 0 : 1;
    ock_line scaled = {0}, with_last = {0}, squares = {0}, worst = {0}, penalty = {0}, product;
    for (size_t w = 0; w < lanes->working_count; w++) {
        const ock_lane_column *column = &lanes->columns.items[lanes->working[w]];
        ock_lane_coefficient *at = &lanes->coefficients[lanes->working[w]];
        const real offset = (real)column->offset, unit = (real)column->unit;
        const real factor1 = (real)column->l1, factor2 = (real)column->l2;
        const real most = longest_own_step(lanes, column), emphasis = (real)column->emphasis;
        dot(column, lanes->residuals, &product);
        EACH_LANE (l) {
            const real old = OF(at->beta)[l], moved = old + OF(length)[l] * OF(at->direction)[l];
            const real beta = fabs(moved) > ROUNDING * fabs(old) ? moved : 0;
            const real of_loss = OF(product)[l] - offset * OF(total)[l];
            const real gradient = of_loss - factor2 * OF(l2)[l] * beta;
            const real threshold = factor1 * OF(l1)[l], inverse = OF(at->inverse)[l];
            const real own = beta != 0 ? gradient - copysign(threshold, beta)
                                       : excess(gradient, threshold, below);
            const real score = inverse != 0 ? own : 0, pull = beta != 0 ? of_loss - own : 0;
            const real own_step = within(score * inverse, most);
            OF(scaled)[l] += own_step * score;
            OF(with_last)[l] += own_step * OF(at->score)[l];
            OF(squares)[l] += (emphasis * score) * (emphasis * score);
            OF(penalty)[l] += (emphasis * pull) * (emphasis * pull);
            OF(worst)[l] = larger(unit * fabs(score), OF(worst)[l]);
            OF(at->beta)[l] = beta;
            OF(at->score)[l] = score;
        }
    }
    for (size_t l = 0; l < LANES; l++) {
        const double level = lanes->residual_sum[l];
        products[l] = OF(with_last)[l];
        lanes->scaled_squares[l] = OF(scaled)[l];
        lanes->penalty_squares[l] = OF(penalty)[l];
        lanes->violations.squares[l] =
            OF(squares)[l] + pow(lanes->columns.greatest_emphasis * level, 2);
        lanes->violations.worst[l] = fmax(OF(worst)[l], fabs(level));
    }
}

static void measure(ock_lanes *lanes)
{
    double products[LANES];
    move_and_measure(lanes, (ock_line){0}, products);
}

/* ---- A step ---- */

/* Sums over a direction: of the score times it, of its ridge penalty, and of its offsets. */
typedef struct {
    ock_line slope, ridge, offsets;
} direction_sums;

static direction_sums set_direction(ock_lanes *lanes)
{
    const ock_line momentum = line_of(lanes->momentum);
    direction_sums sums = {0};
    for (size_t w = 0; w < lanes->working_count; w++) {
        const ock_lane_column *column = &lanes->columns.items[lanes->working[w]];
        ock_lane_coefficient *at = &lanes->coefficients[lanes->working[w]];
        const real offset = (real)column->offset, factor = (real)column->l2;
        const real most = longest_own_step(lanes, column);
        EACH_LANE (l) {
            const real score = OF(at->score)[l], scaled = within(score * OF(at->inverse)[l], most);
            const real last = OF(at->beta)[l] != 0 ? OF(at->direction)[l] : 0;
            const real direction = scaled + OF(momentum)[l] * last;
            OF(at->direction)[l] = direction;
            OF(sums.slope)[l] += score * direction;
            OF(sums.ridge)[l] += factor * direction * direction;
            OF(sums.offsets)[l] += offset * direction;
        }
        add(column, &at->direction, lanes->change);
    }
    return sums;
}

/* Shortens the direction in each coefficient that a step of this length would take past a kink at
 * 0. Returns whether there was any. */
static bool stop_at_zero(ock_lanes *lanes, const double *lengths, direction_sums *sums)
{
    const ock_line length = line_of(lengths);
    bool stops = false;
    for (size_t w = 0; w < lanes->working_count; w++) {
        const ock_lane_column *column = &lanes->columns.items[lanes->working[w]];
        ock_lane_coefficient *at = &lanes->coefficients[lanes->working[w]];
        ock_line cut;
        EACH_LANE (l) {
            const real beta = OF(at->beta)[l], moved = beta + OF(length)[l] * OF(at->direction)[l];
            OF(cut)[l] = moved * beta < 0 ? moved : 0;
        }
        if (is_zero(&cut) || !(lanes->nonnegative || (column->l1 > 0 && lanes->has_kinks)))
            continue;
        const real offset = (real)column->offset, factor = (real)column->l2;
        EACH_LANE (l) {
            const real old = OF(at->direction)[l];
            const real direction = OF(cut)[l] != 0 ? -OF(at->beta)[l] / OF(length)[l] : old;
            OF(at->direction)[l] = direction;
            OF(cut)[l] = direction - old;
            OF(sums->slope)[l] += OF(at->score)[l] * (direction - old);
            OF(sums->ridge)[l] += factor * (direction * direction - old * old);
            OF(sums->offsets)[l] += offset * (direction - old);
        }
        add(column, &cut, lanes->change);
        stops = true;
    }
    return stops;
}

/* Along the direction, with the intercept following it. */
typedef struct {
    double mean[LANES];    /* of the change */
    double best[LANES];    /* the length that minimises a quadratic model of the objective */
    double longest[LANES]; /* over which that model can be trusted */
} line_search;

static line_search search_line(const ock_lanes *lanes, const direction_sums *sums)
{
    const moments of = moments_of_change(lanes);
    line_search found;
    for (size_t l = 0; l < LANES; l++) {
        const double mean = found.mean[l] = OF(of.sum)[l] / lanes->curvature_sum[l];
        const double centred = OF(of.squares)[l] - mean * OF(of.sum)[l];
        const double curvature =
            fmax(centred, ROUNDING * OF(of.squares)[l]) + lanes->l2[l] * OF(sums->ridge)[l];
        const double slope =
            OF(sums->slope)[l] + (OF(sums->offsets)[l] - mean) * lanes->residual_sum[l];
        found.best[l] = slope > 0 && curvature > 0 ? slope / curvature : 0;
        found.longest[l] = lanes->is_logistic ? reach / (OF(of.largest)[l] + fabs(mean)) : INFINITY;
    }
    return found;
}

static void step(ock_lanes *lanes, const bool *moves)
{
    double length[LANES], shift[LANES], before[LANES], products[LANES];
    direction_sums sums = set_direction(lanes);
    line_search found = search_line(lanes, &sums);
    for (size_t l = 0; l < LANES; l++)
        length[l] = moves[l] ? fmin(found.best[l], found.longest[l]) : 0;
    if (stop_at_zero(lanes, length, &sums))
        found = search_line(lanes, &sums);
    for (size_t l = 0; l < LANES; l++) {
        length[l] = length[l] < longest_overshoot * found.best[l] ? length[l]
                                                                  : fmin(length[l], found.best[l]);
        const double own =
            fmax(-reach, fmin(reach, lanes->residual_sum[l] / lanes->curvature_sum[l]));
        lanes->level[l] += shift[l] = (moves[l] ? own : 0) - length[l] * found.mean[l];
        before[l] = lanes->scaled_squares[l];
    }
    move_rows(lanes, length, shift);
    move_and_measure(lanes, line_of(length), products);
    for (size_t l = 0; l < LANES; l++)
        lanes->momentum[l] = length[l] > 0 && before[l] > 0
                                 ? fmax(lanes->scaled_squares[l] - products[l], 0) / before[l]
                                 : 0;
}

/* ---- Between rounds ---- */

static void check(ock_lanes *lanes, const double *entry_l1, ock_lane_violations *violations)
{
    const ock_line l1 = line_of(lanes->l1), entry = line_of(entry_l1);
    const ock_line total = line_of(lanes->residual_sum);
    const real below = lanes->nonnegative ? 0 : 1;
    ock_line squares = {0}, worst = {0}, product, enters;
    for (size_t c = 0; c < lanes->columns.count; c++) {
        const ock_lane_column *column = &lanes->columns.items[c];
        if (lanes->is_working[c] && !is_zero(&lanes->coefficients[c].beta))
            continue;
        const real offset = (real)column->offset, factor = (real)column->l1;
        const real counts = !lanes->is_working[c], unit = (real)column->unit;
        const real emphasis = (real)column->emphasis;
        dot(column, lanes->residuals, &product);
        EACH_LANE (l) {
            const real gradient = OF(product)[l] - offset * OF(total)[l];
            const real score = counts * excess(gradient, factor * OF(l1)[l], below);
            OF(squares)[l] += (emphasis * score) * (emphasis * score);
            OF(worst)[l] = larger(unit * fabs(score), OF(worst)[l]);
            OF(enters)[l] = fabs(excess(gradient, factor * OF(entry)[l], below));
        }
        lanes->is_working[c] = !is_zero(&enters);
    }
    for (size_t l = 0; l < LANES; l++) {
        violations->squares[l] += OF(squares)[l];
        violations->worst[l] = fmax(violations->worst[l], OF(worst)[l]);
    }
}

static void extrapolate(ock_lanes *lanes, const ock_lane_extrapolation *how)
{
    const ock_line weights = line_of(how->weights);
    ock_line is_new, offsets = {0};
    for (size_t l = 0; l < LANES; l++)
        OF(is_new)[l] = how->is_new[l];
    for (size_t w = 0; w < lanes->working_count; w++) {
        real *beta = OF(lanes->coefficients[lanes->working[w]].beta);
        const real last = beta[how->last], change = last - beta[how->earlier];
        const real offset = (real)lanes->columns.items[lanes->working[w]].offset;
        EACH_LANE (l) {
            const real moved = last + OF(weights)[l] * change;
            const real kept = moved * last > 0 ? moved : 0;
            OF(offsets)[l] += offset * (kept - moved);
            beta[l] = OF(is_new)[l] != 0 ? kept : beta[l];
        }
    }
    const double last = lanes->level[how->last], change = last - lanes->level[how->earlier];
    for (size_t l = 0; l < LANES; l++)
        if (how->is_new[l]) {
            lanes->level[l] = last + how->weights[l] * change - OF(offsets)[l];
            lanes->momentum[l] = 0;
        }
}

ock_lane_steps OCK_ISA_NAME(STEPS) = {evaluate, measure, step, check, extrapolate};
