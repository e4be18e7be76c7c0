/* The child process's side of reading an HDF5 file. */
#ifndef OCK_INPUT_BANK_HDF5_SERVER_H
#define OCK_INPUT_BANK_HDF5_SERVER_H

#include "input/bank/hdf5/file.h"

typedef struct {
    enum {
        OCK_LIST_ARRAYS, /* gives an ock_array and a block with its path, for each */
        OCK_READ_VECTOR, /* gives doubles and then, if they number texts, a block for each text */
        OCK_READ_SLAB    /* gives doubles */
    } kind;
    size_t array; /* its place in the list */
    ock_slab slab;
} ock_hdf5_request;

ock_status ock_hdf5_server_start(const char *path, ock_isolated *reader, ock_error *error);

#endif
