#include "input/bank/hdf5_file.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/dictionary.h"

void ock_handle_free(ock_handle *handle)
{
    if (handle->id > 0)
        H5Idec_ref(handle->id);
    handle->id = 0;
}

void ock_hdf5_file_free(ock_hdf5_file *file)
{
    ock_handle_free(&file->file);
    ock_arena_free(&file->arena);
}

static herr_t take_cause(unsigned depth, const H5E_error2_t *entry, void *error)
{
    if (depth == 0)
        ock_error_set(error, "%s; copy or write the file again", entry->desc);
    return 0;
}

ock_status ock_hdf5_refuse(const char *name, ock_error *error)
{
    ock_error_set(error, "it is damaged; copy or write the file again");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_cause, error);
    ock_error_prefix(error, "cannot read %s as HDF5: ", name);
    return OCK_FAILED;
}

typedef struct {
    ock_buffer arrays;
    ock_arena *arena;
} listing;

/* Links to other files are not followed. */
static herr_t list_array(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
    listing *list = context;
    OCK_SCOPED(ock_handle, dataset);
    OCK_SCOPED(ock_handle, type);
    OCK_SCOPED(ock_handle, space);
    if (link->type != H5L_TYPE_HARD || (dataset.id = H5Dopen2(root, path, H5P_DEFAULT)) < 0)
        return 0;
    type.id = H5Dget_type(dataset.id);
    space.id = H5Dget_space(dataset.id);
    const H5T_class_t class = H5Tget_class(type.id);
    const int rank = H5Sget_simple_extent_ndims(space.id);
    if ((rank != 1 && rank != 2) ||
        (class != H5T_INTEGER && class != H5T_FLOAT && class != H5T_ENUM && class != H5T_STRING))
        return 0;
    hsize_t extents[2] = {0, 1};
    H5Sget_simple_extent_dims(space.id, extents, NULL);
    const ock_array array = {ock_arena_string(list->arena, path, strlen(path)),
                             class == H5T_STRING,
                             {extents[0], extents[1]}};
    if (extents[0] > 0 && extents[1] > 0)
        OCK_PUT(&list->arrays, array);
    return 0;
}

ock_status ock_hdf5_file_open(const char *path, ock_hdf5_file *file, ock_error *error)
{
    if (access(path, R_OK) != 0)
        return OCK_FAIL(error, "cannot open %s: %s", path, strerror(errno));
    OCK_SCOPED(ock_handle, settings);
    settings.id = H5Pcreate(H5P_FILE_ACCESS);
    /* The sieve would read whole rows to get a few columns. */
    H5Pset_sieve_buf_size(settings.id, 0);
    H5Pset_file_locking(settings.id, false, true);
    file->name = path;
    file->file.id = H5Fopen(path, H5F_ACC_RDONLY, settings.id);
    if (file->file.id < 0)
        return ock_hdf5_refuse(path, error);
    listing list = {.arena = &file->arena};
    const herr_t outcome = H5Lvisit(file->file.id, H5_INDEX_NAME, H5_ITER_INC, list_array, &list);
    file->count = list.arrays.size / sizeof(ock_array);
    file->arrays = ock_arena_copy(&file->arena, list.arrays.data, file->count, sizeof(ock_array));
    file->arena.failed |= list.arrays.failed;
    ock_buffer_free(&list.arrays);
    OCK_CHECK_MEMORY(&file->arena, error);
    return outcome < 0 ? ock_hdf5_refuse(path, error) : OCK_OK;
}

size_t ock_array_length(const ock_array *array)
{
    const size_t *extents = array->extents;
    return extents[1] == 1 ? extents[0] : extents[0] == 1 ? extents[1] : 0;
}

bool ock_hdf5_read_numbers(hid_t dataset, hid_t memory, hid_t selection, size_t count,
                           double *values)
{
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, selection, H5P_DEFAULT, values) < 0)
        return false;
    OCK_SCOPED(ock_handle, type);
    type.id = H5Dget_type(dataset);
    if (H5Tget_class(type.id) == H5T_INTEGER && H5Tget_size(type.id) == sizeof(int32_t))
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] == INT32_MIN ? NAN : values[i];
    return true;
}

static void add_text(const char *text, size_t length, ock_dictionary *seen, ock_table *table,
                     ock_field *field, size_t row)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    length = length == 2 && strncmp(text, "NA", 2) == 0 ? 0 : length; /* as R writes it */
    const size_t known = seen->count;
    const size_t number = length ? ock_dictionary_add(seen, text, length) : 0;
    table->failed |= seen->failed;
    field->values[row] = !length          ? NAN
                         : number < known ? (double)number
                                          : ock_field_add_label(table, field, text, length);
}

static ock_status read_texts(const ock_hdf5_file *file, hid_t dataset, ock_table *table,
                             ock_field *field, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_dictionary, seen);
    OCK_SCOPED(ock_handle, type);
    type.id = H5Dget_type(dataset);
    const bool varies = H5Tis_variable_str(type.id) > 0;
    const size_t size = varies ? sizeof(char *) : H5Tget_size(type.id);
    void *texts = ock_arena_alloc(&scratch, table->rows, size);
    OCK_CHECK_MEMORY(&scratch, error);
    if (H5Dread(dataset, type.id, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts) < 0)
        return ock_hdf5_refuse(file->name, error);
    for (size_t row = 0; row < table->rows; row++) {
        char *text = varies ? ((char **)texts)[row] : (char *)texts + row * size;
        const size_t length = !text ? 0 : varies ? strlen(text) : strnlen(text, size);
        add_text(text, length, &seen, table, field, row);
        if (varies)
            H5free_memory(text);
    }
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}

/* R's factors and logicals, and NumPy's booleans, are enumerations: their names are the values. */
static void name_members(hid_t type, ock_table *table, ock_field *field)
{
    OCK_SCOPED(ock_dictionary, seen);
    OCK_SCOPED(ock_handle, base);
    base.id = H5Tget_super(type);
    field->type = OCK_TEXT;
    for (size_t row = 0; row < table->rows; row++) {
        double member[2] = {field->values[row]}; /* room for any integer */
        char name[256] = "";
        const bool is_named =
            H5Tget_size(base.id) <= sizeof member &&
            H5Tconvert(H5T_NATIVE_DOUBLE, base.id, 1, member, NULL, H5P_DEFAULT) >= 0 &&
            H5Tenum_nameof(type, member, name, sizeof name - 1) >= 0;
        add_text(name, is_named ? strlen(name) : 0, &seen, table, field, row);
    }
}

ock_status ock_array_read(const ock_hdf5_file *file, const ock_array *array, const char *name,
                          ock_table *table, ock_error *error)
{
    ock_field *field = ock_table_add_field(table, name, array->is_text ? OCK_TEXT : OCK_REAL, NULL);
    if (!field)
        return OCK_NO_MEMORY(error);
    OCK_SCOPED(ock_handle, dataset);
    dataset.id = H5Dopen2(file->file.id, array->path, H5P_DEFAULT);
    if (array->is_text)
        return read_texts(file, dataset.id, table, field, error);
    if (!ock_hdf5_read_numbers(dataset.id, H5S_ALL, H5S_ALL, table->rows, field->values))
        return ock_hdf5_refuse(file->name, error);
    OCK_SCOPED(ock_handle, type);
    type.id = H5Dget_type(dataset.id);
    if (H5Tget_class(type.id) == H5T_ENUM)
        name_members(type.id, table, field);
    OCK_CHECK_MEMORY(table, error);
    return OCK_OK;
}
