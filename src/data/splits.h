/* Ways to divide a sample into training and held-out rows. A split is built on request, from the
 * seed and its number alone. */
#ifndef OCK_DATA_SPLITS_H
#define OCK_DATA_SPLITS_H

#include "data/sample.h"

#define OCK_DEFAULT_FOLDS 10

typedef enum { OCK_FOLDS, OCK_LEAVE_ONE_OUT, OCK_HOLDOUT, OCK_BOOTSTRAP } ock_scheme_kind;

typedef struct {
    ock_scheme_kind kind;
    size_t folds;
    size_t repeats;  /* of the folds or the hold-out; the number of bootstrap draws */
    double fraction; /* held out */
    uint64_t seed;
    /* By dataset row, or NULL. Rows with equal values stay together. */
    const double *fold_ids, *group_ids;
    double cases;     /* unless 0, the weights count about this many cases, which move one by one */
    bool exact_folds; /* more folds than units are refused, not made fewer */
    /* NULL, or these folds' cross-products, formed already for all the rows of one dataset. */
    const struct ock_fold_grams *formed;
} ock_scheme;

/* About how many splits it makes of this many rows, for estimates of cost. */
size_t ock_scheme_splits(const ock_scheme *scheme, size_t rows);

/* How many outcomes a row can have: the classes, or censoring and the event. Otherwise 1. */
size_t ock_outcome_count(const ock_dataset *data);
size_t ock_row_outcome(const ock_dataset *data, size_t row);

/* Rows move as units: a group, the copies of one row, or a case. They are stratified by outcome. */
typedef struct {
    const ock_sample *sample;
    ock_sample cases; /* the sample, with a position for each case if the scheme has cases */
    ock_scheme scheme;
    size_t count;
    size_t folds; /* splits r*folds .. (r+1)*folds - 1 partition the sample; 0 if none do */
    size_t unit_count;
    const size_t *unit_of; /* by position in `cases` */
    const size_t *strata;  /* the units, in order of the highest outcome that each holds */
    size_t stratum_count;
    const size_t *starts;      /* where each stratum begins in `strata`, and where the last ends */
    const size_t *first_folds; /* NULL, or the first repeat's, which each of its splits needs */
} ock_splits;

/* Refuses a scheme that the sample cannot support, with the cause. */
ock_status ock_splits_plan(const ock_sample *sample, const ock_scheme *scheme, ock_arena *arena,
                           ock_splits *splits, ock_error *error);

/* Where `folds` is not 0: the fold of each position of `cases` in the given repeat. */
ock_status ock_splits_folds(const ock_splits *splits, size_t repeat, ock_arena *arena,
                            const size_t **fold_of, ock_error *error);

/* How often each position of `cases` is in the training set. */
ock_status ock_splits_copies(const ock_splits *splits, size_t index, uint32_t *copies,
                             ock_error *error);

/* A bootstrap draw may hold out no row. O(rows). */
ock_status ock_splits_get(const ock_splits *splits, size_t index, ock_arena *arena,
                          ock_sample *training, ock_sample *held_out, ock_error *error);

#endif
