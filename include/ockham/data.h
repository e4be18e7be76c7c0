/* A table of data in the caller's memory: numbers, flags, factors, text and a sparse matrix. */
#ifndef OCKHAM_DATA_H
#define OCKHAM_DATA_H

#include <stddef.h>

#include "ockham/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* All its columns have the same number of rows. Names and text are UTF-8, and are copied. An array
 * may be borrowed, so it must last, unchanged, as long as the data. A call that fails adds nothing.
 */
typedef struct ock_data ock_data;

/* NULL when memory has run out. */
OCK_PUBLIC ock_data *ock_data_create(void);
OCK_PUBLIC void ock_data_destroy(ock_data *data);

/* NaN is missing, and so is INT32_MIN in an OCK_ELEMENT_INT32, as in R. */
typedef enum {
    OCK_ELEMENT_DOUBLE,
    OCK_ELEMENT_FLOAT,
    OCK_ELEMENT_INT64,
    OCK_ELEMENT_INT32,
    OCK_ELEMENT_INT16,
    OCK_ELEMENT_INT8,
    OCK_ELEMENT_UINT8
} ock_element_type;

/* Element (i, j) lies i * row_stride + j * column_stride bytes from `values`, as in NumPy. */
typedef struct {
    const void *values;
    ock_element_type type;
    size_t rows, columns;
    ptrdiff_t row_stride, column_stride;
} ock_strided_array;

/* Adds numeric columns. Doubles with a row_stride of 8 are borrowed; anything else is converted
 * once. Without `names`, the columns are x1, x2... */
OCK_PUBLIC ock_status ock_data_add_matrix(ock_data *data, const char *const *names,
                                          const ock_strided_array *matrix, ock_error *error);

/* Adds a logical column from an array with one column, in which 0 is false. */
OCK_PUBLIC ock_status ock_data_add_flags(ock_data *data, const char *name,
                                         const ock_strided_array *flags, ock_error *error);

/* The first level that occurs in the training rows is the baseline. */
typedef struct {
    ock_strided_array codes; /* one column; a code below first_code is missing */
    int first_code;          /* of the first level: 0 in pandas, 1 in R */
    const char *const *levels;
    size_t level_count;
} ock_factor_column;

OCK_PUBLIC ock_status ock_data_add_factor(ock_data *data, const char *name,
                                          const ock_factor_column *factor, ock_error *error);

/* Adds a column of text, which is treated as a file's would be. NULL is missing. */
OCK_PUBLIC ock_status ock_data_add_text(ock_data *data, const char *name, const char *const *texts,
                                        size_t rows, ock_error *error);

/* A matrix in compressed-column form, as SciPy's csc_matrix and R's dgCMatrix. Column j has the
 * entries starts[j] to starts[j + 1] - 1. Rows count from 0, and ascend within a column. */
typedef struct {
    size_t rows, columns, entries;
    const void *starts, *row_indices; /* columns + 1, and `entries`, of index_type */
    ock_element_type index_type;      /* OCK_ELEMENT_INT32 or OCK_ELEMENT_INT64 */
    const void *values;               /* `entries` of value_type, all finite */
    ock_element_type value_type;
} ock_compressed_columns;

/* Adds the data's one sparse matrix, which stays sparse. Its columns come after all others. Row
 * indices of 32 bits and values that are doubles are borrowed. */
OCK_PUBLIC ock_status ock_data_add_sparse(ock_data *data, const char *const *names,
                                          const ock_compressed_columns *matrix, ock_error *error);

#ifdef __cplusplus
}
#endif

#endif
