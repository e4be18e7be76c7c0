/* The plain path: any term against any response, by a whole fit to its complete rows. */
#ifndef OCK_SELECT_SCREEN_BY_FIT_H
#define OCK_SELECT_SCREEN_BY_FIT_H

#include "select/screen/reporter.h"

/* Reports the test of the term that starts at `column`, and of each coefficient if it has several.
 * `response` counts among the null model's. O(n k²) for each iteration. */
ock_status ock_test_by_fit(const ock_reporter *reporter, size_t response, size_t column,
                           ock_error *error);

#endif
