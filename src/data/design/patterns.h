/* Shorthands in lists of columns: PC1-PC10, PC* and @FILE. */
#ifndef OCK_DATA_DESIGN_PATTERNS_H
#define OCK_DATA_DESIGN_PATTERNS_H

#include "data/design.h"

/* Replaces each pattern in the list by the names from `header` that it stands for. A column's own
 * name is no pattern, and an entry that matches nothing stays, to be refused where it is used.
 * O(header) for each pattern. */
ock_status ock_expand_patterns(const ock_roles *roles, ock_names header, ock_arena *arena,
                               ock_names *list, ock_error *error);
/* The same among all the columns of a frame. */
ock_status ock_expand_among(const ock_roles *roles, const ock_frame *frame, ock_arena *arena,
                            ock_names *list, ock_error *error);

#endif
