#include "data/gram.h"

#include <string.h>

#include "base/util.h"
#include "data/cross.h"

enum { MOST_FOLDS = 32 };

ock_status ock_gram_alloc(size_t order, ock_arena *arena, ock_gram *gram, ock_error *error)
{
    *gram = (ock_gram){.order = order,
                       .means = OCK_NEW(arena, double, order),
                       .cross = OCK_NEW_DENSE(arena, double, order *order)};
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

ock_status ock_gram_of(const ock_sample *sample, int threads, ock_arena *arena, ock_gram *gram,
                       ock_error *error)
{
    if (sample->gram) {
        *gram = *sample->gram;
        return OCK_OK;
    }
    OCK_SCOPED(ock_arena, scratch);
    ock_cross cross;
    OCK_TRY(ock_gram_alloc(sample->data->column_count + 1, arena, gram, error));
    OCK_TRY(ock_cross_start(sample, gram, &scratch, &cross, error));
    OCK_TRY(ock_cross_add_all(&cross, threads, error));
    return ock_cross_finish(&cross, threads, error);
}

bool ock_gram_without(const ock_gram *whole, const ock_gram *part, ock_gram *rest)
{
    const size_t order = whole->order;
    const double weight = whole->weight - part->weight, share = part->weight / weight;
    const double pull = whole->weight * share, *from = whole->means, *to = part->means;
    for (size_t j = 0; j < order; j++) {
        const double all = whole->cross[j * order + j], gap = to[j] - from[j];
        const double left = all - part->cross[j * order + j] - pull * gap * gap;
        /* The gap between two huge means has few digits. */
        if (!(left >= all / 64) || (all > 0 && from[j] * from[j] * weight > 1e10 * all))
            return false;
    }
    for (size_t j = 0; j < order; j++) {
        const double gap = to[j] - from[j];
#pragma omp simd
        for (size_t i = 0; i < order; i++)
            rest->cross[j * order + i] = whole->cross[j * order + i] - part->cross[j * order + i] -
                                         pull * (gap * (to[i] - from[i]));
    }
    for (size_t j = 0; j < order; j++)
        rest->means[j] = from[j] - share * (to[j] - from[j]);
    rest->weight = weight;
    return true;
}

bool ock_fold_grams_pay(const ock_splits *splits)
{
    return splits->folds > 0 && splits->folds <= MOST_FOLDS && !splits->sample->data->imputes;
}

/* The folds of each repeat are dealt into groups, one for each worker. */
typedef struct {
    ock_fold_grams *grams;
    size_t groups;
    bool sends;    /* other ranks need the blocks */
    bool *is_here; /* by task: it ran on this rank */
} forming;

typedef struct {
    size_t first, count;
} split_range;

static split_range splits_of(const forming *all, size_t task)
{
    const size_t folds = all->grams->splits->folds, group = task % all->groups;
    const size_t first = group * folds / all->groups, end = (group + 1) * folds / all->groups;
    return (split_range){task / all->groups * folds + first, end - first};
}

/* The folds' rows are interleaved, so a stretch of a column serves all of them while it is cached.
 */
static void add_together(const ock_cross *crosses, size_t count)
{
    size_t longest = 0;
    for (size_t f = 0; f < count; f++)
        longest = ock_max(longest, crosses[f].sample->count);
    for (size_t start = 0; start < longest; start += OCK_CROSS_ROWS) {
        for (size_t j = 0; j < crosses->gram->order; j++)
            for (size_t f = 0; f < count; f++)
                if (start < crosses[f].sample->count)
                    ock_cross_load(&crosses[f], start, j);
        for (size_t f = 0; f < count; f++)
            if (start < crosses[f].sample->count)
                ock_cross_add(&crosses[f], start);
    }
}

static ock_status take_folds(const ock_splits *splits, split_range range, ock_arena *arena,
                             ock_sample *folds, ock_error *error)
{
    const size_t *fold_of = NULL;
    uint32_t *copies = OCK_NEW(arena, uint32_t, splits->sample->count);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_splits_folds(splits, range.first / splits->folds, arena, &fold_of, error));
    for (size_t f = 0; f < range.count; f++) {
        const size_t fold = range.first % splits->folds + f;
        for (size_t i = 0; i < splits->sample->count; i++)
            copies[i] = fold_of[i] == fold;
        OCK_TRY(ock_sample_take(splits->sample, copies, arena, &folds[f], error));
    }
    return OCK_OK;
}

