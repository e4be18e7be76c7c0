/* Turns the stored fits and a round's reports, in order, into the sweep's tables. It holds one cell
 * at a time. */
#ifndef OCK_STUDY_SWEEP_LEDGER_H
#define OCK_STUDY_SWEEP_LEDGER_H

#include "study/sweep/account.h"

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
    double *drawn_beta;    /* the latest replicate's, where the truth is drawn */
    ock_account *accounts; /* by method */
    ock_model model;       /* room to read a fit into, with these two */
    ock_slope_interval *intervals;
    size_t *hits;
} ock_ledger;

ock_status ock_ledger_open(ock_ledger *ledger, ock_error *error);
ock_status ock_ledger_add(ock_ledger *ledger, ock_replicate_range range, ock_reader *report,
                          ock_error *error);
ock_status ock_ledger_close(ock_ledger *ledger, ock_error *error);
void ock_ledger_free(ock_ledger *ledger);

#endif
