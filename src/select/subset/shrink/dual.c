#include "select/subset/shrink/dual.h"

#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "select/subset/shrink/fit.h"

/* A pass admits as many columns as there are members, or this many more than the places. */
enum { FEWEST_ADMITTED = 30 };
/* Nanoseconds for each free column of a pass, besides its product. */
static const double RANKING_WORK = 6;
/* Quantised products overstate the gains by up to about this share. */
static const double SHARPENED_SHARE = 0.08;
/* Of the loss: what rounding may do to a bound, besides the problem's own allowance. */
static const double ROUNDING = 1e-12;

ock_dual_state ock_dual_make(size_t width, ock_arena *arena)
{
    return (ock_dual_state){.free = OCK_NEW(arena, size_t, width),
                            .sizes = OCK_NEW(arena, double, width),
                            .gains = OCK_NEW(arena, double, width),
                            .largest = OCK_NEW(arena, double, width + 1)};
}

/* ---- The greatest gains ---- */

typedef struct {
    ock_best_gains best;
    double *largest; /* descending: the `places` that are taken, and the next */
    size_t places;
} ranking;

static ranking begin_ranking(const ock_dual_state *dual, const ock_relaxation *relaxation)
{
    const ranking self = {.largest = dual->largest,
                          .places = relaxation->places - relaxation->open_sets};
    for (size_t i = 0; i <= self.places; i++)
        self.largest[i] = 0;
    return self;
}

static inline void rank(ranking *self, uint8_t set, double gain)
{
    if (set && gain > self->best.of_sets[set]) {
        const double displaced = self->best.of_sets[set];
        self->best.of_sets[set] = gain;
        gain = displaced;
    }
    size_t at = self->places;
    if (gain <= self->largest[at])
        return;
    for (; at > 0 && self->largest[at - 1] < gain; at--)
        self->largest[at] = self->largest[at - 1];
    self->largest[at] = gain;
}

static ock_best_gains end_ranking(ranking *self)
{
    for (size_t set = 1; set <= OCK_MOST_SETS; set++)
        self->best.total += self->best.of_sets[set];
    for (size_t i = 0; i < self->places; i++)
        self->best.total += self->largest[i];
    self->best.last = self->places > 0 ? self->largest[self->places - 1] : INFINITY;
    self->best.next = self->largest[self->places];
    return self->best;
}

/* ---- The bound ---- */

/* Where the loss is quadratic, any multiple of the residuals serves, and the best is taken. */
static double bound_at(const ock_shrunken *shrunken, double loss, const double *linear,
                       const double *residuals, double gains, double *scale)
{
    const ock_targets *targets = &shrunken->targets;
    double along = 0;
#pragma omp simd reduction(+ : along)
    for (size_t i = 0; i < targets->rows; i++)
        along += residuals[i] * linear[i];
    for (size_t i = 0; targets->offset && i < targets->rows; i++)
        along -= residuals[i] * targets->offset[i];
    *scale = 1;
    if (!shrunken->sample->data->family->quadratic || !(loss + gains > 0))
        return loss + 2 * along - gains;
    *scale = pow((loss + along) / (loss + gains), 2);
    return *scale * (loss + gains);
}

double ock_dual_estimate(ock_dual_state *dual, const ock_relaxation *relaxation)
{
    const ock_shrunken *shrunken = relaxation->columns.shrunken;
    ranking ranked = begin_ranking(dual, relaxation);
    double gains = 0, scale = 1;
    for (size_t m = 0; m < relaxation->count; m++) {
        const ock_member *member = &relaxation->members[m];
        if (member->block == OCK_FIXED_IN)
            gains += ock_penalty_of(shrunken, shrunken->sample->data, member->column) *
                     member->slope * member->slope;
        else
            rank(&ranked, member->set, member->product * member->product / shrunken->penalty);
    }
    return bound_at(shrunken, relaxation->loss, relaxation->linear, relaxation->residuals,
                    gains + end_ranking(&ranked).total, &scale);
}

static double exact_product(ock_relaxation *relaxation, size_t column, double *residuals)
{
    double product = 0;
    ock_view_dots(&relaxation->columns.view, (ock_column_list){1, &column},
                  ock_one_vector(residuals), &product);
    relaxation->columns.work += relaxation->columns.shrunken->product_work;
    return product;
}

static double gains_of_those_in(ock_relaxation *relaxation, double *residuals)
{
    const ock_shrunken *shrunken = relaxation->columns.shrunken;
    double gains = 0;
    for (size_t m = 0; m < relaxation->count; m++) {
        const size_t column = relaxation->members[m].column;
        if (relaxation->members[m].block == OCK_FIXED_IN &&
            ock_penalty_of(shrunken, shrunken->sample->data, column) > 0)
            gains += pow(exact_product(relaxation, column, residuals), 2) / shrunken->penalty;
    }
    return gains;
}

static void average_by_term(ock_dual_state *dual, const ock_subset_problem *problem)
{
    for (size_t first = 0, width = 0; first < dual->free_count; first += width) {
        width = problem->term_widths[problem->sample->data->columns[dual->free[first]].term];
        double sum = 0;
        for (size_t i = first; i < first + width; i++)
            sum += dual->gains[i];
        for (size_t i = first; i < first + width; i++)
            dual->gains[i] = sum / (double)width;
    }
}

