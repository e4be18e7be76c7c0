#include "store/additions.h"

#include "base/arena.h"
#include "store/layout.h"

/* What write.c puts in the root. */
enum { OWN_MEMBERS = 2, OWN_ATTRIBUTES = 5 };

uint64_t ock_additions_room(const char *path)
{
    OCK_LOCK_HDF5();
    OCK_HID access = ock_file_access();
    OCK_HID file = ock_hdf5_open_to_read(path, access);
    OCK_HID further = H5Aopen_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, OWN_ATTRIBUTES,
                                     H5P_DEFAULT, H5P_DEFAULT);
    H5G_info_t root;
    hsize_t size = 0;
    if (H5Gget_info(file, &root) >= 0 && (root.nlinks > OWN_MEMBERS || further >= 0))
        H5Fget_filesize(file, &size);
    return size;
}

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *info, void *context)
{
    (void)info;
    const hid_t to = *(const hid_t *)context;
    if (H5Aexists(to, name) > 0)
        return 0;
    OCK_SCOPED(ock_arena, scratch);
    OCK_HID source = H5Aopen(from, name, H5P_DEFAULT);
    OCK_HID stored_type = H5Aget_type(source);
    OCK_HID type = H5Tcopy(stored_type);
    OCK_HID space = H5Aget_space(source);
    OCK_HID copy = H5Acreate2(to, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    if (copy < 0 || count <= 0)
        return copy < 0 ? -1 : 0;
    void *values = ock_arena_alloc(&scratch, (size_t)count, H5Tget_size(type));
    if (!values || H5Aread(source, type, values) < 0)
        return -1;
    const herr_t status = H5Awrite(copy, type, values);
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, values);
    return status;
}

static herr_t copy_member(hid_t from, const char *name, const H5L_info_t *info, void *context)
{
    const hid_t to = *(const hid_t *)context;
    if (H5Lexists(to, name, H5P_DEFAULT) > 0)
        return 0;
    if (info->type == H5L_TYPE_HARD)
        return H5Ocopy(from, name, to, name, H5P_DEFAULT, H5P_DEFAULT);
    OCK_SCOPED(ock_arena, scratch);
    char *target = OCK_NEW(&scratch, char, info->u.val_size);
    if (!target || H5Lget_val(from, name, target, info->u.val_size, H5P_DEFAULT) < 0)
        return -1;
    return info->type == H5L_TYPE_SOFT ? H5Lcreate_soft(target, to, name, H5P_DEFAULT, H5P_DEFAULT)
                                       : H5Lcreate_ud(to, name, info->type, target,
                                                      info->u.val_size, H5P_DEFAULT, H5P_DEFAULT);
}

bool ock_copy_additions(const char *path, hid_t file)
{
    OCK_HID access = ock_file_access();
    OCK_HID source = ock_hdf5_open_to_read(path, access);
    return H5Aiterate2(source, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_attribute, &file) >= 0 &&
           H5Literate(source, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_member, &file) >= 0;
}
