#include "data/cross.h"

#include <cblas.h>
#include <omp.h>
#include <string.h>

#include "base/util.h"

/* Work is cut by size alone, so that the rounding does not depend on the threads. */
enum {
    ROWS = OCK_CROSS_ROWS,
    STRIDE = OCK_CROSS_STRIDE,
    PANEL = OCK_CROSS_PANEL,
    STRIPE = 32 * ROWS
};
enum { PROBED_ROWS = 16 };

static ock_status centre_exactly(const ock_sample *sample, ock_gram *gram, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_moments *moments = OCK_NEW(&scratch, ock_moments, gram->order);
    OCK_CHECK_MEMORY(&scratch, error);
    OCK_TRY(ock_sample_moments(sample, (ock_block){.width = gram->order}, 1, moments, error));
    for (size_t j = 0; j < gram->order; j++)
        gram->means[j] = moments[j].mean;
    return OCK_OK;
}

ock_status ock_cross_start(const ock_sample *sample, ock_gram *gram, ock_arena *arena,
                           ock_cross *cross, ock_error *error)
{
    *cross = (ock_cross){.sample = sample,
                         .roots = ock_sample_root_weights(sample, arena),
                         .gram = gram,
                         .sums = OCK_NEW(arena, double, gram->order),
                         .tile = OCK_NEW(arena, double, gram->order *STRIDE)};
    OCK_CHECK_MEMORY(arena, error);
    gram->weight = ock_sample_total_weight(sample);
    /* A missing value stands for the mean itself. */
    if (sample->data->imputes || sample->count < PROBED_ROWS)
        return centre_exactly(sample, gram, error);
    size_t rows[PROBED_ROWS];
    for (size_t i = 0; i < PROBED_ROWS; i++)
        rows[i] = ock_sample_row(sample, i * sample->count / PROBED_ROWS);
    return centre_exactly(&(ock_sample){.data = sample->data, .count = PROBED_ROWS, .rows = rows},
                          gram, error);
}

static size_t rows_from(const ock_cross *cross, size_t start)
{
    return ock_min(ROWS, cross->sample->count - start);
}

void ock_cross_load(const ock_cross *cross, size_t start, size_t column)
{
    const size_t count = rows_from(cross, start);
    const ock_block block = {.start = start, .count = count, .width = 1, .first = column};
    const double *roots = cross->roots ? cross->roots + start : NULL;
    double *values = cross->tile + column * STRIDE, sum = 0;
    ock_sample_tile(cross->sample, block, cross->gram->means + column, NULL, roots, values, STRIDE);
    if (roots) {
        sum = cblas_ddot((int)count, values, 1, roots, 1);
    } else {
#pragma omp simd reduction(+ : sum) simdlen(8)
        for (size_t i = 0; i < count; i++)
            sum += values[i];
    }
    cross->sums[column] += sum;
}

void ock_cross_add_square(const ock_cross *cross, size_t start, size_t row, size_t column)
{
    const size_t order = cross->gram->order;
    const int height = (int)ock_min(PANEL, order - row),
              width = (int)ock_min(PANEL, order - column);
    const int depth = (int)rows_from(cross, start);
    const double *left = cross->tile + row * STRIDE, *right = cross->tile + column * STRIDE;
    double *corner = cross->gram->cross + column * order + row;
    if (row == column)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, width, depth, 1, left, STRIDE, 1, corner,
                    (int)order);
    else if (row > column)
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, height, width, depth, 1, left, STRIDE,
                    right, STRIDE, 1, corner, (int)order);
}

void ock_cross_add(const ock_cross *cross, size_t start)
{
    for (size_t column = 0; column < cross->gram->order; column += PANEL)
        for (size_t row = column; row < cross->gram->order; row += PANEL)
            ock_cross_add_square(cross, start, row, column);
}

static void add_rows(const ock_cross *cross, size_t start, size_t end)
{
    for (; start < end; start += ROWS) {
        for (size_t j = 0; j < cross->gram->order; j++)
            ock_cross_load(cross, start, j);
        ock_cross_add(cross, start);
    }
}

