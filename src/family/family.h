/* A family: the loss of a response as a function of the linear predictor. Each is one file of this
 * folder and one line of registry.c. Methods ask for its traits, never for its name. */
#ifndef OCK_FAMILY_FAMILY_H
#define OCK_FAMILY_FAMILY_H

#include "base/arena.h"

/* What a model is fitted to, by position in a sample. An array that does not apply is NULL. */
typedef struct {
    size_t rows;
    const double *response; /* a number, a share of trials, a class from 0, or a time */
    const double *weights;  /* with trials, they are already multiplied by them */
    const double *offset;   /* callers add it to the linear predictor that they pass */
    const double *trials, *status, *strata;
    size_t classes;       /* 0 unless each class has a linear predictor */
    bool breslow;         /* tied times are treated as Breslow does, not as Efron does */
    double theta;         /* the shape, in a family with `fit_theta` */
    double held_theta;    /* unless 0, `fit_theta` gives this */
    const void *prepared; /* the family's own */
} ock_targets;

/* -2 log-likelihood = loss + constant, in a family without a dispersion. */
typedef struct {
    double constant;
    double observations; /* the n of the criteria */
} ock_likelihood_terms;

/* The loss is the deviance, or twice another negative log-likelihood. An array "by predictor" has
 * an entry for each row, and with classes one such block for each class. */
typedef const struct ock_family {
    const char *name;
    const char *model_name;            /* as in "a logistic model" */
    const char *loss_name, *link_name; /* such as "deviance" and "logit" */
    bool quadratic;                    /* the loss is a weighted RSS, with a variance to estimate */
    bool binary;                       /* the response is 0 or 1 */
    bool canonical;       /* the link is the canonical logit or log, and there is one predictor */
    bool by_class;        /* each class has a linear predictor */
    bool shift_invariant; /* the loss ignores a constant, so there is no intercept */
    bool survival; /* the response is a time, with a status; rows are compared within risk sets */
    bool can_overdisperse; /* canonical, and real data often exceeds the variance of its law */
    const struct ock_family *with_trials; /* NULL, or its form for events out of several trials */
    size_t state_size; /* numbers for each predictor that `hessian_apply` needs of `evaluate` */

    /* Optional. NULL for a response that the family takes; else what a response must be. */
    const char *(*check_response)(double response);
    /* Optional. Sets `prepared` and a first `theta`. The arena records a failure. */
    void (*prepare)(ock_targets *targets, ock_arena *arena);
    /* The intercept, or each class's, of the model without columns. With an offset it may be only
     * a start for Newton's method. */
    void (*null_fit)(const ock_targets *targets, double *levels);
    /* Returns the loss. `residuals` gets the gradient of -loss/2 by predictor. `curvatures` gets
     * the diagonal of the Hessian of loss/2, or a diagonal matrix that lies above that Hessian,
     * and then the state. `residuals` may be `linear`. */
    double (*evaluate)(const ock_targets *targets, const double *linear, double *residuals,
                       double *curvatures);
    /* The mean response, in a family that is not `by_class`; for survival, the relative risk. */
    double (*mean)(double linear);
    /* Needed unless the loss is -2 log-likelihood itself and each row is an observation. */
    ock_likelihood_terms (*likelihood_terms)(const ock_targets *targets);

    /* A family whose Hessian is not diagonal has these two. Without them the loss is a sum over the
     * rows, and a slice of the targets may be evaluated alone. */
    void (*hessian_apply)(const ock_targets *targets, const double *curvatures, const double *in,
                          double *out);
    /* How many rows gain for ever as the predictors move along `direction`; 0 if any loses. Changes
     * of up to `tolerance` count as none. */
    size_t (*count_separated)(const ock_targets *targets, const double *direction,
                              double tolerance);

    /* For Firth's fit, so needed by a loss that is a sum over rows and is not quadratic. Turns each
     * linear predictor into the derivative of its row's log curvature. */
    void (*curvature_slopes)(const ock_targets *targets, double *linear);
    /* Optional. The curvatures that standard errors use, where those are not the Hessian's. */
    void (*expected_curvatures)(const ock_targets *targets, const double *linear,
                                double *curvatures);
    /* Optional. The `theta` of least loss at these predictors. */
    double (*fit_theta)(const ock_targets *targets, const double *linear);
    /* For simulation, in a family that is not quadratic: the response that a uniform number stands
     * for. `linear` is one row's predictor; `law` has only `rows`, `classes` and `theta`. */
    double (*draw)(const ock_targets *law, const double *linear, double uniform);
    /* Optional. The variance of the noise, where the response is a function of the predictor plus
     * noise. */
    double latent_variance;
    /* For survival: the log cumulative hazard, at each row's time and in its stratum, of a row
     * whose predictor is 0. `curvatures` are those that `evaluate` gave. */
    void (*log_baseline)(const ock_targets *targets, const double *linear, const double *curvatures,
                         double *logs);
} * ock_family;

extern const struct ock_family ock_gaussian, ock_binomial, ock_binomial_counts, ock_poisson,
    ock_negbin, ock_multinomial, ock_cox;

#define OCK_GAUSSIAN (&ock_gaussian)
#define OCK_BINOMIAL (&ock_binomial)

/* All families, ending in NULL. */
extern const ock_family ock_families[];

/* NULL if there is no such family. */
ock_family ock_family_named(const char *name);

/* The words of --family: "auto" and then the names, ending in NULL. */
extern const char *const ock_family_words[];
/* NULL for "auto". */
ock_family ock_family_of_word(int word);
int ock_family_word(ock_family family);

static inline bool ock_is_by_row(ock_family family)
{
    return !family->hessian_apply;
}

/* Firth's fit stands in where the likelihood has no maximum. Only least squares lacks it. */
static inline bool ock_has_firth(ock_family family)
{
    return family->curvature_slopes || !ock_is_by_row(family);
}

/* The linear predictors of one row. */
static inline size_t ock_predictors(size_t classes)
{
    return classes > 0 ? classes : 1;
}

/* The room that `evaluate` needs for its curvatures. */
static inline size_t ock_curvature_size(ock_family family, const ock_targets *targets)
{
    return targets->rows * ock_predictors(targets->classes) * (1 + family->state_size);
}

static inline double ock_target_weight(const ock_targets *targets, size_t row)
{
    return targets->weights ? targets->weights[row] : 1;
}

/* The Hessian of loss/2 times `in`, by predictor, for any family. `out` may not be `in`. */
void ock_hessian_apply(ock_family family, const ock_targets *targets, const double *curvatures,
                       const double *in, double *out);

/* Some rows of the targets of a family that is a sum over rows. What such a family prepares is a
 * number for each row. */
ock_targets ock_targets_slice(const ock_targets *targets, size_t start, size_t count);

/* The weighted mean of an array by row; 0 of NULL. */
double ock_targets_mean(const ock_targets *targets, const double *values);

#endif
