#include "kernel/coarse.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif
#include <math.h>
#include <string.h>

#include "base/util.h"

/* Tiles are inlined with constant shapes, so that their sums stay in registers. */
#define UNROLLED _Pragma("GCC unroll 16")

enum { STRETCH = OCK_COARSE_STRETCH, STEP = OCK_COARSE_STEP, TILE_SIZE = 9 };

static double scale(size_t length, const double *values)
{
    double most = 0;
    for (size_t start = 0; start < length; start += STRETCH) {
        const size_t end = ock_min(length, start + STRETCH);
        double squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(16)
        for (size_t i = start; i < end; i++)
            squares += values[i] * values[i];
        most = squares > most ? squares : most;
    }
    return most > 0 ? OCK_COARSE_NORM / sqrt(most) : 0;
}

static void round_values(size_t length, const double *values, double factor, int16_t *out)
{
    /* The conversion truncates, which rounds down once the number is positive. */
#pragma omp simd
    for (size_t i = 0; i < length; i++)
        out[i] = (int16_t)((int32_t)(values[i] * factor + 32768.5) - 32768);
}

#ifdef __AVX2__
/* Each call becomes the places of its two bytes in the table. */
static void unpack(size_t blocks, const uint8_t *codes, const int16_t table[4], int16_t *out)
{
    const __m256i bytes = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)table));
    for (size_t block = 0; block < blocks; block++) {
        const __m256i packed = _mm256_lddqu_si256((const __m256i *)codes + block);
        UNROLLED
        for (int call = 0; call < 8; call++) {
            const __m256i code = _mm256_srli_epi16(packed, 2 * call) & _mm256_set1_epi16(3);
            const __m256i twice = _mm256_mullo_epi16(code, _mm256_set1_epi16(0x202));
            _mm256_storeu_si256((__m256i *)(out + block * OCK_COARSE_BLOCK) + call,
                                _mm256_shuffle_epi8(bytes, twice | _mm256_set1_epi16(0x100)));
        }
    }
}
#else
static void unpack(size_t blocks, const uint8_t *codes, const int16_t table[4], int16_t *out)
{
    typedef int16_t words __attribute__((vector_size(32)));
    const int16_t none = table[0], low = none ^ table[1], high = none ^ table[2];
    const int16_t both = low ^ table[2] ^ table[3];
    for (size_t block = 0; block < blocks; block++) {
        words packed;
        memcpy(&packed, codes + block * sizeof packed, sizeof packed);
        UNROLLED
        for (int call = 0; call < 8; call++) {
            const words is_low = (packed << (15 - 2 * call)) >> 15;
            const words is_high = (packed << (14 - 2 * call)) >> 15;
            const words value = none ^ (is_low & low) ^ (is_high & (high ^ (is_low & both)));
            memcpy(out + block * OCK_COARSE_BLOCK + (size_t)call * 16, &value, sizeof value);
        }
    }
}
#endif

#ifdef __AVX512BW__
enum { WORDS = 32 };
typedef __m512i word_vector;
typedef int32_t sum_vector __attribute__((vector_size(64)));

OCK_INLINE word_vector load_words(const int16_t *values)
{
    word_vector loaded = _mm512_loadu_si512(values);
    __asm__("" : "+v"(loaded)); /* keeps it in a register */
    return loaded;
}

OCK_INLINE sum_vector multiply_pairs(word_vector a, word_vector b)
{
    return (sum_vector)_mm512_madd_epi16(a, b);
}

OCK_INLINE __m256i fold_to_eight(sum_vector sums)
{
    return _mm256_add_epi32(_mm512_castsi512_si256((__m512i)sums),
                            _mm512_extracti64x4_epi64((__m512i)sums, 1));
}
#elif defined(__AVX2__)
enum { WORDS = 16 };
typedef __m256i word_vector;
typedef int32_t sum_vector __attribute__((vector_size(32)));

OCK_INLINE word_vector load_words(const int16_t *values)
{
    return _mm256_lddqu_si256((const __m256i *)values);
}

OCK_INLINE sum_vector multiply_pairs(word_vector a, word_vector b)
{
    return (sum_vector)_mm256_madd_epi16(a, b);
}

OCK_INLINE __m256i fold_to_eight(sum_vector sums)
{
    return (__m256i)sums;
}
#endif

/* The products of one stretch. Compilers read each column from memory for every product, so the
 * tile is written out for vectors. `ahead` is fetched meanwhile. */
