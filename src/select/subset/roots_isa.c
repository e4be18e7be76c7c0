/* Keeps a fragile inverse up to date through square roots of A and V.
 *
 * With R the free columns' triangle, A = R'R and V = WW' for W = R⁻¹. A pivot on either is a
 * reflection of its root, which loses only half as many digits. Each root is held with one row for
 * each dimension, a lane for each slot, and the response after the last row. O(order²) a decision.
 */
#include <cblas.h>
#include <string.h>

#include "select/subset/inverse.h"
#include "select/subset/lanes.h"

/* So many vectors of slots are reflected at a time, in registers. */
enum { MOST_AT_ONCE = 4 };
/* A listing takes at least so many columns, and gives up once so many sets have passed, and more
 * than it could confirm in its own time, at so many nanoseconds each. */
enum { FEWEST_LISTED = 3, PATIENCE = 32, CONFIRMING_WORK = 20 };
/* In listings that succeeded: what one that gave up costs, and when no more are tried. */
enum { FAILURE_COST = 4, MOST_DEBT = 8 };

typedef struct {
    size_t rows, vectors;   /* the last row is dropped */
    const double *mirror;   /* scaled so that the reflection is I - mirror mirror' */
    const double *response; /* reflected already */
} reflection;

/* Reflects `count` vectors of slots, and measures what is left of them. */
OCK_INLINE void reflect_some(size_t count, const reflection *by, const doubles *from, doubles *to,
                             doubles *diagonal, doubles *response)
{
    doubles along[MOST_AT_ONCE], squares[MOST_AT_ONCE], products[MOST_AT_ONCE];
    const doubles zeros[MOST_AT_ONCE] = {{0}};
    combine_doubles_few(count, zeros, by->rows, by->mirror, 1, from, by->vectors, along);
    for (size_t v = 0; v < count; v++)
        squares[v] = products[v] = (doubles){0};
    for (size_t k = 0; k + 1 < by->rows; k++, from += by->vectors, to += by->vectors) {
        const double mirror = by->mirror[k], target = by->response[k];
        for (size_t v = 0; v < count; v++) {
            const doubles left = from[v] + mirror * along[v];
            to[v] = left;
            squares[v] += left * left;
            products[v] += left * target;
        }
    }
    for (size_t v = 0; v < count; v++) {
        diagonal[v] = squares[v];
        response[v] = products[v];
    }
}

static void reflect(ock_inverse *inverse, size_t side, size_t slot, double *to, double *mirror)
{
    const size_t stride = inverse->frame.stride, vectors = stride / DOUBLES;
    const size_t rows = inverse->frame.order - inverse->pivots[side];
    const double *from = inverse->frame.matrices[side], *response = from + rows * stride;
    double *diagonal = ock_inverse_vector(inverse, 2 * side), *products = diagonal + stride;
    const double last = from[(rows - 1) * stride + slot];
    const double length = copysign(sqrt(diagonal[slot]), last), along = products[slot] / length;
    const double scale = 1 / sqrt(length * (length + last));
    const double shift = (products[slot] + length * response[rows - 1]) * scale;
    double *reflected = mirror + stride;
    for (size_t k = 0; k < rows; k++)
        mirror[k] = from[k * stride + slot] * scale;
    mirror[rows - 1] += length * scale;
    for (size_t v = 0; v * DOUBLES < rows; v++)
        ((doubles *)reflected)[v] = ((const doubles *)response)[v] - shift * ((doubles *)mirror)[v];
    const reflection by = {rows, vectors, mirror, reflected};
    for (size_t v = 0; v < vectors; v += MOST_AT_ONCE) {
        const doubles *source = (const doubles *)from + v;
        doubles *target = (doubles *)to + v, *own = (doubles *)diagonal + v;
        if (v + MOST_AT_ONCE <= vectors)
            reflect_some(MOST_AT_ONCE, &by, source, target, own, own + vectors);
        else
            reflect_some(MOST_AT_ONCE / 2, &by, source, target, own, own + vectors);
    }
    memcpy(to + (rows - 1) * stride, reflected, stride * sizeof(double));
    inverse->frame.matrices[side] = to;
    inverse->pivots[side]++;
    if (side == OCK_SIDE_A && fabs(length) < inverse->roots.least_pivot)
        inverse->roots.least_pivot = fabs(length);
    inverse->losses[side] += side == OCK_SIDE_V ? along * along : -along * along;
}

/* Decided slots cost nothing to drop. */
static void mask_decided(const ock_inverse *inverse)
{
    const doubles *live = (doubles *)ock_inverse_vector(inverse, OCK_LIVE);
    doubles *diagonal = (doubles *)ock_inverse_vector(inverse, OCK_V_DIAGONAL);
    doubles *slopes = (doubles *)ock_inverse_vector(inverse, OCK_V_RESPONSE);
    for (size_t v = 0; v < inverse->frame.stride / DOUBLES; v++) {
        diagonal[v] = diagonal[v] * live[v] + (1 - live[v]);
        slopes[v] *= live[v];
    }
}

void OCK_ISA_NAME(ock_roots_catch_up)(ock_tree *tree, ock_node *node)
{
    ock_inverse *inverse = node->state;
    const size_t stride = inverse->frame.stride, order = inverse->frame.order;
    double *mirror = ock_tree_workspace(tree, &tree->scratch, 2 * stride * sizeof(double));
    for (; mirror && node->applied < tree->decided; node->applied++) {
        const size_t column = tree->trail[node->applied], slot = inverse->frame.slots[column];
        const size_t side = tree->fates[column] == OCK_IN ? OCK_SIDE_A : OCK_SIDE_V;
        double *to = inverse->roots.owned[side]
                         ? inverse->frame.matrices[side]
                         : ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_FRAMES + side],
                                              (order + 1) * stride * sizeof(double));
        if (!to)
            return;
        memset(mirror, 0, 2 * stride * sizeof(double));
        reflect(inverse, side, slot, to, mirror);
        inverse->roots.owned[side] = true;
        ock_inverse_vector(inverse, OCK_LIVE)[slot] = 0;
        tree->work += 50 + (double)(stride * (order - inverse->pivots[side])) / 4;
    }
    mask_decided(inverse);
}

