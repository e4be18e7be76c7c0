/* What a user has added to a result file: the root's other attributes and members. */
#ifndef OCK_STORE_ADDITIONS_H
#define OCK_STORE_ADDITIONS_H

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

/* A bound on the bytes that a copy of them takes; 0 if the file has none. */
uint64_t ock_additions_room(const char *path);

/* Copies whatever the root of that result has and `file` lacks. The caller holds HDF5's lock. */
bool ock_copy_additions(const char *path, hid_t file);

#endif
