/* The selector: the trees of all samples are tasks of one search. */
#include "select/subset/subset.h"

#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "select/subset/ends.h"
#include "select/subset/seed.h"

enum { MOST_GRAM_COLUMNS = 1024 };

/* Samples whose copies hold more numbers than this are not searched together, but each as a task.
 */
enum { MOST_SHARED_NUMBERS = 16000000 };

typedef struct {
    ock_selector base;
    ock_subset_options options;
} subset_selector;

typedef struct {
    const ock_subset_options *options;
    const ock_sample *samples;
    size_t count;
    const ock_path *guide;
    ock_path *paths;
} request;

typedef struct {
    request asked;
    double deadline;
    ock_search *searches;
    int threads;
    ock_tree *trees; /* by thread */
    ock_arena arena;
} batch;

static void batch_free(batch *self)
{
    for (size_t i = 0; self->searches && i < self->asked.count; i++)
        ock_search_free(&self->searches[i]);
    for (int thread = 0; self->trees && thread < self->threads; thread++)
        ock_tree_free(&self->trees[thread]);
    ock_arena_free(&self->arena);
}

/* ---- Before and after the trees ---- */

typedef ock_status sample_step(batch *self, size_t index, int threads, ock_error *error);

static ock_status for_each_sample(batch *self, sample_step *step, ock_error *error)
{
    if (self->asked.count == 1)
        return step(self, 0, self->threads, error);
    ock_status outcome = OCK_OK;
#pragma omp parallel for schedule(dynamic) num_threads(self->threads)
    for (size_t i = 0; i < self->asked.count; i++) {
        ock_error own;
        const ock_status status = step(self, i, 1, &own);
#pragma omp critical(ock_subset_step)
        if (status != OCK_OK) {
            outcome = status;
            *error = own;
        }
    }
    return outcome;
}

/* The kept columns with the first 0, 1, 2... other terms. */
static ock_status fit_nested(batch *self, size_t index, int threads, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_subset_problem problem;
    OCK_TRY(ock_subset_prepare(&self->asked.samples[index], self->asked.options, self->asked.guide,
                               threads, &arena, &problem, error));
    const ock_dataset *data = problem.sample->data;
    size_t *columns = OCK_NEW(&arena, size_t, problem.width);
    OCK_CHECK_MEMORY(&arena, error);
    ock_path *path = &self->asked.paths[index];
    for (size_t terms = 0; terms <= data->term_count; terms++) {
        size_t size = 0;
        for (size_t j = 0; j < problem.width; j++)
            if (problem.fates[j] == OCK_IN ||
                (problem.fates[j] == OCK_FREE && data->columns[j].term < terms))
                columns[size++] = j;
        OCK_TRY(ock_subset_refit(&problem, columns, size, path, error));
        ock_model *model = &path->models[path->count - 1];
        model->position = model->size;
        model->bound = model->loss;
        const bool is_beyond = model->size > problem.largest;
        if (path->count > 1 && (is_beyond || model->size <= model[-1].size))
            path->count--;
        if (is_beyond || model->size == problem.largest)
            break;
    }
    path->models[path->count - 1].flags |= problem.capped ? OCK_AT_LIMIT : 0;
    return OCK_OK;
}

/* A size that was too hard to prove on the whole sample is not attempted on its parts. A perfect
 * fit is proved without a search, and so says nothing of the work: then a part needs its own plan.
 */
static ock_status follow_guide(const ock_path *guide, ock_search *search, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    bool has_perfect = false;
    for (const ock_model *model = guide->models; model != guide->models + guide->count; model++) {
        if (model->rank > 1 || model->position > problem->largest)
            continue;
        if (model->bound < model->loss)
            ock_search_give_up(search, model->position);
        has_perfect |= model->loss <= 10 * problem->perfect * problem->unit;
    }
    return has_perfect ? ock_search_plan(search, error) : OCK_OK;
}

static ock_status begin(batch *self, size_t index, int threads, ock_error *error)
{
    ock_search *search = &self->searches[index];
    const ock_subset_problem *problem = &search->problem;
    OCK_TRY(ock_subset_prepare(&self->asked.samples[index], self->asked.options, self->asked.guide,
                               threads, &search->arena, &search->problem, error));
    const size_t sizes = problem->largest + 1;
    search->open = ock_arena_copy(&search->arena, problem->wanted, sizes, sizeof(bool));
    search->bounds = OCK_NEW(&search->arena, double, sizes);
    search->proved = OCK_NEW(&search->arena, bool, sizes);
    OCK_CHECK_MEMORY(&search->arena, error);
    for (size_t size = 0; size < sizes; size++)
        search->bounds[size] = INFINITY;
    search->deadline = self->deadline;
    OCK_SCOPED(ock_judge, judge);
    OCK_TRY(ock_judge_open(problem, problem->wanted, NULL, &judge, error));
    OCK_TRY(ock_subset_seed(&judge, self->deadline, threads, error));
    search->board = judge.found;
    judge.found = (ock_board){0};
    if (!self->asked.guide)
        return ock_search_plan(search, error);
    if (self->asked.options->time_limit == 0)
        return follow_guide(self->asked.guide, search, error);
    return OCK_OK;
}

