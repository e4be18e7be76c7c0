#include "base/number.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EIGHT_DIGITS = 100000000 };

/* 17 digits, which end in zeros if fewer serve. */
typedef struct {
    uint64_t digits;
    int exponent; /* of the first digit */
} decimal;

#if LDBL_MANT_DIG >= 64 && LDBL_MAX_10_EXP > 352

/* printf takes about a microsecond for a double, which would be most of the time of a large table.
 * Here a value is scaled to 17 digits by a power of ten with 64 bits, whose relative error is under
 * 2^-SLIP_BITS. That can move the last digit by one, but never far enough to read back as another
 * double. */
enum { SLIP_BITS = 62, LEAST_POWER = -300, POWERS = 650 };

__extension__ typedef unsigned __int128 wide;

/* Each is mantissa × 2^exponent. */
static struct {
    uint64_t mantissa;
    int exponent;
} powers[POWERS];

static long double power_of_ten(int exponent)
{
    static const long double fine[] = {
        1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L,
        1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L, 1e21L, 1e22L, 1e23L, 1e24L};
    static const long double coarse[] = {
        1e-300L, 1e-275L, 1e-250L, 1e-225L, 1e-200L, 1e-175L, 1e-150L, 1e-125L, 1e-100L,
        1e-75L,  1e-50L,  1e-25L,  1e0L,    1e25L,   1e50L,   1e75L,   1e100L,  1e125L,
        1e150L,  1e175L,  1e200L,  1e225L,  1e250L,  1e275L,  1e300L,  1e325L};
    return coarse[(exponent + 300) / 25] * fine[(exponent + 300) % 25];
}

__attribute__((constructor)) static void tabulate_powers(void)
{
    for (int i = 0; i < POWERS; i++) {
        powers[i].mantissa =
            (uint64_t)(frexpl(power_of_ten(LEAST_POWER + i), &powers[i].exponent) * 0x1p64L);
        powers[i].exponent -= 64;
    }
}

/* mantissa × 2^binary × 10^power, which must be under 2^60, in units of 2^-64. */
static wide scale(uint64_t mantissa, int binary, int power)
{
    return (wide)mantissa * powers[power - LEAST_POWER].mantissa >>
           (-64 - binary - powers[power - LEAST_POWER].exponent);
}

/* Of a positive value: 15 digits if they surely read back, else 17. */
static decimal decimal_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int stored = (int)(bits >> 52), zeros = stored ? 11 : __builtin_clzll(bits);
    const uint64_t mantissa = bits << zeros | (uint64_t)1 << 63;
    const int binary = (stored ? stored : 1) - 1075 - zeros;
    /* The logarithm's chord, rounded down, is never too high and seldom too low. */
    const double chord = binary + 62 + (double)(int64_t)(mantissa >> 11) * 0x1p-52;
    int exponent = (int)(chord * (M_LN2 / M_LN10) + 400) - 400;
    wide scaled = scale(mantissa, binary, 16 - exponent);
    if (scaled >> 64 >= (uint64_t)1e17)
        scaled = scale(mantissa, binary, 16 - ++exponent);
    const uint64_t full = (uint64_t)((scaled + ((uint64_t)1 << 63)) >> 64);
    const uint64_t brief = (full + 50) / 100 * 100;
    /* Half the gap to the nearer neighbour, and the distance to `brief`, in units of 2^-48. */
    const uint64_t half_gap =
        (uint64_t)(scale(mantissa << 1 ? 1024 : 512, binary, 16 - exponent) >> 16);
    const uint64_t distance = (uint64_t)llabs((int64_t)((scaled - ((wide)brief << 64)) >> 16));
    const bool is_enough = distance + (uint64_t)(scaled >> (16 + SLIP_BITS)) + 2 < half_gap;
    const uint64_t digits = is_enough ? brief : full;
    return digits < (uint64_t)1e17 ? (decimal){digits, exponent}
                                   : (decimal){digits / 10, exponent + 1};
}

#else

