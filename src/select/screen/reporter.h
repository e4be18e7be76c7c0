/* Where a task's tests go. */
#ifndef OCK_SELECT_SCREEN_REPORTER_H
#define OCK_SELECT_SCREEN_REPORTER_H

#include "select/screen/null.h"

typedef struct {
    const ock_null *null;         /* that the tests in hand are made against */
    size_t *nearby, nearby_count; /* its responses, less those whose windows miss the whole block */
    double log_limit; /* of a p-value that is reported; infinite if untested terms are too */
    ock_buffer *reported;
    ock_test_counts *counts;
} ock_reporter;

/* A test of the null model's response with this index, before anything is known. */
ock_test ock_blank_test(const ock_null *null, size_t response, size_t column);

/* Whether a test with this p-value needs its estimate. */
static inline bool ock_wants_estimate(const ock_reporter *reporter, double log_p)
{
    return !reporter->null->plan->p_only && !(log_p > reporter->log_limit);
}

/* Gives a test that has no p-value yet Wald's, with infinite `df` for the normal distribution. */
void ock_apply_wald(ock_test *test, double df);

/* Counts the test, and keeps it if it is to be reported. */
void ock_report_test(const ock_reporter *reporter, const ock_test *test);
void ock_report_tests(const ock_reporter *reporter, const ock_test *tests, size_t count);

#endif
