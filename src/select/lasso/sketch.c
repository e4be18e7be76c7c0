#include "select/lasso/sketch.h"

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"
#include "kernel/coarse.h"

enum { GROUP = 48, MOST_PROBES = 20, BLOCK = OCK_COARSE_BLOCK, BLOCK_BYTES = BLOCK / 4 };

struct ock_sketch_probe {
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

/* `scratch` has room for the sample and then for a column of the sketch, whose gaps are zero. */
static void sketch_column(const ock_sample *sample, const ock_sketch *sketch, size_t j,
                          double *scratch, int16_t *room, ock_sketch_column *column)
{
    const ock_coarse_kernels *coarse = OCK_ISA_PICK(ock_coarse);
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    double *placed = scratch + sample->count;
    const double *values = ock_sample_read(sample, j, 0, sample->count, scratch);
    const ock_moments moments = kernels->moments(sample->count, values, NULL);
    column->missing = sample->count - (size_t)moments.weight;
    kernels->standardise(sample->count, values, moments.mean, 1, NULL,
                         sketch->code_bytes ? scratch : placed);
    for (size_t i = 0; sketch->code_bytes && i < sample->count; i++)
        placed[sketch->place[ock_sample_row(sample, i)]] = scratch[i];
    const double scale = coarse->scale(sketch->length, placed);
    if (room) {
        coarse->round(sketch->length, placed, scale, room);
        column->values = room;
    } else {
        column->codes = ock_sample_calls(sample, j);
        tabulate_codes(moments.mean, scale, column->table);
    }
}

/* With genotypes a column has all the file's rows, in the order in which they unpack. */
static void lay_out(const ock_sample *sample, size_t *place, ock_sketch *sketch)
{
    const bool genotypes = ock_has_genotypes(sample->data);
    const size_t rows = genotypes ? sample->data->bank->rows : sample->count;
    const size_t step = genotypes ? BLOCK : OCK_COARSE_STEP;
    *sketch = (ock_sketch){.length = ock_round_up(rows, step),
                           .width = sample->data->column_count,
                           .code_bytes = genotypes ? ock_ceil_div(rows, 4) : 0,
                           .place = place};
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        place[row] = genotypes ? ock_coarse_place(row) : i;
    }
}

ock_status ock_sketch_of(const ock_sample *sample, int threads, ock_arena *arena,
                         ock_sketch *sketch, ock_error *error)
{
    const ock_dataset *data = sample->data;
    size_t *place = OCK_NEW(arena, size_t, data->rows);
    ock_sketch_column *columns = OCK_NEW(arena, ock_sketch_column, data->column_count);
    OCK_SCOPED(ock_arena, passing);
    size_t *stored_before = OCK_NEW(&passing, size_t, data->column_count + 1);
    OCK_CHECK_MEMORY(arena, error);
    OCK_CHECK_MEMORY(&passing, error);
    lay_out(sample, place, sketch);
    sketch->columns = columns;
    for (size_t j = 0; j < sketch->width; j++)
        stored_before[j + 1] = stored_before[j] + !ock_sample_calls(sample, j);
    const size_t each = sample->count + sketch->length;
    const int team = sketch->length * sketch->width > 200000 ? threads : 1;
    int16_t *values = OCK_NEW_DENSE(arena, int16_t, stored_before[sketch->width] * sketch->length);
    double *scratch = OCK_NEW(&passing, double, each *(size_t)team);
    OCK_CHECK_MEMORY(arena, error);
    OCK_CHECK_MEMORY(&passing, error);
    sketch->values = values;
#pragma omp parallel for num_threads(team) if (team > 1)
    for (size_t j = 0; j < sketch->width; j++)
        sketch_column(sample, sketch, j, scratch + each * (size_t)omp_get_thread_num(),
                      ock_sample_calls(sample, j) ? NULL
                                                  : values + stored_before[j] * sketch->length,
                      &columns[j]);
    return OCK_OK;
}

static const int16_t *column_values(const ock_sketch *sketch, size_t j, int16_t *room)
{
    const ock_sketch_column *column = &sketch->columns[j];
    if (column->values)
        return column->values;
    const ock_coarse_kernels *coarse = OCK_ISA_PICK(ock_coarse);
    const size_t whole = sketch->code_bytes / BLOCK_BYTES;
    coarse->unpack(whole, column->codes, column->table, room);
    if (whole * BLOCK < sketch->length) {
        uint8_t last[BLOCK_BYTES] = {0};
        memcpy(last, column->codes + whole * BLOCK_BYTES, sketch->code_bytes % BLOCK_BYTES);
        coarse->unpack(1, last, column->table, room + whole * BLOCK);
    }
    return room;
}

/* A missing value stands for the mean of those present, which is `shift` at most. Rounding moves a
 * mean or a standard deviation by a half at most. */
