/* The private table `_targets` says how to find the offset, exposure and strata in new rows, and
 * `_strata` lists the strata's levels. */
#include "data/design/targets.h"

#include <math.h>

#include "base/dictionary.h"
#include "data/design/compute.h"
#include "data/design/words.h"
#include "data/splits.h"

/* ---- Loading ---- */

static ock_status load_column(const ock_expression *input, const ock_sources *sources,
                              ock_arena *arena, ock_field *field, ock_error *error)
{
    size_t source = 0;
    if (input->kind != OCK_NODE_NAME)
        return ock_compute(input, sources, arena, field, error);
    OCK_TRY(ock_sources_find(sources, input->text, &source, error));
    return ock_source_load(sources->frame, source, arena, field, error);
}

/* Makes `joined` a text field whose labels are its own and then those of `next`. */
static ock_status join_labels(const ock_field *next, size_t rows, ock_arena *arena,
                              ock_field *joined, ock_error *error)
{
    OCK_SCOPED(ock_dictionary, labels);
    OCK_SCOPED(ock_buffer, label);
    double *values = OCK_NEW(arena, double, rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t row = 0; row < rows; row++) {
        char first[OCK_NUMBER_TEXT], second[OCK_NUMBER_TEXT];
        values[row] = NAN;
        if (isnan(joined->values[row]) || isnan(next->values[row]))
            continue;
        label.size = 0;
        ock_buffer_print(&label, "%s\t%s", ock_value_word(joined, joined->values[row], first),
                         ock_value_word(next, next->values[row], second));
        OCK_CHECK_MEMORY(&label, error);
        values[row] = (double)ock_dictionary_add(&labels, label.data, label.size);
    }
    OCK_CHECK_MEMORY(&labels, error);
    *joined = (ock_field){.type = OCK_TEXT, .values = values};
    joined->labels.data = ock_arena_copy(arena, labels.words.data, 1, labels.words.size);
    joined->labels.size = labels.words.size;
    ock_arena_adopt(arena, &labels.arena);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

ock_status ock_load_input(const ock_expression *input, const ock_sources *sources, ock_arena *arena,
                          ock_field *field, ock_error *error)
{
    if (!ock_node_is(input, OCK_NODE_CALL, "strata") || !input->operands)
        return load_column(input, sources, arena, field, error);
    OCK_TRY(load_column(input->operands, sources, arena, field, error));
    for (const ock_expression *operand = input->operands->next; operand; operand = operand->next) {
        ock_field next;
        OCK_TRY(load_column(operand, sources, arena, &next, error));
        OCK_TRY(join_labels(&next, ock_frame_rows(sources->frame), arena, field, error));
    }
    field->name = ock_deparse(input, arena);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

/* ---- Survival ---- */

/* As R's Surv() reads a status: TRUE, 1 of 0 and 1, or 2 of 1 and 2. NULL if it is none of these.
 */
static const char *usual_event(const ock_variable *status)
{
    const char *const *levels = status->levels.items;
    if (status->coding == OCK_LOGICAL)
        return levels[1];
    const double first = ock_word_number(levels[0]);
    const bool pair = status->levels.count == 2 && ock_word_number(levels[1]) == first + 1;
    if (!(first == 0 || first == 1) || !(pair || status->levels.count == 1))
        return NULL;
    return pair ? levels[1] : "1";
}

static ock_status refuse_status(ock_cells cells, ock_error *error)
{
    const bool is_text = cells.field->type == OCK_TEXT;
    const double *values = cells.field->values;
    char text[OCK_NUMBER_TEXT];
    size_t row = 0;
    while (row + 1 < ock_frame_rows(cells.frame) &&
           !(cells.rows[row] && (is_text || (values[row] != 0 && values[row] != 1))))
        row++;
    return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                       "a status is 1 for an event and 0 for censoring, not \"%.200s\"; name the "
                       "event with --event, and all else is censoring",
                       ock_value_word(cells.field, values[row], text));
}

static ock_status learn_status(ock_plan *plan, ock_cells cells, ock_error *error)
{
    ock_variable *status = &plan->status;
    OCK_TRY(ock_factor_learn(cells, plan->scratch, status, error));
    const char *event = plan->roles->event ? plan->roles->event : usual_event(status);
    if (!event)
        return refuse_status(cells, error);
    OCK_TRY(ock_factor_find(status, event, &plan->event_level, error));
    if (plan->event_level == OCK_NONE) {
        ock_hint hint = ock_hint_among(status->levels, event);
        return OCK_FAIL(error, "%s, column \"%s\": no row has the event \"%.200s\"%s",
                        cells.frame->source, status->name, event, ock_suggest(&hint, ""));
    }
    ock_result_set_fact(plan->result, "event", status->levels.items[plan->event_level]);
    return OCK_OK;
}

ock_status ock_plan_survival(ock_plan *plan, const bool *usable, ock_error *error)
{
    OCK_TRY(
        learn_status(plan, (ock_cells){plan->frame, &plan->serving[OCK_STATUS], usable}, error));
    const ock_cells strata = {plan->frame, &plan->serving[OCK_STRATA], usable};
    const size_t source = plan->serving_sources[OCK_STRATA];
    if (!strata.field->values)
        return OCK_OK;
    if (source != OCK_NONE && !plan->marks[source].factor)
        OCK_TRY(ock_refuse_look_alikes(strata, error));
    return ock_factor_learn(strata, plan->scratch, &plan->strata, error);
}

/* ---- Filling ---- */

/* Each row's level; NaN where it is missing or unseen. */
static ock_status match_levels(const ock_variable *variable, ock_cells cells, ock_arena *arena,
                               double **numbers, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    const size_t rows = ock_frame_rows(cells.frame);
    size_t *levels = OCK_NEW(&scratch, size_t, rows);
    *numbers = OCK_NEW(arena, double, rows);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_factor_match(variable, cells, levels, error));
    for (size_t row = 0; row < rows; row++)
        (*numbers)[row] = levels[row] < variable->levels.count ? (double)levels[row] : NAN;
    return OCK_OK;
}

