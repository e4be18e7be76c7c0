/* Which column does what. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/fast_paths.h"
#include "data/design/patterns.h"
#include "data/design/plan.h"
#include "data/design/row_index.h"
#include "data/design/targets.h"
#include "data/design/words.h"

static const char *const service_options[OCK_SERVICES] = {
    "--response", "--offset", "--exposure",    "--trials",       "--status", "--strata",
    "--weights",  "--train",  "--fold-column", "--group-column", "--cluster"};

static ock_status find_for(const ock_plan *plan, const char *option, const char *name,
                           size_t *source, ock_error *error)
{
    const ock_status status = ock_sources_find(&plan->sources, name, source, error);
    if (status != OCK_OK)
        ock_error_prefix(error, "%s: ", option);
    return status;
}

ock_status ock_plan_serve(ock_plan *plan, ock_service service, const ock_expression *input,
                          ock_error *error)
{
    size_t *source = &plan->serving_sources[service];
    if (plan->serving[service].values)
        return OCK_MISUSE(error, "it has what %s gives; leave one out", service_options[service]);
    if (input->kind != OCK_NODE_NAME) {
        plan->serving_nodes[service] = input;
        return ock_load_input(input, &plan->sources, plan->lasting, &plan->serving[service], error);
    }
    OCK_TRY(find_for(plan, service_options[service], input->text, source, error));
    for (ock_service other = OCK_RESPONSE + 1; other < OCK_SERVICES; other++)
        if (plan->serving_sources[other] != OCK_NONE &&
            plan->serving_sources[other] == plan->serving_sources[OCK_RESPONSE])
            return OCK_MISUSE(error, "%s: \"%s\" is the response; name another column",
                              service_options[other], input->text);
    plan->marks[*source].serves = true;
    return ock_source_load(plan->frame, *source, plan->lasting, &plan->serving[service], error);
}

static ock_status in_formula(ock_status status, ock_error *error)
{
    if (status == OCK_USAGE)
        ock_error_prefix(error, "--formula: ");
    return status;
}

static ock_status find_serving(ock_plan *plan, ock_error *error)
{
    const ock_roles *roles = plan->roles;
    const char *const names[OCK_SERVICES] = {roles->response,     roles->offset, roles->exposure,
                                             roles->trials,       roles->status, roles->strata,
                                             roles->weights,      roles->train,  roles->fold_column,
                                             roles->group_column, roles->cluster};
    for (size_t s = 0; s < OCK_SERVICES; s++)
        plan->serving_sources[s] = OCK_NONE;
    if (!roles->formula && !roles->response)
        return OCK_MISUSE(error, "name the response column with -y");
    for (ock_service s = 0; s < OCK_SERVICES; s++)
        if (names[s])
            OCK_TRY(ock_plan_serve(
                plan, s, &(ock_expression){.kind = OCK_NODE_NAME, .text = names[s]}, error));
    if (roles->formula)
        OCK_TRY(in_formula(ock_plan_formula_response(plan, error), error));
    plan->id_source = OCK_NONE;
    if (roles->id) {
        OCK_TRY(find_for(plan, "--id", roles->id, &plan->id_source, error));
        plan->marks[plan->id_source].serves = true;
    }
    return OCK_OK;
}

/* Gives the plan a copy of its roles in which the lists name single columns. */
static ock_status expand_lists(ock_plan *plan, ock_error *error)
{
    ock_roles *roles = ock_arena_copy(plan->scratch, plan->roles, 1, sizeof *roles);
    OCK_CHECK_MEMORY(plan->scratch, error);
    plan->roles = roles;
    ock_names *const lists[] = {&roles->use, &roles->drop, &roles->keep, &roles->factor};
    for (size_t i = 0; i < OCK_COUNT(lists); i++)
        OCK_TRY(ock_expand_among(roles, plan->frame, plan->scratch, lists[i], error));
    return OCK_OK;
}

