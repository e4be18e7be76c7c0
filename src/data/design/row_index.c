#include "data/design/row_index.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/util.h"

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

bool ock_is_row_index_name(const char *name)
{
    static const char *const patterns[] = {
        "rowname",    "rownames",         "row[._]names",          "...1",
        "Unnamed: 0", "Unnamed: 0.[0-9]", "__index_level_[0-9]__", "Unnamed..0"};
    return matches_any(name, patterns, OCK_COUNT(patterns));
}

static bool rises_by_one(size_t rows, const double *values)
{
    for (size_t row = 1; row < rows; row++)
        if (values[row] != values[row - 1] + 1)
            return false;
    return true;
}

/* What is left of the rows' numbers after sorting and filtering. */
static bool are_distinct_positions(size_t rows, const double *values)
{
    for (size_t row = 0; row < rows; row++)
        if (!(values[row] >= 0) || values[row] != floor(values[row]))
            return false;
    OCK_SCOPED(ock_arena, arena);
    double *sorted = ock_arena_copy(&arena, values, rows, sizeof *values);
    if (!sorted)
        return false;
    ock_sort_ascending(rows, sorted);
    for (size_t row = 1; row < rows; row++)
        if (sorted[row] == sorted[row - 1])
            return false;
    return true;
}

/* pandas' reset_index() and data.table's keep.rownames put these first, or after a new index. */
static bool is_former_index(const ock_frame *frame, size_t field)
{
    static const char *const names[] = {"index", "level_0", "rn"};
    const ock_field *column = &frame->table.fields[field];
    return field <= frame->has_row_names &&
           ock_names_find((ock_names){OCK_COUNT(names), names}, column->name) != OCK_NONE &&
           are_distinct_positions(frame->table.rows, column->values);
}

bool ock_is_row_index(const ock_frame *frame, size_t field)
{
    static const char *const counters[] = {"id", "row", "rowid", "row_id", "obs"};
    const ock_field *column = &frame->table.fields[field];
    /* Most names start otherwise, and a wide table has a million of them. */
    if (!strchr("rRuUiIoOl._", column->name[0]))
        return false;
    if (ock_is_row_index_name(column->name) || is_former_index(frame, field))
        return true;
    return column->type != OCK_TEXT && matches_any(column->name, counters, OCK_COUNT(counters)) &&
           rises_by_one(frame->table.rows, column->values);
}
