#include "columns/view.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/panel_products.h"
#include "work/loop.h"

/* Dense columns go to the kernels PANEL at a time, against up to MOST_VECTORS vectors. */
enum { PANEL = 16, MOST_VECTORS = 48 };
/* Vectors are padded to a multiple of PADDING, which spares the kernels their slow last rows. Short
 * ones are not, since a kernel could then hold two that overlap in registers at once. */
enum { PADDING = 16, FEWEST_PADDED = 64 };
/* In numbers. A chunk of the likely columns should fit in the second-level cache. */
enum { SHORT_CHUNK = 496, LONG_CHUNK = 1008 };
/* In bytes. The cache grows in ever larger lots, up to this. */
enum { LARGEST_LOT = 8 << 20 };
/* For idle threads: the fewest rows that one takes of each column, the cost of loading a row in
 * multiplications, and a guess at that of a sparse column's product. */
enum { FEWEST_SHARED_ROWS = 128, LOADING_COST = 8, SPARSE_COLUMN_COST = 64 };

/* A dense column with neither values nor calls is read from the sample whenever it is used. */
typedef struct {
    ock_stored_column stored;
    const uint8_t *calls; /* a genotype's, by position */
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
    bool is_sparse;                      /* some columns are */
    ock_row_lookup rows;                 /* only with sparse columns */
    double *whole, *expanded, *weighted; /* scratch: a column, a panel's chunk, vectors' chunks */
};

static const int32_t no_positions[1];

/* A sparse column is not cut into chunks. */
static size_t chunk_size(const ock_sample *sample, size_t length)
{
    const bool tall = sample->count > 4 * sample->data->column_count;
    const size_t chunks = ock_ceil_div(length, tall ? SHORT_CHUNK : LONG_CHUNK);
    return chunks <= 1 || ock_has_nonzeros(sample->data)
               ? ock_max(length, 1)
               : ock_round_up(ock_ceil_div(length, chunks), PADDING);
}

/* An odd number of cache lines, so that columns do not compete for the same cache sets. */
static size_t cache_stride(const ock_column_view *view)
{
    return (ock_ceil_div(view->length, 8) | 1) * 8;
}

/* In numbers: `whole` and then `expanded`, which starts on a cache line. */
static size_t scratch_size(const ock_column_view *view)
{
    return cache_stride(view) + PANEL * view->chunk;
}

typedef struct {
    ock_column_view view;
    struct ock_view_store store;
} view_copy;

