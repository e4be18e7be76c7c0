/* The losses of several models next to a fitted one, found together. They share the fitted model's
 * information, so that a round costs two matrix products and no factorisation. */
#ifndef OCK_SELECT_STEP_CANDIDATE_FITS_H
#define OCK_SELECT_STEP_CANDIDATE_FITS_H

#include "family/family.h"

enum { OCK_MOST_CANDIDATES = 16 };

/* The fitted model, in a basis in which its information is the identity. */
typedef struct {
    ock_family family;
    ock_targets targets;
    size_t rows, order;
    double *basis;                  /* column-major, rows by order */
    double *point, *gradient;       /* its coefficients, and its score there */
    double *residuals, *curvatures; /* as the family gives them */
    double loss;
    double mean_weight;
    double separated_below; /* at a lower loss every row is on its right side */
} ock_whitened_fit;

typedef struct {
    /* More columns, orthonormal to the basis and each other under the Hessian... */
    size_t extra;
    const double *columns;
    /* ...or orthonormal directions in which the coefficients must be 0. */
    size_t barred;
    const double *directions;
    double *loss; /* gets the least, or NaN if that was not reached soon */
} ock_candidate;

/* Quasi-Newton iterations, each of O(rows order) time for each candidate. */
ock_status ock_fit_candidates(const ock_whitened_fit *current, const ock_candidate *candidates,
                              size_t count, ock_error *error);

#endif
