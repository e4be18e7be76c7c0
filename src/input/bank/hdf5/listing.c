/* Finds the arrays of an HDF5 file. The groups that stand for arrays are those of anndata's
 * "On-disk format"; 10x Genomics stores a sparse matrix in much the same way. */
#include "input/bank/hdf5/library.h"

typedef struct {
    ock_buffer *arrays;
    ock_arena *arena;
    const char *composite; /* the last group that stood for an array */
} listing;

ock_attribute ock_text_attribute(hid_t object, const char *name)
{
    ock_attribute found = {""};
    OCK_SCOPED(ock_handle, attribute);
    OCK_SCOPED(ock_handle, type);
    OCK_SCOPED(ock_handle, space);
    if (H5Aexists(object, name) <= 0)
        return found;
    attribute.id = H5Aopen(object, name, H5P_DEFAULT);
    type.id = H5Aget_type(attribute.id);
    space.id = H5Aget_space(attribute.id);
    if (H5Tget_class(type.id) != H5T_STRING || H5Sget_simple_extent_npoints(space.id) != 1)
        return found;
    char *text = NULL;
    if (H5Tis_variable_str(type.id) > 0 && H5Aread(attribute.id, type.id, (void *)&text) >= 0)
        snprintf(found.text, sizeof found.text, "%s", text ? text : "");
    else if (H5Tis_variable_str(type.id) == 0 && H5Tget_size(type.id) < sizeof found.text)
        H5Aread(attribute.id, type.id, found.text);
    H5free_memory(text);
    return found;
}

/* False unless it is a dataset of numbers or text with one or two dimensions. */
static bool describe_dataset(hid_t place, const char *path, ock_array *array)
{
    OCK_SCOPED(ock_handle, dataset);
    OCK_SCOPED(ock_handle, type);
    OCK_SCOPED(ock_handle, space);
    OCK_SCOPED(ock_handle, layout);
    if ((dataset.id = H5Dopen2(place, path, H5P_DEFAULT)) < 0)
        return false;
    type.id = H5Dget_type(dataset.id);
    space.id = H5Dget_space(dataset.id);
    layout.id = H5Dget_create_plist(dataset.id);
    const H5T_class_t class = H5Tget_class(type.id);
    const int rank = H5Sget_simple_extent_ndims(space.id);
    if ((rank != 1 && rank != 2) ||
        (class != H5T_INTEGER && class != H5T_FLOAT && class != H5T_ENUM && class != H5T_STRING) ||
        strcmp(ock_text_attribute(dataset.id, "MATLAB_class").text, "char") == 0)
        return false;
    hsize_t extents[2] = {0, 1}, chunk[2] = {0, 0};
    H5Sget_simple_extent_dims(space.id, extents, NULL);
    if (H5Pget_layout(layout.id) == H5D_CHUNKED)
        H5Pget_chunk(layout.id, 2, chunk);
    *array = (ock_array){.extents = {extents[0], extents[1]},
                         .chunk = {chunk[0], chunk[1]},
                         .is_text = class == H5T_STRING,
                         .is_elsewhere = H5Pget_layout(layout.id) == H5D_VIRTUAL ||
                                         H5Pget_external_count(layout.id) > 0,
                         .is_int8 = class == H5T_INTEGER && H5Tget_size(type.id) == 1,
                         .is_enum = class == H5T_ENUM};
    return true;
}

static bool read_shape(hid_t group, size_t *extents)
{
    OCK_SCOPED(ock_handle, holder);
    OCK_SCOPED(ock_handle, space);
    const char *name = H5Aexists(group, "shape") > 0 ? "shape" : "h5sparse_shape";
    const bool is_attribute = H5Aexists(group, name) > 0;
    holder.id =
        is_attribute ? H5Aopen(group, name, H5P_DEFAULT) : H5Dopen2(group, "shape", H5P_DEFAULT);
    space.id = is_attribute ? H5Aget_space(holder.id) : H5Dget_space(holder.id);
    return H5Sget_simple_extent_npoints(space.id) == 2 &&
           (is_attribute ? H5Aread(holder.id, H5T_NATIVE_ULONG, extents)
                         : H5Dread(holder.id, H5T_NATIVE_ULONG, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                   extents)) >= 0;
}

