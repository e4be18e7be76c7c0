/* Logistic fits that start from the null model and never form a Hessian. */
#ifndef OCK_SELECT_SCREEN_REFINE_H
#define OCK_SELECT_SCREEN_REFINE_H

#include "select/screen/projection.h"

/* Fits a few columns at a time, so that they share each chunk of Z while it is in cache. */
typedef struct ock_refiner ock_refiner;

/* NULL when memory has run out. */
ock_refiner *ock_refiner_new(const ock_reporter *reporter, ock_arena *arena);

/* The test gets its estimate, and is reported by this call, a later one, or ock_refiner_finish. */
ock_status ock_refiner_add(ock_refiner *refiner, const ock_projection *projection,
                           const ock_test *test, ock_error *error);
ock_status ock_refiner_finish(ock_refiner *refiner, ock_error *error);

#endif
