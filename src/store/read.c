#include "store/result_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "hdf5/isolated.h"
#include "store/files.h"
#include "store/layout.h"
#include "store/read_tables.h"
#include "store/seal.h"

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
                            const char *table, ock_error *error)
{
    OCK_HID access = ock_file_access();
    OCK_HID file = ock_hdf5_open_to_read(path, access);
    if (file < 0)
        return damaged(path, error);
    OCK_TRY(read_header(file, path, header, error));
    if (!result)
        return OCK_OK;
    bool intact = ock_get_text_attribute(file, "job", &result->job);
    if (intact && header->complete)
        OCK_TRY(ock_read_tables(file, table, result, &intact, error));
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
    return read_file(asked->path, &header, asked->whole ? &result : NULL, OCK_NO_LONG_TABLE, error);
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
    return read_file(path, header, NULL, NULL, error);
}

ock_status ock_store_read_for(const char *path, const char *table, ock_result *result,
                              ock_error *error)
{
    OCK_LOCK_HDF5();
    ock_file_header header;
    OCK_TRY(check_file(path, true, error));
    return read_file(path, &header, result, table, error);
}

ock_status ock_store_read(const char *path, ock_result *result, ock_error *error)
{
    return ock_store_read_for(path, NULL, result, error);
}
