#include "columns/packed.h"

#include <math.h>

ock_status ock_packed_open(const ock_sample *sample, ock_arena *arena, ock_packed_columns *packed,
                           ock_error *error)
{
    packed->sample = (ock_sample){.data = sample->data, .count = sample->count};
    return ock_sample_packed_rows(sample, arena, &packed->rows, error);
}

void ock_packed_tally(const ock_packed_columns *packed, size_t column, double totals[3])
{
    OCK_ISA_PICK(ock_packed)
        ->tally(ock_sample_calls(&packed->sample, column), &packed->rows, totals);
}

ock_moments ock_packed_moments(const ock_packed_columns *packed, size_t column, size_t *missing,
                               size_t *missing_count)
{
    const ock_packed_kernels *kernels = OCK_ISA_PICK(ock_packed);
    const uint8_t *calls = ock_sample_calls(&packed->sample, column);
    const ock_moments moments = kernels->moments(calls, &packed->rows);
    const bool is_complete =
        !packed->rows.weights && moments.weight == (double)packed->sample.count;
    if (missing)
        *missing_count = is_complete ? 0 : kernels->find_missing(calls, &packed->rows, missing);
    return moments;
}

const double *ock_packed_multiply(const ock_sample *sample, const size_t *columns, size_t count,
                                  ock_row_vectors vectors, ock_arena *arena)
{
    const uint8_t **calls = OCK_NEW(arena, const uint8_t *, count);
    double *sums = OCK_NEW(arena, double, count *vectors.width);
    double *scratch = OCK_NEW(arena, double, ock_product_scratch(count, vectors.width));
    if (arena->failed)
        return NULL;
    for (size_t c = 0; c < count; c++)
        calls[c] = ock_sample_calls(sample, columns[c]);
    (*OCK_ISA_PICK(ock_packed_products))(calls, count, vectors, scratch, sums);
    return sums;
}

void ock_packed_read_floats(const ock_sample *sample, size_t column, double centre, double scale,
                            float *out)
{
    double exact[4];
    ock_standardise_codes(centre, scale, exact);
    const float values[4] = {(float)exact[0], NAN, (float)exact[2], (float)exact[3]};
    OCK_ISA_PICK(ock_packed)
        ->expand_floats(ock_sample_calls(sample, column), sample->rows, sample->count, values, out);
}
