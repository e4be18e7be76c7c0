/* Products of packed genotypes with vectors, by table look-up (Arlazarov et al. 1970). The four
 * calls of a byte have 81 patterns, so their share of four products is one entry of a table that
 * serves every column: one addition in place of four multiply-adds, with nothing expanded.
 *
 * A strip of tables stays in the first-level cache while all columns pass. To stream those, a span
 * of each is first turned into table entries and laid out by strip. O(rows width count / 16). */
#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "base/util.h"
#include "kernel/packed.h"
#include "kernel/quad.h"

enum {
    PATTERNS = 81,
    STRIP = 8,
    STRIPS = 8,
    SPAN = STRIPS * STRIP,
    AHEAD = 16,
    TABLE = 4 * PATTERNS
};

/* For each byte of a strip, its entry in its table. One load gets all, and loads are the
 * bottleneck. */
typedef uint64_t __attribute__((may_alias)) entries;

/* The values of two calls as digits in base 3. */
static const uint8_t pattern_of[16] = {8, 6, 7, 6, 2, 0, 1, 0, 5, 3, 4, 3, 2, 0, 1, 0};

/* Strips lie `stride` apart in `out`. */
OCK_INLINE void find_entries(const uint8_t *span, size_t stride, entries *out)
{
#ifdef __AVX2__
    const __m256i ones = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)pattern_of));
    const __m256i nines = _mm256_mullo_epi16(ones, _mm256_set1_epi16(9));
    const __m256i nibble = _mm256_set1_epi8(15);
    for (size_t s = 0; s < STRIPS; s += 4) {
        const __m256i bytes = _mm256_loadu_si256((const void *)&span[s * STRIP]);
        const __m256i found =
            _mm256_add_epi8(_mm256_shuffle_epi8(ones, bytes & nibble),
                            _mm256_shuffle_epi8(nines, _mm256_srli_epi16(bytes, 4) & nibble));
        for (size_t i = 0; i < 4; i++)
            out[(s + i) * stride] = (uint64_t)found[i];
    }
#else
    for (size_t b = 0; b < SPAN; b++)
        ((uint8_t *)&out[b / STRIP * stride])[b % STRIP] =
            (uint8_t)(pattern_of[span[b] % 16] + 9 * pattern_of[span[b] / 16]);
#endif
}

static void lay_out_span(const uint8_t *const *columns, size_t count, size_t first, size_t length,
                         size_t stride, entries *strips)
{
    uint8_t tail[SPAN] = {0};
    for (size_t c = 0; c < count; c++) {
        __builtin_prefetch(columns[ock_min(c + AHEAD, count - 1)] + first + length - 1);
        const uint8_t *span = columns[c] + first;
        find_entries(length == SPAN ? span : memcpy(tail, span, length), stride, strips + c);
    }
}

static void build_table(const double *four_rows, size_t width, ock_quad *table)
{
    table[0] = (ock_quad){0};
#pragma GCC unroll 4
    for (size_t row = 0, known = 1; row < 4; row++, known *= 3) {
        const ock_quad once = *(const ock_quad *)(four_rows + row * width), twice = once + once;
#pragma GCC unroll 27
        for (size_t i = 0; i < known; i++) {
            table[known + i] = table[i] + once;
            table[2 * known + i] = table[i] + twice;
        }
    }
}

OCK_INLINE void add_entries(const double *tables, uint64_t chosen, ock_quad *sum)
{
    ock_quad e[STRIP];
    for (size_t b = 0; b < STRIP; b++) {
        const size_t turn = (8 * b + 62) % 64; /* leaves four times the byte in the low bits */
        const size_t offset = (chosen >> turn | chosen << (64 - turn)) & 0x3FC;
        e[b] = *(const ock_quad *)(tables + b * TABLE + offset);
    }
    *sum += ((e[0] + e[1]) + (e[2] + e[3])) + ((e[4] + e[5]) + (e[6] + e[7]));
}

/* One byte of each of count / STRIPS columns: a strip's share of fetching the next span. */
typedef struct {
    const uint8_t *const *columns;
    size_t byte;
} upcoming;

/* Adds the share of 32 rows of four vectors. */
static void add_strip(const entries *strip, size_t count, const double *rows, size_t width,
                      upcoming next, ock_quad *sums)
{
    double tables[STRIP * TABLE] __attribute__((aligned(64)));
    for (size_t b = 0; b < STRIP; b++)
        build_table(rows + 4 * b * width, width, (ock_quad *)(tables + b * TABLE));
    size_t c = 0;
    for (size_t group = 0; group < count / STRIPS; group++) {
        __builtin_prefetch(next.columns[group] + next.byte, 0, 2);
#pragma GCC unroll 8
        for (size_t i = 0; i < STRIPS; i++, c++)
            add_entries(tables, strip[c], sums + c);
    }
    for (; c < count; c++)
        add_entries(tables, strip[c], sums + c);
}

void OCK_ISA_NAME(ock_packed_products)(const uint8_t *const *columns, size_t count,
                                       ock_row_vectors vectors, double *scratch, double *sums)
{
    const size_t bytes = ock_ceil_div(vectors.rows, 4), width = vectors.width;
    const size_t stride = count + 8; /* a power of two would crowd one set of the cache */
    ock_quad *totals = memset(scratch, 0, count * width * sizeof *scratch);
    entries *strips = (entries *)(scratch + count * width);
    for (size_t first = 0; first < bytes; first += SPAN) {
        const size_t length = ock_min(SPAN, bytes - first);
        lay_out_span(columns, count, first, length, stride, strips);
        for (size_t s = 0; s < ock_ceil_div(length, STRIP); s++) {
            const upcoming next = {columns + s * (count / STRIPS),
                                   ock_min(first + SPAN + length, bytes) - 1};
            for (size_t q = 0; q < width / 4; q++)
                add_strip(strips + s * stride, count,
                          vectors.values + 4 * ((first + s * STRIP) * width + q), width, next,
                          totals + q * count);
        }
    }
    for (size_t c = 0; c < count; c++)
        for (size_t q = 0; q < width / 4; q++)
            ((ock_quad *)(sums + c * width))[q] = totals[q * count + c];
}
