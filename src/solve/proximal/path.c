/* From one λ to the next: a start extrapolated from the last solutions, a working set chosen by the
 * strong rule (Tibshirani et al. 2012), and a check of all other blocks. */
#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/util.h"
#include "solve/proximal/state.h"

/* A λ that is a smaller share of the last is reached in stages, each solved roughly. */
static const double longest_stride = 0.6;
/* As shares of λ. */
static const ock_tolerance to_report = {5e-7, 5e-7}, to_predict = {5e-7, 2e-2},
                           to_pass = {1e-2, 2e-2};
/* As a share of the spread: the tolerance without a penalty, and the least that rounding allows. */
static const double unpenalised_precision = 1e-12, rounding = 2e-15;

/* ---- The working set ---- */

/* Flags each newcomer to the working set whose column is a copy of an earlier newcomer's, as two
 * such have equal scores all along. They are found by their products with a random vector. */
static ock_status flag_copies(ock_proximal *self, const ock_block_set *newcomers, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_keyed *keys = OCK_NEW(&scratch, ock_keyed, newcomers->count);
    OCK_CHECK_MEMORY(&scratch, error);
    const bool symmetric = self->settings.penalty->symmetric;
    ock_block_set_dots(newcomers, 1, self->random, self->packed, self->by_column);
    for (size_t b = 0; b < newcomers->count; b++)
        keys[b] = (ock_keyed){symmetric ? fabs(self->packed[b]) : self->packed[b], b};
    ock_sort_keyed(newcomers->count, keys);
    for (size_t i = 1, kept = keys[0].index; i < newcomers->count; i++) {
        const size_t a = newcomers->blocks[kept], b = newcomers->blocks[keys[i].index];
        const bool same =
            keys[i].key - keys[i - 1].key <= 1e-11 * fabs(keys[i].key) &&
            fabs(self->entry_levels[a] - self->entry_levels[b]) <= 1e-9 * self->entry_levels[a] &&
            self->blocks.items[a].factor == self->blocks.items[b].factor;
        if (same)
            self->standing[ock_max(a, b)] = OCK_COPY;
        kept = same && a < b ? kept : keys[i].index;
    }
    return OCK_OK;
}

/* Makes the working set of the blocks that are not zero, and those that would enter above `level`.
 * If it `grows`, none leaves. */
static ock_status choose_working_set(ock_proximal *self, double level, bool grows, ock_error *error)
{
    ock_block_set *newcomers = &self->checked;
    ock_block_set_clear(newcomers);
    for (size_t b = 0; b < self->blocks.count; b++) {
        const ock_coefficient_block *block = &self->blocks.items[b];
        const unsigned char was = self->standing[b];
        const bool wanted = self->entry_levels[b] > level ||
                            (was == OCK_WORKING && (grows || !ock_is_zero(block, self->beta)));
        if (wanted && was == OCK_NEVER_IN && block->factor > 0)
            ock_block_set_add(newcomers, b);
        if (was != OCK_COPY && (wanted || was == OCK_WORKING))
            self->standing[b] = wanted ? OCK_WORKING : OCK_WAS_IN;
    }
    if (self->settings.alpha == 1 && newcomers->count > 1 && newcomers->count == newcomers->size)
        OCK_TRY(flag_copies(self, newcomers, error));
    ock_block_set_clear(&self->working);
    for (size_t b = 0; b < self->blocks.count; b++)
        if (self->standing[b] == OCK_WORKING)
            ock_block_set_add(&self->working, b);
    return OCK_OK;
}

/* Replaces the entry levels of the blocks outside the working set with bounds from 16 bits. */
static void bound_entry_levels(ock_proximal *self)
{
    const size_t classes = self->blocks.classes, width = self->view.sample->data->column_count;
    size_t *columns = self->checked.columns;
    for (size_t j = 0; j < width; j++)
        columns[j] = j;
    for (size_t k = 0; k < classes; k++)
        ock_dot_bounds_set(&self->bounds, k, self->residuals + k * self->targets.rows, 1);
    ock_bound_dots(&self->bounds, columns, width, classes, self->packed);
    for (size_t b = 0; b < self->blocks.slope_blocks; b++)
        if (self->standing[b] != OCK_WORKING)
            self->entry_levels[b] =
                self->packed[self->blocks.items[b].column] / self->blocks.items[b].factor;
}

