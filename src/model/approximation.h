/* A likelihood's quadratic approximation at a fitted model, as a least-squares problem whose RSS
 * differs from the approximate loss by a constant. Any selector can then search it. */
#ifndef OCK_MODEL_APPROXIMATION_H
#define OCK_MODEL_APPROXIMATION_H

#include "model/criteria.h"
#include "model/path.h"

/* The sample's rows, with the working response and weights of Newton's method. It is exact where
 * the Hessian is diagonal. The family may not have classes. O(n size). */
ock_status ock_approximate_by_row(const ock_sample *sample, const ock_model *model,
                                  const ock_scorer *scorer, ock_arena *arena, ock_sample *working,
                                  ock_error *error);

/* Rows that stand for the whole Hessian, in any family; they cannot be resampled. The intercepts
 * are eliminated. With b classes after the first, column j becomes the columns j b .. j b + b - 1.
 * O(n p² b²). */
ock_status ock_approximate_in_full(const ock_sample *sample, const ock_model *model,
                                   const ock_scorer *scorer, ock_arena *arena, ock_sample *working,
                                   ock_error *error);

#endif
