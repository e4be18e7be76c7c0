/* Cis windows: a response with a position is tested only against the variants near it. */
#ifndef OCK_ENGINE_SCREEN_WINDOWS_H
#define OCK_ENGINE_SCREEN_WINDOWS_H

#include "engine/screen/request.h"

/* Sets the plan's positions, and the range of each of its responses, from --response-positions.
 * `codes` are those of the chromosomes of the bank's details, by label. */
ock_status ock_set_windows(const ock_run_context *run, ock_names codes, ock_screen_request *request,
                           ock_error *error);

#endif
