#include "select/subset/node_listing.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "select/subset/columns.h"

/* In nanoseconds. A long listing is dealt out as tasks. */
static const double LONG_LISTING = 5e7;

/* The columns of one such task. */
enum { DEALT_PAIRS = 512, DEALT_DENSE_PAIRS = 8192 };

bool ock_is_worth_listing(const ock_tree *tree, size_t added, bool fragile)
{
    const size_t size = tree->in + added;
    if (added > 1 && tree->acceptance->ties[size] == 0 &&
        (tree->acceptance->ties[size - 1] == 0 || size + 1 == tree->problem->sample->count))
        return false;
    return added <= OCK_MOST_TILED || (!fragile && added <= OCK_MOST_LISTED &&
                                       ock_listing_work(tree->free, added) < OCK_SHORT_LISTING);
}

static double tiled_work(const ock_tree *tree, const ock_listing *listing, size_t size)
{
    const double product =
        listing->view ? ock_subset_product_work(tree->problem) : (double)listing->rows / 16;
    const double m = (double)listing->count, pairs = m * m / 2 * (0.3 + product);
    const double groups = m / (double)ock_pivots_at_once(listing);
    return size == 2 ? pairs : pairs * (1 + groups / 3) + m * m * m / 60;
}

static void deal(ock_tree *tree, const ock_node *node, const ock_listing *listing, size_t size,
                 size_t step)
{
    const size_t count = listing->count;
    for (size_t end = count, first; end > 0; end = first) {
        first = end > 2 * step ? end - step : 0;
        const double share = pow((double)end / (double)count, (double)size) -
                             pow((double)first / (double)count, (double)size);
        ock_tree_deal(tree, node, listing->columns[first], listing->columns[end - 1] + 1, share);
    }
}

ock_verdict ock_list_size_by_tiles(ock_tree *tree, ock_node *node, const ock_listing *listing)
{
    const size_t size = node->scope.low - tree->in;
    const double work = tiled_work(tree, listing, size);
    const bool by_pairs = size == 2 && (!listing->view || tree->problem->unfactored->dense) &&
                          ock_fast_path("subset.pairs");
    const size_t step = size > 2   ? ock_pivots_at_once(listing)
                        : by_pairs ? DEALT_DENSE_PAIRS
                                   : DEALT_PAIRS;
    const bool is_long =
        work > LONG_LISTING && listing->count > 2 * step && tree->task && !node->scope.dealt;
    if (is_long && node->scope.low < node->scope.high) {
        node->pick = node->scope.low;
        return OCK_SPLIT;
    }
    size_t first = 0;
    while (first < listing->count && listing->columns[first] < node->scope.reach)
        first++;
    if (tree->probe)
        tree->probe->bound = fmin(tree->probe->bound, node->scope.bound);
    else if (is_long)
        deal(tree, node, listing, size, step);
    else if (by_pairs ? !OCK_ISA_PICK(ock_list_pairs)(tree, listing, first)
                      : !OCK_ISA_PICK(ock_list_by_tiles)(tree, listing, size, first))
        return OCK_CHANGED;
    tree->work += work;
    node->scope.low++;
    return OCK_CHANGED;
}

ock_verdict ock_list_size(ock_tree *tree, ock_node *node, ock_listing *listing, double *room)
{
    const size_t size = node->scope.low - tree->in, stride = ock_padded(listing->count);
    if (size >= 2) {
        memset(room, 0, listing->count * stride * sizeof(double));
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)listing->count, (int)listing->rows,
                    1, listing->x, (int)listing->stride, 0, room, (int)stride);
        listing->products = room;
        listing->stride = stride;
        tree->work += tiled_work(tree, listing, 2) + ock_listing_work(listing->count, size);
    }
    OCK_ISA_PICK(ock_list_products)(tree, listing, size);
    node->scope.low++;
    return OCK_CHANGED;
}

ock_verdict ock_branch_without_bound(ock_node *node, const ock_listing *listing)
{
    if (node->scope.low < node->scope.high) {
        node->pick = node->scope.low;
        return OCK_SPLIT;
    }
    double best = -1;
    for (size_t slot = 0; slot < listing->count; slot++) {
        const double gain = pow(listing->responses[slot], 2) / listing->squares[slot];
        if (gain > best) {
            best = gain;
            node->pick = listing->columns[slot];
        }
    }
    return OCK_BRANCH;
}
