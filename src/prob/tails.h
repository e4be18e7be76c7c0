/* Tails and quantiles of the distributions that tests use. The logs stay accurate far below the
 * smallest double. A NaN argument gives NaN. Any thread may call these. */
#ifndef OCK_PROB_TAILS_H
#define OCK_PROB_TAILS_H

/* log P(|Z| > |z|). */
double ock_normal_log_p(double z);
/* Its inverse. */
double ock_normal_deviate(double log_p);
/* log P(|T| > |t|). With infinite `df` it is the normal's; NaN unless df > 0. */
double ock_t_log_p(double t, double df);
/* log P(X > x). */
double ock_chi_squared_log_p(double x, double df);
double ock_f_log_p(double x, double numerator_df, double denominator_df);

/* Each is the value that is exceeded with probability `upper`. */
double ock_normal_quantile(double upper);
double ock_t_quantile(double upper, double df);
double ock_beta_quantile(double upper, double a, double b);

/* The least count with a cumulative probability of `lower`, in a negative binomial distribution of
 * shape `theta` or, where that is infinite, a Poisson one. */
double ock_count_quantile(double lower, double mean, double theta);

#endif
