/* The axes of a sweep whose values are words or vectors: family, correlation, noise and
 * coefficients. */
#ifndef OCK_ENGINE_SWEEP_AXES_H
#define OCK_ENGINE_SWEEP_AXES_H

#include "job/job.h"
#include "study/sweep/population.h"

/* An axis that does not apply has no labels. */
typedef struct {
    ock_names labels[OCK_LABELLED_AXES];
    ock_family *families;
    size_t *blocks; /* as in a cell */
    ock_noise_law *noise_laws;
    ock_numbers *coefficients;
    size_t most_coefficients;
} ock_sweep_axes;

ock_status ock_sweep_read_axes(const ock_job *job, ock_arena *arena, ock_sweep_axes *axes,
                               ock_error *error);

static inline bool ock_draws_counts(ock_family family)
{
    return !family->quadratic && !ock_has_classes(family) && !family->survival;
}

size_t ock_true_degree(ock_numbers curve);

/* Whether any of the sweep's families passes the test. */
bool ock_sweep_has_family(const ock_sweep_axes *axes, bool (*test)(ock_family));

/* Gives the cell the values at these places on the axes. */
void ock_sweep_place_cell(const ock_sweep_axes *axes, const size_t *places, ock_sweep_cell *cell);

#endif
