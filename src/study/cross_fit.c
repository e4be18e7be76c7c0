#include "study/cross_fit.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "model/glm.h"
#include "model/held_out.h"
#include "model/predict.h"
#include "study/validate.h"

/* The rows are dealt into this many groups, and each group's rival is picked by the others. */
enum { GROUPS = 10 };
/* More rivals remove more of the optimism, and each takes a pass over its columns. Their products
 * are limited too, since the optimism of choosing fades as the rows grow. */
enum { MOST_RIVALS = 16 };
static const double MOST_PRODUCTS = 5e7;
/* With this many rows, and this many for each coefficient, it is far below the sampling error. */
enum { MANY_ROWS = 10000, ROWS_PER_COEFFICIENT = 20 };
/* No further repeat is begun after this many predictions. */
enum { MOST_PREDICTIONS = 1000000 };

/* ---- The rivals of a tuning ---- */

void ock_tuned_rivals_free(ock_tuned_rivals *found)
{
    for (size_t s = 0; found->refits && s < found->splits.count; s++)
        ock_path_free(&found->refits[s]);
    ock_arena_free(&found->arena);
}

/* Lists the chosen model and, if held-out error chose it, others at even steps from the simplest to
 * the last that is near the best. */
static size_t list_rivals(const ock_tuning *tuning, const ock_choice *choice, size_t rows,
                          size_t *listed)
{
    const ock_path *path = &tuning->path;
    size_t last = tuning->chosen, count = 0;
    for (size_t m = last; m < path->count; m++)
        last = ock_is_near_best(tuning, choice, m) ? m : last;
    last = ock_min(last + 1, path->count - 1);
    const bool picks = choice->criterion == OCK_CV &&
                       rows < ock_max(MANY_ROWS, ROWS_PER_COEFFICIENT * path->models[last].size);
    const double each = (double)rows * (double)(path->models[last].size + 1);
    const size_t most = (size_t)fmax(2, fmin(MOST_RIVALS, MOST_PRODUCTS / each));
    const size_t stride = ock_ceil_div(last + 1, most);
    for (size_t m = 0; m <= last; m++) {
        const bool on_stride = m == 0 || m % stride == tuning->chosen % stride;
        if (m == tuning->chosen || (picks && on_stride && path->models[m].rank == 1))
            listed[count++] = m;
    }
    return count;
}

static ock_status refit_rivals(const ock_selector *selector, const ock_tuning *tuning,
                               const size_t *listed, ock_executor *executor,
                               ock_tuned_rivals *found, ock_error *error)
{
    OCK_SCOPED(ock_path, guide);
    for (size_t r = 0; r < found->rivals.count; r++)
        if (ock_path_add_copy(&guide, &tuning->path.models[listed[r]]))
            guide.models[r].position = r;
    found->refits = OCK_NEW(&found->arena, ock_path, found->splits.count);
    OCK_CHECK_MEMORY(&guide, error);
    OCK_CHECK_MEMORY(&found->arena, error);
    return ock_refit_splits(selector, &found->splits, &guide, executor, found->refits, error);
}

/* The model of a split's path that the criterion prefers. */
static ock_status choose_in_split(const ock_splits *splits, size_t split, const ock_choice *choice,
                                  const ock_tuning *tuning, const ock_model **chosen,
                                  ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_sample training, held_out;
    ock_scorer scorer = tuning->scorer;
    OCK_TRY(ock_splits_get(splits, split, &arena, &training, &held_out, error));
    if (choice->scale != OCK_SCALE_CP)
        OCK_TRY(ock_scorer_of(&training, choice->scale, 1, &scorer, error));
    const ock_path *part = &tuning->parts[split];
    double least = INFINITY;
    *chosen = part->models;
    for (const ock_model *model = part->models; model != part->models + part->count; model++) {
        const double score = ock_score(&scorer, choice->criterion, model->loss, model->df);
        if (score < least - 1e-11 * fabs(score)) {
            least = score;
            *chosen = model;
        }
    }
    return OCK_OK;
}

ock_status ock_rivals_of(const ock_selector *selector, const ock_sample *sample,
                         const ock_choice *choice, const ock_tuning *tuning, ock_executor *executor,
                         ock_tuned_rivals *found, ock_error *error)
{
    struct {
        size_t count, models[MOST_RIVALS + 2];
    } listed = {0};
    listed.count = list_rivals(tuning, choice, sample->count, listed.models);
    OCK_TRY(ock_executor_share_value(executor, &listed, sizeof listed, error));
    OCK_TRY(ock_splits_plan(sample, &choice->scheme, &found->arena, &found->splits, error));
    const bool chooses_anew =
        choice->criterion != OCK_CV && tuning->parts && tuning->path.count > 1;
    const size_t count = listed.count + chooses_anew;
    const ock_model **models = OCK_NEW(&found->arena, const ock_model *, count * tuning->splits);
    double *margins = OCK_NEW(&found->arena, double, count);
    OCK_CHECK_MEMORY(&found->arena, error);
    found->rivals = (ock_rivals){&found->splits, count, models, margins};
    found->honest = listed.count > 1 ? OCK_NONE : count - 1;
    if (!tuning->parts)
        OCK_TRY(refit_rivals(selector, tuning, listed.models, executor, found, error));
    for (size_t r = 0; r < listed.count; r++) {
        const size_t m = listed.models[r];
        found->chosen = m == tuning->chosen ? r : found->chosen;
        margins[r] = choice->rule == OCK_RULE_ONE_SE ? fmax(tuning->errors[m].se, 0) : 0;
        for (size_t s = 0; s < tuning->splits; s++)
            models[s * count + r] =
                tuning->parts ? ock_path_at(&tuning->parts[s], tuning->path.models[m].position)
                              : ock_path_at(&found->refits[s], r);
    }
    for (size_t s = 0; chooses_anew && s < tuning->splits; s++)
        OCK_TRY(choose_in_split(&found->splits, s, choice, tuning, &models[s * count + count - 1],
                                error));
    return OCK_OK;
}

