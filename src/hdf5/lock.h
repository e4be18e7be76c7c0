/* Safe use of the HDF5 library, which need not be thread-safe and prints its errors by default. */
#ifndef OCK_HDF5_LOCK_H
#define OCK_HDF5_LOCK_H

#include <hdf5.h>

/* The error handler that the rest of the process had set. */
typedef struct {
    H5E_auto2_t handler;
    void *argument;
} ock_hdf5_lock;

/* Put this before any HDF5 call or identifier of a scope. Until the scope ends, no other thread of
 * Ockham's uses HDF5, and HDF5 prints nothing. Such scopes may be nested. */
#define OCK_LOCK_HDF5()                                                                            \
    __attribute__((cleanup(ock_hdf5_release), unused)) const ock_hdf5_lock hdf5_lock =             \
        ock_hdf5_acquire()

ock_hdf5_lock ock_hdf5_acquire(void);
void ock_hdf5_release(const ock_hdf5_lock *lock);

/* H5Fopen without a file lock, which many cluster disks lack. It changes `access`. */
hid_t ock_hdf5_open_to_read(const char *path, hid_t access);

#endif
