#include "select/subset/seed.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "select/step.h"
#include "select/subset/shrink/shrink.h"

/* Among few terms the tree finds good models as soon as local search would. Among few columns, a
 * linear model's swaps serve a logistic one too. Among many, going backward is slow. */
enum { FEWEST_TERMS = 13, FEWEST_ITERATIVE_COLUMNS = 41, MOST_FOR_BACKWARD = 80 };

/* The most of a search's allowance that goes to each kind of local search. */
static const double EXCHANGE_SHARE = 0.125, STEP_SHARE = 0.5, PAST_STOP_SHARE = 0.125,
                    MOVES_SHARE = 0.25, POLISH_SHARE = 0.125, THOROUGH_SHARE = 0.5;

/* Exchanges cannot tell smaller losses apart. */
static const double LEAST_EXCHANGED_LOSS = 1e-7;
/* The length of a column outside the earlier ones. */
static const double NEARLY_DEPENDENT = 1e-5;

/* Builds one model of each size from whole terms, as the 0/1 knapsack's table is filled. */
typedef struct {
    ock_acceptance *acceptance;
    size_t **models; /* by size; NULL while there is none */
    size_t missing, last;
    double cutoff;
    size_t *trial;
    ock_arena *arena;
} packer;

static void pack_term(packer *self, size_t index)
{
    const ock_subset_problem *problem = self->acceptance->problem;
    const ock_term *term = &problem->sample->data->terms[index];
    if (!memchr(problem->fates + term->first, OCK_FREE, term->width))
        return;
    const size_t width = problem->term_widths[index];
    for (size_t size = problem->largest; self->missing && size >= problem->kept + width; size--) {
        if (size > self->last || self->models[size] || !self->models[size - width] ||
            ock_now() > self->cutoff)
            continue;
        ock_apply_move(problem, self->models[size - width], size - width,
                       (ock_term_move){OCK_NONE, index, 0}, self->trial);
        /* Where the size has a model already, this one is needed only to build on. */
        if (ock_incumbents_count(&self->acceptance->found, size) > 0 && problem->regular
                ? ock_subset_is_whole(problem, self->trial, size)
                : ock_acceptance_offer(self->acceptance, self->trial, size)) {
            self->models[size] = ock_arena_copy(self->arena, self->trial, size, sizeof(size_t));
            self->missing--;
        }
    }
}

