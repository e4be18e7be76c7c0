/* The coefficients of a penalised model, in the blocks and coordinates that its penalty acts on. */
#ifndef OCK_SOLVE_PROXIMAL_BLOCKS_H
#define OCK_SOLVE_PROXIMAL_BLOCKS_H

#include "columns/view.h"
#include "penalty/penalty.h"

/* Coefficient j * classes + k is that of column j of the view and class k. A block's are adjacent.
 */
typedef struct {
    size_t first, size;
    size_t column, width;
    ock_penalty penalty;
    double factor; /* multiplies λ */
    /* NULL, or the upper triangular matrix that turns a class's coefficients into those of the
     * standardised columns: it orthonormalises a term, or undoes the standardising. */
    const double *basis;
    double norm_bound; /* no eigenvalue of the cross-products in these coordinates is larger */
} ock_coefficient_block;

typedef struct {
    const ock_column_view *view;
    size_t classes; /* at least 1 */
    size_t count;
    size_t slope_blocks; /* the rest are the intercepts */
    ock_coefficient_block *items;
    bool has_bases;
    double *mean_squares; /* by column: of its coordinate's own combination of the columns */
} ock_blocks;

/* With bases it loads every column, in O(n width²) time for each term. */
ock_status ock_blocks_make(const ock_column_view *view, ock_penalty penalty, bool unstandardised,
                           ock_blocks *blocks, ock_error *error);

/* Applies a block's basis, or its transpose, in place. */
void ock_block_to_columns(const ock_coefficient_block *block, double *coefficients);
void ock_block_from_columns(const ock_coefficient_block *block, double *scores);

/* Some blocks, in ascending order. A "packed" vector has their coefficients end to end. */
typedef struct {
    const ock_blocks *of;
    size_t count, *blocks;
    size_t size, *coefficients; /* the index of each packed entry */
    size_t width, *columns;
    size_t
        *column_of; /* by packed entry: its index in `columns`, times the classes, plus its class */
} ock_block_set;

/* An empty set with room for all. The arena records a failure. */
ock_block_set ock_block_set_make(const ock_blocks *blocks, ock_arena *arena);
void ock_block_set_clear(ock_block_set *set);
void ock_block_set_add(ock_block_set *set, size_t block);

/* These two take `count` vectors by predictor and as many packed ones, each end to end. `scratch`
 * has room for count * classes * width numbers. */

/* linear += X β. It overwrites `packed` if there are bases. */
void ock_block_set_combine(const ock_block_set *set, size_t count, double *packed, double *linear,
                           double *scratch);
/* packed = X' vectors. */
void ock_block_set_dots(const ock_block_set *set, size_t count, double *vectors, double *packed,
                        double *scratch);

#endif
