#include "data/design/recipe.h"

#include <math.h>
#include <unistd.h>

#include "data/design/compute.h"

enum { MAX_DERIVED_COLUMNS = 200000 };

/* Sums of squares of larger values could overflow. */
static const double largest_value = 1e150;

/* One pass at memory speed: a missing, infinite or huge value spoils the sum of squares. */
static bool is_clean(size_t count, const double *values)
{
    enum { LANES = 8 };
    double lanes[LANES] = {0}, total = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane] * values[i + lane];
    for (; i < count; i++)
        total += values[i] * values[i];
    for (size_t lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total <= largest_value * largest_value;
}

ock_status ock_check_values(ock_cells cells, size_t *missing, ock_error *error)
{
    const size_t rows = ock_frame_rows(cells.frame);
    const double *values = cells.field->values;
    size_t count = 0;
    for (size_t row = is_clean(rows, values) ? rows : 0; row < rows; row++) {
        if (!ock_cell_matters(cells, row))
            continue;
        count += isnan(values[row]) != 0;
        if (isinf(values[row]))
            return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                               "the value %sInf is infinite; fix it, or write NA",
                               values[row] < 0 ? "-" : "");
        if (fabs(values[row]) > largest_value)
            return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                               "%g is beyond the limit of %g; rescale the column", values[row],
                               largest_value);
    }
    if (missing)
        *missing = count;
    return OCK_OK;
}

ock_status ock_check_expansion(size_t columns, size_t rows, ock_error *error)
{
    static const char advice[] = "name fewer columns with --use, or leave some out with --drop";
    const double bytes = (double)columns * (double)rows * sizeof(double);
    const double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (columns > MAX_DERIVED_COLUMNS)
        return OCK_FAIL(
            error,
            "factors, polynomials and interactions would make %zu columns, and the limit "
            "is %d; %s",
            columns, MAX_DERIVED_COLUMNS, advice);
    if (bytes > memory / 2)
        return OCK_FAIL(error,
                        "factors, polynomials and interactions would make %zu columns of %.1f GB, "
                        "over half of this machine's memory; %s",
                        columns, bytes / 1e9, advice);
    return OCK_OK;
}

bool ock_bound_is_clean_sparse(const ock_binding *bound, size_t variable)
{
    const ock_bank *bank = bound->frame->bank;
    if (ock_bound_field(bound, variable) || !bank->nonzeros)
        return false;
    const ock_nonzeros entries =
        bank->nonzeros(bank, bound->sources[variable] - bound->frame->table.field_count);
    return is_clean(entries.count, entries.values);
}

const ock_field *ock_bound_field(const ock_binding *bound, size_t variable)
{
    const size_t source = bound->sources[variable];
    return source == OCK_NONE ? &bound->computed[variable] : ock_source_field(bound->frame, source);
}

ock_status ock_bound_load(const ock_binding *bound, size_t variable, ock_arena *arena,
                          ock_field *field, ock_error *error)
{
    if (bound->sources[variable] != OCK_NONE)
        return ock_source_load(bound->frame, bound->sources[variable], arena, field, error);
    *field = bound->computed[variable];
    return OCK_OK;
}

static ock_status check_units_in(const ock_expression *node, ock_units units,
                                 const ock_sources *sources, ock_error *error)
{
    for (const ock_expression *operand = node->operands; operand; operand = operand->next)
        OCK_TRY(check_units_in(operand, units, sources, error));
    return node->kind == OCK_NODE_NAME ? ock_check_unit(units, sources, node->text, error) : OCK_OK;
}

static ock_status bind_variable(const ock_variable *variable, ock_units units,
                                const ock_sources *sources, ock_arena *arena, size_t *source,
                                ock_field *computed, ock_error *error)
{
    if (!variable->computed) {
        OCK_TRY(ock_sources_find(sources, variable->name, source, error));
        const bool is_number =
            variable->levels.count == 0 && ock_source_field(sources->frame, *source);
        return is_number ? ock_check_unit(units, sources, variable->name, error) : OCK_OK;
    }
    OCK_SCOPED(ock_arena, scratch);
    ock_expression *tree = NULL;
    *source = OCK_NONE;
    OCK_TRY(ock_parse_expression(variable->name, &scratch, &tree, error));
    OCK_TRY(check_units_in(tree, units, sources, error));
    return ock_compute(tree, sources, arena, computed, error);
}

ock_status ock_recipe_bind(const ock_recipe *recipe, const ock_sources *sources, ock_arena *arena,
                           ock_binding *bound, ock_error *error)
{
    *bound = (ock_binding){sources->frame, OCK_NEW(arena, size_t, recipe->variable_count),
                           OCK_NEW(arena, ock_field, recipe->variable_count)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t v = 0; v < recipe->variable_count; v++)
        if (bind_variable(&recipe->variables[v], recipe->units, sources, arena, &bound->sources[v],
                          &bound->computed[v], error) != OCK_OK)
            return OCK_FAILED; /* the fault lies in the data, not in the command */
    return recipe->response ? ock_check_unit(recipe->units, sources, recipe->response, error)
                            : OCK_OK;
}

