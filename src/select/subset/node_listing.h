/* A linear node that has no inverse to bound it lists its smallest size, or branches. */
#ifndef OCK_SELECT_SUBSET_NODE_LISTING_H
#define OCK_SELECT_SUBSET_NODE_LISTING_H

#include "select/subset/listing.h"

/* A listing is swamped where perfect fits abound: if a smaller model is one, or at saturation.
 * So is a long one among nearly dependent columns, whose sets all pass. */
bool ock_is_worth_listing(const ock_tree *tree, size_t added, bool fragile);

/* Lists the smallest open size, which is two or three more columns, of many. */
ock_verdict ock_list_size_by_tiles(ock_tree *tree, ock_node *node, const ock_listing *listing);

/* Lists the smallest open size. `room` takes the products, if the size needs them. */
ock_verdict ock_list_size(ock_tree *tree, ock_node *node, ock_listing *listing, double *room);

/* Without a bound each size is searched alone, the smallest first. */
ock_verdict ock_branch_without_bound(ock_node *node, const ock_listing *listing);

#endif
