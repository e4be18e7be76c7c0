#include "store/journal_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "store/files.h"

enum { NOTE_BYTES = 256, SLACK_BYTES = 1 << 20 };

static uint64_t records_start(const ock_journal_file *file)
{
    return file->offset + NOTE_BYTES;
}

bool ock_journal_file_has_work(const ock_journal_file *file)
{
    return file->end > records_start(file);
}

static char *map_file(const ock_journal_file *file)
{
    char *bytes = mmap(NULL, file->end, PROT_READ, MAP_SHARED, file->descriptor, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static ock_reader records_in(const ock_journal_file *file, const char *bytes)
{
    return (ock_reader){bytes + records_start(file), file->end - records_start(file), false};
}

static void release(const ock_journal *journal)
{
    const ock_journal_file *file = (const ock_journal_file *)journal;
    madvise(file->earlier, file->earlier_size, MADV_DONTNEED);
}

/* A program that opens the file for writing cuts off the journal. HDF5 asks for an exclusive lock
 * then, and for a shared one to read. False if such a program has the file already. */
static bool keep_out_writers(int descriptor)
{
    return flock(descriptor, LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Failing costs only space, so the journal then stays as it is. */
static void replace(ock_journal_file *file, const char *head, const ock_buffer *records)
{
    OCK_DESCRIPTOR fresh = open(file->temporary, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (!keep_out_writers(fresh) || !ock_write_at(fresh, head, records_start(file), 0) ||
        !ock_write_at(fresh, records->data, records->size, records_start(file)) ||
        fdatasync(fresh) != 0 || !ock_put_in_place(file->temporary, file->path)) {
        unlink(file->temporary);
        return;
    }
    const int old = file->descriptor;
    file->descriptor = fresh;
    fresh = old; /* NOLINT: closed on leaving */
    file->end = records_start(file) + records->size;
}

/* Drops the records that snapshots have replaced. The file at least doubles between two calls. */
static void compact(ock_journal_file *file)
{
    OCK_SCOPED(ock_buffer, index);
    OCK_SCOPED(ock_buffer, live);
    const size_t size = file->end;
    char *bytes = map_file(file);
    if (bytes)
        ock_records_index(records_in(file, bytes), &index);
    const ock_journal_record *records = (const ock_journal_record *)index.data;
    const size_t count = index.size / sizeof *records;
    size_t live_bytes = 0;
    for (size_t r = 0; r < count; r++)
        live_bytes += records[r].contents.left;
    const bool worthwhile = bytes && !index.failed && live_bytes < size / 2;
    for (size_t r = 0; worthwhile && r < count; r++)
        ock_record_put(&live, records[r]);
    if (worthwhile && !live.failed)
        replace(file, bytes, &live);
    if (bytes)
        munmap(bytes, size);
    file->compact_at = 2 * file->end + SLACK_BYTES;
}

static ock_status cannot_write(ock_journal_file *file, ock_error *error)
{
    file->write_failed = true;
    return OCK_CANNOT_WRITE(error, file->path);
}

ock_status ock_journal_file_sync(ock_journal_file *file, ock_error *error)
{
    file->synced = true;
    return fdatasync(file->descriptor) == 0 ? OCK_OK : cannot_write(file, error);
}

/* A resumed run passes again through the stages that are saved already, which is no setback. */
static bool note_progress(ock_journal_file *file, const ock_progress *progress)
{
    const ock_progress *noted = &file->noted;
    if (progress->count == 0 || progress->stage < noted->stage ||
        (progress->stage == noted->stage &&
         progress->done * noted->count < noted->done * progress->count))
        return true;
    file->noted = *progress;
    OCK_SCOPED(ock_buffer, note);
    ock_record_put(&note,
                   (ock_journal_record){.contents = {(const char *)progress, sizeof *progress, 0}});
    return ock_write_at(file->descriptor, note.data, note.size, file->offset);
}

static ock_status append(ock_journal *journal, const ock_buffer *records,
                         const ock_progress *progress, ock_error *error)
{
    ock_journal_file *file = (ock_journal_file *)journal;
    if (file->lock)
        OCK_TRY(ock_lock_check(file->lock, error));
    if (!ock_write_at(file->descriptor, records->data, records->size, file->end))
        return cannot_write(file, error);
    file->end += records->size;
    if (!note_progress(file, progress))
        return cannot_write(file, error);
    file->has_snapshot |= ock_records_hold_snapshot(ock_reader_of(records));
    if (file->has_snapshot && file->end > file->compact_at)
        compact(file);
    if (!file->synced)
        return ock_journal_file_sync(file, error);
    /* Sends the pages on their way without waiting, in case the whole host dies. */
    sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return OCK_OK;
}

ock_status ock_journal_file_open(const char *path, const char *temporary, uint64_t offset,
                                 ock_journal_file *file, ock_error *error)
{
    *file = (ock_journal_file){.journal = {.append = append, .release = release},
                               .path = path,
                               .temporary = temporary,
                               .descriptor = open(path, O_RDWR | O_CLOEXEC),
                               .offset = offset};
    struct stat about;
    if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0)
        return OCK_CANNOT_WRITE(error, path);
    if (!keep_out_writers(file->descriptor))
        return OCK_FAIL(error, "another program has %s open for writing; close it there first",
                        path);
    file->end = records_start(file);
    if ((uint64_t)about.st_size > file->end) {
        file->end = file->earlier_size = (size_t)about.st_size;
        file->earlier = map_file(file);
        if (!file->earlier)
            return OCK_NO_MEMORY(error);
        file->end = records_start(file) +
                    ock_journal_index(&file->journal, records_in(file, file->earlier));
        OCK_CHECK_MEMORY(&file->journal.index, error);
    }
    if (!ock_journal_file_has_work(file) || !ock_journal_file_progress(path, offset, &file->noted))
        file->noted = (ock_progress){0};
    file->compact_at = file->end + SLACK_BYTES;
    return ftruncate(file->descriptor, (off_t)file->end) == 0 ? OCK_OK : cannot_write(file, error);
}

void ock_journal_file_free(ock_journal_file *file)
{
    if (file->path)
        ock_descriptor_close(&file->descriptor);
    if (file->earlier)
        munmap(file->earlier, file->earlier_size);
    ock_buffer_free(&file->journal.index);
    *file = (ock_journal_file){0};
}

bool ock_journal_file_progress(const char *path, uint64_t offset, ock_progress *progress)
{
    OCK_DESCRIPTOR descriptor = open(path, O_RDONLY | O_CLOEXEC);
    OCK_SCOPED(ock_buffer, index);
    char note[NOTE_BYTES];
    if (ock_read_at(descriptor, note, sizeof note, offset))
        ock_records_index((ock_reader){note, sizeof note, 0}, &index);
    if (index.size == 0)
        return false;
    ock_reader contents = ((const ock_journal_record *)index.data)->contents;
    OCK_GET(&contents, *progress);
    progress->label[sizeof progress->label - 1] = '\0';
    return !contents.failed;
}
