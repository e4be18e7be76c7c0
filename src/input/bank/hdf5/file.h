/* The arrays of an HDF5 file that somebody else wrote. One thread uses a file at a time. */
#ifndef OCK_INPUT_BANK_HDF5_FILE_H
#define OCK_INPUT_BANK_HDF5_FILE_H

#include <stdint.h>

#include "hdf5/isolated.h"
#include "table/table.h"

/* Numbers or text with one or two dimensions: a dataset, or a group that stands for one, as
 * anndata's categoricals, nullable vectors and sparse matrices do. */
typedef struct {
    const char *path;  /* without the leading "/" */
    size_t extents[2]; /* as C and h5py order them; the second is 1 if there is only one */
    size_t chunk[2];   /* zeros unless it is stored in chunks */
    size_t entries;    /* of a sparse matrix */
    size_t major_axis; /* of a sparse matrix: the dimension that its `indptr` runs over */
    bool is_text, is_sparse;
    bool is_index;       /* it names the rows of one of anndata's data frames */
    bool is_elsewhere;   /* other files hold its values */
    bool is_int8;        /* so -128 may stand for R's NA */
    bool is_categorical; /* a group of codes and categories */
    bool is_enum;        /* so a member may be NA */
} ock_array;

typedef struct {
    const char *name;
    size_t count;
    const ock_array *arrays;
    ock_isolated reader;
    ock_arena arena;
} ock_hdf5_file;

ock_status ock_hdf5_file_open(const char *path, ock_hdf5_file *file, ock_error *error);
void ock_hdf5_file_free(ock_hdf5_file *file);
/* A hash of the file, and of the array's values if other files hold them. */
uint64_t ock_hdf5_fingerprint(ock_hdf5_file *file, const ock_array *array, int threads);

/* The length of a vector, or of a dense matrix with one row or column; 0 for any other matrix. */
size_t ock_array_length(const ock_array *array);

/* Adds a vector to the table as a field of that name. Equal texts share a label. */
ock_status ock_array_read(ock_hdf5_file *file, const ock_array *array, const char *name,
                          ock_table *table, ock_error *error);

typedef enum { OCK_WHOLE_ARRAY, OCK_SPARSE_DATA, OCK_SPARSE_INDICES, OCK_SPARSE_INDPTR } ock_member;

/* A rectangle of a dense matrix, or a stretch of one of a sparse matrix's vectors. */
typedef struct {
    ock_member member;
    size_t start[2], extents[2];
} ock_slab;

/* The values are in C's order, with NaN for missing, and hold until the file is next read. */
ock_status ock_slab_read(ock_hdf5_file *file, const ock_array *array, ock_slab slab,
                         const double **values, ock_error *error);

/* Makes -128 missing in a column of bytes that otherwise holds only logicals or genotypes. */
void ock_mark_missing_bytes(size_t count, double *values);

#endif
