/* The family, and the event of a binary response. */
#include <math.h>

#include "data/design/plan.h"
#include "data/design/words.h"

static double key_at(const ock_field *field, bool logical, size_t row)
{
    const bool spelled = logical && field->type == OCK_TEXT;
    return spelled ? ock_word_truth(ock_field_text(field, row)) : field->values[row];
}

/* The number of distinct values, counted up to three. */
static size_t count_values(ock_cells cells)
{
    const bool logical = ock_is_logical(cells.field);
    double seen[3] = {NAN, NAN, NAN};
    size_t count = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame) && count < OCK_COUNT(seen); row++) {
        if (!ock_cell_matters(cells, row))
            continue;
        const double key = key_at(cells.field, logical, row);
        if (key != seen[0] && key != seen[1])
            seen[count++] = key;
    }
    return count;
}

static ock_status refuse_unusable(ock_cells cells, size_t values, const ock_plan *plan,
                                  ock_error *error)
{
    const char *source = cells.frame->source, *name = cells.field->name;
    if (values < 2)
        return OCK_FAIL(error,
                        "%s, column \"%s\": the response is constant in the training rows, so "
                        "there is nothing to explain; check -y",
                        source, name);
    if (values == 2)
        return OCK_OK;
    if (!plan->has_classes)
        OCK_TRY(ock_refuse_stray_words(cells, "fix it, or write NA", error));
    if (plan->has_classes || cells.field->type == OCK_TEXT)
        return OCK_FAIL(error,
                        "%s, column \"%s\": the response has more than two classes, and a "
                        "logistic model takes two; set one against the rest, as in --formula "
                        "'I(y == \"a\") ~ .'",
                        source, name);
    if (plan->roles->family == OCK_FAMILY_BINOMIAL)
        return OCK_FAIL(error,
                        "%s, column \"%s\": a binomial response must have two values, and this has "
                        "more; recode it, or pass --family gaussian",
                        source, name);
    return OCK_OK;
}

/* Codes the event as 1 and the other class as 0, and counts their training rows. */
static ock_status learn_event(ock_plan *plan, ock_cells cells, ock_error *error)
{
    ock_variable *response = &plan->response;
    const char *wanted = plan->roles->event;
    size_t event = 1, counts[2] = {0};
    OCK_TRY(ock_factor_learn(cells, plan->scratch, response, error));
    const char *const *classes = response->levels.items;
    if (wanted)
        OCK_TRY(ock_factor_find(response, wanted, &event, error));
    if (event == OCK_NONE)
        return OCK_MISUSE(error,
                          "--event: the classes of \"%s\" are \"%.200s\" and \"%.200s\", "
                          "not \"%.200s\"",
                          response->name, classes[0], classes[1], wanted);
    const ock_dummy_rules rules = {.baseline = classes[1 - event]};
    OCK_TRY(ock_dummies_learn(cells, rules, plan->scratch, response, error));
    size_t *levels = OCK_NEW(plan->scratch, size_t, ock_frame_rows(cells.frame));
    OCK_CHECK_MEMORY(plan->scratch, error);
    OCK_TRY(ock_factor_match(response, cells, levels, error));
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++)
        counts[levels[row] == event] += ock_cell_matters(cells, row);
    ock_result_set_fact(plan->result, "event", classes[event]);
    ock_result_set_number(plan->result, "events", (double)counts[1]);
    ock_result_set_number(plan->result, "non_events", (double)counts[0]);
    return OCK_OK;
}

ock_status ock_plan_response(ock_plan *plan, const bool *training, ock_family *family,
                             ock_error *error)
{
    const ock_field *field = &plan->serving[OCK_RESPONSE];
    const ock_cells cells = {plan->frame, field, training};
    const size_t values = count_values(cells);
    OCK_TRY(refuse_unusable(cells, values, plan, error));
    const bool binomial = values == 2 && plan->roles->family != OCK_FAMILY_GAUSSIAN;
    *family = binomial ? OCK_BINOMIAL : OCK_GAUSSIAN;
    plan->response = (ock_variable){.name = field->name, .width = 1};
    ock_result_set_fact(plan->result, "response", field->name);
    ock_result_set_fact(plan->result, "family", binomial ? "binomial" : "gaussian");
    if (binomial || field->type == OCK_TEXT || plan->has_classes ||
        (values == 2 && plan->roles->event))
        return learn_event(plan, cells, error);
    if (plan->roles->event)
        return OCK_MISUSE(error, "--event needs a response with two values, and \"%s\" has more",
                          field->name);
    return OCK_OK;
}
