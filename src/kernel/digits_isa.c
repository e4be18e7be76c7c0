#include "kernel/digits.h"

#ifdef __AVX2__
#include <immintrin.h>
#include <math.h>
#include <string.h>

#include "base/util.h"

/* The bytes of a column whose products fit in 16-bit sums. Their digits fit in the cache too. */
enum { RUN = 16 * OCK_DIGIT_BYTES, AHEAD = 4 };

static ock_digits write_digits(ock_row_vectors vectors, ock_digit_chunk *chunks)
{
    double largest = 0;
    for (size_t row = 0; row < vectors.rows; row++)
        largest = fmax(largest, fabs(vectors.values[row * vectors.width]));
    const double unit = largest > 0 ? largest / 127 / (1LL << 8 * (OCK_DIGITS - 1)) : 1;
    for (size_t row = 0; row < vectors.rows; row++) {
        int64_t rest = llrint(vectors.values[row * vectors.width] / unit);
        for (size_t d = 0, byte = row / 4; d < OCK_DIGITS; d++) {
            const int8_t digit = (int8_t)rest;
            chunks[byte / OCK_DIGIT_BYTES].of[row % 4][d][byte % OCK_DIGIT_BYTES] = digit;
            rest = (rest - digit) / 256;
        }
    }
    return (ock_digits){vectors.rows, unit, chunks};
}

OCK_INLINE void add_chunk(const uint8_t *calls, const ock_digit_chunk *chunk, __m256i *sums)
{
    const __m256i of_even = _mm256_set1_epi32(0x00010002), nibble = _mm256_set1_epi8(15);
    const __m256i of_odd =
        _mm256_setr_epi32(0x02020202, 0, 0x01010101, 0, 0x02020202, 0, 0x01010101, 0);
    const __m256i bytes = _mm256_loadu_si256((const void *)calls);
    for (int place = 0; place < 4; place++) {
        const __m256i pairs = _mm256_srli_epi16(bytes, place / 2 * 4) & nibble;
        const __m256i values = _mm256_shuffle_epi8(place % 2 ? of_odd : of_even, pairs);
        for (size_t d = 0; d < OCK_DIGITS; d++) {
            const __m256i digits = _mm256_loadu_si256((const void *)chunk->of[place][d]);
            sums[d] = _mm256_add_epi16(sums[d], _mm256_maddubs_epi16(values, digits));
            __asm__("" : "+v"(sums[d])); /* or the compiler regroups the sums, and spills them */
        }
    }
}

OCK_INLINE double total_of(const __m256i *sums)
{
    __m256d total = {0};
    for (size_t d = OCK_DIGITS; d-- > 0;) {
        const __m256i eight = _mm256_madd_epi16(sums[d], _mm256_set1_epi16(1));
        const __m128i four =
            _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
        total = total * 256 + _mm256_cvtepi32_pd(four);
    }
    return (total[0] + total[1]) + (total[2] + total[3]);
}

static double multiply_run(const uint8_t *calls, size_t length, const ock_digit_chunk *chunk,
                           const uint8_t *upcoming)
{
    uint8_t tail[OCK_DIGIT_BYTES] = {0};
    const size_t whole = length / OCK_DIGIT_BYTES * OCK_DIGIT_BYTES;
    if (whole < length)
        memcpy(tail, calls + whole, length - whole);
    __m256i sums[OCK_DIGITS] = {0};
    for (size_t at = 0; at < length; at += OCK_DIGIT_BYTES) {
        __builtin_prefetch(upcoming + at);
        add_chunk(at < whole ? calls + at : tail, chunk++, sums);
    }
    return total_of(sums);
}

static void multiply(const uint8_t *const *columns, size_t count, const ock_digits *digits,
                     size_t stride, double *sums)
{
    const size_t bytes = ock_ceil_div(digits->rows, 4);
    for (size_t first = 0; first < bytes; first += RUN)
        for (size_t c = 0; c < count; c++)
            sums[c * stride] +=
                digits->unit * multiply_run(columns[c] + first, ock_min(RUN, bytes - first),
                                            digits->chunks + first / OCK_DIGIT_BYTES,
                                            columns[ock_min(c + AHEAD, count - 1)] + first);
}

const ock_digit_kernels OCK_ISA_NAME(ock_by_digits) = {write_digits, multiply};
#else
const ock_digit_kernels OCK_ISA_NAME(ock_by_digits) = {0};
#endif
