/* A child process that answers requests. The HDF5 library trusts what a file says, and a damaged
 * one can crash it or send it into a loop. Run in a child, it then fails a request and no more. */
#ifndef OCK_HDF5_ISOLATED_H
#define OCK_HDF5_ISOLATED_H

#include <sys/types.h>

#include "base/buffer.h"

/* One thread uses it at a time. Answers pass through `window`, which both processes map. */
typedef struct {
    pid_t child; /* 0 until it is started */
    int socket, memory;
    char *window;
    size_t window_size, answer_size;
} ock_isolated;

/* Runs in the child, on its own copy of `state`. */
typedef ock_status ock_server(ock_isolated *self, void *state, const void *request,
                              ock_error *error);

ock_status ock_isolated_start(ock_isolated *self, ock_server *serve, void *state, ock_error *error);
void ock_isolated_free(ock_isolated *self);

enum { OCK_MOST_REQUEST_BYTES = 256 };

/* The answer holds until the next request. `name` is the file to blame if the child has died. */
ock_status ock_isolated_ask(ock_isolated *self, const void *request, size_t size, const char *name,
                            ock_reader *answer, ock_error *error);

/* For the server: room for its answer, or NULL. Growing it keeps what it holds. */
void *ock_isolated_answer(ock_isolated *self, size_t size);
/* For the server: it is ended once it has used this much more processor time. */
void ock_isolated_allow(double seconds);

#endif
