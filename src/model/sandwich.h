/* Covariances that hold when the model's variance is wrong, or rows come in dependent clusters
 * (White 1980; Liang and Zeger 1986), and each row's influence on a fit. */
#ifndef OCK_MODEL_SANDWICH_H
#define OCK_MODEL_SANDWICH_H

#include "model/inference.h"

/* Numbers the distinct values of `ids`, which are by row, in `cluster_of`, which is by position. */
ock_status ock_number_clusters(const ock_sample *sample, const double *ids, size_t *cluster_of,
                               size_t *count, ock_error *error);

typedef struct {
    size_t count;
    const size_t *of; /* by position; NULL where each row stands alone */
} ock_clusters;

/* Without clusters it is HC3 (MacKinnon and White 1985), or HC0 where the family has no leverages.
 * With G of them it is HC0 times G/(G - 1), and in a linear model also (n - 1)/(n - k - 1);
 * survival takes no factor. A row of leverage 1 adds nothing. O(n size²). */
ock_status ock_sandwich_of(const ock_sample *sample, const ock_model *model,
                           const double *information, ock_clusters clusters, ock_arena *arena,
                           ock_covariance *covariance, ock_error *error);

/* By position, in a family that is a sum over rows. */
typedef struct {
    double *linear;
    double *pearson, *deviance; /* residuals, times the root of the weight */
    double *leverages;
} ock_influence;

ock_status ock_influence_of(const ock_sample *sample, const ock_model *model,
                            const double *information, int threads, ock_arena *arena,
                            ock_influence *influence, ock_error *error);

/* Wald's chi-squared for the `count` coefficients at `places` in the covariance; NaN if their
 * covariance is singular. */
ock_status ock_wald_statistic(const ock_covariance *covariance, const size_t *places,
                              const double *estimates, size_t count, double *statistic,
                              ock_error *error);

#endif
