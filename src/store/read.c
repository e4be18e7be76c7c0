#include "store/result_file.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/names.h"
#include "base/util.h"
#include "hdf5/isolated.h"
#include "store/files.h"
#include "store/hash.h"
#include "store/layout.h"
#include "store/seal.h"

/* Deflate, which h5repack may have applied, shrinks data by about this much at most. */
static const double most_compression = 1100;

typedef struct {
    ock_result *result;
    ock_table *table;
    double bytes_left; /* a damaged length must not be believed */
} reading;

static double add_text(ock_table *table, ock_field *field, const char *text, size_t length,
                       const char *missing)
{
    if (missing && length == strlen(missing) && memcmp(text, missing, length) == 0)
        return NAN;
    return ock_field_add_label(table, field, text, length);
}

static bool read_long_text(hid_t dataset, ock_table *table, ock_field *field, const char *missing)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_HID type = ock_text_type(H5T_VARIABLE);
    char **texts = OCK_NEW(&scratch, char *, table->rows);
    if (!texts || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, texts) < 0)
        return false;
    for (size_t row = 0; row < table->rows; row++) {
        const char *text = texts[row] ? texts[row] : "";
        field->values[row] = add_text(table, field, text, strlen(text), missing);
        H5free_memory(texts[row]);
    }
    return true;
}

static bool read_padded_text(hid_t dataset, size_t width, ock_table *table, ock_field *field,
                             const char *missing)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_HID type = ock_text_type(width);
    char *cells = ock_arena_alloc(&scratch, table->rows, width);
    if (!cells || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) < 0)
        return false;
    for (size_t row = 0; row < table->rows; row++) {
        const char *text = cells + row * width;
        field->values[row] = add_text(table, field, text, strnlen(text, width), missing);
    }
    return true;
}

static bool read_values(hid_t dataset, hid_t stored, ock_table *table, ock_field *field)
{
    if (field->type != OCK_TEXT)
        return H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, field->values) >=
               0;
    OCK_SCOPED(ock_buffer, marker);
    const char *missing =
        ock_get_text_attribute(dataset, "missing", &marker) ? ock_buffer_text(&marker) : NULL;
    return H5Tis_variable_str(stored) > 0
               ? read_long_text(dataset, table, field, missing)
               : read_padded_text(dataset, H5Tget_size(stored), table, field, missing);
}

static bool read_type(hid_t dataset, ock_type *type)
{
    OCK_SCOPED(ock_buffer, word);
    ock_get_text_attribute(dataset, "type", &word);
    const ock_names words = {OCK_COUNT(ock_type_words), ock_type_words};
    const size_t found = ock_names_find(words, ock_buffer_text(&word));
    *type = found == OCK_NONE ? OCK_REAL : (ock_type)found;
    return found != OCK_NONE;
}

static herr_t read_field(hid_t group, const char *link, const H5L_info_t *info, void *context)
{
    reading *r = context;
    if (info->type != H5L_TYPE_HARD)
        return -1;
    OCK_HID dataset = H5Dopen2(group, link, H5P_DEFAULT);
    OCK_HID space = H5Dget_space(dataset);
    OCK_HID stored = H5Dget_type(dataset);
    ock_type type = OCK_REAL;
    if (H5Sget_simple_extent_ndims(space) != 1 || !read_type(dataset, &type))
        return -1;
    const size_t rows = (size_t)H5Sget_simple_extent_npoints(space);
    r->bytes_left -= (double)rows * (double)ock_max(H5Tget_size(stored), sizeof(double));
    if (r->table->field_count == 0)
        r->table->rows = r->table->capacity = rows;
    if (r->bytes_left < 0 || rows != r->table->rows)
        return -1;
    OCK_SCOPED(ock_buffer, name);
    ock_unescape_name(&name, link);
    ock_field *field = ock_table_add_field(r->table, ock_buffer_text(&name), type, NULL);
    return field && (rows == 0 || read_values(dataset, stored, r->table, field)) ? 0 : -1;
}

static herr_t read_table(hid_t parent, const char *link, const H5L_info_t *info, void *context)
{
    reading *r = context;
    if (info->type != H5L_TYPE_HARD || r->result->table_count == OCK_MAX_TABLES)
        return -1;
    OCK_SCOPED(ock_buffer, name);
    ock_unescape_name(&name, link);
    r->table = ock_result_add(r->result, ock_buffer_text(&name));
    OCK_HID group = H5Gopen2(parent, link, H5P_DEFAULT);
    return H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, read_field, r);
}

static bool read_tables(hid_t file, const char *folder, reading *r)
{
    OCK_HID group = H5Gopen2(file, folder, H5P_DEFAULT);
    return H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, read_table, r) >= 0;
}

static bool read_contents(hid_t file, ock_result *result)
{
    hsize_t size = 0;
    H5Fget_filesize(file, &size);
    reading r = {.result = result, .bytes_left = most_compression * (double)size};
    OCK_HID private = H5Gopen2(file, "private", H5P_DEFAULT);
    uint64_t checksum = 0;
    return ock_get_text_attribute(private, "text", &result->text) &&
           ock_get_word_attribute(private, "checksum", &checksum) &&
           read_tables(file, "tables", &r) && read_tables(file, "private", &r) &&
           checksum == ock_hash_result(result, 1);
}

