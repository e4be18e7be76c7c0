/* Saves a spread matrix between the stages of a long solve, so that a run which is cut short goes
 * on from the last stage. A triangle of the matrix passes through rank 0 into the journal, a panel
 * at a time and in the order of the whole, so any number of ranks can take it up. */
#ifndef OCK_LINALG_STAGES_H
#define OCK_LINALG_STAGES_H

#include <stdint.h>

#include "linalg/solver.h"

typedef struct {
    bool upper;   /* which triangle of the matrix's top square holds its state */
    uint64_t key; /* tells this solve from the run's others; rank 0's counts */
    double since; /* by ock_now: when the work that is not yet saved began */
} ock_stages;

ock_stages ock_stages_begin(const char *name, bool upper);
/* Adds to the key. Between them, the calls must name all that the matrix depends on. */
void ock_stages_identify(ock_stages *stages, const void *bytes, size_t size);

/* These are collective, and do nothing to a matrix that is not spread. */

/* Fills the triangle and the reflections, if an earlier run saved this stage. */
ock_status ock_stage_restore(ock_stages *stages, size_t stage, ock_matrix *matrix, bool *found,
                             ock_error *error);
/* Saves them, unless the stages since the last save would be about as quickly done again. */
ock_status ock_stage_save(ock_stages *stages, size_t stage, const ock_matrix *matrix,
                          ock_error *error);

#endif
