/* A population's true coefficients: given, in a pattern, or drawn. */
#ifndef OCK_STUDY_SWEEP_TRUTH_H
#define OCK_STUDY_SWEEP_TRUTH_H

#include "study/sweep/population.h"

/* Fills `beta`, which is the population's own, and `is_true`. Both start as zeros. */
ock_status ock_truth_set(const ock_population *population, double *beta, bool *is_true,
                         ock_error *error);

/* Of x'(slopes - scale beta) and x'beta.  */
typedef struct {
    double variance, covariance;
} ock_joint_moments;

/* Over normal columns. One running sum stands for all earlier columns. O(p). */
ock_joint_moments ock_moments_of_gap(const ock_population *population, const ock_model *model,
                                     double scale);

#endif
