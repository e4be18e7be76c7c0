#include "select/subset/seed.h"

#include <math.h>
#include <string.h>

#include "select/step.h"

/* Candidates. Among few, the tree finds good models as soon; among many, going backward is slow. */
enum { FEWEST_FOR_STEPS = 13, FEWEST_FOR_LOGISTIC_STEPS = 41, MOST_FOR_BACKWARD = 80 };

/* Nanoseconds that logistic fits of the models of a linear search may take. */
static const double MOST_TRIAL_WORK = 1e9;

/* Builds one model of each size from whole terms, as the 0/1 knapsack's table is filled. */
typedef struct {
    ock_judge *judge;
    size_t **models; /* by size; NULL while there is none */
    size_t missing;
    size_t *trial;
    ock_arena *arena;
} packer;

/* Merges the term's columns into the model. */
static void join(const ock_subset_problem *problem, const size_t *model, size_t size,
                 const ock_term *term, size_t *joined)
{
    size_t before = 0;
    while (before < size && model[before] < term->first)
        *joined++ = model[before++];
    for (size_t j = term->first; j < term->first + term->width; j++)
        if (problem->fates[j] == OCK_FREE)
            *joined++ = j;
    memcpy(joined, model + before, (size - before) * sizeof *model);
}

static void pack_term(packer *self, size_t index)
{
    const ock_subset_problem *problem = self->judge->problem;
    const ock_term *term = &problem->sample->data->terms[index];
    if (!memchr(problem->fates + term->first, OCK_FREE, term->width))
        return;
    const size_t width = problem->term_widths[index];
    for (size_t size = problem->largest; self->missing && size >= problem->kept + width; size--) {
        if (self->models[size] || !self->models[size - width])
            continue;
        join(problem, self->models[size - width], size - width, term, self->trial);
        if (ock_judge_offer(self->judge, self->trial, size)) {
            self->models[size] = ock_arena_copy(self->arena, self->trial, size, sizeof(size_t));
            self->missing--;
        }
    }
}

static ock_status pack(ock_judge *judge, const size_t *kept, ock_arena *arena, ock_error *error)
{
    const ock_subset_problem *problem = judge->problem;
    const ock_dataset *data = problem->sample->data;
    packer self = {.judge = judge,
                   .models = OCK_NEW(arena, size_t *, problem->largest + 1),
                   .missing = problem->largest - problem->kept,
                   .trial = OCK_NEW(arena, size_t, problem->largest),
                   .arena = arena};
    OCK_CHECK_MEMORY(arena, error);
    self.models[problem->kept] = ock_arena_copy(arena, kept, problem->kept, sizeof *kept);
    for (size_t t = 0; t < data->term_count; t++)
        pack_term(&self, t);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static bool lacks_a_size(const ock_judge *judge)
{
    for (size_t size = 0; size <= judge->problem->largest; size++)
        if (isinf(judge->ceilings[size]) && ock_board_count(&judge->found, size) == 0)
            return true;
    return false;
}

/* Offers the model with the first column that it can take. `larger` has room for that. */
static void extend(ock_judge *judge, const size_t *model, size_t size, size_t *larger)
{
    for (size_t j = 0, before = 0; j < judge->problem->width; j++) {
        if (before < size && model[before] == j) {
            before++;
        } else if (judge->problem->fates[j] == OCK_FREE) {
            memcpy(larger, model, before * sizeof *model);
            larger[before] = j;
            memcpy(larger + before + 1, model + before, (size - before) * sizeof *model);
            if (ock_judge_offer(judge, larger, size + 1))
                return;
        }
    }
}

/* Stepwise search ends at separation, and the swaps go by a linear fit, so a logistic size can be
 * left worse than the one before. */
static ock_status mend_rises(ock_judge *judge, ock_arena *arena, ock_error *error)
{
    const ock_board *board = &judge->found;
    size_t *larger = OCK_NEW(arena, size_t, judge->problem->largest);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t size = 0; size < judge->problem->largest; size++) {
        if (ock_board_count(board, size) == 0 || ock_board_count(board, size + 1) == 0)
            continue;
        const ock_finding *best = ock_board_entry(board, size, 0);
        if (best->key < ock_board_entry(board, size + 1, 0)->key)
            extend(judge, best->columns, size, larger);
    }
    return OCK_OK;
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

/* Stepwise search knows about terms and the deviance, which the swaps do not. */
static ock_status offer_steps(ock_judge *judge, ock_direction direction, int threads,
                              ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, path);
    const ock_subset_problem *problem = judge->problem;
    const ock_step_settings settings = {.direction = direction,
                                        .criterion = OCK_AIC,
                                        .max_size = problem->largest,
                                        .hierarchy = problem->options->hierarchy,
                                        .past_stop = true};
    const ock_selector *step = ock_step_selector(&settings, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    ock_executor executor = ock_executor_nested();
    executor.threads = threads;
    const ock_status status = step->ops->fit(step, problem->sample, NULL, &executor, &path, error);
    if (status != OCK_OK)
        return status == OCK_STOPPED ? OCK_OK : status;
    for (const ock_model *model = path.models; model != path.models + path.count; model++)
        if (obeys_fates(problem, model) &&
            model->loss / problem->unit < judge->ceilings[model->size] * (1 - 1e-8))
            ock_judge_offer(judge, model->columns, model->size);
    return OCK_OK;
}

static ock_status search_locally(ock_judge *judge, double deadline, int threads, ock_error *error)
{
    const ock_subset_problem *problem = judge->problem;
    const bool linear = problem->sample->data->family == OCK_GAUSSIAN;
    const double trials = (double)problem->largest * ock_subset_fit_work(problem, problem->largest);
    const bool swaps = linear || trials < MOST_TRIAL_WORK || problem->free < FEWEST_FOR_STEPS;
    const bool steps = !swaps || (problem->linked && problem->free >= FEWEST_FOR_STEPS) ||
                       (!linear && problem->free >= FEWEST_FOR_LOGISTIC_STEPS);
    if (steps)
        OCK_TRY(offer_steps(judge, OCK_BOTH_WAYS, threads, error));
    if (steps && problem->free <= MOST_FOR_BACKWARD && problem->regular && !ock_is_late(deadline))
        OCK_TRY(offer_steps(judge, OCK_BACKWARD, threads, error));
    return swaps ? OCK_ISA_PICK(ock_exchange)(judge, deadline, error) : OCK_OK;
}

ock_status ock_subset_seed(ock_judge *judge, double deadline, int threads, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_subset_problem *problem = judge->problem;
    size_t *kept = OCK_NEW(&arena, size_t, problem->kept), count = 0;
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < problem->width; j++)
        if (problem->fates[j] == OCK_IN)
            kept[count++] = j;
    ock_judge_offer(judge, kept, count);
    if (!problem->options->cold)
        OCK_TRY(search_locally(judge, deadline, threads, error));
    if (lacks_a_size(judge))
        OCK_TRY(pack(judge, kept, &arena, error));
    if (!problem->options->cold)
        OCK_TRY(mend_rises(judge, &arena, error));
    return judge->status;
}
