/* The fits that an earlier result holds of a sweep. The sweep must have each of that result's cells
 * and methods, in any order, and agree with it in all else that decides a fit. */
#ifndef OCK_STUDY_SWEEP_STORED_H
#define OCK_STUDY_SWEEP_STORED_H

#include "study/sweep/sweep.h"

typedef struct {
    size_t index, replicates;         /* in the earlier result; no replicates if the cell is new */
    size_t first_row, first_estimate; /* in its `replicates` and `estimates` */
} ock_stored_cell;

typedef struct {
    ock_stored_cell *cells; /* by the sweep's cell */
    size_t *methods;        /* by its method: the earlier index, or OCK_NONE */
    size_t method_count;    /* of the earlier result, as are the rest */
    size_t most_replicates, fits;
    const ock_table *means, *replicates, *estimates, *ranges, *tallies;
    ock_arena arena;
} ock_stored_sweep;

void ock_stored_sweep_free(ock_stored_sweep *stored);

/* Whether a result has the private tables at all. */
bool ock_can_be_extended(const ock_result *earlier);

/* With a NULL result nothing is stored. It is a misuse if the sweep lacks a cell or method; the
 * message then starts "it has". */
ock_status ock_stored_sweep_open(const ock_sweep *sweep, const ock_result *earlier,
                                 ock_stored_sweep *stored, ock_error *error);

/* What a stored method had saved in a stored cell, and the message of its first failure or NULL. */
ock_reader ock_stored_tallies(const ock_stored_sweep *stored, size_t cell, size_t method);
const char *ock_stored_failure(const ock_stored_sweep *stored, size_t cell, size_t method);

/* These write the private tables, but for `_tallies`. Each method in each cell has a range of that
 * one's rows. */
void ock_store_methods(const ock_sweep *sweep, ock_result *result);
void ock_store_cell(const ock_sweep_cell *cell, size_t replicates, ock_result *result);
void ock_store_tally_range(size_t first, size_t count, ock_result *result);

#endif
