/* A result as a raw vector, so that saveRDS keeps it. The vector is an ALTREP object that holds the
 * library's result, and makes the bytes of its file only when something reads them. */
#include <string.h>

#include "glue.h"

#include <R_ext/Altrep.h>

static R_altrep_class_t stored_class;

static SEXP bytes_of(SEXP stored)
{
    if (Rf_isNull(R_altrep_data2(stored))) {
        void *bytes = NULL;
        size_t size = 0;
        CHECK(
            ock_result_to_bytes(R_ExternalPtrAddr(R_altrep_data1(stored)), &bytes, &size, &error));
        R_set_altrep_data2(stored, Rf_allocVector(RAWSXP, (R_xlen_t)size));
        memcpy(RAW(R_altrep_data2(stored)), bytes, size);
        ock_free(bytes);
    }
    return R_altrep_data2(stored);
}

static R_xlen_t stored_length(SEXP stored)
{
    return Rf_xlength(bytes_of(stored));
}

static void *stored_start(SEXP stored, Rboolean writable)
{
    (void)writable;
    return RAW(bytes_of(stored));
}

void register_stored_class(DllInfo *library)
{
    stored_class = R_make_altraw_class("stored", "ockham", library);
    R_set_altrep_Length_method(stored_class, stored_length);
    R_set_altvec_Dataptr_method(stored_class, stored_start);
}

static void destroy(SEXP owner)
{
    ock_result_destroy(R_ExternalPtrAddr(owner));
}

SEXP new_stored(ock_result *result)
{
    SEXP stored = R_new_altrep(stored_class, PROTECT(new_owner(result, destroy)), R_NilValue);
    UNPROTECT(1);
    return stored;
}

SEXP owner_of_stored(SEXP stored)
{
    if (R_altrep_inherits(stored, stored_class))
        return R_altrep_data1(stored);
    if (TYPEOF(stored) != RAWSXP)
        fail("this is not the result of a finished run");
    ock_result *result = NULL;
    CHECK(ock_result_from_bytes(RAW(stored), Rf_xlength(stored), &result, &error));
    return new_owner(result, destroy);
}

SEXP result_load(SEXP path)
{
    ock_result *result = NULL;
    CHECK(ock_result_load(path_of(path), &result, &error));
    return new_stored(result);
}

SEXP result_save(SEXP stored, SEXP path, SEXP overwrite)
{
    SEXP owner = PROTECT(owner_of_stored(stored));
    CHECK(ock_result_save(R_ExternalPtrAddr(owner), path_of(path), Rf_asLogical(overwrite) == TRUE,
                          &error));
    UNPROTECT(1);
    return R_NilValue;
}
