/* Corrections for multiple testing, as in R's p.adjust. */
#ifndef OCK_PROB_CORRECTIONS_H
#define OCK_PROB_CORRECTIONS_H

#include <stddef.h>

#include "base/error.h"

typedef enum { OCK_BONFERRONI, OCK_HOLM, OCK_BH, OCK_BY, OCK_UNCORRECTED } ock_correction;

/* In the order of the enum, ending in NULL. */
extern const char *const ock_correction_names[];

/* The logs of the adjusted p-values, from the logs of the raw ones; the arrays may be the same.
 * A NaN stays NaN and is not counted as a test. O(count log count). */
ock_status ock_correct(ock_correction correction, size_t count, const double *log_p,
                       double *log_adjusted, ock_error *error);

/* The same for the `count` smallest of `tests` p-values. The others are taken as 1, as by the
 * argument n of p.adjust, so a step-up correction may come out too large but never too small. */
ock_status ock_correct_smallest(ock_correction correction, size_t tests, size_t count,
                                const double *log_p, double *log_adjusted, ock_error *error);

#endif