static void measure_column(const ock_sketch_view *view, size_t j, const int16_t *values)
{
    const ock_sketch *sketch = view->sketch;
    const double missing = (double)sketch->columns[j].missing,
                 present = 1 - missing * view->largest_share;
    double sums[2];
    OCK_ISA_PICK(ock_coarse)->power_sums(sketch->length, values, view->shares, sums);
    const double mean = fabs(sums[0]) + 1e-4 * sqrt(sums[1]);
    const double variance = present > 0 ? sums[1] * (1 - 1e-4) - mean * mean / present : 0;
    const double deviation = sqrt(variance > 0 ? variance : 0) - 0.5;
    const double shift = deviation > 0 ? mean / present + 0.5 : 0;
    view->scales[j] = deviation > 0 ? 1 / deviation : 1e100;
    view->leaks[j] = shift * sqrt(missing);
}

ock_status ock_sketch_view_of(const ock_sketch *sketch, const ock_sample *part, size_t probe_count,
                              ock_arena *arena, ock_sketch_view *view, ock_error *error)
{
    *view = (ock_sketch_view){.sketch = sketch,
                              .part = part,
                              .scales = OCK_NEW(arena, double, sketch->width),
                              .leaks = OCK_NEW(arena, double, sketch->width),
                              .probes = OCK_NEW(arena, struct ock_sketch_probe, probe_count),
                              .spread_out = OCK_NEW(arena, double, sketch->length),
                              .expanded = OCK_NEW(arena, int16_t, GROUP * sketch->length)};
    int16_t *values = OCK_NEW(arena, int16_t, probe_count * sketch->length);
    float *shares = OCK_NEW(arena, float, sketch->length);
    OCK_CHECK_MEMORY(arena, error);
    for (size_t b = 0; b < probe_count; b++)
        view->probes[b].values = values + b * sketch->length;
    const double total = ock_sample_total_weight(part);
    view->shares = shares;
    for (size_t i = 0; i < part->count; i++) {
        const size_t place = sketch->place[ock_sample_row(part, i)];
        shares[place] = (float)(view->spread_out[place] += ock_sample_weight(part, i) / total);
        view->largest_share = fmax(view->largest_share, view->spread_out[place]);
    }
    return OCK_OK;
}

/* Taking out a multiple of the weights changes no product with a centred column, and leaves
 * residuals that sum to zero, to which the column's centre does not matter. */
static void spread_residuals(ock_sketch_view *view, const double *residuals)
{
    const ock_sample *part = view->part;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < part->count; i++)
        sum += residuals[i];
    const double level = sum / ock_sample_total_weight(part);
    memset(view->spread_out, 0, view->sketch->length * sizeof(double));
    for (size_t i = 0; i < part->count; i++)
        view->spread_out[view->sketch->place[ock_sample_row(part, i)]] +=
            residuals[i] - level * ock_sample_weight(part, i);
}

void ock_sketch_aim(ock_sketch_view *view, size_t index, const double *residuals, double factor)
{
    const ock_coarse_kernels *coarse = OCK_ISA_PICK(ock_coarse);
    const size_t length = view->sketch->length;
    const double *exact = view->spread_out;
    struct ock_sketch_probe *probe = &view->probes[index];
    spread_residuals(view, residuals);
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

static void raise_bounds(struct ock_sketch_probe probe, const double *products, size_t count,
                         double *most)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        const double bound = fabs(products[i]) * probe.unit + probe.slack;
        most[i] = bound > most[i] ? bound : most[i];
    }
}

void ock_sketch_bound(const ock_sketch_view *view, const size_t *columns, size_t count,
                      size_t probe_count, double *bounds)
{
    const ock_sketch *sketch = view->sketch;
    const int16_t *group[GROUP], *probes[MOST_PROBES];
    double products[MOST_PROBES * GROUP], norm = 0;
    for (size_t b = 0; b < probe_count; b++) {
        probes[b] = view->probes[b].values;
        norm = fmax(norm, view->probes[b].norm);
    }
    for (size_t first = 0; first < count; first += GROUP, columns += GROUP) {
        const size_t size = ock_min(GROUP, count - first);
        double most[GROUP] = {0};
        for (size_t i = 0; i < size; i++)
            group[i] = sketch->code_bytes
                           ? column_values(sketch, columns[i], view->expanded + i * sketch->length)
                           : sketch->values + columns[i] * sketch->length;
        OCK_ISA_PICK(ock_coarse)
            ->dots(sketch->length, group, size, probes, probe_count, products, GROUP);
        for (size_t b = 0; b < probe_count; b++)
            raise_bounds(view->probes[b], products + b * GROUP, size, most);
        for (size_t i = 0; i < size; i++) {
            const size_t j = columns[i];
            if (view->scales[j] == 0)
                measure_column(view, j, group[i]);
            bounds[first + i] = view->scales[j] * (most[i] + view->leaks[j] * norm);
        }
    }
}