/* A name or a level may hold = too, so the name ends at the first that leaves a column's. */
static ock_status mark_reference(ock_plan *plan, size_t index, ock_error *error)
{
    const char *entry = plan->roles->reference.items[index];
    size_t source = OCK_NONE;
    ock_status status = OCK_MISUSE(error, "--reference %s: write COLUMN=LEVEL", entry);
    for (const char *sign = strchr(entry, '='); sign && status != OCK_OK;
         sign = strchr(sign + 1, '=')) {
        const char *name = ock_arena_string(plan->scratch, entry, (size_t)(sign - entry));
        OCK_CHECK_MEMORY(plan->scratch, error);
        status = find_for(plan, "--reference", name, &source, error);
        plan->baselines[index] = sign + 1;
    }
    OCK_TRY(status);
    if (source == plan->serving_sources[OCK_RESPONSE]) {
        plan->first_class = plan->baselines[index];
        return OCK_OK;
    }
    if (plan->marks[source].reference)
        return OCK_MISUSE(error, "--reference names \"%s\" twice; give it one baseline",
                          ock_source_name(plan->frame, source));
    plan->marks[source].reference = (uint32_t)index + 1;
    return OCK_OK;
}

static ock_status mark_factor(ock_plan *plan, const char *name, ock_error *error)
{
    size_t source = 0;
    OCK_TRY(find_for(plan, "--factor", name, &source, error));
    plan->marks[source].factor = true;
    return OCK_OK;
}

static ock_status mark_polynomial(ock_plan *plan, const char *entry, ock_error *error)
{
    const char *colon = strrchr(entry, ':');
    const double degree = colon ? ock_word_number(colon + 1) : NAN;
    if (!colon || !(degree >= 1 && degree <= OCK_MAX_DEGREE) || degree != floor(degree))
        return OCK_MISUSE(error, "--poly %s: write COLUMN:DEGREE, with a degree from 1 to %d",
                          entry, OCK_MAX_DEGREE);
    const char *name = ock_arena_string(plan->scratch, entry, (size_t)(colon - entry));
    OCK_CHECK_MEMORY(plan->scratch, error);
    ock_names names = {1, &name};
    OCK_TRY(ock_expand_among(plan->roles, plan->frame, plan->scratch, &names, error));
    for (size_t i = 0, source = 0; i < names.count; i++) {
        OCK_TRY(find_for(plan, "--poly", names.items[i], &source, error));
        if (plan->marks[source].degree)
            return OCK_MISUSE(error, "--poly names \"%s\" twice; give it one degree",
                              names.items[i]);
        plan->marks[source].degree = (uint8_t)degree;
    }
    return OCK_OK;
}

static ock_status refuse_conflicts(ock_marks marks, const char *name, ock_error *error)
{
    const char *wanted_by = marks.keep ? "--keep" : marks.degree ? "--poly" : NULL;
    if (wanted_by && marks.serves)
        return OCK_MISUSE(error, "%s: \"%s\" serves another option, so it cannot be a predictor",
                          wanted_by, name);
    if (wanted_by && marks.drop)
        return OCK_MISUSE(error, "\"%s\" is in both %s and --drop; remove it from one", name,
                          wanted_by);
    if (marks.degree && marks.factor)
        return OCK_MISUSE(error, "\"%s\" is in both --poly and --factor; remove it from one", name);
    return OCK_OK;
}

/* Two spellings of one class, group or fold would count as two. */
static ock_status check_serving_labels(const ock_plan *plan, ock_error *error)
{
    static const ock_service labelled[] = {OCK_RESPONSE, OCK_FOLD_IDS, OCK_GROUP_IDS,
                                           OCK_CLUSTER_IDS};
    for (size_t i = 0; i < OCK_COUNT(labelled); i++) {
        const ock_field *field = &plan->serving[labelled[i]];
        const size_t source = plan->serving_sources[labelled[i]];
        if (source != OCK_NONE && !plan->marks[source].factor &&
            !(labelled[i] == OCK_RESPONSE && plan->has_classes))
            OCK_TRY(ock_refuse_look_alikes((ock_cells){plan->frame, field, NULL}, error));
    }
    return OCK_OK;
}

static bool is_predictor(const ock_plan *plan, size_t source)
{
    const ock_marks marks = plan->marks[source];
    const ock_frame *frame = plan->frame;
    const ock_field *field = ock_source_field(frame, source);
    if (marks.serves || marks.drop)
        return false;
    if (marks.use || marks.keep || marks.degree)
        return true;
    if (plan->roles->use.count > 0)
        return false;
    if (!field)
        return true;
    if (frame->bank || (source == 0 && frame->has_row_names && !*field->name))
        return false;
    if (marks.factor || !ock_is_row_index(frame, source))
        return true;
    ock_result_note(
        plan->result,
        "Column \"%s\" only labels the rows, so it is not a predictor unless --use names it.",
        field->name);
    return false;
}

