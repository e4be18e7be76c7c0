#include "model/sparse_rows.h"

#include <math.h>

#include "base/fast_paths.h"
#include "columns/sparse.h"

/* Matrix products are quicker with fewer columns, or with more than one non-zero in so many. */
enum { FEWEST_COLUMNS = 40, CELLS_PER_ENTRY = 4 };
/* Centring may cancel all but this share of a column's information. */
static const double least_share_left = 1e-3;

/* Counts each row's entries into `starts`, two places on, and flags the columns that get an entry
 * in every row. Returns false if there are too many. */
static bool count_entries(const ock_likelihood *likelihood, double *scratch, size_t *starts,
                          bool *is_dense)
{
    const size_t rows = likelihood->sample->count;
    size_t total = rows;
    for (size_t j = 1; j < likelihood->width; j++) {
        const double *x =
            ock_sample_read(likelihood->sample, likelihood->columns[j - 1], 0, rows, scratch);
        const size_t nonzeros = ock_count_nonzeros(rows, x);
        const bool dense = is_dense[j] = 2 * nonzeros > rows;
        total += dense ? rows : nonzeros;
        if (total * CELLS_PER_ENTRY > rows * likelihood->width)
            return false;
        for (size_t i = 0; i < rows; i++)
            starts[i + 2] += dense || x[i] != 0;
    }
    for (size_t i = 0; i < rows; i++)
        starts[i + 2] += starts[i + 1] + 1;
    return true;
}

static void append(const ock_sparse_rows *self, size_t row, size_t column, double value)
{
    const size_t at = self->starts[row + 1]++;
    self->columns[at] = (uint32_t)column;
    self->values[at] = value;
}

const ock_sparse_rows *ock_sparse_rows_of(const ock_likelihood *likelihood, ock_arena *arena)
{
    const size_t rows = likelihood->sample->count, width = likelihood->width;
    if (width < FEWEST_COLUMNS || likelihood->basis || !ock_is_by_row(likelihood->family))
        return NULL;
    ock_sparse_rows self = {.starts = OCK_NEW(arena, size_t, rows + 2),
                            .offsets = OCK_NEW(arena, double, width)};
    double *scratch = OCK_NEW(arena, double, rows);
    bool *is_dense = OCK_NEW(arena, bool, width);
    if (arena->failed || !count_entries(likelihood, scratch, self.starts, is_dense) ||
        !ock_fast_path("fit.sparse"))
        return NULL;
    self.columns = OCK_NEW(arena, uint32_t, self.starts[rows + 1]);
    self.values = OCK_NEW(arena, double, self.starts[rows + 1]);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < rows; i++)
        append(&self, i, 0, 1);
    for (size_t j = 1; j < width; j++) {
        const double *x =
            ock_sample_read(likelihood->sample, likelihood->columns[j - 1], 0, rows, scratch);
        const double centre = likelihood->centres[j - 1], scale = likelihood->scales[j - 1];
        const double origin = is_dense[j] ? centre : 0;
        self.offsets[j] = (centre - origin) * scale;
        for (size_t i = 0; i < rows; i++)
            if (is_dense[j] || x[i] != 0)
                append(&self, i, j, ((isnan(x[i]) ? centre : x[i]) - origin) * scale);
    }
    return ock_arena_copy(arena, &self, 1, sizeof self);
}

static double offset_of(const ock_likelihood *likelihood, size_t column)
{
    return likelihood->sparse->offsets[column] + likelihood->shifts[column];
}

void ock_sparse_rows_multiply(const ock_likelihood *likelihood, size_t start, size_t count,
                              const double *coefficients, double *linear)
{
    const ock_sparse_rows *self = likelihood->sparse;
    double at_zero = 0;
    for (size_t j = 1; j < likelihood->width; j++)
        at_zero -= offset_of(likelihood, j) * coefficients[j];
    for (size_t i = 0; i < count; i++) {
        double sum = at_zero;
        for (size_t e = self->starts[start + i]; e < self->starts[start + i + 1]; e++)
            sum += self->values[e] * coefficients[self->columns[e]];
        linear[i] = sum;
    }
}

void ock_sparse_rows_add(const ock_likelihood *likelihood, size_t start, size_t count,
                         const double *residuals, const double *curvatures, ock_derivatives *sums)
{
    const ock_sparse_rows *self = likelihood->sparse;
    for (size_t i = 0; i < count; i++) {
        const size_t first = self->starts[start + i], size = self->starts[start + i + 1] - first;
        const uint32_t *columns = self->columns + first;
        const double *values = self->values + first;
        for (size_t e = 0; e < size; e++) {
            const double weighted = curvatures[i] * values[e];
            double *products = sums->information + columns[e] * likelihood->width;
            sums->score[columns[e]] += residuals[i] * values[e];
#pragma GCC unroll 4
            for (size_t f = 0; f <= e; f++)
                products[columns[f]] += weighted * values[f];
        }
    }
}

void ock_sparse_rows_centre(const ock_likelihood *likelihood, ock_derivatives *sums)
{
    const size_t order = likelihood->width;
    double *information = sums->information;
    for (size_t j = 1; j < order; j++) {
        double *products = information + j * order;
        const double offset = offset_of(likelihood, j), uncentred = products[0];
        sums->score[j] -= offset * sums->score[0];
        products[0] -= offset * information[0];
        for (size_t i = 1; i <= j; i++)
            products[i] -= offset * information[i * order] + offset_of(likelihood, i) * uncentred;
    }
}

bool ock_sparse_rows_are_accurate(const ock_likelihood *likelihood, const double *information)
{
    const size_t order = likelihood->width;
    for (size_t j = 1; j < order; j++) {
        const double *products = information + j * order;
        const double centred = products[j] - products[0] * products[0] / information[0];
        if (centred < least_share_left * pow(offset_of(likelihood, j), 2) * information[0])
            return false;
    }
    return true;
}
