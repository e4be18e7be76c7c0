/* Local search's moves. One bounded pass finds the terms that the model's residuals point to.
 * Those, the model's own terms and their neighbours form a small problem, whose moves are found in
 * full. */
#include <cblas.h>
#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "select/subset/shrink/fit.h"
#include "select/subset/shrink/node.h"

/* How many terms are shortlisted by their gain, and how many neighbours of each of the model's. */
enum { BY_GAIN = 48, NEIGHBOURS = 4 };

/* What local search needs for each size, in exact passes and in fits of the largest. */
static const double PASSES_FOR_A_SIZE = 3, FITS_FOR_A_SIZE = 8;

double ock_shrink_local_work(const ock_subset_problem *problem)
{
    if (!ock_shrinks_on_columns(problem))
        return 0;
    const double pass = (double)problem->width * problem->shrunken->product_work;
    return (double)(problem->largest - problem->kept) *
           (PASSES_FOR_A_SIZE * pass +
            FITS_FOR_A_SIZE * ock_shrink_fit_work(problem, problem->largest));
}

typedef struct {
    const ock_subset_problem *whole;
    ock_shrink_columns *columns;
    ock_shrunken_fit fit;
    bool *wanted; /* by term */
    ock_dataset data;
    const size_t *origin; /* by column of `data`: its index in the whole problem */
    ock_sample sample;
    ock_subset_problem problem;
    ock_quadratic quadratic;
    ock_arena arena;
} shortlist;

static void shortlist_free(shortlist *self)
{
    ock_arena_free(&self->arena);
}

/* Terms that cannot be added get no gain. `gains` is by term, and then as much scratch. */
static void want_by_gain(shortlist *self, double *gains)
{
    const ock_subset_problem *whole = self->whole;
    const ock_dataset *data = whole->sample->data;
    const ock_column_list list = self->columns->varying;
    double *sizes = self->columns->products, *copy = gains + data->term_count;
    ock_bound_products(self->columns, list, self->fit.residuals, sizes);
    for (size_t i = 0; i < list.count; i++) {
        const size_t t = data->columns[list.columns[i]].term;
        if (whole->fates[list.columns[i]] == OCK_FREE && !self->wanted[t] &&
            whole->term_widths[t] <= whole->largest)
            copy[t] = gains[t] += sizes[i] * sizes[i] / (double)whole->term_widths[t];
    }
    const size_t passed = data->term_count - ock_min(data->term_count, BY_GAIN);
    const double least = ock_select(data->term_count, copy, passed);
    for (size_t t = 0, count = 0; t < data->term_count && count < 2 * (size_t)BY_GAIN; t++)
        if (gains[t] >= least && gains[t] > 0) {
            self->wanted[t] = true;
            count++;
        }
}

static ock_status choose_terms(shortlist *self, ock_column_list model, bool may_drop,
                               ock_error *error)
{
    const ock_dataset *data = self->whole->sample->data;
    self->wanted = OCK_NEW(&self->arena, bool, data->term_count);
    double *gains = OCK_NEW(&self->arena, double, 2 * data->term_count);
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t i = 0; i < model.count; i++)
        self->wanted[data->columns[model.columns[i]].term] = true;
    want_by_gain(self, gains);
    for (size_t i = 0; may_drop && i < model.count; i++) {
        const ock_correlated *close = ock_correlated_with(self->columns, model.columns[i]);
        for (size_t c = 0; c < ock_min(close->count, NEIGHBOURS); c++) {
            const size_t t = data->columns[close->columns[c]].term;
            self->wanted[t] |= self->whole->term_widths[t] <= self->whole->largest;
        }
    }
    for (size_t t = data->term_count; t-- > 0;)
        for (size_t p = 0; self->wanted[t] && p < data->terms[t].parent_count; p++)
            self->wanted[data->terms[t].parents[p]] = true;
    return ock_dataset_restrict(data, self->wanted, &self->arena, &self->data, &self->origin,
                                error);
}

static ock_status narrow_problem(shortlist *self, ock_column_list model, ock_error *error)
{
    const ock_subset_problem *whole = self->whole;
    const size_t width = self->data.column_count;
    self->sample = (ock_sample){.data = &self->data};
    self->problem = *whole;
    self->problem.sample = &self->sample;
    self->problem.width = width;
    self->problem.fates = OCK_NEW(&self->arena, uint8_t, width);
    self->problem.term_widths = OCK_NEW(&self->arena, size_t, self->data.term_count);
    size_t *held = OCK_NEW(&self->arena, size_t, model.count);
    self->quadratic =
        (ock_quadratic){.problem = &self->problem,
                        .columns = held,
                        .products = OCK_NEW(&self->arena, double, (model.count + 1) * (width + 1)),
                        .responses = OCK_NEW(&self->arena, double, width),
                        .blocks = OCK_NEW(&self->arena, double *, self->data.term_count),
                        .arena = &self->arena};
    OCK_CHECK_MEMORY(&self->arena, error);
    for (size_t j = 0; j < width; j++) {
        self->problem.fates[j] = whole->fates[self->origin[j]];
        self->problem.term_widths[self->data.columns[j].term] += self->problem.fates[j] != OCK_OUT;
        if (self->quadratic.size < model.count &&
            model.columns[self->quadratic.size] == self->origin[j])
            held[self->quadratic.size++] = j;
    }
    return OCK_OK;
}

