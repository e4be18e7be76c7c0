#include "data/design/lookup.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct ock_lookup_entry {
    const char *name; /* NULL in a free entry */
    uint64_t number : 40, repeated : 1;
    uint64_t tag : 23; /* the hash's low bits */
};

enum { TAG_MASK = (1 << 23) - 1 };

/* FNV-1a without letter case, so that one probe meets every spelling of a name. */
static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *name; name++)
        hash = (hash ^ (uint64_t)tolower((unsigned char)*name)) * 0x100000001b3;
    hash *= 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static size_t home_of(const ock_lookup *lookup, uint64_t hash)
{
    return (size_t)((double)(int64_t)(hash >> 24) * 0x1p-40 * (double)(int64_t)lookup->size);
}

static size_t after(const ock_lookup *lookup, size_t at)
{
    return at + 1 < lookup->size ? at + 1 : 0;
}

ock_lookup ock_lookup_make(size_t count, ock_arena *arena)
{
    const size_t size = count + count / 2 + 1;
    return (ock_lookup){.entries = OCK_NEW_DENSE(arena, struct ock_lookup_entry, size),
                        .size = size};
}

static void add_hashed(ock_lookup *lookup, const char *name, size_t number, uint64_t hash)
{
    size_t at = home_of(lookup, hash);
    for (; lookup->entries[at].name; at = after(lookup, at)) {
        struct ock_lookup_entry *entry = &lookup->entries[at];
        if (entry->tag == (hash & TAG_MASK) && strcmp(entry->name, name) == 0) {
            entry->repeated = true;
            return;
        }
    }
    lookup->entries[at] = (struct ock_lookup_entry){name, number, false, hash & TAG_MASK};
}

void ock_lookup_add(ock_lookup *lookup, const char *name, size_t number)
{
    add_hashed(lookup, name, number, hash_of(name));
}

ock_match ock_lookup_find(const ock_lookup *lookup, const char *name)
{
    const uint64_t hash = hash_of(name);
    ock_match match = {.exact = OCK_NONE, .loose = OCK_NONE};
    size_t spellings = 0;
    for (size_t at = home_of(lookup, hash); lookup->entries[at].name; at = after(lookup, at)) {
        const struct ock_lookup_entry *entry = &lookup->entries[at];
        if (entry->tag != (hash & TAG_MASK) || strcasecmp(entry->name, name) != 0)
            continue;
        if (strcmp(entry->name, name) == 0)
            return (ock_match){entry->number, entry->number, entry->repeated};
        match.loose = spellings++ == 0 ? entry->number : OCK_NONE;
        match.repeated = entry->repeated;
    }
    return match;
}

/* A column's own name may hold a colon, so each is tried. */
ock_match ock_lookup_find_product(const ock_lookup *lookup, const char *name, ock_arena *scratch)
{
    ock_match match = ock_lookup_find(lookup, name);
    for (const char *colon = strchr(name, ':'); colon && match.loose == OCK_NONE;
         colon = strchr(colon + 1, ':')) {
        const char *exchanged =
            ock_arena_format(scratch, "%s:%.*s", colon + 1, (int)(colon - name), name);
        match = ock_lookup_find(lookup, exchanged ? exchanged : name);
    }
    return match;
}

ock_lookup ock_lookup_of(ock_names names, ock_arena *arena)
{
    ock_lookup lookup = ock_lookup_make(names.count, arena);
    for (size_t i = 0; lookup.entries && i < names.count; i++)
        ock_lookup_add(&lookup, names.items[i], i);
    return lookup;
}

ock_status ock_sources_of(const ock_frame *frame, ock_arena *arena, ock_sources *sources,
                          ock_error *error)
{
    const size_t count = frame->table.field_count + (frame->bank ? frame->bank->count : 0);
    *sources = (ock_sources){frame, count, ock_lookup_make(count, arena)};
    OCK_CHECK_MEMORY(arena, error);
    /* With a million names, each is a wait for memory unless those of a batch overlap. */
    enum { BATCH = 32 };
    ock_lookup *lookup = &sources->lookup;
    for (size_t first = 0; first < count; first += BATCH) {
        const size_t end = ock_min(first + BATCH, count);
        uint64_t hashes[BATCH];
        for (size_t s = first; s < end; s++) {
            hashes[s - first] = hash_of(ock_source_name(frame, s));
            __builtin_prefetch(&lookup->entries[home_of(lookup, hashes[s - first])], 1);
        }
        for (size_t s = first; s < end; s++)
            add_hashed(lookup, ock_source_name(frame, s), s, hashes[s - first]);
    }
    return OCK_OK;
}

const char *ock_source_name(const ock_frame *frame, size_t source)
{
    const size_t fields = frame->table.field_count;
    return source < fields ? frame->table.fields[source].name : frame->bank->names[source - fields];
}

const ock_field *ock_source_field(const ock_frame *frame, size_t source)
{
    return source < frame->table.field_count ? &frame->table.fields[source] : NULL;
}

ock_status ock_source_load(const ock_frame *frame, size_t source, ock_arena *arena,
                           ock_field *field, ock_error *error)
{
    if (source < frame->table.field_count) {
        *field = frame->table.fields[source];
        return OCK_OK;
    }
    const ock_bank *bank = frame->bank;
    *field = (ock_field){.name = ock_source_name(frame, source),
                         .values = OCK_NEW(arena, double, bank->rows)};
    OCK_CHECK_MEMORY(arena, error);
    bank->read(bank, source - frame->table.field_count, NULL, 0, bank->rows, field->values);
    return bank->check ? bank->check(bank, error) : OCK_OK;
}

ock_status ock_sources_find(const ock_sources *sources, const char *name, size_t *source,
                            ock_error *error)
{
    const ock_frame *frame = sources->frame;
    const ock_match match = ock_lookup_find(&sources->lookup, name);
    *source = match.loose;
    if (match.loose != OCK_NONE && match.repeated)
        return OCK_MISUSE(error, "%s has several columns named \"%s\"; give each a name of its own",
                          frame->source, name);
    if (match.loose != OCK_NONE)
        return OCK_OK;
    ock_hint hint = {.wanted = name};
    for (size_t s = 0; s < sources->count; s++)
        ock_hint_offer(&hint, ock_source_name(frame, s));
    return OCK_MISUSE(error, "%s has no column \"%s\"%s", frame->source, name,
                      ock_suggest_quoted(&hint));
}

size_t ock_frame_rows(const ock_frame *frame)
{
    return frame->bank ? frame->bank->rows : frame->table.rows;
}

void ock_error_locate(ock_error *error, const ock_frame *frame, const char *column, size_t row)
{
    const bool has_line = frame->lines && frame->lines[row] > 0;
    ock_error_prefix(error, "%s %s %zu, column \"%s\": ", frame->source, has_line ? "line" : "row",
                     has_line ? (size_t)frame->lines[row] : row + 1, column);
}
