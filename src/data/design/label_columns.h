/* Columns whose values are labels, even where they look like numbers. A reader must know them
 * beforehand, since 250.1 and 250.10 are one number but two labels. */
#ifndef OCK_DATA_DESIGN_LABEL_COLUMNS_H
#define OCK_DATA_DESIGN_LABEL_COLUMNS_H

#include "data/design.h"

/* Sets the flag of each column of `header` that the roles use as a factor, groups, folds or IDs.
 * The arena records a failure. */
void ock_mark_label_columns(const ock_roles *roles, ock_names header, ock_arena *scratch,
                            bool *flags);

/* The columns that a test file must keep as text: those that are text in the training file. */
ock_names ock_text_columns(const ock_frame *training, ock_arena *arena);

#endif
