/* Bayesian model averaging over every linear model, with weights exp(-bic/2) (Schwarz 1978;
 * Raftery 1995). */
#ifndef OCK_SELECT_INCLUSION_INCLUSION_H
#define OCK_SELECT_INCLUSION_INCLUSION_H

#include "data/sample.h"
#include "model/path.h"
#include "work/work.h"

/* How likely a model is beforehand, which depends on its number of terms alone. */
typedef struct {
    double share;      /* each term's probability; 0 makes every number of terms equally likely */
    size_t candidates; /* the terms that could enter, before any screening */
} ock_model_prior;

typedef struct {
    double *probabilities; /* by term */
    ock_model average;     /* over all columns; a model counts as 0 for a column that it lacks */
    double models;         /* how many were summed: those allowed, unaliased and unsaturated */
    double expected_size;  /* in columns */
    bool perfect;          /* all the columns together fit the response to rounding */
} ock_inclusion;

/* Collective and quick. Refuses a binary response, and a sum that would take over a week. Else
 * gives roughly the seconds that it takes on one core. */
ock_status ock_inclusion_check(const ock_dataset *data, bool hierarchy, ock_executor *executor,
                               double *seconds, ock_error *error);

/* The terms that are not in every model. */
size_t ock_count_free_terms(const ock_dataset *data, bool hierarchy, ock_arena *arena);

/* Collective; only rank 0 gets the answer. O(n p² + 2^p). */
ock_status ock_inclusion_sum(const ock_sample *sample, bool hierarchy, ock_model_prior prior,
                             ock_executor *executor, ock_arena *arena, ock_inclusion *inclusion,
                             ock_error *error);

#endif
