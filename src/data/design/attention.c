/* Gathers all the columns that stand in the way of a fit, so that one message can name them. */
#include "base/sort.h"
#include "data/design/plan.h"

ock_status ock_plan_refuse(ock_plan *plan, size_t v, ock_error *error)
{
    const ock_marks marks = ock_plan_marks(plan, v);
    const ock_field *field = ock_bound_field(&plan->bound, v);
    const ock_refusal refusal = {
        .column = field ? field->name : ock_source_name(plan->frame, plan->bound.sources[v]),
        .reason = ock_arena_string(plan->lasting, error->message, strlen(error->message)),
        .droppable =
            !marks.keep && !marks.degree && (!plan->requests || plan->requests[v].from_dot)};
    OCK_PUT(&plan->refusals, refusal);
    OCK_CHECK_MEMORY(&plan->refusals, error);
    OCK_CHECK_MEMORY(plan->lasting, error);
    return OCK_OK;
}

/* Lists the variables that are missing in over `tolerated` rows, the worst first. */
static ock_status list_gaps(ock_plan *plan, const ock_row_use *use, size_t tolerated,
                            ock_error *error)
{
    size_t count = 0;
    for (size_t v = 0; v < plan->recipe.variable_count; v++)
        count += use->missing[v] > tolerated;
    ock_keyed *ranked = OCK_NEW(plan->scratch, ock_keyed, count);
    ock_gap *gaps = OCK_NEW(plan->lasting, ock_gap, count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    OCK_CHECK_MEMORY(plan->lasting, error);
    for (size_t v = 0, i = 0; i < count; v++)
        if (use->missing[v] > tolerated)
            ranked[i++] = (ock_keyed){-(double)use->missing[v], v};
    ock_sort_keyed(count, ranked);
    for (size_t i = 0; i < count; i++) {
        const size_t v = ranked[i].index;
        const ock_field *field = ock_bound_field(&plan->bound, v);
        gaps[i] =
            (ock_gap){field ? field->name : ock_source_name(plan->frame, plan->bound.sources[v]),
                      use->missing[v]};
    }
    plan->attention.gaps = gaps;
    plan->attention.gap_count = count;
    return OCK_OK;
}

ock_status ock_plan_check_gaps(ock_plan *plan, ock_row_use *use, ock_error *error)
{
    ock_attention *attention = &plan->attention;
    attention->rows = use->answered;
    attention->lost_rows = use->lost;
    if (plan->missing == OCK_MISSING_MEAN && !plan->roles->own_rows)
        OCK_TRY(list_gaps(plan, use, use->answered / 2, error));
    else if (plan->roles->keeps_most_rows && use->lost > use->answered / 2)
        OCK_TRY(list_gaps(plan, use, 0, error));
    if (attention->gap_count == 0)
        return OCK_OK;
    plan->missing = OCK_MISSING_INDICATOR;
    return ock_plan_rows(plan, &plan->bound, plan->serving, use, error);
}

ock_status ock_plan_check_attention(ock_plan *plan, ock_error *error)
{
    ock_attention *attention = &plan->attention;
    attention->refusal_count = plan->refusals.size / sizeof(ock_refusal);
    if (attention->refusal_count > 0) {
        attention->refusals =
            ock_arena_copy(plan->lasting, plan->refusals.data, plan->refusals.size, 1);
        OCK_CHECK_MEMORY(plan->lasting, error);
        ock_error_set(error, "%s", attention->refusals[0].reason);
    } else if (attention->gap_count > 0) {
        ock_error_set(error,
                      "%s, column \"%s\": it is missing in %zu rows; pass --missing indicator",
                      plan->frame->source, attention->gaps[0].column, attention->gaps[0].rows);
    }
    attention->needed = attention->refusal_count + attention->gap_count > 0;
    return attention->needed ? OCK_FAILED : OCK_OK;
}
