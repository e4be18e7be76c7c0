#include "columns/pass.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"
#include "kernel/panel_products.h"

enum { WORTH_THREADS = 200000, PANEL = 64, PACKED_PANEL = 1024, PADDED_WIDTH = 4 };

/* A mean of more than this many standard deviations costs digits unless it is subtracted first. */
static const double FAR_MEAN = 100;

struct ock_column_pass {
    const ock_sample *sample;
    const ock_moments *moments;
    int team;
    size_t first_row, row_count; /* the stretch of the dataset that holds the sample */
    double *vectors;             /* each laid out by row of the dataset */
    double *scratch;             /* by thread */

    /* Where there are genotypes, else NULL. */
    ock_packed_rows packed_rows;
    double *padded;    /* the vector again, as the first of four */
    bool *has_missing; /* by column */
    size_t *missing;   /* scratch, by thread */
};

static size_t scratch_size(const ock_column_pass *self)
{
    const size_t sums = (size_t)PACKED_PANEL * PADDED_WIDTH;
    return self->row_count +
           (self->padded ? sums + ock_product_scratch(PACKED_PANEL, PADDED_WIDTH) : 0);
}

static ock_status prepare_genotypes(ock_column_pass *self, ock_arena *arena, ock_error *error)
{
    const ock_dataset *data = self->sample->data;
    self->padded = OCK_NEW(arena, double, (data->rows + OCK_CALLS_PER_WORD) * PADDED_WIDTH);
    self->has_missing = OCK_NEW(arena, bool, data->column_count);
    self->missing = OCK_NEW(arena, size_t, data->rows * (size_t)self->team);
    OCK_TRY(ock_sample_packed_rows(self->sample, arena, &self->packed_rows, error));
    for (size_t j = 0; j < data->column_count; j++) {
        const uint8_t *calls = ock_sample_calls(self->sample, j);
        self->has_missing[j] =
            calls &&
            OCK_ISA_PICK(ock_packed)->find_missing(calls, &self->packed_rows, self->missing) > 0;
    }
    return OCK_OK;
}

ock_status ock_pass_open(const ock_sample *sample, const ock_moments *moments, size_t vectors,
                         int threads, ock_arena *arena, ock_column_pass **pass, ock_error *error)
{
    const ock_dataset *data = sample->data;
    const size_t first_row = ock_sample_row(sample, 0);
    const ock_column_pass made = {
        .sample = sample,
        .moments = moments,
        .team = sample->count * data->column_count > WORTH_THREADS ? threads : 1,
        .first_row = first_row,
        .row_count = ock_sample_row(sample, sample->count - 1) + 1 - first_row,
        .vectors = OCK_NEW(arena, double, data->rows *vectors)};
    ock_column_pass *self = *pass = ock_arena_copy(arena, &made, 1, sizeof made);
    OCK_CHECK_MEMORY(arena, error);
    if (ock_has_genotypes(data))
        OCK_TRY(prepare_genotypes(self, arena, error));
    self->scratch = OCK_NEW(arena, double, scratch_size(self) * (size_t)self->team);
    OCK_CHECK_MEMORY(arena, error);
    return OCK_OK;
}

void ock_pass_set(ock_column_pass *pass, size_t index, const double *values, const double *factors)
{
    const ock_sample *sample = pass->sample;
    double *vector = pass->vectors + index * sample->data->rows;
    memset(vector + pass->first_row, 0, pass->row_count * sizeof(double));
    for (size_t i = 0; i < sample->count; i++)
        vector[ock_sample_row(sample, i)] += factors ? factors[i] * values[i] : values[i];
    for (size_t row = 0; pass->padded && row < sample->data->rows; row++)
        pass->padded[row * PADDED_WIDTH] = vector[row];
}

static bool has_far_mean(ock_moments moments)
{
    return fabs(moments.mean) * sqrt(moments.weight) > FAR_MEAN * sqrt(moments.squares);
}

