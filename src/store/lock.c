#include "store/lock.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "store/files.h"

/* The ranks of a launcher that was killed outlive it by about a second. */
static const double patience_seconds = 1.5;
enum { RETRY_MICROSECONDS = 10000 };

/* The lock belongs to the open file, so it also keeps out another run in this process. The holder
 * removes the file, so a lock counts only if its file still has the name. On a disk without locks
 * the run goes ahead. */
static bool try_lock(int file, const char *path)
{
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat held, named;
    return (fcntl(file, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES)) &&
           fstat(file, &held) == 0 && stat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

static ock_status write_token(ock_lock *lock, ock_error *error)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    snprintf(lock->token, sizeof lock->token, "%s %d %.9f\n", host, getpid(), ock_now());
    if (ock_write_at(lock->descriptor, lock->token, sizeof lock->token, 0))
        return OCK_OK;
    const ock_status status = OCK_CANNOT_WRITE(error, lock->guarded);
    unlink(lock->path);
    ock_lock_free(lock);
    return status;
}

ock_status ock_lock_take(const char *path, const char *guarded, ock_lock *lock, ock_error *error)
{
    for (const double end = ock_now() + patience_seconds; ock_now() < end;
         usleep(RETRY_MICROSECONDS)) {
        const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (file < 0)
            return OCK_CANNOT_WRITE(error, guarded);
        if (try_lock(file, path)) {
            *lock = (ock_lock){.path = path, .guarded = guarded, .descriptor = file};
            return write_token(lock, error);
        }
        close(file);
    }
    return OCK_FAIL(error, "another run is writing %s; wait for it to end, or name another file",
                    guarded);
}

/* The file is opened anew, since only that makes NFS ask its server. */
bool ock_lock_is_held(const ock_lock *lock)
{
    char found[sizeof lock->token];
    OCK_DESCRIPTOR file = lock->path ? open(lock->path, O_RDONLY | O_CLOEXEC) : -1;
    return file >= 0 && ock_read_at(file, found, sizeof found, 0) &&
           memcmp(found, lock->token, sizeof found) == 0;
}

ock_status ock_lock_check(const ock_lock *lock, ock_error *error)
{
    if (ock_lock_is_held(lock))
        return OCK_OK;
    return OCK_FAIL(error,
                    "another run has taken over %s, or its lock file was removed; give each run "
                    "a file of its own",
                    lock->guarded);
}

void ock_lock_free(ock_lock *lock)
{
    if (ock_lock_is_held(lock))
        unlink(lock->path);
    if (lock->path)
        close(lock->descriptor);
    *lock = (ock_lock){0};
}

bool ock_lock_is_in_use(const char *path)
{
    struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    OCK_DESCRIPTOR file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && fcntl(file, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}
