/* The whole sample and each split are a task, and all run at once. A split does not wait to hear
 * where the whole sample's path stops: it goes a little past its own saturation, and a further
 * round makes up any shortfall. With workers to spare, the active set's linear paths are cut into
 * blocks of the grid. Other splits are too loosely solved to end up the same from another start. */
#include "select/lasso/folds.h"

#include <stdatomic.h>

#include "base/util.h"
#include "select/lasso/losses.h"
#include "select/lasso/refit.h"
#include "select/lasso/saved_path.h"

enum { PAST_SATURATION = 4, SHORTEST_BLOCK = 5 };
enum { FEWEST_STAGED_ROWS = 2000, FEWEST_STAGED_SPARSE = 1000 };

/* Fit 0 is the whole sample's, and fit s + 1 that of split s. */
typedef struct {
    const ock_lasso_shared *shared;
    const ock_splits *splits;
    ock_grid grid;
    ock_trace opening; /* of the whole sample, until a task uses it */
    double null_loss;
    ock_path *path;
    ock_path *parts;   /* by split; NULL unless their models are kept */
    size_t end;        /* of this round */
    size_t size_limit; /* of this round; 0 for none */
    bool may_stop;     /* in the first round on an automatic grid */
    bool is_extending;
    _Atomic size_t known; /* where the path stops, once this rank knows; else 0 */
    double *weights;      /* by split */
    ock_buffer *losses;   /* by split: a double for each position so far */
    size_t blocks;
    ock_buffer *pieces; /* by fit: the results of its blocks, end to end */
    ock_arena arena;
} validation;

static void validation_free(validation *v)
{
    for (size_t s = 0; v->losses && s < v->splits->count; s++)
        ock_buffer_free(&v->losses[s]);
    for (size_t fit = 0; v->pieces && fit <= v->splits->count; fit++)
        ock_buffer_free(&v->pieces[fit]);
    ock_trace_free(&v->opening);
    ock_arena_free(&v->arena);
}

typedef struct {
    size_t first, end;
    bool may_stop;
} stretch;

static size_t solved(const validation *v, size_t fit)
{
    return fit == 0 ? v->path->count : v->losses[fit - 1].size / sizeof(double);
}

static ock_status fit_whole(validation *v, stretch part, ock_buffer *result, ock_error *error)
{
    OCK_SCOPED(ock_trace, own);
    OCK_SCOPED(ock_path, path);
    ock_trace *trace = part.first == 0 ? &v->opening : &own;
    if (trace == &own)
        OCK_TRY(ock_lasso_open(v->shared, &v->shared->whole, OCK_TO_REPORT, &own, error));
    trace->size_limit = v->size_limit;
    OCK_TRY(ock_trace_follow(trace, &v->grid, part.first, part.end, part.may_stop, &path, error));
    ock_trace_free(trace);
    if (part.may_stop)
        v->known = path.count;
    ock_path_pack(&path, result);
    return OCK_OK;
}

static ock_status follow_split(validation *v, ock_trace *trace, stretch part, ock_path *path,
                               ock_error *error)
{
    trace->size_limit = v->size_limit;
    if (part.may_stop && !v->known && v->shared->by_active_set) {
        OCK_TRY(ock_trace_follow(trace, &v->grid, 0, part.end, true, path, error));
        part.first = path->count;
        part.end = v->known ? part.end : ock_min(part.end, path->count + PAST_SATURATION);
    }
    if (part.may_stop && v->known)
        part.end = ock_min(part.end, v->known);
    return ock_trace_follow(trace, &v->grid, part.first, part.end, false, path, error);
}

/* Classes that are all but separated leave nothing to gain from a smaller λ. */
static bool has_loss_left(const ock_path *path, ock_family family, double null_loss)
{
    return path->models[path->count - 1].loss / null_loss > (family->quadratic ? 1e-10 : 1e-3);
}

/* Writes a block, which is empty unless the splits' models are kept. */
static ock_status put_models(const validation *v, const ock_sample *training, ock_path *path,
                             ock_buffer *result, ock_error *error)
{
    OCK_SCOPED(ock_buffer, packed);
    if (v->parts) {
        OCK_TRY(ock_lasso_flag_separation(training, path, error));
        ock_path_pack(path, &packed);
        OCK_CHECK_MEMORY(&packed, error);
    }
    ock_buffer_put_block(result, packed.data, packed.size);
    return OCK_OK;
}

