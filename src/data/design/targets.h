/* What a model is fitted to besides its response: offsets, trials, statuses and strata. */
#ifndef OCK_DATA_DESIGN_TARGETS_H
#define OCK_DATA_DESIGN_TARGETS_H

#include "data/design/plan.h"

/* A column, arithmetic on columns, or strata() of several, whose labels are joined. */
ock_status ock_load_input(const ock_expression *input, const ock_sources *sources, ock_arena *arena,
                          ock_field *field, ock_error *error);

/* Learns which status is the event, and the strata's levels, from the usable rows. */
ock_status ock_plan_survival(ock_plan *plan, const bool *usable, ock_error *error);

/* By row, the weights times the trials; NULL if there are neither. The arena records a failure. */
const double *ock_row_weights(const ock_field *serving, size_t rows, ock_arena *arena);

/* Sets the targets of `data` from a frame's serving columns, which must suit its family in the
 * flagged rows. */
ock_status ock_fill_targets(const ock_plan *plan, const ock_frame *frame, const ock_field *serving,
                            const bool *rows, ock_dataset *data, ock_error *error);

/* Refuses training rows whose response leaves nothing to explain, and records the targets. */
ock_status ock_record_targets(const ock_plan *plan, const ock_sample *training, ock_error *error);

/* Makes the reader of new rows take the strata's columns as labels. */
void ock_recall_strata_role(const ock_result *saved, ock_roles *roles);
/* Sets the offset of new rows, NaN where it is missing, if the recorded design has one. */
ock_status ock_rebuild_offset(const ock_result *saved, const ock_frame *frame, ock_arena *arena,
                              ock_dataset *data, ock_error *error);
/* The same for the strata. One that the design lacks is NaN. */
ock_status ock_rebuild_strata(const ock_result *saved, const ock_frame *frame, ock_arena *arena,
                              ock_dataset *data, ock_error *error);

#endif
