/* Errors, text, ownership, and the table of functions. */
#include "glue.h"

SEXP utf8_string(const char *text)
{
    return Rf_ScalarString(Rf_mkCharCE(text, CE_UTF8));
}

const char *utf8_of(SEXP string)
{
    return Rf_translateCharUTF8(STRING_ELT(string, 0));
}

const char **utf8_of_each(SEXP strings)
{
    const char **texts = (const char **)R_alloc(Rf_xlength(strings), sizeof *texts);
    for (R_xlen_t i = 0; i < Rf_xlength(strings); i++) {
        SEXP string = STRING_ELT(strings, i);
        texts[i] = string == NA_STRING ? NULL : Rf_translateCharUTF8(string);
    }
    return texts;
}

const char *path_of(SEXP string)
{
    return Rf_translateChar(STRING_ELT(string, 0));
}

static SEXP reword(SEXP texts)
{
    const char **given = utf8_of_each(texts);
    SEXP all = PROTECT(Rf_allocVector(STRSXP, Rf_xlength(texts)));
    for (R_xlen_t i = 0; i < Rf_xlength(texts); i++) {
        char *text = NULL;
        ock_error error;
        if (ock_reword(given[i], OCK_LANGUAGE_R, &text, &error) != OCK_OK)
            Rf_error("%s", error.message);
        SET_STRING_ELT(all, i, Rf_mkCharCE(text, CE_UTF8));
        ock_free(text);
    }
    UNPROTECT(1);
    return all;
}

void fail(const char *message)
{
    SEXP text = PROTECT(reword(PROTECT(utf8_string(message))));
    SEXP call = PROTECT(Rf_lang2(Rf_install("fail"), text));
    Rf_eval(call, R_FindNamespace(PROTECT(Rf_mkString("ockham"))));
    UNPROTECT(4);
}

SEXP new_owner(void *object, R_CFinalizer_t destroy)
{
    SEXP owner = PROTECT(R_MakeExternalPtr(object, R_NilValue, R_NilValue));
    R_RegisterCFinalizer(owner, destroy);
    UNPROTECT(1);
    return owner;
}

void keep_with(SEXP owner, SEXP value)
{
    R_SetExternalPtrProtected(owner, Rf_cons(value, R_ExternalPtrProtected(owner)));
}

static SEXP describe(void)
{
    ock_result *description = NULL;
    CHECK(ock_describe_commands(&description, &error));
    return new_stored(description);
}

/* clang-format off */
#define ENTRY(name, arguments) {#name, (DL_FUNC)(void (*)(void))(name), (arguments)}
/* clang-format on */

OCK_PUBLIC void R_init_ockham(DllInfo *library);
void R_init_ockham(DllInfo *library)
{
    static const R_CallMethodDef entries[] = {ENTRY(reword, 1),           ENTRY(describe, 0),
                                              ENTRY(data_create, 0),      ENTRY(data_destroy, 1),
                                              ENTRY(data_add_columns, 3), ENTRY(data_add_matrix, 3),
                                              ENTRY(data_add_sparse, 3),  ENTRY(job_create, 0),
                                              ENTRY(job_set, 3),          ENTRY(job_set_list, 3),
                                              ENTRY(job_set_paths, 3),    ENTRY(job_set_data, 3),
                                              ENTRY(job_set_result, 2),   ENTRY(job_load, 2),
                                              ENTRY(job_save, 3),         ENTRY(job_run, 2),
                                              ENTRY(result_load, 1),      ENTRY(result_save, 3),
                                              ENTRY(result_contents, 1),  {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, entries, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
    register_stored_class(library);
}
