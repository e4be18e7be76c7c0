/* Linear ridge for all λ from one reduction to tridiagonal form. */
#ifndef OCK_SELECT_RIDGE_LINEAR_H
#define OCK_SELECT_RIDGE_LINEAR_H

#include "linalg/tridiagonal.h"
#include "select/ridge/fits.h"
#include "select/ridge/system.h"

typedef struct {
    ock_matrix matrix; /* holds the reflections */
    ock_tridiagonal tridiagonal;
    double *right; /* the right side, rotated */
} ock_reduction;

/* That of the primal or dual system, in a new array. */
ock_status ock_ridge_right_side(const ock_ridge_problem *problem, ock_arena *arena, double **right,
                                ock_error *error);

/* Collective if the matrix is spread. Overwrites it. O(order³). */
ock_status ock_ridge_reduce(const ock_ridge_problem *problem, ock_matrix matrix, ock_arena *arena,
                            ock_reduction *reduction, ock_error *error);

/* Collective if the matrix is spread. Sets the coefficients and df. O(order²) for each λ, and
 * O(n p) more if the problem is dual. */
ock_status ock_ridge_solve(const ock_ridge_problem *problem, const ock_reduction *reduction,
                           ock_ridge_fits *fits, ock_error *error);

/* From the system's solution at each λ, end to end, which it overwrites. */
ock_status ock_ridge_set_coefficients(const ock_ridge_problem *problem, double *solutions,
                                      ock_ridge_fits *fits, ock_error *error);

enum { OCK_SPLITS_PER_PASS = 4 };

typedef struct {
    ock_ridge_problem problem;
    ock_ridge_fits fits;
    ock_sample held_out;
    double *losses; /* on those rows, by λ; they start as zeros */
    bool assessed;
    bool needs_coefficients; /* otherwise its losses may be found without them */
} ock_ridge_split;

/* Sets the losses of each by Lanczos's reduction, where that is done in less time than the
 * full one would take. Dense samples without cross-products solve their dual systems, whatever
 * their shape, by passes over the dataset that they share. */
ock_status ock_ridge_iterate(const ock_sample *whole, ock_ridge_split *parts, size_t count,
                             ock_error *error);

/* Collective. Adds each row's leave-one-out error to the `held_out` of the models, one for each λ,
 * with the scaling and n λ held fixed. Declines, leaving them, if a row has a leverage of 1. */
ock_status ock_ridge_leave_one_out(const ock_ridge_problem *problem, const ock_reduction *reduction,
                                   ock_numbers lambdas, ock_executor *executor, ock_model *models,
                                   bool *solved, ock_error *error);

#endif
