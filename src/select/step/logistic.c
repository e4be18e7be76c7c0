/* Steps for logistic regression. The current model is fitted by Newton's method, and the candidates
 * in lanes around it. A candidate that is near aliased, or slow to converge, gets a fit of its own.
 */
#include "model/glm.h"

#include <cblas.h>
#include <string.h>

#include "base/util.h"
#include "kernel/curved.h"
#include "kernel/logit.h"
#include "linalg/orthogonal.h"
#include "select/step/lanes.h"
#include "select/step/stepper.h"
#include "select/step/units.h"
#include "work/work.h"

/* A column that brings less new information than this, per unit weight, may be aliased. */
static const double HEALTHY = 1e-7;

typedef struct {
    ock_stepper base;
    double *centres, *scales; /* to a mean square of 1; a constant column's scale is 0 */
    double weight;
    ock_anchor anchor;
    double *lowest, *highest; /* by row: the changes in its linear predictor that take its
                                 probability to 0 and 1, to first order */
    double *information;      /* the current model's, as its triangular root */
    size_t capacity;          /* the greatest order that there is room for */
    bool has_dormant;         /* a varying column of the model's terms is aliased */
} logistic_stepper;

/* ---- The current model ---- */

/* Lists the varying columns of the model's terms, with the term `toggled` added or removed. */
static size_t list_columns(const logistic_stepper *self, size_t toggled, size_t *columns)
{
    const ock_dataset *data = self->base.sample->data;
    size_t count = 0;
    for (size_t t = 0; t < data->term_count; t++) {
        if (self->base.in[t] == (t == toggled))
            continue;
        for (size_t j = data->terms[t].first; j < data->terms[t].first + data->terms[t].width; j++)
            if (self->scales[j] > 0)
                columns[count++] = j;
    }
    return count;
}

static ock_status reserve(logistic_stepper *self, size_t order, ock_error *error)
{
    ock_arena *arena = self->base.arena;
    const size_t rows = self->anchor.rows, most = self->base.sample->data->column_count + 1;
    if (order <= self->capacity)
        return OCK_OK;
    self->capacity = ock_min(most, ock_max(order, ock_max(16, 2 * self->capacity)));
    self->information = OCK_NEW(arena, double, self->capacity * self->capacity);
    self->anchor.basis = OCK_NEW(arena, double, self->capacity *rows);
    self->anchor.point = OCK_NEW(arena, double, self->capacity);
    self->anchor.gradient = OCK_NEW(arena, double, self->capacity);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static void set_anchor(logistic_stepper *self)
{
    const ock_model *model = &self->base.model;
    ock_anchor *anchor = &self->anchor;
    const int rows = (int)anchor->rows, order = (int)model->size + 1;
    const ock_block block = {
        .count = anchor->rows, .width = model->size, .columns = model->columns};
    anchor->order = model->size + 1;
    for (size_t i = 0; i < anchor->rows; i++)
        anchor->basis[i] = 1;
    ock_sample_tile(self->base.sample, block, model->centres, NULL, NULL, anchor->basis + rows,
                    anchor->rows);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, rows, order, 1,
                self->information, order, anchor->basis, rows);
    anchor->point[0] = model->level;
    memcpy(anchor->point + 1, model->slopes, model->size * sizeof(double));
    cblas_dtrmv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, self->information,
                order, anchor->point, 1);
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows, order, 1, anchor->basis, rows, anchor->point, 1,
                0, anchor->residuals, 1);
    anchor->deviance =
        OCK_ISA_PICK(ock_logit)(anchor->rows, anchor->residuals, anchor->response, anchor->weights,
                                anchor->residuals, anchor->curvatures);
    cblas_dgemv(CblasColMajor, CblasTrans, rows, order, 1, anchor->basis, rows, anchor->residuals,
                1, 0, anchor->gradient, 1);
}

