/* Ridge where the loss is not quadratic (le Cessie and van Houwelingen 1992). */
#ifndef OCK_SELECT_RIDGE_GLM_H
#define OCK_SELECT_RIDGE_GLM_H

#include "select/ridge/fits.h"
#include "select/ridge/loss.h"
#include "select/ridge/system.h"

/* Each includes those before. The df take a Hessian for about every third λ. */
typedef enum { OCK_NEEDS_PREDICTIONS, OCK_NEEDS_KKT, OCK_NEEDS_DF } ock_ridge_need;

/* Sets the coefficients, θ and flags. */
ock_status ock_ridge_glm(const ock_ridge_system *system, ock_ridge_need need, ock_ridge_fits *fits,
                         ock_error *error);

/* The same on the columns of `loss` as they are, however many. */
ock_status ock_ridge_through_knots(ock_ridge_loss *loss, ock_ridge_need need, ock_ridge_fits *fits,
                                   ock_error *error);

#endif
