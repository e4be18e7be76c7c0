/* The logarithm of the gamma function, and its relatives. */
#ifndef OCK_PROB_GAMMA_H
#define OCK_PROB_GAMMA_H

double ock_log_gamma(double x);
double ock_digamma(double x);

/* The log of the number of ways to choose k of n. */
double ock_log_choose(double n, double k);

#endif
