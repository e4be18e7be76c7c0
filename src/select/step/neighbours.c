#include "select/step/neighbours.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "kernel/curved.h"
#include "linalg/orthogonal.h"
#include "model/glm.h"
#include "select/step.h"
#include "select/step/rare_columns.h"

/* A column that brings less new information than this, per unit weight, may be aliased. */
static const double HEALTHY = 1e-7;

/* Once an outlier's row is fitted, the rest of its column has far less information than the shared
 * matrix says, and quasi-Newton steps stop too soon. That begins at about this share of the range.
 */
static const double NARROW_BULK = 1e-4;

/* A separated direction can be left with next to no information, and whitening by that would
 * magnify rounding without limit. So the root's diagonal is raised to this share of its scale. */
static const double LEAST_PIVOT = 1e-7;

/* With classes the basis is mostly zeros. Past this many numbers it costs more than it saves. */
static const double MOST_BASIS_NUMBERS = 3e7;
enum { MOST_CLASSES = 8 };

/* With classes, a vector "by row" has the rows of each class in turn, and a column of the data has
 * a coefficient for each class but the first. */
struct ock_neighbours {
    const ock_stepper *stepper;
    size_t blocks;            /* coefficients for each column */
    double *centres, *scales; /* to a mean square of 1; a constant column's scale is 0 */
    bool *has_outliers;       /* by term */
    bool holds_outliers;      /* one such term is in the model */
    double weight;
    ock_whitened_fit current;
    ock_rare_columns *rare;   /* may be NULL */
    double *lowest, *highest; /* of a binary response, by row: the changes in its linear predictor
                                 that take its probability to 0 and 1, to first order */
    double *information;      /* the current model's, as its triangular root */
    size_t capacity;          /* the most columns, with the constant, that there is room for */
    size_t varying;           /* the columns of the model's terms that vary, aliased or not */
};

/* ---- The current model ---- */

static size_t varying_columns(const ock_neighbours *self, size_t index)
{
    const ock_term *term = &self->stepper->sample->data->terms[index];
    size_t count = 0;
    for (size_t j = term->first; j < term->first + term->width; j++)
        count += self->scales[j] > 0;
    return count;
}

ock_status ock_neighbours_reserve(ock_neighbours *neighbours, double **information,
                                  ock_error *error)
{
    const ock_dataset *data = neighbours->stepper->sample->data;
    ock_arena *arena = neighbours->stepper->arena;
    ock_whitened_fit *current = &neighbours->current;
    neighbours->varying = 0;
    neighbours->holds_outliers = false;
    for (size_t t = 0; t < data->term_count; t++)
        if (neighbours->stepper->in[t]) {
            neighbours->varying += varying_columns(neighbours, t);
            neighbours->holds_outliers |= neighbours->has_outliers[t];
        }
    if (neighbours->varying >= neighbours->capacity) {
        const size_t doubled = ock_min(data->column_count + 1, 2 * neighbours->capacity + 16);
        neighbours->capacity = ock_max(neighbours->varying + 1, doubled);
        const size_t order = neighbours->capacity * neighbours->blocks;
        neighbours->information = OCK_NEW(arena, double, order *order);
        current->basis = OCK_NEW(arena, double, order * current->rows);
        current->point = OCK_NEW(arena, double, order);
        current->gradient = OCK_NEW(arena, double, order);
    }
    *information = neighbours->information;
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* Where the rows of a block of coefficients start. */
static size_t start_of_block(const ock_neighbours *self, size_t block)
{
    return self->current.family->by_class ? (block + 1) * self->current.targets.rows : 0;
}

/* Sets one block's columns of the basis, and its coefficients, before they are whitened. */
static void read_block(ock_neighbours *self, size_t index)
{
    const ock_model model = ock_model_of_class(&self->stepper->model, index + 1);
    ock_whitened_fit *current = &self->current;
    const size_t first = index * (model.size + 1);
    const ock_block block = {
        .count = current->targets.rows, .width = model.size, .columns = model.columns};
    double *constant = current->basis + first * current->rows + start_of_block(self, index);
    for (size_t i = 0; i < block.count; i++)
        constant[i] = 1;
    ock_sample_tile(self->stepper->sample, block, model.centres, NULL, NULL,
                    constant + current->rows, current->rows);
    for (size_t j = 0; j < model.size; j++) {
        double *pivot = self->information + (first + 1 + j) * (current->order + 1);
        *pivot = fmax(*pivot, LEAST_PIVOT * sqrt(self->weight) / self->scales[model.columns[j]]);
    }
    current->point[first] = model.level;
    memcpy(current->point + first + 1, model.slopes, model.size * sizeof(double));
}

static void whiten(ock_neighbours *self)
{
    ock_whitened_fit *current = &self->current;
    current->order = (self->stepper->model.size + 1) * self->blocks;
    const int rows = (int)current->rows, order = (int)current->order;
    if (current->family->by_class)
        memset(current->basis, 0, current->rows * current->order * sizeof(double));
    for (size_t block = 0; block < self->blocks; block++)
        read_block(self, block);
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, rows, order, 1,
                self->information, order, current->basis, rows);
    cblas_dtrmv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, order, self->information,
                order, current->point, 1);
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows, order, 1, current->basis, rows, current->point,
                1, 0, current->residuals, 1);
    if (current->targets.offset)
        cblas_daxpy(rows, 1, current->targets.offset, 1, current->residuals, 1);
    current->loss = current->family->evaluate(&current->targets, current->residuals,
                                              current->residuals, current->curvatures);
    cblas_dgemv(CblasColMajor, CblasTrans, rows, order, 1, current->basis, rows, current->residuals,
                1, 0, current->gradient, 1);
}

