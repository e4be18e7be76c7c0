#include "model/separation.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/least_squares.h"
#include "model/predict.h"
#include "solve/subspace.h"

enum { MOST_ROUNDS = 8, MOST_DRAINING_STEPS = 60 };

/* A row may be separated if its residual and curvature are under this share of its weight... */
static const double VANISHED = 1e-7;
/* ...or if Newton's step moves its predictor this far in the direction of its gain. */
static const double LONG_MOVE = 0.25;
/* A linear predictor beyond any finite optimum of one row. */
static const double FAR = 500;
/* A move under this share of the terms that formed it is rounding error. */
static const double ROUNDING = 1e-9;
/* The same for a direction that is only the limit of Newton's method, and not an exact solution. */
static const double UNSETTLED = 1e-5;
/* An eigenvalue of the information under this share of the weight has drained away. The second
 * share leaves out weak directions whose estimates are finite. */
static const double DRAINED[] = {1e-8, 1e-11};
/* Of the fall in loss that a step promises, in units of the mean weight. */
static const double NO_GAIN = 1e-11;

typedef struct {
    const ock_likelihood *likelihood;
    ock_model *direction; /* the one being tried */
    double *moves;        /* of the predictors along it */
    size_t rows;          /* that gain along it; 0 until it is a witness */
    double *residuals, *curvatures;
    double *fitted;    /* the moves, as the overlapping rows predict them */
    ock_dataset data;  /* the likelihood's, with no missing values */
    ock_sample sample; /* its rows, unweighted: separation does not depend on the weights */
    ock_path path;
} search;

static void search_free(search *self)
{
    ock_path_free(&self->path);
}

static void aim(search *self, const double *coefficients)
{
    ock_likelihood_write_model(self->likelihood, coefficients, self->direction);
    ock_likelihood_linear(self->likelihood, coefficients, self->moves);
}

/* ---- A sum over rows ---- */

/* Copies the direction's columns, with the values that the fit gives their missing cells. A part of
 * the sample would otherwise impute its own means. */
static ock_status fill_missing(const ock_model *direction, ock_arena *arena, ock_dataset *data,
                               ock_error *error)
{
    const ock_sample all = {.data = data, .count = data->rows};
    ock_column *columns = ock_arena_copy(arena, data->columns, data->column_count, sizeof *columns);
    double *filled = OCK_NEW(arena, double, data->rows * direction->size);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < direction->size; j++, filled += data->rows) {
        const double *values = ock_sample_read(&all, direction->columns[j], 0, data->rows, filled);
        for (size_t row = 0; row < data->rows; row++)
            filled[row] = isnan(values[row]) ? direction->centres[j] : values[row];
        columns[direction->columns[j]].values = filled;
    }
    data->columns = columns;
    return OCK_OK;
}

/* Least squares of the moves on the columns, over the flagged positions. */
static ock_status regress_moves(const search *self, const uint32_t *overlap, ock_path *fit,
                                ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *sample = &self->sample;
    double *by_row = OCK_NEW(&arena, double, sample->data->rows);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < sample->count; i++)
        by_row[ock_sample_row(sample, i)] = self->moves[i];
    ock_dataset data = *sample->data;
    data.response = by_row;
    ock_sample part;
    OCK_TRY(ock_sample_take(sample, overlap, &arena, &part, error));
    part.data = &data;
    if (part.count == 0)
        return ock_path_add(fit, 0, 0) ? OCK_OK : OCK_NO_MEMORY(error);
    return ock_least_squares(&part, self->direction->columns, self->direction->size, 1, 0, fit,
                             error);
}

/* Counts the rows that gain once `fitted` is taken from the moves, or returns OCK_NONE after adding
 * those that lose to the overlap. */
static size_t count_gaining(const search *self, uint32_t *overlap)
{
    const double *fitted = self->fitted;
    const size_t rows = self->likelihood->sample->count;
    double typical = 0, count = 0;
    for (size_t i = 0; i < rows; i++) {
        typical += overlap[i] ? fabs(self->moves[i]) : 0;
        count += overlap[i];
    }
    size_t gaining = 0, losing = 0;
    for (size_t i = 0; i < rows; i++) {
        const double move = self->moves[i] - fitted[i];
        const double size = fabs(self->moves[i]) + fabs(fitted[i]) + typical / fmax(count, 1);
        if (overlap[i] || fabs(move) <= ROUNDING * size)
            continue;
        overlap[i] = (move > 0) != (self->residuals[i] > 0);
        losing += overlap[i];
        gaining += !overlap[i];
    }
    return losing > 0 ? OCK_NONE : gaining;
}

static void subtract_slopes(const ock_model *fit, ock_model *direction)
{
    for (size_t j = 0, s = 0; s < fit->size; j++)
        if (direction->columns[j] == fit->columns[s])
            direction->slopes[j] -= fit->slopes[s++];
}

