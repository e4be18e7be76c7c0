#include "select/lasso.h"

#include "select/lasso/folds.h"
#include "select/lasso/refit.h"
#include "select/lasso/saved_path.h"

typedef struct {
    ock_selector base;
    ock_lasso_settings settings;
} lasso_selector;

static const ock_lasso_settings *settings_of(const ock_selector *selector)
{
    return &((const lasso_selector *)selector)->settings;
}

static ock_status note_spreads(const ock_gram *gram, ock_path *path, ock_error *error)
{
    double *spreads = OCK_NEW(&path->arena, double, gram->order);
    OCK_CHECK_MEMORY(&path->arena, error);
    for (size_t j = 0; j < gram->order; j++)
        spreads[j] = sqrt(gram->cross[j * gram->order + j] / gram->weight);
    path->spreads = spreads;
    return OCK_OK;
}

static ock_status finish(const ock_lasso_shared *shared, ock_path *path, ock_error *error)
{
    if (shared->settings->relax)
        OCK_TRY(ock_lasso_relax(&shared->whole, path, error));
    if (shared->whole.gram)
        OCK_TRY(note_spreads(shared->whole.gram, path, error));
    ock_grid_mark_end(path, shared->whole.count);
    /* Ridge's first model is not the null one, which may be better still. */
    if (shared->settings->ridge_grid && shared->settings->grid.given.count == 0 && path->count > 1)
        path->models->flags |= OCK_AT_LIMIT | OCK_AT_TOP;
    return ock_lasso_flag_separation(&shared->whole, path, error);
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    const ock_lasso_settings *settings = settings_of(selector);
    OCK_SCOPED(ock_lasso_shared, shared);
    OCK_SCOPED(ock_trace, trace);
    ock_grid grid;
    OCK_TRY(ock_lasso_share(settings, sample, NULL, executor, &shared, error));
    OCK_TRY(ock_lasso_open_whole(&shared, guide ? OCK_TO_FOLLOW_GUIDE : OCK_TO_REPORT, executor,
                                 &trace, error));
    OCK_TRY(ock_grid_make(&settings->grid, sample, guide, trace.top, &shared.arena, &grid, error));
    const bool may_stop = grid.automatic && !settings->ridge_grid;
    if (!executor->nested && ock_lasso_is_long(sample))
        OCK_TRY(ock_trace_follow_saving(&trace, &grid, may_stop, executor, path, error));
    else
        OCK_TRY(ock_trace_follow(&trace, &grid, 0, grid.count, may_stop, path, error));
    ock_trace_free(&trace);
    return finish(&shared, path, error);
}

static bool uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    return ock_lasso_shares_gram(settings_of(selector), sample);
}

static ock_status validate(const ock_selector *selector, const ock_splits *splits,
                           ock_executor *executor, ock_path *path, ock_path *parts,
                           ock_error *error)
{
    OCK_SCOPED(ock_lasso_shared, shared);
    OCK_TRY(
        ock_lasso_share(settings_of(selector), splits->sample, splits, executor, &shared, error));
    OCK_TRY(ock_lasso_validate(&shared, splits, executor, path, parts, error));
    return finish(&shared, path, error);
}

const ock_selector *ock_lasso_selector(const ock_lasso_settings *settings, ock_arena *arena)
{
    static const ock_selector_ops ops = {.fit = fit, .uses_gram = uses_gram, .validate = validate};
    lasso_selector *lasso = OCK_NEW(arena, lasso_selector, 1);
    if (!lasso)
        return NULL;
    *lasso = (lasso_selector){{&ops}, *settings};
    return &lasso->base;
}
