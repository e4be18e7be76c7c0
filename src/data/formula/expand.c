/* The algebra of terms. A term is a set of variables, and an operand stands for a list of terms. */
#include <math.h>

#include "base/dictionary.h"
#include "base/sort.h"
#include "base/util.h"
#include "data/formula/formula.h"

/* A step handles one variable of one term. This many take about a second. */
enum { MOST_STEPS = 20000000 };

typedef struct {
    size_t order;
    const size_t *variables; /* ascending */
    size_t stamp;            /* marks the terms of the list in hand */
} term;

/* The numbers of terms, as an array of size_t. */
typedef ock_buffer term_list;

typedef struct {
    ock_names others;
    ock_dictionary labels, keys; /* they number the variables and the terms */
    ock_buffer variables, terms; /* arrays of ock_formula_variable and of term */
    ock_buffer specials;         /* an array of nodes */
    ock_buffer key, merged;      /* scratch */
    size_t stamp, steps;
    bool has_intercept;
    ock_arena *arena;
    ock_error *error;
} algebra;

static void algebra_free(algebra *self)
{
    ock_dictionary_free(&self->labels);
    ock_dictionary_free(&self->keys);
    ock_buffer_free(&self->variables);
    ock_buffer_free(&self->terms);
    ock_buffer_free(&self->specials);
    ock_buffer_free(&self->key);
    ock_buffer_free(&self->merged);
}

static size_t length_of(const term_list *list)
{
    return list->size / sizeof(size_t);
}

static size_t *numbers_of(const term_list *list)
{
    return (size_t *)list->data;
}

static term *term_at(const algebra *self, const term_list *list, size_t index)
{
    return (term *)self->terms.data + numbers_of(list)[index];
}

static ock_status charge(algebra *self, size_t steps)
{
    self->steps += steps;
    if (self->steps > MOST_STEPS || self->keys.count > OCK_MAX_FORMULA_TERMS)
        return OCK_MISUSE(self->error,
                          "it expands beyond the limit of %d terms or %d steps; cross fewer "
                          "columns, or lower the power",
                          OCK_MAX_FORMULA_TERMS, MOST_STEPS);
    return OCK_OK;
}

static ock_status append_term(algebra *self, const size_t *variables, size_t order, term_list *list)
{
    enum { DIGIT_BITS = 6, DIGITS = 4 }; /* a key spells each variable's number without a NUL */
    _Static_assert(OCK_MAX_FORMULA_TERMS < 1 << DIGIT_BITS * DIGITS, "keys would collide");
    OCK_TRY(charge(self, order));
    ock_buffer_clear(&self->key);
    char *key = ock_buffer_extend(&self->key, order * DIGITS);
    if (!key)
        return OCK_NO_MEMORY(self->error);
    for (size_t i = 0; i < order * DIGITS; i++)
        key[i] = '0' + (variables[i / DIGITS] >> i % DIGITS * DIGIT_BITS) % (1 << DIGIT_BITS);
    const size_t number = ock_dictionary_add(&self->keys, key, order * DIGITS);
    if (number == self->terms.size / sizeof(term)) {
        const term made = {order, ock_arena_copy(self->arena, variables, order, sizeof(size_t)), 0};
        OCK_PUT(&self->terms, made);
    }
    OCK_PUT(list, number);
    const bool failed =
        self->keys.failed || self->terms.failed || list->failed || self->arena->failed;
    return failed ? OCK_NO_MEMORY(self->error) : OCK_OK;
}

static ock_status append_variable(algebra *self, const ock_expression *node, bool from_dot,
                                  term_list *list)
{
    const ock_formula_variable variable = {ock_deparse(node, self->arena), node, from_dot};
    if (!variable.label)
        return OCK_NO_MEMORY(self->error);
    const size_t number = ock_dictionary_add(&self->labels, variable.label, strlen(variable.label));
    if (number == self->variables.size / sizeof variable)
        OCK_PUT(&self->variables, variable);
    OCK_CHECK_MEMORY(&self->labels, self->error);
    OCK_CHECK_MEMORY(&self->variables, self->error);
    ((ock_formula_variable *)self->variables.data)[number].from_dot &= from_dot;
    return append_term(self, &number, 1, list);
}