/* Where long double is too narrow for that, as on POWER, printf finds the digits. */
static decimal decimal_of(double value)
{
    char text[OCK_EXACT_ROOM], *end = NULL;
    snprintf(text, sizeof text, "%.14e", value);
    const bool is_enough = strtod(text, NULL) == value;
    if (!is_enough)
        snprintf(text, sizeof text, "%.16e", value);
    text[1] = text[0]; /* in place of the point */
    const uint64_t digits = strtoull(text + 1, &end, 10);
    return (decimal){is_enough ? 100 * digits : digits, (int)strtol(end + 1, NULL, 10)};
}

#endif

/* Eight digits, the first in the lowest byte. Halves, quarters and pairs are divided at once. */
static uint64_t eight_digits(uint64_t number)
{
    const uint64_t halves = number / 10000 | number % 10000 << 32;
    const uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007F0000007F;
    const uint64_t pairs = hundreds | (halves - 100 * hundreds) << 16;
    const uint64_t tens = (pairs * 103 >> 10) & 0x000F000F000F000F;
    return tens | (pairs - 10 * tens) << 8;
}

static void put_eight(uint64_t digits, char *at)
{
    const uint64_t text = htole64(digits | 0x3030303030303030);
    memcpy(at, &text, sizeof text);
}

/* Here and below, up to OCK_EXACT_ROOM bytes may be written, and the end of the text is returned.
 */
static char *put_whole(uint64_t number, char *at)
{
    if (number < 10) {
        *at = (char)('0' + number);
        return at + 1;
    }
    const uint64_t high = number / EIGHT_DIGITS, low = number % EIGHT_DIGITS;
    const uint64_t leading = eight_digits(high ? high : low);
    const int zeros = __builtin_ctzll(leading) / 8;
    put_eight(leading >> 8 * zeros, at);
    at += 8 - zeros;
    if (high)
        put_eight(eight_digits(low), at);
    return high ? at + 8 : at;
}

/* Writes all 17 digits, and returns how many come before the final zeros. */
static int put_digits(uint64_t digits, char *at)
{
    const uint64_t high = digits / EIGHT_DIGITS;
    const uint64_t middle = eight_digits(high % EIGHT_DIGITS);
    const uint64_t low = eight_digits(digits % EIGHT_DIGITS);
    at[0] = (char)('0' + high / EIGHT_DIGITS);
    put_eight(middle, at + 1);
    put_eight(low, at + 9);
    return low ? 17 - __builtin_clzll(low) / 8 : middle ? 9 - __builtin_clzll(middle) / 8 : 1;
}

static char *put_exponent(int exponent, char *at)
{
    *at++ = 'e';
    *at++ = exponent < 0 ? '-' : '+';
    *at = '0';
    return put_whole((uint64_t)abs(exponent), at + (abs(exponent) < 10));
}

/* As printf's %g lays it out. */
static char *put_decimal(decimal number, char *at)
{
    const int exponent = number.exponent;
    if (exponent >= -4 && exponent < 0) {
        memcpy(at, "0.00000", sizeof "0.00000");
        at += 1 - exponent;
        return at + put_digits(number.digits, at);
    }
    const int count = put_digits(number.digits, at + 1);
    const bool is_plain = exponent >= 0 && exponent < count;
    const int whole = is_plain ? exponent + 1 : 1;
    char moved = '.';
    for (int i = whole; i >= 0; i--) {
        const char digit = at[i];
        at[i] = moved;
        moved = digit;
    }
    at += count + (count > whole);
    return is_plain ? at : put_exponent(exponent, at);
}

char *ock_write_exact(double value, char *at)
{
    const double size = fabs(value);
    *at = '-';
    at += value < 0;
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NA" : "Inf");
    if (size < 1e15 && size == (double)(int64_t)size)
        return put_whole((uint64_t)(int64_t)size, at);
    return put_decimal(decimal_of(size), at);
}

void ock_put_exact(ock_buffer *text, double value)
{
    char *at = ock_buffer_extend(text, OCK_EXACT_ROOM);
    if (!at)
        return;
    at = ock_write_exact(value, at);
    *at = '\0';
    text->size = (size_t)(at - text->data);
}
