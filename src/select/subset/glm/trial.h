/* A fit that goes only as far as a bound needs, which is often one Newton step. This is the fast
 * path "subset.duals", beside exact.c, for the families with a canonical link. */
#ifndef OCK_SELECT_SUBSET_GLM_TRIAL_H
#define OCK_SELECT_SUBSET_GLM_TRIAL_H

#include "kernel/isa.h"
#include "select/subset/glm/rows.h"
#include "select/subset/tree.h"

/* Coefficients, from which fits of fewer or more columns of the same rows can start. */
typedef struct {
    const ock_working_rows *rows;
    size_t order;
    size_t *slots; /* of the coefficients */
    double *coefficients;
    double *covariance; /* the inverse of the information; both triangles */
} ock_trial_point;

typedef enum {
    OCK_BOUNDED,    /* the bound is close to the least loss, or has passed the ceiling */
    OCK_PASSED,     /* the loss is under the ceiling, and nothing else is known */
    OCK_SEPARATE,   /* every row lies on its own side, so the loss tends to 0 */
    OCK_SEPARATING, /* some rows keep moving outwards */
    OCK_SINGULAR    /* the information is too ill-conditioned to bound anything */
} ock_trial_outcome;

enum { OCK_TRIAL_IMAGES = 4 };

typedef struct {
    ock_trial_point point;
    const ock_trial_point *from; /* NULL, or a fit of the same rows to start from */
    double promise, reach;       /* the step's fall in loss, and its overshoot (see trial_isa.c) */
    double loss, bound;          /* at the point, and under every model of its columns */
    double *score, *step;
    double *root, *inverse_root; /* upper triangular, with zeros below */
    double *gathered;            /* scratch for OCK_TRIAL_IMAGES columns of the covariance */
    size_t *dropped;             /* scratch, as is `block` */
    const double **columns, **block;
    double *unread; /* room for the columns that the rows do not hold */
    /* By row. The step would add `changes` to `linear`. */
    double *linear, *changes, *residuals, *curvatures, *means;
    double *spare[2], *images[OCK_TRIAL_IMAGES];
    ock_tree *tree; /* which counts the work */
} ock_trial;

/* Makes a trial, in tree->scratch, of the rows' fixed slots and up to `count` more columns. `from`
 * is ignored if it has other rows. Returns false after a failure. */
bool ock_trial_open(ock_tree *tree, const ock_working_rows *rows, const ock_trial_point *from,
                    size_t count, ock_trial *trial);

/* Adds a dataset column, unless it is merged. */
void ock_trial_add(ock_trial *trial, size_t column);

/* Adds the tree's columns that have this fate. */
void ock_trial_add_all(ock_trial *trial, const ock_tree *tree, ock_fate fate);

/* Moves to the null model, and sets the step to where a Newton step from `from` would lead. */
void ock_trial_aim(ock_trial *trial);

/* Sets `root` to the Cholesky factor of X'HX, for the Hessian H of these curvatures, and
 * `inverse_root` to its inverse. Returns false if that would be too rough to bound anything. O(n
 * order²). */
bool ock_trial_factor(ock_trial *trial, const double *factors);

/* Sets the first `count` images to X times that many columns of a matrix of the trial's order, of
 * which only `depth` rows are read. */
void ock_trial_multiply(const ock_trial *trial, const double *matrix, size_t depth, size_t count,
                        double *const *images);

typedef struct {
    /* Newton's method, until it is bounded or fails. With `may_pass` it stops under the ceiling
     * too. */
    ock_trial_outcome (*fit)(ock_trial *trial, double ceiling, bool may_pass);
    /* For a bounded trial: sets, for each of the listed coefficients, a bound on the deviance
     * without it. O(n order) each. */
    void (*bound_without)(ock_trial *trial, const size_t *listed, size_t count, double *bounds);
} ock_trial_kernels;

OCK_ISA_DECLARE(const ock_trial_kernels, ock_trials);

/* Opens and fits a trial of the columns that are in, followed by the free ones. After a failure the
 * outcome is OCK_SINGULAR. */
ock_trial_outcome ock_trial_fit_node(ock_tree *tree, const ock_working_rows *rows,
                                     const ock_trial_point *from, double ceiling, ock_trial *trial);

/* For a bounded trial: finds a quadratic loss + |R b - response|² that lies under the deviance of
 * all coefficients b whose deviance is under the ceiling. It returns the loss, or NaN if there is
 * none, and leaves R in the trial's root and the response in its score. O(n order²). */
typedef double ock_minorant_finder(ock_trial *trial, double ceiling);
OCK_ISA_DECLARE(ock_minorant_finder, ock_find_minorant);

/* The loss, less what rounding may have added to it. */
static inline double ock_trial_safe(const ock_trial *trial, double loss)
{
    const ock_working_rows *rows = trial->point.rows;
    return loss - rows->blur * (trial->loss + 10 * rows->weight / (double)rows->count);
}

#endif
