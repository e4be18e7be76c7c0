/* From a job and its inputs to a filled result, whatever the command. */
#ifndef OCK_ENGINE_PROBLEM_H
#define OCK_ENGINE_PROBLEM_H

#include "engine/inputs.h"
#include "engine/run.h"
#include "engine/screen/responses.h"

/* It points into itself, so it must not be moved. */
typedef struct {
    ock_job job;         /* with the defaults that depend on the data settled */
    ock_buffer identity; /* the same for two jobs that give the same result on the same inputs */
    ock_responses responses;
    ock_design design;
    ock_setup setup; /* if the command is a method */
    ock_run_context run;
    ock_arena arena;
    double seconds; /* spent on preparing */
} ock_problem;

/* Builds the design, settles the job and writes it into the result. Bad data and options fail
 * here, before any file is touched. */
ock_status ock_problem_prepare(const ock_job *job, const ock_inputs *inputs, ock_executor *executor,
                               ock_result *result, ock_problem *problem, ock_error *error);

/* Collective. The result is complete unless executor->stopped is set. */
ock_status ock_problem_solve(ock_problem *problem, ock_error *error);

void ock_problem_free(ock_problem *problem);

#endif
