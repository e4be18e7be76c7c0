/* R's notation for formulas and arithmetic, as a tree. Text is only parsed, never run. */
#ifndef OCK_DATA_FORMULA_SYNTAX_H
#define OCK_DATA_FORMULA_SYNTAX_H

#include "base/arena.h"
#include "base/buffer.h"

enum { OCK_MAX_FORMULA_BYTES = 65536, OCK_MAX_FORMULA_DEPTH = 32 };

typedef enum {
    OCK_NODE_NAME,     /* `text`, without backquotes */
    OCK_NODE_DOT,      /* all other columns */
    OCK_NODE_NUMBER,   /* `number` */
    OCK_NODE_CONSTANT, /* `text` stands for `number`, as TRUE does for 1 */
    OCK_NODE_STRING,   /* `text`, without quotes */
    OCK_NODE_CALL,     /* of the function `text`, on the operands */
    OCK_NODE_GROUP,    /* one operand in parentheses */
    OCK_NODE_UNARY,    /* the operator `text`, and one operand */
    OCK_NODE_CHAIN,    /* operands joined from the left by operators of equal precedence */
} ock_node_kind;

/* A long sum is one chain, so the tree's height depends on the nesting alone. */
typedef struct ock_expression {
    ock_node_kind kind;
    const char *text;
    double number;
    const char *joiner;  /* in a chain: the operator before this operand; NULL for the first */
    const char *keyword; /* in a call: the argument's name, or NULL */
    struct ock_expression *operands, *next;
} ock_expression;

/* OCK_USAGE, with the place, where the text is malformed or beyond the limits. O(length). */
ock_status ock_parse_expression(const char *text, ock_arena *arena, ock_expression **tree,
                                ock_error *error);

static inline bool ock_node_is(const ock_expression *node, ock_node_kind kind, const char *text)
{
    return node->kind == kind && strcmp(node->text, text) == 0;
}

/* Whether the byte may be part of a name that has no backquotes. */
bool ock_is_name_byte(char c);

/* The text that R's deparse() gives, from which R names columns. NULL if memory has run out. */
const char *ock_deparse(const ock_expression *node, ock_arena *arena);
/* The same with every digit of the numbers, so that it parses to the same tree. */
const char *ock_deparse_exactly(const ock_expression *node, ock_arena *arena);

/* Matches a call's arguments to the `count` parameters as R does: by name, then the first
 * `positional` in order. An argument that is not given is NULL; the first is required. */
ock_status ock_match_arguments(const ock_expression *call, const char *const *parameters,
                               size_t count, size_t positional, const ock_expression **arguments,
                               ock_error *error);

#endif
