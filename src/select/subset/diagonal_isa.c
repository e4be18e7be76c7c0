/* Maximises the diagonal bound over w, and draws its conclusions. Losses are in units of the widest
 * gap. In the relaxed model each column is taken with a share between 0 and 1. */
#include "select/subset/diagonal.h"

#include <float.h>

#include "base/util.h"

/* Steps with no start, after new scales, and with the old ones. */
enum { COLD_STEPS = 30, FRESH_STEPS = 5, WARM_STEPS = 3 };
/* Scales are reused until a column has been left out, or this many have been taken in. */
enum { SCALES_LIFE = 4 };

static const float DAMPING = 0.85F;

typedef struct {
    ock_scaled v;
    const ock_diagonal_task *task;
    floats *slopes, *dual, *rest; /* β, w and β - Vw, scaled */
    floats *gains;
    floats *sizes; /* with groups: of the midpoints, as root mean squares over each term */
    float level;   /* the √gain that parts the columns taken from those dropped */
    float base;    /* -w'Ww, less its possible error */
} relaxation;

static void load_start(relaxation *self)
{
    const ock_inverse *inverse = self->v.inverse;
    const double unit = sqrt(self->task->widest);
    for (size_t v = 0; v < self->v.vectors; v++) {
        const floats scale = self->v.scales[v] / self->v.roots[v];
        self->slopes[v] = load_vector(inverse, OCK_V_RESPONSE, v) * (float)(1 / unit) * scale;
        self->dual[v] =
            floats_where(scale > 0, load_vector(inverse, OCK_DUAL, v) * (float)(1 / unit) / scale);
    }
    self->level = inverse->level > 0 ? (float)(inverse->level / unit)
                                     : 1 / sqrtf((float)(self->task->free - self->task->low));
}

/* The point that a step starts from, and the share that goes with it, before clamping, plus 1. */
OCK_INLINE floats midpoint(const relaxation *self, size_t v)
{
    return self->rest[v] + 0.5F * self->dual[v];
}

OCK_INLINE floats size_at(const relaxation *self, size_t v)
{
    return self->task->groups ? self->sizes[v] : floats_abs(midpoint(self, v));
}

/* Gives each column of a term their sum or, rounded down, their mean. */
static void pool(const uint16_t *groups, float *values, bool mean)
{
    for (size_t width; (width = *groups++) > 0; groups += width) {
        float sum = 0;
        for (size_t i = 0; i < width; i++)
            sum += values[groups[i]];
        sum *= mean ? (1 - FLT_EPSILON * (float)(width + 2)) / (float)width : 1;
        for (size_t i = 0; i < width; i++)
            values[groups[i]] = sum;
    }
}

/* Pools the gains and the sizes. Returns Σ min(gain, level²). */
static float pool_terms(const relaxation *self)
{
    for (size_t v = 0; v < self->v.vectors; v++)
        self->sizes[v] = midpoint(self, v) * midpoint(self, v);
    pool(self->task->groups, (float *)self->sizes, true);
    pool(self->task->groups, (float *)self->gains, true);
    floats capped = {0};
    for (size_t v = 0; v < self->v.vectors; v++) {
        self->sizes[v] = floats_sqrt(self->sizes[v]);
        capped += floats_min(self->gains[v], floats_all(self->level * self->level));
    }
    return floats_sum(capped);
}

OCK_INLINE floats ratio_at(const relaxation *self, size_t v)
{
    return size_at(self, v) * (2 / self->level);
}

OCK_INLINE floats share_of(floats ratio)
{
    return floats_min(floats_max(ratio - 1, floats_all(0)), floats_all(1));
}

static void save_start(const relaxation *self)
{
    ock_inverse *inverse = self->v.inverse;
    const double unit = sqrt(self->task->widest);
    for (size_t v = 0; v < self->v.vectors; v++) {
        const floats share = share_of(ratio_at(self, v));
        store_vector(inverse, OCK_DUAL, v,
                     self->dual[v] * self->v.scales[v] / self->v.roots[v] * (float)unit);
        store_vector(inverse, OCK_DOUBT, v,
                     0.5F * (load_vector(inverse, OCK_DOUBT, v) + share * (1 - share)));
    }
    inverse->level = self->level * unit;
}

/* Sets the gains at the current w. Returns Σ min(gain, level²) - w'Ww, from which level² for each
 * column taken leaves a lower bound. */