static ock_status finish(batch *self, size_t index, int threads, ock_error *error)
{
    if (!self->asked.guide)
        OCK_TRY(ock_search_tighten(&self->searches[index], error));
    return ock_search_report(&self->searches[index], threads, &self->asked.paths[index], error);
}

/* ---- The work ---- */

/* Under a time limit the small and the large sizes of a sample have a number each. Numbers take
 * turns, so a size that is far slower than predicted cannot starve the other end. */
static bool has_two_ends(const batch *self)
{
    return self->asked.options->time_limit > 0 && !self->asked.guide;
}

static ock_search *search_of(void *context, size_t number)
{
    const batch *self = context;
    return &self->searches[number % self->asked.count];
}

static ock_status run(void *context, ock_task *task, ock_error *error)
{
    batch *self = context;
    const ock_search *search = search_of(self, task->number);
    if (task->input.left == 0 && has_two_ends(self)) {
        ock_search_start_end(search, task->number >= self->asked.count, task);
        return OCK_OK;
    }
    if (task->input.left == 0 && search->allowance > 0) {
        ock_ends_start(search, task);
        return OCK_OK;
    }
    ock_reader input = task->input;
    const ock_scope scope = ock_tree_scope(&search->problem, &input);
    if (scope.allowance > 0)
        return ock_ends_attempt(search, scope, task, error);
    OCK_SCOPED(ock_judge, judge);
    OCK_TRY(ock_judge_open(&search->problem, search->open, &task->news, &judge, error));
    OCK_TRY(ock_tree_search(&self->trees[task->thread], &judge, task, self->deadline));
    const size_t proved = OCK_NONE;
    OCK_PUT(task->result, proved);
    ock_board_pack(&judge.found, OCK_PACK_ALL, task->result);
    return OCK_OK;
}

static ock_status merge(void *context, size_t number, ock_reader *result, ock_error *error)
{
    ock_search *search = search_of(context, number);
    size_t proved = OCK_NONE;
    if (result->left > 0)
        OCK_GET(result, proved);
    if (proved <= search->problem.largest)
        search->proved[proved] = true;
    return ock_board_unpack(&search->board, result, error);
}

static void brief(void *context, size_t number, ock_buffer *news)
{
    ock_judge_brief(&search_of(context, number)->board, OCK_PACK_BARS, news);
}

static void abandon(void *context, size_t number, ock_reader *input)
{
    ock_search *search = search_of(context, number);
    const ock_scope scope = ock_tree_scope(&search->problem, input);
    for (size_t size = scope.low; size <= ock_min(scope.high, search->problem.largest); size++)
        if (search->open[size])
            search->bounds[size] = fmin(search->bounds[size], scope.bound);
}

static void save(void *context, ock_buffer *state)
{
    const batch *self = context;
    for (size_t i = 0; i < self->asked.count; i++) {
        OCK_SCOPED(ock_buffer, models);
        const ock_search *search = &self->searches[i];
        ock_buffer_put(&models, search->proved, (search->problem.largest + 1) * sizeof(bool));
        ock_board_pack(&search->board, OCK_PACK_ALL, &models);
        ock_buffer_put_block(state, models.data, models.size);
        state->failed |= models.failed;
    }
}

static ock_status load(void *context, ock_reader *state, ock_error *error)
{
    batch *self = context;
    for (size_t i = 0; i < self->asked.count; i++) {
        ock_reader models = ock_reader_block(state);
        ock_search *search = &self->searches[i];
        ock_reader_get(&models, search->proved, (search->problem.largest + 1) * sizeof(bool));
        OCK_TRY(ock_board_unpack(&search->board, &models, error));
    }
    return OCK_OK;
}

