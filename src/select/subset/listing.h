/* Listing every linear model of a few more columns.
 *
 * With g the fall in loss that a model needs, columns T achieve it exactly when the T block of
 * X'X - X'y y'X / g is not positive definite. That test is a Cholesky factorisation, so lowering
 * the diagonal a little makes it safe from rounding however the columns are conditioned. It is run
 * in single precision on many sets at once, and again in double precision on those that pass. */
#ifndef OCK_SELECT_SUBSET_LISTING_H
#define OCK_SELECT_SUBSET_LISTING_H

#include "base/util.h"
#include "columns/view.h"
#include "kernel/isa.h"
#include "select/subset/tree.h"

enum { OCK_MOST_LISTED = 6, OCK_MOST_TILED = 3 };

/* The share by which the diagonal is lowered in single precision. */
#define OCK_FLOAT_MARGIN 4e-6

/* In nanoseconds. A listing this short is quicker than branching without a good bound. */
#define OCK_SHORT_LISTING 5e4

/* Rows and vectors are padded to this many numbers, and aligned. */
static inline size_t ock_padded(size_t count)
{
    return ock_round_up(count, 8);
}

/* Slots from `first` to before `end`. */
typedef struct {
    size_t first, end;
} ock_slots;

/* The free columns, by their products, by themselves or by a view. */
typedef struct {
    size_t count;
    const size_t *columns;
    const double *products, *x; /* the lower triangle of X'X by rows, and X; either may be NULL */
    size_t rows, stride;
    /* If both are: products are the view's, with these weights, less those of `rows` coordinates.
     */
    const ock_column_view *view;
    const double *shares, *coordinates;
    const double *squares, *responses; /* the diagonal of X'X, and X'y */
    double loss;                       /* with none of them, less its possible error */
    double blur;                       /* the possible error of a product */
    /* NULL, or how many more sets may pass in single precision. At 0 the listing has given up. */
    size_t *patience;
} ock_listing;

static inline bool ock_listing_gave_up(const ock_listing *listing)
{
    return listing->patience && *listing->patience == 0;
}

static inline double ock_needed_fall(const ock_tree *tree, const ock_listing *listing, size_t size)
{
    return listing->loss - tree->acceptance->ceilings[tree->in + size];
}

/* For a listing without `products`: sets those of some slots with others, by rows that are
 * ock_padded(the others' number) apart. The others start at a multiple of that padding. */
void ock_listing_multiply(const ock_listing *listing, ock_slots some, ock_slots others,
                          double *out);

/* Offers the model of these descending slots, if it passes against the latest ceiling. */
void ock_listing_confirm(ock_tree *tree, const ock_listing *listing, const size_t *slots,
                         size_t size);

/* The nanoseconds that ock_list_products takes. */
double ock_listing_work(size_t count, size_t size);

/* Offers each model of `size` free columns that may be useful. O(count^size). */
typedef void ock_product_lister(ock_tree *tree, const ock_listing *listing, size_t size);
OCK_ISA_DECLARE(ock_product_lister, ock_list_products);

/* Triples are listed for this many last columns at a time, and the products are formed anew for
 * each such group. So the longer the products take, the larger the groups. */
enum { OCK_FEWEST_PIVOTS = 64, OCK_MOST_PIVOTS = 256 };
static inline size_t ock_pivots_at_once(const ock_listing *listing)
{
    const size_t rows = listing->view ? listing->view->length : listing->rows;
    return ock_min(ock_round_up(rows / 2 + 1, OCK_FEWEST_PIVOTS), OCK_MOST_PIVOTS);
}

/* The same for pairs or triples, from X, without ever holding X'X. It skips the models that end
 * before slot `first`. Returns false if it had to stop. */
typedef bool ock_tile_lister(ock_tree *tree, const ock_listing *listing, size_t size, size_t first);
OCK_ISA_DECLARE(ock_tile_lister, ock_list_by_tiles);

/* The same for pairs, where the columns are dense. */
typedef bool ock_pair_lister(ock_tree *tree, const ock_listing *listing, size_t first);
OCK_ISA_DECLARE(ock_pair_lister, ock_list_pairs);

#endif
