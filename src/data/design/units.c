/* The units of the training file's columns. The reader takes 20% for 20, so a new file's 0.2 would
 * pass for a hundredth of what it means. The private table `_units` has `column` and `unit`. */
#include <math.h>

#include "data/design/recipe.h"

void ock_units_learn(const ock_frame *frame, ock_arena *arena, ock_units *units)
{
    size_t count = 0;
    for (size_t f = 0; f < frame->table.field_count; f++)
        count += frame->table.fields[f].unit != NULL;
    *units = (ock_units){.items = OCK_NEW(arena, ock_unit, count)};
    for (size_t f = 0; units->items && units->count < count; f++)
        if (frame->table.fields[f].unit)
            units->items[units->count++] =
                (ock_unit){frame->table.fields[f].name, frame->table.fields[f].unit};
}

void ock_units_record(ock_units units, ock_result *result)
{
    for (size_t i = 0; i < units.count; i++) {
        ock_table *table = ock_result_add(result, "_units");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "column", units.items[i].column);
        ock_put_text(table, "unit", units.items[i].unit);
    }
}

void ock_units_recall(const ock_result *result, ock_arena *arena, ock_units *units)
{
    const ock_table *table = ock_result_find(result, "_units");
    *units = (ock_units){.items = table ? OCK_NEW(arena, ock_unit, table->rows) : NULL};
    for (size_t row = 0; table && units->items && row < table->rows; row++) {
        const ock_unit one = {ock_table_text(table, "column", row),
                              ock_table_text(table, "unit", row)};
        if (one.column && one.unit)
            units->items[units->count++] = one;
    }
}

/* A sum of money is the same number without its currency; a percentage is not. */
static bool agree(const char *trained, const char *given)
{
    if (trained && given)
        return strcmp(trained, given) == 0;
    const char *unit = trained ? trained : given;
    return !unit || !(strstr(unit, "%") || strstr(unit, "％") || strstr(unit, "‰"));
}

ock_status ock_check_unit(ock_units units, const ock_sources *sources, const char *column,
                          ock_error *error)
{
    const size_t source = ock_lookup_find(&sources->lookup, column).loose;
    const ock_field *field = source == OCK_NONE ? NULL : ock_source_field(sources->frame, source);
    const char *trained = NULL;
    for (size_t i = 0; field && !trained && i < units.count; i++)
        if (strcmp(units.items[i].column, column) == 0)
            trained = units.items[i].unit;
    if (!field || field->type == OCK_TEXT || agree(trained, field->unit))
        return OCK_OK;
    for (size_t row = 0; row < ock_frame_rows(sources->frame); row++)
        if (fabs(field->values[row]) > 0) /* zeros and gaps are the same in any unit */
            return OCK_FAIL_AT(error, sources->frame, field->name, row,
                               "its unit is %s, but that of the training rows was %s; write both "
                               "files the same way",
                               field->unit ? field->unit : "none", trained ? trained : "none");
    return OCK_OK;
}
