/* Turns the replicates' reports, in order, into the sweep's tables. It holds one cell at a time. */
#ifndef OCK_STUDY_SWEEP_LEDGER_H
#define OCK_STUDY_SWEEP_LEDGER_H

#include "study/sweep/average.h"
#include "study/sweep/slopes.h"

/* Start with the sweep and the result, and the rest zeroed. */
typedef struct {
    const ock_sweep *sweep;
    ock_result *result;
    ock_spool replicates;
    ock_slope_tables slopes;

    ock_arena arena; /* of the cell under way, as is the rest */
    ock_population population;
    struct ock_account *accounts; /* by method */
    ock_model model;              /* room to read a fit into, with these two */
    ock_slope_interval *intervals;
    size_t *hits;
} ock_ledger;

ock_status ock_ledger_open(ock_ledger *ledger, ock_error *error);
ock_status ock_ledger_add(ock_ledger *ledger, size_t cell, size_t replicate, ock_reader *report,
                          ock_error *error);
ock_status ock_ledger_close(ock_ledger *ledger, ock_error *error);
void ock_ledger_free(ock_ledger *ledger);

#endif
