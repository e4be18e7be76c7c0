/* The test of a projected column against a binary response. */
#ifndef OCK_SELECT_SCREEN_LOGISTIC_H
#define OCK_SELECT_SCREEN_LOGISTIC_H

#include "select/screen/projection.h"

typedef struct ock_logistic_tester ock_logistic_tester;

/* The arena records a failure. */
ock_logistic_tester *ock_logistic_tester_new(const ock_reporter *reporter, ock_arena *arena);

/* The test is reported by this call, a later one, or the last. */
ock_status ock_test_logistic(ock_logistic_tester *tester, const ock_projection *projection,
                             ock_error *error);
ock_status ock_logistic_tester_finish(ock_logistic_tester *tester, ock_error *error);

/* Estimates a packed genotype's slope where the basis has `classes`. False if the classes do not
 * overlap. O(n / 64). */
bool ock_estimate_by_counts(const ock_null *null, ock_test *test);

#endif