static ock_status pack(ock_acceptance *acceptance, const size_t *kept, size_t last, double cutoff,
                       ock_arena *arena)
{
    ock_error *error = acceptance->error;
    const ock_subset_problem *problem = acceptance->problem;
    const ock_dataset *data = problem->sample->data;
    packer self = {.acceptance = acceptance,
                   .models = OCK_NEW(arena, size_t *, problem->largest + 1),
                   .cutoff = cutoff,
                   .last = last,
                   .missing = last - problem->kept,
                   .trial = OCK_NEW(arena, size_t, problem->largest),
                   .arena = arena};
    OCK_CHECK_MEMORY(arena, error);
    self.models[problem->kept] = ock_arena_copy(arena, kept, problem->kept, sizeof *kept);
    for (size_t t = 0; t < data->term_count; t++)
        pack_term(&self, t);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static bool lacks_a_size(const ock_acceptance *acceptance)
{
    for (size_t size = 0; size <= acceptance->problem->largest; size++)
        if (acceptance->problem->wanted[size] && isinf(acceptance->ceilings[size]) &&
            ock_incumbents_count(&acceptance->found, size) == 0)
            return true;
    return false;
}

static bool obeys_fates(const ock_subset_problem *problem, const ock_model *model)
{
    size_t kept = 0, free = 0;
    for (size_t i = 0; i < model->size; i++) {
        kept += problem->fates[model->columns[i]] == OCK_IN;
        free += problem->fates[model->columns[i]] == OCK_FREE;
    }
    return kept == problem->kept && kept + free == model->size && model->size <= problem->largest;
}

/* The nanoseconds that a stepwise search takes to reach this size, roughly. */
static double step_work(const ock_subset_problem *problem, size_t size)
{
    const double k = (double)size, rows = (double)problem->sample->count;
    const double width = (double)problem->width, height = (double)problem->factor.height;
    if (problem->iterative && !(problem->rows && problem->rows->logistic))
        return k * (double)problem->free_terms * ock_subset_fit_work(problem, size) / 4;
    if (problem->iterative)
        return rows * width * k * (10 + k) * (problem->linked ? 2 : 0.5);
    return rows * width * (1 + fmin(k, width / 30)) +
           height * width * k * (problem->linked ? 10 : 1);
}

static size_t affordable_size(const ock_subset_problem *problem, double work)
{
    size_t size = problem->largest;
    while (size > 0 && step_work(problem, size) > work)
        size--;
    return size;
}

/* Nominates the models of a stepwise search, so that no size is worse than that finds. */
static ock_status nominate_steps(ock_search *search, ock_step_settings settings, int threads,
                                 ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    const ock_subset_problem *problem = &search->problem;
    if (settings.max_size <= problem->kept || ock_is_late(search->limits.deadline))
        return OCK_OK;
    settings.hierarchy = problem->options->hierarchy;
    const ock_selector *step = ock_step_selector(&settings, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    ock_executor executor = ock_executor_nested();
    executor.threads = threads;
    const ock_status status = step->ops->fit(step, problem->sample, NULL, &executor, &path, error);
    if (status != OCK_OK)
        return status == OCK_STOPPED ? OCK_OK : status;
    size_t reached = 0;
    for (const ock_model *model = path.models; model != path.models + path.count; model++) {
        reached = ock_max(reached, model->size);
        if (obeys_fates(problem, model))
            ock_local_nominate(&search->local, model->columns, model->size,
                               ock_search_loss(problem, model->loss));
    }
    search->spent += step_work(problem, reached);
    return OCK_OK;
}

/* The search that `step` would make and, where all sizes are wanted, others that go on to them. */
static ock_status nominate_all_steps(ock_search *search, int threads, ock_error *error)
{
    const ock_subset_problem *problem = &search->problem;
    const double allowance = search->limits.allowance;
    ock_step_settings settings = {.direction = OCK_BOTH_WAYS,
                                  .criterion = problem->options->criterion,
                                  .scale = problem->options->scale,
                                  .max_size = affordable_size(problem, STEP_SHARE * allowance)};
    if (problem->scored)
        OCK_TRY(nominate_steps(search, settings, threads, error));
    if (problem->only_best)
        return OCK_OK;
    settings =
        (ock_step_settings){.direction = OCK_BOTH_WAYS,
                            .criterion = OCK_AIC,
                            .max_size = affordable_size(problem, PAST_STOP_SHARE * allowance),
                            .past_stop = true};
    OCK_TRY(nominate_steps(search, settings, threads, error));
    settings.direction = OCK_BACKWARD;
    if (problem->free <= MOST_FOR_BACKWARD && (problem->regular || !problem->iterative) &&
        settings.max_size == problem->kept + problem->free)
        OCK_TRY(nominate_steps(search, settings, threads, error));
    return OCK_OK;
}

static ock_status search_by_terms(ock_search *search, ock_acceptance *acceptance, double share,
                                  int threads)
{
    const ock_limits *limits = &search->limits;
    if (!search->has_stepped && search->problem.options->shrink == 0)
        OCK_TRY(nominate_all_steps(search, threads, acceptance->error));
    search->has_stepped = true;
    return ock_local_improve(&search->local, acceptance, share * limits->allowance,
                             limits->deadline);
}

/* Least squares on the response says little of counts, times or classes. Stepwise search is slow
 * there, and can wait until a size is left unproved.
 */
static ock_status search_without_swaps(ock_search *search, ock_acceptance *acceptance)
{
    const ock_limits *limits = &search->limits;
    const double least = isinf(limits->deadline) ? ock_shrink_local_work(&search->problem) : 0;
    OCK_TRY(ock_local_improve(&search->local, acceptance,
                              fmax(MOVES_SHARE * limits->allowance, least), limits->deadline));
    return ock_local_complete(&search->local, acceptance, limits->cutoff);
}

/* Among so many columns few sizes will be proved, so the models are polished while their products
 * are at hand. */
static bool exchanges_thoroughly(const ock_subset_problem *problem)
{
    return problem->unfactored && !problem->iterative && !problem->linked && !problem->guided;
}

/* Exchanges cannot use what is left of such a column, and poor models would mislead the plan. */
static bool has_near_dependency(const ock_subset_problem *problem)
{
    const ock_factor *factor = &problem->factor;
    for (size_t j = 0; factor->r && factor->height > factor->width && j < factor->width; j++) {
        const double outside = fabs(factor->r[j * (factor->height + 1)]);
        if (outside > OCK_ALIASED && outside < NEARLY_DEPENDENT)
            return true;
    }
    return false;
}

/* Swaps of single columns are far quicker than moves of terms, and enough for most searches. */
static ock_status search_locally(ock_search *search, ock_acceptance *acceptance, int threads)
{
    const ock_subset_problem *problem = acceptance->problem;
    const double allowance = EXCHANGE_SHARE * search->limits.allowance;
    const double fits = (double)problem->largest * ock_subset_fit_work(problem, problem->largest);
    if (ock_shrinks_on_columns(problem) ||
        (problem->iterative && !(problem->rows && problem->rows->logistic)))
        return search_without_swaps(search, acceptance);
    const bool has_many_terms = problem->free_terms >= FEWEST_TERMS;
    const bool swaps =
        !(problem->linked && has_many_terms) && (!problem->iterative || fits < allowance);
    const bool thorough = exchanges_thoroughly(problem);
    if (swaps)
        OCK_TRY(OCK_ISA_PICK(ock_exchange)(
            acceptance, &search->limits,
            thorough ? THOROUGH_SHARE * search->limits.allowance : allowance, thorough));
    if (has_many_terms && (!swaps || (problem->iterative ? problem->free >= FEWEST_ITERATIVE_COLUMNS
                                                         : has_near_dependency(problem))))
        OCK_TRY(search_by_terms(search, acceptance, MOVES_SHARE, threads));
    return ock_local_complete(&search->local, acceptance, search->limits.cutoff);
}

/* Opens an acceptance test that takes over the incumbents. */
static ock_status lend_incumbents(ock_search *search, ock_acceptance *acceptance, ock_error *error)
{
    OCK_TRY(ock_acceptance_open(&search->problem, search->problem.wanted, NULL, acceptance, error));
    if (search->incumbents.lists)
        ock_acceptance_adopt(acceptance, &search->incumbents);
    return OCK_OK;
}

static ock_status take_incumbents(ock_search *search, ock_acceptance *acceptance)
{
    search->incumbents = acceptance->found;
    acceptance->found = (ock_incumbents){0};
    search->spent += acceptance->work + search->local.quadratic.work;
    search->local.quadratic.work = 0;
    return acceptance->status;
}

/* Closes the sizes under the smallest that is asked for, as long as a larger one has a model. */
static void close_small_sizes(ock_search *search, const ock_incumbents *found)
{
    const ock_subset_problem *problem = &search->problem;
    size_t last = problem->largest;
    while (last > 0 && !(problem->wanted[last] && ock_incumbents_count(found, last) > 0))
        last--;
    for (size_t size = 0; size < ock_min(problem->smallest, last); size++)
        problem->wanted[size] = search->open[size] = false;
}

ock_status ock_search_seed(ock_search *search, int threads, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_acceptance, acceptance);
    const ock_subset_problem *problem = &search->problem;
    size_t *kept = OCK_NEW(&arena, size_t, problem->kept), count = 0;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < problem->width; j++)
        if (problem->fates[j] == OCK_IN)
            kept[count++] = j;
    OCK_TRY(ock_local_open(problem, &search->local, error));
    OCK_TRY(lend_incumbents(search, &acceptance, error));
    ock_acceptance_offer(&acceptance, kept, count);
    if (!problem->options->cold)
        OCK_TRY(search_locally(search, &acceptance, threads));
    for (size_t size = search->local.last + 1; size <= problem->largest; size++) {
        search->problem.capped |= problem->wanted[size];
        problem->wanted[size] = search->open[size] = false;
    }
    search->problem.ends_past_perfect = false;
    if (lacks_a_size(&acceptance))
        OCK_TRY(pack(&acceptance, kept, search->local.last, search->limits.cutoff, &arena));
    close_small_sizes(search, &acceptance.found);
    return take_incumbents(search, &acceptance);
}

static bool is_polished(const ock_search *search)
{
    const size_t largest = search->problem.largest;
    return exchanges_thoroughly(&search->problem) &&
           (ock_incumbents_count(&search->incumbents, largest) == 0 ||
            ock_incumbents_entry(&search->incumbents, largest, 0)->key > LEAST_EXCHANGED_LOSS);
}

ock_status ock_search_polish(ock_search *search, int threads, ock_error *error)
{
    if (search->problem.options->cold || is_polished(search))
        return OCK_OK;
    OCK_SCOPED(ock_acceptance, acceptance);
    OCK_TRY(lend_incumbents(search, &acceptance, error));
    OCK_TRY(search_by_terms(search, &acceptance, POLISH_SHARE, threads));
    OCK_TRY(ock_local_complete(&search->local, &acceptance, search->limits.cutoff));
    return take_incumbents(search, &acceptance);
}
