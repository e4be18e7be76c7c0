#include "select/lasso/cache.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/skinny.h"

/* A slab holds SLAB columns, chunk by chunk. Chunks are no powers of two, which would make a
 * slab's columns compete for the same cache sets. */
enum { SLAB = 16, GROUP = 16, SHORT_CHUNK = 240, LONG_CHUNK = 1008, MOST_VECTORS = 48 };
enum { LARGEST_LOT = 8 << 20 };

/* With neither values nor codes, a column is read from the sample whenever it is used. */
struct ock_cached_column {
    bool loaded;
    double *values;
    const uint8_t *codes; /* a genotype's calls, by position */
};

ock_status ock_cache_init(const ock_sample *sample, size_t bytes, double *centres, double *scales,
                          ock_arena *arena, ock_column_cache *cache, ock_error *error)
{
    const size_t rows = sample->count, width = sample->data->column_count + 1;
    const size_t chunks = ock_ceil_div(rows, rows > 4 * width ? SHORT_CHUNK : LONG_CHUNK);
    const size_t chunk = ock_round_up(ock_ceil_div(rows, chunks), 16);
    *cache = (ock_column_cache){.sample = sample,
                                .chunk = chunk,
                                .chunks = ock_ceil_div(rows, chunk),
                                .weight = ock_sample_total_weight(sample),
                                .columns = OCK_NEW(arena, struct ock_cached_column, width),
                                .expanded = OCK_NEW(arena, double, GROUP *chunk),
                                .weighted = OCK_NEW(arena, double, MOST_VECTORS *chunk),
                                .arena = arena};
    cache->centres = centres;
    cache->scales = scales;
    cache->length = cache->chunks * chunk;
    cache->room = bytes / (SLAB * cache->length * sizeof(double));
    cache->whole = OCK_NEW(arena, double, cache->length);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

static bool is_intercept(const ock_column_cache *cache, size_t column)
{
    return column == cache->sample->data->column_count;
}

static size_t rows_in(const ock_column_cache *cache, size_t chunk)
{
    return ock_min(cache->chunk, cache->sample->count - chunk * cache->chunk);
}

/* NULL when the room is used up. Slabs are allocated in ever larger lots. */
static double *take_place(ock_column_cache *cache)
{
    const size_t slab = SLAB * cache->length;
    if (cache->used == cache->lot * SLAB && cache->room > 0) {
        const size_t largest = ock_max(1, LARGEST_LOT / (slab * sizeof(double)));
        cache->lot = ock_min(ock_min(3 * cache->lot + 1, largest), cache->room);
        cache->room -= cache->lot;
        cache->slabs = OCK_NEW_DENSE(cache->arena, double, cache->lot *slab);
        cache->used = 0;
    }
    if (!cache->slabs || cache->used == cache->lot * SLAB)
        return NULL;
    const size_t place = cache->used++;
    return cache->slabs + place / SLAB * slab + place % SLAB * cache->chunk;
}

static const uint8_t *repack(ock_column_cache *cache, size_t column)
{
    const ock_sample *sample = cache->sample;
    const uint8_t *source = ock_sample_calls(sample, column);
    if (!source)
        return NULL;
    uint8_t *codes = OCK_NEW(cache->arena, uint8_t, cache->length / 4);
    for (size_t i = 0; codes && i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        codes[i / 4] |= (uint8_t)((source[row / 4] >> 2 * (row % 4) & 3) << 2 * (i % 4));
    }
    return codes;
}

static void load(ock_column_cache *cache, size_t column)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const ock_sample *sample = cache->sample;
    struct ock_cached_column *cached = &cache->columns[column];
    cached->loaded = true;
    if (is_intercept(cache, column)) {
        cache->scales[column] = 1;
        return;
    }
    const double *values = ock_sample_read(sample, column, 0, sample->count, cache->whole);
    const ock_moments moments = kernels->moments(sample->count, values, sample->weights);
    const double scale = moments.squares > 0 ? sqrt(cache->weight / moments.squares) : 0;
    cache->centres[column] = moments.mean;
    cache->scales[column] = scale;
    cached->values = take_place(cache);
    if (!cached->values)
        cached->codes = repack(cache, column);
    for (size_t c = 0; cached->values && c < cache->chunks; c++)
        kernels->standardise(rows_in(cache, c), values + c * cache->chunk, moments.mean, scale,
                             NULL, cached->values + c * SLAB * cache->chunk);
}

