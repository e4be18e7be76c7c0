#include "select/subset/linear.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "kernel/householder.h"
#include "select/subset/columns.h"
#include "select/subset/inverse.h"
#include "select/subset/node_listing.h"
#include "select/subset/unfactored.h"

enum { MOST_MULTIPLIED = 256 };

/* A node with roots forms an inverse only for so many free columns, to take and to leave out. */
enum { FEWEST_REFORMED = 16, FEWEST_PLACES = 4 };

/* The free columns and then the response, with the columns that are in reflected away. */
typedef struct {
    size_t count, rows, stride;
    double *x;
    size_t *columns; /* ascending */
    double least_pivot;
} reflected;

typedef struct {
    ock_inverse inverse;
    reflected free; /* until the inverse is formed or rooted */
} linear_state;

_Static_assert(sizeof(linear_state) <= OCK_LINEAR_STATE_BYTES, "an embedded state must fit");

static double *column_at(const reflected *free, size_t slot)
{
    return free->x + slot * free->stride;
}

static bool make_room(ock_tree *tree, ock_node *node, size_t count, size_t rows)
{
    reflected *free = &((linear_state *)node->state)->free;
    free->x = ock_tree_workspace(tree, &node->workspaces[OCK_WORKSPACE_OWN],
                                 (count + 1) * rows * sizeof(double) + count * sizeof(size_t));
    if (!free->x)
        return false;
    free->count = count;
    free->rows = free->stride = rows;
    free->columns = (size_t *)(free->x + (count + 1) * rows);
    tree->work += (double)(count * rows) / 2;
    return true;
}

static bool load_root(ock_tree *tree, ock_node *node)
{
    const ock_factor *factor = &tree->problem->factor;
    linear_state *state = node->state;
    *state = (linear_state){.free.least_pivot = 1};
    if (!make_room(tree, node, tree->in + tree->free, factor->height))
        return false;
    for (size_t j = 0, slot = 0; j <= factor->width; j++) {
        if (j < factor->width && tree->fates[j] == OCK_OUT)
            continue;
        if (j < factor->width)
            state->free.columns[slot] = j;
        memcpy(column_at(&state->free, slot++), factor->r + j * factor->height,
               factor->height * sizeof(double));
    }
    return true;
}

static void fork_linear(ock_tree *tree, const ock_node *parent, ock_node *child)
{
    const linear_state *from = parent->state;
    linear_state *to = child->state;
    ock_inverse_fork(tree, parent, child);
    if (from->inverse.formed || from->inverse.rooted)
        return;
    const reflected *free = &from->free;
    to->free.least_pivot = free->least_pivot;
    if (!make_room(tree, child, free->count, free->rows))
        return;
    memcpy(to->free.columns, free->columns, free->count * sizeof(size_t));
    for (size_t slot = 0; slot <= free->count; slot++)
        memcpy(column_at(&to->free, slot), column_at(free, slot), free->rows * sizeof(double));
}

/* Reflects `count` columns at `others` as it takes `pivot` to its first row. Columns of a triangle
 * end in zeros, which need no work. Returns the pivot's length. */
static double reflect(ock_tree *tree, size_t rows, double *pivot, size_t count, double *others,
                      size_t stride)
{
    while (rows > 1 && pivot[rows - 1] == 0)
        rows--;
    tree->work += 50 + (double)(rows * count) / 2;
    return OCK_ISA_PICK(ock_householder)(rows, pivot, 0, count, others, stride);
}

/* Returns false if the columns that are in are aliased. */
static bool catch_up(ock_tree *tree, reflected *free)
{
    double *pivot = ock_tree_workspace(tree, &tree->scratch, free->rows * sizeof(double));
    for (size_t slot = 0; pivot && slot < free->count; slot++) {
        if (tree->fates[free->columns[slot]] != OCK_IN)
            continue;
        memcpy(pivot, column_at(free, slot), free->rows * sizeof(double));
        const double length =
            reflect(tree, free->rows, pivot, free->count + 1, free->x, free->stride);
        if (length <= OCK_ALIASED)
            return false;
        free->least_pivot = fmin(free->least_pivot, length);
        free->x++;
        free->rows--;
    }
    size_t count = 0;
    for (size_t slot = 0; slot <= free->count; slot++) {
        if (slot < free->count && tree->fates[free->columns[slot]] != OCK_FREE)
            continue;
        if (count < slot)
            memcpy(column_at(free, count), column_at(free, slot), free->rows * sizeof(double));
        if (slot < free->count)
            free->columns[count++] = free->columns[slot];
    }
    free->count = count;
    return pivot != NULL;
}

