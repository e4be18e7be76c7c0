/* A recursive-descent parser with the precedence of R's operators (see ?Syntax in R). */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/util.h"
#include "data/formula/syntax.h"

/* From the loosest binding to the tightest. */
typedef enum { TILDE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, COLON, SIGN, POWER } precedence;

/* An operator comes before those that it starts with. */
static const struct {
    const char *typed, *text;
    precedence level;
} operators[] = {{"~", "~", TILDE},        {"|", "|", OR},           {"&", "&", AND},
                 {"==", "==", COMPARISON}, {"!=", "!=", COMPARISON}, {"<=", "<=", COMPARISON},
                 {">=", ">=", COMPARISON}, {"<", "<", COMPARISON},   {">", ">", COMPARISON},
                 {"+", "+", SUM},          {"-", "-", SUM},          {"**", "^", POWER},
                 {"*", "*", PRODUCT},      {"/", "/", PRODUCT},      {":", ":", COLON},
                 {"^", "^", POWER}};

typedef struct {
    const char *start, *at;
    size_t depth;
    ock_arena *arena;
    ock_error *error;
} parser;

static ock_status parse_level(parser *p, precedence level, ock_expression **node);

bool ock_is_name_byte(char c)
{
    return !isascii(c) || isalnum(c) || c == '.' || c == '_';
}

static char peek(parser *p)
{
    p->at += strspn(p->at, " \t\r\n");
    return *p->at;
}

static bool take(parser *p, char c)
{
    const bool found = peek(p) == c;
    p->at += found;
    return found;
}

static ock_status expected(const parser *p, const char *what)
{
    if (!*p->at)
        return OCK_MISUSE(p->error, "expected %s at the end", what);
    return OCK_MISUSE(p->error,
                      "expected %s at character %zu, \"%.30s\"; a name that holds spaces or marks, "
                      "or starts with a digit, goes in `backquotes`",
                      what, (size_t)(p->at - p->start) + 1, p->at);
}

/* The next operator, taken if it has this precedence; else NULL. */
static const char *take_operator(parser *p, precedence level)
{
    peek(p);
    for (size_t i = 0; i < OCK_COUNT(operators); i++) {
        const size_t length = strlen(operators[i].typed);
        if (strncmp(p->at, operators[i].typed, length) != 0)
            continue;
        if (operators[i].level != level)
            return NULL;
        p->at += length;
        return operators[i].text;
    }
    return NULL;
}

static ock_status make_node(const parser *p, ock_node_kind kind, const char *text,
                            ock_expression **node)
{
    *node = OCK_NEW(p->arena, ock_expression, 1);
    if (!*node || !text)
        return OCK_NO_MEMORY(p->error);
    **node = (ock_expression){.kind = kind, .text = text};
    return OCK_OK;
}

static ock_status parse_nested(parser *p, precedence level, ock_expression **node)
{
    if (++p->depth > OCK_MAX_FORMULA_DEPTH)
        return OCK_MISUSE(p->error, "it is nested over %d deep, which is the limit",
                          OCK_MAX_FORMULA_DEPTH);
    OCK_TRY(parse_level(p, level, node));
    p->depth--;
    return OCK_OK;
}

/* A backslash takes the next character as it is. */
static ock_status parse_quoted(parser *p, ock_expression **node)
{
    const char quote = *p->at, *end = p->at + 1;
    for (; *end && *end != quote; end++)
        end += end[0] == '\\' && end[1];
    if (!*end)
        return OCK_MISUSE(p->error, "the %c at character %zu is never closed", quote,
                          (size_t)(p->at - p->start) + 1);
    char *text = OCK_NEW(p->arena, char, (size_t)(end - p->at));
    OCK_TRY(make_node(p, quote == '`' ? OCK_NODE_NAME : OCK_NODE_STRING, text, node));
    for (p->at++; p->at < end; p->at++) {
        p->at += *p->at == '\\';
        *text++ = *p->at;
    }
    p->at++;
    return OCK_OK;
}

static ock_status parse_number(parser *p, ock_expression **node)
{
    char *end = NULL;
    const double number = strtod(p->at, &end);
    const bool is_integer = *end == 'L';
    if (ock_is_name_byte(end[is_integer]) || !isfinite(number))
        return expected(p, "a number");
    OCK_TRY(make_node(p, OCK_NODE_NUMBER, is_integer ? "L" : "", node));
    (*node)->number = number;
    p->at = end + is_integer;
    return OCK_OK;
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (ock_is_name_byte(text[length]))
        length++;
    return length;
}

static ock_status parse_argument(parser *p, ock_expression **node)
{
    peek(p);
    const size_t length = name_length(p->at);
    const char *after = p->at + length + strspn(p->at + length, " \t\r\n"), *keyword = NULL;
    if (length > 0 && after[0] == '=' && after[1] != '=') {
        keyword = ock_arena_string(p->arena, p->at, length);
        p->at = after + 1;
    }
    OCK_TRY(parse_nested(p, OR, node));
    (*node)->keyword = keyword;
    return OCK_OK;
}

