#include "hdf5/lock.h"

#include <pthread.h>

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
