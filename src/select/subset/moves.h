/* Predicts, from a quadratic, the loss of every model that differs from its own by adding a term,
 * dropping one, or both. */
#ifndef OCK_SELECT_SUBSET_MOVES_H
#define OCK_SELECT_SUBSET_MOVES_H

#include "select/subset/quadratic.h"

typedef struct {
    size_t dropped, added; /* terms, or OCK_NONE */
    double rise;           /* of the loss; infinite if there is no such move */
} ock_term_move;

/* Additions are kept apart, because a quadratic predicts them better than it does drops. */
enum { OCK_ADDITION, OCK_OTHER_MOVE, OCK_MOVE_KINDS };

/* Sets, for each size up to the largest, the best move of each kind that leads there and respects
 * the hierarchy. It overwrites the products. O(size² width) for terms of a few columns. */
ock_status ock_find_moves(ock_quadratic *quadratic, bool may_drop,
                          ock_term_move (*best)[OCK_MOVE_KINDS], ock_error *error);

/* Writes the ascending columns after the move. */
void ock_apply_move(const ock_subset_problem *problem, const size_t *columns, size_t size,
                    ock_term_move move, size_t *moved);

#endif
