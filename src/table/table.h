/* A table of named, typed fields: what a reader returns and what every result is made of. */
#ifndef OCK_TABLE_TABLE_H
#define OCK_TABLE_TABLE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "ockham/table.h"

/* Every type is held as doubles, with NaN for missing. Text values index `labels`. */
typedef struct {
    const char *name;
    ock_type type;
    double *values;
    ock_buffer labels;   /* an array of const char * */
    bool is_factor;      /* the labels are levels that the user declared, in their order */
    const char *unit;    /* NULL, or the % or currency that a reader took off the numbers */
    size_t mapped_bytes; /* not 0 if `values` maps a spool's file */
} ock_field;

/* The rows of a long table that is only to be printed, made a few at a time. It lies in the table's
 * arena, and the table frees its `storage`. */
typedef struct ock_row_source {
    /* Puts the rows from `first` at the start of the fields, and returns how many; 0 at the end. */
    size_t (*fill)(struct ock_row_source *source, const ock_table *table, size_t first);
    ock_buffer storage;
} ock_row_source;

/* A zeroed table is empty. */
struct ock_table {
    const char *name;
    size_t rows, capacity;
    size_t field_count, field_capacity;
    ock_field *fields;
    size_t cursor; /* the field expected next, so that filling a row by name needs no search */
    ock_row_source *source; /* NULL, or else `rows` is 0 and only ock_write_tsv sees any */
    ock_arena arena;
    bool failed;
};

void ock_table_free(ock_table *table);

/* The field of that name, or NULL. O(fields). */
ock_field *ock_table_find(const ock_table *table, const char *name);

/* Adds a field whose values stay the caller's, or lie in the table's arena. With NULL it gets
 * `capacity` missing values. The pointer holds until the next field is added; NULL on failure. */
ock_field *ock_table_add_field(ock_table *table, const char *name, ock_type type, double *values);

/* Adds `count` rows of missing values. */
void ock_table_add_rows(ock_table *table, size_t count);

/* Each sets a value in the last row, and adds the field if it is new. */
void ock_put_number(ock_table *table, const char *field, ock_type type, double value);
void ock_put_real(ock_table *table, const char *field, double value);
void ock_put_integer(ock_table *table, const char *field, size_t value);
void ock_put_flag(ock_table *table, const char *field, bool value);
void ock_put_text(ock_table *table, const char *field, const char *value);

/* Copies a label into a text field and returns the value that stands for it. */
double ock_field_add_label(ock_table *table, ock_field *field, const char *text, size_t length);
size_t ock_field_label_count(const ock_field *field);
const char *ock_field_label(const ock_field *field, size_t index);
/* NULL where the value is missing. */
const char *ock_field_text(const ock_field *field, size_t row);

enum { OCK_PASS_ROWS = 8192 };

/* Gives back the memory behind a mapped field. Its values can still be read. */
void ock_field_release(const ock_field *field);

/* A loop over a whole field calls this as it goes, so that a mapped one never fills the memory. */
static inline void ock_field_pass(const ock_field *field, size_t row)
{
    if (field->mapped_bytes > 0 && row % OCK_PASS_ROWS == 0)
        ock_field_release(field);
}

#endif
