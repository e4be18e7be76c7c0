/* Columns that a formula computes from others, such as log(x) or I(a * b). */
#ifndef OCK_DATA_DESIGN_COMPUTE_H
#define OCK_DATA_DESIGN_COMPUTE_H

#include "data/design/lookup.h"
#include "data/formula/syntax.h"

/* A field of numbers, or of flags for a comparison. It is missing where its inputs are, and a row
 * where it has no finite value is refused. O(rows) for each node. */
ock_status ock_compute(const ock_expression *node, const ock_sources *sources, ock_arena *arena,
                       ock_field *field, ock_error *error);

#endif
