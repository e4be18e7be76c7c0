/* Steps for least squares. Weighing an addition takes O(1) time, and a removal O(size). */
#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "linalg/orthogonal.h"
#include "select/step/span.h"
#include "select/step/stepper.h"

/* A difference that is a smaller share than this of its terms is formed another way. */
static const double CANCELLED = 1e-5;

typedef struct {
    ock_stepper base;
    ock_span span;
    bool only_drops;
    bool *spanned;   /* by term: known to add nothing */
    size_t *dormant; /* varying columns of the model's terms that are aliased for now */
    size_t dormant_count;
    size_t widest;
    double *block;          /* scratch for the widest term */
    double worst_inflation; /* the greatest variance inflation since the span was built */
} linear_stepper;

static const double *inverse_row(const ock_span *span, size_t column)
{
    return span->inverse + span->slot_of[column] * span->capacity;
}

static double response_squares(const ock_span *span)
{
    return pow(span->normalised.lengths[span->normalised.width], 2);
}

static void describe_model(linear_stepper *self)
{
    const ock_span *span = &self->span;
    const ock_normalised *normalised = &span->normalised;
    const ock_column *columns = normalised->sample->data->columns;
    const double *offsets = normalised->factor.offsets;
    ock_model *model = &self->base.model;
    model->size = self->dormant_count = 0;
    double shift = offsets ? offsets[normalised->width] : 0, *lengths = span->work;
    for (size_t j = 0; j < normalised->width; j++) {
        if (span->slot_of[j] == OCK_NONE) {
            if (self->base.in[columns[j].term] && normalised->lengths[j] > 0)
                self->dormant[self->dormant_count++] = j;
            continue;
        }
        const double scaled = cblas_ddot((int)span->size, inverse_row(span, j), 1, span->fitted, 1);
        const double slope =
            scaled * normalised->lengths[normalised->width] / normalised->lengths[j];
        shift -= offsets ? slope * offsets[j] : 0;
        lengths[model->size] = normalised->lengths[j];
        model->columns[model->size] = j;
        model->centres[model->size] = normalised->centres[j];
        model->slopes[model->size++] = slope;
    }
    lengths[model->size] = normalised->lengths[normalised->width];
    model->level = normalised->centres[normalised->width] + shift;
    model->loss = span->loss * response_squares(span);
    model->flags = ock_is_perfect(model, lengths, normalised->sample->count, normalised->weight)
                       ? OCK_PERFECT
                       : 0;
}

static double inflation_of(const ock_span *span, size_t column)
{
    const double *row = inverse_row(span, column);
    return cblas_ddot((int)span->size, row, 1, row, 1);
}

/* The span can be lean if no term of the factor is aliased in part. */
static ock_status start_lean(linear_stepper *self, ock_error *error)
{
    const ock_dataset *data = self->base.sample->data;
    OCK_SCOPED(ock_arena, arena);
    size_t *picks = OCK_NEW(&arena, size_t, data->column_count), count = 0;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < data->column_count; j++)
        if (self->base.in[data->columns[j].term] && self->span.normalised.lengths[j] > 0)
            picks[count++] = j;
    ock_factor part;
    OCK_TRY(ock_factor_restrict(&self->span.normalised.factor, picks, count, &arena, &part, error));
    self->span.size = 0;
    return part.width == count ? ock_span_of_factor(&self->span, &part, error) : OCK_OK;
}

static ock_status start(ock_stepper *stepper, ock_error *error)
{
    linear_stepper *self = (linear_stepper *)stepper;
    const ock_dataset *data = stepper->sample->data;
    self->span.size = 0;
    if (self->only_drops && self->span.normalised.factor.r)
        OCK_TRY(start_lean(self, error));
    if (self->span.size == 0) {
        OCK_TRY(ock_span_clear(&self->span, error));
        for (size_t j = 0; j < data->column_count; j++)
            if (stepper->in[data->columns[j].term])
                OCK_TRY(ock_span_add(&self->span, j, error));
    }
    self->worst_inflation = 0;
    describe_model(self);
    return OCK_OK;
}

/* Eliminates the term's columns from their cross-products one by one. Returns false if too many
 * digits cancelled. */
static bool weigh_addition_quickly(const linear_stepper *self, ock_move *move)
{
    const ock_span *span = &self->span;
    const ock_term *term = &self->base.sample->data->terms[move->term];
    const size_t width = term->width;
    const double *cross = span->remainders[move->term], *along = span->alignments + term->first;
    double *reduced = self->block, *reduced_along = reduced + width * width;
    move->size = span->size;
    move->loss = span->loss;
    for (size_t j = 0; j < width; j++) {
        const double pivot = cross[j * width + j];
        const bool constant = span->normalised.lengths[term->first + j] == 0;
        if (!constant && pivot < CANCELLED)
            return false;
        const double reciprocal = constant ? 0 : 1 / pivot;
        move->size += !constant;
        move->loss -= along[j] * along[j] * reciprocal;
        for (size_t a = j + 1; a < width; a++) {
            const double share = cross[j * width + a] * reciprocal;
            reduced_along[a] = along[a] - share * along[j];
            for (size_t b = a; b < width; b++)
                reduced[a * width + b] = cross[a * width + b] - share * cross[j * width + b];
        }
        cross = reduced;
        along = reduced_along;
    }
    return move->loss >= 100 * CANCELLED * span->loss;
}

static ock_status weigh_addition(linear_stepper *self, ock_move *move, ock_error *error)
{
    ock_span *span = &self->span;
    if (self->spanned[move->term]) {
        move->size = span->size;
        move->loss = span->loss;
    } else if (!weigh_addition_quickly(self, move)) {
        const ock_term *term = &self->base.sample->data->terms[move->term];
        OCK_TRY(ock_span_try(span, term, &move->size, &move->loss, error));
        self->spanned[move->term] = move->size == span->size;
    }
    return OCK_OK;
}