static ock_status append_others(algebra *self, term_list *list)
{
    OCK_TRY(charge(self, 8 * self->others.count)); /* for the labels and nodes */
    ock_expression *nodes = OCK_NEW(self->arena, ock_expression, self->others.count);
    OCK_CHECK_MEMORY(self->arena, self->error);
    for (size_t i = 0; i < self->others.count; i++) {
        nodes[i] = (ock_expression){.kind = OCK_NODE_NAME, .text = self->others.items[i]};
        OCK_TRY(append_variable(self, &nodes[i], true, list));
    }
    return OCK_OK;
}

/* Sets `merged` to the variables that are in either term. */
static ock_status merge(algebra *self, term a, term b)
{
    ock_buffer_clear(&self->merged);
    for (size_t i = 0, j = 0; i < a.order || j < b.order;) {
        const size_t next = ock_min(i < a.order ? a.variables[i] : OCK_NONE,
                                    j < b.order ? b.variables[j] : OCK_NONE);
        i += i < a.order && a.variables[i] == next;
        j += j < b.order && b.variables[j] == next;
        OCK_PUT(&self->merged, next);
    }
    OCK_CHECK_MEMORY(&self->merged, self->error);
    return OCK_OK;
}

static ock_status append_products(algebra *self, const term_list *left, const term_list *right,
                                  term_list *list)
{
    for (size_t i = 0; i < length_of(left); i++)
        for (size_t j = 0; j < length_of(right); j++) {
            OCK_TRY(merge(self, *term_at(self, left, i), *term_at(self, right, j)));
            OCK_TRY(append_term(self, numbers_of(&self->merged), length_of(&self->merged), list));
        }
    return OCK_OK;
}

/* Takes out repeats, and the terms of `unwanted`, which may be NULL. */
static ock_status prune(algebra *self, term_list *list, const term_list *unwanted)
{
    OCK_CHECK_MEMORY(list, self->error);
    size_t kept = 0;
    const size_t count = length_of(list);
    self->stamp++;
    for (size_t i = 0; unwanted && i < length_of(unwanted); i++)
        term_at(self, unwanted, i)->stamp = self->stamp;
    for (size_t i = 0; i < count; i++) {
        term *one = term_at(self, list, i);
        if (one->stamp != self->stamp)
            numbers_of(list)[kept++] = numbers_of(list)[i];
        one->stamp = self->stamp;
    }
    list->size = kept * sizeof(size_t);
    return charge(self, count / 16); /* these steps are light */
}

/* The one term that has all the variables of a list. */
static ock_status join_all(algebra *self, const term_list *list, term_list *joined)
{
    for (size_t i = 0; i < length_of(list); i++) {
        OCK_TRY(merge(self, i ? *term_at(self, joined, 0) : (term){0}, *term_at(self, list, i)));
        ock_buffer_clear(joined);
        OCK_TRY(append_term(self, numbers_of(&self->merged), length_of(&self->merged), joined));
    }
    return OCK_OK;
}

/* Sets `left` to `left` joined with `right` by one of + - : * and /. */
static ock_status combine(algebra *self, term_list *left, char joiner, const term_list *right)
{
    OCK_SCOPED(ock_buffer, products);
    OCK_SCOPED(ock_buffer, outer);
    if (joiner == '-')
        return prune(self, left, right);
    if (joiner == '/')
        OCK_TRY(join_all(self, left, &outer));
    if (joiner != '+')
        OCK_TRY(append_products(self, joiner == '/' ? &outer : left, right, &products));
    if (joiner == ':')
        ock_buffer_clear(left);
    if (joiner == '+' || joiner == '*')
        ock_buffer_put(left, right->data, right->size);
    ock_buffer_put(left, products.data, products.size);
    return prune(self, left, NULL);
}

