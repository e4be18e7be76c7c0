#include "columns/quantised.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"
#include "kernel/coarse.h"
#include "work/loop.h"

enum { GROUP = 48, BLOCK = OCK_COARSE_BLOCK, BLOCK_BYTES = BLOCK / 4 };
/* So many products in 16 bits cost as much as one in double precision. */
enum { PROBES_FOR_ONE_PRODUCT = 4 };

struct ock_quantised_vector {
    int16_t *values;
    double unit;  /* of the rounded values */
    double slack; /* the most that rounding both sides can change a product */
    double norm;
};

static void tabulate_codes(double mean, double scale, int16_t table[4])
{
    double values[4];
    ock_standardise_codes(mean, scale, values);
    /* A call that lies out of range is in no row of the sample. */
    for (size_t code = 0; code < 4; code++)
        table[code] = (int16_t)(fabs(values[code]) <= INT16_MAX ? rint(values[code]) : 0);
}

/* `scratch` has room for the sample and then for a quantised column, whose gaps are zero. */
static void quantise_column(const ock_sample *sample, const ock_quantised_columns *quantised,
                            size_t j, double *scratch, int16_t *room, ock_quantised_column *column)
{
    const ock_coarse_kernels *coarse = OCK_ISA_PICK(ock_coarse);
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    double *placed = scratch + sample->count;
    const double *values = ock_sample_read(sample, j, 0, sample->count, scratch);
    const ock_moments moments = kernels->moments(sample->count, values, NULL);
    column->missing = sample->count - (size_t)moments.weight;
    kernels->standardise(sample->count, values, moments.mean, 1, NULL,
                         quantised->code_bytes ? scratch : placed);
    for (size_t i = 0; quantised->code_bytes && i < sample->count; i++)
        placed[quantised->place[ock_sample_row(sample, i)]] = scratch[i];
    const double scale = coarse->scale(quantised->length, placed);
    if (room) {
        coarse->round(quantised->length, placed, scale, room);
        column->values = room;
    } else {
        column->codes = ock_sample_calls(sample, j);
        tabulate_codes(moments.mean, scale, column->table);
    }
}

/* With genotypes a column has all the file's rows, in the order in which they unpack. */
static void lay_out(const ock_sample *sample, size_t *place, ock_quantised_columns *quantised)
{
    const bool genotypes = ock_has_genotypes(sample->data);
    const size_t rows = genotypes ? sample->data->bank->rows : sample->count;
    const size_t step = genotypes ? BLOCK : OCK_COARSE_STEP;
    *quantised = (ock_quantised_columns){.length = ock_round_up(rows, step),
                                         .width = sample->data->column_count,
                                         .code_bytes = genotypes ? ock_ceil_div(rows, 4) : 0,
                                         .place = place};
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        place[row] = genotypes ? ock_coarse_place(row) : i;
    }
}

