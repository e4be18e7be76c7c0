/* The searches of several samples at once, whose trees share the scheduler. */
#ifndef OCK_SELECT_SUBSET_BATCH_H
#define OCK_SELECT_SUBSET_BATCH_H

#include "select/subset/search.h"

typedef struct {
    const ock_subset_options *options;
    const ock_sample *samples;
    size_t count;
    const ock_path *guide; /* NULL, or the whole sample's path if these are its splits */
    ock_path *paths;       /* by sample */
} ock_subset_request;

/* For each of a batch of `splits`, or with 0 for the whole sample. That has half of a time limit,
 * if splits are to share the other half. So it has of a budget with a ridge term, since the splits
 * seldom need theirs. */
ock_limits ock_subset_limits(const ock_subset_options *options, size_t splits);

/* Collective. Every rank gets the paths. */
ock_status ock_subset_fit_batch(const ock_subset_request *asked, ock_executor *executor,
                                ock_error *error);

#endif