/* A name, a constant that is spelled like one, or a call. */
static ock_status parse_word(parser *p, ock_expression **node)
{
    size_t length = name_length(p->at);
    if (strncmp(p->at + length, "::", 2) == 0)
        length += 2 + name_length(p->at + length + 2);
    const char *word = ock_arena_string(p->arena, p->at, length);
    OCK_TRY(make_node(p, OCK_NODE_NAME, word, node));
    p->at += length;
    if (take(p, '(')) {
        (*node)->kind = OCK_NODE_CALL;
        ock_expression **argument = &(*node)->operands;
        do {
            OCK_TRY(parse_argument(p, argument));
            argument = &(*argument)->next;
        } while (take(p, ','));
        return take(p, ')') ? OCK_OK : expected(p, "a comma or )");
    }
    (*node)->number = strcmp(word, "TRUE") == 0;
    if (strcmp(word, "TRUE") == 0 || strcmp(word, "FALSE") == 0)
        (*node)->kind = OCK_NODE_CONSTANT;
    else if (strcmp(word, ".") == 0)
        (*node)->kind = OCK_NODE_DOT;
    return OCK_OK;
}

static ock_status parse_operand(parser *p, ock_expression **node)
{
    const char c = peek(p);
    if (c == '`' || c == '"' || c == '\'')
        return parse_quoted(p, node);
    if (isdigit((unsigned char)p->at[c == '.']))
        return parse_number(p, node);
    if (ock_is_name_byte(c))
        return parse_word(p, node);
    if (!take(p, '('))
        return expected(p, "a column");
    OCK_TRY(make_node(p, OCK_NODE_GROUP, "", node));
    OCK_TRY(parse_nested(p, OR, &(*node)->operands));
    return take(p, ')') ? OCK_OK : expected(p, "an operator or )");
}

static ock_status parse_unary(parser *p, precedence level, ock_expression **node)
{
    const char *sign = level == SIGN ? take_operator(p, SUM) : take(p, '!') ? "!" : NULL;
    if (!sign)
        return parse_level(p, level + 1, node);
    OCK_TRY(make_node(p, OCK_NODE_UNARY, sign, node));
    return parse_nested(p, level, &(*node)->operands);
}

/* Powers group from the right, and an exponent may have a sign. */
static ock_status parse_level(parser *p, precedence level, ock_expression **node)
{
    if (level == NOT || level == SIGN)
        return parse_unary(p, level, node);
    OCK_TRY(level == POWER ? parse_operand(p, node) : parse_level(p, level + 1, node));
    ock_expression *last = *node;
    for (const char *joiner; (joiner = take_operator(p, level));) {
        if (last == *node) {
            OCK_TRY(make_node(p, OCK_NODE_CHAIN, joiner, node));
            (*node)->operands = last;
        }
        OCK_TRY(level == POWER ? parse_nested(p, SIGN, &last->next)
                               : parse_level(p, level + 1, &last->next));
        last = last->next;
        last->joiner = joiner;
    }
    return OCK_OK;
}

ock_status ock_parse_expression(const char *text, ock_arena *arena, ock_expression **tree,
                                ock_error *error)
{
    if (strlen(text) > OCK_MAX_FORMULA_BYTES)
        return OCK_MISUSE(error,
                          "it has %zu bytes, and the limit is %d; a dot stands for all "
                          "other columns",
                          strlen(text), OCK_MAX_FORMULA_BYTES);
    parser p = {.start = text, .at = text, .arena = arena, .error = error};
    ock_expression *root = NULL;
    OCK_TRY(parse_level(&p, TILDE, &root));
    OCK_CHECK_MEMORY(arena, error);
    *tree = root;
    return peek(&p) ? expected(&p, "an operator") : OCK_OK;
}

static size_t parameter_for(const ock_expression *argument, const char *const *parameters,
                            size_t count, size_t positional, const ock_expression *const *arguments)
{
    for (size_t i = 0; i < (argument->keyword ? count : positional); i++)
        if (!arguments[i] && (!argument->keyword || strcmp(argument->keyword, parameters[i]) == 0))
            return i;
    return OCK_NONE;
}

ock_status ock_match_arguments(const ock_expression *call, const char *const *parameters,
                               size_t count, size_t positional, const ock_expression **arguments,
                               ock_error *error)
{
    bool matched = true;
    for (size_t i = 0; i < count; i++)
        arguments[i] = NULL;
    for (int named = 1; named >= 0; named--)
        for (const ock_expression *argument = call->operands; argument; argument = argument->next) {
            if ((argument->keyword != NULL) != named)
                continue;
            const size_t i = parameter_for(argument, parameters, count, positional, arguments);
            matched &= i != OCK_NONE;
            if (i != OCK_NONE)
                arguments[i] = argument;
        }
    if (matched && arguments[0])
        return OCK_OK;
    OCK_SCOPED(ock_buffer, usage);
    for (size_t i = 0; i < count; i++)
        ock_buffer_print(&usage, "%s%s%s", i ? ", " : "", parameters[i],
                         i < positional ? "" : " = ...");
    return OCK_MISUSE(error, "the arguments of %s are (%s)", call->text, ock_buffer_text(&usage));
}
