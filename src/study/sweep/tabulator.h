/* Turns the stored fits and a round's reports, in order, into the sweep's tables. It holds one cell
 * at a time. */
#ifndef OCK_STUDY_SWEEP_TABULATOR_H
#define OCK_STUDY_SWEEP_TABULATOR_H

#include "study/sweep/method_summary.h"

/* Start with the first four members, and the rest zeroed. */
typedef struct {
    const ock_sweep *sweep;
    const ock_stored_sweep *stored;
    const ock_round *round;
    ock_result *result;
    ock_spool replicates, tallies;
    ock_slope_tables slopes;

    size_t cell;     /* under way */
    ock_arena arena; /* of that cell, as is the rest */
    ock_population population;
    double *drawn_beta;            /* the latest replicate's, where the truth is drawn */
    ock_method_summary *summaries; /* by method */
    ock_model model;               /* room to read a fit into, with these two */
    ock_slope_interval *intervals;
    size_t *hits;
} ock_tabulator;

ock_status ock_tabulator_open(ock_tabulator *tabulator, ock_error *error);
ock_status ock_tabulator_add(ock_tabulator *tabulator, ock_replicate_range range,
                             ock_reader *report, ock_error *error);
ock_status ock_tabulator_close(ock_tabulator *tabulator, ock_error *error);
void ock_tabulator_free(ock_tabulator *tabulator);

#endif
