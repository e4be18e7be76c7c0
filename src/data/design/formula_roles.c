/* What --formula says of the columns: the response, and how each variable is to be coded. */
#include <math.h>

#include "data/design/compute.h"
#include "data/design/plan.h"

static bool is_call(const ock_expression *node, const char *function)
{
    return ock_node_is(node, OCK_NODE_CALL, function);
}

/* Spells each name as the file does, so that `. - AGE` takes out `age`. The columns of the response
 * are marked, since a dot does not stand for them. */
static ock_status resolve_names(ock_plan *plan, ock_expression *node, bool in_response,
                                ock_error *error)
{
    for (ock_expression *operand = node->operands; operand; operand = operand->next)
        if (!operand->keyword || strcmp(operand->keyword, "raw") != 0)
            OCK_TRY(resolve_names(plan, operand, in_response, error));
    plan->has_dot |= node->kind == OCK_NODE_DOT;
    if (node->kind != OCK_NODE_NAME)
        return OCK_OK;
    if (strcmp(node->text, "pi") == 0 &&
        ock_lookup_find(&plan->sources.lookup, "pi").exact == OCK_NONE) {
        node->kind = OCK_NODE_CONSTANT;
        node->number = M_PI;
        return OCK_OK;
    }
    size_t source = 0;
    OCK_TRY(ock_sources_find(&plan->sources, node->text, &source, error));
    node->text = ock_source_name(plan->frame, source);
    plan->marks[source].serves |= in_response;
    return OCK_OK;
}

static ock_status read_factor(const ock_expression *call, ock_request *request, ock_error *error)
{
    static const char *const parameters[] = {"x"};
    request->coding = OCK_FACTOR;
    return ock_match_arguments(call, parameters, 1, 1, &request->input, error);
}

static ock_status read_width(const ock_expression *call, const ock_expression *given,
                             const char *what, ock_request *request, ock_error *error)
{
    if (!given || given->kind != OCK_NODE_NUMBER || given->number != floor(given->number) ||
        given->number < 1 || given->number > OCK_MAX_DEGREE)
        return OCK_MISUSE(error, "%s takes one column and its %s, from 1 to %d, as in %s(x, 3)",
                          call->text, what, OCK_MAX_DEGREE, call->text);
    request->width = (size_t)given->number;
    return OCK_OK;
}

static ock_status read_polynomial(const ock_expression *call, ock_request *request,
                                  ock_error *error)
{
    static const char *const parameters[] = {"x", "degree", "raw"};
    const ock_expression *arguments[3];
    OCK_TRY(ock_match_arguments(call, parameters, 3, 2, arguments, error));
    const ock_expression *raw = arguments[2];
    const bool is_raw = raw && (ock_node_is(raw, OCK_NODE_CONSTANT, "TRUE") ||
                                ock_node_is(raw, OCK_NODE_NAME, "T"));
    if (raw && !is_raw && !ock_node_is(raw, OCK_NODE_CONSTANT, "FALSE") &&
        !ock_node_is(raw, OCK_NODE_NAME, "F"))
        return OCK_MISUSE(error, "raw is TRUE or FALSE");
    request->input = arguments[0];
    request->coding = is_raw ? OCK_POWERS : OCK_POLYNOMIAL;
    return read_width(call, arguments[1], "degree", request, error);
}

static ock_status read_knots(const ock_expression *given, ock_arena *arena, ock_request *request,
                             ock_error *error)
{
    double *knots = OCK_NEW(arena, double, OCK_MAX_DEGREE);
    OCK_CHECK_MEMORY(arena, error);
    const bool is_list = is_call(given, "c");
    request->knots = knots;
    request->width = 1;
    for (const ock_expression *knot = is_list ? given->operands : given; knot;
         knot = is_list ? knot->next : NULL) {
        const bool negative = ock_node_is(knot, OCK_NODE_UNARY, "-");
        const ock_expression *number = negative ? knot->operands : knot;
        if (number->kind != OCK_NODE_NUMBER || request->width == OCK_MAX_DEGREE)
            return OCK_MISUSE(error, "knots are fewer than %d numbers, as in knots = c(1, 5)",
                              OCK_MAX_DEGREE);
        knots[request->width++ - 1] = negative ? -number->number : number->number;
    }
    return OCK_OK;
}

