/* What a job asks a screen to test. */
#ifndef OCK_ENGINE_SCREEN_REQUEST_H
#define OCK_ENGINE_SCREEN_REQUEST_H

#include "engine/run.h"
#include "select/screen.h"

typedef struct {
    ock_screen_plan plan; /* it lists its responses even if there is one */
    ock_response *responses;
    ock_names response_names;
    /* Genotypes only. */
    size_t autosomes;
    const bool *is_haploid; /* by column: its values run from 0 to 1 */
} ock_screen_request;

/* All of it lasts as long as the run. */
ock_status ock_screen_request_of(const ock_run_context *run, ock_screen_request *request,
                                 ock_error *error);

#endif
