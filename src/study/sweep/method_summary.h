/* One method's summary in one cell: its rows of `replicates`, and the tallies behind its row of
 * `cells`. */
#ifndef OCK_STUDY_SWEEP_METHOD_SUMMARY_H
#define OCK_STUDY_SWEEP_METHOD_SUMMARY_H

#include "study/sweep/average.h"
#include "study/sweep/replicate.h"
#include "study/sweep/slopes.h"

enum { OCK_FIGURES = 13, OCK_REPLICATE_FIELDS = 35 };

typedef struct {
    const ock_population *population;
    const ock_sweep_method *method;
    double row[OCK_REPLICATE_FIELDS]; /* of the latest replicate */

    /* These follow from the rows. */
    double sums[OCK_FIGURES], any_false, false_share;
    size_t failures;
    ock_tally mspe;       /* only where the truth is drawn, since its noise may then vary too */
    ock_tally difference; /* from the first method's mspe */
    ock_tally measures[OCK_INTERVAL_MEASURES];
    bool unbounded; /* an interval was */

    /* These do not, and are saved. */
    ock_tally risk, noise;
    size_t sizes, sizes_proved;
    ock_average average;
    const char *first_failure; /* in `cells` */
} ock_method_summary;

/* Adds the table `replicates`, which is to get this many rows. */
ock_status ock_replicates_open(ock_spool *spool, const ock_sweep *sweep, size_t rows,
                               ock_result *result, ock_error *error);

/* The arena records a failure. */
void ock_method_summary_start(ock_method_summary *self, const ock_sweep *sweep, size_t cell,
                              size_t method, const ock_population *population, ock_arena *arena);

/* One of these three sets a replicate's row. The average is the caller's to add to. */
void ock_method_summary_add_fit(ock_method_summary *self, const ock_replicate_outcome *outcome,
                                const ock_reported_fit *fit);
void ock_method_summary_add_failure(ock_method_summary *self, const char *cause, ock_arena *arena);
ock_status ock_method_summary_add_stored(ock_method_summary *self, const ock_table *replicates,
                                         size_t row, ock_error *error);
/* Then this counts it. `first` is the first method's summary, at the same replicate. */
void ock_method_summary_tally_row(ock_method_summary *self, size_t replicate,
                                  const ock_method_summary *first);

/* See saved.h. */
void ock_method_summary_save(const ock_method_summary *self, ock_buffer *saved);
void ock_method_summary_load(ock_method_summary *self, ock_reader *saved);

/* Adds its rows of `cells` and `bands`, and uses up its average. */
void ock_method_summary_put(ock_method_summary *self, const ock_sweep *sweep, ock_result *result);

#endif
