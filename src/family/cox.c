/* Cox's (1972) proportional hazards. The loss is -2 times the log partial likelihood, with tied
 * times treated as by Efron (1977) or Breslow (1974), and weights as in R's coxph.
 *
 * Rows are sorted by stratum and then from the latest time to the earliest, so each risk set is the
 * one before it plus a group of tied rows. Every operation is then O(rows). Risks are kept relative
 * to the largest in the risk set so far, so none overflows and no set's total vanishes. */
#include <math.h>
#include <stdlib.h>

#include "family/family.h"
#include "kernel/exponential.h"

typedef struct {
    size_t first, end; /* in the sorted rows, where its events come first */
    size_t events;
    double weight;      /* of its events */
    bool opens_stratum; /* it has the stratum's latest time */
} tie_group;

typedef struct {
    size_t *rows;
    size_t count;
    tie_group *groups;
} risk_sets;

/* What `evaluate` leaves of a group. With D the denominator of its k-th of d events, f = k/d for
 * Efron and 0 for Breslow, and sums that are weighted by the events' mean weight: */
typedef struct {
    double carried;    /* scales the risk set before it to this group's unit; 0 in a new stratum */
    double hazard[2];  /* Σ 1/D and Σ f/D */
    double squares[3]; /* Σ 1/D², Σ f/D² and Σ f²/D² */
} group_state;

/* After the curvatures come the sorted rows' weighted risks, and then the groups' states. */
enum { STATE_SIZE = 1 + sizeof(group_state) / sizeof(double) };

typedef struct {
    double stratum, time;
    bool event;
    size_t row;
} sort_key;

static int by_risk_set(const void *left, const void *right)
{
    const sort_key *a = left, *b = right;
    if (a->stratum != b->stratum)
        return a->stratum < b->stratum ? -1 : 1;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    if (a->event != b->event)
        return a->event ? -1 : 1;
    return a->row < b->row ? -1 : 1;
}

static void group_ties(const ock_targets *targets, const sort_key *keys, risk_sets *sets)
{
    for (size_t i = 0; i < targets->rows; i++) {
        const bool opens = i == 0 || keys[i].stratum != keys[i - 1].stratum;
        if (opens || keys[i].time != keys[i - 1].time)
            sets->groups[sets->count++] = (tie_group){.first = i, .opens_stratum = opens};
        tie_group *group = &sets->groups[sets->count - 1];
        sets->rows[i] = keys[i].row;
        group->end = i + 1;
        group->events += keys[i].event;
        group->weight += keys[i].event ? ock_target_weight(targets, keys[i].row) : 0;
    }
}

static void prepare(ock_targets *targets, ock_arena *arena)
{
    OCK_SCOPED(ock_arena, scratch);
    sort_key *keys = OCK_NEW(&scratch, sort_key, targets->rows);
    const risk_sets empty = {.rows = OCK_NEW(arena, size_t, targets->rows),
                             .groups = OCK_NEW(arena, tie_group, targets->rows)};
    risk_sets *sets = ock_arena_copy(arena, &empty, 1, sizeof empty);
    arena->failed |= scratch.failed;
    if (arena->failed)
        return;
    for (size_t i = 0; i < targets->rows; i++)
        keys[i] = (sort_key){targets->strata ? targets->strata[i] : 0, targets->response[i],
                             targets->status[i] != 0, i};
    qsort(keys, targets->rows, sizeof *keys, by_risk_set);
    group_ties(targets, keys, sets);
    targets->prepared = sets;
}

static void null_fit(const ock_targets *targets, double *levels)
{
    (void)targets;
    *levels = 0;
}

/* The largest predictor in a group's risk set, given that of the group before it. */
static double largest_at_risk(const risk_sets *sets, const tie_group *group, const double *linear,
                              double before)
{
    double largest = group->opens_stratum ? -INFINITY : before;
    for (size_t i = group->first; i < group->end; i++)
        largest = linear[sets->rows[i]] > largest ? linear[sets->rows[i]] : largest;
    return largest;
}

/* One row of weight 1, so that the group's weight says whether it is an event. Such groups, the
 * usual ones, are done without a branch on that, which the processor could not foresee. */
static bool is_simple(const ock_targets *targets, const tie_group *group)
{
    return !targets->weights && group->end - group->first == 1;
}

