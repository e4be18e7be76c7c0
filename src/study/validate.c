#include "study/validate.h"

#include <math.h>

#include "base/util.h"
#include "model/held_out.h"
#include "model/inference.h"

enum { BATCH = 64 }; /* splits that `fit_many` holds at once */

typedef struct {
    const ock_selector *selector;
    const ock_splits *splits;
    const ock_fold_grams *grams; /* NULL where each fit reads its own rows */
    const ock_path *guide;
    ock_path *path; /* whose models are scored */
    ock_path *parts;
} validation;

static ock_status attach_gram(const validation *v, size_t split, ock_arena *arena,
                              ock_sample *sample, ock_error *error)
{
    if (!v->grams)
        return OCK_OK;
    ock_gram *pooled = OCK_NEW(arena, ock_gram, 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_gram_alloc(sample->data->column_count + 1, arena, pooled, error));
    ock_fold_grams_pool(v->grams, split, pooled);
    sample->gram = pooled;
    return OCK_OK;
}

static ock_status get_split(const validation *v, size_t split, ock_arena *arena,
                            ock_sample *training, ock_sample *held_out, ock_error *error)
{
    OCK_TRY(ock_splits_get(v->splits, split, arena, training, held_out, error));
    held_out->gram = v->grams ? &v->grams->blocks[split] : NULL;
    return attach_gram(v, split, arena, training, error);
}

/* A split's models predict as the chosen model will. */
static ock_status refit_separated(const ock_sample *training, ock_path *part, ock_error *error)
{
    for (size_t m = 0; m < part->count; m++)
        if (part->models[m].rank == 1)
            OCK_TRY(ock_firth_if_separated(training, &part->models[m], error));
    return OCK_OK;
}

/* Writes the held-out weight, and then a loss for each of the whole path's best models. The
 * split's path follows, if it is kept. */
static ock_status score(const validation *v, ock_path *part, const ock_sample *training,
                        const ock_sample *held_out, ock_buffer *scores, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_path *whole = v->path;
    ock_held_out scoring;
    OCK_TRY(refit_separated(training, part, error));
    OCK_TRY(ock_held_out_prepare(training, held_out, &arena, &scoring, error));
    const double weight = scoring.weight;
    OCK_PUT(scores, weight);
    const ock_model *previous = NULL;
    double loss = NAN;
    for (size_t m = 0; weight > 0 && m < whole->count; m++) {
        if (whole->models[m].rank > 1)
            continue;
        const ock_model *model = ock_path_at(part, whole->models[m].position);
        if (model != previous)
            loss = ock_held_out_loss(&scoring, model);
        previous = model;
        OCK_PUT(scores, loss);
    }
    if (v->parts)
        ock_path_pack(part, scores);
    return OCK_OK;
}

static ock_status add_scores(void *context, size_t split, ock_reader *scores, ock_error *error)
{
    const validation *v = context;
    ock_path *path = v->path;
    double weight = 0, loss = 0;
    OCK_GET(scores, weight);
    for (size_t m = 0; weight > 0 && m < path->count; m++)
        if (path->models[m].rank == 1) {
            OCK_GET(scores, loss);
            ock_tally_add(&path->models[m].held_out, loss, weight);
        }
    return v->parts ? ock_path_unpack(scores, &v->parts[split], error) : OCK_OK;
}

static ock_status fit_split(void *context, ock_task *task, ock_error *error)
{
    const validation *v = context;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, part);
    ock_sample training, held_out;
    ock_executor executor = ock_executor_nested();
    OCK_TRY(get_split(v, task->number, &arena, &training, &held_out, error));
    OCK_TRY(v->selector->ops->fit(v->selector, &training, v->guide, &executor, &part, error));
    return score(v, &part, &training, &held_out, task->result, error);
}

typedef struct {
    ock_sample training[BATCH], held_out[BATCH];
    ock_path paths[BATCH];
    ock_arena arena;
} batch;

static void batch_free(batch *splits)
{
    for (size_t i = 0; i < BATCH; i++)
        ock_path_free(&splits->paths[i]);
    ock_arena_free(&splits->arena);
}

