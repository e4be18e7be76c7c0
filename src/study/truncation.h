/* A test and an interval for a statistic that was only seen because it fell in some set (Lee, Sun,
 * Sun and Taylor 2016). The set is unknown, but one can ask whether any value lies in it. */
#ifndef OCK_STUDY_TRUNCATION_H
#define OCK_STUDY_TRUNCATION_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* One statistic asks about at most this many values. */
enum { OCK_MOST_PROBES = 80 };

typedef struct {
    double value; /* an estimate over its standard error, or the length of several such */
    size_t width; /* 0 for one estimate; else how many */
    double df;    /* of the variance that scaled it; infinite if that is known */
    double level; /* the interval covers 1 - level */
    /* Whether the set holds `value`. It must hold the observed one. */
    ock_status (*holds)(void *context, double value, bool *answer, ock_error *error);
    void *context;
} ock_truncated;

typedef struct {
    double log_p;        /* against a mean of 0; for one estimate, twice the smaller tail */
    double lower, upper; /* for the mean of one estimate, in standard errors; else NaN */
    size_t probes;
} ock_conditional;

/* The set is taken to have no gap or piece between two neighbouring probes that agree. Whatever was
 * not probed counts against significance, so a p-value below 1e-15 is only an upper bound. */
ock_status ock_condition(const ock_truncated *statistic, ock_conditional *found, ock_error *error);

#endif
