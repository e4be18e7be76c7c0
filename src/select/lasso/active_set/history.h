/* The last few steps of the solver, which correct an ageing Hessian (limited-memory BFGS; Nocedal
 * 1980). Unlike linalg/secant.h it follows a set of columns that changes: the ageing Hessian
 * supplies what a step did to the gradient of a column that came later, and takes back what a
 * column that has left did to the others. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_HISTORY_H
#define OCK_SELECT_LASSO_ACTIVE_SET_HISTORY_H

#include "base/arena.h"

enum { OCK_HISTORY_DEPTH = 6 };

typedef struct {
    size_t size, count; /* of columns; of steps since it was cleared */
    double *steps[OCK_HISTORY_DEPTH], *falls[OCK_HISTORY_DEPTH]; /* the gradient's, along each */
    double curvatures[OCK_HISTORY_DEPTH], shares[OCK_HISTORY_DEPTH];
} ock_history;

ock_status ock_history_init(size_t most_columns, ock_arena *arena, ock_history *history,
                            ock_error *error);
void ock_history_clear(ock_history *history, size_t size);
/* Adds a column, given its products with the first `known` columns; steps have moved no others. */
void ock_history_extend(ock_history *history, const double *products, size_t known);
/* Takes a column's part out of every step, given its products with all. */
void ock_history_undo(ock_history *history, size_t index, const double *products);
/* By ascending index, after each has been undone. */
void ock_history_remove(ock_history *history, size_t count, const size_t *indices);
/* The gradient's fall is recorded over `scale`. */
void ock_history_record(ock_history *history, const double *step, const double *before,
                        const double *after, double scale);

/* Apply these to the gradient before, and to the step after, solving with the Hessian. */
void ock_history_before(ock_history *history, double *gradient);
void ock_history_after(const ock_history *history, double *step);

#endif
