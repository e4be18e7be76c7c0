/* Bayesian model averaging, with weights exp(-bic/2) (Schwarz 1978; Raftery 1995).
 *
 * The rest of this folder is private. Start at cost.c, which chooses the route. The tree of all
 * linear models is inclusion.c and tree.h. The other routes start at tasks.c and space.h: bounded.c
 * sums the small linear models, gibbs.c samples linear ones, and metropolis.c those of any family.
 */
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
    bool hierarchy;
    ock_model_prior prior;
    size_t most_terms; /* besides those in every model; OCK_NONE for no limit */
    uint64_t seed;
    bool sampled; /* even where an exact sum is in reach */
} ock_inclusion_settings;

typedef enum { OCK_ALL_MODELS, OCK_SMALL_MODELS, OCK_SAMPLED_MODELS } ock_inclusion_route;

typedef struct {
    double *probabilities; /* by term */
    double *errors;        /* their Monte Carlo standard errors; NULL if the sum is exact */
    ock_model average;     /* over all columns; a model counts as 0 for a column that it lacks */
    double models; /* how many were drawn, or summed: the allowed, unaliased and unsaturated */
    double expected_size; /* in columns */
    bool perfect;         /* all the columns together fit the response to rounding */
    bool g_prior;         /* the weights are those of Zellner's (1986) prior with g = n */
} ock_inclusion;

/* Quickly chooses the route, and gives roughly the seconds that it takes on one core. */
ock_status ock_inclusion_plan(const ock_sample *sample, const ock_inclusion_settings *settings,
                              ock_inclusion_route *route, double *seconds, ock_error *error);

/* The terms that are not in every model. */
size_t ock_count_free_terms(const ock_dataset *data, bool hierarchy, ock_arena *arena);

/* Collective; only rank 0 gets the answer. */
ock_status ock_inclusion_sum(const ock_sample *sample, const ock_inclusion_settings *settings,
                             ock_executor *executor, ock_arena *arena, ock_inclusion *inclusion,
                             ock_error *error);

/* Numbers the sets from 1 in `sets`, which goes by term and starts as zeros. Each set's terms are
 * correlated by 0.5 or more, and their probabilities add up to 0.95. */
ock_status ock_find_credible_sets(const ock_sample *sample, bool hierarchy,
                                  const double *probabilities, size_t *sets, ock_error *error);

#endif