static void set_limits(const ock_neighbours *self)
{
    const ock_whitened_fit *current = &self->current;
    for (size_t i = 0; i < current->rows; i++) {
        const double miss =
            fabs(current->residuals[i]) / ock_sample_weight(self->stepper->sample, i);
        const bool event = current->targets.response[i] != 0;
        self->lowest[i] = -1 / (event ? miss : 1 - miss);
        self->highest[i] = 1 / (event ? 1 - miss : miss);
    }
}

void ock_neighbours_follow(ock_neighbours *neighbours)
{
    whiten(neighbours);
    if (neighbours->lowest)
        set_limits(neighbours);
    if (neighbours->rare)
        ock_rare_columns_follow(neighbours->rare, &neighbours->current);
}

/* ---- The candidates ---- */

static bool is_open_addition(const ock_move *move)
{
    return !move->drop && isnan(move->loss);
}

/* Fills the zeroed `columns` with those of the `width` coefficients of all the additions, less
 * their parts in the model's span under the Hessian. `weighted` is scratch of the same size. */
static ock_status read_additions(const ock_neighbours *self, const ock_move *moves, size_t count,
                                 size_t width, double *columns, double *weighted, ock_error *error)
{
    const ock_whitened_fit *current = &self->current;
    const int rows = (int)current->rows, order = (int)current->order;
    OCK_SCOPED(ock_arena, arena);
    double *shares = OCK_NEW(&arena, double, width * current->order);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t m = 0, next = 0; m < count; m++) {
        const ock_term *term = &self->stepper->sample->data->terms[moves[m].term];
        for (size_t j = term->first; is_open_addition(&moves[m]) && j < term->first + term->width;
             j++) {
            if (self->scales[j] == 0)
                continue;
            const ock_block one = {.count = current->targets.rows, .width = 1, .first = j};
            for (size_t block = 0; block < self->blocks; block++, next += current->rows) {
                ock_sample_tile(self->stepper->sample, one, self->centres + j, self->scales + j,
                                NULL, columns + next + start_of_block(self, block), 0);
                ock_hessian_apply(current->family, &current->targets, current->curvatures,
                                  columns + next, weighted + next);
            }
        }
    }
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, order, (int)width, rows, 1, current->basis,
                rows, weighted, rows, 0, shares, order);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows, (int)width, order, -1,
                current->basis, rows, shares, order, 1, columns, rows);
    return OCK_OK;
}

/* Returns false if one of the columns may be aliased. `curved` gets the Hessian's product with
 * each, unless there is only one. */
static bool orthonormalise(const ock_neighbours *self, size_t width, double *columns,
                           double *curved)
{
    const ock_whitened_fit *current = &self->current;
    const int rows = (int)current->rows;
    for (size_t j = 0; j < width; j++) {
        double *column = columns + j * current->rows, *product = curved + j * current->rows;
        for (size_t k = 0; k < j; k++)
            cblas_daxpy(rows, -cblas_ddot(rows, curved + k * current->rows, 1, column, 1),
                        columns + k * current->rows, 1, column, 1);
        ock_hessian_apply(current->family, &current->targets, current->curvatures, column, product);
        const double information = cblas_ddot(rows, column, 1, product, 1);
        if (!(information > HEALTHY * self->weight))
            return false;
        cblas_dscal(rows, 1 / sqrt(information), column, 1);
        if (width > 1)
            cblas_dscal(rows, 1 / sqrt(information), product, 1);
    }
    return true;
}

/* Whether no class's probability is negative after Newton's step, to first order. The curvatures
 * are the weighted probabilities, and `curved` is overwritten. */
