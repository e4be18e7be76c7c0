/* What the names in --use, --drop and --keep stand for. A column of the file is settled before the
 * rows are chosen, and a derived term once the terms are laid out. */
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "data/design/plan.h"

static const char *const options[] = {"--use", "--drop", "--keep"};

/* A level of a factor, named as its dummy would be. */
typedef struct {
    size_t source; /* OCK_NONE if there is no such level */
    size_t level, level_count;
} dummy;

static dummy find_dummy(const ock_plan *plan, const char *name)
{
    for (size_t source = 0; source < plan->frame->table.field_count; source++) {
        const ock_field *field = ock_source_field(plan->frame, source);
        const size_t stem = strlen(field->name);
        OCK_SCOPED(ock_arena, scratch);
        ock_variable factor;
        ock_error unused; /* a column without values has no dummy */
        if (!(ock_holds_words(field) || plan->marks[source].factor) || stem == 0 ||
            strncasecmp(field->name, name, stem) != 0 ||
            ock_factor_learn((ock_cells){plan->frame, field, NULL}, &scratch, &factor, &unused) !=
                OCK_OK)
            continue;
        const size_t level = ock_names_find(factor.levels, name + stem);
        if (level != OCK_NONE)
            return (dummy){source, level, factor.levels.count};
    }
    return (dummy){.source = OCK_NONE};
}

static ock_status refuse_dummy(const ock_plan *plan, ock_pending_name given, dummy found,
                               ock_error *error)
{
    const char *factor = ock_source_name(plan->frame, found.source);
    const bool could_split =
        found.level > 0 && given.option != OCK_USE && !plan->roles->split_factors;
    return OCK_MISUSE(error, "%s: \"%s\" is one level of a factor; name \"%s\" itself%s",
                      options[given.option], given.name, factor,
                      could_split ? ", or add --split-factors to make each dummy a term" : "");
}

static bool is_source(const ock_plan *plan, const char *name)
{
    return name && ock_lookup_find(&plan->sources.lookup, name).loose != OCK_NONE;
}

static bool joins_two_sources(const ock_plan *plan, const char *name)
{
    const char *colon = strchr(name, ':');
    return colon && is_source(plan, colon + 1) &&
           is_source(plan, ock_arena_string(plan->scratch, name, (size_t)(colon - name)));
}

/* Sets *source to the column of the file that the name stands for, or leaves the name pending. */
static ock_status find_source(ock_plan *plan, ock_pending_name given, size_t *source,
                              ock_error *error)
{
    const ock_roles *roles = plan->roles;
    if (!is_source(plan, given.name)) {
        const dummy found = find_dummy(plan, given.name);
        if (found.level == 1 && found.level_count == 2) {
            *source = found.source;
            return OCK_OK;
        }
        if (given.option != OCK_USE && (roles->formula || roles->interactions ||
                                        roles->split_factors || roles->poly.count > 0)) {
            plan->pending[plan->pending_count++] = given;
            return OCK_OK;
        }
        if (found.source != OCK_NONE)
            return refuse_dummy(plan, given, found, error);
        if (joins_two_sources(plan, given.name))
            return OCK_MISUSE(error,
                              "%s: \"%s\" is not a column; --interactions makes the product of "
                              "every two candidates, and --drop leaves out those not wanted",
                              options[given.option], given.name);
    }
    if (given.option == OCK_KEEP && plan->frame->bank && plan->frame->bank->details &&
        !is_source(plan, given.name) && access(given.name, F_OK) == 0)
        return OCK_MISUSE(error,
                          "--keep: there is no column or variant \"%s\"; for a file of samples, as "
                          "in plink2's --keep, pass --samples",
                          given.name);
    const ock_status status = ock_sources_find(&plan->sources, given.name, source, error);
    if (status != OCK_OK)
        ock_error_prefix(error, "%s: ", options[given.option]);
    return status;
}