static ock_status fill_classes(const ock_plan *plan, ock_cells cells, ock_dataset *data,
                               ock_error *error)
{
    double *classes = NULL;
    OCK_TRY(match_levels(&plan->response, cells, plan->lasting, &classes, error));
    for (size_t row = 0; row < data->rows; row++) {
        if (isnan(classes[row]) && cells.rows[row]) {
            ock_factor_describe_unseen(&plan->response, cells, row, error);
            return OCK_FAILED;
        }
        classes[row] = cells.rows[row] ? (double)plan->response.dummies[(size_t)classes[row]] : 0;
    }
    data->response = classes;
    return OCK_OK;
}

/* A test file may have a status of 0 where the training rows have only events. */
static ock_status fill_status(const ock_plan *plan, ock_cells cells, ock_dataset *data,
                              ock_error *error)
{
    double *status = NULL;
    OCK_TRY(match_levels(&plan->status, cells, plan->lasting, &status, error));
    for (size_t row = 0; row < data->rows; row++) {
        const bool is_zero = cells.field->type != OCK_TEXT && cells.field->values[row] == 0;
        if (isnan(status[row]) && cells.rows[row] && !is_zero) {
            ock_factor_describe_unseen(&plan->status, cells, row, error);
            return OCK_FAILED;
        }
        status[row] = status[row] == (double)plan->event_level;
    }
    data->status = status;
    return OCK_OK;
}

/* The offset plus the log of the exposure; NULL if there is neither. */
static ock_status sum_offsets(const ock_frame *frame, const ock_field *serving, const bool *rows,
                              ock_arena *arena, const double **offsets, ock_error *error)
{
    const ock_field *offset = &serving[OCK_OFFSET], *exposure = &serving[OCK_EXPOSURE];
    for (ock_service s = OCK_OFFSET; s <= OCK_EXPOSURE; s++) {
        const ock_cells cells = {frame, &serving[s], rows};
        if (!serving[s].values)
            continue;
        OCK_TRY(ock_require_numbers(cells, "an offset or exposure is a number", error));
        OCK_TRY(ock_check_values(cells, NULL, error));
    }
    *offsets = offset->values;
    if (!exposure->values)
        return OCK_OK;
    double *sums = OCK_NEW(arena, double, ock_frame_rows(frame));
    OCK_CHECK_MEMORY(arena, error);
    for (size_t row = 0; row < ock_frame_rows(frame); row++) {
        if (rows ? rows[row] && exposure->values[row] <= 0 : exposure->values[row] < 0)
            return OCK_FAIL_AT(error, frame, exposure->name, row,
                               "an exposure must be above 0, not %g; fix it, or write NA",
                               exposure->values[row]);
        sums[row] = log(exposure->values[row]) + (offset->values ? offset->values[row] : 0);
    }
    *offsets = sums;
    return OCK_OK;
}

static ock_status check_responses(ock_cells cells, const ock_dataset *data, ock_error *error)
{
    ock_family family = data->family;
    for (size_t row = 0; family->check_response && row < data->rows; row++) {
        const double given = data->response[row];
        if (!cells.rows[row])
            continue;
        const char *rule = family->check_response(given / (data->trials ? data->trials[row] : 1));
        if (!rule && data->trials && given != floor(given))
            rule = "a whole number of events";
        if (rule)
            return OCK_FAIL_AT(error, cells.frame, cells.field->name, row,
                               "a %s response is %s, and this is %.15g; fix it, or choose another "
                               "--family",
                               family->name, rule, given);
    }
    return OCK_OK;
}

