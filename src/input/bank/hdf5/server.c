#include "input/bank/hdf5/server.h"

#include "hdf5/lock.h"
#include "input/bank/hdf5/library.h"

/* Slower than any filter, so that only a loop uses up the time allowed for reading. */
static const double seconds_per_value = 5e-6;

typedef struct {
    const char *path;
    ock_handle file;
    ock_buffer arrays;
    ock_arena arena;
    ock_handle dataset; /* the last one read by slabs stays open, with its cache of chunks */
    size_t open_array;
    ock_member open_member;
} server;

static ock_status list(ock_isolated *link, server *self, ock_error *error)
{
    OCK_SCOPED(ock_handle, settings);
    settings.id = H5Pcreate(H5P_FILE_ACCESS);
    /* The sieve would read whole rows to get a few columns. */
    H5Pset_sieve_buf_size(settings.id, 0);
    self->file.id = ock_hdf5_open_to_read(self->path, settings.id);
    if (self->file.id < 0)
        return ock_hdf5_refuse(error);
    OCK_TRY(ock_list_arrays(self->file.id, &self->arena, &self->arrays, error));
    OCK_SCOPED(ock_buffer, bytes);
    for (size_t at = 0; at < self->arrays.size; at += sizeof(ock_array)) {
        const ock_array *array = (const ock_array *)(self->arrays.data + at);
        OCK_PUT(&bytes, *array);
        ock_buffer_put_block(&bytes, array->path, strlen(array->path));
    }
    void *answer = ock_isolated_answer(link, bytes.size);
    if (!answer || bytes.failed)
        return OCK_NO_MEMORY(error);
    memcpy(answer, ock_buffer_text(&bytes), bytes.size);
    return OCK_OK;
}

static ock_status read_vector(ock_isolated *link, const server *self, const ock_array *array,
                              ock_error *error)
{
    const size_t count = ock_array_length(array), size = count * sizeof(double);
    ock_isolated_allow(OCK_PATIENCE_SECONDS + seconds_per_value * (double)count);
    OCK_SCOPED(ock_buffer, texts);
    double *values = ock_isolated_answer(link, size);
    if (!values)
        return OCK_NO_MEMORY(error);
    OCK_TRY(ock_vector_values(self->file.id, array, values, &texts, error));
    char *answer = ock_isolated_answer(link, size + texts.size);
    if (!answer || texts.failed)
        return OCK_NO_MEMORY(error);
    memcpy(answer + size, ock_buffer_text(&texts), texts.size);
    return OCK_OK;
}

static ock_status read_slab(ock_isolated *link, server *self, const ock_array *array,
                            const ock_hdf5_request *request, ock_error *error)
{
    static const char *const members[] = {"", "/data", "/indices", "/indptr"};
    const ock_slab *slab = &request->slab;
    const size_t count = slab->extents[0] * slab->extents[1];
    const double chunk = (double)array->chunk[0] * (double)array->chunk[1];
    ock_isolated_allow(OCK_PATIENCE_SECONDS + seconds_per_value * ((double)count + chunk));
    if (self->dataset.id <= 0 || self->open_array != request->array ||
        self->open_member != slab->member) {
        OCK_SCOPED(ock_buffer, path);
        ock_buffer_print(&path, "%s%s", array->path, members[slab->member]);
        ock_handle_free(&self->dataset);
        OCK_TRY(ock_dataset_open(self->file.id, ock_buffer_text(&path), &self->dataset, error));
        self->open_array = request->array;
        self->open_member = slab->member;
    }
    double *values = ock_isolated_answer(link, count * sizeof *values);
    return values ? ock_dataset_numbers(self->dataset.id, slab, count, values, error)
                  : OCK_NO_MEMORY(error);
}

static ock_status serve(ock_isolated *link, void *state, const void *message, ock_error *error)
{
    server *self = state;
    const ock_hdf5_request *request = message;
    ock_isolated_allow(OCK_PATIENCE_SECONDS);
    if (request->kind == OCK_LIST_ARRAYS) {
        const ock_status status = list(link, self, error);
        if (status != OCK_OK)
            ock_error_prefix(error, "cannot read %s as HDF5: ", self->path);
        return status;
    }
    const ock_array *array = (const ock_array *)self->arrays.data + request->array;
    const ock_status status = request->kind == OCK_READ_VECTOR
                                  ? read_vector(link, self, array, error)
                                  : read_slab(link, self, array, request, error);
    if (status != OCK_OK)
        ock_error_prefix(error, "cannot read %s, dataset \"%s\": ", self->path, array->path);
    return status;
}

ock_status ock_hdf5_server_start(const char *path, ock_isolated *reader, ock_error *error)
{
    server state = {.path = path};
    /* The child gets the library started, silent and between calls, and so never calls MPI. */
    OCK_LOCK_HDF5();
    return ock_isolated_start(reader, serve, &state, error);
}
