/* Keeps a node's inverse up to date. A decision only adds a row to the frame and updates the node's
 * vectors; the matrices are rewritten when that makes them narrower, or many rows have piled up. */
#include "select/subset/inverse.h"
#include "select/subset/lanes.h"

OCK_INLINE void current_row(const ock_inverse *inverse, size_t side, size_t slot, double *row)
{
    const ock_inverse_frame *frame = &inverse->frame;
    const size_t vectors = frame->stride / DOUBLES;
    combine_doubles(vectors, (doubles *)(frame->matrices[side] + slot * frame->stride),
                    inverse->pivots[side], frame->pivots[side] + slot, frame->stride,
                    (doubles *)frame->pivots[side], vectors, (doubles *)row);
}

static void pivot(ock_inverse *inverse, size_t side, size_t slot)
{
    const size_t stride = inverse->frame.stride;
    double *diagonal = ock_inverse_vector(inverse, 2 * side), *response = diagonal + stride;
    double *live = ock_inverse_vector(inverse, OCK_LIVE);
    double *row = inverse->frame.pivots[side] + inverse->pivots[side] * stride;
    const double scale = 1 / sqrt(diagonal[slot]), along = response[slot] * scale;
    current_row(inverse, side, slot, row);
    for (size_t v = 0; v < stride / DOUBLES; v++) {
        const doubles scaled = ((doubles *)row)[v] * ((doubles *)live)[v] * scale;
        ((doubles *)row)[v] = scaled;
        ((doubles *)diagonal)[v] -= scaled * scaled;
        ((doubles *)response)[v] -= scaled * along;
    }
    inverse->pivots[side]++;
    inverse->losses[side] += side == OCK_SIDE_V ? along * along : -along * along;
    live[slot] = 0;
    ock_inverse_vector(inverse, OCK_V_RESPONSE)[slot] = 0;
    ock_inverse_vector(inverse, OCK_V_DIAGONAL)[slot] = 1;
}

void OCK_ISA_NAME(ock_inverse_catch_up)(ock_tree *tree, ock_node *node)
{
    ock_inverse *inverse = node->state;
    for (; node->applied < tree->decided; node->applied++) {
        const size_t column = tree->trail[node->applied];
        const bool in = tree->fates[column] == OCK_IN;
        pivot(inverse, in ? OCK_SIDE_A : OCK_SIDE_V, inverse->frame.slots[column]);
        inverse->scaled_for = in ? inverse->scaled_for : SIZE_MAX;
        tree->work += 30 + (double)(inverse->frame.stride * (8 + inverse->pivots[!in])) / 8;
    }
}

/* Free slots from the end move into the holes that decided columns left. */
typedef struct {
    uint16_t *sources; /* by new slot */
    uint16_t *holes;
    size_t hole_count;
    double *row; /* scratch */
} moves;

static moves plan_moves(const ock_inverse *inverse, size_t order, double *room)
{
    const double *live = ock_inverse_vector(inverse, OCK_LIVE);
    uint16_t *sources = (uint16_t *)(room + inverse->frame.stride);
    moves plan = {sources, sources + order, 0, room};
    for (size_t slot = 0; slot < order; slot++) {
        plan.sources[slot] = plan.holes[plan.hole_count] = (uint16_t)slot;
        plan.hole_count += live[slot] == 0;
    }
    for (size_t slot = order, filled = 0; filled < plan.hole_count; slot++) {
        plan.sources[plan.holes[filled]] = (uint16_t)slot;
        filled += live[slot] != 0;
    }
    return plan;
}

