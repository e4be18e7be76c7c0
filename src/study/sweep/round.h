/* A round: the fits that bring each cell from what is stored to a count of replicates, as numbered
 * tasks. A sweep has one round, or under a target as many as it takes; each extends the last. */
#ifndef OCK_STUDY_SWEEP_ROUND_H
#define OCK_STUDY_SWEEP_ROUND_H

#include "study/sweep/stored.h"

typedef struct {
    size_t first, end; /* the replicates in which some method is to be fitted */
    size_t stored;     /* the stored methods have been in those before this */
    size_t block;      /* replicates to a task. If several, the task also sums their average */
    size_t first_task;
} ock_cell_round;

typedef struct {
    size_t task_count;
    const ock_cell_round *cells;
    const bool *is_stored; /* by method */
    ock_buffer bytes;      /* that those point into */
} ock_round;

void ock_round_free(ock_round *round);

/* Collective. From rank 0's stored fits and `ends`, by cell. */
ock_status ock_round_plan(const ock_sweep *sweep, const ock_stored_sweep *stored,
                          const size_t *ends, ock_executor *executor, ock_round *round,
                          ock_error *error);

/* The replicates of one task. */
typedef struct {
    size_t cell, first, end;
} ock_replicate_range;

/* O(log cells). */
ock_replicate_range ock_round_task(const ock_sweep *sweep, const ock_round *round, size_t number);

static inline bool ock_round_fits(const ock_round *round, size_t cell, size_t replicate,
                                  size_t method)
{
    return replicate >= round->cells[cell].stored || !round->is_stored[method];
}

#endif
