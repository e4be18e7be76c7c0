/* A recipe in a result's private tables.
 *
 * `_columns` has a row for each derived column: its name, and the variable and part of each of its
 * one or two factors. A longer product goes on in the next rows. `_codings` has a run of rows for
 * each variable that is not plainly numeric: its levels, or the numbers of its recurrence. Where
 * `input` or `dummy` is missing, the variable is the column of its name, and the levels give the
 * dummies in order. */
#include <math.h>
#include <string.h>

#include "data/design/recipe.h"
#include "data/design/words.h"

static bool is_recorded(const ock_variable *variable)
{
    return !ock_variable_is_plain(variable) || variable->label != variable->name;
}

static void put_dummy(ock_table *table, const char *field, const ock_variable *variable,
                      size_t level)
{
    const size_t dummy = variable->dummies ? variable->dummies[level] : OCK_NONE;
    ock_put_number(table, field, OCK_INTEGER, dummy == OCK_NONE ? NAN : (double)dummy);
}

static void record_coding(const ock_variable *variable, ock_table *table)
{
    const size_t levels = variable->levels.count, steps = variable->recurrence.count;
    for (size_t i = 0; i < ock_max(levels + steps, 1); i++) {
        ock_table_add_rows(table, 1);
        ock_put_text(table, "variable", variable->label);
        ock_put_integer(table, "coding", variable->coding);
        ock_put_integer(table, "width", variable->width);
        ock_put_text(table, "level", levels ? variable->levels.items[i] : "");
        ock_put_real(table, "step", steps ? variable->recurrence.items[i] : NAN);
        put_dummy(table, "dummy", variable, i);
        if (i > 0)
            continue;
        ock_put_text(table, "input", variable->name);
        ock_put_flag(table, "computed", variable->computed);
        ock_put_real(table, "fill", variable->indicated ? variable->fill : NAN);
        put_dummy(table, "missing_dummy", variable, levels + OCK_MISSING_LEVEL);
        put_dummy(table, "unseen_dummy", variable, levels + OCK_UNSEEN_LEVEL);
    }
}

static void record_product(const ock_recipe *recipe, const char *name, ock_product product,
                           ock_table *table)
{
    for (size_t i = 0; i < product.count; i += 2) {
        const ock_part *parts = product.parts + i;
        const bool is_pair = i + 1 < product.count;
        ock_table_add_rows(table, 1);
        ock_put_text(table, "column", name);
        ock_put_flag(table, "product", is_pair);
        ock_put_text(table, "first", recipe->variables[parts[0].variable].label);
        ock_put_integer(table, "first_part", parts[0].part);
        ock_put_text(table, "second", is_pair ? recipe->variables[parts[1].variable].label : "");
        ock_put_integer(table, "second_part", is_pair ? parts[1].part : 0);
    }
}