static bool classes_stay_feasible(const ock_neighbours *self, const double *scores, double *curved)
{
    const ock_whitened_fit *current = &self->current;
    const int rows = (int)current->rows;
    cblas_dscal(rows, scores[0], curved, 1);
    for (size_t block = 1; block < self->blocks; block++)
        cblas_daxpy(rows, scores[block], curved + block * current->rows, 1, curved, 1);
    size_t negative = 0;
    for (size_t i = 0; i < current->rows; i++)
        negative += !(current->curvatures[i] + curved[i] >= 0);
    return negative == 0;
}

/* Of the addition of one column to a model of classes. If the probabilities that Newton's first
 * step predicts to first order all lie in [0, 1], they are feasible in the dual problem. Bounding
 * its Kullback-Leibler terms by χ² then shows that the deviance falls by at most twice the score
 * statistic. */
static bool cannot_reach(const ock_neighbours *self, const double *columns, double *curved,
                         double deviance)
{
    const ock_whitened_fit *current = &self->current;
    double scores[MOST_CLASSES] = {0}, statistic = 0;
    for (size_t block = 0; block < self->blocks; block++) {
        scores[block] = cblas_ddot((int)current->rows, columns + block * current->rows, 1,
                                   current->residuals, 1);
        statistic += scores[block] * scores[block];
    }
    if (!(current->loss - 2 * statistic > deviance + 1e-6 * current->loss))
        return false;
    if (self->lowest)
        return OCK_ISA_PICK(ock_curved)
            ->within(current->rows, scores[0], columns, self->lowest, self->highest);
    return self->blocks > 1 && classes_stay_feasible(self, scores, curved);
}

/* A coefficient is the product of the point with its row of the inverse of the information's root.
 * NULL when memory has run out. */
static const double *directions_of(const ock_neighbours *self, const ock_move *move, size_t width,
                                   ock_arena *arena)
{
    const ock_model *model = &self->stepper->model;
    const size_t order = self->current.order;
    double *directions = OCK_NEW(arena, double, (width + 1) * order);
    for (size_t c = 0, count = 0; directions && c < order; c++) {
        const size_t s = c % (model->size + 1);
        if (s == 0 ||
            self->stepper->sample->data->columns[model->columns[s - 1]].term != move->term)
            continue;
        double *row = directions + count * order;
        row[c] = 1;
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, (int)order,
                    self->information, (int)order, row, 1);
        count = ock_append_unit(order, count, directions, 0, directions + width * order);
    }
    return directions;
}

/* Sets a move's size, and returns whether a quasi-Newton search is to find its loss. If not, the
 * loss is set, or left NaN where the move needs a fit of its own. */
static bool needs_search(const ock_neighbours *self, ock_move *move, size_t width, double *columns,
                         double *scratch, const double *to_beat)
{
    const ock_model *model = &self->stepper->model;
    move->size = move->drop ? model->size - width : model->size + width;
    move->loss = width == 0 ? model->loss : NAN;
    if (width == 0 || move->drop)
        return width > 0 && self->varying == model->size;
    if (self->has_outliers[move->term] ||
        !orthonormalise(self, width * self->blocks, columns, scratch))
        return false;
    if (to_beat && (self->lowest || self->current.family->by_class) && width == 1 &&
        (*to_beat == 0 || cannot_reach(self, columns, scratch, *to_beat)))
        move->loss = INFINITY;
    return isnan(move->loss);
}

/* Gives an infinite loss to each addition of a rare column that cannot reach this deviance. */
static void rule_out_rare_columns(const ock_neighbours *self, ock_move *moves, size_t count,
                                  double deviance)
{
    const double needed = self->current.loss * (1 - 1e-6) - deviance;
    for (ock_move *move = moves; move != moves + count; move++) {
        const ock_term *term = &self->stepper->sample->data->terms[move->term];
        if (!move->drop && term->width == 1 && ock_most_gain(self->rare, term->first) < needed)
            *move = (ock_move){move->term, false, self->stepper->model.size + 1, INFINITY};
    }
}

