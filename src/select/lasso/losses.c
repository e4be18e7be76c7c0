#include "select/lasso/losses.h"

#include <string.h>

#include "base/util.h"
#include "data/gram.h"
#include "kernel/panel_products.h"
#include "model/held_out.h"
#include "select/lasso/refit.h"

enum { MODELS = 128, GROUP = 16, ROWS = 240 };
/* Held at once, which bounds the memory. */
enum { MOST_PREDICTIONS = 1 << 19 };

/* Up to MODELS models as a dense matrix. The columns come in order of first use, so that the early
 * models need only the first few. */
typedef struct {
    const ock_model *models;
    size_t count, width;
    size_t *columns, *first_user;
    double *centres;
    double *slopes; /* `width` for each model */
} slope_matrix;

static ock_status gather(size_t column_count, ock_arena *arena, slope_matrix *matrix,
                         ock_error *error)
{
    size_t *number_of = OCK_NEW(arena, size_t, column_count);
    matrix->columns = OCK_NEW(arena, size_t, column_count);
    matrix->first_user = OCK_NEW(arena, size_t, column_count);
    matrix->centres = OCK_NEW(arena, double, column_count);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t m = 0; m < matrix->count; m++)
        for (size_t i = 0; i < matrix->models[m].size; i++) {
            const size_t column = matrix->models[m].columns[i];
            if (number_of[column])
                continue;
            matrix->columns[matrix->width] = column;
            matrix->centres[matrix->width] = matrix->models[m].centres[i];
            matrix->first_user[matrix->width] = m;
            number_of[column] = ++matrix->width;
        }
    matrix->slopes = OCK_NEW(arena, double, matrix->count * matrix->width);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t m = 0; m < matrix->count; m++)
        for (size_t i = 0; i < matrix->models[m].size; i++)
            matrix->slopes[m * matrix->width + number_of[matrix->models[m].columns[i]] - 1] =
                matrix->models[m].slopes[i];
    return OCK_OK;
}

/* Adds each model's slopes times one group of columns, which is in `tile`, to its sums. */
static void add_group(const slope_matrix *matrix, size_t first, const double *tile, size_t length,
                      double *const *sums)
{
    const size_t size = ock_min(GROUP, matrix->width - first), user = matrix->first_user[first];
    const double *columns[GROUP];
    for (size_t i = 0; i < size; i++)
        columns[i] = tile + i * ROWS;
    OCK_ISA_PICK(ock_panel_products)
        ->combine((ock_panel){columns, size, 0, length},
                  matrix->slopes + user * matrix->width + first, matrix->width, sums + user,
                  matrix->count - user);
}

/* Sets each model's linear predictors, less `origin`. */
static void predict_all(const slope_matrix *matrix, const ock_sample *sample, double origin,
                        double *linear)
{
    const double *offset = sample->data->offset;
    double tile[GROUP * ROWS], *sums[MODELS];
    for (ock_block block = {0}; block.start < sample->count; block.start += ROWS) {
        block.count = ock_min(ROWS, sample->count - block.start);
        for (size_t i = 0; i < block.count; i++)
            tile[i] = offset ? offset[ock_sample_row(sample, block.start + i)] : 0;
        for (size_t m = 0; m < matrix->count; m++) {
            sums[m] = linear + m * sample->count + block.start;
            for (size_t i = 0; i < block.count; i++)
                sums[m][i] = matrix->models[m].level - origin + tile[i];
        }
        for (size_t first = 0; first < matrix->width; first += GROUP) {
            block.columns = matrix->columns + first;
            block.width = ock_min(GROUP, matrix->width - first);
            ock_sample_tile(sample, block, matrix->centres + first, NULL, NULL, tile, ROWS);
            add_group(matrix, first, tile, block.count, sums);
        }
    }
}

/* Adds one column's part to `sums`, which has every model's for one position after another. For a
 * sparse column, what each model adds to all positions goes in `levels`. */