/* Writes the held-out weight, a block of losses and one of models, and says whether the last loss
 * is the least. */
static ock_status score_stretch(validation *v, ock_trace *trace, const ock_sample *held_out,
                                stretch part, ock_buffer *result, bool *is_falling,
                                ock_error *error)
{
    OCK_SCOPED(ock_path, path);
    OCK_TRY(follow_split(v, trace, part, &path, error));
    if (v->shared->settings->relax)
        OCK_TRY(ock_lasso_relax(trace->problem.sample, &path, error));
    double *losses = OCK_NEW(&path.arena, double, path.count);
    OCK_CHECK_MEMORY(&path.arena, error);
    OCK_TRY(ock_path_losses(&path, trace->problem.sample, held_out, losses, error));
    const double weight = ock_sample_total_weight(held_out);
    OCK_PUT(result, weight);
    ock_buffer_put_block(result, losses, path.count * sizeof(double));
    *is_falling = path.count > 1 && has_loss_left(&path, held_out->data->family, trace->null_loss);
    for (size_t m = 0; m + 1 < path.count; m++)
        *is_falling &= losses[m] > losses[path.count - 1] * 1.001;
    return put_models(v, trace->problem.sample, &path, result, error);
}

/* Each round starts a split from nothing. So once the grid is being extended, a split goes on by
 * itself while its own error falls. */
static ock_status fit_split(validation *v, size_t split, stretch part, ock_buffer *result,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_trace, trace);
    ock_sample training, held_out;
    const size_t length = part.end - part.first, last = v->grid.count + v->grid.reserve;
    OCK_TRY(
        ock_shared_split(&v->shared->grams, v->splits, split, &arena, &training, &held_out, error));
    training.data = held_out.data = v->shared->whole.data;
    OCK_TRY(ock_lasso_open(v->shared, &training, OCK_TO_SCORE, &trace, error));
    for (bool is_falling = true; is_falling && part.first < part.end;) {
        OCK_TRY(score_stretch(v, &trace, &held_out, part, result, &is_falling, error));
        is_falling &= v->is_extending && v->blocks <= 1;
        part = (stretch){part.end, ock_min(part.end + length, last), false};
    }
    return OCK_OK;
}

static ock_status fit_stretch(validation *v, size_t fit, stretch part, ock_buffer *result,
                              ock_error *error)
{
    if (part.first >= part.end)
        return OCK_OK;
    return fit ? fit_split(v, fit - 1, part, result, error) : fit_whole(v, part, result, error);
}

static ock_status run_block(void *context, ock_task *task, ock_error *error)
{
    validation *v = context;
    const size_t fit = task->number / v->blocks, block = task->number % v->blocks;
    const size_t first = ock_min(solved(v, fit), v->end), length = v->end - first;
    if (fit == 0 && !ock_lasso_is_long(&v->shared->whole)) {
        /* In one piece, the reported path is the same to the last digit as on one thread. */
        const stretch all = {first, block == 0 ? v->end : first, v->may_stop};
        return fit_stretch(v, fit, all, task->result, error);
    }
    const stretch part = {first + block * length / v->blocks,
                          first + (block + 1) * length / v->blocks, false};
    return fit_stretch(v, fit, part, task->result, error);
}

static ock_status take_block(void *context, size_t number, ock_reader *result, ock_error *error)
{
    validation *v = context;
    ock_buffer *pieces = &v->pieces[number / v->blocks];
    ock_buffer_put(pieces, result->next, result->left);
    OCK_CHECK_MEMORY(pieces, error);
    return OCK_OK;
}

static ock_status run_fit(void *context, ock_task *task, ock_error *error)
{
    validation *v = context;
    if (v->blocks > 1) {
        ock_buffer_put(task->result, v->pieces[task->number].data, v->pieces[task->number].size);
        ock_buffer_free(&v->pieces[task->number]);
        return OCK_OK;
    }
    const stretch part = {solved(v, task->number), v->end, v->may_stop};
    return fit_stretch(v, task->number, part, task->result, error);
}

