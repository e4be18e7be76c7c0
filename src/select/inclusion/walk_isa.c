/* Sums over all models below some nodes of the tree, at a constant cost for each model.
 *
 * Taking a term leaves the rest of the triangular factor as it is. Leaving it rotates the term's
 * rows into the rest, without square roots (Gentleman 1973). A model is at most p rotations from
 * the data, so errors do not build up as they would along a Gray code. On the way back a column's
 * slope is linear in the later ones, so one back-substitution serves a whole subtree's weighted
 * sums. A node with m columns below it costs O(m²), and there are 2^-m such nodes to a model. */
#include <math.h>
#include <string.h>

#include "select/inclusion/walk.h"
#include "work/work.h"

enum { POLL_LEVELS = 12 };

static size_t triangle(size_t order)
{
    return order * (order + 1) / 2;
}

static size_t columns_from(const walk *w, size_t level)
{
    return w->tree->free - w->tree->levels[level].first;
}

/* `to` becomes the factor `from` with one more weighted row. They may be the same. */
OCK_INLINE void rotate_in(size_t order, const lanes *row, const lanes *weight, const lanes *from,
                          lanes *to, lanes *rest)
{
    lanes left;
    for (size_t i = 0; i + 1 < order; i++) {
        for (size_t v = 0; v < VECTORS; v++) {
            const vector head = row[i].in[v], pull = weight->in[v] * head;
            const vector before = from->in[v], after = before + pull * head, inverse = 1 / after;
            const vector sine = pull * inverse, cosine = before * inverse;
            to->in[v] = after;
            left.in[v] = weight->in[v] * cosine;
            for (size_t j = i + 1; j < order; j++) {
                const vector entry = from[j - i].in[v], value = row[j].in[v];
                to[j - i].in[v] = cosine * entry + sine * value;
                rest[j].in[v] = value - head * entry;
            }
        }
        from += order - i;
        to += order - i;
        row = rest;
        weight = &left;
    }
    EACH_LANE (l)
        to->at[l] = from->at[l] + weight->at[l] * row[order - 1].at[l] * row[order - 1].at[l];
}

/* Adds the column that heads `row` to the sums of the `later` columns, which follow its own. */
OCK_INLINE void substitute(size_t later, const lanes *row, lanes *sums)
{
    EACH_LANE (l) {
        const double weight = sums[2 * later + 2].at[l];
        sums[0].at[l] = weight * row[later + 1].at[l];
        sums[1].at[l] = weight;
    }
    for (size_t j = 1; j <= later; j++) {
        EACH_LANE (l)
            sums[0].at[l] -= row[j].at[l] * sums[2 * j].at[l];
    }
}

OCK_INLINE void substitute_term(size_t width, size_t later, const lanes *below, lanes *sums)
{
    for (size_t c = width; c-- > 0; later++) {
        below -= later + 2;
        substitute(later, below, sums + 2 * c);
    }
}

/* Where the level's term may be taken. False if that is nowhere. */
static bool admit(const walk *w, const walk_node *at, lanes *alive)
{
    const lanes *row = at->factor, *may = permitted(w, at->level, at->taken);
    const size_t order = columns_from(w, at->level) + 1;
    double count = 0;
    for (size_t c = 0; c < w->tree->levels[at->level].width; row += order - c++) {
        const lanes *before = c == 0 ? at->alive : alive;
        count = 0;
#pragma omp simd reduction(+ : count)
        for (size_t l = 0; l < LANES; l++) {
            const double allowed = before->at[l] * may->at[l];
            alive->at[l] = row->at[l] < w->tree->aliased_below ? 0 : allowed;
            count += alive->at[l];
        }
    }
    return count > 0;
}

static void visit(walk *w, const walk_node *at, lanes *sums);

/* Sums are added in pairs, branch to branch, so their error grows with p and not with 2^p. */
OCK_INLINE void branch(walk *w, const walk_node *at, size_t width, size_t later, lanes *sums)
{
    const lanes *below = at->factor + triangle(width + later + 1) - triangle(later + 1);
    const level_space *space = &w->space[at->level];
    lanes alive;
    if (w->tree->plain || admit(w, at, &alive)) {
        const walk_node taken = {at->level + 1, at->gain + 1 + (width - 1) * w->gain_stride,
                                 at->taken | 1ULL << at->level, below,
                                 w->tree->plain ? at->alive : &alive};
        visit(w, &taken, sums + 2 * width);
        substitute_term(width, later, below, sums);
    } else {
        memset(sums, 0, (2 * (width + later) + 1) * sizeof *sums);
    }
    const lanes *row = at->factor;
    for (size_t c = 0; c < width; row += width + later + 1 - c++)
        rotate_in(later + 1, row + width - c, row, c == 0 ? below : space->without, space->without,
                  w->row);
    visit(w, &(walk_node){at->level + 1, at->gain, at->taken, space->without, at->alive},
          space->sums);
    for (size_t i = 0; i <= 2 * later; i++) {
        EACH_LANE (l)
            sums[2 * width + i].at[l] += space->sums[i].at[l];
    }
}

/* Most nodes are near the leaves, so those get loops of known length. */
static void visit(walk *w, const walk_node *at, lanes *sums)
{
    if (at->level + POLL_LEVELS == w->tree->level_count && w->status == OCK_OK)
        w->status = ock_check_stop(w->error);
    if (w->status != OCK_OK)
        return;
    const size_t width = w->tree->levels[at->level].width;
    const size_t later = columns_from(w, at->level) - width;
    if (at->level == w->pair_level)
        OCK_ISA_NAME(ock_walk_pair)(w, at, sums);
    else if (width == 0)
        OCK_ISA_NAME(ock_walk_leaf)(w, at, sums);
    else if (width == 1 && later == 2)
        branch(w, at, 1, 2, sums);
    else if (width == 1 && later == 3)
        branch(w, at, 1, 3, sums);
    else if (width == 1 && later == 4)
        branch(w, at, 1, 4, sums);
    else
        branch(w, at, width, later, sums);
}

