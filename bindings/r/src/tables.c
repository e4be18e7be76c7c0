/* A result's tables as data frames. */
#include <limits.h>
#include <math.h>
#include <stdbool.h>

#include "glue.h"

static SEXP text_column(const ock_table *table, size_t field)
{
    const R_xlen_t rows = (R_xlen_t)ock_table_rows(table);
    const double *values = ock_table_values(table, field);
    const char *const *labels = ock_table_labels(table, field);
    SEXP column = PROTECT(Rf_allocVector(STRSXP, rows));
    for (R_xlen_t i = 0; i < rows; i++)
        SET_STRING_ELT(column, i,
                       isnan(values[i]) ? NA_STRING
                                        : Rf_mkCharCE(labels[(size_t)values[i]], CE_UTF8));
    UNPROTECT(1);
    return column;
}

static SEXP column_of(const ock_table *table, size_t field)
{
    const ock_type type = ock_table_field_type(table, field);
    if (type == OCK_TEXT)
        return text_column(table, field);
    const R_xlen_t rows = (R_xlen_t)ock_table_rows(table);
    const double *values = ock_table_values(table, field);
    SEXP column = PROTECT(Rf_allocVector(REALSXP, rows));
    double *numbers = REAL(column);
    bool is_large = false;
    for (R_xlen_t i = 0; i < rows; i++) {
        numbers[i] = isnan(values[i]) ? NA_REAL : values[i];
        is_large |= fabs(values[i]) > INT_MAX;
    }
    if (type != OCK_REAL && !is_large)
        column = Rf_coerceVector(column, type == OCK_FLAG ? LGLSXP : INTSXP);
    UNPROTECT(1);
    return column;
}

static SEXP named_list(R_xlen_t count)
{
    SEXP list = PROTECT(Rf_allocVector(VECSXP, count));
    Rf_setAttrib(list, R_NamesSymbol, PROTECT(Rf_allocVector(STRSXP, count)));
    UNPROTECT(2);
    return list;
}

static void set_item(SEXP list, R_xlen_t index, const char *name, SEXP value)
{
    SET_VECTOR_ELT(list, index, value);
    SET_STRING_ELT(Rf_getAttrib(list, R_NamesSymbol), index, Rf_mkCharCE(name, CE_UTF8));
}

static SEXP frame_of(const ock_table *table)
{
    SEXP frame = PROTECT(named_list((R_xlen_t)ock_table_fields(table)));
    for (R_xlen_t f = 0; f < Rf_xlength(frame); f++)
        set_item(frame, f, ock_table_field_name(table, f), column_of(table, f));
    SEXP numbered_rows = PROTECT(Rf_allocVector(INTSXP, 2)); /* R's compact form of 1:rows */
    INTEGER(numbered_rows)[0] = NA_INTEGER;
    INTEGER(numbered_rows)[1] = -(int)ock_table_rows(table);
    Rf_setAttrib(frame, R_RowNamesSymbol, numbered_rows);
    Rf_setAttrib(frame, R_ClassSymbol, PROTECT(Rf_mkString("data.frame")));
    UNPROTECT(3);
    return frame;
}

static SEXP frames_of(const ock_result *result)
{
    R_xlen_t count = 0;
    while (ock_result_table_at(result, count))
        count++;
    SEXP frames = PROTECT(named_list(count));
    for (R_xlen_t t = 0; t < count; t++) {
        const ock_table *table = ock_result_table_at(result, t);
        set_item(frames, t, ock_table_name(table), frame_of(table));
    }
    UNPROTECT(1);
    return frames;
}

SEXP result_contents(SEXP stored)
{
    const ock_result *result = R_ExternalPtrAddr(PROTECT(owner_of_stored(stored)));
    SEXP contents = PROTECT(named_list(3));
    set_item(contents, 0, "tables", frames_of(result));
    set_item(contents, 1, "text", utf8_string(ock_result_text(result)));
    set_item(contents, 2, "job", utf8_string(ock_result_job(result)));
    UNPROTECT(2);
    return contents;
}