/* Blocks do not know of each other, so their path may run on past its saturation. */
static void cut_at_saturation(validation *v)
{
    ock_path start = *v->path;
    const ock_family family = v->shared->whole.data->family;
    start.count = 1;
    while (start.count < v->path->count && !ock_grid_is_saturated(&start, family, v->null_loss))
        start.count++;
    v->known = v->path->count = start.count;
}

static ock_status take_fit(void *context, size_t fit, ock_reader *result, ock_error *error)
{
    validation *v = context;
    while (fit == 0 && result->left > 0)
        OCK_TRY(ock_path_unpack(result, v->path, error));
    if (fit == 0 && v->may_stop)
        cut_at_saturation(v);
    while (result->left > 0 && !result->failed) {
        OCK_GET(result, v->weights[fit - 1]);
        const size_t before = solved(v, fit);
        const ock_reader losses = ock_reader_block(result);
        ock_buffer_put(&v->losses[fit - 1], losses.next, losses.left);
        OCK_CHECK_MEMORY(&v->losses[fit - 1], error);
        ock_reader models = ock_reader_block(result);
        if (v->parts && models.left > 0 && v->parts[fit - 1].count == before)
            OCK_TRY(ock_path_unpack(&models, &v->parts[fit - 1], error));
    }
    /* How far past the end a split has gone depends on when it ran, which must not show. */
    if (fit > 0 && v->may_stop && !v->shared->by_active_set)
        v->losses[fit - 1].size = ock_min(solved(v, fit), v->known) * sizeof(double);
    if (fit > 0 && v->parts)
        v->parts[fit - 1].count = ock_min(v->parts[fit - 1].count, solved(v, fit));
    return OCK_OK;
}

/* A block starts from nothing, and so repeats much of the work before it. On wide data spare
 * threads do more good in the fits' own loops, and only spare ranks get blocks. */
static size_t count_blocks(const validation *v, const ock_executor *executor)
{
    if (!v->shared->by_active_set || !v->shared->whole.data->family->quadratic || v->size_limit)
        return 1;
    const size_t threads = v->shared->quantised.columns ? 1 : (size_t)executor->threads;
    const size_t workers = (size_t)executor->ranks * threads;
    return ock_min(workers / (v->splits->count + 1), v->end / SHORTEST_BLOCK);
}

/* The blocks depend on the workers, so they are not saved; the fits that hand them on are. */
static ock_status run_round(validation *v, ock_executor *executor, ock_error *error)
{
    const size_t fits = v->splits->count + 1;
    v->blocks = count_blocks(v, executor);
    const ock_work blocks = {.label = "blocks of the grid",
                             .count = fits * v->blocks,
                             .context = v,
                             .run = run_block,
                             .transient = true};
    for (size_t fit = 0; fit < fits; fit++)
        ock_buffer_clear(&v->pieces[fit]);
    if (v->blocks > 1)
        OCK_TRY(ock_work_map(executor, &blocks, take_block, error));
    const ock_work work = {.label = "paths", .count = fits, .context = v, .run = run_fit};
    OCK_TRY(ock_work_map(executor, &work, take_fit, error));
    v->may_stop = false;
    return OCK_OK;
}

/* Returns how many of the path's models every split has got to. */
static size_t tally(const validation *v)
{
    size_t count = v->path->count;
    for (size_t s = 0; s < v->splits->count; s++)
        count = ock_min(count, solved(v, s + 1));
    for (size_t m = 0; m < count; m++) {
        ock_tally *held_out = &v->path->models[m].held_out;
        *held_out = (ock_tally){0};
        for (size_t s = 0; s < v->splits->count; s++)
            if (v->weights[s] > 0)
                ock_tally_add(held_out, ((const double *)v->losses[s].data)[m], v->weights[s]);
    }
    return count;
}

