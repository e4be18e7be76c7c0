/* A frame over the caller's arrays. Each function checks everything before it adds anything. */
#include "api/data.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/strided.h"
#include "base/caller.h"
#include "base/dictionary.h"
#include "base/utf8.h"
#include "columns/sparse.h"

enum { NAME_BYTES = 24 };

ock_data *ock_data_create(void)
{
    return calloc(1, sizeof(ock_data));
}

void ock_data_destroy(ock_data *data)
{
    if (data)
        ock_frame_free(&data->frame);
    free(data);
}

static const char *name_of(const char *const *names, size_t column, char made[NAME_BYTES])
{
    if (names)
        return names[column];
    snprintf(made, NAME_BYTES, "x%zu", column + 1);
    return made;
}

static ock_status check_names(const char *const *names, size_t count, ock_error *error)
{
    for (size_t j = 0; names && j < count; j++)
        if (!names[j] || !ock_is_utf8(names[j]))
            return OCK_MISUSE(error, "column name number %zu is NULL, or not UTF-8", j + 1);
    return OCK_OK;
}

static ock_status check_rows(const ock_frame *frame, const char *name, size_t rows,
                             ock_error *error)
{
    if (rows == 0)
        return OCK_MISUSE(error, "column \"%s\" has no values", name);
    if (rows > INT_MAX)
        return OCK_FAIL(error, "column \"%s\" has %zu rows; the limit is %d", name, rows, INT_MAX);
    if (frame->table.rows > 0 && rows != frame->table.rows)
        return OCK_MISUSE(error, "column \"%s\" has %zu rows, but the others have %zu", name, rows,
                          frame->table.rows);
    return OCK_OK;
}

static ock_status check_array(const ock_frame *frame, const char *const *names,
                              const ock_strided_array *array, ock_error *error)
{
    OCK_TRY(check_names(names, array->columns, error));
    const char *name = names && array->columns > 0 ? names[0] : "x1";
    OCK_TRY(ock_strided_check(array, name, error));
    return check_rows(frame, name, array->rows, error);
}

static void set_rows(ock_frame *frame, size_t rows)
{
    frame->source = "the data";
    frame->table.rows = frame->table.capacity = rows;
}

static ock_status convert(ock_frame *frame, const ock_strided_array *array, double **columns,
                          ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    *columns = ock_arena_alloc_dense(&arena, array->columns, array->rows * sizeof(double));
    OCK_CHECK_MEMORY(&arena, error);
    ock_strided_convert(array, *columns);
    ock_arena_adopt(&frame->table.arena, &arena);
    return OCK_OK;
}

ock_status ock_frame_add_matrix(ock_frame *frame, const char *const *names,
                                const ock_strided_array *matrix, ock_error *error)
{
    OCK_TRY(check_array(frame, names, matrix, error));
    double *first = (double *)matrix->values;
    ptrdiff_t stride = matrix->column_stride / (ptrdiff_t)sizeof(double);
    if (!ock_strided_is_plain(matrix)) {
        OCK_TRY(convert(frame, matrix, &first, error));
        stride = (ptrdiff_t)matrix->rows;
    }
    set_rows(frame, matrix->rows);
    for (size_t j = 0; j < matrix->columns; j++) {
        char made[NAME_BYTES];
        ock_table_add_field(&frame->table, name_of(names, j, made), OCK_REAL,
                            first + (ptrdiff_t)j * stride);
    }
    OCK_CHECK_MEMORY(&frame->table, error);
    return OCK_OK;
}

ock_status ock_data_add_matrix(ock_data *data, const char *const *names,
                               const ock_strided_array *matrix, ock_error *error)
{
    OCK_REQUIRE(data && matrix, error);
    return ock_frame_add_matrix(&data->frame, names, matrix, error);
}

ock_status ock_data_add_flags(ock_data *data, const char *name, const ock_strided_array *flags,
                              ock_error *error)
{
    OCK_REQUIRE(data && name && flags && flags->columns == 1, error);
    double *values = NULL;
    OCK_TRY(check_array(&data->frame, &name, flags, error));
    OCK_TRY(convert(&data->frame, flags, &values, error));
    for (size_t row = 0; row < flags->rows; row++)
        values[row] = isnan(values[row]) ? NAN : (double)(values[row] != 0);
    set_rows(&data->frame, flags->rows);
    return ock_table_add_field(&data->frame.table, name, OCK_FLAG, values) ? OCK_OK
                                                                           : OCK_NO_MEMORY(error);
}

