#include "select/ridge/tasks.h"

#include "base/util.h"
#include "model/glm.h"
#include "model/held_out.h"
#include "model/spread_fit.h"
#include "select/ridge/glm.h"
#include "select/ridge/linear.h"
#include "select/selector.h"

static ock_status fit_unpenalised(const ock_sample *sample, const ock_solver *solver,
                                  ock_path *path, ock_error *error)
{
    const size_t width = sample->data->column_count, position = path->count;
    OCK_TRY(ock_is_spread(solver)
                ? ock_spread_least_squares(sample, solver, OCK_FIT_ALONE, path, error)
                : ock_glm_fit(sample, NULL, width, (ock_glm_options){0}, 0, path, error));
    path->models[position].position = position;
    path->models[position].lambda = 0;
    return OCK_OK;
}

/* ---- The whole sample ---- */

static ock_status reduce_whole(const ock_ridge_tasks *run, ock_executor *executor, ock_arena *arena,
                               ock_reduction *reduction, ock_error *error)
{
    ock_matrix matrix;
    OCK_TRY(ock_ridge_working_matrix(run->whole, executor, arena, &matrix, error));
    return ock_ridge_reduce(&run->whole->problem, matrix, arena, reduction, error);
}

/* `reduction` is NULL unless one is at hand. */
static ock_status solve_whole(const ock_ridge_tasks *run, const ock_reduction *reduction,
                              ock_executor *executor, ock_buffer *packed, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &run->whole->problem;
    ock_ridge_fits fits;
    if (run->positive.count == 0)
        return OCK_OK;
    OCK_TRY(ock_ridge_fits_make(problem, run->positive, &arena, &fits, error));
    if (ock_is_linear(&problem->sample)) {
        OCK_SCOPED(ock_arena, brief);
        ock_reduction own;
        if (!reduction)
            OCK_TRY(reduce_whole(run, executor, &brief, &own, error));
        OCK_TRY(ock_ridge_solve(problem, reduction ? reduction : &own, &fits, error));
    } else {
        const ock_ridge_need need = run->needs_df ? OCK_NEEDS_DF : OCK_NEEDS_KKT;
        OCK_TRY(ock_ridge_glm(run->whole, need, &fits, error));
    }
    OCK_TRY(ock_ridge_check(problem, &fits, error));
    ock_ridge_fits_pack(problem, &fits, packed);
    return OCK_OK;
}

static ock_status append_unpenalised(const ock_ridge_tasks *run, ock_error *error)
{
    const ock_ridge_problem *problem = &run->whole->problem;
    ock_path *path = run->path;
    if (run->positive.count == run->all.count)
        return OCK_OK;
    OCK_TRY(fit_unpenalised(&problem->sample, run->whole->matrix.solver, path, error));
    return ock_ridge_check_unpenalised(problem, &path->models[path->count - 1], error);
}

static ock_status append_whole(ock_ridge_tasks *run, const ock_reduction *reduction,
                               ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(ock_buffer, packed);
    OCK_TRY(solve_whole(run, reduction, executor, &packed, error));
    OCK_CHECK_MEMORY(&packed, error);
    ock_reader reader = ock_reader_of(&packed);
    OCK_TRY(ock_ridge_fits_append(&run->whole->problem, run->positive, &reader, run->path, error));
    return append_unpenalised(run, error);
}

/* ---- Splits ---- */

static ock_status solve_directly(ock_ridge_split *part, const ock_solver *solver,
                                 ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &part->problem;
    if (!ock_is_linear(&problem->sample)) {
        const ock_ridge_system system = {*problem, {.solver = solver}};
        return ock_ridge_glm(&system, OCK_NEEDS_PREDICTIONS, &part->fits, error);
    }
    ock_matrix matrix;
    ock_reduction reduction;
    OCK_TRY(ock_ridge_form(problem, solver, executor, &arena, &matrix, error));
    OCK_TRY(ock_ridge_reduce(problem, matrix, &arena, &reduction, error));
    return ock_ridge_solve(problem, &reduction, &part->fits, error);
}

