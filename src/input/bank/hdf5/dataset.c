/* Opens a dataset, and checks that the library has all it needs to read it. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/util.h"
#include "hdf5/lock.h"
#include "input/bank/hdf5/library.h"

enum { MOST_VIRTUAL_DEPTH = 8 };

static herr_t take_cause(unsigned depth, const H5E_error2_t *entry, void *error)
{
    if (depth == 0)
        ock_error_set(error, "%s; copy or write the file again", entry->desc);
    return 0;
}

ock_status ock_hdf5_refuse(ock_error *error)
{
    ock_error_set(error, "it is damaged; copy or write the file again");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_cause, error);
    return OCK_FAILED;
}

static ock_status check_filters(hid_t layout, ock_error *error)
{
    for (int f = 0; f < H5Pget_nfilters(layout); f++) {
        char filter[64] = "";
        const H5Z_filter_t id =
            H5Pget_filter2(layout, (unsigned)f, NULL, NULL, NULL, sizeof filter, filter, NULL);
        if (H5Zfilter_avail(id) <= 0)
            return OCK_FAIL(error,
                            "it is compressed with the filter \"%s\", which this HDF5 library "
                            "lacks; write it with gzip, or set HDF5_PLUGIN_PATH",
                            filter);
    }
    return OCK_OK;
}

/* The library reads zeros past the end of a raw file that holds a dataset's values. It reports a
 * file that is absent. */
static ock_status check_raw_files(hid_t dataset, hid_t layout, ock_error *error)
{
    hsize_t left = H5Dget_storage_size(dataset);
    for (int f = 0; left > 0 && f < H5Pget_external_count(layout); f++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        struct stat status;
        H5Pget_external(layout, (unsigned)f, sizeof name - 1, name, &offset, &size);
        size = size < left ? size : left;
        left -= size;
        if (stat(name, &status) == 0 && (hsize_t)status.st_size < (hsize_t)offset + size)
            return OCK_FAIL(error, "its values are in %s, which is truncated; copy it again", name);
    }
    return OCK_OK;
}

static hid_t open_in(const char *folder, size_t length, const char *name)
{
    OCK_SCOPED(ock_buffer, path);
    ock_buffer_print(&path, "%.*s%s%s", (int)length, folder, length ? "/" : "", name);
    OCK_SCOPED(ock_handle, settings);
    settings.id = H5Pcreate(H5P_FILE_ACCESS);
    return ock_hdf5_open_to_read(ock_buffer_text(&path), settings.id);
}

/* Looks where the library does, in the order that H5Pset_virtual documents. */
static hid_t open_source_file(hid_t dataset, const char *name)
{
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(dataset);
    hid_t file = name[0] == '/' ? open_in("", 0, name) : -1;
    name = name[0] == '/' ? strrchr(name, '/') + 1 : name;
    for (const char *prefix = getenv("HDF5_VDS_PREFIX"); file < 0 && prefix && *prefix;) {
        const size_t length = strcspn(prefix, ":");
        file = open_in(prefix, length, name);
        prefix += length + (prefix[length] == ':');
    }
    char own[2][PATH_MAX] = {"", ""};
    H5Fget_name(dataset, own[0], PATH_MAX);
    const size_t places = realpath(own[0], own[1]) ? 2 : 1;
    for (size_t i = 0; file < 0 && i < places; i++) {
        const char *slash = strrchr(own[i], '/');
        file = open_in(own[i], slash ? (size_t)(slash - own[i]) : 0, name);
        file = file < 0 ? open_in("", 0, name) : file;
    }
    return file;
}

/* The library reads a virtual dataset's missing sources as its fill value, with no error. A name
 * with "%" is a pattern for however many files there are. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static ock_status check_readable(hid_t dataset, size_t depth, ock_error *error)
{
    OCK_SCOPED(ock_handle, layout);
    if ((layout.id = H5Dget_create_plist(dataset)) < 0 || depth > MOST_VIRTUAL_DEPTH)
        return ock_hdf5_refuse(error);
    size_t sources = 0;
    if (H5Pget_layout(layout.id) == H5D_VIRTUAL)
        H5Pget_virtual_count(layout.id, &sources);
    for (size_t s = 0; s < sources; s++) {
        char name[PATH_MAX] = "", path[PATH_MAX] = "";
        H5Pget_virtual_filename(layout.id, s, name, sizeof name - 1);
        H5Pget_virtual_dsetname(layout.id, s, path, sizeof path - 1);
        if (strchr(name, '%') || strchr(path, '%'))
            continue;
        OCK_SCOPED(ock_handle, file);
        OCK_SCOPED(ock_handle, source);
        file.id = open_source_file(dataset, name);
        if ((source.id = H5Dopen2(file.id, path, H5P_DEFAULT)) < 0)
            return OCK_FAIL(error,
                            "it is virtual, and its source \"%s\" in %s cannot be opened; put that "
                            "file back",
                            path, name);
        OCK_TRY(check_readable(source.id, depth + 1, error));
    }
    OCK_TRY(check_raw_files(dataset, layout.id, error));
    return check_filters(layout.id, error);
}

ock_status ock_dataset_open(hid_t place, const char *path, ock_handle *dataset, ock_error *error)
{
    if ((dataset->id = H5Dopen2(place, path, H5P_DEFAULT)) < 0)
        return ock_hdf5_refuse(error);
    const ock_status status = check_readable(dataset->id, 0, error);
    if (status != OCK_OK)
        ock_handle_free(dataset);
    return status;
}
