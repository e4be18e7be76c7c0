#include "kernel/packed.h"

#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "base/util.h"
#include "kernel/quad.h"

static unsigned code_at(const uint8_t *calls, size_t row)
{
    return (calls[row / 4] >> (2 * (row % 4))) & 3U;
}

#ifdef __AVX2__
static void expand_bytes(const uint8_t *calls, size_t bytes, const double values[4], double *out)
{
    const __m256d low = _mm256_setr_pd(values[0], values[1], values[0], values[1]);
    const __m256d high = _mm256_setr_pd(values[2], values[3], values[2], values[3]);
    const __m256i to_sign = _mm256_setr_epi64x(62, 60, 58, 56);
#pragma GCC unroll 4
    for (size_t b = 0; b < bytes; b++) {
        const __m256i codes = _mm256_sllv_epi64(_mm256_set1_epi8((char)calls[b]), to_sign);
        const __m256i odd = _mm256_srli_epi64(codes, 61);
        _mm256_storeu_pd(out + 4 * b,
                         _mm256_blendv_pd(_mm256_permutevar_pd(low, odd),
                                          _mm256_permutevar_pd(high, odd), (__m256d)codes));
    }
}
#else
static void expand_bytes(const uint8_t *calls, size_t bytes, const double values[4], double *out)
{
    double pairs[16][2];
    for (size_t nibble = 0; nibble < 16; nibble++) {
        pairs[nibble][0] = values[nibble % 4];
        pairs[nibble][1] = values[nibble / 4];
    }
#pragma GCC unroll 4
    for (size_t b = 0; b < bytes; b++) {
        const unsigned byte = calls[b];
        memcpy(out + 4 * b, pairs[byte % 16], sizeof *pairs);
        memcpy(out + 4 * b + 2, pairs[byte / 16], sizeof *pairs);
    }
}
#endif

static void expand(const uint8_t *calls, const size_t *rows, size_t start, size_t count,
                   const double values[4], double *out)
{
    if (rows) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            out[i] = values[code_at(calls, rows[i])];
        return;
    }
    size_t done = 0;
    for (; done < count && (start + done) % 4 != 0; done++)
        out[done] = values[code_at(calls, start + done)];
    const size_t bytes = (count - done) / 4;
    expand_bytes(calls + (start + done) / 4, bytes, values, out + done);
    for (done += 4 * bytes; done < count; done++)
        out[done] = values[code_at(calls, start + done)];
}

static void expand_floats(const uint8_t *calls, const size_t *rows, size_t count,
                          const float values[4], float *out)
{
    size_t i = 0;
#ifdef __AVX2__
    const __m256 table = _mm256_set_m128(_mm_loadu_ps(values), _mm_loadu_ps(values));
    const __m256i places = _mm256_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14);
    for (; !rows && i + 8 <= count; i += 8) {
        int16_t codes;
        memcpy(&codes, calls + i / 4, sizeof codes);
        const __m256i eight = _mm256_set1_epi16(codes);
        _mm256_storeu_ps(out + i, _mm256_permutevar_ps(table, _mm256_srlv_epi32(eight, places)));
    }
#endif
    for (; i < count; i++)
        out[i] = values[code_at(calls, rows ? rows[i] : i)];
}

/* 32 calls. Nothing is read past the column's last byte, which may end the file. */
OCK_INLINE uint64_t word_at(const uint8_t *calls, size_t rows, size_t index)
{
    uint64_t word = 0;
    if (__builtin_expect(index < rows / OCK_CALLS_PER_WORD, 1)) {
        memcpy(&word, calls + 8 * index, sizeof word);
        return word;
    }
    for (size_t b = 8 * index; b < ock_ceil_div(rows, 4); b++)
        word |= (uint64_t)calls[b] << (8 * (b % 8));
    return word;
}

/* The calls of a word that have this value, as the low bit of each pair. */
OCK_INLINE uint64_t having_value(uint64_t word, uint64_t mask, int value)
{
    const uint64_t high = word >> 1;
    return mask & (value == 0 ? word & high : value == 1 ? ~word & high : ~(word | high));
}

/* Two words' calls fill one word of low bits and one of high bits. */
OCK_INLINE void count_bits(uint64_t even, uint64_t odd, uint64_t even_mask, uint64_t odd_mask,
                           size_t counts[3])
{
    const uint64_t mask = even_mask + 2 * odd_mask;
    const uint64_t low = (even & even_mask) + 2 * (odd & odd_mask);
    const uint64_t high = (even >> 1 & even_mask) + (odd & 2 * odd_mask);
    counts[0] += (size_t)__builtin_popcountll(low & high);
    counts[1] += (size_t)__builtin_popcountll(~low & high);
    counts[2] += (size_t)__builtin_popcountll(mask ^ (low | high));
}

#ifdef __AVX2__
/* Adds each byte's count of bits, by looking up its halves (Muła, Kurz and Lemire 2018). */
OCK_INLINE __m256i add_bits(__m256i counts, __m256i bits)
{
    const __m256i table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i nibble = _mm256_set1_epi8(15);
    return _mm256_add_epi8(
        counts, _mm256_add_epi8(_mm256_shuffle_epi8(table, bits & nibble),
                                _mm256_shuffle_epi8(table, _mm256_srli_epi16(bits, 4) & nibble)));
}

