/* The terms and columns that the variables give, named as in R. */
#include <math.h>

#include "data/design/plan.h"

typedef struct {
    ock_plan *plan;
    ock_column *columns;
    ock_term *terms;
    size_t term_count;
    ock_part *parts;  /* room for the parts of the columns to come */
    ock_lookup taken; /* the derived columns' names */
} layout;

static const char *part_name(const ock_plan *plan, ock_part part)
{
    const ock_variable *variable = &plan->recipe.variables[part.variable];
    const size_t width = variable->width - variable->indicated;
    const char *label = variable->label;
    if (variable->levels.count > 0)
        return ock_arena_format(plan->lasting, "%s%s", label,
                                variable->dummy_names[(part.part + 1) % (width + 1)]);
    if (part.part == width)
        return ock_arena_format(plan->lasting, "%sNA", label);
    if (variable->coding == OCK_POLYNOMIAL && !plan->requests)
        return ock_arena_format(plan->lasting, "poly(%s, %zu)%zu", label, width, part.part + 1);
    return width == 1 ? label : ock_arena_format(plan->lasting, "%s%zu", label, part.part + 1);
}

/* As "a:b"; with NULL for `a`, just b. */
static const char *join_names(const layout *made, const char *a, const char *b)
{
    return a && b ? ock_arena_format(made->plan->lasting, "%s:%s", a, b) : b;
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

/* Adds the product of the parts to the last term. A column of the file keeps its own name. */
static void add_column(layout *made, const char *name, size_t count, const ock_part *parts)
{
    ock_recipe *recipe = &made->plan->recipe;
    const ock_variable *first = &recipe->variables[parts->variable];
    if (name != first->name || first->computed)
        name = claim_name(made, name);
    made->columns[recipe->column_count] = (ock_column){.name = name, .term = made->term_count - 1};
    recipe->products[recipe->column_count++] =
        (ock_product){count, memcpy(made->parts, parts, count * sizeof *parts)};
    made->parts += count;
    made->terms[made->term_count - 1].width++;
}

static void add_part(layout *made, size_t variable, size_t part)
{
    const ock_part one = {variable, part};
    add_column(made, part_name(made->plan, one), 1, &one);
}

/* Each degree or dummy is a term, named as its column. The first degree takes the indicator. */
static void add_parts_apart(layout *made, size_t v)
{
    const ock_variable *variable = &made->plan->recipe.variables[v];
    for (size_t part = 0; part < variable->width - variable->indicated; part++) {
        ock_term *term = add_term(made, NULL);
        add_part(made, v, part);
        term->name = made->columns[term->first].name;
        term->keep = ock_plan_marks(made->plan, v).keep;
        if (variable->indicated && part == 0)
            add_part(made, v, variable->width - 1);
        if (variable->coding == OCK_POLYNOMIAL && part > 0)
            set_parents(made, 1, (size_t[]){made->term_count - 2});
    }
}

static void add_main_effect(layout *made, size_t v)
{
    const ock_variable *variable = &made->plan->recipe.variables[v];
    if (variable->coding == OCK_POLYNOMIAL || made->plan->roles->split_factors) {
        add_parts_apart(made, v);
        return;
    }
    add_term(made, variable->label)->keep = ock_plan_marks(made->plan, v).keep;
    for (size_t part = 0; part < variable->width; part++)
        add_part(made, v, part);
}

/* As in R, the first term's columns vary fastest. */
static void add_interaction(layout *made, size_t first, size_t second)
{
    const ock_term a = made->terms[first], b = made->terms[second];
    const ock_product *products = made->plan->recipe.products;
    if (products[a.first].parts->variable == products[b.first].parts->variable)
        return;
    add_term(made, join_names(made, a.name, b.name));
    set_parents(made, 2, (size_t[]){first, second});
    for (size_t j = b.first; j < b.first + b.width; j++)
        for (size_t i = a.first; i < a.first + a.width; i++)
            add_column(made, join_names(made, made->columns[i].name, made->columns[j].name), 2,
                       (ock_part[]){*products[i].parts, *products[j].parts});
}

/* Room for `total` columns of `parts` parts in all. `derived` of them are not the file's own. */
static ock_status make_room(layout *made, size_t total, size_t derived, size_t parts,
                            ock_error *error)
{
    ock_plan *plan = made->plan;
    OCK_TRY(ock_check_expansion(derived, ock_frame_rows(plan->frame), error));
    made->columns = OCK_NEW_DENSE(plan->lasting, ock_column, total + plan->plain_count);
    made->terms = OCK_NEW_DENSE(plan->lasting, ock_term, total + plan->plain_count);
    made->parts = OCK_NEW_DENSE(plan->scratch, ock_part, parts);
    /* A formula renames the columns that need backquotes. */
    made->taken = ock_lookup_make(plan->requests ? total : derived, plan->scratch);
    plan->recipe.products = OCK_NEW_DENSE(plan->scratch, ock_product, total);
    OCK_CHECK_MEMORY(plan->lasting, error);
    OCK_CHECK_MEMORY(plan->scratch, error);
    return OCK_OK;
}

static ock_status lay_out_options(layout *made, ock_error *error)
{
    const ock_plan *plan = made->plan;
    size_t effects = 0, plain = 0, products = 0;
    for (size_t v = 0; v < plan->recipe.variable_count; v++) {
        const ock_variable *variable = &plan->recipe.variables[v];
        products += plan->roles->interactions ? effects * variable->width : 0;
        effects += variable->width;
        plain += ock_variable_is_plain(variable);
    }
    const size_t total = effects + products;
    OCK_TRY(make_room(made, total, total - plain, total + products, error));
    for (size_t v = 0; v < plan->recipe.variable_count; v++)
        add_main_effect(made, v);
    OCK_CHECK_MEMORY(plan->lasting, error);
    const size_t paired = plan->roles->interactions ? made->term_count : 0;
    for (size_t first = 0; first < paired; first++)
        for (size_t second = first + 1; second < paired; second++)
            add_interaction(made, first, second);
    return OCK_OK;
}

/* Whether the variable at this position of the term gives a dummy for its baseline too. */
static bool gives_baseline(const ock_plan *plan, const ock_formula_term *term, size_t position)
{
    const ock_variable *variable = &plan->recipe.variables[term->variables[position]];
    return !term->has_margin[position] && variable->dummy_names && variable->dummy_names[0];
}

/* As a double, since it may be far beyond any limit. */
static double width_of(const ock_plan *plan, const ock_formula_term *term)
{
    double width = 1;
    for (size_t i = 0; i < term->order; i++)
        width *= (double)(plan->recipe.variables[term->variables[i]].width +
                          gives_baseline(plan, term, i));
    return width;
}

/* The first variable's parts vary fastest, and a baseline comes first. `parts` is scratch. */
static void add_formula_term(layout *made, const ock_formula_term *term, ock_part *parts)
{
    const ock_plan *plan = made->plan;
    const char *name = NULL;
    for (size_t i = 0; i < term->order; i++)
        name = join_names(made, name, plan->recipe.variables[term->variables[i]].label);
    add_term(made, name)->keep = term->order == 1 && ock_plan_marks(plan, *term->variables).keep;
    if (term->parent_count > 0)
        set_parents(made, term->parent_count, term->parents);
    OCK_SCOPED(ock_buffer, column_name);
    for (size_t column = 0, width = (size_t)width_of(plan, term); column < width; column++) {
        ock_buffer_clear(&column_name);
        for (size_t i = 0, rest = column; i < term->order; i++) {
            const size_t dummies = plan->recipe.variables[term->variables[i]].width;
            const size_t count = dummies + gives_baseline(plan, term, i);
            parts[i] = (ock_part){term->variables[i], (rest % count + dummies) % count};
            rest /= count;
            name = part_name(plan, parts[i]);
            ock_buffer_print(&column_name, "%s%s", i ? ":" : "", name ? name : "");
        }
        if (term->order > 1)
            name = ock_arena_string(plan->lasting, ock_buffer_text(&column_name), column_name.size);
        add_column(made, name, term->order, parts);
    }
    plan->lasting->failed |= column_name.failed;
}

static ock_status lay_out_formula(layout *made, ock_error *error)
{
    static const double beyond_limits = 1e15;
    const ock_plan *plan = made->plan;
    const ock_formula *formula = &plan->formula;
    double total = 0, plain = 0, parts = 0;
    for (const ock_formula_term *term = formula->terms;
         term != formula->terms + formula->term_count; term++) {
        total = fmin(total + width_of(plan, term), beyond_limits);
        parts = fmin(parts + width_of(plan, term) * (double)term->order, beyond_limits);
        plain +=
            term->order == 1 && ock_variable_is_plain(&plan->recipe.variables[*term->variables]);
    }
    ock_part *scratch = OCK_NEW(plan->scratch, ock_part, formula->variable_count);
    OCK_TRY(make_room(made, (size_t)total, (size_t)(total - plain), (size_t)parts, error));
    for (size_t t = 0; t < formula->term_count; t++)
        add_formula_term(made, &formula->terms[t], scratch);
    return OCK_OK;
}

static void add_plain_sources(layout *made)
{
    const ock_plan *plan = made->plan;
    for (size_t i = 0; i < plan->plain_count; i++) {
        const size_t source = plan->plain_sources[i], column = plan->recipe.column_count + i;
        const size_t slot = source - plan->frame->table.field_count;
        const char *name = plan->frame->bank->names[slot];
        made->columns[column] = (ock_column){name, .slot = slot, .term = made->term_count};
        made->terms[made->term_count++] =
            (ock_term){name, column, 1, .keep = plan->marks[source].keep};
    }
}

ock_status ock_plan_terms(ock_plan *plan, ock_dataset *data, ock_column **columns, ock_error *error)
{
    layout made = {.plan = plan};
    OCK_TRY(plan->requests ? lay_out_formula(&made, error) : lay_out_options(&made, error));
    OCK_CHECK_MEMORY(plan->lasting, error);
    add_plain_sources(&made);
    data->columns = made.columns;
    data->terms = made.terms;
    data->column_count = plan->recipe.column_count + plan->plain_count;
    data->term_count = made.term_count;
    OCK_TRY(ock_plan_pending(plan, made.terms, data, error));
    data->candidates = data->column_count;
    *columns = (ock_column *)data->columns; /* either way they were made for this design */
    for (size_t j = 0; j < data->column_count; j++)
        (*columns)[j].penalty = data->terms[data->columns[j].term].keep ? 0 : 1;
    return OCK_OK;
}