void ock_cache_load(ock_column_cache *cache, const size_t *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!cache->columns[columns[i]].loaded)
            load(cache, columns[i]);
}

static const double *expand(const ock_column_cache *cache, size_t column, size_t chunk,
                            double *room)
{
    const uint8_t *codes = cache->columns[column].codes;
    const size_t start = chunk * cache->chunk, count = rows_in(cache, chunk);
    if (is_intercept(cache, column)) {
        for (size_t i = 0; i < count; i++)
            room[i] = 1;
    } else if (codes) {
        double values[4];
        ock_standardise_codes(cache->centres[column], cache->scales[column], values);
        OCK_ISA_PICK(ock_packed)->expand(codes, NULL, start, count, values, room);
    } else {
        const ock_block block = {.start = start, .count = count, .width = 1, .first = column};
        ock_sample_tile(cache->sample, block, cache->centres + column, cache->scales + column, NULL,
                        room, 0);
    }
    memset(room + count, 0, (cache->chunk - count) * sizeof(double));
    return room;
}

/* Points at one chunk of up to GROUP columns. */
static ock_panel fetch(const ock_column_cache *cache, size_t chunk, const size_t *columns,
                       size_t count, const double **pointers)
{
    const size_t size = ock_min(GROUP, count);
    for (size_t i = 0; i < size; i++) {
        const double *values = cache->columns[columns[i]].values;
        pointers[i] = values ? values + chunk * SLAB * cache->chunk
                             : expand(cache, columns[i], chunk, cache->expanded + i * cache->chunk);
    }
    return (ock_panel){pointers, size, 0, cache->chunk};
}

void ock_cache_combine(const ock_column_cache *cache, size_t chunk, const size_t *columns,
                       size_t count, const double *factors, double *sum)
{
    const double *pointers[GROUP];
    for (size_t first = 0; first < count; first += GROUP)
        OCK_ISA_PICK(ock_skinny)
            ->combine(fetch(cache, chunk, columns + first, count - first, pointers),
                      factors + first, 0, &sum, 1);
}

void ock_cache_dots(const ock_column_cache *cache, size_t chunk, const size_t *columns,
                    size_t count, const double *const *vectors, size_t vector_count, double *out)
{
    const double *pointers[GROUP];
    for (size_t first = 0; first < count; first += GROUP)
        OCK_ISA_PICK(ock_skinny)
            ->dots(fetch(cache, chunk, columns + first, count - first, pointers), vectors,
                   vector_count, out + first, count);
}

void ock_cache_products(const ock_column_cache *cache, const size_t *columns, size_t count,
                        const double *const *vectors, size_t vector_count, double *out)
{
    const double *parts[MOST_VECTORS];
    memset(out, 0, count * vector_count * sizeof(double));
    for (size_t c = 0; c < cache->chunks; c++) {
        for (size_t b = 0; b < vector_count; b++)
            parts[b] = vectors[b] + c * cache->chunk;
        ock_cache_dots(cache, c, columns, count, parts, vector_count, out);
    }
}

void ock_cache_cross(const ock_column_cache *cache, const size_t *columns, size_t listed,
                     size_t count, const double *weights, double *out)
{
    const double *parts[MOST_VECTORS];
    memset(out, 0, count * listed * sizeof(double));
    for (size_t c = 0; c < cache->chunks; c++, weights += cache->chunk) {
        for (size_t b = 0; b < count; b++) {
            double *weighted = cache->weighted + b * cache->chunk;
            fetch(cache, c, columns + listed - count + b, 1, &parts[b]);
            for (size_t i = 0; i < cache->chunk; i++)
                weighted[i] = parts[b][i] * weights[i];
            parts[b] = weighted;
        }
        ock_cache_dots(cache, c, columns, listed, parts, count, out);
    }
}