/* Fills in the columns' squares and their products with the response, and leaves out each column
 * that is aliased with those that are in. */
static ock_listing measure(ock_tree *tree, const reflected *free, double *room)
{
    const size_t padded = ock_padded(free->count);
    const double *response = column_at(free, free->count);
    const int rows = (int)free->rows;
    double *squares = memset(room, 0, 2 * padded * sizeof(double)), *responses = room + padded;
    for (size_t slot = 0; slot < free->count; slot++) {
        const double *column = column_at(free, slot);
        squares[slot] = cblas_ddot(rows, column, 1, column, 1);
        responses[slot] = cblas_ddot(rows, column, 1, response, 1);
        if (squares[slot] <= OCK_ALIASED * OCK_ALIASED)
            ock_tree_decide(tree, free->columns[slot], OCK_OUT);
    }
    const double loss = cblas_ddot(rows, response, 1, response, 1);
    tree->work += (double)free->count * (20 + rows / 4.0);
    return (ock_listing){.count = free->count,
                         .columns = free->columns,
                         .x = free->x,
                         .rows = free->rows,
                         .stride = free->stride,
                         .squares = squares,
                         .responses = responses,
                         .loss = loss * (1 - 1e-13) - 4e-15 * sqrt(loss) / free->least_pivot};
}

/* No column is skipped as aliased: a larger span only weakens the bound. */
static ock_triangle triangularise(ock_tree *tree, const reflected *free, const double *squares,
                                  double *room)
{
    const size_t order = free->count, rows = free->rows;
    for (size_t slot = 0; slot <= order; slot++) {
        const double scale = slot < order ? 1 / sqrt(squares[slot]) : 1;
        for (size_t i = 0; i < rows; i++)
            room[slot * rows + i] = scale * column_at(free, slot)[i];
    }
    double least = free->least_pivot;
    for (size_t j = 0; j < order; j++) {
        double *pivot = room + j * rows + j;
        const double length = reflect(tree, rows - j, pivot, order - j, pivot + rows, rows);
        least = fmin(least, length * sqrt(squares[j]));
    }
    const double *residuals = room + order * rows + order;
    return (ock_triangle){room,
                          order,
                          rows,
                          free->columns,
                          .loss = cblas_ddot((int)(rows - order), residuals, 1, residuals, 1),
                          .noise = 4e-15 / fmax(least, OCK_ALIASED)};
}

/* Returns whether the inverse is formed. */
static bool invert(ock_tree *tree, ock_node *node, const double *squares)
{
    const linear_state *state = node->state;
    const reflected *free = &state->free;
    double *room =
        ock_tree_workspace(tree, &tree->scratch, (free->count + 1) * free->rows * sizeof(double));
    if (!room)
        return false;
    const ock_triangle triangle = triangularise(tree, free, squares, room);
    node->scope.bound =
        fmax(node->scope.bound, triangle.loss - triangle.noise * sqrt(triangle.loss));
    ock_inverse_form(tree, node, &triangle);
    if (state->inverse.fragile && ock_fast_path("subset.roots")) {
        const ock_triangle again = triangularise(tree, free, squares, room);
        ock_inverse_take_roots(tree, node, &again, squares, free->least_pivot);
    }
    return state->inverse.formed;
}

static ock_verdict examine_inverted(ock_tree *tree, ock_node *node, const double *squares)
{
    const ock_inverse *inverse = node->state;
    if (invert(tree, node, squares) || tree->acceptance->status != OCK_OK)
        return OCK_CHANGED;
    return inverse->fragile ? OCK_ISA_PICK(ock_inverse_examine)(tree, node) : OCK_BRANCH;
}

/* Brings the columns up to date and measures them. Returns the room that is left for their
 * products, or NULL if the node holds no model. */
static double *refresh(ock_tree *tree, ock_node *node, ock_listing *listing)
{
    reflected *free = &((linear_state *)node->state)->free;
    node->applied = tree->decided;
    const size_t padded = ock_padded(free->count), most = ock_min(padded, MOST_MULTIPLIED);
    double *room =
        ock_tree_workspace(tree, &tree->workspace, (2 * padded + most * most) * sizeof(double));
    if (!room || !catch_up(tree, free))
        return NULL;
    *listing = measure(tree, free, room);
    return room + 2 * padded;
}

static bool build_trunk(ock_tree *tree, ock_node *node)
{
    ock_listing listing;
    return tree->free <= ock_min(tree->problem->factor.height - tree->in, OCK_MOST_INVERTED) &&
           load_root(tree, node) && refresh(tree, node, &listing) &&
           tree->decided == node->applied && invert(tree, node, listing.squares);
}

