/* Keeps the steps of limited-memory BFGS in line with a set of columns that changes. The ageing
 * Hessian supplies what a step did to the gradient of a column that came later, and takes back what
 * a column that has left did to the others. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_HISTORY_H
#define OCK_SELECT_LASSO_ACTIVE_SET_HISTORY_H

#include "linalg/secant.h"

/* Adds a column, given its products with the first `known` columns; steps have moved no others. */
void ock_history_extend(ock_secant *history, const double *products, size_t known);
/* Takes a column's part out of every step, given its products with all. */
void ock_history_undo(ock_secant *history, size_t index, const double *products);
/* By ascending index, after each has been undone. */
void ock_history_remove(ock_secant *history, size_t count, const size_t *indices);

#endif
