/* The values of HDF5 arrays, with the missing values and factors of R and anndata. */
#include <math.h>

#include "base/number.h"
#include "input/bank/hdf5/library.h"

/* NaN if it cannot be found. */
static double member_value(hid_t type, unsigned member)
{
    OCK_SCOPED(ock_handle, base);
    base.id = H5Tget_super(type);
    double value[2] = {0}; /* room for any integer */
    const bool is_found = H5Tget_size(base.id) <= sizeof value &&
                          H5Tget_member_value(type, member, value) >= 0 &&
                          H5Tconvert(base.id, H5T_NATIVE_DOUBLE, 1, value, NULL, H5P_DEFAULT) >= 0;
    return is_found ? value[0] : NAN;
}

/* The number that stands for NA, or NaN. R's integers use their least value, and so do the bytes
 * in which rhdf5 stores logicals; hdf5r gives an enumeration a member NA. */
static double missing_code(hid_t dataset)
{
    OCK_SCOPED(ock_handle, type);
    type.id = H5Dget_type(dataset);
    if (H5Tget_class(type.id) == H5T_ENUM) {
        const int member = H5Tget_member_index(type.id, "NA");
        return member < 0 ? NAN : member_value(type.id, (unsigned)member);
    }
    if (H5Tget_class(type.id) != H5T_INTEGER)
        return NAN;
    const size_t size = H5Tget_size(type.id);
    if (size == 1 && strcmp(ock_text_attribute(dataset, "storage.mode").text, "logical") == 0)
        return H5Tget_sign(type.id) == H5T_SGN_NONE ? UINT8_MAX : INT8_MIN;
    return size == sizeof(int32_t) ? INT32_MIN : size == sizeof(int64_t) ? -0x1p63 : NAN;
}

static size_t length_of(hid_t dataset)
{
    OCK_SCOPED(ock_handle, space);
    space.id = H5Dget_space(dataset);
    const hssize_t count = H5Sget_simple_extent_npoints(space.id);
    return count > 0 ? (size_t)count : 0;
}

static ock_status check_length(hid_t dataset, size_t count, ock_error *error)
{
    return length_of(dataset) == count
               ? OCK_OK
               : OCK_FAIL(error, "its parts differ in length; copy or write the file again");
}

ock_status ock_dataset_numbers(hid_t dataset, const ock_slab *slab, size_t count, double *values,
                               ock_error *error)
{
    OCK_SCOPED(ock_handle, selection);
    OCK_SCOPED(ock_handle, memory);
    memory.id = selection.id = H5S_ALL;
    if (slab) {
        const hsize_t start[H5S_MAX_RANK] = {slab->start[0], slab->start[1]};
        const hsize_t extents[H5S_MAX_RANK] = {slab->extents[0], slab->extents[1]};
        selection.id = H5Dget_space(dataset);
        memory.id = H5Screate_simple(H5Sget_simple_extent_ndims(selection.id), extents, NULL);
        if (H5Sselect_hyperslab(selection.id, H5S_SELECT_SET, start, NULL, extents, NULL) < 0)
            return ock_hdf5_refuse(error);
    } else {
        OCK_TRY(check_length(dataset, count, error));
    }
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, memory.id, selection.id, H5P_DEFAULT, values) < 0)
        return ock_hdf5_refuse(error);
    const double missing = missing_code(dataset);
    if (!isnan(missing))
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] == missing ? NAN : values[i];
    return OCK_OK;
}

/* Adds a block for each text, empty where it is missing. R writes NA for that, but among a factor's
 * levels it is a word like any other. */
static ock_status read_texts(hid_t dataset, bool are_levels, ock_buffer *texts, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_handle, type);
    type.id = H5Dget_type(dataset);
    const bool varies = H5Tis_variable_str(type.id) > 0;
    const size_t count = length_of(dataset), size = varies ? sizeof(char *) : H5Tget_size(type.id);
    void *stored = ock_arena_alloc(&scratch, count, size);
    OCK_CHECK_MEMORY(&scratch, error);
    if (H5Dread(dataset, type.id, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored) < 0)
        return ock_hdf5_refuse(error);
    for (size_t i = 0; i < count; i++) {
        char *text = varies ? ((char **)stored)[i] : (char *)stored + i * size;
        size_t length = !text ? 0 : varies ? strlen(text) : strnlen(text, size);
        while (length > 0 && text[length - 1] == ' ')
            length--;
        const bool is_missing = !are_levels && length == 2 && strncmp(text, "NA", 2) == 0;
        ock_buffer_put_block(texts, text, is_missing ? 0 : length);
        if (varies)
            H5free_memory(text);
    }
    return OCK_OK;
}