/* Makes events shares of their trials, and takes a quadratic family's offset from its response. */
static ock_status adjust_response(ock_arena *arena, ock_dataset *data, ock_error *error)
{
    if (!data->trials && !(data->offset && data->family->quadratic))
        return OCK_OK;
    double *adjusted = OCK_NEW(arena, double, data->rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t row = 0; row < data->rows; row++)
        adjusted[row] = data->trials ? data->response[row] / data->trials[row]
                                     : data->response[row] - data->offset[row];
    data->response = adjusted;
    data->offset = data->trials ? data->offset : NULL;
    return OCK_OK;
}

ock_status ock_fill_targets(const ock_plan *plan, const ock_frame *frame, const ock_field *serving,
                            const bool *rows, ock_dataset *data, ock_error *error)
{
    const ock_cells response = {frame, &serving[OCK_RESPONSE], rows};
    if (data->family->by_class)
        return fill_classes(plan, response, data, error);
    OCK_TRY(ock_variable_expand(&plan->response, response, plan->lasting, &data->response, NULL,
                                error));
    data->trials = serving[OCK_TRIALS].values;
    OCK_TRY(check_responses(response, data, error));
    OCK_TRY(sum_offsets(frame, serving, rows, plan->lasting, &data->offset, error));
    if (data->family->survival)
        OCK_TRY(fill_status(plan, (ock_cells){frame, &serving[OCK_STATUS], rows}, data, error));
    /* The rows of a test file are compared only with each other, so their own codes serve. */
    double *strata = serving[OCK_STRATA].values;
    if (strata && frame == plan->frame)
        OCK_TRY(match_levels(&plan->strata, (ock_cells){frame, &serving[OCK_STRATA], rows},
                             plan->lasting, &strata, error));
    data->strata = strata;
    return adjust_response(plan->lasting, data, error);
}

const double *ock_row_weights(const ock_field *serving, size_t rows, ock_arena *arena)
{
    const double *weights = serving[OCK_WEIGHTS].values, *trials = serving[OCK_TRIALS].values;
    if (!weights || !trials)
        return weights ? weights : trials;
    double *products = OCK_NEW(arena, double, rows);
    for (size_t row = 0; products && row < rows; row++)
        products[row] = weights[row] * trials[row];
    return products;
}

/* ---- Recording and recalling ---- */

static const char *const role_names[OCK_SERVICES] = {[OCK_OFFSET] = "offset",
                                                     [OCK_EXPOSURE] = "exposure",
                                                     [OCK_TRIALS] = "trials",
                                                     [OCK_STATUS] = "status",
                                                     [OCK_STRATA] = "strata"};

static void record_inputs(const ock_plan *plan)
{
    for (ock_service s = 0; s < OCK_SERVICES; s++) {
        const ock_expression *node = plan->serving_nodes[s];
        if (!role_names[s] || !plan->serving[s].values)
            continue;
        ock_result_set_fact(plan->result, role_names[s], plan->serving[s].name);
        ock_table *table = ock_result_add(plan->result, "_targets");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "role", role_names[s]);
        ock_put_text(table, "input",
                     node ? ock_deparse_exactly(node, plan->scratch) : plan->serving[s].name);
        ock_put_flag(table, "computed", node);
    }
    for (size_t level = 0; level < plan->strata.levels.count; level++) {
        ock_table *table = ock_result_add(plan->result, "_strata");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "level", plan->strata.levels.items[level]);
    }
}

static void record_outcomes(const ock_plan *plan, const ock_dataset *data, const size_t *counts)
{
    if (data->family->survival) {
        ock_result_set_number(plan->result, "events", (double)counts[1]);
        ock_result_set_number(plan->result, "censored", (double)counts[0]);
    }
    for (size_t k = 0; k < data->classes; k++) {
        ock_table *table = ock_result_add(plan->result, "classes");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "class", data->class_names[k]);
        ock_put_integer(table, "rows", counts[k]);
    }
}

