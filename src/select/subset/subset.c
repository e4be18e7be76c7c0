/* The selector. It searches all samples as one batch, or if they are too large, each as a task. */
#include "select/subset/subset.h"

#include "base/util.h"
#include "select/subset/attempts.h"
#include "select/subset/batch.h"
#include "select/subset/inverse.h"

enum { MOST_GRAM_COLUMNS = 1024 };

/* The largest sizes that cross-validation tries on wide data, before the default. */
static const size_t ROUND_SIZES[] = {16, 40};

typedef struct {
    ock_selector base;
    ock_subset_options options;
} subset_selector;

static ock_status fit_apart(void *context, ock_task *task, ock_error *error)
{
    const ock_subset_request *asked = context;
    OCK_SCOPED(ock_path, path);
    const ock_subset_request one = {asked->options, asked->samples + task->number, 1, asked->guide,
                                    &path};
    ock_executor executor = ock_executor_nested();
    OCK_TRY(ock_subset_fit_batch(&one, &executor, error));
    ock_path_pack(&path, task->result);
    return OCK_OK;
}

static ock_status take_path(void *context, size_t number, ock_reader *result, ock_error *error)
{
    return ock_path_unpack(result, &((ock_subset_request *)context)->paths[number], error);
}

static ock_status fit_many(const ock_selector *selector, const ock_sample *samples, size_t count,
                           const ock_path *guide, ock_executor *executor, ock_path *paths,
                           ock_error *error)
{
    ock_subset_request asked = {&((const subset_selector *)selector)->options, samples, count,
                                guide, paths};
    const size_t order = samples->data->column_count + 1;
    const size_t rows =
        samples->data->family->quadratic ? ock_min(order, samples->count) : samples->count;
    if (count == 1 || count * order * rows <= OCK_MOST_SHARED_NUMBERS)
        return ock_subset_fit_batch(&asked, executor, error);
    const ock_work work = {
        .label = "subsets of the splits", .count = count, .context = &asked, .run = fit_apart};
    return ock_work_map(executor, &work, take_path, error);
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    return fit_many(selector, sample, 1, guide, executor, path, error);
}

ock_status ock_subset_forecast(const ock_selector *selector, const ock_sample *sample, int threads,
                               ock_forecast *forecast, ock_error *error)
{
    const ock_subset_options *options = &((const subset_selector *)selector)->options;
    OCK_SCOPED(ock_search, search);
    search.limits = ock_subset_limits(options, 0);
    OCK_TRY(ock_search_open(&search, sample, options, NULL, threads, error));
    OCK_TRY(ock_search_plan(&search, error));
    if (!search.queue && !ock_has_attempts(&search))
        OCK_TRY(ock_search_predict(&search, error));
    const bool attempts = ock_has_attempts(&search);
    *forecast = (ock_forecast){.first_models = 1e-9 * search.spent,
                               .trees = attempts ? 0 : 1e-9 * search.predicted,
                               .attempts = attempts ? 1e-9 * search.limits.allowance : 0};
    return OCK_OK;
}

static bool uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    (void)selector;
    const size_t columns = sample->data->column_count;
    return columns <= MOST_GRAM_COLUMNS && sample->count >= 2 * columns;
}

/* Only where local search does nearly all the work, so that a round costs little beside the next.
 */
static const ock_selector *shortened(const ock_selector *selector, const ock_sample *sample,
                                     size_t round, ock_arena *arena)
{
    ock_subset_options options = ((const subset_selector *)selector)->options;
    const size_t terms = sample->data->term_count;
    const bool is_wide =
        terms > OCK_MOST_INVERTED || (terms > OCK_MOST_UNCAPPED && terms >= sample->count);
    if (!is_wide || options.max_size != OCK_NONE || options.min_size > 0 || options.shrink > 0 ||
        options.time_limit > 0 || options.nested || round >= OCK_COUNT(ROUND_SIZES) ||
        ROUND_SIZES[round] + 1 >= sample->count)
        return NULL;
    options.default_largest = ROUND_SIZES[round];
    return ock_subset_selector(&options, arena);
}

const ock_selector *ock_subset_selector(const ock_subset_options *options, ock_arena *arena)
{
    static const ock_selector_ops ops = {
        .fit = fit, .uses_gram = uses_gram, .fit_many = fit_many, .shortened = shortened};
    subset_selector *selector = OCK_NEW(arena, subset_selector, 1);
    if (!selector)
        return NULL;
    *selector = (subset_selector){{&ops}, *options};
    return &selector->base;
}