void ock_recipe_record(const ock_recipe *recipe, const ock_column *columns, ock_result *result)
{
    ock_units_record(recipe->units, result);
    for (size_t v = 0; v < recipe->variable_count; v++)
        if (is_recorded(&recipe->variables[v]))
            record_coding(&recipe->variables[v], ock_result_add(result, "_codings"));
    for (size_t j = 0; j < recipe->column_count; j++) {
        const ock_product product = recipe->products[j];
        if (product.count > 1 || is_recorded(&recipe->variables[product.parts->variable]))
            record_product(recipe, columns[j].name, product, ock_result_add(result, "_columns"));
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

/* The rows from `start` on that have the same text in the field. */
static size_t run_length(const ock_table *table, const char *field, size_t start)
{
    size_t end = start + 1;
    while (end < table->rows &&
           strcmp(text_at(table, field, end), text_at(table, field, start)) == 0)
        end++;
    return end - start;
}

static const char *input_at(const ock_table *codings, size_t start)
{
    const char *input = ock_table_text(codings, "input", start);
    return input ? input : text_at(codings, "variable", start);
}

ock_names ock_recipe_text_columns(const ock_result *result, ock_arena *arena)
{
    const ock_table *table = ock_result_find(result, "_codings");
    const size_t rows = table ? table->rows : 0;
    const char **names = OCK_NEW(arena, const char *, rows);
    size_t count = 0;
    for (size_t start = 0, end = 0; names && start < rows; start = end) {
        end = start + run_length(table, "variable", start);
        bool is_text = false;
        for (size_t row = start; row < end && !is_text; row++) {
            char text[OCK_NUMBER_TEXT];
            const char *level = text_at(table, "level", row);
            is_text = *level && strcmp(level, ock_number_word(ock_word_number(level), text)) != 0;
        }
        if (is_text)
            names[count++] = input_at(table, start);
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

static ock_status recall_levels(archive *from, size_t start, size_t count, ock_variable *variable,
                                ock_error *error)
{
    static const char *const special[OCK_SPECIAL_LEVELS] = {"missing_dummy", "unseen_dummy"};
    const char **levels = OCK_NEW(from->arena, const char *, count);
    size_t *dummies = OCK_NEW(from->arena, size_t, count + OCK_SPECIAL_LEVELS);
    OCK_CHECK_MEMORY(from->arena, error);
    for (size_t i = 0; i < count + OCK_SPECIAL_LEVELS; i++) {
        const double dummy = i < count ? ock_table_number(from->codings, "dummy", start + i)
                                       : ock_table_number(from->codings, special[i - count], start);
        if (dummy < 0 || dummy > (double)variable->width)
            return damaged(error);
        dummies[i] = !isnan(dummy) ? (size_t)dummy : i < count ? i + (count == 1) : OCK_NONE;
        if (i < count && dummies[i] > variable->width)
            return damaged(error);
        if (i < count)
            levels[i] = text_at(from->codings, "level", start + i);
    }
    variable->levels = (ock_names){count, levels};
    variable->dummies = dummies;
    const bool fits = variable->width <= count && (variable->coding == OCK_FACTOR || count == 2);
    return fits ? OCK_OK : damaged(error);
}

static ock_status recall_numbers(archive *from, size_t start, size_t count, ock_variable *variable,
                                 ock_error *error)
{
    double *steps = OCK_NEW(from->arena, double, count);
    OCK_CHECK_MEMORY(from->arena, error);
    for (size_t i = 0; i < count; i++)
        steps[i] = ock_table_number(from->codings, "step", start + i);
    variable->recurrence = (ock_numbers){count, steps};
    variable->fill = ock_table_number(from->codings, "fill", start);
    variable->indicated = !isnan(variable->fill);
    const size_t width = variable->width - variable->indicated;
    const size_t expected = variable->coding == OCK_POLYNOMIAL
                                ? ock_polynomial_recurrence_length(width)
                            : variable->coding == OCK_SPLINE ? width + 1
                                                             : 1;
    const size_t widest = variable->coding == OCK_NUMERIC ? 1 : OCK_MAX_DEGREE;
    return count == expected && width >= 1 && width <= widest ? OCK_OK : damaged(error);
}

static ock_status recall_coding(archive *from, size_t start, ock_variable *variable,
                                ock_error *error)
{
    const ock_table *table = from->codings;
    const size_t count = run_length(table, "variable", start);
    const double coding = ock_table_number(table, "coding", start);
    const double width = ock_table_number(table, "width", start);
    if (!(width >= 1 && width <= (double)(count + OCK_MAX_DEGREE)) ||
        !(coding >= OCK_NUMERIC && coding <= OCK_SPLINE))
        return damaged(error);
    variable->name = input_at(table, start);
    variable->computed = ock_table_number(table, "computed", start) == 1;
    variable->coding = (ock_coding)coding;
    variable->width = (size_t)width;
    return variable->coding == OCK_FACTOR || variable->coding == OCK_LOGICAL
               ? recall_levels(from, start, count, variable, error)
               : recall_numbers(from, start, count, variable, error);
}

static ock_status recall_part(archive *from, const char *label, double index, ock_part *part,
                              ock_error *error)
{
    ock_recipe *recipe = from->recipe;
    part->variable = ock_lookup_find(&from->variables, label).exact;
    if (part->variable == OCK_NONE) {
        part->variable = recipe->variable_count++;
        ock_lookup_add(&from->variables, label, part->variable);
        recipe->variables[part->variable] =
            (ock_variable){.name = label, .label = label, .width = 1};
        const size_t start = ock_lookup_find(&from->coding_rows, label).exact;
        if (from->codings && start != OCK_NONE)
            OCK_TRY(recall_coding(from, start, &recipe->variables[part->variable], error));
    }
    const ock_variable *variable = &recipe->variables[part->variable];
    if (!(index >= 0 && index < (double)(variable->width + (variable->levels.count > 0))))
        return damaged(error);
    part->part = (size_t)index;
    return OCK_OK;
}

static ock_status recall_product(archive *from, const char *name, ock_product *product,
                                 ock_error *error)
{
    const ock_table *table = from->columns;
    const size_t start = ock_lookup_find(&from->column_rows, name).exact;
    const size_t rows = table && start != OCK_NONE ? run_length(table, "column", start) : 0;
    ock_part *parts = OCK_NEW(from->arena, ock_part, 2 * rows + 1);
    OCK_CHECK_MEMORY(from->arena, error);
    *product = (ock_product){rows == 0, parts};
    if (rows == 0)
        return recall_part(from, name, 0, parts, error);
    for (size_t row = start; row < start + rows; row++) {
        OCK_TRY(recall_part(from, text_at(table, "first", row),
                            ock_table_number(table, "first_part", row), &parts[product->count++],
                            error));
        if (ock_table_number(table, "product", row) == 1)
            OCK_TRY(recall_part(from, text_at(table, "second", row),
                                ock_table_number(table, "second_part", row),
                                &parts[product->count++], error));
    }
    return OCK_OK;
}

ock_status ock_recipe_recall(const ock_result *result, ock_names columns, ock_arena *arena,
                             ock_recipe *recipe, ock_error *error)
{
    archive from = {.columns = ock_result_find(result, "_columns"),
                    .codings = ock_result_find(result, "_codings"),
                    .recipe = recipe,
                    .arena = arena};
    const size_t most_variables = columns.count + (from.columns ? 2 * from.columns->rows : 0);
    from.variables = ock_lookup_make(most_variables, arena);
    from.column_rows = index_rows(from.columns, "column", arena);
    from.coding_rows = index_rows(from.codings, "variable", arena);
    *recipe = (ock_recipe){.column_count = columns.count,
                           .variables = OCK_NEW(arena, ock_variable, most_variables),
                           .products = OCK_NEW(arena, ock_product, columns.count)};
    ock_units_recall(result, arena, &recipe->units);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < columns.count; j++)
        OCK_TRY(recall_product(&from, columns.items[j], &recipe->products[j], error));
    return OCK_OK;
}
