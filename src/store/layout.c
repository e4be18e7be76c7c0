#include "store/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const ock_type_words[OCK_TEXT + 1] = {
    [OCK_REAL] = "real", [OCK_INTEGER] = "integer", [OCK_FLAG] = "flag", [OCK_TEXT] = "text"};

void ock_hid_release(hid_t *id)
{
    if (*id >= 0)
        H5Idec_ref(*id);
    *id = H5I_INVALID_HID;
}

hid_t ock_file_access(void)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* HDF5 never changes a file under its final name, and many cluster disks have no locks. */
    H5Pset_file_locking(access, false, true);
    return access;
}

void ock_escape_name(ock_buffer *link, const char *name)
{
    if (!*name)
        ock_buffer_put(link, "%", 1);
    for (const char *c = name; *c; c++) {
        if (*c == '/' || *c == '%' || (*c == '.' && c == name))
            ock_buffer_print(link, "%%%02X", (unsigned)*c);
        else
            ock_buffer_put(link, c, 1);
    }
}

void ock_unescape_name(ock_buffer *name, const char *link)
{
    for (const char *c = link; *c; c++) {
        if (*c != '%') {
            ock_buffer_put(name, c, 1);
        } else if (c[1] && c[2]) {
            const char digits[] = {c[1], c[2], '\0'};
            const char meant = (char)strtol(digits, NULL, 16);
            OCK_PUT(name, meant);
            c += 2;
        }
    }
}

hid_t ock_text_type(size_t width)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, width);
    H5Tset_cset(type, H5T_CSET_UTF8);
    H5Tset_strpad(type, width == H5T_VARIABLE ? H5T_STR_NULLTERM : H5T_STR_NULLPAD);
    return type;
}

static bool set_attribute(hid_t owner, const char *name, hid_t type, const void *value)
{
    OCK_HID space = H5Screate(H5S_SCALAR);
    OCK_HID attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, value) >= 0;
}

bool ock_set_text_attribute(hid_t owner, const char *name, const char *text)
{
    OCK_HID type = ock_text_type(H5T_VARIABLE);
    return set_attribute(owner, name, type, &text);
}

bool ock_set_integer_attribute(hid_t owner, const char *name, int value)
{
    return set_attribute(owner, name, H5T_NATIVE_INT, &value);
}

bool ock_set_word_attribute(hid_t owner, const char *name, uint64_t value)
{
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, value);
    return ock_set_text_attribute(owner, name, digits);
}

static bool get_attribute(hid_t owner, const char *name, hid_t type, void *value)
{
    OCK_HID attribute = H5Aopen(owner, name, H5P_DEFAULT);
    OCK_HID space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
}

bool ock_get_text_attribute(hid_t owner, const char *name, ock_buffer *text)
{
    OCK_HID type = ock_text_type(H5T_VARIABLE);
    char *value = NULL;
    const bool found = get_attribute(owner, name, type, &value);
    if (value)
        ock_buffer_put(text, value, strlen(value));
    H5free_memory(value);
    return found && !text->failed;
}

bool ock_get_integer_attribute(hid_t owner, const char *name, int *value)
{
    return get_attribute(owner, name, H5T_NATIVE_INT, value);
}

bool ock_get_word_attribute(hid_t owner, const char *name, uint64_t *value)
{
    OCK_SCOPED(ock_buffer, digits);
    const bool found = ock_get_text_attribute(owner, name, &digits);
    *value = strtoull(ock_buffer_text(&digits), NULL, 16);
    return found;
}
