/* Information criteria. Smaller is better. */
#ifndef OCK_MODEL_CRITERIA_H
#define OCK_MODEL_CRITERIA_H

#include "data/sample.h"

/* OCK_CV is a way to choose but has no formula. Tables show the criteria before it. OCK_GCV
 * is scored as n times the log of generalised cross-validation, plus a constant. */
typedef enum {
    OCK_AIC,
    OCK_AICC,
    OCK_KIC,
    OCK_BIC,
    OCK_MDL,
    OCK_RIC,
    OCK_EBIC,
    OCK_CV,
    OCK_GCV
} ock_criterion;

typedef enum { OCK_SCALE_DEVIANCE, OCK_SCALE_NLL, OCK_SCALE_CP } ock_scale;

/* In the order of the enums, ending in NULL. */
extern const char *const ock_criterion_names[];
extern const char *const ock_scale_names[];

/* What the criteria need to know of a sample. */
typedef struct ock_scorer {
    ock_family family;
    ock_scale scale;
    double n, p;        /* the observations, and the candidate columns */
    double blocks;      /* the coefficients of one column: 1, or the classes less 1 */
    double constant;    /* -2 log-likelihood less the loss, where there is no variance */
    double log_weights; /* Σ log w, as in R's logLik for lm */
    double variance;    /* σ̂² of the model with all candidates, on the cp scale */
    double least_loss;  /* a smaller RSS is rounding error, and is scored as this */
} ock_scorer;

/* The cp scale fits the model with all candidates, and is refused where that cannot be done. */
ock_status ock_scorer_of(const ock_sample *sample, ock_scale scale, int threads, ock_scorer *scorer,
                         ock_error *error);

double ock_negative_log_likelihood(const ock_scorer *scorer, double loss);

/* Of a model with `k` coefficients besides the intercept, in each class that has any. Never NaN or
 * minus infinity; infinity for a saturated linear model, and for aicc where it is undefined. It
 * rises with the loss. */
double ock_score(const ock_scorer *scorer, ock_criterion criterion, double loss, double k);

/* The loss at which a model with `k` coefficients would have this score. */
double ock_loss_at_score(const ock_scorer *scorer, ock_criterion criterion, double score, double k);

/* How far above the best score a model is still called near it. */
double ock_near_margin(const ock_scorer *scorer);

#endif
