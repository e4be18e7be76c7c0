#include "data/design/compute.h"

#include <math.h>

#include "data/design/recipe.h"
#include "data/design/words.h"

typedef struct {
    const ock_sources *sources;
    size_t rows;
    const char *name; /* of the whole expression */
    ock_error *error;
} evaluation;

static double identity(double x)
{
    return x;
}

static const struct {
    const char *name;
    double (*apply)(double);
} functions[] = {{"I", identity},  {"log", log},   {"log1p", log1p}, {"log2", log2},
                 {"log10", log10}, {"sqrt", sqrt}, {"exp", exp},     {"abs", fabs},
                 {"sin", sin},     {"cos", cos},   {"floor", floor}};

static ock_status evaluate(const evaluation *at, const ock_expression *node, double *out);

static ock_status load(const evaluation *at, const ock_expression *name, ock_arena *arena,
                       ock_field *field)
{
    size_t source = 0;
    OCK_TRY(ock_sources_find(at->sources, name->text, &source, at->error));
    return ock_source_load(at->sources->frame, source, arena, field, at->error);
}

static ock_status copy_column(const evaluation *at, const ock_expression *name, double *out)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_field field;
    OCK_TRY(load(at, name, &scratch, &field));
    /* `predict` reads a logical as text where the model also has it as a term of its own. */
    if (field.type == OCK_TEXT && ock_is_logical(&field)) {
        for (size_t row = 0; row < at->rows; row++)
            out[row] = isnan(field.values[row]) ? NAN : ock_word_truth(ock_field_text(&field, row));
        return OCK_OK;
    }
    const ock_cells cells = {at->sources->frame, &field, NULL};
    OCK_TRY(ock_require_numbers(cells, "fix it, since the formula computes with it", at->error));
    OCK_TRY(ock_check_values(cells, NULL, at->error));
    for (size_t row = 0; row < at->rows; row++)
        out[row] = field.values[row];
    return OCK_OK;
}

/* As in g == "a". A file whose levels all look like numbers or logicals is read as such. */
static ock_status compare_with_text(const evaluation *at, const ock_expression *name, double *out)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_field field;
    OCK_TRY(load(at, name, &scratch, &field));
    const char *text = name->next->text;
    const double number = field.type == OCK_FLAG ? ock_word_truth(text) : ock_word_number(text);
    for (size_t row = 0; row < at->rows; row++) {
        out[row] = field.values[row];
        if (isnan(out[row]))
            continue;
        const bool equal = field.type == OCK_TEXT ? strcmp(ock_field_text(&field, row), text) == 0
                                                  : out[row] == number;
        out[row] = equal == (name->next->joiner[0] == '=');
    }
    return OCK_OK;
}

/* As in R, a missing value decides & and | only if the other side does not. */
static double join_logically(char joiner, double a, double b)
{
    const bool decisive = joiner == '|';
    if ((!isnan(a) && (a != 0) == decisive) || (!isnan(b) && (b != 0) == decisive))
        return decisive;
    return isnan(a) || isnan(b) ? NAN : !decisive;
}

static double join(const char *joiner, double a, double b)
{
    if (joiner[0] == '&' || joiner[0] == '|')
        return join_logically(joiner[0], a, b);
    if (isnan(a) || isnan(b))
        return NAN;
    switch (joiner[0]) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case '^':
        return b == 2 ? a * a : pow(a, b);
    case '<':
        return joiner[1] ? a <= b : a < b;
    case '>':
        return joiner[1] ? a >= b : a > b;
    default:
        return (a == b) == (joiner[0] == '=');
    }
}

/* Sets `out` to `out` joined with `other`. */
static ock_status join_rows(const evaluation *at, const char *joiner, const double *other,
                            double *out)
{
    for (size_t row = 0; row < at->rows; row++) {
        const double a = out[row], b = other[row];
        out[row] = join(joiner, a, b);
        if (!isfinite(out[row]) && !isnan(a) && !isnan(b))
            return OCK_FAIL_AT(at->error, at->sources->frame, at->name, row,
                               "%g %s %g has no finite value; change the formula, or write NA", a,
                               joiner, b);
    }
    return OCK_OK;
}