/* A witness leaves the predictors of the overlapping rows alone, so it is what the direction has
 * beyond its own fit to those rows. Their factor is scaled to them alone, so a far outlier is not
 * taken for a separated row. */
static ock_status try_beyond_overlap(search *self, const uint32_t *first_overlap, ock_error *error)
{
    const ock_sample *sample = &self->sample;
    OCK_SCOPED(ock_path, fits);
    uint32_t *overlap = ock_arena_copy(&fits.arena, first_overlap, sample->count, sizeof *overlap);
    OCK_CHECK_MEMORY(&fits.arena, error);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        OCK_TRY(regress_moves(self, overlap, &fits, error));
        const ock_model *fit = &fits.models[round];
        if (fit->size == self->direction->size && fit->size > 0)
            return OCK_OK;
        ock_predict_columns(fit, sample, self->fitted);
        const size_t gaining = count_gaining(self, overlap);
        if (gaining != OCK_NONE) {
            self->rows = gaining;
            subtract_slopes(fit, self->direction);
            return OCK_OK;
        }
    }
    return OCK_OK;
}

/* Flags the rows that cannot gain for ever, because far out in the direction of their residual they
 * would lose. Returns their number. */
static size_t flag_bounded(const search *self, uint32_t *overlap)
{
    const ock_targets *targets = &self->likelihood->targets;
    ock_family family = self->likelihood->family;
    double *far = self->moves;
    family->evaluate(targets, self->likelihood->linear, self->residuals, self->curvatures);
    for (size_t i = 0; i < targets->rows; i++)
        far[i] = copysign(FAR, self->residuals[i]);
    family->evaluate(targets, far, far, self->fitted);
    size_t count = 0;
    for (size_t i = 0; i < targets->rows; i++) {
        overlap[i] = self->residuals[i] == 0 || (far[i] > 0) != (self->residuals[i] > 0);
        count += overlap[i];
    }
    return count;
}

/* Also flags the rows that are fitted imperfectly, and that Newton's step, whose moves are given,
 * leaves nearly where they are. Returns the number of all flagged. */
static size_t flag_settled(const search *self, uint32_t *overlap)
{
    const ock_targets *targets = &self->likelihood->targets;
    size_t count = 0;
    for (size_t i = 0; i < targets->rows; i++) {
        const double miss = fmax(fabs(self->residuals[i]), self->curvatures[i]);
        overlap[i] |= miss > VANISHED * ock_target_weight(targets, i) &&
                      copysign(1, self->residuals[i]) * self->moves[i] < LONG_MOVE;
        count += overlap[i];
    }
    return count;
}

static bool all_gain(const search *self)
{
    for (size_t i = 0; i < self->likelihood->targets.rows; i++)
        if (!(copysign(1, self->residuals[i]) * self->moves[i] > LONG_MOVE))
            return false;
    return true;
}

static ock_status search_by_rows(search *self, const ock_newton *newton, ock_error *error)
{
    const ock_sample *sample = self->likelihood->sample;
    ock_arena *arena = &self->path.arena;
    uint32_t *overlap = OCK_NEW(arena, uint32_t, sample->count);
    self->fitted = OCK_NEW(arena, double, sample->count);
    OCK_CHECK_MEMORY(arena, error);
    const size_t bounded = flag_bounded(self, overlap);
    aim(self, newton->coefficients);
    if (bounded == 0 && all_gain(self)) {
        self->rows = sample->count;
        return OCK_OK;
    }
    aim(self, newton->step);
    if (flag_settled(self, overlap) == sample->count)
        return OCK_OK;
    self->data = *sample->data;
    self->sample = (ock_sample){.data = &self->data, .count = sample->count, .rows = sample->rows};
    if (self->data.imputes || self->data.bank)
        OCK_TRY(fill_missing(self->direction, arena, &self->data, error));
    for (int attempt = 0; attempt < 2 && self->rows == 0; attempt++) {
        aim(self, attempt == 0 ? newton->coefficients : newton->step);
        OCK_TRY(try_beyond_overlap(self, overlap, error));
    }
    return OCK_OK;
}

/* ---- Other families ---- */

static void try_direction(search *self, const double *coefficients)
{
    const ock_targets *targets = &self->likelihood->targets;
    const int length = (int)(targets->rows * ock_predictors(targets->classes));
    aim(self, coefficients);
    const double longest = fabs(self->moves[cblas_idamax(length, self->moves, 1)]);
    self->rows =
        self->likelihood->family->count_separated(targets, self->moves, UNSETTLED * longest);
}

/* The directions that have lost their information. */
typedef struct {
    double ceiling; /* of their eigenvalues */
    size_t count;
    double *basis; /* orthonormal, in the likelihood's coefficients */
    double *part;  /* of the fit's coefficients that lies in them */
} drained;