static ock_status raise_to(algebra *self, term_list *list, const ock_expression *power)
{
    if (power->kind != OCK_NODE_NUMBER || power->number < 1 ||
        power->number != floor(power->number))
        return OCK_MISUSE(self->error, "^ crosses terms, and takes a whole number from 1; for a "
                                       "power of a column write I(x^0.5)");
    OCK_SCOPED(ock_buffer, base);
    ock_buffer_put(&base, list->data, list->size);
    OCK_CHECK_MEMORY(&base, self->error);
    /* No product has more different factors than the list has terms. */
    const size_t factors = (size_t)fmin(power->number, (double)length_of(&base) + 1);
    for (size_t done = 1; done < factors; done++) {
        OCK_SCOPED(ock_buffer, products);
        OCK_TRY(append_products(self, &base, list, &products));
        ock_buffer_clear(list);
        OCK_TRY(combine(self, list, '+', &products));
    }
    return OCK_OK;
}

static bool is_special(const ock_expression *node)
{
    return ock_node_is(node, OCK_NODE_CALL, "offset") || ock_node_is(node, OCK_NODE_CALL, "strata");
}

static ock_status refuse_special(const algebra *self)
{
    return OCK_MISUSE(self->error, "offset() and strata() can only be added, with +");
}

static ock_status expand(algebra *self, const ock_expression *node, bool removing, term_list *list);

static ock_status expand_chain(algebra *self, const ock_expression *chain, bool removing,
                               term_list *list)
{
    if (!strchr("+-:*/^", chain->text[0]))
        return OCK_MISUSE(self->error,
                          "%s does not join terms; for a comparison write I(x > 0). Random effects "
                          "are not fitted",
                          chain->text);
    const size_t specials = self->specials.size;
    OCK_TRY(expand(self, chain->operands, removing, list));
    for (const ock_expression *operand = chain->operands->next; operand; operand = operand->next) {
        const char joiner = operand->joiner[0];
        if (joiner == '^') {
            OCK_TRY(raise_to(self, list, operand));
            break;
        }
        if (operand->kind == OCK_NODE_NUMBER && joiner != '+' && joiner != '-')
            return OCK_MISUSE(self->error, "%c joins terms; for arithmetic write I(x %c %g)",
                              joiner, joiner, operand->number);
        OCK_SCOPED(ock_buffer, right);
        OCK_TRY(expand(self, operand, removing != (joiner == '-'), &right));
        OCK_TRY(combine(self, list, joiner, &right));
    }
    const bool is_sum = strchr("+-", chain->text[0]);
    return is_sum || self->specials.size == specials ? OCK_OK : refuse_special(self);
}

/* Fills an empty list. `removing` says whether the node is being subtracted. */
static ock_status expand(algebra *self, const ock_expression *node, bool removing, term_list *list)
{
    if (is_special(node)) {
        OCK_PUT(&self->specials, node);
        return removing ? refuse_special(self) : OCK_OK;
    }
    if (node->kind == OCK_NODE_NAME || node->kind == OCK_NODE_CALL)
        return append_variable(self, node, false, list);
    if (node->kind == OCK_NODE_DOT)
        return append_others(self, list);
    if (node->kind == OCK_NODE_CHAIN)
        return expand_chain(self, node, removing, list);
    if (node->kind == OCK_NODE_GROUP || ock_node_is(node, OCK_NODE_UNARY, "+"))
        return expand(self, node->operands, removing, list);
    if (ock_node_is(node, OCK_NODE_UNARY, "-")) {
        OCK_SCOPED(ock_buffer, removed);
        return expand(self, node->operands, !removing, &removed);
    }
    if (node->kind == OCK_NODE_NUMBER && (node->number == 0 || node->number == 1)) {
        self->has_intercept = (node->number == 1) != removing;
        return OCK_OK;
    }
    const char *text = ock_deparse(node, self->arena);
    return OCK_MISUSE(self->error,
                      "%.200s is not a term; put a column's name in `backquotes`, and arithmetic "
                      "in I()",
                      text ? text : "");
}

