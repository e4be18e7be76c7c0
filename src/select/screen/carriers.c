#include "select/screen/carriers.h"

#include <math.h>

#include "base/util.h"

enum { ROWS_PER_CARRIER = 20, MOST_CARRIERS = 2048, PROBES = 33, MOST_ITERATIONS = 100 };

/* The kept coefficients are held fixed only with this many rows, and if the carriers' residuals
 * come to at most this share of the rarer class. Each limits how far they would have moved. */
enum { FEWEST_ROWS_TO_HOLD = 2000 };
static const double MOST_SHARE_TO_HOLD = 0.1;

size_t ock_most_carriers(const ock_null *null)
{
    return ock_min(MOST_CARRIERS, null->sample.count / ROWS_PER_CARRIER);
}

ock_carriers ock_carriers_make(const ock_null *null, ock_arena *arena)
{
    return (ock_carriers){.positions = OCK_NEW(arena, size_t, ock_most_carriers(null)),
                          .excesses = OCK_NEW(arena, double, ock_most_carriers(null))};
}

/* The value that most of some evenly spaced rows have, if any (Boyer and Moore 1981). */
static double commonest_value(size_t count, const double *values)
{
    double candidate = 0;
    for (size_t probe = 0, lead = 0; probe < PROBES; probe++) {
        const double value = values[probe * count / PROBES];
        if (isnan(value))
            continue;
        candidate = lead == 0 ? value : candidate;
        lead = value == candidate ? lead + 1 : lead - 1;
    }
    return candidate;
}

void ock_carriers_find(const ock_null *null, const double *values, ock_carriers *carriers)
{
    const size_t n = null->sample.count, most = ock_most_carriers(null);
    const double origin = carriers->origin = commonest_value(n, values);
    size_t count = 0;
    carriers->count = 0;
    for (size_t i = 0; i < n; i++) {
        if (!islessgreater(values[i], origin))
            continue;
        if (count == most)
            return;
        carriers->positions[count] = i;
        carriers->excesses[count++] = values[i] - origin;
    }
    carriers->count = count;
}

bool ock_carriers_separate(const ock_null *null, const ock_carriers *carriers)
{
    size_t rising = 0;
    for (size_t c = 0; c < carriers->count; c++)
        rising += (carriers->excesses[c] > 0) == (null->kept.response[carriers->positions[c]] != 0);
    return carriers->count > 0 && (rising == 0 || rising == carriers->count);
}

/* With one coefficient, Firth's term of the score is half the log information's derivative. The
 * steps are Newton's, kept short and inside the bracket that the score's signs have shown. */
double ock_carriers_slope(const ock_null *null, const ock_carriers *carriers, double *se)
{
    const bool firth = ock_carriers_separate(null, carriers);
    double slope = 0, low = -INFINITY, high = INFINITY, moved = 1;
    for (int iteration = 0; iteration < MOST_ITERATIONS && moved > 1e-9; iteration++) {
        double score = 0, information = 0, skew = 0, bend = 0, reach = 0;
        for (size_t c = 0; c < carriers->count; c++) {
            const size_t i = carriers->positions[c];
            const double x = carriers->excesses[c], weight = ock_sample_weight(&null->sample, i);
            const double mean = null->kept.family->mean(null->linear[i] + slope * x);
            const double curvature = weight * x * x * mean * (1 - mean);
            score += weight * x * (null->kept.response[i] - mean);
            information += curvature;
            skew += curvature * x * (0.5 - mean);
            bend += curvature * x * x * (0.5 - 3 * mean * (1 - mean));
            reach = fabs(x) > reach ? fabs(x) : reach;
        }
        *se = 1 / sqrt(information);
        const double pull = firth ? skew / information : 0;
        const double added = firth ? 2 * pull * pull - bend / information : 0;
        const double change = (score + pull) / (information + fmax(added, 0));
        *(change > 0 ? &low : &high) = slope;
        double next = slope + copysign(fmin(fabs(change), 2 / reach), change);
        next = next >= low && next <= high ? next : (low + high) / 2;
        moved = fabs(next - slope) * reach;
        slope = next;
    }
    return slope;
}

bool ock_estimate_by_carriers(const ock_null *null, const ock_carriers *carriers, ock_test *test)
{
    if (!ock_null_tests_by_score(null) || !ock_null_is_variant(null, test->column) ||
        null->fit.models->flags || test->rows < FEWEST_ROWS_TO_HOLD ||
        !ock_carriers_separate(null, carriers))
        return false;
    double residual = 0;
    for (size_t c = 0; c < carriers->count; c++) {
        const size_t i = carriers->positions[c];
        residual += ock_sample_weight(&null->sample, i) *
                    (null->kept.response[i] - null->kept.family->mean(null->linear[i]));
    }
    if (fabs(residual) > MOST_SHARE_TO_HOLD * null->rarer_weight)
        return false;
    test->estimate = ock_carriers_slope(null, carriers, &test->se);
    test->flags |= OCK_TEST_FIRTH;
    return true;
}
