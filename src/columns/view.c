#include "columns/view.h"

#include <math.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "columns/view_store.h"
#include "kernel/indicators.h"

/* Vectors are padded to a multiple of PADDING, which spares the kernels their slow last rows. Short
 * ones are not, since a kernel could then hold two that overlap in registers at once. */
enum { PADDING = 16, FEWEST_PADDED = 64 };
/* In numbers. A chunk of the likely columns should fit in the second-level cache. */
enum { SHORT_CHUNK = 496, LONG_CHUNK = 1008 };
/* In bytes. The cache grows in ever larger lots, up to this. */
enum { LARGEST_LOT = 8 << 20 };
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
    if (view->store->is_sparse && rows >= FEWEST_PADDED && ock_fast_path("columns.indicators"))
        view->store->rows_per_entry = OCK_ISA_PICK(ock_indicators)->rows_per_entry;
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

static void keep_bits(const ock_column_view *view, kept_column *kept)
{
    const ock_stored_column stored = kept->stored;
    if (!stored.uniform || stored.count * view->store->rows_per_entry < view->length)
        return;
    uint8_t *bits = allocate(view, view->length / 8, 1);
    for (size_t e = 0; bits && e < stored.count; e++)
        bits[(size_t)stored.positions[e] / 8] |= (uint8_t)(1 << (size_t)stored.positions[e] % 8);
    kept->bits = bits;
    kept->bit_value = *stored.values;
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
    keep_bits(view, kept);
}

void ock_view_keep(const ock_column_view *view, size_t column, kept_column *kept)
{
    const ock_nonzeros entries = ock_sample_nonzeros(view->sample, column);
    *kept = (kept_column){.stored.positions = no_positions, .loaded = true};
    if (entries.rows)
        load_sparse(view, column, entries, kept);
    else
        load_dense(view, column, kept);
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

ock_stored_column ock_view_stored(const ock_column_view *view, size_t column)
{
    ock_stored_column stored = loaded(view, column)->stored;
    if (!stored.values && !stored.positions)
        stored.values = dense_values(view, column, (row_range){0, stored.count, stored.count},
                                     view->store->whole);
    return stored;
}

void ock_view_read_range(const ock_column_view *view, size_t column, row_range range,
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
    ock_view_read_range(view, column, (row_range){0, view->sample->count, view->sample->count},
                        NULL, out);
}
