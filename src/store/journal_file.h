/* An unfinished result file: a small HDF5 file that is never changed, then a sealed note of the
 * progress, then the journal. HDF5 ignores what follows its own end, and no call to it is needed
 * while work runs, so a kill can tear at most the last record. */
#ifndef OCK_STORE_JOURNAL_FILE_H
#define OCK_STORE_JOURNAL_FILE_H

#include "store/lock.h"
#include "work/journal.h"

/* A zeroed one is closed. */
typedef struct {
    ock_journal journal;
    const char *path, *temporary;
    const ock_lock *lock; /* unless it is NULL, nothing is written once it is lost */
    int descriptor;
    uint64_t offset, end; /* of the note, and of the last record */
    uint64_t compact_at;
    ock_progress noted; /* by this run or an earlier one */
    char *earlier;      /* the file as earlier runs left it, mapped */
    size_t earlier_size;
    bool synced, write_failed;
    bool has_snapshot; /* until then no record is replaced, and compacting would gain nothing */
} ock_journal_file;

/* Opens the journal at `offset`, and cuts off a torn record. It is compacted through `temporary`.
 * Both names must outlive it. */
ock_status ock_journal_file_open(const char *path, const char *temporary, uint64_t offset,
                                 ock_journal_file *file, ock_error *error);
bool ock_journal_file_has_work(const ock_journal_file *file);
/* Waits until all of it is on the disk. */
ock_status ock_journal_file_sync(ock_journal_file *file, ock_error *error);
void ock_journal_file_free(ock_journal_file *file);

/* The progress at the last checkpoint, or false if there has been none. */
bool ock_journal_file_progress(const char *path, uint64_t offset, ock_progress *progress);

#endif