/* Sets `risks` to each sorted row's predictor less the largest in its risk set, and each `carried`.
 * Returns the weighted sum of the events' `risks`. */
static double shift_predictors(const ock_targets *targets, const double *linear, double *risks,
                               group_state *states)
{
    const risk_sets *sets = targets->prepared;
    double largest = -INFINITY, sum = 0;
    for (size_t g = 0; g < sets->count; g++) {
        const tie_group *group = &sets->groups[g];
        const double before = group->opens_stratum ? -INFINITY : largest;
        largest = largest_at_risk(sets, group, linear, before);
        states[g].carried = before == largest ? 1 : exp(before - largest);
        if (is_simple(targets, group)) {
            risks[group->first] = linear[sets->rows[group->first]] - largest;
            sum += group->weight * risks[group->first];
            continue;
        }
        for (size_t i = group->first; i < group->end; i++)
            risks[i] = linear[sets->rows[i]] - largest;
        for (size_t i = group->first; i < group->first + group->events; i++)
            sum += ock_target_weight(targets, sets->rows[i]) * risks[i];
    }
    return sum;
}

/* Fills a group's sums, and returns the weighted sum of its log denominators. `dying` is the risk
 * of its events, and `surviving` that of the rest of the risk set. */
static double sum_denominators(const tie_group *group, bool breslow, double surviving, double dying,
                               group_state *state)
{
    const size_t steps = breslow && group->events > 0 ? 1 : group->events;
    double logs = 0;
    *state = (group_state){.carried = state->carried};
    for (size_t k = 0; k < steps; k++) {
        const double gone = (double)k / (double)steps, weight = group->weight / (double)steps;
        const double denominator = surviving + (1 - gone) * dying;
        const double hazard = weight / denominator, square = hazard / denominator;
        logs += weight * log(denominator);
        state->hazard[0] += hazard;
        state->hazard[1] += hazard * gone;
        state->squares[0] += square;
        state->squares[1] += square * gone;
        state->squares[2] += square * gone * gone;
    }
    return logs;
}

/* Weights the risks, fills the groups' sums, and returns the weighted sum of log denominators. */
static double sum_risk_sets(const ock_targets *targets, double *risks, group_state *states)
{
    const risk_sets *sets = targets->prepared;
    double at_risk = 0, logs = 0, product = 1; /* of denominators, each from 1 to the rows */
    for (size_t g = 0; g < sets->count; g++) {
        const tie_group *group = &sets->groups[g];
        double surviving = at_risk * states[g].carried, dying = 0;
        if (is_simple(targets, group)) {
            at_risk = surviving + risks[group->first];
            const double reciprocal = 1 / at_risk, hazard = group->weight * reciprocal;
            states[g] = (group_state){states[g].carried, {hazard, 0}, {hazard * reciprocal, 0, 0}};
            product *= group->weight * at_risk + (1 - group->weight);
            logs += product > 1e250 ? log(product) : 0;
            product = product > 1e250 ? 1 : product;
            continue;
        }
        for (size_t i = group->first; i < group->end; i++) {
            risks[i] *= ock_target_weight(targets, sets->rows[i]);
            *(i < group->first + group->events ? &dying : &surviving) += risks[i];
        }
        logs += sum_denominators(group, targets->breslow, surviving, dying, &states[g]);
        at_risk = surviving + dying;
    }
    return logs + log(product);
}

static double evaluate(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures)
{
    const risk_sets *sets = targets->prepared;
    double *risks = curvatures + targets->rows, cumulative = 0;
    group_state *states = (group_state *)(risks + targets->rows);
    double loss = -shift_predictors(targets, linear, risks, states);
    OCK_ISA_PICK(ock_exponentials)(targets->rows, risks, 700, risks);
    loss += sum_risk_sets(targets, risks, states);
    for (size_t g = sets->count; g-- > 0;) {
        const tie_group *group = &sets->groups[g];
        cumulative += states[g].hazard[0];
        if (is_simple(targets, group)) {
            const size_t row = sets->rows[group->first];
            curvatures[row] = risks[group->first] * cumulative;
            residuals[row] = group->weight - curvatures[row];
            cumulative *= states[g].carried;
            continue;
        }
        for (size_t i = group->first; i < group->end; i++) {
            const size_t row = sets->rows[i];
            const bool event = i < group->first + group->events;
            curvatures[row] = risks[i] * (cumulative - (event ? states[g].hazard[1] : 0));
            residuals[row] = (event ? ock_target_weight(targets, row) : 0) - curvatures[row];
        }
        cumulative *= states[g].carried;
    }
    return 2 * loss;
}

