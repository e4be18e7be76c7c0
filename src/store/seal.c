#include "store/seal.h"

#include <endian.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/util.h"
#include "store/files.h"
#include "store/hash.h"

/* The spans follow it, in ascending order. */
typedef struct {
    uint64_t hash, span_count;
} seal;

enum { VERSION_AT = 8 };

/* The superblock's end-of-file address, whose place depends on its version; 0 if there is none. */
static uint64_t end_of_hdf5(int descriptor)
{
    static const uint64_t end_at[] = {40, 44, 28, 28};
    uint8_t version = 0;
    uint64_t end = 0;
    const bool found = ock_read_at(descriptor, &version, 1, VERSION_AT) &&
                       version < OCK_COUNT(end_at) &&
                       ock_read_at(descriptor, &end, sizeof end, end_at[version]);
    return found ? le64toh(end) : 0;
}

static bool hash_around(int descriptor, uint64_t end, const ock_byte_range *spans, seal *made)
{
    char bytes[1 << 15];
    made->hash = ock_hash_bytes(0, spans, made->span_count * sizeof *spans);
    for (uint64_t at = 0, s = 0; at < end;) {
        const uint64_t stop = s < made->span_count ? ock_min(spans[s].offset, end) : end;
        if (at >= stop) {
            at += ock_min(spans[s++].size, end);
            continue;
        }
        const size_t size = ock_min(stop - at, sizeof bytes);
        if (!ock_read_at(descriptor, bytes, size, at))
            return false;
        made->hash = ock_hash_bytes(made->hash, bytes, size);
        at += size;
    }
    return true;
}

static int by_offset(const void *first, const void *second)
{
    const ock_byte_range *a = first, *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool ock_seal_write(int descriptor, ock_buffer *spans)
{
    const uint64_t end = end_of_hdf5(descriptor);
    seal made = {.span_count = spans->size / sizeof(ock_byte_range)};
    if (made.span_count > 0)
        qsort(spans->data, made.span_count, sizeof(ock_byte_range), by_offset);
    return end > 0 && !spans->failed &&
           hash_around(descriptor, end, (const ock_byte_range *)spans->data, &made) &&
           ock_write_at(descriptor, &made, sizeof made, end) &&
           ock_write_at(descriptor, spans->data, spans->size, end + sizeof made);
}

/* HDF5 rewrites the superblock as it opens a file for writing, and marks it until it is closed. */
static bool is_being_edited(int descriptor)
{
    enum { OLD_FLAGS_AT = 20, FLAGS_AT = 11, WRITE_ACCESS = 1 };
    uint8_t head[OLD_FLAGS_AT + 1];
    return ock_read_at(descriptor, head, sizeof head, 0) &&
           head[head[VERSION_AT] < 2 ? OLD_FLAGS_AT : FLAGS_AT] == WRITE_ACCESS;
}

bool ock_seal_is_present(int descriptor, uint64_t file_size)
{
    const uint64_t end = end_of_hdf5(descriptor);
    return end > 0 && end < file_size && !is_being_edited(descriptor);
}

bool ock_seal_is_intact(int descriptor, uint64_t file_size)
{
    const uint64_t end = end_of_hdf5(descriptor);
    if (!ock_seal_is_present(descriptor, file_size))
        return end <= file_size;
    seal stored;
    if (!ock_read_at(descriptor, &stored, sizeof stored, end) ||
        stored.span_count > (file_size - end) / sizeof(ock_byte_range))
        return false;
    OCK_SCOPED(ock_arena, scratch);
    ock_byte_range *spans = OCK_NEW(&scratch, ock_byte_range, stored.span_count);
    seal found = stored;
    return spans &&
           ock_read_at(descriptor, spans, stored.span_count * sizeof *spans, end + sizeof stored) &&
           hash_around(descriptor, end, spans, &found) && found.hash == stored.hash;
}
