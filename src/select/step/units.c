#include "select/step/units.h"

#include <cblas.h>
#include <omp.h>
#include <string.h>

#include "base/fast_paths.h"
#include "base/util.h"
#include "kernel/skinny.h"

enum { WORTH_THREADS = 200000, PANEL = 64, PACKED_PANEL = 1024, PADDED_WIDTH = 4 };
enum { BEYOND_CACHE = 1000000 }; /* values */

static size_t scratch_size(const ock_units *units)
{
    const size_t sums = (size_t)PACKED_PANEL * PADDED_WIDTH;
    return units->row_count +
           (units->padded ? sums + ock_product_scratch(PACKED_PANEL, PADDED_WIDTH) : 0);
}

static ock_status prepare_genotypes(ock_units *units, ock_arena *arena, ock_error *error)
{
    const ock_dataset *data = units->sample->data;
    if (!ock_has_genotypes(data))
        return OCK_OK;
    units->padded = OCK_NEW(arena, double, (data->rows + OCK_CALLS_PER_WORD) * PADDED_WIDTH);
    units->has_missing = OCK_NEW(arena, bool, units->width);
    units->missing = OCK_NEW(arena, size_t, data->rows * (size_t)units->team);
    return ock_sample_packed_rows(units->sample, arena, &units->packed_rows, error);
}

static ock_status measure_columns(ock_units *units, int threads, ock_arena *arena, ock_error *error)
{
    const ock_sample *sample = units->sample;
    const ock_block block = {.width = units->width + 1};
    ock_moments *moments = OCK_NEW(arena, ock_moments, block.width);
    units->first_row = ock_sample_row(sample, 0);
    units->row_count = ock_sample_row(sample, sample->count - 1) + 1 - units->first_row;
    units->centres = OCK_NEW(arena, double, block.width);
    units->lengths = OCK_NEW(arena, double, block.width);
    units->roots = ock_sample_root_weights(sample, arena);
    units->spread = OCK_NEW(arena, double, sample->data->rows);
    if (!sample->data->bank && units->row_count * units->width > BEYOND_CACHE &&
        ock_fast_path("step.product_cache"))
        units->several =
            OCK_NEW(arena, double, sample->data->rows *OCK_UNITS_AT_ONCE + sample->count);
    OCK_TRY(prepare_genotypes(units, arena, error));
    units->scratch = OCK_NEW(arena, double, scratch_size(units) * (size_t)units->team);
    OCK_CHECK_MEMORY(arena, error);
    OCK_TRY(ock_sample_moments(sample, block, threads, moments, error));
    for (size_t j = 0; j < block.width; j++) {
        units->centres[j] = moments[j].mean;
        units->lengths[j] = sqrt(moments[j].squares);
        const uint8_t *calls = j < units->width ? ock_sample_calls(sample, j) : NULL;
        if (calls)
            units->has_missing[j] =
                OCK_ISA_PICK(ock_packed)->find_missing(calls, &units->packed_rows, units->missing) >
                0;
    }
    return OCK_OK;
}

ock_status ock_units_of(const ock_sample *sample, bool compress, int threads, ock_arena *arena,
                        ock_units *units, ock_error *error)
{
    const size_t width = sample->data->column_count;
    *units = (ock_units){
        .sample = sample,
        .height = sample->count,
        .width = width,
        .weight = ock_sample_total_weight(sample),
        .team = (compress ? width / 2 : sample->count) * width > WORTH_THREADS ? threads : 1};
    if (!compress)
        return measure_columns(units, threads, arena, error);
    OCK_TRY(ock_factor_of(sample, NULL, width, threads, arena, &units->factor, error));
    units->height = units->factor.height;
    units->centres = units->factor.centres;
    units->lengths = units->factor.lengths;
    return OCK_OK;
}

void ock_units_read(const ock_units *units, size_t column, double *vector)
{
    if (units->factor.r) {
        memcpy(vector, units->factor.r + column * units->height, units->height * sizeof(double));
        return;
    }
    const ock_block block = {.count = units->height, .width = 1, .first = column};
    const double scale = units->lengths[column] > 0 ? 1 / units->lengths[column] : 0;
    ock_sample_tile(units->sample, block, units->centres + column, &scale, units->roots, vector, 0);
    ock_units_centre(units, vector);
}

void ock_units_centre(const ock_units *units, double *vector)
{
    if (units->factor.r)
        return;
    const double *roots = units->roots;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < units->height; i++)
        sum += roots ? roots[i] * vector[i] : vector[i];
    const double mean = sum / units->weight;
    for (size_t i = 0; i < units->height; i++)
        vector[i] -= roots ? roots[i] * mean : mean;
}

static void factor_panel(const ock_units *units, const double *vector, size_t first, size_t end,
                         double *products)
{
    cblas_dgemv(CblasColMajor, CblasTrans, (int)ock_min(end, units->height), (int)(end - first), 1,
                units->factor.r + first * units->height, (int)units->height, vector, 1, 0,
                products + first, 1);
}

/* Reading the whole stretch in place is faster than gathering the sample's rows from it. */
static double dense_product(const ock_units *units, size_t column, const double *spread,
                            double *scratch)
{
    const ock_sample all = {.data = units->sample->data, .count = units->sample->data->rows};
    const double *values =
        ock_sample_read(&all, column, units->first_row, units->row_count, scratch);
    return OCK_ISA_PICK(ock_columns)
        ->product(units->row_count, values, units->centres[column], spread + units->first_row);
}

