/* Finds the variants of one cohort in another. */
#ifndef OCK_INPUT_BANK_COHORT_H
#define OCK_INPUT_BANK_COHORT_H

#include "input/bank/variants.h"

/* Makes the frame's bank the `wanted` variants, in order and named by their `id`, which must last
 * as long as the frame. A variant is found by its ID, on the same chromosome, or else by its
 * position; either way its alleles must agree. Swapped alleles are turned, a variant that is not
 * found is missing throughout, and a note counts each kind. What is NULL or NaN is not compared. */
ock_status ock_cohort_align(size_t count, const ock_variant *wanted, ock_frame *frame,
                            ock_error *error);

/* The same for all the variants of another bank. */
ock_status ock_cohort_align_with(const ock_bank *training, ock_frame *frame, ock_error *error);

/* Whether that column of an aligned bank was not found. */
bool ock_variant_is_absent(const ock_bank *aligned, size_t slot);

#endif