static ock_status form_group(void *context, ock_task *task, ock_error *error)
{
    const forming *all = context;
    const split_range range = splits_of(all, task->number);
    ock_gram *blocks = all->grams->blocks + range.first;
    OCK_SCOPED(ock_arena, arena);
    ock_sample held_out[MOST_FOLDS];
    ock_cross crosses[MOST_FOLDS];
    OCK_TRY(take_folds(all->grams->splits, range, &arena, held_out, error));
    for (size_t f = 0; f < range.count; f++)
        OCK_TRY(ock_cross_start(&held_out[f], &blocks[f], &arena, &crosses[f], error));
    add_together(crosses, range.count);
    for (size_t f = 0; f < range.count; f++)
        OCK_TRY(ock_cross_finish(&crosses[f], 1, error));
    all->is_here[task->number] = true;
    for (const ock_gram *block = blocks; all->sends && block < blocks + range.count; block++) {
        const size_t order = block->order;
        OCK_PUT(task->result, block->weight);
        ock_buffer_put(task->result, block->means, order * sizeof(double));
        ock_buffer_put(task->result, block->tails, order * sizeof(double));
        for (size_t j = 0; j < order; j++)
            ock_buffer_put(task->result, block->cross + j * order + j,
                           (order - j) * sizeof(double));
    }
    return OCK_OK;
}

static ock_status take_group(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)error;
    const forming *all = context;
    const split_range range = splits_of(all, number);
    for (size_t f = 0; !all->is_here[number] && f < range.count; f++) {
        ock_gram *block = &all->grams->blocks[range.first + f];
        const size_t order = block->order;
        OCK_GET(result, block->weight);
        ock_reader_get(result, block->means, order * sizeof(double));
        ock_reader_get(result, block->tails, order * sizeof(double));
        for (size_t j = 0; j < order; j++)
            ock_reader_get(result, block->cross + j * order + j, (order - j) * sizeof(double));
        ock_mirror_lower(order, block->cross);
    }
    return OCK_OK;
}

/* A scheme is also applied to parts of the rows, and to datasets with other columns or responses.
 */
static bool is_formed(const ock_splits *splits)
{
    const ock_fold_grams *formed = splits->scheme.formed;
    return formed && formed->splits->sample->data == splits->sample->data &&
           !splits->sample->rows && !splits->sample->weights;
}

ock_status ock_fold_grams_build(const ock_splits *splits, ock_executor *executor, ock_arena *arena,
                                ock_fold_grams *grams, ock_error *error)
{
    if (is_formed(splits)) {
        *grams = (ock_fold_grams){splits, splits->scheme.formed->blocks};
        return OCK_OK;
    }
    const size_t workers = (size_t)executor->ranks * (size_t)executor->threads;
    const size_t groups = ock_min(workers, splits->folds);
    const size_t tasks = groups * (splits->count / splits->folds);
    *grams = (ock_fold_grams){splits, OCK_NEW(arena, ock_gram, splits->count)};
    const size_t order = splits->sample->data->column_count + 1, each = order * (order + 2);
    double *room = OCK_NEW_DENSE(arena, double, splits->count *each);
    forming all = {grams, groups, executor->ranks > 1, OCK_NEW(arena, bool, tasks)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t s = 0; s < splits->count; s++)
        grams->blocks[s] = (ock_gram){.order = order,
                                      .means = room + s * each,
                                      .tails = room + s * each + order,
                                      .cross = room + s * each + 2 * order};
    const ock_work work = {.label = "cross-products",
                           .count = tasks,
                           .context = &all,
                           .run = form_group,
                           .transient = true};
    return ock_work_map(executor, &work, take_group, error);
}

/* The mean is built up from the first block's, so that it is exact for a constant column. */
static void pool_means(const ock_gram *const *blocks, size_t count, ock_gram *pooled)
{
    pooled->weight = 0;
    memset(pooled->means, 0, pooled->order * sizeof(double));
    for (size_t b = 0; b < count; b++) {
        pooled->weight += blocks[b]->weight;
        const double share = blocks[b]->weight / pooled->weight;
        for (size_t j = 0; j < pooled->order; j++)
            pooled->means[j] += share * (blocks[b]->means[j] - pooled->means[j]);
    }
}

void ock_fold_grams_pool(const ock_fold_grams *grams, size_t split, ock_gram *pooled)
{
    const size_t folds = grams->splits->folds, order = pooled->order;
    const size_t first = split == OCK_NONE ? 0 : split - split % folds;
    const ock_gram *blocks[MOST_FOLDS];
    size_t count = 0;
    for (size_t s = first; s < first + folds; s++)
        if (s != split)
            blocks[count++] = &grams->blocks[s];
    pool_means(blocks, count, pooled);
    for (size_t j = 0; j < order; j++) {
        double *sum = pooled->cross + j * order;
        memset(sum + j, 0, (order - j) * sizeof(double));
        for (size_t b = 0; b < count; b++) {
            const double *cross = blocks[b]->cross + j * order, *means = blocks[b]->means;
            const double *tails = blocks[b]->tails;
            const double pull = blocks[b]->weight * (means[j] - pooled->means[j] + tails[j]);
#pragma omp simd
            for (size_t i = j; i < order; i++)
                sum[i] += cross[i] + pull * (means[i] - pooled->means[i] + tails[i]);
        }
    }
    ock_gram_complete(pooled);
}
