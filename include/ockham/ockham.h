/* Ockham's C interface: describe a job, run it, read its tables.
 *
 * A job takes the same keys and values as a job file. The library never prints or exits.
 * A function that returns a status checks its arguments, and its `error` may be NULL. */
#ifndef OCKHAM_OCKHAM_H
#define OCKHAM_OCKHAM_H

#include <stddef.h>

#include "ockham/context.h"
#include "ockham/data.h"
#include "ockham/status.h"
#include "ockham/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ock_job ock_job;
typedef struct ock_result ock_result;

OCK_PUBLIC const char *ock_version(void);

/* Frees text or bytes that the library has handed over. */
OCK_PUBLIC void ock_free(void *memory);

/* A result with the tables `commands` (name, help) and `options` (name, kind, placeholder, several,
 * default, choices, commands, help). A kind is flag, text, path, word, count, real, names or
 * numbers. The placeholder COL marks an option that names a column, and `several` a text or path
 * that may be a list. Commas separate choices and commands. */
OCK_PUBLIC ock_status ock_describe_commands(ock_result **description, ock_error *error);

typedef enum { OCK_LANGUAGE_PYTHON, OCK_LANGUAGE_R } ock_language;

/* A message or summary with its options spelled as the arguments of that language's package, so
 * that "--max-size 3" becomes "max_size=3". Pass the new text to ock_free. */
OCK_PUBLIC ock_status ock_reword(const char *text, ock_language language, char **reworded,
                                 ock_error *error);

/* A job with every option at its default; NULL when memory has run out. */
OCK_PUBLIC ock_job *ock_job_create(void);
OCK_PUBLIC void ock_job_destroy(ock_job *job);

/* Sets "command", "data" or a long option, such as "max-size". Lists are separated by commas. */
OCK_PUBLIC ock_status ock_job_set(ock_job *job, const char *key, const char *value,
                                  ock_error *error);

/* Sets an option that is a list, or that takes several values. Its items may hold commas. */
OCK_PUBLIC ock_status ock_job_set_list(ock_job *job, const char *key, const char *const *items,
                                       size_t count, ock_error *error);

/* Sets what a YAML job file holds. Its paths are relative to the file. */
OCK_PUBLIC ock_status ock_job_load(ock_job *job, const char *path, ock_error *error);

/* Supplies a column of data from memory, in place of "data". NaN is missing. The values are not
 * copied, and must last until the run ends. */
OCK_PUBLIC ock_status ock_job_add_column(ock_job *job, const char *name, const double *values,
                                         size_t rows, ock_error *error);

/* Supplies a table, such as "data", "test" or "pheno", from memory, or with NULL withdraws it.
 * The data must last until the run ends. */
OCK_PUBLIC ock_status ock_job_set_data(ock_job *job, const char *key, const ock_data *data,
                                       ock_error *error);

/* The same for the "result" of predict or report. */
OCK_PUBLIC ock_status ock_job_set_result(ock_job *job, const ock_result *result, ock_error *error);

/* A job file that repeats the job, with absolute paths. Pass the text to ock_free. */
OCK_PUBLIC ock_status ock_job_to_yaml(const ock_job *job, char **text, ock_error *error);

/* Writes that job file, JOB.yaml, and beside it the inputs that are in memory: JOB-data.csv, and so
 * on. It replaces files only if `overwrite` is not 0. */
OCK_PUBLIC ock_status ock_job_save(const ock_job *job, const char *path, int overwrite,
                                   ock_error *error);

/* Runs the job. Under an MPI launcher it is collective, and rank 0 holds the result. *result is
 * NULL after a failure; after OCK_STOPPED it may hold the best models so far. */
OCK_PUBLIC ock_status ock_run(const ock_job *job, ock_result **result, ock_error *error);

/* The same with the context's threads and ranks. It never starts MPI, and leaves the process as it
 * found it. The job and its data are only read, so several runs may share them. */
OCK_PUBLIC ock_status ock_run_in(ock_context *context, const ock_job *job, ock_result **result,
                                 ock_error *error);

OCK_PUBLIC void ock_result_destroy(ock_result *result);

/* Writes a result file. It replaces another only if `overwrite` is not 0. */
OCK_PUBLIC ock_status ock_result_save(const ock_result *result, const char *path, int overwrite,
                                      ock_error *error);
/* Reads any finished result file. */
OCK_PUBLIC ock_status ock_result_load(const char *path, ock_result **result, ock_error *error);

/* The same with the file's bytes in memory. Pass those from ock_result_to_bytes to ock_free. */
OCK_PUBLIC ock_status ock_result_to_bytes(const ock_result *result, void **bytes, size_t *size,
                                          ock_error *error);
OCK_PUBLIC ock_status ock_result_from_bytes(const void *bytes, size_t size, ock_result **result,
                                            ock_error *error);

/* The readable summary that the program prints. */
OCK_PUBLIC const char *ock_result_text(const ock_result *result);

/* The options that decided the result, as YAML, with every default filled in. */
OCK_PUBLIC const char *ock_result_job(const ock_result *result);

/* The tables in turn, from 0; NULL after the last. `notes` and `warnings`, where there are any,
 * have a sentence for the user in each row. */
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
