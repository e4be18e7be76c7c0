/* What a result's job and family are called in prose. */
#ifndef OCK_REPORT_WORDING_H
#define OCK_REPORT_WORDING_H

#include "table/result.h"

/* An option's value in the recorded job, as it is written there; NULL if it is not in use. */
const char *ock_recorded_option(const ock_result *result, const char *name, ock_arena *arena);

/* Of the result's intervals. */
double ock_coverage_percent(const ock_result *result);

/* What the exponential of a coefficient is, such as "odds ratio"; NULL in a linear model. */
const char *ock_ratio_name(const ock_result *result);

#endif
