/* The predictors' codings, and the terms and columns that they give. */
#include <math.h>
#include <stdio.h>

#include "data/design/plan.h"

typedef struct {
    ock_plan *plan;
    ock_column *columns;
    ock_term *terms;
    size_t term_count;
    ock_lookup taken; /* the derived columns' names */
} layout;

static ock_status refuse_identifiers(ock_cells cells, size_t levels, ock_error *error)
{
    size_t present = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++)
        present += ock_cell_matters(cells, row) && !isnan(cells.field->values[row]);
    if (levels <= 2 || 5 * levels <= 4 * present)
        return OCK_OK;
    return OCK_FAIL(error,
                    "%s, column \"%s\": it is text with %zu different values in %zu rows, like a "
                    "name or an ID, and cannot be a predictor; pass --drop %s",
                    cells.frame->source, cells.field->name, levels, present, cells.field->name);
}

static ock_status learn_variable(ock_plan *plan, size_t source, const bool *training,
                                 ock_variable *variable, ock_error *error)
{
    const ock_marks marks = plan->marks[source];
    const ock_field *read = ock_source_field(plan->frame, source);
    const bool is_words = read && ock_holds_words(read);
    *variable = (ock_variable){.name = ock_source_name(plan->frame, source), .width = 1};
    if (!is_words && !marks.factor && !marks.degree)
        return OCK_OK;
    ock_field field;
    OCK_TRY(ock_source_load(plan->frame, source, plan->scratch, &field, error));
    const ock_cells cells = {plan->frame, &field, training};
    if (marks.degree) {
        OCK_TRY(ock_require_numbers(cells, "--poly needs numbers", error));
        return ock_polynomial_learn(cells, marks.degree, plan->scratch, variable, error);
    }
    if (marks.factor)
        return ock_factor_learn(cells, plan->scratch, variable, error);
    char advice[256];
    snprintf(advice, sizeof advice, "fix it, or pass --factor %.200s", field.name);
    OCK_TRY(ock_refuse_dates(cells, error));
    OCK_TRY(ock_refuse_stray_words(cells, advice, error));
    OCK_TRY(ock_factor_learn(cells, plan->scratch, variable, error));
    OCK_TRY(refuse_identifiers(cells, variable->levels.count, error));
    return ock_refuse_look_alikes(cells, error);
}

static const char *part_name(const ock_plan *plan, ock_part part)
{
    const ock_variable *variable = &plan->recipe.variables[part.variable];
    if (variable->coding == OCK_NUMERIC)
        return variable->name;
    if (variable->coding == OCK_POLYNOMIAL)
        return ock_arena_format(plan->lasting, "poly(%s, %zu)%zu", variable->name, variable->width,
                                part.part + 1);
    return ock_arena_format(plan->lasting, "%s%s", variable->name,
                            variable->levels.items[ock_factor_level(variable, part.part)]);
}

/* Level 1 of the factor x and the column x1 would share a name. As in R's make.unique, the derived
 * one gets a suffix. */
static const char *claim_name(layout *made, const char *wanted)
{
    const char *name = wanted;
    for (size_t suffix = 1; name; suffix++) {
        if (ock_lookup_find(&made->plan->sources.lookup, name).exact == OCK_NONE &&
            ock_lookup_find(&made->taken, name).exact == OCK_NONE) {
            ock_lookup_add(&made->taken, name, 0);
            break;
        }
        name = ock_arena_format(made->plan->lasting, "%s.%zu", wanted, suffix);
    }
    return name;
}

static ock_term *add_term(layout *made, const char *name)
{
    ock_term *term = &made->terms[made->term_count++];
    *term = (ock_term){.name = name, .first = made->plan->recipe.column_count};
    return term;
}

/* Of the last term. */
static void set_parents(layout *made, size_t count, const size_t *parents)
{
    ock_term *term = &made->terms[made->term_count - 1];
    term->parent_count = count;
    term->parents = ock_arena_copy(made->plan->lasting, parents, count, sizeof *parents);
}

/* To the last term. */
static void add_column(layout *made, const char *name, ock_formula formula)
{
    ock_recipe *recipe = &made->plan->recipe;
    made->columns[recipe->column_count] = (ock_column){.name = name, .term = made->term_count - 1};
    recipe->formulas[recipe->column_count++] = formula;
    made->terms[made->term_count - 1].width++;
}

