/* Tables as text: exact for programs, short for people. */
#ifndef OCK_REPORT_TEXT_H
#define OCK_REPORT_TEXT_H

#include <stdio.h>

#include "base/names.h"
#include "table/table.h"

/* With a header, numbers that read back exactly, NA for missing and 0/1 for flags. */
ock_status ock_write_tsv(const ock_table *table, FILE *stream, ock_error *error);

typedef struct {
    const char *fields; /* names separated by spaces; absent or wholly missing ones are left out */
    const char *except; /* where `fields` is NULL, all are shown but this one */
    const char *mark;   /* NULL, or a flag field: its rows get a star, and are always shown */
    size_t most_rows;   /* 0 for all; a line says how many more there are */
    bool thin;          /* over that, show evenly spaced rows rather than the first ones */
    bool near_mark;     /* or the first few, and those around the marked row */
    const size_t *rows; /* NULL, or the `row_count` rows to show, in this order */
    size_t row_count;
} ock_view;

/* Appends a blank line and then aligned columns. Text that would make a line too long is cut. */
void ock_print_table(ock_buffer *text, const ock_table *table, ock_view view);

/* Appends "a + b + c", indented and wrapped. Past a few lines it says how many more there are. */
void ock_print_sum(ock_buffer *text, ock_names names);

/* Appends a user's text with control characters made visible, so that it cannot drive a terminal.
 */
void ock_print_safely(ock_buffer *text, const char *words);

#endif
