/* Ockham calls BLAS from its own threads. This keeps each call on the thread that makes it, and the
 * number of calling threads within what the loaded library can serve. */
#ifndef OCK_LINALG_BLAS_H
#define OCK_LINALG_BLAS_H

#include "base/buffer.h"

/* OpenBLAS maps a buffer of at most this size for each thread that calls it, and retries for ever
 * if it cannot. */
enum { OCK_BLAS_BUFFER_BYTES = 129 << 20 };

/* One run's use of BLAS. A zeroed one holds nothing. */
typedef struct {
    int threads;        /* that may call BLAS */
    int openmp_threads; /* what this thread's OpenMP count was before */
} ock_blas_share;

/* Takes a share for at most `threads`, and says in `note` why if it is smaller. It waits while
 * other runs of this process use up the library. Call ock_blas_share_free on the same thread. */
ock_status ock_blas_share_take(int threads, ock_blas_share *share, ock_buffer *note,
                               ock_error *error);
void ock_blas_share_free(ock_blas_share *share);

/* For a program that has BLAS to itself: turns the library's own threads off for good. */
void ock_blas_use_one_thread(void);

/* Whether the loaded BLAS is OpenBLAS. */
bool ock_blas_is_openblas(void);

#endif
