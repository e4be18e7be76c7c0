/* Bounds a node that holds an inverse.
 *
 * With β the slopes of all free columns, dropping column j costs β_j² / V_jj, and dropping a set
 * costs at least as much as any of its members. That is the plain bound, which takes O(m) time.
 * A node that survives it lists its models if they are few, and else gets the diagonal bound. Where
 * that is weak, a small subtree does without it. */
#include "base/util.h"
#include "select/subset/diagonal.h"
#include "select/subset/plain.h"

/* Neighbouring sizes share much of their trees, but the diagonal bound weakens over a range. */
enum { MOST_SHARED_SIZES = 6 };

/* A term's cost is found from at most this many of its columns, with this share added to V. */
enum { MOST_COSTED = 64 };
static const double BLOCK_MARGIN = 1e-6;

/* Models are listed if that takes no longer than this many diagonal bounds: before trying one, and
 * after one has failed. */
static const double LISTED_AT_ONCE = 1.5, LISTED_AT_LAST = 3;
/* A subtree does without the diagonal bound if that is predicted to take this many of them, times
 * the square of the gap's share that the bound left. It gives up at so many times that limit. */
static const double PLAIN_BOUNDS = 120, PLAIN_PATIENCE = 30;

typedef struct {
    ock_tree *tree;
    ock_node *node;
    ock_inverse *inverse;
    size_t low, high; /* how many free columns a model takes */
    double *gaps;     /* by that number: how much loss the dropped columns may add */
    double *costs;    /* by slot: of dropping it alone */
} examination;

/* Raises the node's bound to a computed loss, less its possible error. */
static void raise_bound(const examination *self, double rise)
{
    const ock_rounding *rounding = &self->inverse->rounding;
    const double loss = self->inverse->losses[OCK_SIDE_V] + rise;
    const double safe =
        loss - rounding->drift * (loss - rounding->origin) - rounding->noise * sqrt(loss);
    if (safe > self->node->scope.bound)
        self->node->scope.bound = safe;
}

static void find_gaps_and_costs(const examination *self)
{
    const ock_inverse *inverse = self->inverse;
    const ock_rounding *rounding = &inverse->rounding;
    const double *ceilings = self->tree->acceptance->ceilings + self->tree->in;
    for (size_t s = self->low; s <= self->high; s++)
        self->gaps[s] = ceilings[s] + rounding->drift * fabs(ceilings[s] - rounding->origin) +
                        rounding->noise * sqrt(fabs(ceilings[s])) - inverse->losses[OCK_SIDE_V];
    const doubles *slopes = (doubles *)ock_inverse_vector(inverse, OCK_V_RESPONSE);
    const doubles *diagonal = (doubles *)ock_inverse_vector(inverse, OCK_V_DIAGONAL);
    for (size_t v = 0; v < inverse->frame.stride / DOUBLES; v++)
        ((doubles *)self->costs)[v] = slopes[v] * slopes[v] / diagonal[v];
}

/* The cost of dropping `width` slots together: β' V⁻¹ β on their block, by a Cholesky factorisation
 * into `rows`. Raising V's diagonal by its possible error can only understate that. */
static double cost_of_slots(const ock_inverse *inverse, const size_t *slots, size_t width,
                            double rows[][MOST_COSTED])
{
    const size_t stride = inverse->frame.stride;
    const double *slopes = ock_inverse_vector(inverse, OCK_V_RESPONSE);
    const double *matrix = inverse->frame.matrices[OCK_SIDE_V];
    for (size_t i = 0; i < width; i++) {
        for (size_t j = 0; j <= i; j++)
            rows[i][j] = matrix[slots[i] * stride + slots[j]];
        rows[i][i] *= 1 + BLOCK_MARGIN;
        rows[width][i] = slopes[slots[i]];
    }
    for (size_t k = 0; k < inverse->pivots[OCK_SIDE_V]; k++) {
        double pivot[MOST_COSTED];
        for (size_t i = 0; i < width; i++)
            pivot[i] = inverse->frame.pivots[OCK_SIDE_V][k * stride + slots[i]];
        for (size_t i = 0; i < width; i++)
            for (size_t j = 0; j <= i; j++)
                rows[i][j] -= pivot[i] * pivot[j];
    }
    double cost = 0;
    for (size_t j = 0; j < width && rows[j][j] > 0; j++) {
        double column[MOST_COSTED];
        for (size_t i = j; i < width; i++)
            column[i] = rows[i][j];
        const double reciprocal = 1 / rows[j][j];
        cost += rows[width][j] * rows[width][j] * reciprocal;
        for (size_t i = j + 1; i <= width; i++) {
            const double multiple = rows[i][j] * reciprocal;
            for (size_t k = j + 1; k < ock_min(i + 1, width); k++)
                rows[i][k] -= multiple * column[k];
        }
    }
    return cost;
}