/* Reading the whole stretch in place is faster than gathering the sample's rows from it. */
static double centred_product(const ock_column_pass *self, size_t column, const double *vector,
                              double *scratch)
{
    const ock_sample all = {.data = self->sample->data, .count = self->sample->data->rows};
    const double *values = ock_sample_read(&all, column, self->first_row, self->row_count, scratch);
    return OCK_ISA_PICK(ock_columns)
        ->product(self->row_count, values, self->moments[column].mean, vector + self->first_row);
}

static double unpacked_product(const ock_column_pass *self, size_t column, double *scratch)
{
    const ock_nonzeros entries = ock_sample_nonzeros(self->sample, column);
    const double mean = self->moments[column].mean;
    if (!entries.rows || has_far_mean(self->moments[column]))
        return centred_product(self, column, self->vectors, scratch);
    double sum = 0;
    for (size_t e = 0; e < entries.count; e++)
        sum +=
            (isnan(entries.values[e]) ? mean : entries.values[e]) * self->vectors[entries.rows[e]];
    return sum;
}

/* What a genotype's missing calls add to its product. */
static double imputed_product(const ock_column_pass *self, size_t column, size_t thread)
{
    if (!self->has_missing[column])
        return 0;
    size_t *rows = self->missing + thread * self->sample->data->rows;
    const size_t count =
        OCK_ISA_PICK(ock_packed)
            ->find_missing(ock_sample_calls(self->sample, column), &self->packed_rows, rows);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += self->vectors[rows[i]];
    return sum * self->moments[column].mean;
}

static void multiply_by_one(const ock_column_pass *self, size_t first, size_t end, double *products)
{
    const size_t thread = (size_t)omp_get_thread_num();
    double *scratch = self->scratch + thread * scratch_size(self),
           *sums = scratch + self->row_count;
    const uint8_t *calls[PACKED_PANEL];
    size_t count = 0;
    for (size_t j = first; self->padded && j < end; j++) {
        calls[count] = ock_sample_calls(self->sample, j);
        count += calls[count] != NULL;
    }
    const ock_row_vectors vectors = {self->sample->data->rows, PADDED_WIDTH, self->padded};
    if (count > 0)
        OCK_ISA_PICK(ock_packed_products)(calls, count, vectors, sums + count * PADDED_WIDTH, sums);
    for (size_t j = first, next = 0; j < end; j++)
        products[j] = count > 0 && ock_sample_calls(self->sample, j)
                          ? sums[PADDED_WIDTH * next++] + imputed_product(self, j, thread)
                          : unpacked_product(self, j, scratch);
}

/* A column that needs centring, for a far mean or a missing value, is done again while cached. */
static void multiply_by_several(const ock_column_pass *self, size_t vector_count, size_t first,
                                size_t end, double *products)
{
    const ock_dataset *data = self->sample->data;
    const double *values[PANEL], *vectors[OCK_PASS_VECTORS];
    double sums[OCK_PASS_VECTORS * PANEL] = {0};
    for (size_t j = first; j < end; j++)
        values[j - first] = data->columns[j].values;
    for (size_t v = 0; v < vector_count; v++)
        vectors[v] = self->vectors + v * data->rows;
    const ock_panel panel = {values, end - first, self->first_row,
                             self->first_row + self->row_count};
    OCK_ISA_PICK(ock_panel_products)->dots(panel, vectors, vector_count, sums, PANEL);
    for (size_t j = first; j < end; j++) {
        const bool far = has_far_mean(self->moments[j]);
        for (size_t v = 0; v < vector_count; v++) {
            const double quick = sums[v * PANEL + j - first];
            products[v * data->column_count + j] =
                far || isnan(quick) ? centred_product(self, j, vectors[v], NULL) : quick;
        }
    }
}

void ock_pass_multiply(const ock_column_pass *pass, size_t count, double *products)
{
    const size_t width = pass->sample->data->column_count;
    const size_t panel = pass->padded ? PACKED_PANEL : PANEL;
#pragma omp parallel for schedule(dynamic) num_threads(pass->team)
    for (size_t first = 0; first < width; first += panel) {
        if (count == 1)
            multiply_by_one(pass, first, ock_min(first + panel, width), products);
        else
            multiply_by_several(pass, count, first, ock_min(first + panel, width), products);
    }
}
