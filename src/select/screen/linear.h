/* The t tests of a projected column against all the responses of a null model. */
#ifndef OCK_SELECT_SCREEN_LINEAR_H
#define OCK_SELECT_SCREEN_LINEAR_H

#include "select/screen/projection.h"

typedef struct ock_linear_tester ock_linear_tester;

/* The arena records a failure. */
ock_linear_tester *ock_linear_tester_new(const ock_reporter *reporter, ock_arena *arena);

/* O(1) for each response, and O(missing k + k²) if the column has missing rows. The tests are
 * reported by this call, a later one, or a flush. */
ock_status ock_test_linear(ock_linear_tester *tester, const ock_projection *projection,
                           ock_error *error);
void ock_linear_tester_flush(ock_linear_tester *tester);

#endif
