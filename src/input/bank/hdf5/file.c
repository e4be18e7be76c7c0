/* The parent's side of reading an HDF5 file. The library itself is called only in server.c and the
 * files that it uses. */
#include "input/bank/hdf5/file.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/util.h"
#include "input/bank/fingerprint.h"
#include "input/bank/hdf5/server.h"
#include "input/bank/labels.h"

void ock_hdf5_file_free(ock_hdf5_file *file)
{
    ock_isolated_free(&file->reader);
    ock_arena_free(&file->arena);
}

static ock_status ask(ock_hdf5_file *file, ock_hdf5_request request, ock_reader *answer,
                      ock_error *error)
{
    return ock_isolated_ask(&file->reader, &request, sizeof request, file->name, answer, error);
}

ock_status ock_hdf5_file_open(const char *path, ock_hdf5_file *file, ock_error *error)
{
    if (access(path, R_OK) != 0)
        return OCK_FAIL(error, "cannot open %s: %s", path, strerror(errno));
    file->name = ock_arena_string(&file->arena, path, strlen(path));
    OCK_CHECK_MEMORY(&file->arena, error);
    OCK_TRY(ock_hdf5_server_start(file->name, &file->reader, error));
    ock_reader answer;
    OCK_TRY(ask(file, (ock_hdf5_request){.kind = OCK_LIST_ARRAYS}, &answer, error));
    ock_array *arrays = OCK_NEW(&file->arena, ock_array, answer.left / sizeof *arrays + 1);
    for (; arrays && answer.left > 0 && !answer.failed; file->count++) {
        OCK_GET(&answer, arrays[file->count]);
        const ock_reader name = ock_reader_block(&answer);
        arrays[file->count].path = ock_arena_string(&file->arena, name.next, name.left);
    }
    file->arrays = arrays;
    OCK_CHECK_MEMORY(&file->arena, error);
    return OCK_OK;
}

size_t ock_array_length(const ock_array *array)
{
    const size_t *extents = array->extents;
    return array->is_sparse ? 0 : extents[1] == 1 ? extents[0] : extents[0] == 1 ? extents[1] : 0;
}

void ock_mark_missing_bytes(size_t count, double *values)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] > 2 || (values[i] < 0 && values[i] != INT8_MIN))
            return;
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] == INT8_MIN ? NAN : values[i];
}

/* The field's values number the texts that remain in the answer. */
static ock_status take_labels(ock_reader answer, ock_table *table, ock_field *field,
                              ock_error *error)
{
    OCK_SCOPED(ock_buffer, texts);
    OCK_SCOPED(ock_dictionary, seen);
    while (answer.left > 0 && !answer.failed) {
        const ock_reader text = ock_reader_block(&answer);
        OCK_PUT(&texts, text);
    }
    OCK_CHECK_MEMORY(&texts, error);
    const size_t count = texts.size / sizeof(ock_reader);
    field->type = OCK_TEXT;
    for (size_t row = 0; row < table->rows; row++) {
        const double code = field->values[row];
        const ock_reader text = code >= 0 && code < (double)count
                                    ? ((const ock_reader *)texts.data)[(size_t)code]
                                    : (ock_reader){0};
        field->values[row] =
            text.left ? ock_shared_label(table, field, &seen, text.next, text.left) : NAN;
    }
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}

ock_status ock_array_read(ock_hdf5_file *file, const ock_array *array, const char *name,
                          ock_table *table, ock_error *error)
{
    ock_reader answer;
    const ock_hdf5_request request = {OCK_READ_VECTOR, .array = (size_t)(array - file->arrays)};
    OCK_TRY(ask(file, request, &answer, error));
    ock_field *field = ock_table_add_field(table, name, OCK_REAL, NULL);
    if (!field)
        return OCK_NO_MEMORY(error);
    ock_reader_get(&answer, field->values, table->rows * sizeof(double));
    if (answer.left > 0 || array->is_text)
        return take_labels(answer, table, field, error);
    if (array->is_int8)
        ock_mark_missing_bytes(table->rows, field->values);
    return OCK_OK;
}

ock_status ock_slab_read(ock_hdf5_file *file, const ock_array *array, ock_slab slab,
                         const double **values, ock_error *error)
{
    ock_reader answer;
    const ock_hdf5_request request = {OCK_READ_SLAB, (size_t)(array - file->arrays), slab};
    OCK_TRY(ask(file, request, &answer, error));
    *values = (const double *)answer.next;
    return OCK_OK;
}

uint64_t ock_hdf5_fingerprint(ock_hdf5_file *file, const ock_array *array, int threads)
{
    enum { VALUES_AT_ONCE = 1 << 22 };
    /* Version 0.1.0 took the missing codes of these types for numbers: other inputs, in effect. */
    uint64_t hash = ock_file_fingerprint(file->name, threads) + (array->is_int8 || array->is_enum);
    const size_t height = ock_max(1, VALUES_AT_ONCE / array->extents[1]);
    for (size_t top = 0; array->is_elsewhere && top < array->extents[0]; top += height) {
        const ock_slab slab = {
            .start = {top, 0},
            .extents = {ock_min(height, array->extents[0] - top), array->extents[1]}};
        const double *values = NULL;
        ock_error unused; /* reading the columns reports it */
        if (ock_slab_read(file, array, slab, &values, &unused) != OCK_OK)
            return 0;
        hash =
            XXH3_64bits_withSeed(values, slab.extents[0] * slab.extents[1] * sizeof *values, hash);
    }
    return hash;
}
