/* The elastic net's path on sparse columns, for a linear or logistic model. A window of
 * neighbouring values of λ is solved at once, one in each lane of a vector, so that each non-zero
 * is fetched once for all of them. When the largest have converged, their lanes go to the next
 * values, which start from an extrapolation of the others. Nothing is factored, so memory and each
 * step's time follow the non-zeros. This fast path, "lasso.sparse", is 3 to 5 times quicker than
 * solve/proximal.h on word counts, and far more so where models have many thousands of columns.
 *
 * The folder sparse_path/ is private to it. Read window.c, then steps_isa.c for one step. */
#ifndef OCK_SOLVE_SPARSE_PATH_H
#define OCK_SOLVE_SPARSE_PATH_H

#include "solve/proximal.h"

typedef struct ock_sparse_path ock_sparse_path;

bool ock_sparse_path_applies(const ock_sample *sample, ock_penalty penalty);

/* Starts from the present solution of `plain`, which is that at `lambda`, and shares its columns.
 * The solver lives in the arena. */
ock_status ock_sparse_path_open(ock_proximal *plain, const ock_proximal_settings *settings,
                                double lambda, ock_arena *arena, ock_sparse_path **solver,
                                ock_error *error);

/* Finds the solution at the first of some descending values; the others will be asked for next.
 * `found` gets no `columns` if the plain solver would do better from here on. Its arrays hold until
 * the next call. */
ock_status ock_sparse_path_solve(ock_sparse_path *solver, size_t count, const double *lambdas,
                                 ock_proximal_solution *found, ock_error *error);

/* A smaller model's df should be exact, as ock_proximal_df makes it. */
enum { OCK_FEWEST_ESTIMATED = 151 };

/* An earlier solution. */
typedef struct {
    double lambda, level;
    size_t size;
    const size_t *columns;
    const double *slopes;
    double *df;
} ock_sparse_model;

/* Estimates each one's `df`, as ock_proximal_df would. */
ock_status ock_sparse_path_df(const ock_sparse_path *solver, size_t count,
                              const ock_sparse_model *models, ock_error *error);

#endif
