/* The several responses of a screen: a list in -y, or the columns of --responses. */
#ifndef OCK_ENGINE_SCREEN_RESPONSES_H
#define OCK_ENGINE_SCREEN_RESPONSES_H

#include "engine/inputs.h"
#include "engine/run.h"
#include "select/screen.h"

typedef struct ock_responses {
    ock_names names; /* none if the job has a single response */
    const ock_frame *source;
    ock_field *fields; /* by row of the source */
    size_t *partners;  /* for each row of the data, the source's, or OCK_NONE */

    /* What the design is built from. Its response is a placeholder that is missing only where all
     * are, and the true ones are not among its columns. */
    ock_frame frame;
    ock_roles roles;

    ock_response *coded;    /* by row of the data */
    const ock_table *table; /* the result's, with a row for each that was offered */
} ock_responses;

/* Before the design is built. The roles are the job's, with its list files. */
ock_status ock_responses_find(const ock_job *job, const ock_inputs *inputs, ock_arena *arena,
                              ock_responses *responses, ock_error *error);

/* After it. Codes them from its training rows, leaves out the constant ones, and describes the rest
 * in the result. */
ock_status ock_responses_code(const ock_run_context *run, ock_responses *responses,
                              ock_error *error);

#endif