OCK_INLINE void dot_stretch(size_t height, size_t width, size_t fetched, size_t count,
                            const int16_t *const *left, const int16_t *const *right,
                            const int16_t *const *ahead, int32_t *sums)
{
#ifdef __AVX2__
    sum_vector lanes[TILE_SIZE] = {{0}};
#pragma GCC unroll 2
    for (size_t t = 0; t < count; t += WORDS) {
        UNROLLED
        for (size_t i = 0; i < fetched; i++)
            if (t % 32 == 0)
                __builtin_prefetch(ahead[i] + t, 0, 2);
        word_vector held[3];
        UNROLLED
        for (size_t j = 0; j < width; j++)
            held[j] = load_words(right[j] + t);
        UNROLLED
        for (size_t i = 0; i < height; i++) {
            const word_vector value = load_words(left[i] + t);
            UNROLLED
            for (size_t j = 0; j < width; j++)
                lanes[j * height + i] += multiply_pairs(value, held[j]);
        }
    }
    UNROLLED
    for (size_t h = 0; h < height * width; h++) {
        const __m256i all = fold_to_eight(lanes[h]);
        __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
        sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4e));
        sums[h] = _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xb1)));
    }
#else
    (void)ahead;
    (void)fetched;
    for (size_t t = 0; t < count / STEP * STEP; t++) {
        UNROLLED
        for (size_t h = 0; h < height * width; h++)
            sums[h] += left[h % height][t] * right[h / height][t];
    }
#endif
}

typedef struct {
    const int16_t *const *columns;
    size_t count;
} column_list;

/* Lists that are shorter than the tile repeat their last column. The first `fetched` columns of
 * `ahead` are brought from memory meanwhile. */
OCK_INLINE void dot_tile(size_t height, size_t width, size_t fetched, size_t length,
                         column_list many, column_list few, column_list ahead, double *out,
                         size_t stride)
{
    double totals[TILE_SIZE] = {0};
    for (size_t start = 0; start < length; start += STRETCH) {
        const int16_t *left[4], *right[3], *next[4];
        int32_t sums[TILE_SIZE] = {0};
        for (size_t i = 0; i < height; i++)
            left[i] = many.columns[ock_min(i, many.count - 1)] + start;
        for (size_t j = 0; j < width; j++)
            right[j] = few.columns[ock_min(j, few.count - 1)] + start;
        for (size_t i = 0; i < fetched; i++)
            next[i] = ahead.columns[ock_min(i, ahead.count - 1)] + start;
        dot_stretch(height, width, fetched, ock_min(STRETCH, length - start), left, right, next,
                    sums);
        for (size_t h = 0; h < height * width; h++)
            totals[h] += sums[h];
    }
    for (size_t j = 0; j < ock_min(width, few.count); j++)
        for (size_t i = 0; i < ock_min(height, many.count); i++)
            out[j * stride + i] = totals[j * height + i];
}

/* Past the end, the last column. */
static column_list from(column_list list, size_t first)
{
    first = ock_min(first, list.count - 1);
    return (column_list){list.columns + first, list.count - first};
}

/* With few products for each column, the time goes in waiting for memory. */
static void coarse_dots(size_t length, const int16_t *const *columns, size_t many_count,
                        const int16_t *const *probes, size_t few_count, double *out, size_t stride)
{
    const column_list many = {columns, many_count}, few = {probes, few_count};
    for (size_t i = 0; few_count == 1 && i < many_count; i += 4)
        dot_tile(4, 1, 4, length, from(many, i), few, from(many, i + 4), out + i, 0);
    for (size_t i = 0; few_count == 2 && i < many_count; i += 4)
        dot_tile(4, 2, 4, length, from(many, i), few, from(many, i + 4), out + i, stride);
    for (size_t i = 0; few_count > 2 && i < many_count; i += 3) {
        dot_tile(3, 3, 3, length, from(many, i), few, from(many, i + 3), out + i, stride);
        for (size_t j = 3; j < few_count; j += 3)
            dot_tile(3, 3, 0, length, from(many, i), from(few, j), many, out + j * stride + i,
                     stride);
    }
}

static void power_sums(size_t length, const int16_t *values, const float *weights, double sums[2])
{
    sums[0] = sums[1] = 0;
    for (size_t start = 0; start < length; start += STRETCH) {
        const size_t end = ock_min(length, start + STRETCH);
        float first = 0, second = 0;
#pragma omp simd reduction(+ : first, second) simdlen(32)
        for (size_t i = start; i < end; i++) {
            const float value = values[i], weighted = weights[i] * value;
            first += weighted;
            second += weighted * value;
        }
        sums[0] += first;
        sums[1] += second;
    }
}

const ock_coarse_kernels OCK_ISA_NAME(ock_coarse) = {scale, round_values, unpack, coarse_dots,
                                                     power_sums};
