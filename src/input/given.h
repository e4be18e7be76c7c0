/* Reads a table that the caller holds in memory. */
#ifndef OCK_INPUT_GIVEN_H
#define OCK_INPUT_GIVEN_H

#include "input/read.h"

/* Applies `na_values` and `as_text`. The frame borrows the values that need no change, unless it is
 * read `as_pheno`. */
ock_status ock_given_read(const ock_frame *given, const char *source,
                          const ock_read_options *options, ock_frame *frame, ock_error *error);

#endif