static void set_limits(const logistic_stepper *self)
{
    const ock_anchor *anchor = &self->anchor;
    for (size_t i = 0; i < anchor->rows; i++) {
        const double miss = fabs(anchor->residuals[i]) / ock_sample_weight(self->base.sample, i);
        const bool event = anchor->response[i] != 0;
        self->lowest[i] = -1 / (event ? miss : 1 - miss);
        self->highest[i] = 1 / (event ? 1 - miss : miss);
    }
}

/* Under complete separation the deviance tends to 0. */
static double limiting_loss(const logistic_stepper *self, const ock_model *model)
{
    return model->loss < self->anchor.separated_below ? 0 : model->loss;
}

static ock_status refit(ock_stepper *stepper, const ock_model *from, ock_error *error)
{
    logistic_stepper *self = (logistic_stepper *)stepper;
    OCK_SCOPED(ock_path, fit);
    size_t *columns = OCK_NEW(&fit.arena, size_t, stepper->sample->data->column_count);
    OCK_CHECK_MEMORY(&fit.arena, error);
    const size_t count = list_columns(self, OCK_NONE, columns);
    OCK_TRY(reserve(self, count + 1, error));
    const ock_glm_options options = {
        .start = from, .threads = stepper->threads, .information = self->information};
    OCK_TRY(ock_glm_fit(stepper->sample, columns, count, options, 0, &fit, error));
    ock_model_assign(&stepper->model, fit.models);
    stepper->model.loss = limiting_loss(self, fit.models);
    self->has_dormant = fit.models->size < count;
    set_anchor(self);
    set_limits(self);
    return OCK_OK;
}

static ock_status start(ock_stepper *stepper, ock_error *error)
{
    return refit(stepper, NULL, error);
}

static ock_status follow(ock_stepper *stepper, const ock_move *move, ock_error *error)
{
    (void)move;
    return refit(stepper, &stepper->model, error);
}

/* ---- The candidates ---- */

static ock_status weigh_by_fitting(const logistic_stepper *self, ock_move *move, ock_error *error)
{
    OCK_SCOPED(ock_path, fit);
    const ock_sample *sample = self->base.sample;
    size_t *columns = OCK_NEW(&fit.arena, size_t, sample->data->column_count);
    OCK_CHECK_MEMORY(&fit.arena, error);
    const size_t count = list_columns(self, move->term, columns);
    const ock_glm_options options = {.start = &self->base.model};
    OCK_TRY(ock_glm_fit(sample, columns, count, options, 0, &fit, error));
    move->size = fit.models->size;
    move->loss = limiting_loss(self, fit.models);
    return OCK_OK;
}

static size_t varying_columns(const logistic_stepper *self, const ock_move *move)
{
    const ock_term *term = &self->base.sample->data->terms[move->term];
    size_t count = 0;
    for (size_t j = term->first; j < term->first + term->width; j++)
        count += self->scales[j] > 0;
    return count;
}

/* Fills `columns` with the `width` varying columns of all the additions, less their parts in the
 * model's span under the curvatures. */
static ock_status read_additions(const logistic_stepper *self, const ock_move *moves, size_t count,
                                 size_t width, double *columns, ock_error *error)
{
    const ock_anchor *anchor = &self->anchor;
    const int rows = (int)anchor->rows, order = (int)anchor->order;
    OCK_SCOPED(ock_arena, arena);
    double *weighted = OCK_NEW(&arena, double, width * anchor->rows);
    double *shares = OCK_NEW(&arena, double, width * anchor->order);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t m = 0, next = 0; m < count; m++) {
        const ock_term *term = &self->base.sample->data->terms[moves[m].term];
        for (size_t j = term->first; !moves[m].drop && j < term->first + term->width; j++) {
            if (self->scales[j] == 0)
                continue;
            const ock_block block = {.count = anchor->rows, .width = 1, .first = j};
            ock_sample_tile(self->base.sample, block, self->centres + j, self->scales + j, NULL,
                            columns + next, 0);
            OCK_ISA_PICK(ock_curved)
                ->multiply(anchor->rows, anchor->curvatures, columns + next, weighted + next);
            next += anchor->rows;
        }
    }
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, order, (int)width, rows, 1, anchor->basis,
                rows, weighted, rows, 0, shares, order);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, (int)width, order, -1,
                anchor->basis, rows, shares, order, 1, columns, rows);
    return OCK_OK;
}