static void add_main_effect(layout *made, size_t v)
{
    const ock_plan *plan = made->plan;
    const ock_variable *variable = &plan->recipe.variables[v];
    const bool is_polynomial = variable->coding == OCK_POLYNOMIAL;
    const bool apart = is_polynomial || plan->roles->split_factors;
    for (size_t part = 0; part < variable->width; part++) {
        const ock_formula formula = {{v, part}, {OCK_NONE, 0}};
        const char *name = part_name(plan, formula.first);
        if (variable->coding != OCK_NUMERIC)
            name = claim_name(made, name);
        if (apart || part == 0) {
            ock_term *term = add_term(made, apart ? name : variable->name);
            term->keep = plan->marks[plan->bound[v]].keep;
            if (is_polynomial && part > 0)
                set_parents(made, 1, (size_t[]){made->term_count - 2});
        }
        add_column(made, name, formula);
    }
}

/* As in R, the first term's columns vary fastest. */
static void add_interaction(layout *made, size_t first, size_t second)
{
    const ock_term a = made->terms[first], b = made->terms[second];
    const ock_formula *formulas = made->plan->recipe.formulas;
    ock_arena *arena = made->plan->lasting;
    if (formulas[a.first].first.variable == formulas[b.first].first.variable)
        return;
    add_term(made, ock_arena_format(arena, "%s:%s", a.name, b.name));
    set_parents(made, 2, (size_t[]){first, second});
    for (size_t j = b.first; j < b.first + b.width; j++)
        for (size_t i = a.first; i < a.first + a.width; i++) {
            const char *name =
                ock_arena_format(arena, "%s:%s", made->columns[i].name, made->columns[j].name);
            add_column(made, claim_name(made, name),
                       (ock_formula){formulas[i].first, formulas[j].first});
        }
}

static ock_status make_room(layout *made, ock_error *error)
{
    ock_plan *plan = made->plan;
    size_t effects = 0, plain = 0, products = 0;
    for (size_t v = 0; v < plan->recipe.variable_count; v++) {
        const ock_variable *variable = &plan->recipe.variables[v];
        products += plan->roles->interactions ? effects * variable->width : 0;
        effects += variable->width;
        plain += variable->coding == OCK_NUMERIC;
    }
    const size_t total = effects + products;
    OCK_TRY(ock_check_expansion(total - plain, ock_frame_rows(plan->frame), error));
    made->columns = OCK_NEW_DENSE(plan->lasting, ock_column, total);
    made->terms = OCK_NEW_DENSE(plan->lasting, ock_term, total);
    made->taken = ock_lookup_make(total - plain, plan->scratch);
    plan->recipe.formulas = OCK_NEW_DENSE(plan->scratch, ock_formula, total);
    OCK_CHECK_MEMORY(plan->lasting, error);
    OCK_CHECK_MEMORY(plan->scratch, error);
    return OCK_OK;
}

ock_status ock_plan_terms(ock_plan *plan, const bool *training, ock_dataset *data,
                          ock_column **columns, ock_error *error)
{
    ock_recipe *recipe = &plan->recipe;
    recipe->variables = OCK_NEW_DENSE(plan->scratch, ock_variable, recipe->variable_count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t v = 0; v < recipe->variable_count; v++)
        OCK_TRY(learn_variable(plan, plan->bound[v], training, &recipe->variables[v], error));
    layout made = {.plan = plan};
    OCK_TRY(make_room(&made, error));
    for (size_t v = 0; v < recipe->variable_count; v++)
        add_main_effect(&made, v);
    OCK_CHECK_MEMORY(plan->lasting, error);
    const size_t paired = plan->roles->interactions ? made.term_count : 0;
    for (size_t first = 0; first < paired; first++)
        for (size_t second = first + 1; second < paired; second++)
            add_interaction(&made, first, second);
    OCK_CHECK_MEMORY(plan->lasting, error);
    data->columns = made.columns;
    data->terms = made.terms;
    data->column_count = recipe->column_count;
    data->term_count = made.term_count;
    OCK_TRY(ock_plan_pending(plan, made.terms, data, error));
    data->candidates = data->column_count;
    *columns = (ock_column *)data->columns; /* either way they were made for this design */
    for (size_t j = 0; j < data->column_count; j++)
        (*columns)[j].penalty = data->terms[data->columns[j].term].keep ? 0 : 1;
    return OCK_OK;
}
