/* Makes a sparse bank of a file's entries, which may come in any order. */
#ifndef OCK_INPUT_BANK_ENTRIES_H
#define OCK_INPUT_BANK_ENTRIES_H

#include "data/dataset.h"

/* The most rows or columns of a matrix. */
enum { OCK_MOST_EXTENT = 50000000 };

typedef struct ock_entries ock_entries;

typedef struct {
    const char *name; /* of the file */
    size_t rows, columns;
    size_t count; /* at least the number of entries */
    /* Puts every entry. It is called twice, first to count them, so that they are held only once.
     */
    ock_status (*scan)(void *context, ock_entries *entries);
    void *context;
} ock_entry_source;

/* Whether this scan has no use for the values. */
bool ock_entries_only_count(const ock_entries *entries);
/* The row and column must be within the matrix. Entries in one place add up, as in SciPy and R. */
void ock_entries_put(ock_entries *entries, size_t row, size_t column, double value);

/* The caller sets the names, and closes the bank even after a failure. */
ock_status ock_entries_gather(const ock_entry_source *source, ock_bank **bank, ock_error *error);

#endif
