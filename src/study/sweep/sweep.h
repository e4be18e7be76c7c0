/* A simulation sweep: every method on the same draws from each cell's population. */
#ifndef OCK_STUDY_SWEEP_SWEEP_H
#define OCK_STUDY_SWEEP_SWEEP_H

#include "select/screen.h"
#include "study/sweep/intervals.h"
#include "study/tune.h"
#include "table/result.h"

typedef enum {
    OCK_BY_CHOICE,     /* a criterion or resampling */
    OCK_BY_VALIDATION, /* the least loss on n fresh rows */
    OCK_BY_ORACLE,     /* the least true risk */
    OCK_BY_TESTS       /* screening: there is no selector */
} ock_tuner;

/* A method as it is set up for one shape of data. */
typedef struct {
    const char *refusal; /* NULL, or why it cannot run on that shape */
    const ock_selector *selector;
    ock_tuner tuner;
    ock_choice choice;
    ock_testing testing;
    ock_interval_rule intervals;
    const char *tune; /* for the tables; NULL if there is nothing to tune */
    bool proves;      /* its models can be OCK_UNPROVED */
    /* Of a linear lasso whose whole path is wanted. Its selector does not relax, so that one path
     * serves the methods with the same `lasso_path`, which is otherwise 0. */
    size_t lasso_path;
    bool relaxes;
    double seconds; /* the estimate for one fit */
} ock_sweep_method;

/* A Monte Carlo standard error that every method is to reach in each cell. */
typedef struct {
    double se;           /* 0 if there is no target */
    const char *measure; /* a column of `cells`, as is the next */
    const char *measure_se;
    bool is_share;
} ock_target;

typedef struct {
    size_t cell_count, method_count;
    size_t replicates, most_replicates; /* of a cell; they differ only under a target */
    ock_target target;
    const ock_sweep_cell *cells;
    const char *const *labels, *const *entries; /* by method: its name, and how the job lists it */
    const ock_sweep_method *const *methods;     /* by cell, then by method */
    uint64_t seed;
    /* Which tables anyone will see. Only a result that keeps its replicates can be extended. */
    bool keeps_replicates, keeps_slopes, keeps_estimates;
    size_t kept_replicate; /* whose rows are kept, counted from 1; or 0 */
    ock_names
        axis_labels[OCK_LABELLED_AXES]; /* by a cell's place; none if an axis does not apply */
} ock_sweep;

static inline ock_random ock_training_stream(const ock_sweep *sweep, size_t replicate)
{
    return ock_random_stream(sweep->seed, "sweep", replicate);
}

/* A replicate's population, which is its whole cell's unless the truth is drawn anew. */
static inline ock_status ock_sweep_population(const ock_sweep *sweep, size_t cell, size_t replicate,
                                              ock_arena *arena, ock_population *population,
                                              ock_error *error)
{
    ock_sweep_cell own = sweep->cells[cell];
    own.truth_stream = ock_random_stream(sweep->seed, "sweep truth", replicate);
    return ock_population_make(&own, arena, population, error);
}

/* Collective. Adds to rank 0's result the tables `cells`, `replicates`, `slopes` or for curves
 * `bands`, and perhaps `estimates` and `data`. Memory does not grow with the number of replicates.
 *
 * `earlier` is NULL, or on rank 0 the result of a sweep that this one extends: see stored.h. Its
 * fits are not made again, and the tables are bit for bit those of a run without it. */
ock_status ock_sweep_run(const ock_sweep *sweep, const ock_result *earlier, ock_executor *executor,
                         ock_result *result, ock_error *error);

#endif
