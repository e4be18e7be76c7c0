/* The weights of the models at the foot of the tree. */
#include <math.h>

#include "select/inclusion/walk.h"

enum { CHAINS = 8 };

void OCK_ISA_NAME(ock_walk_set_gains)(walk *w)
{
    const double n = (double)w->tree->rows;
    for (size_t k = 0; k < w->gain_count; k++)
        for (size_t l = 0; l < LANES; l++) {
            const size_t terms = k % w->gain_stride + w->prefix_terms[l];
            const size_t size = k % w->gain_stride + k / w->gain_stride + w->prefix_size[l];
            const double gain =
                w->reference * exp((2 * w->tree->log_priors[terms] - (double)size * log(n)) / n);
            w->gains[k].at[l] = size <= w->tree->most_free ? gain : 0;
        }
}

/* Makes the model with this ratio the reference. */
static void rescale(walk *w, double ratio, size_t count, lanes *ratios)
{
    const double shrink = pow(ratio, -0.5 * (double)w->tree->rows);
    for (size_t i = 0; i < w->sum_count; i++) {
        EACH_LANE (l)
            w->sums[i].at[l] *= shrink;
    }
    for (size_t i = 0; i < count; i++) {
        EACH_LANE (l)
            ratios[i].at[l] /= ratio;
    }
    w->reference /= ratio;
    OCK_ISA_NAME(ock_walk_set_gains)(w);
}

/* Repeated squaring, in enough independent chains to keep the multipliers busy. */
OCK_INLINE void raise_chains(const vector *bases, size_t exponent, vector *powers)
{
    vector chain[CHAINS];
    for (size_t c = 0; c < CHAINS; c++)
        chain[c] = bases[c];
    for (int bit = 62 - __builtin_clzll(exponent); bit >= 0; bit--) {
        for (size_t c = 0; c < CHAINS; c++)
            chain[c] *= chain[c];
        if (exponent >> bit & 1)
            for (size_t c = 0; c < CHAINS; c++)
                chain[c] *= bases[c];
    }
    for (size_t c = 0; c < CHAINS; c++)
        powers[c] = chain[c];
}

/* Keeps the ratios' powers from overflowing, and from becoming slow denormals. */
OCK_INLINE void confine(walk *w, double largest, size_t count, lanes *ratios)
{
    if (largest > w->most_ratio)
        rescale(w, largest, count, ratios);
    const double least = w->least_ratio;
    for (size_t i = 0; i < count; i++) {
        EACH_LANE (l)
            ratios[i].at[l] = ratios[i].at[l] < least ? 0 : ratios[i].at[l];
    }
}

/* The ratios to the power n/2, which needs neither exp nor log. `count` is even. */
OCK_INLINE void weigh(const walk *w, size_t count, const lanes *ratios, lanes *weights)
{
    for (size_t v = 0; v < count * sizeof(lanes) / sizeof(vector); v += CHAINS)
        raise_chains((const vector *)ratios + v, w->tree->rows / 2, (vector *)weights + v);
    for (size_t i = 0; w->tree->rows % 2 == 1 && i < count; i++) {
        EACH_LANE (l)
            weights[i].at[l] *= sqrt(ratios[i].at[l]);
    }
}

OCK_INLINE double larger(double a, double b)
{
    return a > b ? a : b;
}

void OCK_ISA_NAME(ock_walk_leaf)(walk *w, const walk_node *at, lanes *sums)
{
    lanes ratios[2] = {0}, weights[2];
    double largest = 0;
#pragma omp simd reduction(max : largest)
    for (size_t l = 0; l < LANES; l++) {
        const double gain = w->gains[at->gain].at[l] * at->alive->at[l];
        ratios[0].at[l] = gain / larger(at->factor->at[l], w->tree->least_loss);
        largest = larger(largest, ratios[0].at[l]);
        w->models.at[l] += gain > 0 ? 1 : 0;
    }
    confine(w, largest, 2, ratios);
    weigh(w, 2, ratios, weights);
    *sums = weights[0];
}

