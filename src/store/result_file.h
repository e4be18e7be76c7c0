/* The result file: a whole ock_result in HDF5. docs/results.md describes the format. */
#ifndef OCK_STORE_RESULT_FILE_H
#define OCK_STORE_RESULT_FILE_H

#include <stdint.h>

#include "table/result.h"
#include "work/work.h"

enum { OCK_FORMAT_VERSION = 1 };

/* Which run a file belongs to. */
typedef struct {
    uint64_t job, inputs; /* hashes of the options that decide the result, and of the data */
} ock_identity;

typedef struct {
    ock_identity identity;
    bool complete;
    char version[32];        /* of the Ockham that wrote it */
    bool same_version;       /* this version of Ockham wrote it */
    uint64_t journal_offset; /* where the journal starts; past the file's end if it has none */
} ock_file_header;

/* Both refuse, with the cause, a file that is missing, foreign, damaged or of a later format. */
ock_status ock_store_read_header(const char *path, ock_file_header *header, ock_error *error);
/* Fills an empty result. An unfinished file has no tables, and leaves `complete` false. */
ock_status ock_store_read(const char *path, ock_result *result, ock_error *error);
/* The same, but unless `table` is NULL, a sweep's other long tables are checked and left empty. */
ock_status ock_store_read_for(const char *path, const char *table, ock_result *result,
                              ock_error *error);
#define OCK_NO_LONG_TABLE ""

/* Collective. Writes rank 0's complete result to `path`; store/output.h does it safely. Other
 * ranks write blocks of the long tables of which they hold a copy. `extended` is NULL, or a result
 * file whose user's own attributes and objects are carried over. */
ock_status ock_store_write(const char *path, const ock_result *result, ock_identity identity,
                           const char *extended, ock_executor *executor, ock_error *error);

/* Writes the start of an unfinished file, which ends at `journal_offset`. */
ock_status ock_store_write_unfinished(const char *path, const ock_buffer *job,
                                      ock_identity identity, uint64_t *journal_offset,
                                      ock_error *error);

#endif
