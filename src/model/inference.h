/* Unpenalised fits of any family, and how well the data determine their coefficients.
 *
 * A model's "information" here is the upper triangular T, column-major and of order size + 1, for
 * which T'T is the information about its level and then its slopes, at an error variance of 1.
 * With classes it has such a block for each but the first. */
#ifndef OCK_MODEL_INFERENCE_H
#define OCK_MODEL_INFERENCE_H

#include "data/sample.h"
#include "model/covariance.h"
#include "model/dispersion.h"

static inline size_t ock_information_order(const ock_model *model)
{
    return (model->size + 1) * (model->classes > 0 ? model->classes - 1 : 1);
}

/* Appends the fit of `count` ascending columns (NULL for the first `count`), less aliased ones, at
 * position 0, and sets the path's information to its. A separated model keeps its flag and its
 * limiting loss, but gets Firth's coefficients. */
ock_status ock_estimate_model(const ock_sample *sample, const size_t *columns, size_t count,
                              int threads, ock_path *path, ock_error *error);

/* The same for all columns. It heeds a request to stop, whereas that one goes on, so that a stopped
 * search can still report its best model. */
ock_status ock_estimate_full_model(const ock_sample *sample, int threads, ock_path *path,
                                   ock_error *error);

/* Gives a separated, unpenalised model Firth's coefficients, since its own are as large as the
 * solver happened to make them and are no basis for predictions. Leaves any other model alone. */
ock_status ock_firth_if_separated(const ock_sample *sample, ock_model *model, ock_error *error);

/* A saturated linear model's variance and root are NaN. `inflations` gets each slope's variance
 * inflation factor, unless there are classes. O(size³). */
ock_status ock_covariance_of(const ock_sample *sample, const ock_model *model,
                             const double *information, ock_arena *arena,
                             ock_covariance *covariance, double *inflations, ock_error *error);

/* Makes it that of a quasi-likelihood fit. */
ock_status ock_covariance_widen(ock_covariance *covariance, ock_dispersion dispersion,
                                ock_arena *arena, ock_error *error);

/* The standard errors of the intercept and then the slopes, block by block. O(size²). */
ock_status ock_standard_errors(const ock_covariance *covariance, const ock_model *model,
                               double *errors, ock_error *error);

/* The condition number of the model's columns, centred and scaled to length 1 under the weights of
 * its fit; NaN if it has none. */
ock_status ock_collinearity(const ock_model *model, const double *information, double *condition,
                            ock_error *error);

/* Of a linear model: the hat matrix's diagonal, by position. O(n size²). */
ock_status ock_leverages(const ock_sample *sample, const ock_model *model,
                         const double *information, int threads, double *leverages,
                         ock_error *error);

#endif