ock_status ock_quantise(const ock_sample *sample, int threads, ock_arena *arena,
                        ock_quantised_columns *quantised, ock_error *error)
{
    const ock_dataset *data = sample->data;
    size_t *place = OCK_NEW(arena, size_t, data->rows);
    ock_quantised_column *columns = OCK_NEW(arena, ock_quantised_column, data->column_count);
    OCK_SCOPED(ock_arena, passing);
    size_t *stored_before = OCK_NEW(&passing, size_t, data->column_count + 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_CHECK_MEMORY(&passing, error);
    lay_out(sample, place, quantised);
    quantised->columns = columns;
    for (size_t j = 0; j < quantised->width; j++)
        stored_before[j + 1] = stored_before[j] + !ock_sample_calls(sample, j);
    const size_t each = sample->count + quantised->length;
    const int team = quantised->length * quantised->width > 200000 ? threads : 1;
    int16_t *values =
        OCK_NEW_DENSE(arena, int16_t, stored_before[quantised->width] * quantised->length);
    double *scratch = OCK_NEW(&passing, double, each *(size_t)team);
    OCK_CHECK_MEMORY(arena, error);
    OCK_CHECK_MEMORY(&passing, error);
    quantised->values = values;
#pragma omp parallel for num_threads(team) if (team > 1)
    for (size_t j = 0; j < quantised->width; j++)
        quantise_column(sample, quantised, j, scratch + each * (size_t)omp_get_thread_num(),
                        ock_sample_calls(sample, j) ? NULL
                                                    : values + stored_before[j] * quantised->length,
                        &columns[j]);
    return OCK_OK;
}

static const int16_t *column_values(const ock_quantised_columns *quantised, size_t j, int16_t *room)
{
    const ock_quantised_column *column = &quantised->columns[j];
    if (column->values)
        return column->values;
    const ock_coarse_kernels *coarse = OCK_ISA_PICK(ock_coarse);
    const size_t whole = quantised->code_bytes / BLOCK_BYTES;
    coarse->unpack(whole, column->codes, column->table, room);
    if (whole * BLOCK < quantised->length) {
        uint8_t last[BLOCK_BYTES] = {0};
        memcpy(last, column->codes + whole * BLOCK_BYTES, quantised->code_bytes % BLOCK_BYTES);
        coarse->unpack(1, last, column->table, room + whole * BLOCK);
    }
    return room;
}

/* A missing value stands for the mean of those present, which is `shift` at most. Rounding moves a
 * mean or a standard deviation by a half at most. */
static void measure_column(const ock_dot_bounds *self, size_t j, const int16_t *values)
{
    const ock_quantised_columns *quantised = self->quantised;
    const double missing = (double)quantised->columns[j].missing,
                 present = 1 - missing * self->largest_share;
    double sums[2];
    OCK_ISA_PICK(ock_coarse)->power_sums(quantised->length, values, self->shares, sums);
    const double mean = fabs(sums[0]) + 1e-4 * sqrt(sums[1]);
    const double variance = present > 0 ? sums[1] * (1 - 1e-4) - mean * mean / present : 0;
    const double deviation = sqrt(variance > 0 ? variance : 0) - 0.5;
    const double shift = deviation > 0 ? mean / present + 0.5 : 0;
    self->scales[j] = deviation > 0 ? 1 / deviation : 1e100;
    self->leaks[j] = shift * sqrt(missing);
}

ock_status ock_dot_bounds_open(const ock_quantised_columns *quantised, const ock_sample *part,
                               size_t probe_count, ock_arena *arena, ock_dot_bounds *self,
                               ock_error *error)
{
    *self = (ock_dot_bounds){.quantised = quantised,
                             .part = part,
                             .scales = OCK_NEW(arena, double, quantised->width),
                             .leaks = OCK_NEW(arena, double, quantised->width),
                             .probes = OCK_NEW(arena, struct ock_quantised_vector, probe_count),
                             .spread_out = OCK_NEW(arena, double, quantised->length),
                             .expanded = OCK_NEW(arena, int16_t, GROUP * quantised->length)};
    int16_t *values = OCK_NEW(arena, int16_t, probe_count * quantised->length);
    float *shares = OCK_NEW(arena, float, quantised->length);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t b = 0; b < probe_count; b++)
        self->probes[b].values = values + b * quantised->length;
    const double total = ock_sample_total_weight(part);
    self->shares = shares;
    for (size_t i = 0; i < part->count; i++) {
        const size_t place = quantised->place[ock_sample_row(part, i)];
        shares[place] = (float)(self->spread_out[place] += ock_sample_weight(part, i) / total);
        self->largest_share = fmax(self->largest_share, self->spread_out[place]);
    }
    return OCK_OK;
}

/* Taking out a multiple of the weights changes no product with a centred column, and leaves
 * residuals that sum to zero, to which the column's centre does not matter. */
static void spread_residuals(ock_dot_bounds *self, const double *residuals)
{
    const ock_sample *part = self->part;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < part->count; i++)
        sum += residuals[i];
    const double level = sum / ock_sample_total_weight(part);
    memset(self->spread_out, 0, self->quantised->length * sizeof(double));
    for (size_t i = 0; i < part->count; i++)
        self->spread_out[self->quantised->place[ock_sample_row(part, i)]] +=
            residuals[i] - level * ock_sample_weight(part, i);
}