static ock_status read_spline(const ock_expression *call, ock_arena *arena, ock_request *request,
                              ock_error *error)
{
    static const char *const parameters[] = {"x", "df", "knots"};
    const ock_expression *arguments[3];
    OCK_TRY(ock_match_arguments(call, parameters, 3, 3, arguments, error));
    request->input = arguments[0];
    request->coding = OCK_SPLINE;
    return arguments[2] ? read_knots(arguments[2], arena, request, error)
                        : read_width(call, arguments[1], "df", request, error);
}

static ock_status read_request(const ock_plan *plan, ock_formula_variable variable,
                               ock_request *request, ock_error *error)
{
    const ock_expression *node = variable.node;
    *request = (ock_request){.input = node, .width = 1};
    if (is_call(node, "factor") || is_call(node, "as.factor"))
        return read_factor(node, request, error);
    if (is_call(node, "poly"))
        return read_polynomial(node, request, error);
    if (is_call(node, "ns") || is_call(node, "splines::ns"))
        return read_spline(node, plan->scratch, request, error);
    return OCK_OK;
}

/* A copy of `item` at the end of a list of operands; NULL if memory has run out. */
static ock_expression *append_operand(ock_expression *parent, const ock_expression *item,
                                      const char *joiner, ock_arena *arena)
{
    ock_expression *copy = parent ? ock_arena_copy(arena, item, 1, sizeof *item) : NULL;
    if (!copy)
        return NULL;
    ock_expression **end = &parent->operands;
    while (*end)
        end = &(*end)->next;
    copy->joiner = parent->operands ? joiner : NULL;
    copy->keyword = NULL;
    copy->next = NULL;
    return *end = copy;
}

static ock_expression *new_node(ock_node_kind kind, const char *text, ock_arena *arena)
{
    return ock_arena_copy(arena, &(ock_expression){.kind = kind, .text = text}, 1,
                          sizeof(ock_expression));
}

/* Adds (term) to a sum. */
static void add_to_sum(ock_expression *sum, const ock_expression *term, ock_arena *arena)
{
    const ock_expression group = {.kind = OCK_NODE_GROUP, .text = ""};
    append_operand(append_operand(sum, &group, "+", arena), term, NULL, arena);
}

/* offset() and strata() give a role to their arguments, and are no terms. Offsets add up, and
 * strata cross. */
static ock_status serve_specials(ock_plan *plan, ock_error *error)
{
    static const char *const parameters[] = {"object"};
    ock_expression *sum = new_node(OCK_NODE_CHAIN, "+", plan->scratch);
    ock_expression *strata = new_node(OCK_NODE_CALL, "strata", plan->scratch);
    const ock_expression *offset = NULL;
    for (size_t i = 0; i < plan->formula.special_count; i++) {
        const ock_expression *call = plan->formula.specials[i];
        if (is_call(call, "offset")) {
            OCK_TRY(ock_match_arguments(call, parameters, 1, 1, &offset, error));
            add_to_sum(sum, offset, plan->scratch);
            continue;
        }
        for (const ock_expression *by = call->operands; by || !call->operands; by = by->next) {
            if (!by || by->keyword)
                return OCK_MISUSE(error, "strata takes one or more columns, as in strata(a, b)");
            append_operand(strata, by, NULL, plan->scratch);
        }
    }
    OCK_CHECK_MEMORY(plan->scratch, error);
    if (offset)
        OCK_TRY(ock_plan_serve(plan, OCK_OFFSET, sum->operands->next ? sum : offset, error));
    const ock_expression *first = strata->operands;
    return first ? ock_plan_serve(plan, OCK_STRATA, first->next ? strata : first, error) : OCK_OK;
}

static ock_status serve_survival(ock_plan *plan, const ock_expression *call, ock_error *error)
{
    static const char *const parameters[] = {"time", "event"};
    const ock_expression *arguments[2];
    if (ock_match_arguments(call, parameters, 2, 2, arguments, error) != OCK_OK || !arguments[1])
        return OCK_MISUSE(error, "write Surv(time, status); only right-censored times are fitted");
    OCK_TRY(ock_plan_serve(plan, OCK_RESPONSE, arguments[0], error));
    return ock_plan_serve(plan, OCK_STATUS, arguments[1], error);
}

