/* Searches at several λ, one after another, as one path. */
#include "base/util.h"
#include "select/subset/subset.h"

typedef struct {
    ock_selector base;
    size_t count;
    const ock_selector **searches;
    const double *lambdas;
} lambdas_selector;

/* The paths of each λ in turn, on each sample. */
typedef struct {
    size_t count;
    ock_path *paths;
    ock_arena arena;
} path_grid;

static void path_grid_free(path_grid *grid)
{
    for (size_t i = 0; grid->paths && i < grid->count; i++)
        ock_path_free(&grid->paths[i]);
    ock_arena_free(&grid->arena);
}

/* The guide's models of one λ, at the positions that its own search gave them. */
static void take_guide(const lambdas_selector *self, const ock_path *guide, size_t index,
                       ock_path *own)
{
    for (const ock_model *model = guide->models; model != guide->models + guide->count; model++) {
        ock_model *copy =
            model->position % self->count == index ? ock_path_add_copy(own, model) : NULL;
        if (copy)
            copy->position /= self->count;
    }
}

static void append(const lambdas_selector *self, const ock_model *model, size_t size, size_t index,
                   ock_path *path)
{
    ock_model *copy = ock_path_add_copy(path, model);
    if (copy) {
        copy->position = size * self->count + index;
        copy->lambda = self->lambdas[index];
    }
}

/* `paths` are those of the λs, `stride` apart. */
static void merge(const lambdas_selector *self, const ock_path *paths, size_t stride,
                  ock_path *path)
{
    size_t largest = 0;
    for (const ock_path *own = paths; own < paths + self->count * stride; own += stride)
        largest = ock_max(largest, own->models[own->count - 1].position);
    for (size_t size = 0; size <= largest; size++)
        for (size_t i = 0; i < self->count; i++)
            for (size_t m = 0; m < paths[i * stride].count; m++)
                if (paths[i * stride].models[m].position == size)
                    append(self, &paths[i * stride].models[m], size, i, path);
}

/* A split that lacks a size stands in for it with a smaller model of the same λ. */
static void merge_as_guided(const lambdas_selector *self, const ock_path *paths, size_t stride,
                            const ock_path *guide, ock_path *path)
{
    for (const ock_model *model = guide->models; model != guide->models + guide->count; model++)
        for (size_t i = 0; model->rank == 1 && i < self->count; i++) {
            const size_t size = model->position / self->count;
            if (model->position % self->count == i)
                append(self, ock_path_at(&paths[i * stride], size), size, i, path);
        }
}

static ock_status fit_many(const ock_selector *selector, const ock_sample *samples, size_t count,
                           const ock_path *guide, ock_executor *executor, ock_path *paths,
                           ock_error *error)
{
    const lambdas_selector *self = (const lambdas_selector *)selector;
    OCK_SCOPED(path_grid, grid);
    grid.count = self->count * count;
    grid.paths = OCK_NEW(&grid.arena, ock_path, grid.count);
    OCK_CHECK_MEMORY(&grid.arena, error);
    for (size_t i = 0; i < self->count; i++) {
        OCK_SCOPED(ock_path, own);
        if (guide)
            take_guide(self, guide, i, &own);
        OCK_CHECK_MEMORY(&own, error);
        const ock_selector *search = self->searches[i];
        if (!guide || own.count > 0)
            OCK_TRY(search->ops->fit_many(search, samples, count, guide ? &own : NULL, executor,
                                          grid.paths + i * count, error));
    }
    for (size_t s = 0; s < count; s++) {
        if (guide)
            merge_as_guided(self, grid.paths + s, count, guide, &paths[s]);
        else
            merge(self, grid.paths + s, count, &paths[s]);
        OCK_CHECK_MEMORY(&paths[s], error);
    }
    return OCK_OK;
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    return fit_many(selector, sample, 1, guide, executor, path, error);
}

static bool uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    const ock_selector *first = ((const lambdas_selector *)selector)->searches[0];
    return first->ops->uses_gram(first, sample);
}

const ock_selector *ock_shrunken_selector(const ock_subset_options *options, size_t count,
                                          const double *lambdas, ock_arena *arena)
{
    static const ock_selector_ops ops = {.fit = fit, .uses_gram = uses_gram, .fit_many = fit_many};
    const lambdas_selector made = {{&ops},
                                   count,
                                   OCK_NEW(arena, const ock_selector *, count),
                                   ock_arena_copy(arena, lambdas, count, sizeof *lambdas)};
    ock_subset_options each = *options;
    each.time_limit /= (double)count;
    each.budget /= (double)count;
    each.fallback_budget /= (double)count;
    for (size_t i = 0; !arena->failed && i < count; i++) {
        each.shrink = lambdas[i];
        made.searches[i] = ock_subset_selector(&each, arena);
    }
    const lambdas_selector *selector = ock_arena_copy(arena, &made, 1, sizeof made);
    return arena->failed ? NULL : count == 1 ? made.searches[0] : &selector->base;
}