/* As count_bits, eight words at a time. Returns how many of the words it has counted. */
static size_t count_widely(const uint8_t *calls, const uint64_t *masks, size_t words,
                           size_t counts[3])
{
    enum { STEP = 8, RUN = 31 * STEP }; /* a byte can count to 255 */
    const size_t end = words / STEP * STEP;
    for (size_t first = 0; first < end; first += RUN) {
        __m256i sums[3] = {0};
        for (size_t w = first; w < ock_min(end, first + RUN); w += STEP) {
            const __m256i even = _mm256_loadu_si256((const void *)(calls + 8 * w));
            const __m256i odd = _mm256_loadu_si256((const void *)(calls + 8 * w + 32));
            const __m256i even_mask = _mm256_loadu_si256((const void *)(masks + w));
            const __m256i odd_mask =
                _mm256_slli_epi64(_mm256_loadu_si256((const void *)(masks + w + 4)), 1);
            const __m256i low = (even & even_mask) | (_mm256_slli_epi64(odd, 1) & odd_mask);
            const __m256i high = (_mm256_srli_epi64(even, 1) & even_mask) | (odd & odd_mask);
            sums[0] = add_bits(sums[0], low & high);
            sums[1] = add_bits(sums[1], ~low & high);
            sums[2] = add_bits(sums[2], (even_mask | odd_mask) ^ (low | high));
        }
        for (int value = 0; value < 3; value++) {
            const __m256i sum = _mm256_sad_epu8(sums[value], _mm256_setzero_si256());
            counts[value] += (size_t)(sum[0] + sum[1] + sum[2] + sum[3]);
        }
    }
    return end;
}
#endif

static void count_values(const uint8_t *calls, const ock_packed_rows *rows, double totals[3])
{
    size_t counts[3] = {0}, w = 0;
#ifdef __AVX2__
    w = count_widely(calls, rows->mask, rows->count / OCK_CALLS_PER_WORD, counts);
#endif
    for (; w + 2 <= rows->count / OCK_CALLS_PER_WORD; w += 2) {
        uint64_t even, odd;
        memcpy(&even, calls + 8 * w, sizeof even);
        memcpy(&odd, calls + 8 * w + 8, sizeof odd);
        count_bits(even, odd, rows->mask[w], rows->mask[w + 1], counts);
    }
    for (; w < ock_ceil_div(rows->count, OCK_CALLS_PER_WORD); w++)
        count_bits(word_at(calls, rows->count, w), 0, rows->mask[w], 0, counts);
    for (int value = 0; value < 3; value++)
        totals[value] = (double)counts[value];
}

#define LOW_BITS(b) [b] = {(b)&1, ((b) >> 2) & 1, ((b) >> 4) & 1, ((b) >> 6) & 1}
#define LOW_BITS_4(b) LOW_BITS(b), LOW_BITS((b) + 1), LOW_BITS((b) + 4), LOW_BITS((b) + 5)

static void weigh_values(const uint8_t *calls, const ock_packed_rows *rows, double totals[3])
{
    static const ock_quad flags[] __attribute__((aligned(32))) = {LOW_BITS_4(0), LOW_BITS_4(16),
                                                                  LOW_BITS_4(64), LOW_BITS_4(80)};
    ock_quad sums[2][3] = {0};
    for (size_t w = 0; w < ock_ceil_div(rows->count, OCK_CALLS_PER_WORD); w++) {
        const uint64_t word = word_at(calls, rows->count, w), mask = rows->mask[w];
        const ock_quad *weights = (const ock_quad *)(rows->weights + w * OCK_CALLS_PER_WORD);
#pragma GCC unroll 8
        for (size_t b = 0; b < 8; b++)
            for (int value = 0; value < 3; value++)
                sums[b % 2][value] +=
                    weights[b] * flags[(uint8_t)(having_value(word, mask, value) >> (8 * b))];
    }
    for (int value = 0; value < 3; value++) {
        const ock_quad sum = sums[0][value] + sums[1][value];
        totals[value] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    }
}

static void tally(const uint8_t *calls, const ock_packed_rows *rows, double totals[3])
{
    if (rows->weights)
        weigh_values(calls, rows, totals);
    else
        count_values(calls, rows, totals);
}

/* From the weight of each value, so that nothing cancels. */
static ock_moments moments(const uint8_t *calls, const ock_packed_rows *rows)
{
    double of[3];
    tally(calls, rows, of);
    const double weight = of[0] + of[1] + of[2];
    if (weight == 0)
        return (ock_moments){0};
    const double pairs = of[0] * of[1] + of[1] * of[2] + 4 * of[0] * of[2];
    return (ock_moments){(of[1] + 2 * of[2]) / weight, pairs / weight, weight};
}

static size_t find_missing(const uint8_t *calls, const ock_packed_rows *rows, size_t *found)
{
    enum { RUN = 256 };
    const size_t words = ock_ceil_div(rows->count, OCK_CALLS_PER_WORD);
    size_t count = 0;
    for (size_t first = 0; first < words; first += RUN) {
        /* Listing the words that have any first spares a mispredicted branch on each. */
        uint64_t bits[RUN];
        size_t index[RUN], listed = 0;
        for (size_t w = first; w < ock_min(words, first + RUN); w++) {
            const uint64_t word = word_at(calls, rows->count, w);
            bits[listed] = word & ~(word >> 1) & rows->mask[w];
            index[listed] = w;
            listed += bits[listed] != 0;
        }
        for (size_t i = 0; i < listed; i++)
            for (uint64_t left = bits[i]; left; left &= left - 1)
                found[count++] = index[i] * OCK_CALLS_PER_WORD + (size_t)__builtin_ctzll(left) / 2;
    }
    return count;
}

const ock_packed_kernels OCK_ISA_NAME(ock_packed) = {expand, expand_floats, tally, moments,
                                                     find_missing};
