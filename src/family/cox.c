/* Cox's (1972) proportional hazards. The loss is -2 times the log partial likelihood, with tied
 * times treated as by Efron (1977) or Breslow (1974), and weights as in R's coxph.
 *
 * Rows are visited by stratum, from the latest time to the earliest, and an event after the
 * censorings of its time. So the sums over risk sets are running sums, and every operation is
 * O(rows). Risks are kept relative to the largest of all or, if they differ vastly, to the largest
 * so far. So none overflows and no sum vanishes. */
#include <math.h>

#include "family/survival_order.h"
#include "kernel/curved.h"
#include "kernel/exponential.h"

/* Some consecutive rows of one stratum: events of one time, or else rows with no tied events. */
typedef struct {
    size_t first, end;
    bool tied, opens_stratum;
} row_run;

typedef struct {
    size_t *rows; /* in the order of the visit */
    row_run *runs, *end;
    /* By row, and 0 unless it is an event: its weight, and the mean weight of its time's events. */
    double *event_weights, *mean_weights;
} risk_sets;

/* After the curvatures, `evaluate` leaves three arrays. The first two are by row: the weighted
 * risks, and the reciprocals of their sums over the risk sets. The last is in the order of the
 * visit, and scales the sum so far to a row's unit; it is 0 where a stratum opens. If all rows
 * have one unit, it holds only a first entry of 1. */
enum { RISKS = 1, RECIPROCALS, CARRIED, STATE_SIZE = CARRIED };

/* Predictors within this of each other have one unit, which is twice as quick. */
static const double NARROW_RANGE = 60;

static bool are_tied(const ock_targets *targets, size_t a, size_t b)
{
    return targets->response[a] == targets->response[b] && ock_is_event(targets, a) &&
           ock_is_event(targets, b) && ock_stratum_of(targets, a) == ock_stratum_of(targets, b);
}

static void find_runs(const ock_targets *targets, risk_sets *sets)
{
    const size_t *rows = sets->rows;
    sets->end = sets->runs;
    for (size_t first = 0, end = 0; first < targets->rows; first = end) {
        double weight = 0;
        for (; end < targets->rows && (end == first || are_tied(targets, rows[first], rows[end]));
             end++)
            weight += sets->event_weights[rows[end]] =
                ock_is_event(targets, rows[end]) * ock_target_weight(targets, rows[end]);
        for (size_t i = first; i < end; i++)
            sets->mean_weights[rows[i]] = weight / (double)(end - first);
        const bool tied = end - first > 1;
        const bool opens = first == 0 || ock_stratum_of(targets, rows[first]) !=
                                             ock_stratum_of(targets, rows[first - 1]);
        if (opens || tied || sets->end[-1].tied)
            *sets->end++ = (row_run){first, .tied = tied, .opens_stratum = opens};
        sets->end[-1].end = end;
    }
}

static void prepare(ock_targets *targets, ock_arena *arena)
{
    const size_t count = targets->rows;
    const risk_sets empty = {.rows = ock_survival_order(targets, arena),
                             .runs = OCK_NEW(arena, row_run, count),
                             .event_weights = OCK_NEW(arena, double, count),
                             .mean_weights = OCK_NEW(arena, double, count)};
    risk_sets *sets = ock_arena_copy(arena, &empty, 1, sizeof empty);
    if (arena->failed)
        return;
    for (size_t i = 0; i < count / 2; i++) {
        const size_t row = sets->rows[i];
        sets->rows[i] = sets->rows[count - 1 - i];
        sets->rows[count - 1 - i] = row;
    }
    find_runs(targets, sets);
    targets->prepared = sets;
}

static void null_fit(const ock_targets *targets, double *levels)
{
    (void)targets;
    *levels = 0;
}

/* The largest of a run's values if it is tied, and else its first. */
static double opening_value(const risk_sets *sets, const row_run *run, const double *values)
{
    double most = values[sets->rows[run->first]];
    for (size_t i = run->first + 1; run->tied && i < run->end; i++)
        most = values[sets->rows[i]] > most ? values[sets->rows[i]] : most;
    return most;
}

/* Sets `shifted` to each predictor less the largest so far. `carried` may be NULL. */
static void shift_by_running_maximum(const risk_sets *sets, const double *linear, double *shifted,
                                     double *carried)
{
    double largest = -INFINITY;
    for (const row_run *run = sets->runs; run != sets->end; run++) {
        const double opening = opening_value(sets, run, linear);
        largest = run->opens_stratum ? -INFINITY : largest;
        for (size_t i = run->first; i < run->end; i++) {
            const double own = linear[sets->rows[i]], most = own > opening ? own : opening;
            double scale = 1;
            if (most > largest) {
                scale = largest == -INFINITY ? 0 : exp(largest - most);
                largest = most;
            }
            shifted[sets->rows[i]] = own - largest;
            if (carried)
                carried[i] = scale;
        }
    }
}

