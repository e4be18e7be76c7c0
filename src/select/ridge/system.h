/* The matrix of a ridge problem's primal or dual system. */
#ifndef OCK_SELECT_RIDGE_SYSTEM_H
#define OCK_SELECT_RIDGE_SYSTEM_H

#include "linalg/stages.h"
#include "select/ridge/problem.h"

/* What a path keeps of the whole sample, so that the posterior need not form it again. */
typedef struct ock_ridge_system {
    ock_ridge_problem problem;
    ock_matrix matrix; /* without values if it is spread */
} ock_ridge_system;

/* Collective. With a solver that spreads it, each rank forms only its own blocks.
 * O(n p min(n, p)), or O(p²) from the sample's cross-products. */
ock_status ock_ridge_form(const ock_ridge_problem *problem, const ock_solver *solver,
                          ock_executor *executor, ock_arena *arena, ock_matrix *matrix,
                          ock_error *error);

/* The same on one rank, into a zeroed matrix, at the cost of one product for each pair of non-zeros
 * in a row, or if it is dual in a column. */
ock_status ock_ridge_form_sparse(const ock_ridge_problem *problem, double *matrix,
                                 ock_error *error);

/* Collective. A matrix to overwrite: a copy of the system's, or else a new one. */
ock_status ock_ridge_working_matrix(const ock_ridge_system *system, ock_executor *executor,
                                    ock_arena *arena, ock_matrix *matrix, ock_error *error);

/* The stages at which a spread matrix is saved. */
enum { OCK_RIDGE_FORMED, OCK_RIDGE_REDUCED };
ock_stages ock_ridge_stages(const ock_ridge_problem *problem);

#endif
