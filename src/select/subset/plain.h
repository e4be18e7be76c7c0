/* A small subtree searched by the plain bound alone.
 *
 * On collinear columns the diagonal bound rarely closes a node, and a node that does without it
 * costs a tenth as much. Here a node is a few vectors and a mask of the free slots. Taking a column
 * in is a pivot on A, leaving it out is one on V, and a model's last two columns are listed. A node
 * takes O(order²) time.
 *
 * The folder plain/ is private to this. Read plain/node.h, then plain/search_isa.c. */
#ifndef OCK_SELECT_SUBSET_PLAIN_H
#define OCK_SELECT_SUBSET_PLAIN_H

#include "select/subset/inverse.h"

enum { OCK_FEWEST_PLAIN = 3, OCK_MOST_PLAIN = 64 }; /* columns to take, and slots */

typedef struct {
    ock_tree *tree;
    const ock_inverse *inverse;
    size_t low, high;   /* how many free columns a model takes; `high` is under their number */
    const double *gaps; /* by that number: how much loss the dropped columns may add */
    double loss;        /* with no free column, less its possible error */
} ock_plain_task;

/* The nanoseconds that the search would take, as a guess that stops rising at `most_work`. */
typedef double ock_plain_predictor(const ock_plain_task *task, double most_work);
OCK_ISA_DECLARE(ock_plain_predictor, ock_plain_predict);

/* Offers each model that may be useful, or returns false after `most_work`. The inverse must be
 * settled. It uses tree->scratch. */
typedef bool ock_plain_searcher(const ock_plain_task *task, double most_work);
OCK_ISA_DECLARE(ock_plain_searcher, ock_plain_search);

#endif