/* `means` are the shortlisted columns' products with the constant, over the root of its own. */
static ock_status fill_blocks(shortlist *self, const double *means, ock_error *error)
{
    const ock_shrunken *shrunken = self->fit.shrunken;
    for (size_t t = 0; t < self->data.term_count; t++) {
        const ock_term *term = &self->data.terms[t];
        const ock_column_list list = {term->width, self->origin + term->first};
        double *block = OCK_NEW(&self->arena, double, term->width * term->width);
        OCK_CHECK_MEMORY(&self->arena, error);
        ock_shrunken_cross(&self->fit, list, list, block);
        for (size_t j = 0; j < term->width; j++) {
            for (size_t i = 0; i <= j; i++)
                block[j * term->width + i] -= means[term->first + i] * means[term->first + j];
            block[j * (term->width + 1)] += term->keep ? 0 : shrunken->penalty;
        }
        self->quadratic.blocks[t] = block;
    }
    return OCK_OK;
}

/* The objective's second-order expansion at the fit, with the intercept projected out. */
static ock_status expand(shortlist *self, ock_error *error)
{
    ock_quadratic *quadratic = &self->quadratic;
    ock_shrunken_fit *fit = &self->fit;
    const size_t width = self->data.column_count, size = quadratic->size;
    const ock_column_list list = {width, self->origin};
    double *crosses = OCK_NEW(&self->arena, double, (size + 1) * width);
    OCK_CHECK_MEMORY(&self->arena, error);
    double *means = crosses + size * width;
    ock_shrunken_cross(fit, list, fit->list, crosses);
    cblas_dscal((int)width, 1 / sqrt(fit->newton.at.information[size * (size + 2)]), means, 1);
    ock_view_dots(fit->view, list, ock_one_vector(fit->residuals), quadratic->responses);
    for (size_t i = 0; i < size; i++) {
        const size_t own = quadratic->columns[i];
        for (size_t j = 0; j < width; j++) {
            const double product = crosses[i * width + j] - means[own] * means[j];
            quadratic->products[j * size + i] = product + (j == own ? fit->penalties[i] : 0);
            quadratic->responses[j] += product * fit->newton.coefficients[i];
        }
    }
    cblas_dscal((int)width, 1 / sqrt(fit->shrunken->unit), quadratic->responses, 1);
    for (size_t i = 0; i < size; i++)
        quadratic->products[width * size + i] = quadratic->responses[quadratic->columns[i]];
    return fill_blocks(self, means, error);
}

static void renumber(const shortlist *self, size_t *term)
{
    if (*term != OCK_NONE)
        *term =
            self->whole->sample->data->columns[self->origin[self->data.terms[*term].first]].term;
}

static ock_status open_columns(ock_quadratic *quadratic, ock_error *error)
{
    ock_shrink_columns *columns = OCK_NEW(quadratic->arena, ock_shrink_columns, 1);
    OCK_CHECK_MEMORY(quadratic->arena, error);
    OCK_TRY(
        ock_shrink_columns_open(quadratic->problem->shrunken, quadratic->arena, columns, error));
    quadratic->state = columns;
    return OCK_OK;
}

ock_status ock_shrink_moves(ock_quadratic *quadratic, bool may_drop,
                            ock_term_move (*best)[OCK_MOVE_KINDS], ock_error *error)
{
    OCK_SCOPED(shortlist, self);
    const ock_column_list model = {quadratic->size, quadratic->columns};
    if (!quadratic->state)
        OCK_TRY(open_columns(quadratic, error));
    self.whole = quadratic->problem;
    self.columns = quadratic->state;
    if (!ock_fit_shrunken(self.whole->shrunken, &self.columns->view, model, NULL, &self.arena,
                          &self.fit))
        return OCK_NO_MEMORY(error);
    OCK_TRY(choose_terms(&self, model, may_drop, error));
    OCK_TRY(narrow_problem(&self, model, error));
    OCK_TRY(expand(&self, error));
    OCK_TRY(ock_find_moves(&self.quadratic, may_drop, best, error));
    for (size_t size = 0; size <= self.whole->largest; size++)
        for (ock_term_move *move = best[size]; move < best[size] + OCK_MOVE_KINDS; move++)
            if (isfinite(move->rise)) {
                renumber(&self, &move->dropped);
                renumber(&self, &move->added);
            }
    quadratic->work +=
        self.quadratic.work + self.fit.work + self.columns->work + 20 * (double)self.whole->width;
    self.columns->work = 0;
    OCK_CHECK_MEMORY(quadratic->arena, error);
    return OCK_OK;
}