/* ---- Listing and branching ---- */

static void list_singles(ock_tree *tree, const ock_inverse *inverse, double loss)
{
    const double *squares = ock_inverse_vector(inverse, OCK_A_DIAGONAL);
    const double *responses = ock_inverse_vector(inverse, OCK_A_RESPONSE);
    const double *live = ock_inverse_vector(inverse, OCK_LIVE);
    const double *ceiling = tree->acceptance->ceilings + tree->in + 1;
    for (size_t slot = 0; slot < inverse->frame.order; slot++)
        if ((responses[slot] * responses[slot] >= (loss - *ceiling) * squares[slot]) &
            (live[slot] != 0))
            ock_tree_offer_with(tree, inverse->frame.columns + slot, 1);
}

/* Fills in the free columns and their products. */
static bool gather_free(ock_tree *tree, ock_node *node, ock_listing *listing)
{
    const ock_inverse *inverse = node->state;
    const ock_inverse_frame *frame = &inverse->frame;
    const size_t rows = frame->order - inverse->pivots[OCK_SIDE_A], padded = ock_padded(tree->free);
    const size_t bytes = (rows + padded + 3) * padded * sizeof(double);
    double *x = ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_ROWS], bytes);
    if (!x)
        return false;
    memset(x, 0, bytes);
    double *products = x + rows * padded, *squares = products + padded * padded;
    size_t *columns = (size_t *)(squares + 2 * padded);
    for (size_t slot = 0, j = 0; slot < frame->order; slot++) {
        if (ock_inverse_vector(inverse, OCK_LIVE)[slot] == 0)
            continue;
        for (size_t k = 0; k < rows; k++)
            x[k * padded + j] = frame->matrices[OCK_SIDE_A][k * frame->stride + slot];
        squares[j] = ock_inverse_vector(inverse, OCK_A_DIAGONAL)[slot];
        squares[padded + j] = ock_inverse_vector(inverse, OCK_A_RESPONSE)[slot];
        columns[j++] = frame->columns[slot];
    }
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, (int)tree->free, (int)rows, 1, x,
                (int)padded, 0, products, (int)padded);
    *listing = (ock_listing){tree->free,         columns,
                             products,           .stride = padded,
                             .squares = squares, .responses = squares + padded};
    tree->work += 500 + (double)(rows * padded * (16 + padded)) / 16;
    return true;
}

/* Every set that is nearly dependent passes a listing's test. Then it gives up, and is soon tried
 * no more at that size. */
static bool list_sets(ock_tree *tree, ock_node *node, size_t low, size_t high, double loss)
{
    const ock_inverse *inverse = node->state;
    double *credit = inverse->roots.credits + inverse->pivots[OCK_SIDE_A] + high;
    if (high > OCK_MOST_LISTED || high < FEWEST_LISTED || *credit < -MOST_DEBT ||
        ock_listing_work(tree->free, high) > OCK_SHORT_LISTING)
        return false;
    ock_listing listing;
    if (!gather_free(tree, node, &listing))
        return false;
    size_t patience = PATIENCE + (size_t)(ock_listing_work(listing.count, high) / CONFIRMING_WORK);
    listing.loss = loss;
    listing.patience = &patience;
    for (size_t size = high; size >= low && patience > 0; size--) {
        tree->work += ock_listing_work(listing.count, size);
        OCK_ISA_NAME(ock_list_products)(tree, &listing, size);
    }
    *credit += patience > 0 ? 1 : -FAILURE_COST;
    return patience > 0;
}

size_t OCK_ISA_NAME(ock_roots_list)(ock_tree *tree, ock_node *node, bool may_list_sets, double loss)
{
    size_t low = node->scope.low - tree->in;
    const size_t high = node->scope.high - tree->in;
    if (low == 0 && loss <= tree->acceptance->ceilings[tree->in])
        ock_tree_offer_with(tree, NULL, 0);
    if (low <= 1 && high >= 1)
        list_singles(tree, node->state, loss);
    low = ock_max(low, 2);
    return low <= high && may_list_sets && list_sets(tree, node, low, high, loss) ? high + 1 : low;
}

/* The largest slope marks a column whose leaving breaks a dependency. Where they are kept, a column
 * that has a substitute costs nothing to drop, so what it would gain by entering counts too. */
size_t OCK_ISA_NAME(ock_roots_pick)(const ock_inverse *inverse)
{
    const double *a = ock_inverse_vector(inverse, OCK_A_DIAGONAL);
    const double *v = ock_inverse_vector(inverse, OCK_V_DIAGONAL);
    const double *responses = ock_inverse_vector(inverse, OCK_A_RESPONSE);
    const double *slopes = ock_inverse_vector(inverse, OCK_V_RESPONSE);
    const double *live = ock_inverse_vector(inverse, OCK_LIVE);
    size_t best = 0;
    double most = -1;
    for (size_t slot = 0; slot < inverse->frame.order; slot++) {
        const double square = slopes[slot] * slopes[slot];
        const double own = inverse->roots.keeps_dependencies
                               ? square / v[slot] + responses[slot] * responses[slot] / a[slot]
                               : square * a[slot];
        const double merit = live[slot] != 0 ? own : -1;
        best = merit > most ? slot : best;
        most = merit > most ? merit : most;
    }
    return inverse->frame.columns[best];
}