/* A term's columns leave together, so each has the cost of them all. */
static void spread_costs_over_terms(const examination *self)
{
    ock_tree *tree = self->tree;
    const ock_dataset *data = tree->problem->sample->data;
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++) {
        size_t slots[MOST_COSTED], width = 0;
        const size_t end = term->width > 1 ? term->first + term->width : 0;
        for (size_t j = term->first; j < end && width < MOST_COSTED; j++)
            if (tree->fates[j] == OCK_FREE)
                slots[width++] = self->inverse->frame.slots[j];
        if (width < 2)
            continue;
        double rows[MOST_COSTED + 1][MOST_COSTED];
        const double cost = cost_of_slots(self->inverse, slots, width, rows);
        for (size_t i = 0; i < width; i++)
            self->costs[slots[i]] = fmax(self->costs[slots[i]], cost);
        tree->work +=
            (double)(width * (60 + width * (width + self->inverse->pivots[OCK_SIDE_V]))) / 4;
    }
}

static size_t count_costlier(const examination *self, double gap)
{
    double_marks counts = {0};
    for (size_t v = 0; v < self->inverse->frame.stride / DOUBLES; v++)
        counts -= ((doubles *)self->costs)[v] > gap;
    int64_t count = 0;
    for (size_t lane = 0; lane < DOUBLES; lane++)
        count += counts[lane];
    return (size_t)count;
}

static void offer_all_but_one(const examination *self, double gap)
{
    const double *live = ock_inverse_vector(self->inverse, OCK_LIVE);
    for (size_t slot = 0; slot < self->inverse->frame.order; slot++)
        if (self->costs[slot] <= gap && live[slot] != 0)
            ock_tree_offer_without(self->tree, self->inverse->frame.columns[slot]);
}

/* Whether models of `s` free columns need no more search, by the plain bound or by listing them. */
static bool closes(const examination *self, size_t s)
{
    if (self->gaps[s] < 0 || count_costlier(self, self->gaps[s]) > s)
        return true;
    const size_t dropped = self->tree->free - s;
    if (dropped > (self->inverse->minorant ? 0 : 1))
        return false;
    if (dropped == 0)
        ock_tree_offer_without(self->tree, OCK_NONE);
    else
        offer_all_but_one(self, self->gaps[s]);
    return true;
}

/* Returns whether any size is left. */
static bool set_range(examination *self, size_t low, size_t high)
{
    self->low = low;
    self->high = high;
    self->node->scope.low = self->tree->in + low;
    self->node->scope.high = self->tree->in + high;
    return low <= high;
}

static bool narrow_plainly(examination *self)
{
    size_t low = self->low, high = self->high;
    while (low <= high && closes(self, low))
        low++;
    while (low < high && closes(self, high))
        high--;
    return set_range(self, low, high);
}

static double widest_gap(const examination *self)
{
    double widest = 0;
    for (size_t s = self->low; s <= self->high; s++)
        widest = self->gaps[s] > widest ? self->gaps[s] : widest;
    return widest;
}

static size_t costliest_slot(const examination *self)
{
    const double *live = ock_inverse_vector(self->inverse, OCK_LIVE);
    size_t best = 0;
    double most = -1;
    for (size_t slot = 0; slot < self->inverse->frame.order; slot++) {
        const double cost = self->costs[slot] + (live[slot] - 1);
        best = cost > most ? slot : best;
        most = cost > most ? cost : most;
    }
    return best;
}

static double diagonal_work(size_t order)
{
    const double m = (double)order;
    return 700 + m * m * (1 + m / 150);
}

