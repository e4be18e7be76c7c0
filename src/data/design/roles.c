/* Which column does what. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "data/design/plan.h"
#include "data/design/row_index.h"
#include "data/design/words.h"

static const char *const service_options[OCK_SERVICES] = {"--response", "--weights", "--train",
                                                          "--fold-column", "--group-column"};

static ock_status find_for(const ock_plan *plan, const char *option, const char *name,
                           size_t *source, ock_error *error)
{
    const ock_status status = ock_sources_find(&plan->sources, name, source, error);
    if (status != OCK_OK)
        ock_error_prefix(error, "%s: ", option);
    return status;
}

static ock_status find_serving(ock_plan *plan, ock_error *error)
{
    const ock_roles *roles = plan->roles;
    const char *const names[OCK_SERVICES] = {roles->response, roles->weights, roles->train,
                                             roles->fold_column, roles->group_column};
    size_t sources[OCK_SERVICES] = {0};
    if (!roles->response)
        return OCK_MISUSE(error, "name the response column with -y");
    for (size_t s = 0; s < OCK_SERVICES; s++) {
        if (!names[s])
            continue;
        OCK_TRY(find_for(plan, service_options[s], names[s], &sources[s], error));
        if (s != OCK_RESPONSE && sources[s] == sources[OCK_RESPONSE])
            return OCK_MISUSE(error, "%s: \"%s\" is the response; name another column",
                              service_options[s], names[s]);
        plan->marks[sources[s]].serves = true;
        OCK_TRY(ock_source_load(plan->frame, sources[s], plan->lasting, &plan->serving[s], error));
    }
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
    size_t source = 0;
    OCK_TRY(find_for(plan, "--poly", name, &source, error));
    if (plan->marks[source].degree)
        return OCK_MISUSE(error, "--poly names \"%s\" twice; give it one degree", name);
    plan->marks[source].degree = (uint8_t)degree;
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
    static const ock_service labelled[] = {OCK_RESPONSE, OCK_FOLD_IDS, OCK_GROUP_IDS};
    for (size_t i = 0; i < OCK_COUNT(labelled); i++) {
        const ock_field *field = &plan->serving[labelled[i]];
        if (field->values &&
            !plan->marks[ock_lookup_find(&plan->sources.lookup, field->name).exact].factor)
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

ock_status ock_plan_roles(ock_plan *plan, ock_error *error)
{
    const ock_roles *roles = plan->roles;
    OCK_TRY(ock_sources_of(plan->frame, plan->scratch, &plan->sources, error));
    plan->marks = OCK_NEW(plan->scratch, ock_marks, plan->sources.count);
    size_t *bound = OCK_NEW(plan->scratch, size_t, plan->sources.count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    OCK_TRY(find_serving(plan, error));
    for (size_t i = 0; i < roles->factor.count; i++)
        OCK_TRY(mark_factor(plan, roles->factor.items[i], error));
    OCK_TRY(check_serving_labels(plan, error));
    OCK_TRY(ock_plan_wishes(plan, error));
    for (size_t i = 0; i < roles->poly.count; i++)
        OCK_TRY(mark_polynomial(plan, roles->poly.items[i], error));
    for (size_t s = 0; s < plan->sources.count; s++) {
        OCK_TRY(refuse_conflicts(plan->marks[s], ock_source_name(plan->frame, s), error));
        if (is_predictor(plan, s))
            bound[plan->recipe.variable_count++] = s;
    }
    plan->bound = bound;
    return OCK_OK;
}
