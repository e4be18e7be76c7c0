#include "data/design/label_columns.h"

#include "data/design/lookup.h"
#include "data/design/patterns.h"
#include "data/formula/formula.h"

static void mark(const ock_lookup *header, const char *name, bool *flags)
{
    const size_t column = name ? ock_lookup_find(header, name).loose : OCK_NONE;
    if (column != OCK_NONE)
        flags[column] = true;
}

static void mark_in_formula(const ock_lookup *header, const ock_expression *node, bool *flags)
{
    const bool takes_labels = ock_node_is(node, OCK_NODE_CALL, "factor") ||
                              ock_node_is(node, OCK_NODE_CALL, "as.factor") ||
                              ock_node_is(node, OCK_NODE_CALL, "strata");
    for (const ock_expression *operand = node->operands; operand; operand = operand->next) {
        if (takes_labels && operand->kind == OCK_NODE_NAME)
            mark(header, operand->text, flags);
        mark_in_formula(header, operand, flags);
    }
}

void ock_mark_label_columns(const ock_roles *roles, ock_names header, ock_arena *scratch,
                            bool *flags)
{
    if (roles->factor.count == 0 && !roles->fold_column && !roles->group_column && !roles->id &&
        !roles->cluster && !roles->strata && !roles->formula)
        return;
    ock_lookup columns = ock_lookup_of(header, scratch);
    if (!columns.entries)
        return;
    ock_names factors = roles->factor;
    ock_expression *formula = NULL;
    ock_error later; /* the design refuses a bad list or formula */
    (void)ock_expand_patterns(roles, header, scratch, &factors, &later);
    for (size_t i = 0; i < factors.count; i++)
        mark(&columns, factors.items[i], flags);
    if (roles->formula && ock_parse_expression(roles->formula, scratch, &formula, &later) == OCK_OK)
        mark_in_formula(&columns, formula, flags);
    mark(&columns, roles->id, flags);
    mark(&columns, roles->strata, flags);
    mark(&columns, roles->fold_column, flags);
    mark(&columns, roles->group_column, flags);
    mark(&columns, roles->cluster, flags);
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
