/* OpenBLAS maps a buffer for each core while it is being loaded, and retries for ever if `ulimit
 * -v` leaves no room. This runs before any library starts, when the C library has no environment
 * yet. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"
#include "linalg/blas.h"

static const char threads_variable[] = "OMP_NUM_THREADS=";

/* OpenBLAS counts all the machine's cores, whatever the affinity mask. */
static long threads_at_start(char **environment)
{
    for (char **entry = environment; *entry; entry++)
        if (strncmp(*entry, threads_variable, strlen(threads_variable)) == 0) {
            const long count = strtol(*entry + strlen(threads_variable), NULL, 10);
            if (count > 0)
                return count;
            break;
        }
    return sysconf(_SC_NPROCESSORS_CONF);
}

/* Of two equal names in an environment, the first counts. */
static void restart(char **arguments, char **environment, long threads)
{
    static char no_own_threads[] = "OPENBLAS_NUM_THREADS=1";
    char setting[sizeof threads_variable + 24];
    snprintf(setting, sizeof setting, "%s%ld", threads_variable, threads);
    size_t count = 0;
    while (environment[count])
        count++;
    char **changed = calloc(count + 3, sizeof *changed);
    if (!changed)
        return;
    changed[0] = setting;
    changed[1] = no_own_threads;
    memcpy(changed + 2, environment, count * sizeof *changed);
    execve("/proc/self/exe", arguments, changed);
    free(changed);
}

/* A run needs one more buffer than OpenBLAS's own, and half of the space is kept for the job. */
static void fit_blas_into_limit(int count, char **arguments, char **environment)
{
    (void)count;
    const double space = ock_address_space_left(), buffers = space / OCK_BLAS_BUFFER_BYTES;
    if (isinf(space) || !ock_blas_is_openblas())
        return;
    const double threads = fmax(1, floor(buffers / 2) - 1);
    if (buffers >= 1 && (double)threads_at_start(environment) <= threads)
        return;
    if (buffers >= 1)
        restart(arguments, environment, (long)threads);
    dprintf(STDERR_FILENO,
            "ockham: ulimit -v leaves %.0f MB, and OpenBLAS needs %d MB for itself and for each "
            "thread; raise the limit\n",
            space / (1 << 20), OCK_BLAS_BUFFER_BYTES >> 20);
    _exit(OCK_FAILED);
}

typedef void start_function(int count, char **arguments, char **environment);
__attribute__((section(".preinit_array"), used)) static start_function *const before_libraries =
    fit_blas_into_limit;
