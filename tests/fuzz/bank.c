#include "fuzz.h"

#include "input/read.h"

/* A small file may rightly describe a huge matrix, which would only be slow. */
enum { MOST_VALUES = 1 << 16 };

void read_as_bank(const char *path, const char *pheno, const char *response)
{
    OCK_SCOPED(ock_frame, frame);
    OCK_SCOPED(ock_result, result);
    OCK_SCOPED(ock_design, design);
    OCK_SCOPED(ock_arena, arena);
    ock_error error;
    const ock_roles roles = {.response = response, .family = OCK_FAMILY_AUTO};
    const ock_read_options options = {.pheno = pheno, .roles = &roles};
    if (ock_read_frame(path, &options, &frame, &error) != OCK_OK)
        return;
    const ock_bank *bank = frame.bank;
    must(bank->rows == frame.table.rows);
    if (bank->rows * bank->count > MOST_VALUES)
        return;
    double *values = OCK_NEW(&arena, double, bank->rows);
    for (size_t slot = 0; slot < bank->count; slot++) {
        bank->read(bank, slot, NULL, 0, bank->rows, values);
        for (size_t row = 0; bank->packed && row < bank->rows; row++)
            must(!(values[row] < -0.1 || values[row] > 2.1));
    }
    (void)ock_design_build(&frame, NULL, NULL, &roles, &design, &result, &error);
}
