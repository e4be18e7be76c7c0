/* The loss of some columns of a sample, in any family, as an objective for Newton's method. */
#ifndef OCK_MODEL_LIKELIHOOD_H
#define OCK_MODEL_LIKELIHOOD_H

#include "data/sample.h"
#include "model/path.h"
#include "solve/objective.h"

/* Coefficients refer to working columns: a constant 1, then each column centred and scaled to a
 * mean square of 1. With a `basis` B those are multiplied by B⁻¹, which makes them orthogonal.
 * Last, `shifts` are taken from them. With classes, each but the first has a block of coefficients.
 */
typedef struct {
    ock_objective base;
    const ock_sample *sample;
    ock_family family;
    ock_targets targets;
    size_t width; /* the columns and the constant */
    size_t *columns;
    double *centres, *scales;
    const double *basis; /* NULL, or upper triangular of width - 1, with a stride of `width` */

    /* The caller may set these two. */
    /* The Cholesky factor of the information at the point to be evaluated. The derivatives are then
     * those of Firth's pseudo-data (Heinze and Schemper 2002). */
    const double *leverage_root;
    bool expected; /* the information is the one for standard errors */

    size_t team, tile_rows;
    double *shifts;         /* by working column; at first 0 */
    double *linear, *trial; /* by predictor, offset included: accepted, and last evaluated */
    double *tiles;          /* all the working columns, where they are kept; else NULL */
    const struct ock_sparse_rows *sparse; /* the same without their zeros, or NULL */
    double *scratch;                      /* by thread */
} ock_likelihood;

/* Sets the members up to `basis`, for those of the ascending columns that vary. NULL stands for the
 * first `count`. */
ock_status ock_likelihood_standardise(const ock_sample *sample, const size_t *columns, size_t count,
                                      int threads, ock_arena *arena, ock_likelihood *likelihood,
                                      ock_error *error);

/* Leaves out the aliased columns, and sets the `basis` of the others. */
ock_status ock_likelihood_orthogonalise(ock_likelihood *likelihood, int threads, ock_arena *arena,
                                        ock_error *error);

/* Sets the other members. An evaluation then takes O(n order²) time. Memory is O(n + order²), and
 * O(n order) in a family that is not a sum over rows. */
ock_status ock_likelihood_prepare(ock_likelihood *likelihood, int threads, ock_arena *arena,
                                  ock_error *error);

static inline size_t ock_likelihood_blocks(const ock_likelihood *likelihood)
{
    return likelihood->targets.classes > 0 ? likelihood->targets.classes - 1 : 1;
}

/* The linear predictors of some coefficients, by predictor and without the offset. */
void ock_likelihood_linear(const ock_likelihood *likelihood, const double *coefficients,
                           double *linear);

/* Between working coefficients and a model's level and slopes. A model that is read may lack some
 * columns or have others. One that is written must have room for width - 1. */
void ock_likelihood_read_model(const ock_likelihood *likelihood, const ock_model *model,
                               double *coefficients);
void ock_likelihood_write_model(const ock_likelihood *likelihood, const double *coefficients,
                                ock_model *model);

/* Turns the Cholesky factor of the information into that about a model's level and slopes. Its
 * diagonal is not negative. */
void ock_likelihood_write_information(const ock_likelihood *likelihood, const double *root,
                                      double *information);

/* Adds X' diag(curvatures) X to the upper triangle of `information`, and to a few entries below it.
 * `scratch` has room for three columns of `count` rows. It beats BLAS on few columns. */
void ock_add_information(size_t order, const double *const *columns, size_t count,
                         const double *curvatures, double *scratch, double *information);

#endif
