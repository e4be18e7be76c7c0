/* Cuts the tree of models into tasks, merges their sums, and turns those into the answer. */
#include "select/inclusion/inclusion.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/inclusion/space.h"
#include "select/inclusion/tree.h"

enum { TASK_LEVELS = 18, ENOUGH_PREFIXES = 1 << 21 };

typedef struct {
    ock_model_tree tree;
    const uint64_t *prefixes;
    size_t prefix_count, depth;
    size_t value_count;
    double reference, models;
    long double *values; /* as in ock_tree_sums; wide, as very many tasks are added in a row */
} summation;

static bool is_deep_enough(const summation *s)
{
    const size_t below = s->tree.level_count - s->depth;
    return below <= 2 || s->prefix_count >= ENOUGH_PREFIXES ||
           (below <= TASK_LEVELS && s->prefix_count >= OCK_TREE_LANES);
}

/* The allowed sets of the top levels. Neighbours differ in the last levels, so under a hierarchy
 * the lanes of a task allow much the same terms. */
static ock_status list_prefixes(summation *s, ock_buffer *list, ock_error *error)
{
    const uint64_t empty = 0;
    OCK_PUT(list, empty);
    for (;; s->depth++) {
        OCK_CHECK_MEMORY(list, error);
        s->prefixes = (const uint64_t *)list->data;
        s->prefix_count = list->size / sizeof(uint64_t);
        if (is_deep_enough(s))
            return OCK_OK;
        ock_buffer longer = {0};
        for (size_t i = 0; i < s->prefix_count; i++) {
            const uint64_t both[] = {s->prefixes[i], s->prefixes[i] | 1ULL << s->depth};
            const bool allowed = (s->tree.levels[s->depth].needs & ~both[0]) == 0;
            ock_buffer_put(&longer, both, allowed ? sizeof both : sizeof *both);
        }
        ock_buffer_free(list);
        *list = longer;
    }
}

static ock_status walk_task(void *context, ock_task *task, ock_error *error)
{
    const summation *s = context;
    OCK_SCOPED(ock_arena, arena);
    ock_tree_sums sums = {.values = OCK_NEW(&arena, double, s->value_count)};
    OCK_CHECK_MEMORY(&arena, error);
    const size_t first = task->number * OCK_TREE_LANES;
    const size_t count = ock_min(OCK_TREE_LANES, s->prefix_count - first);
    OCK_TRY(
        OCK_ISA_PICK(ock_tree_walk)(&s->tree, s->prefixes + first, count, s->depth, &sums, error));
    OCK_PUT(task->result, sums.reference);
    OCK_PUT(task->result, sums.models);
    ock_buffer_put(task->result, sums.values, s->value_count * sizeof(double));
    return OCK_OK;
}

static ock_status merge_task(void *context, size_t number, ock_reader *result, ock_error *error)
{
    (void)number;
    summation *s = context;
    double reference = 0, models = 0;
    OCK_GET(result, reference);
    OCK_GET(result, models);
    const long double least = fmin(reference, s->reference), power = 0.5L * s->tree.rows;
    const long double old_scale = powl(least / s->reference, power);
    const long double new_scale = powl(least / reference, power);
    for (size_t i = 0; i < s->value_count; i++) {
        double value = 0;
        OCK_GET(result, value);
        s->values[i] = s->values[i] * old_scale + value * new_scale;
    }
    s->reference = (double)least;
    s->models += models;
    return result->failed ? OCK_FAIL(error, "a sum over models is cut short") : OCK_OK;
}

static void save_sums(void *context, ock_buffer *state)
{
    const summation *s = context;
    OCK_PUT(state, s->reference);
    OCK_PUT(state, s->models);
    ock_buffer_put(state, s->values, s->value_count * sizeof *s->values);
}

static ock_status load_sums(void *context, ock_reader *state, ock_error *error)
{
    summation *s = context;
    OCK_GET(state, s->reference);
    OCK_GET(state, s->models);
    ock_reader_get(state, s->values, s->value_count * sizeof *s->values);
    return state->failed ? OCK_FAIL(error, "the saved sum over models is cut short") : OCK_OK;
}

