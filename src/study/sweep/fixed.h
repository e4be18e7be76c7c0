/* A population that consists of the rows of the user's own design. */
#ifndef OCK_STUDY_SWEEP_FIXED_H
#define OCK_STUDY_SWEEP_FIXED_H

#include "study/sweep/population.h"

/* The variance of the rows' signals, which it leaves in `signal`. */
double ock_fixed_variance(const ock_fixed_columns *fixed, const double *beta, double *signal);

/* From the population's beta, sets the signal and the probes, whose response `truth` is left as the
 * rows' signals. */
ock_status ock_fixed_lay_out(ock_population *population, double **truth, ock_arena *arena,
                             ock_error *error);

/* Sets the intercept, or the rate of censoring, that gives the rows the cell's mean or censored
 * share. Needs sigma. */
void ock_fixed_settle_level(ock_population *population);

#endif
