#include "select/lasso/shared.h"

#include "base/fast_paths.h"
#include "base/util.h"
#include "columns/sparse.h"
#include "select/lasso/saved_path.h"
#include "work/loop.h"

/* Past this order a few cross-product matrices outweigh most data, and a path seldom uses them. */
enum { LARGEST_GRAM = 5000 };

/* A table's zeros have been read already, so its cross-products pay for longer. */
size_t ock_largest_sparse_gram(bool is_table)
{
    enum { OF_TABLE = 600 };
    return is_table ? OF_TABLE : OCK_ALWAYS_GRAM;
}

bool ock_lasso_uses_gram(ock_family family, size_t rows, size_t columns)
{
    return family->quadratic && columns <= LARGEST_GRAM &&
           columns <= ock_max(rows + rows / 2, OCK_ALWAYS_GRAM);
}

/* The matrix is formed as if the columns were dense. */
bool ock_lasso_shares_gram(const ock_lasso_settings *settings, const ock_sample *sample)
{
    const ock_dataset *data = sample->data;
    return ock_lasso_has_active_set(settings, data->family) &&
           ock_lasso_uses_gram(data->family, sample->count, data->column_count) &&
           !(data->column_count > ock_largest_sparse_gram(!data->bank) &&
             ock_is_mostly_zero(data, OCK_SPARSE_GAIN));
}

/* The copies of columns on one rank stay within a quarter of the dense data and 128 MB. */
static size_t cache_bytes(const ock_sample *sample, const ock_executor *executor, size_t fits)
{
    const ock_dataset *data = sample->data;
    const size_t dense = data->bank ? 0 : sample->count * data->column_count * sizeof(double);
    const size_t workers = (size_t)executor->ranks * (size_t)executor->threads;
    return (dense / 4 + ((size_t)128 << 20)) / ock_max(1, ock_min(workers, fits));
}

ock_status ock_lasso_share(const ock_lasso_settings *settings, const ock_sample *sample,
                           const ock_splits *splits, ock_executor *executor,
                           ock_lasso_shared *shared, ock_error *error)
{
    const size_t columns = sample->data->column_count;
    shared->settings = settings;
    shared->whole = *sample;
    shared->cache_bytes = cache_bytes(sample, executor, splits ? splits->count + 1 : 1);
    shared->by_active_set =
        ock_lasso_shares_gram(settings, sample) && ock_fast_path("lasso.active_set");
    if (shared->by_active_set)
        return ock_share_grams(&shared->whole, splits, executor, &shared->arena, &shared->grams,
                               error);
    shared->whole.gram = NULL;
    const bool has_active_set = ock_lasso_has_active_set(settings, sample->data->family);
    shared->whole.data =
        ock_with_sparse_columns(sample->data, has_active_set ? OCK_SPARSE_GAIN : 1, &shared->arena);
    OCK_CHECK_MEMORY(&shared->arena, error);
    OCK_TRY(ock_grid_hold_theta(&settings->grid, &shared->whole, &shared->arena, error));
    const bool sparse = ock_has_nonzeros(shared->whole.data);
    shared->by_active_set = has_active_set && !sparse && ock_fast_path("lasso.active_set");
    const bool screens = !settings->grouped && !settings->unstandardised && !settings->ridge_grid;
    if (screens && !sparse && columns > OCK_ALWAYS_GRAM &&
        (columns > sample->count / 4 || sample->data->bank) && ock_fast_path("lasso.quantised"))
        OCK_TRY(ock_quantise(sample, executor->threads, &shared->arena, &shared->quantised, error));
    return OCK_OK;
}

void ock_lasso_shared_free(ock_lasso_shared *shared)
{
    ock_arena_free(&shared->arena);
}

ock_status ock_lasso_open(const ock_lasso_shared *shared, const ock_sample *sample,
                          ock_lasso_purpose purpose, ock_trace *trace, ock_error *error)
{
    const ock_lasso_problem problem = {
        .sample = sample,
        .quantised = shared->quantised.columns ? &shared->quantised : NULL,
        .cache_bytes = shared->cache_bytes,
        .settings = shared->settings,
        .by_active_set = shared->by_active_set,
        .wants_df = purpose == OCK_TO_REPORT && !shared->settings->relax,
        .only_predicts = purpose == OCK_TO_SCORE && !shared->settings->relax};
    return ock_trace_open(&problem, trace, error);
}

typedef struct {
    const ock_lasso_shared *shared;
    ock_lasso_purpose purpose;
    ock_trace *trace;
} opening;

static ock_status open_whole(void *context, ock_error *error)
{
    const opening *o = context;
    return ock_lasso_open(o->shared, &o->shared->whole, o->purpose, o->trace, error);
}

ock_status ock_lasso_open_whole(const ock_lasso_shared *shared, ock_lasso_purpose purpose,
                                const ock_executor *executor, ock_trace *trace, ock_error *error)
{
    const int threads = ock_lasso_is_long(&shared->whole) ? executor->threads : 1;
    return ock_run_with_idle_threads(threads, open_whole, &(opening){shared, purpose, trace},
                                     error);
}
