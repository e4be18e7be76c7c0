/* Calls into the HDF5 library. Only the child process of server.c makes them. */
#ifndef OCK_INPUT_BANK_HDF5_LIBRARY_H
#define OCK_INPUT_BANK_HDF5_LIBRARY_H

#include <hdf5.h>

#include "input/bank/hdf5/file.h"

/* Processor time for a step that should take none, after which the library is taken to loop. */
enum { OCK_PATIENCE_SECONDS = 5 };

/* Any HDF5 object, closed at the end of its scope. */
typedef struct {
    hid_t id;
} ock_handle;

static inline void ock_handle_free(ock_handle *handle)
{
    if (handle->id > 0)
        H5Idec_ref(handle->id);
    handle->id = 0;
}

/* Fails with the cause of the library's last error, and without the file's name. */
ock_status ock_hdf5_refuse(ock_error *error);

typedef struct {
    char text[256];
} ock_attribute;

/* An attribute that is one text; "" if there is none. */
ock_attribute ock_text_attribute(hid_t object, const char *name);

/* Appends an ock_array for each array of the file. Their paths go into the arena. */
ock_status ock_list_arrays(hid_t file, ock_arena *arena, ock_buffer *arrays, ock_error *error);

/* Opens a dataset whose values can all be read: its filters and source files are there. */
ock_status ock_dataset_open(hid_t place, const char *path, ock_handle *dataset, ock_error *error);
/* Reads a slab, or with NULL all `count` values, as doubles with NaN for R's missing values. */
ock_status ock_dataset_numbers(hid_t dataset, const ock_slab *slab, size_t count, double *values,
                               ock_error *error);
/* Reads a vector of any kind. If it is not numeric, `values` number the blocks added to `texts`. */
ock_status ock_vector_values(hid_t file, const ock_array *array, double *values, ock_buffer *texts,
                             ock_error *error);

#endif
