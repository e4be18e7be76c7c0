#include "report/cells.h"

#include "base/decimal.h"

/* The values that need decimals, with a member in each array so that the loop over them vectorises.
 */
typedef struct {
    size_t count;
    ock_text_cell *cells[OCK_MOST_CELLS];
    double mantissa[OCK_MOST_CELLS], binary[OCK_MOST_CELLS];
    double high[OCK_MOST_CELLS], low[OCK_MOST_CELLS];
    uint64_t first[OCK_MOST_CELLS], middle[OCK_MOST_CELLS], last[OCK_MOST_CELLS];
    int64_t exponent[OCK_MOST_CELLS];
} fractions;

/* Finishes a cell, or gives it its sign and lists it. */
OCK_INLINE void begin_cell(double value, ock_text_cell *cell, fractions *listed)
{
    const double size = fabs(value);
    char *at = cell->text + (value < 0);
    cell->text[0] = '-';
    if (ock_is_short_whole(size)) {
        at = ock_write_whole(ock_whole_of(size), at);
    } else if (isfinite(size)) {
        const ock_binary parts = ock_binary_of(size);
        const size_t i = listed->count++;
        listed->cells[i] = cell;
        listed->mantissa[i] = parts.mantissa;
        listed->binary[i] = parts.binary;
        listed->high[i] = parts.power.high;
        listed->low[i] = parts.power.low;
    } else {
        at = ock_write_exact(value, cell->text);
    }
    cell->length = (uint8_t)(at - cell->text);
}

void OCK_ISA_NAME(ock_number_cells)(size_t count, const double *values, ock_text_cell *cells)
{
    fractions f;
    f.count = 0;
    for (size_t i = 0; i < count; i++)
        begin_cell(values[i], &cells[i], &f);
    for (size_t i = 0; i < f.count; i++) {
        const ock_decimal digits =
            ock_decimal_of((ock_binary){f.mantissa[i], f.binary[i], {f.high[i], f.low[i]}});
        f.first[i] = digits.first;
        f.middle[i] = digits.middle;
        f.last[i] = digits.last;
        f.exponent[i] = digits.exponent;
    }
    for (size_t i = 0; i < f.count; i++) {
        ock_text_cell *cell = f.cells[i];
        const ock_decimal digits = {f.first[i], f.middle[i], f.last[i], f.exponent[i]};
        cell->length = (uint8_t)(ock_write_decimal(digits, cell->text + cell->length) - cell->text);
    }
}