/* `within` is the subspace that `newton` runs in, or NULL. */
static ock_status find_drained(search *self, const ock_newton *newton, const ock_subspace *within,
                               drained *found, ock_error *error)
{
    ock_arena *arena = &self->path.arena;
    const size_t order = newton->objective->order, whole = self->likelihood->base.order;
    double *vectors = ock_arena_copy(arena, newton->at.information, order * order, sizeof(double));
    double *values = OCK_NEW(arena, double, order);
    *found = (drained){.ceiling = found->ceiling,
                       .basis = OCK_NEW(arena, double, whole *order),
                       .part = OCK_NEW(arena, double, whole)};
    OCK_CHECK_MEMORY(arena, error);
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', (int)order, vectors, (int)order, values) != 0)
        return OCK_OK;
    for (size_t j = 0; j < order && values[j] < found->ceiling; j++) {
        const double *vector = vectors + j * order;
        const double share = cblas_ddot((int)order, vector, 1, newton->coefficients, 1);
        double *lifted = found->basis + found->count++ * whole;
        memcpy(lifted, within ? ock_subspace_lift(within, vector) : vector, whole * sizeof(double));
        cblas_daxpy((int)whole, share, lifted, 1, found->part, 1);
    }
    return OCK_OK;
}

/* A basis of drained directions is inexact, and a longer run would only exploit that. */
static void drain(ock_newton *confined)
{
    ock_newton_evaluate(confined);
    for (int step = 0; step < MOST_DRAINING_STEPS; step++)
        if (ock_newton_propose(confined, NULL) < NO_GAIN * confined->objective->mean_weight ||
            ock_newton_descend(confined) == 0)
            return;
}

/* The finite part of a fit can hide that some rows lose along its drained part. A fit in the
 * drained directions alone has no such part, or a smaller one. */
static ock_status refit_drained(search *self, ock_newton *newton, drained found, ock_error *error)
{
    ock_arena *arena = &self->path.arena;
    for (size_t order = newton->objective->order;
         self->rows == 0 && found.count > 0 && found.count < order;) {
        order = found.count;
        ock_subspace subspace = ock_subspace_make(newton->objective, order, found.basis, arena);
        ock_newton confined = ock_newton_make(&subspace.base, arena);
        OCK_CHECK_MEMORY(arena, error);
        drain(&confined);
        OCK_TRY(find_drained(self, &confined, &subspace, &found, error));
        try_direction(self, found.part);
        ock_newton_evaluate(newton);
    }
    return OCK_OK;
}

/* Tries the coefficients' part in the directions that have lost their information, then the step.
 */
static ock_status search_drained(search *self, ock_newton *newton, ock_error *error)
{
    drained found[OCK_COUNT(DRAINED)];
    for (size_t d = 0; d < OCK_COUNT(DRAINED) && self->rows == 0; d++) {
        found[d].ceiling = DRAINED[d] * self->likelihood->base.weight;
        OCK_TRY(find_drained(self, newton, NULL, &found[d], error));
        try_direction(self, found[d].part);
    }
    if (self->rows == 0)
        try_direction(self, newton->step);
    if (self->rows == 0)
        try_direction(self, newton->coefficients);
    for (size_t d = OCK_COUNT(DRAINED); d-- > 0 && self->rows == 0;)
        OCK_TRY(refit_drained(self, newton, found[d], error));
    return OCK_OK;
}

/* ---- Either ---- */

/* A column's largest slope in the direction, for a change of one standard deviation. */
static double share_of(const search *self, size_t index)
{
    const ock_model *direction = self->direction;
    double largest = 0;
    for (size_t k = 0; k < ock_predictors(direction->classes); k++)
        largest = fmax(largest, fabs(direction->slopes[k * direction->size + index]));
    return largest / self->likelihood->scales[index];
}

static void describe(const search *self, ock_separation *witness)
{
    double largest = 0;
    for (size_t j = 0; j < self->direction->size; j++)
        largest = fmax(largest, share_of(self, j));
    witness->rows = self->rows;
    witness->count = 0;
    for (size_t j = 0; j < self->direction->size; j++)
        if (share_of(self, j) > UNSETTLED * largest)
            witness->columns[witness->count++] = self->direction->columns[j];
}

ock_status ock_find_separation(const ock_likelihood *likelihood, ock_newton *newton,
                               ock_separation *witness, size_t *rows, ock_error *error)
{
    const ock_targets *targets = &likelihood->targets;
    OCK_SCOPED(search, self);
    ock_arena *arena = &self.path.arena;
    self.likelihood = likelihood;
    self.direction = ock_path_add_classes(&self.path, likelihood->width - 1, targets->classes, 0);
    self.moves = OCK_NEW(arena, double, targets->rows *ock_predictors(targets->classes));
    self.residuals = OCK_NEW(arena, double, targets->rows);
    self.curvatures = OCK_NEW(arena, double, targets->rows);
    OCK_CHECK_MEMORY(&self.path, error);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_is_by_row(likelihood->family) ? search_by_rows(&self, newton, error)
                                              : search_drained(&self, newton, error));
    *rows = self.rows;
    if (self.rows > 0 && witness)
        describe(&self, witness);
    return OCK_OK;
}
