/* A matrix in an HDF5 file as a bank. Blocks of columns are read when they are first asked for. */
#ifndef OCK_INPUT_BANK_HDF5_BLOCKS_H
#define OCK_INPUT_BANK_HDF5_BLOCKS_H

#include "data/dataset.h"
#include "input/bank/hdf5/file.h"
#include "input/read.h"

/* The matrix's dimension `row_axis` runs over the rows. Unless each column is `read_once`, blocks
 * are kept for reuse. The bank takes over the file. The caller sets the names, and closes the bank
 * even after a failure. */
ock_status ock_blocks_open(ock_hdf5_file *file, const ock_array *matrix, size_t row_axis,
                           const ock_read_options *options, ock_bank **bank, ock_error *error);

#endif
