#include "hdf5/isolated.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

/* The child lets go of the descriptors below this, which covers the locks and pipes of a run. */
enum { INHERITED_FILES = 1024 };

typedef struct {
    ock_status status;
    size_t size;
    ock_error error;
} reply;

static bool widen_window(ock_isolated *self, size_t size)
{
    if (self->window && size <= self->window_size)
        return true;
    char *window = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_SHARED, self->memory, 0);
    if (window == MAP_FAILED)
        return false;
    if (self->window)
        munmap(self->window, self->window_size + 1);
    self->window = window;
    self->window_size = size;
    return true;
}

void *ock_isolated_answer(ock_isolated *self, size_t size)
{
    if ((size > self->window_size && ftruncate(self->memory, (off_t)size) != 0) ||
        !widen_window(self, size))
        return NULL;
    self->answer_size = size;
    return self->window;
}

void ock_isolated_allow(double seconds)
{
    const struct itimerval timer = {.it_value.tv_sec = (time_t)seconds + 1};
    setitimer(ITIMER_PROF, &timer, NULL);
}

/* The calling program may have a file open in the same HDF5 library, as through h5py, and HDF5 then
 * reads it through that descriptor. So a file is opened anew, without its locks or the right to
 * write. Anything else is closed. */
static void let_go_of(int file)
{
    struct stat about;
    if (fstat(file, &about) != 0)
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const int copy = S_ISREG(about.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (copy >= 0)
        dup2(copy, file);
    close(copy >= 0 ? copy : file);
}

/* A crash ends the child quietly. The signals that stop a run are for the parent alone, which may
 * still need answers while it saves its work. */
static void detach(const ock_isolated *self)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t s = 0; s < OCK_COUNT(fatal); s++) {
        signal(fatal[s], SIG_DFL);
        sigdelset(&blocked, fatal[s]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    for (int file = STDERR_FILENO + 1; file < INHERITED_FILES; file++)
        if (file != self->socket && file != self->memory)
            let_go_of(file);
}

static _Noreturn void run_child(ock_isolated *self, ock_server *serve, void *state)
{
    detach(self);
    alignas(max_align_t) char request[OCK_MOST_REQUEST_BYTES];
    while (recv(self->socket, request, sizeof request, 0) > 0) {
        reply said = {0};
        said.status = serve(self, state, request, &said.error);
        said.size = self->answer_size;
        send(self->socket, &said, sizeof said, MSG_NOSIGNAL);
    }
    _exit(0);
}

ock_status ock_isolated_start(ock_isolated *self, ock_server *serve, void *state, ock_error *error)
{
    int ends[2] = {-1, -1};
    const int memory = memfd_create("ockham", MFD_CLOEXEC);
    const bool linked =
        memory >= 0 && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
    const pid_t child = linked ? fork() : -1;
    const int cause = errno;
    *self = (ock_isolated){.socket = ends[child == 0], .memory = memory};
    close(ends[child != 0]);
    if (child == 0)
        run_child(self, serve, state);
    if (child > 0) {
        self->child = child;
        return OCK_OK;
    }
    close(self->socket);
    close(memory);
    return OCK_FAIL(error, "cannot start the process that reads HDF5: %s", strerror(cause));
}

void ock_isolated_free(ock_isolated *self)
{
    if (self->child == 0)
        return;
    shutdown(self->socket, SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(self->child, NULL, 0));
    close(self->socket);
    close(self->memory);
    if (self->window)
        munmap(self->window, self->window_size + 1);
    *self = (ock_isolated){0};
}

ock_status ock_isolated_ask(ock_isolated *self, const void *request, size_t size, const char *name,
                            ock_reader *answer, ock_error *error)
{
    reply said;
    if (TEMP_FAILURE_RETRY(send(self->socket, request, size, MSG_NOSIGNAL)) < 0 ||
        TEMP_FAILURE_RETRY(recv(self->socket, &said, sizeof said, 0)) != sizeof said)
        return OCK_FAIL(error,
                        "cannot read %s as HDF5: the library crashed, looped or ran out of memory, "
                        "so the file is probably damaged; copy or write it again",
                        name);
    if (said.status != OCK_OK)
        return OCK_FAIL(error, "%.*s", (int)sizeof said.error.message - 1, said.error.message);
    if (!widen_window(self, said.size))
        return OCK_NO_MEMORY(error);
    *answer = (ock_reader){.next = self->window, .left = said.size};
    return OCK_OK;
}
