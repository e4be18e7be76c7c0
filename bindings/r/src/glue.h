/* The functions that R calls. An external pointer owns each of the library's objects, so an R error
 * leaks nothing. */
#ifndef OCKHAM_R_GLUE_H
#define OCKHAM_R_GLUE_H

#define R_NO_REMAP
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <ockham/ockham.h>

/* Raises an R error unless the call, which may use `&error`, succeeds. */
#define CHECK(call)                                                                                \
    do {                                                                                           \
        ock_error error;                                                                           \
        if ((call) != OCK_OK)                                                                      \
            fail(error.message);                                                                   \
    } while (0)

void fail(const char *message);
SEXP utf8_string(const char *text);
/* These last until R's call returns. NA is NULL. */
const char *utf8_of(SEXP string);
const char **utf8_of_each(SEXP strings);
const char *path_of(SEXP string);

SEXP new_owner(void *object, R_CFinalizer_t destroy);
/* Makes `value` last as long as the owner. */
void keep_with(SEXP owner, SEXP value);

SEXP data_create(void);
SEXP data_destroy(SEXP data);
SEXP data_add_columns(SEXP data, SEXP columns, SEXP names);
SEXP data_add_matrix(SEXP data, SEXP matrix, SEXP names);
SEXP data_add_sparse(SEXP data, SEXP matrix, SEXP names);

SEXP job_create(void);
SEXP job_set(SEXP job, SEXP key, SEXP value);
SEXP job_set_list(SEXP job, SEXP key, SEXP items);
SEXP job_set_paths(SEXP job, SEXP key, SEXP paths);
SEXP job_set_data(SEXP job, SEXP key, SEXP data);
SEXP job_set_result(SEXP job, SEXP stored);
SEXP job_load(SEXP job, SEXP path);
SEXP job_save(SEXP job, SEXP path, SEXP overwrite);
SEXP job_run(SEXP job, SEXP show);

void register_stored_class(DllInfo *library);
/* A raw vector that owns the result, and whose bytes are those of its file. */
SEXP new_stored(ock_result *result);
/* The external pointer to the result of such a vector, or of a plain copy of one. */
SEXP owner_of_stored(SEXP stored);
SEXP result_load(SEXP path);
SEXP result_save(SEXP stored, SEXP path, SEXP overwrite);
SEXP result_contents(SEXP stored);

#endif
