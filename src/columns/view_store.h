/* What a view keeps, for view.c, which loads and reads columns, and view_products.c. */
#ifndef OCK_COLUMNS_VIEW_STORE_H
#define OCK_COLUMNS_VIEW_STORE_H

#include <string.h>

#include "base/util.h"
#include "columns/view.h"
#include "work/loop.h"

/* Dense columns go to the kernels PANEL at a time, against up to MOST_VECTORS vectors. */
enum { PANEL = 16, MOST_VECTORS = 48 };
/* In multiplications, for sharing with idle threads: loading a row, and a guess at a sparse
 * column's product. */
enum { LOADING_COST = 8, SPARSE_COLUMN_COST = 64 };

/* A dense column with neither values nor calls is read from the sample whenever it is used. */
typedef struct {
    ock_stored_column stored;
    const uint8_t *calls; /* a genotype's, by position */
    const uint8_t *bits;  /* a uniform sparse column's rows, if kernel/indicators.h is quicker */
    double bit_value;     /* its first value again, which spares a trip to memory */
    bool loaded;
} kept_column;

typedef struct {
    size_t room;      /* how many more dense columns may be allocated */
    size_t lot, used; /* the columns in the latest allocation, and how many of them are taken */
    double *values;
    pthread_mutex_t lock; /* for these and the arena: idle threads load columns too */
} column_cache;

struct ock_view_store {
    kept_column *columns;
    column_cache *cache;
    bool is_sparse;        /* some columns are */
    size_t rows_per_entry; /* a uniform column with no more than this is also kept as bits */
    ock_row_lookup rows;   /* only with sparse columns */
    double *whole, *expanded, *weighted; /* scratch: a column, a panel's chunk, vectors' chunks */
};

/* An odd number of cache lines, so that columns do not compete for the same cache sets. */
static inline size_t cache_stride(const ock_column_view *view)
{
    return (ock_ceil_div(view->length, 8) | 1) * 8;
}

/* In numbers: `whole` and then `expanded`, which starts on a cache line. */
static inline size_t scratch_size(const ock_column_view *view)
{
    return cache_stride(view) + PANEL * view->chunk;
}

typedef struct {
    ock_column_view view;
    struct ock_view_store store;
} view_copy;

/* A view of the same columns with this scratch: the view itself, or else one in `copy`. */
static inline const ock_column_view *with_scratch(const ock_column_view *view, double *scratch,
                                                  view_copy *copy)
{
    if (scratch == view->store->whole)
        return view;
    *copy = (view_copy){*view, *view->store};
    copy->store.whole = scratch;
    copy->store.expanded = scratch + cache_stride(view);
    copy->view.store = &copy->store;
    return &copy->view;
}

static inline void run_loop(const ock_column_view *view, ock_loop loop)
{
    loop.scratch = view->store->whole;
    loop.scratch_bytes = scratch_size(view) * sizeof(double);
    ock_loop_run(&loop);
}

void ock_view_keep(const ock_column_view *view, size_t column, kept_column *kept);

static inline const kept_column *loaded(const ock_column_view *view, size_t column)
{
    kept_column *kept = &view->store->columns[column];
    if (!kept->loaded)
        ock_view_keep(view, column, kept);
    return kept;
}

static inline size_t column_cost(const ock_column_view *view, size_t rows)
{
    return view->store->is_sparse ? SPARSE_COLUMN_COST : rows;
}

typedef struct {
    size_t start;
    size_t rows, length; /* without and with the padding */
} row_range;

static inline row_range range_of(const ock_column_view *view, size_t chunk)
{
    const size_t start = chunk * view->chunk;
    return (row_range){start, ock_min(view->chunk, view->sample->count - start),
                       ock_min(view->chunk, view->length - start)};
}

/* Some rows of a dense column: in the cache, or else expanded into `room`. */
static inline const double *dense_values(const ock_column_view *view, size_t column,
                                         row_range range, double *room)
{
    const kept_column *kept = &view->store->columns[column];
    if (kept->stored.values)
        return kept->stored.values + range.start;
    if (kept->calls) {
        double values[4];
        ock_standardise_codes(view->centres[column], view->scales[column], values);
        OCK_ISA_PICK(ock_packed)->expand(kept->calls, NULL, range.start, range.rows, values, room);
    } else {
        const ock_block block = {range.start, range.rows, .width = 1, .first = column};
        ock_sample_tile(view->sample, block, view->centres + column, view->scales + column, NULL,
                        room, 0);
    }
    memset(room + range.rows, 0, (range.length - range.rows) * sizeof(double));
    return room;
}

/* out = weights · column, over a range of the rows; `weights` may be NULL. */
void ock_view_read_range(const ock_column_view *view, size_t column, row_range range,
                         const double *weights, double *out);

#endif
