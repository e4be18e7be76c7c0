/* The average of a method's fitted functions over replicates, which splits its risk into bias and
 * variance (Geman, Bienenstock and Doursat 1992). */
#ifndef OCK_STUDY_SWEEP_AVERAGE_H
#define OCK_STUDY_SWEEP_AVERAGE_H

#include "study/sweep/population.h"

typedef enum {
    OCK_AVERAGE_NOTHING,      /* each replicate has a truth of its own */
    OCK_AVERAGE_COEFFICIENTS, /* the risk is that of the linear predictor */
    OCK_AVERAGE_CURVE,        /* the mean response at each probe, with its spread */
    OCK_AVERAGE_PROBABILITIES /* their errors at each probe */
} ock_average_kind;

ock_average_kind ock_average_kind_of(const ock_sweep_cell *cell);

typedef struct {
    const ock_population *population;
    ock_average_kind kind;
    size_t count;
    size_t length;   /* of `values` */
    double *values;  /* the sums of the slopes and intercept; the means and squares; or the sums */
    double *scratch; /* by probe */
    double probe_risk; /* of probabilities: the sum of the fits' risks at the probes */
} ock_average;

/* Probabilities need the population's probes. The arena records a failure. */
ock_average ock_average_start(const ock_population *population, ock_arena *arena);

/* O(size), or O(probes size). Of probabilities it returns the risk at the probes, which the caller
 * adds to `probe_risk` in order of replicate; else 0. */
double ock_average_add(ock_average *average, const ock_model *model);

/* Probabilities are summed exactly, so that any rank may sum any of the fits. This appends the sums
 * and clears them, and the next adds such sums in. */
void ock_average_hand_over(ock_average *average, ock_buffer *report);
void ock_average_take_over(ock_average *average, ock_reader *report);

/* See saved.h. */
void ock_average_save(const ock_average *average, ock_buffer *saved);
void ock_average_load(ock_average *average, ock_reader *saved);

/* The part of the mean risk that the average function has too. Call it once, after the last add. */
double ock_average_bias2(ock_average *average, double mean_risk);

/* Of a curve: where 95% of the fits lie at one of the band's points. */
typedef struct {
    double x, truth, mean, lower, upper;
} ock_band;

ock_band ock_average_band(const ock_average *average, size_t point);

#endif
