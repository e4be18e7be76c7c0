#include "engine/problem.h"

#include <math.h>

#include "base/paths.h"
#include "base/util.h"
#include "engine/attention.h"
#include "engine/chosen.h"
#include "engine/heading.h"
#include "engine/inclusion.h"
#include "engine/registry.h"
#include "engine/scoring.h"
#include "engine/sweep/design.h"
#include "engine/test_rows.h"
#include "job/commands.h"

/* Every summary has these keys, in this order, even where they stay missing. */
static void start_summary(const ock_job *job, double read_seconds, ock_result *result)
{
    static const char *const keys[] = {"n",    "p",          "dropped_rows", "size",
                                       "loss", "test_error", "read_seconds", "solve_seconds"};
    for (size_t i = 0; i < OCK_COUNT(keys); i++)
        ock_result_set_number(result, keys[i], NAN);
    ock_result_set_number(result, "read_seconds", read_seconds);
    ock_result_set_fact(result, "command", ock_command_names[job->command]);
    OCK_SCOPED(ock_buffer, files);
    for (const char *c = job->data; c && *c; c++)
        ock_buffer_put(&files, *c == OCK_PATH_SEPARATOR ? " " : c, 1);
    ock_result_set_fact(result, "data", files.data);
}

/* Splits that cannot be made are refused in a dry run too, and before any file is touched. */
static ock_status check_splits(const ock_run_context *run, ock_error *error)
{
    if (!run->design || !ock_job_resamples(run->job))
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    const ock_scheme scheme = ock_job_scheme(run->job, run->design);
    ock_splits splits;
    return ock_splits_plan(&run->design->training, &scheme, &arena, &splits, error);
}

/* The seconds that were `spent` on reading and preparing count towards a time limit. */
static ock_status settle(ock_problem *problem, double spent, ock_error *error)
{
    ock_job *job = &problem->job;
    if (problem->run.design && !problem->run.responses)
        job->roles.family = ock_family_word(problem->design.data.family);
    const ock_study *study = ock_entry_of(job->command)->study;
    if (study && study->fill_defaults)
        OCK_TRY(study->fill_defaults(job, &problem->arena, error));
    ock_job written = *job;
    if (ock_entry_of(job->command)->method) {
        const ock_shape shape = ock_shape_of(&problem->run);
        const ock_job *rest = ock_job_after(job, spent, &problem->arena);
        OCK_CHECK_MEMORY(&problem->arena, error);
        OCK_TRY(
            ock_set_up(rest, &problem->design, &shape, &problem->arena, &problem->setup, error));
        const char *criterion = ock_criterion_names[problem->setup.choice.criterion];
        if (!problem->setup.choice.fallback) /* which a criterion that is named does not have */
            OCK_TRY(ock_job_set_in(&written, "criterion", criterion, &problem->arena, error));
        if (!ock_job_is_set(job, "correction"))
            OCK_TRY(ock_job_set_in(&written, "correction", "none", &problem->arena, error));
    }
    ock_job_write(&written, true, &problem->run.result->job);
    ock_job_write(&written, false, &problem->identity);
    OCK_CHECK_MEMORY(&problem->identity, error);
    return OCK_OK;
}

static ock_status build_design(const ock_job *given, const ock_inputs *inputs, ock_problem *problem,
                               ock_error *error)
{
    const ock_frame *const *frames = inputs->frames;
    ock_job *job = &problem->job;
    job->roles.own_rows = job->command == OCK_SCREEN;
    job->roles.keeps_most_rows = !ock_job_is_set(job, "missing");
    job->roles.list_files = inputs->roles.list_files;
    job->roles.list_file_count = inputs->roles.list_file_count;
    job->hierarchy |= job->roles.formula && !ock_job_is_set(job, "hierarchy");
    ock_responses *responses = &problem->responses;
    OCK_TRY(ock_responses_find(job, inputs, &problem->arena, responses, error));
    const bool has_several = responses->names.count > 0;
    problem->run.responses = has_several ? responses : NULL;
    const ock_status status = ock_design_build(
        has_several ? &responses->frame : frames[OCK_INPUT_DATA], frames[OCK_INPUT_TEST],
        frames[OCK_INPUT_PENALTIES], has_several ? &responses->roles : &job->roles,
        &problem->design, problem->run.result, error);
    if (problem->design.attention.needed)
        ock_explain_attention(given, frames[OCK_INPUT_DATA]->source, &problem->design.attention,
                              error);
    OCK_TRY(status);
    return has_several ? ock_responses_code(&problem->run, responses, error) : OCK_OK;
}

ock_status ock_problem_prepare(const ock_job *job, const ock_inputs *inputs, ock_executor *executor,
                               ock_result *result, ock_problem *problem, ock_error *error)
{
    const double start = ock_now();
    const ock_frame *const *frames = inputs->frames;
    const bool is_sweep = job->command == OCK_SIMULATE;
    problem->job = *job;
    problem->run =
        (ock_run_context){.job = &problem->job,
                          .frame = frames[OCK_INPUT_DATA],
                          .design = frames[OCK_INPUT_DATA] && !is_sweep ? &problem->design : NULL,
                          .test = &problem->design.test,
                          .response_positions = frames[OCK_INPUT_POSITIONS],
                          .executor = executor,
                          .result = result,
                          .arena = &problem->arena};
    start_summary(job, inputs->seconds, result);
    if (problem->run.design)
        OCK_TRY(build_design(job, inputs, problem, error));
    if (is_sweep && frames[OCK_INPUT_DATA])
        OCK_TRY(ock_sweep_take_design(frames[OCK_INPUT_DATA], &inputs->roles, &problem->arena,
                                      &problem->job, result, error));
    OCK_TRY(check_splits(&problem->run, error));
    OCK_TRY(settle(problem, inputs->seconds + ock_now() - start, error));
    double summing = 0;
    OCK_TRY(ock_plan_inclusion(&problem->run, &summing, error));
    problem->seconds = ock_now() - start;
    return ock_result_check_memory(result, error);
}

ock_status ock_problem_solve(ock_problem *problem, ock_error *error)
{
    ock_run_context *run = &problem->run;
    const ock_study *study = ock_entry_of(run->job->command)->study;
    const double start = ock_now();
    if (run->design)
        ock_print_heading(run);
    OCK_TRY(study ? study->solve(run, error) : ock_solve_method(run, &problem->setup, error));
    if (run->design)
        ock_count_unseen_rows(run);
    OCK_TRY(ock_record_variants(run, error));
    if (run->design && run->design->data.bank)
        OCK_TRY(run->design->data.bank->check(run->design->data.bank, error));
    const double inferring = fmax(ock_result_number(run->result, "inference_seconds"), 0);
    ock_result_set_number(run->result, "solve_seconds",
                          problem->seconds + ock_now() - start - inferring);
    run->result->complete = !run->executor->stopped;
    return ock_result_check_memory(run->result, error);
}

void ock_problem_free(ock_problem *problem)
{
    ock_design_free(&problem->design);
    ock_buffer_free(&problem->identity);
    ock_arena_free(&problem->arena);
}