static void rank_free(ock_dual_state *dual, ock_relaxation *relaxation, const ock_tree *tree)
{
    const double inverse = 1 / relaxation->columns.shrunken->penalty;
    for (size_t i = 0; i < dual->free_count; i++)
        dual->gains[i] = dual->sizes[i] * dual->sizes[i] * inverse;
    if (tree->problem->linked)
        average_by_term(dual, tree->problem);
    ranking ranked = begin_ranking(dual, relaxation);
    for (size_t i = 0; i < dual->free_count; i++)
        rank(&ranked, ock_open_set(relaxation, tree, dual->free[i]), dual->gains[i]);
    dual->best = end_ranking(&ranked);
    relaxation->columns.work += RANKING_WORK * (double)dual->free_count;
}

/* The gain that a column of this set would displace, if it were taken. */
static double gain_to_beat(const ock_dual_state *dual, uint8_t set)
{
    return set && dual->best.of_sets[set] < dual->best.last ? dual->best.of_sets[set]
                                                            : dual->best.last;
}

/* Replaces the quantised bounds that decide the total by exact products. */
static void sharpen(ock_dual_state *dual, ock_relaxation *relaxation, const ock_tree *tree,
                    double *residuals)
{
    for (size_t i = 0; i < dual->free_count; i++) {
        const double least = gain_to_beat(dual, ock_open_set(relaxation, tree, dual->free[i]));
        if (dual->gains[i] > (1 - SHARPENED_SHARE) * least)
            dual->sizes[i] = fabs(exact_product(relaxation, dual->free[i], residuals));
    }
    rank_free(dual, relaxation, tree);
}

static void bound_node(ock_dual_state *dual, ock_relaxation *relaxation, const ock_tree *tree,
                       double loss, const double *linear, double *residuals)
{
    const ock_shrunken *shrunken = relaxation->columns.shrunken;
    const double held = gains_of_those_in(relaxation, residuals);
    ock_bound_products(&relaxation->columns, (ock_column_list){dual->free_count, dual->free},
                       residuals, dual->sizes);
    rank_free(dual, relaxation, tree);
    dual->bound =
        bound_at(shrunken, loss, linear, residuals, held + dual->best.total, &dual->scale);
    const double ceiling = ock_ceiling_of(tree, shrunken);
    if (shrunken->quantised && dual->bound <= ceiling &&
        fmin(ceiling, relaxation->value) - dual->bound < SHARPENED_SHARE * dual->best.total) {
        sharpen(dual, relaxation, tree, residuals);
        dual->bound =
            bound_at(shrunken, loss, linear, residuals, held + dual->best.total, &dual->scale);
    }
    dual->bound -= shrunken->rounding + ROUNDING * fabs(loss);
}

bool ock_dual_bound(ock_dual_state *dual, ock_relaxation *relaxation, const ock_tree *tree)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_shrunken *shrunken = relaxation->columns.shrunken;
    ock_shrunken_fit unpenalised;
    if (!ock_fit_shrunken(shrunken, &relaxation->columns.view, shrunken->kept, relaxation->linear,
                          &arena, &unpenalised))
        return false;
    relaxation->columns.work += unpenalised.work;
    bound_node(dual, relaxation, tree, unpenalised.loss, unpenalised.linear, unpenalised.residuals);
    if (!unpenalised.converged || !isfinite(dual->bound))
        dual->bound = -INFINITY;
    return !relaxation->columns.view.arena->failed;
}

/* ---- What follows from it ---- */

/* How far a column's product exceeds what earns it a slope; 0 for a member. */
static double excess_of(const ock_dual_state *dual, const ock_relaxation *relaxation,
                        const ock_tree *tree, const double *thresholds, size_t place)
{
    const size_t column = dual->free[place];
    return relaxation->is_member[column]
               ? 0
               : dual->sizes[place] - thresholds[ock_open_set(relaxation, tree, column)];
}

size_t ock_dual_admit(ock_dual_state *dual, ock_relaxation *relaxation, const ock_tree *tree)
{
    double thresholds[OCK_MOST_SETS + 1];
    for (size_t set = 0; set <= OCK_MOST_SETS; set++)
        thresholds[set] = ock_entry_threshold(relaxation, (uint8_t)set);
    size_t count = 0;
    for (size_t i = 0; i < dual->free_count; i++) {
        relaxation->scratch[count] = excess_of(dual, relaxation, tree, thresholds, i);
        count += relaxation->scratch[count] > 0;
    }
    if (count == 0)
        return 0;
    const size_t most = ock_max(relaxation->count, relaxation->places + FEWEST_ADMITTED);
    const double least = ock_select(count, relaxation->scratch, count - ock_min(count, most));
    const size_t before = relaxation->count;
    for (size_t i = 0; i < dual->free_count && relaxation->count < before + 2 * most; i++)
        if (excess_of(dual, relaxation, tree, thresholds, i) >= least)
            ock_relaxation_add(relaxation, tree, dual->free[i], 0);
    return relaxation->count - before;
}

void ock_dual_decide(const ock_dual_state *dual, const ock_relaxation *relaxation, ock_tree *tree,
                     double ceiling)
{
    const double gap = (ceiling - dual->bound) / dual->scale;
    for (size_t i = 0; i < dual->free_count; i++) {
        const size_t column = dual->free[i];
        if (tree->fates[column] != OCK_FREE)
            continue;
        const double least = gain_to_beat(dual, ock_open_set(relaxation, tree, column));
        if (least - dual->gains[i] > gap)
            ock_tree_decide(tree, column, OCK_OUT);
        else if (dual->gains[i] - dual->best.next > gap)
            ock_tree_decide(tree, column, OCK_IN);
    }
}
