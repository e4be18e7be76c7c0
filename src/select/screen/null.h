/* The null model of a screen, which holds the kept columns alone. Linear responses with the same
 * rows share one. */
#ifndef OCK_SELECT_SCREEN_NULL_H
#define OCK_SELECT_SCREEN_NULL_H

#include "select/screen.h"

typedef struct {
    /* The caller sets these four. */
    const ock_screen_plan *plan;
    size_t response_count;
    const size_t *responses; /* indices into the plan's */
    bool has_extra;          /* the plan's extra covariate is kept too */

    ock_sample sample; /* the rows to test on; there may be none */
    /* The kept columns and the first response's targets, with a row for each position. */
    ock_dataset kept;
    /* Not for a quadratic family: the one model of `kept`, and its linear predictor. */
    ock_path fit;
    double *linear;
    double rarer_weight;           /* of the rarer class of a binary response */
    const struct ock_basis *basis; /* NULL where no fast path applies */
    ock_arena arena;
} ock_null;

/* The null model points into itself, so it must not be moved. O(n k²). */
ock_status ock_null_build(const ock_sample *sample, ock_null *null, ock_error *error);
void ock_null_free(ock_null *null);

/* The kept columns as a sample, with the rows' own weights. */
static inline ock_sample ock_null_kept(const ock_null *null)
{
    return (ock_sample){
        .data = &null->kept, .count = null->sample.count, .weights = null->sample.weights};
}

static inline const ock_response *ock_null_response(const ock_null *null, size_t index)
{
    return &null->plan->responses[null->responses[index]];
}

static inline bool ock_null_is_variant(const ock_null *null, size_t column)
{
    return null->plan->is_variant && null->plan->is_variant[column];
}

static inline bool ock_null_is_in_window(const ock_null *null, size_t index, size_t column)
{
    const double *positions = null->plan->positions;
    const ock_response *response = ock_null_response(null, index);
    return !positions || (positions[column] >= response->from && positions[column] <= response->to);
}

static inline bool ock_null_tests_by_score(const ock_null *null)
{
    return null->kept.family->binary && null->plan->statistic == OCK_STATISTIC_AUTO &&
           !null->plan->robust;
}

#endif
