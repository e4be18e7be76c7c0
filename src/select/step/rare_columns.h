/* Fast path "step.rare_columns": bounds what a rare column can add to a logistic model, from its
 * own rows alone. It spares most word indicators a fit, and makes 20 steps among them 30 times
 * quicker.
 *
 * Take any change of the fitted probabilities that zeroes the new column's score and keeps the
 * others' at zero. By duality the deviance falls by at most twice its Kullback-Leibler divergence.
 * Here the column's own rows see to its score, and the other rows undo what that does to the rest.
 */
#ifndef OCK_SELECT_STEP_RARE_COLUMNS_H
#define OCK_SELECT_STEP_RARE_COLUMNS_H

#include "data/sample.h"
#include "select/step/candidate_fits.h"

typedef struct ock_rare_columns ock_rare_columns;

/* Sets *rare to NULL where the fast path does not apply. */
ock_status ock_rare_columns_open(const ock_sample *sample, ock_arena *arena,
                                 ock_rare_columns **rare, ock_error *error);

/* Whenever the fit has changed; it must last. The arena records a failure. O(rows order). */
void ock_rare_columns_follow(ock_rare_columns *rare, const ock_whitened_fit *current);

/* At least the fall in deviance from adding a column; infinite if it is not rare. Any thread may
 * call it. O(non-zeros order). */
double ock_most_gain(const ock_rare_columns *rare, size_t column);

#endif
