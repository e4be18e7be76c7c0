/* A context: the threads and ranks of a run, and the caller's way to watch and cancel it. */
#ifndef OCKHAM_CONTEXT_H
#define OCKHAM_CONTEXT_H

#include <stddef.h>

#include "ockham/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It serves one run at a time. Runs in different contexts may go on side by side. */
typedef struct ock_context ock_context;

/* One process, with all its cores and no MPI. NULL when memory has run out. */
OCK_PUBLIC ock_context *ock_context_create(void);
OCK_PUBLIC void ock_context_destroy(ock_context *context);

/* At most 1024; 0 for the cores at hand. A job's own "threads" comes first. */
OCK_PUBLIC ock_status ock_context_set_threads(ock_context *context, size_t threads,
                                              ock_error *error);

/* Makes runs collective over the intracommunicator that MPI_Comm_c2f gave this handle for. MPI must
 * be running, at MPI_THREAD_FUNNELED or above, and is called only from the calling thread. */
OCK_PUBLIC ock_status ock_context_set_communicator(ock_context *context, int handle,
                                                   ock_error *error);

typedef struct {
    const char *step; /* such as "folds"; empty until the first step with a name */
    const char *text; /* a line for the user: the step, how far it is, and the time */
    double fraction;  /* of that step, from 0 to 1; a guess in a search, and NaN if unknown */
    double seconds;   /* since the run began */
} ock_progress_report;

/* Returns 0 to carry on, or anything else to cancel the run. The report lasts for the call. */
typedef int ock_progress_function(void *argument, const ock_progress_report *report);

/* `function`, unless NULL, is called about ten times a second, on the thread that called
 * ock_run_in. With a communicator it is called on rank 0 alone, and from a thread of the library's.
 */
OCK_PUBLIC ock_status ock_context_set_progress(ock_context *context,
                                               ock_progress_function *function, void *argument,
                                               ock_error *error);

/* Makes the current run, or else the next, end with OCK_STOPPED as soon as it can. Safe from any
 * thread, and in a signal handler. The context can be used again after that run. */
OCK_PUBLIC void ock_context_cancel(ock_context *context);

#ifdef __cplusplus
}
#endif

#endif
