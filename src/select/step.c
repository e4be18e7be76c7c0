#include "select/step.h"

#include "base/fast_paths.h"
#include "base/util.h"
#include "select/step/trail.h"
#include "select/step/walk.h"

/* Under cross-validation a search over more than a few columns ends after twice as many steps as it
 * took to reach its last strong term, but not before `fewest_steps`. */
enum { FEW_COLUMNS = 128, MANY_COLUMNS = 2000 };

/* With over so many columns, iterative fits first try a path of so many steps. */
enum { FEWEST_SHORTENED = 64, SHORT_PATH = 16 };

/* Among very many columns, a term that is not strong is nearly always noise. */
static size_t fewest_steps(size_t columns)
{
    return columns > MANY_COLUMNS ? 25 : 50;
}

typedef struct {
    ock_selector base;
    ock_step_settings settings;
} step_selector;

/* ---- The walk ---- */

static bool is_backward(const ock_walk *self)
{
    return self->settings->direction == OCK_BACKWARD;
}

/* Of the current model; OCK_NONE while a backward search is above its size limit. */
static size_t position_now(const ock_walk *self)
{
    if (self->stepper->model.size > self->size_limit)
        return OCK_NONE;
    return is_backward(self) ? self->term_count : self->step;
}

static void note_model(ock_walk *self)
{
    const ock_model *model = &self->stepper->model;
    self->score = ock_walk_score(self, model->loss, model->size);
    self->least_by_size[model->size] = fmin(self->least_by_size[model->size], model->loss);
}

static ock_status append_model(ock_walk *self, ock_error *error)
{
    if (position_now(self) == OCK_NONE)
        return OCK_OK;
    const ock_model *model = &self->stepper->model;
    ock_model *copy =
        ock_path_add_classes(self->path, model->size, model->classes, position_now(self));
    if (!copy)
        return OCK_NO_MEMORY(error);
    ock_model_assign(copy, model);
    if (is_backward(self) && self->path->count == 1 && self->step > 0)
        copy->flags |= OCK_AT_LIMIT;
    return OCK_OK;
}

/* Whether an addition gains more than the best of p noise columns would: 2 log p for each. */
static bool is_strong(const ock_walk *self, const ock_move *move)
{
    const ock_model *model = &self->stepper->model;
    const double variance =
        self->data->family->quadratic ? move->loss / (self->scorer.n - (double)move->size - 1) : 1;
    const double added = (double)(move->size - model->size) * self->scorer.blocks;
    return model->loss - move->loss > variance * (2 * log(self->scorer.p) + 2 * added);
}

static ock_status take_move(ock_walk *self, const ock_move *move, ock_error *error)
{
    self->step++;
    if (!move->drop && is_strong(self, move))
        self->last_strong = self->step;
    ock_walk_set_term(self, move->term, !move->drop);
    OCK_TRY(self->stepper->ops->follow(self->stepper, move, error));
    note_model(self);
    return ock_check_stop(error);
}

/* Whether neither a criterion nor the user says where the search ends. */
static bool ends_by_itself(const ock_step_settings *settings)
{
    return settings->criterion == OCK_CV && settings->direction != OCK_BACKWARD &&
           !settings->past_stop && settings->max_size == OCK_NONE;
}

/* Whether a search with no stop of its own has gone as far as it needs to. */
static bool has_gone_far_enough(const ock_walk *self)
{
    const ock_path *guide = self->guide;
    if (guide && is_backward(self))
        return self->path->count > 0 && self->term_count <= guide->models[0].position;
    if (guide)
        return self->step >= guide->models[guide->count - 1].position;
    if (self->settings->is_short)
        return self->step >= SHORT_PATH;
    return ends_by_itself(self->settings) && self->data->column_count > FEW_COLUMNS &&
           self->step >= ock_max(fewest_steps(self->data->column_count), 2 * self->last_strong);
}

static void flag_limit(const ock_walk *self)
{
    self->path->models[self->path->count - 1].flags |= OCK_AT_LIMIT;
}

/* Notes where the criterion first fails to improve, and returns whether the search ends there. */
static bool stops_before(ock_walk *self, size_t best)
{
    ock_path *path = self->path;
    if (self->barred)
        flag_limit(self);
    if (self->guide || self->settings->criterion == OCK_CV || path->has_stop)
        return best == OCK_NONE;
    if (best != OCK_NONE && ock_walk_improves(self, &self->moves[best], self->scores[best]))
        return false;
    path->has_stop = true;
    path->stop = path->count - 1;
    return best == OCK_NONE || !self->settings->past_stop;
}

