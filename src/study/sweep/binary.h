/* Expected errors of logistic probabilities whose linear predictors are jointly normal. */
#ifndef OCK_STUDY_SWEEP_BINARY_H
#define OCK_STUDY_SWEEP_BINARY_H

/* E p(1 - p), where the log-odds of p have this mean and variance. */
double ock_binary_noise(double mean, double variance);

/* The mean of log-odds of this variance at which E p is `share`. */
double ock_binary_level(double share, double variance);

typedef struct {
    double true_variance;              /* of the true log-odds */
    double mean, variance, covariance; /* of the fitted log-odds */
    double true_mean;
} ock_log_odds;

/* E (fitted probability - true probability)². */
double ock_binary_risk(ock_log_odds odds);

#endif
