/* The methods that `compare` has validated, and its tables and text. */
#ifndef OCK_ENGINE_COMPARE_TABLES_H
#define OCK_ENGINE_COMPARE_TABLES_H

#include "engine/run.h"

typedef struct {
    ock_method_job job;
    ock_setup setup;
    double difference_se; /* of its held-out error less the winner's */
    ock_tuning tuning;    /* its path is the one tuned model; empty if the method was skipped */
} ock_compared;

typedef struct {
    ock_compared *methods; /* the last is the null model, which has no job or setup */
    size_t count;
    ock_choice choice;
} ock_comparison;

static inline ock_compared *ock_null_method(const ock_comparison *all)
{
    return &all->methods[all->count - 1];
}

/* NULL if the method was skipped. */
static inline const ock_model *ock_compared_model(const ock_compared *one)
{
    return one->tuning.path.count > 0 ? &one->tuning.path.models[0] : NULL;
}

void ock_tabulate_comparison(ock_run_context *run, const ock_comparison *all,
                             const ock_compared *winner);

#endif
