/* Finding names in constant time, and the columns of a frame by name. */
#ifndef OCK_DATA_DESIGN_LOOKUP_H
#define OCK_DATA_DESIGN_LOOKUP_H

#include "base/util.h"
#include "data/design.h"

/* A hash table from borrowed names to numbers. */
typedef struct {
    struct ock_lookup_entry *entries;
    size_t size;
} ock_lookup;

typedef struct {
    size_t exact;  /* the first number added under this very name, or OCK_NONE */
    size_t loose;  /* `exact`, or else the one name that differs only in letter case */
    bool repeated; /* that name was added more than once */
} ock_match;

/* Room for `count` names. The arena records a failure. */
ock_lookup ock_lookup_make(size_t count, ock_arena *arena);
/* Numbers the names by their places in the list. */
ock_lookup ock_lookup_of(ock_names names, ock_arena *arena);
void ock_lookup_add(ock_lookup *lookup, const char *name, size_t number);
ock_match ock_lookup_find(const ock_lookup *lookup, const char *name);
/* The same for the name of a product, which is also tried with its two sides exchanged. */
ock_match ock_lookup_find_product(const ock_lookup *lookup, const char *name, ock_arena *scratch);

/* A frame's columns under one numbering: the table's fields, then the bank's slots. */
typedef struct {
    const ock_frame *frame;
    size_t count;
    ock_lookup lookup;
} ock_sources;

ock_status ock_sources_of(const ock_frame *frame, ock_arena *arena, ock_sources *sources,
                          ock_error *error);
const char *ock_source_name(const ock_frame *frame, size_t source);
/* NULL for a column of the bank. */
const ock_field *ock_source_field(const ock_frame *frame, size_t source);
/* Any column as a field. One from the bank is read into the arena. */
ock_status ock_source_load(const ock_frame *frame, size_t source, ock_arena *arena,
                           ock_field *field, ock_error *error);
/* OCK_USAGE, with any close name, unless exactly one column answers to `name`. */
ock_status ock_sources_find(const ock_sources *sources, const char *name, size_t *source,
                            ock_error *error);

size_t ock_frame_rows(const ock_frame *frame);
/* Puts the file, line and column in front of the message in `error`. */
void ock_error_locate(ock_error *error, const ock_frame *frame, const char *column, size_t row);

#define OCK_FAIL_AT(error, frame, column, row, ...)                                                \
    (ock_error_set((error), __VA_ARGS__), ock_error_locate((error), (frame), (column), (row)),     \
     OCK_FAILED)

#endif
