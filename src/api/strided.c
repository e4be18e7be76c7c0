#include "api/strided.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/util.h"

/* A tile that stays in the cache while a row-major array is transposed. */
enum { TILE_ROWS = 128, TILE_COLUMNS = 128, LINE_BYTES = 64 };

ock_strided_array ock_strided_vector(const void *values, ock_element_type type, size_t count)
{
    static const ptrdiff_t sizes[] = {
        [OCK_ELEMENT_DOUBLE] = 8, [OCK_ELEMENT_FLOAT] = 4, [OCK_ELEMENT_INT64] = 8,
        [OCK_ELEMENT_INT32] = 4,  [OCK_ELEMENT_INT16] = 2, [OCK_ELEMENT_INT8] = 1,
        [OCK_ELEMENT_UINT8] = 1};
    const ptrdiff_t size = (size_t)type < OCK_COUNT(sizes) ? sizes[type] : 0;
    return (ock_strided_array){values, type, count, 1, size, 0};
}

ock_status ock_strided_check(const ock_strided_array *array, const char *name, ock_error *error)
{
    if ((unsigned)array->type > OCK_ELEMENT_UINT8)
        return OCK_MISUSE(error, "column \"%s\": %d is not an ock_element_type", name,
                          (int)array->type);
    if (!array->values || array->rows == 0 || array->columns == 0)
        return OCK_MISUSE(error, "column \"%s\" has no values", name);
    return OCK_OK;
}

bool ock_strided_is_plain(const ock_strided_array *array)
{
    return array->type == OCK_ELEMENT_DOUBLE && array->row_stride == sizeof(double) &&
           ((uintptr_t)array->values | (uintptr_t)array->column_stride) % sizeof(double) == 0;
}

/* The elements need not be aligned. */
#define CONVERT(type, expression)                                                                  \
    for (size_t i = 0; i < count; i++) {                                                           \
        type value;                                                                                \
        memcpy(&value, first + (ptrdiff_t)i * array->row_stride, sizeof value);                    \
        out[i] = (expression);                                                                     \
    }                                                                                              \
    return

static void convert_run(const ock_strided_array *array, const char *first, size_t count,
                        double *out)
{
    switch (array->type) {
    case OCK_ELEMENT_DOUBLE:
        CONVERT(double, value);
    case OCK_ELEMENT_FLOAT:
        CONVERT(float, value);
    case OCK_ELEMENT_INT64:
        CONVERT(int64_t, (double)value);
    case OCK_ELEMENT_INT32:
        CONVERT(int32_t, value == INT32_MIN ? NAN : (double)value);
    case OCK_ELEMENT_INT16:
        CONVERT(int16_t, value);
    case OCK_ELEMENT_INT8:
        CONVERT(int8_t, value);
    case OCK_ELEMENT_UINT8:
        CONVERT(uint8_t, value);
    }
}

static const char *element_at(const ock_strided_array *array, size_t row, size_t column)
{
    return (const char *)array->values + (ptrdiff_t)row * array->row_stride +
           (ptrdiff_t)column * array->column_stride;
}

/* A row-major tile is read across its rows, which the hardware does not foresee. So each column
 * prefetches its share of the rows of the tile below. */
static void convert_tile(const ock_strided_array *array, size_t top, size_t left, double *columns)
{
    const size_t width = ock_min(TILE_COLUMNS, array->columns - left);
    const size_t height = ock_min(TILE_ROWS, array->rows - top);
    const bool is_row_major = array->column_stride > 0 && array->column_stride <= LINE_BYTES;
    const size_t below = is_row_major ? ock_min(TILE_ROWS, array->rows - top - height) : 0;
    for (size_t j = 0, row = 0; j < width; j++) {
        for (; row * width < (j + 1) * below; row++)
            for (size_t at = 0; at < width * (size_t)array->column_stride; at += LINE_BYTES)
                __builtin_prefetch(element_at(array, top + height + row, left) + at, 0, 2);
        convert_run(array, element_at(array, top, left + j), height,
                    columns + (left + j) * array->rows + top);
    }
}

void ock_strided_convert(const ock_strided_array *array, double *columns)
{
    for (size_t left = 0; left < array->columns; left += TILE_COLUMNS)
        for (size_t top = 0; top < array->rows; top += TILE_ROWS)
            convert_tile(array, top, left, columns);
}
