/* Centred cross-products of a sample, after which nothing in a linear model depends on n. */
#ifndef OCK_DATA_GRAM_H
#define OCK_DATA_GRAM_H

#include "data/splits.h"
#include "work/work.h"

typedef struct ock_gram {
    size_t order; /* the columns and, last, the response */
    double weight;
    double *means;
    double *tails; /* of a fold's block, else NULL: what rounding took from each mean */
    double
        *cross; /* weighted, about the means, unscaled; both triangles. 0 for a constant column */
} ock_gram;

ock_status ock_gram_alloc(size_t order, ock_arena *arena, ock_gram *gram, ock_error *error);

/* The sample's own matrix if it has one, which must not be changed; else a new one. O(n p²). */
ock_status ock_gram_of(const ock_sample *sample, int threads, ock_arena *arena, ock_gram *gram,
                       ock_error *error);

/* The matrix of the rows of `whole` that are not in `part`; `rest` may be `part`. Returns false,
 * and changes nothing, if that would cancel more than six bits. Not for imputed data. O(p²). */
bool ock_gram_without(const ock_gram *whole, const ock_gram *part, ock_gram *rest);

/* The matrix of each fold alone, from one pass over the data for each repeat. */
typedef struct ock_fold_grams {
    const ock_splits *splits;
    ock_gram *blocks; /* by split: its held-out rows */
} ock_fold_grams;

/* Whether the splits are folds whose blocks can be pooled, and pooling them saves time. */
bool ock_fold_grams_pay(const ock_splits *splits);

/* Collective. */
ock_status ock_fold_grams_build(const ock_splits *splits, ock_executor *executor, ock_arena *arena,
                                ock_fold_grams *grams, ock_error *error);

/* Pools the blocks into a split's training matrix, or with OCK_NONE the whole sample's. It only
 * adds, so nothing cancels (Chan, Golub and LeVeque 1979). O(folds p²). */
void ock_fold_grams_pool(const ock_fold_grams *grams, size_t split, ock_gram *pooled);

#endif
