/* The samples of a bank: matching their IDs with those of another file. */
#ifndef OCK_INPUT_BANK_SAMPLES_H
#define OCK_INPUT_BANK_SAMPLES_H

#include "data/design.h"

/* The field of that name in any letter case, or NULL. */
ock_field *ock_find_any_case(const ock_table *table, const char *name);

/* The rows of a frame, and their IDs: text fields, or NULL where it has none. */
typedef struct {
    const ock_frame *frame;
    const ock_field *family, *individual;
} ock_ids;

/* From the fields FID and IID. An FID that is 0 throughout, as PLINK writes for none, is none. */
ock_ids ock_ids_of(const ock_frame *frame);

/* Sets partners[r] to the row of `own` that has the ID of row r of `other`, or to OCK_NONE. The ID
 * is FID and IID if both have both, else the IID, unless one file's IIDs are the other's FID_IID.
 * Refuses an ID that `own` repeats, one that `other` repeats unless it `may_repeat`, and files that
 * share none. */
ock_status ock_match_samples(ock_ids own, ock_ids other, bool may_repeat, size_t *partners,
                             ock_error *error);

/* Excludes the frame's rows that a file does not list, as plink2 --keep does. */
ock_status ock_choose_samples(const char *path, ock_frame *frame, ock_error *error);

/* By row, 1 for male, 2 for female or NaN; NULL unless a field SEX knows some in that coding. */
const double *ock_sex_of(const ock_frame *frame);

#endif