void ock_dot_bounds_set(ock_dot_bounds *self, size_t index, const double *residuals, double factor)
{
    const ock_coarse_kernels *coarse = OCK_ISA_PICK(ock_coarse);
    const size_t length = self->quantised->length;
    const double *exact = self->spread_out;
    struct ock_quantised_vector *probe = &self->probes[index];
    spread_residuals(self, residuals);
    const double scale = coarse->scale(length, exact), unit = scale > 0 ? 1 / scale : 0;
    coarse->round(length, exact, scale, probe->values);
    double absolute = 0, squares = 0, lost = 0;
#pragma omp simd reduction(+ : absolute, squares, lost)
    for (size_t i = 0; i < length; i++) {
        const double miss = exact[i] - unit * probe->values[i];
        absolute += fabs(exact[i]);
        squares += exact[i] * exact[i];
        lost += miss * miss;
    }
    const double stretches = (double)ock_ceil_div(length, OCK_COARSE_STRETCH);
    probe->unit = factor * unit;
    probe->norm = factor * sqrt(squares);
    probe->slack = factor * (0.501 * absolute + 1.001 * OCK_COARSE_NORM * sqrt(stretches * lost));
}

static void raise_bounds(struct ock_quantised_vector probe, const double *products, size_t count,
                         double *most)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double bound = fabs(products[i]) * probe.unit + probe.slack;
        most[i] = bound > most[i] ? bound : most[i];
    }
}

typedef struct {
    const ock_dot_bounds *self;
    const size_t *columns;
    size_t probe_count;
    double *bounds;
} bounding;

static void bound_some(const void *context, size_t first, size_t end, void *scratch)
{
    const bounding *all = context;
    const ock_dot_bounds *self = all->self;
    const ock_quantised_columns *quantised = self->quantised;
    const int16_t *group[GROUP], *probes[OCK_MOST_BOUNDED];
    int16_t *expanded = scratch;
    double products[OCK_MOST_BOUNDED * GROUP], norm = 0;
    for (size_t b = 0; b < all->probe_count; b++) {
        probes[b] = self->probes[b].values;
        norm = fmax(norm, self->probes[b].norm);
    }
    for (; first < end; first += GROUP) {
        const size_t size = ock_min(GROUP, end - first), *columns = all->columns + first;
        double most[GROUP] = {0};
        for (size_t i = 0; i < size; i++)
            group[i] = quantised->code_bytes
                           ? column_values(quantised, columns[i], expanded + i * quantised->length)
                           : quantised->values + columns[i] * quantised->length;
        OCK_ISA_PICK(ock_coarse)
            ->dots(quantised->length, group, size, probes, all->probe_count, products, GROUP);
        for (size_t b = 0; b < all->probe_count; b++)
            raise_bounds(self->probes[b], products + b * GROUP, size, most);
        for (size_t i = 0; i < size; i++) {
            const size_t j = columns[i];
            if (self->scales[j] == 0)
                measure_column(self, j, group[i]);
            all->bounds[first + i] = self->scales[j] * (most[i] + self->leaks[j] * norm);
        }
    }
}

void ock_bound_dots(const ock_dot_bounds *self, const size_t *columns, size_t count,
                    size_t probe_count, double *bounds)
{
    const size_t length = self->quantised->length;
    bounding all = {self, columns, probe_count, NULL};
    all.bounds = bounds;
    ock_loop_run(
        &(ock_loop){.count = count,
                    .step = GROUP / 3,
                    .item_cost = length * ock_ceil_div(probe_count, PROBES_FOR_ONE_PRODUCT),
                    .context = &all,
                    .run = bound_some,
                    .scratch = self->expanded,
                    .scratch_bytes = GROUP * length * sizeof(int16_t)});
}
