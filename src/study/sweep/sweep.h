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
} ock_contender;

typedef struct {
    size_t cell_count, method_count, replicates;
    const ock_sweep_cell *cells;
    const char *const *labels;              /* by method */
    const ock_contender *const *contenders; /* by cell, then by method */
    uint64_t seed;
    bool keeps_estimates;
    size_t kept_replicate; /* whose rows are kept, counted from 1; or 0 */
    ock_names
        axis_labels[OCK_LABELLED_AXES]; /* by a cell's place; none if an axis does not apply */
} ock_sweep;

static inline ock_random ock_training_stream(const ock_sweep *sweep, size_t replicate)
{
    return ock_random_stream(sweep->seed, "sweep", replicate);
}

/* Collective. Adds to rank 0's result the tables `cells`, `replicates`, `slopes` or for curves
 * `bands`, and perhaps `estimates` and `data`. Memory does not grow with the number of replicates.
 */
ock_status ock_sweep_run(const ock_sweep *sweep, ock_executor *executor, ock_result *result,
                         ock_error *error);

#endif
