#include "select/subset/batch.h"

#include <math.h>

#include "base/util.h"
#include "select/subset/attempts.h"
#include "select/subset/seed.h"

/* After a time limit, this share of it and this many seconds may go to sizes that have no model. */
static const double GRACE_SHARE = 0.1, GRACE_SECONDS = 0.4;

typedef struct {
    ock_subset_request asked;
    ock_limits limits;
    ock_search *searches;
    bool abandoned_choice;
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
 * So it does where the work must be capped. */
static ock_status follow_guide(const ock_path *guide, ock_search *search, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    bool has_perfect = false;
    for (const ock_model *model = guide->models; model != guide->models + guide->count; model++) {
        if (model->rank > 1 || model->position > problem->largest)
            continue;
        if (problem->options->shrink > 0 ? model->flags & OCK_UNPROVED : model->bound < model->loss)
            ock_search_give_up(search, model->position);
        has_perfect |= ock_search_loss(problem, model->loss) <= 10 * problem->perfect;
    }
    return has_perfect || ock_search_is_capped(search) ? ock_search_plan(search, error) : OCK_OK;
}

/* Under a time limit the small sizes, the large ones and the chosen model have a number each.
 * Numbers take turns, so a part that is far slower than predicted cannot starve the others. */
enum { SMALL_SIZES, LARGE_SIZES, CHOSEN_MODEL, TURNS };

static size_t turns_of(const batch *self)
{
    const ock_subset_options *options = self->asked.options;
    if (options->time_limit == 0 || self->asked.guide)
        return 1;
    return options->only_best || options->criterion == OCK_CV ? CHOSEN_MODEL : TURNS;
}

static ock_status begin(batch *self, size_t index, int threads, ock_error *error)
{
    ock_search *search = &self->searches[index];
    search->limits = self->limits;
    OCK_TRY(ock_search_open(search, &self->asked.samples[index], self->asked.options,
                            self->asked.guide, threads, error));
    if (!self->asked.guide)
        return ock_search_plan(search, error);
    if (self->asked.options->time_limit == 0)
        return follow_guide(self->asked.guide, search, error);
    return OCK_OK;
}

static ock_status finish(batch *self, size_t index, int threads, ock_error *error)
{
    ock_search *search = &self->searches[index];
    search->proved_choice |= turns_of(self) == TURNS && !self->abandoned_choice;
    if (!self->asked.guide && !ock_search_is_complete(search))
        OCK_TRY(ock_search_polish(search, threads, error));
    if (!self->asked.guide)
        OCK_TRY(ock_search_tighten(search, error));
    return ock_search_report(search, threads, &self->asked.paths[index], error);
}

/* ---- The work ---- */

static ock_search *search_of(const batch *self, size_t number)
{
    return &self->searches[number % self->asked.count];
}

static size_t turn_of(const batch *self, size_t number)
{
    return number / self->asked.count;
}

static ock_status run(void *context, ock_task *task, ock_error *error)
{
    batch *self = context;
    const ock_search *search = search_of(self, task->number);
    const size_t turn = turn_of(self, task->number);
    if (task->input.left == 0 && turns_of(self) > 1 && turn != CHOSEN_MODEL) {
        ock_search_start_end(search, turn == LARGE_SIZES, task);
        return OCK_OK;
    }
    if (task->input.left == 0 && ock_has_attempts(search)) {
        ock_attempts_start(search, task);
        return OCK_OK;
    }
    ock_reader input = task->input;
    const ock_scope scope = ock_tree_scope(&search->problem, &input);
    if (scope.allowance > 0)
        return ock_attempt(search, scope, task, error);
    OCK_SCOPED(ock_acceptance, acceptance);
    OCK_TRY(ock_acceptance_open(turn == CHOSEN_MODEL ? &search->choice : &search->problem,
                                search->open, &task->news, &acceptance, error));
    OCK_TRY(ock_tree_search(&self->trees[task->thread], &acceptance, task, self->limits.deadline));
    const size_t proved = OCK_NONE;
    OCK_PUT(task->result, proved);
    ock_incumbents_pack(&acceptance.found, OCK_PACK_ALL, task->result);
    return OCK_OK;
}

static ock_status merge(void *context, size_t number, ock_reader *result, ock_error *error)
{
    ock_search *search = search_of(context, number);
    size_t proved = OCK_NONE;
    if (result->left > 0)
        OCK_GET(result, proved);
    for (size_t size = 0; proved != OCK_NONE && size <= search->problem.largest; size++)
        search->proved[size] |= (proved == size || proved == OCK_PROVED_ALL) && search->attempted &&
                                search->attempted[size];
    search->proved_choice |= proved == OCK_PROVED_CHOICE;
    return ock_incumbents_unpack(&search->incumbents, result, error);
}

static void brief(void *context, size_t number, ock_buffer *news)
{
    const ock_search *search = search_of(context, number);
    if (turn_of(context, number) == CHOSEN_MODEL)
        ock_search_brief_choice(search, news);
    else
        ock_acceptance_brief(&search->incumbents, OCK_PACK_BARS, news);
}

static void abandon(void *context, size_t number, ock_reader *input)
{
    batch *self = context;
    if (turn_of(self, number) == CHOSEN_MODEL) {
        self->abandoned_choice = true;
        return;
    }
    ock_search *search = search_of(self, number);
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
        ock_incumbents_pack(&search->incumbents, OCK_PACK_ALL, &models);
        OCK_PUT(&models, search->proved_choice);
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
        OCK_TRY(ock_incumbents_unpack(&search->incumbents, &models, error));
        if (models.left > 0)
            OCK_GET(&models, search->proved_choice);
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

/* Every rank plans alike, unless its processor rounds differently. Then a worker must not skip what
 * rank 0 will take to be searched. */
static ock_status follow_first_rank(batch *self, ock_executor *executor, ock_error *error)
{
    for (size_t i = 0; executor->ranks > 1 && i < self->asked.count; i++) {
        ock_search *search = &self->searches[i];
        bool has_attempts = ock_has_attempts(search);
        OCK_TRY(ock_executor_share_value(executor, &has_attempts, sizeof has_attempts, error));
        OCK_TRY(ock_executor_share_value(executor, search->open,
                                         (search->problem.largest + 1) * sizeof(bool), error));
        if (!has_attempts)
            search->attempted = NULL;
    }
    return OCK_OK;
}

/* These steps are not tasks, and with iterative fits they can take seconds. */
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
    OCK_TRY(follow_first_rank(self, executor, error));
    const double deadline = self->limits.deadline;
    const ock_work work = {.label = self->asked.guide ? "subsets of the splits" : "subsets",
                           .count = self->asked.count * turns_of(self),
                           .context = self,
                           .run = run,
                           .merge = merge,
                           .save = save,
                           .load = load,
                           .brief = brief,
                           .abandon = abandon,
                           .time_limit = isinf(deadline) ? 0 : fmax(deadline - ock_now(), 1e-3)};
    OCK_TRY(ock_work_run(executor, &work, error));
    if (executor->rank == 0)
        OCK_TRY(announce_step(self, executor, "refitting the models", finish, error));
    return executor->ranks > 1 ? share_paths(self, executor, error) : OCK_OK;
}

ock_limits ock_subset_limits(const ock_subset_options *options, size_t splits)
{
    if (options->time_limit == 0) {
        const bool is_halved = options->shrink > 0 && options->splits > 0;
        const size_t parts = !is_halved   ? 1 + options->splits
                             : splits > 0 ? 2 * options->splits
                                          : 2;
        const double seconds = options->fallback_budget / (double)parts;
        return (ock_limits){seconds > 0 ? 1e9 * seconds : INFINITY, INFINITY, INFINITY};
    }
    const double share = options->splits == 0 ? 1
                         : splits > 0         ? 0.5 * (double)splits / (double)options->splits
                                              : 0.5;
    const double seconds = share * options->time_limit, deadline = ock_now() + seconds;
    return (ock_limits){1e9 * seconds / (double)ock_max(splits, 1), deadline,
                        deadline + GRACE_SHARE * seconds + share * GRACE_SECONDS};
}

ock_status ock_subset_fit_batch(const ock_subset_request *asked, ock_executor *executor,
                                ock_error *error)
{
    OCK_SCOPED(batch, self);
    self = (batch){*asked,
                   .limits = ock_subset_limits(asked->options, asked->guide ? asked->count : 0),
                   .threads = executor->threads};
    return asked->options->nested ? for_each_sample(&self, fit_nested, error)
                                  : search_batch(&self, executor, error);
}
