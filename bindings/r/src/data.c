/* R's vectors and matrices as an ock_data. Doubles are used in place. */
#include "glue.h"

static void destroy(SEXP data)
{
    ock_data_destroy(R_ExternalPtrAddr(data));
    R_ClearExternalPtr(data);
    R_SetExternalPtrProtected(data, R_NilValue);
}

SEXP data_create(void)
{
    return new_owner(ock_data_create(), destroy);
}

SEXP data_destroy(SEXP data)
{
    destroy(data);
    return R_NilValue;
}

static ock_strided_array array_of(SEXP values, size_t rows, size_t columns)
{
    const int is_real = TYPEOF(values) == REALSXP;
    const ptrdiff_t size = is_real ? sizeof(double) : sizeof(int);
    return (ock_strided_array){.values =
                                   is_real ? (const void *)REAL_RO(values) : INTEGER_RO(values),
                               .type = is_real ? OCK_ELEMENT_DOUBLE : OCK_ELEMENT_INT32,
                               .rows = rows,
                               .columns = columns,
                               .row_stride = size,
                               .column_stride = size * (ptrdiff_t)rows};
}

static ock_status add_column(ock_data *data, SEXP column, const char *name, ock_error *error)
{
    const size_t rows = Rf_xlength(column);
    if (Rf_isString(column))
        return ock_data_add_text(data, name, utf8_of_each(column), rows, error);
    const ock_strided_array array = array_of(column, rows, 1);
    if (Rf_isLogical(column))
        return ock_data_add_flags(data, name, &array, error);
    if (!Rf_isFactor(column))
        return ock_data_add_matrix(data, &name, &array, error);
    SEXP levels = Rf_getAttrib(column, R_LevelsSymbol);
    const ock_factor_column factor = {array, 1, utf8_of_each(levels), Rf_xlength(levels)};
    return ock_data_add_factor(data, name, &factor, error);
}

SEXP data_add_columns(SEXP data, SEXP columns, SEXP names)
{
    const char **texts = utf8_of_each(names);
    keep_with(data, columns);
    for (R_xlen_t j = 0; j < Rf_xlength(names); j++)
        CHECK(add_column(R_ExternalPtrAddr(data), VECTOR_ELT(columns, j), texts[j], &error));
    return R_NilValue;
}

SEXP data_add_matrix(SEXP data, SEXP matrix, SEXP names)
{
    const ock_strided_array array = array_of(matrix, Rf_nrows(matrix), Rf_ncols(matrix));
    keep_with(data, matrix);
    CHECK(ock_data_add_matrix(R_ExternalPtrAddr(data), utf8_of_each(names), &array, &error));
    return R_NilValue;
}

static SEXP slot(SEXP object, const char *name)
{
    return R_do_slot(object, Rf_install(name));
}

SEXP data_add_sparse(SEXP data, SEXP matrix, SEXP names)
{
    const int *shape = INTEGER_RO(slot(matrix, "Dim"));
    const ock_compressed_columns columns = {.rows = shape[0],
                                            .columns = shape[1],
                                            .entries = Rf_xlength(slot(matrix, "x")),
                                            .starts = INTEGER_RO(slot(matrix, "p")),
                                            .row_indices = INTEGER_RO(slot(matrix, "i")),
                                            .index_type = OCK_ELEMENT_INT32,
                                            .values = REAL_RO(slot(matrix, "x")),
                                            .value_type = OCK_ELEMENT_DOUBLE};
    keep_with(data, matrix);
    CHECK(ock_data_add_sparse(R_ExternalPtrAddr(data), utf8_of_each(names), &columns, &error));
    return R_NilValue;
}