/* Turns the reciprocal losses of a pair's four models into ratios, 0 where one is not allowed. */
OCK_INLINE void guard_pair(walk *w, const walk_node *at, lanes *ratios)
{
    const lanes *f = at->factor, *living = at->alive, *gains = w->gains + at->gain;
    const lanes *may_a = permitted(w, at->level, at->taken);
    const lanes *may_b = permitted(w, at->level + 1, at->taken);
    const lanes *may_both = permitted(w, at->level + 1, at->taken | 1ULL << at->level);
    const double aliased = w->tree->aliased_below;
    lanes *models = &w->models;
    double largest = 0;
#pragma omp simd reduction(max : largest)
    for (size_t l = 0; l < LANES; l++) {
        const double alive = living->at[l], alive_a = alive * may_a->at[l];
        const double d_b = f[3].at[l] + f[0].at[l] * f[1].at[l] * f[1].at[l];
        const double with_a = f[0].at[l] < aliased ? 0 : alive_a;
        const double with_b = (d_b < aliased ? 0 : alive) * may_b->at[l];
        const double with_both = (f[3].at[l] < aliased ? 0 : with_a) * may_both->at[l];
        const double none = ratios[0].at[l] *= gains[0].at[l] * alive;
        const double a = ratios[1].at[l] *= gains[1].at[l] * with_a;
        const double b = ratios[2].at[l] *= gains[1].at[l] * with_b;
        const double both = ratios[3].at[l] *= gains[2].at[l] * with_both;
        models->at[l] += (none > 0 ? alive : 0) + (a > 0 ? alive : 0) + (b > 0 ? alive : 0) +
                         (both > 0 ? alive : 0);
        largest = larger(largest, larger(larger(none, a), larger(b, both)));
    }
    confine(w, largest, 4, ratios);
}

/* One division serves four losses. Without guards to follow, it finishes the ratios too. */
OCK_INLINE void invert_losses(const walk *w, const lanes *losses, const lanes *gains, bool plain,
                              lanes *ratios)
{
    const double least = w->least_ratio;
    lanes shared;
    EACH_LANE (l)
        shared.at[l] =
            1 / ((losses[0].at[l] * losses[3].at[l]) * (losses[1].at[l] * losses[2].at[l]));
    EACH_LANE (l) {
        const double none = losses[0].at[l], a = losses[1].at[l], b = losses[2].at[l];
        const double both = losses[3].at[l];
        const double outer = shared.at[l] * (a * b), inner = shared.at[l] * (none * both);
        const double gain_one = inner * gains[1].at[l];
        ratios[0].at[l] = plain ? larger(outer * (both * gains[0].at[l]), least) : outer * both;
        ratios[1].at[l] = plain ? larger(gain_one * b, least) : inner * b;
        ratios[2].at[l] = plain ? larger(gain_one * a, least) : inner * a;
        ratios[3].at[l] = plain ? larger(outer * (none * gains[2].at[l]), least) : outer * none;
    }
}

/* The last two columns, a and b, in closed form. The models are: none, a, b, both. The loops are
 * short so that many lanes' divisions are under way at once. */
OCK_INLINE void weigh_pair(walk *w, const walk_node *at, bool plain, lanes *sums)
{
    const lanes *d_a = at->factor, *ab = d_a + 1, *ay = d_a + 2, *d_b = d_a + 3, *by = d_a + 4;
    const lanes *loss = d_a + 5;
    const double least = w->tree->least_loss;
    lanes losses[4], ratios[4], weights[4], slope_b;
    EACH_LANE (l) {
        const double pull = d_a->at[l] * ab->at[l], gap = ay->at[l] - ab->at[l] * by->at[l];
        const double inverse = 1 / (d_b->at[l] + pull * ab->at[l]), by_b = d_b->at[l] * by->at[l];
        losses[3].at[l] = larger(loss->at[l], least);
        losses[2].at[l] = loss->at[l] + d_a->at[l] * d_b->at[l] * gap * gap * inverse;
        losses[1].at[l] = loss->at[l] + by_b * by->at[l];
        losses[0].at[l] = losses[1].at[l] + d_a->at[l] * ay->at[l] * ay->at[l];
        slope_b.at[l] = (by_b + pull * ay->at[l]) * inverse;
    }
    for (size_t i = 0; !plain && i < 3; i++) {
        EACH_LANE (l)
            losses[i].at[l] = larger(losses[i].at[l], least);
    }
    invert_losses(w, losses, w->gains + at->gain, plain, ratios);
    if (!plain)
        guard_pair(w, at, ratios);
    weigh(w, 4, ratios, weights);
    EACH_LANE (l) {
        const double both = weights[3].at[l], with_a = weights[1].at[l] + both;
        const double b_after_a = both * by->at[l], b = weights[2].at[l];
        sums[0].at[l] = with_a * ay->at[l] - ab->at[l] * b_after_a;
        sums[1].at[l] = with_a;
        sums[2].at[l] = b_after_a + b * slope_b.at[l];
        sums[3].at[l] = both + b;
        sums[4].at[l] = with_a + b + weights[0].at[l];
    }
}

void OCK_ISA_NAME(ock_walk_pair)(walk *w, const walk_node *at, lanes *sums)
{
    if (w->tree->plain)
        weigh_pair(w, at, true, sums);
    else
        weigh_pair(w, at, false, sums);
}
