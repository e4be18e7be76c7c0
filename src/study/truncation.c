/* The probes cut the line into gaps. Each new probe goes into the gap whose doubt matters most to
 * the p-value or to either end of the interval. */
#include "study/truncation.h"

#include <math.h>

#include "base/util.h"
#include "prob/tails.h"
#include "prob/truncated.h"

/* In standard errors: the spacing of probes within NEAR of the statistic or of 0, beyond which it
 * grows in proportion; how far out they go; and the narrowest gap that is split. */
static const double SPACING = 0.5, NEAR = 3, FARTHEST = 16, NARROWEST = 1e-6;
/* The share of a tail's probability that may rest on one unprobed gap, or on one that holds an edge
 * of the set. These trade reruns for digits. */
static const double UNPROBED_DOUBT = 0.003, EDGE_DOUBT = 0.02;
/* A p-value below the first needs a tenth of that accuracy, and one below the second none. */
static const double SMALL_P = 1e-4, TINY_P = 1e-15;

enum { FIRST_PROBES = 6 }; /* on each side, which every statistic needs */
enum { BELOW, ABOVE, SIDES };
enum { MOST_GAPS = OCK_MOST_PROBES + 2 };

typedef struct {
    double at;
    bool holds;
} probe;

typedef struct {
    size_t count;
    ock_interval parts[MOST_GAPS];
} region;

typedef struct {
    const ock_truncated *statistic;
    size_t count;
    probe probes[MOST_GAPS];            /* ascending; the observed value is one */
    region known[SIDES], widest[SIDES]; /* the set on each side, without and with unprobed gaps */
} survey;

static double distance(const survey *self, double at)
{
    return fmin(fabs(at), fabs(at - self->statistic->value));
}

static double spacing(const survey *self, double at)
{
    return isinf(at) ? 0 : SPACING * fmax(1, distance(self, at) / NEAR);
}

/* The gap before probe `index`. */
static ock_interval gap_at(const survey *self, size_t index)
{
    const double start = self->statistic->width ? 0 : -INFINITY;
    return (ock_interval){index > 0 ? self->probes[index - 1].at : start,
                          index < self->count ? self->probes[index].at : INFINITY};
}

static bool is_unprobed(const survey *self, size_t index)
{
    const ock_interval gap = gap_at(self, index);
    return index == 0 || index == self->count ||
           gap.to - gap.from > 1.001 * fmax(spacing(self, gap.from), spacing(self, gap.to));
}

static void extend(region *set, ock_interval part)
{
    if (set->count > 0 && set->parts[set->count - 1].to == part.from)
        set->parts[set->count - 1].to = part.to;
    else
        set->parts[set->count++] = part;
}

/* An edge is put midway between the probes that enclose it. */
static void outline(survey *self)
{
    for (int side = 0; side < SIDES; side++)
        self->known[side].count = self->widest[side].count = 0;
    for (size_t i = 0; i <= self->count; i++) {
        const ock_interval gap = gap_at(self, i);
        const int side = gap.from >= self->statistic->value;
        if (is_unprobed(self, i)) {
            extend(&self->widest[side], gap);
        } else if (self->probes[i - 1].holds || self->probes[i].holds) {
            const double middle = (gap.from + gap.to) / 2;
            const ock_interval part = {self->probes[i - 1].holds ? gap.from : middle,
                                       self->probes[i].holds ? gap.to : middle};
            extend(&self->known[side], part);
            extend(&self->widest[side], part);
        }
    }
}

typedef struct {
    double tail, whole; /* log probabilities */
} masses;

/* The set that makes the tail on this side most likely. */
static masses masses_of(const survey *self, ock_law law, int side)
{
    const region *tail = &self->widest[side], *rest = &self->known[!side];
    const double beyond = ock_log_mass(law, tail->parts, tail->count);
    return (masses){beyond, ock_log_sum(beyond, ock_log_mass(law, rest->parts, rest->count))};
}

static double log_tail(const survey *self, ock_law law, int side)
{
    const masses found = masses_of(self, law, side);
    return found.tail - found.whole;
}

static int smaller_tail(const survey *self, ock_law law)
{
    return law.width || log_tail(self, law, ABOVE) <= log_tail(self, law, BELOW) ? ABOVE : BELOW;
}

static double log_p_under(const survey *self, ock_law law)
{
    return fmin(0, log_tail(self, law, smaller_tail(self, law)) + (law.width ? 0 : M_LN2));
}

/* An estimated variance is allowed for by widening the law until, without truncation, the test at
 * the same level would be Student's or Fisher's. The p-value is the level at which that test just
 * rejects. */
static double log_p_of(const survey *self)
{
    const ock_truncated *statistic = self->statistic;
    const double width = (double)ock_max(statistic->width, 1);
    ock_law law = {.scale = 1, .width = statistic->width};
    if (isinf(statistic->df))
        return log_p_under(self, law);
    double low = 0, high = 2 * fabs(statistic->value) + 40, log_level = 0;
    while (high - low > 1e-10 * fmax(high, 1)) {
        const double critical = (low + high) / 2;
        log_level = ock_f_log_p(critical * critical / width, width, statistic->df);
        law.scale = fmin(1, ock_chi_quantile(log_level, width) / critical);
        *(law.scale > 0 && log_p_under(self, law) > log_level ? &high : &low) = critical;
    }
    return log_level;
}

