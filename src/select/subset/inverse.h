/* Nodes that bound a quadratic loss through the free columns' products and their inverse.
 *
 * A is X'X for the free columns, with those that are in projected out, and V is its inverse. Taking
 * a column in is a pivot on A and a deletion from V; leaving it out is the reverse. */
#ifndef OCK_SELECT_SUBSET_INVERSE_H
#define OCK_SELECT_SUBSET_INVERSE_H

#include "select/subset/listing.h"

enum { OCK_MOST_INVERTED = 1024 };

/* The possible error of an entry of A. */
#define OCK_PRODUCT_BLUR 1e-13

enum { OCK_SIDE_A, OCK_SIDE_V, OCK_SIDES };

/* The two matrices as they stood at some node. Nodes below it share the frame, and stack one row on
 * it for each pivot: the current matrix is the frame's less the outer products of those rows. */
typedef struct {
    size_t order, stride;
    double *matrices[OCK_SIDES], *pivots[OCK_SIDES];
    size_t *columns; /* by slot */
    uint16_t *slots; /* by column */
} ock_inverse_frame;

/* A node's vectors, by slot. */
enum {
    OCK_A_DIAGONAL,
    OCK_A_RESPONSE, /* X'y */
    OCK_V_DIAGONAL,
    OCK_V_RESPONSE, /* the slopes of the model with all free columns */
    OCK_LIVE,       /* 1 where the column is free, else 0 */
    /* The rest are where the diagonal bound left off. */
    OCK_SCALES,
    OCK_DOUBT,
    OCK_DUAL,
    OCK_TOP_MODE,
    OCK_VECTORS
};

/* How far rounding may have moved a computed loss x: drift · (x - origin) + noise · √x. Both
 * factors are positive, so that an infinite ceiling stays infinite. */
typedef struct {
    double origin, drift, noise;
    double total; /* the loss with no free column, when the products were formed */
} ock_rounding;

/* What goes with square roots of A and V; see roots_isa.c. */
typedef struct {
    bool owned[OCK_SIDES];   /* by this node, and not by one above */
    bool keeps_dependencies; /* breaking them all would take longer than the plain bound does */
    double least_pivot;      /* of the columns that are in */
    double *credits;         /* by the number of columns taken: how well listings have done */
} ock_roots;

/* The first member of a node's state. */
typedef struct {
    bool formed;
    bool fragile;  /* too ill-conditioned for pivots: its vectors serve the plain bound */
    bool rooted;   /* it is fragile, and the frame holds square roots */
    bool minorant; /* the quadratic lies under the true loss, so its best models are mere guesses */
    ock_inverse_frame frame;
    size_t pivots[OCK_SIDES];
    double losses[OCK_SIDES]; /* with none and with all of the free columns */
    double *vectors;
    ock_rounding rounding;
    ock_roots roots;
    size_t spare;      /* which of the node's two workspaces takes its next frame */
    double level;      /* the diagonal bound's last threshold; 0 before it has run */
    size_t scaled_for; /* the diagonal bound's scales serve while more columns than this are free */
} ock_inverse;

/* A node's workspaces. The first two are left to the kind of node. */
enum { OCK_WORKSPACE_OWN, OCK_WORKSPACE_ROWS, OCK_WORKSPACE_VECTORS, OCK_WORKSPACE_FRAMES };

static inline double *ock_inverse_vector(const ock_inverse *inverse, size_t which)
{
    return inverse->vectors + which * inverse->frame.stride;
}

/* The free columns, at length 1, as an upper triangle with zeros below; then the response. */
typedef struct {
    double *r;
    size_t order, stride;
    const size_t *columns;
    double loss;  /* with all the columns */
    double noise; /* as in ock_rounding */
} ock_triangle;

/* Forms the node's inverse, overwriting the triangle. Unless it is `formed`, node->pick
 * is a column that stands in the way: an aliased one, or else the one of largest slope. O(order³).
 */
void ock_inverse_form(ock_tree *tree, ock_node *node, const ock_triangle *triangle);

/* Gives a fragile inverse square roots, from the triangle whose columns have these `squares`. */
void ock_inverse_take_roots(ock_tree *tree, ock_node *node, const ock_triangle *triangle,
                            const double *squares, double least_pivot);

/* Whether a rooted inverse's free columns are now well enough conditioned to form one. */
bool ock_inverse_is_sound(const ock_inverse *inverse);

void ock_inverse_fork(ock_tree *tree, const ock_node *parent, ock_node *child);

/* Cuts a frame from the node's spare workspace. Returns false after a failure. */
bool ock_inverse_new_frame(ock_tree *tree, ock_node *node, size_t order, ock_inverse_frame *frame);

/* Applies the decisions made since node->applied. O(order · pivots) each. */
typedef void ock_inverse_updater(ock_tree *tree, ock_node *node);
OCK_ISA_DECLARE(ock_inverse_updater, ock_inverse_catch_up);
OCK_ISA_DECLARE(ock_inverse_updater, ock_roots_catch_up);

/* Offers the useful models of the node's first sizes, and returns how many free columns the next
 * takes. `loss` is that with none, less its possible error. It uses tree->scratch. */
typedef size_t ock_roots_lister(ock_tree *tree, ock_node *node, bool may_list_sets, double loss);
OCK_ISA_DECLARE(ock_roots_lister, ock_roots_list);

/* The column to branch on. */
typedef size_t ock_roots_picker(const ock_inverse *inverse);
OCK_ISA_DECLARE(ock_roots_picker, ock_roots_pick);

/* Gives the node a frame of its free columns alone, with the pivots applied; for a listing, of A's
 * lower triangle only. It uses tree->scratch. O(order² · pivots). */
typedef bool ock_inverse_settler(ock_tree *tree, ock_node *node, bool for_listing);
OCK_ISA_DECLARE(ock_inverse_settler, ock_inverse_settle);

typedef ock_verdict ock_inverse_examiner(ock_tree *tree, ock_node *node);
OCK_ISA_DECLARE(ock_inverse_examiner, ock_inverse_examine);

#endif