/* Leaves out the variables that are in none of the terms, and returns the new numbers. */
static const size_t *keep_used_variables(const algebra *self, const term_list *list,
                                         ock_formula *formula)
{
    const size_t count = self->labels.count;
    size_t *numbers = OCK_NEW(self->arena, size_t, count);
    ock_formula_variable *kept = OCK_NEW(self->arena, ock_formula_variable, count);
    if (!numbers || !kept)
        return NULL;
    for (size_t t = 0; t < length_of(list); t++)
        for (size_t i = 0; i < term_at(self, list, t)->order; i++)
            numbers[term_at(self, list, t)->variables[i]] = 1;
    for (size_t v = 0; v < count; v++)
        if (numbers[v]) {
            numbers[v] = formula->variable_count++;
            kept[numbers[v]] = ((const ock_formula_variable *)self->variables.data)[v];
        }
    formula->variables = kept;
    return numbers;
}

static ock_status finish(const algebra *self, const term_list *list, ock_formula *formula)
{
    const size_t count = length_of(list);
    const size_t *numbers = keep_used_variables(self, list, formula);
    ock_formula_term *terms = OCK_NEW(self->arena, ock_formula_term, count);
    ock_keyed *ranked = OCK_NEW(self->arena, ock_keyed, count);
    if (!numbers || !terms || !ranked)
        return OCK_NO_MEMORY(self->error);
    for (size_t t = 0; t < count; t++)
        ranked[t] = (ock_keyed){(double)term_at(self, list, t)->order, t};
    ock_sort_keyed(count, ranked);
    for (size_t t = 0; t < count; t++) {
        const term *one = term_at(self, list, ranked[t].index);
        size_t *variables = OCK_NEW(self->arena, size_t, one->order);
        OCK_CHECK_MEMORY(self->arena, self->error);
        for (size_t i = 0; i < one->order; i++)
            variables[i] = numbers[one->variables[i]];
        terms[t] = (ock_formula_term){.order = one->order, .variables = variables};
    }
    formula->terms = terms;
    formula->term_count = count;
    return ock_formula_relate(terms, count, formula->variable_count, self->arena, self->error);
}

ock_status ock_formula_expand(const ock_expression *right, ock_names others, ock_arena *arena,
                              ock_formula *formula, ock_error *error)
{
    OCK_SCOPED(algebra, self);
    OCK_SCOPED(ock_buffer, list);
    self = (algebra){.others = others, .has_intercept = true, .arena = arena, .error = error};
    *formula = (ock_formula){0};
    OCK_TRY(expand(&self, right, false, &list));
    if (!self.has_intercept)
        return OCK_MISUSE(error, "every model has an intercept; take out the - 1 or the 0");
    OCK_CHECK_MEMORY(&self.specials, error);
    formula->special_count = self.specials.size / sizeof(ock_expression *);
    if (formula->special_count > 0)
        formula->specials = ock_arena_copy(arena, self.specials.data, self.specials.size, 1);
    return finish(&self, &list, formula);
}

ock_status ock_formula_parse(const char *text, ock_arena *arena, ock_expression **left,
                             ock_expression **right, ock_error *error)
{
    ock_expression *tree = NULL;
    OCK_TRY(ock_parse_expression(text, arena, &tree, error));
    if (!ock_node_is(tree, OCK_NODE_CHAIN, "~") || tree->operands->next->next)
        return OCK_MISUSE(error, "write the response, one ~ and the terms, as in 'y ~ x + log(z)'");
    *left = tree->operands;
    *right = tree->operands->next;
    return OCK_OK;
}