/* A view of the same columns with this scratch: the view itself, or else one in `copy`. */
static const ock_column_view *with_scratch(const ock_column_view *view, double *scratch,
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

static void run_loop(const ock_column_view *view, ock_loop loop)
{
    loop.scratch = view->store->whole;
    loop.scratch_bytes = scratch_size(view) * sizeof(double);
    ock_loop_run(&loop);
}

ock_status ock_view_open(const ock_sample *sample, size_t cache_bytes, ock_arena *arena,
                         ock_column_view *view, ock_error *error)
{
    const size_t rows = sample->count, last = sample->data->column_count;
    const size_t length = rows < FEWEST_PADDED ? rows : ock_round_up(rows, PADDING);
    const size_t chunk = chunk_size(sample, length);
    *view = (ock_column_view){.sample = sample,
                              .length = length,
                              .chunk = chunk,
                              .chunks = ock_ceil_div(length, chunk),
                              .weight = ock_sample_total_weight(sample),
                              .centres = OCK_NEW(arena, double, last + 1),
                              .scales = OCK_NEW(arena, double, last + 1),
                              .store = OCK_NEW(arena, struct ock_view_store, 1),
                              .arena = arena};
    OCK_CHECK_MEMORY(arena, error);
    *view->store = (struct ock_view_store){.columns = OCK_NEW(arena, kept_column, last + 1),
                                           .cache = OCK_NEW(arena, column_cache, 1),
                                           .is_sparse = ock_has_nonzeros(sample->data),
                                           .rows = ock_row_lookup_of(sample, arena),
                                           .whole = OCK_NEW(arena, double, scratch_size(view)),
                                           .weighted = OCK_NEW(arena, double, MOST_VECTORS *chunk)};
    OCK_CHECK_MEMORY(arena, error);
    view->store->expanded = view->store->whole + cache_stride(view);
    *view->store->cache =
        (column_cache){.room = cache_bytes / (cache_stride(view) * sizeof(double)),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    view->scales[last] = 1;
    view->store->columns[last] =
        (kept_column){.stored = {.positions = no_positions, .offset = -1}, .loaded = true};
    return OCK_OK;
}

const ock_column_view *ock_view_share(const ock_column_view *view, ock_arena *arena)
{
    view_copy *copy = OCK_NEW(arena, view_copy, 1);
    double *scratch = OCK_NEW(arena, double, scratch_size(view));
    double *weighted = OCK_NEW(arena, double, MOST_VECTORS * view->chunk);
    if (arena->failed)
        return NULL;
    const ock_column_view *shared = with_scratch(view, scratch, copy);
    copy->store.weighted = weighted;
    return shared;
}

/* ---- Loading ---- */

static void *allocate(const ock_column_view *view, size_t count, size_t size)
{
    pthread_mutex_lock(&view->store->cache->lock);
    void *block = ock_arena_alloc(view->arena, count, size);
    pthread_mutex_unlock(&view->store->cache->lock);
    return block;
}

/* NULL when the room is used up. */
static double *take_place(const ock_column_view *view)
{
    column_cache *cache = view->store->cache;
    const size_t stride = cache_stride(view);
    pthread_mutex_lock(&cache->lock);
    if (cache->used == cache->lot && cache->room > 0) {
        const size_t largest = ock_max(1, LARGEST_LOT / (stride * sizeof(double)));
        cache->lot = ock_min(ock_min(3 * cache->lot + PANEL, largest), cache->room);
        cache->room -= cache->lot;
        cache->values = OCK_NEW_DENSE(view->arena, double, cache->lot *stride);
        cache->used = 0;
    }
    double *place =
        cache->values && cache->used < cache->lot ? cache->values + cache->used++ * stride : NULL;
    pthread_mutex_unlock(&cache->lock);
    return place;
}

static const uint8_t *repack(const ock_column_view *view, size_t column)
{
    const ock_sample *sample = view->sample;
    const uint8_t *source = ock_sample_calls(sample, column);
    if (!source || !sample->rows)
        return source;
    uint8_t *calls = allocate(view, ock_ceil_div(view->length, 4), 1);
    for (size_t i = 0; calls && i < sample->count; i++) {
        const size_t row = sample->rows[i];
        calls[i / 4] |= (uint8_t)((source[row / 4] >> 2 * (row % 4) & 3) << 2 * (i % 4));
    }
    return calls;
}

static void set_moments(const ock_column_view *view, size_t column, ock_moments moments)
{
    view->centres[column] = moments.mean;
    view->scales[column] = moments.squares > 0 ? sqrt(view->weight / moments.squares) : 0;
}

static void load_dense(const ock_column_view *view, size_t column, kept_column *kept)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const ock_sample *sample = view->sample;
    const double *values = NULL;
    if (!view->preset) {
        values = ock_sample_read(sample, column, 0, sample->count, view->store->whole);
        set_moments(view, column, kernels->moments(sample->count, values, sample->weights));
    }
    if (view->scales[column] == 0)
        return;
    double *place = take_place(view);
    if (place && !values)
        values = ock_sample_read(sample, column, 0, sample->count, place);
    kept->stored = (ock_stored_column){.count = sample->count, .values = place};
    if (place)
        kernels->standardise(sample->count, values, view->centres[column], view->scales[column],
                             NULL, place);
    else
        kept->calls = repack(view, column);
}

static void load_sparse(const ock_column_view *view, size_t column, ock_nonzeros entries,
                        kept_column *kept)
{
    const ock_row_lookup *rows = &view->store->rows;
    if (!view->preset)
        set_moments(view, column, ock_nonzeros_moments(entries, rows));
    if (view->scales[column] == 0)
        return;
    const double centre = view->centres[column], scale = view->scales[column];
    size_t count = 0, next = 0;
    for (size_t e = 0; e < entries.count; e++)
        count += (size_t)(rows->first[entries.rows[e] + 1] - rows->first[entries.rows[e]]);
    double *values = allocate(view, count, sizeof(double) + sizeof(int32_t));
    if (!values)
        return;
    int32_t *positions = (int32_t *)(values + count);
    for (size_t e = 0; e < entries.count; e++)
        for (int32_t i = rows->first[entries.rows[e]]; i < rows->first[entries.rows[e] + 1]; i++) {
            positions[next] = i;
            values[next++] = (isnan(entries.values[e]) ? centre : entries.values[e]) * scale;
        }
    bool uniform = count > 0;
    for (size_t e = 1; uniform && e < count; e++)
        uniform = values[e] == values[0];
    kept->stored = (ock_stored_column){count, positions, values, centre * scale, uniform};
}

static void load(const ock_column_view *view, size_t column, kept_column *kept)
{
    const ock_nonzeros entries = ock_sample_nonzeros(view->sample, column);
    *kept = (kept_column){.stored.positions = no_positions, .loaded = true};
    if (entries.rows)
        load_sparse(view, column, entries, kept);
    else
        load_dense(view, column, kept);
}

static inline const kept_column *loaded(const ock_column_view *view, size_t column)
{
    kept_column *kept = &view->store->columns[column];
    if (!kept->loaded)
        load(view, column, kept);
    return kept;
}

typedef struct {
    const ock_column_view *view;
    const size_t *columns;
} loading;

static void load_some(const void *context, size_t first, size_t end, void *scratch)
{
    const loading *all = context;
    view_copy copy;
    const ock_column_view *view = with_scratch(all->view, scratch, &copy);
    for (size_t i = first; i < end; i++)
        loaded(view, all->columns[i]);
}

static size_t column_cost(const ock_column_view *view, size_t rows)
{
    return view->store->is_sparse ? SPARSE_COLUMN_COST : rows;
}

void ock_view_load(const ock_column_view *view, ock_column_list list)
{
    size_t known = 0;
    while (known < list.count && view->store->columns[list.columns[known]].loaded)
        known++;
    run_loop(view, (ock_loop){.count = list.count - known,
                              .step = 1,
                              .item_cost = LOADING_COST * column_cost(view, view->length),
                              .context = &(loading){view, list.columns + known},
                              .run = load_some});
}

double ock_view_cost(const ock_column_view *view, ock_column_list list, double row, double entry)
{
    double cost = 0;
    for (size_t i = 0; i < list.count; i++) {
        const ock_stored_column *stored = &loaded(view, list.columns[i])->stored;
        cost += (double)stored->count * (stored->positions ? entry : row);
    }
    return cost;
}

/* ---- Reading ---- */

typedef struct {
    size_t start;
    size_t rows, length; /* without and with the padding */
} row_range;

static row_range range_of(const ock_column_view *view, size_t chunk)
{
    const size_t start = chunk * view->chunk;
    return (row_range){start, ock_min(view->chunk, view->sample->count - start),
                       ock_min(view->chunk, view->length - start)};
}

/* Some rows of a dense column: in the cache, or else expanded into `room`. */
static const double *dense_values(const ock_column_view *view, size_t column, row_range range,
                                  double *room)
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

ock_stored_column ock_view_stored(const ock_column_view *view, size_t column)
{
    ock_stored_column stored = loaded(view, column)->stored;
    if (!stored.values && !stored.positions)
        stored.values = dense_values(view, column, (row_range){0, stored.count, stored.count},
                                     view->store->whole);
    return stored;
}

/* out = weights · column, over a range of the rows; `weights` may be NULL. */
static void read_range(const ock_column_view *view, size_t column, row_range range,
                       const double *weights, double *out)
{
    const ock_stored_column *stored = &loaded(view, column)->stored;
    const double *values = stored->positions ? out : dense_values(view, column, range, out);
    for (size_t i = 0; stored->positions && i < range.length; i++)
        out[i] = -stored->offset;
    for (size_t e = 0; stored->positions && e < stored->count; e++)
        out[stored->positions[e]] += stored->values[e];
    if (!weights)
        memmove(out, values, range.length * sizeof(double));
    for (size_t i = 0; weights && i < range.length; i++)
        out[i] = values[i] * weights[range.start + i];
}

void ock_view_read(const ock_column_view *view, size_t column, double *out)
{
    read_range(view, column, (row_range){0, view->sample->count, view->sample->count}, NULL, out);
}

/* ---- Products ---- */

/* Points at the run of dense columns that starts the list, up to PANEL of them. */
static ock_panel dense_run(const ock_column_view *view, const size_t *columns, size_t count,
                           row_range range, const double **pointers)
{
    size_t size = 0;
    for (; size < ock_min(PANEL, count) && !loaded(view, columns[size])->stored.positions; size++)
        pointers[size] =
            dense_values(view, columns[size], range, view->store->expanded + size * view->chunk);
    return (ock_panel){pointers, size, 0, range.length};
}

static double sum_of(size_t count, const double *values)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* Some rows of the listed columns and of `count` vectors, which point at the first of those rows.
 */
typedef struct {
    const ock_column_view *view;
    row_range range;
    ock_column_list list;
    double *const *vectors;
    size_t count;
    const double *factors; /* of a combination */
    double *dots;
} product;

static void add_some_dots(const void *context, size_t first, size_t end, void *scratch)
{
    const product *all = context;
    view_copy copy;
    const ock_column_view *view = with_scratch(all->view, scratch, &copy);
    const ock_column_list list = all->list;
    const double *pointers[PANEL], *const *vectors = (const double *const *)all->vectors;
    double totals[MOST_VECTORS];
    bool has_totals = false;
    for (size_t i = first; i < end;) {
        const ock_stored_column *stored = &loaded(view, list.columns[i])->stored;
        if (!stored->positions) {
            const ock_panel run = dense_run(view, list.columns + i, end - i, all->range, pointers);
            OCK_ISA_PICK(ock_panel_products)
                ->dots(run, vectors, all->count, all->dots + i, list.count);
            i += run.count;
            continue;
        }
        for (size_t b = 0; b < all->count; b++) {
            totals[b] = has_totals ? totals[b] : sum_of(all->range.rows, vectors[b]);
            all->dots[b * list.count + i] +=
                ock_stored_dot(*stored, vectors[b]) - stored->offset * totals[b];
        }
        has_totals = true;
        i++;
    }
}

/* Idle threads take some of the columns. */
static void add_dots(const ock_column_view *view, row_range range, ock_column_list list,
                     double *const *vectors, size_t count, double *out)
{
    product all = {view, range, list, vectors, count, NULL, NULL};
    all.dots = out;
    run_loop(view, (ock_loop){.count = list.count,
                              .step = PANEL,
                              .item_cost = column_cost(view, range.length) * count,
                              .context = &all,
                              .run = add_some_dots});
}

/* Points at the range's rows of up to MOST_VECTORS vectors from `first`, and returns how many. */
static size_t point_at(ock_vectors vectors, size_t first, row_range range, double **pointers)
{
    const size_t count = ock_min(MOST_VECTORS, vectors.count - first);
    for (size_t b = 0; b < count; b++)
        pointers[b] = vectors.values + (first + b) * vectors.stride + range.start;
    return count;
}

void ock_view_chunk_dots(const ock_column_view *view, size_t chunk, ock_column_list list,
                         ock_vectors vectors, double *out)
{
    const row_range range = range_of(view, chunk);
    double *parts[MOST_VECTORS];
    for (size_t first = 0; first < vectors.count; first += MOST_VECTORS)
        add_dots(view, range, list, parts, point_at(vectors, first, range, parts),
                 out + first * list.count);
}

void ock_view_dots(const ock_column_view *view, ock_column_list list, ock_vectors vectors,
                   double *out)
{
    memset(out, 0, list.count * vectors.count * sizeof(double));
    for (size_t chunk = 0; chunk < view->chunks; chunk++)
        ock_view_chunk_dots(view, chunk, list, vectors, out);
}

static void add_columns(const ock_column_view *view, row_range range, ock_column_list list,
                        const double *factors, double *const *sums, size_t count)
{
    const double *pointers[PANEL];
    double offsets[MOST_VECTORS] = {0};
    for (size_t i = 0; i < list.count;) {
        const ock_stored_column *stored = &loaded(view, list.columns[i])->stored;
        if (!stored->positions) {
            const ock_panel run =
                dense_run(view, list.columns + i, list.count - i, range, pointers);
            OCK_ISA_PICK(ock_panel_products)->combine(run, factors + i, list.count, sums, count);
            i += run.count;
            continue;
        }
        for (size_t b = 0; b < count; b++) {
            const double factor = factors[b * list.count + i];
            offsets[b] += factor * stored->offset;
            if (factor != 0)
                ock_stored_add(*stored, factor, sums[b]);
        }
        i++;
    }
    for (size_t b = 0; b < count; b++)
        for (size_t i = 0; offsets[b] != 0 && i < range.rows; i++)
            sums[b][i] -= offsets[b];
}

static void add_to_some_rows(const void *context, size_t first, size_t end, void *scratch)
{
    const product *all = context;
    view_copy copy;
    const ock_column_view *view = with_scratch(all->view, scratch, &copy);
    const size_t padded_end = end == all->range.rows ? all->range.length : end;
    const row_range range = {all->range.start + first, end - first, padded_end - first};
    double *sums[MOST_VECTORS];
    for (size_t b = 0; b < all->count; b++)
        sums[b] = all->vectors[b] + first;
    add_columns(view, range, all->list, all->factors, sums, all->count);
}

/* Idle threads take some of the rows, unless a column is sparse. */
void ock_view_chunk_combine(const ock_column_view *view, size_t chunk, ock_column_list list,
                            const double *factors, ock_vectors sums)
{
    const row_range range = range_of(view, chunk);
    double *parts[MOST_VECTORS];
    if (!view->store->is_sparse && range.rows > FEWEST_SHARED_ROWS)
        ock_view_load(view, list);
    for (size_t first = 0; first < sums.count; first += MOST_VECTORS) {
        const product all = {view,
                             range,
                             list,
                             parts,
                             point_at(sums, first, range, parts),
                             .factors = factors + first * list.count};
        run_loop(view, (ock_loop){.count = range.rows,
                                  .step = view->store->is_sparse ? view->chunk : FEWEST_SHARED_ROWS,
                                  .item_cost = list.count * all.count,
                                  .context = &all,
                                  .run = add_to_some_rows});
    }
}

void ock_view_combine(const ock_column_view *view, ock_column_list list, const double *factors,
                      ock_vectors sums)
{
    for (size_t chunk = 0; chunk < view->chunks; chunk++)
        ock_view_chunk_combine(view, chunk, list, factors, sums);
}

typedef struct {
    const ock_column_view *view;
    size_t first;
    ock_chunk_visitor *visit;
    const void *context;
} chunk_visit;

static void visit_some(const void *context, size_t first, size_t end, void *scratch)
{
    const chunk_visit *all = context;
    view_copy copy;
    const ock_column_view *view = with_scratch(all->view, scratch, &copy);
    for (size_t chunk = first; chunk < end; chunk++)
        all->visit(all->context, view, all->first + chunk);
}

void ock_view_visit_chunks(const ock_column_view *view, ock_column_list list, size_t first,
                           size_t count, ock_chunk_visitor *visit, const void *context)
{
    ock_view_load(view, list);
    run_loop(view, (ock_loop){.count = count,
                              .step = 1,
                              .item_cost = view->chunk * (list.count + LOADING_COST),
                              .context = &(chunk_visit){view, first, visit, context},
                              .run = visit_some});
}

void ock_view_cross(const ock_column_view *view, ock_column_list list, ock_column_list others,
                    const double *weights, double *out)
{
    const ock_vectors scratch = {view->store->weighted, others.count, view->chunk};
    double *parts[MOST_VECTORS];
    memset(out, 0, others.count * list.count * sizeof(double));
    for (size_t first = 0; first < others.count; first += MOST_VECTORS) {
        const size_t count = ock_min(MOST_VECTORS, others.count - first);
        point_at(scratch, 0, (row_range){0}, parts);
        for (size_t chunk = 0; chunk < view->chunks; chunk++) {
            const row_range range = range_of(view, chunk);
            for (size_t b = 0; b < count; b++)
                read_range(view, others.columns[first + b], range, weights, parts[b]);
            add_dots(view, range, list, parts, count, out + first * list.count);
        }
    }
}
