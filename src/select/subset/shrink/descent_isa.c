/* The inner loops of the relaxation. */
#include <math.h>
#include <string.h>

#include "select/subset/shrink/relaxation.h"

enum { BISECTIONS = 24 };

/* ---- Shares of the places ---- */

/* The sizes of the slopes that are not 0, those of one set after another's. Set 0 is the rest. */
typedef struct {
    const double *sizes;
    size_t ends[OCK_MOST_SETS + 1], sets;
    double total;
} slope_sizes;

static bool is_sharing(const ock_member *member)
{
    return member->block != OCK_FIXED_IN && member->slope != 0;
}

static slope_sizes sort_by_set(const ock_relaxation *self)
{
    slope_sizes sorted = {.sizes = self->scratch, .sets = 1};
    size_t counts[OCK_MOST_SETS + 1] = {0};
    const ock_member *end = self->members + self->count;
    for (const ock_member *member = self->members; member < end; member++)
        counts[member->set] += is_sharing(member);
    for (size_t set = 1; set <= OCK_MOST_SETS; set++) {
        sorted.ends[set] = sorted.ends[set - 1] + counts[set - 1];
        sorted.sets = self->is_open[set] ? set + 1 : sorted.sets;
    }
    for (const ock_member *member = self->members; member < end; member++)
        if (is_sharing(member))
            sorted.total += self->scratch[sorted.ends[member->set]++] = fabs(member->slope);
    return sorted;
}

/* The places that a set would take if a slope of size `whole` earned a whole one. */
static double demand_of(const slope_sizes *sorted, size_t set, double whole)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = set ? sorted->ends[set - 1] : 0; i < sorted->ends[set]; i++)
        sum += sorted->sizes[i] < whole ? sorted->sizes[i] : whole;
    return sum / whole;
}

/* The size of slope that earns a whole place, when all the places are taken. */
static double find_whole(const ock_relaxation *self, const slope_sizes *sorted)
{
    if (self->places == self->open_sets || sorted->total == 0)
        return INFINITY;
    double low = 0, high = sorted->total / (double)(self->places - self->open_sets);
    for (int step = 0; step < BISECTIONS; step++) {
        const double middle = (low + high) / 2;
        double demand = demand_of(sorted, 0, middle);
        for (size_t set = 1; set < sorted->sets; set++) {
            const double own = self->is_open[set] ? demand_of(sorted, set, middle) : 0;
            demand += own < 1 ? self->is_open[set] : own;
        }
        *(demand > (double)self->places ? &low : &high) = middle;
    }
    return high;
}

static double share_places(ock_relaxation *self)
{
    const ock_shrunken *shrunken = self->columns.shrunken;
    const slope_sizes sorted = sort_by_set(self);
    const double whole = find_whole(self, &sorted);
    ock_relaxed_block *blocks = memset(self->blocks, 0, sizeof self->blocks), *pool = blocks;
    pool->places = (double)self->places;
    for (size_t set = 1; set < sorted.sets; set++) {
        blocks[set].places = self->is_open[set] && demand_of(&sorted, set, whole) <= 1;
        pool->places -= blocks[set].places;
    }
    double penalty = 0;
    for (ock_member *member = self->members; member < self->members + self->count; member++) {
        const double size = fabs(member->slope);
        if (member->block == OCK_FIXED_IN) {
            penalty +=
                ock_penalty_of(shrunken, shrunken->sample->data, member->column) * size * size;
            continue;
        }
        member->block = member->set && blocks[member->set].places > 0 ? member->set : OCK_POOL;
        if (member->block == OCK_POOL && size > whole && pool->places > 1) {
            member->block = OCK_WHOLE_PLACE;
            pool->places--;
            penalty += shrunken->penalty * size * size;
        } else {
            blocks[member->block].mass += size;
        }
    }
    for (const ock_relaxed_block *block = blocks; block < blocks + sorted.sets; block++)
        penalty += block->places > 0 ? shrunken->penalty * pow(block->mass, 2) / block->places : 0;
    return penalty;
}

/* ---- Columns ---- */

