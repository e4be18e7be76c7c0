/* A dataset: named numeric columns grouped into terms, and a response. Built once, then immutable.
 */
#ifndef OCK_DATA_DATASET_H
#define OCK_DATA_DATASET_H

#include <stdint.h>

#include "family/family.h"

/* The entries of a column that are not 0, by ascending row. */
typedef struct {
    size_t count;
    const int32_t *rows;
    const double *values;
} ock_nonzeros;

/* Many columns that stay in their file's own form, such as packed genotypes. A reader embeds this
 * as its first member. Any thread may call the operations. */
typedef struct ock_bank {
    size_t rows, count;
    double cache_bytes; /* the most that one process holds of the columns */
    const char *const *names;
    const struct ock_table *details; /* NULL, or a row for each column, such as its chromosome */
    /* Expands the given rows, or with NULL the rows from `start`, of one column. NaN is missing. */
    void (*read)(const struct ock_bank *bank, size_t slot, const size_t *rows, size_t start,
                 size_t count, double *out);
    /* Genotypes only, else NULL: a column's calls in PLINK's coding, four to a byte from the low
     * bits, where 0, 1, 2 and 3 stand for the values 2, missing, 1 and 0. */
    const uint8_t *(*packed)(const struct ock_bank *bank, size_t slot);
    /* Sparse columns only, else NULL. */
    ock_nonzeros (*nonzeros)(const struct ock_bank *bank, size_t slot);
    /* Whether every read so far succeeded. */
    ock_status (*check)(const struct ock_bank *bank, ock_error *error);
    /* A hash of the columns' contents, by which a result file knows its inputs. */
    uint64_t (*fingerprint)(const struct ock_bank *bank, int threads);
    void (*close)(struct ock_bank *bank);
} ock_bank;

typedef struct {
    const char *name;
    const double *values; /* NULL if the column is in the bank; NaN takes the sample's mean */
    size_t slot;          /* in the bank */
    size_t term;
    double penalty; /* multiplies λ; 0 in a kept term */
} ock_column;

/* Adjacent columns that enter and leave a model together. */
typedef struct {
    const char *name;
    size_t first, width;
    bool keep;
    size_t parent_count;
    const size_t *parents; /* the earlier terms that --hierarchy requires of it */
} ock_term;

typedef struct {
    size_t rows, column_count, term_count;
    const ock_column *columns;
    const ock_term *terms;
    const ock_bank *bank;

    /* The targets, by row; see ock_targets. A quadratic family has no offset, which is taken from
     * its response instead. */
    ock_family family;
    const double *response, *offset, *trials, *status, *strata;
    size_t classes;
    const char *const *class_names; /* NULL if they have none */
    bool breslow;
    double held_theta;

    /* NULL, unless this is a linear problem that approximates a likelihood: how that is scored. */
    const struct ock_scorer *scorer;

    size_t candidates; /* the p of the criteria: the columns before any screening */
    bool imputes;      /* a row in use may hold NaN */
} ock_dataset;

static inline bool ock_has_genotypes(const ock_dataset *data)
{
    return data->bank && data->bank->packed;
}

/* A dataset over a column-major matrix, one term to a column, named x1, x2... It copies no data. */
ock_status ock_dataset_of_matrix(size_t rows, size_t columns, const double *matrix,
                                 const double *response, ock_family family, ock_arena *arena,
                                 ock_dataset *dataset, ock_error *error);

/* An upper bound on the columns of the kept terms and any `terms` others. O(terms). */
size_t ock_most_columns(const ock_dataset *data, size_t terms);

/* The dataset with only the flagged terms. (*origin)[j] is the index in `whole` of column j. */
ock_status ock_dataset_restrict(const ock_dataset *whole, const bool *wanted, ock_arena *arena,
                                ock_dataset *part, const size_t **origin, ock_error *error);

#endif
