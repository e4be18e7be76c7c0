/* The steps from a double to digits that read back as it. printf takes about a microsecond for one,
 * which would be most of the time of a large table. base/number.h is the usual way to call them. */
#ifndef OCK_BASE_DECIMAL_H
#define OCK_BASE_DECIMAL_H

#include <endian.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OCK_LEAST_BINARY = -1074, OCK_BINARY_EXPONENTS = 2098 };

/* A sum of two doubles, which holds about 100 bits (Dekker 1971). */
typedef struct {
    double high, low;
} ock_double_double;

/* From the least binary exponent up: its power of two, times the power of ten that gives it 17
 * digits before the point. */
extern ock_double_double ock_scaled_powers[OCK_BINARY_EXPONENTS];

static inline ock_double_double ock_times(ock_double_double a, double high, double low)
{
    const double product = a.high * high;
    return (ock_double_double){product,
                               fma(a.high, high, -product) + (a.low * high + a.high * low)};
}

static inline ock_double_double ock_tenth_of(ock_double_double a)
{
    return ock_times(a, 0.1, -0x1.999999999999ap-58);
}

static inline uint64_t ock_bits_of(double value)
{
    const union {
        double value;
        uint64_t bits;
    } both = {value};
    return both.bits;
}

static inline double ock_double_of(uint64_t bits)
{
    const union {
        uint64_t bits;
        double value;
    } both = {bits};
    return both.value;
}

/* These two take a value under 2^51 in size. Unlike rint and a cast, every instruction set has them
 * for vectors. */
static inline double ock_nearest_whole(double value)
{
    return (value + 0x1.8p52) - 0x1.8p52;
}

static inline uint64_t ock_whole_of(double value)
{
    return ock_bits_of(value + 0x1.8p52) - ock_bits_of(0x1.8p52);
}

/* Eight digits, the first in the lowest byte. Halves, quarters and pairs are divided at once. */
static inline uint64_t ock_eight_digits(uint64_t number)
{
    const uint64_t upper = number * 109951163 >> 40;
    const uint64_t halves = upper | (number - 10000 * upper) << 32;
    const uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007F0000007F;
    const uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    const uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
    return tens | (pairs - 10 * tens) << 8;
}

/* A positive value is mantissa × 2^binary, with a mantissa from 1 to 2. */
typedef struct {
    double mantissa, binary;
    ock_double_double power; /* from ock_scaled_powers */
} ock_binary;

static inline ock_binary ock_binary_of(double value)
{
    const bool is_subnormal = value < 0x1p-1022;
    const uint64_t bits = ock_bits_of(is_subnormal ? value * 0x1p52 : value);
    const int binary = (int)(bits >> 52) - 1023 - (is_subnormal ? 52 : 0);
    return (ock_binary){ock_double_of(bits << 12 >> 12 | ock_bits_of(1)), binary,
                        ock_scaled_powers[binary - OCK_LEAST_BINARY]};
}

/* 17 digits, of which the last two are 0 if 15 surely read back. */
typedef struct {
    uint64_t first, middle, last; /* one digit, and twice ock_eight_digits */
    int64_t exponent;             /* of the first */
} ock_decimal;

/* It has no branch, so a loop of it vectorises. */
static inline ock_decimal ock_decimal_of(ock_binary value)
{
    const double m = value.mantissa;
    const bool is_long = fma(m, value.power.high, -1e17) + m * value.power.low >= 0;
    const ock_double_double tenth = ock_tenth_of(value.power);
    const ock_double_double power = {is_long ? tenth.high : value.power.high,
                                     is_long ? tenth.low : value.power.low};
    const ock_double_double scaled = ock_times(power, m, 0);
    double nine = ock_nearest_whole(scaled.high * 1e-8);
    const double rest = fma(nine, -1e8, scaled.high) + scaled.low;
    const double brief = 100 * ock_nearest_whole(rest * 0.01);
    const double half_gap = power.high * (m > 1 ? 0x1p-53 : 0x1p-54); /* to the nearer double */
    const double eight = fabs(rest - brief) + 1e-6 < half_gap ? brief : ock_nearest_whole(rest);
    nine -= eight < 0 ? 1 : 0;
    const double carry = nine < 1e9 ? 0 : 1;
    nine -= carry * 9e8;
    const double first = ock_nearest_whole((nine + 0.5) * 1e-8 - 0.5);
    const double exponent = ock_nearest_whole(value.binary * (M_LN2 / M_LN10) - (0.5 - 1e-9));
    return (ock_decimal){ock_whole_of(first), ock_eight_digits(ock_whole_of(nine - first * 1e8)),
                         ock_eight_digits(ock_whole_of(eight + (eight < 0 ? 1e8 : 0))),
                         (int64_t)ock_whole_of(exponent + carry + (is_long ? 1 : 0))};
}

/* Here and below, up to 30 bytes may be written, and the end of the text is returned. */
static inline char *ock_write_eight(uint64_t digits, char *at)
{
    const uint64_t text = htole64(digits | 0x3030303030303030);
    memcpy(at, &text, sizeof text);
    return at + sizeof text;
}

/* Whether ock_write_whole takes a value that is not negative. */
static inline bool ock_is_short_whole(double size)
{
    return size < 1e15 && size == ock_nearest_whole(size);
}

static inline char *ock_write_whole(uint64_t number, char *at)
{
    enum { EIGHT_DIGITS = 100000000 };
    if (number < 10) {
        *at = (char)('0' + number);
        return at + 1;
    }
    const bool is_long = number >= EIGHT_DIGITS;
    const uint64_t leading = ock_eight_digits(is_long ? number / EIGHT_DIGITS : number);
    const int zeros = __builtin_ctzll(leading) / 8;
    at = ock_write_eight(leading >> 8 * zeros, at) - zeros;
    return is_long ? ock_write_eight(ock_eight_digits(number % EIGHT_DIGITS), at) : at;
}

/* As printf's %g lays it out. The sizes from 0.0001 to 10 take the same branches. */
static inline char *ock_write_decimal(ock_decimal number, char *at)
{
    const int exponent = (int)number.exponent;
    const int count = number.last     ? 17 - __builtin_clzll(number.last) / 8
                      : number.middle ? 9 - __builtin_clzll(number.middle) / 8
                                      : 1;
    const bool is_plain = exponent >= -4 && exponent < count;
    const int zeros = is_plain && exponent < 0 ? -exponent : 0;
    memcpy(at, "0.00000", sizeof "0.00000");
    at[zeros + (zeros > 0)] = (char)('0' + number.first);
    ock_write_eight(number.last, ock_write_eight(number.middle, at + zeros + 2));
    if (is_plain) {
        for (int i = 1; i <= exponent; i++) {
            at[i] = at[i + 1];
            at[i + 1] = '.';
        }
        return at + zeros + count + (count > exponent + 1);
    }
    at += count + (count > 1);
    memcpy(at, exponent < 0 ? "e-0" : "e+0", sizeof "e+0");
    return ock_write_whole((uint64_t)abs(exponent), at + 2 + (abs(exponent) < 10));
}

#endif
