/* A matrix that an HDF5 file holds as compressed rows or columns. */
#ifndef OCK_INPUT_BANK_HDF5_SPARSE_H
#define OCK_INPUT_BANK_HDF5_SPARSE_H

#include "data/dataset.h"
#include "input/bank/hdf5/file.h"

/* Reads it whole. Its dimension `row_axis` runs over the rows. The caller sets the names. */
ock_status ock_hdf5_sparse_read(ock_hdf5_file *file, const ock_array *matrix, size_t row_axis,
                                ock_bank **bank, ock_error *error);

#endif
