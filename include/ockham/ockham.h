/* Ockham's C interface: describe a job, run it, read its tables.
 *
 * A job takes the same keys and values as a job file. The library never prints or exits. */
#ifndef OCKHAM_OCKHAM_H
#define OCKHAM_OCKHAM_H

#include <stddef.h>

#include "ockham/status.h"
#include "ockham/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ock_job ock_job;
typedef struct ock_result ock_result;

OCK_PUBLIC const char *ock_version(void);

/* A job with every option at its default; NULL when memory has run out. */
OCK_PUBLIC ock_job *ock_job_create(void);
OCK_PUBLIC void ock_job_destroy(ock_job *job);

/* Sets "command", "data" or a long option, such as "max-size". Lists are separated by commas. */
OCK_PUBLIC ock_status ock_job_set(ock_job *job, const char *key, const char *value,
                                  ock_error *error);

/* Sets what a YAML job file holds. Its paths are relative to the file. */
OCK_PUBLIC ock_status ock_job_load(ock_job *job, const char *path, ock_error *error);

/* Supplies a column of data from memory, in place of "data". NaN is missing. The values are not
 * copied, and must last until the run ends. */
OCK_PUBLIC ock_status ock_job_add_column(ock_job *job, const char *name, const double *values,
                                         size_t rows, ock_error *error);

/* Runs the job. Under an MPI launcher it is collective, and rank 0 holds the result. *result is
 * NULL after a failure; after OCK_STOPPED it may hold the best models so far. */
OCK_PUBLIC ock_status ock_run(const ock_job *job, ock_result **result, ock_error *error);

OCK_PUBLIC void ock_result_destroy(ock_result *result);

/* The readable summary that the program prints. */
OCK_PUBLIC const char *ock_result_text(const ock_result *result);

/* The options that decided the result, as YAML, with every default filled in. */
OCK_PUBLIC const char *ock_result_job(const ock_result *result);

/* The tables in turn, from 0; NULL after the last. */
OCK_PUBLIC const ock_table *ock_result_table_at(const ock_result *result, size_t index);

/* A table lasts as long as its result. */
OCK_PUBLIC ock_status ock_result_table(const ock_result *result, const char *name,
                                       const ock_table **table, ock_error *error);

/* A value of the table `summary`, such as "test_error"; NaN if there is none. */
OCK_PUBLIC double ock_result_number(const ock_result *result, const char *key);

#ifdef __cplusplus
}
#endif

#endif