/* The vector sums to 0, so a column's centre matters only as the value of its missing calls. */
static double imputed_product(const ock_units *units, size_t column, size_t thread)
{
    if (!units->has_missing[column])
        return 0;
    size_t *rows = units->missing + thread * units->sample->data->rows;
    const size_t count =
        OCK_ISA_PICK(ock_packed)
            ->find_missing(ock_sample_calls(units->sample, column), &units->packed_rows, rows);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += units->spread[rows[i]];
    return sum * units->centres[column];
}

static void data_panel(const ock_units *units, size_t first, size_t end, size_t thread,
                       double *products)
{
    double *scratch = units->scratch + thread * scratch_size(units),
           *sums = scratch + units->row_count;
    const uint8_t *calls[PACKED_PANEL];
    size_t count = 0;
    for (size_t j = first; units->padded && j < end; j++) {
        calls[count] = ock_sample_calls(units->sample, j);
        count += calls[count] != NULL;
    }
    const ock_row_vectors vectors = {units->sample->data->rows, PADDED_WIDTH, units->padded};
    if (count > 0)
        OCK_ISA_PICK(ock_packed_products)(calls, count, vectors, sums + count * PADDED_WIDTH, sums);
    for (size_t j = first, next = 0; j < end; j++) {
        const double sum = count > 0 && ock_sample_calls(units->sample, j)
                               ? sums[PADDED_WIDTH * next++] + imputed_product(units, j, thread)
                               : dense_product(units, j, units->spread, scratch);
        products[j] = units->lengths[j] > 0 ? sum / units->lengths[j] : 0;
    }
}

static size_t panel_width(const ock_units *units)
{
    return units->padded ? PACKED_PANEL : PANEL;
}

static void multiply_panel(const ock_units *units, const double *vector, size_t first,
                           size_t thread, double *products)
{
    const size_t end = ock_min(first + panel_width(units), units->width);
    if (units->factor.r)
        factor_panel(units, vector, first, end, products);
    else
        data_panel(units, first, end, thread, products);
}

static void spread_by_row(const ock_units *units, const double *vector, double *spread)
{
    memset(spread + units->first_row, 0, units->row_count * sizeof(double));
    for (size_t i = 0; i < units->height; i++)
        spread[ock_sample_row(units->sample, i)] +=
            units->roots ? units->roots[i] * vector[i] : vector[i];
    for (size_t row = 0; units->padded && row < units->sample->data->rows; row++)
        units->padded[row * PADDED_WIDTH] = spread[row];
}

void ock_units_products(const ock_units *units, const double *vector, double *products)
{
    const size_t panel = panel_width(units);
    if (!units->factor.r)
        spread_by_row(units, vector, units->spread);
    if (units->team == 1) {
        for (size_t first = 0; first < units->width; first += panel)
            multiply_panel(units, vector, first, 0, products);
        return;
    }
#pragma omp parallel for schedule(dynamic) num_threads(units->team)
    for (size_t first = 0; first < units->width; first += panel)
        multiply_panel(units, vector, first, (size_t)omp_get_thread_num(), products);
}

/* The vectors sum to 0, so a column needs no centring unless its mean would cost digits or it has
 * missing values. Such a column is done again while it is in the cache. */
static void cross_panel(const ock_units *units, const double *const *spreads, size_t first,
                        double *products)
{
    const size_t count = ock_min(PANEL, units->width - first);
    const double *values[PANEL];
    double sums[OCK_UNITS_AT_ONCE * PANEL] = {0};
    for (size_t i = 0; i < count; i++)
        values[i] = units->sample->data->columns[first + i].values;
    const ock_panel panel = {values, count, units->first_row, units->first_row + units->row_count};
    OCK_ISA_PICK(ock_skinny)->dots(panel, spreads, OCK_UNITS_AT_ONCE, sums, PANEL);
    for (size_t i = 0, j = first; i < count; i++, j++) {
        const double length = units->lengths[j];
        const bool far = fabs(units->centres[j]) * sqrt(units->weight) > 100 * length;
        for (size_t v = 0; v < OCK_UNITS_AT_ONCE; v++) {
            const double quick = sums[v * PANEL + i];
            const double sum =
                far || isnan(quick) ? dense_product(units, j, spreads[v], NULL) : quick;
            products[v * units->width + j] = length > 0 ? sum / length : 0;
        }
    }
}

void ock_units_cross(const ock_units *units, const size_t *columns, double *products)
{
    const size_t rows = units->sample->data->rows;
    const double *spreads[OCK_UNITS_AT_ONCE];
    double *vector = units->several + OCK_UNITS_AT_ONCE * rows;
    for (size_t v = 0; v < OCK_UNITS_AT_ONCE; v++) {
        ock_units_read(units, columns[v], vector);
        spread_by_row(units, vector, units->several + v * rows);
        spreads[v] = units->several + v * rows;
    }
#pragma omp parallel for schedule(dynamic) num_threads(units->team)
    for (size_t first = 0; first < units->width; first += PANEL)
        cross_panel(units, spreads, first, products);
}