/* Sets `shifted` to each predictor less the logarithm of its row's unit. */
static void shift_predictors(const ock_targets *targets, const double *linear, double *shifted,
                             double *carried)
{
    const ock_extremes range = OCK_ISA_PICK(ock_extremes_of)(targets->rows, linear);
    if (!(range.most - range.least <= NARROW_RANGE)) {
        shift_by_running_maximum(targets->prepared, linear, shifted, carried);
        return;
    }
    for (size_t i = 0; i < targets->rows; i++)
        shifted[i] = linear[i] - range.most;
    if (carried && targets->rows > 0)
        *carried = 1;
}

/* What scales the sum so far at this place in the visit. */
static double carried_at(const double *carried, const row_run *run, size_t place)
{
    return *carried == 0 ? carried[place] : place > run->first || !run->opens_stratum;
}

/* The share of d tied events' risk that has left the risk set is k/d at the k-th for Efron, and 0
 * for Breslow. This is its step. */
static double leaving_share(const ock_targets *targets, const row_run *run)
{
    return targets->breslow ? 0 : 1 / (double)(run->end - run->first);
}

/* Sets each event's `sums` to that of the values over its risk set. The two may be one array. */
static void sum_over_risk_sets(const ock_targets *targets, const double *carried,
                               const double *values, double *sums)
{
    const risk_sets *sets = targets->prepared;
    const size_t *rows = sets->rows;
    double total = 0;
    for (const row_run *run = sets->runs; run != sets->end; run++) {
        total *= carried_at(carried, run, run->first);
        if (!run->tied) {
            const bool scales = *carried == 0;
            for (size_t i = run->first; i < run->end; i++) {
                total = scales && i > run->first ? total * carried[i] : total;
                sums[rows[i]] = total += values[rows[i]];
            }
            continue;
        }
        double dying = 0, gone = 0;
        const double step = leaving_share(targets, run);
        for (size_t i = run->first; i < run->end; i++)
            dying += values[rows[i]];
        total += dying;
        for (size_t i = run->first; i < run->end; i++, gone += step)
            sums[rows[i]] = total - gone * dying;
    }
}

/* The transpose of that: replaces the events' values with each row's sum of them, over the events
 * whose risk sets hold it. */
static void sum_over_events(const ock_targets *targets, const double *carried, double *values)
{
    const risk_sets *sets = targets->prepared;
    const size_t *rows = sets->rows;
    double total = 0;
    for (const row_run *run = sets->end; run != sets->runs;) {
        if (!(--run)->tied) {
            const bool scales = *carried == 0;
            for (size_t i = run->end; i-- > run->first;) {
                total = values[rows[i]] += total;
                total = scales && i > run->first ? total * carried[i] : total;
            }
            total *= carried_at(carried, run, run->first);
            continue;
        }
        double spared = 0, gone = 0;
        const double step = leaving_share(targets, run);
        for (size_t i = run->first; i < run->end; i++, gone += step) {
            total += values[rows[i]];
            spared += gone * values[rows[i]];
        }
        for (size_t i = run->first; i < run->end; i++)
            values[rows[i]] = total - spared;
        total *= carried_at(carried, run, run->first);
    }
}

static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    const risk_sets *sets = targets->prepared;
    const size_t rows = targets->rows;
    double *risks = curvatures + RISKS * rows, *reciprocals = curvatures + RECIPROCALS * rows;
    double *carried = curvatures + CARRIED * rows, loss = 0;
    shift_predictors(targets, linear, risks, carried);
#pragma omp simd reduction(- : loss) simdlen(8)
    for (size_t i = 0; i < rows; i++)
        loss -= sets->event_weights[i] * risks[i];
    OCK_ISA_PICK(ock_exponentials)(rows, risks, 700, risks);
    for (size_t i = 0; targets->weights && i < rows; i++)
        risks[i] *= targets->weights[i];
    sum_over_risk_sets(targets, carried, risks, reciprocals);
    loss += OCK_ISA_PICK(ock_sum_of_logs)(rows, sets->mean_weights, reciprocals);
    for (size_t i = 0; i < rows; i++) {
        reciprocals[i] = 1 / reciprocals[i];
        curvatures[i] = sets->mean_weights[i] * reciprocals[i];
    }
    sum_over_events(targets, carried, curvatures);
    for (size_t i = 0; i < rows; i++) {
        curvatures[i] *= risks[i];
        residuals[i] = sets->event_weights[i] - curvatures[i];
    }
    return 2 * loss;
}