static ock_status fit_batch(validation *v, size_t first, ock_executor *executor, ock_error *error)
{
    const size_t count = ock_min(BATCH, v->splits->count - first);
    OCK_SCOPED(batch, splits);
    for (size_t i = 0; i < count; i++)
        OCK_TRY(get_split(v, first + i, &splits.arena, &splits.training[i], &splits.held_out[i],
                          error));
    OCK_TRY(v->selector->ops->fit_many(v->selector, splits.training, count, v->guide, executor,
                                       splits.paths, error));
    for (size_t i = 0; i < count; i++) {
        OCK_SCOPED(ock_buffer, scores);
        OCK_TRY(
            score(v, &splits.paths[i], &splits.training[i], &splits.held_out[i], &scores, error));
        OCK_CHECK_MEMORY(&scores, error);
        ock_reader reader = ock_reader_of(&scores);
        OCK_TRY(add_scores(v, first + i, &reader, error));
    }
    return OCK_OK;
}

static ock_status fit_splits(validation *v, ock_executor *executor, ock_error *error)
{
    if (!v->selector->ops->fit_many) {
        const ock_work work = {
            .label = "resampling", .count = v->splits->count, .context = v, .run = fit_split};
        return ock_work_map(executor, &work, add_scores, error);
    }
    for (size_t first = 0; first < v->splits->count; first += BATCH)
        OCK_TRY(fit_batch(v, first, executor, error));
    return OCK_OK;
}

static ock_status share_grams(validation *v, ock_executor *executor, ock_arena *arena,
                              ock_fold_grams *grams, ock_error *error)
{
    const ock_selector_ops *ops = v->selector->ops;
    if (!ops->uses_gram || !ops->uses_gram(v->selector, v->splits->sample) ||
        !ock_fold_grams_pay(v->splits))
        return OCK_OK;
    v->grams = grams;
    return ock_fold_grams_build(v->splits, executor, arena, grams, error);
}

/* The splits' paths serve only if each is as long as the whole sample's. */
static void drop_if_short(const ock_path *path, ock_path *parts, size_t count)
{
    bool is_short = false;
    for (size_t s = 0; parts && s < count; s++)
        is_short |= parts[s].count < path->count;
    for (size_t s = 0; is_short && s < count; s++)
        ock_path_free(&parts[s]);
}

ock_status ock_validate(const ock_selector *selector, const ock_splits *splits,
                        ock_executor *executor, ock_path *path, ock_path *parts, ock_error *error)
{
    const ock_selector_ops *ops = selector->ops;
    if (ops->validate)
        OCK_TRY(ops->validate(selector, splits, executor, path, parts, error));
    if (path->count > 0) {
        drop_if_short(path, parts, splits->count);
        return OCK_OK;
    }
    OCK_SCOPED(ock_arena, arena);
    validation v = {selector, splits, .guide = path, .path = path, .parts = parts};
    ock_sample whole = *splits->sample;
    ock_fold_grams grams;
    OCK_TRY(share_grams(&v, executor, &arena, &grams, error));
    OCK_TRY(attach_gram(&v, OCK_NONE, &arena, &whole, error));
    OCK_TRY(ops->fit(selector, &whole, NULL, executor, path, error));
    return fit_splits(&v, executor, error);
}

ock_status ock_refit_splits(const ock_selector *selector, const ock_splits *splits,
                            const ock_path *guide, ock_executor *executor, ock_path *parts,
                            ock_error *error)
{
    if (selector->ops->refit)
        OCK_TRY(selector->ops->refit(selector, splits, guide, executor, parts, error));
    if (parts->count > 0)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, unscored);
    validation v = {selector, splits, .guide = guide, .path = &unscored, .parts = parts};
    ock_fold_grams grams;
    OCK_TRY(share_grams(&v, executor, &arena, &grams, error));
    return fit_splits(&v, executor, error);
}

/* Splits of the same rows overlap, so more of them cannot shrink the sampling error. Its variance
 * is that between splits times the ratio of held-out to training rows (Nadeau and Bengio 2003), or
 * between a bootstrap's rows left out and drawn. Very few splits leave their own mean less sure. */
double ock_sampling_error(const ock_tally *tally, const ock_splits *splits)
{
    if (splits->folds > 0)
        return ock_tally_se(tally, splits->folds);
    const double weight = ock_sample_total_weight(splits->sample);
    const double count = (double)tally->count, share = tally->weight / (count * weight);
    return ock_tally_se(tally, tally->count) * sqrt(fmax(1, count * share / (1 - share)));
}
