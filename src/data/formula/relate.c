/* How a formula's terms contain each other, which decides contrasts and the hierarchy. The rule for
 * contrasts is that of Chambers and Hastie, Statistical Models in S, as R applies it. */
#include "base/util.h"
#include "data/formula/formula.h"

/* Comparisons of two terms; this many take about a second. */
enum { MOST_COMPARISONS = 100000000, MOST_PARENTS = 10000000 };

typedef struct {
    ock_formula_term *terms;
    size_t *starts;  /* by variable, into `holders`; one more marks the end */
    size_t *holders; /* for each variable, the terms that hold it, ascending */
    size_t comparisons, parents;
} term_index;

static void index_terms(term_index *index, size_t term_count, size_t variable_count)
{
    for (size_t t = 0; t < term_count; t++)
        for (size_t i = 0; i < index->terms[t].order; i++)
            index->starts[index->terms[t].variables[i]]++;
    for (size_t v = 0; v < variable_count; v++)
        index->starts[v + 1] += index->starts[v];
    for (size_t t = term_count; t-- > 0;)
        for (size_t i = 0; i < index->terms[t].order; i++)
            index->holders[--index->starts[index->terms[t].variables[i]]] = t;
}

/* Whether `whole` has every variable of `part`, but for the one at position `skipped`. */
static bool contains(const ock_formula_term *whole, const ock_formula_term *part, size_t skipped)
{
    for (size_t i = 0, j = 0; i < part->order; i++) {
        while (j < whole->order && whole->variables[j] < part->variables[i])
            j++;
        if (i != skipped && (j == whole->order || whole->variables[j] != part->variables[i]))
            return false;
    }
    return true;
}

static bool has_margin(term_index *index, size_t t, size_t position)
{
    const ock_formula_term *term = &index->terms[t];
    if (term->order == 1)
        return true; /* the intercept */
    const size_t other = term->variables[term->order - 1 - (position == term->order - 1)];
    for (const size_t *holder = index->holders + index->starts[other]; *holder < t; holder++) {
        index->comparisons++;
        if (contains(&index->terms[*holder], term, position))
            return true;
    }
    return false;
}

/* Each parent is found under its first variable. */
static void find_parents(term_index *index, const ock_formula_term *term, ock_buffer *parents)
{
    ock_buffer_clear(parents);
    for (size_t i = 0; i < term->order; i++)
        for (const size_t *holder = index->holders + index->starts[term->variables[i]];
             index->terms[*holder].order < term->order; holder++) {
            const ock_formula_term *lower = &index->terms[*holder];
            index->comparisons++;
            if (lower->variables[0] == term->variables[i] && contains(term, lower, OCK_NONE))
                OCK_PUT(parents, *holder);
        }
}

ock_status ock_formula_relate(ock_formula_term *terms, size_t term_count, size_t variable_count,
                              ock_arena *arena, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    OCK_SCOPED(ock_buffer, parents);
    size_t total = 0;
    for (size_t t = 0; t < term_count; t++)
        total += terms[t].order;
    term_index index = {.terms = terms,
                        .starts = OCK_NEW(&scratch, size_t, variable_count + 1),
                        .holders = OCK_NEW(&scratch, size_t, total)};
    bool *margins = OCK_NEW(arena, bool, total);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_CHECK_MEMORY(arena, error);
    index_terms(&index, term_count, variable_count);
    for (size_t t = 0; t < term_count; t++) {
        terms[t].has_margin = margins;
        for (size_t i = 0; i < terms[t].order; i++)
            *margins++ = has_margin(&index, t, i);
        find_parents(&index, &terms[t], &parents);
        terms[t].parent_count = parents.size / sizeof(size_t);
        if (parents.size > 0)
            terms[t].parents = ock_arena_copy(arena, parents.data, parents.size, 1);
        index.parents += terms[t].parent_count;
        if (index.comparisons > MOST_COMPARISONS || index.parents > MOST_PARENTS)
            return OCK_MISUSE(error,
                              "its %zu terms are too many for their order; cross fewer "
                              "columns, or lower the power",
                              term_count);
    }
    OCK_CHECK_MEMORY(&parents, error);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}
