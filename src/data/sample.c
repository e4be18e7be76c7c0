#include "data/sample.h"

#include <math.h>
#include <omp.h>

#include "base/util.h"

double ock_sample_total_weight(const ock_sample *sample)
{
    if (!sample->weights)
        return (double)sample->count;
    double total = 0;
    for (size_t i = 0; i < sample->count; i++)
        total += sample->weights[i];
    return total;
}

const double *ock_sample_read(const ock_sample *sample, size_t column, size_t start, size_t count,
                              double *scratch)
{
    const ock_dataset *data = sample->data;
    const size_t *rows = sample->rows ? sample->rows + start : NULL;
    const bool is_response = column == data->column_count;
    if (!is_response && !data->columns[column].values) {
        data->bank->read(data->bank, data->columns[column].slot, rows, start, count, scratch);
        return scratch;
    }
    const double *values = is_response ? data->response : data->columns[column].values;
    if (!rows)
        return values + start;
    for (size_t i = 0; i < count; i++)
        scratch[i] = values[rows[i]];
    return scratch;
}

/* An array by row of the dataset, or NULL, as one by position. */
static const double *gather(const ock_sample *sample, const double *by_row, ock_arena *arena)
{
    if (!by_row || !sample->rows)
        return by_row;
    double *values = OCK_NEW(arena, double, sample->count);
    for (size_t i = 0; values && i < sample->count; i++)
        values[i] = by_row[sample->rows[i]];
    return values;
}

ock_targets ock_sample_targets(const ock_sample *sample, ock_arena *arena)
{
    const ock_dataset *data = sample->data;
    ock_targets targets = {.rows = sample->count,
                           .response = gather(sample, data->response, arena),
                           .weights = sample->weights,
                           .offset = gather(sample, data->offset, arena),
                           .trials = gather(sample, data->trials, arena),
                           .status = gather(sample, data->status, arena),
                           .strata = gather(sample, data->strata, arena),
                           .classes = data->classes,
                           .breslow = data->breslow};
    if (data->family->prepare && !arena->failed)
        data->family->prepare(&targets, arena);
    return targets;
}

const uint8_t *ock_sample_calls(const ock_sample *sample, size_t column)
{
    const ock_dataset *data = sample->data;
    if (!ock_has_genotypes(data) || column == data->column_count || data->columns[column].values)
        return NULL;
    return data->bank->packed(data->bank, data->columns[column].slot);
}

ock_status ock_sample_packed_rows(const ock_sample *sample, ock_arena *arena, ock_packed_rows *rows,
                                  ock_error *error)
{
    const size_t words = ock_ceil_div(sample->data->rows, OCK_CALLS_PER_WORD);
    bool weighted = sample->weights;
    for (size_t i = 1; sample->rows && i < sample->count; i++)
        weighted |= sample->rows[i] == sample->rows[i - 1];
    uint64_t *mask = OCK_NEW(arena, uint64_t, words);
    double *weights = weighted ? OCK_NEW(arena, double, words *OCK_CALLS_PER_WORD) : NULL;
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        mask[row / OCK_CALLS_PER_WORD] |= (uint64_t)1 << (2 * (row % OCK_CALLS_PER_WORD));
        if (weights)
            weights[row] += ock_sample_weight(sample, i);
    }
    *rows = (ock_packed_rows){sample->data->rows, mask, weights};
    return OCK_OK;
}

ock_status ock_sample_moments(const ock_sample *sample, ock_block block, int threads,
                              ock_moments *moments, ock_error *error)
{
    const bool worth_threads = sample->count * block.width > 200000;
    const int team = worth_threads ? threads : 1;
    OCK_SCOPED(ock_arena, arena);
    double *scratch = OCK_NEW(&arena, double, sample->count *(size_t)team);
    OCK_CHECK_MEMORY(&arena, error);
    ock_packed_rows rows = {0};
    if (ock_has_genotypes(sample->data))
        OCK_TRY(ock_sample_packed_rows(sample, &arena, &rows, error));
#pragma omp parallel for num_threads(team) if (team > 1)
    for (size_t i = 0; i < block.width; i++) {
        const uint8_t *calls = ock_sample_calls(sample, ock_block_column(block, i));
        if (calls) {
            moments[i] = OCK_ISA_PICK(ock_packed)->moments(calls, &rows);
            continue;
        }
        double *own = scratch + sample->count * (size_t)omp_get_thread_num();
        const double *values =
            ock_sample_read(sample, ock_block_column(block, i), 0, sample->count, own);
        moments[i] = OCK_ISA_PICK(ock_columns)->moments(sample->count, values, sample->weights);
    }
    return OCK_OK;
}

/* The four standardised values are worked out once, and then only copied. */
static void standardise_calls(const ock_sample *sample, const uint8_t *calls, ock_block block,
                              double centre, double scale, const double *factors, double *out)
{
    double values[4];
    ock_standardise_codes(centre, scale, values);
    const size_t *rows = sample->rows ? sample->rows + block.start : NULL;
    OCK_ISA_PICK(ock_packed)->expand(calls, rows, block.start, block.count, values, out);
    for (size_t i = 0; factors && i < block.count; i++)
        out[i] *= factors[i];
}

void ock_sample_tile(const ock_sample *sample, ock_block block, const double *centres,
                     const double *scales, const double *factors, double *tile, size_t stride)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    for (size_t i = 0; i < block.width; i++) {
        double *out = tile + i * stride;
        const size_t column = ock_block_column(block, i);
        const double scale = scales ? scales[i] : 1;
        const uint8_t *calls = ock_sample_calls(sample, column);
        if (calls) {
            standardise_calls(sample, calls, block, centres[i], scale, factors, out);
            continue;
        }
        const double *values = ock_sample_read(sample, column, block.start, block.count, out);
        kernels->standardise(block.count, values, centres[i], scale, factors, out);
    }
}

const double *ock_sample_root_weights(const ock_sample *sample, ock_arena *arena)
{
    double *roots = sample->weights ? OCK_NEW(arena, double, sample->count) : NULL;
    for (size_t i = 0; roots && i < sample->count; i++)
        roots[i] = sqrt(sample->weights[i]);
    return roots;
}

ock_status ock_sample_take(const ock_sample *whole, const uint32_t *copies, ock_arena *arena,
                           ock_sample *part, ock_error *error)
{
    size_t count = 0;
    for (size_t i = 0; i < whole->count; i++)
        count += copies[i];
    size_t *rows = OCK_NEW(arena, size_t, count);
    double *weights = whole->weights ? OCK_NEW(arena, double, count) : NULL;
    OCK_CHECK_MEMORY(arena, error);
    for (size_t i = 0, next = 0; i < whole->count; i++)
        for (uint32_t copy = 0; copy < copies[i]; copy++, next++) {
            rows[next] = ock_sample_row(whole, i);
            if (weights)
                weights[next] = whole->weights[i];
        }
    *part = (ock_sample){.data = whole->data, .count = count, .rows = rows, .weights = weights};
    return OCK_OK;
}