/* Under a minorant, among ties, or where A's rounding spans the gap, too many of a listing's models
 * would pass and need a fit. */
static bool can_list(const examination *self)
{
    return !self->inverse->minorant &&
           !ock_can_only_tie(self->tree, self->node, self->node->scope.high) &&
           self->gaps[self->high] >= 1e-13 * self->inverse->rounding.total;
}

static double listing_work(const examination *self)
{
    return self->high <= OCK_MOST_LISTED ? ock_listing_work(self->tree->free, self->high)
                                         : INFINITY;
}

/* Whether listing the node's models is quicker than this many diagonal bounds. */
static bool is_listed_within(const examination *self, double bounds)
{
    return (self->high == 0 || can_list(self)) &&
           listing_work(self) < bounds * diagonal_work(self->tree->free);
}

/* With no free column, less its possible error. */
static double safe_empty_loss(const ock_inverse *inverse)
{
    const double loss = inverse->losses[OCK_SIDE_A];
    return loss - 1e-13 * inverse->rounding.total - inverse->rounding.noise * sqrt(fabs(loss));
}

static ock_verdict list_rest(const examination *self)
{
    const ock_inverse *inverse = self->inverse;
    if (!OCK_ISA_NAME(ock_inverse_settle)(self->tree, self->node, true))
        return OCK_SETTLED;
    const ock_listing listing = {.count = inverse->frame.order,
                                 .columns = inverse->frame.columns,
                                 .products = inverse->frame.matrices[OCK_SIDE_A],
                                 .stride = inverse->frame.stride,
                                 .squares = ock_inverse_vector(inverse, OCK_A_DIAGONAL),
                                 .responses = ock_inverse_vector(inverse, OCK_A_RESPONSE),
                                 .loss = safe_empty_loss(inverse),
                                 .blur = OCK_PRODUCT_BLUR};
    for (size_t s = self->low; s <= self->high; s++) {
        self->tree->work += ock_listing_work(listing.count, s);
        OCK_ISA_NAME(ock_list_products)(self->tree, &listing, s);
    }
    return OCK_SETTLED;
}

/* Returns whether it has searched every size but those of under OCK_FEWEST_PLAIN more columns.
 * That search knows nothing of terms, by which the tree prunes far more. */
static bool searches_plainly(const examination *self, double rise)
{
    ock_tree *tree = self->tree;
    const ock_inverse *inverse = self->inverse;
    if (self->high < OCK_FEWEST_PLAIN || inverse->frame.order > OCK_MOST_PLAIN ||
        tree->problem->linked || !can_list(self))
        return false;
    const ock_plain_task task = {tree,       inverse,    ock_max(self->low, OCK_FEWEST_PLAIN),
                                 self->high, self->gaps, safe_empty_loss(inverse)};
    const double left = 1 - rise / self->gaps[self->high];
    const double most =
        fmin(PLAIN_BOUNDS * left * left * diagonal_work(tree->free), 300 + listing_work(self));
    return OCK_ISA_NAME(ock_plain_predict)(&task, most) < most &&
           OCK_ISA_NAME(ock_inverse_settle)(tree, self->node, false) &&
           OCK_ISA_NAME(ock_plain_search)(&task, PLAIN_PATIENCE * most);
}

/* As ock_diagonal_task has them. */
static const uint16_t *list_groups(const examination *self, uint16_t *groups)
{
    const ock_tree *tree = self->tree;
    if (!tree->problem->linked)
        return NULL;
    const ock_dataset *data = tree->problem->sample->data;
    uint16_t *next = groups;
    for (const ock_term *term = data->terms; term != data->terms + data->term_count; term++) {
        uint16_t width = 0;
        for (size_t j = term->first; term->width > 1 && j < term->first + term->width; j++)
            if (tree->fates[j] == OCK_FREE)
                next[++width] = self->inverse->frame.slots[j];
        *next = width;
        next += width > 1 ? 1 + width : 0;
    }
    *next = 0;
    return next > groups ? groups : NULL;
}

