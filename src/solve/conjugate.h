/* Preconditioned conjugate gradients (Hestenes and Stiefel 1952), for a positive semidefinite
 * matrix that is known by its products. */
#ifndef OCK_SOLVE_CONJUGATE_H
#define OCK_SOLVE_CONJUGATE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t order;
    void *context;
    void (*multiply)(void *context, const double *in, double *out);
    /* Optional. Solves with a positive definite matrix that is like it. */
    void (*precondition)(void *context, const double *in, double *out);
    bool by_length;  /* the residual is judged by its length, not by its largest entry */
    double *scratch; /* for two vectors */
} ock_linear_system;

/* Adds to `solution` and takes from `residual`, until that is within `goal`. Returns how
 * many products it took. It stops short after `most`, or at a direction without curvature. */
size_t ock_conjugate_gradients(const ock_linear_system *system, double goal, size_t most,
                               double *residual, double *solution);

/* The largest size of an entry. */
double ock_largest_size(size_t count, const double *values);

#endif
