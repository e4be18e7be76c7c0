/* The family, and the classes or the event of a response that has them. */
#include <math.h>

#include "base/paths.h"
#include "data/design/plan.h"
#include "data/design/words.h"

/* Each class has its own slopes, and a Newton step takes the cube of their number. */
enum { MOST_CLASSES = 200 };

static double key_at(const ock_field *field, bool logical, size_t row)
{
    const bool spelled = logical && field->type == OCK_TEXT;
    return spelled ? ock_word_truth(ock_field_text(field, row)) : field->values[row];
}

/* The number of distinct values, counted up to three, and the row where the last first occurs. */
static size_t count_values(ock_cells cells, size_t *last_row)
{
    const bool logical = ock_is_logical(cells.field);
    double seen[3] = {NAN, NAN, NAN};
    size_t count = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame) && count < OCK_COUNT(seen); row++) {
        if (!ock_cell_matters(cells, row))
            continue;
        const double key = key_at(cells.field, logical, row);
        if (key != seen[0] && key != seen[1]) {
            seen[count++] = key;
            *last_row = row;
        }
    }
    return count;
}

static bool serves(const ock_plan *plan, ock_service service)
{
    return plan->serving[service].values;
}

/* What --family auto means. */
static ock_family usual_family(const ock_plan *plan, size_t values)
{
    if (serves(plan, OCK_STATUS) || serves(plan, OCK_STRATA))
        return &ock_cox;
    if (serves(plan, OCK_TRIALS))
        return &ock_binomial;
    if (serves(plan, OCK_EXPOSURE))
        return &ock_poisson;
    if (values == 2)
        return &ock_binomial;
    const bool has_classes = plan->has_classes || plan->serving[OCK_RESPONSE].type == OCK_TEXT;
    return has_classes ? &ock_multinomial : &ock_gaussian;
}

/* NULL, or a role that is given and that the family does not have. */
static const char *foreign_role(const ock_plan *plan, ock_family family)
{
    if (!family->survival && (serves(plan, OCK_STATUS) || serves(plan, OCK_STRATA)))
        return "--status, --strata, Surv() or strata(); they are for survival times";
    if (!family->survival && plan->roles->ties != OCK_EFRON)
        return "--ties; it is for survival times";
    if (!family->with_trials && serves(plan, OCK_TRIALS))
        return "--trials or cbind(); they are for a binomial response";
    if (family->by_class && (serves(plan, OCK_OFFSET) || serves(plan, OCK_EXPOSURE)))
        return "offset or exposure, which would cancel between its classes";
    if (family->by_class && plan->roles->event)
        return "--event; set its first class with --reference COLUMN=LEVEL";
    return NULL;
}

static ock_status check_roles(const ock_plan *plan, ock_family family, ock_error *error)
{
    if (foreign_role(plan, family))
        return OCK_MISUSE(error, "a %s model takes no %s", family->name,
                          foreign_role(plan, family));
    if (family->survival && !serves(plan, OCK_STATUS))
        return OCK_MISUSE(error,
                          "a %s model needs the column that tells events from censoring: "
                          "pass --status COL, with -y the time",
                          family->name);
    if (plan->first_class && !family->by_class)
        return OCK_MISUSE(error, "--reference %s=%s: name the response's other class in --event",
                          plan->serving[OCK_RESPONSE].name, plan->first_class);
    return OCK_OK;
}

static void advise_on_classes(const ock_field *response, size_t row, ock_buffer *advice)
{
    char number[OCK_NUMBER_TEXT];
    OCK_SCOPED(ock_buffer, formula);
    ock_buffer_print(&formula, "I(`%.200s` == \"%.200s\") ~ .", response->name,
                     ock_value_word(response, response->values[row], number));
    ock_buffer_print(advice, "pass --family multinomial, or set one class against the rest with "
                             "--formula ");
    ock_put_shell_word(advice, ock_buffer_text(&formula));
    ock_buffer_print(advice, " in place of -y");
}