static void note_entry_levels(ock_proximal *self, const ock_block_set *set)
{
    for (size_t b = 0; b < set->count; b++) {
        const ock_coefficient_block *block = ock_block_at(set, b);
        if (block->factor > 0)
            self->entry_levels[set->blocks[b]] =
                block->penalty->lambda_max(block->size, self->score + block->first) / block->factor;
    }
}

/* Lists the blocks outside the working set, less those that bounds put below `exact_above`. */
static void list_others(ock_proximal *self, double exact_above)
{
    if (self->bounds.quantised)
        bound_entry_levels(self);
    ock_block_set_clear(&self->checked);
    for (size_t b = 0; b < self->blocks.slope_blocks; b++)
        if (self->standing[b] < OCK_WORKING &&
            (!self->bounds.quantised || self->entry_levels[b] > exact_above))
            ock_block_set_add(&self->checked, b);
}

/* Sets every block's entry level: exactly if it should enter, and else perhaps only about. Returns
 * the worst violation outside the working set. */
static double check_others(ock_proximal *self, double exact_above)
{
    ock_block_set *checked = &self->checked;
    const bool is_partial = self->anchors.scores && ock_clear_by_anchors(self);
    if (!is_partial)
        list_others(self, exact_above);
    ock_block_set_dots(checked, 1, self->residuals, self->packed, self->by_column);
    for (size_t i = 0; i < checked->size; i++)
        self->score[checked->coefficients[i]] = self->packed[i];
    if (self->anchors.scores && !is_partial)
        ock_set_anchor(self);
    note_entry_levels(self, checked);
    note_entry_levels(self, &self->working);
    double worst = 0;
    for (size_t b = 0; b < checked->count; b++) {
        const double excess =
            ock_block_at(checked, b)->factor *
            (self->entry_levels[checked->blocks[b]] - self->lambda * self->settings.alpha);
        worst = excess > worst ? excess : worst;
    }
    return worst;
}

/* ---- The start ---- */

/* Sets the point from the working set's coefficients in `beta`, and returns its objective. */
static double move_to(ock_proximal *self, const double *beta)
{
    ock_block_set *support = &self->system.support;
    ock_block_set_clear(support);
    for (size_t b = 0; b < self->working.count; b++)
        if (!ock_is_zero(ock_block_at(&self->working, b), beta))
            ock_block_set_add(support, self->working.blocks[b]);
    for (size_t i = 0; i < support->size; i++)
        self->packed[i] = beta[support->coefficients[i]];
    for (size_t i = 0; i < self->predictors; i++)
        self->linear[i] = self->targets.offset ? self->targets.offset[i % self->targets.rows] : 0;
    ock_block_set_combine(support, 1, self->packed, self->linear, self->by_column);
    ock_evaluate_point(self);
    return self->value + ock_penalty_of(self, support, beta);
}

/* Lagrange's weights of the kept solutions. A lasso's path is nearly straight between its kinks,
 * whereas ridge's is smooth in log λ. */
static void extrapolation_weights(const ock_proximal *self, double weights[OCK_EXTRAPOLATED])
{
    const bool smooth = self->settings.alpha == 0;
    const size_t depth = ock_min(self->solutions, smooth ? OCK_EXTRAPOLATED : 2);
    for (size_t a = self->solutions - depth; a < self->solutions; a++) {
        const double own = self->earlier_lambdas[a % OCK_EXTRAPOLATED];
        double weight = 1;
        for (size_t b = self->solutions - depth; b < self->solutions; b++) {
            const double other = self->earlier_lambdas[b % OCK_EXTRAPOLATED];
            if (b != a)
                weight *= smooth ? log(self->lambda / other) / log(own / other)
                                 : (self->lambda - other) / (own - other);
        }
        weights[a % OCK_EXTRAPOLATED] = weight;
    }
}

static void extrapolate_block(ock_proximal *self, const ock_coefficient_block *block,
                              const double *weights)
{
    const double *beta = self->beta + block->first;
    double *step = self->trial + block->first;
    for (size_t i = 0; i < block->size; i++) {
        step[i] = -beta[i];
        for (size_t a = 0; a < OCK_EXTRAPOLATED; a++)
            step[i] += weights[a] != 0 ? weights[a] * self->earlier[a][block->first + i] : 0;
    }
    const bool stops = ock_is_zero(block, self->beta) ||
                       block->penalty->step_to_zero(ock_penalty_on(self, block), beta, step) <= 1;
    for (size_t i = 0; i < block->size; i++)
        step[i] = stops ? 0 : beta[i] + step[i];
}

