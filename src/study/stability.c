#include "study/stability.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

typedef struct {
    const ock_selector *selector;
    const ock_splits *splits;
    size_t most_terms;
    ock_arena *arena;
    ock_stability *stability;
} study;

/* Counts the model's terms that are not kept, and appends them unless `terms` is NULL. */
static size_t list_terms(const ock_dataset *data, const ock_model *model, ock_buffer *terms)
{
    size_t count = 0;
    for (size_t i = 0, last = OCK_NONE; i < model->size; i++) {
        const size_t term = data->columns[model->columns[i]].term;
        if (term == last || data->terms[term].keep)
            continue;
        last = term;
        count++;
        if (terms)
            OCK_PUT(terms, term);
    }
    return count;
}

static const ock_model *best_within(const ock_dataset *data, const ock_path *path,
                                    size_t most_terms)
{
    static const ock_model empty = {.loss = INFINITY};
    const ock_model *best = &empty;
    for (const ock_model *model = path->models; model != path->models + path->count; model++)
        if (!(model->loss >= best->loss) && list_terms(data, model, NULL) <= most_terms)
            best = model;
    return best;
}

static ock_status run_draw(void *context, ock_task *task, ock_error *error)
{
    const study *self = context;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    ock_sample drawn, left_out;
    OCK_TRY(ock_splits_get(self->splits, task->number, &arena, &drawn, &left_out, error));
    ock_executor nested = ock_executor_nested();
    const ock_status status =
        self->selector->ops->fit(self->selector, &drawn, NULL, &nested, &path, error);
    if (status != OCK_OK && status != OCK_STOPPED)
        ock_error_prefix(error, "draw %zu, of %zu rows: ", task->number + 1, drawn.count);
    OCK_TRY(status);
    const ock_model *model = best_within(drawn.data, &path, self->most_terms);
    OCK_PUT(task->result, model->flags);
    list_terms(drawn.data, model, task->result);
    return OCK_OK;
}

static ock_status take_draw(void *context, size_t number, ock_reader *result, ock_error *error)
{
    const study *self = context;
    ock_stability *stability = self->stability;
    unsigned flags = 0;
    OCK_GET(result, flags);
    const size_t size = result->left / sizeof(size_t);
    const size_t *terms = ock_arena_copy(self->arena, result->next, size, sizeof *terms);
    OCK_CHECK_MEMORY(self->arena, error);
    for (size_t i = 0; i < size; i++)
        stability->counts[terms[i]]++;
    stability->sets[number] = (ock_term_set){size, terms, 1, number};
    stability->flagged +=
        (flags & ~(unsigned)(OCK_AT_LIMIT | OCK_AT_TOP | OCK_ESTIMATED_DF | OCK_BY_FALLBACK)) != 0;
    ock_tally_add(&stability->size, (double)size, 1);
    return OCK_OK;
}

static int by_terms(const void *a, const void *b)
{
    const ock_term_set *left = a, *right = b;
    if (left->size != right->size)
        return left->size < right->size ? -1 : 1;
    return memcmp(left->terms, right->terms, left->size * sizeof *left->terms);
}

static int by_commonness(const void *a, const void *b)
{
    const ock_term_set *left = a, *right = b;
    if (left->draws != right->draws)
        return left->draws > right->draws ? -1 : 1;
    return left->first_draw < right->first_draw ? -1 : 1;
}

static void pool_equal_sets(ock_stability *stability)
{
    ock_term_set *sets = stability->sets, *pooled = sets;
    qsort(sets, stability->draws, sizeof *sets, by_terms);
    for (const ock_term_set *set = sets + 1; set < sets + stability->draws; set++)
        if (by_terms(set, pooled) == 0) {
            pooled->draws++;
            pooled->first_draw = ock_min(pooled->first_draw, set->first_draw);
        } else {
            *++pooled = *set;
        }
    stability->set_count = (size_t)(pooled - sets) + 1;
    qsort(sets, stability->set_count, sizeof *sets, by_commonness);
}

ock_status ock_stability_run(const ock_selector *selector, const ock_splits *splits,
                             size_t most_terms, ock_executor *executor, ock_arena *arena,
                             ock_stability *stability, ock_error *error)
{
    const ock_dataset *data = splits->sample->data;
    *stability = (ock_stability){.draws = splits->count,
                                 .counts = OCK_NEW(arena, size_t, data->term_count),
                                 .sets = OCK_NEW(arena, ock_term_set, splits->count)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t t = 0; t < data->term_count; t++)
        stability->candidates += !data->terms[t].keep;
    study self = {selector, splits, most_terms, arena, stability};
    const ock_work work = {
        .label = "draws", .count = splits->count, .context = &self, .run = run_draw};
    OCK_TRY(ock_work_map(executor, &work, take_draw, error));
    for (size_t t = 0; t < data->term_count; t++) {
        const double share = (double)stability->counts[t] / (double)splits->count;
        stability->spread += share * (1 - share);
        if (data->terms[t].keep)
            stability->counts[t] = splits->count;
    }
    pool_equal_sets(stability);
    return OCK_OK;
}

double ock_stability_distance(const ock_stability *stability)
{
    const double draws = (double)stability->draws;
    return draws > 1 ? 2 * stability->spread * draws / (draws - 1) : NAN;
}

double ock_stability_agreement(const ock_stability *stability)
{
    const double size = stability->size.mean;
    const double at_random = 2 * size * (1 - size / (double)stability->candidates);
    return at_random > 0 ? 1 - ock_stability_distance(stability) / at_random : NAN;
}

double ock_stability_bound(const ock_stability *stability, double threshold)
{
    const double size = stability->size.mean;
    return threshold > 0.5 ? size * size / ((2 * threshold - 1) * (double)stability->candidates)
                           : NAN;
}
