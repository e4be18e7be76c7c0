/* A model formula (Wilkinson and Rogers 1973), expanded into terms as R's terms() does. */
#ifndef OCK_DATA_FORMULA_FORMULA_H
#define OCK_DATA_FORMULA_FORMULA_H

#include "base/names.h"
#include "data/formula/syntax.h"

enum { OCK_MAX_FORMULA_TERMS = 1000000 };

/* A variable is whatever the operators of a formula join: x, log(x) or ns(x, 3). */
typedef struct {
    const char *label; /* as R writes it */
    const ock_expression *node;
    bool from_dot; /* only a dot stands for it */
} ock_formula_variable;

/* The product of `order` variables. */
typedef struct {
    size_t order;
    const size_t *variables; /* ascending */
    /* By position: whether an earlier term holds all the other variables. A factor then gives
     * dummies against its baseline, and otherwise one for every level. */
    const bool *has_margin;
    size_t parent_count;
    const size_t *parents; /* the terms whose variables are some of these */
} ock_formula_term;

/* Terms come by order, and then as they were written. Variables are in order of first appearance,
 * and each is in some term. */
typedef struct {
    size_t variable_count, term_count;
    const ock_formula_variable *variables;
    const ock_formula_term *terms;
    size_t special_count;
    const ock_expression *const *specials; /* the calls of offset and strata, which are no terms */
} ock_formula;

/* Parses "left ~ right". */
ock_status ock_formula_parse(const char *text, ock_arena *arena, ock_expression **left,
                             ock_expression **right, ock_error *error);

/* Expands the right side, where a dot stands for the columns `others`. A formula of too many terms,
 * or of too many steps on the way to them, is refused. */
ock_status ock_formula_expand(const ock_expression *right, ock_names others, ock_arena *arena,
                              ock_formula *formula, ock_error *error);

/* Fills each term's margins and parents. */
ock_status ock_formula_relate(ock_formula_term *terms, size_t term_count, size_t variable_count,
                              ock_arena *arena, ock_error *error);

#endif