static void add_by_squares(const ock_cross *cross, int threads)
{
    const size_t order = cross->gram->order, panels = ock_ceil_div(order, PANEL);
#pragma omp parallel num_threads(threads)
    for (size_t start = 0; start < cross->sample->count; start += ROWS) {
#pragma omp for
        for (size_t j = 0; j < order; j++)
            ock_cross_load(cross, start, j);
#pragma omp for schedule(dynamic)
        for (size_t square = 0; square < panels * panels; square++)
            ock_cross_add_square(cross, start, square % panels * PANEL, square / panels * PANEL);
    }
}

/* Each stripe of rows is summed on its own, and then added in order. */
static ock_status add_by_stripes(const ock_cross *cross, int threads, ock_error *error)
{
    const size_t order = cross->gram->order, count = cross->sample->count;
    const size_t summed = order * (order + 1), each = summed + order * STRIDE;
    const int team = (int)ock_min((size_t)threads, ock_ceil_div(count, STRIPE));
    OCK_SCOPED(ock_arena, scratch);
    double *room = OCK_NEW(&scratch, double, each *(size_t)team);
    OCK_CHECK_MEMORY(&scratch, error);
#pragma omp parallel for ordered schedule(static, 1) num_threads(team)
    for (size_t start = 0; start < count; start += STRIPE) {
        double *own =
            memset(room + each * (size_t)omp_get_thread_num(), 0, summed * sizeof(double));
        ock_gram gram = {.order = order, .means = cross->gram->means, .cross = own + order};
        const ock_cross stripe = {cross->sample, cross->roots, &gram, own, own + summed};
        add_rows(&stripe, start, ock_min(count, start + STRIPE));
#pragma omp ordered
        {
            cblas_daxpy((int)order, 1, stripe.sums, 1, cross->sums, 1);
            cblas_daxpy((int)(order * order), 1, gram.cross, 1, cross->gram->cross, 1);
        }
    }
    return OCK_OK;
}

ock_status ock_cross_add_all(const ock_cross *cross, int threads, ock_error *error)
{
    if (cross->gram->order > (size_t)2 * PANEL)
        add_by_squares(cross, threads);
    else if (cross->sample->count > STRIPE)
        return add_by_stripes(cross, threads, error);
    else
        add_rows(cross, 0, cross->sample->count);
    return OCK_OK;
}

void ock_mirror_lower(size_t order, double *matrix)
{
    enum { SIDE = 32 };
    for (size_t left = 0; left < order; left += SIDE)
        for (size_t j = left; j < order; j++)
            for (size_t i = left; i < ock_min(j, left + SIDE); i++)
                matrix[j * order + i] = matrix[i * order + j];
}

static bool is_off_centre(const ock_cross *cross)
{
    const ock_gram *gram = cross->gram;
    for (size_t j = 0; j < gram->order; j++)
        if (cross->sums[j] * (cross->sums[j] / gram->weight) >
            0.9 * gram->cross[j * gram->order + j])
            return true;
    return false;
}

ock_status ock_cross_finish(const ock_cross *cross, int threads, ock_error *error)
{
    ock_gram *gram = cross->gram;
    const size_t order = gram->order;
    if (is_off_centre(cross)) {
        OCK_TRY(centre_exactly(cross->sample, gram, error));
        memset(cross->sums, 0, order * sizeof(double));
        memset(gram->cross, 0, order * order * sizeof(double));
        OCK_TRY(ock_cross_add_all(cross, threads, error));
    }
    for (size_t j = 0; gram->weight > 0 && j < order; j++) {
        const double shift = cross->sums[j] / gram->weight;
        double *column = gram->cross + j * order;
        for (size_t i = j; i < order; i++)
            column[i] -= shift * cross->sums[i];
        column[j] = column[j] > 0 ? column[j] : 0;
        const double mean = gram->means[j] + shift;
        if (gram->tails)
            gram->tails[j] = shift - (mean - gram->means[j]);
        gram->means[j] = mean;
    }
    if (gram->tails)
        ock_mirror_lower(order, gram->cross);
    else
        ock_gram_complete(gram);
    return OCK_OK;
}

void ock_gram_complete(ock_gram *gram)
{
    const size_t order = gram->order;
    ock_mirror_lower(order, gram->cross);
    for (size_t j = 0; j < order; j++) {
        const ock_moments moments = {gram->means[j], gram->cross[j * order + j], gram->weight};
        for (size_t i = 0; moments.squares > 0 && ock_is_constant(moments) && i < order; i++)
            gram->cross[j * order + i] = gram->cross[i * order + j] = 0;
    }
}
