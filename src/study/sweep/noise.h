/* The distributions of a gaussian sweep's noise. Each has mean 0 and variance 1. */
#ifndef OCK_STUDY_SWEEP_NOISE_H
#define OCK_STUDY_SWEEP_NOISE_H

#include "base/random.h"

typedef struct {
    enum { OCK_NOISE_NORMAL, OCK_NOISE_T, OCK_NOISE_SKEWED, OCK_NOISE_HETEROSCEDASTIC } kind;
    double df; /* of t; above 2 */
} ock_noise_law;

/* Replaces standard normal `values` by draws from the law. Heteroscedastic noise has the standard
 * deviation |column| / spread, where `spread` is the column's root mean square. */
void ock_shape_noise(ock_noise_law law, const double *column, double spread, ock_random *random,
                     size_t count, double *values);

#endif