static ock_status refuse_unusable(ock_cells cells, size_t values, size_t last_row,
                                  const ock_plan *plan, ock_family family, ock_error *error)
{
    const char *name = cells.field->name;
    const bool is_relative = family->survival || serves(plan, OCK_TRIALS) ||
                             serves(plan, OCK_OFFSET) || serves(plan, OCK_EXPOSURE);
    if (values < 2 && (!is_relative || family->binary))
        return OCK_FAIL(error,
                        "%s, column \"%s\": the response is constant in the training rows, so "
                        "there is nothing to explain; check -y",
                        cells.frame->source, name);
    if (values <= 2)
        return OCK_OK;
    if (!plan->has_classes)
        OCK_TRY(ock_refuse_stray_words(cells, "fix it, or write NA", error));
    const bool has_classes = plan->has_classes || cells.field->type == OCK_TEXT;
    if (!family->binary && (!has_classes || family->by_class))
        return OCK_OK;
    OCK_SCOPED(ock_buffer, advice);
    if (has_classes)
        advise_on_classes(cells.field, last_row, &advice);
    else
        ock_buffer_print(&advice, "recode it, give its --trials, or pass --family gaussian");
    return OCK_FAIL_AT(
        error, cells.frame, name, last_row, "a %s response must %s; %s", family->name,
        family->binary ? "have two values, and this is a third" : "be a number, not a class",
        ock_buffer_text(&advice));
}

/* A column may be missing in just one class, which dropping its rows then takes from the model. */
static ock_status note_lost_class(ock_plan *plan, ock_cells cells, ock_error *error)
{
    size_t *levels = OCK_NEW(plan->scratch, size_t, ock_frame_rows(cells.frame));
    OCK_CHECK_MEMORY(plan->scratch, error);
    cells.rows = plan->offered;
    OCK_TRY(ock_factor_match(&plan->response, cells, levels, error));
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++)
        if (levels[row] == plan->response.levels.count + OCK_UNSEEN_LEVEL) {
            char number[OCK_NUMBER_TEXT];
            ock_result_note(plan->result,
                            "Every row of the class \"%.200s\" was left out, so the model never "
                            "predicts it. --missing indicator keeps rows that lack a predictor.",
                            ock_value_word(cells.field, cells.field->values[row], number));
            break;
        }
    return OCK_OK;
}

static ock_status learn_classes(ock_plan *plan, ock_cells cells, ock_dataset *data,
                                ock_error *error)
{
    ock_variable *response = &plan->response;
    OCK_TRY(ock_factor_learn(cells, plan->lasting, response, error));
    size_t rows = 0;
    for (size_t row = 0; row < ock_frame_rows(cells.frame); row++)
        rows += cells.rows[row];
    const size_t classes = response->levels.count;
    if (classes > MOST_CLASSES || 2 * classes > rows)
        return OCK_FAIL(error,
                        "%s, column \"%s\": the response has %zu classes in %zu rows, and the "
                        "limit is %d, or one for every two rows; check -y, or merge rare classes",
                        cells.frame->source, response->name, classes, rows, MOST_CLASSES);
    const ock_dummy_rules rules = {.baseline = plan->first_class};
    OCK_TRY(ock_dummies_learn(cells, rules, plan->lasting, response, error));
    data->classes = classes;
    data->class_names = response->dummy_names;
    return note_lost_class(plan, cells, error);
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
    return note_lost_class(plan, cells, error);
}

ock_status ock_plan_response(ock_plan *plan, const bool *training, ock_dataset *data,
                             ock_error *error)
{
    const ock_field *field = &plan->serving[OCK_RESPONSE];
    const ock_cells cells = {plan->frame, field, training};
    size_t last_row = 0;
    const size_t values = count_values(cells, &last_row);
    ock_family family = ock_family_of_word(plan->roles->family);
    family = family ? family : usual_family(plan, values);
    OCK_TRY(check_roles(plan, family, error));
    data->family = family = serves(plan, OCK_TRIALS) ? family->with_trials : family;
    data->breslow = plan->roles->ties == OCK_BRESLOW;
    OCK_TRY(refuse_unusable(cells, values, last_row, plan, family, error));
    plan->response = (ock_variable){.name = field->name, .width = 1};
    ock_result_set_fact(plan->result, "response", field->name);
    ock_result_set_fact(plan->result, "family", family->name);
    if (family->by_class)
        return learn_classes(plan, cells, data, error);
    if (family->survival)
        return OCK_OK;
    const bool names_classes = field->type == OCK_TEXT || plan->has_classes || plan->roles->event;
    if (family->binary || (values == 2 && names_classes && !serves(plan, OCK_TRIALS)))
        return learn_event(plan, cells, error);
    if (plan->roles->event)
        return OCK_MISUSE(error, "--event needs a response with two values, and \"%s\" has more",
                          field->name);
    return OCK_OK;
}