/* `entries` is SIZE_MAX if the matrix's parts do not fit together. */
static bool describe_sparse(hid_t group, ock_array *array)
{
    ock_attribute format = ock_text_attribute(group, "encoding-type");
    if (!format.text[0])
        format = ock_text_attribute(group, "h5sparse_format");
    const bool by_rows = strncmp(format.text, "csr", 3) == 0;
    const bool is_declared = by_rows || strncmp(format.text, "csc", 3) == 0;
    ock_array data = {0}, indices = {0}, indptr = {0};
    *array = (ock_array){.is_sparse = true, .extents = {1, 1}};
    const bool is_whole =
        read_shape(group, array->extents) && describe_dataset(group, "data", &data) &&
        describe_dataset(group, "indices", &indices) && describe_dataset(group, "indptr", &indptr);
    array->major_axis = is_declared ? !by_rows : indptr.extents[0] == array->extents[1] + 1;
    const bool fits = is_whole && data.extents[0] == indices.extents[0] &&
                      indptr.extents[0] == array->extents[array->major_axis] + 1;
    array->entries = fits ? data.extents[0] : SIZE_MAX;
    return is_whole || is_declared;
}

static bool describe_group(hid_t group, ock_array *array)
{
    const ock_attribute encoding = ock_text_attribute(group, "encoding-type");
    if (strncmp(encoding.text, "nullable-", strlen("nullable-")) == 0)
        return describe_dataset(group, "values", array);
    if (H5Lexists(group, "categories", H5P_DEFAULT) <= 0 ||
        !describe_dataset(group, "codes", array))
        return describe_sparse(group, array);
    array->is_text = array->is_categorical = true;
    return true;
}

static bool is_index(hid_t root, const char *path, ock_arena *arena)
{
    const char *slash = strrchr(path, '/');
    const char *parent = slash ? ock_arena_string(arena, path, (size_t)(slash - path)) : NULL;
    OCK_SCOPED(ock_handle, group);
    if (!parent || (group.id = H5Gopen2(root, parent, H5P_DEFAULT)) < 0)
        return false;
    const ock_attribute index = ock_text_attribute(group.id, "_index");
    return strcmp(index.text[0] ? index.text : "_index", slash + 1) == 0;
}

/* MATLAB keeps the contents of cells in "#refs#", and anndata 0.7 levels in "__categories". */
static bool is_part(const listing *list, const char *path)
{
    const size_t length = list->composite ? strlen(list->composite) : 0;
    const char *member = length && !strncmp(path, list->composite, length) && path[length] == '/'
                             ? path + length
                             : "";
    return strstr(path, "#refs#/") || strstr(path, "/__categories/") ||
           (*member &&
            strstr("/data/ /indices/ /indptr/ /shape/ /codes/ /categories/ /values/ /mask/",
                   member));
}

/* Links to other files are not followed. */
static herr_t list_array(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
    listing *list = context;
    ock_isolated_allow(OCK_PATIENCE_SECONDS);
    if (link->type != H5L_TYPE_HARD || is_part(list, path))
        return 0;
    OCK_SCOPED(ock_handle, object);
    if ((object.id = H5Oopen(root, path, H5P_DEFAULT)) < 0)
        return -1;
    ock_array array;
    const bool is_group = H5Iget_type(object.id) == H5I_GROUP;
    if (!(is_group ? describe_group(object.id, &array) : describe_dataset(root, path, &array)))
        return 0;
    array.path = ock_arena_string(list->arena, path, strlen(path));
    array.is_index = is_index(root, path, list->arena);
    list->composite = is_group ? array.path : list->composite;
    if (array.extents[0] > 0 && array.extents[1] > 0)
        OCK_PUT(list->arrays, array);
    return 0;
}

ock_status ock_list_arrays(hid_t file, ock_arena *arena, ock_buffer *arrays, ock_error *error)
{
    listing list = {.arrays = arrays, .arena = arena};
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_array, &list) < 0)
        return ock_hdf5_refuse(error);
    return arena->failed || arrays->failed ? OCK_NO_MEMORY(error) : OCK_OK;
}