/* Without a formula these are the variables; with one, they are what a dot stands for. */
/* The frame's covariates are all kept, unless --keep names some or a formula lists the terms. */
static void keep_covariates(ock_plan *plan)
{
    const ock_names names = plan->frame->covariates;
    bool are_chosen = plan->roles->formula && !plan->has_dot;
    for (int pass = 0; pass < 2 && !are_chosen; pass++)
        for (size_t i = 0; i < names.count; i++) {
            const size_t source = ock_lookup_find(&plan->sources.lookup, names.items[i]).exact;
            ock_marks *marks = &plan->marks[source];
            are_chosen |= marks->keep;
            marks->keep |= pass == 1 && !marks->serves && !marks->drop && !marks->use;
        }
}

/* How many of the predictors, from the last, can be the plan's `plain_sources`. */
static size_t count_plain(const ock_plan *plan, const size_t *sources, size_t count)
{
    const ock_frame *frame = plan->frame;
    if (!frame->bank || !frame->bank->packed || plan->needs_recipe || plan->roles->formula ||
        plan->roles->interactions || plan->pending_count > 0 || !ock_fast_path("design.genotypes"))
        return 0;
    size_t first = count;
    for (; first > 0 && sources[first - 1] >= frame->table.field_count; first--) {
        const ock_marks marks = plan->marks[sources[first - 1]];
        if (marks.factor || marks.degree || marks.reference)
            break;
    }
    return count - first;
}

static ock_status find_predictors(ock_plan *plan, ock_error *error)
{
    const bool has_formula = plan->roles->formula;
    size_t *sources = OCK_NEW_DENSE(plan->scratch, size_t, plan->sources.count), count = 0;
    const char **names = OCK_NEW(plan->scratch, const char *, plan->has_dot * plan->sources.count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t s = 0; s < plan->sources.count; s++) {
        OCK_TRY(refuse_conflicts(plan->marks[s], ock_source_name(plan->frame, s), error));
        if ((!has_formula || plan->has_dot) && is_predictor(plan, s))
            sources[count++] = s;
    }
    plan->bound = (ock_binding){.frame = plan->frame, .sources = sources};
    plan->plain_count = count_plain(plan, sources, count);
    plan->recipe.variable_count = count - plan->plain_count;
    plan->plain_sources = sources + plan->recipe.variable_count;
    if (!has_formula)
        return OCK_OK;
    for (size_t i = 0; i < count; i++)
        names[i] = ock_source_name(plan->frame, sources[i]);
    return in_formula(ock_plan_formula_variables(plan, (ock_names){count, names}, error), error);
}

ock_status ock_plan_roles(ock_plan *plan, ock_error *error)
{
    OCK_TRY(expand_lists(plan, error));
    const ock_roles *roles = plan->roles;
    OCK_TRY(ock_sources_of(plan->frame, plan->scratch, &plan->sources, error));
    plan->marks = OCK_NEW(plan->scratch, ock_marks, plan->sources.count);
    plan->baselines = OCK_NEW(plan->scratch, const char *, roles->reference.count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    OCK_TRY(find_serving(plan, error));
    for (size_t i = 0; i < roles->factor.count; i++)
        OCK_TRY(mark_factor(plan, roles->factor.items[i], error));
    if (plan->serving_sources[OCK_RESPONSE] != OCK_NONE)
        plan->has_classes |= plan->marks[plan->serving_sources[OCK_RESPONSE]].factor;
    OCK_TRY(check_serving_labels(plan, error));
    OCK_TRY(ock_plan_selection(plan, error));
    for (size_t i = 0; i < roles->poly.count; i++)
        OCK_TRY(mark_polynomial(plan, roles->poly.items[i], error));
    for (size_t i = 0; i < roles->reference.count; i++)
        OCK_TRY(mark_reference(plan, i, error));
    keep_covariates(plan);
    return find_predictors(plan, error);
}
