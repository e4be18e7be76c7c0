#include "data/design/label_columns.h"

#include "data/design/lookup.h"

static void mark(const ock_lookup *header, const char *name, bool *flags)
{
    const size_t column = name ? ock_lookup_find(header, name).loose : OCK_NONE;
    if (column != OCK_NONE)
        flags[column] = true;
}

void ock_mark_label_columns(const ock_roles *roles, ock_names header, ock_arena *scratch,
                            bool *flags)
{
    if (roles->factor.count == 0 && !roles->fold_column && !roles->group_column)
        return;
    ock_lookup columns = ock_lookup_make(header.count, scratch);
    if (!columns.entries)
        return;
    for (size_t column = 0; column < header.count; column++)
        ock_lookup_add(&columns, header.items[column], column);
    for (size_t i = 0; i < roles->factor.count; i++)
        mark(&columns, roles->factor.items[i], flags);
    mark(&columns, roles->fold_column, flags);
    mark(&columns, roles->group_column, flags);
}

ock_names ock_text_columns(const ock_frame *training, ock_arena *arena)
{
    const ock_table *table = &training->table;
    const char **names = OCK_NEW(arena, const char *, table->field_count);
    size_t count = 0;
    for (size_t f = 0; names && f < table->field_count; f++)
        if (table->fields[f].type == OCK_TEXT)
            names[count++] = table->fields[f].name;
    return (ock_names){count, names};
}
