/* Each predictor's coding, learned from the training rows. */
#include <math.h>
#include <stdio.h>

#include "data/design/plan.h"

static ock_status refuse_identifiers(ock_cells cells, size_t levels, ock_error *error)
{
    size_t present = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++)
        present += ock_cell_matters(cells, row) && !isnan(cells.field->values[row]);
    if (levels <= 2 || 5 * levels <= 4 * present)
        return OCK_OK;
    const ock_argument name = ock_column_argument(cells.field->name);
    return OCK_FAIL(error,
                    "%s, column \"%s\": it is text with %zu different values in %zu rows, like a "
                    "name or an ID, and cannot be a predictor; pass --drop %s, or --id %s",
                    cells.frame->source, cells.field->name, levels, present, name.text, name.text);
}

/* Text that the user did not call a factor may be a mistake. */
static ock_status learn_from_words(ock_cells cells, ock_arena *arena, ock_variable *variable,
                                   ock_error *error)
{
    char advice[256];
    snprintf(advice, sizeof advice, "fix it, or pass --factor %.200s",
             ock_column_argument(cells.field->name).text);
    OCK_TRY(ock_refuse_dates(cells, error));
    OCK_TRY(ock_refuse_stray_words(cells, advice, error));
    OCK_TRY(ock_factor_learn(cells, arena, variable, error));
    OCK_TRY(refuse_identifiers(cells, variable->levels.count, error));
    return ock_refuse_look_alikes(cells, error);
}

/* The mean is weighted, as that of --missing mean is. */
static ock_status learn_indicator(const ock_plan *plan, ock_cells cells, ock_variable *variable,
                                  ock_error *error)
{
    const double *weights = plan->serving[OCK_WEIGHTS].values, *values = cells.field->values;
    double total = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++) {
        if (!ock_cell_matters(cells, row))
            continue;
        variable->indicated |= isnan(values[row]) != 0;
        if (isnan(values[row]))
            continue;
        const double weight = weights ? weights[row] : 1;
        total += weight;
        variable->fill += (values[row] - variable->fill) * (weight / total);
    }
    variable->width += variable->indicated;
    return total > 0 ? OCK_OK : ock_refuse_empty(cells, error);
}

static ock_status learn_curve(const ock_plan *plan, ock_cells cells, ock_request request,
                              ock_variable *variable, ock_error *error)
{
    OCK_TRY(ock_require_numbers(cells, "a polynomial or spline needs numbers", error));
    /* R finds these bases before it drops incomplete rows, and its coefficients depend on them. */
    if (plan->requests)
        cells.rows = plan->offered;
    *variable = (ock_variable){.coding = request.coding, .width = request.width};
    if (request.coding == OCK_POLYNOMIAL)
        return ock_polynomial_learn(cells, request.width, plan->scratch, variable, error);
    if (request.coding == OCK_SPLINE)
        return ock_spline_learn(cells, request.width, request.knots, plan->scratch,
                                &variable->recurrence, error);
    return OCK_OK;
}

/* What the options, or the formula, ask of a variable. */
static ock_request request_for(const ock_plan *plan, size_t v)
{
    const ock_marks marks = ock_plan_marks(plan, v);
    ock_request request = {.coding = marks.degree ? OCK_POLYNOMIAL : OCK_NUMERIC,
                           .width = marks.degree};
    if (plan->requests)
        request = plan->requests[v];
    if (marks.factor && request.coding == OCK_NUMERIC)
        request.coding = OCK_FACTOR;
    return request;
}

static ock_status learn_coding(ock_plan *plan, size_t v, const bool *training,
                               const ock_row_use *use, ock_variable *variable, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const ock_request request = request_for(plan, v);
    const ock_field *read = ock_bound_field(&plan->bound, v);
    const bool is_words = read && ock_holds_words(read);
    const bool indicate = plan->missing == OCK_MISSING_INDICATOR && use->missing[v] > 0;
    if (!is_words && request.coding == OCK_NUMERIC && !indicate && !use->overflows[v])
        return OCK_OK;
    ock_field field;
    OCK_TRY(ock_bound_load(&plan->bound, v, &scratch, &field, error));
    if (use->overflows[v])
        return ock_check_values((ock_cells){plan->frame, &field, NULL}, NULL, error);
    const ock_cells cells = {plan->frame, &field, training};
    if (request.coding == OCK_FACTOR)
        OCK_TRY(ock_factor_learn(cells, plan->scratch, variable, error));
    else if (request.coding != OCK_NUMERIC)
        OCK_TRY(learn_curve(plan, cells, request, variable, error));
    else if (is_words)
        OCK_TRY(learn_from_words(cells, plan->scratch, variable, error));
    if (variable->levels.count == 0)
        return indicate ? learn_indicator(plan, cells, variable, error) : OCK_OK;
    const ock_dummy_rules rules = {ock_plan_reference(plan, v), plan->roles->pool_levels, indicate};
    return ock_dummies_learn(cells, rules, plan->scratch, variable, error);
}

static void name_variable(const ock_plan *plan, size_t v, ock_variable *variable)
{
    const size_t source = plan->bound.sources[v];
    variable->computed = source == OCK_NONE;
    variable->name = variable->computed
                         ? ock_deparse_exactly(plan->requests[v].input, plan->scratch)
                         : ock_source_name(plan->frame, source);
    variable->label = variable->name;
    if (plan->requests && variable->name) {
        const char *label = plan->formula.variables[v].label;
        if (strcmp(label, variable->name) != 0)
            variable->label = ock_arena_string(plan->lasting, label, strlen(label));
        else if (variable->computed)
            variable->label = ock_bound_field(&plan->bound, v)->name;
    }
}

/* A level is a factor's, and the column may be in the formula as numbers too. */
static ock_status check_references(const ock_plan *plan, ock_error *error)
{
    const size_t count = plan->roles->reference.count;
    const char **numeric = OCK_NEW(plan->scratch, const char *, count + 1);
    bool *is_factor = OCK_NEW(plan->scratch, bool, count + 1);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t v = 0; count > 0 && v < plan->recipe.variable_count; v++) {
        const size_t entry = ock_plan_marks(plan, v).reference;
        numeric[entry] = plan->recipe.variables[v].name;
        is_factor[entry] |= plan->recipe.variables[v].levels.count > 0;
    }
    for (size_t entry = 1; entry <= count; entry++)
        if (numeric[entry] && !is_factor[entry])
            return OCK_MISUSE(error, "--reference: \"%s\" holds numbers; add it to --factor",
                              numeric[entry]);
    return OCK_OK;
}

ock_status ock_plan_variables(ock_plan *plan, const bool *training, const ock_row_use *use,
                              ock_error *error)
{
    ock_recipe *recipe = &plan->recipe;
    recipe->variables = OCK_NEW_DENSE(plan->scratch, ock_variable, recipe->variable_count);
    ock_units_learn(plan->frame, plan->scratch, &recipe->units);
    recipe->response = plan->serving[OCK_RESPONSE].name;
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t v = 0; v < recipe->variable_count; v++) {
        ock_variable *variable = &recipe->variables[v];
        variable->width = 1;
        const ock_status status = learn_coding(plan, v, training, use, variable, error);
        name_variable(plan, v, variable);
        OCK_CHECK_MEMORY(plan->scratch, error);
        OCK_CHECK_MEMORY(plan->lasting, error);
        OCK_TRY(status == OCK_FAILED ? ock_plan_refuse(plan, v, error) : status);
    }
    OCK_TRY(ock_plan_check_attention(plan, error));
    return check_references(plan, error);
}
