/* One replicate: a draw from a cell's population, and every method's outcome on it. */
#ifndef OCK_STUDY_SWEEP_REPLICATE_H
#define OCK_STUDY_SWEEP_REPLICATE_H

#include "study/sweep/design_grams.h"
#include "study/sweep/round.h"

/* A replicate's report starts, if its truth is drawn, with the noise, the null risk, and each true
 * column and its beta. Then each of these is followed by `length` bytes of its failure's message,
 * or by the `length` columns of its model, and then for each predictor its intercept and slopes.
 * Then come, if it has them, an interval for each slope, or the `size` columns that a screen
 * selected. */
typedef struct {
    double risk, loss;
    double probe_risk; /* of ock_average_add, in a block of replicates */
    uint32_t size, true_positives;
    uint32_t sizes, sizes_proved; /* of the whole path */
    uint32_t length;
    uint16_t flags; /* the model's */
    uint8_t failed;
    uint8_t has_intervals : 1, has_hits : 1;
} ock_replicate_outcome;

/* A thread's population and room for draws, kept from one replicate of a cell to the next. A zeroed
 * workspace is empty. */
typedef struct {
    const ock_sweep_cell *cell;
    ock_population population;
    ock_draw training, validation;
    ock_quantile_cache quantile;
    ock_arena arena;
    ock_design_grams grams; /* kept for all cells */
} ock_draw_workspace;

void ock_draw_workspace_free(ock_draw_workspace *workspace);

/* Appends a report for each replicate, with an outcome for each method that the round fits in it. A
 * method's failure is an outcome, not an error. A block ends with each method's sums. */
ock_status ock_replicates_run(const ock_sweep *sweep, const ock_round *round,
                              ock_replicate_range range, ock_draw_workspace *workspace,
                              ock_buffer *report, ock_error *error);

#endif