/* The law at the mean that leaves half of the level in the tail on this side. */
static ock_law limit_of(const survey *self, int side, double accuracy)
{
    const ock_truncated *statistic = self->statistic;
    const double share = statistic->level / 2, sign = side == ABOVE ? -1 : 1, longest = 1e7;
    ock_law law = {.scale = ock_normal_quantile(share) / ock_t_quantile(share, statistic->df)};
    double near = -INFINITY, far = INFINITY; /* distances that are too short, and long enough */
    for (double reach = 2, stride = 1; far - near > accuracy; stride *= 2) {
        law.mean = statistic->value + sign * reach;
        *(log_tail(self, law, side) > log(share) ? &near : &far) = reach;
        if (fabs(reach) > longest)
            break;
        reach = isinf(far) ? near + stride : isinf(near) ? far - stride : (near + far) / 2;
    }
    law.mean = statistic->value + sign * far;
    return law;
}

/* Where to probe a gap: NaN if nowhere. An unprobed one is entered where the law is densest. */
static double place_in(const survey *self, size_t index, ock_law law)
{
    const ock_interval gap = gap_at(self, index);
    if (gap.to - gap.from < NARROWEST)
        return NAN;
    const double middle = (gap.from + gap.to) / 2;
    if (!is_unprobed(self, index))
        return self->probes[index - 1].holds != self->probes[index].holds ? middle : NAN;
    const double first = gap.from + spacing(self, gap.from), last = gap.to - spacing(self, gap.to);
    const double mode = law.mean + sqrt((double)law.width);
    double at = first < last ? fmin(fmax(mode, first), last) : middle;
    const double origin = self->statistic->value; /* of a lattice, which wastes no probes */
    const double even = origin + SPACING * round((at - origin) / SPACING);
    at = even > gap.from + NARROWEST && even < gap.to - NARROWEST ? even : at;
    if (distance(self, at) <= FARTHEST)
        return at;
    const double end = fabs(at - first) < fabs(at - last) ? first : last;
    return distance(self, end) <= FARTHEST ? end : NAN;
}

typedef struct {
    double at, urgency; /* the log of its doubt over what is allowed */
} candidate;

static void consider(const survey *self, ock_law law, int side, double slack, candidate *best)
{
    if (isinf(law.mean))
        return;
    const masses found = masses_of(self, law, side);
    for (size_t i = 0; i <= self->count; i++) {
        const ock_interval gap = gap_at(self, i);
        const double at = place_in(self, i, law);
        if (isnan(at))
            continue;
        const bool in_tail = (gap.from >= self->statistic->value) == side;
        const double urgency = ock_log_mass(law, &gap, 1) - (in_tail ? found.tail : found.whole) -
                               log(slack * (is_unprobed(self, i) ? UNPROBED_DOUBT : EDGE_DOUBT));
        /* Rounding must not choose between the two sides of a symmetric set. */
        if (urgency > best->urgency + 1e-4)
            *best = (candidate){at, urgency};
    }
}

/* NaN when no doubt is left that matters. */
static double next_probe(const survey *self)
{
    const ock_law null = {.scale = 1, .width = self->statistic->width};
    const double log_p = log_p_under(self, null);
    candidate best = {NAN, 0};
    for (int side = 0; !null.width && side < SIDES; side++)
        consider(self, limit_of(self, side, 1.0 / 64), side, 1, &best);
    if (log_p > log(TINY_P))
        consider(self, null, smaller_tail(self, null), log_p < log(SMALL_P) ? 10 : 1, &best);
    return best.at;
}

static ock_status add_probe(survey *self, double at, ock_error *error)
{
    probe made = {.at = at};
    OCK_TRY(self->statistic->holds(self->statistic->context, at, &made.holds, error));
    size_t place = self->count++;
    for (; place > 0 && self->probes[place - 1].at > at; place--)
        self->probes[place] = self->probes[place - 1];
    self->probes[place] = made;
    outline(self);
    return OCK_OK;
}

ock_status ock_condition(const ock_truncated *statistic, ock_conditional *found, ock_error *error)
{
    const double value = statistic->value;
    survey self = {statistic, .count = 1, .probes = {{value, true}}};
    for (int i = 1; i <= FIRST_PROBES; i++) {
        OCK_TRY(add_probe(&self, value + i * SPACING, error));
        if (!statistic->width || value > i * SPACING)
            OCK_TRY(add_probe(&self, value - i * SPACING, error));
    }
    if (statistic->width && value <= SPACING)
        OCK_TRY(add_probe(&self, value / 2, error));
    for (double at; self.count <= OCK_MOST_PROBES && !isnan(at = next_probe(&self));)
        OCK_TRY(add_probe(&self, at, error));
    *found = (ock_conditional){log_p_of(&self), NAN, NAN, self.count - 1};
    if (!statistic->width) {
        found->lower = limit_of(&self, ABOVE, 1e-8).mean;
        found->upper = limit_of(&self, BELOW, 1e-8).mean;
    }
    return OCK_OK;
}
