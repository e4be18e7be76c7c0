#include "store/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "store/files.h"
#include "store/hash.h"

ock_status ock_output_name(const char *name, bool overwrite, ock_output *output, ock_error *error)
{
    char real[PATH_MAX];
    const char *path = realpath(name, real) ? real : name; /* a link keeps pointing at the result */
    *output = (ock_output){.name = name, .overwrite = overwrite};
    output->path = ock_arena_string(&output->arena, path, strlen(path));
    output->temporary = ock_arena_format(&output->arena, "%s.ockham-new", path);
    output->previous = ock_arena_format(&output->arena, "%s.ockham-old", path);
    output->lock_path = ock_arena_format(&output->arena, "%s.ockham-lock", path);
    output->extension = ock_arena_format(&output->arena, "%s.ockham-more", path);
    OCK_CHECK_MEMORY(&output->arena, error);
    return OCK_OK;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static ock_status check_folder(const ock_output *output, ock_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", output->path);
    if (errno != ENOENT || access(dirname(path), W_OK | X_OK) != 0)
        return OCK_CANNOT_WRITE(error, output->name);
    return OCK_OK;
}

static ock_status refuse(const ock_output *output, const char *why, ock_error *error)
{
    return OCK_FAIL(error, "%s %s; pass --overwrite to replace it, or name another file",
                    output->name, why);
}

ock_status ock_output_check(const ock_output *output, ock_names inputs, ock_error *error)
{
    struct stat about, input;
    const size_t length = strlen(output->name);
    if (length == 0 || output->name[length - 1] == '/')
        return OCK_MISUSE(error, "--output \"%s\" does not name a file", output->name);
    if (stat(output->path, &about) != 0)
        return check_folder(output, error);
    if (!S_ISREG(about.st_mode))
        return OCK_FAIL(error, "cannot write %s: it is a folder or a device; name a file instead",
                        output->name);
    for (size_t i = 0; i < inputs.count; i++) {
        const char *name = inputs.items[i];
        if (name && (strcmp(name, "-") ? stat(name, &input) : fstat(STDIN_FILENO, &input)) == 0 &&
            same_file(&about, &input))
            return OCK_MISUSE(error, "%s is an input of this job; name another file with --output",
                              output->name);
    }
    return OCK_OK;
}

typedef enum { START, CONTINUE, STORED, EXTEND } course;

/* A program that opened the file for writing has cut off its journal, and the run starts again. */
static bool has_journal(const char *path, const ock_file_header *header)
{
    struct stat about;
    return stat(path, &about) == 0 && header->journal_offset <= (uint64_t)about.st_size;
}

static ock_status choose_course(const ock_output *output, course *chosen, ock_file_header *header,
                                ock_error *error)
{
    struct stat about;
    *chosen = START;
    if (stat(output->path, &about) != 0 || about.st_size == 0)
        return OCK_OK;
    const char *objection = NULL;
    if (ock_store_read_header(output->path, header, error) != OCK_OK)
        objection = "exists, and is not a result file that this Ockham can read";
    else if (!header->complete && !header->same_version)
        objection = "was begun by another version of Ockham";
    else if (!header->same_version && output->review && !output->overwrite)
        objection = output->review(output->review_context, output->path, header,
                                   header->identity.inputs == output->identity.inputs);
    else if (header->identity.job != output->identity.job)
        objection = OCK_ANOTHER_JOB;
    else if (header->identity.inputs != output->identity.inputs)
        objection = "is from other inputs";
    if (objection && output->overwrite)
        return OCK_OK;
    const bool may_extend =
        objection && strcmp(objection, OCK_ANOTHER_JOB) == 0 && output->extend && header->complete;
    if (objection && !may_extend)
        return refuse(output, objection, error);
    /* Even with --overwrite, so that a job that is requeued with it gets somewhere. */
    if (!header->complete)
        *chosen = has_journal(output->path, header) ? CONTINUE : START;
    else if (!output->overwrite)
        *chosen = may_extend ? EXTEND : STORED;
    return OCK_OK;
}

bool ock_output_is_in_use(const char *name)
{
    OCK_SCOPED(ock_output, output);
    ock_error ignored;
    return ock_output_name(name, false, &output, &ignored) == OCK_OK &&
           ock_lock_is_in_use(output.lock_path);
}

/* What is overwritten is kept aside until the run has got somewhere, since bad input may show late.
 */
static ock_status create(ock_output *output, const ock_buffer *job, uint64_t *journal_offset,
                         ock_error *error)
{
    if (access(output->path, W_OK) != 0 && errno != ENOENT)
        return OCK_CANNOT_WRITE(error, output->name);
    OCK_TRY(ock_store_write_unfinished(output->temporary, job, output->identity, journal_offset,
                                       error));
    unlink(output->previous);
    output->set_aside =
        link(output->path, output->previous) == 0 || rename(output->path, output->previous) == 0;
    if (!ock_put_in_place(output->temporary, output->path))
        return OCK_CANNOT_WRITE(error, output->name);
    output->created = true;
    return OCK_OK;
}

/* An extension's tasks depend on the result that it extends, so that counts as its input. */
static uint64_t inputs_of_extension(const ock_file_header *extended)
{
    return ock_hash_bytes(0, &extended->identity, sizeof extended->identity);
}

static bool find_extension(const ock_output *output, const ock_file_header *extended,
                           ock_file_header *found)
{
    ock_error cause;
    return access(output->extension, F_OK) == 0 &&
           ock_store_read_header(output->extension, found, &cause) == OCK_OK &&
           found->same_version && found->identity.inputs == inputs_of_extension(extended) &&
           has_journal(output->extension, found);
}

bool ock_output_is_being_extended(const char *name, const ock_file_header *header,
                                  ock_progress *progress)
{
    OCK_SCOPED(ock_output, output);
    ock_error cause;
    ock_file_header found;
    if (ock_output_name(name, false, &output, &cause) != OCK_OK ||
        !find_extension(&output, header, &found))
        return false;
    if (!ock_journal_file_progress(output.extension, found.journal_offset, progress))
        *progress = (ock_progress){0};
    return true;
}

static ock_status approve_extension(const ock_output *output, const ock_file_header *header,
                                    ock_error *error)
{
    ock_error reason;
    const ock_status status = output->extend(output->extend_context, output->path, header, &reason);
    if (status == OCK_OK && header->identity.inputs != output->identity.inputs)
        return refuse(output, "is from other inputs", error);
    if (status == OCK_USAGE)
        return OCK_FAIL(
            error,
            "%s " OCK_ANOTHER_JOB
            ", and cannot be extended: %s; pass --overwrite to replace it, or name another file",
            output->name, reason.message);
    if (status != OCK_OK)
        *error = reason;
    return status;
}

/* Sets the header's journal_offset to that of the extension. */
static ock_status begin_extension(ock_output *output, const ock_buffer *job,
                                  ock_file_header *header, ock_error *error)
{
    OCK_TRY(approve_extension(output, header, error));
    if (access(output->path, W_OK) != 0)
        return OCK_CANNOT_WRITE(error, output->name);
    output->unfinished = output->extension;
    ock_file_header found;
    const bool is_begun = find_extension(output, header, &found);
    if (is_begun && found.identity.job == output->identity.job) {
        header->journal_offset = found.journal_offset;
        return OCK_OK;
    }
    const ock_identity identity = {output->identity.job, inputs_of_extension(header)};
    OCK_TRY(ock_store_write_unfinished(output->temporary, job, identity, &header->journal_offset,
                                       error));
    if (!ock_put_in_place(output->temporary, output->extension))
        return OCK_CANNOT_WRITE(error, output->extension);
    output->created = true;
    output->dropped_extension = is_begun;
    return OCK_OK;
}

ock_status ock_output_begin(ock_output *output, ock_identity identity, const ock_buffer *job,
                            bool *stored, ock_error *error)
{
    output->identity = identity;
    output->unfinished = output->path;
    course chosen = START;
    ock_file_header header = {0};
    /* A stored result needs no lock, and so can be read from a folder that cannot be written. */
    const ock_status unlocked = choose_course(output, &chosen, &header, error);
    if (unlocked != OCK_OK && !ock_output_is_in_use(output->name))
        return unlocked;
    if (chosen != STORED) {
        OCK_TRY(ock_lock_take(output->lock_path, output->name, &output->lock, error));
        OCK_TRY(choose_course(output, &chosen, &header, error));
    }
    *stored = chosen == STORED;
    if (chosen == STORED)
        return OCK_OK;
    if (chosen == START)
        OCK_TRY(create(output, job, &header.journal_offset, error));
    if (chosen == EXTEND)
        OCK_TRY(begin_extension(output, job, &header, error));
    OCK_TRY(ock_journal_file_open(output->unfinished, output->temporary, header.journal_offset,
                                  &output->file, error));
    output->file.lock = &output->lock;
    return OCK_OK;
}

static void forget_previous(ock_output *output)
{
    unlink(output->previous);
    output->created = output->set_aside = false;
}

ock_status ock_output_finish(ock_output *output, const ock_result *result, ock_executor *executor,
                             ock_error *error)
{
    output->file.write_failed = true; /* unless this call gets to its end */
    if (executor->rank == 0)
        OCK_TRY(ock_lock_check(&output->lock, error));
    const char *extended = output->unfinished == output->extension ? output->path : NULL;
    OCK_TRY(
        ock_store_write(output->temporary, result, output->identity, extended, executor, error));
    if (executor->rank > 0)
        return OCK_OK;
    OCK_TRY(ock_lock_check(&output->lock, error));
    OCK_DESCRIPTOR written = open(output->temporary, O_RDWR | O_CLOEXEC);
    if (written < 0 || fdatasync(written) != 0 ||
        !ock_put_in_place(output->temporary, output->path))
        return OCK_CANNOT_WRITE(error, output->name);
    unlink(output->extension);
    forget_previous(output);
    return OCK_OK;
}

ock_status ock_output_suspend(ock_output *output, ock_error *error)
{
    OCK_TRY(ock_journal_file_sync(&output->file, error));
    forget_previous(output);
    return OCK_OK;
}

/* Work that only a full disk kept from finishing is worth more than the result it was to replace.
 */
static void undo(const ock_output *output)
{
    const bool has_work = ock_journal_file_has_work(&output->file);
    if (output->set_aside && !(has_work && output->file.write_failed))
        rename(output->previous, output->path);
    else if (output->created && !has_work)
        unlink(output->unfinished);
}

void ock_output_free(ock_output *output)
{
    if (ock_lock_is_held(&output->lock)) {
        undo(output);
        unlink(output->temporary);
    }
    ock_lock_free(&output->lock);
    ock_journal_file_free(&output->file);
    ock_arena_free(&output->arena);
    *output = (ock_output){0};
}
