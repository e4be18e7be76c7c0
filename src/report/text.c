#include "report/text.h"

#include <math.h>
#include <string.h>

#include "base/util.h"

enum { MOST_FIELDS = 32, LINE_WIDTH = 100, LINES_OF_SUM = 8 };
enum { LEAST_LAST_WIDTH = 30 }; /* a last field is not cut below this, however wide the others */

typedef struct {
    const ock_field *fields[MOST_FIELDS];
    size_t widths[MOST_FIELDS];
    size_t field_count;
    size_t *rows;
    size_t row_count, hidden;
    const ock_field *mark;
} layout;

void ock_print_safely(ock_buffer *text, const char *words)
{
    for (const unsigned char *c = (const unsigned char *)words; *c; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) /* the C1 controls in UTF-8 */
            ock_buffer_print(text, "\\x%02x", *++c);
        else if (*c < ' ' || *c == 0x7f)
            ock_buffer_print(text, "\\x%02x", *c);
        else {
            size_t run = 1;
            while (c[run] >= ' ' && c[run] < 0x7f)
                run++;
            ock_buffer_put(text, c, run);
            c += run - 1;
        }
    }
}

static bool is_flagged(const ock_field *flag, size_t row)
{
    return flag && flag->values[row] == 1;
}

/* Whether the index-th of `count` rows is among the `most` that are shown. */
static bool is_within_quota(ock_view view, size_t index, size_t count, size_t marked)
{
    if (view.most_rows == 0 || count <= view.most_rows)
        return true;
    if (view.near_mark) {
        const size_t leading = view.most_rows / 3, around = view.most_rows - leading;
        const size_t first =
            ock_min(ock_max(marked, leading + around / 2) - around / 2, count - around);
        return index < leading || (index >= first && index < first + around);
    }
    if (!view.thin)
        return index < view.most_rows;
    return index % ock_ceil_div(count, view.most_rows) == 0 || index + 1 == count;
}

static void pick_rows(const ock_table *table, ock_view view, ock_arena *arena, layout *shown)
{
    const size_t count = view.rows ? view.row_count : table->rows;
    shown->rows = OCK_NEW(arena, size_t, count);
    size_t marked = 0;
    for (size_t i = 0; view.near_mark && i < count; i++)
        marked = is_flagged(shown->mark, view.rows ? view.rows[i] : i) ? i : marked;
    for (size_t i = 0; shown->rows && i < count; i++) {
        const size_t row = view.rows ? view.rows[i] : i;
        if (is_within_quota(view, i, count, marked) || is_flagged(shown->mark, row))
            shown->rows[shown->row_count++] = row;
    }
    shown->hidden = count - shown->row_count;
}

static bool has_value(const ock_field *field, const layout *shown)
{
    for (size_t i = 0; i < shown->row_count; i++)
        if (!isnan(field->values[shown->rows[i]]))
            return true;
    return false;
}

static void pick_fields(const ock_table *table, const char *names, ock_arena *arena, layout *shown)
{
    char *rest = ock_arena_string(arena, names, strlen(names));
    while (rest && shown->field_count < MOST_FIELDS) {
        const ock_field *field = ock_table_find(table, strsep(&rest, " "));
        if (field && has_value(field, shown))
            shown->fields[shown->field_count++] = field;
    }
}