static ock_status walk(ock_walk *self, ock_error *error)
{
    ock_table *trail = &self->path->trail;
    const ock_model *model = &self->stepper->model;
    OCK_TRY(append_model(self, error));
    if (self->has_trail)
        ock_trail_start(trail, self->data, model, self->score, position_now(self));
    while (!has_gone_far_enough(self)) {
        size_t best = OCK_NONE;
        OCK_TRY(ock_walk_choose(self, &best, error));
        const size_t best_row = trail->rows + (self->records ? best : 0);
        if (self->records)
            ock_trail_add(trail, self->step + 1, self->moves, self->scores, self->move_count);
        if (stops_before(self, best))
            return OCK_OK;
        if (self->has_trail && !self->records)
            ock_trail_add(trail, self->step + 1, self->moves + best, self->scores + best, 1);
        OCK_TRY(take_move(self, &self->moves[best], error));
        OCK_TRY(append_model(self, error));
        if (self->has_trail)
            ock_trail_take(trail, best_row, model->loss, self->score, position_now(self));
    }
    if (!self->guide)
        flag_limit(self);
    return OCK_OK;
}

/* ---- The first model ---- */

/* A Cox model is saturated by as many coefficients as events. */
static size_t most_for_rows(const ock_walk *self, const ock_sample *sample)
{
    const size_t rows =
        self->data->family->survival ? (size_t)fmax(self->scorer.n, 3) : sample->count;
    return 3 * (rows - 1) / 4;
}

/* Backward from the last term, so that kept terms bring in their parents. */
static void enter_kept_terms(ock_walk *self)
{
    for (size_t t = self->data->term_count; t-- > 0;)
        if (self->data->terms[t].keep || self->dependants[t] > 0)
            ock_walk_set_term(self, t, true);
}

static ock_status restart(ock_walk *self, ock_error *error)
{
    OCK_TRY(self->stepper->ops->start(self->stepper, error));
    note_model(self);
    return OCK_OK;
}

/* Leaves out the terms that earlier ones make redundant. */
static ock_status start_full(ock_walk *self, ock_error *error)
{
    const ock_dataset *data = self->data;
    for (size_t t = 0; t < data->term_count; t++)
        if (!self->in[t])
            ock_walk_set_term(self, t, true);
    OCK_TRY(restart(self, error));
    const ock_model *model = &self->stepper->model;
    for (size_t t = data->term_count, next = model->size; t-- > 0;) {
        const size_t after = next;
        while (next > 0 && model->columns[next - 1] >= data->terms[t].first)
            next--;
        if (next == after && !data->terms[t].keep && self->dependants[t] == 0)
            ock_walk_set_term(self, t, false);
    }
    return self->term_count < data->term_count ? restart(self, error) : OCK_OK;
}

static ock_status start_from_forward_search(ock_walk *self, ock_error *error)
{
    ock_walk forward = *self;
    forward.adds = true;
    forward.drops = forward.records = false;
    forward.size_limit = most_for_rows(self, self->stepper->sample);
    for (size_t best = 0; best != OCK_NONE;) {
        OCK_TRY(ock_walk_choose(&forward, &best, error));
        if (best != OCK_NONE)
            OCK_TRY(take_move(&forward, &forward.moves[best], error));
    }
    self->term_count = forward.term_count;
    self->score = forward.score;
    return OCK_OK;
}

static ock_status find_start(ock_walk *self, ock_error *error)
{
    const size_t rows = self->stepper->sample->count;
    const bool full = is_backward(self) && ock_step_starts_full(rows, self->data->column_count);
    enter_kept_terms(self);
    if (!full || self->term_count > 0) {
        OCK_TRY(restart(self, error));
        const size_t kept = self->stepper->model.size;
        if (kept > self->settings->max_size && !self->guide)
            return OCK_MISUSE(error,
                              "the kept terms have %zu coefficients, more than --max-size %zu",
                              kept, self->settings->max_size);
        self->size_limit = ock_max(self->size_limit, kept);
    }
    if (full)
        return start_full(self, error);
    return is_backward(self) ? start_from_forward_search(self, error) : OCK_OK;
}

/* ---- The selector ---- */

size_t ock_step_expected(const ock_step_settings *settings, size_t rows, size_t columns)
{
    const size_t most = ock_min(rows, columns);
    if (settings->direction == OCK_BACKWARD)
        return most;
    const bool runs_on =
        settings->past_stop || (settings->criterion == OCK_CV && settings->max_size != OCK_NONE);
    const size_t noise = settings->criterion <= OCK_KIC ? columns / 6 : 0;
    return ock_min(ock_min(most, settings->max_size),
                   runs_on ? most : fewest_steps(columns) + noise);
}

/* The cross-products of about twenty columns cost as much as one pass over the data. */
bool ock_step_compresses(const ock_step_settings *settings, size_t rows, size_t columns)
{
    return rows > columns + 1 && columns <= 20 * ock_step_expected(settings, rows, columns);
}

