#include "work/journal.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "work/worker.h"

enum { MOST_PASSED_BYTES = 1 << 20 };

typedef struct {
    uint64_t seal, key, snapshot;
} record_head;

static uint64_t seal_of(record_head head, ock_reader contents)
{
    return XXH3_64bits_withSeed(contents.next, contents.left, head.key + head.snapshot);
}

uint64_t ock_record_key(size_t sequence, const char *label, size_t count)
{
    const uint64_t numbers[] = {sequence, count};
    return XXH3_64bits_withSeed(label, strlen(label), XXH3_64bits(numbers, sizeof numbers));
}

void ock_record_put(ock_buffer *records, ock_journal_record record)
{
    record_head head = {.key = record.key, .snapshot = record.snapshot};
    head.seal = seal_of(head, record.contents);
    OCK_PUT(records, head);
    ock_put_part(records, record.contents.next, record.contents.left);
}

static int by_key_and_age(const void *left, const void *right)
{
    const ock_journal_record *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->contents.next > b->contents.next) - (a->contents.next < b->contents.next);
}

static void drop_replaced(ock_buffer *index)
{
    ock_journal_record *records = (ock_journal_record *)index->data;
    const size_t count = index->size / sizeof *records;
    if (count == 0)
        return;
    qsort(records, count, sizeof *records, by_key_and_age);
    size_t kept = 0;
    for (size_t r = 0; r < count; r++) {
        while (records[r].snapshot && kept > 0 && records[kept - 1].key == records[r].key)
            kept--;
        records[kept++] = records[r];
    }
    index->size = kept * sizeof *records;
}

void ock_journal_pass(const ock_journal *journal, const ock_journal_record *record, size_t *passed)
{
    *passed += sizeof(record_head) + record->contents.left;
    if (*passed > MOST_PASSED_BYTES && journal && journal->release) {
        journal->release(journal);
        *passed = 0;
    }
}

static size_t index_records(ock_reader records, const ock_journal *journal, ock_buffer *index)
{
    const size_t total = records.left;
    size_t intact = 0, passed = 0;
    while (records.left > 0) {
        record_head head;
        OCK_GET(&records, head);
        const ock_journal_record record = {head.key, head.snapshot, ock_get_part(&records)};
        if (records.failed || head.seal != seal_of(head, record.contents))
            break;
        OCK_PUT(index, record);
        intact = total - records.left;
        ock_journal_pass(journal, &record, &passed);
    }
    drop_replaced(index);
    return intact;
}

size_t ock_records_index(ock_reader records, ock_buffer *index)
{
    return index_records(records, NULL, index);
}

size_t ock_journal_index(ock_journal *journal, ock_reader records)
{
    return index_records(records, journal, &journal->index);
}

bool ock_records_hold_snapshot(ock_reader records)
{
    record_head head = {0};
    for (; records.left > 0 && !head.snapshot; ock_get_part(&records))
        OCK_GET(&records, head);
    return head.snapshot;
}

const ock_journal_record *ock_records_find(const ock_buffer *index, uint64_t key, size_t *count)
{
    const ock_journal_record *records = (const ock_journal_record *)index->data;
    const size_t total = index->size / sizeof *records;
    size_t low = 0, high = total;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (records[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    *count = 0;
    while (low + *count < total && records[low + *count].key == key)
        ++*count;
    return *count > 0 ? records + low : NULL;
}