/* ---- Predictions ---- */

/* One split's held-out rows of one group. */
typedef struct {
    size_t split, group;
    const ock_sample *training;
    const ock_model *null;
    ock_sample rows;
    const size_t *units; /* by position */
} piece;

typedef struct {
    const ock_rivals *rivals;
    size_t rival;
    /* Among the splits in hand, by group: each rival's total loss, the weight, and the pick. */
    double *losses, weights[GROUPS];
    size_t picks[GROUPS];
    ock_buffer rows, row_weights, units, splits, linear, null, risks; /* by prediction */
    ock_arena arena;
} predictor;

static void predictor_free(predictor *self)
{
    ock_buffer *const buffers[] = {&self->rows,   &self->row_weights, &self->units, &self->splits,
                                   &self->linear, &self->null,        &self->risks};
    for (size_t b = 0; b < OCK_COUNT(buffers); b++)
        ock_buffer_free(buffers[b]);
    ock_arena_free(&self->arena);
}

static ock_status add_losses(predictor *self, const piece *part, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t count = self->rivals->count;
    ock_held_out scoring;
    OCK_TRY(ock_held_out_prepare(part->training, &part->rows, &arena, &scoring, error));
    self->weights[part->group] += scoring.weight;
    for (size_t r = 0; r < count; r++)
        self->losses[part->group * count + r] +=
            scoring.weight *
            ock_held_out_loss(&scoring, self->rivals->models[part->split * count + r]);
    return OCK_OK;
}

static size_t pick_by_others(const predictor *self, size_t group, double *means)
{
    const ock_rivals *rivals = self->rivals;
    size_t best = 0, first = 0;
    for (size_t r = 0; r < rivals->count; r++) {
        double loss = 0, weight = 0;
        for (size_t g = 0; g < GROUPS; g++) {
            loss += g == group ? 0 : self->losses[g * rivals->count + r];
            weight += g == group ? 0 : self->weights[g];
        }
        means[r] = loss / weight;
        best = means[r] < means[best] ? r : best;
    }
    const double margin = (rivals->margins ? rivals->margins[best] : 0) + 1e-9 * fabs(means[best]);
    while (first < best && !(means[first] <= means[best] + margin))
        first++;
    return first;
}

/* Holding out rows of high response lowers their split's intercept, which would rank them low and
 * put a model that knows nothing below chance. So the risks have that shift taken out. */
static ock_status add_predictions(predictor *self, const piece *part, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *rows = &part->rows;
    const size_t predictors = ock_predictors(rows->data->classes);
    const ock_model *model =
        self->rivals->models[part->split * self->rivals->count + self->picks[part->group]];
    double *linear = OCK_NEW(&arena, double, rows->count *predictors);
    double *null = OCK_NEW(&arena, double, rows->count *predictors);
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_held_out(model, rows, linear);
    ock_predict_linear(part->null, rows, null);
    for (size_t i = 0; i < rows->count; i++) {
        const size_t row = ock_sample_row(rows, i);
        const double weight = ock_sample_weight(rows, i);
        const double offset = rows->data->offset ? rows->data->offset[row] : 0;
        const double risk = model->size > 0 ? linear[i] - part->null->level : offset;
        OCK_PUT(&self->rows, row);
        OCK_PUT(&self->row_weights, weight);
        OCK_PUT(&self->units, part->units[i]);
        OCK_PUT(&self->splits, part->split);
        OCK_PUT(&self->risks, risk);
        for (size_t k = 0; k < predictors; k++) {
            OCK_PUT(&self->linear, linear[k * rows->count + i]);
            OCK_PUT(&self->null, null[k * rows->count + i]);
        }
    }
    return OCK_OK;
}