static void move_vectors(ock_inverse *inverse, const moves *plan, const ock_inverse_frame *frame)
{
    const size_t old = inverse->frame.stride, fresh = frame->stride;
    double *vectors = inverse->vectors;
    for (size_t h = 0; h < plan->hole_count; h++)
        for (size_t which = 0; which < OCK_VECTORS; which++)
            vectors[which * old + plan->holes[h]] =
                vectors[which * old + plan->sources[plan->holes[h]]];
    for (size_t slot = frame->order; slot < fresh; slot++)
        vectors[OCK_LIVE * old + slot] = vectors[OCK_V_RESPONSE * old + slot] = 0;
    for (size_t which = 1; fresh < old && which < OCK_VECTORS; which++)
        for (size_t v = 0; v < fresh / DOUBLES; v++)
            ((doubles *)(vectors + which * fresh))[v] = ((doubles *)(vectors + which * old))[v];
}

/* Copies four rows by two vectors of a matrix, less the outer products of its pivots. */
OCK_INLINE void update_tile(const double *corner, const double *pivots, size_t count, size_t stride,
                            size_t row, size_t column, double *out, size_t out_stride)
{
    doubles tile[4][2];
    for (size_t i = 0; i < 4; i++)
        for (size_t v = 0; v < 2; v++)
            tile[i][v] = ((const doubles *)(corner + i * stride))[v];
    for (; count > 0; count--, pivots += stride)
        for (size_t i = 0; i < 4; i++)
            for (size_t v = 0; v < 2; v++)
                tile[i][v] -= pivots[row + i] * ((const doubles *)(pivots + column))[v];
    for (size_t i = 0; i < 4; i++)
        for (size_t v = 0; v < 2; v++)
            ((doubles *)(out + i * out_stride))[v] = tile[i][v];
}

static void move_matrix(const ock_inverse *inverse, size_t side, const moves *plan,
                        const ock_inverse_frame *frame, bool lower)
{
    const size_t order = frame->order, stride = frame->stride, old = inverse->frame.stride;
    const size_t count = inverse->pivots[side];
    const double *source = inverse->frame.matrices[side], *pivots = inverse->frame.pivots[side];
    double *restrict matrix = frame->matrices[side], *restrict moved = plan->row;
    for (size_t row = 0; row < order; row += 4)
        for (size_t column = 0; column < (lower ? ock_padded(row + 4) : stride); column += FLOATS)
            update_tile(source + row * old + column, pivots, count, old, row, column,
                        matrix + row * stride + column, stride);
    for (size_t h = 0; h < plan->hole_count; h++) {
        const size_t hole = plan->holes[h];
        current_row(inverse, side, plan->sources[hole], moved);
        for (size_t v = 0; v < stride / DOUBLES; v++)
            ((doubles *)(matrix + hole * stride))[v] = ((doubles *)moved)[v];
        for (size_t slot = lower ? hole : 0; slot < order; slot++)
            matrix[slot * stride + hole] = moved[slot];
        for (size_t g = 0; g <= h; g++)
            matrix[hole * stride + plan->holes[g]] = matrix[plan->holes[g] * stride + hole] =
                moved[plan->sources[plan->holes[g]]];
    }
}

bool OCK_ISA_NAME(ock_inverse_settle)(ock_tree *tree, ock_node *node, bool for_listing)
{
    ock_inverse *inverse = node->state;
    const size_t order = tree->free;
    if (order == inverse->frame.order)
        return true;
    ock_inverse_frame frame;
    double *room =
        ock_tree_workspace(tree, &tree->scratch, 2 * inverse->frame.stride * sizeof(double));
    if (!room || !ock_inverse_new_frame(tree, node, order, &frame))
        return false;
    const moves plan = plan_moves(inverse, order, room);
    for (size_t side = 0; side < (for_listing ? 1 : OCK_SIDES); side++) {
        move_matrix(inverse, side, &plan, &frame, for_listing);
        tree->work += (double)(order * frame.stride * (6 + inverse->pivots[side])) / 16;
        inverse->pivots[side] = 0;
    }
    for (size_t slot = 0; slot < order; slot++) {
        frame.columns[slot] = inverse->frame.columns[plan.sources[slot]];
        frame.slots[frame.columns[slot]] = (uint16_t)slot;
    }
    move_vectors(inverse, &plan, &frame);
    inverse->frame = frame;
    return true;
}
