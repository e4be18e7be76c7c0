/* A selector turns a sample into a path. Validation, stability, comparison and sweeps see methods
 * only through this. A method's settings embed an ock_selector as their first member. */
#ifndef OCK_SELECT_SELECTOR_H
#define OCK_SELECT_SELECTOR_H

#include <math.h>

#include "data/gram.h"
#include "model/path.h"
#include "work/work.h"

typedef struct ock_selector ock_selector;

/* Every operation that takes an executor is collective, and leaves the same paths on all ranks.
 * A selector is immutable, and may be used by several threads at once. */
typedef struct {
    /* Appends at least one model to the empty `path`. `guide` is NULL on the whole sample; on a
     * part of it, it is the whole sample's path, whose positions (such as λ values) to follow. */
    ock_status (*fit)(const ock_selector *selector, const ock_sample *sample, const ock_path *guide,
                      ock_executor *executor, ock_path *path, ock_error *error);

    /* The rest are optional, and only faster: the tests compare them with `fit`. */

    /* Whether `fit` would use sample->gram, so that all folds' can come from one pass. */
    bool (*uses_gram)(const ock_selector *selector, const ock_sample *sample);
    /* `fit` on several samples at once, for a method that spreads each fit over tasks itself. */
    ock_status (*fit_many)(const ock_selector *selector, const ock_sample *samples, size_t count,
                           const ock_path *guide, ock_executor *executor, ock_path *paths,
                           ock_error *error);
    /* `fit` on the whole sample, with each split's mean held-out loss and weight added, in order,
     * to each model's `held_out`. It may decline by leaving the path empty. Unless `parts` is
     * NULL, it has an empty path for each split, which may be given that split's models. */
    ock_status (*validate)(const ock_selector *selector, const ock_splits *splits,
                           ock_executor *executor, ock_path *path, ock_path *parts,
                           ock_error *error);

    /* Optional, for a path whose far end is dear and seldom chosen. A selector whose path ends
     * sooner, and later with each round from 0. NULL once it would be the whole path. */
    const ock_selector *(*shortened)(const ock_selector *selector, const ock_sample *sample,
                                     size_t round, ock_arena *arena);
    /* `fit` with this guide on each split's training rows, into its empty path of `parts`. It may
     * decline by leaving them empty. */
    ock_status (*refit)(const ock_selector *selector, const ock_splits *splits,
                        const ock_path *guide, ock_executor *executor, ock_path *parts,
                        ock_error *error);
} ock_selector_ops;

struct ock_selector {
    const ock_selector_ops *ops;
};

/* Whether the splits' models, at `bytes` for each split, are worth keeping rather than fitting
 * again: they may take 64 MB, or a quarter of dense data. */
static inline bool ock_can_keep_parts(const ock_splits *splits, double bytes)
{
    const ock_dataset *data = splits->sample->data;
    const double cells = (double)splits->sample->count * (double)data->column_count;
    const double dense = data->bank || ock_has_nonzeros(data) ? 0 : cells * sizeof(double);
    return (double)splits->count * bytes <= fmax(64e6, dense / 4);
}

#endif