static void add_column(const slope_matrix *matrix, size_t index, const ock_sample *sample,
                       const ock_row_lookup *lookup, double *scratch, double *levels, double *sums)
{
    const size_t count = matrix->count, user = matrix->first_user[index];
    const double centre = matrix->centres[index];
    const ock_nonzeros entries = ock_sample_nonzeros(sample, matrix->columns[index]);
    double slopes[MODELS];
    for (size_t m = user; m < count; m++) {
        slopes[m] = matrix->slopes[m * matrix->width + index];
        levels[m] -= entries.rows ? slopes[m] * centre : 0;
    }
    const double *values =
        entries.rows ? entries.values
                     : ock_sample_read(sample, matrix->columns[index], 0, sample->count, scratch);
    for (size_t e = 0; e < (entries.rows ? entries.count : sample->count); e++) {
        const size_t first = entries.rows ? (size_t)lookup->first[entries.rows[e]] : e;
        const size_t end = entries.rows ? (size_t)lookup->first[entries.rows[e] + 1] : e + 1;
        const double value = (isnan(values[e]) ? centre : values[e]) - (entries.rows ? 0 : centre);
        for (size_t i = first; i < end; i++)
            for (size_t m = user; m < count; m++)
                sums[i * count + m] += value * slopes[m];
    }
}

/* The same as predict_all, in a time that follows the non-zeros. */
static ock_status predict_sparse(const slope_matrix *matrix, const ock_sample *sample,
                                 double origin, double *linear, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const double *offset = sample->data->offset;
    const ock_row_lookup lookup = ock_row_lookup_of(sample, &arena);
    double *sums = OCK_NEW(&arena, double, sample->count * matrix->count), levels[MODELS];
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t m = 0; m < matrix->count; m++)
        levels[m] = matrix->models[m].level - origin;
    for (size_t index = 0; index < matrix->width; index++)
        add_column(matrix, index, sample, &lookup, linear, levels, sums);
    for (size_t i = 0; i < sample->count; i++)
        for (size_t m = 0; m < matrix->count; m++)
            linear[m * sample->count + i] = levels[m] + sums[i * matrix->count + m] +
                                            (offset ? offset[ock_sample_row(sample, i)] : 0);
    return OCK_OK;
}

/* Sets each model's slopes' quadratic form in the cross-products. */
static void quadratic_forms(const slope_matrix *matrix, const ock_gram *gram, double *const *sums,
                            double *forms)
{
    double tile[GROUP * ROWS];
    memset(forms, 0, matrix->count * sizeof(double));
    for (size_t start = 0; start < matrix->width; start += ROWS) {
        const size_t length = ock_min(ROWS, matrix->width - start);
        for (size_t m = 0; m < matrix->count; m++)
            memset(sums[m], 0, length * sizeof(double));
        for (size_t first = start; first < matrix->width; first += GROUP) {
            const double twice = first < start + ROWS ? 1 : 2;
            for (size_t j = first; j < ock_min(matrix->width, first + GROUP); j++)
                for (size_t i = 0; i < length; i++)
                    tile[(j - first) * ROWS + i] =
                        twice *
                        gram->cross[matrix->columns[j] * gram->order + matrix->columns[start + i]];
            add_group(matrix, first, tile, length, sums);
        }
        for (size_t m = 0; m < matrix->count; m++)
            for (size_t i = 0; i < length; i++)
                forms[m] += sums[m][i] * matrix->slopes[m * matrix->width + start + i];
    }
}