/* Whether the last of `count` models is far larger than the best of them, and clearly worse. */
static bool is_overfitted(const ock_model *models, size_t count)
{
    const ock_model *best = models, *last = &models[count - 1];
    for (const ock_model *model = models; model <= last; model++)
        best = model->held_out.mean < best->held_out.mean ? model : best;
    const ock_tally *least = &best->held_out;
    const double margin = fmax(ock_tally_se(least, least->count), 0.01 * least->mean);
    return 2 * last->size > 3 * best->size && last->held_out.mean > least->mean + margin;
}

/* On large wide data nearly all the time would go to dense models far past the best. So the fits
 * advance in rounds, each to twice the size of the last, until the path is overfitted or ends. */
static ock_status advance_by_size(validation *v, ock_executor *executor, ock_error *error)
{
    /* A smaller model would cost less than a round's passes over all columns. */
    v->size_limit = (size_t)(4 * sqrt((double)v->shared->whole.data->column_count));
    for (v->may_stop = false; v->path->count < v->end; v->size_limit *= 2) {
        OCK_TRY(run_round(v, executor, error));
        cut_at_saturation(v);
        const size_t count = tally(v);
        if (is_overfitted(v->path->models, count))
            v->end = v->path->count = count;
        else if (ock_grid_is_saturated(v->path, v->shared->whole.data->family, v->null_loss))
            v->end = v->path->count;
    }
    v->size_limit = 0;
    return OCK_OK;
}

static bool is_large_and_wide(const validation *v)
{
    const ock_sample *whole = &v->shared->whole;
    const size_t columns = whole->data->column_count;
    if (ock_has_nonzeros(whole->data) && columns > FEWEST_STAGED_SPARSE &&
        whole->count > FEWEST_STAGED_SPARSE)
        return true;
    return whole->count >= FEWEST_STAGED_ROWS && columns > 2 * whole->count;
}

static size_t extension(const validation *v)
{
    return has_loss_left(v->path, v->shared->whole.data->family, v->null_loss)
               ? ock_grid_extension(&v->grid, v->path)
               : 0;
}

/* The most that a split's models can take. The lasso's own have no more columns than rows. */
static double path_bytes(const validation *v)
{
    const ock_sample *whole = &v->shared->whole;
    const size_t columns = whole->data->column_count;
    const size_t size = v->shared->settings->alpha < 1 ? columns : ock_min(columns, whole->count);
    const size_t each =
        sizeof(size_t) + (1 + ock_predictors(whole->data->classes)) * sizeof(double);
    return (double)v->grid.count * (double)(sizeof(ock_model) + size * each);
}

ock_status ock_lasso_validate(const ock_lasso_shared *shared, const ock_splits *splits,
                              ock_executor *executor, ock_path *path, ock_path *parts,
                              ock_error *error)
{
    OCK_SCOPED(validation, v);
    v.shared = shared;
    v.splits = splits;
    v.path = path;
    v.weights = OCK_NEW(&v.arena, double, splits->count);
    v.losses = OCK_NEW(&v.arena, ock_buffer, splits->count);
    v.pieces = OCK_NEW(&v.arena, ock_buffer, splits->count + 1);
    OCK_CHECK_MEMORY(&v.arena, error);
    OCK_TRY(ock_lasso_open_whole(shared, OCK_TO_REPORT, executor, &v.opening, error));
    double start[] = {v.opening.top, v.opening.null_loss}; /* they decide how many rounds run */
    OCK_TRY(ock_executor_share_value(executor, start, sizeof start, error));
    OCK_TRY(ock_grid_make(&shared->settings->grid, &shared->whole, NULL, start[0], &v.arena,
                          &v.grid, error));
    v.parts = ock_can_keep_parts(splits, path_bytes(&v)) ? parts : NULL;
    v.null_loss = start[1];
    v.may_stop = v.grid.automatic && !shared->settings->ridge_grid;
    v.end = v.grid.count;
    if (v.grid.reserve > 0 && !shared->settings->ridge_grid && is_large_and_wide(&v))
        OCK_TRY(advance_by_size(&v, executor, error));
    for (;;) {
        OCK_TRY(run_round(&v, executor, error));
        const bool complete = tally(&v) == path->count;
        v.end = path->count + (complete ? extension(&v) : 0);
        if (complete && v.end == path->count)
            return OCK_OK;
        v.is_extending = complete;
    }
}
