/* A tree as text, spaced and quoted as R's deparse() does. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "base/number.h"
#include "base/util.h"
#include "data/formula/syntax.h"

static bool is_syntactic(const char *name)
{
    static const char *const reserved[] = {"if",  "else", "repeat", "while", "function", "for",
                                           "in",  "next", "break",  "TRUE",  "FALSE",    "NULL",
                                           "Inf", "NaN",  "NA",     "."};
    for (const char *c = name; *c; c++)
        if (!ock_is_name_byte(*c))
            return false;
    return name[0] && name[0] != '_' && !isdigit((unsigned char)name[name[0] == '.']) &&
           ock_names_find((ock_names){OCK_COUNT(reserved), reserved}, name) == OCK_NONE;
}

static void put_quoted(ock_buffer *text, const char *word, char quote)
{
    ock_buffer_put(text, &quote, 1);
    for (const char *c = word; *c; c++) {
        if (*c == quote || *c == '\\')
            ock_buffer_put(text, "\\", 1);
        ock_buffer_put(text, c, 1);
    }
    ock_buffer_put(text, &quote, 1);
}

/* The fewest digits that give the first 15, in fixed notation unless that is longer. */
static void put_number(ock_buffer *text, double number)
{
    enum { DIGITS = 15 };
    char scientific[32];
    snprintf(scientific, sizeof scientific, "%.*e", DIGITS - 1, number);
    const char *mark = strchr(scientific, 'e'), *last = mark - 1;
    while (*last == '0')
        last--;
    const int fraction = (int)(last - scientific) - 1, exponent = (int)strtol(mark + 1, NULL, 10);
    const int decimals = fraction > exponent ? fraction - exponent : 0;
    const bool fixed =
        snprintf(NULL, 0, "%.*f", decimals, number) <= snprintf(NULL, 0, "%.*e", fraction, number);
    ock_buffer_print(text, fixed ? "%.*f" : "%.*e", fixed ? decimals : fraction, number);
}

static void put_node(ock_buffer *text, const ock_expression *node, bool exactly);

static void put_operands(ock_buffer *text, const ock_expression *node, bool exactly)
{
    for (const ock_expression *operand = node->operands; operand; operand = operand->next) {
        if (operand->joiner)
            ock_buffer_print(text, strpbrk(operand->joiner, "/^:") ? "%s" : " %s ",
                             operand->joiner);
        else if (operand != node->operands)
            ock_buffer_print(text, ", ");
        if (operand->keyword)
            ock_buffer_print(text, "%s = ", operand->keyword);
        put_node(text, operand, exactly);
    }
}

static void put_node(ock_buffer *text, const ock_expression *node, bool exactly)
{
    const bool enclosed = node->kind == OCK_NODE_CALL || node->kind == OCK_NODE_GROUP;
    if (exactly && (node->kind == OCK_NODE_NUMBER || node->kind == OCK_NODE_CONSTANT)) {
        ock_put_exact(text, node->number);
        return;
    }
    if (node->kind == OCK_NODE_NUMBER)
        put_number(text, node->number);
    if (node->kind == OCK_NODE_STRING)
        put_quoted(text, node->text, '"');
    else if (node->kind == OCK_NODE_NAME && !is_syntactic(node->text))
        put_quoted(text, node->text, '`');
    else if (node->kind != OCK_NODE_CHAIN)
        ock_buffer_print(text, "%s%s", node->text, enclosed ? "(" : "");
    put_operands(text, node, exactly);
    if (enclosed)
        ock_buffer_print(text, ")");
}

static const char *text_of(const ock_expression *node, bool exactly, ock_arena *arena)
{
    OCK_SCOPED(ock_buffer, text);
    put_node(&text, node, exactly);
    arena->failed |= text.failed;
    return text.failed ? NULL : ock_arena_string(arena, ock_buffer_text(&text), text.size);
}

const char *ock_deparse(const ock_expression *node, ock_arena *arena)
{
    return text_of(node, false, arena);
}

const char *ock_deparse_exactly(const ock_expression *node, ock_arena *arena)
{
    return text_of(node, true, arena);
}
