/* A model's optimality conditions, measured afresh from its reported coefficients and the rows. */
#ifndef OCK_SELECT_LASSO_VIOLATION_H
#define OCK_SELECT_LASSO_VIOLATION_H

#include "data/sample.h"
#include "model/path.h"

/* Sets the model's kkt: over its λ or, where that is 0, over the response's standard deviation.
 * Large coefficients that cancel cost it no digits. O(n p). */
ock_status ock_lasso_measure_kkt(const ock_sample *sample, double alpha, ock_model *model,
                                 ock_error *error);

#endif
