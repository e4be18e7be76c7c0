/* The population behind one cell of a sweep: how rows are drawn, and how wrong a model is on it. */
#ifndef OCK_STUDY_SWEEP_POPULATION_H
#define OCK_STUDY_SWEEP_POPULATION_H

#include "base/names.h"
#include "base/random.h"
#include "data/sample.h"
#include "model/classify.h"
#include "study/sweep/noise.h"

/* The beta-types 1, 2, 3 and 5 of Hastie, Tibshirani and Tibshirani (2020), and two that are drawn
 * anew for each replicate. */
typedef enum {
    OCK_SPACED,
    OCK_FIRST,
    OCK_DECREASING,
    OCK_DECAYING,
    OCK_FIXED_PATTERNS,
    OCK_RANDOM_SIGNS = OCK_FIXED_PATTERNS,
    OCK_RANDOM_NORMAL,
    OCK_PATTERNS
} ock_pattern;

extern const char *const ock_pattern_names[OCK_PATTERNS];
extern const char *const ock_pattern_numbers[OCK_FIXED_PATTERNS];

/* The user's own columns, centred and column-major. */
typedef struct ock_fixed_columns {
    size_t n, p;
    const double *x;
    const double *spreads; /* their standard deviations */
    const char *const *names;
} ock_fixed_columns;

/* The axes whose values the tables give as text. */
enum {
    OCK_COEFFICIENTS_AXIS,
    OCK_CORRELATION_AXIS,
    OCK_NOISE_AXIS,
    OCK_FAMILY_AXIS,
    OCK_LABELLED_AXES
};

/* Columns are normal, unless they are fixed. With a curve they are the polynomials of degree 1 to p
 * in one variable, and `nonzero` is the true degree. */
typedef struct {
    ock_family family;
    size_t n, p, nonzero;
    double rho;
    double snr, sigma; /* one is NaN, and follows from the other */
    ock_pattern pattern;
    ock_numbers curve; /* the true polynomial's coefficients, from the constant up; or none */
    double mean;       /* of a binary response or a count */
    double censoring;  /* the expected share of censored times */
    double theta;      /* in a family that has one */
    size_t classes;    /* 0 unless each has a predictor */
    size_t block;      /* so many adjacent columns have correlation rho; with 0, it is rho^|i-j| */
    ock_noise_law noise_law;
    ock_numbers coefficients;       /* the first slopes, in place of the pattern; or none */
    const ock_fixed_columns *fixed; /* or NULL */
    size_t places[OCK_LABELLED_AXES];
    ock_random truth_stream; /* for a pattern that is drawn */
} ock_sweep_cell;

static inline bool ock_draws_truth(const ock_sweep_cell *cell)
{
    return cell->pattern >= OCK_FIXED_PATTERNS && cell->nonzero > 0;
}

/* Room for one draw of n rows. */
typedef struct {
    double *x, *y, *status, *linear;
    ock_dataset data;
} ock_draw;

ock_status ock_draw_make(const ock_sweep_cell *cell, ock_arena *arena, ock_draw *draw,
                         ock_error *error);

enum { OCK_CURVE_NODES = 64, OCK_BAND_POINTS = 101, OCK_BINARY_PROBES = 2048 };

/* Fixed rows at which fits are compared with the truth and with each other. */
typedef struct {
    ock_dataset data; /* its response is the true mean; with classes, a block for each */
    const double *weights;
    const double *x; /* a curve's quadrature nodes, then its band's points, which weigh nothing */
} ock_probes;

typedef struct {
    ock_sweep_cell cell; /* with both snr and sigma */
    double signal;       /* the variance of the true linear predictor */
    double noise;        /* the error of the true mean */
    double null_risk;
    double level;           /* the true intercept */
    double censoring_level; /* the log of the hazard of censoring */
    const bool *is_true;    /* by column */
    const double *beta;     /* NULL for a curve */
    size_t nonzero_slopes;  /* in beta, where a decaying pattern has more than its true terms */
    const double *basis;    /* a curve's n rows, which are the same in every draw */
    const double
        *fixed_signal;   /* at a curve's or a design's rows; with classes, a block for each */
    double first_spread; /* the root mean square of the first column */
    ock_probes probes;   /* a curve or a design has them from the start */
} ock_population;

/* O(p); O(n p²) for a curve, and O(n nonzero + p) for a design. */
ock_status ock_population_make(const ock_sweep_cell *cell, ock_arena *arena,
                               ock_population *population, ock_error *error);

/* Gives a population of classes its probes, unless it has some: random rows. With more than one
 * predictor to a row it needs them for its risks and noise. */
ock_status ock_population_draw_probes(ock_population *population, uint64_t seed, ock_arena *arena,
                                      ock_error *error);

/* On the scale of the linear predictor; NaN with classes. Not for a curve. */
double ock_true_slope(const ock_population *population, size_t column);

void ock_population_draw(const ock_population *population, ock_random *random, ock_draw *draw);

/* The mean squared distance between the model's probabilities or linear predictor and the true
 * ones. O(p), or with probes O(probes size classes). NaN if memory has run out. */
double ock_population_risk(const ock_population *population, const ock_model *model);

/* The model's probabilities or linear predictor at the first `count` probes; with classes, a block
 * for each. */
void ock_population_probe(const ock_population *population, const ock_model *model, size_t count,
                          double *means);

#endif