static ock_status damaged(const char *path, ock_error *error)
{
    return OCK_FAIL(error, "%s is damaged or has been edited; run its job again with --overwrite",
                    path);
}

static ock_status foreign(const char *path, ock_error *error)
{
    return OCK_FAIL(error, "%s is not an Ockham result file; make one with -o FILE.h5", path);
}

static ock_status read_header(hid_t file, const char *path, ock_file_header *header,
                              ock_error *error)
{
    OCK_SCOPED(ock_buffer, version);
    int format = 0, complete = 0;
    if (!ock_get_integer_attribute(file, "format_version", &format) ||
        !ock_get_text_attribute(file, "ockham_version", &version))
        return foreign(path, error);
    if (format > OCK_FORMAT_VERSION)
        return OCK_FAIL(error,
                        "%s has format version %d, and this Ockham reads up to %d; upgrade it",
                        path, format, OCK_FORMAT_VERSION);
    *header = (ock_file_header){.same_version = !strcmp(ock_buffer_text(&version), OCK_VERSION)};
    snprintf(header->version, sizeof header->version, "%s", ock_buffer_text(&version));
    OCK_HID private = H5Gopen2(file, "private", H5P_DEFAULT);
    if (format < 1 || !ock_get_integer_attribute(file, "complete", &complete) ||
        !ock_get_word_attribute(file, "inputs_hash", &header->identity.inputs) ||
        !ock_get_word_attribute(private, "job_hash", &header->identity.job))
        return damaged(path, error);
    /* Another program may have added to the file, and put its objects where the journal was. */
    haddr_t end = 0;
    if (!ock_get_word_attribute(private, "journal_offset", &header->journal_offset) ||
        H5Fget_eoa(file, &end) < 0 || end >= header->journal_offset)
        header->journal_offset = INT64_MAX;
    header->complete = complete;
    return OCK_OK;
}

/* Ockham writes no user block, so the file starts with HDF5's signature. */
static bool has_signature(int descriptor)
{
    static const char signature[] = "\x89HDF\r\n\x1A\n";
    char start[sizeof signature] = "";
    return ock_read_at(descriptor, start, strlen(signature), 0) && strcmp(start, signature) == 0;
}

/* With a NULL result, reads only the header. */
static ock_status read_file(const char *path, ock_file_header *header, ock_result *result,
                            ock_error *error)
{
    OCK_HID access = ock_file_access();
    OCK_HID file = ock_hdf5_open_to_read(path, access);
    if (file < 0)
        return damaged(path, error);
    OCK_TRY(read_header(file, path, header, error));
    if (!result)
        return OCK_OK;
    const bool intact = ock_get_text_attribute(file, "job", &result->job) &&
                        (!header->complete || read_contents(file, result));
    OCK_TRY(ock_result_check_memory(result, error));
    result->complete = header->complete;
    return intact ? OCK_OK : damaged(path, error);
}

typedef struct {
    const char *path;
    double seconds;
    bool whole;
} trial;

static ock_status serve_trial(ock_isolated *link, void *state, const void *request,
                              ock_error *error)
{
    (void)link, (void)state;
    const trial *asked = request;
    OCK_SCOPED(ock_result, result);
    ock_file_header header;
    ock_isolated_allow(asked->seconds);
    return read_file(asked->path, &header, asked->whole ? &result : NULL, error);
}

/* A file without a seal may crash the library, so a child process reads it first. */
static ock_status try_in_child(const char *path, double bytes, bool whole, ock_error *error)
{
    static const double least_seconds = 5, seconds_per_byte = 1e-5; /* only a loop needs more */
    OCK_SCOPED(ock_isolated, child);
    const trial asked = {path, least_seconds + seconds_per_byte * bytes, whole};
    ock_reader unused;
    OCK_TRY(ock_isolated_start(&child, serve_trial, NULL, error));
    return ock_isolated_ask(&child, &asked, sizeof asked, path, &unused, error);
}

static ock_status check_file(const char *path, bool whole, ock_error *error)
{
    OCK_DESCRIPTOR probe = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat about;
    if (probe < 0 || fstat(probe, &about) != 0)
        return OCK_FAIL(error, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode) || !has_signature(probe))
        return foreign(path, error);
    if (!ock_seal_is_intact(probe, (uint64_t)about.st_size))
        return damaged(path, error);
    return ock_seal_is_present(probe, (uint64_t)about.st_size)
               ? OCK_OK
               : try_in_child(path, (double)about.st_size, whole, error);
}

ock_status ock_store_read_header(const char *path, ock_file_header *header, ock_error *error)
{
    OCK_LOCK_HDF5();
    OCK_TRY(check_file(path, false, error));
    return read_file(path, header, NULL, error);
}

ock_status ock_store_read(const char *path, ock_result *result, ock_error *error)
{
    OCK_LOCK_HDF5();
    ock_file_header header;
    OCK_TRY(check_file(path, true, error));
    return read_file(path, &header, result, error);
}
