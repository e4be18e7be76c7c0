/* The Cholesky factor L of the active columns' Hessian, kept up to date as columns come and go
 * (Gill, Golub, Murray and Saunders 1974), together with one half-solved system. */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_FACTOR_H
#define OCK_SELECT_LASSO_ACTIVE_SET_FACTOR_H

#include "base/arena.h"

/* The most columns that are appended at once. */
enum { OCK_APPEND_BLOCK = 48 };

/* A removed column leaves a hole, a row and column of zeros, so that nothing has to move.
 * Callers count without the holes. Start with `limit` and `dependent` set and the rest zero. */
typedef struct {
    size_t limit;     /* a guess at the greatest size, past which it grows only on demand */
    double dependent; /* a pivot below this share of its diagonal entry counts as zero */
    size_t size;
    size_t extent, capacity; /* with the holes */
    size_t *place;           /* of each column, among the holes */
    double **columns;        /* by place; zero above the diagonal, where only a few entries exist */
    double *reciprocals;     /* of the diagonal; 0 marks a hole */
    double *half;            /* L⁻¹ times the right-hand side */
    double *sides;           /* OCK_APPEND_BLOCK columns of scratch */
    size_t *removed;         /* scratch */
    ock_arena arena;
} ock_active_factor;

void ock_active_factor_free(ock_active_factor *factor);
void ock_active_factor_clear(ock_active_factor *factor);

/* Makes room for `count` more columns. */
ock_status ock_active_factor_reserve(ock_active_factor *factor, size_t count, ock_error *error);

/* Appends up to OCK_APPEND_BLOCK columns. Each of `products` has size + count entries: the
 * Hessian's with the present columns and then with the new ones. A column that depends on earlier
 * ones is left out and its `kept` cleared, unless that is set on entry: then its diagonal is raised
 * a little. `side` is NULL, or has as many entries and is posed in the same pass. O(count size²).
 */
void ock_active_factor_append(ock_active_factor *factor, size_t count, const double *products,
                              const double *side, bool *kept);

/* Sets the right-hand side of H x = side. O(size²), less where it starts with zeros. */
void ock_active_factor_pose(ock_active_factor *factor, const double *side);

/* Removes columns by ascending index, holding their x at minus `values`. O(count size²). */
void ock_active_factor_remove(ock_active_factor *factor, size_t count, const size_t *indices,
                              const double *values);

/* O(size²). */
void ock_active_factor_solve(const ock_active_factor *factor, double *x);

/* One column of H. O(size²). */
void ock_active_factor_column(const ock_active_factor *factor, size_t index, double *column);

/* Σ weights[i] (H⁻¹)ᵢᵢ. O(size³). */
double ock_active_factor_trace(const ock_active_factor *factor, const double *weights);

#endif