/* Takes or leaves a level's term as each lane's prefix says, in place. Returns the factor below. */
static lanes *follow_prefix(walk *w, size_t level, const lanes *taken, lanes *factor, lanes *alive)
{
    const size_t width = w->tree->levels[level].width, later = columns_from(w, level + 1);
    lanes *below = factor + triangle(width + later + 1) - triangle(later + 1);
    const lanes *row = factor;
    for (size_t c = 0; c < width; row += width + later + 1 - c++) {
        lanes weight;
        EACH_LANE (l) {
            weight.at[l] = row->at[l] * (1 - taken->at[l]);
            alive->at[l] *= row->at[l] < w->tree->aliased_below ? 1 - taken->at[l] : 1;
        }
        rotate_in(later + 1, row + width - c, &weight, below, below, w->row);
    }
    return below;
}

static void descend(walk *w, const lanes *taken, size_t level, lanes *factor, lanes *alive)
{
    const ock_tree_level *here = &w->tree->levels[level];
    lanes *sums = w->sums + 2 * here->first;
    if (level == w->tree->level_count || !(w->prefix_levels >> level & 1)) {
        visit(w, &(walk_node){.level = level, .factor = factor, .alive = alive}, sums);
        return;
    }
    lanes *below = follow_prefix(w, level, &taken[level], factor, alive);
    descend(w, taken, level + 1, below, alive);
    substitute_term(here->width, columns_from(w, level + 1), below, sums);
    for (size_t i = 0; i < 2 * here->width; i++) {
        EACH_LANE (l)
            sums[i].at[l] *= taken[level].at[l];
    }
}

static void allocate(walk *w, size_t depth, ock_arena *arena)
{
    const ock_model_tree *tree = w->tree;
    w->sum_count = 2 * tree->free + 1;
    for (size_t level = depth; level < tree->level_count; level++)
        w->sum_count += 2 * columns_from(w, level + 1) + 1;
    const size_t terms = tree->level_count - depth;
    w->gain_stride = terms + 1;
    w->gain_count = w->gain_stride * (columns_from(w, depth) - terms + 1);
    w->sums = OCK_NEW(arena, lanes, w->sum_count);
    w->gains = OCK_NEW(arena, lanes, w->gain_count);
    w->row = OCK_NEW(arena, lanes, tree->free + 1);
    w->space = OCK_NEW(arena, level_space, tree->level_count);
    size_t used = 2 * tree->free + 1;
    for (size_t level = depth; level < tree->level_count && !arena->failed; level++) {
        const size_t later = columns_from(w, level + 1);
        w->space[level].without = OCK_NEW(arena, lanes, triangle(later + 1));
        w->space[level].sums = w->sums + used;
        used += 2 * later + 1;
    }
}

static void load_lane(walk *w, size_t lane, uint64_t prefix, lanes *taken)
{
    for (size_t level = 0; level < w->tree->level_count; level++) {
        const ock_tree_level *here = &w->tree->levels[level];
        taken[level].at[lane] = (double)(prefix >> level & 1);
        w->prefix_size[lane] += (prefix >> level & 1) * here->width;
        w->prefix_terms[lane] += prefix >> level & 1;
        w->space[level].permitted.at[lane] = (here->needs & w->prefix_levels & ~prefix) == 0;
    }
}

static double total(const lanes *values, size_t count)
{
    long double sum = 0;
    for (size_t l = 0; l < count; l++)
        sum += values->at[l];
    return (double)sum;
}

ock_status OCK_ISA_NAME(ock_tree_walk)(const ock_model_tree *tree, const uint64_t *prefixes,
                                       size_t count, size_t depth, ock_tree_sums *sums,
                                       ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t levels = tree->level_count, entries = triangle(tree->free + 1);
    const bool ends_in_pair =
        levels >= depth + 2 && tree->levels[levels - 2].first + 2 == tree->free;
    walk w = {.tree = tree,
              .prefix_levels = depth == 0 ? 0 : UINT64_MAX >> (64 - depth),
              .reference = tree->reference,
              .least_ratio = pow(OCK_WEIGHT_RANGE, -2 / (double)tree->rows),
              .most_ratio = pow(OCK_WEIGHT_RANGE, 2 / (double)tree->rows),
              .pair_level = ends_in_pair ? levels - 2 : SIZE_MAX,
              .error = error};
    allocate(&w, depth, &arena);
    lanes *factor = OCK_NEW(&arena, lanes, entries), *taken = OCK_NEW(&arena, lanes, levels);
    OCK_CHECK_MEMORY(&arena, error);
    lanes alive;
    for (size_t l = 0; l < LANES; l++) {
        load_lane(&w, l, prefixes[l < count ? l : 0], taken);
        alive.at[l] = 1;
    }
    for (size_t i = 0; i < entries; i++) {
        EACH_LANE (l)
            factor[i].at[l] = tree->factor[i];
    }
    OCK_ISA_NAME(ock_walk_set_gains)(&w);
    descend(&w, taken, 0, factor, &alive);
    for (size_t i = 0; i <= 2 * tree->free; i++)
        sums->values[i] = total(&w.sums[i], count);
    sums->reference = w.reference;
    sums->models =
        tree->plain ? ldexp((double)count, (int)(levels - depth)) : total(&w.models, count);
    return w.status;
}