static ock_verdict bound_diagonally(examination *self, double widest)
{
    ock_tree *tree = self->tree;
    ock_inverse *inverse = self->inverse;
    const bool stale = inverse->pivots[OCK_SIDE_V] > OCK_MOST_PENDING ||
                       ock_padded(tree->free) < inverse->frame.stride;
    if (stale && !OCK_ISA_NAME(ock_inverse_settle)(tree, self->node, false))
        return OCK_SETTLED;
    uint16_t groups[2 * OCK_MOST_INVERTED];
    const ock_diagonal_task task = {inverse,    tree->free, self->low,   self->high,
                                    self->gaps, widest,     self->costs, list_groups(self, groups)};
    const ock_diagonal_result result = OCK_ISA_NAME(ock_diagonal_bound)(&task);
    tree->work += diagonal_work(inverse->frame.order);
    if (!set_range(self, result.low, result.high))
        return OCK_SETTLED;
    raise_bound(self, result.rise);
    if (result.pick != OCK_NONE) {
        self->node->pick = inverse->frame.columns[result.pick];
        if (searches_plainly(self, result.rise))
            return set_range(self, self->low, OCK_FEWEST_PLAIN - 1) ? list_rest(self) : OCK_SETTLED;
        return is_listed_within(self, LISTED_AT_LAST) ? list_rest(self) : OCK_BRANCH;
    }
    const double *live = ock_inverse_vector(inverse, OCK_LIVE);
    for (size_t slot = 0; slot < inverse->frame.order; slot++) {
        const bool in = result.gains[slot] > result.in_above;
        if ((in | (result.gains[slot] < result.out_below)) & (live[slot] != 0))
            ock_tree_decide(tree, inverse->frame.columns[slot], in ? OCK_IN : OCK_OUT);
    }
    return OCK_CHANGED;
}

/* Without roots, the branch was picked when the inverse was formed. */
static ock_verdict branch_if_fragile(examination *self)
{
    if (!self->inverse->rooted)
        return OCK_BRANCH;
    const size_t low = OCK_ISA_NAME(ock_roots_list)(self->tree, self->node, can_list(self),
                                                    safe_empty_loss(self->inverse));
    if (low > self->low && (!set_range(self, low, self->high) || !narrow_plainly(self)))
        return OCK_SETTLED;
    self->node->pick = OCK_ISA_NAME(ock_roots_pick)(self->inverse);
    return OCK_BRANCH;
}

ock_verdict OCK_ISA_NAME(ock_inverse_examine)(ock_tree *tree, ock_node *node)
{
    ock_inverse *inverse = node->state;
    const size_t gaps = inverse->frame.stride + 8;
    double *room = ock_tree_workspace(
        tree, &tree->workspace, gaps * sizeof(double) + ock_diagonal_bytes(inverse->frame.stride));
    if (!room)
        return OCK_SETTLED;
    examination self = {
        tree, node,       inverse, node->scope.low - tree->in, node->scope.high - tree->in,
        room, room + gaps};
    if (inverse->rooted)
        OCK_ISA_NAME(ock_roots_catch_up)(tree, node);
    else
        OCK_ISA_NAME(ock_inverse_catch_up)(tree, node);
    tree->work += 60;
    find_gaps_and_costs(&self);
    if (tree->problem->linked && !inverse->fragile)
        spread_costs_over_terms(&self);
    if (!narrow_plainly(&self))
        return OCK_SETTLED;
    raise_bound(&self, 0);
    const double widest = widest_gap(&self);
    if (count_costlier(&self, widest) > 0) {
        for (size_t slot = 0; slot < inverse->frame.order; slot++)
            if (self.costs[slot] > widest)
                ock_tree_decide(tree, inverse->frame.columns[slot], OCK_IN);
        return OCK_CHANGED;
    }
    if (inverse->fragile)
        return branch_if_fragile(&self);
    if (is_listed_within(&self, LISTED_AT_ONCE))
        return list_rest(&self);
    /* A criterion's ceilings lie nearly on a line, and wide terms soon spread any range. */
    const bool stays_whole = tree->problem->only_best && tree->problem->linked;
    if (self.high - self.low >= MOST_SHARED_SIZES && !stays_whole) {
        node->pick = tree->in + (self.low + self.high) / 2;
        return OCK_SPLIT;
    }
    if (widest > 0 && widest < INFINITY)
        return bound_diagonally(&self, widest);
    node->pick = inverse->frame.columns[costliest_slot(&self)];
    return OCK_BRANCH;
}