static float evaluate(relaxation *self)
{
    const ock_scaled *scaled = &self->v;
    for (size_t v = 0; v < scaled->vectors; v++)
        scaled->work[v] = self->dual[v] * scaled->scales[v];
    multiply(scaled, scaled->work, scaled->other);
    const floats cut = floats_all(self->level * self->level);
    const float count = (float)scaled->count, error = FLT_EPSILON * count * (8 + count / 16);
    floats base = {0}, capped = {0};
    for (size_t v = 0; v < scaled->vectors; v++) {
        const floats pull = scaled->other[v] * scaled->scales[v], dual = self->dual[v];
        const floats rest = self->slopes[v] - pull, gain = (rest + dual) * (rest + dual);
        self->rest[v] = rest;
        self->gains[v] = gain;
        base += dual * (pull - (1 + 2 * error) * dual);
        capped += floats_min(gain, cut);
    }
    self->base = floats_sum(base) - error;
    return self->base + (self->task->groups ? pool_terms(self) : floats_sum(capped));
}

/* A Newton step to the level at which the shares add up to a number in the range. Within the
 * range, the best level is that of the gaps' slope. */
static void adjust_level(relaxation *self, float slope_level)
{
    floats taken = {0}, rate = {0};
    for (size_t v = 0; v < self->v.vectors; v++) {
        const floats ratio = ratio_at(self, v);
        taken += share_of(ratio);
        rate += floats_where((ratio > 1) & (ratio < 2), ratio);
    }
    const float sum = floats_sum(taken), step = self->level / (floats_sum(rate) + 1);
    const float most = self->level + (sum - (float)self->task->low) * step;
    const float least = self->level + (sum - (float)self->task->high) * step;
    self->level = clamp(clamp(slope_level, least, most), 0.7F * self->level, 1.5F * self->level);
}

/* One damped step of all coordinates at once. It is stable because V and W both have norm at most
 * 1, as in the splitting of Douglas and Rachford. */
static void improve(const relaxation *self)
{
    for (size_t v = 0; v < self->v.vectors; v++) {
        const floats point = midpoint(self, v), size = size_at(self, v);
        const floats half = floats_max(floats_min(size, self->level - size), floats_all(0));
        floats target = floats_with_sign(half, point);
        if (self->task->groups)
            target = half * point / (size + FLT_MIN);
        self->dual[v] += DAMPING * (2 * target - self->dual[v]);
    }
}

static float gap_at(const relaxation *self, size_t taken)
{
    return (float)(self->task->gaps[taken] * (1 / self->task->widest));
}

/* Returns true as soon as the whole range is closed. */
static bool iterate(relaxation *self, int steps)
{
    const size_t low = self->task->low, high = self->task->high;
    const float fall = gap_at(self, low) - gap_at(self, high);
    const float slope_level = fall > 0 ? sqrtf(fall / (float)(high - low)) : 0;
    for (int step = 0;; step++) {
        const float bound = evaluate(self), cut = self->level * self->level * (1 + 1e-5F);
        size_t taken = low;
        while (taken <= high && bound - cut * (float)taken > gap_at(self, taken))
            taken++;
        if (taken > high || step == steps)
            return taken > high;
        adjust_level(self, slope_level);
        if (step == 0)
            adjust_level(self, slope_level);
        improve(self);
    }
}

/* Sorts the gains downwards by counting, for each, those above it. The slot replaces a gain's last
 * bits, so that none are equal; they are rounded down, which only weakens the bound. */
static const float *sort_gains(const relaxation *self)
{
    const size_t count = self->v.count, vectors = self->v.vectors;
    float_marks *keys = (float_marks *)self->v.work, *ranks = (float_marks *)self->v.other;
    const int32_t *key_of = (int32_t *)keys, *rank_of = (int32_t *)ranks;
    const int32_t bits = (int32_t)(UINT32_MAX >> __builtin_clz((unsigned)(vectors * FLOATS)));
    float *sorted = (float *)self->v.factor, *gains = (float *)self->gains;
    for (size_t v = 0; v < vectors; v++) {
        self->gains[v] = (floats)((float_marks)self->gains[v] & ~bits);
        keys[v] = (float_marks)self->gains[v] | (lane_numbers() + (int32_t)(v * FLOATS));
    }
    for (size_t v = 0; v < vectors; v++) {
        float_marks above = {0};
#pragma GCC unroll 4
        for (size_t j = 0; j < count; j++)
            above -= keys[v] < key_of[j];
        ranks[v] = above;
    }
    for (size_t j = 0; j < count; j++)
        sorted[rank_of[j]] = gains[j];
    return sorted;
}