static double curved_product(const ock_anchor *anchor, const double *a, const double *b)
{
    return OCK_ISA_PICK(ock_curved)->product(anchor->rows, anchor->curvatures, a, b);
}

/* Returns false if one of the columns may be aliased. */
static bool orthonormalise(const logistic_stepper *self, size_t width, double *columns)
{
    const ock_anchor *anchor = &self->anchor;
    for (size_t j = 0; j < width; j++) {
        double *column = columns + j * anchor->rows;
        for (const double *earlier = columns; earlier != column; earlier += anchor->rows)
            cblas_daxpy((int)anchor->rows, -curved_product(anchor, earlier, column), earlier, 1,
                        column, 1);
        const double information = curved_product(anchor, column, column);
        if (!(information > HEALTHY * self->weight))
            return false;
        cblas_dscal((int)anchor->rows, 1 / sqrt(information), column, 1);
    }
    return true;
}

/* If the probabilities that Newton's first step predicts to first order all lie in [0, 1], they are
 * feasible in the dual problem. Bounding its Kullback-Leibler terms by χ² then shows that the
 * deviance falls by at most twice the score statistic. */
static bool cannot_reach(const logistic_stepper *self, const double *column, double deviance)
{
    const ock_anchor *anchor = &self->anchor;
    const double score = cblas_ddot((int)anchor->rows, column, 1, anchor->residuals, 1);
    return anchor->deviance - 2 * score * score > deviance + 1e-6 * anchor->deviance &&
           OCK_ISA_PICK(ock_curved)
               ->within(anchor->rows, score, column, self->lowest, self->highest);
}

/* A coefficient is the product of the point with its row of the inverse of the information's root.
 * NULL when memory has run out. */
static const double *directions_of(const logistic_stepper *self, const ock_move *move, size_t width,
                                   ock_arena *arena)
{
    const ock_model *model = &self->base.model;
    const size_t order = self->anchor.order;
    double *directions = OCK_NEW(arena, double, (width + 1) * order);
    for (size_t s = 0, count = 0; directions && s < model->size; s++) {
        if (self->base.sample->data->columns[model->columns[s]].term != move->term)
            continue;
        double *row = directions + count * order;
        row[s + 1] = 1;
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, (int)order,
                    self->information, (int)order, row, 1);
        count = ock_append_unit(order, count, directions, 0, directions + width * order);
    }
    return directions;
}

/* Sets a move's size, and returns whether a lane is to find its loss. If not, the loss is set, or
 * left NaN where the move needs a fit of its own. `to_beat` is NULL, or the least deviance yet of
 * an addition of one column. */
static bool needs_lane(const logistic_stepper *self, ock_move *move, size_t width, double *columns,
                       const double *to_beat)
{
    const ock_model *model = &self->base.model;
    move->size = move->drop ? model->size - width : model->size + width;
    move->loss = width == 0 ? model->loss : NAN;
    if (width == 0 || move->drop)
        return width > 0 && !self->has_dormant;
    if (!orthonormalise(self, width, columns))
        return false;
    if (to_beat && width == 1 && (*to_beat == 0 || cannot_reach(self, columns, *to_beat)))
        move->loss = INFINITY;
    return isnan(move->loss);
}

static ock_status weigh_in_lanes(const logistic_stepper *self, ock_move *moves, size_t count,
                                 const double *to_beat, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    size_t added = 0, lane_count = 0;
    for (size_t m = 0; m < count; m++)
        added += moves[m].drop ? 0 : varying_columns(self, &moves[m]);
    double *columns = OCK_NEW(&arena, double, added * self->anchor.rows);
    OCK_CHECK_MEMORY(&arena, error);
    if (added > 0)
        OCK_TRY(read_additions(self, moves, count, added, columns, error));
    ock_lane lanes[OCK_MOST_LANES];
    for (ock_move *move = moves; move != moves + count; move++) {
        const size_t width = varying_columns(self, move);
        ock_lane lane = {.deviance = &move->loss};
        if (needs_lane(self, move, width, columns, to_beat)) {
            if (move->drop) {
                lane.barred = width;
                lane.directions = directions_of(self, move, width, &arena);
            } else {
                lane.extra = width;
                lane.columns = columns;
            }
            lanes[lane_count++] = lane;
        }
        columns += move->drop ? 0 : width * self->anchor.rows;
    }
    OCK_CHECK_MEMORY(&arena, error);
    return lane_count > 0 ? ock_lanes_run(&self->anchor, lanes, lane_count, error) : OCK_OK;
}