/* The diagonal part, less a term of rank one for each event. */
static void hessian_apply(const ock_targets *targets, const double *curvatures, const double *in,
                          double *out)
{
    const risk_sets *sets = targets->prepared;
    const size_t rows = targets->rows;
    const double *risks = curvatures + RISKS * rows, *reciprocals = curvatures + RECIPROCALS * rows;
    OCK_ISA_PICK(ock_curved)->multiply(rows, risks, in, out);
    sum_over_risk_sets(targets, curvatures + CARRIED * rows, out, out);
    for (size_t i = 0; i < rows; i++)
        out[i] *= sets->mean_weights[i] * reciprocals[i] * reciprocals[i];
    sum_over_events(targets, curvatures + CARRIED * rows, out);
    for (size_t i = 0; i < rows; i++)
        out[i] = curvatures[i] * in[i] - risks[i] * out[i];
}

/* An event gains if no row of its risk set moves up more than it does, and some row moves up less
 * (monotone likelihood; Bryson and Johnson 1981). */
static size_t count_separated(const ock_targets *targets, const double *direction, double tolerance)
{
    const risk_sets *sets = targets->prepared;
    double least = INFINITY, most = -INFINITY;
    size_t gaining = 0;
    for (const row_run *run = sets->runs; run != sets->end; run++) {
        least = run->opens_stratum ? INFINITY : least;
        most = fmax(run->opens_stratum ? -INFINITY : most, opening_value(sets, run, direction));
        for (size_t i = run->first; i < run->end; i++) {
            const double own = direction[sets->rows[i]];
            least = fmin(least, own);
            most = fmax(most, own);
            if (!ock_is_event(targets, sets->rows[i]))
                continue;
            if (own < most - tolerance)
                return 0;
            gaining += own > least + tolerance;
        }
    }
    return gaining;
}

/* BIC counts the events, as R's does (Volinsky and Raftery 2000). */
static ock_likelihood_terms likelihood_terms(const ock_targets *targets)
{
    ock_likelihood_terms terms = {0};
    for (size_t i = 0; i < targets->rows; i++)
        terms.observations += ock_is_event(targets, i);
    return terms;
}

/* Breslow's estimate or, with his ties, Efron's, as in R's survfit. */
static void log_baseline(const ock_targets *targets, const double *linear, const double *curvatures,
                         double *logs)
{
    const risk_sets *sets = targets->prepared;
    const double *reciprocals = curvatures + RECIPROCALS * targets->rows;
    const double *carried = curvatures + CARRIED * targets->rows;
    double cumulative = 0;
    shift_predictors(targets, linear, logs, NULL);
    for (const row_run *run = sets->end; run != sets->runs;) {
        run--;
        for (size_t i = run->end; i-- > run->first;) {
            const size_t row = sets->rows[i];
            cumulative += sets->mean_weights[row] * reciprocals[row];
            logs[row] += log(cumulative) - linear[row];
            cumulative *= carried_at(carried, run, i);
        }
        for (size_t i = run->first; run->tied && i < run->end; i++)
            logs[sets->rows[i]] = logs[sets->rows[run->first]];
    }
}

static const char *check_time(double time)
{
    return time >= 0 ? NULL : "a time, 0 or more";
}

/* The baseline hazard is 1. */
static double draw(const ock_targets *law, const double *linear, double uniform)
{
    (void)law;
    return -log(uniform) * exp(-*linear);
}

const struct ock_family ock_cox = {.name = "cox",
                                   .model_name = "Cox",
                                   .loss_name = "-2 log partial likelihood",
                                   .link_name = "log_risk",
                                   .canonical = true,
                                   .shift_invariant = true,
                                   .survival = true,
                                   .state_size = STATE_SIZE,
                                   .check_response = check_time,
                                   .prepare = prepare,
                                   .null_fit = null_fit,
                                   .evaluate = evaluate,
                                   .mean = exp,
                                   .draw = draw,
                                   .latent_variance = M_PI * M_PI / 6,
                                   .likelihood_terms = likelihood_terms,
                                   .hessian_apply = hessian_apply,
                                   .count_separated = count_separated,
                                   .log_baseline = log_baseline};