/* R's factors and logicals, and NumPy's booleans, are enumerations: their names are the values. */
static void name_members(hid_t type, size_t count, double *values, ock_buffer *texts)
{
    OCK_SCOPED(ock_handle, base);
    base.id = H5Tget_super(type);
    for (size_t i = 0; i < count; i++) {
        double member[2] = {values[i]}; /* room for any integer */
        char name[256] = "";
        const bool is_named =
            !isnan(values[i]) && H5Tget_size(base.id) <= sizeof member &&
            H5Tconvert(H5T_NATIVE_DOUBLE, base.id, 1, member, NULL, H5P_DEFAULT) >= 0 &&
            H5Tenum_nameof(type, member, name, sizeof name - 1) >= 0;
        ock_buffer_put_block(texts, name, is_named ? strlen(name) : 0);
        values[i] = (double)i;
    }
}

static ock_status read_plain(hid_t dataset, size_t count, bool are_levels, double *values,
                             ock_buffer *texts, ock_error *error)
{
    OCK_SCOPED(ock_handle, type);
    type.id = H5Dget_type(dataset);
    if (H5Tget_class(type.id) == H5T_STRING) {
        for (size_t i = 0; i < count; i++)
            values[i] = (double)i;
        return read_texts(dataset, are_levels, texts, error);
    }
    OCK_TRY(ock_dataset_numbers(dataset, NULL, count, values, error));
    if (H5Tget_class(type.id) == H5T_ENUM)
        name_members(type.id, count, values, texts);
    return OCK_OK;
}

/* The codes number the levels from 0, and -1 is missing. Levels that are numbers are spelt out. */
static ock_status read_categorical(hid_t codes, hid_t levels, size_t count, double *values,
                                   ock_buffer *texts, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t level_count = length_of(levels);
    double *numbers = OCK_NEW(&scratch, double, level_count);
    OCK_CHECK_MEMORY(&scratch, error);
    if (level_count > 0)
        OCK_TRY(read_plain(levels, level_count, true, numbers, texts, error));
    const bool are_numbers = texts->size == 0;
    for (size_t level = 0; are_numbers && level < level_count; level++) {
        OCK_SCOPED(ock_buffer, digits);
        ock_put_exact(&digits, numbers[level]);
        ock_buffer_put_block(texts, digits.data, digits.size);
    }
    OCK_TRY(ock_dataset_numbers(codes, NULL, count, values, error));
    for (size_t i = 0; i < count; i++)
        if (values[i] < -1 || values[i] >= (double)level_count)
            return OCK_FAIL(error, "it has the code %g, but %zu categories; write the file again",
                            values[i], level_count);
    return OCK_OK;
}

static ock_status read_nullable(hid_t group, size_t count, double *values, ock_buffer *texts,
                                ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_handle, given);
    OCK_SCOPED(ock_handle, mask);
    double *is_missing = OCK_NEW(&scratch, double, count);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(ock_dataset_open(group, "values", &given, error));
    OCK_TRY(ock_dataset_open(group, "mask", &mask, error));
    OCK_TRY(read_plain(given.id, count, true, values, texts, error));
    OCK_TRY(ock_dataset_numbers(mask.id, NULL, count, is_missing, error));
    for (size_t i = 0; i < count; i++)
        values[i] = is_missing[i] != 0 ? NAN : values[i];
    return OCK_OK;
}

static ock_status read_group(hid_t group, size_t count, double *values, ock_buffer *texts,
                             ock_error *error)
{
    if (H5Lexists(group, "codes", H5P_DEFAULT) <= 0)
        return read_nullable(group, count, values, texts, error);
    OCK_SCOPED(ock_handle, codes);
    OCK_SCOPED(ock_handle, levels);
    OCK_TRY(ock_dataset_open(group, "codes", &codes, error));
    OCK_TRY(ock_dataset_open(group, "categories", &levels, error));
    return read_categorical(codes.id, levels.id, count, values, texts, error);
}

ock_status ock_vector_values(hid_t file, const ock_array *array, double *values, ock_buffer *texts,
                             ock_error *error)
{
    const size_t count = ock_array_length(array);
    OCK_SCOPED(ock_handle, object);
    if ((object.id = H5Gopen2(file, array->path, H5P_DEFAULT)) >= 0)
        return read_group(object.id, count, values, texts, error);
    OCK_TRY(ock_dataset_open(file, array->path, &object, error));
    /* anndata 0.7 kept the levels of obs/NAME in obs/__categories/NAME. */
    OCK_SCOPED(ock_buffer, path);
    OCK_SCOPED(ock_handle, levels);
    const char *name = basename(array->path);
    ock_buffer_print(&path, "%.*s__categories/%s", (int)(name - array->path), array->path, name);
    if ((levels.id = H5Dopen2(file, ock_buffer_text(&path), H5P_DEFAULT)) >= 0)
        return read_categorical(object.id, levels.id, count, values, texts, error);
    return read_plain(object.id, count, false, values, texts, error);
}
