/* What linear dependence among a problem's columns rules out before the search. */
#ifndef OCK_SELECT_SUBSET_ALIASING_H
#define OCK_SELECT_SUBSET_ALIASING_H

#include "select/subset/problem.h"

/* The share of the total sum of squares that the columns leave; infinite if they are aliased. */
ock_status ock_subset_linear_loss(const ock_subset_problem *problem, const size_t *columns,
                                  size_t size, double *loss, ock_error *error);

/* Sets `regular`, and rules out each column that can be in no model or would lose every tie. */
ock_status ock_subset_rule_out_aliased(ock_subset_problem *problem, ock_error *error);

/* The rank of the columns, or any number above `enough` if it is that large. */
ock_status ock_subset_rank(const ock_subset_problem *problem, size_t enough, size_t *rank,
                           ock_error *error);

#endif