/* The term's rows of W span the directions that leave with it. Aliased columns of other terms may
 * bring some of those back. `leaving` has room for the directions and as many squared. */
static void weigh_wide_removal(const linear_stepper *self, ock_move *move, double *leaving)
{
    const ock_span *span = &self->span;
    const ock_dataset *data = self->base.sample->data;
    const ock_term *term = &data->terms[move->term];
    const int size = (int)span->size;
    size_t count = 0, regained = 0;
    for (size_t j = term->first; j < term->first + term->width; j++)
        if (span->slot_of[j] != OCK_NONE) {
            memcpy(leaving + count * span->size, inverse_row(span, j), span->size * sizeof(double));
            count = ock_append_unit(span->size, count, leaving, 0, span->work);
        }
    double *returning = self->block;
    for (size_t d = 0; d < self->dormant_count && regained < count; d++)
        if (data->columns[self->dormant[d]].term != move->term) {
            cblas_dgemv(CblasColMajor, CblasTrans, size, (int)count, 1, leaving, size,
                        span->coordinates + self->dormant[d], (int)span->normalised.width, 0,
                        returning + regained * count, 1);
            regained = ock_append_unit(count, regained, returning, OCK_ALIASED, span->work);
        }
    double *lost = returning + regained * count;
    for (size_t i = 0; i < count; i++)
        lost[i] = cblas_ddot(size, leaving + i * span->size, 1, span->fitted, 1);
    move->size = span->size - count + regained;
    move->loss = span->loss + pow(ock_project_out(count, regained, returning, lost, span->work), 2);
}

static void weigh_single_removal(const linear_stepper *self, ock_move *move, size_t column)
{
    const ock_span *span = &self->span;
    const double scaled =
        cblas_ddot((int)span->size, inverse_row(span, column), 1, span->fitted, 1);
    move->size = span->size - 1;
    move->loss = span->loss + scaled * scaled / inflation_of(span, column);
}

static ock_status weigh(ock_stepper *stepper, ock_move *moves, size_t count, bool only_best,
                        ock_error *error)
{
    (void)only_best;
    linear_stepper *self = (linear_stepper *)stepper;
    const double squares = response_squares(&self->span);
    OCK_SCOPED(ock_arena, arena);
    double *leaving = NULL;
    for (ock_move *move = moves; move != moves + count; move++) {
        const ock_term *term = &stepper->sample->data->terms[move->term];
        if (!move->drop) {
            OCK_TRY(weigh_addition(self, move, error));
        } else if (term->width == 1 && self->dormant_count == 0 &&
                   self->span.slot_of[term->first] != OCK_NONE) {
            weigh_single_removal(self, move, term->first);
        } else {
            leaving = leaving ? leaving : OCK_NEW(&arena, double, self->widest * self->span.size);
            OCK_CHECK_MEMORY(&arena, error);
            weigh_wide_removal(self, move, leaving);
        }
        move->loss *= squares;
    }
    return OCK_OK;
}

/* Errors that near-collinear columns put into W outlast them, so once they have left it is rebuilt.
 */
static bool has_outlived_collinearity(linear_stepper *self)
{
    if (self->worst_inflation < 1e7)
        return false;
    for (size_t s = 0; s < self->span.size; s++)
        if (inflation_of(&self->span, self->span.columns[s]) > 1e-6 * self->worst_inflation)
            return false;
    return true;
}

static ock_status follow(ock_stepper *stepper, const ock_move *move, ock_error *error)
{
    linear_stepper *self = (linear_stepper *)stepper;
    ock_span *span = &self->span;
    const ock_dataset *data = stepper->sample->data;
    const ock_term *term = &data->terms[move->term];
    for (size_t j = term->first; j < term->first + term->width; j++)
        if (!move->drop) {
            OCK_TRY(ock_span_add(span, j, error));
        } else if (span->slot_of[j] != OCK_NONE) {
            self->worst_inflation = fmax(self->worst_inflation, inflation_of(span, j));
            ock_span_remove(span, j);
        }
    if (move->drop) {
        memset(self->spanned, 0, data->term_count * sizeof(bool));
        for (size_t d = 0; d < self->dormant_count; d++)
            if (stepper->in[data->columns[self->dormant[d]].term])
                OCK_TRY(ock_span_add(span, self->dormant[d], error));
        if (has_outlived_collinearity(self))
            return start(stepper, error);
    }
    describe_model(self);
    return OCK_OK;
}

ock_status ock_linear_stepper(ock_stepper base, bool compress, bool only_drops,
                              ock_stepper **stepper, ock_error *error)
{
    static const ock_stepper_ops ops = {start, weigh, follow};
    const ock_dataset *data = base.sample->data;

    size_t widest = 1;
    for (size_t t = 0; t < data->term_count; t++)
        widest = ock_max(widest, data->terms[t].width);
    base.ops = &ops;
    const linear_stepper made = {.base = base,
                                 .span.arena = base.arena,
                                 .only_drops = only_drops,
                                 .spanned = OCK_NEW(base.arena, bool, data->term_count),
                                 .dormant = OCK_NEW(base.arena, size_t, data->column_count),
                                 .widest = widest,
                                 .block = OCK_NEW(base.arena, double, (widest + 1) * widest)};
    linear_stepper *self = ock_arena_copy(base.arena, &made, 1, sizeof made);
    OCK_CHECK_MEMORY(base.arena, error);
    *stepper = &self->base;
    OCK_TRY(ock_normalised_of(base.sample, compress, base.threads, base.arena,
                              &self->span.normalised, error));
    return ock_span_prepare(&self->span, error);
}