/* The fixed columns' slopes are linear in the free ones, so they follow from the averages. */
static void average_slopes(const summation *s, double *slopes)
{
    const ock_model_tree *tree = &s->tree;
    const size_t width = tree->fixed + tree->free, order = width + 1;
    for (size_t j = 0; j < tree->free; j++)
        slopes[tree->fixed + j] = (double)(s->values[2 * j] / s->values[2 * tree->free]);
    for (size_t i = tree->fixed; i-- > 0;) {
        const double *row = tree->triangle + i;
        const double later =
            cblas_ddot((int)(width - i - 1), row + (i + 1) * order, (int)order, slopes + i + 1, 1);
        slopes[i] = (row[width * order] - later) / row[i * order];
    }
}

static ock_status build_average(const summation *s, size_t count, ock_arena *arena,
                                ock_model *model, ock_error *error)
{
    const ock_model_tree *tree = &s->tree;
    *model = (ock_model){.size = count,
                         .columns = OCK_NEW(arena, size_t, count),
                         .slopes = OCK_NEW(arena, double, count),
                         .centres = ock_arena_copy(arena, tree->centres, count, sizeof(double)),
                         .level = tree->centres[count]};
    double *scaled = OCK_NEW(arena, double, count + 1);
    OCK_CHECK_MEMORY(arena, error);
    average_slopes(s, scaled);
    for (size_t j = 0; j < count; j++)
        model->columns[j] = j;
    for (size_t i = 0; i < tree->fixed + tree->free; i++) {
        const size_t j = tree->columns[i];
        model->slopes[j] = scaled[i] * tree->lengths[count] / tree->lengths[j];
    }
    return OCK_OK;
}

static ock_status conclude(const summation *s, const ock_dataset *data, const bool *fixed,
                           ock_arena *arena, ock_inclusion *inclusion, ock_error *error)
{
    const ock_model_tree *tree = &s->tree;
    inclusion->probabilities = OCK_NEW(arena, double, data->term_count);
    OCK_TRY(build_average(s, data->column_count, arena, &inclusion->average, error));
    inclusion->models = s->models;
    inclusion->perfect = tree->perfect;
    inclusion->expected_size = (double)tree->fixed;
    for (size_t t = 0; t < data->term_count; t++)
        inclusion->probabilities[t] = fixed[t];
    for (size_t level = 0; level < tree->level_count; level++) {
        const ock_tree_level *here = &tree->levels[level];
        const long double share = s->values[2 * here->first + 1] / s->values[2 * tree->free];
        inclusion->probabilities[here->term] = fmin(1, (double)share);
        inclusion->expected_size += (double)(share * here->width);
    }
    return OCK_OK;
}

size_t ock_count_free_terms(const ock_dataset *data, bool hierarchy, ock_arena *arena)
{
    const bool *fixed = ock_tree_fixed_terms(data, hierarchy, arena);
    size_t count = 0;
    for (size_t t = 0; fixed && t < data->term_count; t++)
        count += !fixed[t];
    return count;
}

ock_status ock_inclusion_sum(const ock_sample *sample, const ock_inclusion_settings *settings,
                             ock_executor *executor, ock_arena *arena, ock_inclusion *inclusion,
                             ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_buffer, prefixes);
    summation s = {0};
    *inclusion = (ock_inclusion){0};
    double seconds = 0;
    ock_inclusion_route route;
    OCK_TRY(ock_inclusion_plan(sample, settings, &route, &seconds, error));
    if (route != OCK_ALL_MODELS)
        return ock_sum_by_tasks(sample, settings, route, executor, arena, inclusion, error);
    const bool hierarchy = settings->hierarchy;
    const bool *fixed = ock_tree_fixed_terms(sample->data, hierarchy, &scratch);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(ock_tree_build(sample, fixed, hierarchy, settings->prior, executor->threads, &scratch,
                           &s.tree, error));
    OCK_TRY(list_prefixes(&s, &prefixes, error));
    s.reference = s.tree.reference;
    s.value_count = 2 * s.tree.free + 1;
    s.values = OCK_NEW(&scratch, long double, s.value_count);
    OCK_CHECK_MEMORY(&scratch, error);
    const ock_work work = {.label = "all models",
                           .count = ock_ceil_div(s.prefix_count, OCK_TREE_LANES),
                           .context = &s,
                           .run = walk_task,
                           .merge = merge_task,
                           .save = save_sums,
                           .load = load_sums};
    OCK_TRY(ock_work_run(executor, &work, error));
    return executor->rank == 0 ? conclude(&s, sample->data, fixed, arena, inclusion, error)
                               : OCK_OK;
}
