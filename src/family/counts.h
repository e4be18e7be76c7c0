/* What the families of counts share: a log link. */
#ifndef OCK_FAMILY_COUNTS_H
#define OCK_FAMILY_COUNTS_H

#include "family/family.h"

/* Linear predictors are held within this of 0, so that no mean overflows or vanishes. */
#define OCK_LARGEST_LOG_MEAN 600.0

/* For simulation. A mean stops at about 1e9, up to which quantiles are quick to find. */
double ock_draw_count(double linear, double theta, double uniform);

const char *ock_check_count(double response);

/* The log of the total count over the total exposure. */
void ock_log_rate(const ock_targets *targets, double *level);

#endif