static ock_status open_split(const ock_ridge_tasks *run, size_t split, int threads,
                             ock_arena *arena, ock_ridge_split *part, ock_error *error)
{
    ock_sample training;
    OCK_TRY(ock_shared_split(&run->grams, run->splits, split, arena, &training, &part->held_out,
                             error));
    training.data = part->held_out.data = run->whole->problem.sample.data;
    OCK_TRY(ock_ridge_pose(&training, threads, arena, &part->problem, error));
    part->assessed = run->positive.count == 0 || part->held_out.count == 0;
    part->needs_coefficients = run->parts != NULL;
    part->losses = OCK_NEW(arena, double, run->positive.count);
    return ock_ridge_fits_make(&part->problem, run->positive, arena, &part->fits, error);
}

/* Sets a split's score at each λ. */
static ock_status finish_split(const ock_ridge_tasks *run, ock_ridge_split *part,
                               ock_executor *executor, ock_ridge_score *scores, ock_error *error)
{
    OCK_SCOPED(ock_path, unpenalised);
    const ock_solver *solver = run->whole->matrix.solver;
    const ock_sample *training = &part->problem.sample, *held_out = &part->held_out;
    const double weight = ock_sample_total_weight(held_out);
    if (!part->assessed) {
        OCK_TRY(solve_directly(part, solver, executor, error));
        OCK_TRY(ock_ridge_losses(&part->problem, &part->fits, held_out, part->losses, error));
    }
    for (size_t s = 0; s < run->positive.count; s++)
        scores[s] = (ock_ridge_score){part->losses[s] / weight, weight,
                                      part->fits.each[s].flags & OCK_UNCONVERGED};
    if (held_out->count == 0 || run->positive.count == run->all.count)
        return OCK_OK;
    ock_held_out scoring;
    OCK_TRY(fit_unpenalised(training, solver, &unpenalised, error));
    OCK_TRY(ock_held_out_prepare(training, held_out, &unpenalised.arena, &scoring, error));
    scores[run->positive.count] =
        (ock_ridge_score){ock_held_out_loss(&scoring, unpenalised.models), weight,
                          unpenalised.models->flags & OCK_UNCONVERGED};
    return OCK_OK;
}

/* ---- Tasks ---- */

/* Task 0 is the whole sample, and these follow. Where passes over the data take most of the time,
 * each has a few splits that share them. */
static size_t count_split_tasks(const ock_ridge_tasks *run)
{
    enum { FEWEST_TASKS = 3 };
    const ock_ridge_problem *whole = &run->whole->problem;
    const size_t splits = run->splits->count;
    if (!ock_is_linear(&whole->sample) || !whole->dual || ock_has_nonzeros(whole->sample.data) ||
        splits <= FEWEST_TASKS)
        return splits;
    return ock_max(ock_ceil_div(splits, OCK_SPLITS_PER_PASS), FEWEST_TASKS);
}

/* The larger tasks come first. */
static ock_stretch splits_of(const ock_ridge_tasks *run, size_t task)
{
    const size_t tasks = count_split_tasks(run), before = task - 1;
    const size_t each = run->splits->count / tasks, larger = run->splits->count % tasks;
    return (ock_stretch){before * each + ock_min(before, larger), each + (before < larger)};
}

/* Writes a block, which is empty unless the splits' models are kept. */
static ock_status put_models(const ock_ridge_tasks *run, const ock_ridge_split *part,
                             ock_buffer *result, ock_error *error)
{
    OCK_SCOPED(ock_buffer, packed);
    if (run->parts)
        ock_ridge_fits_export(&part->problem, &part->fits, &packed);
    OCK_CHECK_MEMORY(&packed, error);
    ock_buffer_put_block(result, packed.data, packed.size);
    return OCK_OK;
}

