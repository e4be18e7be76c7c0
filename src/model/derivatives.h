/* A family's derivatives at a fitted model. */
#ifndef OCK_MODEL_DERIVATIVES_H
#define OCK_MODEL_DERIVATIVES_H

#include "data/sample.h"
#include "model/path.h"

/* The arrays are those of the family's `evaluate`. */
typedef struct {
    ock_targets targets;
    double *linear, *residuals, *curvatures;
} ock_row_derivatives;

ock_status ock_row_derivatives_at(const ock_sample *sample, const ock_model *model,
                                  ock_arena *arena, ock_row_derivatives *at, ock_error *error);

#endif
