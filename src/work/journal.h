/* The journal: sealed records of finished work, from which a run continues. Each record belongs to
 * one work of the run, named by a key. A snapshot replaces the earlier records of its work. */
#ifndef OCK_WORK_JOURNAL_H
#define OCK_WORK_JOURNAL_H

#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    uint64_t key;
    bool snapshot;
    ock_reader contents;
} ock_journal_record;

/* The key of the run's `sequence`th saved work. */
uint64_t ock_record_key(size_t sequence, const char *label, size_t count);
void ock_record_put(ock_buffer *records, ock_journal_record record);

/* Fills `index` with an ock_journal_record for each that still counts, by key and then by age. It
 * ends at the first broken seal, and returns the number of bytes before it. O(bytes + n log n). */
size_t ock_records_index(ock_reader records, ock_buffer *index);
/* Whether any of these records replaces earlier ones. */
bool ock_records_hold_snapshot(ock_reader records);
/* The indexed records of one work. */
const ock_journal_record *ock_records_find(const ock_buffer *index, uint64_t key, size_t *count);

typedef struct {
    char label[64];
    bool search;         /* `done` is then only a guess */
    double done, count;  /* tasks */
    double resumed;      /* how many were done by earlier runs */
    double open;         /* a search's waiting tasks */
    double work_seconds; /* spent on this work in this run */
    double run_seconds;
    size_t stage; /* of the run; it only rises, and is the same however the run is resumed */
} ock_progress;

/* Where records are kept. The store embeds this as its first member. */
typedef struct ock_journal {
    ock_buffer index; /* of the records that earlier runs left */
    ock_status (*append)(struct ock_journal *journal, const ock_buffer *records,
                         const ock_progress *progress, ock_error *error);
    /* Optional. Gives back the memory behind the earlier runs' records, which stay readable. */
    void (*release)(const struct ock_journal *journal);
} ock_journal;

/* ock_records_index of what earlier runs left, into the journal's own index. */
size_t ock_journal_index(ock_journal *journal, ock_reader records);
/* A pass over the earlier records counts the bytes of each in `passed`, and so holds few at once.
 */
void ock_journal_pass(const ock_journal *journal, const ock_journal_record *record, size_t *passed);

#endif
