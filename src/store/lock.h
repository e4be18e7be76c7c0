/* The lock that keeps a second run from writing the same result file.
 *
 * It is a record lock (fcntl), which spans the nodes of NFS and GPFS where flock may not. Some file
 * systems have no locks that span nodes, so the holder also writes a token into the lock file. If
 * two runs both get the lock, the later token wins, and the other run stops before it writes. */
#ifndef OCK_STORE_LOCK_H
#define OCK_STORE_LOCK_H

#include <stdbool.h>

#include "base/error.h"

/* A zeroed one is not taken. */
typedef struct {
    const char *path, *guarded; /* the lock file, and for messages the file that it guards */
    int descriptor;
    char token[128];
} ock_lock;

/* Both names must outlive the lock. */
ock_status ock_lock_take(const char *path, const char *guarded, ock_lock *lock, ock_error *error);
/* Fails if another run has taken the lock over. */
ock_status ock_lock_check(const ock_lock *lock, ock_error *error);
/* Whether it was taken, and has not been taken over. */
bool ock_lock_is_held(const ock_lock *lock);
void ock_lock_free(ock_lock *lock);

/* Whether any run holds the lock at that path. */
bool ock_lock_is_in_use(const char *path);

#endif