static double dot(ock_stored_column column, const double *vector)
{
    if (column.positions)
        return ock_stored_dot(column, vector);
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(32)
    for (size_t i = 0; i < column.count; i++)
        sum += column.values[i] * vector[i];
    return sum;
}

/* vector += factor · weights · column; `weights` may be NULL. */
static void add(ock_stored_column column, double factor, const double *restrict weights,
                double *restrict vector)
{
    const double *restrict values = column.values;
    if (column.positions) {
        for (size_t e = 0; e < column.count; e++)
            vector[column.positions[e]] +=
                factor * values[e] * (weights ? weights[column.positions[e]] : 1);
    } else if (weights) {
#pragma omp simd
        for (size_t i = 0; i < column.count; i++)
            vector[i] += factor * weights[i] * values[i];
    } else {
#pragma omp simd
        for (size_t i = 0; i < column.count; i++)
            vector[i] += factor * values[i];
    }
}

static double weighted_square(ock_stored_column column, const double *weights)
{
    double sum = 0;
    for (size_t e = 0; column.positions && e < column.count; e++)
        sum += weights[column.positions[e]] * column.values[e] * column.values[e];
    if (column.positions)
        return sum;
#pragma omp simd reduction(+ : sum) simdlen(32)
    for (size_t i = 0; i < column.count; i++)
        sum += weights[i] * column.values[i] * column.values[i];
    return sum;
}

static void measure(ock_relaxation *self, size_t first)
{
    const ock_shrunken *shrunken = self->columns.shrunken;
    const bool is_quadratic = shrunken->sample->data->family->quadratic;
    for (ock_member *member = self->members + first; member < self->members + self->count;
         member++) {
        const ock_stored_column column = ock_view_stored(&self->columns.view, member->column);
        member->mean =
            is_quadratic ? column.offset : dot(column, self->weights) / self->total_weight;
        member->square = is_quadratic ? shrunken->weight
                                      : weighted_square(column, self->weights) -
                                            member->mean * member->mean * self->total_weight;
    }
}

/* ---- Descent ---- */

/* The size of the best slope of a free member, whose product would be `pull` at a slope of 0. It
 * moves the member to the block that suits that slope. */
static double place_member(ock_relaxation *self, ock_member *member, double pull)
{
    const double penalty = self->columns.shrunken->penalty;
    const bool had_place = member->block == OCK_WHOLE_PLACE;
    member->block = had_place ? OCK_POOL : member->block;
    ock_relaxed_block *block = &self->blocks[member->block];
    block->places += had_place;
    block->mass -= had_place ? 0 : fabs(member->slope);
    const double price = penalty / block->places;
    const double size = (pull - price * block->mass) / (member->square + price);
    if (!(size > 0))
        return 0;
    if (size * (block->places - 1) <= block->mass || block->places == 1) {
        block->mass += size;
        return size;
    }
    block->places--;
    member->block = OCK_WHOLE_PLACE;
    return pull / (member->square + penalty);
}

static void sweep(ock_relaxation *self)
{
    const ock_shrunken *shrunken = self->columns.shrunken;
    const ock_dataset *data = shrunken->sample->data;
    const bool is_unweighted = data->family->quadratic && !shrunken->targets.weights;
    for (ock_member *member = self->members; member < self->members + self->count; member++) {
        const ock_stored_column column = ock_view_stored(&self->columns.view, member->column);
        member->product =
            dot(column, self->working) + self->level * member->mean * self->total_weight;
        const double pull = member->product + member->square * member->slope;
        const double slope =
            member->block == OCK_FIXED_IN
                ? pull / (member->square + ock_penalty_of(shrunken, data, member->column))
                : copysign(place_member(self, member, fabs(pull)), pull);
        const double change = slope - member->slope;
        if (change == 0 || !isfinite(change))
            continue;
        member->slope = slope;
        add(column, -change, is_unweighted ? NULL : self->weights, self->working);
        self->level += change * member->mean;
    }
}

const ock_relaxation_kernels OCK_ISA_NAME(ock_relaxation_loops) = {share_places, measure, sweep};
