/* Fills a table of any length in constant memory. A long table's values go to an unlinked file in
 * TMPDIR, which the table then maps; see ock_field_pass for reading it back in constant memory. */
#ifndef OCK_TABLE_SPOOL_H
#define OCK_TABLE_SPOOL_H

#include <stdio.h>

#include "table/table.h"

typedef struct {
    const char *name;
    ock_type type;
} ock_spool_field;

/* A zeroed spool is closed. */
typedef struct {
    ock_table *table;
    size_t rows;        /* that were promised; OCK_NONE if any number may come */
    size_t first, held; /* the block's place in the table, and its rows so far */
    size_t block_rows, stride;
    double *block; /* by field. Until the spool is closed, the table's fields point into it */
    FILE *file;    /* NULL while one block holds all the rows */
} ock_spool;

/* Gives the empty table these fields, to which labels may then be added. Fails at once if the disk
 * lacks room for `rows` rows. A table of one field may be given OCK_NONE for those. */
ock_status ock_spool_open(ock_spool *spool, ock_table *table, const ock_spool_field *fields,
                          size_t count, size_t rows, ock_error *error);
/* Moves the rows that are held to the file. */
ock_status ock_spool_flush(ock_spool *spool, ock_error *error);
/* A value for each field. */
ock_status ock_spool_add(ock_spool *spool, const double *row, ock_error *error);
/* After the last of the promised rows. Until then the table has none. */
ock_status ock_spool_close(ock_spool *spool, ock_error *error);
void ock_spool_free(ock_spool *spool);

/* TMPDIR, or else the system's usual folder. */
const char *ock_temporary_folder(void);

#endif