static ock_status serve_trials(ock_plan *plan, const ock_expression *call, ock_error *error)
{
    const ock_expression *events = call->operands;
    if (!events || !events->next || events->next->next)
        return OCK_MISUSE(error, "write cbind(events, non_events)");
    ock_expression *trials = new_node(OCK_NODE_CHAIN, "+", plan->scratch);
    add_to_sum(trials, events, plan->scratch);
    add_to_sum(trials, events->next, plan->scratch);
    OCK_CHECK_MEMORY(plan->scratch, error);
    OCK_TRY(ock_plan_serve(plan, OCK_RESPONSE, events, error));
    return ock_plan_serve(plan, OCK_TRIALS, trials, error);
}

ock_status ock_plan_formula_response(ock_plan *plan, ock_error *error)
{
    ock_expression *left = NULL, *right = NULL;
    OCK_TRY(ock_formula_parse(plan->roles->formula, plan->scratch, &left, &right, error));
    OCK_TRY(resolve_names(plan, left, true, error));
    OCK_TRY(resolve_names(plan, right, false, error));
    plan->right_side = right;
    if (is_call(left, "Surv") || is_call(left, "survival::Surv"))
        return serve_survival(plan, left, error);
    if (is_call(left, "cbind"))
        return serve_trials(plan, left, error);
    ock_request request = {.input = left};
    if (is_call(left, "factor") || is_call(left, "as.factor"))
        OCK_TRY(read_factor(left, &request, error));
    plan->has_classes = request.coding == OCK_FACTOR;
    return ock_plan_serve(plan, OCK_RESPONSE, request.input, error);
}

static ock_status bind_variable(ock_plan *plan, size_t v, ock_error *error)
{
    const ock_expression *input = plan->requests[v].input;
    size_t *source = &plan->bound.sources[v];
    *source = OCK_NONE;
    if (input->kind != OCK_NODE_NAME)
        return ock_compute(input, &plan->sources, plan->lasting, &plan->bound.computed[v], error);
    OCK_TRY(ock_sources_find(&plan->sources, input->text, source, error));
    const char *role = *source == plan->serving_sources[OCK_RESPONSE] ? "the response"
                       : *source == plan->id_source                   ? "in --id"
                       : plan->marks[*source].drop                    ? "in --drop"
                                                                      : NULL;
    if (role)
        return OCK_MISUSE(error, "\"%s\" is %s, so it cannot be a predictor", input->text, role);
    return OCK_OK;
}

/* A kept column must be a term by itself. */
static ock_status check_kept(const ock_plan *plan, ock_error *error)
{
    bool *met = OCK_NEW(plan->scratch, bool, plan->sources.count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t t = 0; t < plan->formula.term_count; t++) {
        const size_t source = plan->bound.sources[plan->formula.terms[t].variables[0]];
        if (plan->formula.terms[t].order == 1 && source != OCK_NONE)
            met[source] = true;
    }
    for (size_t source = 0; source < plan->sources.count; source++)
        if (plan->marks[source].keep && !met[source])
            return OCK_MISUSE(error,
                              "it has no term \"%s\", which --keep names; add it, or name a term "
                              "as the formula does",
                              ock_source_name(plan->frame, source));
    return OCK_OK;
}

ock_status ock_plan_formula_variables(ock_plan *plan, ock_names others, ock_error *error)
{
    OCK_TRY(ock_formula_expand(plan->right_side, others, plan->scratch, &plan->formula, error));
    OCK_TRY(serve_specials(plan, error));
    const size_t count = plan->recipe.variable_count = plan->formula.variable_count;
    plan->requests = OCK_NEW(plan->scratch, ock_request, count);
    plan->bound.sources = OCK_NEW(plan->scratch, size_t, count);
    plan->bound.computed = OCK_NEW(plan->scratch, ock_field, count);
    OCK_CHECK_MEMORY(plan->scratch, error);
    for (size_t v = 0; v < count; v++) {
        OCK_TRY(read_request(plan, plan->formula.variables[v], &plan->requests[v], error));
        OCK_TRY(bind_variable(plan, v, error));
        plan->requests[v].from_dot = plan->formula.variables[v].from_dot;
    }
    return check_kept(plan, error);
}
