#include "hdf5/lock.h"

#include <pthread.h>
#include <stdbool.h>

#include "base/util.h"

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

ock_hdf5_lock ock_hdf5_acquire(void)
{
    pthread_mutex_lock(&mutex);
    ock_hdf5_lock lock = {0};
    H5Eget_auto2(H5E_DEFAULT, &lock.handler, &lock.argument);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return lock;
}

void ock_hdf5_release(const ock_hdf5_lock *lock)
{
    H5Eset_auto2(H5E_DEFAULT, lock->handler, lock->argument);
    pthread_mutex_unlock(&mutex);
}

/* If the calling program has the file open already, as through h5py, HDF5 shares it, and insists on
 * the same settings for locks. */
hid_t ock_hdf5_open_to_read(const char *path, hid_t access)
{
    static const struct {
        bool locks, ignores_disabled;
    } settings[] = {{false, true}, {true, true}, {true, false}, {false, false}};
    hid_t file = H5I_INVALID_HID;
    for (size_t i = 0; i < OCK_COUNT(settings) && file < 0; i++) {
        H5Pset_file_locking(access, settings[i].locks, settings[i].ignores_disabled);
        file = H5Fopen(path, H5F_ACC_RDONLY, access);
    }
    return file;
}