static void expand_numbers(const ock_variable *variable, size_t rows, const double *values,
                           double *parts)
{
    const size_t width = variable->width - variable->indicated;
    double *last = parts + (variable->width - 1) * rows;
    const double *input = variable->indicated ? last : values;
    for (size_t row = 0; variable->indicated && row < rows; row++)
        last[row] = isnan(values[row]) ? variable->fill : values[row];
    if (variable->coding == OCK_POLYNOMIAL)
        ock_polynomial_expand(variable, rows, input, parts);
    else if (variable->coding == OCK_SPLINE)
        ock_spline_expand(variable->recurrence, rows, input, parts);
    else
        for (size_t at = 0; at < width * rows; at++)
            parts[at] = at < rows ? input[at] : parts[at - rows] * input[at % rows];
    for (size_t row = 0; variable->indicated && row < rows; row++)
        last[row] = isnan(values[row]) != 0;
}

ock_status ock_variable_expand(const ock_variable *variable, ock_cells cells, ock_arena *arena,
                               const double **parts, ock_unseen *unseen, ock_error *error)
{
    const bool has_levels = variable->levels.count > 0;
    const size_t rows = ock_frame_rows(cells.frame);
    if (!has_levels)
        OCK_TRY(ock_require_numbers(cells, "fix it, or write NA", error));
    *parts = cells.field->values;
    if (variable->coding == OCK_NUMERIC && !variable->indicated)
        return OCK_OK;
    OCK_TRY(ock_check_expansion(variable->width, rows, error));
    double *made = OCK_NEW(arena, double, rows * variable->width);
    OCK_CHECK_MEMORY(arena, error);
    *parts = made;
    if (has_levels)
        return ock_dummies_expand(variable, cells, made, unseen, error);
    expand_numbers(variable, rows, cells.field->values, made);
    for (size_t part = 0; variable->coding == OCK_POWERS && part < variable->width; part++) {
        const ock_field power = {.name = variable->label, .values = made + part * rows};
        OCK_TRY(ock_check_values((ock_cells){cells.frame, &power, cells.rows}, NULL, error));
    }
    return OCK_OK;
}

/* Each is made when first needed. */
typedef struct {
    const double *parts, *baseline;
} expanded;

typedef struct {
    const ock_recipe *recipe;
    const ock_binding *bound;
    const bool *rows;
    expanded *made; /* by variable */
    ock_unseen *unseen;
    ock_arena *arena;
} expansion;

/* 1 where none of the other dummies is. */
static const double *baseline_dummy(size_t rows, size_t width, const double *parts,
                                    ock_arena *arena)
{
    double *dummy = OCK_NEW(arena, double, rows);
    for (size_t part = 0; dummy && part < width; part++)
        for (size_t row = 0; row < rows; row++)
            dummy[row] = (part ? dummy[row] : 1) - parts[part * rows + row];
    return dummy;
}

static ock_status part_values(const expansion *at, ock_part part, const double **values,
                              ock_error *error)
{
    const ock_variable *variable = &at->recipe->variables[part.variable];
    const size_t rows = ock_frame_rows(at->bound->frame);
    expanded *made = &at->made[part.variable];
    if (!made->parts) {
        ock_field field;
        OCK_TRY(ock_bound_load(at->bound, part.variable, at->arena, &field, error));
        OCK_TRY(ock_variable_expand(variable, (ock_cells){at->bound->frame, &field, at->rows},
                                    at->arena, &made->parts, at->unseen, error));
    }
    if (part.part == variable->width && !made->baseline)
        made->baseline = baseline_dummy(rows, variable->width, made->parts, at->arena);
    OCK_CHECK_MEMORY(at->arena, error);
    *values = part.part == variable->width ? made->baseline : made->parts + part.part * rows;
    return OCK_OK;
}

static ock_status make_product(const expansion *at, ock_product product, ock_column *column,
                               ock_error *error)
{
    const size_t rows = ock_frame_rows(at->bound->frame);
    const ock_field field = {.name = column->name, .values = OCK_NEW(at->arena, double, rows)};
    OCK_CHECK_MEMORY(at->arena, error);
    OCK_TRY(part_values(at, product.parts[0], &column->values, error));
    for (size_t i = 1; i < product.count; i++) {
        const double *next = NULL;
        OCK_TRY(part_values(at, product.parts[i], &next, error));
        for (size_t row = 0; row < rows; row++)
            field.values[row] = column->values[row] * next[row];
        column->values = field.values;
        OCK_TRY(ock_check_values((ock_cells){at->bound->frame, &field, at->rows}, NULL, error));
    }
    return OCK_OK;
}

ock_status ock_recipe_apply(const ock_recipe *recipe, const ock_binding *bound, const bool *rows,
                            ock_arena *arena, ock_column *columns, ock_unseen *unseen,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    expanded *made = OCK_NEW(&scratch, expanded, recipe->variable_count);
    *unseen = (ock_unseen){.rows = OCK_NEW(arena, bool, ock_frame_rows(bound->frame))};
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    const expansion at = {recipe, bound, rows, made, unseen, arena};
    for (size_t j = 0; j < recipe->column_count; j++) {
        const ock_product product = recipe->products[j];
        const size_t first = product.parts->variable;
        columns[j].values = NULL;
        if (product.count > 1)
            OCK_TRY(make_product(&at, product, &columns[j], error));
        else if (ock_product_is_plain(recipe, product) && !ock_bound_field(bound, first))
            columns[j].slot = bound->sources[first] - bound->frame->table.field_count;
        else
            OCK_TRY(part_values(&at, product.parts[0], &columns[j].values, error));
    }
    return OCK_OK;
}
