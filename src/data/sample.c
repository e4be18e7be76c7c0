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
                           .breslow = data->breslow,
                           .held_theta = data->held_theta};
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

ock_nonzeros ock_sample_nonzeros(const ock_sample *sample, size_t column)
{
    enum { ROWS_PER_ENTRY = 3 };
    const ock_dataset *data = sample->data;
    if (!ock_has_nonzeros(data) || column == data->column_count || data->columns[column].values)
        return (ock_nonzeros){0};
    const ock_nonzeros entries = data->bank->nonzeros(data->bank, data->columns[column].slot);
    return entries.count * ROWS_PER_ENTRY <= data->rows ? entries : (ock_nonzeros){0};
}

ock_row_lookup ock_row_lookup_of(const ock_sample *sample, ock_arena *arena)
{
    if (!ock_has_nonzeros(sample->data))
        return (ock_row_lookup){0};
    int32_t *first = OCK_NEW(arena, int32_t, sample->data->rows + 1);
    double *weights = OCK_NEW(arena, double, sample->data->rows);
    for (size_t i = 0; first && weights && i < sample->count; i++) {
        first[ock_sample_row(sample, i) + 1]++;
        weights[ock_sample_row(sample, i)] += ock_sample_weight(sample, i);
    }
    for (size_t row = 0; first && row < sample->data->rows; row++)
        first[row + 1] += first[row];
    return (ock_row_lookup){first, weights, ock_sample_total_weight(sample)};
}

ock_moments ock_nonzeros_moments(ock_nonzeros entries, const ock_row_lookup *rows)
{
    double present = 0, zeros = rows->total, sum = 0;
    for (size_t e = 0; e < entries.count; e++) {
        const double weight = rows->weights[entries.rows[e]];
        zeros -= weight;
        present += isnan(entries.values[e]) ? 0 : weight;
        sum += isnan(entries.values[e]) ? 0 : weight * entries.values[e];
    }
    zeros = zeros > 1e-13 * rows->total ? zeros : 0; /* less is only the rounding of that sum */
    if (present + zeros == 0)
        return (ock_moments){0};
    ock_moments found = {.mean = sum / (present + zeros), .weight = present + zeros};
    found.squares = zeros * found.mean * found.mean;
    for (size_t e = 0; e < entries.count; e++) {
        const double offset = entries.values[e] - found.mean;
        found.squares += isnan(offset) ? 0 : rows->weights[entries.rows[e]] * offset * offset;
    }
    found.squares = ock_is_constant(found) ? 0 : found.squares;
    return found;
}

ock_status ock_sample_moments(const ock_sample *sample, ock_block block, int threads,
                              ock_moments *moments, ock_error *error)
{
    const bool worth_threads = sample->count * block.width > 200000;
    const int team = worth_threads ? threads : 1;
    OCK_SCOPED(ock_arena, arena);
    double *scratch = OCK_NEW(&arena, double, sample->count *(size_t)team);
    const ock_row_lookup lookup = ock_row_lookup_of(sample, &arena);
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
        const ock_nonzeros entries = ock_sample_nonzeros(sample, ock_block_column(block, i));
        if (entries.rows) {
            moments[i] = ock_nonzeros_moments(entries, &lookup);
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