/* The diagonal part, less a term of rank one for each event. */
static void hessian_apply(const ock_targets *targets, const double *curvatures, const double *in,
                          double *out)
{
    const risk_sets *sets = targets->prepared;
    const double *risks = curvatures + targets->rows;
    const group_state *states = (const group_state *)(risks + targets->rows);
    double total = 0, cumulative = 0;
    for (size_t g = 0; g < sets->count; g++) {
        total *= states[g].carried;
        for (size_t i = sets->groups[g].first; i < sets->groups[g].end; i++)
            total += risks[i] * in[sets->rows[i]];
        out[sets->rows[sets->groups[g].first]] = total; /* until the pass below reaches it */
    }
    for (size_t g = sets->count; g-- > 0;) {
        const tie_group *group = &sets->groups[g];
        const double *squares = states[g].squares, at_risk = out[sets->rows[group->first]];
        if (is_simple(targets, group)) {
            const size_t row = sets->rows[group->first];
            cumulative += squares[0] * at_risk;
            out[row] = curvatures[row] * in[row] - risks[group->first] * cumulative;
            cumulative *= states[g].carried;
            continue;
        }
        double dying = 0;
        for (size_t i = group->first; i < group->first + group->events; i++)
            dying += risks[i] * in[sets->rows[i]];
        cumulative += squares[0] * at_risk - squares[1] * dying;
        const double spared = squares[1] * at_risk - squares[2] * dying;
        for (size_t i = group->first; i < group->end; i++)
            out[sets->rows[i]] =
                curvatures[sets->rows[i]] * in[sets->rows[i]] -
                risks[i] * (cumulative - (i < group->first + group->events ? spared : 0));
        cumulative *= states[g].carried;
    }
}

/* An event gains if no row of its risk set moves up more than it does, and some row moves up less
 * (monotone likelihood; Bryson and Johnson 1981). */
static size_t count_separated(const ock_targets *targets, const double *direction, double tolerance)
{
    const risk_sets *sets = targets->prepared;
    double least = INFINITY, most = -INFINITY;
    size_t gaining = 0;
    for (const tie_group *group = sets->groups; group != sets->groups + sets->count; group++) {
        least = group->opens_stratum ? INFINITY : least;
        most = group->opens_stratum ? -INFINITY : most;
        for (size_t i = group->first; i < group->end; i++) {
            least = fmin(least, direction[sets->rows[i]]);
            most = fmax(most, direction[sets->rows[i]]);
        }
        for (size_t i = group->first; i < group->first + group->events; i++) {
            if (direction[sets->rows[i]] < most - tolerance)
                return 0;
            gaining += direction[sets->rows[i]] > least + tolerance;
        }
    }
    return gaining;
}

/* BIC counts the events, as R's does (Volinsky and Raftery 2000). */
static ock_likelihood_terms likelihood_terms(const ock_targets *targets)
{
    ock_likelihood_terms terms = {0};
    for (size_t i = 0; i < targets->rows; i++)
        terms.observations += targets->status[i] != 0;
    return terms;
}

/* Breslow's estimate or, with his ties, Efron's, as in R's survfit. */
static void log_baseline(const ock_targets *targets, const double *linear, const double *curvatures,
                         double *logs)
{
    const risk_sets *sets = targets->prepared;
    const group_state *states = (const group_state *)(curvatures + 2 * targets->rows);
    double largest = -INFINITY, cumulative = 0;
    for (const tie_group *group = sets->groups; group != sets->groups + sets->count; group++) {
        largest = largest_at_risk(sets, group, linear, largest);
        for (size_t i = group->first; i < group->end; i++)
            logs[sets->rows[i]] = -largest;
    }
    for (size_t g = sets->count; g-- > 0;) {
        cumulative += states[g].hazard[0];
        for (size_t i = sets->groups[g].first; i < sets->groups[g].end; i++)
            logs[sets->rows[i]] += log(cumulative);
        cumulative *= states[g].carried;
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