/* Numbers the text in `labels`. `place` counts from 0, in the levels or in the rows. */
static ock_status add_label(ock_dictionary *labels, const char *text, const char *name,
                            size_t place, size_t *number, ock_error *error)
{
    const size_t known = labels->count;
    *number = text ? ock_dictionary_add(labels, text, strlen(text)) : known;
    OCK_CHECK_MEMORY(labels, error);
    if (!text || (*number == known && !ock_is_utf8(text)))
        return OCK_MISUSE(error, "column \"%s\": text number %zu is NULL, or not UTF-8", name,
                          place + 1);
    return OCK_OK;
}

static ock_status add_labelled(ock_frame *frame, const char *name, double *codes,
                               const ock_dictionary *labels, bool is_factor, ock_error *error)
{
    ock_field *field = ock_table_add_field(&frame->table, name, OCK_TEXT, codes);
    if (!field)
        return OCK_NO_MEMORY(error);
    field->is_factor = is_factor;
    for (size_t number = 0; number < labels->count; number++) {
        const char *label = ock_dictionary_word(labels, number);
        ock_field_add_label(&frame->table, field, label, strlen(label));
    }
    OCK_CHECK_MEMORY(&frame->table, error);
    return OCK_OK;
}

static ock_status number_from_zero(const ock_factor_column *factor, const char *name, double *codes,
                                   ock_error *error)
{
    for (size_t row = 0; row < factor->codes.rows; row++) {
        const double code = codes[row] - factor->first_code;
        if (code >= (double)factor->level_count || code > floor(code))
            return OCK_MISUSE(error, "column \"%s\", row %zu: none of its %zu levels has code %g",
                              name, row + 1, factor->level_count, codes[row]);
        codes[row] = code >= 0 ? code : NAN;
    }
    return OCK_OK;
}

ock_status ock_data_add_factor(ock_data *data, const char *name, const ock_factor_column *factor,
                               ock_error *error)
{
    OCK_REQUIRE(data && name && factor && factor->codes.columns == 1 &&
                    (factor->levels || factor->level_count == 0),
                error);
    OCK_SCOPED(ock_dictionary, levels);
    OCK_TRY(check_array(&data->frame, &name, &factor->codes, error));
    for (size_t level = 0, number = 0; level < factor->level_count; level++) {
        OCK_TRY(add_label(&levels, factor->levels[level], name, level, &number, error));
        if (number != level)
            return OCK_MISUSE(error, "column \"%s\" has the level \"%.200s\" twice", name,
                              factor->levels[level]);
    }
    double *codes = NULL;
    OCK_TRY(convert(&data->frame, &factor->codes, &codes, error));
    OCK_TRY(number_from_zero(factor, name, codes, error));
    set_rows(&data->frame, factor->codes.rows);
    return add_labelled(&data->frame, name, codes, &levels, true, error);
}

ock_status ock_data_add_text(ock_data *data, const char *name, const char *const *texts,
                             size_t rows, ock_error *error)
{
    OCK_REQUIRE(data && name && texts, error);
    OCK_SCOPED(ock_dictionary, labels);
    OCK_TRY(check_names(&name, 1, error));
    OCK_TRY(check_rows(&data->frame, name, rows, error));
    double *codes = OCK_NEW(&data->frame.table.arena, double, rows);
    if (!codes)
        return OCK_NO_MEMORY(error);
    for (size_t row = 0, number = 0; row < rows; row++) {
        if (texts[row])
            OCK_TRY(add_label(&labels, texts[row], name, row, &number, error));
        codes[row] = texts[row] ? (double)number : NAN;
    }
    set_rows(&data->frame, rows);
    return add_labelled(&data->frame, name, codes, &labels, false, error);
}

static int64_t index_at(const void *indices, ock_element_type type, size_t at)
{
    return type == OCK_ELEMENT_INT32 ? ((const int32_t *)indices)[at]
                                     : ((const int64_t *)indices)[at];
}