/* Closes sizes, and finds the gains beyond which a column cannot change sides at any that is left.
 */
static ock_diagonal_result conclude(const relaxation *self)
{
    const ock_diagonal_task *task = self->task;
    const float *sorted = sort_gains(self);
    ock_diagonal_result result = {
        .low = task->high + 1, .gains = (float *)self->gains, .out_below = INFINITY};
    float rise = self->base;
#pragma omp simd reduction(+ : rise)
    for (size_t rank = task->high + 1; rank < task->free; rank++)
        rise += sorted[rank];
    for (size_t taken = task->high + 1; taken-- > task->low;) {
        rise += sorted[taken];
        const float slack = gap_at(self, taken) - rise;
        if (slack < 0)
            continue;
        if (result.low > task->high) {
            result.high = taken;
            result.rise = rise > 0 ? rise * task->widest : 0;
        }
        result.low = taken;
        const float above = sorted[taken] + slack;
        const float below = taken > 0 ? sorted[taken - 1] - slack : INFINITY;
        result.in_above = above > result.in_above ? above : result.in_above;
        result.out_below = below < result.out_below ? below : result.out_below;
    }
    return result;
}

/* The column with the largest slope in the relaxed model, with a lean towards collinear ones, whose
 * removal strengthens the bound on the others. The powers were found by experiment. */
static size_t pick_slot(const relaxation *self, const ock_diagonal_result *result)
{
    const ock_scaled *scaled = &self->v;
    float_marks decided = {0}, best = {0};
    for (size_t v = 0; v < scaled->vectors; v++) {
        const floats scale = scaled->scales[v];
        const floats root_inflation =
            floats_sqrt(floats_abs(load_vector(scaled->inverse, OCK_A_DIAGONAL, v))) *
            scaled->roots[v];
        scaled->work[v] = self->rest[v] * self->rest[v] / (scale * scale * scale) * root_inflation *
                          floats_sqrt(root_inflation);
    }
    if (self->task->groups)
        pool(self->task->groups, (float *)scaled->work, false);
    for (size_t v = 0; v < scaled->vectors; v++) {
        const floats scale = scaled->scales[v], gain = self->gains[v], merit = scaled->work[v];
        /* As integers, positive floats keep their order, and their last bits can hold the slot. */
        const float_marks key = ((float_marks)(merit + FLT_MIN) & -OCK_MOST_INVERTED & INT32_MAX) |
                                (lane_numbers() + (int32_t)(v * FLOATS));
        best ^= (best ^ key) & (scale > 0) & (key > best);
        decided |= (scale > 0) & ((gain > result->in_above) | (gain < result->out_below));
    }
    int32_t most = 0;
    for (size_t lane = 0; lane < FLOATS; lane++)
        most = best[lane] > most ? best[lane] : most;
    return float_bits(decided) ? OCK_NONE : (size_t)most % OCK_MOST_INVERTED;
}

ock_diagonal_result OCK_ISA_NAME(ock_diagonal_bound)(const ock_diagonal_task *task)
{
    ock_inverse *inverse = task->inverse;
    const size_t count = inverse->frame.order, vectors = inverse->frame.stride / FLOATS;
    floats *room = task->scratch;
    relaxation self = {.v = {.inverse = inverse,
                             .count = count,
                             .vectors = vectors,
                             .roots = room,
                             .scales = room + vectors,
                             .zeros = room + 2 * vectors,
                             .work = room + 3 * vectors,
                             .other = room + 4 * vectors,
                             .correlations = room + 10 * vectors,
                             .factor = room + (10 + count) * vectors},
                       .task = task,
                       .slopes = room + 5 * vectors,
                       .dual = room + 6 * vectors,
                       .rest = room + 7 * vectors,
                       .gains = room + 8 * vectors,
                       .sizes = room + 9 * vectors};
    const bool reuse = task->free > inverse->scaled_for;
    OCK_ISA_NAME(ock_scale_inverse)(&self.v, reuse);
    if (!reuse)
        inverse->scaled_for = task->free - ock_min(task->free, SCALES_LIFE);
    load_start(&self);
    if (iterate(&self, inverse->level == 0 ? COLD_STEPS : reuse ? WARM_STEPS : FRESH_STEPS))
        return (ock_diagonal_result){.low = 1, .high = 0};
    save_start(&self);
    ock_diagonal_result result = conclude(&self);
    result.pick = pick_slot(&self, &result);
    return result;
}
