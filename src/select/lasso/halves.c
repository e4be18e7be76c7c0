#include "select/lasso/halves.h"

#include <math.h>
#include <string.h>

#include "base/util.h"
#include "kernel/coarse.h"

enum { ROWS = OCK_HALF_ROWS, WORDS = OCK_HALF_WORDS, SPAN = OCK_HALF_SPAN, BAND = 15 };

/* Its lower half is 0, so the intercept's column is exact. */
static const double largest_integer = 30000 * OCK_HALF_UNIT;

static void copy_column(ock_halved *halves, size_t column, size_t rows, const double *values,
                        double centre, double scale)
{
    const ock_half_kernels *kernels = OCK_ISA_PICK(ock_halves);
    const double reach = scale * kernels->reach(rows, values, centre);
    const double grain = halves->grains[column] = (reach > 0 ? reach : 1) / largest_integer;
    halves->rounding = fmax(halves->rounding, grain * OCK_HALF_UNIT / sqrt(12));
    for (size_t tile = 0; tile < halves->tiles; tile++) {
        const size_t at = (tile * halves->width + column) * WORDS;
        kernels->split(ock_min(ROWS, rows - tile * ROWS), values + tile * ROWS, centre,
                       scale / grain, halves->upper + at, halves->lower + at);
    }
}

ock_status ock_halves_of(const ock_sample *sample, double *centres, double *scales,
                         ock_arena *arena, ock_halved *halves, ock_error *error)
{
    const size_t rows = sample->count, width = sample->data->column_count + 1;
    const size_t tiles = ock_ceil_div(rows, ROWS), words = tiles * width * WORDS;
    OCK_SCOPED(ock_arena, passing);
    double *scratch = OCK_NEW(&passing, double, rows);
    *halves = (ock_halved){.width = width,
                           .tiles = tiles,
                           .upper = OCK_NEW_DENSE(arena, uint32_t, 2 * words),
                           .grains = OCK_NEW(arena, double, width),
                           .roots = OCK_NEW(arena, float, tiles *ROWS),
                           .covered = OCK_NEW(arena, size_t, width),
                           .index_of = OCK_NEW(arena, size_t, width),
                           .products = OCK_NEW(arena, double, width *width),
                           .units = OCK_NEW(arena, double, width),
                           .sums = OCK_NEW(arena, double, BAND *width),
                           .coarse = OCK_NEW(arena, int16_t, width * SPAN * ROWS),
                           .coarse_columns = OCK_NEW(arena, const int16_t *, width)};
    OCK_CHECK_MEMORY(&passing, error);
    OCK_CHECK_MEMORY(arena, error);
    halves->lower = halves->upper + words;
    const double weight = ock_sample_total_weight(sample);
    for (size_t j = 0; j + 1 < width; j++) {
        const double *values = ock_sample_read(sample, j, 0, rows, scratch);
        const ock_moments moments =
            OCK_ISA_PICK(ock_columns)->moments(rows, values, sample->weights);
        centres[j] = moments.mean;
        scales[j] = moments.squares > 0 ? sqrt(weight / moments.squares) : 0;
        copy_column(halves, j, rows, values, centres[j], scales[j]);
    }
    memset(scratch, 0, rows * sizeof *scratch);
    copy_column(halves, width - 1, rows, scratch, -1, 1);
    return OCK_OK;
}

const uint32_t *ock_halves_tile(const ock_halved *halves, const uint32_t *half, size_t tile)
{
    return half + ock_min(tile, halves->tiles - 1) * halves->width * WORDS;
}

void ock_halves_weigh(ock_halved *halves, size_t rows, const double *weights, double factor)
{
    /* The floor keeps products clear of the slow, subnormal numbers. */
    for (size_t i = 0; i < rows; i++)
        halves->roots[i] = sqrtf((float)(weights[i] * factor + 1e-18));
    for (size_t j = 0; j < halves->width; j++)
        halves->index_of[j] = OCK_NONE;
    halves->covered_count = 0;
}

/* Adds SPAN tiles' part of the products of the covered columns from `known` on. */
static void add_span(ock_halved *halves, size_t tile, size_t known)
{
    const size_t count = halves->covered_count, width = halves->width, length = (size_t)SPAN * ROWS;
    const uint32_t *first_tile = ock_halves_tile(halves, halves->upper, tile);
    const int16_t **columns = halves->coarse_columns;
    for (size_t i = 0; i < count; i++) {
        const size_t j = halves->covered[i];
        columns[i] = halves->coarse + i * length;
        halves->units[i] = halves->grains[j] * OCK_ISA_PICK(ock_halves)
                                                   ->coarsen(first_tile + j * WORDS, width * WORDS,
                                                             ock_min(SPAN, halves->tiles - tile),
                                                             halves->roots + tile * ROWS,
                                                             halves->coarse + i * length);
    }
    for (size_t first = known; first < count; first += BAND) {
        const size_t end = ock_min(first + BAND, count);
        OCK_ISA_PICK(ock_coarse)
            ->dots(length, columns, end, columns + first, end - first, halves->sums, end);
        for (size_t j = first; j < end; j++)
            for (size_t i = 0; i <= j; i++)
                halves->products[j * width + i] +=
                    halves->sums[(j - first) * end + i] * halves->units[i] * halves->units[j];
    }
}

void ock_halves_cover(ock_halved *halves, const size_t *columns, size_t count)
{
    const size_t known = halves->covered_count;
    for (size_t i = 0; i < count; i++)
        if (halves->index_of[columns[i]] == OCK_NONE)
            halves->covered[halves->index_of[columns[i]] = halves->covered_count++] = columns[i];
    memset(halves->products + known * halves->width, 0,
           (halves->covered_count - known) * halves->width * sizeof(double));
    for (size_t tile = 0; tile < halves->tiles; tile += SPAN)
        add_span(halves, tile, known);
}

double ock_halves_product(const ock_halved *halves, size_t a, size_t b)
{
    const size_t i = halves->index_of[a], j = halves->index_of[b];
    return halves->products[ock_max(i, j) * halves->width + ock_min(i, j)];
}