static ock_status evaluate_chain(const evaluation *at, const ock_expression *chain, double *out)
{
    const ock_expression *first = chain->operands;
    if (first->kind == OCK_NODE_NAME && first->next->kind == OCK_NODE_STRING &&
        !first->next->next && strchr("=!", chain->text[0]))
        return compare_with_text(at, first, out);
    if (strchr(":~", chain->text[0]))
        return OCK_MISUSE(at->error, "%s is not arithmetic; multiply with *", chain->text);
    OCK_SCOPED(ock_arena, scratch);
    double *other = OCK_NEW(&scratch, double, at->rows);
    OCK_CHECK_MEMORY(&scratch, at->error);
    OCK_TRY(evaluate(at, first, out));
    for (const ock_expression *operand = first->next; operand; operand = operand->next) {
        OCK_TRY(evaluate(at, operand, other));
        OCK_TRY(join_rows(at, operand->joiner, other, out));
    }
    return OCK_OK;
}

static ock_status evaluate_call(const evaluation *at, const ock_expression *call, double *out)
{
    static const char *const parameters[] = {"x", "base"};
    const ock_expression *arguments[2] = {0};
    size_t f = 0;
    while (f < OCK_COUNT(functions) && strcmp(functions[f].name, call->text) != 0)
        f++;
    if (f == OCK_COUNT(functions))
        return OCK_MISUSE(at->error,
                          "%.100s() cannot be used here. Arithmetic has I, log, log1p, log2, "
                          "log10, sqrt, exp, abs, sin, cos and floor, and a whole variable may be "
                          "factor, poly or ns. --reference sets a baseline",
                          call->text);
    const size_t count = functions[f].apply == log ? 2 : 1;
    OCK_TRY(ock_match_arguments(call, parameters, count, count, arguments, at->error));
    const ock_expression *base = arguments[1];
    if (base && (base->kind != OCK_NODE_NUMBER || base->number == 0 || base->number == 1))
        return OCK_MISUSE(at->error, "the base of log is a positive number other than 1");
    const double unit = base ? log(base->number) : 1;
    OCK_TRY(evaluate(at, arguments[0], out));
    for (size_t row = 0; row < at->rows; row++) {
        const double x = out[row];
        out[row] = functions[f].apply(x) / unit;
        if (!isfinite(out[row]) && !isnan(x))
            return OCK_FAIL_AT(at->error, at->sources->frame, at->name, row,
                               "%s(%g) has no finite value; %s, or write NA", call->text, x,
                               x == 0 ? "use log1p" : "change the formula");
    }
    return OCK_OK;
}

static ock_status evaluate(const evaluation *at, const ock_expression *node, double *out)
{
    switch (node->kind) {
    case OCK_NODE_NAME:
        return copy_column(at, node, out);
    case OCK_NODE_CALL:
        return evaluate_call(at, node, out);
    case OCK_NODE_CHAIN:
        return evaluate_chain(at, node, out);
    case OCK_NODE_NUMBER:
    case OCK_NODE_CONSTANT:
        for (size_t row = 0; row < at->rows; row++)
            out[row] = node->number;
        return OCK_OK;
    case OCK_NODE_GROUP:
    case OCK_NODE_UNARY:
        OCK_TRY(evaluate(at, node->operands, out));
        for (size_t row = 0; node->text[0] == '-' && row < at->rows; row++)
            out[row] = -out[row];
        for (size_t row = 0; node->text[0] == '!' && row < at->rows; row++)
            out[row] = join("==", out[row], 0);
        return OCK_OK;
    default:
        return OCK_MISUSE(at->error,
                          "\"%.200s\" is not a number; name a column, or compare one with text as "
                          "in I(g == \"a\")",
                          node->text);
    }
}

static bool is_logical(const ock_expression *node)
{
    if (node->kind == OCK_NODE_GROUP || ock_node_is(node, OCK_NODE_CALL, "I"))
        return is_logical(node->operands);
    return (node->kind == OCK_NODE_CHAIN || node->kind == OCK_NODE_UNARY) &&
           strchr("<>=!&|", node->text[0]);
}

ock_status ock_compute(const ock_expression *node, const ock_sources *sources, ock_arena *arena,
                       ock_field *field, ock_error *error)
{
    const evaluation at = {sources, ock_frame_rows(sources->frame), ock_deparse(node, arena),
                           error};
    *field = (ock_field){.name = at.name,
                         .type = is_logical(node) ? OCK_FLAG : OCK_REAL,
                         .values = OCK_NEW(arena, double, at.rows)};
    OCK_CHECK_MEMORY(arena, error);
    return evaluate(&at, node, field->values);
}