ock_status ock_plan_selection(ock_plan *plan, ock_error *error)
{
    const ock_roles *roles = plan->roles;
    const ock_names lists[] = {roles->use, roles->drop, roles->keep};
    plan->pending = OCK_NEW(plan->scratch, ock_pending_name, roles->drop.count + roles->keep.count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (ock_selection_option option = OCK_USE; option <= OCK_KEEP; option++)
        for (size_t i = 0; i < lists[option].count; i++) {
            size_t source = OCK_NONE;
            OCK_TRY(find_source(plan, (ock_pending_name){option, lists[option].items[i]}, &source,
                                error));
            if (source == OCK_NONE)
                continue;
            plan->marks[source].use |= option == OCK_USE;
            plan->marks[source].drop |= option == OCK_DROP;
            plan->marks[source].keep |= option == OCK_KEEP;
        }
    return OCK_OK;
}

/* ---- Derived terms ---- */

typedef struct {
    const ock_plan *plan;
    const ock_dataset *data;
    ock_lookup terms, columns; /* both give the number of a term */
} catalogue;

static ock_status find_term(const catalogue *known, ock_pending_name given, size_t *term,
                            ock_error *error)
{
    const ock_dataset *data = known->data;
    *term = ock_lookup_find_product(&known->terms, given.name, known->plan->scratch).loose;
    if (*term != OCK_NONE)
        return OCK_OK;
    *term = ock_lookup_find_product(&known->columns, given.name, known->plan->scratch).loose;
    if (*term != OCK_NONE && data->terms[*term].width == 1)
        return OCK_OK;
    if (*term != OCK_NONE)
        return OCK_MISUSE(error,
                          "%s: \"%s\" is one column of a term; name \"%s\" itself, or add "
                          "--split-factors to make each dummy a term",
                          options[given.option], given.name, data->terms[*term].name);
    const dummy found = find_dummy(known->plan, given.name);
    if (found.source != OCK_NONE)
        return refuse_dummy(known->plan, given, found, error);
    ock_hint hint = {.wanted = given.name};
    for (size_t t = 0; t < data->term_count; t++)
        ock_hint_offer(&hint, data->terms[t].name);
    for (size_t s = 0; s < known->plan->sources.count; s++)
        ock_hint_offer(&hint, ock_source_name(known->plan->frame, s));
    return OCK_MISUSE(error, "%s: there is no column or term \"%s\"%s", options[given.option],
                      given.name, ock_suggest_quoted(&hint));
}

/* An interaction goes with any of its terms. */
static ock_status drop_terms(ock_plan *plan, bool *wanted, ock_dataset *data, ock_error *error)
{
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        for (size_t i = 0; i < term->parent_count; i++)
            wanted[t] &= wanted[term->parents[i]] || plan->recipe.products[term->first].count == 1;
        if (term->keep && !wanted[t])
            return OCK_MISUSE(error, "\"%s\" falls under both --keep and --drop; change one",
                              term->name);
    }
    const ock_dataset whole = *data;
    const size_t *origin = NULL;
    OCK_TRY(ock_dataset_restrict(&whole, wanted, plan->lasting, data, &origin, error));
    plan->recipe.column_count = data->column_count;
    for (size_t j = 0; j < data->column_count; j++)
        plan->recipe.products[j] = plan->recipe.products[origin[j]];
    return OCK_OK;
}

ock_status ock_plan_pending(ock_plan *plan, ock_term *terms, ock_dataset *data, ock_error *error)
{
    if (plan->pending_count == 0)
        return OCK_OK;
    catalogue known = {plan, data, ock_lookup_make(data->term_count, plan->scratch),
                       ock_lookup_make(data->column_count, plan->scratch)};
    bool *wanted = OCK_NEW(plan->scratch, bool, data->term_count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t t = 0; t < data->term_count; t++) {
        ock_lookup_add(&known.terms, terms[t].name, t);
        wanted[t] = true;
    }
    for (size_t j = 0; j < data->column_count; j++)
        ock_lookup_add(&known.columns, data->columns[j].name, data->columns[j].term);
    for (size_t i = 0; i < plan->pending_count; i++) {
        size_t term = 0;
        OCK_TRY(find_term(&known, plan->pending[i], &term, error));
        terms[term].keep |= plan->pending[i].option == OCK_KEEP;
        wanted[term] &= plan->pending[i].option != OCK_DROP;
    }
    return drop_terms(plan, wanted, data, error);
}
