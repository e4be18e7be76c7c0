/* Products of packed genotypes with vectors, by table look-up (Arlazarov et al. 1970). The four
 * calls of a byte have 81 patterns, so their share of a few products is one entry of a table that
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

enum { PATTERNS = 81, STRIP = 8, STRIPS = 8, SPAN = STRIPS * STRIP, AHEAD = 16 };

/* The most products in an entry. Below, `lanes` is this or 4. */
#ifdef __AVX512F__
enum { WIDE = 8 };
#else
enum { WIDE = 4 };
#endif

typedef double wide __attribute__((vector_size(8 * WIDE), aligned(8), may_alias));

OCK_INLINE void add(size_t lanes, const double *a, const double *b, double *sum)
{
    if (lanes == WIDE)
        *(wide *)sum = *(const wide *)a + *(const wide *)b;
    else
        *(ock_quad *)sum = *(const ock_quad *)a + *(const ock_quad *)b;
}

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

/* A column's last span may be short, and nothing is read past it. */
static void lay_out_span(const uint8_t *const *columns, size_t count, size_t first, size_t length,
                         size_t stride, entries *strips)
{
    uint8_t tail[SPAN] = {0};
    for (size_t c = 0; c < count; c++) {
        __builtin_prefetch(columns[ock_min(c + AHEAD, count - 1)] + first + length - 1);
        const uint8_t *span = columns[c] + first;
#ifdef __AVX512F__
        /* A copy in pieces would stall the loads that follow it. */
        _mm512_storeu_si512(tail, _mm512_maskz_loadu_epi8(~0ULL >> (SPAN - length), span));
        find_entries(tail, stride, strips + c);
#else
        find_entries(length == SPAN ? span : memcpy(tail, span, length), stride, strips + c);
#endif
    }
}

OCK_INLINE void build_table(size_t lanes, const double *four_rows, size_t width, double *table)
{
    memset(table, 0, lanes * sizeof *table);
#pragma GCC unroll 4
    for (size_t row = 0, known = 1; row < 4; row++, known *= 3) {
        double once[WIDE], twice[WIDE];
        memcpy(once, four_rows + row * width, lanes * sizeof *once);
        add(lanes, once, once, twice);
#pragma GCC unroll 27
        for (size_t i = 0; i < known; i++) {
            add(lanes, table + i * lanes, once, table + (known + i) * lanes);
            add(lanes, table + i * lanes, twice, table + (2 * known + i) * lanes);
        }
    }
}

/* The entry of byte b. One rotation leaves its offset in the low bits. */
OCK_INLINE const double *entry_of(size_t lanes, const double *tables, uint64_t chosen, size_t b)
{
    const size_t turn = (8 * b + 64 - (lanes == 4 ? 2 : 3)) % 64;
    return tables + b * PATTERNS * lanes + ((chosen >> turn | chosen << (64 - turn)) & 255 * lanes);
}

OCK_INLINE void add_entries(size_t lanes, const double *tables, uint64_t chosen, double *sum)
{
    double a[WIDE], b[WIDE], c[WIDE], d[WIDE];
    add(lanes, entry_of(lanes, tables, chosen, 0), entry_of(lanes, tables, chosen, 1), a);
    add(lanes, entry_of(lanes, tables, chosen, 2), entry_of(lanes, tables, chosen, 3), b);
    add(lanes, entry_of(lanes, tables, chosen, 4), entry_of(lanes, tables, chosen, 5), c);
    add(lanes, entry_of(lanes, tables, chosen, 6), entry_of(lanes, tables, chosen, 7), d);
    add(lanes, a, b, a);
    add(lanes, c, d, c);
    add(lanes, a, c, a);
    add(lanes, sum, a, sum);
}

/* One byte of each of count / STRIPS columns: a strip's share of fetching the next span. */
typedef struct {
    const uint8_t *const *columns;
    size_t byte;
} upcoming;

/* Adds the share of 32 rows of `lanes` vectors. */
OCK_INLINE void add_strip(size_t lanes, const entries *strip, size_t count, const double *rows,
                          size_t width, upcoming next, double *sums)
{
    double tables[STRIP * PATTERNS * WIDE] __attribute__((aligned(64)));
    for (size_t b = 0; b < STRIP; b++)
        build_table(lanes, rows + 4 * b * width, width, tables + b * PATTERNS * lanes);
    size_t c = 0;
    for (size_t group = 0; group < count / STRIPS; group++) {
        __builtin_prefetch(next.columns[group] + next.byte, 0, 2);
#pragma GCC unroll 8
        for (size_t i = 0; i < STRIPS; i++, c++)
            add_entries(lanes, tables, strip[c], sums + c * lanes);
    }
    for (; c < count; c++)
        add_entries(lanes, tables, strip[c], sums + c * lanes);
}

/* `totals` has a block for each group of vectors, by column within it. */
static void add_strips(const entries *strip, size_t count, const double *rows, size_t width,
                       upcoming next, double *totals)
{
    size_t v = 0;
    for (; v + WIDE <= width; v += WIDE)
        add_strip(WIDE, strip, count, rows + v, width, next, totals + v * count);
    if (WIDE > 4 && v < width)
        add_strip(4, strip, count, rows + v, width, next, totals + v * count);
}

void OCK_ISA_NAME(ock_packed_products)(const uint8_t *const *columns, size_t count,
                                       ock_row_vectors vectors, double *scratch, double *sums)
{
    const size_t bytes = ock_ceil_div(vectors.rows, 4), width = vectors.width;
    const size_t stride = count + 8; /* a power of two would crowd one set of the cache */
    double *totals = memset(scratch, 0, count * width * sizeof *scratch);
    entries *strips = (entries *)(scratch + count * width);
    for (size_t first = 0; first < bytes; first += SPAN) {
        const size_t length = ock_min(SPAN, bytes - first);
        lay_out_span(columns, count, first, length, stride, strips);
        for (size_t s = 0; s < ock_ceil_div(length, STRIP); s++) {
            const upcoming next = {columns + s * (count / STRIPS),
                                   ock_min(first + SPAN + length, bytes) - 1};
            add_strips(strips + s * stride, count, vectors.values + 4 * (first + s * STRIP) * width,
                       width, next, totals);
        }
    }
    for (size_t c = 0; c < count; c++)
        for (size_t v = 0; v < width; v += 4) {
            const size_t group = v - v % WIDE, lanes = ock_min(WIDE, width - group);
            *(ock_quad *)(sums + c * width + v) =
                *(const ock_quad *)(totals + group * count + c * lanes + v % WIDE);
        }
}
