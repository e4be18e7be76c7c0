/* The effective number of coefficients of a solution (Zou, Hastie and Tibshirani 2007). */
#ifndef OCK_SELECT_LASSO_ACTIVE_SET_FREEDOM_H
#define OCK_SELECT_LASSO_ACTIVE_SET_FREEDOM_H

#include "select/lasso/active_set/solver.h"

/* Besides the intercept. For an elastic net it takes O(n size min(n, size)) time. */
ock_status ock_descent_df(ock_descent *solver, const ock_sample *sample, double *df,
                          ock_error *error);

#endif