/* What would need a spread matrix is left out of the result, for all ranks to do together. */
static ock_status run_task(void *context, ock_task *task, ock_error *error)
{
    const ock_ridge_tasks *run = context;
    const bool spread = ock_is_spread(run->whole->matrix.solver);
    ock_executor alone = ock_executor_nested();
    if (spread && (task->number == 0 || run->positive.count < run->all.count))
        return OCK_OK;
    if (task->number == 0)
        return !run->path ? OCK_OK : solve_whole(run, NULL, &alone, task->result, error);
    OCK_SCOPED(ock_arena, arena);
    const ock_stretch own = splits_of(run, task->number);
    ock_ridge_split parts[OCK_SPLITS_PER_PASS];
    ock_ridge_score *scores = OCK_NEW(&arena, ock_ridge_score, own.count * run->all.count);
    for (size_t k = 0; k < own.count; k++)
        OCK_TRY(open_split(run, own.first + k, 1, &arena, &parts[k], error));
    if (ock_is_linear(run->splits->sample))
        OCK_TRY(ock_ridge_iterate(&run->whole->problem.sample, parts, own.count, error));
    for (size_t k = 0; k < own.count; k++) {
        const size_t split = own.first + k;
        if (spread && !parts[k].assessed)
            continue;
        OCK_TRY(finish_split(run, &parts[k], &alone, scores, error));
        OCK_PUT(task->result, split);
        ock_buffer_put(task->result, scores, run->all.count * sizeof *scores);
        OCK_TRY(put_models(run, &parts[k], task->result, error));
        scores += run->all.count;
    }
    return OCK_OK;
}

static ock_status take_task(void *context, size_t number, ock_reader *result, ock_error *error)
{
    ock_ridge_tasks *run = context;
    if (number == 0 && run->done[0])
        return OCK_OK;
    if (number == 0 && result->left > 0) {
        run->done[0] = true;
        return ock_ridge_fits_append(&run->whole->problem, run->positive, result, run->path, error);
    }
    while (result->left > 0 && !result->failed) {
        size_t split = 0;
        OCK_GET(result, split);
        run->done[1 + split] = true;
        ock_reader_get(result, run->scores + split * run->all.count,
                       run->all.count * sizeof *run->scores);
        ock_reader models = ock_reader_block(result);
        if (run->parts && models.left > 0 && run->parts[split].count >= run->first_model) {
            run->parts[split].count = run->first_model;
            OCK_TRY(ock_ridge_fits_import(run->positive, &models, &run->parts[split], error));
        }
    }
    return OCK_OK;
}

static ock_status fit_together(const ock_ridge_tasks *run, size_t split, ock_executor *executor,
                               ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_ridge_split part;
    OCK_TRY(open_split(run, split, executor->threads, &arena, &part, error));
    return finish_split(run, &part, executor, run->scores + split * run->all.count, error);
}

/* Task 0 is the whole sample, and each other one a split. */
static ock_status run_spread(void *context, ock_task *task, ock_error *error)
{
    const ock_ridge_tasks *run = context;
    ock_executor own = ock_executor_threaded(run->threads);
    if (run->done[task->number])
        return OCK_OK;
    if (task->number == 0)
        return solve_whole(run, NULL, &own, task->result, error);
    const size_t split = task->number - 1;
    OCK_TRY(fit_together(run, split, &own, error));
    OCK_PUT(task->result, split);
    ock_buffer_put(task->result, run->scores + split * run->all.count,
                   run->all.count * sizeof *run->scores);
    ock_buffer_put_block(task->result, NULL, 0); /* no models */
    return OCK_OK;
}

