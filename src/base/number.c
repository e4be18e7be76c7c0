#include "base/number.h"

#include "base/decimal.h"

ock_double_double ock_scaled_powers[OCK_BINARY_EXPONENTS];

/* Each entry is 2 or 1/5 times the one before. */
__attribute__((constructor)) static void tabulate_powers(void)
{
    ock_double_double *const one = ock_scaled_powers - OCK_LEAST_BINARY;
    *one = (ock_double_double){1e16, 0};
    for (int step = -1; step <= 1; step += 2)
        for (int binary = 0; binary != (step < 0 ? OCK_LEAST_BINARY : 1023); binary += step) {
            ock_double_double next = ock_times(one[binary], step < 0 ? 0.5 : 2, 0);
            if (next.high < 1e16)
                next = ock_times(next, 10, 0);
            else if (next.high >= 1e17)
                next = ock_tenth_of(next);
            const double high = next.high + next.low;
            one[binary + step] = (ock_double_double){high, next.low - (high - next.high)};
        }
}

char *ock_write_exact(double value, char *at)
{
    const double size = fabs(value);
    *at = '-';
    at += value < 0;
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NA" : "Inf");
    return ock_is_short_whole(size) ? ock_write_whole(ock_whole_of(size), at)
                                    : ock_write_decimal(ock_decimal_of(ock_binary_of(size)), at);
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