/* An index that is out of range stays so, for ock_sparse_open to refuse. */
static ock_status take_indices(const ock_compressed_columns *matrix, ock_arena *arena,
                               ock_sparse *sparse, ock_error *error)
{
    const ock_element_type type = matrix->index_type;
    const size_t narrowed = type == OCK_ELEMENT_INT32 ? 0 : matrix->entries;
    size_t *starts = OCK_NEW(arena, size_t, matrix->columns + 1);
    int32_t *rows = OCK_NEW(arena, int32_t, narrowed);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j <= matrix->columns; j++)
        starts[j] = (size_t)index_at(matrix->starts, type, j);
    if (starts[matrix->columns] != matrix->entries)
        return OCK_MISUSE(error, "the sparse columns do not end at the matrix's %zu entries",
                          matrix->entries);
    for (size_t e = 0; e < narrowed; e++) {
        const int64_t row = index_at(matrix->row_indices, type, e);
        rows[e] = row >= 0 && row <= INT32_MAX ? (int32_t)row : -1;
    }
    sparse->starts = starts;
    sparse->rows = narrowed > 0 || matrix->entries == 0 ? rows : matrix->row_indices;
    return OCK_OK;
}

static ock_status take_values(const ock_compressed_columns *matrix, ock_arena *arena,
                              ock_sparse *sparse, ock_error *error)
{
    const ock_strided_array given =
        ock_strided_vector(matrix->values, matrix->value_type, matrix->entries);
    const bool borrows = matrix->entries > 0 && ock_strided_is_plain(&given);
    double *converted = OCK_NEW(arena, double, borrows ? 0 : matrix->entries);
    OCK_CHECK_MEMORY(arena, error);
    if (!borrows)
        ock_strided_convert(&given, converted);
    sparse->values = borrows ? matrix->values : converted;
    return OCK_OK;
}

static ock_status refuse_non_finite(const ock_sparse *sparse, ock_error *error)
{
    for (size_t j = 0; j < sparse->bank.count; j++)
        for (size_t e = sparse->starts[j]; e < sparse->starts[j + 1]; e++)
            if (!isfinite(sparse->values[e]))
                return OCK_FAIL(error,
                                "row %d, column \"%s\": a sparse matrix cannot hold a missing or "
                                "infinite value; fill it in, or give that column as a dense one",
                                sparse->rows[e] + 1, sparse->bank.names[j]);
    return OCK_OK;
}

ock_status ock_data_add_sparse(ock_data *data, const char *const *names,
                               const ock_compressed_columns *matrix, ock_error *error)
{
    OCK_REQUIRE(
        data && matrix && matrix->columns > 0 && matrix->starts &&
            (matrix->entries == 0 || (matrix->row_indices && matrix->values)) &&
            (matrix->index_type == OCK_ELEMENT_INT32 || matrix->index_type == OCK_ELEMENT_INT64) &&
            (unsigned)matrix->value_type <= OCK_ELEMENT_UINT8,
        error);
    if (data->frame.bank)
        return OCK_MISUSE(error, "the data has a sparse matrix already; join the two into one");
    OCK_TRY(check_names(names, matrix->columns, error));
    OCK_TRY(check_rows(&data->frame, names ? names[0] : "x1", matrix->rows, error));
    OCK_SCOPED(ock_arena, arena);
    ock_sparse *sparse = OCK_NEW(&arena, ock_sparse, 1);
    const char **copies = OCK_NEW(&arena, const char *, matrix->columns);
    for (size_t j = 0; copies && j < matrix->columns; j++) {
        char made[NAME_BYTES];
        const char *name = name_of(names, j, made);
        copies[j] = ock_arena_string(&arena, name, strlen(name));
    }
    OCK_CHECK_MEMORY(&arena, error);
    sparse->bank = (ock_bank){.rows = matrix->rows, .count = matrix->columns, .names = copies};
    OCK_TRY(take_indices(matrix, &arena, sparse, error));
    OCK_TRY(take_values(matrix, &arena, sparse, error));
    OCK_TRY(ock_sparse_open(sparse, error));
    OCK_TRY(refuse_non_finite(sparse, error));
    set_rows(&data->frame, matrix->rows);
    ock_arena_adopt(&data->frame.table.arena, &arena);
    data->frame.bank = &sparse->bank;
    return OCK_OK;
}
