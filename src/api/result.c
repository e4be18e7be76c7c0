/* Saving and loading a result. Its bytes are those of its file, so they keep opening in later
 * versions, and pass through the same checks; they travel through a temporary file. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/caller.h"
#include "store/files.h"
#include "store/hash.h"
#include "store/output.h"
#include "table/spool.h"

static ock_status require_complete(const ock_result *result, ock_error *error)
{
    if (result->complete)
        return OCK_OK;
    return OCK_MISUSE(error, "this result is not from a finished run, so it cannot be saved");
}

/* The inputs are gone, so the contents stand in for the job. No run takes the file for its own. */
static ock_identity identity_of(const ock_result *result)
{
    return (ock_identity){.job = ock_hash_result(result, 1)};
}

ock_status ock_result_save(const ock_result *result, const char *path, int overwrite,
                           ock_error *error)
{
    OCK_REQUIRE(result && path, error);
    OCK_USE_C_LOCALE();
    OCK_SCOPED(ock_output, output);
    ock_executor alone = ock_executor_threaded(1);
    bool stored = false;
    OCK_TRY(require_complete(result, error));
    OCK_TRY(ock_output_name(path, overwrite, &output, error));
    OCK_TRY(ock_output_check(&output, (ock_names){0}, error));
    OCK_TRY(ock_output_begin(&output, identity_of(result), &result->job, &stored, error));
    return stored ? OCK_OK : ock_output_finish(&output, result, &alone, error);
}

ock_status ock_result_load(const char *path, ock_result **result, ock_error *error)
{
    if (result)
        *result = NULL;
    OCK_REQUIRE(path && result, error);
    OCK_USE_C_LOCALE();
    ock_result *loaded = calloc(1, sizeof *loaded);
    ock_status status = loaded ? ock_store_read(path, loaded, error) : OCK_NO_MEMORY(error);
    if (status == OCK_OK && !loaded->complete)
        status = OCK_FAIL(error, "%s is unfinished; run its job again to finish it", path);
    if (status == OCK_OK)
        *result = loaded;
    else
        ock_result_destroy(loaded);
    return status;
}

typedef struct {
    ock_buffer path;
    int descriptor;
} temporary_file;

static ock_status cannot_use_temporary_folder(ock_error *error)
{
    return OCK_FAIL(error, "cannot keep a file in %s: %s; set TMPDIR to a folder with room",
                    ock_temporary_folder(), strerror(errno));
}

static ock_status temporary_file_open(temporary_file *file, ock_error *error)
{
    ock_buffer_print(&file->path, "%s/ockham-XXXXXX", ock_temporary_folder());
    file->descriptor = file->path.failed ? -1 : mkostemp(file->path.data, O_CLOEXEC);
    return file->descriptor >= 0 ? OCK_OK : cannot_use_temporary_folder(error);
}

static void temporary_file_free(temporary_file *file)
{
    if (file->path.data && file->descriptor >= 0) {
        unlink(file->path.data);
        close(file->descriptor);
    }
    ock_buffer_free(&file->path);
}

ock_status ock_result_to_bytes(const ock_result *result, void **bytes, size_t *size,
                               ock_error *error)
{
    OCK_REQUIRE(result && bytes && size, error);
    OCK_USE_C_LOCALE();
    OCK_SCOPED(temporary_file, file);
    ock_executor alone = ock_executor_threaded(1);
    struct stat about;
    *bytes = NULL;
    OCK_TRY(require_complete(result, error));
    OCK_TRY(temporary_file_open(&file, error));
    OCK_TRY(ock_store_write(file.path.data, result, identity_of(result), NULL, &alone, error));
    if (fstat(file.descriptor, &about) != 0)
        return cannot_use_temporary_folder(error);
    *size = (size_t)about.st_size;
    void *contents = malloc(*size);
    if (!contents)
        return OCK_NO_MEMORY(error);
    if (!ock_read_at(file.descriptor, contents, *size, 0)) {
        free(contents);
        return cannot_use_temporary_folder(error);
    }
    *bytes = contents;
    return OCK_OK;
}

ock_status ock_result_from_bytes(const void *bytes, size_t size, ock_result **result,
                                 ock_error *error)
{
    if (result)
        *result = NULL;
    OCK_REQUIRE(bytes && result, error);
    OCK_SCOPED(temporary_file, file);
    OCK_TRY(temporary_file_open(&file, error));
    if (!ock_write_at(file.descriptor, bytes, size, 0))
        return cannot_use_temporary_folder(error);
    ock_error of_file;
    const ock_status status = ock_result_load(file.path.data, result, &of_file);
    if (status == OCK_OK)
        return OCK_OK;
    const bool names_file = strncmp(of_file.message, file.path.data, file.path.size) == 0;
    return OCK_FAIL(error, "%s%s", names_file ? "the saved result" : "",
                    of_file.message + (names_file ? file.path.size : 0));
}
