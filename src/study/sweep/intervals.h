/* The confidence intervals of one fit in a sweep, and what they aim at. */
#ifndef OCK_STUDY_SWEEP_INTERVALS_H
#define OCK_STUDY_SWEEP_INTERVALS_H

#include "study/sweep/population.h"
#include "study/tune.h"

/* How a method makes them. Zeroed, it makes none. */
typedef struct {
    enum { OCK_NO_INTERVALS, OCK_WALD_INTERVALS, OCK_SELECTIVE_INTERVALS } kind;
    double level;
    bool robust, allows_overdispersion; /* of Wald's */
    const ock_selector *rerun;          /* of selective ones: the search, and its choice */
    ock_choice choice;
} ock_interval_rule;

typedef struct {
    double se, lower, upper, target;
} ock_slope_interval;

/* The last quantile of t that was needed, as most fits of a cell share it. */
typedef struct {
    double level, df, value;
} ock_quantile_cache;

typedef struct {
    const ock_population *population;
    const ock_sample *sample;
    const ock_model *model;
    const double *information; /* the model's, or NULL */
    ock_quantile_cache *quantile;
} ock_sweep_fit;

/* One for each of the model's slopes, or NULL if this fit has none, as when it is separated. The
 * target is the true slope or, if a linear model omits part of the signal, the slope that it would
 * have without noise. */
ock_status ock_sweep_intervals(const ock_interval_rule *rule, const ock_sweep_fit *fit,
                               ock_arena *arena, ock_slope_interval **intervals, ock_error *error);

#endif
