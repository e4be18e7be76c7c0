/* Which BLAS is loaded is known only at run time: Debian's alternatives, modules and host programs
 * all replace it. So its own functions are looked up by name. */
#include "linalg/blas.h"

#include <dlfcn.h>
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/util.h"
#include "work/sleep.h"
#include "work/work.h"

/* The values of openblas_get_parallel. */
enum { SERIAL, PTHREADS, OPENMP };

/* The functions that set and get a process-wide thread count. BLIS's count is a long. */
static const char *const controls[][2] = {
    {"openblas_set_num_threads", "openblas_get_num_threads"},
    {"flexiblas_set_num_threads", "flexiblas_get_num_threads"},
    {"bli_thread_set_num_threads", "bli_thread_get_num_threads"},
    {"MKL_Set_Num_Threads", "MKL_Get_Max_Threads"},
};

/* What the runs of this process hold together. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    int threads;
    int buffers;                           /* that OpenBLAS is known to have mapped for callers */
    int former_count[OCK_COUNT(controls)]; /* 0 where it was left alone */
} in_use = {.lock = PTHREAD_MUTEX_INITIALIZER, .freed = PTHREAD_COND_INITIALIZER};

typedef union {
    void *address;
    int (*get)(void);
    void (*set)(long count);
    const char *(*describe)(void);
    void *(*allocate)(int position);
    void (*release)(void *buffer);
} function;

static function find(const char *name)
{
    return (function){dlsym(RTLD_DEFAULT, name)};
}

/* -1 where the library has no such function. */
static int ask(const char *name)
{
    const function found = find(name);
    return found.address ? found.get() : -1;
}

bool ock_blas_is_openblas(void)
{
    return find("openblas_get_config").address;
}

void ock_blas_use_one_thread(void)
{
    for (size_t c = 0; c < OCK_COUNT(controls); c++)
        if (find(controls[c][0]).address)
            find(controls[c][0]).set(1);
}

/* OpenBLAS's OpenMP build follows the calling thread's OpenMP count, and needs no change. */
static void switch_own_threads_off(void)
{
    for (size_t c = ask("openblas_get_parallel") == OPENMP; c < OCK_COUNT(controls); c++) {
        const int count = ask(controls[c][1]);
        in_use.former_count[c] = count > 1 ? count : 0;
        if (count > 1)
            find(controls[c][0]).set(1);
    }
}

static void restore_own_threads(void)
{
    for (size_t c = OCK_COUNT(controls); c-- > 0;)
        if (in_use.former_count[c] > 0)
            find(controls[c][0]).set(in_use.former_count[c]);
}

/* OpenBLAS has two buffers for each of its MAX_THREADS, of which its own threads keep one each. */
static int most_callers(const char **remedy)
{
    if (!ock_blas_is_openblas())
        return INT_MAX;
    const char *build = find("openblas_get_config").describe();
    const int threading = ask("openblas_get_parallel");
    if (threading == SERIAL && !strstr(build, "USE_LOCKING")) {
        *remedy = "this OpenBLAS is not thread-safe; install its OpenMP build, or start more ranks";
        return 1;
    }
    enum { SERIAL_MAX_THREADS = 25 }; /* it names none, and has at least 50 buffers */
    const char *stated = strstr(build, "MAX_THREADS=");
    const int most = stated ? (int)strtol(strchr(stated, '=') + 1, NULL, 10) : SERIAL_MAX_THREADS;
    const int own = threading == OPENMP ? ask("openblas_get_num_threads") : most;
    *remedy = "this OpenBLAS has buffers for no more; start more ranks, each with fewer threads";
    return 2 * most - own;
}

/* Under `ulimit -v`, has OpenBLAS map its buffers now, while they are known to fit. Beyond the
 * first they get at most half of the free space. Returns for how many threads there is one. */
static int map_buffers(int wanted)
{
    enum { MOST_BUFFERS = 1024 };
    const double fitting = ock_address_space_left() / OCK_BLAS_BUFFER_BYTES;
    const function allocate = find("blas_memory_alloc"), release = find("blas_memory_free");
    if (fitting >= 2 * MOST_BUFFERS || !allocate.address || !release.address)
        return wanted;
    const int more = in_use.buffers == 0 && fitting >= 1 && fitting < 2 ? 1 : (int)(fitting / 2);
    const int count = (int)ock_min((size_t)wanted, ock_min(MOST_BUFFERS, in_use.buffers + more));
    if (in_use.threads == 0 && count > in_use.buffers) {
        void *buffers[MOST_BUFFERS];
        for (int b = 0; b < count; b++)
            buffers[b] = allocate.allocate(0);
        for (int b = 0; b < count; b++)
            release.release(buffers[b]);
        in_use.buffers = count;
    }
    return in_use.buffers;
}

static ock_status take_threads(int wanted, ock_blas_share *share, ock_buffer *note,
                               ock_error *error)
{
    static const double seconds_between_stop_checks = 0.05;
    const char *remedy = NULL;
    int most = most_callers(&remedy);
    const int mapped = map_buffers(in_use.threads + wanted < most ? in_use.threads + wanted : most);
    if (mapped == 0)
        return OCK_FAIL(error,
                        "ulimit -v leaves no room for OpenBLAS's buffer of %d MB; raise the limit",
                        OCK_BLAS_BUFFER_BYTES >> 20);
    if (mapped < most && mapped < in_use.threads + wanted) {
        most = mapped;
        remedy = "ulimit -v leaves no room for more of OpenBLAS's buffers; raise the limit";
    }
    while (in_use.threads >= most) {
        OCK_TRY(ock_check_stop(error));
        ock_wait_at_most(&in_use.freed, &in_use.lock, seconds_between_stop_checks);
    }
    if (in_use.threads == 0)
        switch_own_threads_off();
    share->threads = wanted < most - in_use.threads ? wanted : most - in_use.threads;
    in_use.threads += share->threads;
    if (most < wanted) {
        ock_buffer_clear(note);
        ock_buffer_print(note, "using %d of %d threads, since %s", share->threads, wanted, remedy);
    }
    return OCK_OK;
}

ock_status ock_blas_share_take(int threads, ock_blas_share *share, ock_buffer *note,
                               ock_error *error)
{
    share->openmp_threads = omp_get_max_threads();
    pthread_mutex_lock(&in_use.lock);
    const ock_status status = take_threads(threads, share, note, error);
    pthread_mutex_unlock(&in_use.lock);
    omp_set_num_threads(1); /* of this thread and the teams that it starts, not of the process */
    return status;
}

void ock_blas_share_free(ock_blas_share *share)
{
    pthread_mutex_lock(&in_use.lock);
    in_use.threads -= share->threads;
    if (share->threads > 0 && in_use.threads == 0)
        restore_own_threads();
    pthread_cond_broadcast(&in_use.freed);
    pthread_mutex_unlock(&in_use.lock);
    if (share->openmp_threads > 0)
        omp_set_num_threads(share->openmp_threads);
    *share = (ock_blas_share){0};
}