static ock_status share_paths(batch *self, ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(ock_buffer, paths);
    for (size_t i = 0; executor->rank == 0 && i < self->asked.count; i++)
        ock_path_pack(&self->asked.paths[i], &paths);
    OCK_TRY(ock_executor_share(executor, &paths, error));
    ock_reader reader = ock_reader_of(&paths);
    for (size_t i = 0; executor->rank > 0 && i < self->asked.count; i++)
        OCK_TRY(ock_path_unpack(&reader, &self->asked.paths[i], error));
    return OCK_OK;
}

/* These steps are not tasks, and on logistic models they can take seconds. */
static ock_status announce_step(batch *self, const ock_executor *executor, const char *label,
                                sample_step *step, ock_error *error)
{
    ock_executor_announce(executor, label);
    const ock_status status = for_each_sample(self, step, error);
    ock_executor_announce(executor, NULL);
    return status;
}

static ock_status search_batch(batch *self, ock_executor *executor, ock_error *error)
{
    self->searches = OCK_NEW(&self->arena, ock_search, self->asked.count);
    self->trees = OCK_NEW(&self->arena, ock_tree, (size_t)self->threads);
    OCK_CHECK_MEMORY(&self->arena, error);
    OCK_TRY(announce_step(self, executor, "finding first models", begin, error));
    const ock_work work = {.label = self->asked.guide ? "subsets of the splits" : "subsets",
                           .count = self->asked.count * (has_two_ends(self) ? 2 : 1),
                           .context = self,
                           .run = run,
                           .merge = merge,
                           .save = save,
                           .load = load,
                           .brief = brief,
                           .abandon = abandon,
                           .time_limit =
                               isinf(self->deadline) ? 0 : fmax(self->deadline - ock_now(), 1e-3)};
    OCK_TRY(ock_work_run(executor, &work, error));
    if (executor->rank == 0)
        OCK_TRY(announce_step(self, executor, "refitting the models", finish, error));
    return executor->ranks > 1 ? share_paths(self, executor, error) : OCK_OK;
}

/* The whole sample has half of the time, if splits are to share the other half. */
static double deadline_for(const request *asked)
{
    const ock_subset_options *options = asked->options;
    if (options->time_limit == 0)
        return INFINITY;
    const double share = options->splits == 0 ? 1
                         : asked->guide       ? 0.5 * (double)asked->count / (double)options->splits
                                              : 0.5;
    return ock_now() + share * options->time_limit;
}

static ock_status fit_together(const request *asked, ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(batch, self);
    self = (batch){*asked, .deadline = deadline_for(asked), .threads = executor->threads};
    return asked->options->nested ? for_each_sample(&self, fit_nested, error)
                                  : search_batch(&self, executor, error);
}

static ock_status fit_apart(void *context, ock_task *task, ock_error *error)
{
    const request *asked = context;
    OCK_SCOPED(ock_path, path);
    const request one = {asked->options, asked->samples + task->number, 1, asked->guide, &path};
    ock_executor executor = ock_executor_nested();
    OCK_TRY(fit_together(&one, &executor, error));
    ock_path_pack(&path, task->result);
    return OCK_OK;
}

static ock_status take_path(void *context, size_t number, ock_reader *result, ock_error *error)
{
    return ock_path_unpack(result, &((request *)context)->paths[number], error);
}

static ock_status fit_many(const ock_selector *selector, const ock_sample *samples, size_t count,
                           const ock_path *guide, ock_executor *executor, ock_path *paths,
                           ock_error *error)
{
    request asked = {&((const subset_selector *)selector)->options, samples, count, guide, paths};
    const size_t order = samples->data->column_count + 1;
    const size_t rows =
        samples->data->family == OCK_GAUSSIAN ? ock_min(order, samples->count) : samples->count;
    if (count == 1 || count * order * rows <= MOST_SHARED_NUMBERS)
        return fit_together(&asked, executor, error);
    const ock_work work = {
        .label = "subsets of the splits", .count = count, .context = &asked, .run = fit_apart};
    return ock_work_map(executor, &work, take_path, error);
}

static ock_status fit(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error)
{
    return fit_many(selector, sample, 1, guide, executor, path, error);
}

static bool uses_gram(const ock_selector *selector, const ock_sample *sample)
{
    (void)selector;
    const size_t columns = sample->data->column_count;
    return columns <= MOST_GRAM_COLUMNS && sample->count >= 2 * columns;
}

const ock_selector *ock_subset_selector(const ock_subset_options *options, ock_arena *arena)
{
    static const ock_selector_ops ops = {.fit = fit, .uses_gram = uses_gram, .fit_many = fit_many};
    subset_selector *selector = OCK_NEW(arena, subset_selector, 1);
    if (!selector)
        return NULL;
    *selector = (subset_selector){{&ops}, *options};
    return &selector->base;
}
