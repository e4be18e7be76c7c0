/* Local search over whole terms, for all sizes at once.
 *
 * The best model of each size nominates its neighbours (moves.h), each for the size that it has. A
 * nominee that is predicted to beat that size's best is fitted, and if it does, nominates in turn.
 * Sizes go in order of the criterion, so the work is spent first where the choice will fall. */
#ifndef OCK_SELECT_SUBSET_LOCAL_H
#define OCK_SELECT_SUBSET_LOCAL_H

#include "select/subset/acceptance.h"
#include "select/subset/moves.h"

/* A zeroed search may be freed. It must not be moved. */
typedef struct {
    const ock_subset_problem *problem;
    struct ock_local_size *sizes;
    ock_term_move (*moves)[OCK_MOVE_KINDS];
    size_t last; /* the largest size that is worth a model; see `ends_past_perfect` */
    ock_quadratic quadratic;
    ock_arena arena;
} ock_local_search;

ock_status ock_local_open(const ock_subset_problem *problem, ock_local_search *search,
                          ock_error *error);
void ock_local_search_free(ock_local_search *search);

/* Nominates a model whose loss is about `loss`. */
void ock_local_nominate(ock_local_search *search, const size_t *columns, size_t size, double loss);

/* Starts from the nominees and the incumbents, and offers what it finds. It ends when no
 * move helps, after `allowance` nanoseconds of counted work, or at the deadline. */
ock_status ock_local_improve(ock_local_search *search, ock_acceptance *acceptance, double allowance,
                             double deadline);

/* Fits the nominees that are left, goes on by forward selection to the sizes that have no model,
 * and adds a term wherever a larger size is worse. That takes about one fit for each size. */
ock_status ock_local_complete(ock_local_search *search, ock_acceptance *acceptance,
                              double deadline);

/* The fit of this model, if the search has kept it; or NULL. */
const ock_model *ock_local_fit(const ock_local_search *search, const size_t *columns, size_t size);

#endif
