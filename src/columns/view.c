#include "columns/view.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/panel_products.h"

/* Dense columns go to the kernels PANEL at a time, against up to MOST_VECTORS vectors. */
enum { PANEL = 16, MOST_VECTORS = 48 };
/* Vectors are padded to a multiple of PADDING, which spares the kernels their slow last rows. Short
 * ones are not, since a kernel could then hold two that overlap in registers at once. */
enum { PADDING = 16, FEWEST_PADDED = 64 };
/* In numbers. A chunk of the likely columns should fit in the second-level cache. */
enum { SHORT_CHUNK = 496, LONG_CHUNK = 1008 };
/* In bytes. The cache grows in ever larger lots, up to this. */
enum { LARGEST_LOT = 8 << 20 };

/* A dense column with neither values nor calls is read from the sample whenever it is used. */
typedef struct {
    ock_stored_column stored;
    const uint8_t *calls; /* a genotype's, by position */
    bool loaded;
} kept_column;

struct ock_view_store {
    kept_column *columns;
    size_t room;      /* how many more dense columns may be allocated */
    size_t lot, used; /* the columns in the latest allocation, and how many of them are taken */
    double *cache;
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
    *view->store =
        (struct ock_view_store){.columns = OCK_NEW(arena, kept_column, last + 1),
                                .room = cache_bytes / (cache_stride(view) * sizeof(double)),
                                .rows = ock_row_lookup_of(sample, arena),
                                .whole = OCK_NEW(arena, double, length),
                                .expanded = OCK_NEW(arena, double, PANEL *chunk),
                                .weighted = OCK_NEW(arena, double, MOST_VECTORS *chunk)};
    OCK_CHECK_MEMORY(arena, error);
    view->scales[last] = 1;
    view->store->columns[last] =
        (kept_column){.stored = {.positions = no_positions, .offset = -1}, .loaded = true};
    return OCK_OK;
}

/* ---- Loading ---- */

/* NULL when the room is used up. */
static double *take_place(const ock_column_view *view)
{
    struct ock_view_store *store = view->store;
    const size_t stride = cache_stride(view);
    if (store->used == store->lot && store->room > 0) {
        const size_t largest = ock_max(1, LARGEST_LOT / (stride * sizeof(double)));
        store->lot = ock_min(ock_min(3 * store->lot + PANEL, largest), store->room);
        store->room -= store->lot;
        store->cache = OCK_NEW_DENSE(view->arena, double, store->lot *stride);
        store->used = 0;
    }
    return store->cache && store->used < store->lot ? store->cache + store->used++ * stride : NULL;
}

static const uint8_t *repack(const ock_column_view *view, size_t column)
{
    const ock_sample *sample = view->sample;
    const uint8_t *source = ock_sample_calls(sample, column);
    if (!source || !sample->rows)
        return source;
    uint8_t *calls = OCK_NEW(view->arena, uint8_t, ock_ceil_div(view->length, 4));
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
    double *values = ock_arena_alloc(view->arena, count, sizeof(double) + sizeof(int32_t));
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

void ock_view_load(const ock_column_view *view, ock_column_list list)
{
    for (size_t i = 0; i < list.count; i++)
        loaded(view, list.columns[i]);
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

/* `vectors` point at the range's first row. */
static void add_dots(const ock_column_view *view, row_range range, ock_column_list list,
                     const double *const *vectors, size_t count, double *out)
{
    const double *pointers[PANEL];
    double totals[MOST_VECTORS];
    bool has_totals = false;
    for (size_t i = 0; i < list.count;) {
        const ock_stored_column *stored = &loaded(view, list.columns[i])->stored;
        if (!stored->positions) {
            const ock_panel run =
                dense_run(view, list.columns + i, list.count - i, range, pointers);
            OCK_ISA_PICK(ock_panel_products)->dots(run, vectors, count, out + i, list.count);
            i += run.count;
            continue;
        }
        for (size_t b = 0; b < count; b++) {
            totals[b] = has_totals ? totals[b] : sum_of(range.rows, vectors[b]);
            out[b * list.count + i] +=
                ock_stored_dot(*stored, vectors[b]) - stored->offset * totals[b];
        }
        has_totals = true;
        i++;
    }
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
        add_dots(view, range, list, (const double *const *)parts,
                 point_at(vectors, first, range, parts), out + first * list.count);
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

void ock_view_chunk_combine(const ock_column_view *view, size_t chunk, ock_column_list list,
                            const double *factors, ock_vectors sums)
{
    const row_range range = range_of(view, chunk);
    double *parts[MOST_VECTORS];
    for (size_t first = 0; first < sums.count; first += MOST_VECTORS)
        add_columns(view, range, list, factors + first * list.count, parts,
                    point_at(sums, first, range, parts));
}

void ock_view_combine(const ock_column_view *view, ock_column_list list, const double *factors,
                      ock_vectors sums)
{
    for (size_t chunk = 0; chunk < view->chunks; chunk++)
        ock_view_chunk_combine(view, chunk, list, factors, sums);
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
            add_dots(view, range, list, (const double *const *)parts, count,
                     out + first * list.count);
        }
    }
}