ock_status ock_neighbours_weigh(const ock_neighbours *neighbours, ock_move *moves, size_t count,
                                const double *to_beat, ock_error *error)
{
    const ock_neighbours *self = neighbours;
    if (self->holds_outliers)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    size_t added = 0, searched = 0;
    if (self->rare && to_beat)
        rule_out_rare_columns(self, moves, count, *to_beat);
    for (size_t m = 0; m < count; m++)
        added +=
            is_open_addition(&moves[m]) ? varying_columns(self, moves[m].term) * self->blocks : 0;
    double *columns = OCK_NEW(&arena, double, added * self->current.rows);
    double *scratch = OCK_NEW(&arena, double, added * self->current.rows);
    OCK_CHECK_MEMORY(&arena, error);
    if (added > 0)
        OCK_TRY(read_additions(self, moves, count, added, columns, scratch, error));
    ock_candidate candidates[OCK_MOST_CANDIDATES];
    for (ock_move *move = moves; move != moves + count; move++) {
        if (!isnan(move->loss))
            continue;
        const size_t width = varying_columns(self, move->term), coefficients = width * self->blocks;
        ock_candidate candidate = {.loss = &move->loss};
        if (needs_search(self, move, width, columns, scratch, to_beat)) {
            if (move->drop) {
                candidate.barred = coefficients;
                candidate.directions = directions_of(self, move, coefficients, &arena);
            } else {
                candidate.extra = coefficients;
                candidate.columns = columns;
            }
            candidates[searched++] = candidate;
        }
        columns += move->drop ? 0 : coefficients * self->current.rows;
    }
    OCK_CHECK_MEMORY(&arena, error);
    return searched > 0 ? ock_fit_candidates(&self->current, candidates, searched, error) : OCK_OK;
}

/* ---- Setting up ---- */

/* Whether most of the values that differ from a typical one differ by a tiny share of the range. */
static bool has_outliers(size_t count, const double *values)
{
    const double a = values[0], b = values[count / 2], c = values[count - 1];
    const double typical = fmax(fmin(a, b), fmin(fmax(a, b), c));
    double farthest = 0;
#pragma omp simd reduction(max : farthest)
    for (size_t i = 0; i < count; i++)
        farthest = fabs(values[i] - typical) > farthest ? fabs(values[i] - typical) : farthest;
    ptrdiff_t lead = 0;
    for (size_t i = 0; i < count; i++) {
        const double distance = fabs(values[i] - typical);
        lead += (distance > 0) - 2 * (distance >= NARROW_BULK * farthest);
    }
    return lead > 0;
}

static ock_status measure_columns(ock_neighbours *self, ock_error *error)
{
    const ock_sample *sample = self->stepper->sample;
    const size_t width = sample->data->column_count;
    OCK_SCOPED(ock_arena, scratch);
    ock_moments *moments = OCK_NEW(&scratch, ock_moments, width);
    double *room = OCK_NEW(&scratch, double, sample->count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(ock_sample_moments(sample, (ock_block){.width = width}, self->stepper->threads, moments,
                               error));
    for (size_t j = 0; j < width; j++) {
        self->centres[j] = moments[j].mean;
        self->scales[j] = moments[j].squares > 0 ? sqrt(self->weight / moments[j].squares) : 0;
        self->has_outliers[sample->data->columns[j].term] |=
            has_outliers(sample->count, ock_sample_read(sample, j, 0, sample->count, room));
    }
    return OCK_OK;
}

bool ock_step_shares_information(ock_family family, size_t classes, size_t rows, size_t columns)
{
    const double numbers = (double)(rows * classes * classes) * (double)ock_min(columns + 1, rows);
    /* Candidates are projected under the Hessian, so a fit's information must be that matrix. */
    return !family->quadratic && !family->fit_theta && !family->expected_curvatures &&
           classes <= MOST_CLASSES && numbers <= MOST_BASIS_NUMBERS;
}

ock_status ock_neighbours_open(const ock_stepper *stepper, ock_neighbours **neighbours,
                               ock_error *error)
{
    const ock_sample *sample = stepper->sample;
    ock_family family = sample->data->family;
    const size_t classes = sample->data->classes, width = sample->data->column_count;
    *neighbours = NULL;
    if (!ock_step_shares_information(family, classes, sample->count, width) ||
        !ock_fast_path("step.neighbours"))
        return OCK_OK;
    ock_arena *arena = stepper->arena;
    const size_t rows = sample->count * ock_predictors(classes);
    const ock_targets targets = ock_sample_targets(sample, arena);
    const double weight = ock_sample_total_weight(sample);
    const ock_neighbours made = {
        .stepper = stepper,
        .blocks = ock_max(classes, 2) - 1,
        .centres = OCK_NEW(arena, double, width),
        .scales = OCK_NEW(arena, double, width),
        .has_outliers = OCK_NEW(arena, bool, sample->data->term_count),
        .weight = weight,
        .current = {.family = family,
                    .targets = targets,
                    .rows = rows,
                    .residuals = OCK_NEW(arena, double, rows),
                    .curvatures = OCK_NEW(arena, double, ock_curvature_size(family, &targets)),
                    .mean_weight = weight / (double)rows,
                    .separated_below = ock_separated_below(sample)},
        .lowest = family->binary ? OCK_NEW(arena, double, rows) : NULL,
        .highest = family->binary ? OCK_NEW(arena, double, rows) : NULL};
    *neighbours = ock_arena_copy(arena, &made, 1, sizeof made);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_rare_columns_open(sample, arena, &(*neighbours)->rare, error));
    return measure_columns(*neighbours, error);
}