/* Columns that are recorded only for survivors can cost few rows, and yet most of the events. */
static void note_lost_events(const ock_plan *plan, const ock_dataset *data, size_t kept)
{
    const double *given = plan->serving[OCK_STATUS].values;
    size_t event = 0, offered = 0;
    while (event < data->rows && data->status[event] != 1)
        event++;
    for (size_t row = 0; event < data->rows && row < data->rows; row++)
        offered += plan->offered[row] && given[row] == given[event];
    if (offered > 2 * kept && !plan->serving[OCK_WEIGHTS].values)
        ock_result_note(plan->result,
                        "Missing values cost %zu of the %zu events, which can bias the fit badly; "
                        "consider --drop for the columns that have them.",
                        offered - kept, offered);
}

/* Counts that are all 0, or all as many as their trials. */
static bool is_at_bound(const ock_sample *sample)
{
    const double *response = sample->data->response, first = response[ock_sample_row(sample, 0)];
    for (size_t i = 1; i < sample->count; i++)
        if (response[ock_sample_row(sample, i)] != first)
            return false;
    return first == 0 || (first == 1 && sample->data->trials);
}

ock_status ock_record_targets(const ock_plan *plan, const ock_sample *training, ock_error *error)
{
    const ock_dataset *data = training->data;
    size_t *counts = OCK_NEW(plan->scratch, size_t, ock_outcome_count(data));
    record_inputs(plan);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t i = 0; i < training->count; i++)
        counts[ock_row_outcome(data, ock_sample_row(training, i))]++;
    record_outcomes(plan, data, counts);
    if (data->family->survival)
        note_lost_events(plan, data, counts[1]);
    if (data->family->survival ? counts[1] == 0 : is_at_bound(training))
        return OCK_FAIL(error, "%s, column \"%s\": %s, so there is nothing to explain",
                        plan->frame->source,
                        plan->serving[data->family->survival ? OCK_STATUS : OCK_RESPONSE].name,
                        data->family->survival ? "no training row has the event"
                                               : "the response is constant in the training rows");
    return OCK_OK;
}

static const char *recall_input(const ock_result *saved, ock_service service, bool *computed)
{
    const ock_table *table = ock_result_find(saved, "_targets");
    for (size_t row = 0; table && row < table->rows; row++) {
        const char *role = ock_table_text(table, "role", row);
        *computed = ock_table_number(table, "computed", row) == 1;
        if (role && strcmp(role, role_names[service]) == 0)
            return ock_table_text(table, "input", row);
    }
    return NULL;
}

void ock_recall_strata_role(const ock_result *saved, ock_roles *roles)
{
    bool computed = false;
    const char *input = recall_input(saved, OCK_STRATA, &computed);
    if (input)
        *(computed ? &roles->formula : &roles->strata) = input;
}

/* Leaves `field` alone if the design had nothing in that service. */
static ock_status reload(const ock_result *saved, ock_service service, const ock_frame *frame,
                         ock_arena *arena, ock_field *field, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    bool computed = false;
    ock_sources sources;
    ock_expression name = {.kind = OCK_NODE_NAME, .text = recall_input(saved, service, &computed)};
    ock_expression *input = &name;
    if (!name.text)
        return OCK_OK;
    OCK_TRY(ock_sources_of(frame, &scratch, &sources, error));
    if (computed)
        OCK_TRY(ock_parse_expression(name.text, &scratch, &input, error));
    if (ock_load_input(input, &sources, arena, field, error) == OCK_OK)
        return OCK_OK;
    ock_error_prefix(error, "the model's %s: ", role_names[service]);
    return OCK_FAILED;
}

ock_status ock_rebuild_offset(const ock_result *saved, const ock_frame *frame, ock_arena *arena,
                              ock_dataset *data, ock_error *error)
{
    ock_field serving[OCK_SERVICES] = {0};
    for (ock_service s = OCK_OFFSET; s <= OCK_EXPOSURE; s++)
        OCK_TRY(reload(saved, s, frame, arena, &serving[s], error));
    return sum_offsets(frame, serving, NULL, arena, &data->offset, error);
}

ock_status ock_rebuild_strata(const ock_result *saved, const ock_frame *frame, ock_arena *arena,
                              ock_dataset *data, ock_error *error)
{
    const ock_table *table = ock_result_find(saved, "_strata");
    ock_field field = {0};
    OCK_TRY(reload(saved, OCK_STRATA, frame, arena, &field, error));
    if (!table || !field.values)
        return OCK_OK;
    const char **levels = OCK_NEW(arena, const char *, table->rows);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t row = 0; row < table->rows; row++) {
        const char *level = ock_table_text(table, "level", row);
        levels[row] = level ? level : "";
    }
    const ock_variable variable = {.coding = OCK_FACTOR, .levels = {table->rows, levels}};
    double *strata = NULL;
    OCK_TRY(match_levels(&variable, (ock_cells){frame, &field, NULL}, arena, &strata, error));
    data->strata = strata;
    return OCK_OK;
}
