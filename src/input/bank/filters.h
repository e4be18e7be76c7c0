/* Which variants are used, and the coding of chromosomes X, Y and MT. All follows plink2. */
#ifndef OCK_INPUT_BANK_FILTERS_H
#define OCK_INPUT_BANK_FILTERS_H

#include "input/read.h"

bool ock_filters_variants(const ock_filters *filters);

/* Names the frame's variants, removes those that fail a filter, and recodes the haploid ones.
 * `sex` is as ock_sex_of gives it. */
ock_status ock_filter_variants(const ock_read_options *options, const double *sex, ock_frame *frame,
                               ock_error *error);

#endif