/* Starts from the extrapolated solution, if that is better than the last. */
static void extrapolate(ock_proximal *self)
{
    const ock_block_set *working = &self->working;
    const double objective = self->value + ock_penalty_of(self, working, self->beta);
    double weights[OCK_EXTRAPOLATED] = {0};
    extrapolation_weights(self, weights);
    for (size_t b = 0; b < working->count; b++)
        extrapolate_block(self, ock_block_at(working, b), weights);
    if (!(move_to(self, self->trial) <= objective)) {
        move_to(self, self->beta);
        return;
    }
    for (size_t i = 0; i < working->size; i++)
        self->beta[working->coefficients[i]] = self->trial[working->coefficients[i]];
}

/* ---- One λ ---- */

static ock_status solve_at(ock_proximal *self, double lambda, ock_tolerance share, ock_error *error)
{
    const double last = self->lambda, l1 = lambda * self->settings.alpha;
    const double floor =
        (lambda > 0 ? rounding : unpenalised_precision) * self->view.weight * self->spread;
    const ock_tolerance tolerance = {fmax(share.least * lambda, floor), share.most * lambda};
    const double stride = self->settings.alpha * fmax(fmin(last, self->top) - lambda, 0);
    self->lambda = lambda;
    self->solutions = lambda < last && lambda > 0 ? self->solutions : 0;
    /* Once most blocks are in, the rule would save little, and it fails ever more often. */
    const bool is_full =
        3 * self->system.support.count > 2 * self->blocks.count && !self->bounds.quantised;
    OCK_TRY(choose_working_set(self, is_full ? 0 : l1 - stride, false, error));
    if (self->solutions > 1)
        extrapolate(self);
    for (bool grows = true; grows;) {
        const size_t before = self->working.count;
        OCK_TRY(ock_solve_working_set(self, tolerance, error));
        const double outside = check_others(self, l1 - stride);
        self->violation = fmax(self->violation, outside);
        if (outside > ock_allowed_violation(self, tolerance))
            OCK_TRY(choose_working_set(self, l1, true, error));
        grows = self->working.count > before;
    }
    const size_t slot = self->solutions++ % OCK_EXTRAPOLATED;
    self->earlier_lambdas[slot] = lambda;
    memcpy(self->earlier[slot], self->beta, self->coefficients * sizeof(double));
    OCK_CHECK_MEMORY(self->arena, error);
    return OCK_OK;
}

ock_status ock_proximal_solve(ock_proximal *solver, double lambda, ock_error *error)
{
    lambda *= solver->view.weight;
    const double lowest = fmax(lambda, 1e-8 * solver->top);
    for (double next; solver->settings.alpha > 0 &&
                      (next = fmin(solver->lambda, solver->top) * longest_stride) > lowest;)
        OCK_TRY(solve_at(solver, fmax(next, lowest / sqrt(longest_stride)), to_pass, error));
    return solve_at(solver, lambda, solver->settings.only_predicts ? to_predict : to_report, error);
}

/* ---- The first λ ---- */

/* The largest entry level. Bounds are made exact from the largest down, until it is among those. */
static double find_top(ock_proximal *self)
{
    for (double exact_above = INFINITY;;) {
        double top = 0;
        check_others(self, exact_above);
        for (size_t b = 0; b < self->blocks.slope_blocks; b++)
            top = fmax(top, self->blocks.items[b].factor > 0 ? self->entry_levels[b] : 0);
        if (!self->bounds.quantised || top > exact_above || top == 0)
            return top > 100 * unpenalised_precision * self->view.weight * self->spread ? top : 0;
        exact_above = top / 2;
    }
}

ock_status ock_begin_path(ock_proximal *self, ock_error *error)
{
    double squares = 0;
    for (size_t b = 0; b < self->blocks.count; b++)
        self->entry_levels[b] = self->blocks.items[b].factor == 0 ? INFINITY : 0;
    OCK_TRY(choose_working_set(self, 0, false, error));
    self->family->null_fit(&self->targets, self->beta + self->coefficients - self->blocks.classes);
    move_to(self, self->beta);
    for (size_t i = 0; i < self->predictors; i++)
        squares +=
            pow(self->residuals[i], 2) / ock_target_weight(&self->targets, i % self->targets.rows);
    self->spread = sqrt(squares / self->view.weight);
    const double tolerance = unpenalised_precision * self->view.weight * self->spread;
    OCK_TRY(ock_solve_working_set(self, (ock_tolerance){tolerance, tolerance}, error));
    self->lambda = self->top = find_top(self) / fmax(self->settings.alpha, OCK_LEAST_ALPHA);
    return OCK_OK;
}
