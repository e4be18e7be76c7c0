/* The listing at a node of an unfactored linear problem (see columns.h).
 *
 * Such a node keeps nothing. It makes an orthonormal basis of the columns that are in, and takes
 * each free column's coordinates in that basis from the columns' products. */
#ifndef OCK_SELECT_SUBSET_UNFACTORED_H
#define OCK_SELECT_SUBSET_UNFACTORED_H

#include "select/subset/listing.h"

/* Fills in the listing, and leaves out each column that is aliased with those that are in. Returns
 * false if the node holds no model, or memory has run out. O(in) passes over the free columns. */
bool ock_measure_unfactored(ock_tree *tree, ock_arena *arena, ock_listing *listing);

#endif