/* A fold lies in one group. Other splits overlap, so there the units are dealt out. */
static ock_status visit_split(predictor *self, size_t split, bool predicts, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, null);
    const ock_splits *splits = self->rivals->splits;
    ock_sample training, held_out;
    OCK_TRY(ock_splits_get(splits, split, &arena, &training, &held_out, error));
    if (predicts)
        OCK_TRY(ock_glm_fit(&training, NULL, 0, (ock_glm_options){0}, 0, &null, error));
    const bool is_dealt = splits->folds == 0 && self->rival == OCK_NONE;
    const ock_sample *cases = &splits->cases;
    uint32_t *trains = OCK_NEW(&arena, uint32_t, cases->count);
    uint32_t *taken = OCK_NEW(&arena, uint32_t, cases->count);
    size_t *units = OCK_NEW(&arena, size_t, cases->count);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_splits_copies(splits, split, trains, error));
    for (size_t g = 0; g < (is_dealt ? GROUPS : 1); g++) {
        piece part = {split, splits->folds ? split % splits->folds % GROUPS : g, &training,
                      null.models, .units = units};
        for (size_t i = 0, count = 0; i < cases->count; i++) {
            taken[i] = !trains[i] && (!is_dealt || splits->unit_of[i] % GROUPS == g);
            units[count] = splits->unit_of[i];
            count += taken[i];
        }
        OCK_TRY(ock_sample_take(cases, taken, &arena, &part.rows, error));
        if (part.rows.count > 0)
            OCK_TRY((predicts ? add_predictions : add_losses)(self, &part, error));
    }
    return OCK_OK;
}

/* Of one repeat of the folds, or of all other splits. */
static ock_status predict_splits(predictor *self, size_t first, size_t end, ock_error *error)
{
    const size_t count = self->rivals->count;
    memset(self->losses, 0, GROUPS * count * sizeof(double));
    memset(self->weights, 0, sizeof self->weights);
    for (size_t s = first; self->rival == OCK_NONE && s < end; s++)
        OCK_TRY(visit_split(self, s, false, error));
    for (size_t g = 0; g < GROUPS; g++)
        self->picks[g] = self->rival == OCK_NONE
                             ? pick_by_others(self, g, self->losses + GROUPS * count)
                             : self->rival;
    for (size_t s = first; s < end; s++)
        OCK_TRY(visit_split(self, s, true, error));
    return OCK_OK;
}

static void *keep(const ock_buffer *buffer, ock_arena *arena)
{
    arena->failed |= buffer->failed;
    return ock_arena_copy(arena, buffer->data, buffer->size, 1);
}

/* From row by row to predictor by predictor. */
static double *keep_transposed(const ock_buffer *buffer, size_t rows, ock_arena *arena)
{
    const size_t count = buffer->size / sizeof(double), width = rows ? count / rows : 0;
    double *blocks = keep(buffer, arena);
    for (size_t i = 0; !arena->failed && width > 1 && i < count; i++)
        blocks[i % width * rows + i / width] = ((const double *)buffer->data)[i];
    return blocks;
}

ock_status ock_cross_predict(const ock_rivals *rivals, size_t rival, ock_arena *arena,
                             ock_predictions *predictions, const size_t **split_of,
                             ock_error *error)
{
    OCK_SCOPED(predictor, self);
    const ock_splits *splits = rivals->splits;
    const ock_sample *sample = &splits->cases;
    self.rivals = rivals;
    self.rival = rival;
    self.losses = OCK_NEW(&self.arena, double, (GROUPS + 1) * rivals->count);
    OCK_CHECK_MEMORY(&self.arena, error);
    const size_t repeats = ock_ceil_div(MOST_PREDICTIONS, ock_max(sample->count, 1));
    const size_t end = ock_min(splits->count, repeats * ock_max(splits->folds, 1));
    const size_t together = splits->folds ? splits->folds : end;
    for (size_t first = 0; first < end; first += together)
        OCK_TRY(predict_splits(&self, first, first + together, error));
    const size_t count = self.rows.size / sizeof(size_t);
    *predictions = (ock_predictions){
        .rows = {sample->data, count, keep(&self.rows, arena),
                 sample->weights ? keep(&self.row_weights, arena) : NULL, .gram = NULL},
        .units = {splits->unit_count, keep(&self.units, arena)},
        .linear = keep_transposed(&self.linear, count, arena),
        .null = keep_transposed(&self.null, count, arena),
        .risks = keep(&self.risks, arena)};
    *split_of = keep(&self.splits, arena);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

ock_status ock_paired_se(const ock_rivals *rivals, size_t one, size_t other, double *se,
                         ock_error *error)
{
    ock_tally differences = {0};
    for (size_t s = 0; s < rivals->splits->count; s++) {
        OCK_SCOPED(ock_arena, arena);
        const ock_model **models = rivals->models + s * rivals->count;
        ock_sample training, held_out;
        ock_held_out scoring;
        OCK_TRY(ock_splits_get(rivals->splits, s, &arena, &training, &held_out, error));
        OCK_TRY(ock_held_out_prepare(&training, &held_out, &arena, &scoring, error));
        if (scoring.weight > 0)
            ock_tally_add(&differences,
                          ock_held_out_loss(&scoring, models[one]) -
                              ock_held_out_loss(&scoring, models[other]),
                          scoring.weight);
    }
    *se = ock_sampling_error(&differences, rivals->splits);
    return OCK_OK;
}