/* Returns false if over five digits would cancel in some model's loss. */
static bool losses_from_gram(const slope_matrix *matrix, const ock_gram *gram, double *const *sums,
                             double *losses)
{
    const size_t order = gram->order, last = order - 1;
    const double *response = gram->cross + last * order;
    quadratic_forms(matrix, gram, sums, losses);
    for (size_t m = 0; m < matrix->count; m++) {
        const ock_model *model = &matrix->models[m];
        double squares = response[last] + losses[m], scale = response[last];
        double bias = gram->means[last] - model->level;
        for (size_t i = 0; i < model->size; i++) {
            const size_t j = model->columns[i];
            squares -= 2 * model->slopes[i] * response[j];
            scale += model->slopes[i] * model->slopes[i] * gram->cross[j * order + j];
            bias -= model->slopes[i] * (gram->means[j] - model->centres[i]);
        }
        if (!(squares > 1e-5 * scale))
            return false;
        losses[m] = squares / gram->weight + bias * bias;
    }
    return true;
}

/* Of up to MODELS models, or of as many as have that many classes in all. */
static ock_status batch_losses(const ock_model *models, size_t count, ock_held_out *scoring,
                               double origin, double *losses, ock_error *error)
{
    const ock_sample *sample = &scoring->rows;
    const size_t classes = ock_predictors(sample->data->classes);
    OCK_SCOPED(ock_arena, arena);
    ock_model by_class[MODELS];
    for (size_t m = 0; models->classes > 0 && m < count * classes; m++)
        by_class[m] = ock_model_of_class(&models[m / classes], m % classes);
    slope_matrix matrix = {models->classes > 0 ? by_class : models, .count = count * classes};
    const size_t length = ock_round_up(ock_min(ROWS, sample->data->column_count), GROUP);
    double *sums[MODELS], *room = OCK_NEW(&arena, double, sample->gram ? matrix.count *length : 0);
    OCK_TRY(gather(sample->data->column_count, &arena, &matrix, error));
    for (size_t m = 0; m < MODELS; m++)
        sums[m] = sample->gram && m < matrix.count ? room + m * length : room;
    if (sample->gram && sample->count >= matrix.width &&
        losses_from_gram(&matrix, sample->gram, sums, losses))
        return OCK_OK;
    double *linear = OCK_NEW(&arena, double, matrix.count * sample->count);
    OCK_CHECK_MEMORY(&arena, error);
    if (ock_has_nonzeros(sample->data))
        OCK_TRY(predict_sparse(&matrix, sample, origin, linear, error));
    else
        predict_all(&matrix, sample, origin, linear);
    const bool always_bounded = scoring->is_bounded;
    for (size_t m = 0; m < count; m++) {
        scoring->is_bounded = always_bounded || ock_is_held_out_bounded(&models[m]);
        losses[m] =
            ock_held_out_loss_at(scoring, linear + m * classes * sample->count, models[m].theta);
    }
    scoring->is_bounded = always_bounded;
    return OCK_OK;
}

ock_status ock_path_losses(const ock_path *path, const ock_sample *training,
                           const ock_sample *held_out, double *losses, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_held_out scoring;
    OCK_TRY(ock_held_out_prepare(training, held_out, &arena, &scoring, error));
    /* A kept column's estimate is then infinite, and only the solver's tolerance sets its size. One
     * held-out exception would outweigh all that λ does. */
    OCK_TRY(ock_lasso_kept_separate(training, &scoring.is_bounded, error));
    const size_t rows = scoring.rows.count, classes = ock_predictors(held_out->data->classes);
    const size_t batch = ock_min(MODELS, GROUP + MOST_PREDICTIONS / (rows + 1)) / classes;
    if (batch == 0 || path->count == 0) {
        for (size_t m = 0; m < path->count; m++)
            losses[m] = ock_held_out_loss(&scoring, &path->models[m]);
        return OCK_OK;
    }
    /* A linear model's level is taken from the response, since both may be huge. */
    const double origin = held_out->data->family->quadratic ? path->models[0].level : 0;
    double *response = OCK_NEW(&arena, double, rows);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < rows; i++)
        response[i] = scoring.targets.response[i] - origin;
    scoring.targets.response = response;
    for (size_t first = 0; first < path->count; first += batch)
        OCK_TRY(batch_losses(path->models + first, ock_min(batch, path->count - first), &scoring,
                             origin, losses + first, error));
    return OCK_OK;
}
