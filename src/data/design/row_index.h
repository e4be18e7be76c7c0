/* Columns that only label the rows, as R and pandas write them. */
#ifndef OCK_DATA_DESIGN_ROW_INDEX_H
#define OCK_DATA_DESIGN_ROW_INDEX_H

#include "data/design.h"

/* Whether a program gave this name to row names, as with "rownames" and "Unnamed: 0". */
bool ock_is_row_index_name(const char *name);
/* Whether the field has such a name, or is named like an index and has the values of one. */
bool ock_is_row_index(const ock_frame *frame, size_t field);

#endif
