#include "data/design/one_of_many.h"

#include "data/design/targets.h"

ock_status ock_code_response(ock_cells cells, const ock_roles *roles, ock_arena *arena,
                             ock_coded_response *coded, ock_error *error)
{
    OCK_SCOPED(ock_result, facts);
    OCK_SCOPED(ock_arena, scratch);
    ock_plan plan = {.roles = roles,
                     .frame = cells.frame,
                     .serving[OCK_RESPONSE] = *cells.field,
                     .result = &facts,
                     .lasting = arena,
                     .scratch = &scratch};
    ock_dataset data = {.rows = ock_frame_rows(cells.frame)};
    size_t missing = 0;
    OCK_TRY(ock_check_values(cells, &missing, error));
    OCK_TRY(ock_plan_response(&plan, cells.rows, &data, error));
    if (data.family->by_class)
        return OCK_FAIL(error,
                        "%s, column \"%s\": a response with more than two classes must be screened "
                        "alone; name the others with -y",
                        cells.frame->source, cells.field->name);
    OCK_TRY(ock_fill_targets(&plan, cells.frame, plan.serving, cells.rows, &data, error));
    const char *event = ock_result_fact(&facts, "event");
    *coded = (ock_coded_response){data.family, data.response,
                                  event ? ock_arena_format(arena, "%s", event) : NULL};
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}
