/* The fates of a tree's columns, and the models that they stand for. */
#include <string.h>

#include "base/util.h"
#include "select/subset/tree.h"

/* A term of this many columns makes a node far dearer than both of its parts. */
enum { DOMINANT_WIDTH = 128 };

void ock_tree_record(ock_tree *tree, size_t column, ock_fate fate)
{
    tree->fates[column] = (uint8_t)fate;
    tree->trail[tree->decided++] = column;
    tree->in += fate == OCK_IN;
    tree->free--;
}

void ock_tree_undo(ock_tree *tree, size_t decided)
{
    while (tree->decided > decided) {
        const size_t column = tree->trail[--tree->decided];
        tree->in -= tree->fates[column] == OCK_IN;
        tree->fates[column] = OCK_FREE;
        tree->free++;
    }
    tree->conflict = false;
}

static void decide_term(ock_tree *tree, size_t index, ock_fate fate)
{
    const ock_dataset *data = tree->problem->sample->data;
    const ock_term *term = &data->terms[index];
    const size_t before = tree->decided;
    for (size_t j = term->first; j < term->first + term->width; j++) {
        if (tree->fates[j] == OCK_FREE)
            ock_tree_record(tree, j, fate);
        tree->conflict |= tree->fates[j] != fate && tree->problem->fates[j] != OCK_OUT;
    }
    if (tree->decided == before || !tree->problem->options->hierarchy)
        return;
    for (size_t p = 0; fate == OCK_IN && p < term->parent_count; p++)
        decide_term(tree, term->parents[p], fate);
    for (size_t t = index + 1; fate == OCK_OUT && t < data->term_count; t++)
        for (size_t p = 0; p < data->terms[t].parent_count; p++)
            if (data->terms[t].parents[p] == index)
                decide_term(tree, t, fate);
}

void ock_tree_decide(ock_tree *tree, size_t column, ock_fate fate)
{
    if (tree->problem->linked)
        decide_term(tree, tree->problem->sample->data->columns[column].term, fate);
    else
        ock_tree_record(tree, column, fate);
}

size_t ock_tree_settle_wide_terms(ock_tree *tree, const ock_scope *scope)
{
    const ock_subset_problem *problem = tree->problem;
    const ock_dataset *data = problem->sample->data;
    size_t dominant = OCK_NONE;
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        const size_t width = problem->term_widths[t];
        const uint8_t *free =
            width > 1 ? memchr(tree->fates + term->first, OCK_FREE, term->width) : NULL;
        if (!free)
            continue;
        if (tree->in + width > scope->high)
            decide_term(tree, t, OCK_OUT);
        else if (tree->in + tree->free < scope->low + width)
            decide_term(tree, t, OCK_IN);
        else if (width >= DOMINANT_WIDTH && 2 * width > tree->free)
            dominant = (size_t)(free - tree->fates);
    }
    return dominant;
}

static void offer_listed(ock_tree *tree, size_t size)
{
    if (tree->ops->rules_out && tree->ops->rules_out(tree, tree->node, tree->model, size))
        return;
    const double before = tree->acceptance->work;
    ock_acceptance_offer(tree->acceptance, tree->model, size);
    tree->work += 100 + tree->acceptance->work - before;
}

void ock_tree_offer_with(ock_tree *tree, const size_t *added, size_t count)
{
    size_t size = 0;
    for (size_t j = 0; size < tree->in; j++)
        if (tree->fates[j] == OCK_IN)
            tree->model[size++] = j;
    for (size_t a = 0; a < count; a++) {
        size_t at = size++;
        for (; at > 0 && tree->model[at - 1] > added[a]; at--)
            tree->model[at] = tree->model[at - 1];
        tree->model[at] = added[a];
    }
    offer_listed(tree, size);
}

void ock_tree_offer_without(ock_tree *tree, size_t dropped)
{
    size_t size = 0;
    for (size_t j = 0; j < tree->problem->width; j++)
        if (tree->fates[j] != OCK_OUT && j != dropped)
            tree->model[size++] = j;
    offer_listed(tree, size);
}
