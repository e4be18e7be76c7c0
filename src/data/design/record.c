/* A recipe in a result's private tables.
 *
 * `_columns` has a row for each derived column: its name, and the variable and part of each of its
 * one or two factors. `_codings` has a run of rows for each variable that is not plainly numeric:
 * its levels, or the numbers of its recurrence. */
#include <math.h>
#include <string.h>

#include "data/design/recipe.h"
#include "data/design/words.h"

static void record_coding(const ock_variable *variable, ock_table *table)
{
    for (size_t i = 0; i < variable->levels.count + variable->recurrence.count; i++) {
        ock_table_add_rows(table, 1);
        ock_put_text(table, "variable", variable->name);
        ock_put_integer(table, "coding", variable->coding);
        ock_put_integer(table, "width", variable->width);
        ock_put_text(table, "level", variable->levels.count ? variable->levels.items[i] : "");
        ock_put_real(table, "step", variable->levels.count ? NAN : variable->recurrence.items[i]);
    }
}

void ock_recipe_record(const ock_recipe *recipe, const ock_column *columns, ock_result *result)
{
    for (size_t v = 0; v < recipe->variable_count; v++)
        if (recipe->variables[v].coding != OCK_NUMERIC)
            record_coding(&recipe->variables[v], ock_result_add(result, "_codings"));
    for (size_t j = 0; j < recipe->column_count; j++) {
        const ock_formula formula = recipe->formulas[j];
        if (ock_formula_is_plain(recipe, formula))
            continue;
        const bool is_product = formula.second.variable != OCK_NONE;
        ock_table *table = ock_result_add(result, "_columns");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "column", columns[j].name);
        ock_put_flag(table, "product", is_product);
        ock_put_text(table, "first", recipe->variables[formula.first.variable].name);
        ock_put_integer(table, "first_part", formula.first.part);
        ock_put_text(table, "second",
                     is_product ? recipe->variables[formula.second.variable].name : "");
        ock_put_integer(table, "second_part", formula.second.part);
    }
}

typedef struct {
    const ock_table *columns, *codings;
    ock_lookup column_rows, coding_rows, variables;
    ock_recipe *recipe;
    ock_arena *arena;
} archive;

static ock_status damaged(ock_error *error)
{
    return OCK_FAIL(error, "the result file's record of its columns is damaged; run the job again");
}

static const char *text_at(const ock_table *table, const char *field, size_t row)
{
    const char *text = ock_table_text(table, field, row);
    return text ? text : "";
}

ock_names ock_recipe_text_columns(const ock_result *result, ock_arena *arena)
{
    const ock_table *table = ock_result_find(result, "_codings");
    const char **names = table ? OCK_NEW(arena, const char *, table->rows) : NULL;
    size_t count = 0;
    for (size_t row = 0; names && row < table->rows; row++) {
        const char *name = text_at(table, "variable", row), *level = text_at(table, "level", row);
        char text[OCK_NUMBER_TEXT];
        if (*level && strcmp(level, ock_number_word(ock_word_number(level), text)) != 0 &&
            (count == 0 || strcmp(names[count - 1], name) != 0))
            names[count++] = name;
    }
    return (ock_names){count, names};
}

static ock_lookup index_rows(const ock_table *table, const char *field, ock_arena *arena)
{
    const size_t rows = table ? table->rows : 0;
    ock_lookup lookup = ock_lookup_make(rows, arena);
    for (size_t row = 0; lookup.entries && row < rows; row++)
        ock_lookup_add(&lookup, text_at(table, field, row), row);
    return lookup;
}

static ock_status recall_coding(archive *from, size_t start, ock_variable *variable,
                                ock_error *error)
{
    const ock_table *table = from->codings;
    size_t count = 0;
    while (start + count < table->rows &&
           strcmp(text_at(table, "variable", start + count), variable->name) == 0)
        count++;
    const char **levels = OCK_NEW(from->arena, const char *, count);
    double *steps = OCK_NEW(from->arena, double, count);
    OCK_CHECK_MEMORY(from->arena, error);
    for (size_t i = 0; i < count; i++) {
        levels[i] = text_at(table, "level", start + i);
        steps[i] = ock_table_number(table, "step", start + i);
    }
    const double coding = ock_table_number(table, "coding", start);
    const double width = ock_table_number(table, "width", start);
    if (!(width >= 1 && width <= (double)count))
        return damaged(error);
    variable->width = (size_t)width;
    if (coding == OCK_POLYNOMIAL) {
        variable->coding = OCK_POLYNOMIAL;
        variable->recurrence = (ock_numbers){count, steps};
        return count == ock_polynomial_recurrence_length(variable->width) ? OCK_OK : damaged(error);
    }
    variable->coding = coding == OCK_LOGICAL && count == 2 ? OCK_LOGICAL : OCK_FACTOR;
    variable->levels = (ock_names){count, levels};
    return variable->width == ock_max(count - 1, 1) ? OCK_OK : damaged(error);
}

static ock_status recall_part(archive *from, const char *name, double index, ock_part *part,
                              ock_error *error)
{
    ock_recipe *recipe = from->recipe;
    part->variable = ock_lookup_find(&from->variables, name).exact;
    if (part->variable == OCK_NONE) {
        part->variable = recipe->variable_count++;
        ock_lookup_add(&from->variables, name, part->variable);
        recipe->variables[part->variable] = (ock_variable){.name = name, .width = 1};
        const size_t start = ock_lookup_find(&from->coding_rows, name).exact;
        if (from->codings && start != OCK_NONE)
            OCK_TRY(recall_coding(from, start, &recipe->variables[part->variable], error));
    }
    if (!(index >= 0 && index < (double)recipe->variables[part->variable].width))
        return damaged(error);
    part->part = (size_t)index;
    return OCK_OK;
}

static ock_status recall_formula(archive *from, const char *name, ock_formula *formula,
                                 ock_error *error)
{
    const ock_table *table = from->columns;
    const size_t row = ock_lookup_find(&from->column_rows, name).exact;
    formula->second.variable = OCK_NONE;
    if (row == OCK_NONE)
        return recall_part(from, name, 0, &formula->first, error);
    OCK_TRY(recall_part(from, text_at(table, "first", row),
                        ock_table_number(table, "first_part", row), &formula->first, error));
    if (ock_table_number(table, "product", row) != 1)
        return OCK_OK;
    return recall_part(from, text_at(table, "second", row),
                       ock_table_number(table, "second_part", row), &formula->second, error);
}

ock_status ock_recipe_recall(const ock_result *result, ock_names columns, ock_arena *arena,
                             ock_recipe *recipe, ock_error *error)
{
    archive from = {.columns = ock_result_find(result, "_columns"),
                    .codings = ock_result_find(result, "_codings"),
                    .variables = ock_lookup_make(2 * columns.count, arena),
                    .recipe = recipe,
                    .arena = arena};
    from.column_rows = index_rows(from.columns, "column", arena);
    from.coding_rows = index_rows(from.codings, "variable", arena);
    *recipe = (ock_recipe){.column_count = columns.count,
                           .variables = OCK_NEW(arena, ock_variable, 2 * columns.count),
                           .formulas = OCK_NEW(arena, ock_formula, columns.count)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < columns.count; j++)
        OCK_TRY(recall_formula(&from, columns.items[j], &recipe->formulas[j], error));
    return OCK_OK;
}
