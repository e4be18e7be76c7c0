/* A bank of genotypes that takes its columns from another, in a new order or coding. */
#ifndef OCK_INPUT_BANK_RECODED_H
#define OCK_INPUT_BANK_RECODED_H

#include "data/design.h"

typedef struct {
    size_t slot;      /* in the other bank; OCK_NONE for a column of missing values */
    const char *name; /* borrowed */
    bool swapped;     /* it counts the other allele */
    bool haploid;     /* its values run from 0 to 1 */
    bool males_only;
} ock_recoding;

/* Replaces the frame's bank by one that owns it. `columns` and `sex` must last as long as the
 * frame. The details stay those of the other bank's variant, and are missing where there is none.
 */
ock_status ock_recode_bank(size_t count, const ock_recoding *columns, const double *sex,
                           ock_frame *frame, ock_error *error);

#endif