static ock_status make_stepper(ock_walk *self, const ock_sample *sample, int threads,
                               ock_arena *arena, ock_error *error)
{
    const size_t rows = sample->count, columns = self->data->column_count;
    const size_t most = ock_min(rows, columns);
    const ock_stepper base = {
        .sample = sample,
        .in = self->in,
        .threads = threads,
        .arena = arena,
        .model = {.columns = OCK_NEW(arena, size_t, most),
                  .slopes = OCK_NEW(arena, double, most *ock_predictors(self->data->classes)),
                  .levels = OCK_NEW(arena, double, self->data->classes),
                  .centres = OCK_NEW(arena, double, most)}};
    OCK_CHECK_MEMORY(arena, error);
    if (!self->data->family->quadratic || !ock_fast_path("step.linear"))
        return ock_plain_stepper(base, &self->stepper, error);
    const bool compress = ock_step_compresses(self->settings, rows, columns);
    return ock_linear_stepper(base, compress, !self->adds, &self->stepper, error);
}

static ock_status prepare(ock_walk *self, const ock_sample *sample, int threads, ock_arena *arena,
                          ock_error *error)
{
    const ock_step_settings *settings = self->settings;
    const size_t terms = self->data->term_count, columns = self->data->column_count;
    const size_t sizes = ock_min(columns, sample->count) + 1;
    self->in = OCK_NEW(arena, bool, terms);
    self->dependants = OCK_NEW(arena, size_t, terms);
    self->moves = OCK_NEW(arena, ock_move, terms);
    self->scores = OCK_NEW(arena, double, terms);
    self->least_by_size = OCK_NEW(arena, double, sizes);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t size = 0; size < sizes; size++)
        self->least_by_size[size] = INFINITY;
    /* A fold's scores only order its moves, so it can do without a variance that it cannot have. */
    const bool lacks_variance = self->guide && sample->count <= columns + 1;
    const ock_scale scale = lacks_variance ? OCK_SCALE_DEVIANCE : settings->scale;
    OCK_TRY(ock_scorer_of(sample, scale, threads, &self->scorer, error));
    self->size_limit = settings->max_size;
    if (settings->criterion == OCK_CV && self->adds && !self->guide && !settings->past_stop &&
        settings->max_size == OCK_NONE)
        self->size_limit = most_for_rows(self, sample);
    return make_stepper(self, sample, threads, arena, error);
}

static void reverse(ock_path *path)
{
    for (size_t low = 0, high = path->count - 1; low < high; low++, high--) {
        const ock_model model = path->models[low];
        path->models[low] = path->models[high];
        path->models[high] = model;
    }
    path->stop = path->has_stop ? path->count - 1 - path->stop : 0;
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    const ock_step_settings *settings = &((const step_selector *)selector)->settings;
    OCK_SCOPED(ock_arena, arena);
    const bool has_trail = !guide && !executor->nested;
    ock_walk self = {.settings = settings,
                     .data = sample->data,
                     .guide = guide,
                     .path = path,
                     .criterion = settings->criterion == OCK_CV ? OCK_AIC : settings->criterion,
                     .has_trail = has_trail,
                     .records = has_trail && settings->every_candidate,
                     .adds = settings->direction != OCK_BACKWARD,
                     .drops = settings->direction != OCK_FORWARD};
    OCK_TRY(prepare(&self, sample, executor->threads, &arena, error));
    OCK_TRY(find_start(&self, error));
    OCK_TRY(walk(&self, error));
    OCK_CHECK_MEMORY(&path->trail, error);
    if (is_backward(&self))
        reverse(path);
    return OCK_OK;
}

static bool uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    return sample->data->family->quadratic &&
           ock_step_compresses(&((const step_selector *)selector)->settings, sample->count,
                               sample->data->column_count);
}

/* A step's cost grows with the square of the model's size, so a short path that fails wastes
 * little.
 */
static const ock_selector *shortened(const ock_selector *selector, const ock_sample *sample,
                                     size_t round, ock_arena *arena)
{
    ock_step_settings settings = ((const step_selector *)selector)->settings;
    if (round > 0 || !ends_by_itself(&settings) || sample->data->family->quadratic ||
        sample->data->term_count <= FEWEST_SHORTENED)
        return NULL;
    settings.is_short = true;
    return ock_step_selector(&settings, arena);
}

const ock_selector *ock_step_selector(const ock_step_settings *settings, ock_arena *arena)
{
    static const ock_selector_ops ops = {
        .fit = fit, .uses_gram = uses_gram, .shortened = shortened};
    const step_selector made = {{&ops}, *settings};
    return ock_arena_copy(arena, &made, 1, sizeof made);
}