/* Takes the free columns back from the root of A. */
static ock_verdict leave_roots(ock_tree *tree, ock_node *node)
{
    linear_state *state = node->state;
    ock_inverse *inverse = &state->inverse;
    const size_t rows = inverse->frame.order - inverse->pivots[OCK_SIDE_A];
    const size_t stride = inverse->frame.stride;
    const double *root = inverse->frame.matrices[OCK_SIDE_A];
    if (!make_room(tree, node, tree->free, rows + 1))
        return OCK_SETTLED;
    for (size_t slot = 0, count = 0; slot < inverse->frame.order; slot++) {
        if (tree->fates[inverse->frame.columns[slot]] != OCK_FREE)
            continue;
        cblas_dcopy((int)rows, root + slot, (int)stride, column_at(&state->free, count), 1);
        column_at(&state->free, count)[rows] = 0;
        state->free.columns[count++] = inverse->frame.columns[slot];
    }
    memcpy(column_at(&state->free, tree->free), root + rows * stride, rows * sizeof(double));
    column_at(&state->free, tree->free)[rows] = sqrt(inverse->rounding.origin);
    state->free.least_pivot = inverse->roots.least_pivot;
    inverse->rooted = inverse->fragile = false;
    return OCK_CHANGED;
}

static ock_verdict examine_rooted(ock_tree *tree, ock_node *node)
{
    const ock_inverse *inverse = node->state;
    const ock_verdict verdict = OCK_ISA_PICK(ock_inverse_examine)(tree, node);
    const size_t places = node->scope.high - tree->in,
                 spare = tree->in + tree->free - node->scope.low;
    const bool may_pay = tree->free >= FEWEST_REFORMED && ock_min(places, spare) >= FEWEST_PLACES;
    return verdict == OCK_BRANCH && may_pay && tree->free < inverse->frame.order &&
                   ock_inverse_is_sound(inverse)
               ? leave_roots(tree, node)
               : verdict;
}

static ock_verdict examine_linear(ock_tree *tree, ock_node *node)
{
    const linear_state *state = node->state;
    const reflected *free = &state->free;
    if (node->applied == OCK_NONE && !load_root(tree, node))
        return OCK_SETTLED;
    if (state->inverse.formed)
        return OCK_ISA_PICK(ock_inverse_examine)(tree, node);
    if (state->inverse.rooted)
        return examine_rooted(tree, node);
    ock_listing listing;
    double *room = refresh(tree, node, &listing);
    if (!room)
        return OCK_SETTLED;
    if (tree->decided > node->applied)
        return OCK_CHANGED;
    const bool invertible = free->count <= ock_min(free->rows, OCK_MOST_INVERTED);
    const size_t size = (invertible ? node->scope.high : node->scope.low) - tree->in;
    if (!ock_is_worth_listing(tree, size, state->inverse.fragile))
        return invertible ? examine_inverted(tree, node, listing.squares)
                          : ock_branch_without_bound(node, &listing);
    return free->count > MOST_MULTIPLIED && node->scope.low > tree->in + 1
               ? ock_list_size_by_tiles(tree, node, &listing)
               : ock_list_size(tree, node, &listing, room);
}

static ock_verdict examine_unfactored(ock_tree *tree, ock_node *node)
{
    if (node->scope.low == tree->in) {
        ock_tree_offer_with(tree, NULL, 0);
        node->scope.low++;
        return OCK_CHANGED;
    }
    OCK_SCOPED(ock_arena, arena);
    const size_t decided = tree->decided, size = node->scope.low - tree->in;
    ock_listing listing;
    if (!ock_measure_unfactored(tree, &arena, &listing))
        return OCK_SETTLED;
    if (tree->decided > decided)
        return OCK_CHANGED;
    if (size > OCK_MOST_TILED || !ock_is_worth_listing(tree, size, false))
        return ock_branch_without_bound(node, &listing);
    return size > 1 ? ock_list_size_by_tiles(tree, node, &listing)
                    : ock_list_size(tree, node, &listing, NULL);
}

const ock_node_ops ock_unfactored_ops = {.state_bytes = sizeof(linear_state),
                                         .examine = examine_unfactored,
                                         .expand = ock_expand_linear,
                                         .most_share_in = 1};

const ock_node_ops ock_linear_ops = {
    sizeof(linear_state),        fork_linear,       examine_linear, .build_trunk = build_trunk,
    .expand = ock_expand_linear, .most_share_in = 1};