static ock_status weigh_batch(const logistic_stepper *self, ock_move *moves, size_t count,
                              double *to_beat, ock_error *error)
{
    OCK_TRY(ock_check_stop(error));
    OCK_TRY(weigh_in_lanes(self, moves, count, to_beat, error));
    for (ock_move *move = moves; move != moves + count; move++) {
        if (isnan(move->loss))
            OCK_TRY(weigh_by_fitting(self, move, error));
        if (to_beat && move->size == self->base.model.size + 1)
            *to_beat = fmin(*to_beat, move->loss);
    }
    return OCK_OK;
}

static int team_for(const ock_stepper *stepper, size_t moves)
{
    return moves * stepper->sample->count > 20000 ? stepper->threads : 1;
}

/* The batches do not depend on the threads. */
static ock_status weigh(ock_stepper *stepper, ock_move *moves, size_t count, bool only_best,
                        ock_error *error)
{
    const logistic_stepper *self = (logistic_stepper *)stepper;

    double to_beat = INFINITY;
    ock_status status = OCK_OK;
#pragma omp parallel for schedule(monotonic                                                        \
                                  : dynamic) firstprivate(to_beat)                                 \
    num_threads(team_for(stepper, count))
    for (size_t first = 0; first < count; first += OCK_MOST_LANES) {
        ock_error own;
        const ock_status outcome =
            weigh_batch(self, moves + first, ock_min(OCK_MOST_LANES, count - first),
                        only_best ? &to_beat : NULL, &own);
        if (outcome != OCK_OK) {
#pragma omp critical(ock_step_failure)
            {
                status = outcome;
                *error = own;
            }
        }
    }
    return status;
}

/* ---- Setting up ---- */

static ock_status measure_columns(logistic_stepper *self, ock_error *error)
{
    const ock_sample *sample = self->base.sample;
    ock_units units;
    OCK_TRY(ock_units_of(sample, false, self->base.threads, self->base.arena, &units, error));
    self->weight = units.weight;
    self->centres = units.centres;
    self->scales = units.lengths;
    for (size_t j = 0; j < units.width; j++)
        self->scales[j] = units.lengths[j] > 0 ? sqrt(units.weight) / units.lengths[j] : 0;
    double least_weight = INFINITY;
    for (size_t i = 0; i < sample->count; i++)
        least_weight = fmin(least_weight, ock_sample_weight(sample, i));
    self->anchor.mean_weight = units.weight / (double)sample->count;
    self->anchor.separated_below = 1.99 * M_LN2 * least_weight;
    return OCK_OK;
}

ock_status ock_logistic_stepper(ock_stepper base, ock_stepper **stepper, ock_error *error)
{
    static const ock_stepper_ops ops = {start, weigh, follow};
    const size_t rows = base.sample->count;
    logistic_stepper *self = OCK_NEW(base.arena, logistic_stepper, 1);
    double *by_row = OCK_NEW(base.arena, double, 5 * rows);
    OCK_CHECK_MEMORY(base.arena, error);
    self->base = base;
    self->base.ops = &ops;
    self->anchor = (ock_anchor){
        .rows = rows,
        .response = ock_sample_read(base.sample, ock_response_column(base.sample), 0, rows, by_row),
        .weights = base.sample->weights,
        .residuals = by_row + rows,
        .curvatures = by_row + 2 * rows};
    self->lowest = by_row + 3 * rows;
    self->highest = by_row + 4 * rows;
    *stepper = &self->base;
    return measure_columns(self, error);
}