/* The work is there, if empty, without a spread matrix too, as a run may be resumed on one rank. */
static ock_status fit_spread(ock_ridge_tasks *run, ock_executor *executor, ock_error *error)
{
    const bool spread = ock_is_spread(run->whole->matrix.solver);
    const ock_work work = {.label = "spread fits",
                           .count = spread ? 1 + run->splits->count : 0,
                           .context = run,
                           .run = run_spread};
    run->threads = executor->threads;
    return ock_work_map_together(executor, &work, take_task, error);
}

static ock_status run_tasks(ock_ridge_tasks *run, ock_executor *executor, ock_arena *arena,
                            ock_error *error)
{
    run->done = OCK_NEW(arena, bool, 1 + run->splits->count);
    run->scores = OCK_NEW(arena, ock_ridge_score, run->splits->count * run->all.count);
    OCK_CHECK_MEMORY(arena, error);
    const ock_work work = {
        .label = "fits", .count = 1 + count_split_tasks(run), .context = run, .run = run_task};
    return ock_work_map(executor, &work, take_task, error);
}

ock_status ock_ridge_refit(ock_ridge_tasks *run, ock_numbers lambdas, ock_executor *executor,
                           ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    run->all = run->positive = lambdas;
    return run_tasks(run, executor, &arena, error);
}

static ock_status resample(ock_ridge_tasks *run, ock_executor *executor, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t splits = run->splits->count;
    const double slopes =
        (double)(run->first_model + run->all.count) * (double)run->whole->problem.length;
    if (run->positive.count < run->all.count || ock_is_spread(run->whole->matrix.solver) ||
        !ock_can_keep_parts(run->splits, slopes * sizeof(double)))
        run->parts = NULL;
    OCK_TRY(run_tasks(run, executor, &arena, error));
    OCK_TRY(fit_spread(run, executor, error));
    OCK_TRY(run->done[0] ? append_unpenalised(run, error)
                         : append_whole(run, NULL, executor, error));
    for (size_t split = 0; split < splits; split++) {
        const ock_ridge_score *scores = run->scores + split * run->all.count;
        if (!run->done[1 + split])
            OCK_TRY(fit_together(run, split, executor, error));
        for (size_t s = 0; scores->weight > 0 && s < run->all.count; s++) {
            ock_model *model = &run->path->models[run->first_model + s];
            ock_tally_add(&model->held_out, scores[s].mean_loss, scores[s].weight);
            model->flags |= scores[s].unconverged ? OCK_UNCONVERGED : 0;
        }
    }
    return OCK_OK;
}

bool ock_ridge_has_closed_form(const ock_splits *splits)
{
    return splits && splits->scheme.kind == OCK_LEAVE_ONE_OUT && ock_is_linear(splits->sample) &&
           splits->unit_count == splits->sample->count;
}

static ock_status try_closed_form(ock_ridge_tasks *run, ock_executor *executor, bool *solved,
                                  ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_ridge_problem *problem = &run->whole->problem;
    if (problem->dual && run->positive.count < run->all.count)
        return OCK_OK;
    ock_reduction reduction;
    OCK_TRY(reduce_whole(run, executor, &arena, &reduction, error));
    OCK_TRY(append_whole(run, &reduction, executor, error));
    OCK_TRY(ock_ridge_leave_one_out(problem, &reduction, run->all, executor,
                                    run->path->models + run->first_model, solved, error));
    if (!*solved)
        run->path->count = run->first_model;
    return OCK_OK;
}

ock_status ock_ridge_follow(ock_ridge_tasks *run, ock_numbers lambdas, ock_executor *executor,
                            ock_error *error)
{
    run->all = run->positive = lambdas;
    run->positive.count -= lambdas.items[lambdas.count - 1] == 0;
    run->first_model = run->path->count;
    bool solved = false;
    if (ock_ridge_has_closed_form(run->splits))
        OCK_TRY(try_closed_form(run, executor, &solved, error));
    if (run->splits)
        return solved ? OCK_OK : resample(run, executor, error);
    return append_whole(run, NULL, executor, error);
}