static void pick_other_fields(const ock_table *table, const char *except, layout *shown)
{
    for (size_t f = 0; f < table->field_count && shown->field_count < MOST_FIELDS; f++)
        if (!except || strcmp(table->fields[f].name, except) != 0)
            shown->fields[shown->field_count++] = &table->fields[f];
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static size_t width_of(const ock_buffer *cell)
{
    size_t width = 0;
    for (size_t i = 0; i < cell->size; i++)
        width += starts_character(cell->data[i]);
    return width;
}

/* Cuts the cell to `most` characters, the last of them dots. */
static void cut(ock_buffer *cell, size_t most)
{
    static const char dots[] = "...";
    if (width_of(cell) <= most)
        return;
    size_t end = 0;
    for (size_t width = 0; width + strlen(dots) < most || !starts_character(cell->data[end]); end++)
        width += starts_character(cell->data[end]);
    cell->size = end;
    ock_buffer_print(cell, "%s", dots);
}

void ock_print_sum(ock_buffer *text, ock_names names)
{
    OCK_SCOPED(ock_buffer, name);
    for (size_t i = 0, column = 0, lines = 1; i < names.count; i++) {
        ock_buffer_clear(&name);
        ock_print_safely(&name, names.items[i]);
        const size_t width = strlen(" + ") + width_of(&name);
        if (i > 0 && column + width >= LINE_WIDTH) {
            ock_buffer_print(text, "\n ");
            column = 0;
            if (++lines == LINES_OF_SUM && i + 1 < names.count) {
                ock_buffer_print(text, " + %zu more terms", names.count - i);
                break;
            }
        }
        ock_buffer_print(text, "%s%s", i ? " + " : "  ", ock_buffer_text(&name));
        column += width;
    }
    ock_buffer_print(text, "%s", names.count ? "\n" : "");
}

/* The row OCK_NONE is the header. Returns the cell's width in characters. */
static size_t format_cell(ock_buffer *cell, const ock_field *field, size_t row)
{
    ock_buffer_clear(cell);
    if (row == OCK_NONE)
        ock_print_safely(cell, field->name);
    else if (isnan(field->values[row]))
        ock_buffer_print(cell, "NA");
    else if (field->type == OCK_TEXT)
        ock_print_safely(cell, ock_field_text(field, row));
    else if (field->type == OCK_FLAG)
        ock_buffer_print(cell, "%s", field->values[row] == 1 ? "yes" : "no");
    else
        ock_buffer_print(cell, field->type == OCK_REAL ? "%.6g" : "%.0f", field->values[row]);
    return width_of(cell);
}

static void print_row(ock_buffer *text, const layout *shown, size_t row)
{
    OCK_SCOPED(ock_buffer, cell);
    ock_buffer_print(text, "%s", row != OCK_NONE && is_flagged(shown->mark, row) ? "*" : " ");
    for (size_t f = 0, used = 0; f < shown->field_count; used += 2 + shown->widths[f++]) {
        const int gap = (int)(shown->widths[f] - format_cell(&cell, shown->fields[f], row));
        const bool is_text = shown->fields[f]->type == OCK_TEXT, last = f + 1 == shown->field_count;
        if (is_text && last)
            cut(&cell, LINE_WIDTH - ock_min(used + 2, LINE_WIDTH - LEAST_LAST_WIDTH));
        ock_buffer_print(text, "%*s%s%*s", (f ? 2 : 1) + (is_text ? 0 : gap), "",
                         ock_buffer_text(&cell), is_text && !last ? gap : 0, "");
    }
    ock_buffer_print(text, "\n");
}

void ock_print_table(ock_buffer *text, const ock_table *table, ock_view view)
{
    if (!table || table->failed)
        return;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_buffer, cell);
    layout shown = {.mark = view.mark ? ock_table_find(table, view.mark) : NULL};
    pick_rows(table, view, &arena, &shown);
    if (view.fields)
        pick_fields(table, view.fields, &arena, &shown);
    else
        pick_other_fields(table, view.except, &shown);
    text->failed |= arena.failed;
    if (shown.field_count == 0)
        return;
    for (size_t f = 0; f < shown.field_count; f++) {
        shown.widths[f] = format_cell(&cell, shown.fields[f], OCK_NONE);
        for (size_t i = 0; i < shown.row_count; i++)
            shown.widths[f] =
                ock_max(shown.widths[f], format_cell(&cell, shown.fields[f], shown.rows[i]));
    }
    ock_buffer_print(text, "\n");
    print_row(text, &shown, OCK_NONE);
    for (size_t i = 0; i < shown.row_count; i++) {
        if (view.near_mark && !view.rows && i > 0 && shown.rows[i] > shown.rows[i - 1] + 1)
            ock_buffer_print(text, "  ...\n");
        print_row(text, &shown, shown.rows[i]);
    }
    if (shown.hidden > 0)
        ock_buffer_print(text, "  (%zu more rows: --table %s)\n", shown.hidden, table->name);
}
