/* A normal or chi variable that is known to lie in some intervals. */
#ifndef OCK_PROB_TRUNCATED_H
#define OCK_PROB_TRUNCATED_H

#include <stddef.h>

typedef struct {
    double from, to;
} ock_interval;

/* The law of x, where scale (x - mean) is standard normal or, if `width` is not 0, chi with that
 * many degrees of freedom. */
typedef struct {
    double mean, scale;
    size_t width;
} ock_law;

/* The log probability of some disjoint intervals. It stays accurate far into either tail. */
double ock_log_mass(ock_law law, const ock_interval *intervals, size_t count);

/* log(exp(a) + exp(b)). */
double ock_log_sum(double a, double b);

/* The value that a chi variable exceeds with this log probability. */
double ock_chi_quantile(double log_p, double df);

#endif
