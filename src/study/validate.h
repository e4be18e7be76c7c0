/* The one resampling driver, for every selector and family. */
#ifndef OCK_STUDY_VALIDATE_H
#define OCK_STUDY_VALIDATE_H

#include "select/selector.h"

/* Collective. Fits the whole sample's path, fits again on each split's training rows, and adds the
 * held-out loss of the model at the same position to each `held_out` of rank 1.
 *
 * Unless `parts` is NULL, it has an empty path for each split, and gets the splits' own. They may
 * stay empty if the selector validates in a way of its own. */
ock_status ock_validate(const ock_selector *selector, const ock_splits *splits,
                        ock_executor *executor, ock_path *path, ock_path *parts, ock_error *error);

/* Collective. Only those paths, following a guide. */
ock_status ock_refit_splits(const ock_selector *selector, const ock_splits *splits,
                            const ock_path *guide, ock_executor *executor, ock_path *parts,
                            ock_error *error);

/* The standard error of a mean over the splits, each weighted by its held-out rows. */
double ock_sampling_error(const ock_tally *tally, const ock_splits *splits);

#endif
