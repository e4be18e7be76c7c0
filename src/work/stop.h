/* Requests to stop, and what the threads of a run have in common. */
#ifndef OCK_WORK_STOP_H
#define OCK_WORK_STOP_H

#include <locale.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

/* Asks this thread's run to stop. Safe in a signal handler. */
void ock_request_stop(void);
void ock_clear_stop(void);
/* Whether the run has been asked to stop, or the work around this task has failed. */
bool ock_stop_requested(void);
/* OCK_STOPPED if so. Long loops inside a task poll it. */
ock_status ock_check_stop(ock_error *error);
/* For messages: "stopped by a signal", or in a run with its own flag, "cancelled". */
const char *ock_stop_cause(void);

/* A thread that works for another takes on that one's state, and afterwards puts its own back. */
typedef struct {
    atomic_bool *stop; /* the run's flag; NULL for the one that the program's signals set */
    const atomic_bool
        *failed; /* of the outermost work, so that nested work ends with it; or NULL */
    locale_t locale;
} ock_thread_state;

ock_thread_state ock_thread_state_get(void);
/* Returns the state that it replaces. */
ock_thread_state ock_thread_state_set(ock_thread_state state);

#endif
