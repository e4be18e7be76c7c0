/* Penalty factors: names beside numbers, or a plain list. The header is optional. */
#include <math.h>

#include "data/design/plan.h"
#include "data/design/words.h"

typedef struct {
    const ock_frame *frame;
    const ock_field *names, *factors; /* `names` is NULL in a plain list */
    size_t skipped;                   /* 1 if the reader took the first entry for a header */
    size_t count;
} entries;

static ock_status factor_at(const entries *list, size_t entry, double *factor, ock_error *error)
{
    *factor = entry < list->skipped ? ock_word_number(list->factors->name)
                                    : list->factors->values[entry - list->skipped];
    if (*factor >= 0 && isfinite(*factor))
        return OCK_OK;
    return OCK_FAIL(error,
                    "%s: penalty factor number %zu is %g; each must be a finite number, 0 or more",
                    list->frame->source, entry + 1, *factor);
}

static ock_status apply_list(const entries *list, const ock_dataset *data, ock_column *columns,
                             ock_error *error)
{
    const bool by_column = list->count == data->column_count;
    if (!by_column && list->count != data->term_count)
        return OCK_FAIL(error,
                        "%s has %zu penalty factors for %zu columns in %zu terms; give one for "
                        "each, or put a name before each factor",
                        list->frame->source, list->count, data->column_count, data->term_count);
    for (size_t j = 0; j < data->column_count; j++)
        OCK_TRY(factor_at(list, by_column ? j : columns[j].term, &columns[j].penalty, error));
    return OCK_OK;
}

static const char *name_at(const entries *list, size_t entry, ock_arena *arena)
{
    if (entry < list->skipped)
        return list->names->name;
    const double value = list->names->values[entry - list->skipped];
    if (list->names->type == OCK_TEXT)
        return isnan(value) ? "" : ock_field_label(list->names, (size_t)value);
    char *text = OCK_NEW(arena, char, OCK_NUMBER_TEXT);
    return text ? ock_number_word(value, text) : "";
}

enum { ALIASES = 3 };

/* What a column answers to, from the widest name to the narrowest. */
static const char *alias_of(const ock_plan *plan, const ock_dataset *data, size_t column,
                            size_t alias)
{
    const ock_product product = plan->recipe.products[column];
    if (alias == 0 && product.count == 1)
        return plan->recipe.variables[product.parts->variable].name;
    return alias < 2 ? data->terms[data->columns[column].term].name : data->columns[column].name;
}

static ock_status refuse_name(const entries *list, const ock_dataset *data, const char *name,
                              ock_error *error)
{
    ock_hint hint = {.wanted = name};
    for (size_t t = 0; t < data->term_count; t++)
        ock_hint_offer(&hint, data->terms[t].name);
    return OCK_FAIL(error, "%s: \"%s\" is not a predictor%s", list->frame->source, name,
                    ock_suggest_quoted(&hint));
}

static ock_status apply_named(const ock_plan *plan, const entries *list, const ock_dataset *data,
                              ock_column *columns, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_lookup given = ock_lookup_make(list->count, &arena);
    bool *found = OCK_NEW(&arena, bool, list->count);
    for (size_t entry = 0; entry < list->count; entry++) {
        const char *name = name_at(list, entry, &arena);
        OCK_CHECK_MEMORY(&arena, error);
        if (ock_lookup_find(&given, name).exact != OCK_NONE)
            return OCK_FAIL(error, "%s names \"%s\" twice; keep one", list->frame->source, name);
        ock_lookup_add(&given, name, entry);
    }
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t at = 0; at < data->column_count * ALIASES; at++) {
        const size_t j = at / ALIASES;
        const char *alias = alias_of(plan, data, j, at % ALIASES);
        const size_t entry = plan->recipe.products[j].count == 1
                                 ? ock_lookup_find(&given, alias).exact
                                 : ock_lookup_find_product(&given, alias, &arena).exact;
        if (entry == OCK_NONE)
            continue;
        found[entry] = true;
        OCK_TRY(factor_at(list, entry, &columns[j].penalty, error));
    }
    OCK_CHECK_MEMORY(&arena, error);
    /* A column that is in the file but not in use may have a factor too. */
    for (size_t entry = 0; entry < list->count; entry++) {
        const char *name = name_at(list, entry, &arena);
        if (!found[entry] && ock_lookup_find(&plan->sources.lookup, name).exact == OCK_NONE)
            return refuse_name(list, data, name, error);
    }
    return OCK_OK;
}

ock_status ock_plan_penalties(const ock_plan *plan, const ock_frame *penalties,
                              const ock_dataset *data, ock_column *columns, ock_error *error)
{
    const ock_table *table = &penalties->table;
    if (table->field_count < 1 || table->field_count > 2)
        return OCK_FAIL(error, "%s: give one penalty factor on each line, alone or after a name",
                        penalties->source);
    entries list = {.frame = penalties,
                    .names = table->field_count == 2 ? &table->fields[0] : NULL,
                    .factors = &table->fields[table->field_count - 1]};
    list.skipped = !isnan(ock_word_number(list.factors->name));
    list.count = table->rows + list.skipped;
    OCK_TRY(ock_require_numbers((ock_cells){penalties, list.factors, NULL}, "fix it", error));
    OCK_TRY(list.names ? apply_named(plan, &list, data, columns, error)
                       : apply_list(&list, data, columns, error));
    for (size_t j = 0; j < data->column_count; j++)
        if (data->terms[columns[j].term].keep)
            columns[j].penalty = 0;
    return OCK_OK;
}
